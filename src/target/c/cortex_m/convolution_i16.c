/* Products of int16 activations and constant int8 weights, which TensorFlow Lite calls 16x8. */
#include <assert.h>

#include "graph/leaf.h"
#include "op/map.h"
#include "op/product.h"
#include "target/c/cortex_m/kernels.h"
#include "target/c/cortex_m/parts.h"
#include "target/c/kernels/finish.h"

static const Tile dsp_tile = {3, 2, 4, 20.3, 8, 2}, helium_tile = {2, 4, 8, 14.3, 4, 0.6};

enum { MULTIPLIER_BITS = 15, VECTOR_LANES = 4, QUICK_WORDS = 3, GENERAL_WORDS = 4 };

/* What follows the sums. ROUND_ONCE is (sum * multiplier + half) >> shift, in 64 bits. ROUND_TWICE
 * is for a model that asks for sums of 32 bits. */
typedef struct {
    Rounding rounding;
    const Tensor *bias, *multipliers, *shifts;
    Narrowing to;
} Scaling16;

static bool accepts(const PlanOptions *options, const Node *node)
{
    Core core = core_for(options);
    return (core == CORE_DSP || core == CORE_HELIUM) && has_parts(node) &&
           node->in[0]->type.dtype == DTYPE_INT16 && product_input_zero(node) == 0 &&
           node->in[1]->type.dtype == DTYPE_INT8;
}

static int64_t channel_integer(const Tensor *tensor, int64_t channel)
{
    return tensor ? tensor_integer(tensor, channel % type_count(tensor->type)) : 0;
}

static bool match_cast(Match *match, DType dtype)
{
    const Node *next = match_next(match);
    if (!next || !map_is(next, SCALAR_CAST) || next->type.dtype != dtype)
        return false;
    match_take(match, next);
    return true;
}

static bool match_sums_of_32_bits(Match *match, Scaling16 *scaling)
{
    if (!match_cast(match, DTYPE_INT32))
        return false;
    scaling->bias = match_channel_constant(match, SCALAR_ADD);
    const Node *next = match_next(match);
    if (!next || next->op != &op_requantize || requantize_is_float(next) ||
        next->type.dtype != DTYPE_INT16 || !constant_is_per_channel(next->in[1]) ||
        !constant_is_per_channel(next->in[2]))
        return false;
    match_take(match, next);
    *scaling = (Scaling16){ROUND_TWICE, scaling->bias, constant_of(next->in[1]),
                           constant_of(next->in[2]), *narrowing_of(next)};
    return tensor_range(scaling->multipliers).low >= 0 &&
           tensor_sizes_within(scaling->shifts, 0, 31);
}

static bool rounds_to_nearest(const Scaling16 *scaling, const Tensor *halves, int64_t channels)
{
    for (int64_t i = 0; i < channels; i++) {
        int64_t multiplier = channel_integer(scaling->multipliers, i);
        int64_t shift = channel_integer(scaling->shifts, i);
        if (multiplier < 0 || multiplier > INT16_MAX || shift < 1 || shift > 62 ||
            channel_integer(halves, i) != INT64_C(1) << (shift - 1))
            return false;
    }
    return true;
}

/* The clamp comes before the zero point. */
static bool match_narrow_to_16(Match *match, Narrowing *to)
{
    double low = INT32_MIN, high = INT32_MAX;
    match_clamp(match, &low, &high);
    const Tensor *zeros = match_channel_constant(match, SCALAR_ADD);
    int64_t zero = channel_integer(zeros, 0);
    *to = (Narrowing){DTYPE_INT16, zero, (int64_t)low + zero, (int64_t)high + zero};
    return (!zeros || type_count(zeros->type) == 1) && to->low >= INT16_MIN &&
           to->high <= INT16_MAX && zero == (int16_t)zero && match_cast(match, DTYPE_INT16);
}

