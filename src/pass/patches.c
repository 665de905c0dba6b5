#include "pass/patches.h"

#include "base/integer.h"
#include "graph/rewrite.h"
#include "graph/uses.h"
#include "op/block_product.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/pool.h"
#include "op/product.h"
#include "op/quantize.h"
#include "op/view.h"

/* Images are [batch, rows, columns, channels]. */
enum { IMAGE_RANK = 4, COLUMNS = 2 };

typedef struct {
    const Graph *graph;
    const Uses *uses;
    const Node *cut;
    int strips;
    bool failed;
} Patching;

/* One strip. The arrays go by node id, and only the nodes that it computes are in `inner`. */
typedef struct {
    Range *columns;
    int *readers;
    bool *inner;
    Node **parts;
} Strip;

static const Window *window_of(const Node *node)
{
    if (node->op == &op_convolution)
        return &convolution_of(node)->window;
    if (node->op == &op_block_convolution)
        return block_convolution_window(node);
    return node->op == &op_pool ? &pool_of(node)->window : NULL;
}

static bool can_split(const Node *node)
{
    if (node->type.rank != IMAGE_RANK || node->scope)
        return false;
    if (window_of(node))
        return window_of(node)->axes[1].spread == 1;
    return node->op->kind == KIND_ELEMENTWISE || node->op == &op_quantize ||
           node->op == &op_dequantize || node->op == &op_rescaled_add || node->op == &op_gather;
}

/* The others, such as weights and tables, serve every column. */
static bool has_columns(const Node *node, int input)
{
    if (window_of(node))
        return input == 0;
    Type type = node->in[input]->type;
    return !(node->op == &op_gather && input == 0) && type.rank == IMAGE_RANK &&
           type.dims[COLUMNS] == node->type.dims[COLUMNS];
}

/* What some columns of `node` read, padding included. */
static Range columns_under(const Node *node, Range columns)
{
    if (!window_of(node))
        return columns;
    WindowAxis axis = window_of(node)->axes[1];
    return (Range){columns.low * axis.stride - axis.before,
                   columns.high * axis.stride - axis.before + window_reach(axis) - 1};
}

static Range inside(const Node *image, Range columns)
{
    return (Range){larger(columns.low, 0), smaller(columns.high, image->type.dims[COLUMNS] - 1)};
}

static void want_inputs(Patching *patching, Strip *strip, const Node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        if (!has_columns(node, i))
            continue;
        Range wanted = inside(node->in[i], columns_under(node, strip->columns[node->id]));
        patching->failed |= wanted.low > wanted.high;
        Range *all = &strip->columns[node->in[i]->id];
        *all = strip->readers[node->in[i]->id]++
                   ? (Range){smaller(all->low, wanted.low), larger(all->high, wanted.high)}
                   : wanted;
    }
}

/* A node that is also read outside the strips has to exist whole, and they take slices of it. */
static void find_inner(Patching *patching, Strip *strip)
{
    for (int id = patching->cut->id; id >= 0; id--) {
        const Node *node = patching->graph->nodes.items[id];
        bool private = strip->readers[id] && strip->readers[id] == patching->uses[id].count;
        strip->inner[id] = node == patching->cut || (private && can_split(node));
        if (strip->inner[id])
            want_inputs(patching, strip, node);
    }
}

static Node *columns_of(Graph *g, const Strip *strip, Node *const *copies, int id, Range columns)
{
    int64_t start = strip->inner[id] ? strip->columns[id].low : 0;
    return build_slice_axis(g, strip->inner[id] ? strip->parts[id] : copies[id], COLUMNS,
                            columns.low - start, 1, columns.high - columns.low + 1);
}

static Node *build_part(Graph *g, const Strip *strip, Node *const *copies, const Node *node)
{
    Range under = columns_under(node, strip->columns[node->id]);
    Node **in = NEW_ARRAY(g->cx, Node *, node->input_count);
    g->origin = node->origin;
    for (int i = 0; i < node->input_count; i++)
        in[i] = has_columns(node, i)
                    ? columns_of(g, strip, copies, node->in[i]->id, inside(node->in[i], under))
                    : copies[node->in[i]->id];
    Node part = *node;
    if (window_of(node)) {
        part.attributes = duplicate(g->cx, node->attributes, node->op->attribute_size);
        WindowAxis *axis = (WindowAxis *)&window_of(&part)->axes[1];
        axis->before = inside(node->in[0], under).low - under.low;
        axis->after = under.high - inside(node->in[0], under).high;
    }
    return graph_add_like(g, &part, in);
}

static Node *build_strip(Graph *g, Patching *patching, Node *const *copies, Range columns)
{
    int count = patching->cut->id + 1;
    Strip strip = {NEW_ARRAY(g->cx, Range, count), NEW_ARRAY(g->cx, int, count),
                   NEW_ARRAY(g->cx, bool, count), NEW_ARRAY(g->cx, Node *, count)};
    strip.columns[patching->cut->id] = columns;
    find_inner(patching, &strip);
    for (int id = 0; id < count && !patching->failed; id++)
        if (strip.inner[id])
            strip.parts[id] = build_part(g, &strip, copies, patching->graph->nodes.items[id]);
    return strip.parts[patching->cut->id];
}

static Node *replace_cut(Graph *g, const Node *node, Node *const *copies, void *data)
{
    Patching *patching = data;
    if (node != patching->cut)
        return NULL;
    int64_t width = node->type.dims[COLUMNS];
    Node **parts = NEW_ARRAY(g->cx, Node *, patching->strips);
    for (int i = 0; i < patching->strips; i++)
        parts[i] = build_strip(
            g, patching, copies,
            (Range){width * i / patching->strips, width * (i + 1) / patching->strips - 1});
    return patching->failed ? NULL : build_concat(g, parts, patching->strips, COLUMNS);
}

Graph *pass_patches(const Graph *graph, const Node *cut, int strips)
{
    if (cut->type.dims[COLUMNS] < strips)
        return NULL;
    Patching patching = {graph, graph_find_uses(graph), cut, strips, false};
    Graph *patched = graph_replace(graph, replace_cut, &patching);
    return patching.failed ? NULL : patched;
}

static void offer_cut(Context *cx, Cuts *cuts, const Node *image, bool after_window)
{
    if (after_window && can_split(image) &&
        (!cuts->count || type_bytes(image->type) < type_bytes(cuts->items[cuts->count - 1]->type)))
        list_push(cx, cuts, image);
}

Cuts patches_find_cuts(const Graph *graph)
{
    Cuts cuts = {0};
    const bool *live = graph_find_live(graph);
    bool after_window = false;
    for (int id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        if (!live[id] || !window_of(node))
            continue;
        offer_cut(graph->cx, &cuts, node->in[0], after_window);
        after_window = true;
    }
    for (int i = 0; i < graph->outputs.count; i++)
        offer_cut(graph->cx, &cuts, graph->outputs.items[i].node, after_window);
    return cuts;
}
