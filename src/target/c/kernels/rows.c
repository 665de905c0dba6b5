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
    int64_t width = type_dim(node->type, -1);
    shape_set_integer(layer, width_field, width);
    layer_rows(layer, type_count(node->type) / width,
               NEAR_CACHE_BYTES / (width * (int64_t)sizeof(float)));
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

static void float_build(LayerBuilder *layer, const Match *match)
{
    const RowsF32 *shape = LAYER_CALL(layer, "kernels/rows_f32.h", match->kernel->name, RowsF32);
    layer_row_input(layer, SHAPE_INTEGER(shape, width), match->anchor);
    if (match->anchor->op == &op_normalize)
        SHAPE_SET(layer, shape, epsilon, normalize_epsilon(match->anchor));
    layer_result(layer);
}

const Kernel kernel_softmax_f32 = {
    .name = "softmax_f32",
    .accepts = softmax_accepts,
    .match = match_read_inputs,
    .build = float_build,
    .takes_epilogue = true,
};

const Kernel kernel_normalize_f32 = {
    .name = "normalize_f32",
    .accepts = normalize_accepts,
    .match = match_read_inputs,
    .build = float_build,
    .takes_epilogue = true,
};

/* Generated loops vectorise sums, but no compiler does so for a maximum that passes on a NaN. */
static bool extreme_accepts(const PlanOptions *options, const Node *node)
{
    if (node->op != &op_reduce || node->type.dtype != DTYPE_FLOAT32)
        return false;
    const Reduction *reduction = reduction_of(node);
    Type input = node->in[0]->type;
    int64_t width = type_span(input, __builtin_ctz(reduction->axes), input.rank);
    return (reduction->combine == SCALAR_MAXIMUM || reduction->combine == SCALAR_MINIMUM) &&
           width >= 4 * (int64_t)isa_of(options->target)->lanes &&
           type_count(node->type) * width == type_count(input);
}

static void extreme_build(LayerBuilder *layer, const Match *match)
{
    const Node *node = match->anchor;
    int64_t rows = type_count(node->type);
    const RowsF32 *shape = LAYER_CALL(layer, "kernels/rows_f32.h", "extreme_f32", RowsF32);
    SHAPE_SET(layer, shape, width, type_count(node->in[0]->type) / rows);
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
};

static bool fixed_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    return node->op == &op_fixed_softmax && dtype_is_8_bit(node->type.dtype) &&
           type_dim(node->type, -1) <= MAX_FIXED_ROW;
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
};
