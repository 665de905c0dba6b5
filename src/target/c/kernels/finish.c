#include "target/c/kernels/finish.h"

#include <math.h>

#include "graph/replaceable.h"
#include "op/gather.h"
#include "op/map.h"
#include "op/product.h"
#include "target/c/kernels/gate.h"

const Tensor *match_channel_constant(Match *match, ScalarOp op)
{
    const Node *next = match_next(match);
    if (!next || !map_is(next, op) || !constant_is_per_channel(next->in[1]))
        return NULL;
    if (op == SCALAR_MULTIPLY && !is_moderate(next->in[1]))
        return NULL;
    /* A kernel's sums start from the bias, so each of their steps would round as coarsely as it. */
    if (op == SCALAR_ADD && dtype_is_float(next->type.dtype) && !is_small_bias(next->in[1]))
        return NULL;
    match_take(match, next);
    return constant_of(next->in[1]);
}

void match_clamp(Match *match, double *low, double *high)
{
    for (const Node *next; (next = match_next(match));) {
        bool raises = map_is(next, SCALAR_MAXIMUM);
        Value value;
        if (!(raises || map_is(next, SCALAR_MINIMUM)) ||
            !constant_is_always_uniform(next->in[1], &value))
            return;
        double bound = value_real(value, next->type.dtype);
        if (!(raises ? bound <= *high : bound >= *low))
            return;
        *low = raises ? fmax(*low, bound) : *low;
        *high = raises ? *high : fmin(*high, bound);
        match_take(match, next);
    }
}

double channel_value(const Tensor *tensor, int64_t channel, double absent)
{
    return tensor ? tensor_real(tensor, channel % type_count(tensor->type)) : absent;
}

static const Node *match_residual(Match *match)
{
    const Node *next = match_next(match);
    if (!next || !map_is(next, SCALAR_ADD))
        return NULL;
    const Node *other = next->in[next->in[0] == match->result];
    if (!type_same_shape(other->type, next->type) || constant_of(other))
        return NULL;
    match_take(match, next);
    match_read(match, other);
    return other;
}

static Finish *begin_finish(Match *match)
{
    Finish *finish = NEW(match->cx, Finish);
    *finish = (Finish){.low = -INFINITY, .high = INFINITY};
    match->details = finish;
    match_read(match, match->anchor->in[0]);
    return finish;
}

static float largest_weight(const Product *product, int64_t filter)
{
    float largest = 0;
    for (int64_t y = 0; y < product->image.y.window.size; y++)
        for (int64_t x = 0; x < product->image.x.window.size; x++)
            for (int64_t channel = 0; channel < product->filters.depth; channel++) {
                float size = fabsf(filter_real(&product->filters, filter, y, x, channel));
                largest = size > largest ? size : largest;
            }
    return largest;
}

static bool is_same_scale(const Node *a, const Node *b, int64_t filters)
{
    for (int64_t i = 0; a != b && i < filters; i++)
        if (channel_value(constant_of(a), i, 1) != channel_value(constant_of(b), i, 1))
            return false;
    return true;
}

/* Weights that differ only by a scale would be stored twice, so such a scale is left to the
 * epilogue. */
static bool sharers_have_scale(const Match *match, const Node *scale)
{
    for (int i = 0; i < match->sharers.count; i++) {
        Sharer sharer = match->sharers.items[i];
        const Node *next = only_user(sharer.uses, sharer.node);
        if (sharer.node->op == &op_gather || !next || !map_is(next, SCALAR_MULTIPLY) ||
            !constant_is_per_channel(next->in[1]) ||
            !is_same_scale(scale, next->in[1], type_dim(match->anchor->type, -1)))
            return false;
    }
    return true;
}

/* Whether the next node is a scale that takes no filter near either end of a float's range, and
 * that every use of the weights has. */
static bool scale_suits_weights(const Match *match)
{
    const Node *next = match_next(match);
    Product product;
    if (!next || !map_is(next, SCALAR_MULTIPLY) || !constant_is_per_channel(next->in[1]) ||
        !product_of(match->anchor, &product) || !sharers_have_scale(match, next->in[1]))
        return false;
    for (int64_t filter = 0; filter < product.filters.count; filter++) {
        double size = fabs(channel_value(constant_of(next->in[1]), filter, 1)) *
                      largest_weight(&product, filter);
        if (size > 0x1p100 || (size > 0 && size < 0x1p-100))
            return false;
    }
    return true;
}

void match_after_bias(Match *match, Finish *finish)
{
    finish->residual = match_residual(match);
    match_clamp(match, &finish->low, &finish->high);
    if (match->options->target->vectorizes)
        finish->gate = match_gate(match);
}

void match_product_finish(Match *match)
{
    Finish *finish = begin_finish(match);
    if (scale_suits_weights(match))
        finish->scale = match_channel_constant(match, SCALAR_MULTIPLY);
    finish->bias = match_channel_constant(match, SCALAR_ADD);
    match_after_bias(match, finish);
}

void match_clamp_finish(Match *match)
{
    Finish *finish = begin_finish(match);
    match_clamp(match, &finish->low, &finish->high);
}

void layer_finish_as(LayerBuilder *layer, const FinishShape *shape, const Match *match,
                     const Finish *finish)
{
    SHAPE_SET_UNLESS_ROUND(layer, shape, low, finish->low);
    SHAPE_SET_UNLESS_ROUND(layer, shape, high, finish->high);
    SHAPE_SET(layer, shape, stride, layer_result_stride(layer));
    SHAPE_SET(layer, shape, channels, type_dim(match->result->type, -1));
    SHAPE_SET(layer, shape, has_residual, finish->residual != NULL);
    layer_gate(layer, SHAPE_PART(layer, shape, gate), finish->gate);
}

void layer_finish(LayerBuilder *layer, const FinishShape *shape, const Match *match)
{
    layer_finish_as(layer, shape, match, match->details);
}

static void fill_lanes(float *lanes, const Tensor *values, const Tiling *tiling, double absent)
{
    for (int64_t i = 0; i < tiling->blocks * tiling->width; i++) {
        int64_t filter = tiling_filter(tiling, i / tiling->width, i % tiling->width);
        lanes[i] = filter < 0 ? 0 : (float)channel_value(values, filter, absent);
    }
}

void layer_finish_arguments(LayerBuilder *layer, const Match *match, const Tiling *tiling)
{
    const Finish *finish = match->details;
    float *bias =
        layer_constant(layer, "bias", USE_BIAS, DTYPE_FLOAT32, tiling->blocks * tiling->width);
    fill_lanes(bias, finish->bias, tiling, 0);
    layer_overwritable_operand(layer, "residual", finish->residual);
    layer_result(layer);
}

const float *finish_lane_scales(const Match *match, const Tiling *tiling)
{
    const Finish *finish = match->details;
    float *scales = NEW_ARRAY(match->cx, float, tiling->blocks * tiling->width);
    fill_lanes(scales, finish->scale, tiling, 1);
    return scales;
}
