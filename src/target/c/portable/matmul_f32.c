/* Float products whose right operand is not one constant matrix. */
#include <math.h>

#include "graph/replaceable.h"
#include "op/map.h"
#include "target/c/kernels/matrices.h"
#include "target/c/portable/kernels.h"
#include "target/c/portable/sums.h"

/* Loops do a shallower product as quickly, and may fuse it with what follows. */
enum { LEAST_DEPTH = 4 };

typedef struct {
    Finish finish; /* first, so that this is a Finish too */
    Operand left, right;
    double scale;
} Details;

static bool accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    return node->type.dtype == DTYPE_FLOAT32 && matrices_are_walkable(node) &&
           size_bound(type_dim(node->type, -1)) >= LEAST_PANEL_FILTERS &&
           size_bound(type_dim(node->in[0]->type, -1)) >= LEAST_DEPTH;
}

static Size all_rows(const Match *match)
{
    Type result = match->anchor->type;
    return type_extent(match->cx, result, 0, result.rank - 1);
}

/* Takes a product with one number, or a quotient by one, if that comes next. */
static double match_uniform_scale(Match *match)
{
    const Node *next = match_next(match);
    Value scale;
    bool divides = next && map_is(next, SCALAR_DIVIDE);
    if (!next || !(divides || map_is(next, SCALAR_MULTIPLY)) ||
        !constant_is_always_uniform(next->in[1], &scale) || !isnormal((float)(1 / scale.real)))
        return 1;
    match_take(match, next);
    return divides ? 1 / scale.real : scale.real;
}

static void match_matmul(Match *match)
{
    Details *details = NEW(match->cx, Details);
    *details = (Details){.finish = {.low = -INFINITY, .high = INFINITY}};
    match->details = details;
    details->left = match_matrix(match, 0, match->anchor->in[0]);
    details->right = match_matrix(match, 1, match->anchor->in[1]);
    details->scale = match_uniform_scale(match);
    match_clamp(match, &details->finish.low, &details->finish.high);
    match_filter_parts(match, all_rows(match));
}

static void build(LayerBuilder *layer, const Match *match)
{
    const Details *details = match->details;
    Type result = match->anchor->type;
    Size rows = type_dim(result, -2), depth = type_dim(match->anchor->in[0]->type, -1);
    const MatricesShape *shape =
        LAYER_CALL(layer, "portable/matrices_f32.h", "matrices_f32", MatricesShape);
    SHAPE_SET(layer, shape, inner_batch, matrices_inner_batch(match->anchor));
    SHAPE_SET(layer, shape, rows, rows);
    SHAPE_SET(layer, shape, depth, depth);
    SHAPE_SET(layer, shape, columns, type_dim(result, -1));
    SHAPE_SET_UNLESS_ROUND(layer, shape, scale, details->scale);
    layer_matrix(layer, SHAPE_PART(layer, shape, left), match, 0, details->left);
    layer_matrix(layer, SHAPE_PART(layer, shape, right), match, 1, details->right);
    layer_rows(layer, all_rows(match), all_rows(match));
    layer_result(layer);
    layer_portable_sums(layer, SHAPE_PART(layer, shape, sums), match,
                        (SumsWork){size_bound(rows), size_bound(depth), true});
}

const Kernel portable_matmul_f32 = {
    .name = "matmul_f32",
    .accepts = accepts,
    .match = match_matmul,
    .build = build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
