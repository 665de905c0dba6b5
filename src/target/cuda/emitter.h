/* What the parts of the CUDA emitter share. */
#ifndef INGOT_TARGET_CUDA_EMITTER_H
#define INGOT_TARGET_CUDA_EMITTER_H

#include "target/api.h"
#include "target/cuda/decide.h"
#include "target/cuda/target.h"

#define STREAM_PARAMETER "struct CUstream_st *stream"

typedef struct {
    Context *cx;
    const Plan *plan;
    const EmitOptions *options;
    Architecture architecture;
    Weights weights;
    const PlainLayer *plain; /* by layer */

    Printer kernels; /* all that comes between the runtime and the API */
    Table known;     /* a definition's text, to its name */
    Text runtime;
    Table pasted;
    const char *weights_are_wrong; /* a C condition, or NULL without a weights file */
} Emitter;

/* Pastes a file of runtime/, after those that it includes. */
void emitter_need_file(Emitter *emitter, const char *path);
/* Adds the definition `head` NAME `rest`, unless there is an equal one, and returns its name. */
const char *emitter_define(Emitter *emitter, const char *head, const char *stem, const char *rest);

const char *cuda_type(DType dtype);
/* The runtime's struct for a reduction that a warp can combine. */
const char *cuda_operation(ScalarOp combine);
/* A quick one may use the functions that give up the last bits of a float32. */
const char *cuda_expression(Context *cx, const Expr *expr, bool quick);
/* The same, in parentheses unless it binds more tightly than a comparison. */
const char *cuda_comparand(Context *cx, const Expr *expr);

/* These define what a layer needs and print the statements that start it. `addresses` has a
 * pointer for each of its arguments. */
void print_loops(Printer *p, Emitter *emitter, const PlainLayer *plain, Strings addresses);
void print_launch(Printer *p, Emitter *emitter, const Layer *layer, Strings addresses);

/* The name of a struct whose fields point to the source, the loads, the stores, and the cells. */
const char *define_visitor(Emitter *emitter, const Launch *launch);

void print_flag_clearing(Printer *p, const Plan *plan);
/* NAME_read_flag, NAME_status and NAME_failure. */
void print_flag_declarations(Printer *p, const char *name);
void print_flag_functions(Printer *p, const Plan *plan, const char *name);

/* NAME.h, and the functions that it declares. */
void print_cuda_header(Printer *p, const Emitter *emitter);
void print_cuda_api(Printer *p, Emitter *emitter);
/* NAME_run's pointers, as parameters or by name. */
Strings run_pointers(const Emitter *emitter, bool typed);
void print_run_head(Printer *p, const Emitter *emitter, const char *tail);

#endif
