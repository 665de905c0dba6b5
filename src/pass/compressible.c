#include "pass/compressible.h"

#include "base/integer.h"

/* Below this, the code that widens weights is about as large as what it saves. */
enum { LEAST_COMPRESSED = 1024 };

bool was_compressed(const Node *constant)
{
    const Tensor *tensor = constant_of(constant);
    if (!tensor || type_count(tensor_distinct(tensor).type) < LEAST_COMPRESSED ||
        !type_equal(tensor_distinct(tensor).type, tensor->type))
        return false;
    return dtype_is_half(tensor_stored_dtype(tensor)) ||
           (tensor->dequantized && tensor->dequantized->reals == tensor->data &&
            tensor->type.dtype == DTYPE_FLOAT32);
}

/* A view of dequantised weights, whose rows run along one axis of those. */
typedef struct {
    const Tensor *view;
    const Dequantized *source;
    int axis;
} Rows;

typedef struct {
    TensorRow values, scales, zeros;
} Row;

static int64_t row_start(const Tensor *view, int64_t filter)
{
    return view->layout.offset + filter * view->layout.strides[0];
}

static bool runs_along(const Tensor *view, int axis)
{
    Type source = view->dequantized->values.type;
    int64_t stride = type_span(source, axis + 1, source.rank);
    if (stride != view->layout.strides[1])
        return false;
    for (int64_t filter = 0; filter < view->type.dims[0]; filter++)
        if (row_start(view, filter) / stride % source.dims[axis] + view->type.dims[1] >
            source.dims[axis])
            return false;
    return true;
}

static TensorRow along(const Tensor *tensor, int64_t start, int axis)
{
    TensorRow row = tensor_row(tensor, start);
    row.step = tensor->layout.strides[axis] * (int64_t)dtype_size(row.stored);
    return row;
}

static Row row_of(Rows rows, int64_t filter)
{
    int64_t start = row_start(rows.view, filter);
    return (Row){along(&rows.source->values, start, rows.axis),
                 along(&rows.source->scales, start, rows.axis),
                 along(&rows.source->zeros, start, rows.axis)};
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* The greatest divisor of `block` at whose multiples alone the row changes. 0 stands for no limit.
 */
static int64_t narrowed_block(int64_t block, TensorRow row, int64_t depth)
{
    for (int64_t at = 1; row.step && at < depth; at++)
        if (row_value(row, at).integer != row_value(row, at - 1).integer)
            block = common_divisor(at, block);
    return block;
}

typedef struct {
    Range values;
    int64_t block;
} Survey;

static Survey survey(Rows rows)
{
    Survey found = {{INT64_MAX, INT64_MIN}, 0};
    int64_t depth = rows.view->type.dims[1];
    for (int64_t filter = 0; filter < rows.view->type.dims[0] && found.block != 1; filter++) {
        Row row = row_of(rows, filter);
        found.block =
            narrowed_block(narrowed_block(found.block, row.scales, depth), row.zeros, depth);
        for (int64_t at = 0; at < depth; at++) {
            int64_t value = row_value(row.values, at).integer;
            found.values =
                (Range){smaller(found.values.low, value), larger(found.values.high, value)};
        }
    }
    return found;
}

static BlockMatrix packed(Graph *g, Rows rows, BlockFormat format, int64_t lowest)
{
    BlockDraft draft = block_draft(g->cx, format);
    uint8_t *codes = NEW_ARRAY(g->cx, uint8_t, format.depth);
    for (int64_t filter = 0, block = 0; filter < format.filters; filter++) {
        Row row = row_of(rows, filter);
        for (int64_t at = 0; at < format.depth; at++)
            codes[at] = (uint8_t)(row_value(row.values, at).integer - lowest);
        block_draft_row(&draft, filter, codes);
        for (int64_t at = 0; at < format.depth; at += format.block, block++) {
            draft.scales[block] = (float)row_value(row.scales, at).real;
            draft.zeros[block] = (float)(row_value(row.zeros, at).integer - lowest);
        }
    }
    return block_matrix_of_draft(g, &draft);
}

/* Importers hold each 4-bit value in a byte, so the values tell how many bits they need. */
static BlockMatrix in_fewest_bits(Graph *g, Rows rows)
{
    Survey found = survey(rows);
    BlockFormat format = {.filters = rows.view->type.dims[0], .depth = rows.view->type.dims[1]};
    for (format.bits = 2; format.bits <= 8; format.bits *= 2) {
        int64_t in_word = codes_in_word(format.bits);
        format.block = found.block ? found.block : round_up(format.depth, in_word);
        if (found.values.high - found.values.low < 1 << format.bits && format.block % in_word == 0)
            return packed(g, rows, format, found.values.low);
    }
    return (BlockMatrix){0};
}

BlockMatrix compressed_again(Graph *g, const Tensor *rows)
{
    if (dtype_is_half(tensor_stored_dtype(rows)))
        return block_matrix_of_halves(g, rows);
    for (int axis = 0; axis < rows->dequantized->values.type.rank; axis++)
        if (runs_along(rows, axis))
            return in_fewest_bits(g, (Rows){rows, rows->dequantized, axis});
    return (BlockMatrix){0};
}
