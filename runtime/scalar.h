/* Scalar operations that C lacks, or leaves undefined for some operands. Generated code gets only
 * the paragraphs that it calls, with T as the element type and U as an unsigned type that is at
 * least as wide as T and as int. */
#include <stdint.h>

typedef int32_t T;
typedef uint32_t U;
#define T_MIN INT32_MIN
#define T_MAX INT32_MAX

static inline T add_T(T a, T b)
{
    return (T)((U)a + (U)b);
}

static inline T subtract_T(T a, T b)
{
    return (T)((U)a - (U)b);
}

static inline T multiply_T(T a, T b)
{
    return (T)((U)a * (U)b);
}

static inline T negate_T(T a)
{
    return (T)(0 - (U)a);
}

static inline T absolute_T(T a)
{
    return a > 0 ? a : (T)(0 - (U)a);
}

static inline T divide_T(T a, T b)
{
    return b == 0 ? 0 : T_MIN != 0 && b == (T)-1 ? (T)(0 - (U)a) : (T)(a / b);
}

static inline T remainder_T(T a, T b)
{
    return b == 0 || (T_MIN != 0 && b == (T)-1) ? 0 : (T)(a % b);
}

static inline T power_T(T base, T exponent)
{
    if (exponent < 1 && exponent != 0 && base != 1 && base != (T)-1)
        return 0;
    U result = 1, factor = (U)base;
    for (U bits = (U)exponent; bits; bits >>= 1, factor *= factor)
        result *= bits & 1 ? factor : 1;
    return (T)result;
}

static inline T select_T(int condition, T if_true, T if_false)
{
    return condition ? if_true : if_false;
}

static inline T both_T(T a, T b)
{
    return a && b;
}

static inline T either_T(T a, T b)
{
    return a || b;
}

static inline T minimum_T(T a, T b)
{
    return b < a ? b : a;
}

static inline T maximum_T(T a, T b)
{
    return b > a ? b : a;
}

static inline T nan_minimum_T(T a, T b)
{
    return b < a || b != b ? b : a;
}

static inline T nan_maximum_T(T a, T b)
{
    return b > a || b != b ? b : a;
}

static inline int less_T(T a, T b)
{
    return a < b;
}

static inline int less_equal_T(T a, T b)
{
    return a <= b;
}

static inline T and_T(T a, T b)
{
    return (T)(a & b);
}

static inline T or_T(T a, T b)
{
    return (T)(a | b);
}

static inline T not_T(T a)
{
    return (T) ~(U)a;
}

static inline T shift_left_T(T a, T bits)
{
    return (U)bits < 8 * sizeof(T) ? (T)((U)a << bits) : 0;
}

static inline T shift_right_T(T a, T bits)
{
    return (U)bits < 8 * sizeof(T) ? (T)(a >> bits) : (T)(a >> (8 * sizeof(T) - 1) >> 1);
}

/* Truncates and saturates; NaN becomes 0. */
static inline T T_from_double(double x)
{
    return x >= (double)T_MAX ? T_MAX : x <= (double)T_MIN ? T_MIN : x == x ? (T)x : 0;
}

/* Truncates and saturates; NaN becomes 0. */
static inline T T_from_float(float x)
{
    return x >= (float)T_MAX ? T_MAX : x <= (float)T_MIN ? T_MIN : x == x ? (T)x : 0;
}

/* Truncates; what then lies outside the bounds, or is a NaN, becomes 0. */
static inline int truncated_or_zero_T(T x, int low, int high)
{
    return x > (T)(low - 1) && x < (T)(high + 1) ? (int)x : 0;
}

/* a * b / 2^31, with ties upward, saturating. */
static inline int32_t multiply_high(int32_t a, int32_t b)
{
    int64_t high = ((int64_t)a * b + (1 << 30)) >> 31;
    return high > INT32_MAX ? INT32_MAX : (int32_t)high;
}

/* a / 2^bits, with ties away from zero. */
static inline int32_t shift_round(int32_t a, int32_t bits)
{
    if (bits <= 0)
        return a;
    if (bits > 31)
        return bits == 32 && a == INT32_MIN ? -1 : 0;
    /* The bits that go are rounded by themselves, so that nothing needs 64 bits. */
    uint32_t half = (uint32_t)1 << (bits - 1), rest = (uint32_t)a & (2 * half - 1);
    return (a >> bits) + (int32_t)((rest + half - (a < 0)) >> bits);
}

static inline int32_t leading_zeros(int32_t a)
{
#if defined(__GNUC__) && (defined(__ARM_FEATURE_CLZ) || defined(__x86_64__))
    return a ? __builtin_clz((uint32_t)a) : 32;
#else
    uint32_t bits = (uint32_t)a;
    int32_t count = 32;
    for (int step = 16; step; step /= 2)
        if (bits >> step) {
            bits >>= step;
            count -= step;
        }
    return count - (int32_t)bits;
#endif
}
