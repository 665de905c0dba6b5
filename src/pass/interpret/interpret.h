/* Runs a graph inside the compiler, for passes that need to see real values. It needs no C
 * compiler, and the order of every sum is fixed, so each machine gives the same bits. */
#ifndef INGOT_PASS_INTERPRET_INTERPRET_H
#define INGOT_PASS_INTERPRET_INTERPRET_H

#include "graph/graph.h"
#include "pass/interpret/shortcuts.h"

typedef struct Interpreter Interpreter;

Interpreter *interpreter_new(const Graph *graph);

/* Computes some of the nodes for an interpreter. `source` is the graph's node, and the task has it
 * at the run's sizes. */
typedef struct {
    bool (*takes)(void *owner, const Node *source);
    void (*run)(Context *scratch, void *owner, const Node *source, const Task *task);
    void *owner;
} Delegate;

/* One that uses a value's memory again after its last reader, so only outputs can be asked for. */
Interpreter *interpreter_for_outputs(const Graph *graph, Delegate delegate);

/* Starts a run on a row-major tensor for each input. States go on from the run before, or else
 * start afresh. */
void interpreter_start(Interpreter *it, const Tensor *inputs, bool keep_states);
/* Runs whatever has not run yet. */
void interpreter_finish(Interpreter *it);

/* Runs as far as a live node that is neither a constant nor in a loop, and gives its row-major
 * value. That has no elements in a side that the run does not take. Outside a branch, nodes that
 * have not run yet see any change to them. */
Tensor interpreter_value(Interpreter *it, const Node *node);

#endif
