#include "op/block_matrix.h"

#include <assert.h>
#include <string.h>

#include "base/integer.h"
#include "base/side_arena.h"

int64_t codes_in_word(int64_t bits)
{
    return bits == HALF_BITS ? 1 : INT64_C(8) * WORD_BYTES / bits;
}

int64_t block_count(BlockFormat format)
{
    return divide_up(format.depth, format.block);
}

int64_t block_matrix_width(const BlockMatrix *matrix)
{
    return matrix->codes->type.dims[2];
}

static int64_t words_in_row(BlockFormat format)
{
    return block_count(format) * format.block / codes_in_word(format.bits);
}

/* Where a filter's first item lies in a part. Its next ones follow in steps of `width`. */
static int64_t first_item(int64_t filter, int64_t items, int64_t width)
{
    return filter / width * items * width + filter % width;
}

/* Filling in */

BlockDraft block_draft(Context *cx, BlockFormat format, int64_t width)
{
    assert(format.block % codes_in_word(format.bits) == 0);
    size_t words = (size_t)(round_up(format.filters, width) * words_in_row(format));
    BlockDraft draft = {format, width, .codes = allocate(cx, words, WORD_BYTES)};
    size_t table_bytes = (size_t)(format.filters * block_count(format)) * sizeof(float);
    draft.tables = side_arena_new(cx);
    draft.scales = side_allocate(cx, draft.tables, table_bytes);
    draft.zeros = side_allocate(cx, draft.tables, table_bytes);
    return draft;
}

void block_draft_row(const BlockDraft *draft, int64_t filter, const uint8_t *codes)
{
    BlockFormat format = draft->format;
    int64_t word = first_item(filter, words_in_row(format), draft->width);
    for (int64_t at = 0; at < format.depth; word += draft->width)
        for (int64_t shift = 0; shift < 8; shift += format.bits)
            for (int byte = 0; byte < WORD_BYTES && at < format.depth; byte++)
                draft->codes[word * WORD_BYTES + byte] |= (uint8_t)(codes[at++] << shift);
}

static bool holds_exactly(DType dtype, const float *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (value_real(value_of_real(dtype, values[i]), dtype) != values[i])
            return false;
    return true;
}

static Node *block_table(Graph *g, const BlockDraft *draft, const float *values, DType dtype)
{
    int64_t filters = draft->format.filters, blocks = block_count(draft->format);
    int64_t width = draft->width, size = (int64_t)dtype_size(dtype);
    Type type = TYPE(dtype, divide_up(filters, width), blocks, width);
    char *data = allocate(g->cx, 1, (size_t)type_bytes(type));
    for (int64_t filter = 0; filter < filters; filter++) {
        char *to = data + first_item(filter, blocks, width) * size;
        for (int64_t i = 0; i < blocks; i++)
            value_store(dtype, to + i * width * size, value_of_real(dtype, *values++));
    }
    return build_constant(g, tensor_view(type, data));
}

static bool are_all_equal(const float *values, int64_t count)
{
    for (int64_t i = 1; i < count; i++)
        if (values[i] != values[0])
            return false;
    return true;
}

BlockMatrix block_matrix_of_draft(Graph *g, const BlockDraft *draft)
{
    BlockFormat format = draft->format;
    int64_t count = format.filters * block_count(format), width = draft->width;
    Type codes = TYPE(DTYPE_UINT8, divide_up(format.filters, width), words_in_row(format), width,
                      WORD_BYTES);
    BlockMatrix matrix = {format, .codes = build_constant(g, tensor_view(codes, draft->codes))};
    DType scales = holds_exactly(DTYPE_BFLOAT16, draft->scales, count)  ? DTYPE_BFLOAT16
                   : holds_exactly(DTYPE_FLOAT16, draft->scales, count) ? DTYPE_FLOAT16
                                                                        : DTYPE_FLOAT32;
    matrix.scales = block_table(g, draft, draft->scales, scales);
    if (!draft->holds_zeros && are_all_equal(draft->zeros, count)) {
        matrix.format.zero = draft->zeros[0];
    } else {
        bool in_bytes = holds_exactly(DTYPE_UINT8, draft->zeros, count);
        matrix.zeros = block_table(g, draft, draft->zeros, in_bytes ? DTYPE_UINT8 : DTYPE_FLOAT32);
    }
    arena_release(draft->tables);
    return matrix;
}

