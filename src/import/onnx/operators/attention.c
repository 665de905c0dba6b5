/* ONNX's Attention, and ONNX Runtime's Attention and MultiHeadAttention. */
#include <math.h>

#include "import/onnx/operators/heads.h"
#include "op/attention.h"
#include "op/join.h"
#include "op/normalize.h"
#include "op/product.h"
#include "op/reduce.h"

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };

/* The keys or values, after the past ones. That is also the output of the same number. */
static Node *with_past(Call *call, int position)
{
    Node *x = heads_split_by(call, call_ranked(call, position, 3, 4), "kv_num_heads");
    x = heads_after_past(call, position + PAST_KEY - KEY, x);
    call_set_output(call, position, x);
    return x;
}

static Node *apply_mask(Graph *g, Node *scores, Node *mask)
{
    bool is_bool = mask->type.dtype == DTYPE_BOOL;
    mask = build_with_rank(g, is_bool ? mask : build_cast(g, mask, scores->type.dtype), 4);
    Size keys = scores->type.dims[3];
    if (!size_always_at_most(g->cx, keys, mask->type.dims[3])) {
        graph_require_at_most(g, mask->type.dims[3], keys, "the mask is longer than the keys");
        Padding missing = {.after[3] = size_subtract(g->cx, keys, mask->type.dims[3])};
        mask = build_pad(g, mask, missing, build_like(g, mask, is_bool ? 0 : -INFINITY));
    }
    mask = build_stretched_to(g, mask, scores->type);
    Node *masked = is_bool ? scores_kept(g, mask, scores) : build_add(g, scores, mask);
    return build_broadcast(g, masked, scores->type);
}

/* In a cache that the caller keeps, the queries are the last of the keys that count. */
static Node *earlier_keys(const Call *call, Type scores)
{
    Graph *g = call->g;
    const Node *past = call_optional(call, PAST_KEY);
    if (past || !call_optional(call, KEY_COUNTS))
        return build_size(g, DTYPE_INT32, past ? past->type.dims[2] : 0);
    return build_with_size(g, SCALAR_SUBTRACT, key_counts(call, KEY_COUNTS, scores),
                           scores.dims[2]);
}

/* How many keys a query sees on one side of its own, or -1 for all. */
static int64_t window_side(Call *call, const char *name)
{
    int64_t size = attribute_integer(call, name, -1);
    if (size < -1)
        graph_fail(call->g, "the attribute '%s' should be -1 or more", name);
    return size > MAX_ELEMENTS / 2 ? -1 : size;
}

static Node *masked_scores(Call *call, Node *scores)
{
    Graph *g = call->g;
    Type type = scores->type;
    int64_t left = window_side(call, "left_window_size");
    int64_t right = window_side(call, "right_window_size");
    right = attribute_flag(call, "is_causal", false) ? 0 : right;
    if (call_optional(call, MASK))
        scores = apply_mask(g, scores, call_input(call, MASK));
    if (right >= 0) {
        Node *ahead = build_with(g, SCALAR_ADD, earlier_keys(call, type), (double)right);
        scores = scores_kept(g, key_is_causal(g, type, ahead), scores);
    }
    if (left >= 0)
        scores = scores_kept(g, key_is_recent(g, type, earlier_keys(call, type), left), scores);
    if (call_optional(call, KEY_COUNTS))
        scores =
            scores_kept(g, key_is_counted(g, type, key_counts(call, KEY_COUNTS, type)), scores);
    return scores;
}

/* A query whose keys are all masked takes nothing from any of them. */
static Node *shares_of(Call *call, Node *scores)
{
    Graph *g = call->g;
    DType dtype = scores->type.dtype;
    bool doubles = attribute_dtype(call, "softmax_precision", dtype) == DTYPE_FLOAT64;
    Node *shares = build_softmax(g, build_cast(g, scores, doubles ? DTYPE_FLOAT64 : dtype), 3);
    shares = build_cast(g, shares, dtype);
    if (!call_optional(call, MASK) && !call_optional(call, KEY_COUNTS) &&
        window_side(call, "left_window_size") < 0)
        return shares;
    Node *best = build_reduce(g, scores, SCALAR_MAXIMUM, 1U << 3);
    return build_select(g, build_with(g, SCALAR_EQUAL, best, -INFINITY), build_like(g, shares, 0),
                        shares);
}

static Node *attention(Call *call)
{
    Graph *g = call->g;
    Node *query = heads_split_by(call, call_ranked(call, QUERY, 3, 4), "q_num_heads");
    Node *key = with_past(call, KEY), *value = with_past(call, VALUE), *stages[4];
    double scale = attribute_real(call, "scale", 1 / sqrt((double)query->type.dims[3]));
    int64_t shown = attribute_integer(call, "qk_matmul_output_mode", 0);
    if (shown < 0 || shown >= COUNT(stages))
        graph_fail(g, "the attribute 'qk_matmul_output_mode' should be from 0 to 3");

    stages[0] = build_grouped_product(g, query, build_move_axis(g, key, 2, 3));
    stages[0] = build_with(g, SCALAR_MULTIPLY, stages[0], scale);
    stages[1] = scores_capped(call, stages[0]);
    stages[2] = masked_scores(call, stages[1]);
    stages[3] = shares_of(call, stages[2]);
    call_set_output(call, 3, stages[shown]);
    return heads_merge(call, build_grouped_product(g, stages[3], value));
}

/* ONNX Runtime's operators */

