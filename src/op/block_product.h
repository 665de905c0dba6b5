/* The operators that read a compressed matrix. Its parts are their last inputs. None has a
 * gradient: a model that is trained has them expanded first. */
#ifndef INGOT_OP_BLOCK_PRODUCT_H
#define INGOT_OP_BLOCK_PRODUCT_H

#include "op/block_matrix.h"
#include "op/window.h"

extern const Operator op_block_product, op_block_convolution, op_block_gather;

bool reads_block_matrix(const Node *node);
BlockMatrix block_matrix_of(const Node *node);
/* The same node, reading a matrix of the same values. */
Node *build_with_block_matrix(Graph *g, const Node *node, const BlockMatrix *matrix);

/* result[..., filter] = sum over k of x[..., k] * weights[filter, k], in float32. With `may_round`,
 * a kernel may first round each block of x to int8, in steps of 1/127 of its largest size. */
Node *build_block_product(Graph *g, Node *x, const BlockMatrix *weights, bool may_round);
bool block_product_may_round(const Node *node);

/* A convolution in one group, whose filters each hold [taps..., channels]. */
Node *build_block_convolution(Graph *g, Node *image, const BlockMatrix *filters,
                              const Window *window);
const Window *block_convolution_window(const Node *node);

/* result[i] = table[rows[i], columns[i]], with indices as in op/gather.h. The result is float32, or
 * else of the table's own 16-bit type. */
Node *build_block_gather(Graph *g, const BlockMatrix *table, Node *rows, Node *columns,
                         DType dtype);

#endif
