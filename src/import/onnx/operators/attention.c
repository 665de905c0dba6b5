/* Attention and rotary position embeddings. Heads are laid out [batch, heads, sequence, size]. */
#include <math.h>

#include "import/onnx/translation.h"
#include "op/agree.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/normalize.h"
#include "op/product.h"
#include "op/reduce.h"

/* A tensor with 3 axes has its heads side by side in the last, as many as the attribute says. */
static Node *split_heads(Call *call, Node *x, const char *attribute)
{
    if (x->type.rank == 4) {
        (void)attribute_given(call, attribute);
        (void)call_fixed_size(call, x->type.dims[1], "the number of heads");
        (void)call_fixed_size(call, x->type.dims[3], "the size of the heads");
        return x;
    }
    const Size *dims = x->type.dims;
    int64_t heads = attribute_count(call, attribute, 0);
    int64_t width = call_fixed_size(call, dims[2], "the size of the heads");
    x = build_reshape(call->g, x, TYPE(x->type.dtype, dims[0], dims[1], heads, width / heads));
    return build_move_axis(call->g, x, 2, 1);
}

/* Gives `x` the form of the call's first input. */
static Node *merge_heads(const Call *call, Node *x)
{
    if (call_input(call, 0)->type.rank == 4)
        return x;
    const Size *dims = x->type.dims;
    return build_reshape(
        call->g, build_move_axis(call->g, x, 1, 2),
        TYPE(x->type.dtype, dims[0], dims[2], size_multiply(call->cx, dims[1], dims[3])));
}

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };

/* The keys or values, after the past ones. That is also the output of the same number. */
static Node *with_past(Call *call, int position)
{
    Node *x = split_heads(call, call_ranked(call, position, 3, 4), "kv_num_heads");
    Node *past = call_optional(call, position + PAST_KEY - KEY);
    if (past) {
        past = call_ranked(call, position + PAST_KEY - KEY, 4, 4);
        past = build_same_shape(call->g, past, type_with_dim(x->type, 2, past->type.dims[2]));
        x = build_concat(call->g, (Node *[]){past, x}, 2, 2);
    }
    call_set_output(call, position, x);
    return x;
}

/* Neighbouring heads of `x` share one head of `shared`, so their rows go through one product. */
static Node *grouped_product(Graph *g, Node *x, Node *shared)
{
    Type type = x->type;
    int64_t groups = shared->type.dims[1];
    shared = build_same_size(g, shared, 0, type.dims[0]);
    if (groups == 0 || type.dims[1] % groups || shared->type.dims[0] != type.dims[0])
        graph_fail(g, "the batch and heads of %s do not fit those of %s", type_text(g->cx, type),
                   type_text(g->cx, shared->type));
    Size rows = size_multiply(g->cx, type.dims[1] / groups, type.dims[2]);
    Type grouped = TYPE(type.dtype, type.dims[0], groups, rows, type.dims[3]);
    Node *product = build_matmul(g, build_reshape(g, x, grouped), shared, 0);
    return build_reshape(g, product, type_with_dim(type, 3, shared->type.dims[3]));
}

static Node *keep_where(Graph *g, Node *kept, Node *scores)
{
    return build_select(g, kept, scores, build_like(g, scores, -INFINITY));
}

/* Gives sizes that vary the formulas of `shape`, which `x` must broadcast to. */
static Node *build_stretched_to(Graph *g, Node *x, Type shape)
{
    x = build_with_rank(g, x, shape.rank);
    for (int axis = 0; axis < shape.rank; axis++)
        x = build_stretched(g, x, axis, shape.dims[axis]);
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
    Node *masked = is_bool ? keep_where(g, mask, scores) : build_add(g, scores, mask);
    return build_broadcast(g, masked, scores->type);
}

/* The number of keys in each batch, which is the input at `position`. */
static Node *key_counts(const Call *call, int position, Type scores)
{
    Node *counts = call_shaped(call, position, TYPE(DTYPE_INT64, scores.dims[0]));
    return build_along_axis(call->g, build_cast(call->g, counts, DTYPE_INT32), 4, 0);
}

static Node *is_counted(Graph *g, Type scores, Node *counts)
{
    return build_binary(g, SCALAR_LESS, build_iota(g, 4, 3, scores.dims[3]), counts);
}

