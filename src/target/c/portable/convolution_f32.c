/* Float convolutions and matrix products, with weights that are constant, compressed or computed.
 */
#include <assert.h>

#include "base/integer.h"
#include "graph/sum.h"
#include "op/block_product.h"
#include "op/gather.h"
#include "op/product.h"
#include "target/c/cortex_m/window.h"
#include "target/c/kernels/block_product.h"
#include "target/c/kernels/gate.h"
#include "target/c/kernels/panels.h"
#include "target/c/portable/kernels.h"
#include "target/c/portable/sums.h"

/* With more, it is better that pixels at the edge of an image can share a tile. */
enum { MOST_JOINED_CHANNELS = 24 };

/* With its sizes as they are in each run. Its rows stay image rows, so that layers can take turns.
 */
static Image image_of(Context *cx, const Node *node)
{
    if (node->op == &op_block_convolution)
        return block_convolution_image(node);
    if (node->op != &op_convolution)
        return image_of_matrix(cx, node->in[0]->type);
    return node->type.rank > 4 ? convolution_image(cx, node) : window_actual_image(cx, node);
}

static int64_t groups_of(const Node *node)
{
    return node->op == &op_convolution ? convolution_of(node)->groups : 1;
}

static int64_t filters_in_group(const Node *node)
{
    return size_bound(type_dim(node->type, -1)) / groups_of(node);
}

static bool is_spread(const Image *image)
{
    return image->y.window.spread > 1 || image->x.window.spread > 1;
}

static void match_rest(Match *match)
{
    Finish *finish = match->details;
    finish->gate = match_gate(match);
    Image image = image_of(match->cx, match->anchor);
    match_filter_parts(match, image_all_rows(match->cx, &image));
}

static bool can_use_rings(const Match *match, const Image *image)
{
    return !is_spread(image) &&
           (match->anchor->op != &op_convolution || match->anchor->type.rank <= 4);
}

/* Sets the image, and passes the rows and the input. */
static void layer_input(LayerBuilder *layer, const ConvolutionShape *shape, const Match *match,
                        const Image *image)
{
    const Node *node = match->anchor;
    layer_image(layer, SHAPE_PART(layer, shape, image), image);
    SHAPE_SET(layer, shape, groups, groups_of(node));
    SHAPE_SET(layer, shape, filters, filters_in_group(node));
    SHAPE_SET(layer, shape, joins_taps,
              groups_of(node) == 1 && image->x.window.dilation == 1 &&
                  image->x.window.spread == 1 && image->channels <= MOST_JOINED_CHANNELS);
    if (can_use_rings(match, image)) {
        layer_window_input(layer, image, node->in[0], SHAPE_INTEGER(shape, input_rows));
        return;
    }
    Size rows = image_all_rows(match->cx, image);
    layer_rows(layer, rows, rows);
    layer_operand(layer, "input", node->in[0]);
    SHAPE_SET(layer, shape, input_rows, INT32_MAX);
}

/* One value for each lane of each panel, or a null pointer. */
static void layer_table(LayerBuilder *layer, const char *name, Use use, const Tensor *values,
                        int64_t groups, int64_t filters)
{
    int64_t lanes = round_up(filters, EIGHT);
    float *table = layer_constant(layer, name, use, DTYPE_FLOAT32, values ? groups * lanes : 0);
    for (int64_t i = 0; values && i < groups * filters; i++)
        table[i / filters * lanes + i % filters] = (float)channel_value(values, i, 0);
}

/* Passes the residual, the result and the scratch. */
static void layer_output(LayerBuilder *layer, const ConvolutionShape *shape, const Match *match,
                         const Image *image, SumsWork work)
{
    const Node *residual = ((const Finish *)match->details)->residual;
    if (can_use_rings(match, image)) {
        layer_ring_operand(layer, "residual", residual, (RowWindow){1, 1, 1, 0, 1},
                           SHAPE_INTEGER(shape, residual_rows));
        if (residual)
            layer_overwritable(layer);
        layer_ring_result(layer, SHAPE_INTEGER(shape, output_rows));
    } else {
        layer_overwritable_operand(layer, "residual", residual);
        layer_result(layer);
        SHAPE_SET(layer, shape, residual_rows, INT32_MAX);
        SHAPE_SET(layer, shape, output_rows, INT32_MAX);
    }
    layer_portable_sums(layer, SHAPE_PART(layer, shape, sums), match, work);
}

