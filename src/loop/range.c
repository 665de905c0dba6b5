#include "loop/range.h"

#include "base/integer.h"

bool range_within(Range inner, Range outer)
{
    return inner.low >= outer.low && inner.high <= outer.high;
}

static bool multiply(Range a, Range b, Range *result)
{
    *result = (Range){INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        int64_t product;
        if (__builtin_mul_overflow(corner & 1 ? a.low : a.high, corner & 2 ? b.low : b.high,
                                   &product))
            return false;
        *result = (Range){smaller(result->low, product), larger(result->high, product)};
    }
    return true;
}

static bool divide(ScalarOp op, Range a, Range b, Range *result)
{
    if (b.low <= 0)
        return false;
    if (op == SCALAR_REMAINDER)
        *result = (Range){clamped(a.low, 1 - b.high, 0), clamped(a.high, 0, b.high - 1)};
    else
        *result = (Range){smaller(a.low / b.low, a.low / b.high),
                          larger(a.high / b.low, a.high / b.high)};
    return true;
}

static Range decided(bool always, bool never)
{
    return (Range){always, !never};
}

bool range_apply(ScalarOp op, Range a, Range b, Range *result)
{
    switch ((int)op) {
    case SCALAR_ADD:
        return !__builtin_add_overflow(a.low, b.low, &result->low) &&
               !__builtin_add_overflow(a.high, b.high, &result->high);
    case SCALAR_SUBTRACT:
        return !__builtin_sub_overflow(a.low, b.high, &result->low) &&
               !__builtin_sub_overflow(a.high, b.low, &result->high);
    case SCALAR_NEGATE:
        return multiply(a, (Range){-1, -1}, result);
    case SCALAR_MULTIPLY:
        return multiply(a, b, result);
    case SCALAR_DIVIDE:
    case SCALAR_REMAINDER:
        return divide(op, a, b, result);
    case SCALAR_MINIMUM:
        *result = (Range){smaller(a.low, b.low), smaller(a.high, b.high)};
        return true;
    case SCALAR_MAXIMUM:
        *result = (Range){larger(a.low, b.low), larger(a.high, b.high)};
        return true;
    case SCALAR_EQUAL:
        *result = decided(false, a.high < b.low || b.high < a.low);
        return true;
    case SCALAR_NOT_EQUAL:
        *result = decided(a.high < b.low || b.high < a.low, false);
        return true;
    case SCALAR_LESS:
        *result = decided(a.high < b.low, a.low >= b.high);
        return true;
    case SCALAR_LESS_EQUAL:
        *result = decided(a.high <= b.low, a.low > b.high);
        return true;
    case SCALAR_SHIFT_ROUND:
        *result = (Range){divide_down(smaller(a.low, 0), b.low > 0 ? 2 : 1),
                          divide_up(larger(a.high, 0), b.low > 0 ? 2 : 1)};
        return true;
    case SCALAR_LEADING_ZEROS:
        *result = (Range){0, 32};
        return true;
    }
    return false;
}
