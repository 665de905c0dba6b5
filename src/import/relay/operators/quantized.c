/* The quantised operators other than products, each as the arithmetic that TVM lowers it to. */
#include "graph/fold.h"
#include "import/relay/operators/image.h"
#include "import/relay/operators/qnn.h"
#include "op/activation.h"
#include "op/join.h"
#include "op/quantize.h"
#include "op/reduce.h"

static const Rounding usual_rounding = {.arithmetic = DTYPE_INT64};

static Node *integer_operand(const RelayCall *call, int position)
{
    Node *x = operand(call, position);
    if (dtype_is_float(x->type.dtype) || x->type.dtype == DTYPE_BOOL)
        operand_refuse(call, position, "of an integer type");
    return x;
}

static DType narrow_dtype(const RelayCall *call, DType dtype)
{
    if (dtype == DTYPE_BOOL || dtype > DTYPE_INT32)
        attr_refuse(call, "out_dtype", "an integer type from int8 to int32");
    return dtype;
}

static Node *requantize(RelayCall *call)
{
    static const DType arithmetics[] = {DTYPE_INT64, DTYPE_INT64, DTYPE_FLOAT32, DTYPE_FLOAT64};
    Node *x = integer_operand(call, 0);
    Meaning from = qnn_meaning_at(call, 1, x->type, "axis"),
            to = qnn_meaning_at(call, 3, x->type, NULL);
    Rounding rounding = {.ties_away =
                             attr_choice(call, "rounding", "None, UPWARD, TONEAREST") == 2};
    rounding.arithmetic =
        arithmetics[attr_choice(call, "compute_dtype", "None, int64, float32, float64")];
    DType dtype = narrow_dtype(call, attr_required_dtype(call, "out_dtype"));
    Node *wide = qnn_requantized(call, qnn_noted(call, x, from), from, to, rounding);
    return qnn_noted(call, qnn_saturated(call->g, wide, dtype), to);
}

static Node *quantized(Graph *g, Node *x, Meaning to, DType dtype)
{
    Node *zero = qnn_holds(dtype, to.zero) ? build_cast(g, to.zero, dtype) : to.zero;
    Node *steps = build_quantize(g, x, checked_result_scale(g, to.scale), zero, SCALAR_ROUND_AWAY);
    return qnn_saturated(g, steps, dtype);
}

static Node *dequantized(Graph *g, Node *x, Meaning from)
{
    if (qnn_holds(x->type.dtype, from.zero))
        return build_dequantize(g, x, from.scale, build_cast(g, from.zero, x->type.dtype));
    return build_dequantize(g, build_cast(g, x, DTYPE_INT32), from.scale, from.zero);
}

/* Frontends leave weights and biases as floats under a quantize, and kernels want constants. */
static Node *settled(const RelayCall *call, Node *x, const Node *source)
{
    const Tensor *value = constant_of(source) ? fold_deeply(call->g, x, NULL) : NULL;
    return value ? build_constant(call->g, *value) : x;
}

static Node *quantize(RelayCall *call)
{
    Node *x = operand_float(call, 0);
    Meaning to = qnn_meaning_at(call, 1, x->type, "axis");
    DType dtype = narrow_dtype(call, attr_required_dtype(call, "out_dtype"));
    return qnn_noted(call, settled(call, quantized(call->g, x, to, dtype), x), to);
}

static Node *dequantize(RelayCall *call)
{
    Node *x = integer_operand(call, 0);
    Meaning from = qnn_meaning_at(call, 1, x->type, "axis");
    Node *real = dequantized(call->g, qnn_noted(call, x, from), from);
    DType dtype = attr_dtype(call, "out_dtype", DTYPE_FLOAT32);
    if (dtype != DTYPE_FLOAT32 && dtype != DTYPE_FLOAT16)
        attr_refuse(call, "out_dtype", "float32 or float16");
    if (dtype == DTYPE_FLOAT16)
        real = build_clamp(call->g, real, -65504, 65504);
    return build_cast(call->g, real, dtype);
}

/* Each operand is requantised on its own, so the output's zero point comes in twice. */
static Node *add_or_subtract(RelayCall *call)
{
    Graph *g = call->g;
    Node *a = integer_operand(call, 0), *terms[2];
    Meaning to = qnn_meaning_at(call, 6, a->type, NULL);
    for (int i = 0; i < 2; i++) {
        Node *x = integer_operand(call, i);
        Meaning from = qnn_meaning_at(call, 2 + 2 * i, x->type, i ? "rhs_axis" : "lhs_axis");
        terms[i] = qnn_requantized(call, qnn_noted(call, x, from), from, to, usual_rounding);
    }
    Node *sum = build_binary(g, (ScalarOp)call->variant, terms[0], terms[1]);
    sum = qnn_shifted(g, call->variant == SCALAR_ADD ? SCALAR_SUBTRACT : SCALAR_ADD, sum, to.zero);
    return qnn_noted(call, qnn_saturated(g, sum, a->type.dtype), to);
}

