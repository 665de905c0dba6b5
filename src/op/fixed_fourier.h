/* Fourier transforms of real int16 or int32 signals, which round at every step as KISS FFT does in
 * fixed point. Each pass divides by its radix, so both directions divide by the length. */
#ifndef INGOT_OP_FIXED_FOURIER_H
#define INGOT_OP_FIXED_FOURIER_H

#include "graph/graph.h"

/* Both work on complex numbers [rows, length, 2]. A second input, if any, holds twiddles: the roots
 * of unity by which the numbers are turned. */
extern const Operator op_fixed_butterflies, op_fixed_unpacking;

/* A pass joins `radix` transforms of `joined` numbers into one. It takes one from each of `radix`
 * equal parts of a row, and stores the longer transforms one after another. Its twiddles are
 * [joined, radix - 1, 2], and the first pass has none. Unpacking uses only `inverse`. */
typedef struct {
    int64_t radix, joined, inverse;
} FixedPass;

const FixedPass *fixed_pass_of(const Node *node);

/* From samples [rows, length] to bins [rows, length / 2 + 1, 2], and back. The length is even, at
 * least 4, and has no prime factor above 5. */
Node *build_fixed_fourier(Graph *g, Node *samples);
Node *build_fixed_inverse_fourier(Graph *g, Node *bins);

#endif
