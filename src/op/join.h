/* Movement that makes a tensor larger: padding and concatenation. */
#ifndef INGOT_OP_JOIN_H
#define INGOT_OP_JOIN_H

#include "graph/graph.h"

extern const Operator op_pad, op_concat;

typedef struct {
    Size before[MAX_RANK], after[MAX_RANK];
} Padding;

typedef enum {
    BORDER_EDGE,      /* a a | a b c | c c */
    BORDER_REFLECT,   /* c b | a b c | b a */
    BORDER_SYMMETRIC, /* b a | a b c | c b */
    BORDER_WRAP,      /* b c | a b c | a b */
} Border;

const Padding *padding_of(const Node *node);
int concat_axis(const Node *node);

/* `value` has one element, and becomes the node's second input. Negative amounts cut; in
 * the node, one is negative only if it or its axis varies. */
Node *build_pad(Graph *g, Node *x, Padding padding, Node *value);
Node *build_pad_border(Graph *g, Node *x, Padding padding, Border border);

Node *build_concat(Graph *g, Node *const *parts, int count, int axis);

#endif
