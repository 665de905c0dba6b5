/* Names for the cells of `main`, by the rules of Calyx's own Relay frontend where those give a name
 * that Calyx and SystemVerilog accept. */
#ifndef INGOT_TARGET_CALYX_NAMES_H
#define INGOT_TARGET_CALYX_NAMES_H

#include "base/table.h"

/* A name like `wanted` that clashes with none in `taken`, nor do its ports' wires. */
const char *calyx_name(Context *cx, Table *taken, const char *wanted);
/* Enters a name that an earlier call gave in another table. */
void calyx_name_take(Context *cx, Table *taken, const char *name);

#endif
