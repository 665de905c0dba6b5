#include "target/cuda/precision.h"

#include "op/map.h"

static bool widens_half(const Node *node)
{
    return map_is(node, SCALAR_CAST) && dtype_is_half(node->in[0]->type.dtype);
}

/* Importers compute each 16-bit operator in float32. So a float32 value is the model's own only if
 * it passes from one operator to another; a widened one may merely be shared by two. */
static bool is_handed_on(const Node *value, const Node *reader)
{
    return !constant_of(value) && !widens_half(value) && value->origin != reader->origin;
}

/* `found` is indexed by DType. */
static void find_own_types(const Graph *graph, bool *found)
{
    const bool *live = graph_find_live(graph);
    for (int i = 0; i < graph->inputs.count; i++)
        found[graph->inputs.items[i].node->type.dtype] = true;
    for (int i = 0; i < graph->outputs.count; i++)
        found[graph->outputs.items[i].node->type.dtype] = true;
    for (int id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        for (int i = 0; live[id] && i < node->input_count; i++)
            found[node->in[i]->type.dtype] |= is_handed_on(node->in[i], node);
    }
}

DType precision_dtype(Precision given, const Graph *imported)
{
    static const DType dtypes[] = {[PRECISION_F16] = DTYPE_FLOAT16,
                                   [PRECISION_BF16] = DTYPE_BFLOAT16,
                                   [PRECISION_TF32] = DTYPE_FLOAT32};
    if (given)
        return dtypes[given];
    bool found[DTYPE_COUNT] = {0};
    find_own_types(imported, found);
    if (found[DTYPE_FLOAT32] || found[DTYPE_FLOAT16] == found[DTYPE_BFLOAT16])
        return DTYPE_FLOAT32;
    return found[DTYPE_FLOAT16] ? DTYPE_FLOAT16 : DTYPE_BFLOAT16;
}