static Node *multiply(RelayCall *call)
{
    Graph *g = call->g;
    Node *a = integer_operand(call, 0), *b = integer_operand(call, 1);
    Meaning left = qnn_meaning_at(call, 2, a->type, "lhs_axis");
    Meaning right = qnn_meaning_at(call, 4, b->type, "rhs_axis");
    Meaning to = qnn_meaning_at(call, 6, a->type, NULL);
    Node *product = qnn_centred(g, qnn_noted(call, a, left), left);
    product = build_multiply(g, product, qnn_centred(g, qnn_noted(call, b, right), right));
    Meaning from = {.scale = build_multiply(g, left.scale, right.scale)};
    from.zero = build_integer(g, DTYPE_INT32, 0);
    product = qnn_requantized(call, product, from, to, usual_rounding);
    return qnn_noted(call, qnn_saturated(g, product, a->type.dtype), to);
}

static Node *concatenate(RelayCall *call)
{
    Graph *g = call->g;
    RelayTensors parts = operand_tuple(call, 0), meanings[2];
    Meaning to = qnn_meaning_at(call, 3, parts.items[0]->type, NULL);
    for (int i = 0; i < 2; i++) {
        meanings[i] = operand_tuple(call, 1 + i);
        if (meanings[i].count != parts.count)
            operand_refuse(call, 1 + i, format(call->cx, "a tuple of %d", parts.count));
    }
    for (int i = 0; i < parts.count; i++) {
        Meaning from = {.scale = build_reshape(g, meanings[0].items[i], to.scale->type)};
        from.zero = build_reshape(g, meanings[1].items[i], to.zero->type);
        Node *x = qnn_noted(call, parts.items[i], from);
        if (from.scale != to.scale || from.zero != to.zero)
            x = qnn_saturated(g, qnn_requantized(call, x, from, to, usual_rounding), x->type.dtype);
        parts.items[i] = x;
    }
    int axis = attr_axis(call, "axis", 0, parts.items[0]->type.rank);
    return qnn_noted(call, build_concat(g, parts.items, parts.count, axis), to);
}

/* The operands of the operators with one input. */
typedef struct {
    Node *x;
    Meaning from, to;
} Unary;

static Unary unary_operands(const RelayCall *call)
{
    Unary unary = {.x = integer_operand(call, 0)};
    unary.from = qnn_meaning_at(call, 1, unary.x->type, NULL);
    unary.to = qnn_meaning_at(call, 3, unary.x->type, NULL);
    (void)qnn_noted(call, unary.x, unary.from);
    return unary;
}

static Node *leaky_relu(RelayCall *call)
{
    Graph *g = call->g;
    Unary in = unary_operands(call);
    double alpha = attr_real(call, "alpha", 0.25);
    Node *kept = qnn_requantized(call, in.x, in.from, in.to, usual_rounding);
    Node *leaked = qnn_times_real(g, kept, alpha);
    leaked = build_add(g, leaked, qnn_times_real(g, in.to.zero, 1 - alpha));
    Node *negative = build_binary(g, SCALAR_LESS, build_cast(g, in.x, DTYPE_INT32), in.from.zero);
    return qnn_noted(
        call, qnn_saturated(g, build_select(g, negative, leaked, kept), in.x->type.dtype), in.to);
}

static Node *average_pool(RelayCall *call)
{
    Unary in = unary_operands(call);
    Node *image = qnn_requantized(call, relay_image(call, 2), in.from, in.to, usual_rounding);
    image = qnn_saturated(call->g, relay_average_pool(call, image), in.x->type.dtype);
    return qnn_noted(call, relay_image_result(call, image), in.to);
}

/* TVM's integer softmax: each exponential is a straight line between two powers of two. */
static Node *softmax(RelayCall *call)
{
    Graph *g = call->g;
    Unary in = unary_operands(call);
    if (in.x->type.dtype != DTYPE_INT8)
        operand_refuse(call, 0, "of type int8");
    AxisSet row = 1U << attr_axis(call, "axis", -1, in.x->type.rank);
    Node *one = build_divide(g, build_like(g, in.from.scale, 1), in.from.scale);
    one = build_cast(g, build_unary(g, SCALAR_ROUND_AWAY, one), DTYPE_INT32);
    Node *x = qnn_centred(g, in.x, in.from);
    x = build_subtract(g, x, build_reduce(g, x, SCALAR_MAXIMUM, row));
    Node *power = build_add(g, x, build_with(g, SCALAR_SHIFT_RIGHT, x, 1));
    power = build_subtract(g, power, build_with(g, SCALAR_SHIFT_RIGHT, x, 4));
    Node *whole = build_clamp(g, build_divide(g, power, build_unary(g, SCALAR_NEGATE, one)), 0, 20);
    Node *rest = build_add(g, power, build_multiply(g, whole, one));
    Node *line = build_add(g, build_with(g, SCALAR_SHIFT_RIGHT, rest, 1), one);
    Node *lift = build_subtract(g, build_reduce(g, whole, SCALAR_MAXIMUM, row), whole);
    Node *terms = build_binary(g, SCALAR_SHIFT_LEFT, line, lift);
    Node *sums = build_reduce(g, terms, SCALAR_ADD, row);
    Node *shares = build_multiply(g, build_divide(g, build_like(g, sums, 1 << 30), sums), terms);
    Meaning from = {.scale = build_real(g, DTYPE_FLOAT32, 0x1p-7)};
    from.zero = build_integer(g, DTYPE_INT32, 0);
    shares = build_with(g, SCALAR_SHIFT_RIGHT, shares, 23);
    shares = qnn_requantized(call, shares, from, in.to, usual_rounding);
    return qnn_noted(call, qnn_saturated(g, shares, DTYPE_INT8), in.to);
}

