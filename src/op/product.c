#include "op/product.h"

#include <inttypes.h>

#include "base/integer.h"
#include "op/agree.h"
#include "op/gradient.h"
#include "op/map.h"
#include "op/view.h"

bool is_moderate(const Node *node)
{
    return constant_of(node) && tensor_sizes_within(constant_of(node), 0, 0x1p60);
}

/* Up to 256, one rounding is under 1e-5. */
bool is_small_bias(const Node *node)
{
    return constant_of(node) && tensor_sizes_within(constant_of(node), 0, 256);
}

bool is_product(const Node *node)
{
    return node->op == &op_matmul || node->op == &op_convolution;
}

const Convolution *convolution_of(const Node *node)
{
    return node->attributes;
}

int64_t product_input_zero(const Node *node)
{
    if (node->op == &op_matmul)
        return *(const int64_t *)node->attributes;
    return convolution_of(node)->input_zero;
}

static DType product_dtype(Context *cx, const Node *node)
{
    DType x = node->in[0]->type.dtype, weights = node->in[1]->type.dtype;
    bool floats = dtype_is_float(x) || dtype_is_float(weights);
    if (floats ? x != weights : x == DTYPE_BOOL || weights == DTYPE_BOOL)
        fail_at(cx, node->origin, "cannot multiply %s by %s", dtype_name(x), dtype_name(weights));
    int64_t zero = product_input_zero(node);
    if (zero < dtype_range(x).low || zero > dtype_range(x).high)
        fail_at(cx, node->origin, "the zero point %" PRId64 " is no %s", zero, dtype_name(x));
    return dtype_accumulator(x);
}

static Expr *product_term(Lowering *lw, const Node *node, Index x_at, Index weight_at)
{
    Expr *x = expr_cast(lw->cx, lower_read(lw, node->in[0], x_at), node->type.dtype);
    DType input = node->in[0]->type.dtype;
    const int64_t *zero = node->op == &op_matmul ? (const int64_t *)node->attributes
                                                 : &convolution_of(node)->input_zero;
    if (dtype_is_8_bit(input) && lw->read_number)
        x = expr_binary(lw->cx, SCALAR_SUBTRACT, x, lower_attribute(lw, zero, input));
    else if (*zero)
        x = expr_with(lw->cx, SCALAR_SUBTRACT, x, *zero);
    Expr *weight = expr_cast(lw->cx, lower_read(lw, node->in[1], weight_at), node->type.dtype);
    return expr_binary(lw->cx, SCALAR_MULTIPLY, x, weight);
}

static Node *add_product_node(Graph *g, const Operator *op, Node *x, Node *weights,
                              const void *attributes)
{
    Node *in[2];
    in[0] = build_widened(g, x);
    in[1] = build_widened(g, weights);
    Node *sum =
        graph_add(g, (Node){.op = op, .input_count = 2, .in = in, .attributes = attributes});
    return in[0] == x ? sum : build_cast(g, sum, x->type.dtype);
}

/* out[..., m, n] = sum over k of x[..., m, k] * weights[..., k, n]. Both have the same rank. */
static Type matmul_infer(Context *cx, const Node *node)
{
    Type x = node->in[0]->type, weights = node->in[1]->type, result = x;
    bool fits = type_dim(x, -1) == type_dim(weights, -2);
    for (int axis = 0; axis < x.rank - 2; axis++) {
        result.dims[axis] = x.dims[axis] == 1 ? weights.dims[axis] : x.dims[axis];
        fits = fits && (weights.dims[axis] == 1 || weights.dims[axis] == result.dims[axis]);
    }
    if (!fits)
        fail_at(cx, node->origin, "cannot multiply %s by %s: their sizes do not match",
                type_text(cx, x), type_text(cx, weights));
    result.dtype = product_dtype(cx, node);
    return type_with_dim(result, -1, type_dim(weights, -1));
}

static Expr *matmul_element(Lowering *lw, const Node *node, Index at)
{
    Type x = node->in[0]->type, weights = node->in[1]->type;
    Sum sum = sum_begin(lw, "sum", SCALAR_ADD, node->type.dtype, size_bound(type_dim(x, -1)),
                        SHORT_PRODUCT);
    Expr *k = sum_for(&sum, "k", type_dim(x, -1));
    Index x_at = index_broadcast(lw->cx, index_with(at, -1, k), x);
    Expr *term =
        product_term(lw, node, x_at, index_broadcast(lw->cx, index_with(at, -2, k), weights));
    sum_add(&sum, term);
    return sum_end(&sum);
}

static int64_t matmul_macs(const Node *node)
{
    return type_count(node->type) * size_bound(type_dim(node->in[0]->type, -1));
}

static void matmul_describe(Text *text, const Node *node)
{
    if (product_input_zero(node))
        text_print(text, "%sinput_zero=%" PRId64, text->size ? " " : "", product_input_zero(node));
}

const Operator op_matmul = {
    .name = "matmul",
    .kind = KIND_ANCHOR,
    .attribute_size = sizeof(int64_t),
    .infer = matmul_infer,
    .element = matmul_element,
    .access = access_repeated,
    .gradient = matmul_gradient,
    .macs = matmul_macs,
    .describe = matmul_describe,
};

