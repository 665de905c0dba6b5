/* ONNX's Attention and FlexAttention. */
#include <math.h>

#include "import/onnx/operators/control.h"
#include "import/onnx/operators/heads.h"
#include "op/attention.h"
#include "op/join.h"
#include "op/normalize.h"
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

/* FlexAttention lets the model change the scores, and then their shares, with subgraphs. */
static Node *modified(Call *call, const char *attribute, Node *x)
{
    if (!attribute_given(call, attribute))
        return x;
    Values inputs = {0};
    list_push(call->cx, &inputs, x);
    const Onnx__Graph *body = attribute_graph(call, attribute);
    Node *y = call_body(call, body, inputs, 1).items[0];
    y = value_require_tensor(call->g, y, body->outputs[0]->name);
    return build_cast(call->g, build_broadcast(call->g, y, x->type), x->type.dtype);
}

static Node *flexible_attention(Call *call)
{
    Graph *g = call->g;
    Node *heads[VALUE + 1];
    for (int i = QUERY; i <= VALUE; i++)
        heads[i] = heads_split(call, call_ranked(call, i, 4, 4), 1);
    DType dtype = heads[QUERY]->type.dtype;
    double scale = attribute_real(call, "scale", 1 / sqrt((double)heads[QUERY]->type.dims[3]));
    Node *scores = build_grouped_product(g, heads[QUERY], build_move_axis(g, heads[KEY], 2, 3));
    scores = build_with(g, SCALAR_MULTIPLY, scores, scale);
    scores = build_cast(g, scores, attribute_dtype(call, "softmax_precision", dtype));
    Node *shares = build_softmax(g, modified(call, "score_mod", scores), 3);
    shares = build_cast(g, modified(call, "prob_mod", shares), dtype);
    return build_grouped_product(g, shares, heads[VALUE]);
}

const Translation onnx_attention[] = {
    {"Attention", attention, .inputs = 7, .any_size = true, .widens = true,
     .notes = "heads of fixed number and size"},
    {"ai.onnx.preview.FlexAttention", flexible_attention, .inputs = 3, .any_size = true,
     .widens = true, .notes = "heads of fixed number and size"},
    {0},
};
