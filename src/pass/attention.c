/* Finds attention, from its last product back to its first:
 *
 *   queries @ keys -> scales, a cap -> masks -> softmax -> zeros for NaN -> @ values
 *
 * Reshapes that keep the keys' axis may lie anywhere between. Nothing else may read the scores. */
#include "op/attention.h"

#include <math.h>

#include "graph/replaceable.h"
#include "op/map.h"
#include "op/normalize.h"
#include "op/product.h"
#include "op/reduce.h"
#include "op/view.h"
#include "pass/cached_operand.h"
#include "pass/specialize.h"

enum { MAX_STEPS = 24 };

typedef struct {
    const Finding *finding;
    Attention attention; /* its masks are last first, as they are met */
    const Node *masks[ATTENTION_MASKS];
    const Node *masked; /* a node with the shape that the masks broadcast to, or NULL */
    const Node *tested; /* scores that a test for hidden rows reads as well, or NULL */
    const Node *product;
    const Node *steps[MAX_STEPS]; /* what the composite stands for */
    int step_count;
} Found;

/* Fails unless the attention has all of the node's readers. */
static bool take(Found *found, const Node *node, int readers)
{
    readers += found->tested && found->tested->id == node->id;
    if (found->step_count == MAX_STEPS || found->finding->uses[node->id].count != readers)
        return false;
    found->steps[found->step_count++] = node;
    return true;
}

static const Node *past_reshapes(Found *found, const Node *node)
{
    while (node->op == &op_reshape && node->in[0]->type.rank >= 2 &&
           type_dim(node->in[0]->type, -1) == type_dim(node->type, -1) && take(found, node, 1))
        node = node->in[0];
    return node;
}

/* A factor this near 1 can move from one operand of a product to another, or to its result. */
static bool is_scaling(const Node *node, double *factor)
{
    Value scale;
    bool divides = map_is(node, SCALAR_DIVIDE);
    if (!(divides || map_is(node, SCALAR_MULTIPLY)) ||
        !type_same_shape(node->in[0]->type, node->type) ||
        !constant_is_always_uniform(node->in[1], &scale))
        return false;
    *factor = divides ? 1 / scale.real : scale.real;
    return fabs(*factor) >= 0x1p-12 && fabs(*factor) <= 0x1p12;
}

/* Masks */

/* With fixed sizes, a window has been folded into a constant. Finds where each of its rows changes
 * from `first` to the other value, and fails if one changes back. `edges` may be NULL. */
static bool find_steps(const Tensor *mask, bool first, int32_t *edges)
{
    int64_t keys = type_dim(mask->type, -1);
    for (int64_t at = 0, count = type_count(mask->type); at < count; at += keys) {
        TensorRow row = tensor_row(mask, at);
        int32_t edge = 0;
        while (edge < keys && row_value(row, edge).integer == first)
            edge++;
        for (int64_t key = edge; key < keys; key++)
            if (row_value(row, key).integer == first)
                return false;
        if (edges)
            edges[at / keys] = edge;
    }
    return true;
}

/* Gives the mask itself, for edges_of. */
static const Node *find_constant_edge(const Node *condition, Masking *masking)
{
    for (int first = 1; first >= 0; first--) {
        if (!find_steps(constant_of(condition), first, NULL))
            continue;
        bool keeps_earlier = first == (masking->kind == ATTENTION_KEEPS);
        masking->kind = keeps_earlier ? ATTENTION_ENDS : ATTENTION_STARTS;
        return condition;
    }
    return NULL;
}

static Node *edges_of(Graph *g, const Tensor *mask)
{
    Type type = type_with_dtype(type_with_dim(mask->type, -1, 1), DTYPE_INT32);
    int32_t *edges = NEW_ARRAY(g->cx, int32_t, type_count(type));
    if (!find_steps(mask, true, edges))
        (void)find_steps(mask, false, edges);
    return build_constant(g, tensor_view(type, edges));
}

/* key < edge, or key <= edge, where the edge is the same for all keys. Or the other way round. */
static const Node *find_edge(const Node *condition, Masking *masking)
{
    if (masking->fill != -INFINITY)
        return NULL;
    if (constant_of(condition))
        return find_constant_edge(condition, masking);
    bool is_strict = map_is(condition, SCALAR_LESS);
    if (!is_strict && !map_is(condition, SCALAR_LESS_EQUAL))
        return NULL;
    for (int side = 0; side < 2; side++) {
        const Node *keys = condition->in[side], *edge = condition->in[!side];
        if (keys->op != &op_iota || iota_axis(keys) != keys->type.rank - 1 ||
            type_dim(edge->type, -1) != 1)
            continue;
        bool keeps_earlier = (side == 0) == (masking->kind == ATTENTION_KEEPS);
        masking->kind = keeps_earlier ? ATTENTION_ENDS : ATTENTION_STARTS;
        masking->shift = is_strict == side;
        return edge;
    }
    return NULL;
}

