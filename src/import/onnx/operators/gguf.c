/* DequantizePacked: weights in the blocks of GGML and GGUF. Whatever its layout, a block comes down
 * to 8-bit codes, and a scale and perhaps an offset for each equal run of them. */
#include <math.h>
#include <string.h>

#include "import/onnx/translation.h"
#include "op/bit_cast.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/quantize.h"

/* Every node here is a matrix with a row for each block. */
typedef struct {
    Graph *g;
    Node *bytes;
} Blocks;

/* weight = (code - zero) * scale + offset */
typedef struct {
    Node *codes, *scales, *offsets;
    int zero;
} Decoded;

/* Fields of a block */

static Node *columns(Graph *g, Node *x, int first, int count)
{
    return build_slice_axis(g, x, 1, first, 1, count);
}

static Node *bytes_at(Blocks b, int first, int count)
{
    return columns(b.g, b.bytes, first, count);
}

/* Each `group` of bytes becomes `count` planes of as many items: plane i is `op` of those bytes and
 * operands[i]. */
static Node *in_planes(Graph *g, Node *x, int group, ScalarOp op, const uint8_t *operands,
                       int count)
{
    const Size *dims = x->type.dims;
    x = build_reshape(g, x, TYPE(DTYPE_UINT8, dims[0], dims[1] / group, 1, group));
    x = build_binary(g, op, x, build_array(g, TYPE(DTYPE_UINT8, count, 1), operands));
    return build_reshape(g, x, TYPE(DTYPE_UINT8, dims[0], dims[1] * count));
}

/* A group of bytes gives the lowest `bits` of each, then the next, and so on. */
static Node *fields(Blocks b, int first, int count, int bits, int group)
{
    uint8_t shifts[8];
    for (int i = 0; i < 8 / bits; i++)
        shifts[i] = (uint8_t)(i * bits);
    Node *shifted =
        in_planes(b.g, bytes_at(b, first, count), group, SCALAR_SHIFT_RIGHT, shifts, 8 / bits);
    return build_with(b.g, SCALAR_AND, shifted, (1 << bits) - 1);
}

static Node *with_high_bits(Graph *g, Node *low, int low_bits, Node *high)
{
    return build_binary(g, SCALAR_OR, low, build_with(g, SCALAR_SHIFT_LEFT, high, low_bits));
}

static Node *real_at(Blocks b, int first, DType dtype)
{
    int size = (int)dtype_size(dtype);
    DType word = size == 2 ? DTYPE_UINT16 : DTYPE_UINT32;
    Node *bits = build_cast(b.g, bytes_at(b, first, 1), word);
    for (int i = 1; i < size; i++)
        bits = with_high_bits(b.g, bits, 8 * i, build_cast(b.g, bytes_at(b, first + i, 1), word));
    return build_widened(b.g, build_bit_cast(b.g, bits, dtype));
}

static Node *half_at(Blocks b, int first)
{
    return real_at(b, first, DTYPE_FLOAT16);
}

/* The scales of a block's runs: its float16 at `first`, times a small integer for each. */
static Node *in_steps(Blocks b, int first, Node *steps, int zero)
{
    steps = build_with(b.g, SCALAR_SUBTRACT, build_cast(b.g, steps, DTYPE_FLOAT32), zero);
    return build_multiply(b.g, half_at(b, first), steps);
}

static Node *signed_at(Blocks b, int first, int count)
{
    return build_cast(b.g, bytes_at(b, first, count), DTYPE_INT8);
}

static Node *looked_up(Graph *g, const int8_t *levels, Node *codes)
{
    return build_take(g, build_array(g, TYPE(DTYPE_INT8, 16), levels), codes, 0);
}

/* One scale for the block */

static Node *five_bits(Blocks b, int first)
{
    return with_high_bits(b.g, fields(b, first + 4, 16, 4, 16), 4, fields(b, first, 4, 1, 1));
}

static Decoded q1_0(Blocks b)
{
    Node *codes = build_with(b.g, SCALAR_MULTIPLY, fields(b, 2, 16, 1, 1), 2);
    return (Decoded){codes, half_at(b, 0), NULL, 1};
}

static Decoded q2_0(Blocks b)
{
    return (Decoded){fields(b, 2, 16, 2, 1), half_at(b, 0), NULL, 1};
}

static Decoded q4_0(Blocks b)
{
    return (Decoded){fields(b, 2, 16, 4, 16), half_at(b, 0), NULL, 8};
}

static Decoded q4_1(Blocks b)
{
    Node *codes = fields(b, 4, 16, 4, 16), *scales = half_at(b, 0);
    return (Decoded){codes, scales, half_at(b, 2), 0};
}

static Decoded q5_0(Blocks b)
{
    return (Decoded){five_bits(b, 2), half_at(b, 0), NULL, 16};
}

static Decoded q5_1(Blocks b)
{
    Node *codes = five_bits(b, 4), *scales = half_at(b, 0);
    return (Decoded){codes, scales, half_at(b, 2), 0};
}

