/* What generated code has in common in C and in CUDA, beside the macros of its header. */
#ifndef INGOT_TARGET_API_H
#define INGOT_TARGET_API_H

#include "plan/plan.h"
#include "target/output.h"
#include "target/printer.h"

/* The first line of each file. */
void print_banner(Printer *p, const EmitOptions *options);
/* Empty definitions of INGOT_LAYER_BEGIN and INGOT_LAYER_END, for users to override. */
void print_layer_hooks(Printer *p);
/* A blank line, and a comment with the layer's name and operators. */
void print_layer_title(Printer *p, const Layer *layer);

/* The statuses of a run whose check fails. `upper` is the prefix of macros. */
void print_status_macros(Printer *p, const char *upper);
/* The further ones of a model whose sizes vary. */
void print_size_status_macros(Printer *p, const char *upper);
/* That of code which needs an extension of its instruction set. */
void print_processor_status_macro(Printer *p, const char *upper);
const char *status_name(Context *cx, const char *upper, CheckKind kind);
/* A switch on `number`, the value of plan->failure, that returns each check's text. */
void print_failure_texts(Printer *p, const Plan *plan, const char *number);

/* Adds the inputs and outputs of NAME_run, as parameters or only by name. */
void add_slot_pointers(Context *cx, Strings *pointers, const Plan *plan, bool typed);
/* NAME_input_0 and its like. They count their way into the arena in `byte_type`. */
void print_slot_declarations(Printer *p, const Plan *plan, const char *name);
void print_slot_definitions(Printer *p, const Plan *plan, const char *name, const char *byte_type);

#endif
