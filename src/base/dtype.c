#include "base/dtype.h"

#include <math.h>
#include <string.h>

#include "base/small_float.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "model files are read in place");

static const struct {
    const char *name;
    int bits;
    Range range;
} dtypes[DTYPE_COUNT] = {
    [DTYPE_BOOL] = {"bool", 8, {0, 1}},
    [DTYPE_INT8] = {"int8", 8, {INT8_MIN, INT8_MAX}},
    [DTYPE_UINT8] = {"uint8", 8, {0, UINT8_MAX}},
    [DTYPE_INT16] = {"int16", 16, {INT16_MIN, INT16_MAX}},
    [DTYPE_UINT16] = {"uint16", 16, {0, UINT16_MAX}},
    [DTYPE_INT32] = {"int32", 32, {INT32_MIN, INT32_MAX}},
    [DTYPE_UINT32] = {"uint32", 32, {0, UINT32_MAX}},
    [DTYPE_INT64] = {"int64", 64, {INT64_MIN, INT64_MAX}},
    [DTYPE_UINT64] = {"uint64", 64, {INT64_MIN, INT64_MAX}},
    [DTYPE_FLOAT16] = {"float16", 16, {INT64_MIN, INT64_MAX}},
    [DTYPE_BFLOAT16] = {"bfloat16", 16, {INT64_MIN, INT64_MAX}},
    [DTYPE_FLOAT32] = {"float32", 32, {INT64_MIN, INT64_MAX}},
    [DTYPE_FLOAT64] = {"float64", 64, {INT64_MIN, INT64_MAX}},
    [DTYPE_FLOAT8_E4M3FN] = {"float8_e4m3fn", 8, {INT64_MIN, INT64_MAX}},
    [DTYPE_FLOAT8_E4M3FNUZ] = {"float8_e4m3fnuz", 8, {INT64_MIN, INT64_MAX}},
    [DTYPE_FLOAT8_E5M2] = {"float8_e5m2", 8, {INT64_MIN, INT64_MAX}},
    [DTYPE_FLOAT8_E5M2FNUZ] = {"float8_e5m2fnuz", 8, {INT64_MIN, INT64_MAX}},
    [DTYPE_FLOAT8_E8M0FNU] = {"float8_e8m0fnu", 8, {INT64_MIN, INT64_MAX}},
    [DTYPE_FLOAT6_E2M3FN] = {"float6_e2m3fn", 6, {INT64_MIN, INT64_MAX}},
    [DTYPE_FLOAT6_E3M2FN] = {"float6_e3m2fn", 6, {INT64_MIN, INT64_MAX}},
    [DTYPE_FLOAT4_E2M1FN] = {"float4_e2m1fn", 4, {INT64_MIN, INT64_MAX}},
    [DTYPE_INT4] = {"int4", 4, {-8, 7}},
    [DTYPE_UINT4] = {"uint4", 4, {0, 15}},
    [DTYPE_INT2] = {"int2", 2, {-2, 1}},
    [DTYPE_UINT2] = {"uint2", 2, {0, 3}},
};

const char *dtype_name(DType dtype)
{
    return dtypes[dtype].name;
}

bool dtype_from_name(const char *name, DType *dtype)
{
    for (int i = 0; i < DTYPE_COUNT; i++)
        if (strcmp(name, dtypes[i].name) == 0) {
            *dtype = (DType)i;
            return true;
        }
    return false;
}

size_t dtype_size(DType dtype)
{
    return (size_t)(dtypes[dtype].bits + 7) / 8;
}

int dtype_bits(DType dtype)
{
    return dtypes[dtype].bits;
}

bool dtype_is_float(DType dtype)
{
    return dtype >= DTYPE_FLOAT16 && dtype < DTYPE_INT4;
}

bool dtype_is_half(DType dtype)
{
    return dtype == DTYPE_FLOAT16 || dtype == DTYPE_BFLOAT16;
}

bool dtype_is_tiny(DType dtype)
{
    return dtype > DTYPE_FLOAT64;
}

bool dtype_is_storage(DType dtype)
{
    return dtype_is_half(dtype) || dtype_is_tiny(dtype);
}

