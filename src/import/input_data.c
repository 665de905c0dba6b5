/* Converts a user's data to the element type of the input that it is for. */
#include "import/import.h"
#include "loop/range.h"

static bool keeps_values(const Tensor *data, DType dtype)
{
    DType from = data->type.dtype;
    for (int64_t i = 0; i < type_count(data->type); i++) {
        Value value = tensor_value(data, i);
        Value back = value_cast(value_cast(value, from, dtype), dtype, from);
        if (dtype_is_float(from) ? back.real != value.real : back.integer != value.integer)
            return false;
    }
    return true;
}

/* NumPy makes float64 and int64 unless told otherwise, so those are converted. Reals never become
 * narrow integers, which are usually quantised. */
static bool converts_to(const Tensor *data, DType dtype)
{
    DType from = data->type.dtype;
    if (from == DTYPE_FLOAT64)
        return dtype_is_float(dtype) ||
               ((dtype == DTYPE_INT32 || dtype == DTYPE_INT64) && keeps_values(data, dtype));
    bool is_whole = from == DTYPE_INT64 || from == DTYPE_INT32 ||
                    (from == DTYPE_INT8 && dtype_is_tiny(dtype) && !dtype_is_float(dtype));
    if (!is_whole || dtype == DTYPE_BOOL || dtype == DTYPE_UINT64)
        return false;
    if (dtype_is_float(dtype))
        return keeps_values(data, dtype);
    return type_count(data->type) == 0 || range_within(tensor_range(data), dtype_range(dtype));
}

/* NumPy lacks the tiny types and bfloat16, so they arrive as their bits in some other type. */
static bool holds_bits_of(const Tensor *data, DType dtype)
{
    DType from = data->type.dtype;
    if (dtype == DTYPE_BFLOAT16)
        return from == DTYPE_UINT16 || from == DTYPE_INT16;
    return dtype_is_tiny(dtype) && from == DTYPE_UINT8 &&
           (!type_count(data->type) || tensor_range(data).high < 1 << dtype_bits(dtype));
}

Tensor tensor_for_input(Context *cx, const Origin *origin, const Tensor *data, DType dtype,
                        const char *source)
{
    DType from = data->type.dtype;
    if (from == dtype)
        return *data;
    if (holds_bits_of(data, dtype))
        return (Tensor){type_with_dtype(data->type, dtype), data->data, .layout = data->layout};
    if (!converts_to(data, dtype))
        fail_at(cx, origin, "%s holds %s, but the model takes %s\n  help: save the data as %s%s",
                printable(cx, source), dtype_name(from), dtype_name(dtype),
                dtype_is_tiny(dtype) ? "ml_dtypes." : "", dtype_name(dtype));
    int64_t count = type_count(data->type);
    char *bytes = allocate(cx, (size_t)count, dtype_size(dtype));
    for (int64_t i = 0; i < count; i++)
        value_store(dtype, bytes + (size_t)i * dtype_size(dtype),
                    value_cast(tensor_value(data, i), from, dtype));
    return tensor_view(type_with_dtype(data->type, dtype), bytes);
}
