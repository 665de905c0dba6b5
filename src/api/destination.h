/* Refuses, before an action's long work, files that it could not write at its end. */
#ifndef INGOT_API_DESTINATION_H
#define INGOT_API_DESTINATION_H

#include "api/handle.h"

/* The page and the waveform, which any action may have. */
void destination_check_extras(Context *cx, const Ingot *ingot);
void destination_check_code(Context *cx, const Ingot *ingot, const CompileRequest *request);
/* `plan` is NULL before the model is compiled. */
void destination_check_outputs(Context *cx, const Ingot *ingot, const Plan *plan, int runs);
void destination_check_checkpoint(Context *cx, const Ingot *ingot, const CompileRequest *request);

/* Refuses a page that cannot be written. Returns its path, with a link followed. */
const char *destination_page(Context *cx, const Ingot *ingot, const char *path);

#endif
