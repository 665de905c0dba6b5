/* Float softmax and normalisation, along the last axis. */
#include "shapes/rows_f32.h"
#include "op/normalize.h"
#include "target/c/kernels/tiling.h"
#include "target/c/portable/kernels.h"

/* Loops do a shorter row as quickly, in less code. */
enum { LEAST_WIDTH = 16 };

/* These kernels cannot take turns with other layers, as loops do under a budget. */
static bool suits_kernel(const PlanOptions *options, const Node *node)
{
    return !options->ram && node->type.dtype == DTYPE_FLOAT32 &&
           size_bound(type_dim(node->type, -1)) >= LEAST_WIDTH;
}

static bool accepts_softmax(const PlanOptions *options, const Node *node)
{
    return node->op == &op_softmax && suits_kernel(options, node);
}

static bool accepts_normalize(const PlanOptions *options, const Node *node)
{
    return node->op == &op_normalize && suits_kernel(options, node);
}

static void build(LayerBuilder *layer, const Match *match)
{
    const Node *node = match->anchor;
    bool normalizes = node->op == &op_normalize;
    const RowsF32 *shape =
        LAYER_CALL(layer, "portable/rows_f32.h",
                   normalizes ? "normalize_rows_f32" : "softmax_rows_f32", RowsF32);
    Size width = type_dim(node->type, -1);
    SHAPE_SET(layer, shape, width, width);
    if (normalizes)
        SHAPE_SET(layer, shape, epsilon, normalize_epsilon(node));
    layer_rows(layer, type_extent(match->cx, node->type, 0, node->type.rank - 1),
               size_divide_down(match->cx, NEAR_CACHE_BYTES / sizeof(float), width));
    layer_overwritable_operand(layer, "input", node->in[0]);
    layer_result(layer);
}

const Kernel portable_softmax_f32 = {
    .name = "softmax_f32",
    .accepts = accepts_softmax,
    .match = match_read_inputs,
    .build = build,
    .takes_epilogue = true,
    .any_size = true,
};

const Kernel portable_normalize_f32 = {
    .name = "normalize_f32",
    .accepts = accepts_normalize,
    .match = match_read_inputs,
    .build = build,
    .takes_epilogue = true,
    .any_size = true,
};
