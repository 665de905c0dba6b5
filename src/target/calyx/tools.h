/* Turns a Calyx design into a program, with the Calyx compiler and Verilator. */
#ifndef INGOT_TARGET_CALYX_TOOLS_H
#define INGOT_TARGET_CALYX_TOOLS_H

#include "target/calyx/design.h"
#include "target/output.h"

/* What this machine lacks and how to get it, or NULL. */
const char *calyx_tools_obstacle(Context *cx);

/* The path of runtime/calyx/harness.cpp around the emitted design. The cycles that it is to
 * simulate decide how long the C++ compiler may take. */
const char *calyx_build(Context *cx, const Output *output, double cycles);

/* How that program finds one bank of a memory. */
const char *calyx_scope(Context *cx, const Memory *memory, int bank);

#endif
