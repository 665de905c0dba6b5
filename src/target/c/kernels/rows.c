/* Kernels that work on each row along the last axis: softmax, normalisation and extremes. */
#include "op/normalize.h"
#include "op/reduce.h"
#include "shapes/rows_f32.h"
#include "shapes/softmax_i8.h"
#include "target/c/kernels/kernels.h"
#include "target/c/kernels/requantize.h"

/* Past this, the sum of a fixed-point row could overflow. */
enum { MAX_FIXED_ROW = 4095 };

static void layer_row_input(LayerBuilder *layer, ShapeField width_field, const Node *node)
{
    Context *cx = layer_context(layer);
    Size width = type_dim(node->type, -1);
    shape_set_integer(layer, width_field, width);
    layer_rows(layer, type_extent(cx, node->type, 0, node->type.rank - 1),
               size_divide_down(cx, NEAR_CACHE_BYTES / sizeof(float), width));
    layer_overwritable_operand(layer, "input", node->in[0]);
}

static bool softmax_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    return node->op == &op_softmax && node->type.dtype == DTYPE_FLOAT32;
}

static bool normalize_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    return node->op == &op_normalize && node->type.dtype == DTYPE_FLOAT32;
}

static bool rms_normalize_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    return node->op == &op_rms_normalize && node->type.dtype == DTYPE_FLOAT32;
}

static void float_build(LayerBuilder *layer, const Match *match)
{
    const RowsF32 *shape = LAYER_CALL(layer, "kernels/rows_f32.h", match->kernel->name, RowsF32);
    layer_row_input(layer, SHAPE_INTEGER(shape, width), match->anchor);
    if (match->anchor->op != &op_softmax)
        SHAPE_SET(layer, shape, epsilon, normalize_epsilon(match->anchor));
    layer_result(layer);
}

const Kernel kernel_softmax_f32 = {
    .name = "softmax_f32",
    .accepts = softmax_accepts,
    .match = match_read_inputs,
    .build = float_build,
    .takes_epilogue = true,
    .any_size = true,
};

const Kernel kernel_normalize_f32 = {
    .name = "normalize_f32",
    .accepts = normalize_accepts,
    .match = match_read_inputs,
    .build = float_build,
    .takes_epilogue = true,
    .any_size = true,
};

const Kernel kernel_rms_normalize_f32 = {
    .name = "rms_normalize_f32",
    .accepts = rms_normalize_accepts,
    .match = match_read_inputs,
    .build = float_build,
    .takes_epilogue = true,
    .any_size = true,
};

/* Generated loops vectorise sums, but no compiler does so for a maximum that passes on a NaN. */
static bool extreme_accepts(const PlanOptions *options, const Node *node)
{
    if (node->op != &op_reduce || node->type.dtype != DTYPE_FLOAT32)
        return false;
    const Reduction *reduction = reduction_of(node);
    Type input = node->in[0]->type;
    int first = __builtin_ctz(reduction->axes);
    return (reduction->combine == SCALAR_MAXIMUM || reduction->combine == SCALAR_MINIMUM) &&
           type_span(input, first, input.rank) >= 4 * (int64_t)isa_of(options->target)->lanes &&
           type_span(node->type, first, input.rank) == 1;
}

static void extreme_build(LayerBuilder *layer, const Match *match)
{
    const Node *node = match->anchor;
    Type input = node->in[0]->type;
    Size rows = type_elements(match->cx, node->type);
    Size width = type_extent(match->cx, input, __builtin_ctz(reduction_of(node)->axes), input.rank);
    const RowsF32 *shape =
        size_range(match->cx, width).low < 1
            ? LAYER_CALL(layer, "kernels/any_extreme_f32.h", "any_extreme_f32", RowsF32)
            : LAYER_CALL(layer, "kernels/rows_f32.h", "extreme_f32", RowsF32);
    SHAPE_SET(layer, shape, width, width);
    SHAPE_SET(layer, shape, sign, reduction_of(node)->combine == SCALAR_MAXIMUM ? 1 : -1);
    layer_rows(layer, rows, rows);
    layer_operand(layer, "input", node->in[0]);
    layer_result(layer);
}

const Kernel kernel_extreme_f32 = {
    .name = "extreme_f32",
    .accepts = extreme_accepts,
    .match = match_read_inputs,
    .build = extreme_build,
    .any_size = true,
};

static bool fixed_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    return node->op == &op_fixed_softmax && dtype_is_8_bit(node->type.dtype) &&
           size_bound(type_dim(node->type, -1)) <= MAX_FIXED_ROW;
}

static void fixed_build(LayerBuilder *layer, const Match *match)
{
    const Node *node = match->anchor;
    const SoftmaxI8 *shape = LAYER_CALL(layer, "kernels/softmax_i8.h", "softmax_i8", SoftmaxI8);
    layer_row_input(layer, SHAPE_INTEGER(shape, width), node);
    SHAPE_SET(layer, shape, input_flip, -dtype_range(node->in[0]->type.dtype).low);
    SHAPE_SET(layer, shape, output_flip, -dtype_range(node->type.dtype).low);
    layer_operand(layer, "exponentials", node->in[1]);
    layer_result(layer);
}

const Kernel kernel_softmax_i8 = {
    .name = "softmax_i8",
    .accepts = fixed_accepts,
    .match = match_read_inputs,
    .build = fixed_build,
    .any_size = true,
};
