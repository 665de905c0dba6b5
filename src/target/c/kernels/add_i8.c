/* The sum of two 8-bit tensors of one shape, each with its own scale. */
#include "shapes/add_i8.h"
#include "target/c/kernels/kernels.h"
#include "target/c/kernels/proof.h"
#include "target/c/kernels/requantize.h"

/* With these limits no intermediate value can wrap. */
static bool is_tame(const RescaledAdd *add, DType dtype)
{
    Range range = dtype_range(dtype);
    for (int i = 0; i < 2; i++)
        if (add->zeros[i] < range.low || add->zeros[i] > range.high || add->scales[i].shift > 0)
            return false;
    return add->headroom >= 0 && add->headroom <= 20 && add->output_scale.shift <= 0;
}

bool byte_add_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    return node->op == &op_rescaled_add && dtype_is_8_bit(node->type.dtype) && node->type.rank &&
           type_equal(node->in[0]->type, node->type) && type_equal(node->in[1]->type, node->type) &&
           is_tame(rescaled_add_of(node), node->type.dtype);
}

void byte_add_match(Match *match)
{
    match_read(match, match->anchor->in[0]);
    match_read(match, match->anchor->in[1]);
}

/* Rows are made long, so that little of the work falls in their partial vectors. */
static int first_row_axis(Type type)
{
    enum { LONG_ROW = 1024 };
    int axis = type.rank - 1;
    while (axis > 0 && type_span(type, axis, type.rank) < LONG_ROW)
        axis--;
    return axis;
}

static void add_build(LayerBuilder *layer, const Match *match)
{
    const Node *node = match->anchor;
    const RescaledAdd *add = rescaled_add_of(node);
    FusedAdd fused;
    bool proved = prove_add(isa_of(match->options->target), add, node->type.dtype, &fused);
    int axis = first_row_axis(node->type);
    Size width = type_extent(match->cx, node->type, axis, node->type.rank);
    Size rows = type_extent(match->cx, node->type, 0, axis);

    const AddI8 *shape = LAYER_CALL(layer, "kernels/add_i8.h", "add_i8", AddI8);
    SHAPE_SET(layer, shape, width, width);
    SHAPE_SET(layer, shape, is_signed, node->type.dtype == DTYPE_INT8);
    SHAPE_SET(layer, shape, headroom, add->headroom);
    SHAPE_SET(layer, shape, subtracts, add->subtract);
    for (int i = 0; i < 2; i++) {
        const Addend *addend = i ? SHAPE_PART(layer, shape, b) : SHAPE_PART(layer, shape, a);
        SHAPE_SET_REPLACEABLE(layer, addend, zero, add->zeros[i]);
        SHAPE_SET_REPLACEABLE(layer, addend, multiplier, add->scales[i].multiplier);
        SHAPE_SET_REPLACEABLE(layer, addend, shift, add->scales[i].shift);
        SHAPE_SET_REPLACEABLE(layer, addend, factor, fused.factors[i]);
        layer_overwritable_operand(layer, i ? "b" : "a", node->in[i]);
    }
    SHAPE_SET_REPLACEABLE(layer, shape, multiplier, add->output_scale.multiplier);
    SHAPE_SET_REPLACEABLE(layer, shape, shift, add->output_scale.shift);
    SHAPE_SET_REPLACEABLE(layer, shape, is_proved, proved);
    SHAPE_SET_REPLACEABLE(layer, shape, offset, fused.offset);
    layer_narrowing(layer, SHAPE_PART(layer, shape, to), &add->to);
    layer_rows(layer, rows, rows);
    layer_result(layer);
}

const Kernel kernel_add_i8 = {
    .name = "add_i8",
    .accepts = byte_add_accepts,
    .match = byte_add_match,
    .build = add_build,
    .any_size = true,
};
