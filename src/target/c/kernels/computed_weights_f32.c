/* Float convolutions whose weights are computed at run time. */
#include "shapes/computed_weights_f32.h"

#include "base/integer.h"
#include "graph/sum.h"
#include "op/product.h"
#include "target/c/kernels/convolution_f32.h"
#include "target/c/kernels/finish.h"
#include "target/c/kernels/kernels.h"
#include "target/c/kernels/operand.h"

/* In a group. Fewer would leave most lanes idle, and multiply the memory of the weights. */
enum { LEAST_FILTERS = 3 };

static bool computed_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    return node->type.dtype == DTYPE_FLOAT32 && convolution_fits_tiles(node) &&
           type_dim(node->type, -1) / convolution_of(node)->groups >= LEAST_FILTERS;
}

static void computed_match(Match *match)
{
    match_product_finish(match);
    match_read(match, operand_through_views(match->cx, match->anchor->in[1]).stored);
}

/* A 1-D window that is laid flat has its taps along x. */
static void pass_weights(LayerBuilder *layer, const FilterStrides *shape, const Match *match,
                         bool is_laid_flat)
{
    Operand weights = operand_through_views(match->cx, match->anchor->in[1]);
    const Size *strides = weights.layout.strides;
    int last = match->anchor->type.rank - 1, y = convolution_y_axis(match->anchor);
    SHAPE_SET(layer, shape, offset, weights.layout.offset);
    SHAPE_SET(layer, shape, filter, strides[0]);
    SHAPE_SET(layer, shape, y, strides[y]);
    SHAPE_SET(layer, shape, x, strides[is_laid_flat ? y : y + 1]);
    SHAPE_SET(layer, shape, channel, strides[last]);
    layer_operand(layer, "weights", weights.stored);
}

static void computed_build(LayerBuilder *layer, const Match *match)
{
    Type weights = match->anchor->in[1]->type;
    Product product = {convolution_image(match->cx, match->anchor),
                       {.count = weights.dims[0],
                        .depth = type_dim(weights, -1),
                        .groups = convolution_of(match->anchor)->groups}};
    const Image *image = &product.image;
    Band band;
    Tiling tiling = tiling_for_product(match, &product, sizeof(float), sizeof(float), 0, &band);
    tiling.short_vectors[0] = 0;
    Size rows = image_all_rows(match->cx, image);
    bool staged = image_is_padded(image);

    const ComputedWeightsF32 *shape = LAYER_CALL(layer, "kernels/computed_weights_f32.h",
                                                 "computed_weights_f32", ComputedWeightsF32);
    layer_convolution(layer, SHAPE_PART(layer, shape, convolution), match, image, &tiling, band);
    SHAPE_SET(layer, shape, band, band.rows);
    layer_rows(layer, rows, rows);

    layer_operand(layer, "input", match->anchor->in[0]);
    pass_weights(layer, SHAPE_PART(layer, shape, weights), match, false);
    layer_finish_arguments(layer, match, &tiling);
    Tiling panels = tiling_by_panel(&tiling);
    int64_t packed = panels.blocks * panels.width * type_span(weights, 1, weights.rank);
    layer_scratch(layer, (packed + (staged ? band.staged : 0)) * (int64_t)sizeof(float));
}

const Kernel kernel_computed_weights_f32 = {
    .name = "computed_weights_f32",
    .accepts = computed_accepts,
    .match = computed_match,
    .build = computed_build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};

static bool depthwise_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    if (node->type.dtype != DTYPE_FLOAT32 || !convolution_fits_tiles(node))
        return false;
    Type weights = node->in[1]->type;
    return convolution_is_depthwise(node) && type_span(weights, 1, weights.rank) <= SHORT_PRODUCT;
}

static void depthwise_build(LayerBuilder *layer, const Match *match)
{
    const Isa *isa = isa_of(match->options->target);
    Image upright = convolution_image(match->cx, match->anchor), image = image_laid_flat(upright);
    Tiling tiling = tiling_by_vector(isa, image.channels);
    Size rows = image_all_rows(match->cx, &image);

    const ComputedDepthwiseF32 *shape = LAYER_CALL(layer, "kernels/computed_weights_f32.h",
                                                   "computed_depthwise_f32", ComputedDepthwiseF32);
    const DepthwiseF32 *depthwise = SHAPE_PART(layer, shape, depthwise);
    layer_strips(layer, SHAPE_PART(layer, depthwise, strips), &image, isa->registers / 2);
    layer_image(layer, SHAPE_PART(layer, depthwise, image), &image);
    layer_finish(layer, SHAPE_PART(layer, depthwise, finish), match);
    layer_rows(layer, rows, rows);

    layer_operand(layer, "input", match->anchor->in[0]);
    pass_weights(layer, SHAPE_PART(layer, shape, weights), match, image_is_column(&upright));
    layer_finish_arguments(layer, match, &tiling);
    int64_t taps = image.y.window.size * image.x.window.size;
    layer_scratch(layer, tiling.blocks * tiling.width * taps * (int64_t)sizeof(float));
}

const Kernel kernel_computed_depthwise_f32 = {
    .name = "computed_depthwise_f32",
    .accepts = depthwise_accepts,
    .match = computed_match,
    .build = depthwise_build,
    .takes_epilogue = true,
    .writes_strided = true,
};
