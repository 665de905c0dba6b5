/* The sizes that one run of an interpreter knows so far, and its checks of them. */
#ifndef INGOT_PASS_INTERPRET_SIZES_H
#define INGOT_PASS_INTERPRET_SIZES_H

#include "graph/graph.h"

typedef struct {
    Symbol *symbol;
    int64_t value;
} KnownSize;

typedef struct {
    const Graph *graph;
    const Symbols *required; /* by requirement */
    LIST(KnownSize) known;   /* those of a scope come last, and are dropped when it ends */
} RunSizes;

RunSizes run_sizes_new(const Graph *graph);
/* Starts a run, with a tensor for each input. */
void run_sizes_give(RunSizes *sizes, const Tensor *inputs);
void run_sizes_learn(RunSizes *sizes, const Node *learner, int64_t value);
/* Refuses the sample if it breaks a requirement that applies in `scope` and can be told by now. */
void run_sizes_check(const RunSizes *sizes, const Scope *scope);
/* Graphs share their symbols, so another interpreter may have changed their values. */
void run_sizes_restore(const RunSizes *sizes);

#endif
