/* What the parts of the C emitter share. */
#ifndef INGOT_TARGET_C_EMITTER_H
#define INGOT_TARGET_C_EMITTER_H

#include "target/api.h"
#include "target/c/names.h"
#include "target/c/sections.h"

/* There is one for each entry. The first is that of NAME_run. */
typedef struct {
    Context *cx;
    const Plan *plan;
    const EmitOptions *options; /* their name is the entry's prefix */
    const char *model;          /* the prefix of what all entries share */
    Prelude *prelude;
    Names *names;
    const char **data_addresses;   /* by storage id: where a constant or a first state is */
    const char **functions;        /* by layer */
    int first_number;              /* of its layers, in names, which count on through the entries */
    const char *weights_are_wrong; /* a C condition, or NULL without a weights file */
    struct Passing *passing;       /* for --weights runtime, or NULL; all entries share it */
    const Sections *sections;
} Emitter;

/* The same, under another prefix. */
Emitter emitter_renamed(const Emitter *emitter, const char *prefix);

void print_overview(Printer *p, const Emitter *emitters, int count);

const char *emit_header(const Emitter *emitters, int count);
Strings run_parameters(const Emitter *emitter);
/* Prints NAME_run's head, followed by `tail`. */
void print_run_signature(Printer *p, const Emitter *emitter, const char *tail);

/* A constant's or a first state's elements. */
Tensor storage_contents(const Storage *storage);
/* Defines it as an array, and fills in its place in data_addresses. */
void print_constant_array(Printer *p, Emitter *emitter, const Storage *storage);
/* Defines a row-major tensor as an array. The attributes follow its size. */
void print_array(Printer *p, const Tensor *tensor, const char *name, const char *attributes);
/* Prints the definitions of all constant data, and fills in data_addresses. Returns the weights
 * file, which has no parts if the data is in arrays. */
OutputFile print_constants(Printer *p, Emitter *emitter);
/* Adds the linker's flag that weights of gigabytes need. */
void add_flag_for_weights(const Emitter *emitter, Strings *ldflags);

/* Adds one function for each distinct layer to the sections, and fills in functions. `printed` has
 * those of earlier entries. */
void print_layers(Emitter *emitter, Table *printed);

/* Print the functions that the header declares: those of the first entry, with all that entries
 * share, and those of another. */
void print_api(Printer *p, const Emitter *emitter);
void print_entry_api(Printer *p, const Emitter *emitter);
/* They belong to a plan, which two entries may have. */
void print_chain_tables(Printer *p, const Emitter *emitter);
/* Only the definition of the entry's NAME_run. */
void print_run(Printer *p, const Emitter *emitter);

/* For sizes that vary: one as C, the header's struct, and their parts of NAME_run's body. */
const char *c_size(Printer *p, Size size);
void print_shapes_type(Printer *p, const Emitter *emitter);
void print_size_step(Printer *p, const Emitter *emitter, const SizeStep *step);
void print_output_shapes(Printer *p, const Plan *plan);
/* A pointer to the argument, inside NAME_run. */
const char *c_address(Printer *p, const Emitter *emitter, const Argument *argument);

/* For the plan's checks: the start of a run, what follows a layer's call, and NAME_failure. */
void print_failure_clearing(Printer *p, const Plan *plan);
void print_weights_test(Printer *p, const Emitter *emitter);
void print_processor_test(Printer *p, const Emitter *emitter);
void print_failure_test(Printer *p, const Emitter *emitter, const Layer *layer);
void print_failure_function(Printer *p, const Emitter *emitter);

/* For a module that trains. `upper` is the prefix of macros. */
void print_training_declarations(Printer *p, const Emitter *emitter, const char *upper);
void print_training(Printer *p, const Emitter *emitter);

#endif
