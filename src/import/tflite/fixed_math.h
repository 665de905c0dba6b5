/* The fixed-point functions of TensorFlow Lite's kernels, as elementwise nodes on int32. They must
 * round as those do at every step. Qm has m integer bits, a sign, and the rest as its fraction. */
#ifndef INGOT_IMPORT_TFLITE_FIXED_MATH_H
#define INGOT_IMPORT_TFLITE_FIXED_MATH_H

#include "op/fixed_gate.h"
#include "op/quantize.h"

/* x * scale, still as int32. */
Node *build_rescale(Graph *g, Node *x, FixedScale scale);
/* The same by a scale that is known only at run time. */
Node *build_rescale_by(Graph *g, Node *x, Node *multiplier, Node *shift);
/* The rescaling of an int64 sum, which rounds once and keeps 16 bits of each multiplier. */
Node *build_requantize_wide(Graph *g, Node *x, const FixedScale *scales, int64_t count,
                            Narrowing to);
/* Adds the zero point, clamps and stores. */
Node *build_narrow(Graph *g, Node *x, Narrowing to);
/* x / 2^bits, with ties away from zero, for int32 or int64. */
Node *build_shift_round(Graph *g, Node *x, int bits);

/* 1 / (1 + x) for x in [0, 1); both are Q0. */
Node *build_fixed_reciprocal(Graph *g, Node *x);
/* 1 / sqrt(x) of an integer, as a multiplier and a shift for build_rescale_by. */
Node *build_fixed_inverse_sqrt(Graph *g, Node *x, Node **shift);
/* From Q12, at least 1, to Q5. */
Node *build_fixed_log(Graph *g, Node *x);

#endif
