/* ONNX Runtime's operators on weights that are quantised in blocks. */
#include <inttypes.h>

#include "base/integer.h"
#include "import/onnx/translation.h"
#include "op/block_product.h"
#include "op/gather.h"
#include "op/quantize.h"

enum { LEAST_BLOCK = 16, INT8_ACCURACY = 4 };

static BlockFormat read_format(Call *call, int64_t usual_block)
{
    BlockFormat format = {.bits = attribute_integer(call, "bits", 4),
                          .block = attribute_count(call, "block_size", usual_block)};
    if (format.bits != 2 && format.bits != 4 && format.bits != 8)
        graph_fail(call->g, "'bits' is %" PRId64 ", but should be 2, 4 or 8", format.bits);
    if (format.block < LEAST_BLOCK || format.block & (format.block - 1))
        graph_fail(call->g, "'block_size' is %" PRId64 ", but should be a power of 2, from %d up",
                   format.block, LEAST_BLOCK);
    return format;
}

static _Noreturn void refuse_misfit(const Call *call, int position, const char *role,
                                    BlockFormat blocks, const char *needed)
{
    graph_fail(call->g,
               "its %s '%s' are %s, but %" PRId64 " rows of %" PRId64 " weights of %" PRId64
               " bits, in blocks of %" PRId64 ", need %s\n  help: quantise the model again",
               role, printable(call->cx, call->node->inputs[position]),
               type_text(call->cx, call_input(call, position)->type), blocks.filters, blocks.depth,
               blocks.bits, blocks.block, needed);
}

/* A constant with a row for each filter. Exporters differ in the shape that they give it. */
static Tensor known_rows(const Call *call, int position, const char *role, BlockFormat blocks,
                         Type needed)
{
    const Tensor *value = call_known(call, position, format(call->cx, "the %s", role));
    if (value->type.dtype != needed.dtype || type_count(value->type) != type_count(needed))
        refuse_misfit(call, position, role, blocks, type_text(call->cx, needed));
    return tensor_view(needed, tensor_bytes(call->cx, value));
}

/* Bytes are filled from their lowest bits. */
static uint8_t packed_code(const uint8_t *row, int64_t bits, int64_t at)
{
    return (uint8_t)(row[at * bits / 8] >> (at * bits % 8) & ((1 << bits) - 1));
}

/* MatMulNBits */

enum { INPUT, WEIGHTS, SCALES, ZERO_POINTS, GROUPS, BIAS };

static void read_zero_points(const Call *call, const BlockDraft *draft)
{
    BlockFormat blocks = draft->format;
    int64_t count = block_count(blocks);
    const Node *given = call_optional(call, ZERO_POINTS);
    bool is_packed = given && !dtype_is_float(given->type.dtype);
    Type type = is_packed ? TYPE(DTYPE_UINT8, blocks.filters, divide_up(count * blocks.bits, 8))
                          : TYPE(DTYPE_FLOAT32, blocks.filters, count);
    Tensor zeros = given ? known_rows(call, ZERO_POINTS, "zero points", blocks, type) : (Tensor){0};
    for (int64_t i = 0; i < blocks.filters * count; i++)
        if (is_packed)
            draft->zeros[i] = packed_code((const uint8_t *)zeros.data + i / count * type.dims[1],
                                          blocks.bits, i % count);
        else
            draft->zeros[i] =
                given ? (float)tensor_real(&zeros, i) : (float)(1 << (blocks.bits - 1));
}

static BlockMatrix read_weights(const Call *call, BlockFormat blocks)
{
    int64_t count = block_count(blocks), block_bytes = blocks.block * blocks.bits / 8;
    Tensor packed = known_rows(call, WEIGHTS, "weights", blocks,
                               type_checked(call->cx, call->g->origin, DTYPE_UINT8, 3,
                                            (int64_t[]){blocks.filters, count, block_bytes}));
    Tensor scales =
        known_rows(call, SCALES, "scales", blocks, TYPE(DTYPE_FLOAT32, blocks.filters, count));
    checked_scale(call->g, call_input(call, SCALES));
    int width = import_block_width(call->frame->importer->import);
    BlockDraft draft = block_draft(call->cx, blocks, width);
    uint8_t *codes = NEW_ARRAY(call->cx, uint8_t, blocks.depth);
    for (int64_t filter = 0; filter < blocks.filters; filter++) {
        const uint8_t *row = (const uint8_t *)packed.data + filter * count * block_bytes;
        for (int64_t at = 0; at < blocks.depth; at++)
            codes[at] = packed_code(row, blocks.bits, at);
        block_draft_row(&draft, filter, codes);
    }
    for (int64_t i = 0; i < blocks.filters * count; i++)
        draft.scales[i] = (float)tensor_real(&scales, i);
    read_zero_points(call, &draft);
    return block_matrix_of_draft(call->g, &draft);
}

