/* Most translations assume that they can compute in their operands' type, so only those that are
 * listed here get a tiny one. The standard allows fewer still. */
#include <string.h>

#include "import/onnx/translation.h"

static const char converting[] =
    " BitCast Cast CastLike DequantizeLinear Dropout IsInf IsNaN QLinearMatMul QuantizeLinear"
    " com.microsoft.DequantizeLinear com.microsoft.GatherBlockQuantized"
    " com.microsoft.QuantizeLinear ";

static const char moving[] =
    " Concat DepthToSpace Expand Flatten Gather GatherElements GatherND Identity Loop Optional"
    " OptionalGetElement OptionalHasElement Pad Reshape Scan Shape Size Slice SpaceToDepth Split"
    " Squeeze TensorScatter Tile Transpose Unsqueeze Where ";

/* Whether an operand is data, and no index, size or condition. */
static bool is_moved(const char *name, int position)
{
    if (strcmp(name, "Pad") == 0)
        return position == 0 || position == 2;
    if (strcmp(name, "Where") == 0)
        return position > 0;
    if (strcmp(name, "Loop") == 0)
        return position > 1;
    if (strcmp(name, "TensorScatter") == 0)
        return position < 2;
    return position == 0 || strcmp(name, "Concat") == 0 || strcmp(name, "Scan") == 0;
}

void onnx_check_tiny_operands(const Call *call)
{
    const char *name = call->g->origin->operator_name;
    for (int i = 0; i < call->input_count; i++) {
        if (!call->inputs[i] || !dtype_is_tiny(call->inputs[i]->type.dtype))
            continue;
        const char *spaced = format(call->cx, " %s ", name);
        if (!strstr(converting, spaced) && !(strstr(moving, spaced) && is_moved(name, i)))
            graph_fail(call->g,
                       "the tensor '%s' is %s, which can only be moved, cast or dequantised\n"
                       "  help: put a Cast or a DequantizeLinear before this node",
                       printable(call->cx, call->node->inputs[i]),
                       dtype_name(call->inputs[i]->type.dtype));
    }
}
