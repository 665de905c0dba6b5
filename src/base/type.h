/* Tensor types. Wherever an axis is taken, a negative one counts from the end. */
#ifndef INGOT_BASE_TYPE_H
#define INGOT_BASE_TYPE_H

#include "base/limits.h"
#include "base/size.h"

typedef struct {
    DType dtype;
    int rank;
    Size dims[MAX_RANK];
} Type;

/* A set of axes: bit i stands for axis i. */
typedef unsigned AxisSet;

/* A permutation: axis i of the result is axis `from[i]` of the source. */
typedef struct {
    int from[MAX_RANK];
} AxisOrder;

/* TYPE(DTYPE_INT8, rows, columns) */
#define TYPE(element, ...) ((Type){element, COUNT(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#define ORDER(...) ((AxisOrder){{__VA_ARGS__}})

Type type_scalar(DType dtype);
/* Refuses a negative size, and a rank or element count past the limits. */
Type type_checked(Context *cx, const Origin *origin, DType dtype, int64_t rank, const Size *dims);

Size type_dim(Type type, int axis);
bool type_varies(Type type);
/* The product of the sizes of axes first to last - 1, and of all axes. */
Size type_extent(Context *cx, Type type, int first, int last);
Size type_elements(Context *cx, Type type);

/* The same at their bounds, for memory and for estimates. A count that varies is given as 2 or
 * more, so 0 always means empty, and 1 a single element. */
int64_t type_span(Type type, int first, int last);
int64_t type_count(Type type);
int64_t type_bytes(Type type);
/* Every size at its bound. */
Type type_at_bounds(Type type);

/* The axes of size 1. */
AxisSet type_unit_axes(Type type);
bool type_same_shape(Type a, Type b);
bool type_equal(Type a, Type b);

Type type_with_dtype(Type type, DType dtype);
Type type_with_dim(Type type, int axis, Size size);
Type type_without_axis(Type type, int axis);
Type type_permuted(Type type, AxisOrder order);

const char *type_text(Context *cx, Type type); /* float32[1,3,8,8] */

AxisOrder order_identity(int rank);
AxisOrder order_inverse(AxisOrder order, int rank);
/* The one order that does what `first` and then `second` do. */
AxisOrder order_compose(AxisOrder first, AxisOrder second, int rank);
/* Moves axis `from` to position `to` and keeps the rest in order. */
AxisOrder order_moving(int rank, int from, int to);
bool order_equal(AxisOrder a, AxisOrder b, int rank);

#endif
