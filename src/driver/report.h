/* The JSON report. docs/generated-code.md describes its fields, which may only be added to. */
#ifndef INGOT_DRIVER_REPORT_H
#define INGOT_DRIVER_REPORT_H

#include "base/json.h"
#include "driver/compile.h"
#include "target/run.h"

enum { REPORT_FORMAT = 1 };

/* `measured` may be NULL. */
const char *report_text(Context *cx, const Compiled *compiled, const Measurements *measured);

/* Sets `dtype` and `shape`, and what tells how that varies. */
void report_set_type(Context *cx, json_t *object, Type type);

#endif
