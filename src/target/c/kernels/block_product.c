/* Products with compressed weights. The graph already has those in panels, so nothing is packed. */
#include "op/block_product.h"

#include "base/integer.h"
#include "target/c/kernels/finish.h"
#include "target/c/kernels/kernels.h"

static bool accepts_floats(const PlanOptions *options, const Node *node)
{
    (void)options;
    if (node->op != &op_block_product)
        return false;
    BlockMatrix weights = block_matrix_of(node);
    return block_matrix_width(&weights) == PANEL_FILTERS;
}

static bool accepts_rounding(const PlanOptions *options, const Node *node)
{
    return accepts_floats(options, node) && block_product_may_round(node);
}

static void match_block_product(Match *match)
{
    const Tensor *scale = match_channel_constant(match, SCALAR_MULTIPLY);
    match_product_finish(match);
    ((Finish *)match->details)->scale = scale;
    for (int i = 1; i < match->anchor->input_count; i++)
        match_read(match, match->anchor->in[i]);
}

static const char *held_as(const Node *part)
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
    return (int64_t)GROUP_VECTORS * isa_of(match->options->target)->lanes;
}

/* Threads share the filters, so even a single row is divided among them. */
static void layer_product(LayerBuilder *layer, const BlockProduct *shape, const Match *match)
{
    const Finish *finish = match->details;
    BlockMatrix weights = block_matrix_of(match->anchor);
    BlockFormat format = weights.format;
    int64_t groups = divide_up(format.filters, group_filters(match));
    SHAPE_SET(layer, shape, rows, rows_of(match));
    SHAPE_SET(layer, shape, depth, format.depth);
    SHAPE_SET(layer, shape, filters, format.filters);
    SHAPE_SET(layer, shape, bits, format.bits);
    SHAPE_SET(layer, shape, block, format.block);
    SHAPE_SET_SYMBOL(layer, shape, codes_as, held_as(weights.codes));
    SHAPE_SET_SYMBOL(layer, shape, scales_as, held_as(weights.scales));
    SHAPE_SET_SYMBOL(layer, shape, zeros_as, held_as(weights.zeros));
    SHAPE_SET(layer, shape, zero, format.zero);
    layer_finish(layer, SHAPE_PART(layer, shape, finish), match);
    layer_rows(layer, groups, groups);

    layer_operand(layer, "input", match->anchor->in[0]);
    layer_operand(layer, "codes", weights.codes);
    layer_operand(layer, "scales", weights.scales);
    layer_operand(layer, "zeros", weights.zeros);
    layer_by_filter(layer, "factors", USE_SCALE, finish->scale, groups * group_filters(match));
    layer_by_filter(layer, "bias", USE_BIAS, finish->bias, groups * group_filters(match));
    layer_overwritable_operand(layer, "residual", finish->residual);
    layer_result(layer);
}

/* Whole tiles of rows that stay in the second cache while all filters go past. */
static int64_t band_of(const Match *match, int64_t row_bytes, int64_t tile, int64_t least_tiles)
{
    int64_t tiles = clamped(FAR_CACHE_BYTES / row_bytes / tile, least_tiles, 64);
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

static void build_floats(LayerBuilder *layer, const Match *match)
{
    enum { TILES_TO_REPAY_WIDENING = 11 };
    BlockFormat format = block_matrix_of(match->anchor).format;
    int64_t band = band_of(match, format.depth * (int64_t)sizeof(float), WIDENED_TILE_ROWS,
                           TILES_TO_REPAY_WIDENING);
    band = band < LEAST_WIDENED_ROWS ? 0 : round_up(band, WIDENED_TILE_ROWS);
    const BlockProduct *shape =
        LAYER_CALL(layer, "kernels/block_product_f32.h", "block_product_f32", BlockProduct);
    SHAPE_SET(layer, shape, band, band);
    SHAPE_SET(layer, shape, span, float_span(format));
    layer_product(layer, shape, match);
    layer_scratch(
        layer, band ? (WIDENED_DEPTH + band) * group_filters(match) * (int64_t)sizeof(float) : 0);
}

static void build_rounding(LayerBuilder *layer, const Match *match)
{
    BlockFormat format = block_matrix_of(match->anchor).format;
    int64_t span = smaller(format.block, ROUNDED_SPAN);
    int64_t row_bytes = divide_up(format.depth, span) * (span + (int64_t)sizeof(SpanHead));
    int64_t band = band_of(match, row_bytes, ROUNDED_TILE_ROWS, 4);
    const BlockProduct *shape =
        LAYER_CALL(layer, "kernels/block_product_i8.h", "block_product_i8", BlockProduct);
    SHAPE_SET(layer, shape, band, band);
    SHAPE_SET(layer, shape, span, span);
    layer_product(layer, shape, match);
    layer_scratch(layer, band * row_bytes);
}

const Kernel kernel_block_product_f32 = {
    .name = "block_product_f32",
    .accepts = accepts_floats,
    .match = match_block_product,
    .build = build_floats,
    .writes_strided = true,
    .any_size = true,
};

const Kernel kernel_block_product_i8 = {
    .name = "block_product_i8",
    .accepts = accepts_rounding,
    .match = match_block_product,
    .build = build_rounding,
    .writes_strided = true,
    .any_size = true,
};
