/* Float products with constant weights: tiled, and depthwise. */
#include "target/c/kernels/convolution_f32.h"

#include "graph/sum.h"
#include "op/product.h"
#include "shapes/depthwise_f32.h"
#include "target/c/kernels/columns.h"
#include "target/c/kernels/finish.h"
#include "target/c/kernels/kernels.h"
#include "target/c/kernels/panels.h"

/* Too large to be waiting in the second cache. */
static bool is_large(Type tensor)
{
    return type_bytes(tensor) > 2 * (int64_t)FAR_CACHE_BYTES;
}

/* [panel][tap][channel][lane] */
static void pack_weights(LayerBuilder *layer, const Match *match, const Product *product,
                         const Tiling *tiling)
{
    const Filters *filters = &product->filters;
    int64_t columns = product->image.x.window.size, taps = product->image.y.window.size * columns;
    float *packed = layer_weights(layer, match, DTYPE_FLOAT32,
                                  tiling->blocks * taps * filters->depth * tiling->width);
    const float *scales = finish_lane_scales(match, tiling);
    for (int64_t block = 0; block < tiling->blocks; block++, scales += tiling->width) {
        int64_t first = tiling_filter(tiling, block, 0), lanes = tiling_lanes(tiling, block);
        for (int64_t tap = 0; tap < taps; tap++)
            for (int64_t channel = 0; channel < filters->depth; channel++, packed += tiling->width)
                for (int64_t lane = 0; lane < lanes; lane++)
                    packed[lane] = scales[lane] * filter_real(filters, first + lane, tap / columns,
                                                              tap % columns, channel);
    }
}

static bool convolution_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    Product product;
    return node->type.dtype == DTYPE_FLOAT32 && product_of(node, &product);
}

static void convolution_match(Match *match)
{
    match_product_finish(match);
    Product product = product_actual(match->cx, match->anchor);
    match_columns(match, sizeof(float), image_is_padded(&product.image));
}

void layer_convolution(LayerBuilder *layer, const ConvolutionF32 *shape, const Match *match,
                       const Image *image, const Tiling *tiling, Band band)
{
    layer_image(layer, SHAPE_PART(layer, shape, image), image);
    layer_tiling(layer, SHAPE_PART(layer, shape, tiling), tiling);
    layer_finish(layer, SHAPE_PART(layer, shape, finish), match);
    SHAPE_SET(layer, shape, is_staged, image_is_padded(image));
    SHAPE_SET(layer, shape, prefetches, tiling_prefetches(tiling, image, band));
    SHAPE_SET(layer, shape, prefetches_output, is_large(match->result->type));
}

static void convolution_build(LayerBuilder *layer, const Match *match)
{
    Product product = product_actual(match->cx, match->anchor);
    const Image *image = &product.image;
    Band band;
    Tiling tiling = tiling_for_product(match, &product, sizeof(float), sizeof(float), 0, &band);
    bool staged = image_is_padded(image);

    const ConvolutionF32 *shape =
        tiling_has_short(&tiling)
            ? LAYER_CALL(layer, "kernels/any_rows_f32.h", "any_rows_f32", ConvolutionF32)
            : LAYER_CALL(layer, "kernels/convolution_f32.h", "convolution_f32", ConvolutionF32);
    layer_convolution(layer, shape, match, image, &tiling, band);
    layer_columns(layer, SHAPE_PART(layer, shape, tiling), match, &tiling);
    layer_rows(layer, image_all_rows(match->cx, image), band.rows);

    layer_operand(layer, "input", match->anchor->in[0]);
    Tiling panels = tiling_by_panel(&tiling);
    pack_weights(layer, match, &product, &panels);
    Tiling tables = tiling_for_tables(&tiling);
    layer_finish_arguments(layer, match, &tables);
    layer_scratch(layer, staged ? band.staged * (int64_t)sizeof(float) : 0);
}

static Packing *convolution_packing(const Match *match)
{
    Product product = product_actual(match->cx, match->anchor);
    Band band;
    Tiling tiling = tiling_for_product(match, &product, sizeof(float), sizeof(float), 0, &band);
    return packing_in_panels(match, tiling_by_panel(&tiling).width, 1);
}

const Kernel kernel_convolution_f32 = {
    .name = "convolution_f32",
    .accepts = convolution_accepts,
    .match = convolution_match,
    .build = convolution_build,
    .packing = convolution_packing,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};

static bool depthwise_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    Product product;
    return node->type.dtype == DTYPE_FLOAT32 && product_is_depthwise(node) &&
           product_of(node, &product) &&
           product.image.y.window.size * product.image.x.window.size <= SHORT_PRODUCT;
}

static const DepthwiseF32 *depthwise_call(LayerBuilder *layer, const Isa *isa, const Image *image)
{
    if (image_axis_varies(&image->x)) {
        const AnyWidthF32 *shape =
            LAYER_CALL(layer, "kernels/any_width_f32.h", "any_width_f32", AnyWidthF32);
        layer_margins(layer, SHAPE_PART(layer, shape, margins), image);
        return SHAPE_PART(layer, shape, depthwise);
    }
    const DepthwiseF32 *shape =
        LAYER_CALL(layer, "kernels/depthwise_f32.h", "depthwise_f32", DepthwiseF32);
    layer_strips(layer, SHAPE_PART(layer, shape, strips), image, isa->registers / 2);
    return shape;
}

static void depthwise_build(LayerBuilder *layer, const Match *match)
{
    const Isa *isa = isa_of(match->options->target);
    Product product = depthwise_actual(match->cx, match->anchor);
    const Image *image = &product.image;
    Tiling tiling = tiling_for_depthwise_weights(isa, isa->float_panel, image->channels);
    Size row_bytes =
        size_multiply(match->cx, image->x.out, image->channels * (int64_t)sizeof(float));

    const DepthwiseF32 *shape = depthwise_call(layer, isa, image);
    layer_image(layer, SHAPE_PART(layer, shape, image), image);
    layer_finish(layer, SHAPE_PART(layer, shape, finish), match);
    SHAPE_SET(layer, shape, prefetches, is_large(match->anchor->in[0]->type));
    layer_rows(layer, image_all_rows(match->cx, image),
               size_divide_down(match->cx, NEAR_CACHE_BYTES, row_bytes));

    layer_operand(layer, "input", match->anchor->in[0]);
    SHAPE_SET(layer, shape, panel, depthwise_panel(isa, isa->float_panel));
    pack_weights(layer, match, &product, &tiling);
    layer_finish_arguments(layer, match, &tiling);
}

const Kernel kernel_depthwise_f32 = {
    .name = "depthwise_f32",
    .accepts = depthwise_accepts,
    .match = match_product_finish,
    .build = depthwise_build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
