/* ONNX Runtime's GroupQueryAttention. Each sequence of a batch has a length of its own, and its new
 * keys go after its own earlier ones, in a cache that may have room to spare. */
#include "import/onnx/operators/heads.h"
#include "import/operand_sizes.h"
#include "import/state_pairs.h"
#include "op/attention.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/normalize.h"

enum { QUERY, KEY, VALUE, PAST_KEY, PAST_VALUE, LAST_KEYS, TOTAL, COSINES, SINES, POSITIONS };
enum { BIAS = POSITIONS + 1, SINKS, INPUT_COUNT };

typedef enum {
    CACHE_COPIED,  /* an input, of which the output is a copy */
    CACHE_GROWING, /* a state whose length varies */
    CACHE_FIXED,   /* a state with room for the longest sequence */
} CacheKind;

typedef struct {
    Call *call;
    Node *heads[VALUE + 1];
    CacheKind cache;
    Size tokens, past, total; /* the new ones; the cache's length; the longest sequence's */
    Node *earlier, *lengths;  /* for each sequence: its keys before this run, and after it */
    int64_t window;           /* the keys that a query sees, its own among them; or 0 for all */
} Grouped;

static void split_inputs(Grouped *grouped)
{
    Call *call = grouped->call;
    int64_t heads = attribute_count(call, "num_heads", 0);
    int64_t groups = attribute_count(call, "kv_num_heads", 0);
    bool is_packed = !call_optional(call, KEY);
    Node *all = heads_split(call, call_ranked(call, QUERY, 3, 3), heads + 2 * groups * is_packed);
    const Size *dims = all->type.dims;
    grouped->tokens = dims[2];
    grouped->heads[QUERY] = build_slice_axis(call->g, all, 1, 0, 1, heads);
    for (int i = KEY; i <= VALUE; i++) {
        Type apart = TYPE(all->type.dtype, dims[0], dims[2], groups * dims[3]);
        grouped->heads[i] =
            is_packed ? build_slice_axis(call->g, all, 1, heads + (i - KEY) * groups, 1, groups)
                      : heads_split(call, call_shaped(call, i, apart), groups);
    }
}

static void find_total(Grouped *grouped)
{
    Call *call = grouped->call;
    Import *import = call->frame->importer->import;
    const Node *past = heads_past(call, PAST_KEY, grouped->heads[KEY]);
    grouped->past = past ? past->type.dims[2] : 0;
    if (past && state_is_named(import, call->node->inputs[PAST_KEY]))
        grouped->cache = size_varies(grouped->past) ? CACHE_GROWING : CACHE_FIXED;
    Size most = grouped->cache == CACHE_FIXED ? grouped->past
                                              : size_add(call->cx, grouped->past, grouped->tokens);
    grouped->total =
        grouped->cache == CACHE_GROWING
            ? most
            : import_count(import, call_scalar(call, TOTAL), 0, most, "the total length");
    graph_require_at_most(call->g, grouped->total, most,
                          "the cache has no room for the total length");
    graph_require_at_most(call->g, grouped->tokens, grouped->total,
                          "the total length is less than that of the new tokens");
}

/* Only a first prompt may be padded. In a cache that grows, no sequence can lag behind. */
static void find_lengths(Grouped *grouped)
{
    Call *call = grouped->call;
    Graph *g = call->g;
    Type each = TYPE(DTYPE_INT32, grouped->heads[QUERY]->type.dims[0], 1, 1, 1);
    Node *last = build_reshape(g, call_input(call, LAST_KEYS), each);
    last =
        build_checked(g, last, (Range){0, size_subtract(g->cx, grouped->total, 1)}, CHECKED_INDEX);
    grouped->lengths = build_with(g, SCALAR_ADD, build_cast(g, last, DTYPE_INT32), 1);
    Node *earlier = build_with_size(g, SCALAR_SUBTRACT, grouped->lengths, grouped->tokens);
    Range allowed = {grouped->cache == CACHE_GROWING ? grouped->past : 0, grouped->past};
    grouped->earlier =
        build_checked(g, build_with(g, SCALAR_MAXIMUM, earlier, 0), allowed, CHECKED_LENGTH);
}

/* Of each new token in its sequence, as [batch, 1, tokens, 1]. */
static Node *places(const Grouped *grouped)
{
    Graph *g = grouped->call->g;
    return build_add(g, build_iota(g, 4, 2, grouped->tokens), grouped->earlier);
}

/* A first prompt counts on from the first of the positions that it is given. */
static Node *rotary_positions(const Grouped *grouped)
{
    Call *call = grouped->call;
    Graph *g = call->g;
    Type each = TYPE(DTYPE_INT64, grouped->heads[QUERY]->type.dims[0], grouped->tokens);
    if (!call_optional(call, POSITIONS))
        return build_reshape(g, places(grouped), each);
    Node *given = call_shaped(call, POSITIONS, each);
    Node *first = build_slice_axis(g, build_slice_axis(g, given, 0, 0, 1, 1), 1, 0, 1, 1);
    Node *steps = build_cast(g, build_iota(g, 2, 1, grouped->tokens), given->type.dtype);
    Node *is_first =
        build_size(g, DTYPE_INT32, size_is_equal(g->cx, grouped->tokens, grouped->total));
    return build_select(g, build_cast(g, is_first, DTYPE_BOOL), build_add(g, first, steps), given);
}

static void rotate(Grouped *grouped)
{
    Call *call = grouped->call;
    bool interleaved = attribute_flag(call, "rotary_interleaved", false);
    if (!attribute_flag(call, "do_rotary", false))
        return;
    Node *positions = rotary_positions(grouped), *tables[2];
    for (int i = 0; i < COUNT(tables); i++)
        tables[i] = build_checked_rows(call->g, call_ranked(call, COSINES + i, 2, 2), positions,
                                       FROM_START_ONLY);
    for (int i = QUERY; i <= KEY; i++)
        grouped->heads[i] =
            heads_rotate(call->g, grouped->heads[i], tables[0], tables[1], interleaved);
}

