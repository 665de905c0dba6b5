#include "pass/integer.h"

#include <math.h>

#include "graph/rewrite.h"
#include "op/gather.h"
#include "op/view.h"
#include "pass/integer_rules.h"

bool converts_whole(const Node *node, const Operator *op, Quantization *quantization)
{
    return node->op == op && node->in[1]->type.dtype == DTYPE_FLOAT32 &&
           type_same_shape(node->type, node->in[0]->type) &&
           conversion_is_per_tensor(node, quantization) && quantization->scale > 0 &&
           isfinite(quantization->scale);
}

bool dequantizes_bytes(const Node *node, Quantization *quantization)
{
    if (!converts_whole(node, &op_dequantize, quantization))
        return false;
    return dtype_is_8_bit(node->in[0]->type.dtype);
}

bool dequantizes_sums(const Node *node)
{
    return node->op == &op_dequantize && node->type.dtype == DTYPE_FLOAT32 &&
           type_equal(node->in[0]->type, type_with_dtype(node->type, DTYPE_INT32)) &&
           !constant_of(node->in[0]) && constant_of(node->in[1]) && constant_of(node->in[2]);
}

bool quantization_equal(Quantization a, Quantization b)
{
    return a.scale == b.scale && a.zero_point == b.zero_point;
}

bool selects_elements(const Node *node)
{
    return node->op->view || node->op == &op_gather ||
           (node->op == &op_pool && pool_of(node)->kind == POOL_MAXIMUM);
}

/* TensorFlow Lite rounds the other way, and its float arithmetic must stay exactly as it is. */
static bool has_onnx_quantize(const Graph *graph)
{
    for (int id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        if (node->op == &op_quantize && *(const ScalarOp *)node->attributes == SCALAR_ROUND_EVEN)
            return true;
    }
    return false;
}

Graph *pass_integer(const Graph *graph, bool multiplies_activations)
{
    static Rule *const rules[] = {
        sink_past_movement, sink_past_concat, sink_past_product, sink_past_sum, sink_past_scaling,
        sink_past_bias,     meet_dequantize,  raise_quantize,    fold_clamp,    NULL};
    return has_onnx_quantize(graph) ? graph_rewrite(graph, rules, &multiplies_activations)
                                    : (Graph *)graph;
}
