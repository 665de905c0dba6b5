/* What 8-bit kernels take on after their anchor: a bias, and requantisation to bytes. */
#ifndef INGOT_TARGET_C_KERNELS_REQUANTIZE_H
#define INGOT_TARGET_C_KERNELS_REQUANTIZE_H

#include "op/quantize.h"
#include "target/c/kernels/finish.h"

/* As in runtime/kernels/requantize.h. */
typedef enum { RESCALE_NOT, RESCALE_FLOAT, RESCALE_PROVED, RESCALE_FIXED, RESCALE_EITHER } Rescale;

bool dtype_is_byte(DType dtype);

void match_requantize(Match *match);

/* Passes the narrowing as the parameter `name`. */
void layer_narrowing(LayerBuilder *layer, const char *name, const Narrowing *to);
void layer_requantize(LayerBuilder *layer, Rescale rescale, const Narrowing *to);

/* After match_requantize: passes the `requantize` parameter, and then the bias and scales, in the
 * lanes of `tiling`, and the result. */
void layer_requantize_arguments(LayerBuilder *layer, const Match *match, const Product *product,
                                const Tiling *tiling);

#endif
