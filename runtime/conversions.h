/* Conversions that C has no operator for. They round as NumPy's ml_dtypes does. Generated
 * code gets only the paragraphs that it calls. */
#include <math.h>
#include <stdint.h>
#include <string.h>

static inline uint32_t bits_of_float32(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static inline float float32_with_bits(uint32_t bits)
{
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static inline uint64_t bits_of_float64(double x)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static inline double float64_with_bits(uint64_t bits)
{
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* Truncates, and sets the last bit if that lost anything. Rounding the result to a smaller float
 * then gives what rounding `x` would. */
static inline float rounded_to_odd(double x)
{
    float single = (float)x;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    bits = (bits - (fabs((double)single) > fabs(x))) | (x == x && (double)single != x);
    memcpy(&single, &bits, sizeof single);
    return single;
}

static inline float float_from_float16(uint16_t half)
{
    uint32_t size = half & 0x7fffU, bits = (size << 13) + (size < 0x7c00 ? 0x38000000 : 0x70000000);
    /* With memcpy, gcc 12 warns in some vector loops that this has no value. */
    union {
        uint32_t bits;
        float real;
    } normal = {bits};
    float magnitude = size < 0x400 ? (float)(int32_t)size / 16777216 : normal.real;
    return half & 0x8000 ? -magnitude : magnitude;
}

static inline float float_from_bfloat16(uint16_t half)
{
    uint32_t bits = (uint32_t)half << 16;
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* Rounds to the nearest even, with no call that would keep a loop from vectorising. */
static inline uint16_t float16_from_float(float x)
{
    /* Beside 0.5, a float's steps are those of a subnormal float16. */
    float raised = fabsf(x) + 0.5F;
    uint32_t bits, small;
    memcpy(&bits, &x, sizeof bits);
    memcpy(&small, &raised, sizeof small);
    uint32_t size = bits & 0x7fffffff;
    uint32_t half = (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
    half = size < 0x38800000 ? small - 0x3f000000 : half < 0x7c00 ? half : 0x7c00;
    return (uint16_t)((bits >> 16 & 0x8000) | (size > 0x7f800000 ? 0x7e00 : half));
}

static inline uint16_t bfloat16_from_float(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    uint32_t size = bits & 0x7fffffff, half = (size + 0x7fff + (size >> 16 & 1)) >> 16;
    return (uint16_t)((bits >> 16 & 0x8000) | (size > 0x7f800000 ? 0x7fc0 : half));
}

/* A finite float of `length` bits, of which `width` are the fraction. */
static inline float tiny_value(uint32_t code, int length, int width, int bias)
{
    uint32_t size = code & ((1U << (length - 1)) - 1);
    uint32_t bits = (size << (23 - width)) + ((uint32_t)(127 - bias) << 23);
    float magnitude;
    memcpy(&magnitude, &bits, sizeof magnitude);
    if (size < 1U << width)
        magnitude = (float)(int32_t)size / (float)(1 << (bias + width - 1));
    return code > size ? -magnitude : magnitude;
}

/* The code of |x| in such a float, rounded to the nearest even, as if its exponents had no end. */
static inline uint32_t tiny_size(float x, int width, int bias)
{
    /* Beside this power of two, a float's steps are those of a subnormal tiny one. */
    float magnitude = fabsf(x), raised = magnitude + 16777216.0F / (float)(1 << (bias + width));
    uint32_t size, small, dropped = (uint32_t)(23 - width);
    memcpy(&size, &magnitude, sizeof size);
    memcpy(&small, &raised, sizeof small);
    uint32_t rounded = size + (1U << (dropped - 1)) - 1 + (size >> dropped & 1);
    uint32_t normal = (rounded - ((uint32_t)(127 - bias) << 23)) >> dropped;
    return size < (uint32_t)(128 - bias) << 23 ? small & 0xff : normal;
}

static inline float float_from_float8_e4m3fn(uint8_t code)
{
    float x = tiny_value(code, 8, 3, 7);
    return (code & 0x7f) == 0x7f ? copysignf(NAN, x) : x;
}

/* What is too large becomes a NaN. */
static inline uint8_t float8_e4m3fn_from_float(float x)
{
    uint32_t sign = signbit(x) ? 0x80 : 0, size = tiny_size(x, 3, 7);
    return (uint8_t)(sign | (size < 0x7f ? size : 0x7f));
}

static inline float float_from_float8_e4m3fnuz(uint8_t code)
{
    return code == 0x80 ? -NAN : tiny_value(code, 8, 3, 8);
}

/* What is too large becomes the NaN, which takes the place of -0. */
static inline uint8_t float8_e4m3fnuz_from_float(float x)
{
    uint32_t sign = signbit(x) ? 0x80 : 0, size = tiny_size(x, 3, 8);
    return (uint8_t)(size > 0x7f ? 0x80 : size ? sign | size : 0);
}

static inline float float_from_float8_e5m2fnuz(uint8_t code)
{
    return code == 0x80 ? -NAN : tiny_value(code, 8, 2, 16);
}

/* What is too large becomes the NaN, which takes the place of -0. */
static inline uint8_t float8_e5m2fnuz_from_float(float x)
{
    uint32_t sign = signbit(x) ? 0x80 : 0, size = tiny_size(x, 2, 16);
    return (uint8_t)(size > 0x7f ? 0x80 : size ? sign | size : 0);
}

static inline float float_from_float8_e5m2(uint8_t code)
{
    float x = tiny_value(code, 8, 2, 15);
    return (code & 0x7f) < 0x7c ? x : copysignf(code & 3 ? NAN : INFINITY, x);
}

static inline uint8_t float8_e5m2_from_float(float x)
{
    uint32_t sign = signbit(x) ? 0x80 : 0, size = tiny_size(x, 2, 15);
    return (uint8_t)(sign | (x != x ? 0x7e : size < 0x7c ? size : 0x7c));
}

static inline float float_from_float8_e8m0fnu(uint8_t code)
{
    uint32_t bits = code == 0xff ? 0x7fc00000 : code ? (uint32_t)code << 23 : 0x400000;
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* The nearest power of two, with ties upward. What is not positive, or too large, becomes a NaN. */
static inline uint8_t float8_e8m0fnu_from_float(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    uint32_t code = bits < 0x600000 ? 0 : (bits + 0x400000) >> 23;
    return (uint8_t)(bits == 0 || bits >= 0x7f400000 ? 0xff : code);
}

static inline float float_from_float6_e2m3fn(uint8_t code)
{
    return tiny_value(code, 6, 3, 1);
}

/* Saturates; a NaN becomes a zero of the other sign. */
static inline uint8_t float6_e2m3fn_from_float(float x)
{
    uint32_t sign = signbit(x) ? 0x20 : 0, size = tiny_size(x, 3, 1);
    return (uint8_t)(x != x ? sign ^ 0x20 : sign | (size < 0x1f ? size : 0x1f));
}

static inline float float_from_float6_e3m2fn(uint8_t code)
{
    return tiny_value(code, 6, 2, 3);
}

/* Saturates; a NaN becomes a zero of the other sign. */
static inline uint8_t float6_e3m2fn_from_float(float x)
{
    uint32_t sign = signbit(x) ? 0x20 : 0, size = tiny_size(x, 2, 3);
    return (uint8_t)(x != x ? sign ^ 0x20 : sign | (size < 0x1f ? size : 0x1f));
}

static inline float float_from_float4_e2m1fn(uint8_t code)
{
    return tiny_value(code, 4, 1, 1);
}

/* Saturates; a NaN becomes a zero of the other sign. */
static inline uint8_t float4_e2m1fn_from_float(float x)
{
    uint32_t sign = signbit(x) ? 8 : 0, size = tiny_size(x, 1, 1);
    return (uint8_t)(x != x ? sign ^ 8 : sign | (size < 7 ? size : 7));
}

static inline int8_t int8_from_int4(uint8_t code)
{
    return (int8_t)(((code & 15) ^ 8) - 8);
}

static inline uint8_t int4_from_int8(int8_t x)
{
    return (uint8_t)(x & 15);
}

static inline uint8_t uint8_from_uint4(uint8_t code)
{
    return (uint8_t)(code & 15);
}

static inline uint8_t uint4_from_uint8(uint8_t x)
{
    return (uint8_t)(x & 15);
}

static inline int8_t int8_from_int2(uint8_t code)
{
    return (int8_t)(((code & 3) ^ 2) - 2);
}

static inline uint8_t int2_from_int8(int8_t x)
{
    return (uint8_t)(x & 3);
}

static inline uint8_t uint8_from_uint2(uint8_t code)
{
    return (uint8_t)(code & 3);
}

static inline uint8_t uint2_from_uint8(uint8_t x)
{
    return (uint8_t)(x & 3);
}
