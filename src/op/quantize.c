#include "op/quantize.h"

#include <inttypes.h>
#include <math.h>

#include "base/allowance.h"
#include "graph/lower.h"
#include "graph/replaceable.h"
#include "op/gather.h"
#include "op/gradient.h"
#include "op/map.h"
#include "op/tiny.h"
#include "op/view.h"

Narrowing narrowing_to(DType dtype, int64_t zero)
{
    return (Narrowing){dtype, zero, dtype_range(dtype).low, dtype_range(dtype).high};
}

const Narrowing *narrowing_of(const Node *node)
{
    return node->attributes;
}

static Type narrowed_type(Context *cx, const Node *node)
{
    const Narrowing *to = narrowing_of(node);
    DType dtype = (DType)to->dtype;
    Range range = dtype_range(dtype);
    if (dtype > DTYPE_INT32 || to->zero < range.low || to->zero > range.high ||
        to->low < range.low || to->high > range.high || to->low > to->high)
        fail_at(cx, node->origin,
                "a zero point of %" PRId64 " and a range of %" PRId64 " to %" PRId64
                " do not fit %s",
                to->zero, to->low, to->high, dtype_name(dtype));
    return type_with_dtype(infer_broadcast(cx, node, 0), dtype);
}

static void narrowing_describe(Text *text, const Node *node)
{
    const Narrowing *to = narrowing_of(node);
    text_print(text, "zero=%" PRId64 " low=%" PRId64 " high=%" PRId64, to->zero, to->low, to->high);
}

/* Requantize */

bool requantize_is_float(const Node *node)
{
    return node->input_count == 2;
}

static Type requantize_infer(Context *cx, const Node *node)
{
    if (node->in[0]->type.dtype != DTYPE_INT32 ||
        node->in[1]->type.dtype != (requantize_is_float(node) ? DTYPE_FLOAT32 : DTYPE_INT32))
        fail_at(cx, node->origin, "cannot requantise %s by %s", dtype_name(node->in[0]->type.dtype),
                dtype_name(node->in[1]->type.dtype));
    return narrowed_type(cx, node);
}

static Expr *rescale_fixed(Lowering *lw, Expr *x, Expr *multiplier, Expr *shift)
{
    Context *cx = lw->cx;
    Expr *left = expr_with(cx, SCALAR_MAXIMUM, shift, 0);
    Expr *negated = expr_binary(cx, SCALAR_SUBTRACT, index_literal(cx, 0), shift);
    x = expr_binary(cx, SCALAR_MULTIPLY_HIGH, expr_binary(cx, SCALAR_SHIFT_LEFT, x, left),
                    multiplier);
    return expr_binary(cx, SCALAR_SHIFT_ROUND, x, expr_with(cx, SCALAR_MAXIMUM, negated, 0));
}

static Expr *rescale_once(Context *cx, Expr *x, Expr *multiplier, Expr *shift)
{
    shift = expr_binary(cx, SCALAR_SUBTRACT, index_literal(cx, 30), expr_clamp(cx, shift, -32, 30));
    x = expr_cast(cx, x, DTYPE_INT64);
    x = expr_binary(cx, SCALAR_MULTIPLY, x, expr_cast(cx, multiplier, DTYPE_INT64));
    Expr *halves = expr_binary(cx, SCALAR_SHIFT_RIGHT, x, expr_cast(cx, shift, DTYPE_INT64));
    x = expr_with(cx, SCALAR_SHIFT_RIGHT, expr_with(cx, SCALAR_ADD, halves, 1), 1);
    return expr_cast(cx, x, DTYPE_INT32);
}

static Expr *rescale_float(Context *cx, Expr *x, Expr *scale)
{
    x = expr_binary(cx, SCALAR_MULTIPLY, expr_cast(cx, x, DTYPE_FLOAT32), scale);
    return expr_cast(cx, expr_apply(cx, SCALAR_ROUND_EVEN, &x), DTYPE_INT32);
}

static Expr *narrow_by_numbers(Lowering *lw, Expr *x, const Narrowing *to)
{
    Context *cx = lw->cx;
    DType dtype = (DType)to->dtype;
    Expr *zero = lower_attribute(lw, &to->zero, dtype);
    Expr *low = lower_attribute(lw, &to->low, dtype), *high = lower_attribute(lw, &to->high, dtype);
    bool is_narrow = dtype != DTYPE_INT32;
    if (is_narrow) {
        low = expr_binary(cx, SCALAR_SUBTRACT, low, zero);
        high = expr_binary(cx, SCALAR_SUBTRACT, high, zero);
    } else {
        x = expr_binary(cx, SCALAR_ADD, x, zero);
    }
    x = expr_binary(cx, SCALAR_MINIMUM, expr_binary(cx, SCALAR_MAXIMUM, x, low), high);
    return is_narrow ? expr_cast(cx, expr_binary(cx, SCALAR_ADD, x, zero), dtype) : x;
}

