/* What the kernels for compressed weights have in common, on Cortex-M too. */
#ifndef INGOT_TARGET_C_KERNELS_BLOCK_PRODUCT_H
#define INGOT_TARGET_C_KERNELS_BLOCK_PRODUCT_H

#include "target/c/kernels/image.h"

/* With its sizes as they are in each run. */
Image block_convolution_image(const Node *convolution);
/* As match_product_finish, but the kernel must multiply its sums by the scale. */
void block_match_finish(Match *match);
/* The same, and reads all parts of the matrix. */
void block_match(Match *match);
/* The name of the Held for this part of a matrix, which may be NULL. */
const char *block_held_as(const Node *part);

#endif