/* Whether each key is no later than its query, which follows `past` earlier ones. */
static Node *is_causal(Graph *g, Type scores, Node *past)
{
    Node *last = build_add(g, build_iota(g, 4, 2, scores.dims[2]), past);
    return build_binary(g, SCALAR_LESS_EQUAL, build_iota(g, 4, 3, scores.dims[3]), last);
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

static Node *masked_scores(Call *call, Node *scores)
{
    Graph *g = call->g;
    Type type = scores->type;
    if (call_optional(call, MASK))
        scores = apply_mask(g, scores, call_input(call, MASK));
    if (attribute_flag(call, "is_causal", false))
        scores = keep_where(g, is_causal(g, type, earlier_keys(call, type)), scores);
    if (call_optional(call, KEY_COUNTS))
        scores = keep_where(g, is_counted(g, type, key_counts(call, KEY_COUNTS, type)), scores);
    return scores;
}

static Node *capped_scores(Call *call, Node *scores)
{
    Graph *g = call->g;
    double cap = attribute_real(call, "softcap", 0);
    if (!(cap > 0))
        return scores;
    scores = build_unary(g, SCALAR_TANH, build_with(g, SCALAR_DIVIDE, scores, cap));
    return build_with(g, SCALAR_MULTIPLY, scores, cap);
}

/* A query whose keys are all masked takes nothing from any of them. */
static Node *shares_of(Call *call, Node *scores)
{
    Graph *g = call->g;
    DType dtype = scores->type.dtype;
    bool doubles = attribute_dtype(call, "softmax_precision", dtype) == DTYPE_FLOAT64;
    Node *shares = build_softmax(g, build_cast(g, scores, doubles ? DTYPE_FLOAT64 : dtype), 3);
    shares = build_cast(g, shares, dtype);
    if (!call_optional(call, MASK) && !call_optional(call, KEY_COUNTS))
        return shares;
    Node *best = build_reduce(g, scores, SCALAR_MAXIMUM, 1U << 3);
    return build_select(g, build_with(g, SCALAR_EQUAL, best, -INFINITY), build_like(g, shares, 0),
                        shares);
}

static Node *attention(Call *call)
{
    Graph *g = call->g;
    Node *query = split_heads(call, call_ranked(call, QUERY, 3, 4), "q_num_heads");
    Node *key = with_past(call, KEY), *value = with_past(call, VALUE), *stages[4];
    double scale = attribute_real(call, "scale", 1 / sqrt((double)query->type.dims[3]));
    int64_t shown = attribute_integer(call, "qk_matmul_output_mode", 0);
    if (shown < 0 || shown >= COUNT(stages))
        graph_fail(g, "the attribute 'qk_matmul_output_mode' should be from 0 to 3");

    stages[0] = grouped_product(g, query, build_move_axis(g, key, 2, 3));
    stages[0] = build_with(g, SCALAR_MULTIPLY, stages[0], scale);
    stages[1] = capped_scores(call, stages[0]);
    stages[2] = masked_scores(call, stages[1]);
    stages[3] = shares_of(call, stages[2]);
    call_set_output(call, 3, stages[shown]);
    return merge_heads(call, grouped_product(g, stages[3], value));
}

/* ONNX Runtime's self-attention, with the projections inside */

enum { SELF_INPUT, SELF_WEIGHTS, SELF_BIAS, SELF_MASK, SELF_PAST, SELF_SCORE_BIAS };

/* The mask is a length for each sequence, or a flag for each key, or for each query and key. */
static Node *self_attention_mask(Call *call, Type scores)
{
    Graph *g = call->g;
    Node *mask = call_ranked(call, SELF_MASK, 1, 3);
    if (mask->type.rank == 1)
        return is_counted(g, scores, key_counts(call, SELF_MASK, scores));
    while (mask->type.rank < 4)
        mask = build_unsqueeze(g, mask, 1);
    return build_binary(g, SCALAR_LESS, build_like(g, mask, 0),
                        build_stretched_to(g, mask, scores));
}

static Node *self_attention_scores(Call *call, Node *query, Node *key)
{
    Graph *g = call->g;
    Node *scores = grouped_product(g, query, build_move_axis(g, key, 2, 3));
    Type type = scores->type;
    double scale = attribute_real(call, "scale", 0);
    double penalty = attribute_real(call, "mask_filter_value", -10000);
    scale = scale != 0 ? scale : 1 / sqrt((double)query->type.dims[3]);
    scores = build_with(g, SCALAR_MULTIPLY, scores, scale);
    if (call_optional(call, SELF_SCORE_BIAS))
        scores =
            build_add(g, scores, build_stretched_to(g, call_input(call, SELF_SCORE_BIAS), type));
    if (call_optional(call, SELF_MASK)) {
        Node *penalised = build_with(g, SCALAR_ADD, scores, penalty);
        scores = build_select(g, self_attention_mask(call, type), scores, penalised);
    }
    if (attribute_flag(call, "unidirectional", false))
        scores = keep_where(g, is_causal(g, type, build_integer(g, DTYPE_INT32, 0)), scores);
    return build_broadcast(g, scores, type);
}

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
        parts[i] = split_heads(call, build_slice_axis(g, all, 2, start, 1, size), "num_heads");
        start += size;
    }
    Node *shares = build_softmax(g, self_attention_scores(call, parts[QUERY], parts[KEY]), 3);
    return merge_heads(call, grouped_product(g, shares, parts[VALUE]));
}