DType dtype_widened(DType dtype)
{
    if (!dtype_is_storage(dtype))
        return dtype;
    if (dtype_is_float(dtype))
        return DTYPE_FLOAT32;
    return dtype_is_signed(dtype) ? DTYPE_INT8 : DTYPE_UINT8;
}

bool dtype_is_8_bit(DType dtype)
{
    return dtype == DTYPE_INT8 || dtype == DTYPE_UINT8;
}

bool dtype_is_signed(DType dtype)
{
    return dtype != DTYPE_UINT64 && dtypes[dtype].range.low < 0;
}

Range dtype_range(DType dtype)
{
    return dtypes[dtype].range;
}

DType dtype_accumulator(DType dtype)
{
    if (dtype_is_float(dtype) || dtype_size(dtype) > 2)
        return dtype;
    return dtype_size(dtype) == 1 ? DTYPE_INT32 : DTYPE_INT64;
}

static bool is_small_float(DType dtype)
{
    return dtype_is_float(dtype) && dtype_is_storage(dtype);
}

static int64_t saturate(DType dtype, double real)
{
    if (isnan(real))
        return 0;
    if (dtype == DTYPE_UINT64)
        return real <= 0 ? 0 : real >= 0x1p64 ? -1 : (int64_t)(uint64_t)real;
    Range range = dtype_range(dtype);
    if (dtype_is_tiny(dtype) && (real <= (double)range.low - 1 || real >= (double)range.high + 1))
        return 0;
    if (real >= (double)range.high)
        return range.high;
    return real <= (double)range.low ? range.low : (int64_t)real;
}

Value value_of_real(DType dtype, double real)
{
    if (dtype == DTYPE_FLOAT32)
        return (Value){.real = (float)real};
    if (is_small_float(dtype))
        return (Value){.real = small_float_decode(dtype, small_float_encode(dtype, real))};
    if (dtype == DTYPE_FLOAT64)
        return (Value){.real = real};
    return (Value){.integer = dtype == DTYPE_BOOL ? real != 0 : saturate(dtype, real)};
}

Value value_of_integer(DType dtype, int64_t integer)
{
    if (dtype == DTYPE_FLOAT32)
        return (Value){.real = (float)integer};
    if (dtype_is_float(dtype))
        return value_of_real(dtype, (double)integer);
    if (dtype == DTYPE_BOOL)
        return (Value){.integer = integer != 0};
    int spare = 64 - dtype_bits(dtype);
    uint64_t raised = (uint64_t)integer << spare;
    return (Value){.integer = dtype_is_signed(dtype) ? (int64_t)raised >> spare
                                                     : (int64_t)(raised >> spare)};
}

double value_real(Value value, DType dtype)
{
    if (dtype_is_float(dtype))
        return value.real;
    return dtype == DTYPE_UINT64 ? (double)(uint64_t)value.integer : (double)value.integer;
}

Value value_cast(Value value, DType from, DType to)
{
    if (dtype_is_float(from) || (from == DTYPE_UINT64 && dtype_is_float(to)))
        return value_of_real(to, value_real(value, from));
    return value_of_integer(to, value.integer);
}

Value value_load(DType dtype, const void *address)
{
    if (dtype == DTYPE_FLOAT32) {
        float real;
        memcpy(&real, address, sizeof real);
        return (Value){.real = real};
    }
    Value value = {.integer = 0};
    memcpy(&value, address, dtype_size(dtype));
    if (is_small_float(dtype))
        return (Value){.real = small_float_decode(dtype, (unsigned)value.integer)};
    return dtype == DTYPE_FLOAT64 ? value : value_of_integer(dtype, value.integer);
}

void value_store(DType dtype, void *address, Value value)
{
    if (dtype == DTYPE_FLOAT32) {
        float real = (float)value.real;
        memcpy(address, &real, sizeof real);
        return;
    }
    if (is_small_float(dtype))
        value.integer = small_float_encode(dtype, value.real);
    else if (dtype_is_tiny(dtype))
        value.integer &= (1 << dtype_bits(dtype)) - 1;
    memcpy(address, &value, dtype_size(dtype));
}
