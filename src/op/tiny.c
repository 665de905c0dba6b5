#include "op/tiny.h"

#include <math.h>

#include "base/small_float.h"
#include "op/map.h"
#include "op/quantize.h"

/* Without rounding on the way, which could move a number onto a tie. */
static Node *as_wide_float(Graph *g, Node *x)
{
    DType dtype = x->type.dtype;
    bool fits = dtype == DTYPE_FLOAT32 || dtype_size(dtype) <= 2;
    return build_cast(g, x, fits ? DTYPE_FLOAT32 : DTYPE_FLOAT64);
}

Node *build_saturating_cast(Graph *g, Node *x, DType dtype)
{
    double largest = small_float_largest(dtype);
    return build_cast(g, build_clamp(g, as_wide_float(g, x), -largest, largest), dtype);
}

static Node *nearest_power(Graph *g, Node *x)
{
    return build_cast(g, build_cast(g, x, DTYPE_FLOAT8_E8M0FNU), x->type.dtype);
}

Node *build_power_of_two(Graph *g, Node *x, PowerRounding rounding, bool saturates)
{
    double largest = small_float_largest(DTYPE_FLOAT8_E8M0FNU);
    Node *size = build_unary(g, SCALAR_ABSOLUTE, as_wide_float(g, x));
    Node *held = build_clamp(g, size, 1 / largest, largest), *power = held;
    if (rounding != POWER_NEAREST) {
        Node *nearest = nearest_power(g, held);
        bool up = rounding == POWER_UP;
        Node *missed = build_binary(g, SCALAR_LESS, up ? nearest : held, up ? held : nearest);
        power =
            build_select(g, missed, build_with(g, SCALAR_MULTIPLY, nearest, up ? 2 : 0.5), nearest);
    }
    /* The least size that would round past the largest power. Up, any beyond that power does. */
    double limit = saturates ? INFINITY : largest * (rounding == POWER_DOWN ? 2 : 1.5);
    Node *fits = !saturates && rounding == POWER_UP
                     ? build_with(g, SCALAR_LESS_EQUAL, size, largest)
                     : build_with(g, SCALAR_LESS, size, limit);
    return build_cast(g, build_select(g, fits, power, build_like(g, size, NAN)),
                      DTYPE_FLOAT8_E8M0FNU);
}

/* Quantisation */

Node *build_tiny_quantize(Graph *g, Node *x, Node *scale, Node *zero, bool saturates)
{
    DType dtype = zero->type.dtype;
    zero = build_widened(g, zero);
    if (!dtype_is_float(dtype)) {
        Node *bytes = build_quantize(g, x, scale, zero, SCALAR_ROUND_EVEN);
        Range range = dtype_range(dtype);
        return build_cast(g, build_clamp(g, bytes, (double)range.low, (double)range.high), dtype);
    }
    if (!dtype_is_float(scale->type.dtype) || dtype == DTYPE_FLOAT8_E8M0FNU)
        graph_fail(g, "cannot quantise to %s with a scale of %s", dtype_name(dtype),
                   dtype_name(scale->type.dtype));
    Node *steps = build_widened(g, build_divide(g, build_cast(g, x, scale->type.dtype), scale));
    if (!constant_equals(zero, 0))
        steps = build_add(g, steps, build_cast(g, zero, steps->type.dtype));
    return saturates ? build_saturating_cast(g, steps, dtype) : build_cast(g, steps, dtype);
}

/* Whether `x` is the clamp that build_tiny_quantize makes. */
static bool is_clamped_to(const Node *x, Range range)
{
    if (!map_is(x, SCALAR_MINIMUM) || !constant_equals(x->in[1], (double)range.high))
        return false;
    return dtype_range(x->type.dtype).low == range.low ||
           (map_is(x->in[0], SCALAR_MAXIMUM) &&
            constant_equals(x->in[0]->in[1], (double)range.low));
}

/* A quantised activation stays in its bytes, where the integer pass can find it. */
static Node *as_bytes(Graph *g, Node *x)
{
    bool was_bytes = map_is(x, SCALAR_CAST) && is_clamped_to(x->in[0], dtype_range(x->type.dtype));
    return was_bytes ? build_cast(g, x->in[0], dtype_widened(x->type.dtype)) : build_widened(g, x);
}

/* Every number of a float of few exponents is a small multiple of its least. As those multiples,
 * weights can stay compressed. */
static Node *dequantized_as_multiples(Graph *g, const Tensor *weights, Node *scale)
{
    DType dtype = weights->type.dtype;
    double least = small_float_decode(dtype, 1);
    if (small_float_largest(dtype) / least > INT8_MAX)
        return NULL;
    int64_t count = type_count(weights->type);
    const uint8_t *codes = tensor_bytes(g->cx, weights);
    int8_t *multiples = NEW_ARRAY(g->cx, int8_t, count);
    for (int64_t i = 0; i < count; i++)
        multiples[i] = (int8_t)(small_float_decode(dtype, codes[i]) / least);
    Tensor bytes = tensor_view(type_with_dtype(weights->type, DTYPE_INT8), multiples);
    return build_dequantize(g, build_constant(g, bytes),
                            build_with(g, SCALAR_MULTIPLY, build_widened(g, scale), least),
                            build_integer(g, DTYPE_INT8, 0));
}

Node *build_tiny_dequantize(Graph *g, Node *x, Node *scale, Node *zero)
{
    if (zero->type.dtype != x->type.dtype || !dtype_is_float(scale->type.dtype))
        graph_fail(g, "a %s scale and a %s zero point do not fit %s", dtype_name(scale->type.dtype),
                   dtype_name(zero->type.dtype), type_text(g->cx, x->type));
    if (!dtype_is_float(x->type.dtype))
        return build_dequantize(g, as_bytes(g, x), scale, build_widened(g, zero));
    bool is_centred = constant_equals(zero, 0);
    Node *real =
        constant_of(x) && is_centred ? dequantized_as_multiples(g, constant_of(x), scale) : NULL;
    if (!real) {
        Node *steps = build_widened(g, x), *factor = build_widened(g, scale);
        steps = is_centred ? steps : build_subtract(g, steps, build_widened(g, zero));
        real = build_multiply(g, build_cast(g, steps, factor->type.dtype), factor);
    }
    return build_cast(g, real, scale->type.dtype);
}
