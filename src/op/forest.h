/* Decision trees as a model describes them. Their builder checks them, and packs them into the
 * tables of op/trees.h. */
#ifndef INGOT_OP_FOREST_H
#define INGOT_OP_FOREST_H

#include "graph/graph.h"

/* What a node asks of its feature. */
typedef enum {
    TEST_AT_MOST,
    TEST_LESS,
    TEST_AT_LEAST,
    TEST_GREATER,
    TEST_EQUAL, /* to any of its values */
    TEST_NOT_EQUAL,
    TEST_NONE, /* a leaf */
} TreeTest;

typedef struct {
    int target;
    double weight;
} Vote;

typedef struct {
    int64_t tree, id; /* for messages; a negative tree is not mentioned */
    TreeTest test;
    bool missing_passes; /* a NaN passes the test */
    int64_t feature;
    int passed, failed; /* the children's positions among the nodes; parents may share one */
    int count;          /* of these two: */
    const double *values;
    const Vote *votes;
} TreeNode;

typedef struct {
    const TreeNode *nodes;
    const int *roots;
    int node_count, tree_count, targets;
} Forest;

/* "node 3 of tree 1" */
const char *tree_node_text(Context *cx, const TreeNode *node);

/* `x` is [rows, features], of float32 or float64. The result is [rows, targets] in that type: the
 * votes of the leaves that each row reaches, combined by add, minimum or maximum. */
Node *build_forest(Graph *g, Node *x, const Forest *forest, ScalarOp combine);
/* Bools that broadcast to that shape: whether any of those leaves has a vote for the target. */
Node *build_forest_has_vote(Graph *g, Node *x, const Forest *forest);

#endif
