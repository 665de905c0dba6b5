/* Where large weights meet few pixels, threads share a product's columns instead of its rows. Each
 * then reads only a part of the weights, and even one row keeps all of them busy. */
#ifndef INGOT_TARGET_C_KERNELS_COLUMNS_H
#define INGOT_TARGET_C_KERNELS_COLUMNS_H

#include "target/c/kernels/tiling.h"

/* For a kernel's `match`, if its anchor passed product_of. Every part stages the input anew, if
 * the kernel `stages` it. */
void match_columns(Match *match, size_t weight_size, bool stages);

/* For `build`. */
void layer_columns(LayerBuilder *layer, const TilingShape *shape, const Match *match,
                   const Tiling *tiling);

#endif
