/* Float attention. It reads its operands through their views, and writes its heads side by side if
 * that is how they are wanted. */
#include "base/integer.h"
#include "op/attention.h"
#include "op/view.h"
#include "target/c/isa.h"
#include "target/c/kernels/kernels.h"
#include "target/c/kernels/operand.h"

/* The queries that share a copy of a block of keys. It holds whole tiles at every vector width. A
 * long sequence gets twice as many, since its scratch is small beside its tensors. */
enum { BAND = 192, LONG_SEQUENCE = 4 * BAND };
/* A band must fit the cache. And blocks are added one by one, which more keys would make drift. */
enum { MAX_HEAD_SIZE = 1024, MAX_KEYS = 1 << 18 };

static bool suits_head(Size size)
{
    return !size_varies(size) && size >= 1 && size <= MAX_HEAD_SIZE;
}

static bool attention_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    return node->op == &op_attention && node->type.dtype == DTYPE_FLOAT32 &&
           suits_head(node->in[ATTENTION_KEY]->type.dims[3]) && suits_head(node->type.dims[3]) &&
           size_bound(node->in[ATTENTION_KEY]->type.dims[2]) <= MAX_KEYS;
}

static void attention_match(Match *match)
{
    const Node *node = match->anchor;
    Operand *operands = match->details = NEW_ARRAY(match->cx, Operand, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        operands[i] = operand_through_views(match->cx, node->in[i]);
        if (i == ATTENTION_QUERY && operands[i].layout.strides[3] != 1)
            operands[i] = operand_stored(match->cx, node->in[i]);
        match_read(match, operands[i].stored);
    }
    const Node *next = only_user(match->uses, node);
    if (next && next->op == &op_transpose && transpose_order(next).from[3] == 3 &&
        next->scope == node->scope)
        match_take(match, next);
}

static void layer_strides(LayerBuilder *layer, const HeadStrides *shape, Type type, Layout layout)
{
    for (int axis = 0; axis < type.rank; axis++)
        layout.strides[axis] = type.dims[axis] == 1 ? 0 : layout.strides[axis];
    SHAPE_SET(layer, shape, offset, layout.offset);
    SHAPE_SET(layer, shape, batch, layout.strides[0]);
    SHAPE_SET(layer, shape, head, layout.strides[1]);
    SHAPE_SET(layer, shape, row, layout.strides[2]);
    SHAPE_SET(layer, shape, column, layout.strides[3]);
}

static void layer_input(LayerBuilder *layer, const HeadStrides *shape, const Match *match,
                        int input, const char *name)
{
    const Operand *operand = (const Operand *)match->details + input;
    layer_strides(layer, shape, match->anchor->in[input]->type, operand->layout);
    layer_operand(layer, name, operand->stored);
}

static void layer_mask(LayerBuilder *layer, const AttentionF32 *shape, const Match *match,
                       int which)
{
    static const char *const kinds[] = {SHAPE_SYMBOL(ATTENTION_ADDS), SHAPE_SYMBOL(ATTENTION_KEEPS),
                                        SHAPE_SYMBOL(ATTENTION_HIDES), SHAPE_SYMBOL(ATTENTION_ENDS),
                                        SHAPE_SYMBOL(ATTENTION_STARTS)};
    const Attention *attention = attention_of(match->anchor);
    if (which >= attention->mask_count) {
        layer_operand(layer, NULL, NULL);
        return;
    }
    const ShapeField fields[ATTENTION_MASKS] = {
        SHAPE_FIELD(shape, mask_0), SHAPE_FIELD(shape, mask_1), SHAPE_FIELD(shape, mask_2),
        SHAPE_FIELD(shape, mask_3)};
    shape_name_part(layer, fields[which]);
    const AttentionMask *mask = fields[which].member.start;
    Masking masking = attention->masks[which];
    SHAPE_SET_SYMBOL(layer, mask, kind, kinds[masking.kind]);
    SHAPE_SET(layer, mask, shift, masking.shift);
    SHAPE_SET(layer, mask, fill, masking.fill);
    layer_input(layer, SHAPE_PART(layer, mask, strides), match, ATTENTION_FIRST_MASK + which,
                fields[which].name);
}