static Expr *requantize_element(Lowering *lw, const Node *node, Index at)
{
    Context *cx = lw->cx;
    const Narrowing *to = narrowing_of(node);
    Expr *x = lower_read_broadcast(lw, node->in[0], at);
    Expr *scale = lower_read_broadcast(lw, node->in[1], at);
    if (requantize_is_float(node))
        x = rescale_float(cx, x, scale);
    else if (node->op == &op_requantize_once)
        x = rescale_once(cx, x, scale, lower_read_broadcast(lw, node->in[2], at));
    else
        x = rescale_fixed(lw, x, scale, lower_read_broadcast(lw, node->in[2], at));
    /* Only TVM gives an int32 a zero point. */
    if (lw->read_number && (node->type.dtype != DTYPE_INT32 || node->op == &op_requantize_once))
        return narrow_by_numbers(lw, lower_let(lw, "scaled", x), to);
    /* Clamping before the zero point is added keeps a narrow result from wrapping. */
    if (node->type.dtype == DTYPE_INT32)
        return expr_clamp(cx, expr_with(cx, SCALAR_ADD, x, to->zero), to->low, to->high);
    x = expr_clamp(cx, lower_let(lw, "scaled", x), to->low - to->zero, to->high - to->zero);
    return expr_cast(cx, expr_with(cx, SCALAR_ADD, x, to->zero), node->type.dtype);
}

const Operator op_requantize = {
    .name = "requantize",
    .kind = KIND_ELEMENTWISE,
    .attribute_size = sizeof(Narrowing),
    .infer = requantize_infer,
    .element = requantize_element,
    .access = access_elementwise,
    .gradient = requantize_gradient,
    .describe = narrowing_describe,
};

/* An operator of its own, so that no kernel can mistake it for the other. */
const Operator op_requantize_once = {
    .name = "requantize_once",
    .kind = KIND_ELEMENTWISE,
    .attribute_size = sizeof(Narrowing),
    .infer = requantize_infer,
    .element = requantize_element,
    .access = access_elementwise,
    .gradient = requantize_gradient,
    .describe = narrowing_describe,
};

static Node *add_aligned(Graph *g, const Operator *op, Node **in, int count, const void *attributes)
{
    align_to_broadcast(g, in, count);
    return graph_add(g, (Node){.op = op, .input_count = count, .in = in, .attributes = attributes});
}

/* All that follows the value is its scales and zero points. That of sums is 0 in any training. */
static Node *add_scaled(Graph *g, const Operator *op, Node **in, int count, const void *attributes)
{
    for (int i = 0; i < (op == &op_dequantize ? count - 1 : count); i++)
        in[i] = build_replaceable(g, in[i]);
    return add_aligned(g, op, in, count, attributes);
}

Node *build_requantize(Graph *g, Node *x, const FixedScale *scales, int64_t count, Narrowing to)
{
    int32_t *multipliers = NEW_ARRAY(g->cx, int32_t, count);
    int32_t *shifts = NEW_ARRAY(g->cx, int32_t, count);
    for (int64_t i = 0; i < count; i++) {
        multipliers[i] = scales[i].multiplier;
        shifts[i] = scales[i].shift;
    }
    Type type = count == 1 ? type_scalar(DTYPE_INT32) : TYPE(DTYPE_INT32, count);
    Node *in[3] = {x};
    in[1] = build_constant(g, tensor_view(type, multipliers));
    in[2] = build_constant(g, tensor_view(type, shifts));
    return add_scaled(g, &op_requantize, in, 3, &to);
}

Node *build_requantize_float(Graph *g, Node *x, Node *scale, Narrowing to)
{
    return add_scaled(g, &op_requantize, (Node *[]){x, scale}, 2, &to);
}

Node *build_requantize_once(Graph *g, Node *x, Node *multipliers, Node *shifts, Narrowing to)
{
    return add_scaled(g, &op_requantize_once, (Node *[]){x, multipliers, shifts}, 3, &to);
}

