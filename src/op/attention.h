/* Attention as one composite. Only src/pass/attention.c makes it, for a target that has its kernel:
 * importers spell it out, so that training and the quantiser see plain products. */
#ifndef INGOT_OP_ATTENTION_H
#define INGOT_OP_ATTENTION_H

#include "graph/graph.h"
#include "shapes/attention_f32.h"

extern const Operator op_attention;

/* Queries are [batch, heads, queries, depth], keys [batch, groups, keys, depth], and values
 * [batch, groups, keys, channels]. Neighbouring heads share a group. Each mask broadcasts to the
 * scores, [batch, heads, queries, keys]. The result is [batch, heads, queries, channels]. */
enum { ATTENTION_QUERY, ATTENTION_KEY, ATTENTION_VALUE, ATTENTION_FIRST_MASK };

/* shapes/attention_f32.h tells what these mean. */
typedef struct {
    int kind, shift;
    double fill;
} Masking;

/* A score is scale * (query . key), or with a cap, that times the tanh of it. */
typedef struct {
    double scale, cap;
    Masking masks[ATTENTION_MASKS];
    int mask_count, zeroes;
} Attention;

const Attention *attention_of(const Node *node);
/* How many heads share each group. */
int64_t attention_sharers(const Node *node);

Node *build_attention(Graph *g, Node *const *in, const Attention *attention);

/* x @ shared, where neighbouring heads of `x` share one head of `shared`. Both have 4 axes. */
Node *build_grouped_product(Graph *g, Node *x, Node *shared);

#endif
