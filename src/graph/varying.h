/* What a graph knows about sizes that vary: where it learns them, and what it requires of them. */
#ifndef INGOT_GRAPH_VARYING_H
#define INGOT_GRAPH_VARYING_H

#include "graph/graph.h"

/* A leaf whose elements are sizes, as a Shape operator gives. Arithmetic on one is folded into
 * another, so that a shape which the model computes is still a formula when a Reshape gets it. */
extern const Operator op_sizes;
/* Gives a symbol the value of an integer scalar. Every node that mentions the symbol follows it. */
extern const Operator op_learn;

enum { MAX_LISTED_SIZES = 2 * MAX_RANK };

/* A plain constant if none of them varies. In a float tensor, only those that vary are Sizes: the
 * others are the `integer` of their Value. */
Node *build_sizes(Graph *g, Type type, const Size *sizes);
/* A scalar. */
Node *build_size(Graph *g, DType dtype, Size size);
/* The elements of a node of op_sizes, or NULL for any other. */
const Size *sizes_of(const Node *node);

typedef struct {
    Size symbol;
    const char *cause; /* what is wrong if the value is outside the symbol's range */
} Learning;

/* A size with the value of this integer scalar. A run fails if that is outside `range`. The same
 * scalar gives the same size again. */
Size graph_learn_size(Graph *g, Node *scalar, const char *name, Range range, const char *cause);
/* The node that has learned this scalar, or NULL. What one side of a branch learns is unknown to
 * the other, and after it. */
const Node *graph_earlier_learner(const Graph *g, const Node *scalar);
const Learning *learning_of(const Node *node);

/* Each makes a run fail unless it holds, before anything relies on it. One that holds in no run
 * refuses the model, or the side of a branch. `cause` may be NULL, to show the two sizes. */
void graph_require(Graph *g, Requirement requirement);
void graph_require_equal(Graph *g, Size a, Size b, const char *cause);
void graph_require_at_most(Graph *g, Size a, Size b, const char *cause);
/* Fails every run that gets to the open scope. */
void graph_require_skipped(Graph *g, const char *cause);
/* Adds the symbols of the requirements that are checked in exactly this scope. */
void scope_add_required_symbols(const Graph *g, const Scope *scope, Symbols *symbols);
void requirement_add_symbols(Context *cx, const Requirement *requirement, Symbols *symbols);

/* The symbols of its type, its attributes and its loop's trips. */
Symbols node_symbols(Context *cx, const Node *node);
/* The node that learns a symbol, or NULL for one that the inputs' shapes give. */
Node *graph_learner(const Graph *g, const Symbol *symbol);
/* The first live node in which a size varies, or NULL. */
const Node *graph_find_varying(const Graph *g);

#endif
