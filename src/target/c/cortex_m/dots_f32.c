/* Float matrix products and 1x1 convolutions whose weights are stored in 4, 8 or 16 bits. */
#include "shapes/cortex_m/dots_f32.h"

#include <math.h>

#include "base/integer.h"
#include "graph/sum.h"
#include "op/block_product.h"
#include "target/c/cortex_m/kernels.h"
#include "target/c/cortex_m/window.h"
#include "target/c/kernels/block_product.h"
#include "target/c/kernels/finish.h"

enum { RESULT_COST = 35, FILTER_COST = 60 };
/* A long filter with one scale is summed in parts, which keeps the rounding error small. */
enum { LONGEST_SPAN = 512 };
/* Helium holds a code less its zero point as a float16, which must be exact. */
enum { LARGEST_ZERO = 1024 };

static const double product_costs[] = {
    [CORE_PORTABLE] = 150, [CORE_DSP] = 1.5, [CORE_HELIUM] = 0.8};
static const double widening_costs[] = {
    [CORE_PORTABLE] = 50, [CORE_DSP] = 2.5, [CORE_HELIUM] = 0.7};

static int64_t span_of(BlockFormat format)
{
    return block_count(format) == 1 ? LONGEST_SPAN : format.block;
}

static bool has_whole_zeros(const BlockMatrix *weights)
{
    double zero = weights->format.zero;
    return weights->zeros ? weights->zeros->type.dtype == DTYPE_UINT8
                          : zero == floor(zero) && fabs(zero) <= LARGEST_ZERO;
}

/* Each span must start on a word. */
static bool suits_steps(BlockFormat format)
{
    if (block_count(format) > 1)
        return format.block % DOT_STEP == 0 && format.block <= SHORT_PRODUCT;
    return format.bits != HALF_BITS || format.depth % 2 == 0;
}

/* Weights past the last whole step go one by one, and a short block takes long to set up unless
 * pixels share it. */
static bool is_slow(const Node *node)
{
    enum { LEAST_DEPTH = 2 * DOT_STEP, LONG_BLOCK = 128, ENOUGH_PIXELS = 3 };
    BlockFormat format = block_matrix_of(node).format;
    bool is_shared = !node->varies && type_count(node->type) / format.filters >= ENOUGH_PIXELS;
    return format.depth < LEAST_DEPTH || format.depth % DOT_STEP > format.depth / DOT_STEP ||
           (span_of(format) < (is_shared ? LEAST_DEPTH : LONG_BLOCK));
}

static bool accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    if (node->op == &op_block_convolution) {
        Image image = block_convolution_image(node);
        if (!image_is_pointwise(&image) || is_slow(node))
            return false;
    } else if (node->op != &op_block_product) {
        return false;
    }
    BlockMatrix weights = block_matrix_of(node);
    BlockFormat format = weights.format;
    return format.bits >= 4 && has_whole_zeros(&weights) && suits_steps(format) &&
           format.depth / span_of(format) <= SHORT_PRODUCT && type_count(node->type) > 0;
}

static const char *function_for(const BlockMatrix *weights)
{
    if (weights->format.bits != HALF_BITS)
        return weights->format.bits == 8 ? "dots_uint8_f32" : "dots_uint4_f32";
    return weights->codes->type.dtype == DTYPE_FLOAT16 ? "dots_float16_f32" : "dots_bfloat16_f32";
}

static void layer_matrix(LayerBuilder *layer, const DotsShape *shape, const BlockMatrix *weights)
{
    BlockFormat format = weights->format;
    SHAPE_SET(layer, shape, filter_bytes, type_bytes(weights->codes->type) / format.filters);
    SHAPE_SET(layer, shape, span, span_of(format));
    SHAPE_SET(layer, shape, blocks, block_count(format));
    SHAPE_SET_SYMBOL(layer, shape, scales_as, block_held_as(weights->scales));
    SHAPE_SET(layer, shape, zero, (int64_t)format.zero);
    layer_operand(layer, "codes", weights->codes);
    layer_operand(layer, "scales", weights->scales);
    layer_operand(layer, "zeros", weights->zeros);
}

static void layer_tables(LayerBuilder *layer, const Finish *finish, int64_t count)
{
    float *factors =
        layer_constant(layer, "factors", USE_SCALE, DTYPE_FLOAT32, finish->scale ? count : 0);
    float *bias = layer_constant(layer, "bias", USE_BIAS, DTYPE_FLOAT32, count);
    for (int64_t i = 0; i < count; i++) {
        if (factors)
            factors[i] = (float)channel_value(finish->scale, i, 1);
        bias[i] = (float)channel_value(finish->bias, i, 0);
    }
}

/* Each further call widens all the weights again. */
static void layer_costs(LayerBuilder *layer, const Match *match, BlockFormat format, int64_t pixels)
{
    double widening = (double)format.filters *
                      ((double)format.depth * widening_costs[core_of(match)] + FILTER_COST);
    double each = (double)format.depth * product_costs[core_of(match)] + RESULT_COST;
    double all =
        each * (double)(pixels * format.filters) + widening * (double)divide_up(pixels, DOT_PIXELS);
    layer_cost(layer, (int64_t)all, (int64_t)widening);
}

static void build(LayerBuilder *layer, const Match *match)
{
    const Node *node = match->anchor;
    const Finish *finish = match->details;
    BlockMatrix weights = block_matrix_of(node);
    Image image = node->op == &op_block_convolution ? block_convolution_image(node)
                                                    : image_of_matrix(match->cx, node->in[0]->type);
    int64_t pixels = type_count(node->type) / weights.format.filters;

    const DotsShape *dots =
        LAYER_CALL(layer, "cortex_m/dots_f32.h", function_for(&weights), DotsShape);
    const FloatShape *shape = SHAPE_PART(layer, dots, floats);
    layer_image(layer, SHAPE_PART(layer, shape, image), &image);
    layer_window_input(layer, &image, node->in[0], SHAPE_INTEGER(shape, input_rows));
    SHAPE_SET(layer, shape, filters, weights.format.filters);
    SHAPE_SET(layer, shape, stride, layer_result_stride(layer));
    SHAPE_SET_UNLESS_ROUND(layer, shape, low, finish->low);
    SHAPE_SET_UNLESS_ROUND(layer, shape, high, finish->high);
    layer_matrix(layer, dots, &weights);
    layer_tables(layer, finish, weights.format.filters);
    layer_ring_operand(layer, "residual", finish->residual, (RowWindow){1, 1, 1, 0, 1},
                       SHAPE_INTEGER(shape, residual_rows));
    if (finish->residual)
        layer_overwritable(layer);
    layer_ring_result(layer, SHAPE_INTEGER(shape, output_rows));
    int64_t sums = larger(smaller(pixels, DOT_PIXELS) * (1 + DOT_LANES), DOT_FILTERS);
    layer_scratch(layer, sums * (int64_t)sizeof(float));
    layer_costs(layer, match, weights.format, pixels);
}

const Kernel cortex_block_product_f32 = {
    .name = "block_product_f32",
    .accepts = accepts,
    .match = block_match,
    .build = build,
    .is_slow = is_slow,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
