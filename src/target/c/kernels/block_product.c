/* Products and convolutions with compressed weights. The graph already has those in panels, so
 * nothing is packed. */
#include "target/c/kernels/block_product.h"

#include <assert.h>

#include "base/integer.h"
#include "op/block_product.h"
#include "target/c/kernels/finish.h"
#include "target/c/kernels/kernels.h"

Image block_convolution_image(const Node *convolution)
{
    return image_of_window(block_convolution_window(convolution), convolution->in[0]->type,
                           convolution->type);
}

static bool is_pointwise(const Node *convolution)
{
    Image image = block_convolution_image(convolution);
    return image_axis_is_plain(&image.y) && image_axis_is_plain(&image.x);
}

/* A pointwise convolution of a pixel or two is quicker as a product. */
static bool accepts_floats(const PlanOptions *options, const Node *node)
{
    (void)options;
    return node->op == &op_block_product ||
           (node->op == &op_block_convolution && is_pointwise(node) &&
            type_span(node->type, 0, node->type.rank - 1) < LEAST_WIDENED_ROWS);
}

static bool accepts_convolution(const PlanOptions *options, const Node *node)
{
    return node->op == &op_block_convolution && !accepts_floats(options, node);
}

static bool accepts_rounding(const PlanOptions *options, const Node *node)
{
    return accepts_floats(options, node) && block_product_may_round(node);
}

void block_match_finish(Match *match)
{
    const Tensor *scale = match_channel_constant(match, SCALAR_MULTIPLY);
    match_product_finish(match);
    ((Finish *)match->details)->scale = scale;
}

void block_match(Match *match)
{
    block_match_finish(match);
    for (int i = 1; i < match->anchor->input_count; i++)
        match_read(match, match->anchor->in[i]);
}

const char *block_held_as(const Node *part)
{
    static const char *const names[] = {SHAPE_SYMBOL(HELD_NOT), SHAPE_SYMBOL(HELD_UINT8),
                                        SHAPE_SYMBOL(HELD_FLOAT16), SHAPE_SYMBOL(HELD_BFLOAT16),
                                        SHAPE_SYMBOL(HELD_FLOAT32)};
    static const Held kinds[DTYPE_COUNT] = {[DTYPE_UINT8] = HELD_UINT8,
                                            [DTYPE_FLOAT16] = HELD_FLOAT16,
                                            [DTYPE_BFLOAT16] = HELD_BFLOAT16,
                                            [DTYPE_FLOAT32] = HELD_FLOAT32};
    return names[part ? kinds[part->type.dtype] : HELD_NOT];
}

static void layer_by_filter(LayerBuilder *layer, const char *name, Use use, const Tensor *values,
                            int64_t count)
{
    float *lanes = layer_constant(layer, name, use, DTYPE_FLOAT32, values ? count : 0);
    for (int64_t i = 0; values && i < count; i++)
        lanes[i] = (float)channel_value(values, i, 0);
}

static Size rows_of(const Match *match)
{
    Type result = match->anchor->type;
    return type_extent(match->cx, result, 0, result.rank - 1);
}

static int64_t group_filters(const Match *match)
{
    const Isa *isa = isa_of(match->options->target);
    return (int64_t)GROUP_VECTORS * larger(isa->lanes, isa->float_panel);
}

static int64_t strip_depth(const Match *match)
{
    BlockFormat format = block_matrix_of(match->anchor).format;
    return smaller(round_up(format.depth, codes_in_word(format.bits)), WIDENED_DEPTH);
}

static void layer_product(LayerBuilder *layer, const BlockProduct *shape, const Match *match)
{
    const Finish *finish = match->details;
    BlockMatrix weights = block_matrix_of(match->anchor);
    assert(block_matrix_width(&weights) == PANEL_FILTERS);
    BlockFormat format = weights.format;
    int64_t groups = divide_up(format.filters, group_filters(match));
    SHAPE_SET(layer, shape, rows, rows_of(match));
    SHAPE_SET(layer, shape, depth, format.depth);
    SHAPE_SET(layer, shape, filters, format.filters);
    SHAPE_SET(layer, shape, group, group_filters(match));
    SHAPE_SET(layer, shape, strip, strip_depth(match));
    SHAPE_SET(layer, shape, bits, format.bits);
    SHAPE_SET(layer, shape, block, format.block);
    SHAPE_SET_SYMBOL(layer, shape, codes_as, block_held_as(weights.codes));
    SHAPE_SET_SYMBOL(layer, shape, scales_as, block_held_as(weights.scales));
    SHAPE_SET_SYMBOL(layer, shape, zeros_as, block_held_as(weights.zeros));
    SHAPE_SET(layer, shape, zero, format.zero);
    layer_finish(layer, SHAPE_PART(layer, shape, finish), match);

    layer_operand(layer, "input", match->anchor->in[0]);
    layer_operand(layer, "codes", weights.codes);
    layer_operand(layer, "scales", weights.scales);
    layer_operand(layer, "zeros", weights.zeros);
    layer_by_filter(layer, "factors", USE_SCALE, finish->scale, groups * group_filters(match));
    layer_by_filter(layer, "bias", USE_BIAS, finish->bias, groups * group_filters(match));
    layer_overwritable_operand(layer, "residual", finish->residual);
    layer_result(layer);
}

