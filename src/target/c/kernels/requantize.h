/* What 8-bit kernels take on after their anchor: a bias, and requantisation to bytes. */
#ifndef INGOT_TARGET_C_KERNELS_REQUANTIZE_H
#define INGOT_TARGET_C_KERNELS_REQUANTIZE_H

#include "base/integer.h"
#include "op/quantize.h"
#include "shapes/requantize.h"
#include "target/c/kernels/scaling.h"

/* Weights that had a zero point take nine bits. They are packed as a sum of int8 terms, none below
 * `least`, each of which is one more pass over the window. */
enum { MAX_TERMS = 3 };

int64_t weight_terms(const Node *product, int64_t least);

static inline int8_t weight_term(int64_t weight, int64_t term, int64_t least)
{
    return (int8_t)clamped(weight - clamped(weight, term * least, term * INT8_MAX), least,
                           INT8_MAX);
}

/* The sums of a filter's negative and positive weights. */
Range weight_totals(const Product *product, int64_t filter);
/* What a filter's sum can be, for inputs whose range includes 0. */
Range sum_reach(int64_t bias, Range totals, Range input);
FixedScale channel_scale(const Node *requantize, int64_t channel);

typedef struct {
    const Tensor *bias;
    const Node *requantize; /* NULL unless the sums become bytes */
    const Scaling *scaling; /* NULL unless they become floats, which only convolution_i8 does */
} Requantization;

/* The requantisation to bytes that comes next, if a kernel can take it; or NULL. */
const Node *next_requantize(const Match *match);
/* The same for one that rounds once. Its shifts are all negative. */
const Node *next_requantize_once(const Match *match);
/* Takes the bias and the requantisation that come next. */
Requantization match_after_sums(Match *match);
/* Leaves that in match->details, and has the kernel read the anchor's first input. */
void match_requantize(Match *match);

void layer_narrowing(LayerBuilder *layer, const NarrowingShape *shape, const Narrowing *to);
void layer_requantize(LayerBuilder *layer, const RequantizeShape *shape, Rescale rescale,
                      const Narrowing *to, int64_t stride);

/* After match_requantize: sets `shape`, and passes the bias and scales, in the
 * lanes of `tiling`, and the result. The kernel multiplies inputs of type `staged`. */
void layer_requantize_arguments(LayerBuilder *layer, const RequantizeShape *shape,
                                const Match *match, const Product *product, const Tiling *tiling,
                                DType staged);
/* Only the bias. Returns what the sum of each lane can be. */
const Range *layer_integer_bias(LayerBuilder *layer, const Match *match, const Product *product,
                                const Tiling *tiling, DType staged);
/* All but the bias, where `reaches` has what the sum of each lane can be. */
void layer_scales(LayerBuilder *layer, const RequantizeShape *shape, const Match *match,
                  const Tiling *tiling, const Range *reaches, Size stride);

#endif
