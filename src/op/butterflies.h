/* One pass of a fast Fourier transform, over rows of complex numbers [rows, 2, length]: the real
 * parts of a row, and then its imaginary parts. op/fourier.h makes whole transforms of these.
 *
 * A pass is linear. Its adjoint, the conjugate transpose, is both its gradient and the pass of the
 * inverse transform that undoes it, up to a factor. */
#ifndef INGOT_OP_BUTTERFLIES_H
#define INGOT_OP_BUTTERFLIES_H

#include "graph/graph.h"

extern const Operator op_butterflies;

enum { MAX_RADIX = 13 };

/* A pass of Stockham's algorithm, which needs no reordering before or after. The radix is 2, 4, 8
 * or odd, and `stride` is the product of those before it. */
Node *build_butterflies(Graph *g, Node *x, int radix, int64_t stride, bool adjoint);

/* Takes the transform of n numbers that each pack two real samples, and gives the first n + 1 bins
 * of the transform of those samples. */
Node *build_unpacking(Graph *g, Node *x, bool adjoint);

#endif
