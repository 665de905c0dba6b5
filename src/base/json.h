/* JSON values that last as long as a context. */
#ifndef INGOT_BASE_JSON_H
#define INGOT_BASE_JSON_H

#include <jansson.h>

#include "base/context.h"

/* Hands a new value to the context, which releases it. */
json_t *json_own(Context *cx, json_t *value);
/* Indented, and with a line break at its end. */
const char *json_text(Context *cx, const json_t *value);

#endif
