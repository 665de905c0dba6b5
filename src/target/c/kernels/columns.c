#include "target/c/kernels/columns.h"

#include <assert.h>

#include "base/integer.h"
#include "op/product.h"
#include "shapes/parts.h"

enum {
    PIXELS_FOR_PART = 96, /* enough to pay for streaming the weights past them */
    FILTERS_FOR_PART = 32,
    FILTERS_FOR_STAGING = 64,
};

static int64_t fewest_rows(Type result)
{
    int64_t fewest = 1;
    for (int axis = 0; axis < result.rank - 1; axis++)
        fewest *= size_varies(result.dims[axis]) ? 1 : result.dims[axis];
    return fewest;
}

void match_columns(Match *match, size_t weight_size, bool stages)
{
    const Node *node = match->anchor;
    int threads = match->options->threads;
    Product product;
    if (threads < 2 || !product_of(node, &product) ||
        !is_worth_threads(node->op->macs(node), node->type) ||
        product_weights(&product) * (int64_t)weight_size <= FAR_CACHE_BYTES)
        return;
    int64_t filters = product.filters.count, pixels = type_count(node->type) / filters;
    int64_t each = filters / threads / (stages ? FILTERS_FOR_STAGING : FILTERS_FOR_PART);
    bool may_idle = node->op == &op_matmul && fewest_rows(node->type) < threads;
    if (may_idle || (each && pixels < (int64_t)PIXELS_FOR_PART * PARTS_FOR_THREAD * threads))
        match->column_parts = threads * (each >= PARTS_FOR_THREAD ? PARTS_FOR_THREAD
                                         : each >= 2              ? 2
                                                                  : 1);
}

void layer_columns(LayerBuilder *layer, const TilingShape *shape, const Match *match,
                   const Tiling *tiling)
{
    if (!match->column_parts)
        return;
    assert(tiling->weights_stay && "so that the outer loop goes over the columns");
    SHAPE_SET(layer, shape, parts, match->column_parts);
    SHAPE_SET(layer, shape, tapers, match->column_parts > match->options->threads);
    SHAPE_SET_SYMBOL(layer, shape, part, "part");
}
