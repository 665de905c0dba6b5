#include "op/random.h"

#include <math.h>

#include "graph/lower.h"
#include "op/loop.h"
#include "op/map.h"
#include "op/reduce.h"
#include "op/view.h"

/* The generator makes two words. The last input tells whether the second is wanted. */
enum { KEY, COUNTER = 2, WANTS_SECOND = 4, INPUT_COUNT };

static Type threefry_infer(Context *cx, const Node *node)
{
    return type_with_dtype(infer_broadcast(cx, node, 0), DTYPE_UINT32);
}

static Expr *rotated(Context *cx, Expr *word, int bits)
{
    return expr_binary(cx, SCALAR_OR, expr_with(cx, SCALAR_SHIFT_LEFT, word, bits),
                       expr_with(cx, SCALAR_SHIFT_RIGHT, word, 32 - bits));
}

static Expr *threefry_element(Lowering *lw, const Node *node, Index at)
{
    enum { ROUNDS = 20, PARITY = 0x1bd11bda };
    static const int rotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
    Context *cx = lw->cx;
    Expr *key[3], *x[2];
    for (int i = 0; i < 2; i++) {
        key[i] = lower_let(lw, "key", lower_read_broadcast(lw, node->in[KEY + i], at));
        x[i] = expr_binary(cx, SCALAR_ADD, lower_read_broadcast(lw, node->in[COUNTER + i], at),
                           key[i]);
    }
    key[2] = expr_with(cx, SCALAR_XOR, expr_binary(cx, SCALAR_XOR, key[0], key[1]), PARITY);
    key[2] = lower_let(lw, "key", key[2]);
    for (int round = 1; round <= ROUNDS; round++) {
        x[1] = lower_let(lw, "right", x[1]);
        x[0] = lower_let(lw, "left", expr_binary(cx, SCALAR_ADD, x[0], x[1]));
        x[1] = expr_binary(cx, SCALAR_XOR, rotated(cx, x[1], rotations[(round - 1) % 8]), x[0]);
        for (int i = 0; i < 2 && round % 4 == 0; i++)
            x[i] = expr_with(cx, SCALAR_ADD,
                             expr_binary(cx, SCALAR_ADD, x[i], key[(round / 4 + i) % 3]),
                             i ? round / 4 : 0);
    }
    return expr_select(cx, lower_read_broadcast(lw, node->in[WANTS_SECOND], at), x[1], x[0]);
}

const Operator op_threefry = {
    .name = "threefry",
    .kind = KIND_ELEMENTWISE,
    .infer = threefry_infer,
    .element = threefry_element,
    .access = access_elementwise,
};

static Node *word(Graph *g, uint64_t value)
{
    return build_integer(g, DTYPE_UINT32, (uint32_t)value);
}

static Node *word_at(Graph *g, Node *words, int position)
{
    return build_squeeze(g, build_slice_axis(g, words, 0, position, 1, 1), 1);
}

Node *build_threefry(Graph *g, WordPair key, WordPair counter, Node *wants_second)
{
    Node *in[INPUT_COUNT] = {key.low, key.high, counter.low, counter.high, wants_second};
    align_to_broadcast(g, in, INPUT_COUNT);
    return graph_add(g, (Node){.op = &op_threefry, .input_count = INPUT_COUNT, .in = in});
}

static WordPair derived_key(Graph *g, WordPair key, WordPair counter)
{
    Node *both = build_threefry(g, key, counter, build_cast(g, build_iota(g, 1, 0, 2), DTYPE_BOOL));
    return (WordPair){word_at(g, both, 0), word_at(g, both, 1)};
}

enum { SEED_LOW, SEED_HIGH, RUNS_LOW, RUNS_HIGH, STATE_WORDS };

/* Every run counts, whichever branches it takes. */
static void start_generator(Graph *g, Generator *generator)
{
    const Scope *scope = g->open_scope;
    g->open_scope = NULL;
    const uint32_t words[STATE_WORDS] = {(uint32_t)generator->seed,
                                         (uint32_t)(generator->seed >> 32)};
    Node *state =
        build_state(g, GENERATOR_KEY, build_array(g, TYPE(DTYPE_UINT32, STATE_WORDS), words));
    Node *place = build_iota(g, 1, 0, STATE_WORDS);
    Node *carries = build_with(g, SCALAR_EQUAL, word_at(g, state, RUNS_LOW), UINT32_MAX);
    carries = build_binary(g, SCALAR_AND, carries, build_with(g, SCALAR_EQUAL, place, RUNS_HIGH));
    Node *grows = build_binary(g, SCALAR_OR, carries, build_with(g, SCALAR_EQUAL, place, RUNS_LOW));
    State *kept = &g->states.items[leaf_position(state)];
    kept->next = build_add(g, state, build_cast(g, grows, DTYPE_UINT32));
    kept->key = GENERATOR_KEY;
    generator->state = state;
    g->open_scope = scope;
}

