/* What an 8-bit product takes on where its sums become floats, as dynamic quantisation has it:
 * float(sum - offset) * factor + addend, and then the finish of a float product. A run may compute
 * each of the three, as one value or one for each channel. */
#ifndef INGOT_TARGET_C_KERNELS_SCALING_H
#define INGOT_TARGET_C_KERNELS_SCALING_H

#include "shapes/scaled_i8.h"
#include "target/c/kernels/finish.h"

typedef struct {
    const Node *offsets, *factors, *addends; /* only the factors are never NULL */
    Finish finish;
} Scaling;

/* Takes it if it comes next, or returns NULL. */
const Scaling *match_scaling(Match *match);
/* Sets all of `shape` but its product, and passes the arguments from the offsets to the result. */
void layer_scaling(LayerBuilder *layer, const ScaledI8 *shape, const Match *match,
                   const Scaling *scaling);

#endif
