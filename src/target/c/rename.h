/* Lets one file hold the same kernels several times, once for each instruction set. */
#ifndef INGOT_TARGET_C_RENAME_H
#define INGOT_TARGET_C_RENAME_H

#include "base/text.h"

/* Puts `_suffix` after the name of each function, type and constant that the code defines, wherever
 * that is used, and ends the code with an #undef of each of its macros. */
const char *rename_definitions(Context *cx, const char *code, const char *suffix);

#endif
