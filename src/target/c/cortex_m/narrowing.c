#include "target/c/cortex_m/narrowing.h"

#include <math.h>

#include "graph/leaf.h"
#include "op/product.h"
#include "target/c/cortex_m/window.h"

enum { FLOAT_BITS = 24, VECTOR_LANES = 4 };
/* Up to this shift, only a sum that a float holds exactly has a result that does not saturate. */
enum { MAX_FLOAT_SHIFT = 14 };

static bool has_integer_form(const Node *requantize)
{
    Tensor scales = tensor_distinct(constant_of(requantize->in[1]));
    for (int64_t i = 0; i < type_count(scales.type); i++) {
        double scale = tensor_real(&scales, i);
        if (scale < 0 || (requantize_is_float(requantize) && scale >= 0x1p22))
            return false;
    }
    return true;
}

const Node *next_narrowing(const Match *match)
{
    const Node *next = next_requantize(match);
    next = next ? next : next_requantize_once(match);
    return next && has_integer_form(next) ? next : NULL;
}

bool has_one_scale(const Node *requantize)
{
    for (int i = 1; i < requantize->input_count; i++)
        if (!constant_of(requantize->in[i]) || type_count(requantize->in[i]->type) != 1)
            return false;
    return true;
}

bool sums_are_wide(const Sums *sums)
{
    return sums->requantize && !dtype_is_8_bit(sums->requantize->type.dtype);
}

void match_narrowing(Match *match, const Node *input)
{
    Requantization *details = NEW(match->cx, Requantization);
    match->details = details;
    match_read(match, input);
    details->bias = match_channel_constant(match, SCALAR_ADD);
    const Node *next = next_narrowing(match);
    if (next) {
        details->requantize = next;
        match_take(match, next);
    }
}

void match_product_narrowing(Match *match)
{
    match_narrowing(match, match->anchor->in[0]);
}

static bool is_fixed(const Node *requantize)
{
    return requantize && !requantize_is_float(requantize);
}

static bool fits_bits(Range range, int64_t bits)
{
    return bits >= 0 && range.low >= -(INT64_C(1) << bits) && range.high < INT64_C(1) << bits;
}

/* A float scale is exact in this form too. */
static FixedScale scale_of(const Node *requantize, int64_t channel)
{
    return is_fixed(requantize)
               ? channel_scale(requantize, channel)
               : fixed_scale(channel_value(constant_of(requantize->in[1]), channel, 0));
}

static int64_t rescaled(const Node *requantize, int64_t sum, FixedScale scale)
{
    if (!is_fixed(requantize))
        return llrintf((float)sum * (float)fixed_real(scale));
    return (requantize->op == &op_requantize_once ? fixed_rescale_once
                                                  : fixed_rescale)((int32_t)sum, scale);
}

static void tame_if_constant(Channel *channel, const Node *requantize)
{
    const Narrowing *to = narrowing_of(requantize);
    if (!fits_bits(channel->reach, 31 - larger(channel->scale.shift, 0)))
        return;
    int64_t low = to->low - to->zero, high = to->high - to->zero;
    int64_t result = clamped(rescaled(requantize, channel->reach.low, channel->scale), low, high);
    if (result == clamped(rescaled(requantize, channel->reach.high, channel->scale), low, high))
        *channel = (Channel){4 * result, .reach = {4 * result, 4 * result}, .scale = {1 << 30, -1},
                             .is_constant = true};
}

static bool hides_negatives(const Sums *sums)
{
    return narrowing_of(sums->requantize)->low >= narrowing_of(sums->requantize)->zero;
}

static bool has_quick_form(const Sums *sums, Core core, int64_t group)
{
    return core != CORE_PORTABLE && sums->filters % group == 0 && sums->requantize &&
           sums->requantize->type.dtype != DTYPE_UINT8;
}

static bool scales_suit_quick_form(const Sums *sums, Core core)
{
    int64_t count = sums->product.filters.count;
    Rounding rounding = general_rounding(sums->requantize);
    for (const Channel *channel = sums->channels; channel < sums->channels + count; channel++) {
        int right = -channel->scale.shift;
        bool is_doubled = core == CORE_DSP || rounding == ROUND_FLOAT;
        int most = rounding == ROUND_FLOAT ? MAX_FLOAT_SHIFT : MAX_DSP_SHIFT;
        if (right < (rounding == ROUND_TWICE && hides_negatives(sums) ? 0 : 1) ||
            (is_doubled && (right > most || !fits_bits(channel->reach, 30))))
            return false;
    }
    return true;
}