static const ConvolutionShape *begin_call(LayerBuilder *layer, const Match *match, const char *file,
                                          const char *fetch)
{
    const ConvolutionShape *shape = LAYER_CALL(layer, file, "convolve_f32", ConvolutionShape);
    Image image = image_of(match->cx, match->anchor);
    layer_input(layer, shape, match, &image);
    SHAPE_SET_SYMBOL(layer, shape, fetch, fetch);
    return shape;
}

/* Passes all that follows the weights. Those that are packed have the scale in them. */
static void end_call(LayerBuilder *layer, const ConvolutionShape *shape, const Match *match,
                     bool is_packed)
{
    const Node *node = match->anchor;
    const Finish *finish = match->details;
    int64_t groups = groups_of(node), filters = filters_in_group(node);
    if (!reads_block_matrix(node)) {
        layer_operand(layer, "scales", NULL);
        layer_operand(layer, "zeros", NULL);
    }
    layer_table(layer, "factors", USE_SCALE, is_packed ? NULL : finish->scale, groups, filters);
    layer_table(layer, "bias", USE_BIAS, finish->bias, groups, filters);
    Image image = image_of(match->cx, node);
    SumsWork work = {type_span(node->type, 0, node->type.rank - 1),
                     image_taps(&image) * image.channels / groups, !is_packed};
    layer_output(layer, shape, match, &image, work);
}

/* As [tap][channel][width], with the scale, from filter `first` on. */
static float *pack_panel(float *packed, const Match *match, const Product *product, int64_t first,
                         int64_t count, int64_t width)
{
    const Filters *filters = &product->filters;
    int64_t columns = product->image.x.window.size;
    float scales[EIGHT];
    for (int64_t i = 0; i < count; i++)
        scales[i] = (float)channel_value(((const Finish *)match->details)->scale, first + i, 1);
    for (int64_t tap = 0; tap < image_taps(&product->image); tap++)
        for (int64_t channel = 0; channel < filters->depth; channel++, packed += width)
            for (int64_t i = 0; i < count; i++)
                packed[i] = scales[i] *
                            filter_real(filters, first + i, tap / columns, tap % columns, channel);
    return packed;
}

static int64_t filter_depth(const Product *product)
{
    return image_taps(&product->image) * product->filters.depth;
}

/* A gather finds its weights only in whole panels. */
static bool is_gathered(const Match *match)
{
    for (int i = 0; i < match->sharers.count; i++)
        if (match->sharers.items[i].node->op == &op_gather)
            return true;
    return false;
}

static bool accepts_packed(const PlanOptions *options, const Node *node)
{
    (void)options;
    Product product;
    return node->type.dtype == DTYPE_FLOAT32 && product_of(node, &product) &&
           filters_in_group(node) >= LEAST_PANEL_FILTERS;
}

static void match_packed(Match *match)
{
    match_product_finish(match);
    match_rest(match);
}

static void build_packed(LayerBuilder *layer, const Match *match)
{
    const ConvolutionShape *shape =
        begin_call(layer, match, "portable/convolution_f32.h", "fetch_packed");
    Product product = product_actual(match->cx, match->anchor);
    int64_t groups = product.filters.groups, filters = filters_in_group(match->anchor);
    int64_t absent = round_up(filters, EIGHT) - filters, depth = filter_depth(&product);
    bool is_compact = absent && !is_gathered(match);
    SHAPE_SET(layer, shape, is_compact, is_compact);
    /* A tile reads eight lanes even at the last step of a compact panel. */
    float *packed =
        layer_weights(layer, match, DTYPE_FLOAT32,
                      groups * filters * depth + absent * (is_compact ? 1 : groups * depth));
    for (int64_t group = 0; group < groups; group++)
        for (int64_t first = 0; first < filters; first += EIGHT) {
            int64_t count = smaller(filters - first, EIGHT);
            packed = pack_panel(packed, match, &product, group * filters + first, count,
                                is_compact ? count : EIGHT);
        }
    end_call(layer, shape, match, true);
}

static Packing *packing(const Match *match)
{
    return packing_in_panels(match, EIGHT, 1);
}

const Kernel portable_convolution_f32 = {
    .name = "convolution_f32",
    .accepts = accepts_packed,
    .match = match_packed,
    .build = build_packed,
    .packing = packing,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};

/* The gradient of a layer's weights has their filters as its batch. Loops make it a part of the
 * update, and so need no room for it. */
static bool may_be_large_gradient(const Node *node)
{
    return type_span(node->type, 0, 1) >= EIGHT &&
           type_count(node->type) > type_count(node->in[0]->type) + type_count(node->in[1]->type);
}

