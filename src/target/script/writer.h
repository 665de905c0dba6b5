/* What the parts of the script printer share. */
#ifndef INGOT_TARGET_SCRIPT_WRITER_H
#define INGOT_TARGET_SCRIPT_WRITER_H

#include "op/script.h"
#include "plan/plan.h"

/* A block of the plan's memory, as one tensor of the script. */
typedef struct {
    Buffer buffer; /* first, so that a load leads here */
    const Storage *storage;
    const char *wanted_name, *scope;
    const Slot *output; /* that it is, or NULL */
    int earliest_step;  /* it is not declared before this one */
    bool has_shape;
    bool is_scalar;            /* a plain number in Python, and so printed without an index */
    bool is_local;             /* a statement of its layer allocates it */
    int first_step, last_step; /* that mention it, or -1 */
} Array;

/* An output that is written before its shape is known gets a last layer, which copies it. */
typedef struct {
    Array *array;
    Block copy;
} Result;

typedef struct {
    Context *cx;
    const Plan *plan;
    Array *arrays;           /* by storage id */
    LIST(Array *) mentioned; /* in the order of the text */
    Block *blocks;           /* by layer, over the arrays */
    Result *results;         /* by output */

    /* By step: the one that opens the block which it lies in or closes, or -1; and for such a one,
     * the step that closes it. */
    int *enclosing, *ends;
    LIST(int) size_steps;
    bool needs_newest_format;

    Text text;
    int indent;
    Table taken;     /* names; one that is free again holds NULL */
    Table suffixes;  /* by name: the last number that made it unique */
    Strings scoped;  /* variables' names, innermost last */
    Table variables; /* to their names */
    Table counters;  /* the variables that count loops, or hold sizes */
} Writer;

/* The same plan, with the steps of sizes at its start as a script has them once it is read back. */
const Plan *plan_in_script_order(Context *cx, const Plan *plan);
bool step_opens_block(const Step *step);
bool step_closes_block(const Step *step);
/* Fills in `enclosing` and the members after it. */
void writer_find_blocks(Writer *w);
/* Whether every run that gets to the later step has been through the earlier, in the same trip. */
bool writer_precedes(const Writer *w, int earlier, int later);
/* The last step before which a name can be given, if it is to last from `first` to `last`. */
int writer_place_before(const Writer *w, int first, int last);

/* Fills in `arrays`, `mentioned`, `blocks` and `results`. */
void writer_gather(Writer *w);
/* The element that a step reads. */
Expr *writer_scalar(const Writer *w, const Argument *scalar);

/* What a run has found out about its sizes, before a step. */
bool writer_knows_shape(const Writer *w, Type type, int step);
bool writer_knows_equal(const Writer *w, Size a, Size b, int step);
void writer_name_sizes(Writer *w);
/* Whether the step is one of sizes, for which the signature says all. */
bool size_step_is_silent(const Writer *w, int step);
void write_size_step(Writer *w, int position);

void writer_reserve_words(Writer *w);
/* A Python name that is like `wanted` and not yet taken. */
const char *writer_take_name(Writer *w, const char *wanted);
/* The telling part of a model's name for a layer or tensor. */
const char *writer_short_name(Context *cx, const char *name);
/* Names a variable, until the scope is closed. A scope is the count of w->scoped. */
const char *writer_declare(Writer *w, const Expr *variable);
void writer_close_scope(Writer *w, int scope);

const char *python_string(Context *cx, const char *text);
const char *python_real(Context *cx, DType dtype, double real);
/* (1, 8), "int8" */
const char *python_shape_and_dtype(const Writer *w, Type type, bool of_input);
const char *python_size(const Writer *w, Size size);
const char *python_expression(Writer *w, const Expr *expr);
/* The same, as something that a variable can be given without losing its type. */
const char *python_typed(Writer *w, const Expr *expr);

void writer_line(Writer *w, const char *pattern, ...) PRINTF_LIKE(2);
void write_allocation(Writer *w, const Array *array);
/* Indented, after the line that opens it. */
void write_body(Writer *w, const Block *block);

#endif
