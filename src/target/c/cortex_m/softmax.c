/* The int8 softmax of many wide rows, as in attention. */
#include "shapes/softmax_i8.h"
#include "target/c/cortex_m/kernels.h"
#include "target/c/cortex_m/window.h"
#include "target/c/kernels/kernels.h"

enum { LEAST_WIDTH = 16, CALL_COST = 30 };

static bool accepts(const PlanOptions *options, const Node *node)
{
    return core_for(options) != CORE_PORTABLE && kernel_softmax_i8.accepts(options, node) &&
           node->type.dtype == DTYPE_INT8 && node->in[0]->type.dtype == DTYPE_INT8 &&
           type_dim(node->type, -1) >= LEAST_WIDTH;
}

static void build(LayerBuilder *layer, const Match *match)
{
    const Node *node = match->anchor;
    const SoftmaxI8 *shape = LAYER_CALL(layer, "cortex_m/softmax.h", "softmax_wide", SoftmaxI8);
    int64_t rows = type_span(node->type, 0, node->type.rank - 1);
    SHAPE_SET(layer, shape, width, type_dim(node->type, -1));
    layer_rows(layer, rows, rows);
    layer_overwritable_operand(layer, "input", node->in[0]);
    layer_operand(layer, "exponentials", node->in[1]);
    layer_result(layer);
    layer_cost(layer, type_count(node->type) * (core_of(match) == CORE_HELIUM ? 8 : 28), CALL_COST);
}

const Kernel cortex_softmax_i8 = {
    .name = "softmax_i8",
    .accepts = accepts,
    .match = match_read_inputs,
    .build = build,
};