/* `sums` has its product. NULL `channels` are the filters' own numbers. */
static Sums with_channels(const Match *match, Sums sums, Core core, int64_t group,
                          const int64_t *channels)
{
    const Requantization *details = match->details;
    sums.requantize = details->requantize;
    sums.zero = product_input_zero(match->anchor);
    Range input = dtype_range(match->anchor->in[0]->type.dtype);
    sums.channels = NEW_ARRAY(match->cx, Channel, sums.product.filters.count);
    for (int64_t i = 0; i < sums.product.filters.count; i++) {
        Channel *channel = &sums.channels[i];
        int64_t result = channels ? channels[i] : i;
        channel->bias = (int64_t)channel_value(details->bias, result, 0);
        channel->totals = weight_totals(&sums.product, i);
        channel->reach = sum_reach(channel->bias, channel->totals,
                                   (Range){input.low - sums.zero, input.high - sums.zero});
        if (!sums.requantize)
            continue;
        channel->scale = scale_of(sums.requantize, result);
        /* Taming zeroes a filter, whose weights another reader may need. */
        bool is_own = match->sharers.count <= 1 || channel->totals.low == channel->totals.high;
        if (is_own && !sums_are_wide(&sums))
            tame_if_constant(channel, sums.requantize);
    }
    sums.is_quick = has_quick_form(&sums, core, group) && scales_suit_quick_form(&sums, core);
    sums.is_either = has_quick_form(&sums, core, group) && match->cx->replaces_weights;
    return sums;
}

Sums sums_of(const Match *match, Core core, int64_t group, int64_t least_weight)
{
    Sums sums = {.terms = weight_terms(match->anchor, least_weight), .least_weight = least_weight};
    window_product_of(match->anchor, &sums.product);
    sums.filters = sums.product.filters.count;
    return with_channels(match, sums, core, group, NULL);
}

Sums sums_of_parts(const Match *match, Core core, int64_t group, Product product,
                   const int64_t *channels, int64_t filters)
{
    Sums sums = {product, .filters = filters, .terms = 1, .least_weight = INT8_MIN};
    return with_channels(match, sums, core, group, channels);
}

bool sums_may_be_quick(const Sums *sums)
{
    return sums->is_quick || sums->is_either;
}

const char *form_name(const Sums *sums, int form, Core core)
{
    static const char *const names[FORM_COUNT] = {"general", "signed", "relu"};
    Rounding rounding = general_rounding(sums->requantize);
    if (sums_are_wide(sums))
        return sums->requantize->type.dtype == DTYPE_INT16 ? "halves" : "whole";
    if (form != FORM_GENERAL && rounding != ROUND_TWICE)
        return rounding == ROUND_ONCE ? "once" : "float";
    return form != FORM_GENERAL && core == CORE_HELIUM ? "quick" : names[form];
}

int8_t sums_weight(const Sums *sums, int64_t filter, int64_t k)
{
    const Filters *filters = &sums->product.filters;
    int64_t width = sums->product.image.x.window.size, taps = image_taps(&sums->product.image);
    int64_t tap = k / filters->depth % taps, term = k / filters->depth / taps;
    if (filter >= filters->count || term >= sums->terms || sums->channels[filter].is_constant)
        return 0;
    return weight_term(
        filter_integer(filters, filter, tap / width, tap % width, k % filters->depth), term,
        sums->least_weight);
}

Rounding general_rounding(const Node *requantize)
{
    if (!requantize)
        return ROUND_NOT;
    if (requantize->op == &op_requantize_once)
        return ROUND_ONCE;
    return is_fixed(requantize) ? ROUND_TWICE : ROUND_FLOAT;
}

static const char *rounding_symbol(Rounding rounding)
{
    static const char *const names[] = {SHAPE_SYMBOL(ROUND_NOT),   SHAPE_SYMBOL(ROUND_TWICE),
                                        SHAPE_SYMBOL(ROUND_FLOAT), SHAPE_SYMBOL(ROUND_ONCE),
                                        SHAPE_SYMBOL(ROUND_RELU),  SHAPE_SYMBOL(ROUND_SIGNED)};
    return names[rounding];
}

static void layer_result_shape(LayerBuilder *layer, const ResultShape *shape, const char *rounding,
                               const Narrowing *to, const Node *result)
{
    SHAPE_SET_SYMBOL(layer, shape, rounding, rounding);
    if (to) {
        SHAPE_SET_REPLACEABLE(layer, shape, zero, to->zero);
        SHAPE_SET_REPLACEABLE(layer, shape, low, to->low);
        SHAPE_SET_REPLACEABLE(layer, shape, high, to->high);
    }
    SHAPE_SET(layer, shape, stride,
              layer_result_stride(layer) * (int64_t)dtype_size(result->type.dtype));
}

void layer_narrowing_to(LayerBuilder *layer, const ResultShape *shape, Rounding rounding,
                        const Narrowing *to, const Node *result)
{
    layer_result_shape(layer, shape, rounding_symbol(rounding), to, result);
}

static void put_narrow_scale(int32_t *words, const Node *requantize, FixedScale scale)
{
    words[0] = is_fixed(requantize) ? scale.multiplier : scale.multiplier >> (31 - FLOAT_BITS);
    words[1] = is_fixed(requantize) ? scale.shift : FLOAT_BITS - scale.shift;
}

void put_general_scale(int32_t *words, const Node *requantize, int64_t channel)
{
    put_narrow_scale(words, requantize, scale_of(requantize, channel));
}

/* As ROUND_AS_FLOAT takes it. */
static int32_t masked_shift(FixedScale scale)
{
    return ((1 << -scale.shift) - 1) << 8 | -scale.shift;
}

