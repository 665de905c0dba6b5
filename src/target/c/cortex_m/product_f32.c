/* Float convolutions and matrix products with constant weights. */
#include "shapes/cortex_m/product_f32.h"
#include "base/integer.h"
#include "graph/sum.h"
#include "target/c/cortex_m/kernels.h"
#include "target/c/cortex_m/window.h"
#include "target/c/kernels/finish.h"
#include "target/c/kernels/panels.h"

enum { RESULT_COST = 25, TILED_RESULT_COST = 5, CALL_COST = 50 };

static const double product_costs[] = {
    [CORE_PORTABLE] = 150, [CORE_DSP] = 1.6, [CORE_HELIUM] = 0.8};

static const double TILED_PRODUCT_COST = 0.55;

static bool is_float_product(const Node *node, Product *product)
{
    return node->type.dtype == DTYPE_FLOAT32 && window_product_of(node, product) &&
           dtype_is_float(product->filters.dtype);
}

/* With one or two filters, most of a block would be padding. */
static bool convolution_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    Product product;
    return is_float_product(node, &product) && product.filters.groups == 1 &&
           product.filters.count > FLOAT_FILTERS / 4;
}

static bool depthwise_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    Product product;
    return is_float_product(node, &product) && filters_are_depthwise(&product.filters) &&
           product.filters.count % FLOAT_FILTERS == 0 &&
           image_taps(&product.image) <= SHORT_PRODUCT;
}

static void pack(LayerBuilder *layer, const Match *match, const Product *product)
{
    const Finish *finish = match->details;
    const Filters *filters = &product->filters;
    int64_t lanes = round_up(filters->count, FLOAT_FILTERS), width = product->image.x.window.size;
    int64_t depth = image_taps(&product->image) * filters->depth;
    float *packed = layer_weights(layer, match, DTYPE_FLOAT32, lanes * depth);
    float *bias = layer_constant(layer, "bias", USE_BIAS, DTYPE_FLOAT32, lanes);
    for (int64_t i = 0; i < filters->count; i++) {
        float scale = (float)channel_value(finish->scale, i, 1);
        bias[i] = (float)channel_value(finish->bias, i, 0);
        for (int64_t k = 0; k < depth; k++) {
            int64_t tap = k / filters->depth;
            packed[(i / FLOAT_FILTERS * depth + k) * FLOAT_FILTERS + i % FLOAT_FILTERS] =
                scale * filter_real(filters, i, tap / width, tap % width, k % filters->depth);
        }
    }
}

/* The function of float_tiles.h that takes the product, or NULL. */
static const char *tiled_function(const Match *match, const Product *product)
{
    const Image *image = &product->image;
    if (core_of(match) != CORE_HELIUM || product->filters.count % FLOAT_FILTERS ||
        image_taps(image) * product->filters.depth > SHORT_PRODUCT)
        return NULL;
    if (product->filters.groups > 1)
        return "tiled_lanes_f32";
    return image->x.window.dilation == 1 ? "tiled_dense_f32" : NULL;
}

static void build(LayerBuilder *layer, const Match *match)
{
    const Finish *finish = match->details;
    Product product;
    window_product_of(match->anchor, &product);
    const Image *image = &product.image;

    const char *tiled = tiled_function(match, &product);
    const FloatShape *shape =
        tiled ? LAYER_CALL(layer, "cortex_m/float_tiles.h", tiled, FloatShape)
              : LAYER_CALL(layer, "cortex_m/product_f32.h", "product_f32", FloatShape);
    Image actual = window_actual_image(match->cx, match->anchor);
    layer_image(layer, SHAPE_PART(layer, shape, image), &actual);
    layer_window_input(layer, &actual, match->anchor->in[0], SHAPE_INTEGER(shape, input_rows));
    SHAPE_SET(layer, shape, filters, product.filters.count);
    SHAPE_SET(layer, shape, is_depthwise, product.filters.groups > 1);
    SHAPE_SET(layer, shape, stride, layer_result_stride(layer));
    SHAPE_SET_UNLESS_ROUND(layer, shape, low, finish->low);
    SHAPE_SET_UNLESS_ROUND(layer, shape, high, finish->high);
    bool is_long = image_taps(image) * product.filters.depth > SHORT_PRODUCT;
    if (!tiled)
        SHAPE_SET_SYMBOL(layer, shape, sum, is_long ? "sum_long_filters" : "sum_filters");
    pack(layer, match, &product);
    layer_ring_operand(layer, "residual", finish->residual, (RowWindow){1, 1, 1, 0, 1},
                       SHAPE_INTEGER(shape, residual_rows));
    if (finish->residual)
        layer_overwritable(layer);
    layer_window_result(layer, image, 0, SHAPE_INTEGER(shape, output_rows));

    double products = (double)(image_taps(image) * product.filters.depth);
    double each = tiled ? products * TILED_PRODUCT_COST + TILED_RESULT_COST
                        : products * product_costs[core_of(match)] + RESULT_COST;
    layer_cost(layer, (int64_t)(each * (double)type_count(match->anchor->type)), CALL_COST);
}

static Packing *packing(const Match *match)
{
    return packing_in_panels(match, FLOAT_FILTERS, 1);
}

const Kernel cortex_convolution_f32 = {
    .name = "convolution_f32",
    .accepts = convolution_accepts,
    .match = match_product_finish,
    .build = build,
    .packing = packing,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};

const Kernel cortex_depthwise_f32 = {
    .name = "depthwise_f32",
    .accepts = depthwise_accepts,
    .match = match_product_finish,
    .build = build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
