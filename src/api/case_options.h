/* A case's options.txt. It came with the case, so it cannot name a file or a program. */
#ifndef INGOT_API_CASE_OPTIONS_H
#define INGOT_API_CASE_OPTIONS_H

#include "api/handle.h"

/* The handle's options with those of the folder. Where both speak, the handle's win. */
Options case_options(Context *cx, const Ingot *ingot, const char *folder);

#endif