double requantize_factor(const Node *node, int64_t channel)
{
    const Tensor *scales = constant_of(node->in[1]);
    int64_t at = channel % type_count(scales->type);
    if (requantize_is_float(node))
        return tensor_real(scales, at);
    return fixed_real((FixedScale){(int32_t)tensor_integer(scales, at),
                                   (int32_t)tensor_integer(constant_of(node->in[2]), at)});
}

Node *build_requantize_factor(Graph *g, const Node *node)
{
    if (requantize_is_float(node))
        return node->in[1];
    if (!constant_of(node->in[1]) || !constant_of(node->in[2]) ||
        !type_same_shape(node->in[1]->type, node->in[2]->type))
        return NULL;
    Type type = type_with_dtype(node->in[1]->type, DTYPE_FLOAT32);
    float *factors = NEW_ARRAY(g->cx, float, type_count(type));
    for (int64_t i = 0; i < type_count(type); i++)
        factors[i] = (float)requantize_factor(node, i);
    return build_constant(g, tensor_view(type, factors));
}

static _Noreturn void refuse_scale(Graph *g, double scale)
{
    graph_fail(g, "it has a scale of %g\n  help: quantise the model again", scale);
}

Node *checked_scale(Graph *g, Node *scale)
{
    if (!constant_of(scale))
        return scale;
    Tensor values = tensor_distinct(constant_of(scale));
    for (int64_t i = 0, count = type_count(values.type); i < count; i++)
        if (!isfinite(tensor_real(&values, i)))
            refuse_scale(g, tensor_real(&values, i));
    return scale;
}

Node *checked_result_scale(Graph *g, Node *scale)
{
    if (constant_equals(scale, 0))
        refuse_scale(g, 0);
    return checked_scale(g, scale);
}

void note_scale(Graph *g, Node *integers, const Node *scale)
{
    Value value;
    if (dtype_is_float(scale->type.dtype) && constant_is_uniform(scale, &value))
        graph_note_scale(g, integers, value.real);
}

/* Quantize and dequantize are composites so that a pass can find the pairs around an operator. */

static Type conversion_type(Context *cx, const Node *node, DType integer, DType result)
{
    if (!dtype_is_float(node->in[1]->type.dtype) || dtype_is_float(integer) ||
        node->in[2]->type.dtype != integer)
        fail_at(cx, node->origin, "a %s scale and a %s zero point do not fit %s",
                dtype_name(node->in[1]->type.dtype), dtype_name(node->in[2]->type.dtype),
                type_text(cx, node->in[0]->type));
    return type_with_dtype(infer_broadcast(cx, node, 0), result);
}

static Type quantize_infer(Context *cx, const Node *node)
{
    return conversion_type(cx, node, node->in[2]->type.dtype, node->in[2]->type.dtype);
}

static Node *quantize_decompose(Graph *g, const Node *node, Node *const *in)
{
    Node *steps = build_divide(g, build_cast(g, in[0], in[1]->type.dtype), in[1]);
    steps = build_unary(g, *(const ScalarOp *)node->attributes, build_widened(g, steps));
    Node *shifted = build_add(g, steps, build_cast(g, in[2], steps->type.dtype));
    return build_cast(g, shifted, node->type.dtype);
}

const Operator op_quantize = {
    .name = "quantize",
    .kind = KIND_COMPOSITE,
    .attribute_size = sizeof(ScalarOp),
    .infer = quantize_infer,
    .decompose = quantize_decompose,
    .access = access_elementwise,
    .gradient = quantize_gradient,
};

Node *build_quantize(Graph *g, Node *x, Node *scale, Node *zero, ScalarOp rounding)
{
    Node *node = add_scaled(g, &op_quantize, (Node *[]){x, scale, zero}, 3, &rounding);
    note_scale(g, node, scale);
    return node;
}

static Type dequantize_infer(Context *cx, const Node *node)
{
    return conversion_type(cx, node, node->in[0]->type.dtype, node->in[1]->type.dtype);
}

Node *build_dequantized_constant(Graph *g, Node *const *in, Type shape)
{
    enum { VALUES, SCALES, ZEROS, OPERANDS };
    const Tensor *operands[OPERANDS];
    for (int i = 0; i < OPERANDS; i++)
        operands[i] = constant_of(build_broadcast(g, in[i], shape));
    float *reals = NEW_ARRAY(g->cx, float, type_count(shape));
    for (int64_t at = 0, count = type_count(shape); at < count;) {
        TensorRow rows[OPERANDS];
        for (int i = 0; i < OPERANDS; i++)
            rows[i] = tensor_row(operands[i], at);
        for (int64_t i = 0; i < rows[VALUES].length; i++) {
            int64_t steps = row_value(rows[VALUES], i).integer - row_value(rows[ZEROS], i).integer;
            reals[at++] = (float)steps * (float)row_value(rows[SCALES], i).real;
        }
    }
    Dequantized source = {reals, *operands[VALUES], *operands[SCALES], *operands[ZEROS]};
    Tensor result = tensor_view(type_with_dtype(shape, DTYPE_FLOAT32), reals);
    result.dequantized = duplicate(g->cx, &source, sizeof source);
    return build_constant(g, result);
}

