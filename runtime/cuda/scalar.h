/* The scalar operations that C++ lacks, or leaves undefined for some operands. */
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include <type_traits>

#define INGOT_DEVICE __device__ __forceinline__

namespace ingot {

template <class T>
constexpr bool is_half = std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>;
template <class T> constexpr bool is_real = std::is_floating_point_v<T>;
/* Arithmetic in this type wraps. */
template <class T> using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

/* A float that becomes an integer is truncated and saturated, with NaN as 0. */
template <class To, class From> INGOT_DEVICE To convert(From x)
{
    if constexpr (std::is_same_v<To, From>) {
        return x;
    } else if constexpr (is_half<From>) {
        return convert<To>(float(x));
    } else if constexpr (is_half<To>) {
        return To(std::conditional_t<std::is_same_v<From, float>, float, double>(x));
    } else if constexpr (is_real<From> && !is_real<To>) {
        constexpr To most = To(~uint64_t(0) >> (64 - 8 * sizeof(To) + std::is_signed_v<To>));
        constexpr To least = To(~most);
        return x >= From(most) ? most : x <= From(least) ? least : x == x ? To(x) : To(0);
    } else {
        return To(x);
    }
}

template <class To, class From> INGOT_DEVICE To bit_cast(From x)
{
    To result;
    memcpy(&result, &x, sizeof result);
    return result;
}

/* Keeps a mask's huge negative number finite, as a row of nothing else needs. */
template <class T> INGOT_DEVICE T convert_logit(float x)
{
    constexpr float least = std::is_same_v<T, __half> ? -65504.0f : -0x1.fep127f;
    return convert<T>(x < least ? least : x);
}

template <class T> INGOT_DEVICE uint8_t is_true(T x)
{
    return convert<std::conditional_t<is_half<T>, float, T>>(x) != 0;
}

template <class T> INGOT_DEVICE T invert(T a)
{
    return T(~a);
}

template <class T> INGOT_DEVICE T add(T a, T b)
{
    return T(Bits<T>(a) + Bits<T>(b));
}

template <class T> INGOT_DEVICE T subtract(T a, T b)
{
    return T(Bits<T>(a) - Bits<T>(b));
}

template <class T> INGOT_DEVICE T multiply(T a, T b)
{
    return T(Bits<T>(a) * Bits<T>(b));
}

template <class T> INGOT_DEVICE T negate(T a)
{
    if constexpr (is_real<T>)
        return -a;
    else
        return subtract(T(0), a);
}

template <class T> INGOT_DEVICE T absolute(T a)
{
    if constexpr (is_real<T>)
        return fabs(a);
    else
        return a > 0 ? a : negate(a);
}

template <class T> INGOT_DEVICE bool is_minus_one(T a)
{
    return std::is_signed_v<T> && a == T(-1);
}

template <class T> INGOT_DEVICE T divide(T a, T b)
{
    return b == 0 ? T(0) : is_minus_one(b) ? negate(a) : T(a / b);
}

template <class T> INGOT_DEVICE T remainder(T a, T b)
{
    if constexpr (is_real<T>)
        return fmod(a, b);
    else
        return b == 0 || is_minus_one(b) ? T(0) : T(a % b);
}

template <class T> INGOT_DEVICE T power(T base, T exponent)
{
    if constexpr (is_real<T>) {
        return pow(base, exponent);
    } else {
        if (exponent < 1 && exponent != 0 && base != 1 && !is_minus_one(base))
            return 0;
        Bits<T> result = 1, factor = base;
        for (Bits<T> bits = exponent; bits; bits >>= 1, factor *= factor)
            result *= bits & 1 ? factor : 1;
        return T(result);
    }
}

/* These two pass a NaN on. */
template <class T> INGOT_DEVICE T minimum(T a, T b)
{
    if constexpr (std::is_same_v<T, float>)
        asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    else if (b < a || b != b)
        a = b;
    return a;
}

template <class T> INGOT_DEVICE T maximum(T a, T b)
{
    if constexpr (std::is_same_v<T, float>)
        asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    else if (b > a || b != b)
        a = b;
    return a;
}

template <class T> INGOT_DEVICE T shift_left(T a, T bits)
{
    return Bits<T>(bits) < 8 * sizeof(T) ? T(Bits<T>(a) << bits) : T(0);
}

template <class T> INGOT_DEVICE T shift_right(T a, T bits)
{
    return Bits<T>(bits) < 8 * sizeof(T) ? T(a >> bits) : T(a >> (8 * sizeof(T) - 1) >> 1);
}

/* a * b / 2^31, with ties upward, saturating. */
template <class T> INGOT_DEVICE T multiply_high(T a, T b)
{
    return T(minimum<int64_t>((int64_t(a) * b + (1 << 30)) >> 31, INT32_MAX));
}

/* a / 2^bits, with ties away from zero. */
template <class T> INGOT_DEVICE T shift_round(T a, T bits)
{
    bits = minimum<T>(bits, 62);
    return bits <= 0 ? a : T((a + (int64_t(1) << (bits - 1)) - (a < 0)) >> bits);
}

template <class T> INGOT_DEVICE T leading_zeros(T a)
{
    return __clz(a);
}

/* For epilogues, whose operands have been through the tensor cores: each of these is some hundred
 * times more exact than those, and has no slow path to call. */
namespace quick {

INGOT_DEVICE float divide(float a, float b)
{
    asm("div.full.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

INGOT_DEVICE float sqrt(float x)
{
    asm("sqrt.approx.f32 %0, %0;" : "+f"(x));
    return x;
}

INGOT_DEVICE float exp2(float x)
{
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

INGOT_DEVICE float exp(float x)
{
    return exp2(x * 1.44269504f);
}

/* 1 - 2^p(|x|), where p is fitted to log2(erfc) and falls for ever. The error is below 1e-6. */
INGOT_DEVICE float erf(float x)
{
    float t = fabsf(x);
    float p =
        (((-0.0029441572f * t + 0.02959004f) * t - 0.14866563f) * t - 0.91850937f) * t - 1.627889f;
    return copysignf(1 - exp2(p * t), x);
}

} // namespace quick
} // namespace ingot