/* The result's strides, by the attention's own axes. */
static Layout result_layout(const Match *match)
{
    Layout stored = layout_dense(match->cx, match->result->type), layout = stored;
    for (int axis = 0; match->result != match->anchor && axis < 4; axis++)
        layout.strides[transpose_order(match->result).from[axis]] = stored.strides[axis];
    return layout;
}

/* Sets the sizes of a band and a block, and returns the floats that divide_scratch makes of them.
 */
static int64_t layer_blocking(LayerBuilder *layer, const AttentionF32 *shape, const Match *match)
{
    const Isa *isa = isa_of(match->options->target);
    Type result = match->anchor->type, keys = match->anchor->in[ATTENTION_KEY]->type;
    int64_t rows = size_bound(result.dims[2]) * attention_sharers(match->anchor);
    int64_t band = smaller(round_up(rows, isa->lanes), rows < LONG_SEQUENCE ? BAND : 2 * BAND);
    int64_t block = smaller(round_up(size_bound(keys.dims[2]), ATTENTION_STEP), ATTENTION_BLOCK);
    int64_t widths = keys.dims[3] + round_up(result.dims[3], ATTENTION_STEP);
    SHAPE_SET(layer, shape, band, band);
    layer_efficient_rows(layer, smaller(BAND, rows));
    SHAPE_SET(layer, shape, block, block);
    int step = ATTENTION_STEP; /* it must divide the padding */
    while (step * (ATTENTION_VECTORS + 1) > isa->registers)
        step /= 2;
    SHAPE_SET(layer, shape, step, step);
    int64_t tile = block * smaller(band, (int64_t)ATTENTION_VECTORS * isa->lanes);
    int64_t row = block * ATTENTION_ROW_BLOCKS + (int64_t)WEIGHTS_AT_ONCE * isa->lanes;
    int64_t fewest = size_range(match->cx, result.dims[2]).low * attention_sharers(match->anchor);
    int64_t by_row = fewest < isa->lanes ? row * smaller(rows, isa->lanes) : 0;
    return band * (widths + 2) + block * widths + larger(tile, by_row);
}

static void attention_build(LayerBuilder *layer, const Match *match)
{
    static const char *const zeroes[] = {SHAPE_SYMBOL(ATTENTION_ZEROES_NONE),
                                         SHAPE_SYMBOL(ATTENTION_ZEROES_HIDDEN),
                                         SHAPE_SYMBOL(ATTENTION_ZEROES_NAN)};
    const Node *node = match->anchor;
    const Attention *attention = attention_of(node);
    Type keys = node->in[ATTENTION_KEY]->type;
    const AttentionF32 *shape =
        LAYER_CALL(layer, "kernels/attention_f32.h", "attention_f32", AttentionF32);
    SHAPE_SET(layer, shape, groups, keys.dims[1]);
    SHAPE_SET(layer, shape, sharers, attention_sharers(node));
    SHAPE_SET(layer, shape, queries, node->type.dims[2]);
    SHAPE_SET(layer, shape, keys, keys.dims[2]);
    SHAPE_SET(layer, shape, depth, keys.dims[3]);
    SHAPE_SET(layer, shape, channels, node->type.dims[3]);
    SHAPE_SET_SYMBOL(layer, shape, zeroes, zeroes[attention->zeroes]);
    SHAPE_SET_UNLESS_ROUND(layer, shape, scale, attention->scale);
    SHAPE_SET(layer, shape, cap, attention->cap);
    int64_t floats = layer_blocking(layer, shape, match);
    layer_input(layer, SHAPE_PART(layer, shape, query), match, ATTENTION_QUERY, "query");
    layer_input(layer, SHAPE_PART(layer, shape, key), match, ATTENTION_KEY, "key");
    layer_input(layer, SHAPE_PART(layer, shape, value), match, ATTENTION_VALUE, "value");
    for (int which = 0; which < ATTENTION_MASKS; which++)
        layer_mask(layer, shape, match, which);
    layer_strides(layer, SHAPE_PART(layer, shape, output), node->type, result_layout(match));
    Size rows = type_extent(match->cx, node->type, 0, 3);
    layer_rows(layer, rows, rows);
    layer_result(layer);
    layer_scratch(layer, floats * (int64_t)sizeof(float));
}

const Kernel kernel_attention_f32 = {
    .name = "attention_f32",
    .accepts = attention_accepts,
    .match = attention_match,
    .build = attention_build,
    .any_size = true,
};
