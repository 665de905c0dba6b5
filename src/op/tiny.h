/* Conversions of the tiny types that are more than a cast. They are spelled out in the widened
 * types, so that passes and kernels meet a tiny type only in a cast or a movement. */
#ifndef INGOT_OP_TINY_H
#define INGOT_OP_TINY_H

#include "graph/graph.h"

/* A cast to a tiny float, in which what is too large becomes the largest finite number. */
Node *build_saturating_cast(Graph *g, Node *x, DType dtype);

typedef enum { POWER_UP, POWER_DOWN, POWER_NEAREST } PowerRounding;

/* The size of `x` as a float8_e8m0fnu, which is a power of two. Zero becomes the least one. An
 * infinity becomes a NaN, as does a finite number that is too large, unless it `saturates`. */
Node *build_power_of_two(Graph *g, Node *x, PowerRounding rounding, bool saturates);

/* As build_quantize, for a `zero` of a tiny type. Integers always saturate. */
Node *build_tiny_quantize(Graph *g, Node *x, Node *scale, Node *zero, bool saturates);
/* What build_dequantize does for an `x` of a tiny type. */
Node *build_tiny_dequantize(Graph *g, Node *x, Node *scale, Node *zero);

#endif