static const void *halves_in_panels(Context *cx, const Tensor *halves, Type panels)
{
    int64_t depth = panels.dims[1], width = panels.dims[2];
    uint16_t *data = NEW_ARRAY(cx, uint16_t, type_count(panels));
    for (int64_t filter = 0; filter < halves->type.dims[0]; filter++) {
        uint16_t *to = data + first_item(filter, depth, width);
        for (int64_t at = 0; at < depth;) {
            TensorRow run = tensor_row(halves, filter * depth + at);
            for (int64_t i = 0; i < run.length; i++, at++)
                memcpy(to + at * width, run.first + i * run.step, sizeof *to);
        }
    }
    return data;
}

BlockMatrix block_matrix_of_halves(Graph *g, const Tensor *rows, int64_t width)
{
    Tensor halves = {type_with_dtype(rows->type, tensor_stored_dtype(rows)), rows->data,
                     .layout = rows->layout};
    int64_t depth = type_span(rows->type, 1, rows->type.rank);
    BlockFormat format = {rows->type.dims[0], depth, HALF_BITS, .block = depth};
    Type type = TYPE(halves.type.dtype, divide_up(format.filters, width), depth, width, 1);
    const void *data =
        width == 1 ? tensor_bytes(g->cx, &halves) : halves_in_panels(g->cx, &halves, type);
    return (BlockMatrix){format, .codes = build_constant(g, tensor_view(type, data))};
}

/* Other forms */

/* The codes, scales or zero points of a matrix. An item is a word or one block's value. */
typedef struct {
    const char *data;
    int64_t items, width, item_bytes;
} Part;

static Part part_of(Context *cx, const Node *node)
{
    Type type = node->type;
    return (Part){tensor_bytes(cx, constant_of(node)), type.dims[1], type.dims[2],
                  type_span(type, 3, type.rank) * (int64_t)dtype_size(type.dtype)};
}

static const char *item_at(Part part, int64_t filter, int64_t item)
{
    int64_t position = first_item(filter, part.items, part.width) + item * part.width;
    return part.data + position * part.item_bytes;
}

static Node *part_in_panels(Graph *g, Node *node, int64_t filters, int64_t width)
{
    if (!node || node->type.dims[2] == width)
        return node;
    Part part = part_of(g->cx, node);
    int64_t size = part.item_bytes;
    Type type = type_with_dim(type_with_dim(node->type, 0, divide_up(filters, width)), 2, width);
    char *panels = allocate(g->cx, 1, (size_t)type_bytes(type));
    for (int64_t filter = 0; filter < filters; filter++) {
        const char *from = item_at(part, filter, 0);
        char *to = panels + first_item(filter, part.items, width) * size;
        for (int64_t i = 0; i < part.items; i++)
            memcpy(to + i * width * size, from + i * part.width * size, (size_t)size);
    }
    return build_constant(g, tensor_view(type, panels));
}

BlockMatrix block_matrix_in_panels(Graph *g, const BlockMatrix *matrix, int64_t width)
{
    int64_t filters = matrix->format.filters;
    BlockMatrix result = {matrix->format,
                          .codes = part_in_panels(g, matrix->codes, filters, width)};
    result.scales = part_in_panels(g, matrix->scales, filters, width);
    result.zeros = part_in_panels(g, matrix->zeros, filters, width);
    return result;
}

