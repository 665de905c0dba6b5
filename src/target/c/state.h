/* The functions that reset, measure, cut back, save and restore a state. */
#ifndef INGOT_TARGET_C_STATE_H
#define INGOT_TARGET_C_STATE_H

#include "target/c/emitter.h"

void print_state_declarations(Printer *p, const Emitter *emitter);
void print_state_functions(Printer *p, const Emitter *emitter);

#endif
