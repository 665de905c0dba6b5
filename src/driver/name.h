/* The prefix of a compilation's files and symbols. */
#ifndef INGOT_DRIVER_NAME_H
#define INGOT_DRIVER_NAME_H

#include "driver/compile.h"

/* The one that was given, or else the model file's stem as a C identifier. */
const char *name_of_request(Context *cx, const CompileRequest *request);

#endif
