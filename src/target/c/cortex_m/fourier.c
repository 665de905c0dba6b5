/* The passes of an int16 Fourier transform in which a power of two spends its time. */
#include "shapes/cortex_m/fourier.h"
#include "graph/leaf.h"
#include "op/fixed_fourier.h"
#include "target/c/cortex_m/kernels.h"
#include "target/c/cortex_m/window.h"

enum { TURNED = 3 }; /* of a butterfly's four numbers */

static const char *helium_pass(const FixedPass *pass, int64_t numbers)
{
    if (numbers / pass->radix % FOURIER_LANES)
        return NULL;
    if (pass->radix != 4)
        return pass->radix == 2 && pass->joined == 1 ? "fourier_pairs" : NULL;
    if (pass->joined <= 2)
        return pass->inverse ? "fourier_short_inverse" : "fourier_short_forward";
    if (pass->joined % FOURIER_LANES)
        return NULL;
    return pass->inverse ? "fourier_inverse" : "fourier_forward";
}

/* These move whole words, which rules out the passes that read or write the samples. */
static const char *dsp_pass(const FixedPass *pass, int64_t numbers)
{
    bool is_last = pass->radix * pass->joined == numbers;
    if (pass->radix != 4 || pass->joined == 1 || (pass->inverse && is_last))
        return NULL;
    return pass->inverse ? "fourier_inverse" : "fourier_forward";
}

/* The function for a node's rows, or NULL. */
static const char *function_for(Core core, const Node *node)
{
    bool unpacks = node->op == &op_fixed_unpacking;
    if ((!unpacks && node->op != &op_fixed_butterflies) || node->type.dtype != DTYPE_INT16 ||
        (core != CORE_DSP && core != CORE_HELIUM))
        return NULL;
    const FixedPass *pass = fixed_pass_of(node);
    int64_t numbers = node->in[0]->type.dims[1];
    if (!unpacks)
        return (core == CORE_HELIUM ? helium_pass : dsp_pass)(pass, numbers);
    bool fits = core == CORE_DSP || numbers / 2 % FOURIER_LANES == 0;
    return fits && !pass->inverse ? "fourier_unpack" : NULL;
}

static bool accepts(const PlanOptions *options, const Node *node)
{
    return function_for(core_for(options), node) &&
           (node->input_count == 1 || constant_of(node->in[1]));
}

static void match_input(Match *match)
{
    match_read(match, match->anchor->in[0]);
}

/* From [joined, 3, 2] to [vectors, 3, lanes, 2]. A short list is repeated to fill one vector. */
static void pack_for_vectors(LayerBuilder *layer, const Node *node)
{
    int64_t joined = fixed_pass_of(node)->joined;
    int64_t bins = joined < FOURIER_LANES ? FOURIER_LANES : joined;
    int16_t *packed =
        layer_constant(layer, "twiddles", USE_WEIGHTS, DTYPE_INT16, bins * TURNED * 2);
    for (int64_t first = 0; first < bins; first += FOURIER_LANES)
        for (int64_t k = 0; k < TURNED; k++)
            for (int64_t bin = first; bin < first + FOURIER_LANES; bin++)
                for (int64_t part = 0; part < 2; part++) {
                    int64_t at = (bin % joined * TURNED + k) * 2 + part;
                    *packed++ = (int16_t)(joined > 1 ? tensor_integer(constant_of(node->in[1]), at)
                                          : part     ? 0
                                                     : INT16_MAX);
                }
}

static void copy_twiddles(LayerBuilder *layer, const Node *node)
{
    int64_t count = node->input_count > 1 ? type_count(node->in[1]->type) : 0;
    int16_t *packed = layer_constant(layer, "twiddles", USE_WEIGHTS, DTYPE_INT16, count);
    for (int64_t i = 0; i < count; i++)
        packed[i] = (int16_t)tensor_integer(constant_of(node->in[1]), i);
}

static void build(LayerBuilder *layer, const Match *match)
{
    const Node *node = match->anchor;
    const FixedPass *pass = fixed_pass_of(node);
    bool in_vectors = core_of(match) == CORE_HELIUM;
    const char *file = in_vectors ? "cortex_m/fourier_helium.h" : "cortex_m/fourier_dsp.h";
    const FourierShape *shape = LAYER_CALL(layer, file, "fourier_rows", FourierShape);
    SHAPE_SET_SYMBOL(layer, shape, pass, function_for(core_of(match), node));
    SHAPE_SET(layer, shape, numbers, node->in[0]->type.dims[1]);
    SHAPE_SET(layer, shape, results, node->type.dims[1]);
    SHAPE_SET(layer, shape, joined, pass->joined);
    layer_rows(layer, node->type.dims[0], node->type.dims[0]);
    layer_operand(layer, "input", node->in[0]);
    (in_vectors && pass->radix == 4 ? pack_for_vectors : copy_twiddles)(layer, node);
    layer_result(layer);
}

const Kernel cortex_fourier_i16 = {
    .name = "fourier_i16",
    .accepts = accepts,
    .match = match_input,
    .build = build,
};
