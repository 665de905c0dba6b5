/* What float kernels take on after their anchor: clamp(sum * scale + bias + residual), and with
 * vectors, SiLU or GELU of that. */
#ifndef INGOT_TARGET_C_KERNELS_FINISH_H
#define INGOT_TARGET_C_KERNELS_FINISH_H

#include "shapes/finish.h"
#include "target/c/kernels/tiling.h"

typedef struct {
    const Tensor *scale, *bias; /* one value, or one for each channel; NULL if absent */
    const Node *residual;
    double low, high;
    GateShape gate;
} Finish;

/* Takes `result op constant` if it comes next and the constant is one for each channel. */
const Tensor *match_channel_constant(Match *match, ScalarOp op);
/* Takes the bounds that come next, and narrows `low` and `high` to them. */
void match_clamp(Match *match, double *low, double *high);
/* The values repeat, so one serves every channel, and a filter's serves its copies. */
double channel_value(const Tensor *tensor, int64_t channel, double absent);

/* Takes the residual, the bounds and the gate that come next. */
void match_after_bias(Match *match, Finish *finish);
/* These leave a Finish in match->details, and have the kernel read the anchor's first input. */
void match_product_finish(Match *match);
void match_clamp_finish(Match *match);

void layer_finish(LayerBuilder *layer, const FinishShape *shape, const Match *match);
void layer_finish_as(LayerBuilder *layer, const FinishShape *shape, const Match *match,
                     const Finish *finish);
/* Passes the bias, in the lanes of `tiling`, and then the residual and the result. */
void layer_finish_arguments(LayerBuilder *layer, const Match *match, const Tiling *tiling);

/* For each lane of `tiling`, the factor to pack its filter with. */
const float *finish_lane_scales(const Match *match, const Tiling *tiling);

#endif