/* Q8_1 also stores the sum of its weights. */
static Decoded q8(Blocks b)
{
    return (Decoded){signed_at(b, (int)b.bytes->type.dims[1] - 32, 32), half_at(b, 0), NULL, 0};
}

static Decoded q8_k(Blocks b)
{
    return (Decoded){signed_at(b, 4, 256), real_at(b, 0, DTYPE_FLOAT32), NULL, 0};
}

/* A byte is a fraction of 256, whose first digits in base 3 are the codes. */
static Decoded tq1_0(Blocks b)
{
    static const uint8_t powers[] = {1, 3, 9, 27, 81};
    static const int firsts[] = {0, 32, 48, 52};
    Node *parts[3];
    for (int i = 0; i < COUNT(parts); i++) {
        int count = firsts[i + 1] - firsts[i];
        parts[i] = in_planes(b.g, bytes_at(b, firsts[i], count), count, SCALAR_MULTIPLY, powers,
                             i < 2 ? 5 : 4);
    }
    Node *codes = build_cast(b.g, build_concat(b.g, parts, COUNT(parts), 1), DTYPE_UINT16);
    codes = build_with(b.g, SCALAR_SHIFT_RIGHT, build_with(b.g, SCALAR_MULTIPLY, codes, 3), 8);
    return (Decoded){build_cast(b.g, codes, DTYPE_UINT8), half_at(b, 52), NULL, 1};
}

static Decoded tq2_0(Blocks b)
{
    return (Decoded){fields(b, 0, 64, 2, 32), half_at(b, 64), NULL, 1};
}

/* Blocks of 256, whose runs have scales that are quantised too */

static Node *lowest_at(Blocks b, int first, Node *steps)
{
    return build_unary(b.g, SCALAR_NEGATE, in_steps(b, first, steps, 0));
}

static Decoded q2_k(Blocks b)
{
    Node *steps = fields(b, 0, 16, 4, 16), *codes = fields(b, 16, 64, 2, 32);
    Node *scales = in_steps(b, 80, columns(b.g, steps, 0, 16), 0);
    return (Decoded){codes, scales, lowest_at(b, 82, columns(b.g, steps, 16, 16)), 0};
}

static Decoded q3_k(Blocks b)
{
    Node *codes = with_high_bits(b.g, fields(b, 32, 64, 2, 32), 2, fields(b, 0, 32, 1, 32));
    Node *steps = with_high_bits(b.g, fields(b, 96, 8, 4, 8), 4, fields(b, 104, 4, 2, 4));
    return (Decoded){codes, in_steps(b, 108, steps, 32), NULL, 4};
}

/* Eight steps of 6 bits, for the scales (0) or the offsets (1). Four have a byte each, whose spare
 * bits are the highest of the other four. */
static Node *six_bit_steps(Blocks b, int which)
{
    Node *own = bytes_at(b, 4 + 4 * which, 4), *parts[2];
    Node *low = columns(b.g, fields(b, 12, 4, 4, 4), 4 * which, 4);
    parts[0] = build_with(b.g, SCALAR_AND, own, 63);
    parts[1] = with_high_bits(b.g, low, 4, build_with(b.g, SCALAR_SHIFT_RIGHT, own, 6));
    return build_concat(b.g, parts, COUNT(parts), 1);
}

static Decoded with_six_bit_steps(Blocks b, Node *codes)
{
    Node *scales = in_steps(b, 0, six_bit_steps(b, 0), 0);
    return (Decoded){codes, scales, lowest_at(b, 2, six_bit_steps(b, 1)), 0};
}

static Decoded q4_k(Blocks b)
{
    return with_six_bit_steps(b, fields(b, 16, 128, 4, 32));
}

static Decoded q5_k(Blocks b)
{
    Node *low = fields(b, 48, 128, 4, 32);
    return with_six_bit_steps(b, with_high_bits(b.g, low, 4, fields(b, 16, 32, 1, 32)));
}

static Decoded q6_k(Blocks b)
{
    Node *codes = with_high_bits(b.g, fields(b, 0, 128, 4, 64), 4, fields(b, 128, 64, 2, 32));
    return (Decoded){codes, in_steps(b, 208, signed_at(b, 192, 16), 0), NULL, 32};
}

/* Codes of 4 bits that stand for uneven levels */

