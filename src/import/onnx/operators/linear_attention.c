/* The layers of models that keep a state of fixed size where others keep every key, such as Mamba
 * and Gated DeltaNet. ONNX Runtime has them under its own domain too. */
#include <math.h>

#include "import/onnx/translation.h"
#include "op/activation.h"
#include "op/agree.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/loop.h"
#include "op/product.h"

enum { STANDARD, RUNTIME };

/* Accepts an attribute of ONNX Runtime's own only with the value at which it changes nothing. */
static void require_usual(Call *call, const char *name, int usual)
{
    if (call->translation->variant == RUNTIME && attribute_integer(call, name, usual) != usual)
        graph_fail(call->g,
                   "the attribute '%s' is only supported as %d\n"
                   "  help: export the model with the standard operator of opset 29",
                   name, usual);
}

static Node *given_or_zeros(const Call *call, int position, Type shape)
{
    if (call_optional(call, position))
        return call_shaped(call, position, shape);
    return build_broadcast(call->g, build_real(call->g, shape.dtype, 0), shape);
}

static Node *causal_convolution(Call *call)
{
    enum { INPUT, WEIGHTS, BIAS, PAST };
    Graph *g = call->g;
    require_usual(call, "ndim", 1);
    require_usual(call, "state_window", 0);
    require_usual(call, "channels_last", 0);
    Node *x = call_ranked(call, INPUT, 3, 3);
    int64_t channels = call_fixed_size(call, x->type.dims[1], "the number of channels");
    int64_t taps =
        call_fixed_size(call, call_ranked(call, WEIGHTS, 3, 3)->type.dims[2], "the kernel's size");
    Convolution how = {window_for(g, x->type), .groups = channels};
    how.window.axes[0].size = taps;
    how.window.axes[0].dilation = attribute_count(call, "dilation", 1);
    window_axis_check(g->cx, g->origin, how.window.axes[0]);
    int64_t history = window_reach(how.window.axes[0]) - 1;
    Node *past = given_or_zeros(call, PAST, type_with_dim(x->type, 2, history));
    Node *all = build_concat(g, (Node *[]){past, x}, 2, 2);
    call_set_output(call, 1, build_slice_axis(g, all, 2, x->type.dims[2], 1, history));
    bool is_plain = !attribute_choice(call, "activation", CHOICES("none", "silu", "swish"));
    if (!type_count(x->type))
        return x;
    Node *weights = call_shaped(call, WEIGHTS, TYPE(x->type.dtype, channels, 1, taps));
    Node *sum =
        build_convolution(g, build_move_axis(g, all, 1, 2), build_move_axis(g, weights, 1, 2), how);
    if (call_optional(call, BIAS))
        sum = build_add(g, sum, call_shaped(call, BIAS, TYPE(x->type.dtype, channels)));
    sum = is_plain ? sum : build_multiply(g, sum, build_sigmoid(g, sum));
    return build_same_shape(g, build_move_axis(g, sum, 2, 1), x->type);
}

/* LinearAttention */

enum { QUERY, KEY, VALUE, PAST, DECAY, BETA, INPUT_COUNT };

typedef struct {
    Call *call;
    int64_t query_heads, heads; /* the second are those of the values and the state */
    int64_t depth, channels;    /* of a key, and of a value */
    Size batch, tokens;
    Node *in[INPUT_COUNT]; /* each [batch, tokens, heads, rows, columns], to fit the state */
} Recurrence;

static int64_t width_of(const Call *call, int position)
{
    return call_fixed_size(call, call_ranked(call, position, 3, 3)->type.dims[2],
                           "the size of the heads");
}

static void find_heads(Recurrence *r)
{
    Call *call = r->call;
    int64_t pairs = attribute_count(call, "kv_num_heads", 0);
    r->query_heads = attribute_count(call, "q_num_heads", 0);
    r->heads =
        attribute_integer(call, "v_num_heads", 0) ? attribute_count(call, "v_num_heads", 0) : pairs;
    r->depth = width_of(call, QUERY) / r->query_heads;
    r->channels = width_of(call, VALUE) / r->heads;
    if (!r->depth || !r->channels || (r->heads % r->query_heads && r->query_heads % r->heads))
        graph_fail(call->g, "its numbers of heads do not fit its inputs");
}

/* An input as heads of [rows, columns]. If it has fewer than the state, neighbours share one. */
static Node *as_heads(const Recurrence *r, int position, int64_t rows, int64_t columns)
{
    Call *call = r->call;
    int64_t width = width_of(call, position), count = width / (rows * columns);
    if (!count || width % (rows * columns) || r->heads % count)
        graph_fail(call->g, "its input '%s' does not divide into its heads",
                   printable(call->cx, call->node->inputs[position]));
    Node *x = call_shaped(call, position, TYPE(DTYPE_FLOAT32, r->batch, r->tokens, width));
    x = build_reshape(call->g, build_widened(call->g, x),
                      TYPE(DTYPE_FLOAT32, r->batch, r->tokens, count, rows, columns));
    /* The loop's body needs a token to read, even if it never runs. */
    x = build_pad(call->g, x, (Padding){.after[1] = r->tokens == 0}, build_like(call->g, x, 0));
    return build_repeat_elements(call->g, x, 2, r->heads / count);
}

