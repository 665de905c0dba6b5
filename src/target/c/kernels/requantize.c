#include "target/c/kernels/requantize.h"

#include <float.h>

#include "base/integer.h"
#include "graph/replaceable.h"
#include "op/product.h"
#include "target/c/kernels/proof.h"

int64_t weight_terms(const Node *product, int64_t least)
{
    const Tensor *weights = constant_of(product->in[1]);
    DType dtype = weights->type.dtype;
    if (dtype != DTYPE_INT16 && (dtype != DTYPE_INT8 || least == INT8_MIN))
        return dtype == DTYPE_INT8 ? 1 : MAX_TERMS + 1;
    Range range = tensor_range(weights);
    /* Another training's weights may need the ninth bit, even if these do not. */
    int64_t fewest = weights->is_replaceable && dtype == DTYPE_INT16 ? 2 : 1;
    return larger(larger(divide_up(range.high, INT8_MAX), divide_up(-range.low, -least)), fewest);
}

static bool has_plain_scales(const Node *requantize)
{
    const Node *scales = requantize->in[requantize->input_count - 1];
    return constant_is_per_channel(requantize->in[1]) && constant_is_per_channel(scales) &&
           tensor_sizes_within(constant_of(scales), 0,
                               requantize_is_float(requantize) ? DBL_MAX : 31);
}

const Node *next_requantize(const Match *match)
{
    const Node *next = match_next(match);
    bool fits = next && next->op == &op_requantize && dtype_is_8_bit(next->type.dtype) &&
                has_plain_scales(next);
    return fits ? next : NULL;
}

const Node *next_requantize_once(const Match *match)
{
    const Node *next = match_next(match);
    bool fits = next && next->op == &op_requantize_once && dtype_is_8_bit(next->type.dtype) &&
                has_plain_scales(next) && tensor_range(constant_of(next->in[1])).low >= 0 &&
                tensor_range(constant_of(next->in[2])).high < 0;
    return fits ? next : NULL;
}

Requantization match_after_sums(Match *match)
{
    Requantization after = {.bias = match_channel_constant(match, SCALAR_ADD)};
    after.requantize = next_requantize(match);
    if (!after.requantize)
        after.requantize = next_requantize_once(match);
    if (after.requantize)
        match_take(match, after.requantize);
    return after;
}

void match_requantize(Match *match)
{
    match_read(match, match->anchor->in[0]);
    Requantization after = match_after_sums(match);
    match->details = duplicate(match->cx, &after, sizeof after);
}

void layer_narrowing(LayerBuilder *layer, const NarrowingShape *shape, const Narrowing *to)
{
    int64_t lower = to->dtype == DTYPE_UINT8 ? 128 : 0;
    SHAPE_SET_REPLACEABLE(layer, shape, zero, to->zero - lower);
    SHAPE_SET_REPLACEABLE(layer, shape, low, to->low - lower);
    SHAPE_SET_REPLACEABLE(layer, shape, high, to->high - lower);
    SHAPE_SET(layer, shape, is_unsigned, lower != 0);
}

void layer_requantize(LayerBuilder *layer, const RequantizeShape *shape, Rescale rescale,
                      const Narrowing *to, int64_t stride)
{
    static const char *const names[] = {SHAPE_SYMBOL(RESCALE_NOT), SHAPE_SYMBOL(RESCALE_FLOAT),
                                        SHAPE_SYMBOL(RESCALE_PROVED), SHAPE_SYMBOL(RESCALE_FIXED),
                                        SHAPE_SYMBOL(RESCALE_EITHER)};
    SHAPE_SET_SYMBOL(layer, shape, rescale, names[rescale]);
    if (rescale != RESCALE_NOT)
        layer_narrowing(layer, SHAPE_PART(layer, shape, to), to);
    SHAPE_SET(layer, shape, stride, stride);
}

Range weight_totals(const Product *product, int64_t filter)
{
    Range totals = {0, 0};
    for (int64_t y = 0; y < product->image.y.window.size; y++)
        for (int64_t x = 0; x < product->image.x.window.size; x++)
            for (int64_t channel = 0; channel < product->filters.depth; channel++) {
                int64_t weight = filter_integer(&product->filters, filter, y, x, channel);
                totals.low += smaller(weight, 0);
                totals.high += larger(weight, 0);
            }
    return totals;
}

Range sum_reach(int64_t bias, Range totals, Range input)
{
    return (Range){bias + totals.low * input.high + totals.high * input.low,
                   bias + totals.low * input.low + totals.high * input.high};
}

/* It also makes up for the input's zero point. */
const Range *layer_integer_bias(LayerBuilder *layer, const Match *match, const Product *product,
                                const Tiling *tiling, DType staged)
{
    int32_t *bias =
        layer_constant(layer, "bias", USE_BIAS, DTYPE_INT32, tiling->blocks * tiling->width);
    const Requantization *details = match->details;
    Range input = dtype_range(match->anchor->in[0]->type.dtype);
    int64_t zero = product_input_zero(match->anchor);
    int64_t staged_zero = zero + (dtype_is_8_bit(staged) ? dtype_range(staged).low - input.low : 0);
    Range *reaches = NEW_ARRAY(match->cx, Range, tiling->blocks * tiling->width);
    for (int64_t i = 0; i < tiling->blocks * tiling->width; i++) {
        int64_t filter = tiling_filter(tiling, i / tiling->width, i % tiling->width);
        if (filter < 0)
            continue;
        Range weights = weight_totals(product, filter);
        int64_t own = (int64_t)channel_value(details->bias, filter, 0);
        bias[i] = (int32_t)(own - staged_zero * (weights.low + weights.high));
        reaches[i] = sum_reach(own, weights, (Range){input.low - zero, input.high - zero});
    }
    return reaches;
}

