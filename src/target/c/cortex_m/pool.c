/* 8-bit pools, and sums and means over an image. */
#include "target/c/kernels/pool.h"
#include "graph/leaf.h"
#include "shapes/cortex_m/pool.h"
#include "target/c/cortex_m/kernels.h"
#include "target/c/cortex_m/narrowing.h"
#include "target/c/cortex_m/window.h"

enum { TAP_COST = 3, RESULT_COST = 20, CALL_COST = 60 };

static Pooling pooling_for(const Node *node)
{
    Pooling pooling = {.input = node->in[0]};
    byte_pooling_of(node, &pooling);
    return pooling;
}

/* A sum takes the bias and the scale that make it a mean, if all channels share them. */
static void match_pool(Match *match)
{
    Pooling pooling = pooling_for(match->anchor);
    Match trial = *match;
    trial.covered.capacity = trial.covered.count; /* so that a push copies the list */
    if (pooling.kind == POOL_SUM)
        match_narrowing(&trial, pooling.input);
    else
        byte_pool_match(&trial);
    for (int i = 1; pooling.kind == POOL_SUM && i < trial.covered.count; i++)
        for (int j = 1; j < trial.covered.items[i]->input_count; j++)
            if (type_count(trial.covered.items[i]->in[j]->type) > 1) {
                match_read(match, pooling.input);
                match->details = NEW(match->cx, Requantization);
                return;
            }
    *match = trial;
}

static void layer_shared_scale(LayerBuilder *layer, const WindowShape *shape, const Match *match)
{
    const Requantization *details = match->details;
    const Node *requantize = details->requantize;
    layer_narrowing_to(layer, SHAPE_PART(layer, shape, to), general_rounding(requantize),
                       requantize ? narrowing_of(requantize) : NULL, match->result);
    int32_t *bias = layer_constant(layer, "bias", USE_BIAS, DTYPE_INT32, 1);
    *bias = (int32_t)channel_value(details->bias, 0, 0);
    int32_t *scales = layer_constant(layer, "scales", USE_SCALE, DTYPE_INT32,
                                     requantize ? 2 * SUMMED_CHANNELS : 0);
    for (int64_t i = 0; requantize && i < SUMMED_CHANNELS; i++)
        put_general_scale(scales + 2 * i, requantize, 0);
}

static void build(LayerBuilder *layer, const Match *match)
{
    Pooling pooling = pooling_for(match->anchor);
    const WindowShape *shape =
        LAYER_CALL(layer, "portable/pool.h",
                   pooling.kind == POOL_MAXIMUM ? "pool_maximum" : "pool_sum", WindowShape);
    Image actual = pool_actual_image(match->cx, match->anchor);
    layer_window(layer, shape, &actual, pooling.input);
    if (pooling.kind == POOL_SUM)
        layer_shared_scale(layer, shape, match);
    else
        layer_narrowing_to(layer, SHAPE_PART(layer, shape, to), ROUND_NOT, match->details,
                           match->result);
    if (pooling.kind == POOL_AVERAGE) {
        layer_operand(layer, "bias", NULL);
        layer_operand(layer, "scales", NULL);
    }
    layer_window_result(layer, &pooling.image, 0, SHAPE_INTEGER(shape, output_rows));
    int64_t each = image_taps(&pooling.image) * TAP_COST + RESULT_COST;
    layer_cost(layer, type_count(match->anchor->type) * each, CALL_COST);
}

const Kernel cortex_pool_i8 = {
    .name = "pool_i8",
    .accepts = byte_pool_accepts,
    .match = match_pool,
    .build = build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
