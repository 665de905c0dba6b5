#include "op/map.h"

#include "graph/lower.h"
#include "graph/replaceable.h"
#include "op/agree.h"
#include "op/gradient.h"
#include "op/rounded_sizes.h"
#include "op/view.h"

ScalarOp map_operation(const Node *node)
{
    return *(const ScalarOp *)node->attributes;
}

bool map_is(const Node *node, ScalarOp op)
{
    return node->op == &op_map && map_operation(node) == op;
}

static Type map_infer(Context *cx, const Node *node)
{
    ScalarOp op = map_operation(node);
    DType dtype = node->in[node->input_count - 1]->type.dtype;
    for (int i = 0; i < node->input_count; i++) {
        DType wanted = op == SCALAR_SELECT && i == 0 ? DTYPE_BOOL : dtype;
        if (node->in[i]->type.dtype != wanted)
            fail_at(cx, node->origin, "an operand of '%s' is %s but should be %s", scalar_name(op),
                    dtype_name(node->in[i]->type.dtype), dtype_name(wanted));
    }
    if (!scalar_accepts(op, dtype))
        fail_at(cx, node->origin, "'%s' is not defined for %s", scalar_name(op), dtype_name(dtype));
    if (op == SCALAR_CAST)
        dtype = node->type.dtype;
    return type_with_dtype(infer_broadcast(cx, node, 0),
                           scalar_is_comparison(op) ? DTYPE_BOOL : dtype);
}

static Expr *map_element(Lowering *lw, const Node *node, Index at)
{
    Expr *operands[MAX_SCALAR_ARITY] = {0};
    for (int i = 0; i < node->input_count; i++)
        operands[i] = lower_read_broadcast(lw, node->in[i], at);
    if (map_is(node, SCALAR_CAST))
        return expr_cast(lw->cx, operands[0], node->type.dtype);
    return expr_apply(lw->cx, map_operation(node), operands);
}

static void map_describe(Text *text, const Node *node)
{
    text_add(text, scalar_name(map_operation(node)));
}

const Operator op_map = {
    .name = "map",
    .kind = KIND_ELEMENTWISE,
    .attribute_size = sizeof(ScalarOp),
    .infer = map_infer,
    .element = map_element,
    .access = access_elementwise,
    .gradient = map_gradient,
    .describe = map_describe,
};

void align_ranks(Graph *g, Node **nodes, int count)
{
    int rank = 0;
    for (int i = 0; i < count; i++)
        rank = nodes[i]->type.rank > rank ? nodes[i]->type.rank : rank;
    for (int i = 0; i < count; i++)
        nodes[i] = build_with_rank(g, nodes[i], rank);
}

void align_to_broadcast(Graph *g, Node **nodes, int count)
{
    align_ranks(g, nodes, count);
    agree_to_broadcast(g, nodes, count, nodes[0]->type.rank);
}

static Node *add_map(Graph *g, ScalarOp op, DType dtype, Node **in, int count)
{
    align_to_broadcast(g, in, count);
    Node *node = graph_add(g, (Node){.op = &op_map,
                                     .type = {.dtype = dtype},
                                     .input_count = count,
                                     .in = in,
                                     .attributes = &op});
    return fold_rounded_sizes(g, node);
}

/* Far quicker than folding, and as with floats, what a broadcast repeats is stored once. */
static Node *widened_constant(Graph *g, const Tensor *stored)
{
    DType dtype = stored->type.dtype;
    if (dtype_is_float(dtype))
        return build_constant(g, tensor_widened(stored));
    Tensor distinct = tensor_distinct(stored);
    int64_t count = type_count(distinct.type);
    const uint8_t *codes = tensor_bytes(g->cx, &distinct);
    int8_t *values = NEW_ARRAY(g->cx, int8_t, count);
    int mask = (1 << dtype_bits(dtype)) - 1, sign = (int)-dtype_range(dtype).low;
    for (int64_t i = 0; i < count; i++)
        values[i] = (int8_t)(((codes[i] & mask) ^ sign) - sign);
    Tensor bytes = tensor_view(type_with_dtype(distinct.type, dtype_widened(dtype)), values);
    return build_broadcast(g, build_constant(g, bytes), stored->type);
}

Node *build_cast(Graph *g, Node *x, DType dtype)
{
    if (x->type.dtype == dtype)
        return x;
    if (constant_of(x) && !type_varies(x->type) && dtype_widened(x->type.dtype) == dtype)
        return widened_constant(g, constant_of(x));
    return add_map(g, SCALAR_CAST, dtype, &x, 1);
}