static bool is_window(Masking masking)
{
    return masking.kind == ATTENTION_ENDS || masking.kind == ATTENTION_STARTS;
}

static bool has_only_windows(const Attention *attention)
{
    return !attention->mask_count || is_window(attention->masks[attention->mask_count - 1]);
}

/* Takes `node` as a mask on its input at `position`. */
static bool take_mask(Found *found, const Node *node, int position)
{
    Attention *attention = &found->attention;
    if (attention->mask_count == ATTENTION_MASKS ||
        !type_same_shape(node->in[position]->type, node->type) ||
        (found->masked && !type_same_shape(found->masked->type, node->type)))
        return false;
    Masking masking = {.kind = ATTENTION_ADDS};
    const Node *mask = node->in[position == 0];
    if (map_is(node, SCALAR_SELECT)) {
        Value fill;
        if (!constant_is_uniform(node->in[3 - position], &fill))
            return false;
        masking = (Masking){position == 1 ? ATTENTION_KEEPS : ATTENTION_HIDES, 0, fill.real};
        bool spans_keys = type_dim(mask->type, -1) == type_dim(node->type, -1);
        const Node *edge =
            spans_keys && has_only_windows(attention) ? find_edge(mask, &masking) : NULL;
        mask = edge ? edge : mask;
    }
    found->masked = node;
    found->masks[attention->mask_count] = mask;
    attention->masks[attention->mask_count++] = masking;
    return true;
}

/* Scores */

static const Node *past_scales(Found *found, const Node *node)
{
    double factor;
    for (node = past_reshapes(found, node); is_scaling(node, &factor) && take(found, node, 1);) {
        found->attention.scale *= factor;
        node = past_reshapes(found, node->in[0]);
    }
    return node;
}

static bool find_product(Found *found, const Node *node)
{
    node = past_scales(found, node);
    if (map_is(node, SCALAR_TANH) && take(found, node, 1)) {
        found->attention.cap = found->attention.scale;
        found->attention.scale = 1;
        node = past_scales(found, node->in[0]);
    }
    found->product = node;
    return node->op == &op_matmul && take(found, node, 1);
}

static bool find_scores(Found *found, const Node *node)
{
    node = past_reshapes(found, node);
    bool selects = map_is(node, SCALAR_SELECT);
    if (!selects && !map_is(node, SCALAR_ADD))
        return find_product(found, node);
    for (int position = selects; position < node->input_count; position++) {
        Found tried = *found;
        if (take(&tried, node, 1) && take_mask(&tried, node, position) &&
            find_scores(&tried, node->in[position])) {
            *found = tried;
            return true;
        }
    }
    return false;
}

/* The maximum of each row of `scores`, compared with minus infinity. */
static bool tests_for_hidden_rows(const Node *condition, const Node *scores)
{
    if (!map_is(condition, SCALAR_EQUAL) || !constant_equals(condition->in[1], -INFINITY))
        return false;
    const Node *best = condition->in[0];
    return best->op == &op_reduce && best->in[0] == scores &&
           reduction_of(best)->combine == SCALAR_MAXIMUM &&
           reduction_of(best)->axes == 1U << (scores->type.rank - 1);
}

static const Node *find_softmax(Found *found, const Node *node)
{
    node = past_reshapes(found, node);
    if (!map_is(node, SCALAR_SELECT))
        return node->op == &op_softmax && take(found, node, 1) ? node : NULL;
    const Node *condition = node->in[0], *softmax = node->in[2];
    if (softmax->op != &op_softmax || !constant_equals(node->in[1], 0) ||
        !type_same_shape(softmax->type, node->type) || !take(found, node, 1) ||
        !take(found, condition, 1))
        return NULL;
    if (map_is(condition, SCALAR_NOT_EQUAL) && condition->in[0] == softmax &&
        condition->in[1] == softmax) {
        found->attention.zeroes = ATTENTION_ZEROES_NAN;
        return take(found, softmax, 3) ? softmax : NULL;
    }
    found->attention.zeroes = ATTENTION_ZEROES_HIDDEN;
    found->tested = softmax->in[0];
    return tests_for_hidden_rows(condition, softmax->in[0]) && take(found, condition->in[0], 1) &&
                   take(found, softmax, 1)
               ? softmax
               : NULL;
}

/* Operands */

static Type with_four_axes(Context *cx, Type type)
{
    int heads = type.rank - 3;
    return TYPE(type.dtype, heads > 0 ? type_extent(cx, type, 0, heads) : 1,
                heads >= 0 ? type.dims[heads] : 1, type_dim(type, -2), type_dim(type, -1));
}

/* How many matrices a product's right operand has in each batch, or 0 unless each of them serves a
 * run of neighbouring heads. */
