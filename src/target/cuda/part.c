#include "target/cuda/part.h"

#include "loop/index.h"
#include "op/map.h"
#include "op/product.h"
#include "op/reduce.h"
#include "op/view.h"
#include "target/cuda/anchor.h"

/* These keep an epilogue within a thread's registers, and its text within reason. */
enum { MAX_PARTS = 256, MAX_LOADS = 12, MAX_REDUCTIONS = 4, MAX_INDEX_SIZE = 96 };

/* The details of a match. */
typedef struct {
    Frame frame;
    LIST(Part) parts;
    int reductions;
} Parts;

Frame frame_of(const Match *match)
{
    return ((const Parts *)match->details)->frame;
}

const Part *part_of(const Match *match, const Node *node)
{
    const Parts *all = match->details;
    for (int i = 0; i < all->parts.count; i++)
        if (all->parts.items[i].node == node)
            return &all->parts.items[i];
    return NULL;
}

static int count_loads(const Match *match)
{
    int count = 0;
    Value unused;
    for (int i = match->anchor->input_count; i < match->operands.count; i++)
        count += !constant_is_uniform(match->operands.items[i], &unused);
    return count;
}

static bool can_load(const Match *match, const Node *operand)
{
    Value unused;
    return match_has_operand(match, operand) || constant_is_uniform(operand, &unused) ||
           count_loads(match) < MAX_LOADS;
}

static bool place_map(const Match *match, Part *part)
{
    const Node *node = part->node;
    const Part *first = NULL;
    for (int i = 0; i < node->input_count; i++) {
        const Part *input = part_of(match, node->in[i]);
        first = first ? first : input;
        if (input ? input->reduction || !type_same_shape(input->node->type, node->type) ||
                        !index_equal(&input->at, &first->at)
                  : !can_load(match, node->in[i]))
            return false;
    }
    if (first)
        part->at = first->at;
    return first != NULL;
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
    for (int i = 0, j = 0, i_end = 0, j_end = 0;
         reshape_next_group(cx, from, to, &i_end, &j_end);) {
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
static bool place_reduction(const Match *match, const Part *input, Part *part)
{
    const Parts *all = match->details;
    Type type = part->node->type;
    if (!warp_can_combine(reduction_of(part->node)->combine) || type.dtype != DTYPE_FLOAT32 ||
        !is_product(match->anchor) || all->reductions == MAX_REDUCTIONS)
        return false;
    part->at = index_broadcast(match->cx, input->at, type);
    part->reduction = part->node;
    Transfer result =
        transfer_at(&all->frame, index_flatten(match->cx, part->at, layout_dense(match->cx, type)));
    return !result.by_row || !result.by_column;
}

static bool place(const Match *match, Part *part)
{
    const Node *node = part->node;
    const Part *input = part_of(match, node->in[0]);
    if (input && input->reduction) {
        *part = (Part){node, input->at, input->reduction};
        return map_is(node, SCALAR_CAST) && dtype_is_half(node->type.dtype) &&
               only_user(match->uses, input->reduction) == node;
    }
    if (node->op == &op_map)
        return place_map(match, part);
    if (input && node->op == &op_reduce)
        return place_reduction(match, input, part);
    return input && (node->op == &op_reshape || node->op == &op_transpose) &&
           place_view(match->cx, input, part);
}

static bool takes(const Match *match, const Node *next)
{
    Parts *all = match->details;
    Part part = {.node = next};
    if (all->parts.count == MAX_PARTS || !place(match, &part))
        return false;
    list_push(match->cx, &all->parts, part);
    all->reductions += part.reduction == next;
    return true;
}

/* A product reads its operands through strides. */
static bool is_free_view(const Node *view, const Node *reader)
{
    return view->op == &op_reshape || (reader && reader->op == &op_matmul);
}

static Parts *anchor_alone(const Match *match, bool keep_batches)
{
    Parts *all = NEW(match->cx, Parts);
    Part first = {.node = match->anchor};
    all->frame = anchor_frame(match->cx, match->anchor, keep_batches, &first.at);
    list_push(match->cx, &all->parts, first);
    return all;
}

/* Tiles are fuller if a batch is just more rows, but then it has no reductions of its own. */
static void match_anchor(Match *match)
{
    static const EpilogueRules rules = {takes, is_free_view};
    Parts *in_rows = anchor_alone(match, false), *in_batches = anchor_alone(match, true);
    Match by_rows = match_grow(match, &rules, in_rows);
    Match by_batches = match_grow(match, &rules, in_batches);
    *match = in_batches->reductions > in_rows->reductions ? by_batches : by_rows;
}

static bool accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    return anchor_has_kernel(node);
}

const Kernel kernel_anchor = {"anchor", accepts, .match = match_anchor};
