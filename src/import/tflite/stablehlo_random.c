/* Random bits from a state that the model carries itself: a key and a counter, as uint64. Each step
 * of the counter gives a block of 32-bit words, by one of the generators of Salmon et al., 2011. */
#include "base/integer.h"
#include "import/tflite/step.h"
#include "op/join.h"
#include "op/random.h"

enum { KEY, COUNTER, COUNTER_EXTENSION };
enum { ALGORITHM_THREEFRY = 2, WORD_BITS = 32 };

static WordPair halves(Graph *g, Node *wide)
{
    Node *low = build_cast(g, wide, DTYPE_UINT32);
    Node *high = build_cast(g, build_with(g, SCALAR_SHIFT_RIGHT, wide, WORD_BITS), DTYPE_UINT32);
    return (WordPair){low, high};
}

static Node *state_part(Graph *g, Node *state, int position)
{
    return build_slice_axis(g, state, 0, position, 1, 1);
}

static WordPair philox_product(Graph *g, Node *word, uint32_t multiplier)
{
    return halves(g, build_with(g, SCALAR_MULTIPLY, build_cast(g, word, DTYPE_UINT64), multiplier));
}

static Node *mixed(Graph *g, Node *a, Node *b, Node *key, uint32_t key_offset)
{
    Node *both = build_binary(g, SCALAR_XOR, a, b);
    return build_binary(g, SCALAR_XOR, both, build_with(g, SCALAR_ADD, key, key_offset));
}

/* Philox-4x32 with 10 rounds. Gives [blocks, 4]. */
static Node *philox(Graph *g, WordPair key, WordPair front, WordPair back)
{
    const uint32_t multipliers[] = {0xd2511f53, 0xcd9e8d57}, key_steps[] = {0x9e3779b9, 0xbb67ae85};
    Node *words[] = {front.low, front.high, back.low, back.high};
    for (uint32_t round = 0; round < 10; round++) {
        WordPair first = philox_product(g, words[0], multipliers[0]);
        WordPair second = philox_product(g, words[2], multipliers[1]);
        words[0] = mixed(g, second.high, words[1], key.low, round * key_steps[0]);
        words[2] = mixed(g, first.high, words[3], key.high, round * key_steps[1]);
        words[1] = second.low;
        words[3] = first.low;
    }
    return build_concat(g, words, COUNT(words), 1);
}

/* The first of the words, as a tensor of this type. A 64-bit element takes two, the low one first.
 */
static Node *as_elements(Graph *g, Node *words, Type type)
{
    int64_t count = type_count(type), step = (int64_t)dtype_size(type.dtype) / 4;
    words = build_reshape(g, words, TYPE(DTYPE_UINT32, type_count(words->type)));
    Node *bits = build_slice_axis(g, words, 0, 0, step, count);
    if (step == 2) {
        Node *high = build_cast(g, build_slice_axis(g, words, 0, 1, step, count), DTYPE_UINT64);
        high = build_with(g, SCALAR_SHIFT_LEFT, high, WORD_BITS);
        bits = build_binary(g, SCALAR_OR, high, build_cast(g, bits, DTYPE_UINT64));
    }
    return build_reshape(g, build_cast(g, bits, type.dtype), type);
}

static Node *convert_bit_generator(Step *step)
{
    Graph *g = step->g;
    Node *state = step_input_of_rank(step, 0, 1);
    Type type = model_tensor_type(g->cx, step_output_tensor(step, 1));
    int algorithm = step_option_byte(step, 0),
        block_bytes = algorithm == ALGORITHM_THREEFRY ? 8 : 16;
    bool is_extended = state->type.dims[0] == 3 && algorithm != ALGORITHM_THREEFRY;
    if (algorithm > ALGORITHM_THREEFRY)
        step_refuse_option(step, "a generator other than Philox or Threefry");
    if (!type_equal(state->type, TYPE(DTYPE_UINT64, 2 + is_extended)) ||
        dtype_is_float(type.dtype) || dtype_size(type.dtype) < 4 || !type_count(type))
        graph_fail(g, "cannot draw %s from the state %s", type_text(g->cx, type),
                   type_text(g->cx, state->type));

    int64_t blocks = divide_up(type_bytes(type), block_bytes);
    Node *steps = build_cast(g, build_iota(g, 2, 0, blocks), DTYPE_UINT64);
    WordPair counters = halves(g, build_add(g, steps, state_part(g, state, COUNTER)));
    WordPair key = halves(g, state_part(g, state, KEY));
    WordPair extension = is_extended ? halves(g, state_part(g, state, COUNTER_EXTENSION)) : key;
    Node *words =
        algorithm == ALGORITHM_THREEFRY
            ? build_threefry(g, key, counters, build_cast(g, build_iota(g, 2, 1, 2), DTYPE_BOOL))
            : philox(g, key, counters, extension);
    step_set_output(step, 1, as_elements(g, words, type));
    const uint64_t advance[] = {[COUNTER] = (uint64_t)blocks, [COUNTER_EXTENSION] = 0};
    return build_add(g, state, build_array(g, state->type, advance));
}

enum { OPTIONS_BIT_GENERATOR = OPTIONS(SECOND_OPTIONS + 19, 1) };

const Builtin tflite_stablehlo_randoms[] = {
    {"STABLEHLO_RNG_BIT_GENERATOR", convert_bit_generator, .options = OPTIONS_BIT_GENERATOR},
    {0},
};
