/* For kernels that widen a block matrix of 16-bit floats, and then work as the float32 ones do. */
#ifndef INGOT_TARGET_C_KERNELS_HALF_WEIGHTS_H
#define INGOT_TARGET_C_KERNELS_HALF_WEIGHTS_H

#include "target/c/kernels/tiling.h"

/* As product_of and product_actual. The filters have their sizes, but no data. */
bool half_product_of(const Node *node, Product *product);
Product half_product_actual(Context *cx, const Node *node);
/* `step` counts through [tap][channel]. */
float half_weight(const Tensor *codes, int64_t filter, int64_t step);

void half_match(Match *match);
/* Passes the codes, and the factor for each lane of `tiling`. */
void layer_half_weights(LayerBuilder *layer, const Match *match, const Tiling *tiling);

#endif
