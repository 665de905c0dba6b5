/* The parts of generated C that --weights runtime adds: the code has no weights of its own, and
 * finds them in a file that the program passes to each run. */
#ifndef INGOT_TARGET_C_PASSING_H
#define INGOT_TARGET_C_PASSING_H

#include "target/c/emitter.h"

typedef struct Passing Passing;

/* What a run that refuses its weights leaves in plan->failure. */
enum { FAILURE_OF_WEIGHTS = -1 };

/* NULL without the option. The emitter is the first. */
Passing *passing_new(const Emitter *emitter);

/* In place of the constants: what the code knows of their file, and NAME_check_weights. */
void print_passed_constants(Printer *p, Emitter *emitter);
/* At the start of a run: refuses wrong weights, and finds the constants that it needs. */
void print_passed_opening(Printer *p, const Emitter *emitter);
void print_passed_declarations(Printer *p, const Emitter *emitter);

/* An entry's NAME_input_0_scale and its like, which take the place of macros. */
void print_passed_accessors(Printer *p, const Emitter *emitter);
void print_accessor_declarations(Printer *p, const Emitter *emitter);

/* At the start of the self-test: checks the file, and finds the test's data in it. */
void print_passed_test_opening(Printer *p, const Emitter *emitter);

/* Once the output has all of the code: adds the file. Without the option it does nothing. */
void passing_finish(const Emitter *emitter, Output *output);

#endif
