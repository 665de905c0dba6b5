/* Divides a layer's loops among a GPU's threads. Outermost statements run one after another, each
 * as a kernel unless they share a variable. Outer loops whose trips are independent become the
 * threads. */
#ifndef INGOT_TARGET_CUDA_THREADS_H
#define INGOT_TARGET_CUDA_THREADS_H

#include "plan/plan.h"

typedef struct {
    LIST(const Stmt *) nest; /* the loops that become threads, outermost first */
    int64_t positions;       /* their trips together */
    const Stmt *first, *end; /* the statements for one position; `end` is excluded */
    const Stmt *shared;      /* among those, a reduction that gives each position a warp, or NULL */
    const Stmt *divided;     /* the loop of that reduction whose trips the lanes divide */
} PlainKernel;

typedef LIST(PlainKernel) PlainKernels;

PlainKernels threads_divide(Context *cx, const Layer *layer);

/* Of a loop that becomes threads. */
int64_t trips_of(const Stmt *loop);
/* The statement that adds to a reduction's total, which is the last of its innermost loop. */
const Stmt *accumulation_in(const Stmt *loop);

#endif