/* Rotary embedding */

/* Cosines or sines, as [batch, 1, sequence, pairs]. */
static Node *rotation_table(const Call *call, int position, Type pairs)
{
    Graph *g = call->g;
    int rank = call_optional(call, 3) ? 2 : 3;
    Node *table = call_ranked(call, position, rank, rank);
    if (call_optional(call, 3))
        table = build_checked_rows(g, table, call_ranked(call, 3, 2, 2), FROM_START_ONLY);
    table = build_unsqueeze(g, build_slice_axis(g, table, 2, 0, 1, pairs.dims[3]), 1);
    return build_stretched_to(g, table, pairs);
}

static Node *rotary_embedding(Call *call)
{
    Graph *g = call->g;
    Node *x = split_heads(call, call_ranked(call, 0, 3, 4), "num_heads");
    int64_t size = x->type.dims[3], rotated = attribute_integer(call, "rotary_embedding_dim", 0);
    rotated = rotated ? rotated : size;
    if (rotated < 0 || rotated > size || rotated % 2)
        graph_fail(g, "it must rotate an even number of each head's elements");
    int64_t pairs = rotated / 2;
    bool interleaved = attribute_flag(call, "interleaved", false);
    Type half = type_with_dim(x->type, 3, pairs);
    Node *cosine = rotation_table(call, 1, half), *sine = rotation_table(call, 2, half);
    Node *real = build_slice_axis(g, x, 3, 0, 1 + interleaved, pairs);
    Node *imaginary = build_slice_axis(g, x, 3, interleaved ? 1 : pairs, 1 + interleaved, pairs);

    Node *parts[2];
    parts[0] = build_multiply(g, cosine, real);
    parts[0] = build_subtract(g, parts[0], build_multiply(g, sine, imaginary));
    parts[1] = build_multiply(g, sine, real);
    parts[1] = build_add(g, parts[1], build_multiply(g, cosine, imaginary));
    for (int i = 0; i < 2 && interleaved; i++)
        parts[i] = build_unsqueeze(g, parts[i], -1);
    parts[0] = build_reshape(g, build_concat(g, parts, 2, -1), type_with_dim(x->type, 3, rotated));
    parts[1] = build_slice_axis(g, x, 3, rotated, 1, size - rotated);
    return merge_heads(call, build_concat(g, parts, 2, 3));
}

const Translation onnx_attention[] = {
    {"Attention", attention, .inputs = 7, .any_size = true, .widens = true,
     .notes = "heads of fixed number and size"},
    {"RotaryEmbedding", rotary_embedding, .inputs = 4, .any_size = true, .widens = true,
     .notes = "heads of fixed number and size"},
    {"com.microsoft.Attention", self_attention, .inputs = 6, .any_size = true, .widens = true,
     .notes = "without a past state; heads of fixed number and size"},
    {0},
};
