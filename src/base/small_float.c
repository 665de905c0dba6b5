#include "base/small_float.h"

#include <float.h>
#include <math.h>

/* What a format does with the codes that IEEE 754 keeps for infinities and NaNs. */
typedef enum {
    AS_IEEE,
    NAN_AT_TOP,        /* only the last code of each sign is a NaN */
    NAN_AT_MINUS_ZERO, /* the only NaN takes the place of -0 */
    ALL_FINITE,
} Specials;

typedef struct {
    int fraction_bits, bias;
    unsigned largest, sign; /* the code of the largest finite number, and the sign's bit */
    Specials specials;
} Format;

/* float8_e8m0fnu is only an exponent, with no sign and no zero, so it has no row. */
static const Format formats[DTYPE_COUNT] = {
    [DTYPE_FLOAT16] = {10, 15, 0x7bff, 0x8000, AS_IEEE},
    [DTYPE_BFLOAT16] = {7, 127, 0x7f7f, 0x8000, AS_IEEE},
    [DTYPE_FLOAT8_E4M3FN] = {3, 7, 0x7e, 0x80, NAN_AT_TOP},
    [DTYPE_FLOAT8_E4M3FNUZ] = {3, 8, 0x7f, 0x80, NAN_AT_MINUS_ZERO},
    [DTYPE_FLOAT8_E5M2] = {2, 15, 0x7b, 0x80, AS_IEEE},
    [DTYPE_FLOAT8_E5M2FNUZ] = {2, 16, 0x7f, 0x80, NAN_AT_MINUS_ZERO},
    [DTYPE_FLOAT6_E2M3FN] = {3, 1, 0x1f, 0x20, ALL_FINITE},
    [DTYPE_FLOAT6_E3M2FN] = {2, 3, 0x1f, 0x20, ALL_FINITE},
    [DTYPE_FLOAT4_E2M1FN] = {1, 1, 0x7, 0x8, ALL_FINITE},
};

enum { POWER_BIAS = 127, POWER_NAN = 0xff };

/* ldexp and ilogb would take most of the time that it takes to convert a model's weights. */
static double power_of_two(int power)
{
    return (Value){.integer = (int64_t)(power + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1)}.real;
}

static int exponent_of(double magnitude)
{
    return (int)((Value){.real = magnitude}.integer >> (DBL_MANT_DIG - 1)) - (DBL_MAX_EXP - 1);
}

double small_float_decode(DType dtype, unsigned bits)
{
    if (dtype == DTYPE_FLOAT8_E8M0FNU)
        return bits == POWER_NAN ? NAN : power_of_two((int)bits - POWER_BIAS);
    const Format *format = &formats[dtype];
    unsigned size = bits & (format->sign - 1);
    int width = format->fraction_bits;
    int exponent = (int)size >> width, fraction = (int)size & ((1 << width) - 1);
    int power = (exponent ? exponent : 1) - format->bias - width;
    double magnitude = (exponent ? fraction + (1 << width) : fraction) * power_of_two(power);
    if (size > format->largest)
        magnitude = fraction ? NAN : INFINITY;
    if (bits == format->sign && format->specials == NAN_AT_MINUS_ZERO)
        magnitude = NAN;
    return bits >= format->sign ? -magnitude : magnitude;
}

/* Ties round up. */
static unsigned encode_power(double real)
{
    if (!(real > 0 && real < 0x1.8p127))
        return POWER_NAN;
    if (real <= power_of_two(-POWER_BIAS))
        return 0;
    int exponent = exponent_of(real);
    return (unsigned)(exponent + POWER_BIAS + (real >= 1.5 * power_of_two(exponent)));
}

static unsigned encode_nan(const Format *format, unsigned sign)
{
    switch (format->specials) {
    case AS_IEEE:
        return sign | (format->largest + 1) | 1U << (format->fraction_bits - 1);
    case NAN_AT_TOP:
        return sign | (format->largest + 1);
    case NAN_AT_MINUS_ZERO:
        return format->sign;
    case ALL_FINITE:
        break;
    }
    return sign ^ format->sign;
}

/* The code that the magnitude would have if exponents had no end. */
static unsigned rounded_size(const Format *format, double magnitude)
{
    int width = format->fraction_bits, least = 1 - format->bias;
    int exponent = exponent_of(magnitude) < least ? least : exponent_of(magnitude);
    /* A significand that rounds up to 2 carries into the exponent, which is what we want. */
    unsigned significand = (unsigned)lrint(magnitude * power_of_two(width - exponent));
    return ((unsigned)(exponent - least) << width) + significand;
}

unsigned small_float_encode(DType dtype, double real)
{
    if (dtype == DTYPE_FLOAT8_E8M0FNU)
        return encode_power(real);
    const Format *format = &formats[dtype];
    unsigned sign = signbit(real) ? format->sign : 0;
    if (isnan(real))
        return encode_nan(format, sign);
    unsigned size = isinf(real) ? format->largest + 1 : rounded_size(format, fabs(real));
    if (size > format->largest)
        return sign | (format->largest + (format->specials != ALL_FINITE));
    return size == 0 && format->specials == NAN_AT_MINUS_ZERO ? 0 : sign | size;
}

double small_float_largest(DType dtype)
{
    unsigned code = dtype == DTYPE_FLOAT8_E8M0FNU ? POWER_NAN - 1 : formats[dtype].largest;
    return small_float_decode(dtype, code);
}
