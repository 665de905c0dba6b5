/* The sum of two 8-bit tensors of one shape, each with its own scale. */
#include "shapes/cortex_m/add.h"
#include "target/c/cortex_m/kernels.h"
#include "target/c/cortex_m/narrowing.h"
#include "target/c/cortex_m/window.h"
#include "target/c/kernels/kernels.h"

enum { QUICK_HEADROOM = 20, CALL_COST = 90, GENERAL_COST = 60 };

static const int64_t quick_costs[] = {[CORE_PORTABLE] = 70, [CORE_DSP] = 15, [CORE_HELIUM] = 5};

static bool is_half(FixedScale scale)
{
    return scale.multiplier == 1 << 30 && scale.shift == 0;
}

static bool shifts_right(FixedScale scale)
{
    return scale.shift < 0 && scale.shift >= -MAX_DSP_SHIFT;
}

static bool has_quick_form(const RescaledAdd *add)
{
    return add->to.dtype == DTYPE_INT8 && !add->subtract && add->headroom == QUICK_HEADROOM;
}

/* Where the quick form applies, gives the scale of `b` a shift, as that form needs. */
static bool make_quick(RescaledAdd *add, int a)
{
    /* Values this small pass the largest multiplier unchanged. */
    FixedScale b = is_half(add->scales[!a]) ? (FixedScale){INT32_MAX, -1} : add->scales[!a];
    if (!has_quick_form(add) || !is_half(add->scales[a]) || !shifts_right(b) ||
        !shifts_right(add->output_scale))
        return false;
    add->scales[!a] = b;
    return true;
}

void cortex_build_add(LayerBuilder *layer, const Match *match, const char *file, int64_t quick_cost)
{
    const Node *node = match->anchor;
    RescaledAdd add = *rescaled_add_of(node);
    int a = !add.subtract && !is_half(add.scales[0]);
    bool is_quick = make_quick(&add, a), is_general = match->cx->replaces_weights;
    /* Code for any weights takes its operands in one order, and has a form that swaps them. */
    a = is_general && !is_quick ? 0 : a;
    int first = is_general ? 0 : a;
    bool may_be_quick = is_general ? has_quick_form(&add) : is_quick;
    int row_axes = (int)clamped(node->type.rank - 1, 0, 2);
    Size rows = type_extent(match->cx, node->type, 0, row_axes);
    int64_t count = type_count(node->type);

    const AddShape *shape = LAYER_CALL(layer, file, "add_rows", AddShape);
    const char *const forms[] = {"add_generally", "add_quickly", "add_quickly_swapped"};
    Choice form = layer_choice(layer, is_quick + (a != first), may_be_quick ? COUNT(forms) : 1);
    SHAPE_SET_SYMBOL(layer, shape, add, choice_symbol(layer, form, forms));
    layer_rows(layer, rows, rows);
    SHAPE_SET(layer, shape, width, type_extent(match->cx, node->type, row_axes, node->type.rank));
    SHAPE_SET(layer, shape, flip, node->type.dtype == DTYPE_UINT8 ? INT8_MIN : 0);
    SHAPE_SET(layer, shape, headroom, add.headroom);
    SHAPE_SET(layer, shape, subtracts, add.subtract);
    for (int i = 0; i < 2; i++) {
        const Addend *addend = i ? SHAPE_PART(layer, shape, b) : SHAPE_PART(layer, shape, a);
        FixedScale scale = add.scales[a ^ i];
        SHAPE_SET_REPLACEABLE(layer, addend, zero, add.zeros[a ^ i]);
        SHAPE_SET_REPLACEABLE(layer, addend, multiplier, scale.multiplier);
        SHAPE_SET_REPLACEABLE(layer, addend, shift, scale.shift);
        layer_ring_operand(layer, i ? "b" : "a", node->in[first ^ i], (RowWindow){1, 1, 1, 0, 1},
                           i ? SHAPE_INTEGER(shape, b_rows) : SHAPE_INTEGER(shape, a_rows));
        layer_overwritable(layer);
    }
    SHAPE_SET_REPLACEABLE(layer, shape, multiplier, add.output_scale.multiplier);
    SHAPE_SET_REPLACEABLE(layer, shape, shift, add.output_scale.shift);
    layer_narrowing_to(layer, SHAPE_PART(layer, shape, to), ROUND_TWICE, &add.to, node);
    layer_ring_result(layer, SHAPE_INTEGER(shape, output_rows));
    layer_cost(layer, count * (may_be_quick ? quick_cost : GENERAL_COST), CALL_COST);
}

static void build(LayerBuilder *layer, const Match *match)
{
    Core core = core_of(match);
    cortex_build_add(layer, match,
                     core == CORE_PORTABLE ? "portable/add_quickly.h" : "cortex_m/add.h",
                     quick_costs[core]);
}

const Kernel cortex_add_i8 = {
    .name = "add_i8",
    .accepts = byte_add_accepts,
    .match = byte_add_match,
    .build = build,
    .any_size = true,
};