static bool match_sums_of_64_bits(Match *match, Scaling16 *scaling)
{
    scaling->rounding = ROUND_ONCE;
    scaling->bias = match_channel_constant(match, SCALAR_ADD);
    scaling->multipliers = match_channel_constant(match, SCALAR_MULTIPLY);
    const Tensor *halves = match_channel_constant(match, SCALAR_ADD);
    scaling->shifts = match_channel_constant(match, SCALAR_SHIFT_RIGHT);
    return scaling->multipliers && scaling->shifts &&
           rounds_to_nearest(scaling, halves, type_dim(match->anchor->type, -1)) &&
           match_cast(match, DTYPE_INT32) && match_narrow_to_16(match, &scaling->to);
}

/* Takes all of one of those two, or else leaves the sums as they are. */
static void match_scaling_16(Match *match)
{
    Scaling16 *scaling = NEW(match->cx, Scaling16);
    match->details = scaling;
    match_read(match, match->anchor->in[0]);
    for (int is_wide = 0; is_wide < 2; is_wide++) {
        Match trial = *match;
        trial.covered.capacity = trial.covered.count; /* so that a push copies the list */
        if ((is_wide ? match_sums_of_64_bits : match_sums_of_32_bits)(&trial, scaling)) {
            *match = trial;
            return;
        }
        *scaling = (Scaling16){.rounding = ROUND_NOT};
    }
}

/* The quick tiles keep sums in 32 bits, and shift the upper word of their product. */
static bool fits_quick_tiles(const Parts *parts, const Scaling16 *scaling)
{
    for (int64_t i = 0; i < parts_lanes(parts); i++) {
        int64_t bias = channel_integer(scaling->bias, parts->channels[i]);
        int64_t right = channel_integer(scaling->shifts, parts->channels[i]) - MULTIPLIER_BITS;
        if (bias != (int32_t)bias || right < 2 || right > 31)
            return false;
        Range reach = sum_reach(bias, weight_totals(&parts->product, i), dtype_range(DTYPE_INT16));
        if (reach.low < INT32_MIN || reach.high > INT32_MAX)
            return false;
    }
    return scaling->to.zero == 0;
}

/* As [part][tile of filters][depth / run][filter][run]. */
static void pack_weights(int8_t *packed, const Parts *parts, const Tile *tile, int64_t run)
{
    for (int64_t first = 0; first < parts_lanes(parts); first += tile->filters) {
        int64_t depth = parts->phases[first / parts->lanes / parts->groups].depth;
        for (int64_t i = 0; i < tile->filters * depth; i++)
            *packed++ =
                (int8_t)filter_integer(&parts->product.filters, first + i / run % tile->filters, 0,
                                       0, i / run / tile->filters * run + i % run);
    }
}

typedef struct {
    int64_t bias, multiplier, shift;
} Lane;

static void put_general_lane(int32_t *words, Lane lane)
{
    words[0] = (int32_t)(uint32_t)lane.bias;
    words[1] = (int32_t)(lane.bias >> 32);
    words[2] = (int32_t)lane.multiplier;
    words[3] = (int32_t)lane.shift;
}

static void put_quick_lane(int32_t *bias, int32_t *scales, int64_t i, Lane lane, Core core)
{
    int32_t multiplier = (int32_t)lane.multiplier << (31 - MULTIPLIER_BITS);
    int32_t right = (int32_t)lane.shift - MULTIPLIER_BITS;
    assert(right >= 2);
    if (core == CORE_HELIUM) {
        int32_t *words = bias + QUICK_WORDS * (i - i % VECTOR_LANES) + i % VECTOR_LANES;
        words[0] = (int32_t)lane.bias;
        words[VECTOR_LANES] = multiplier;
        words[(ptrdiff_t)2 * VECTOR_LANES] = -right;
        return;
    }
    bias[i] = (int32_t)lane.bias;
    scales[QUICK_WORDS * i] = multiplier;
    scales[QUICK_WORDS * i + 1] = 1 << (right - 2);
    scales[QUICK_WORDS * i + 2] = right - 1;
}

