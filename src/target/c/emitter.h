/* What the parts of the C emitter share. */
#ifndef INGOT_TARGET_C_EMITTER_H
#define INGOT_TARGET_C_EMITTER_H

#include "target/api.h"
#include "target/c/printer.h"

typedef struct {
    Context *cx;
    const Plan *plan;
    const EmitOptions *options;
    Prelude prelude;
    const char **data_addresses;   /* by storage id: where a constant or a first state is */
    const char **functions;        /* by layer */
    const char *weights_are_wrong; /* a C condition, or NULL without a weights file */
} Emitter;

const char *emit_header(Emitter *emitter);
Strings run_parameters(const Emitter *emitter);
/* Prints NAME_run's head, followed by `tail`. */
void print_run_signature(Printer *p, const Emitter *emitter, const char *tail);

/* A constant's or a first state's elements. */
Tensor storage_contents(const Storage *storage);
/* Defines a row-major tensor as an array. The attributes follow its size. */
void print_array(Printer *p, const Tensor *tensor, const char *name, const char *attributes);
/* Prints the definitions of all constant data, and fills in data_addresses. Returns the weights
 * file, which has no parts if the data is in arrays. */
OutputFile print_constants(Printer *p, Emitter *emitter);

/* Prints one function for each distinct layer, and fills in functions. */
void print_layers(Printer *p, Emitter *emitter);

/* Prints the functions that the header declares. */
void print_api(Printer *p, const Emitter *emitter);
/* The parts of NAME_run's body. NAME_train_step has them too, and calls more layers. */
void print_body_opening(Printer *p, const Emitter *emitter);
void print_steps(Printer *p, const Emitter *emitter, bool training);

/* For the plan's checks: the start of a run, what follows a layer's call, and NAME_failure. */
void print_failure_clearing(Printer *p, const Plan *plan);
void print_weights_test(Printer *p, const Emitter *emitter, bool training);
void print_failure_test(Printer *p, const Emitter *emitter, const Layer *layer, bool training);
void print_failure_function(Printer *p, const Emitter *emitter);

/* For a plan that trains. `upper` is the prefix of macros. */
void print_training_declarations(Printer *p, const Emitter *emitter, const char *upper);
void print_training(Printer *p, const Emitter *emitter);

#endif