Node *build_matmul(Graph *g, Node *x, Node *weights, int64_t input_zero)
{
    if (x->type.rank == 0 || weights->type.rank == 0)
        graph_fail_shapes(g, "a matrix product cannot take a scalar");
    Node *in[2];
    in[0] = x->type.rank == 1 ? build_unsqueeze(g, x, 0) : x;
    in[1] = weights->type.rank == 1 ? build_unsqueeze(g, weights, 1) : weights;
    align_ranks(g, in, 2);
    agree_to_broadcast(g, in, 2, in[0]->type.rank - 2);
    Size depth = agreed_size(type_dim(in[0]->type, -1), type_dim(in[1]->type, -2));
    in[0] = build_same_size(g, in[0], -1, depth);
    in[1] = build_same_size(g, in[1], -2, depth);
    Node *product = add_product_node(g, &op_matmul, in[0], in[1], &input_zero);
    int rank = product->type.rank;
    AxisSet added = (x->type.rank == 1 ? 1U << (rank - 2) : 0) |
                    (weights->type.rank == 1 ? 1U << (rank - 1) : 0);
    return build_squeeze(g, product, added);
}

static Type convolution_infer(Context *cx, const Node *node)
{
    const Convolution *convolution = convolution_of(node);
    Type image = node->in[0]->type, weights = node->in[1]->type;
    Type result = window_output(cx, node->origin, &convolution->window, image);
    int64_t groups = convolution->groups;
    if (groups < 1 || groups > MAX_ELEMENTS || weights.dims[0] % groups ||
        type_dim(weights, -1) * groups != type_dim(image, -1))
        fail_at(cx, node->origin,
                "%" PRId64 " filters of %" PRId64 " channels in %" PRId64
                " groups do not fit an input of %" PRId64 " channels",
                weights.dims[0], type_dim(weights, -1), groups, type_dim(image, -1));
    result.dtype = product_dtype(cx, node);
    return type_with_dim(result, -1, weights.dims[0]);
}

static Expr *convolution_element(Lowering *lw, const Node *node, Index at)
{
    Context *cx = lw->cx;
    const Convolution *convolution = convolution_of(node);
    Type weights = node->in[1]->type;
    Expr *filter = at.at[at.rank - 1];
    Expr *group = index_divide(cx, filter, weights.dims[0] / convolution->groups);
    Sum sum = sum_begin(lw, "sum", SCALAR_ADD, node->type.dtype,
                        type_span(weights, 1, weights.rank), SHORT_PRODUCT);

    Index tap = index_with(at, 0, filter);
    window_lower(&sum, &convolution->window, node->in[0]->type, &at, &tap);
    Expr *channel = sum_for(&sum, "channel", type_dim(weights, -1));
    at = index_with(at, -1, index_scale_add(cx, group, type_dim(weights, -1), channel));
    Expr *term = product_term(lw, node, at, index_with(tap, -1, channel));
    sum_add(&sum, term);
    return sum_end(&sum);
}

static int64_t convolution_taps(const Node *node)
{
    Type weights = node->in[1]->type;
    return type_count(node->type) * type_span(weights, 1, weights.rank);
}

/* Of an input that is spread out, only one tap in so many meets an element. */
static int64_t convolution_macs(const Node *node)
{
    const Window *window = &convolution_of(node)->window;
    int64_t macs = convolution_taps(node);
    for (int i = 0; i < window->rank; i++)
        macs = divide_up(macs, window->axes[i].spread);
    return macs;
}

static void convolution_describe(Text *text, const Node *node)
{
    window_describe(text, &convolution_of(node)->window);
    if (convolution_of(node)->groups != 1)
        text_print(text, " groups=%" PRId64, convolution_of(node)->groups);
    matmul_describe(text, node);
}

const Operator op_convolution = {
    .name = "convolution",
    .kind = KIND_ANCHOR,
    .attribute_size = sizeof(Convolution),
    .size_count = WINDOW_SIZES,
    .infer = convolution_infer,
    .element = convolution_element,
    .access = access_repeated,
    .gradient = convolution_gradient,
    .macs = convolution_macs,
    .reads = convolution_taps,
    .describe = convolution_describe,
};

static void take_sizes(Graph *g, Window *window, Type weights)
{
    if (weights.rank != window->rank + 2)
        graph_fail_shapes(g, "the weights %s should have %" PRId64 " axes",
                          type_text(g->cx, weights), window->rank + 2);
    if (type_varies(weights))
        graph_fail(g, "the weights %s must have a fixed shape", type_text(g->cx, weights));
    for (int i = 0; i < window->rank; i++)
        window->axes[i].size = weights.dims[1 + i];
}

Node *build_convolution(Graph *g, Node *image, Node *weights, Convolution convolution)
{
    take_sizes(g, &convolution.window, weights->type);
    if (image->type.rank)
        image = build_same_size(
            g, image, -1,
            size_multiply(g->cx, type_dim(weights->type, -1), size_of_integer(convolution.groups)));
    return add_product_node(g, &op_convolution, image, weights, &convolution);
}

/* This is an ordinary convolution, with mirrored taps, of the input spread out by the stride. */
Node *build_transposed_convolution(Graph *g, Node *image, Node *weights, Convolution convolution)
{
    take_sizes(g, &convolution.window, weights->type);
    for (int i = 0; i < convolution.window.rank; i++) {
        WindowAxis *axis = &convolution.window.axes[i];
        window_axis_check(g->cx, g->origin, *axis);
        axis->spread = axis->stride;
        axis->stride = 1;
        axis->before = size_subtract(g->cx, window_reach(*axis) - 1, axis->before);
        axis->after = size_subtract(g->cx, window_reach(*axis) - 1, axis->after);
        weights = build_reverse(g, weights, 1 + i);
    }
    return build_convolution(g, image, weights, convolution);
}
