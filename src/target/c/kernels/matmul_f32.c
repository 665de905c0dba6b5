/* Float products whose right operand is not one constant matrix. */
#include <math.h>

#include "graph/replaceable.h"
#include "op/map.h"
#include "shapes/matmul_f32.h"
#include "target/c/kernels/finish.h"
#include "target/c/kernels/kernels.h"
#include "target/c/kernels/matrices.h"

typedef struct {
    Finish finish; /* first, so that this is a Finish too */
    Operand left, right;
    double scale;
} Details;

static bool matmul_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    return node->type.dtype == DTYPE_FLOAT32 && matrices_are_walkable(node);
}

static void matmul_match(Match *match)
{
    Details *details = NEW(match->cx, Details);
    *details = (Details){.finish = {.low = -INFINITY, .high = INFINITY}, .scale = 1};
    match->details = details;
    details->left = match_matrix(match, 0, match->anchor->in[0]);
    details->right = match_matrix(match, 1, match->anchor->in[1]);
    const Node *next = match_next(match);
    Value scale;
    bool divides = next && map_is(next, SCALAR_DIVIDE);
    if (next && (divides || map_is(next, SCALAR_MULTIPLY)) &&
        constant_is_always_uniform(next->in[1], &scale) && isnormal((float)(1 / scale.real))) {
        details->scale = divides ? 1 / scale.real : scale.real;
        match_take(match, next);
    }
    match_clamp(match, &details->finish.low, &details->finish.high);
}

static void matmul_build(LayerBuilder *layer, const Match *match)
{
    const Details *details = match->details;
    Type result = match->anchor->type;
    Size rows = type_dim(result, -2), depth = type_dim(match->anchor->in[0]->type, -1);
    Tiling tiling = tiling_for_matrices(match, rows, sizeof(float), 0);

    const MatmulF32 *shape =
        match->anchor->varies
            ? LAYER_CALL(layer, "kernels/any_matmul_f32.h",
                         size_varies(tiling.filters) ? "any_columns_f32" : "any_matmul_f32",
                         MatmulF32)
            : LAYER_CALL(layer, "kernels/matmul_f32.h", "matmul_f32", MatmulF32);
    SHAPE_SET(layer, shape, inner_batch, matrices_inner_batch(match->anchor));
    SHAPE_SET(layer, shape, rows, rows);
    SHAPE_SET(layer, shape, depth, depth);
    layer_matrix(layer, SHAPE_PART(layer, shape, left), match, 0, details->left);
    layer_matrix(layer, SHAPE_PART(layer, shape, right), match, 1, details->right);
    layer_tiling(layer, SHAPE_PART(layer, shape, tiling), &tiling);
    layer_finish(layer, SHAPE_PART(layer, shape, finish), match);
    SHAPE_SET_UNLESS_ROUND(layer, shape, scale, details->scale);
    layer_rows(layer, type_extent(match->cx, result, 0, result.rank - 1), rows);
    layer_result(layer);
    layer_scratch(layer, size_bound(depth) * tiling.width * (int64_t)sizeof(float));
}

const Kernel kernel_matmul_f32 = {
    .name = "matmul_f32",
    .accepts = matmul_accepts,
    .match = matmul_match,
    .build = matmul_build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
