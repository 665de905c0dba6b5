/* Tensors whose values are known. A tensor is a strided view, so that a weight stays in the bytes
 * of the model file, however it is transposed, sliced or widened, until it is packed for a kernel.
 */
#ifndef INGOT_BASE_TENSOR_H
#define INGOT_BASE_TENSOR_H

#include "base/type.h"

/* Element (i, j, ...) lies at offset + i * strides[0] + j * strides[1] + ..., in elements. */
typedef struct {
    Size offset;
    Size strides[MAX_RANK];
} Layout;

typedef struct Dequantized Dequantized;

typedef struct {
    Type type;
    const void *data; /* need not be aligned */
    Layout layout;
    DType widened_from;  /* the smaller float that `data` holds, if any; the type is float32 */
    bool is_replaceable; /* for graph/replaceable.h */
    const Dequantized *dequantized; /* how `data` was made, if from quantised weights */
} Tensor;

/* reals = (values - zeros) * scales. All have one shape, and `reals` is row-major. */
struct Dequantized {
    const float *reals;
    Tensor values, scales, zeros;
};

/* These use `cx` only for a type that varies. For any other it may be NULL. */
Layout layout_dense(Context *cx, Type type);
/* Row-major without gaps, at any offset. */
bool layout_is_dense(Context *cx, Layout layout, Type type);
/* If the layout is dense for `from`, makes it dense for `to`, and says so. */
bool layout_stay_dense(Context *cx, Layout *layout, Type from, Type to);
/* Whether axes first to last - 1 can be walked with a single stride, and if so which. */
bool layout_single_stride(Context *cx, const Layout *layout, Type type, int first, int last,
                          Size *stride);

/* A row-major view of `data`, which must outlive it. */
Tensor tensor_view(Type type, const void *data);
/* Size 1 along the axes where a broadcast only repeats it. */
Tensor tensor_distinct(const Tensor *tensor);
/* A view of floats of 16 bits or fewer as float32. */
Tensor tensor_widened(const Tensor *tensor);
/* What `data` holds. Code that reads it directly needs this, or one of the next two. */
DType tensor_stored_dtype(const Tensor *tensor);
/* The same values in data of their own type, copied only if they are widened. */
Tensor tensor_plain(Context *cx, const Tensor *tensor);
/* The elements in row-major order, copied only if they are not so already. */
const void *tensor_bytes(Context *cx, const Tensor *tensor);

/* Elements along the last axis, where they lie. */
typedef struct {
    const char *first;
    DType stored;
    int64_t length, step; /* the step is in bytes */
} TensorRow;

/* The row that starts at this row-major position. */
TensorRow tensor_row(const Tensor *tensor, int64_t position);

static inline Value row_value(TensorRow row, int64_t position)
{
    return value_load(row.stored, row.first + position * row.step);
}

/* One element, by its row-major position. */
Value tensor_value(const Tensor *tensor, int64_t position);
double tensor_real(const Tensor *tensor, int64_t position);
int64_t tensor_integer(const Tensor *tensor, int64_t position);

/* The least and greatest element of an integer tensor that is not empty. */
Range tensor_range(const Tensor *tensor);
/* Whether every element's magnitude is from `least` to `most`. That of a NaN is not. */
bool tensor_sizes_within(const Tensor *tensor, double least, double most);

#endif