enum { HARD_SWISH = SCALAR_COUNT, RECIPROCAL_ROOT, SIGMOID };

static Node *real_function(Graph *g, int function, Node *x)
{
    if (function == SIGMOID)
        return build_sigmoid(g, x);
    if (function == HARD_SWISH) {
        Node *gate = build_clamp(g, build_with(g, SCALAR_ADD, x, 3), 0, 6);
        return build_with(g, SCALAR_DIVIDE, build_multiply(g, x, gate), 6);
    }
    if (function != RECIPROCAL_ROOT)
        return build_unary(g, (ScalarOp)function, x);
    Node *root = build_unary(g, SCALAR_SQRT, x);
    return build_divide(g, build_like(g, root, 1), root);
}

static Node *tabulated(RelayCall *call)
{
    Graph *g = call->g;
    Unary in = unary_operands(call);
    DType dtype = in.x->type.dtype;
    if (dtype_size(dtype) != 1)
        operand_refuse(call, 0, "of type int8 or uint8");
    Node *all = build_lookup_domain(g, dtype);
    Node *reals = real_function(g, call->variant, dequantized(g, all, in.from));
    Node *table = settled(call, quantized(g, reals, in.to, dtype), all);
    return qnn_noted(call, build_lookup(g, in.x, table), in.to);
}

static Node *fixed_point_multiply(RelayCall *call)
{
    int64_t multiplier = attr_required_integer(call, "multiplier");
    int64_t shift = attr_required_integer(call, "shift");
    if (multiplier < INT32_MIN || multiplier > INT32_MAX)
        attr_refuse(call, "multiplier", "an int32");
    if (shift < -32 || shift > 30)
        attr_refuse(call, "shift", "from -32 to 30");
    Graph *g = call->g;
    Node *x = integer_operand(call, 0), *factor = build_integer(g, DTYPE_INT32, multiplier);
    return build_requantize_once(g, x, factor, build_integer(g, DTYPE_INT32, shift),
                                 narrowing_to(DTYPE_INT32, 0));
}

#define SIDES "lhs_axis, rhs_axis"

const RelayOperator relay_quantized[] = {
    {"fixed_point_multiply", fixed_point_multiply, .operands = 1, "multiplier, shift"},
    {"qnn.abs", tabulated, .operands = 5, .variant = SCALAR_ABSOLUTE},
    {"qnn.add", add_or_subtract, .operands = 8, SIDES, SCALAR_ADD},
    {"qnn.avg_pool2d", average_pool, .operands = 5, RELAY_POOL ", count_include_pad"},
    {"qnn.concatenate", concatenate, .operands = 5, "axis"},
    {"qnn.dequantize", dequantize, .operands = 3, "axis, out_dtype"},
    {"qnn.erf", tabulated, .operands = 5, .variant = SCALAR_ERF},
    {"qnn.exp", tabulated, .operands = 5, .variant = SCALAR_EXP},
    {"qnn.hardswish", tabulated, .operands = 5, .variant = HARD_SWISH},
    {"qnn.leaky_relu", leaky_relu, .operands = 5, "alpha"},
    {"qnn.log", tabulated, .operands = 5, .variant = SCALAR_LOG},
    {"qnn.mul", multiply, .operands = 8, SIDES},
    {"qnn.quantize", quantize, .operands = 3, "axis, out_dtype"},
    {"qnn.requantize", requantize, .operands = 5, "axis, rounding, compute_dtype, out_dtype"},
    {"qnn.rsqrt", tabulated, .operands = 5, .variant = RECIPROCAL_ROOT},
    {"qnn.sigmoid", tabulated, .operands = 5, .variant = SIGMOID},
    {"qnn.softmax", softmax, .operands = 5, "axis"},
    {"qnn.sqrt", tabulated, .operands = 5, .variant = SCALAR_SQRT},
    {"qnn.subtract", add_or_subtract, .operands = 8, SIDES, SCALAR_SUBTRACT},
    {"qnn.tanh", tabulated, .operands = 5, .variant = SCALAR_TANH},
    {0},
};
