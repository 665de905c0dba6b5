#include "op/block_matrix.h"

#include <assert.h>
#include <string.h>

#include "base/integer.h"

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

/* Filling in */

BlockDraft block_draft(Context *cx, BlockFormat format)
{
    assert(format.block % codes_in_word(format.bits) == 0);
    int64_t blocks = format.filters * block_count(format);
    return (BlockDraft){format,
                        allocate(cx, (size_t)(format.filters * words_in_row(format)), WORD_BYTES),
                        NEW_ARRAY(cx, float, blocks), NEW_ARRAY(cx, float, blocks)};
}

void block_draft_row(const BlockDraft *draft, int64_t filter, const uint8_t *codes)
{
    BlockFormat format = draft->format;
    uint8_t *word = draft->codes + filter * words_in_row(format) * WORD_BYTES;
    for (int64_t at = 0; at < format.depth; word += WORD_BYTES)
        for (int64_t shift = 0; shift < 8; shift += format.bits)
            for (int byte = 0; byte < WORD_BYTES && at < format.depth; byte++)
                word[byte] |= (uint8_t)(codes[at++] << shift);
}

static bool holds_exactly(DType dtype, const float *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (value_real(value_of_real(dtype, values[i]), dtype) != values[i])
            return false;
    return true;
}

static Node *block_table(Graph *g, BlockFormat format, const float *values, DType dtype)
{
    Type type = TYPE(dtype, format.filters, block_count(format), 1);
    if (dtype == DTYPE_FLOAT32)
        return build_constant(g, tensor_view(type, values));
    char *data = allocate(g->cx, 1, (size_t)type_bytes(type));
    for (int64_t i = 0, count = type_count(type); i < count; i++)
        value_store(dtype, data + (size_t)i * dtype_size(dtype), value_of_real(dtype, values[i]));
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
    int64_t count = format.filters * block_count(format);
    Type codes = TYPE(DTYPE_UINT8, format.filters, words_in_row(format), 1, WORD_BYTES);
    BlockMatrix matrix = {format, .codes = build_constant(g, tensor_view(codes, draft->codes))};
    DType scales = holds_exactly(DTYPE_BFLOAT16, draft->scales, count)  ? DTYPE_BFLOAT16
                   : holds_exactly(DTYPE_FLOAT16, draft->scales, count) ? DTYPE_FLOAT16
                                                                        : DTYPE_FLOAT32;
    matrix.scales = block_table(g, format, draft->scales, scales);
    if (are_all_equal(draft->zeros, count)) {
        matrix.format.zero = draft->zeros[0];
        return matrix;
    }
    bool in_bytes = holds_exactly(DTYPE_UINT8, draft->zeros, count);
    matrix.zeros = block_table(g, format, draft->zeros, in_bytes ? DTYPE_UINT8 : DTYPE_FLOAT32);
    return matrix;
}

BlockMatrix block_matrix_of_halves(Graph *g, const Tensor *rows)
{
    Tensor halves = {type_with_dtype(rows->type, tensor_stored_dtype(rows)), rows->data,
                     .layout = rows->layout};
    int64_t depth = type_span(rows->type, 1, rows->type.rank);
    BlockFormat format = {rows->type.dims[0], depth, HALF_BITS, .block = depth};
    Type type = TYPE(halves.type.dtype, format.filters, format.depth, 1, 1);
    return (BlockMatrix){
        format, .codes = build_constant(g, tensor_view(type, tensor_bytes(g->cx, &halves)))};
}

/* Other forms */

static Node *part_in_panels(Graph *g, const Node *part, int64_t width)
{
    if (!part)
        return NULL;
    int64_t filters = part->type.dims[0], items = part->type.dims[1];
    int64_t size = type_bytes(part->type) / filters / items;
    Type type = type_with_dim(type_with_dim(part->type, 0, divide_up(filters, width)), 2, width);
    const char *from = tensor_bytes(g->cx, constant_of(part));
    char *panels = allocate(g->cx, 1, (size_t)type_bytes(type));
    for (int64_t filter = 0; filter < filters; filter++) {
        char *to = panels + (filter / width * items * width + filter % width) * size;
        for (int64_t i = 0; i < items; i++, from += size)
            memcpy(to + i * width * size, from, (size_t)size);
    }
    return build_constant(g, tensor_view(type, panels));
}

BlockMatrix block_matrix_in_panels(Graph *g, const BlockMatrix *matrix, int64_t width)
{
    assert(block_matrix_width(matrix) == 1);
    BlockMatrix result = {matrix->format, .codes = part_in_panels(g, matrix->codes, width)};
    result.scales = part_in_panels(g, matrix->scales, width);
    result.zeros = part_in_panels(g, matrix->zeros, width);
    return result;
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
    assert(block_matrix_width(matrix) == 1 && format.bits != HALF_BITS);
    const uint8_t *codes = tensor_bytes(g->cx, constant_of(matrix->codes));
    float *reals = NEW_ARRAY(g->cx, float, format.filters *format.depth), *to = reals;
    for (int64_t filter = 0, block = 0; filter < format.filters; filter++) {
        const uint8_t *row = codes + filter * words_in_row(format) * WORD_BYTES;
        for (int64_t first = 0; first < format.depth; first += format.block, block++) {
            float scale = (float)tensor_real(constant_of(matrix->scales), block);
            double zero =
                matrix->zeros ? tensor_real(constant_of(matrix->zeros), block) : format.zero;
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