static Size count_groups(Context *cx, const Node *product, Type scores)
{
    Type result = product->type, right = product->in[1]->type;
    int own = result.rank - 2;
    while (own > 0 && right.dims[own - 1] == 1)
        own--;
    for (int axis = 0; axis < result.rank - 2; axis++)
        if (product->in[0]->type.dims[axis] != result.dims[axis] ||
            (axis < own && right.dims[axis] != result.dims[axis]))
            return 0;
    Size groups, heads = scores.dims[1];
    if (constant_of(product->in[1]) ||
        !size_divide_exactly(cx, type_extent(cx, right, 0, own), scores.dims[0], &groups))
        return 0;
    bool divides = !size_varies(groups) && !size_varies(heads) && groups && heads % groups == 0;
    return groups == heads || divides ? groups : 0;
}

static Node *operand(const Found *found, const Node *old, Type shape)
{
    return build_reshape(found->finding->g, found->finding->copies[old->id], shape);
}

static Node *build_found(const Found *found, const Node *mixing)
{
    Graph *g = found->finding->g;
    const Node *product = found->product;
    Type scores = with_four_axes(g->cx, (found->masked ? found->masked : product)->type);
    Size groups = count_groups(g->cx, product, scores), depth = type_dim(product->in[0]->type, -1);
    if (!groups || groups != count_groups(g->cx, mixing, scores) || !type_count(product->type) ||
        (found->masked && found->masked->type.rank > 4))
        return NULL;
    Type keys = TYPE(scores.dtype, scores.dims[0], groups, depth, scores.dims[3]);
    Type values =
        TYPE(scores.dtype, scores.dims[0], groups, scores.dims[3], type_dim(mixing->type, -1));
    Node *in[ATTENTION_FIRST_MASK + ATTENTION_MASKS];
    in[ATTENTION_QUERY] = operand(found, product->in[0], type_with_dim(scores, 3, depth));
    in[ATTENTION_KEY] = build_move_axis(g, operand(found, product->in[1], keys), 2, 3);
    in[ATTENTION_VALUE] = operand(found, mixing->in[1], values);
    Attention attention = found->attention;
    for (int i = 0; i < attention.mask_count; i++) {
        int met = attention.mask_count - 1 - i;
        const Node *mask = found->masks[met];
        attention.masks[i] = found->attention.masks[met];
        bool is_folded = is_window(attention.masks[i]) && mask->type.dtype == DTYPE_BOOL;
        Node *given = is_folded ? edges_of(g, constant_of(mask)) : found->finding->copies[mask->id];
        in[ATTENTION_FIRST_MASK + i] = build_reshape(g, given, with_four_axes(g->cx, given->type));
    }
    for (int i = 0; i < found->step_count; i++)
        graph_absorb(g, found->steps[i]);
    return build_attention(g, in, &attention);
}

/* Work that was lifted out of a loop or a branch stays there. */
static bool lies_in_one_scope(const Found *found, const Node *mixing)
{
    for (int i = 0; i < found->step_count; i++)
        if (found->steps[i]->scope != mixing->scope)
            return false;
    return true;
}

Node *find_attention(const Finding *finding, const Node *node)
{
    if (node->op != &op_matmul)
        return NULL;
    Found found = {finding, .attention.scale = 1};
    const Node *softmax = find_softmax(&found, node->in[0]);
    if (!softmax || !find_scores(&found, softmax->in[0]) || !lies_in_one_scope(&found, node))
        return NULL;
    return build_found(&found, node);
}

/* Trimming */

/* `x` without the scale that lies under its views, or NULL. */
static Node *without_scale(Graph *g, const Node *x, double *factor)
{
    const Node *scaled = under_views(x);
    return is_scaling(scaled, factor) ? viewed_alike(g, x, scaled, scaled->in[0]) : NULL;
}

Node *trim_attention(Graph *g, Node *node)
{
    if (node->op != &op_attention)
        return NULL;
    Attention attention = *attention_of(node);
    Node **in = duplicate(g->cx, node->in, (size_t)node->input_count * sizeof(Node *));
    for (int i = ATTENTION_QUERY; i <= ATTENTION_KEY; i++) {
        double factor;
        Node *unscaled = without_scale(g, in[i], &factor);
        if (!unscaled || fabs(log2(fabs(attention.scale * factor))) > 24)
            continue;
        g->origin = node->origin;
        graph_absorb(g, under_views(in[i]));
        in[i] = unscaled;
        attention.scale *= factor;
        return build_attention(g, in, &attention);
    }
    Node *keys = without_repeats(g, in[ATTENTION_KEY], 1);
    Node *values = without_repeats(g, in[ATTENTION_VALUE], 1);
    g->origin = node->origin;
    if (!keys || !values || keys->type.dims[1] != values->type.dims[1])
        return NULL;
    in[ATTENTION_KEY] = keys;
    in[ATTENTION_VALUE] = values;
    return build_attention(g, in, &attention);
}
