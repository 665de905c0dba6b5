/* Changes of element type and scale. */
#include <math.h>

#include "import/tflite/fixed_math.h"
#include "import/tflite/weights.h"
#include "op/agree.h"
#include "op/bit_cast.h"
#include "op/reduce.h"

static Node *convert_quantize(Step *step)
{
    Graph *g = step->g;
    Node *x = step_input(step, 0);
    if (dtype_is_float(x->type.dtype)) {
        const ModelTensor *output = step_output_tensor(step, 0);
        Node *scales = checked_result_scale(g, affine_scales(g, output, x->type));
        return build_quantize(g, x, scales, affine_zeros(g, output, x->type), SCALAR_ROUND_AWAY);
    }
    double ratio = (double)step_input_affine(step, 0).scale / step_output_affine(step).scale;
    Narrowing to = step_narrowing(step, FUSED_NONE);
    if (ratio == 1)
        return build_narrow(g, step_centred_input(step, 0), to);
    FixedScale scale = step_fixed_scale(step, ratio);
    return build_requantize(g, step_centred_input(step, 0), &scale, 1, to);
}

static Node *convert_dequantize(Step *step)
{
    Graph *g = step->g;
    Node *x = step_input(step, 0);
    const ModelTensor *input = step_input_tensor(step, 0);
    if (dtype_is_float(x->type.dtype))
        return build_widened(g, x);
    if (!step_is_quantized(step, 0))
        graph_fail(g, "its input %s is not quantised", type_text(g->cx, x->type));
    if (constant_of(x))
        return weights_dequantized(g, input, constant_of(x));
    Node *scales = affine_scales(g, input, x->type);
    return build_dequantize(g, x, scales, affine_zeros(g, input, x->type));
}

static Node *convert_cast(Step *step)
{
    return build_cast(step->g, step_input(step, 0), step_output_dtype(step));
}

static DType unsigned_twin(DType dtype)
{
    static const DType by_size[] = {
        [1] = DTYPE_UINT8, [2] = DTYPE_UINT16, [4] = DTYPE_UINT32, [8] = DTYPE_UINT64};
    return by_size[dtype_size(dtype)];
}

/* The bit at which each part of a `whole` starts. The least significant part comes first. */
static Node *part_shifts(Graph *g, DType whole, DType part)
{
    Node *positions = build_iota(g, 1, 0, dtype_bits(whole) / dtype_bits(part));
    return build_cast(g, build_with(g, SCALAR_MULTIPLY, positions, dtype_bits(part)), whole);
}

static Node *split_words(Graph *g, Node *words, DType part)
{
    Node *shifts = part_shifts(g, words->type.dtype, part);
    words = build_unsqueeze(g, words, -1);
    return build_cast(g, build_binary(g, SCALAR_SHIFT_RIGHT, words, shifts), part);
}

static Node *join_parts(Graph *g, Node *parts, DType whole)
{
    Node *shifts = part_shifts(g, whole, parts->type.dtype);
    int last = checked_axis(g, -1, parts->type.rank), count = (int)shifts->type.dims[0];
    graph_require_equal(g, parts->type.dims[last], count,
                        format(g->cx, "its input's last axis should have %d elements", count));
    parts = build_same_shape(g, parts, type_with_dim(parts->type, last, count));
    Node *shifted = build_binary(g, SCALAR_SHIFT_LEFT, build_cast(g, parts, whole), shifts);
    return build_squeeze(g, build_reduce(g, shifted, SCALAR_ADD, 1U << last), 1U << last);
}

/* A narrower type adds a last axis, and a wider one uses it up. */
static Node *convert_bit_cast(Step *step)
{
    Graph *g = step->g;
    Node *x = step_input(step, 0);
    DType from = x->type.dtype, to = step_output_dtype(step);
    if (model_narrow_bits(step_input_tensor(step, 0)) ||
        model_narrow_bits(step_output_tensor(step, 0)))
        step_refuse_option(step, "a type of fewer than 8 bits");
    if (dtype_size(to) < dtype_size(from))
        x = split_words(g, build_bit_cast(g, x, unsigned_twin(from)), unsigned_twin(to));
    else if (dtype_size(to) > dtype_size(from))
        x = join_parts(g, build_bit_cast(g, x, unsigned_twin(from)), unsigned_twin(to));
    return build_bit_cast(g, x, to);
}

/* Rounds floats to evenly spaced levels. Their range moves a little, so that 0 is one of them. */
static Node *convert_fake_quantize(Step *step)
{
    enum { LEAST, MOST, BITS, IS_NARROW };
    Graph *g = step->g;
    float least = step_option_float(step, LEAST), most = step_option_float(step, MOST);
    int64_t bits = step_option_int(step, BITS);
    if (bits < 2 || bits > 16 || !(least < most) || !isfinite(most - least))
        graph_fail(g, "it needs 2 to 16 bits, and a finite range that is not empty");
    float first = step_option_byte(step, IS_NARROW) ? 1 : 0, last = (float)((1 << bits) - 1);
    float scale = (most - least) / (last - first);
    float zero = roundf(fminf(fmaxf(first - least / scale, first), last));
    least = (first - zero) * scale;
    Node *x = build_clamp(g, step_plain_input(step, 0), least, (last - zero) * scale);
    x = build_with(g, SCALAR_MULTIPLY, build_with(g, SCALAR_SUBTRACT, x, least), 1 / scale);
    x = build_with(g, SCALAR_MULTIPLY, build_unary(g, SCALAR_ROUND_AWAY, x), scale);
    return build_with(g, SCALAR_ADD, x, least);
}

/* Reading a sparse tensor has put its zeros back. */
static Node *convert_densify(Step *step)
{
    return step_input(step, 0);
}

enum { OPTIONS_CAST = OPTIONS(37, 2), OPTIONS_FAKE_QUANT = OPTIONS(58, 4) };

const Builtin tflite_conversions[] = {
    {"QUANTIZE", convert_quantize, 0, NO_OPTIONS, .any_size = true},
    {"DEQUANTIZE", convert_dequantize, 0, NO_OPTIONS, .any_size = true},
    {"CAST", convert_cast, 0, OPTIONS_CAST, .any_size = true},
    {"BITCAST", convert_bit_cast, 0, NO_OPTIONS, .any_size = true},
    {"FAKE_QUANT", convert_fake_quantize, 0, OPTIONS_FAKE_QUANT, .any_size = true},
    {"DENSIFY", convert_densify, 0, NO_OPTIONS, .any_size = true},
    {0},
};
