#include "target/c/kernels/matrices.h"

#include "op/product.h"

static int inner_batch_axis(Type result)
{
    int axis = result.rank - 3;
    while (axis > 0 && result.dims[axis] == 1)
        axis--;
    return axis;
}

static bool batch_strides(Context *cx, Type result, const Node *node, Layout layout, Size *outer,
                          Size *inner)
{
    for (int axis = 0; axis < result.rank; axis++)
        layout.strides[axis] = node->type.dims[axis] == 1 ? 0 : layout.strides[axis];
    int last = inner_batch_axis(result);
    *inner = last < 0 ? 0 : layout.strides[last];
    return layout_single_stride(cx, &layout, result, 0, last, outer);
}

static bool is_walkable(Context *cx, const Node *matmul, int input, Operand operand)
{
    const Node *node = matmul->in[input];
    Size outer, inner, *strides = operand.layout.strides + node->type.rank - 2;
    bool rows_are_runs = size_always_at_most(cx, 0, strides[0]) &&
                         (strides[1] == 1 || type_dim(node->type, -1) == 1);
    return (input == 1 || rows_are_runs) &&
           batch_strides(cx, matmul->type, node, operand.layout, &outer, &inner);
}

/* The outer batch axes must all be the operand's own, or all repeat it. */
static bool is_walkable_when_dense(const Node *matmul, int input)
{
    Type own = matmul->in[input]->type;
    int last = inner_batch_axis(matmul->type);
    bool repeats = false;
    for (int axis = 0; axis < last; axis++)
        repeats |= own.dims[axis] != matmul->type.dims[axis];
    return !repeats || type_span(own, 0, last) == 1;
}

bool matrices_are_walkable(const Node *node)
{
    return node->op == &op_matmul && type_count(node->in[0]->type) &&
           is_walkable_when_dense(node, 0) && is_walkable_when_dense(node, 1);
}

Size matrices_inner_batch(const Node *matmul)
{
    int inner = inner_batch_axis(matmul->type);
    return inner < 0 ? 1 : matmul->type.dims[inner];
}

Operand match_matrix(Match *match, int input, const Node *node)
{
    Operand operand = operand_through_views(match->cx, node);
    if (!is_walkable(match->cx, match->anchor, input, operand))
        operand = operand_stored(match->cx, node);
    match_read(match, operand.stored);
    return operand;
}

void layer_matrix(LayerBuilder *layer, const Strides *shape, const Match *match, int input,
                  Operand operand)
{
    int rank = match->anchor->type.rank;
    Size outer = 0, inner = 0;
    batch_strides(match->cx, match->anchor->type, match->anchor->in[input], operand.layout, &outer,
                  &inner);
    SHAPE_SET(layer, shape, offset, operand.layout.offset);
    SHAPE_SET(layer, shape, outer, outer);
    SHAPE_SET(layer, shape, inner, inner);
    SHAPE_SET(layer, shape, row, operand.layout.strides[rank - 2]);
    SHAPE_SET(layer, shape, column, operand.layout.strides[rank - 1]);
    layer_operand(layer, input ? "right" : "left", operand.stored);
}

Tiling tiling_for_matrices(const Match *match, Size rows, size_t element_size, int spare)
{
    Size depth = type_dim(match->anchor->in[0]->type, -1);
    Size columns = type_dim(match->anchor->type, -1);
    Work work = {tiling_pixels(rows), 1, size_bound(columns),
                 size_bound(depth) * (int64_t)element_size, spare};
    Tiling tiling = tiling_choose(isa_of(match->options->target), work);
    tiling.filters = columns;
    return tiling;
}
