#include "base/tensor.h"

#include <string.h>

#include "base/integer.h"

Layout layout_dense(Type type)
{
    Layout layout = {0};
    int64_t stride = 1;
    for (int axis = type.rank - 1; axis >= 0; axis--) {
        layout.strides[axis] = stride;
        stride *= type.dims[axis];
    }
    return layout;
}

bool layout_is_dense(Layout layout, Type type)
{
    Layout dense = layout_dense(type);
    for (int axis = 0; axis < type.rank; axis++)
        if (type.dims[axis] > 1 && layout.strides[axis] != dense.strides[axis])
            return type_count(type) == 0;
    return true;
}

bool layout_single_stride(const Layout *layout, Type type, int first, int last, int64_t *stride)
{
    int64_t span = 1;
    *stride = 0;
    for (int axis = last - 1; axis >= first; axis--) {
        if (span == 1)
            *stride = layout->strides[axis];
        else if (type.dims[axis] > 1 && layout->strides[axis] != *stride * span)
            return false;
        span *= type.dims[axis];
    }
    return true;
}

Tensor tensor_view(Type type, const void *data)
{
    return (Tensor){type, data ? data : "", layout_dense(type)};
}

Tensor tensor_distinct(const Tensor *tensor)
{
    Tensor distinct = *tensor;
    for (int axis = 0; axis < distinct.type.rank; axis++)
        if (distinct.layout.strides[axis] == 0 && distinct.type.dims[axis] > 1)
            distinct.type.dims[axis] = 1;
    return distinct;
}

static const char *element_address(const Tensor *tensor, int64_t position)
{
    int64_t at = tensor->layout.offset;
    for (int axis = tensor->type.rank - 1; axis >= 0 && position; axis--) {
        at += position % tensor->type.dims[axis] * tensor->layout.strides[axis];
        position /= tensor->type.dims[axis];
    }
    return (const char *)tensor->data + at * (int64_t)dtype_size(tensor->type.dtype);
}

const void *tensor_bytes(Context *cx, const Tensor *tensor)
{
    if (layout_is_dense(tensor->layout, tensor->type))
        return element_address(tensor, 0);
    int64_t size = (int64_t)dtype_size(tensor->type.dtype), count = type_count(tensor->type);
    int64_t width = type_dim(tensor->type, -1);
    int64_t stride = tensor->layout.strides[tensor->type.rank - 1] * size;
    char *copy = allocate(cx, (size_t)count, (size_t)size);
    for (int64_t row = 0; row < count; row += width) {
        const char *from = element_address(tensor, row);
        for (int64_t i = 0; i < width; i++)
            memcpy(copy + (row + i) * size, from + i * stride, (size_t)size);
    }
    return copy;
}

Value tensor_value(const Tensor *tensor, int64_t position)
{
    return value_load(tensor->type.dtype, element_address(tensor, position));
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
    for (int64_t i = 0, count = type_count(tensor->type); i < count; i++) {
        int64_t value = tensor_integer(tensor, i);
        range = (Range){smaller(range.low, value), larger(range.high, value)};
    }
    return range;
}
