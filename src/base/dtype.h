/* Element types, and single values of them. */
#ifndef INGOT_BASE_DTYPE_H
#define INGOT_BASE_DTYPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    DTYPE_BOOL,
    DTYPE_INT8,
    DTYPE_UINT8,
    DTYPE_INT16,
    DTYPE_UINT16,
    DTYPE_INT32,
    DTYPE_UINT32,
    DTYPE_INT64,
    DTYPE_UINT64,
    DTYPE_FLOAT16,
    DTYPE_BFLOAT16,
    DTYPE_FLOAT32,
    DTYPE_FLOAT64,
    /* The tiny types. An element takes a byte, with its code in the low bits. */
    DTYPE_FLOAT8_E4M3FN,
    DTYPE_FLOAT8_E4M3FNUZ,
    DTYPE_FLOAT8_E5M2,
    DTYPE_FLOAT8_E5M2FNUZ,
    DTYPE_FLOAT8_E8M0FNU,
    DTYPE_FLOAT6_E2M3FN,
    DTYPE_FLOAT6_E3M2FN,
    DTYPE_FLOAT4_E2M1FN,
    DTYPE_INT4,
    DTYPE_UINT4,
    DTYPE_INT2,
    DTYPE_UINT2,
} DType;

enum { DTYPE_COUNT = DTYPE_UINT2 + 1 };

/* Float types use `real`, already rounded to the type. The others use `integer`; a uint64 keeps
 * its bits there. */
typedef union {
    double real;
    int64_t integer;
} Value;

/* Inclusive bounds of an integer. */
typedef struct {
    int64_t low, high;
} Range;

const char *dtype_name(DType dtype); /* as NumPy or ml_dtypes spells it */
bool dtype_from_name(const char *name, DType *dtype);
size_t dtype_size(DType dtype);
int dtype_bits(DType dtype); /* those that hold the value: 4 for an int4, though it takes a byte */
bool dtype_is_float(DType dtype);
bool dtype_is_half(DType dtype);  /* float16 or bfloat16 */
bool dtype_is_tiny(DType dtype);  /* a float of 8 bits or fewer, or an integer of 4 or 2 */
bool dtype_is_8_bit(DType dtype); /* int8 or uint8 */
bool dtype_is_signed(DType dtype);
/* Half and tiny types are only stored, moved and cast. Arithmetic is done in their widened type,
 * which is float32, int8 or uint8. Any other type is its own. */
bool dtype_is_storage(DType dtype);
DType dtype_widened(DType dtype);
/* A uint64 reports the range of its bits read as an int64. */
Range dtype_range(DType dtype);
/* The type that sums of products are kept in: int32 for 8 bits, int64 for 16, else the same. */
DType dtype_accumulator(DType dtype);

/* Floats round to nearest. Integers wrap, but a float that becomes one is truncated and saturated,
 * with NaN as 0. A float that does not fit a tiny integer is 0 too, as in ml_dtypes. */
Value value_cast(Value value, DType from, DType to);
Value value_of_real(DType dtype, double real);
Value value_of_integer(DType dtype, int64_t integer);
double value_real(Value value, DType dtype);

/* The address need not be aligned. */
Value value_load(DType dtype, const void *address);
void value_store(DType dtype, void *address, Value value);

#endif
