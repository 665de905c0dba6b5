#include "target/cuda/epilogue.h"

#include "graph/uses.h"
#include "loop/index.h"
#include "op/map.h"
#include "op/product.h"
#include "op/reduce.h"
#include "op/view.h"
#include "target/cuda/anchor.h"

/* These keep an epilogue within a thread's registers, and its text within reason. */
enum { MAX_PARTS = 256, MAX_LOADS = 12, MAX_REDUCTIONS = 4, MAX_INDEX_SIZE = 96 };
/* Bounds the recursion. What lies further away is taken to depend on the anchor. */
enum { MAX_SEARCH_DEPTH = 2048 };

typedef LIST(const Node *) Nodes;

typedef struct {
    Context *cx;
    const Uses *uses;
    Nodes *readers;    /* by node id, once for each time that they read it */
    Epilogue **owners; /* by node id */
    const Node *anchor;
    const Node **searched_for; /* by node id: the anchor that `depends` holds the answer for */
    bool *depends;
} Finder;

Part *epilogue_part(const Epilogue *epilogue, const Node *node)
{
    for (int i = 0; i < epilogue->parts.count; i++)
        if (epilogue->parts.items[i].node == node)
            return &epilogue->parts.items[i];
    return NULL;
}

/* Whether `node` can only be computed after the anchor. Later anchors have their epilogues by now,
 * and each of those waits for all of its operands. */
static bool needs_anchor(Finder *finder, const Node *node, int depth)
{
    if (node->id <= finder->anchor->id || depth == MAX_SEARCH_DEPTH)
        return node->id >= finder->anchor->id;
    if (finder->searched_for[node->id] == finder->anchor)
        return finder->depends[node->id];
    const Epilogue *owner = finder->owners[node->id];
    bool depends = false;
    for (int i = 0; !depends && i < (owner ? owner->operands.count : node->input_count); i++)
        depends = needs_anchor(finder, owner ? owner->operands.items[i] : node->in[i], depth + 1);
    finder->searched_for[node->id] = finder->anchor;
    return finder->depends[node->id] = depends;
}

static bool is_operand(const Epilogue *epilogue, const Node *node)
{
    for (int i = 0; i < epilogue->operands.count; i++)
        if (epilogue->operands.items[i] == node)
            return true;
    return false;
}

static int count_loads(const Finder *finder, const Epilogue *epilogue)
{
    int count = 0;
    Value unused;
    for (int i = finder->anchor->input_count; i < epilogue->operands.count; i++)
        count += !constant_is_uniform(epilogue->operands.items[i], &unused);
    return count;
}

static int count_reductions(const Epilogue *epilogue)
{
    int count = 0;
    for (int i = 0; i < epilogue->parts.count; i++)
        count += epilogue->parts.items[i].reduction == epilogue->parts.items[i].node;
    return count;
}

static bool place_map(Finder *finder, Epilogue *epilogue, Part *part)
{
    const Node *node = part->node;
    const Part *first = NULL;
    Value unused;
    for (int i = 0; i < node->input_count; i++) {
        const Part *input = epilogue_part(epilogue, node->in[i]);
        first = first ? first : input;
        if (input ? input->reduction || !type_same_shape(input->node->type, node->type) ||
                        !index_equal(&input->at, &first->at)
                  : needs_anchor(finder, node->in[i], 0))
            return false;
        if (!input && !is_operand(epilogue, node->in[i]) &&
            !constant_is_uniform(node->in[i], &unused) &&
            count_loads(finder, epilogue) >= MAX_LOADS)
            return false;
    }
    if (!first)
        return false;
    part->at = first->at;
    for (int i = 0; i < node->input_count; i++)
        if (!epilogue_part(epilogue, node->in[i]) && !is_operand(epilogue, node->in[i]))
            list_push(finder->cx, &epilogue->operands, node->in[i]);
    return true;
}

static bool place_view(Context *cx, const Part *input, Part *part)
{
    Type from = input->node->type, to = part->node->type;
    part->at.rank = to.rank;
    if (part->node->op == &op_transpose) {
        for (int axis = 0; axis < to.rank; axis++)
            part->at.at[axis] = input->at.at[transpose_order(part->node).from[axis]];
        return true;
    }
    for (int i = 0, j = 0, i_end = 0, j_end = 0; reshape_next_group(from, to, &i_end, &j_end);) {
        Expr *position = index_literal(cx, 0);
        for (; i < i_end; i++)
            position = index_scale_add(cx, position, from.dims[i], input->at.at[i]);
        if (position->size > MAX_INDEX_SIZE)
            return false;
        index_unflatten(cx, &part->at, to, j, j_end, position);
        j = j_end;
    }
    return true;
}

