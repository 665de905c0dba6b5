/* Finds a graph's weights, and chooses the form of each. */
#ifndef INGOT_PASS_SHRINK_CHOICE_H
#define INGOT_PASS_SHRINK_CHOICE_H

#include "pass/shrink/shrink.h"

/* A weight, and the products, convolutions and gathers of one graph that read it. */
typedef struct {
    Weight *weight;
    LIST(const Node *) readers;
} Reading;

typedef LIST(Reading) Readings;

/* In the order of their first readers. Each weight has a format or a reason, but no matrix yet.
 * This adds nodes to the graph that nothing uses. */
Readings choose_weights(Graph *g, const ShrinkOptions *options);

/* By the ids of their readers: the weights that are to be rounded. */
Weight **weights_by_reader(const Graph *graph, const Readings *readings);

/* What `reader` computes from these inputs, if the matrix stands for its weights. */
Node *build_block_reader(Graph *g, const Node *reader, Node *const *in, const BlockMatrix *matrix);

#endif