/* Code that has both forms has room in each table for the larger. */
static void layer_tables(LayerBuilder *layer, const Match *match, PartsCall call,
                         const Parts *parts, Choice form)
{
    const Scaling16 *scaling = match->details;
    Core core = core_of(match);
    LaneWords general = {0, GENERAL_WORDS};
    LaneWords quick =
        core == CORE_HELIUM ? (LaneWords){QUICK_WORDS, 0} : (LaneWords){1, QUICK_WORDS};
    LaneWords room = form.chosen == FORM_GENERAL ? general : quick;
    room = form.variable ? (LaneWords){quick.bias, general.scales} : room;
    int64_t lanes = parts_lanes(parts);
    int32_t *bias = layer_constant(layer, "bias", USE_BIAS, DTYPE_INT32, lanes * room.bias);
    int32_t *scales = layer_constant(layer, "scales", USE_SCALE, DTYPE_INT32, lanes * room.scales);
    for (int64_t i = 0; i < lanes; i++) {
        int64_t channel = parts->channels[i];
        Lane lane = {channel_integer(scaling->bias, channel),
                     channel_integer(scaling->multipliers, channel),
                     channel_integer(scaling->shifts, channel)};
        if (form.chosen == FORM_GENERAL)
            put_general_lane(scales + GENERAL_WORDS * i, lane);
        else
            put_quick_lane(bias, scales, i, lane, core);
    }
    layer_part_tables(layer, call, parts, form, general, quick);
}

static Choice layer_form(LayerBuilder *layer, const Scaling16 *scaling, const Parts *parts)
{
    bool may_be_quick = scaling->rounding == ROUND_ONCE && parts->filters == parts->lanes;
    int form = scaling->to.low == 0 ? FORM_RELU : FORM_SIGNED;
    form = may_be_quick && fits_quick_tiles(parts, scaling) ? form : FORM_GENERAL;
    return layer_choice(layer, form, may_be_quick ? FORM_COUNT : 1);
}

/* Returns the scratch that the method needs. */
static int64_t layer_method(LayerBuilder *layer, const WindowShape *shape, const Parts *parts,
                            Choice form, Core core)
{
    Image image = image_at_bounds(&parts->image);
    int64_t bytes = parts->depth * (int64_t)sizeof(int16_t);
    if (core == CORE_DSP) {
        const char *const methods[] = {"&shorts_unbounded", "&shorts_signed", "&shorts_relu"};
        SHAPE_SET_SYMBOL(layer, shape, method.convolution, choice_symbol(layer, form, methods));
        return bytes * smaller(dsp_tile.pixels, image_rows(&image) * image.x.out);
    }
    bool is_pointwise = image_is_pointwise(&image);
    const char *const staged[] = {"&shorts_unbounded_staged", "&shorts_staged", "&shorts_staged"};
    const char *const direct[] = {"&shorts_unbounded_direct", "&shorts_direct", "&shorts_direct"};
    SHAPE_SET_SYMBOL(layer, shape, method.convolution,
                     choice_symbol(layer, form, is_pointwise ? direct : staged));
    int64_t pixels = helium_staged_pixels(&image, bytes);
    SHAPE_SET(layer, shape, staged_pixels, pixels);
    return is_pointwise && image.channels == bytes ? 0 : pixels * bytes;
}

static void build(LayerBuilder *layer, const Match *match)
{
    const Scaling16 *scaling = match->details;
    Core core = core_of(match);
    const Tile *tile = core == CORE_HELIUM ? &helium_tile : &dsp_tile;
    Parts parts = parts_of(match, tile);
    PartsCall call =
        layer_parts(layer, match, &parts, core_file(match->cx, "shorts", core),
                    core_function(match->cx, "convolution", core), core == CORE_HELIUM ? 2 : 1);
    const WindowShape *shape = call.window;
    pack_weights(call.weights, &parts, tile, core == CORE_HELIUM ? tile->depth : 1);
    SHAPE_SET(layer, shape, filters, parts.filters);
    layer_narrowing_to(layer, SHAPE_PART(layer, shape, to), scaling->rounding,
                       scaling->rounding == ROUND_NOT ? NULL : &scaling->to, match->result);
    Choice form = layer_form(layer, scaling, &parts);
    layer_tables(layer, match, call, &parts, form);
    layer_parts_result(layer, call, &parts, layer_method(layer, shape, &parts, form, core));
}

const Kernel cortex_convolution_i16 = {
    .name = "convolution_i16",
    .accepts = accepts,
    .match = match_scaling_16,
    .build = build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