/* Making a strip costs about as much as two pixels do. */
static bool accepts_computed(const PlanOptions *options, const Node *node)
{
    (void)options;
    if (node->type.dtype != DTYPE_FLOAT32 || !convolution_fits_tiles(node))
        return false;
    const Node *weights = node->in[1];
    return !constant_of(weights) && !type_varies(weights->type) && !may_be_large_gradient(node) &&
           filters_in_group(node) >= LEAST_PANEL_FILTERS &&
           type_span(node->type, 0, node->type.rank - 1) >= TILE_PIXELS;
}

static void match_computed(Match *match)
{
    block_match(match);
    match_rest(match);
}

static void build_computed(LayerBuilder *layer, const Match *match)
{
    const ConvolutionShape *shape =
        begin_call(layer, match, "portable/convolution_f32.h", "fetch_unpacked");
    layer_operand(layer, "weights", match->anchor->in[1]);
    end_call(layer, shape, match, false);
}

const Kernel portable_computed_weights_f32 = {
    .name = "computed_weights_f32",
    .accepts = accepts_computed,
    .match = match_computed,
    .build = build_computed,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};

static bool accepts_block_product(const PlanOptions *options, const Node *node)
{
    (void)options;
    return node->op == &op_block_product && type_count(node->in[0]->type) && type_count(node->type);
}

static bool accepts_block_convolution(const PlanOptions *options, const Node *node)
{
    (void)options;
    return node->op == &op_block_convolution && type_count(node->in[0]->type) &&
           type_count(node->type);
}

static void build_compressed(LayerBuilder *layer, const Match *match)
{
    BlockMatrix weights = block_matrix_of(match->anchor);
    BlockFormat format = weights.format;
    assert(block_matrix_width(&weights) == EIGHT);
    const ConvolutionShape *shape =
        begin_call(layer, match, "portable/widening.h",
                   format.bits == HALF_BITS ? "fetch_halves" : "fetch_codes");
    SHAPE_SET(layer, shape, bits, format.bits);
    SHAPE_SET(layer, shape, block, format.block);
    SHAPE_SET_SYMBOL(layer, shape, codes_as, block_held_as(weights.codes));
    SHAPE_SET_SYMBOL(layer, shape, scales_as, block_held_as(weights.scales));
    SHAPE_SET_SYMBOL(layer, shape, zeros_as, block_held_as(weights.zeros));
    SHAPE_SET(layer, shape, zero, format.zero);
    layer_operand(layer, "codes", weights.codes);
    layer_operand(layer, "scales", weights.scales);
    layer_operand(layer, "zeros", weights.zeros);
    end_call(layer, shape, match, false);
}

const Kernel portable_block_product_f32 = {
    .name = "block_product_f32",
    .accepts = accepts_block_product,
    .match = match_computed,
    .build = build_compressed,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};

const Kernel portable_block_convolution_f32 = {
    .name = "block_convolution_f32",
    .accepts = accepts_block_convolution,
    .match = match_computed,
    .build = build_compressed,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};

static bool accepts_depthwise(const PlanOptions *options, const Node *node)
{
    (void)options;
    Product product;
    return node->type.dtype == DTYPE_FLOAT32 && product_of(node, &product) &&
           filters_are_depthwise(&product.filters) && product.filters.count >= EIGHT &&
           !is_spread(&product.image) && image_taps(&product.image) <= SHORT_PRODUCT;
}

static void match_depthwise(Match *match)
{
    match_product_finish(match);
    ((Finish *)match->details)->gate = match_gate(match);
}

static void build_depthwise(LayerBuilder *layer, const Match *match)
{
    const ConvolutionShape *shape =
        LAYER_CALL(layer, "portable/depthwise_f32.h", "convolve_depthwise_f32", ConvolutionShape);
    Image image = image_of(match->cx, match->anchor);
    layer_input(layer, shape, match, &image);
    Product product = product_actual(match->cx, match->anchor);
    float *packed = layer_weights(layer, match, DTYPE_FLOAT32,
                                  round_up(image.channels, EIGHT) * filter_depth(&product));
    for (int64_t first = 0; first < image.channels; first += EIGHT)
        packed = pack_panel(packed, match, &product, smaller(first, image.channels - EIGHT), EIGHT,
                            EIGHT);
    layer_table(layer, "bias", USE_BIAS, ((const Finish *)match->details)->bias, 1, image.channels);
    layer_output(layer, shape, match, &image,
                 (SumsWork){size_bound(image.x.out), image_taps(&image), false});
}

const Kernel portable_depthwise_f32 = {
    .name = "depthwise_f32",
    .accepts = accepts_depthwise,
    .match = match_depthwise,
    .build = build_depthwise,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