/* Depending on each loop's counter also keeps the draw inside the loop. */
static WordPair key_for_this_trip(Graph *g, Draw draw)
{
    if (!draw.generator->state)
        start_generator(g, draw.generator);
    Node *state = draw.generator->state;
    WordPair key = {
        build_binary(g, SCALAR_XOR, word_at(g, state, SEED_LOW), word(g, draw.seed)),
        build_binary(g, SCALAR_XOR, word_at(g, state, SEED_HIGH), word(g, draw.seed >> 32))};
    key =
        derived_key(g, key, (WordPair){word_at(g, state, RUNS_LOW), word_at(g, state, RUNS_HIGH)});
    for (const Scope *scope = g->open_scope; scope; scope = scope->parent) {
        if (scope->is_side)
            continue;
        Node *trip = graph_add(
            g, (Node){.op = &op_counter, .type = type_scalar(DTYPE_INT32), .binds = scope});
        /* No draw has this number. */
        key =
            derived_key(g, key, (WordPair){build_cast(g, trip, DTYPE_UINT32), word(g, UINT32_MAX)});
    }
    return key;
}

/* Two tensors of random words. */
static WordPair draw_words(Graph *g, Draw draw, Type shape)
{
    WordPair key = key_for_this_trip(g, draw);
    Node *positions = build_iota(g, 1, 0, type_elements(g->cx, shape));
    WordPair counter = {build_cast(g, build_reshape(g, positions, shape), DTYPE_UINT32),
                        word(g, (uint64_t)draw.generator->draws++)};
    return (WordPair){build_threefry(g, key, counter, build_integer(g, DTYPE_BOOL, false)),
                      build_threefry(g, key, counter, build_integer(g, DTYPE_BOOL, true))};
}

/* The highest bits of each word, as a fraction of 1. */
static Node *fraction(Graph *g, Node *words, int bits, DType dtype)
{
    Node *kept = build_cast(g, build_with(g, SCALAR_SHIFT_RIGHT, words, 32 - bits), DTYPE_INT32);
    return build_with(g, SCALAR_MULTIPLY, build_cast(g, kept, dtype), ldexp(1, -bits));
}

static DType working_type(Graph *g, DType dtype)
{
    if (!dtype_is_float(dtype))
        graph_fail(g, "random numbers must be floats, not %s", dtype_name(dtype));
    return dtype_is_half(dtype) ? DTYPE_FLOAT32 : dtype;
}

/* No more bits than the type holds, so that nothing rounds up to 1. */
Node *build_uniform(Graph *g, Draw draw, Type type)
{
    DType dtype = working_type(g, type.dtype);
    WordPair words = draw_words(g, draw, type);
    if (dtype == DTYPE_FLOAT64)
        return build_add(
            g, fraction(g, words.low, 26, dtype),
            build_with(g, SCALAR_MULTIPLY, fraction(g, words.high, 27, dtype), 0x1p-26));
    int bits = type.dtype == DTYPE_FLOAT32 ? 24 : type.dtype == DTYPE_FLOAT16 ? 11 : 8;
    return build_cast(g, fraction(g, words.low, bits, dtype), type.dtype);
}

/* Box and Muller's transform. Half a step keeps the logarithm's operand above 0. */
Node *build_normal(Graph *g, Draw draw, Type type)
{
    const double full_turn = 6.283185307179586;
    DType dtype = working_type(g, type.dtype);
    WordPair words = draw_words(g, draw, type);
    Node *tail = build_with(g, SCALAR_ADD, fraction(g, words.low, 31, dtype), 0x1p-32);
    Node *square = build_with(g, SCALAR_MULTIPLY, build_unary(g, SCALAR_LOG, tail), -2);
    Node *radius = build_unary(g, SCALAR_SQRT, build_unary(g, SCALAR_ABSOLUTE, square));
    Node *angle = build_with(g, SCALAR_MULTIPLY, fraction(g, words.high, 31, dtype), full_turn);
    return build_cast(g, build_multiply(g, radius, build_unary(g, SCALAR_COS, angle)), type.dtype);
}

static Node *class_weights(Graph *g, Node *logits)
{
    Node *is_finite = build_with(g, SCALAR_LESS, build_unary(g, SCALAR_ABSOLUTE, logits), INFINITY);
    logits = build_select(g, is_finite, logits, build_like(g, logits, -INFINITY));
    Node *below = build_subtract(g, logits, build_reduce(g, logits, SCALAR_MAXIMUM, 1U << 1));
    return build_select(g, is_finite, build_unary(g, SCALAR_EXP, below), build_like(g, logits, 0));
}

/* The classes' weights lie end to end, and a sample is the class at a random point among them. */
Node *build_multinomial(Graph *g, Draw draw, Node *logits, Size samples)
{
    if (logits->type.rank != 2)
        graph_fail(g, "the logits %s should have 2 axes", type_text(g->cx, logits->type));
    logits = build_cast(g, logits, working_type(g, logits->type.dtype));
    graph_require_at_most(g, 1, logits->type.dims[1], "it has no classes to draw from");
    Size last = size_subtract(g->cx, logits->type.dims[1], 1);
    Node *ends = build_cumulative(g, class_weights(g, logits), SCALAR_ADD, 1, false, false);
    Node *points =
        build_multiply(g, build_uniform(g, draw, type_with_dim(logits->type, 1, samples)),
                       build_slice_axis(g, ends, 1, last, 1, 1));
    Node *passed = build_binary(g, SCALAR_LESS_EQUAL,
                                build_unsqueeze(g, build_slice_axis(g, ends, 1, 0, 1, last), 1),
                                build_unsqueeze(g, points, 2));
    Node *count = build_reduce(g, build_cast(g, passed, DTYPE_INT32), SCALAR_ADD, 1U << 2);
    return build_squeeze(g, count, 1U << 2);
}
