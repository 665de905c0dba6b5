#include "pass/compressible.h"

#include <string.h>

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

/* Reads a view of dequantised weights, whose last axis runs along one axis of those. */
typedef struct {
    const Tensor *view;
    int axis;
    int64_t filters, depth;
    float *room; /* [ABREAST][PARTS][depth], for the filters that were read last */
} Rows;

/* A matrix may be stored by columns, where one filter alone would use a byte of each cache line. */
enum { ABREAST = 16 };
enum { VALUES, SCALES, ZEROS, PARTS };

typedef struct {
    const float *values, *scales, *zeros;
} Filter;

/* The spare line keeps the filters from competing for one set of the cache. */
static int64_t room_for_filter(int64_t depth)
{
    return PARTS * depth + 16;
}

/* Where an element of the view lies among the dequantised weights. */
static int64_t source_position(const Tensor *view, int64_t position)
{
    return (const float *)(const void *)tensor_row(view, position).first - view->dequantized->reals;
}

static bool runs_along(const Tensor *view, int axis)
{
    Type source = view->dequantized->values.type;
    int64_t stride = type_span(source, axis + 1, source.rank), length = type_dim(view->type, -1);
    if (length > 1 && stride != view->layout.strides[view->type.rank - 1])
        return false;
    for (int64_t at = 0, count = type_count(view->type); at < count; at += length)
        if (source_position(view, at) / stride % source.dims[axis] + length > source.dims[axis])
            return false;
    return true;
}

static float real_at(TensorRow run, int64_t i)
{
    const char *at = run.first + i * run.step;
    if (run.stored == DTYPE_INT8 || run.stored == DTYPE_UINT8)
        return run.stored == DTYPE_INT8 ? (float)*(const int8_t *)at : (float)*(const uint8_t *)at;
    if (run.stored != DTYPE_FLOAT32)
        return (float)value_real(row_value(run, i), run.stored);
    float real;
    memcpy(&real, at, sizeof real);
    return real;
}

/* One run of the last axis, from `at` on, for the filters from `first` on. */
static void read_runs(const Rows *rows, const Tensor *source, int64_t first, int64_t at, float *to)
{
    TensorRow runs[ABREAST];
    int64_t count = smaller(ABREAST, rows->filters - first);
    for (int64_t f = 0; f < count; f++) {
        runs[f] = tensor_row(source, source_position(rows->view, (first + f) * rows->depth + at));
        runs[f].step = source->layout.strides[rows->axis] * (int64_t)dtype_size(runs[f].stored);
    }
    for (int64_t i = 0, length = type_dim(rows->view->type, -1); i < length; i++)
        for (int64_t f = 0; f < count; f++) {
            float *run = to + f * room_for_filter(rows->depth) + at;
            run[i] = i && !runs[f].step ? run[0] : real_at(runs[f], i);
        }
}

/* Filters must be asked for in order. */
static Filter read_filter(const Rows *rows, int64_t filter)
{
    const Dequantized *source = rows->view->dequantized;
    const Tensor *parts[PARTS] = {&source->values, &source->scales, &source->zeros};
    for (int64_t at = 0; filter % ABREAST == 0 && at < rows->depth;
         at += type_dim(rows->view->type, -1))
        for (int part = 0; part < PARTS; part++)
            read_runs(rows, parts[part], filter, at, rows->room + part * rows->depth);
    const float *own = rows->room + filter % ABREAST * room_for_filter(rows->depth);
    return (Filter){own, own + SCALES * rows->depth, own + ZEROS * rows->depth};
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

typedef struct {
    Range values;
    int64_t block; /* scales and zero points change only at its multiples; 0 if they never do */
} Survey;

static Survey survey(const Rows *rows)
{
    Survey found = {{INT64_MAX, INT64_MIN}, 0};
    for (int64_t filter = 0; filter < rows->filters && found.block != 1; filter++) {
        Filter row = read_filter(rows, filter);
        for (int64_t at = 0; at < rows->depth; at++) {
            int64_t value = (int64_t)row.values[at];
            found.values =
                (Range){smaller(found.values.low, value), larger(found.values.high, value)};
            if (at && (row.scales[at] != row.scales[at - 1] || row.zeros[at] != row.zeros[at - 1]))
                found.block = common_divisor(at, found.block);
        }
    }
    return found;
}

static BlockMatrix packed(Graph *g, const Rows *rows, BlockFormat format, int64_t width,
                          float lowest)
{
    BlockDraft draft = block_draft(g->cx, format, width);
    uint8_t *codes = NEW_ARRAY(g->cx, uint8_t, format.depth);
    bool is_signed = dtype_is_signed(rows->view->dequantized->values.type.dtype);
    for (int64_t filter = 0, block = 0; filter < format.filters; filter++) {
        Filter row = read_filter(rows, filter);
        for (int64_t at = 0; at < format.depth; at++)
            codes[at] = (uint8_t)(row.values[at] - lowest);
        block_draft_row(&draft, filter, codes);
        for (int64_t at = 0; at < format.depth; at += format.block, block++) {
            draft.scales[block] = row.scales[at];
            draft.zeros[block] = row.zeros[at] - lowest;
            draft.holds_zeros |= g->cx->replaces_weights && (!is_signed || row.zeros[at] != 0);
        }
    }
    return block_matrix_of_draft(g, &draft);
}

/* The value of code 0. Where weights can be replaced, it is the least that their type has. */
static int64_t lowest_code(const Context *cx, const Tensor *view, Range values, int64_t bits)
{
    int64_t least = dtype_is_signed(view->dequantized->values.type.dtype) ? -(1 << (bits - 1)) : 0;
    bool fits = values.low >= least && values.high - least < 1 << bits;
    return cx->replaces_weights && fits ? least : values.low;
}

/* Importers hold each 4-bit value in a byte, so the values tell how many bits they need. */
static BlockMatrix in_fewest_bits(Graph *g, const Tensor *view, int axis, int64_t width)
{
    BlockFormat format = {view->type.dims[0], .depth = type_span(view->type, 1, view->type.rank)};
    Rows rows = {
        view, axis, format.filters, format.depth,
        NEW_ARRAY(g->cx, float, smaller(ABREAST, format.filters) * room_for_filter(format.depth))};
    Survey found = survey(&rows);
    for (format.bits = 2; format.bits <= 8; format.bits *= 2) {
        int64_t in_word = codes_in_word(format.bits);
        format.block = found.block ? found.block : round_up(format.depth, in_word);
        if (found.values.high - found.values.low < 1 << format.bits && format.block % in_word == 0)
            return packed(g, &rows, format, width,
                          (float)lowest_code(g->cx, view, found.values, format.bits));
    }
    return (BlockMatrix){0};
}

BlockMatrix compressed_again(Graph *g, const Tensor *rows, int64_t width)
{
    if (dtype_is_half(tensor_stored_dtype(rows)))
        return block_matrix_of_halves(g, rows, width);
    for (int axis = 0; axis < rows->dequantized->values.type.rank; axis++)
        if (runs_along(rows, axis))
            return in_fewest_bits(g, rows, axis, width);
    return (BlockMatrix){0};
}
