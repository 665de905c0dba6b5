/* Optional parts of the generated API for bringing a model up on a real board: NAME_profile and
 * NAME_self_test. */
#ifndef INGOT_TARGET_C_DIAGNOSTICS_H
#define INGOT_TARGET_C_DIAGNOSTICS_H

#include "target/c/emitter.h"

void print_diagnostics_declarations(Printer *p, const Emitter *emitter);
/* After the layer hooks have their defaults, and before the run function. */
void print_profile_hooks(Printer *p, const Emitter *emitter);
/* After the rest of the API. */
void print_diagnostics(Printer *p, const Emitter *emitter);

/* How far a float result of the self-test may lie from this answer. */
double self_test_tolerance(const Tensor *answer);

#endif
