/* The operator that walks decision trees. op/forest.h makes its tables. */
#ifndef INGOT_OP_TREES_H
#define INGOT_OP_TREES_H

#include "graph/graph.h"

extern const Operator op_trees;

/* Its inputs. A split leads to its first child if its column's key is at most its threshold, and
 * otherwise, as for a NaN, to its second. A tree names its nodes by small codes: those below
 * `leaf_code` count its splits, where children follow their parents, and the rest its leaves. */
enum {
    TREES_KEYS,          /* [rows, columns] */
    TREES_ROOTS,         /* [trees]: a code */
    TREES_DEPTHS,        /* [trees]: the most splits on the way to a leaf */
    TREES_FIRST_SPLITS,  /* [trees] */
    TREES_FIRST_LEAVES,  /* [trees] */
    TREES_FIRST_TARGETS, /* [trees]: where in a row of the result its leaves go */
    TREES_COLUMNS,       /* [splits] */
    TREES_THRESHOLDS,    /* [splits] */
    TREES_CHILDREN,      /* [splits, 2]: codes */
    TREES_LEAVES,        /* [leaves, width] */
    TREES_INPUT_COUNT
};

typedef struct {
    ScalarOp combine; /* add, minimum or maximum, tree by tree in order */
    int targets;      /* the result is [rows, targets] */
    int leaf_code;
} Trees;

const Trees *trees_of(const Node *node);
Node *build_trees(Graph *g, Node *const *in, Trees trees);

#endif
