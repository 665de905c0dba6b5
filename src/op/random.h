/* Random numbers, from the counter-based generator Threefry-2x32 with 20 rounds (Salmon et al.,
 * 2011). A number is a function of the seed, the run, the trips of the loops around it, the
 * operator and its position. So it is an ordinary pure node, the same on every target. */
#ifndef INGOT_OP_RANDOM_H
#define INGOT_OP_RANDOM_H

#include "graph/graph.h"

extern const Operator op_threefry;

/* Two uint32 words, as scalars or as tensors that broadcast. */
typedef struct {
    Node *low, *high;
} WordPair;

/* The generator itself: the first of its two words, or the second where a bool says so. */
Node *build_threefry(Graph *g, WordPair key, WordPair counter, Node *wants_second);

/* The key of the state, which is uint32[4]: the seed and the number of runs, low halves first. */
#define GENERATOR_KEY "random generator"

/* One for a graph. It starts as zeros but for the seed. */
typedef struct {
    uint64_t seed;
    Node *state;
    int draws;
} Generator;

/* One operator's use of it. */
typedef struct {
    Generator *generator;
    uint64_t seed; /* the operator's own, which is mixed with the generator's */
} Draw;

/* Evenly spread from 0 up to but not including 1. `type` has floats. */
Node *build_uniform(Graph *g, Draw draw, Type type);
/* With mean 0 and variance 1. */
Node *build_normal(Graph *g, Draw draw, Type type);
/* From logits [batch, classes], int32 [batch, samples]. A logit that is not finite is never drawn.
 */
Node *build_multinomial(Graph *g, Draw draw, Node *logits, Size samples);

#endif
