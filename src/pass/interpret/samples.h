/* The inputs that a pass runs a graph on. */
#ifndef INGOT_PASS_INTERPRET_SAMPLES_H
#define INGOT_PASS_INTERPRET_SAMPLES_H

#include "graph/graph.h"

/* Runs that have the same shapes. Each input has a type for one run, and its values for all of
 * them, end to end. */
typedef struct {
    int64_t runs;
    const Type *types;
    const void *const *inputs;
} Batch;

typedef struct {
    int64_t runs; /* of all batches */
    LIST(Batch) batches;
} Samples;

void samples_add(Context *cx, Samples *samples, Batch batch);
/* Points `inputs` at the values for one run. */
void samples_select(Samples samples, const Graph *graph, int64_t run, Tensor *inputs);

#endif
