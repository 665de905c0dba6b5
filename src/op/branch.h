/* A choice between two sides, of which a run computes one. They are built in the same graph as
 * everything else, each in a scope of its own.
 *
 * Where the graph computes both sides instead, each has a guard (op/checked.h), and the results
 * are selects. */
#ifndef INGOT_OP_BRANCH_H
#define INGOT_OP_BRANCH_H

#include "graph/graph.h"

/* A side's inputs are its results; one that always fails has none. A branch takes a bool scalar
 * and the sides for true and false. A result takes the branch. */
extern const Operator op_side, op_branch, op_branch_result;

enum { BRANCH_CONDITION, BRANCH_IF_TRUE, BRANCH_IF_FALSE };

typedef struct {
    Node **items; /* may hold NULL, for what is no tensor */
    int count;
} SideResults;

typedef struct {
    const Scope *scope; /* NULL where both sides are computed */
    SideResults results;
    const char *failure; /* the whole message, if its shapes fit in no run */
} Side;

typedef struct {
    Graph *g;
    Node *condition;
    Side sides[2]; /* by the condition's value */
} Branch;

typedef SideResults SideBuilder(void *owner, bool side);

/* Builds both sides. The caller may then change their results, and must leave them equal in
 * number. */
Branch branch_begin(Graph *g, Node *condition, SideBuilder *build, void *owner);
/* Whether each pair of results can be one tensor. */
bool branch_can_join(const Branch *branch);
/* For sides that cannot be joined. If sizes decide the condition, this finds the side that the
 * largest sizes take, and makes every other run fail. */
bool branch_require_usual_side(const Branch *branch, bool *side);
/* The results of the side that a run takes. A size on which the sides differ is learned. */
SideResults branch_end(const Branch *branch);

/* Of a result, among the inputs of each side. */
int branch_position(const Node *result);

#endif
