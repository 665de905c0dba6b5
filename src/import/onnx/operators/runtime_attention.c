/* ONNX Runtime's Attention, QAttention and MultiHeadAttention. */
#include "import/onnx/operators/heads.h"
#include "op/attention.h"
#include "op/integer_product.h"
#include "op/join.h"
#include "op/normalize.h"
#include "op/quantize.h"

enum { QUERY, KEY, VALUE };

/* A list of where each sequence ends. Where they start may follow; or else offsets that only
 * kernels for packed sequences need. */
static Node *is_between_ends(Call *call, int position, Type scores)
{
    Graph *g = call->g;
    Node *list = build_cast(g, call_input(call, position), DTYPE_INT32);
    Size batch = scores.dims[0], length = list->type.dims[0];
    bool has_starts = size_always_equal(g->cx, length, size_multiply(g->cx, 2, batch));
    if (!has_starts && !size_always_equal(g->cx, length, size_affine(g->cx, batch, 3, 2)))
        return key_is_counted(g, scores, key_counts(call, position, scores));
    Node *ends = build_along_axis(g, build_slice_axis(g, list, 0, 0, 1, batch), 4, 0);
    if (!has_starts)
        return key_is_counted(g, scores, ends);
    Node *starts = build_along_axis(g, build_slice_axis(g, list, 0, batch, 1, batch), 4, 0);
    Node *has_started = build_unary(g, SCALAR_NOT, key_is_counted(g, scores, starts));
    return build_binary(g, SCALAR_AND, has_started, key_is_counted(g, scores, ends));
}

/* The mask is such a list, or a flag for each key, or for each query and key. */
static Node *is_unpadded(Call *call, int position, Type scores)
{
    Graph *g = call->g;
    Node *mask = call_ranked(call, position, 1, 3);
    if (mask->type.rank == 1)
        return is_between_ends(call, position, scores);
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

/* Self-attention, with the projections inside */

/* The positions of its inputs. */
typedef struct {
    int bias, mask, past, score_bias;
} Positions;

/* Keys and values are the two halves of one cache: [2, batch, heads, sequence, size]. Returns how
 * many earlier ones there are. */
static Size put_after_past(Call *call, int position, Node **heads)
{
    Graph *g = call->g;
    if (!call_optional(call, position) && !call_wants(call, 1))
        return 0;
    Node *halves[] = {build_unsqueeze(g, heads[KEY], 0), build_unsqueeze(g, heads[VALUE], 0)};
    Node *cache = build_concat(g, halves, COUNT(halves), 0);
    Size length = 0;
    if (call_optional(call, position)) {
        length = call_ranked(call, position, 5, 5)->type.dims[3];
        Node *past = call_shaped(call, position, type_with_dim(cache->type, 3, length));
        cache = build_concat(g, (Node *[]){past, cache}, 2, 3);
    }
    call_set_output(call, 1, cache);
    for (int i = KEY; i <= VALUE; i++)
        heads[i] = build_squeeze(g, build_slice_axis(g, cache, 0, i - KEY, 1, 1), 1);
    return length;
}

/* `all` has the queries, keys and values side by side, without their bias. */
static Node *projected_attention(Call *call, Node *all, Positions positions)
{
    Graph *g = call->g;
    (void)attribute_given(call, "rotary_embedding_dim");
    if (attribute_flag(call, "do_rotary", false) ||
        attribute_flag(call, "past_present_share_buffer", false))
        graph_fail(
            g, "'do_rotary' and 'past_present_share_buffer' are for a GPU, and are not supported\n"
               "  help: optimise the model for the CPU, or use it as it was exported");
    int64_t width = call_fixed_size(call, all->type.dims[2], "the width of the weights");
    if (call_optional(call, positions.bias))
        all = build_add(g, all, call_shaped(call, positions.bias, TYPE(DTYPE_BOOL, width)));
    Node *heads[VALUE + 1];
    Integers sizes = attribute_integers(call, "qkv_hidden_sizes");
    integers_require_count(call, sizes, COUNT(heads), "qkv_hidden_sizes");
    int64_t start = 0;
    for (int i = 0; i < COUNT(heads); i++) {
        int64_t size = sizes.items ? size_of_integer(sizes.items[i]) : width / COUNT(heads);
        heads[i] = heads_split_by(call, build_slice_axis(g, all, 2, start, 1, size), "num_heads");
        start += size;
    }
    Size past = put_after_past(call, positions.past, heads);
    return runtime_attention(call, heads, positions.mask, positions.score_bias, past);
}

static Node *self_attention(Call *call)
{
    enum { INPUT, WEIGHTS, BIAS, MASK, PAST, SCORE_BIAS };
    Node *x = call_ranked(call, INPUT, 3, 3);
    Node *all = build_matmul(call->g, x, call_ranked(call, WEIGHTS, 2, 2), 0);
    return projected_attention(call, all, (Positions){BIAS, MASK, PAST, SCORE_BIAS});
}

/* One value for all, or one for each column of the result. */
static Node *for_columns(const Call *call, int position, Size columns)
{
    return type_count(call_input(call, position)->type) == 1
               ? call_scalar(call, position)
               : call_shaped(call, position, TYPE(DTYPE_BOOL, columns));
}

/* Only the projections are products of 8-bit values. */
static Node *quantized_attention(Call *call)
{
    enum {
        INPUT,
        WEIGHTS,
        BIAS,
        SCALE,
        WEIGHT_SCALE,
        MASK,
        ZERO,
        WEIGHT_ZERO,
        PAST,
        NO_SCORE_BIAS
    };
    Graph *g = call->g;
    DType dtype = call_input(call, SCALE)->type.dtype;
    for (int i = 0; i < call->input_count; i++)
        call->inputs[i] = call->inputs[i] ? build_widened(g, call->inputs[i]) : NULL;
    Quantized x = {call_ranked(call, INPUT, 3, 3), .zero = call_optional_scalar(call, ZERO)};
    Quantized weights = {.values = call_ranked(call, WEIGHTS, 2, 2)};
    Size columns = weights.values->type.dims[1];
    x.zero = x.zero ? x.zero : build_like(g, x.values, 0);
    weights.zero = call_optional(call, WEIGHT_ZERO) ? for_columns(call, WEIGHT_ZERO, columns)
                                                    : build_like(g, weights.values, 0);
    Node *scale = checked_scale(g, call_scalar(call, SCALE));
    scale = build_multiply(g, scale, checked_scale(g, for_columns(call, WEIGHT_SCALE, columns)));
    Node *sums = build_cast(g, build_integer_matmul(g, x, weights), scale->type.dtype);
    Node *y = projected_attention(call, build_multiply(g, sums, scale),
                                  (Positions){BIAS, MASK, PAST, NO_SCORE_BIAS});
    if (call_wants(call, 1))
        call_set_output(call, 1, build_cast(g, call->outputs[1], dtype));
    return build_cast(g, y, dtype);
}

/* MultiHeadAttention */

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

const Translation onnx_runtime_attention[] = {
    {"com.microsoft.Attention", self_attention, .inputs = 7, .any_size = true, .widens = true,
     .notes = "heads of fixed number and size; no rotation, and no shared buffer"},
    {"com.microsoft.MultiHeadAttention", multi_head_attention, .inputs = MULTI_PAST_VALUE + 1,
     .any_size = true, .widens = true,
     .notes = "heads of fixed number and size; no packed inputs, and no beams"},
    {"com.microsoft.QAttention", quantized_attention, .inputs = 9, .any_size = true,
     .notes = "as com.microsoft.Attention"},
    {0},
};
