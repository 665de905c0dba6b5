/* Finds the compressed form that a float constant had in the model's file. */
#ifndef INGOT_PASS_COMPRESSIBLE_H
#define INGOT_PASS_COMPRESSIBLE_H

#include "op/block_matrix.h"

/* Whether the constant came from 16-bit floats or quantised weights, and is worth keeping so. */
bool was_compressed(const Node *constant);
/* For such a constant as [filters, ...]. The result has no codes if its scales do not go by
 * blocks of rows, or its values need more than 8 bits. */
BlockMatrix compressed_again(Graph *g, const Tensor *rows, int64_t width);

#endif