bool block_codes_are_equal(Context *cx, const BlockMatrix *a, const BlockMatrix *b)
{
    Part first = part_of(cx, a->codes), second = part_of(cx, b->codes);
    if (a->codes->type.dtype != b->codes->type.dtype || a->format.filters != b->format.filters ||
        first.items != second.items)
        return false;
    for (int64_t filter = 0; filter < a->format.filters; filter++) {
        const char *one = item_at(first, filter, 0), *other = item_at(second, filter, 0);
        for (int64_t at = 0; at < first.items * first.item_bytes; at += first.item_bytes)
            if (memcmp(one + at * first.width, other + at * second.width,
                       (size_t)first.item_bytes) != 0)
                return false;
    }
    return true;
}

static int code_at(const uint8_t *row, int64_t bits, int64_t at)
{
    int64_t word = at / codes_in_word(bits), code = at % codes_in_word(bits);
    return row[word * WORD_BYTES + code % WORD_BYTES] >> (code / WORD_BYTES * bits) &
           ((1 << bits) - 1);
}

Node *block_matrix_expanded(Graph *g, const BlockMatrix *matrix)
{
    BlockFormat format = matrix->format;
    assert(format.bits != HALF_BITS);
    BlockMatrix rows = block_matrix_in_panels(g, matrix, 1);
    const uint8_t *codes = tensor_bytes(g->cx, constant_of(rows.codes));
    float *reals = NEW_ARRAY(g->cx, float, format.filters *format.depth), *to = reals;
    for (int64_t filter = 0, block = 0; filter < format.filters; filter++) {
        const uint8_t *row = codes + filter * words_in_row(format) * WORD_BYTES;
        for (int64_t first = 0; first < format.depth; first += format.block, block++) {
            float scale = (float)tensor_real(constant_of(rows.scales), block);
            double zero = rows.zeros ? tensor_real(constant_of(rows.zeros), block) : format.zero;
            for (int64_t at = first; at < smaller(first + format.block, format.depth); at++)
                *to++ = (float)(code_at(row, format.bits, at) - zero) * scale;
        }
    }
    return build_constant(g, tensor_view(TYPE(DTYPE_FLOAT32, format.filters, format.depth), reals));
}

/* Reading in loops */

static Expr *read_part(Lowering *lw, const Node *part, Expr *filter, Expr *item, Expr *byte)
{
    int64_t width = part->type.dims[2];
    Index at = {
        part->type.rank,
        {index_divide(lw->cx, filter, width), item, index_remainder(lw->cx, filter, width), byte}};
    return lower_read(lw, part, at);
}

static Expr *read_table(Lowering *lw, const Node *table, BlockPlace place)
{
    return expr_cast(lw->cx, read_part(lw, table, place.filter, place.block, NULL), DTYPE_FLOAT32);
}

Expr *lower_block_steps(Lowering *lw, const BlockMatrix *matrix, BlockPlace place)
{
    Context *cx = lw->cx;
    BlockFormat format = matrix->format;
    Expr *code = read_part(lw, matrix->codes, place.filter, place.word, place.byte);
    if (format.bits < 8) {
        code = expr_binary(cx, SCALAR_SHIFT_RIGHT, expr_cast(cx, code, DTYPE_INT32),
                           index_affine(cx, place.plane, format.bits, 0));
        code = expr_with(cx, SCALAR_AND, code, (1 << format.bits) - 1);
    }
    code = expr_cast(cx, code, DTYPE_FLOAT32);
    if (!matrix->zeros && format.zero == 0)
        return code;
    Expr *zero = matrix->zeros ? read_table(lw, matrix->zeros, place)
                               : expr_literal(cx, DTYPE_FLOAT32, (Value){.real = format.zero});
    return expr_binary(cx, SCALAR_SUBTRACT, code, zero);
}

Expr *lower_block_scaled(Lowering *lw, const BlockMatrix *matrix, BlockPlace place, Expr *steps)
{
    if (!matrix->scales)
        return steps;
    return expr_binary(lw->cx, SCALAR_MULTIPLY, steps, read_table(lw, matrix->scales, place));
}