Node *build_widened(Graph *g, Node *x)
{
    return build_cast(g, x, dtype_widened(x->type.dtype));
}

static Node *build_arithmetic(Graph *g, ScalarOp op, Node **in, int count)
{
    DType dtype = in[0]->type.dtype;
    if (!dtype_is_storage(dtype) || in[count - 1]->type.dtype != dtype)
        return add_map(g, op, dtype, in, count);
    for (int i = 0; i < count; i++)
        in[i] = build_widened(g, in[i]);
    Node *wide = add_map(g, op, dtype, in, count);
    return scalar_is_comparison(op) ? wide : build_cast(g, wide, dtype);
}

Node *build_unary(Graph *g, ScalarOp op, Node *x)
{
    return build_arithmetic(g, op, &x, 1);
}

Node *build_binary(Graph *g, ScalarOp op, Node *a, Node *b)
{
    return build_arithmetic(g, op, (Node *[]){a, b}, 2);
}

Node *build_select(Graph *g, Node *condition, Node *if_true, Node *if_false)
{
    Node *in[] = {condition, if_true, if_false};
    return add_map(g, SCALAR_SELECT, if_true->type.dtype, in, COUNT(in));
}

Node *build_add(Graph *g, Node *a, Node *b)
{
    return build_binary(g, SCALAR_ADD, a, b);
}

Node *build_subtract(Graph *g, Node *a, Node *b)
{
    return build_binary(g, SCALAR_SUBTRACT, a, b);
}

Node *build_multiply(Graph *g, Node *a, Node *b)
{
    return build_binary(g, SCALAR_MULTIPLY, a, b);
}

Node *build_divide(Graph *g, Node *a, Node *b)
{
    return build_binary(g, SCALAR_DIVIDE, a, b);
}

Node *build_like(Graph *g, const Node *like, double real)
{
    return build_real(g, like->type.dtype, real);
}

Node *build_with(Graph *g, ScalarOp op, Node *x, double real)
{
    return build_binary(g, op, x, build_like(g, x, real));
}

Node *build_with_replaceable(Graph *g, ScalarOp op, Node *x, double real)
{
    return build_binary(g, op, x, build_replaceable(g, build_like(g, x, real)));
}

Node *build_with_size(Graph *g, ScalarOp op, Node *x, Size size)
{
    if (!size_varies(size))
        return build_with(g, op, x, (double)size);
    return build_binary(g, op, x, build_cast(g, build_size(g, DTYPE_INT32, size), x->type.dtype));
}

Node *build_clamp(Graph *g, Node *x, double low, double high)
{
    DType dtype = x->type.dtype;
    if (low > value_real(scalar_identity(SCALAR_MAXIMUM, dtype), dtype))
        x = build_with(g, SCALAR_MAXIMUM, x, low);
    if (high < value_real(scalar_identity(SCALAR_MINIMUM, dtype), dtype))
        x = build_with(g, SCALAR_MINIMUM, x, high);
    return x;
}

Node *build_replaceable_clamp(Graph *g, Node *x, double low, double high)
{
    if (!g->cx->replaces_weights)
        return build_clamp(g, x, low, high);
    x = build_with_replaceable(g, SCALAR_MAXIMUM, x, low);
    return build_with_replaceable(g, SCALAR_MINIMUM, x, high);
}

/* Where truncating division lands one above the floor. */
static Node *truncation_rounds_up(Graph *g, Node *remainder, Node *divisor)
{
    Node *remainder_negative = build_with(g, SCALAR_LESS, remainder, 0);
    Node *divisor_negative = build_with(g, SCALAR_LESS, divisor, 0);
    Node *signs_differ = build_binary(g, SCALAR_XOR, remainder_negative, divisor_negative);
    return build_binary(g, SCALAR_AND, signs_differ, build_with(g, SCALAR_NOT_EQUAL, remainder, 0));
}

Node *build_floor_divide(Graph *g, Node *a, Node *b)
{
    Node *quotient = build_divide(g, a, b);
    if (dtype_is_float(a->type.dtype))
        return build_unary(g, SCALAR_FLOOR, quotient);
    Node *above = truncation_rounds_up(g, build_binary(g, SCALAR_REMAINDER, a, b), b);
    return build_subtract(g, quotient, build_cast(g, above, a->type.dtype));
}

Node *build_floor_remainder(Graph *g, Node *a, Node *b)
{
    Node *remainder = build_binary(g, SCALAR_REMAINDER, a, b);
    Node *above = truncation_rounds_up(g, remainder, b);
    return build_select(g, above, build_add(g, remainder, b), remainder);
}
