/* What the kernels for products of two run-time operands share. They read each through strides, and
 * walk two batch axes: the last one longer than 1, and all before it as one. */
#ifndef INGOT_TARGET_C_KERNELS_MATRICES_H
#define INGOT_TARGET_C_KERNELS_MATRICES_H

#include "shapes/strides.h"
#include "target/c/kernels/operand.h"
#include "target/c/kernels/tiling.h"

/* Whether `node` is a matrix product whose operands can be walked so. */
bool matrices_are_walkable(const Node *node);
Size matrices_inner_batch(const Node *matmul);

/* Has the kernel read `node`, which has the shape of the anchor's input, through its views. */
Operand match_matrix(Match *match, int input, const Node *node);
void layer_matrix(LayerBuilder *layer, const Strides *shape, const Match *match, int input,
                  Operand operand);

/* For a right operand that is packed in elements of this size. */
Tiling tiling_for_matrices(const Match *match, Size rows, size_t element_size, int spare);

#endif