static Node *dequantize_decompose(Graph *g, const Node *node, Node *const *in)
{
    bool is_weight = constant_of(in[0]) && constant_of(in[1]) && constant_of(in[2]) &&
                     dtype_size(in[0]->type.dtype) <= 2 && node->type.dtype == DTYPE_FLOAT32;
    if (is_weight && allowance_spend_folding(g->cx, type_count(node->type)))
        return build_dequantized_constant(g, in, node->type);
    Node *steps = build_cast(g, in[0], DTYPE_INT32);
    if (!constant_always_equals(g->cx, in[2], 0))
        steps = build_subtract(g, steps, build_cast(g, in[2], DTYPE_INT32));
    Node *scale = build_widened(g, in[1]);
    Node *real = build_multiply(g, build_cast(g, steps, scale->type.dtype), scale);
    return build_broadcast(g, build_cast(g, real, node->type.dtype), node->type);
}

const Operator op_dequantize = {
    .name = "dequantize",
    .kind = KIND_COMPOSITE,
    .infer = dequantize_infer,
    .decompose = dequantize_decompose,
    .access = access_elementwise,
    .gradient = dequantize_gradient,
};

Node *build_dequantize(Graph *g, Node *x, Node *scale, Node *zero)
{
    if (dtype_is_tiny(x->type.dtype))
        return build_tiny_dequantize(g, x, scale, zero);
    note_scale(g, x, scale);
    return add_scaled(g, &op_dequantize, (Node *[]){x, scale, zero}, 3, NULL);
}

bool conversion_is_per_tensor(const Node *node, Quantization *quantization)
{
    Value scale, zero;
    if (!constant_is_uniform(node->in[1], &scale) || !constant_is_uniform(node->in[2], &zero))
        return false;
    *quantization = (Quantization){scale.real, zero.integer};
    return true;
}

/* Rescaled add */

const RescaledAdd *rescaled_add_of(const Node *node)
{
    return node->attributes;
}

static Node *rescaled_add_decompose(Graph *g, const Node *node, Node *const *in)
{
    const RescaledAdd *add = rescaled_add_of(node);
    Node *terms[2];
    for (int i = 0; i < 2; i++) {
        Node *x = build_cast(g, in[i], DTYPE_INT32);
        x = build_with_replaceable(g, SCALAR_SUBTRACT, x, (double)add->zeros[i]);
        x = build_with(g, SCALAR_MULTIPLY, x, (double)(INT64_C(1) << add->headroom));
        terms[i] = build_requantize(g, x, &add->scales[i], 1, narrowing_to(DTYPE_INT32, 0));
    }
    Node *sum = build_binary(g, add->subtract ? SCALAR_SUBTRACT : SCALAR_ADD, terms[0], terms[1]);
    return build_requantize(g, sum, &add->output_scale, 1, add->to);
}

const Operator op_rescaled_add = {
    .name = "rescaled_add",
    .kind = KIND_COMPOSITE,
    .attribute_size = sizeof(RescaledAdd),
    .infer = narrowed_type,
    .decompose = rescaled_add_decompose,
    .access = access_elementwise,
    .gradient = rescaled_add_gradient,
    .describe = narrowing_describe,
};

Node *build_rescaled_add(Graph *g, Node *a, Node *b, RescaledAdd add)
{
    return add_aligned(g, &op_rescaled_add, (Node *[]){a, b}, 2, &add);
}

Node *build_lookup(Graph *g, Node *x, Node *table)
{
    double least = (double)dtype_range(x->type.dtype).low;
    Node *position = build_with(g, SCALAR_SUBTRACT, build_cast(g, x, DTYPE_INT32), least);
    return build_gather(g, table, &position);
}

Node *build_lookup_domain(Graph *g, DType dtype)
{
    Range values = dtype_range(dtype);
    Node *positions = build_iota(g, 1, 0, values.high - values.low + 1);
    return build_with(g, SCALAR_ADD, positions, (double)values.low);
}
