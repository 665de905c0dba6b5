/* The macros of a generated header, which are the same for every target that has one. */
#ifndef INGOT_TARGET_MACROS_H
#define INGOT_TARGET_MACROS_H

#include "plan/plan.h"
#include "target/printer.h"

/* The sizes of the arena, the state, and each input and output. `upper` is their prefix. */
void print_macros(Printer *p, const Plan *plan, const char *upper);
/* Only those of the inputs and outputs. */
void print_port_macros(Printer *p, const Plan *plan, const char *upper);

#endif
