/* Lowers the loops of a sum. A float total stops growing evenly once it is much larger than its
 * terms, so a long one is added up in blocks of blocks, each with a total of its own. */
#ifndef INGOT_GRAPH_SUM_H
#define INGOT_GRAPH_SUM_H

#include "graph/lower.h"
#include "shapes/sums.h"

typedef struct {
    Expr *total;
    int level; /* where it was declared */
} Subtotal;

typedef struct {
    Lowering *lw;
    ScalarOp combine;
    bool is_long;
    int64_t terms;         /* that the loops still to be opened will give */
    int64_t trips;         /* of the loops opened since the last subtotal */
    LIST(Subtotal) totals; /* the whole one first */
} Sum;

/* Declares the total of at most `terms` values, which `combine` need not add. */
Sum sum_begin(Lowering *lw, const char *name, ScalarOp combine, DType dtype, int64_t terms,
              int64_t most_short);
/* Opens loops whose counter runs from 0 to `extent`, in order. All extents multiply to `terms`. */
Expr *sum_for(Sum *sum, const char *name, Size extent);
/* Adds a term, in any order. Nothing else in the innermost loop may depend on an earlier trip. */
void sum_add(Sum *sum, Expr *term);
void sum_add_in_order(Sum *sum, Expr *term);
/* The total of the terms so far. */
Expr *sum_so_far(const Sum *sum);
/* Closes the loops, and gives the total. */
Expr *sum_end(Sum *sum);

#endif
