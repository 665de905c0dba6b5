#include "import/tflite/stored.h"

#include <inttypes.h>

#include "base/integer.h"
#include "import/narrow.h"
#include "import/tflite/sparse.h"
#include "op/map.h"
#include "op/quantize.h"
#include "op/view.h"

static Node *plain_constant(Graph *g, const ModelTensor *tensor)
{
    if (tensor->sparsity.at)
        return build_constant(g, sparse_expanded(g->cx, tensor));
    Type type = model_tensor_type(g->cx, tensor);
    int bits = model_narrow_bits(tensor);
    size_t needed = (size_t)(bits ? divide_up(type_count(type) * bits, 8) : type_bytes(type));
    if (tensor->data.size != needed)
        fail_at(g->cx, model_tensor_origin(g->cx, tensor), "%s needs %zu bytes, but it has %zu",
                type_text(g->cx, type), needed, tensor->data.size);
    return build_constant(g, bits ? narrow_unpacked(g->cx, type, tensor->data.data, bits)
                                  : tensor_view(type, tensor->data.data));
}

static bool is_stored(const Subgraph *subgraph, int64_t index)
{
    return index >= 0 && index < subgraph->tensor_count && subgraph->tensors[index].data.size;
}

/* How many blocks there are along each axis. */
static Type block_grid(Graph *g, Type type, Blockwise blocks)
{
    bool fits = dtype_is_8_bit(type.dtype) && type.rank &&
                (!blocks.shape.count || blocks.shape.count == type.rank);
    Type grid = type;
    for (int axis = 0; fits && axis < type.rank; axis++) {
        int64_t size = axis == type.rank - 1 ? blocks.size : 1;
        if (blocks.shape.count)
            size = flat_item(blocks.shape, axis).integer;
        fits = size > 0 && type.dims[axis] % size == 0;
        grid.dims[axis] /= larger(size, 1);
    }
    if (!fits)
        graph_fail(g, "%s cannot be in blocks of %s\n  help: quantise the model again",
                   type_text(g->cx, type),
                   blocks.shape.count ? "that shape" : size_text(g->cx, blocks.size));
    return grid;
}

/* The tensor at `index` has a value for each block. The result has it for each weight. */
static Node *by_block(Graph *g, const Subgraph *subgraph, int64_t index, Type type, Type grid,
                      const char *role)
{
    Node *values = is_stored(subgraph, index) ? plain_constant(g, &subgraph->tensors[index]) : NULL;
    if (!values || type_count(values->type) != type_count(grid) ||
        dtype_is_float(values->type.dtype) != dtype_is_float(type.dtype))
        graph_fail(g,
                   "it has %" PRId64 " blocks, but its %s are %s\n  help: quantise the model again",
                   type_count(grid), role, values ? type_text(g->cx, values->type) : "missing");
    values = build_reshape(g, checked_scale(g, build_cast(g, values, type.dtype)), grid);
    for (int axis = 0; axis < type.rank; axis++)
        if (grid.dims[axis] != type.dims[axis])
            values = build_repeat_elements(g, values, axis, type.dims[axis] / grid.dims[axis]);
    return values;
}

static Node *dequantized_blocks(Graph *g, const Subgraph *subgraph, Node *codes, Blockwise blocks)
{
    Type type = codes->type, grid = block_grid(g, type, blocks);
    Node *in[3] = {codes};
    in[1] =
        by_block(g, subgraph, blocks.scales, type_with_dtype(type, DTYPE_FLOAT32), grid, "scales");
    /* A writer that leaves the field out thereby names tensor 0. */
    bool has_zeros = blocks.zero_points > 0 || (blocks.zero_points == 0 && is_stored(subgraph, 0));
    in[2] = has_zeros ? by_block(g, subgraph, blocks.zero_points,
                                 type_with_dtype(type, DTYPE_INT16), grid, "zero points")
                      : build_integer(g, DTYPE_INT16, 0);
    return build_dequantized_constant(g, in, type);
}

Node *stored_constant(Graph *g, const Subgraph *subgraph, const ModelTensor *tensor)
{
    if (type_count(model_tensor_type(g->cx, tensor)) && !tensor->data.size && !tensor->sparsity.at)
        graph_fail(g, "tensor '%s' is read before anything writes it",
                   printable(g->cx, tensor->name));
    const Origin *reader = g->origin;
    g->origin = model_tensor_origin(g->cx, tensor);
    Node *constant = plain_constant(g, tensor);
    if (tensor->blockwise)
        constant = dequantized_blocks(g, subgraph, constant, *tensor->blockwise);
    g->origin = reader;
    return constant;
}