static int32_t float_bits(float real)
{
    int32_t bits;
    value_store(DTYPE_FLOAT32, &bits, (Value){.real = real});
    return bits;
}

FixedScale channel_scale(const Node *requantize, int64_t channel)
{
    return (FixedScale){(int32_t)channel_value(constant_of(requantize->in[1]), channel, 0),
                        (int32_t)channel_value(constant_of(requantize->in[2]), channel, 0)};
}

/* One block of a tiling, and where its scales go: two vectors for each vector of channels. */
typedef struct {
    const Node *requantize;
    int64_t first, count;
    const Isa *isa;
    int32_t *scales;
} ScaleBlock;

static void put_scale(const ScaleBlock *block, int64_t lane, int32_t first, int32_t second)
{
    int32_t *place = block->scales + 2 * lane - lane % block->isa->lanes;
    place[0] = first;
    place[block->isa->lanes] = second;
}

/* Channels that share their scale share one proof too, over all that any of them can reach. */
static bool pack_proved(const ScaleBlock *block, const Range *reaches)
{
    const Node *node = block->requantize;
    bool shared = type_count(node->in[1]->type) == 1 && type_count(node->in[2]->type) == 1;
    Range all = reaches[0];
    for (int64_t i = 1; i < block->count; i++)
        all = (Range){smaller(all.low, reaches[i].low), larger(all.high, reaches[i].high)};
    FusedScale fused;
    for (int64_t i = 0; i < block->count; i++) {
        if ((i == 0 || !shared) &&
            !(node->op == &op_requantize_once ? prove_rescale_once : prove_rescale)(
                block->isa, channel_scale(node, block->first + i), shared ? all : reaches[i],
                narrowing_of(node), &fused))
            return false;
        put_scale(block, i, float_bits(fused.factor), float_bits(fused.offset));
    }
    return true;
}

static Rescale pack_scales(const ScaleBlock *block, const Range *reaches)
{
    bool is_float = requantize_is_float(block->requantize);
    if (!is_float && pack_proved(block, reaches))
        return RESCALE_PROVED;
    for (int64_t i = 0; i < block->count; i++) {
        if (is_float) {
            double factor =
                channel_value(constant_of(block->requantize->in[1]), block->first + i, 0);
            put_scale(block, i, float_bits((float)factor), 0);
        } else {
            FixedScale scale = channel_scale(block->requantize, block->first + i);
            put_scale(block, i, scale.multiplier, scale.shift);
        }
    }
    return is_float ? RESCALE_FLOAT : RESCALE_FIXED;
}

void layer_scales(LayerBuilder *layer, const RequantizeShape *shape, const Match *match,
                  const Tiling *tiling, const Range *reaches, Size stride)
{
    const Node *requantize = ((const Requantization *)match->details)->requantize;
    const Isa *isa = isa_of(match->options->target);
    int64_t total = tiling->blocks * tiling->width;
    int32_t *scales =
        layer_constant(layer, "scales", USE_SCALE, DTYPE_INT32, requantize ? 2 * total : 0);
    Rescale rescale = RESCALE_NOT;
    for (int64_t block = 0; requantize && block < tiling->blocks; block++) {
        int64_t at = block * tiling->width;
        ScaleBlock where = {requantize, tiling_filter(tiling, block, 0),
                            tiling_lanes(tiling, block), isa, scales + 2 * at};
        Rescale own = pack_scales(&where, reaches + at);
        rescale = block == 0 || own == rescale ? own : RESCALE_EITHER;
    }
    bool is_general = match->cx->replaces_weights;
    if (is_general && rescale != RESCALE_NOT && rescale != RESCALE_FLOAT)
        rescale = RESCALE_EITHER;
    layer_requantize(layer, shape, rescale, requantize ? narrowing_of(requantize) : NULL, stride);
    if (rescale == RESCALE_FLOAT)
        SHAPE_SET(layer, shape, magnifies,
                  is_general ||
                      !tensor_sizes_within(constant_of(requantize->in[1]), 0, 1 - FLT_EPSILON));
    if (requantize && requantize->op == &op_requantize_once)
        SHAPE_SET(layer, shape, rounds_once, 1);
    layer_result(layer);
}

void layer_requantize_arguments(LayerBuilder *layer, const RequantizeShape *shape,
                                const Match *match, const Product *product, const Tiling *tiling,
                                DType staged)
{
    const Range *reaches = layer_integer_bias(layer, match, product, tiling, staged);
    /* With outputs abreast, one of the product's pixels is several of the result's. */
    layer_scales(layer, shape, match, tiling, reaches,
                 larger(layer_result_stride(layer), product->filters.count));
}