static void put_dsp_scale(int32_t *words, const Node *requantize, FixedScale scale)
{
    int64_t step = INT64_C(1) << -scale.shift;
    words[0] = scale.multiplier;
    words[1] = (int32_t)(narrowing_of(requantize)->zero * step + step / 2);
    words[2] = is_fixed(requantize) ? -scale.shift : masked_shift(scale);
}

static void put_helium_scale(int32_t *words, const Node *requantize, FixedScale scale)
{
    words[0] = scale.multiplier;
    words[VECTOR_LANES] = is_fixed(requantize) ? scale.shift : masked_shift(scale);
    if (!is_fixed(requantize))
        value_store(DTYPE_FLOAT32, words, (Value){.real = fixed_real(scale)});
}

/* Of a lane's first word, in a table that gives each vector of lanes `each` vectors of words. */
static int64_t place_in_vectors(int64_t lane, int64_t each)
{
    return each * (lane - lane % VECTOR_LANES) + lane % VECTOR_LANES;
}

/* `words` has room for `each` words of every lane. */
static void pack_scales(int32_t *words, int64_t each, const Sums *sums, Core core,
                        FilterLanes lanes)
{
    bool is_quick = sums->is_quick;
    for (int64_t i = 0; i < lanes.count; i++) {
        int64_t filter = is_quick ? lanes.bias_filters[i] : lanes.filters[i];
        if (filter < 0)
            continue;
        FixedScale scale = sums->channels[filter].scale;
        if (is_quick && core == CORE_DSP)
            put_dsp_scale(words + each * i, sums->requantize, scale);
        else if (is_quick)
            put_helium_scale(words + place_in_vectors(i, each), sums->requantize, scale);
        else
            put_narrow_scale(words + each * i, sums->requantize, scale);
    }
}

static void pack_bias(int32_t *words, int64_t each, const Sums *sums, FilterLanes lanes)
{
    for (int64_t i = 0; i < lanes.count; i++) {
        if (lanes.bias_filters[i] < 0)
            continue;
        const Channel *channel = &sums->channels[lanes.bias_filters[i]];
        int64_t folded = channel->bias - lanes.zero * (channel->totals.low + channel->totals.high);
        words[place_in_vectors(i, each)] = (int32_t)(folded * lanes.bias_factor);
    }
}

/* Code that has both forms has room for the larger. Where that is one table, the general form's
 * scales follow all of its bias there. */
static void layer_bias_and_scales(LayerBuilder *layer, const Sums *sums, Core core,
                                  FilterLanes lanes)
{
    enum { MOST_WORDS = 3 };
    bool has_one_table = lanes.scales_follow_bias && sums_may_be_quick(sums);
    int32_t *bias = layer_constant(layer, "bias", USE_BIAS, DTYPE_INT32,
                                   (has_one_table ? MOST_WORDS : 1) * lanes.count);
    int32_t *scales = bias + lanes.count;
    int64_t room = sums_may_be_quick(sums) && core == CORE_DSP ? MOST_WORDS : 2;
    if (has_one_table && sums->is_either)
        layer_pass_within(layer, "bias", lanes.count);
    else
        scales = layer_constant(layer, "scales", USE_SCALE, DTYPE_INT32,
                                sums->requantize && !has_one_table ? room * lanes.count : 0);
    bool is_interleaved = has_one_table && sums->is_quick;
    pack_bias(bias, is_interleaved ? MOST_WORDS : 1, sums, lanes);
    if (is_interleaved)
        pack_scales(bias + VECTOR_LANES, MOST_WORDS, sums, core, lanes);
    else if (scales)
        pack_scales(scales, sums->is_quick ? room : 2, sums, core, lanes);
}

Choice layer_sums(LayerBuilder *layer, const WindowShape *shape, const Match *match,
                  const Sums *sums, Core core, FilterLanes lanes)
{
    SHAPE_SET_REPLACEABLE(layer, shape, zero, sums->zero);
    SHAPE_SET(layer, shape, filters, sums->filters);
    int form = !sums->is_quick ? FORM_GENERAL : hides_negatives(sums) ? FORM_RELU : FORM_SIGNED;
    Choice choice = layer_choice(layer, form, sums->is_either ? FORM_COUNT : 1);
    const char *roundings[FORM_COUNT] = {rounding_symbol(general_rounding(sums->requantize)),
                                         rounding_symbol(ROUND_SIGNED),
                                         rounding_symbol(ROUND_RELU)};
    /* Wide results have no clamp, which this range says without overflowing an int. */
    static const Narrowing unclamped = {DTYPE_INT16, 0, INT16_MIN, INT16_MAX};
    const Narrowing *to = sums->requantize ? narrowing_of(sums->requantize) : NULL;
    layer_result_shape(layer, SHAPE_PART(layer, shape, to), choice_symbol(layer, choice, roundings),
                       sums_are_wide(sums) ? &unclamped : to, match->result);
    layer_bias_and_scales(layer, sums, core, lanes);
    return choice;
}