static void read_inputs(Recurrence *r)
{
    enum { DECAYS = 1, CORRECTS = 2 };
    static const int rules[] = {DECAYS | CORRECTS, 0, DECAYS, CORRECTS};
    Call *call = r->call;
    int rule = rules[attribute_choice(call, "update_rule",
                                      CHOICES("gated_delta", "linear", "gated", "delta"))];
    int64_t sharers = r->query_heads > r->heads ? r->query_heads / r->heads : 1;
    r->in[QUERY] = as_heads(r, QUERY, sharers, r->depth);
    r->in[KEY] = as_heads(r, KEY, 1, r->depth);
    r->in[VALUE] = as_heads(r, VALUE, 1, r->channels);
    if (rule & DECAYS) {
        Node *rates = as_heads(r, DECAY, width_of(call, DECAY) == r->heads ? 1 : r->depth, 1);
        r->in[DECAY] = build_unary(call->g, SCALAR_EXP, rates);
    }
    if (rule & CORRECTS)
        r->in[BETA] = as_heads(r, BETA, 1, 1);
}

/* The state after one token, whose inputs are `now`. It is [batch, heads, depth, channels]. */
static Node *updated(Graph *g, Node *state, Node *const *now)
{
    Node *value = now[VALUE];
    if (now[DECAY])
        state = build_multiply(g, state, now[DECAY]);
    if (now[BETA])
        value = build_multiply(g, now[BETA],
                               build_subtract(g, value, build_matmul(g, now[KEY], state, 0)));
    return build_add(g, state, build_multiply(g, build_move_axis(g, now[KEY], 3, 2), value));
}

/* The state stays in float32 from token to token. */
static Node *linear_attention(Call *call)
{
    Graph *g = call->g;
    Type query = call_ranked(call, QUERY, 3, 3)->type;
    DType kept = call_optional(call, PAST) ? call_input(call, PAST)->type.dtype : query.dtype;
    Recurrence r = {call, .batch = query.dims[0], .tokens = query.dims[1]};
    require_usual(call, "state_window", 0);
    (void)attribute_given(call, "chunk_size");
    find_heads(&r);
    read_inputs(&r);
    Type shape =
        type_checked(g->cx, g->origin, kept, 4, (Size[]){r.batch, r.heads, r.depth, r.channels});
    Node *initial = build_widened(g, given_or_zeros(call, PAST, shape));
    double scale = attribute_real(call, "scale", 0);

    Loop *loop = loop_begin(g, r.tokens);
    Node *state = loop_carry(loop, initial), *now[INPUT_COUNT] = {0};
    for (int i = 0; i < INPUT_COUNT; i++)
        now[i] = r.in[i] ? build_take(g, r.in[i], loop_counter(loop), 1) : NULL;
    Node *next = updated(g, state, now);
    loop_update(loop, state, next);
    int answers = loop_stack(loop, build_matmul(g, now[QUERY], next, 0));
    int states = call_wants(call, 2) ? loop_stack(loop, build_cast(g, next, kept)) : -1;
    loop_end(loop);

    call_set_output(call, 1, build_cast(g, loop_final(loop, state), kept));
    if (states >= 0)
        call_set_output(call, 2, build_move_axis(g, loop_stacked(loop, states), 0, 1));
    Node *y = build_move_axis(g, loop_stacked(loop, answers), 0, 1);
    y = build_with(g, SCALAR_MULTIPLY, y, scale != 0 ? scale : 1 / sqrt((double)r.depth));
    y = build_reshape(g, y, type_with_dim(query, 2, type_span(y->type, 2, 5)));
    return build_cast(g, y, query.dtype);
}

const Translation onnx_linear_attention[] = {
    {"CausalConvWithState", causal_convolution, .inputs = 4, .any_size = true, .widens = true,
     .notes = "a fixed number of channels"},
    {"LinearAttention", linear_attention, .inputs = INPUT_COUNT, .any_size = true,
     .notes = "heads of fixed number and size"},
    {"com.microsoft.CausalConvWithState", causal_convolution, .inputs = 4, .any_size = true,
     .widens = true, .variant = RUNTIME, .notes = "as the standard operator"},
    {"com.microsoft.LinearAttention", linear_attention, .inputs = INPUT_COUNT, .any_size = true,
     .variant = RUNTIME, .notes = "no window of states"},
    {0},
};
