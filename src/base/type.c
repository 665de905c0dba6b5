#include "base/type.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "base/integer.h"
#include "base/text.h"

static int from_start(int axis, int rank)
{
    assert(axis >= -rank && axis < rank);
    return axis < 0 ? axis + rank : axis;
}

Type type_scalar(DType dtype)
{
    return (Type){.dtype = dtype};
}

Type type_checked(Context *cx, const Origin *origin, DType dtype, int64_t rank, const Size *dims)
{
    if (rank < 0 || rank > MAX_RANK)
        fail_at(cx, origin, "a tensor has %" PRId64 " axes; the limit is %d", rank, MAX_RANK);
    Type type = {.dtype = dtype, .rank = (int)rank};
    for (int axis = 0; axis < rank; axis++)
        type.dims[axis] = dims[axis];
    /* Empty axes count as 1 here, so that no partial product of sizes can overflow either. */
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++) {
        int64_t size = size_range(cx, type.dims[axis]).high;
        if (size < 0)
            fail_at(cx, origin, "%s has a negative size", type_text(cx, type));
        if (size > MAX_ELEMENTS / count)
            fail_at(cx, origin, "%s is too large; the limit is %d elements in a tensor",
                    type_text(cx, type), MAX_ELEMENTS);
        count *= size ? size : 1;
    }
    return type;
}

Size type_dim(Type type, int axis)
{
    return type.dims[from_start(axis, type.rank)];
}

bool type_varies(Type type)
{
    for (int axis = 0; axis < type.rank; axis++)
        if (size_varies(type.dims[axis]))
            return true;
    return false;
}

Size type_extent(Context *cx, Type type, int first, int last)
{
    Size count = 1;
    for (int axis = first; axis < last; axis++)
        count = size_multiply(cx, count, type.dims[axis]);
    return count;
}

Size type_elements(Context *cx, Type type)
{
    return type_extent(cx, type, 0, type.rank);
}

int64_t type_span(Type type, int first, int last)
{
    int64_t count = 1;
    bool varies = false;
    for (int axis = first; axis < last; axis++) {
        varies |= size_varies(type.dims[axis]);
        count *= larger(size_bound(type.dims[axis]), size_varies(type.dims[axis]));
    }
    return count + (varies && count == 1);
}

Type type_at_bounds(Type type)
{
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = size_bound(type.dims[axis]);
    return type;
}

int64_t type_count(Type type)
{
    return type_span(type, 0, type.rank);
}

int64_t type_bytes(Type type)
{
    return type_count(type) * (int64_t)dtype_size(type.dtype);
}

AxisSet type_unit_axes(Type type)
{
    AxisSet axes = 0;
    for (int axis = 0; axis < type.rank; axis++)
        axes |= (AxisSet)(type.dims[axis] == 1) << axis;
    return axes;
}

bool type_same_shape(Type a, Type b)
{
    return a.rank == b.rank && memcmp(a.dims, b.dims, (size_t)a.rank * sizeof a.dims[0]) == 0;
}

bool type_equal(Type a, Type b)
{
    return a.dtype == b.dtype && type_same_shape(a, b);
}

Type type_with_dtype(Type type, DType dtype)
{
    type.dtype = dtype;
    return type;
}

Type type_with_dim(Type type, int axis, Size size)
{
    type.dims[from_start(axis, type.rank)] = size;
    return type;
}

Type type_without_axis(Type type, int axis)
{
    for (int i = from_start(axis, type.rank); i + 1 < type.rank; i++)
        type.dims[i] = type.dims[i + 1];
    type.dims[--type.rank] = 0;
    return type;
}

Type type_permuted(Type type, AxisOrder order)
{
    Type result = type;
    for (int axis = 0; axis < type.rank; axis++)
        result.dims[axis] = type.dims[order.from[axis]];
    return result;
}

const char *type_text(Context *cx, Type type)
{
    Text text = text_new(cx);
    text_print(&text, "%s[", dtype_name(type.dtype));
    for (int axis = 0; axis < type.rank; axis++)
        text_print(&text, "%s%s", axis ? "," : "", size_text(cx, type.dims[axis]));
    text_add(&text, "]");
    return text_string(&text);
}

AxisOrder order_identity(int rank)
{
    AxisOrder order = {{0}};
    for (int axis = 0; axis < rank; axis++)
        order.from[axis] = axis;
    return order;
}

AxisOrder order_inverse(AxisOrder order, int rank)
{
    AxisOrder inverse = {{0}};
    for (int axis = 0; axis < rank; axis++)
        inverse.from[order.from[axis]] = axis;
    return inverse;
}

AxisOrder order_compose(AxisOrder first, AxisOrder second, int rank)
{
    AxisOrder both = {{0}};
    for (int axis = 0; axis < rank; axis++)
        both.from[axis] = first.from[second.from[axis]];
    return both;
}

AxisOrder order_moving(int rank, int from, int to)
{
    from = from_start(from, rank);
    to = from_start(to, rank);
    AxisOrder order = {{0}};
    for (int axis = 0, next = 0; axis < rank; axis++) {
        next += next == from;
        order.from[axis] = axis == to ? from : next++;
    }
    return order;
}

bool order_equal(AxisOrder a, AxisOrder b, int rank)
{
    return memcmp(a.from, b.from, (size_t)rank * sizeof a.from[0]) == 0;
}