static const int8_t iq4_levels[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                    1,    13,   25,  38,  53,  69,  89,  113};
/* Twice the values of a 4-bit float, so their scales are halved. */
static const int8_t float4_levels[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

static Decoded iq4_nl(Blocks b)
{
    return (Decoded){looked_up(b.g, iq4_levels, fields(b, 2, 16, 4, 16)), half_at(b, 0), NULL, 0};
}

static Decoded iq4_xs(Blocks b)
{
    Node *codes = looked_up(b.g, iq4_levels, fields(b, 8, 128, 4, 16));
    Node *steps = with_high_bits(b.g, fields(b, 4, 4, 4, 1), 4, fields(b, 2, 2, 2, 1));
    return (Decoded){codes, in_steps(b, 0, steps, 32), NULL, 0};
}

/* The first `runs` bytes are scales, each standing for one of 256 `values`. */
static Decoded four_bit_floats(Blocks b, int runs, int run_bytes, const float *values)
{
    Node *codes = looked_up(b.g, float4_levels, fields(b, runs, runs * run_bytes, 4, run_bytes));
    Node *table = build_array(b.g, TYPE(DTYPE_FLOAT32, 256), values);
    return (Decoded){codes, build_take(b.g, table, bytes_at(b, 0, runs), 0), NULL, 0};
}

static Decoded mxfp4(Blocks b)
{
    float values[256];
    for (int i = 0; i < COUNT(values); i++)
        values[i] = ldexpf(1, i - 128);
    return four_bit_floats(b, 1, 16, values);
}

/* A scale has 4 bits of exponent and 3 of fraction. Its sign is ignored, and its NaN means 0. */
static Decoded nvfp4(Blocks b)
{
    float values[256];
    for (int i = 0; i < COUNT(values); i++) {
        int exponent = i >> 3 & 15;
        values[i] =
            exponent ? ldexpf((float)(8 + (i & 7)), exponent - 11) : ldexpf((float)(i & 7), -10);
    }
    values[127] = 0;
    return four_bit_floats(b, 4, 8, values);
}

typedef struct {
    const char *name;
    int weights, bytes; /* of a block */
    Decoded (*decode)(Blocks b);
} Packing;

static const Packing packings[] = {
    {"gguf:q1_0", 128, 18, q1_0},    {"gguf:q2_0", 64, 18, q2_0},
    {"gguf:q4_0", 32, 18, q4_0},     {"gguf:q4_1", 32, 20, q4_1},
    {"gguf:q5_0", 32, 22, q5_0},     {"gguf:q5_1", 32, 24, q5_1},
    {"gguf:q8_0", 32, 34, q8},       {"gguf:q8_1", 32, 36, q8},
    {"gguf:q2_k", 256, 84, q2_k},    {"gguf:q3_k", 256, 110, q3_k},
    {"gguf:q4_k", 256, 144, q4_k},   {"gguf:q5_k", 256, 176, q5_k},
    {"gguf:q6_k", 256, 210, q6_k},   {"gguf:q8_k", 256, 292, q8_k},
    {"gguf:tq1_0", 256, 54, tq1_0},  {"gguf:tq2_0", 256, 66, tq2_0},
    {"gguf:iq4_nl", 32, 18, iq4_nl}, {"gguf:iq4_xs", 256, 136, iq4_xs},
    {"gguf:mxfp4", 32, 17, mxfp4},   {"gguf:nvfp4", 64, 36, nvfp4},
};

static const Packing *find_packing(Call *call)
{
    attribute_require(call, "format");
    const char *name = attribute_text(call, "format", "");
    for (int i = 0; i < COUNT(packings); i++)
        if (strcmp(name, packings[i].name) == 0)
            return &packings[i];
    graph_fail(
        call->g,
        "the format '%s' is not supported\n"
        "  help: use one without a codebook, such as gguf:q3_k, or store the weights as floats",
        printable(call->cx, name));
}

/* From one value for each run to one for each weight. */
static Node *spread(Graph *g, Node *runs, const Packing *packing, Type shape)
{
    return build_reshape(
        g, build_repeat_elements(g, runs, 1, packing->weights / runs->type.dims[1]), shape);
}

static Node *dequantize_packed(Call *call)
{
    Graph *g = call->g;
    const Packing *packing = find_packing(call);
    DType dtype = attribute_dtype(call, "output_dtype", DTYPE_FLOAT32);
    Type shape = integers_as_shape(call, attribute_integers(call, "shape"), dtype);
    if (!shape.rank || type_varies(shape) || type_dim(shape, -1) % packing->weights)
        graph_fail(g, "its shape should end in a multiple of %d", packing->weights);
    int64_t count = type_count(shape) / packing->weights;
    Node *bytes = call_shaped(call, 0, TYPE(DTYPE_UINT8, count * packing->bytes));
    if (bytes->type.dtype != DTYPE_UINT8)
        graph_fail(g, "its input should be uint8, not %s", dtype_name(bytes->type.dtype));
    if (!count)
        return build_filled(g, shape, (Value){0});
    Decoded decoded = packing->decode(
        (Blocks){g, build_reshape(g, bytes, TYPE(DTYPE_UINT8, count, packing->bytes))});
    Node *codes = build_reshape(g, decoded.codes, shape),
         *zero = build_like(g, codes, decoded.zero);
    Node *weights = build_dequantize(g, codes, spread(g, decoded.scales, packing, shape), zero);
    if (decoded.offsets)
        weights = build_add(g, weights, spread(g, decoded.offsets, packing, shape));
    return build_cast(g, weights, dtype);
}

const Translation onnx_gguf[] = {
    {"DequantizePacked", dequantize_packed, .inputs = 1, .any_size = true,
     .notes = "not the formats with codebooks: IQ1, IQ2 and IQ3"},
    {0},
};
