#include "op/blocks.h"

#include <inttypes.h>

#include "graph/varying.h"

Node *build_rearranged(Graph *g, Node *x, Type split, AxisOrder order, Type joined)
{
    return build_reshape(g, build_transpose(g, build_reshape(g, x, split), order), joined);
}

Size whole_blocks(Graph *g, Size size, int64_t block)
{
    Size excess = block < 1 ? 1 : size_remainder(g->cx, size, size_of_integer(block));
    graph_require_equal(g, excess, 0,
                        format(g->cx, "a size of %s does not divide into blocks of %" PRId64,
                               size_text(g->cx, size), block));
    return size_divide_down(g->cx, size, size_of_integer(block));
}

static Type six_axes(Graph *g, const Node *image, const int64_t *dims)
{
    return type_checked(g->cx, g->origin, image->type.dtype, 6, dims);
}

Node *build_space_to_depth(Graph *g, Node *image, int64_t block, bool channels_outermost)
{
    const int64_t *dims = image->type.dims;
    int64_t rows = whole_blocks(g, dims[1], block), columns = whole_blocks(g, dims[2], block);
    Type split = six_axes(g, image, (int64_t[]){dims[0], rows, block, columns, block, dims[3]});
    return build_rearranged(
        g, image, split, channels_outermost ? ORDER(0, 1, 3, 5, 2, 4) : ORDER(0, 1, 3, 2, 4, 5),
        TYPE(split.dtype, dims[0], rows, columns, size_multiply(g->cx, block * block, dims[3])));
}

Node *build_depth_to_space(Graph *g, Node *image, int64_t block, bool channels_outermost)
{
    const int64_t *dims = image->type.dims;
    int64_t depth = whole_blocks(g, whole_blocks(g, dims[3], block), block);
    int64_t sizes[] = {dims[0], dims[1], dims[2], block, block, block};
    sizes[channels_outermost ? 3 : 5] = depth;
    Type split = six_axes(g, image, sizes);
    return build_rearranged(g, image, split,
                            channels_outermost ? ORDER(0, 1, 4, 2, 5, 3) : ORDER(0, 1, 3, 2, 4, 5),
                            TYPE(split.dtype, dims[0], size_multiply(g->cx, dims[1], block),
                                 size_multiply(g->cx, dims[2], block), depth));
}
