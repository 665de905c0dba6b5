/* The tuned convolutions pack their weights ahead of time. Where those are only known at run time,
 * as in training, the windows are gathered into the rows of a matrix product instead. */
#include "graph/rewrite.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/map.h"
#include "op/product.h"
#include "op/view.h"
#include "pass/pass.h"

/* The rows take memory, which a smaller product does not repay and a larger one cannot spare. */
enum { MIN_FILTERS = 4, MAX_UNFOLDED_ELEMENTS = 1 << 24 };

static bool is_worth_unfolding(const Node *node)
{
    if (node->op != &op_convolution || node->type.dtype != DTYPE_FLOAT32 ||
        constant_of(node->in[1]) || node->varies || convolution_of(node)->groups != 1)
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
    return build_gather(g, build_pad(g, node->in[0], padding, build_like(g, node, 0)), indices);
}

static Node *unfold(Graph *g, Node *node)
{
    if (!is_worth_unfolding(node))
        return NULL;
    Type weights = node->in[1]->type;
    int64_t filters = weights.dims[0], depth = type_span(weights, 1, weights.rank);
    Type rows = TYPE(DTYPE_FLOAT32, type_count(node->type) / filters, depth);
    Node *matrix = build_reshape(g, node->in[1], TYPE(DTYPE_FLOAT32, filters, depth));
    Node *product = build_matmul(g, build_reshape(g, windows_of(g, node), rows),
                                 build_move_axis(g, matrix, 0, 1), 0);
    return build_reshape(g, product, node->type);
}

Graph *pass_unfold(const Graph *graph)
{
    static Rule *const rules[] = {unfold, NULL};
    for (int id = 0; id < graph->nodes.count; id++)
        if (is_worth_unfolding(graph->nodes.items[id]))
            return graph_rewrite(graph, rules, NULL);
    return (Graph *)graph;
}