static void require_blocks_in_order(const Call *call, BlockFormat blocks)
{
    if (!call_optional(call, GROUPS))
        return;
    const Tensor *groups = call_known(call, GROUPS, "g_idx");
    for (int64_t at = 0; at < blocks.depth; at++)
        if (at >= type_count(groups->type) || tensor_integer(groups, at) != at / blocks.block)
            graph_fail(call->g,
                       "its g_idx puts the weights in blocks out of order, which is not "
                       "supported\n  help: quantise the model without act-order (desc_act)");
}

static Node *matmul_in_blocks(Call *call)
{
    BlockFormat blocks = read_format(call, 0);
    blocks.filters = attribute_count(call, "N", 0);
    blocks.depth = attribute_count(call, "K", 0);
    if (attribute_integer(call, "weight_prepacked", 0))
        graph_fail(call->g, "its weights are packed for a GPU\n"
                            "  help: export the model without weight_prepacked");
    require_blocks_in_order(call, blocks);
    BlockMatrix weights = read_weights(call, blocks);
    bool may_round = attribute_integer(call, "accuracy_level", 0) == INT8_ACCURACY;
    Node *product = build_block_product(call->g, call_input(call, INPUT), &weights, may_round);
    if (!call_optional(call, BIAS))
        return product;
    return build_add(call->g, product,
                     call_shaped(call, BIAS, TYPE(DTYPE_FLOAT32, blocks.filters)));
}

/* GatherBlockQuantized */

enum { TABLE, INDICES };

/* A byte for each code, from bytes that may hold several along the last axis. */
static Node *unpacked(const Call *call, int position, int64_t bits, int64_t length)
{
    const Tensor *packed =
        call_known(call, position, position == TABLE ? "the table" : "the zero points");
    if (bits == 8)
        return build_constant(call->g, *packed);
    Type type = type_with_dim(packed->type, -1, length);
    type = type_checked(call->cx, call->g->origin, type.dtype, type.rank, type.dims);
    const uint8_t *row = tensor_bytes(call->cx, packed);
    uint8_t *codes = NEW_ARRAY(call->cx, uint8_t, type_count(type));
    for (int64_t first = 0; first < type_count(type);
         first += length, row += type_dim(packed->type, -1))
        for (int64_t at = 0; at < length; at++)
            codes[first + at] = packed_code(row, bits, at);
    return build_constant(call->g, tensor_view(type, codes));
}

/* With `axis` last. */
static const Tensor *by_rows(Graph *g, Node *constant, int axis)
{
    return constant_of(build_move_axis(g, constant, axis, -1));
}

typedef struct {
    BlockFormat format;
    Node *codes;
    int axis;
    int64_t held_bits; /* that the file's bytes, as imported, have for each code */
    bool is_narrow;    /* its type is int4 or uint4 */
} QuantizedTable;

static void require_shape(const Call *call, int position, const char *role, BlockFormat blocks,
                          Type needed)
{
    if (!type_equal(call_input(call, position)->type, needed))
        refuse_misfit(call, position, role, blocks, type_text(call->cx, needed));
}

static Node *table_zero_points(const Call *call, const QuantizedTable *table, Type blocks)
{
    blocks.dtype = table->codes->type.dtype;
    int64_t usual = table->is_narrow ? 0 : 1 << (table->format.bits - 1),
            last = type_dim(blocks, -1);
    if (!call_optional(call, ZERO_POINTS))
        return build_filled(call->g, blocks, (Value){.integer = usual});
    require_shape(call, ZERO_POINTS, "zero points", table->format,
                  type_with_dim(blocks, -1, divide_up(last * table->held_bits, 8)));
    return unpacked(call, ZERO_POINTS, table->held_bits, last);
}

