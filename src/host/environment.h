/* The environment's variables. Unlike getenv, this gives UTF-8 on Windows too. */
#ifndef INGOT_HOST_ENVIRONMENT_H
#define INGOT_HOST_ENVIRONMENT_H

#include "base/context.h"

/* NULL if the variable is empty or not set. */
const char *environment_value(Context *cx, const char *name);

#endif
