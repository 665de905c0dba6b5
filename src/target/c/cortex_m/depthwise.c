/* 8-bit depthwise convolutions. */
#include <inttypes.h>

#include "target/c/cortex_m/kernels.h"
#include "target/c/cortex_m/narrowing.h"
#include "target/c/cortex_m/window.h"

/* These must agree with each core's header. The costs are instructions, as measured. */
typedef struct {
    int64_t channels; /* in its narrowest block */
    double tap_cost, result_cost;
} BlockKind;

static const BlockKind kinds[] = {
    [CORE_PORTABLE] = {1, 9, 80},
    [CORE_DSP] = {4, 2, 9},
    [CORE_HELIUM] = {8, 0.7, 3},
};

enum { WIDE_BLOCK = 16, LONG_STRETCH = 4, ROW_COST = 400, CALL_COST = 100 };

/* Helium adds two products in 16 bits, which -128 * -128 twice would overflow. */
static int64_t least_weight(Core core)
{
    return core == CORE_HELIUM ? -INT8_MAX : INT8_MIN;
}

static bool accepts(const PlanOptions *options, const Node *node)
{
    Product product;
    return window_product_of(node, &product) && filters_are_depthwise(&product.filters) &&
           dtype_is_8_bit(node->in[0]->type.dtype) &&
           weight_terms(node, least_weight(core_for(options))) <= MAX_TERMS;
}

/* The lane of a Helium block whose sum is word `i` of its vectors. */
static int64_t dealt_lane(int64_t i, int64_t block)
{
    static const int wide_order[] = {0, 2, 1, 3};
    return i % 4 * (block / 4) + (block == WIDE_BLOCK ? wide_order[i / 4] : i / 4);
}

static FilterLanes lanes_of(const Match *match, const Sums *sums, Core core, int64_t block)
{
    int64_t channels = sums->product.filters.count, count = round_up(channels, block);
    int64_t *filters = NEW_ARRAY(match->cx, int64_t, count);
    int64_t *dealt = NEW_ARRAY(match->cx, int64_t, count);
    for (int64_t i = 0; i < count; i++) {
        int64_t first = smaller(i - i % block, channels - block);
        filters[i] = first + i % block;
        dealt[i] = core == CORE_HELIUM ? first + dealt_lane(i % block, block) : filters[i];
    }
    int64_t signed_zero = sums->zero - dtype_range(match->anchor->in[0]->type.dtype).low + INT8_MIN;
    return (FilterLanes){count, filters, dealt, core == CORE_HELIUM ? signed_zero : 0, 1, false};
}

/* Everything about how one layer is done. */
typedef struct {
    Core core;
    Sums sums;
    int64_t block, depth;
    bool is_wide;  /* in the quick form */
    bool in_pairs; /* as runtime/cortex_m/depthwise_pairs.h does it */
} Design;

static Design design_for(const Match *match)
{
    Core core = core_of(match);
    int64_t channels = type_dim(match->anchor->type, -1);
    core = channels < kinds[core].channels ? CORE_PORTABLE : core;
    Design design = {core, sums_of(match, core, kinds[core].channels, least_weight(core)),
                     .block = kinds[core].channels};
    const Image *image = &design.sums.product.image;
    if (match->anchor->in[0]->type.dtype != DTYPE_INT8)
        design.sums.is_quick = design.sums.is_either = false;
    design.is_wide = core == CORE_HELIUM && channels % WIDE_BLOCK == 0;
    if (design.sums.is_quick && design.is_wide)
        design.block = WIDE_BLOCK;
    if (isa_of(match->options->target)->core == CORE_NONE && channels >= WIDE_BLOCK)
        design.block = WIDE_BLOCK; /* the processor may have vectors */
    Range inside = image_inside(&image->x);
    design.in_pairs = sums_may_be_quick(&design.sums) && core == CORE_DSP &&
                      inside.high - inside.low + 1 >= LONG_STRETCH;
    design.depth = design.sums.terms * image_taps(image) + design.in_pairs;
    return design;
}

static const WindowShape *layer_depthwise_call(LayerBuilder *layer, const Design *design)
{
    if (design->in_pairs)
        return LAYER_CALL(layer, "cortex_m/depthwise_pairs.h", "depthwise_dsp", WindowShape);
    if (design->core == CORE_PORTABLE && design->block == WIDE_BLOCK)
        return LAYER_CALL(layer, "portable/depthwise_wide.h", "depthwise_wide", WindowShape);
    return layer_core_call(layer, "depthwise", design->core);
}

