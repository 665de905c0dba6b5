#include "base/tensor.h"

#include <math.h>
#include <string.h>

#include "base/integer.h"

Layout layout_dense(Context *cx, Type type)
{
    Layout layout = {0};
    Size stride = 1;
    for (int axis = type.rank - 1; axis >= 0; axis--) {
        layout.strides[axis] = stride;
        stride = axis ? size_multiply(cx, stride, type.dims[axis]) : 0;
    }
    return layout;
}

bool layout_is_dense(Context *cx, Layout layout, Type type)
{
    if (type_count(type) == 0)
        return true;
    Layout dense = layout_dense(cx, type);
    for (int axis = 0; axis < type.rank; axis++)
        if (type.dims[axis] != 1 && layout.strides[axis] != dense.strides[axis])
            return false;
    return true;
}

bool layout_stay_dense(Context *cx, Layout *layout, Type from, Type to)
{
    if (!layout_is_dense(cx, *layout, from))
        return false;
    Size offset = layout->offset;
    *layout = layout_dense(cx, to);
    layout->offset = offset;
    return true;
}

bool layout_single_stride(Context *cx, const Layout *layout, Type type, int first, int last,
                          Size *stride)
{
    Size span = 1;
    *stride = 0;
    for (int axis = last - 1; axis >= first; axis--) {
        if (span == 1)
            *stride = layout->strides[axis];
        else if (type.dims[axis] > 1 && layout->strides[axis] != size_multiply(cx, *stride, span))
            return false;
        span = size_multiply(cx, span, type.dims[axis]);
    }
    return true;
}

/* A tensor that varies has known values only if it is empty. */
Tensor tensor_view(Type type, const void *data)
{
    return (Tensor){type, data ? data : "", .layout = layout_dense(NULL, type_at_bounds(type))};
}

Tensor tensor_distinct(const Tensor *tensor)
{
    Tensor distinct = *tensor;
    for (int axis = 0; axis < distinct.type.rank; axis++)
        if (distinct.layout.strides[axis] == 0 && distinct.type.dims[axis] > 1)
            distinct.type.dims[axis] = 1;
    return distinct;
}

Tensor tensor_widened(const Tensor *tensor)
{
    Type type = type_with_dtype(tensor->type, DTYPE_FLOAT32);
    return (Tensor){type, tensor->data, tensor->layout, .widened_from = tensor->type.dtype,
                    .is_replaceable = tensor->is_replaceable};
}

static bool is_widened(const Tensor *tensor)
{
    return dtype_is_float(tensor->widened_from);
}

DType tensor_stored_dtype(const Tensor *tensor)
{
    return is_widened(tensor) ? tensor->widened_from : tensor->type.dtype;
}

static const char *element_address(const Tensor *tensor, int64_t position)
{
    int64_t at = tensor->layout.offset;
    for (int axis = tensor->type.rank - 1; axis >= 0 && position; axis--) {
        at += position % tensor->type.dims[axis] * tensor->layout.strides[axis];
        position /= tensor->type.dims[axis];
    }
    return (const char *)tensor->data + at * (int64_t)dtype_size(tensor_stored_dtype(tensor));
}

TensorRow tensor_row(const Tensor *tensor, int64_t position)
{
    TensorRow row = {element_address(tensor, position), tensor_stored_dtype(tensor), .length = 1};
    if (tensor->type.rank) {
        row.length = type_dim(tensor->type, -1);
        row.step = tensor->layout.strides[tensor->type.rank - 1] * (int64_t)dtype_size(row.stored);
    }
    return row;
}

const void *tensor_bytes(Context *cx, const Tensor *tensor)
{
    if (!is_widened(tensor) && layout_is_dense(cx, tensor->layout, tensor->type))
        return element_address(tensor, 0);
    DType dtype = tensor->type.dtype;
    size_t size = dtype_size(dtype);
    char *copy = allocate(cx, (size_t)type_count(tensor->type), size), *to = copy;
    for (int64_t first = 0, count = type_count(tensor->type); first < count;) {
        TensorRow row = tensor_row(tensor, first);
        for (int64_t i = 0; i < row.length; i++, to += size)
            if (row.stored == dtype)
                memcpy(to, row.first + i * row.step, size);
            else
                value_store(dtype, to, row_value(row, i));
        first += row.length;
    }
    return copy;
}

Tensor tensor_plain(Context *cx, const Tensor *tensor)
{
    return is_widened(tensor) ? tensor_view(tensor->type, tensor_bytes(cx, tensor)) : *tensor;
}

Value tensor_value(const Tensor *tensor, int64_t position)
{
    return value_load(tensor_stored_dtype(tensor), element_address(tensor, position));
}

double tensor_real(const Tensor *tensor, int64_t position)
{
    return value_real(tensor_value(tensor, position), tensor->type.dtype);
}

int64_t tensor_integer(const Tensor *tensor, int64_t position)
{
    return value_cast(tensor_value(tensor, position), tensor->type.dtype, DTYPE_INT64).integer;
}

Range tensor_range(const Tensor *tensor)
{
    Range range = {INT64_MAX, INT64_MIN};
    Tensor distinct = tensor_distinct(tensor);
    for (int64_t i = 0, count = type_count(distinct.type); i < count; i++) {
        int64_t value = tensor_integer(&distinct, i);
        range = (Range){smaller(range.low, value), larger(range.high, value)};
    }
    return range;
}

bool tensor_sizes_within(const Tensor *tensor, double least, double most)
{
    Tensor distinct = tensor_distinct(tensor);
    for (int64_t i = 0, count = type_count(distinct.type); i < count; i++) {
        double size = fabs(tensor_real(&distinct, i));
        if (!(size >= least && size <= most))
            return false;
    }
    return true;
}
