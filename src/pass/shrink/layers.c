#include "pass/shrink/layers.h"

#include <math.h>
#include <string.h>

#include "base/integer.h"
#include "op/product.h"
#include "pass/interpret/shortcuts.h"
#include "pass/shrink/scales.h"

Matrix layer_inputs(Context *scratch, const Node *product, const Tensor *input)
{
    int64_t rows = type_span(product->type, 0, product->type.rank - 1);
    int64_t channels = type_dim(input->type, -1);
    const float *values = tensor_bytes(scratch, input);
    if (product->op == &op_matmul)
        return (Matrix){values, rows, channels, channels, 1};
    const Window *window = &convolution_of(product)->window;
    int64_t taps = window_taps(window);
    float *windows = NEW_ARRAY(scratch, float, rows *taps *channels);
    for (int64_t i = 0; i < rows * taps; i++) {
        int64_t source = window_source(window, input->type, product->type, i / taps, i % taps);
        if (source)
            memcpy(windows + i * channels, values + (source - 1) * channels,
                   (size_t)channels * sizeof(float));
    }
    return (Matrix){windows, rows, taps * channels, taps * channels, 1};
}

static void round_block(float *values, int64_t length)
{
    float largest = 0;
    for (int64_t k = 0; k < length; k++)
        largest = fmaxf(largest, fabsf(values[k]));
    float step = largest / INT8_MAX;
    for (int64_t k = 0; k < length && step > 0; k++)
        values[k] = nearest_step(values[k] / step, INT8_MAX + 1) * step;
}

Matrix inputs_rounded(Context *scratch, Matrix inputs, int64_t block)
{
    int64_t depth = inputs.depth;
    float *values = duplicate(scratch, inputs.first, (size_t)(inputs.rows * depth) * sizeof(float));
    for (int64_t row = 0; row < inputs.rows; row++)
        for (int64_t at = 0; at < depth; at += block)
            round_block(values + row * depth + at, smaller(block, depth - at));
    inputs.first = values;
    return inputs;
}

Tensor rounded_rows(Context *scratch, const Weight *weight)
{
    if (weight->format.bits != HALF_BITS)
        return *constant_of(block_matrix_expanded(graph_new(scratch), &weight->matrix));
    const Tensor *halves =
        constant_of(block_matrix_in_panels(graph_new(scratch), &weight->matrix, 1).codes);
    return tensor_view(TYPE(halves->type.dtype, weight->format.filters, weight->format.depth),
                       tensor_bytes(scratch, halves));
}

void layer_multiply(Context *scratch, Matrix inputs, const Tensor *rows, float *result)
{
    int64_t filters = rows->type.dims[0];
    Lanes *strip = NEW_ARRAY(scratch, Lanes, inputs.depth);
    Lanes *sums = NEW_ARRAY(scratch, Lanes, inputs.rows);
    for (int64_t first = 0; first < filters; first += STRIP_FILTERS) {
        strip_read(rows, first, strip);
        multiply_strip(inputs, strip, sums);
        for (int64_t row = 0; row < inputs.rows; row++)
            memcpy(result + row * filters + first, &sums[row],
                   (size_t)smaller(STRIP_FILTERS, filters - first) * sizeof(float));
    }
}

void layer_multiply_batches(Context *scratch, const Tensor *in, float *result)
{
    int64_t rows = type_dim(in[0].type, -2), depth = type_dim(in[0].type, -1);
    int64_t filters = type_dim(in[1].type, -1);
    const float *left = tensor_bytes(scratch, &in[0]), *right = tensor_bytes(scratch, &in[1]);
    for (int64_t i = 0; i < type_span(in[0].type, 0, in[0].type.rank - 2); i++) {
        Tensor columns = {TYPE(DTYPE_FLOAT32, filters, depth), right + i * depth * filters,
                          .layout = {0, {1, filters}}};
        layer_multiply(scratch, (Matrix){left + i * rows * depth, rows, depth, depth, 1}, &columns,
                       result + i * rows * filters);
    }
}

/* As op/gather.h holds it. */
static int64_t index_at(const Tensor *indices, Type result, int64_t position, int64_t size)
{
    Tensor repeated = *indices;
    for (int axis = 0; axis < result.rank; axis++)
        if (repeated.type.dims[axis] != result.dims[axis]) {
            repeated.type.dims[axis] = result.dims[axis];
            repeated.layout.strides[axis] = 0;
        }
    int64_t index = tensor_integer(&repeated, position);
    return clamped(index < 0 ? index + size : index, 0, size - 1);
}

void layer_gather(const Node *gather, const Tensor *in, const Tensor *rows, void *result)
{
    Type type = gather->type;
    int64_t depth = rows_depth(rows);
    for (int64_t i = 0, count = type_count(type); i < count; i++) {
        int64_t row = index_at(&in[1], type, i, rows->type.dims[0]);
        double real = tensor_real(rows, row * depth + index_at(&in[2], type, i, depth));
        value_store(type.dtype, (char *)result + (size_t)i * dtype_size(type.dtype),
                    (Value){.real = real});
    }
}