/* A copy has zeros beyond each sequence's end. A state keeps what it had there. */
static Node *present(const Grouped *grouped, int position)
{
    Call *call = grouped->call;
    Graph *g = call->g;
    Node *x = grouped->heads[position], *zero = build_like(g, x, 0);
    if (!grouped->past)
        return x;
    Node *cache =
        call_shaped(call, position + PAST_KEY - KEY, type_with_dim(x->type, 2, grouped->past));
    if (grouped->cache == CACHE_GROWING)
        return build_concat(g, (Node *[]){cache, x}, 2, 2);
    if (grouped->cache == CACHE_COPIED) {
        Node *is_filled =
            build_binary(g, SCALAR_LESS, build_iota(g, 4, 2, grouped->past), grouped->earlier);
        Size length = size_maximum(g->cx, grouped->total, grouped->past);
        Padding room = {.after[2] = size_subtract(g->cx, length, grouped->past)};
        cache = build_pad(g, build_select(g, is_filled, cache, zero), room, zero);
    }
    Node **indices = indices_all(g, x->type);
    indices[2] = places(grouped);
    return build_scatter(g, cache, indices, x, SCALAR_SELECT);
}

/* The first key that any query can see, as far as the sizes tell. */
static Size first_key(const Grouped *grouped)
{
    Context *cx = grouped->call->cx;
    if (!grouped->window || grouped->cache != CACHE_GROWING)
        return 0;
    return size_maximum(cx, size_add(cx, grouped->past, 1 - grouped->window), 0);
}

static Node *seen(const Grouped *grouped, Node *x, int axis)
{
    Size first = first_key(grouped);
    return build_slice_axis(grouped->call->g, x, axis, first, 1,
                            size_subtract(grouped->call->cx, grouped->total, first));
}

static Node *masked(const Grouped *grouped, Node *scores, bool is_causal)
{
    Call *call = grouped->call;
    Graph *g = call->g;
    Type type = scores->type;
    if (call_optional(call, BIAS)) {
        Node *bias = seen(grouped, call_ranked(call, BIAS, 4, 4), 3);
        scores = build_broadcast(g, build_add(g, scores, build_stretched_to(g, bias, type)), type);
    }
    Node *own = is_causal ? build_with(g, SCALAR_ADD, places(grouped), 1)
                          : build_with_size(g, SCALAR_ADD, grouped->earlier, grouped->tokens);
    Node *end = build_binary(g, SCALAR_MINIMUM, own, grouped->lengths);
    end = build_with_size(g, SCALAR_SUBTRACT, end, first_key(grouped));
    scores = scores_kept(g, key_is_counted(g, type, end), scores);
    if (!grouped->window)
        return scores;
    Node *start = build_with(g, SCALAR_SUBTRACT, end, (double)grouped->window);
    return scores_kept(
        g, build_binary(g, SCALAR_LESS_EQUAL, start, build_iota(g, 4, 3, type.dims[3])), scores);
}

/* A sink is one more score for each head, whose share goes to no value. */
static Node *shares_of(Call *call, Node *scores)
{
    Graph *g = call->g;
    Type type = scores->type;
    bool is_smooth = attribute_integer(call, "smooth_softmax", 0) == 1;
    if (!is_smooth && !call_optional(call, SINKS))
        return build_softmax(g, scores, 3);
    Node *sinks = call_optional(call, SINKS)
                      ? call_shaped(call, SINKS, TYPE(type.dtype, type.dims[1]))
                      : build_like(g, scores, 0);
    sinks = build_broadcast(g, build_along_axis(g, sinks, 4, 1), type_with_dim(type, 3, 1));
    Node *shares = build_softmax(g, build_concat(g, (Node *[]){scores, sinks}, 2, 3), 3);
    return build_slice_axis(g, shares, 3, 0, 1, type.dims[3]);
}

static int64_t window_of(Call *call, bool is_causal)
{
    if (attribute_integer(call, "local_window_size", -1) == -1)
        return 0;
    if (!is_causal)
        graph_fail(call->g, "only causal attention can have a local window");
    return attribute_count(call, "local_window_size", 0);
}

static Node *group_query_attention(Call *call)
{
    Graph *g = call->g;
    if (attribute_integer(call, "qk_output", 0) ||
        attribute_flag(call, "sliding_window_cache", false))
        graph_fail(g, "an output of the scores, and a cache of only the window, are not supported");
    bool is_causal = attribute_flag(call, "causal", true);
    Grouped grouped = {call, .window = window_of(call, is_causal)};
    split_inputs(&grouped);
    find_total(&grouped);
    find_lengths(&grouped);
    rotate(&grouped);
    for (int i = KEY; i <= VALUE; i++) {
        Node *all = present(&grouped, i);
        call_set_output(call, i, all);
        grouped.heads[i] = seen(&grouped, all, 2);
    }
    Node *scores = scores_capped(call, scores_of(call, grouped.heads[QUERY], grouped.heads[KEY]));
    Node *shares = shares_of(call, masked(&grouped, scores, is_causal));
    return heads_merge(call, build_grouped_product(g, shares, grouped.heads[VALUE]));
}

const Translation onnx_group_query[] = {
    {"com.microsoft.GroupQueryAttention", group_query_attention, .inputs = INPUT_COUNT,
     .any_size = true, .widens = true,
     .notes = "heads of fixed number and size; a cache of floats that holds every position"},
    {0},
};