/* Threads share the filters, so even a single row is divided among them. */
static void layer_groups(LayerBuilder *layer, const Match *match)
{
    int64_t groups = divide_up(type_dim(match->anchor->type, -1), group_filters(match));
    layer_rows(layer, groups, groups);
}

/* Whole tiles of rows that stay in the second cache while all filters go past. */
static int64_t band_of(const Match *match, int64_t row_bytes, int64_t tile, int64_t least_tiles)
{
    enum { ENOUGH_ROWS = 132 };
    int64_t tiles = clamped(FAR_CACHE_BYTES / row_bytes / tile, least_tiles, ENOUGH_ROWS / tile);
    return smaller(tiles * tile, size_bound(rows_of(match)));
}

static int64_t float_span(BlockFormat format)
{
    if (block_count(format) == 1)
        return WIDENED_DEPTH;
    int64_t span = smaller(format.block, WIDENED_DEPTH);
    while (format.block % span)
        span -= codes_in_word(format.bits);
    return span;
}

static int64_t widened_rows(const Match *match)
{
    enum { TILES_TO_REPAY_WIDENING = 11 };
    int64_t row_bytes = block_matrix_of(match->anchor).format.depth * (int64_t)sizeof(float);
    return round_up(band_of(match, row_bytes, WIDENED_TILE_ROWS, TILES_TO_REPAY_WIDENING),
                    WIDENED_TILE_ROWS);
}

/* For the strip of widened weights, and the totals of a band. Both are TILE_VECTORS wide. */
static int64_t widening_bytes(const Match *match, int64_t band)
{
    int64_t lanes = isa_of(match->options->target)->lanes;
    int64_t width = GROUP_VECTORS * lanes / (lanes == 8 ? 2 : 1);
    return (strip_depth(match) + band) * width * (int64_t)sizeof(float);
}

static void build_floats(LayerBuilder *layer, const Match *match)
{
    int64_t band = size_bound(rows_of(match)) < LEAST_WIDENED_ROWS ? 0 : widened_rows(match);
    const BlockProduct *shape =
        LAYER_CALL(layer, "kernels/block_product_f32.h", "block_product_f32", BlockProduct);
    SHAPE_SET(layer, shape, band, band);
    SHAPE_SET(layer, shape, span, float_span(block_matrix_of(match->anchor).format));
    layer_groups(layer, match);
    layer_product(layer, shape, match);
    layer_scratch(layer, band ? widening_bytes(match, band) : 0);
}

static void build_windows(LayerBuilder *layer, const Match *match)
{
    Image image = block_convolution_image(match->anchor);
    bool is_gathered = !is_pointwise(match->anchor);
    int64_t band = widened_rows(match), depth = block_matrix_of(match->anchor).format.depth;
    const BlockConvolution *shape = LAYER_CALL(layer, "kernels/block_convolution_f32.h",
                                               "block_convolution_f32", BlockConvolution);
    layer_image(layer, SHAPE_PART(layer, shape, image), &image);
    SHAPE_SET(layer, shape, is_gathered, is_gathered);
    const BlockProduct *product = SHAPE_PART(layer, shape, product);
    SHAPE_SET(layer, product, band, band);
    layer_rows(layer, rows_of(match), band);
    layer_row_unit(layer, WIDENED_TILE_ROWS);
    layer_product(layer, product, match);
    layer_scratch(layer, widening_bytes(match, band) +
                             (is_gathered ? band * depth * (int64_t)sizeof(float) : 0));
}

static void build_rounding(LayerBuilder *layer, const Match *match)
{
    BlockFormat format = block_matrix_of(match->anchor).format;
    int64_t span = smaller(format.block, ROUNDED_SPAN);
    DType input = format.bits == 8 ? isa_of(match->options->target)->dot_input : DTYPE_INT8;
    int64_t span_bytes = (int64_t)sizeof(SpanHead) + span * (int64_t)dtype_size(input);
    int64_t row_bytes = divide_up(format.depth, span) * span_bytes;
    int64_t band = band_of(match, row_bytes, ROUNDED_TILE_ROWS, 4);
    const BlockProduct *shape =
        LAYER_CALL(layer, "kernels/block_product_i8.h", "block_product_i8", BlockProduct);
    SHAPE_SET(layer, shape, band, band);
    SHAPE_SET(layer, shape, span, span);
    layer_groups(layer, match);
    layer_product(layer, shape, match);
    layer_scratch(layer, band * row_bytes);
}

const Kernel kernel_block_product_f32 = {
    .name = "block_product_f32",
    .accepts = accepts_floats,
    .match = block_match,
    .build = build_floats,
    .writes_strided = true,
    .any_size = true,
};

const Kernel kernel_block_product_i8 = {
    .name = "block_product_i8",
    .accepts = accepts_rounding,
    .match = block_match,
    .build = build_rounding,
    .writes_strided = true,
    .any_size = true,
};

const Kernel kernel_block_convolution_f32 = {
    .name = "block_convolution_f32",
    .accepts = accepts_convolution,
    .match = block_match,
    .build = build_windows,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
