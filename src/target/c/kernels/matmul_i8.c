/* 8-bit products whose right operand is not one constant matrix. */
#include "shapes/matmul_i8.h"

#include "op/integer_product.h"
#include "target/c/kernels/kernels.h"
#include "target/c/kernels/matrices.h"
#include "target/c/kernels/requantize.h"

/* Each band packs the right operand again, which fewer rows would not repay. */
enum { LEAST_BAND = 64 };

typedef struct {
    Requantization after; /* first, so that this is a Requantization too */
    Operand left, right;
    int64_t right_zero;
} Details;

static bool matmul_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    int64_t zero;
    return matrices_are_walkable(node) && dtype_is_8_bit(node->in[0]->type.dtype) &&
           centred_bytes(node->in[1], &zero);
}

static void matmul_match(Match *match)
{
    Details *details = NEW(match->cx, Details);
    match->details = details;
    details->left = match_matrix(match, 0, match->anchor->in[0]);
    details->right =
        match_matrix(match, 1, centred_bytes(match->anchor->in[1], &details->right_zero));
    details->after = match_after_sums(match);
}

static int64_t largest_distance(const Node *bytes, int64_t zero)
{
    Range range = dtype_range(bytes->type.dtype);
    return larger(zero - range.low, range.high - zero);
}

static bool has_column_tables(const Requantization *after)
{
    bool differs = after->bias && type_count(after->bias->type) > 1;
    for (int i = 1; after->requantize && i < after->requantize->input_count; i++)
        differs |= type_count(after->requantize->in[i]->type) > 1;
    return differs;
}

/* Passes the bias, the scales and the result. */
static void pass_tables(LayerBuilder *layer, const RequantizeShape *shape, const Match *match,
                        Tiling tables)
{
    const Details *details = match->details;
    if (!has_column_tables(&details->after)) {
        tables.filters = tables.width;
        tables.blocks = 1;
    }
    int64_t farthest = size_bound(type_dim(match->anchor->in[0]->type, -1)) *
                       largest_distance(details->left.stored, product_input_zero(match->anchor)) *
                       largest_distance(details->right.stored, details->right_zero);
    int64_t total = tables.blocks * tables.width;
    int32_t *bias = layer_constant(layer, "bias", USE_BIAS, DTYPE_INT32, total);
    Range *reaches = NEW_ARRAY(match->cx, Range, total);
    for (int64_t i = 0; i < total; i++) {
        bias[i] = (int32_t)channel_value(details->after.bias, i, 0);
        reaches[i] = (Range){bias[i] - farthest, bias[i] + farthest};
    }
    layer_scales(layer, shape, match, &tables, reaches, layer_result_stride(layer));
}

static Size choose_band(Context *cx, Size rows, int64_t row_bytes)
{
    int64_t most = larger(FAR_CACHE_BYTES / row_bytes, LEAST_BAND);
    return size_varies(rows) ? size_minimum(cx, rows, most)
                             : divide_up(rows, divide_up(rows, most));
}

static void matmul_build(LayerBuilder *layer, const Match *match)
{
    const Isa *isa = isa_of(match->options->target);
    const Details *details = match->details;
    Type result = match->anchor->type;
    Size rows = type_dim(result, -2), depth = type_dim(match->anchor->in[0]->type, -1);
    int64_t pitch = round_up(size_bound(depth), isa_tile_depth(isa));
    int64_t row_bytes = pitch * (int64_t)dtype_size(isa->dot_input);
    Size band = choose_band(match->cx, rows, row_bytes);
    Tiling tiling = tiling_for_matrices(match, band, 1, isa->dot_spare_registers);

    const MatmulI8 *shape = LAYER_CALL(layer, "kernels/matmul_i8.h", "matmul_i8", MatmulI8);
    SHAPE_SET(layer, shape, inner_batch, matrices_inner_batch(match->anchor));
    SHAPE_SET(layer, shape, rows, rows);
    SHAPE_SET(layer, shape, depth, depth);
    layer_matrix(layer, SHAPE_PART(layer, shape, left), match, 0, details->left);
    layer_matrix(layer, SHAPE_PART(layer, shape, right), match, 1, details->right);
    SHAPE_SET(layer, shape, right_is_signed, details->right.stored->type.dtype == DTYPE_INT8);
    SHAPE_SET_REPLACEABLE(layer, shape, right_zero, details->right_zero);
    SHAPE_SET(layer, shape, band, size_bound(band));
    SHAPE_SET(layer, shape, has_column_tables, has_column_tables(&details->after));

    const ConvolutionI8 *product = SHAPE_PART(layer, shape, product);
    SHAPE_SET_SYMBOL(layer, product, input.staged_as, "STAGED_DOT_INPUTS");
    SHAPE_SET(layer, product, input.is_signed, details->left.stored->type.dtype == DTYPE_INT8);
    SHAPE_SET_REPLACEABLE(layer, product, input.zero, product_input_zero(match->anchor));
    layer_tiling(layer, SHAPE_PART(layer, product, tiling), &tiling);
    layer_rows(layer, type_extent(match->cx, result, 0, result.rank - 1), band);
    pass_tables(layer, SHAPE_PART(layer, product, requantize), match, tiling);
    layer_scratch(layer, round_up(size_bound(band), isa->lanes) * (int64_t)sizeof(int32_t) +
                             pitch * tiling.width + (size_bound(band) + 1) * row_bytes);
}

const Kernel kernel_matmul_i8 = {
    .name = "matmul_i8",
    .accepts = matmul_accepts,
    .match = matmul_match,
    .build = matmul_build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