static BlockMatrix read_table(const Call *call, const QuantizedTable *table)
{
    Graph *g = call->g;
    BlockFormat blocks = table->format;
    Type shape = type_with_dim(table->codes->type, table->axis, block_count(blocks));
    require_shape(call, SCALES, "scales", blocks, type_with_dtype(shape, DTYPE_FLOAT32));
    Node *known = checked_scale(g, build_constant(g, *call_known(call, SCALES, "the scales")));
    const Tensor *scales = by_rows(g, known, table->axis);
    const Tensor *zeros = by_rows(g, table_zero_points(call, table, shape), table->axis);
    const Tensor *values = by_rows(g, table->codes, table->axis);
    int offset = dtype_is_signed(shape.dtype) ? 1 << (blocks.bits - 1) : 0;

    BlockDraft draft = block_draft(call->cx, blocks, 1);
    uint8_t *codes = NEW_ARRAY(call->cx, uint8_t, blocks.depth);
    for (int64_t filter = 0; filter < blocks.filters; filter++) {
        TensorRow row = tensor_row(values, filter * blocks.depth);
        for (int64_t at = 0; at < blocks.depth; at++)
            codes[at] = (uint8_t)(row_value(row, at).integer + offset);
        block_draft_row(&draft, filter, codes);
    }
    for (int64_t i = 0; i < type_count(shape); i++) {
        draft.scales[i] = (float)tensor_real(scales, i);
        draft.zeros[i] = (float)(tensor_integer(zeros, i) + offset);
    }
    return block_matrix_of_draft(g, &draft);
}

static QuantizedTable describe_table(Call *call)
{
    Type stored = call_ranked(call, TABLE, 1, MAX_RANK)->type;
    QuantizedTable table = {.format = read_format(call, 128)};
    int narrow_bits =
        dtype_is_tiny(stored.dtype) && !dtype_is_float(stored.dtype) ? dtype_bits(stored.dtype) : 0;
    if ((!narrow_bits && stored.dtype != DTYPE_UINT8) || !type_count(stored))
        graph_fail(call->g, "its table is %s, but should hold some uint8, int4 or uint4",
                   type_text(call->cx, stored));
    table.is_narrow = narrow_bits != 0;
    table.format.bits = table.is_narrow ? narrow_bits : table.format.bits;
    table.held_bits = table.is_narrow ? 8 : table.format.bits;
    table.axis = attribute_axis(call, "quantize_axis", 1, stored.rank);
    table.codes =
        unpacked(call, TABLE, table.held_bits, type_dim(stored, -1) * 8 / table.held_bits);
    table.format.depth = table.codes->type.dims[table.axis];
    table.format.filters = type_count(table.codes->type) / table.format.depth;
    /* A longer block would only be padding. */
    table.format.block = smaller(table.format.block, round_up(table.format.depth, LEAST_BLOCK));
    return table;
}

/* An index outside the table gives zeros, as the operator is defined. */
static Node *gather_in_blocks(Call *call)
{
    Graph *g = call->g;
    QuantizedTable table = describe_table(call);
    BlockMatrix matrix = read_table(call, &table);
    Type shape = table.codes->type;
    int axis = attribute_axis(call, "gather_axis", 0, shape.rank);
    if (dtype_is_float(call_input(call, INDICES)->type.dtype))
        graph_fail(g, "indices must be integers");
    Node **at = indices_take(g, shape, call_input(call, INDICES), axis, 0);
    double size = (double)shape.dims[axis];
    Node *given = build_cast(g, at[axis], DTYPE_INT64);
    Node *held = build_clamp(g, given, -size, size - 1);
    Node *from_start = build_with(g, SCALAR_ADD, build_cast(g, held, DTYPE_INT32), size);
    at[axis] = build_with(g, SCALAR_REMAINDER, from_start, size);
    Node *row = build_integer(g, DTYPE_INT32, 0);
    for (int i = 0; i < shape.rank; i++)
        if (i != table.axis)
            row = build_add(g, build_with(g, SCALAR_MULTIPLY, row, (double)shape.dims[i]), at[i]);
    Node *values = build_block_gather(g, &matrix, row, at[table.axis], DTYPE_FLOAT32);
    return build_select(g, build_binary(g, SCALAR_EQUAL, held, given), values,
                        build_like(g, values, 0));
}

/* The result has the type of the scales. */
static Node *gather_to_scales_type(Call *call)
{
    DType dtype = call_input(call, SCALES)->type.dtype;
    call->inputs[SCALES] = build_widened(call->g, call->inputs[SCALES]);
    return build_cast(call->g, gather_in_blocks(call), dtype);
}

const Translation onnx_blocks[] = {
    {"com.microsoft.GatherBlockQuantized", gather_to_scales_type, .inputs = 4, .any_size = true,
     .notes = "a constant table of integers"},
    {"com.microsoft.MatMulNBits", matmul_in_blocks, .inputs = 6, .widens = true, .any_size = true,
     .notes = "constant weights; g_idx only in order"},
    {0},
};
