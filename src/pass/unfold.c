/* Gives products the forms that the tuned kernels for vectors take. */
#include "pass/unfold.h"

#include "graph/rewrite.h"
#include "op/gather.h"
#include "op/integer_product.h"
#include "op/join.h"
#include "op/map.h"
#include "op/product.h"
#include "op/view.h"
#include "pass/pass.h"

/* The rows take memory, which a smaller product does not repay and a larger one cannot spare. */
enum { MIN_FILTERS = 4, MAX_UNFOLDED_ELEMENTS = 1 << 24 };

/* Where weights are only known at run time, the windows can be gathered into the rows of a matrix
 * product. */
static bool is_worth_unfolding(const Node *node)
{
    if (node->op != &op_convolution || constant_of(node->in[1]) ||
        convolution_of(node)->groups != 1)
        return false;
    const Window *window = &convolution_of(node)->window;
    bool spread = false;
    for (int i = 0; i < window->rank; i++)
        spread |= window->axes[i].spread != 1;
    int64_t filters = type_dim(node->type, -1);
    return !spread && 2 * window->rank + 2 <= MAX_RANK && filters >= MIN_FILTERS &&
           node->op->macs(node) / filters <= MAX_UNFOLDED_ELEMENTS;
}

/* [batch, outputs..., taps..., channels] */
static Node *windows_of(Graph *g, const Node *node)
{
    const Window *window = &convolution_of(node)->window;
    int axes = (int)window->rank, rank = 2 * axes + 2;
    Padding padding = {0};
    Node *indices[MAX_RANK] = {build_iota(g, rank, 0, node->type.dims[0])};
    for (int i = 0; i < axes; i++) {
        WindowAxis axis = window->axes[i];
        padding.before[1 + i] = axis.before;
        padding.after[1 + i] = axis.after;
        Node *outputs = build_iota(g, rank, 1 + i, node->type.dims[1 + i]);
        Node *taps = build_iota(g, rank, 1 + axes + i, axis.size);
        indices[1 + i] = build_add(g, build_with(g, SCALAR_MULTIPLY, outputs, (double)axis.stride),
                                   build_with(g, SCALAR_MULTIPLY, taps, (double)axis.dilation));
    }
    indices[1 + axes] = build_iota(g, rank, rank - 1, type_dim(node->in[0]->type, -1));
    Node *zero = build_like(g, node->in[0], (double)product_input_zero(node));
    return build_gather(g, build_pad(g, node->in[0], padding, zero), indices);
}

static Node *unfold(Graph *g, Node *node)
{
    if (!is_worth_unfolding(node))
        return NULL;
    Type weights = node->in[1]->type;
    int64_t filters = weights.dims[0], depth = type_span(weights, 1, weights.rank);
    Type rows = TYPE(weights.dtype, type_extent(g->cx, node->type, 0, node->type.rank - 1), depth);
    Node *matrix = build_reshape(g, node->in[1], TYPE(weights.dtype, filters, depth));
    Node *product = build_matmul(g, build_reshape(g, windows_of(g, node), rows),
                                 build_move_axis(g, matrix, 0, 1), product_input_zero(node));
    return build_reshape(g, product, node->type);
}

/* Floats have a kernel that needs less memory, but it does not suit a gradient, whose weights are
 * as large as an image. So this is for training. */
static Node *unfold_floats(Graph *g, Node *node)
{
    return node->type.dtype == DTYPE_FLOAT32 && !node->varies ? unfold(g, node) : NULL;
}

static Node *unfold_bytes(Graph *g, Node *node)
{
    int64_t zero;
    bool has_bytes = node->op == &op_convolution && dtype_is_8_bit(node->in[0]->type.dtype) &&
                     centred_bytes(node->in[1], &zero);
    return has_bytes ? unfold(g, node) : NULL;
}

static bool may_change(const Node *node)
{
    if (node->op == &op_convolution)
        return !constant_of(node->in[1]) || convolution_of(node)->window.rank == 3;
    return node->op == &op_matmul && dtype_is_8_bit(node->in[0]->type.dtype) &&
           !constant_of(node->in[1]);
}

Graph *pass_unfold(const Graph *graph, bool may_copy)
{
    static Rule *const to_train[] = {unfold_floats, NULL};
    static Rule *const without_copies[] = {view_before_centring, correction_as_centring, NULL};
    static Rule *const all[] = {view_before_centring, correction_as_centring, split_any_into_phases,
                                unfold_bytes,         flatten_window,         NULL};
    Rule *const *rules = graph->training ? to_train : may_copy ? all : without_copies;
    for (int id = 0; id < graph->nodes.count; id++)
        if (may_change(graph->nodes.items[id]))
            return graph_rewrite(graph, rules, NULL);
    return (Graph *)graph;
}
