/* Float convolutions whose weights are stored in 8 or 16 bits. */
#include "shapes/cortex_m/widened_f32.h"
#include "base/integer.h"
#include "op/block_product.h"
#include "target/c/cortex_m/kernels.h"
#include "target/c/cortex_m/window.h"
#include "target/c/kernels/block_product.h"
#include "target/c/kernels/finish.h"

enum { WIDENING_COST = 7, RESULT_COST = 30, CALL_COST = 60 };

static const double product_costs[] = {[CORE_PORTABLE] = 150, [CORE_DSP] = 1.8, [CORE_HELIUM] = 1};

/* Where fewer pixels share a strip, float weights are several times quicker. */
static const int64_t least_pixels[] = {[CORE_PORTABLE] = 2, [CORE_DSP] = 3, [CORE_HELIUM] = 5};

static bool accepts(const PlanOptions *options, const Node *node)
{
    if (node->op != &op_block_convolution)
        return false;
    BlockFormat format = block_matrix_of(node).format;
    return format.bits >= 8 && block_count(format) == 1 && format.depth <= SHORT_PRODUCT &&
           size_bound(block_convolution_image(node).x.out) >=
               least_pixels[isa_of(options->target)->core];
}

static void match_widened(Match *match)
{
    block_match_finish(match);
    match_read(match, block_matrix_of(match->anchor).codes);
}

static void layer_tables(LayerBuilder *layer, const Finish *finish, const BlockMatrix *weights)
{
    int64_t count = weights->format.filters;
    const Tensor *scales = weights->scales ? constant_of(weights->scales) : NULL;
    const Tensor *given_zeros = weights->zeros ? constant_of(weights->zeros) : NULL;
    float *zeros = layer_constant(layer, "zeros", USE_BIAS, DTYPE_FLOAT32, scales ? count : 0);
    float *factors = layer_constant(layer, "factors", USE_SCALE, DTYPE_FLOAT32,
                                    scales || finish->scale ? count : 0);
    float *bias = layer_constant(layer, "bias", USE_BIAS, DTYPE_FLOAT32, count);
    for (int64_t i = 0; i < count; i++) {
        if (zeros)
            zeros[i] = (float)channel_value(given_zeros, i, weights->format.zero);
        if (factors)
            factors[i] = (float)(channel_value(scales, i, 1) * channel_value(finish->scale, i, 1));
        bias[i] = (float)channel_value(finish->bias, i, 0);
    }
}

static void build(LayerBuilder *layer, const Match *match)
{
    const Finish *finish = match->details;
    BlockMatrix weights = block_matrix_of(match->anchor);
    Image actual = block_convolution_image(match->anchor), image = image_at_bounds(&actual);
    int64_t pixels = smaller(image.x.out, STRIP_PIXELS);

    const WidenedShape *widened =
        LAYER_CALL(layer, "cortex_m/widened_f32.h", "widened_f32", WidenedShape);
    SHAPE_SET_SYMBOL(layer, widened, held, block_held_as(weights.codes));
    SHAPE_SET(layer, widened, filter_bytes,
              type_bytes(weights.codes->type) / weights.format.filters);
    const FloatShape *shape = SHAPE_PART(layer, widened, floats);
    layer_image(layer, SHAPE_PART(layer, shape, image), &actual);
    layer_window_input(layer, &actual, match->anchor->in[0], SHAPE_INTEGER(shape, input_rows));
    SHAPE_SET(layer, shape, filters, weights.format.filters);
    SHAPE_SET(layer, shape, stride, layer_result_stride(layer));
    SHAPE_SET_UNLESS_ROUND(layer, shape, low, finish->low);
    SHAPE_SET_UNLESS_ROUND(layer, shape, high, finish->high);
    layer_operand(layer, "weights", weights.codes);
    layer_tables(layer, finish, &weights);
    layer_ring_operand(layer, "residual", finish->residual, (RowWindow){1, 1, 1, 0, 1},
                       SHAPE_INTEGER(shape, residual_rows));
    if (finish->residual)
        layer_overwritable(layer);
    layer_window_result(layer, &image,
                        (STRIP_DEPTH + pixels) * FLOAT_FILTERS * (int64_t)sizeof(float),
                        SHAPE_INTEGER(shape, output_rows));

    double product = product_costs[core_of(match)] + WIDENING_COST / (double)pixels;
    double each = (double)weights.format.depth * product + RESULT_COST;
    layer_cost(layer, (int64_t)(each * (double)type_count(match->anchor->type)), CALL_COST);
}

const Kernel cortex_block_convolution_f32 = {
    .name = "block_convolution_f32",
    .accepts = accepts,
    .match = match_widened,
    .build = build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