static const char *method_symbol(Context *cx, const Design *design, int form)
{
    bool is_quick = form != FORM_GENERAL;
    const char *name = form_name(&design->sums, form, design->core);
    if (design->core == CORE_HELIUM && is_quick) {
        const char *width = design->is_wide ? "wide" : "narrow";
        bool rounds_twice = general_rounding(design->sums.requantize) == ROUND_TWICE;
        name = rounds_twice ? width : format(cx, "%s_%s", width, name);
    }
    return format(cx, "&%s_%s", name, design->in_pairs && is_quick ? "pairs" : "blocks");
}

static void layer_method(LayerBuilder *layer, const WindowShape *shape, const Design *design,
                         Choice form)
{
    const char *methods[FORM_COUNT];
    for (int i = 0; i < FORM_COUNT; i++)
        methods[i] = method_symbol(layer_context(layer), design, i);
    if (design->core != CORE_PORTABLE)
        SHAPE_SET_SYMBOL(layer, shape, method.depthwise, choice_symbol(layer, form, methods));
}

/* Returns the depth to leave room for. On Helium, another training's weights may have a -128. */
static int64_t layer_terms(LayerBuilder *layer, const WindowShape *shape, const Match *match,
                           const Design *design)
{
    Context *cx = match->cx;
    if (!cx->replaces_weights || design->core != CORE_HELIUM ||
        match->anchor->in[1]->type.dtype != DTYPE_INT8) {
        SHAPE_SET(layer, shape, terms, design->sums.terms);
        SHAPE_SET(layer, shape, depth, design->depth);
        return design->depth;
    }
    int64_t taps = image_taps(&design->sums.product.image);
    const char *terms[] = {"1", "2"};
    const char *depths[] = {format(cx, "%" PRId64, taps), format(cx, "%" PRId64, 2 * taps)};
    Choice choice = layer_choice(layer, design->sums.terms > 1, COUNT(terms));
    SHAPE_SET_SYMBOL(layer, shape, terms, choice_symbol(layer, choice, terms));
    SHAPE_SET_SYMBOL(layer, shape, depth, choice_symbol(layer, choice, depths));
    return 2 * taps;
}

static int64_t scratch_bytes(const Design *design, int64_t depth)
{
    enum { TAP_BYTES = 8, PAIR_BYTES = 24, PAIR_LIST_END_BYTES = 76 };
    int64_t bytes = depth * (design->core == CORE_PORTABLE ? 2 * POINTER_BYTES : TAP_BYTES);
    if (design->in_pairs)
        return bytes + depth / 2 * PAIR_BYTES + PAIR_LIST_END_BYTES;
    return bytes + (design->core == CORE_HELIUM ? WIDE_BLOCK : 0);
}

static void build(LayerBuilder *layer, const Match *match)
{
    Design design = design_for(match);
    const Image *image = &design.sums.product.image;
    int64_t block = design.block, depth = design.depth;
    FilterLanes lanes = lanes_of(match, &design.sums, design.core, block);

    const WindowShape *shape = layer_depthwise_call(layer, &design);
    Image actual = window_actual_image(match->cx, match->anchor);
    layer_window(layer, shape, &actual, match->anchor->in[0]);
    int64_t room = layer_terms(layer, shape, match, &design);
    int8_t *packed = layer_constant(layer, "weights", USE_WEIGHTS, DTYPE_INT8, lanes.count * room);
    for (int64_t i = 0; i < lanes.count; i++)
        for (int64_t k = 0; k < depth; k++)
            packed[(i / block * depth + k) * block + i % block] =
                sums_weight(&design.sums, lanes.filters[i], k);
    Choice form = layer_sums(layer, shape, match, &design.sums, design.core, lanes);
    layer_method(layer, shape, &design, form);
    layer_window_result(layer, image, scratch_bytes(&design, room),
                        SHAPE_INTEGER(shape, output_rows));

    const BlockKind *kind = &kinds[design.core];
    double each = (double)room * kind->tap_cost + kind->result_cost;
    int64_t results = type_count(match->anchor->type);
    layer_cost(layer, (int64_t)(each * (double)results) + image_rows(image) * ROW_COST, CALL_COST);
}

const Kernel cortex_depthwise_i8 = {
    .name = "depthwise_i8",
    .accepts = accepts,
    .match = match_product_narrowing,
    .build = build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