/* A warp combines along its rows, its columns or both, so the result may vary with only one. */
static bool place_reduction(const Finder *finder, const Epilogue *epilogue, const Part *input,
                            Part *part)
{
    Type type = part->node->type;
    if (!warp_can_combine(reduction_of(part->node)->combine) || type.dtype != DTYPE_FLOAT32 ||
        !is_product(finder->anchor) || count_reductions(epilogue) == MAX_REDUCTIONS)
        return false;
    part->at = index_broadcast(finder->cx, input->at, type);
    part->reduction = part->node;
    Transfer result =
        transfer_at(&epilogue->frame, index_flatten(finder->cx, part->at, layout_dense(type)));
    return !result.by_row || !result.by_column;
}

static bool place(Finder *finder, Epilogue *epilogue, Part *part)
{
    const Node *node = part->node;
    const Part *input = epilogue_part(epilogue, node->in[0]);
    if (finder->owners[node->id] || node->scope != finder->anchor->scope)
        return false;
    if (input && input->reduction) {
        *part = (Part){node, input->at, .reduction = input->reduction};
        return map_is(node, SCALAR_CAST) && dtype_is_half(node->type.dtype) &&
               only_user(finder->uses, input->reduction) == node;
    }
    if (node->op == &op_map)
        return place_map(finder, epilogue, part);
    if (input && node->op == &op_reduce)
        return place_reduction(finder, epilogue, input, part);
    return input && (node->op == &op_reshape || node->op == &op_transpose) &&
           place_view(finder->cx, input, part);
}

/* The first reader of any part that comes after `last`, or NULL. */
static const Node *next_reader(const Finder *finder, const Epilogue *epilogue, const Node *last)
{
    const Node *next = NULL;
    for (int i = 0; i < epilogue->parts.count; i++) {
        const Nodes *readers = &finder->readers[epilogue->parts.items[i].node->id];
        for (int j = 0; j < readers->count; j++)
            if (readers->items[j]->id > last->id && (!next || readers->items[j]->id < next->id))
                next = readers->items[j];
    }
    return next;
}

static Epilogue *grow(Finder *finder, bool keep_batches)
{
    const Node *node = finder->anchor;
    Epilogue *epilogue = NEW(finder->cx, Epilogue);
    Part first = {.node = node};
    epilogue->frame = anchor_frame(finder->cx, node, keep_batches, &first.at);
    list_push(finder->cx, &epilogue->parts, first);
    for (int i = 0; i < node->input_count; i++)
        list_push(finder->cx, &epilogue->operands, node->in[i]);
    while (epilogue->parts.count < MAX_PARTS && (node = next_reader(finder, epilogue, node))) {
        Part part = {.node = node};
        if (place(finder, epilogue, &part))
            list_push(finder->cx, &epilogue->parts, part);
    }
    return epilogue;
}

/* A last reshape is free for its readers, and so is a last transpose that only products read. */
static void settle_stores(const Finder *finder, Epilogue *epilogue)
{
    for (int i = epilogue->parts.count - 1; i >= 0; i--) {
        Part *part = &epilogue->parts.items[i];
        const Nodes *readers = &finder->readers[part->node->id];
        int inside = 0, products = 0, uses = finder->uses[part->node->id].count;
        for (int j = 0; j < readers->count; j++) {
            inside += epilogue_part(epilogue, readers->items[j]) != NULL;
            products += readers->items[j]->op == &op_matmul;
        }
        part->stored = inside < uses;
        if (inside || !part->node->op->view || (part->node->op == &op_transpose && products < uses))
            continue;
        epilogue->parts.count--;
        for (int j = i; j < epilogue->parts.count; j++)
            epilogue->parts.items[j] = epilogue->parts.items[j + 1];
    }
}

static void find_epilogue(Finder *finder)
{
    /* Tiles are fuller if a batch is just more rows, but then it has no reductions of its own. */
    Epilogue *epilogue = grow(finder, false), *batched = grow(finder, true);
    if (count_reductions(batched) > count_reductions(epilogue))
        epilogue = batched;
    settle_stores(finder, epilogue);
    for (int i = 0; i < epilogue->parts.count; i++)
        finder->owners[epilogue->parts.items[i].node->id] = epilogue;
}

Epilogue *const *epilogues_find(const Graph *graph)
{
    Context *cx = graph->cx;
    int count = graph->nodes.count;
    Finder finder = {cx,
                     graph_find_uses(graph),
                     NEW_ARRAY(cx, Nodes, count),
                     NEW_ARRAY(cx, Epilogue *, count),
                     .searched_for = NEW_ARRAY(cx, const Node *, count),
                     .depends = NEW_ARRAY(cx, bool, count)};
    for (int id = 0; id < count; id++) {
        const Node *node = graph->nodes.items[id];
        for (int i = 0; finder.uses[id].count && i < node->input_count; i++)
            list_push(cx, &finder.readers[node->in[i]->id], node);
    }
    for (int id = count - 1; id >= 0; id--) {
        finder.anchor = graph->nodes.items[id];
        if (finder.uses[id].count && anchor_has_kernel(finder.anchor))
            find_epilogue(&finder);
    }
    return finder.owners;
}