/* The mask is a length for each sequence, or a flag for each key, or for each query and key. */
static Node *is_unpadded(Call *call, int position, Type scores)
{
    Graph *g = call->g;
    Node *mask = call_ranked(call, position, 1, 3);
    if (mask->type.rank == 1)
        return key_is_counted(g, scores, key_counts(call, position, scores));
    while (mask->type.rank < 4)
        mask = build_unsqueeze(g, mask, 1);
    return build_binary(g, SCALAR_LESS, build_like(g, mask, 0),
                        build_stretched_to(g, mask, scores));
}

/* The last query sees every key, even where those are not the queries' own. */
static Node *keys_ahead(Graph *g, Type scores, Size past)
{
    Node *ahead = build_size(g, DTYPE_INT32, past);
    if (size_always_at_most(g->cx, scores.dims[3], size_add(g->cx, past, scores.dims[2])))
        return ahead;
    Node *is_last = build_with_size(g, SCALAR_EQUAL, build_iota(g, 4, 2, scores.dims[2]),
                                    size_subtract(g->cx, scores.dims[2], 1));
    return build_select(g, is_last, build_size(g, DTYPE_INT32, scores.dims[3]), ahead);
}

/* `mask` and `bias` are the positions of those inputs. */
static Node *runtime_attention(Call *call, Node *const *heads, int mask, int bias, Size past)
{
    Graph *g = call->g;
    Node *scores = scores_of(call, heads[QUERY], heads[KEY]);
    Type type = scores->type;
    Node *penalty = build_like(g, scores, attribute_real(call, "mask_filter_value", -10000));
    if (call_optional(call, bias))
        scores = build_add(g, scores, build_stretched_to(g, call_input(call, bias), type));
    if (call_optional(call, mask)) {
        Node *zero = build_like(g, scores, 0);
        scores =
            build_add(g, scores, build_select(g, is_unpadded(call, mask, type), zero, penalty));
    }
    if (attribute_flag(call, "unidirectional", false))
        scores = scores_kept(g, key_is_causal(g, type, keys_ahead(g, type, past)), scores);
    Node *shares = build_softmax(g, build_broadcast(g, scores, type), 3);
    return heads_merge(call, build_grouped_product(g, shares, heads[VALUE]));
}

enum { SELF_INPUT, SELF_WEIGHTS, SELF_BIAS, SELF_MASK, SELF_PAST, SELF_SCORE_BIAS };

/* Self-attention, with the projections inside. */
static Node *self_attention(Call *call)
{
    Graph *g = call->g;
    if (call_optional(call, SELF_PAST))
        graph_fail(g, "a past state is not supported here\n"
                      "  help: use the model as it was before ONNX Runtime optimised it");
    Node *x = call_ranked(call, SELF_INPUT, 3, 3);
    Node *all = build_matmul(g, x, call_ranked(call, SELF_WEIGHTS, 2, 2), 0), *parts[3];
    if (call_optional(call, SELF_BIAS))
        all = build_add(g, all, call_shaped(call, SELF_BIAS, TYPE(DTYPE_BOOL, all->type.dims[2])));
    int64_t width = call_fixed_size(call, all->type.dims[2], "the width of the weights");
    Integers sizes = attribute_integers(call, "qkv_hidden_sizes");
    integers_require_count(call, sizes, COUNT(parts), "qkv_hidden_sizes");
    int64_t start = 0;
    for (int i = 0; i < COUNT(parts); i++) {
        int64_t size = sizes.items ? size_of_integer(sizes.items[i]) : width / COUNT(parts);
        parts[i] = heads_split_by(call, build_slice_axis(g, all, 2, start, 1, size), "num_heads");
        start += size;
    }
    return runtime_attention(call, parts, SELF_MASK, SELF_SCORE_BIAS, 0);
}

enum { MULTI_BIAS = VALUE + 1, MULTI_MASK, MULTI_SCORE_BIAS, MULTI_PAST_KEY, MULTI_PAST_VALUE };

/* Keys and values that come as heads already are a cache, and have had their bias. */
static Node *multi_head_attention(Call *call)
{
    Graph *g = call->g;
    Node *heads[VALUE + 1], *bias = call_optional(call, MULTI_BIAS);
    Size start = 0, past = 0;
    for (int i = QUERY; i <= VALUE; i++) {
        Node *x = call_ranked(call, i, 3, i == QUERY ? 3 : 4);
        Size width = call_fixed_size(call, type_dim(x->type, -1), "the size of the heads");
        if (bias && x->type.rank == 3)
            x = build_add(
                g, x, build_slice_axis(g, call_ranked(call, MULTI_BIAS, 1, 1), 0, start, 1, width));
        start += width;
        heads[i] = heads_split_by(call, x, "num_heads");
    }
    for (int i = KEY; i <= VALUE; i++) {
        Size added = heads[i]->type.dims[2];
        heads[i] = heads_after_past(call, MULTI_PAST_KEY + i - KEY, heads[i]);
        past = size_subtract(g->cx, heads[i]->type.dims[2], added);
        call_set_output(call, i, heads[i]);
    }
    return runtime_attention(call, heads, MULTI_MASK, MULTI_SCORE_BIAS, past);
}

const Translation onnx_attention[] = {
    {"Attention", attention, .inputs = 7, .any_size = true, .widens = true,
     .notes = "heads of fixed number and size"},
    {"com.microsoft.Attention", self_attention, .inputs = 6, .any_size = true, .widens = true,
     .notes = "without a past state; heads of fixed number and size"},
    {"com.microsoft.MultiHeadAttention", multi_head_attention, .inputs = MULTI_PAST_VALUE + 1,
     .any_size = true, .widens = true,
     .notes = "heads of fixed number and size; no packed inputs, and no beams"},
    {0},
};
