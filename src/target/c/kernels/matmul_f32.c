/* Float products whose right operand is not one constant matrix. */
#include <math.h>

#include "op/map.h"
#include "op/product.h"
#include "shapes/matmul_f32.h"
#include "target/c/kernels/finish.h"
#include "target/c/kernels/kernels.h"
#include "target/c/kernels/operand.h"

typedef struct {
    Finish finish; /* first, so that this is a Finish too */
    Operand left, right;
    double scale;
} Details;

/* The kernel walks two batch axes: the last one longer than 1, and all before it as one. */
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

static bool matmul_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    return node->op == &op_matmul && node->type.dtype == DTYPE_FLOAT32 &&
           type_count(node->in[0]->type) && is_walkable_when_dense(node, 0) &&
           is_walkable_when_dense(node, 1);
}

static Operand match_operand(Match *match, int input)
{
    Operand operand = operand_through_views(match->cx, match->anchor->in[input]);
    if (!is_walkable(match->cx, match->anchor, input, operand))
        operand = operand_stored(match->cx, match->anchor->in[input]);
    match_read(match, operand.stored);
    return operand;
}

static void matmul_match(Match *match)
{
    Details *details = NEW(match->cx, Details);
    *details = (Details){.finish = {.low = -INFINITY, .high = INFINITY}, .scale = 1};
    match->details = details;
    details->left = match_operand(match, 0);
    details->right = match_operand(match, 1);
    const Node *next = match_next(match);
    Value scale;
    bool divides = next && map_is(next, SCALAR_DIVIDE);
    if (next && (divides || map_is(next, SCALAR_MULTIPLY)) &&
        constant_is_uniform(next->in[1], &scale) && isnormal((float)(1 / scale.real))) {
        details->scale = divides ? 1 / scale.real : scale.real;
        match_take(match, next);
    }
    match_clamp(match, &details->finish.low, &details->finish.high);
}

static void layer_matrix(LayerBuilder *layer, const Strides *shape, const Match *match, int input,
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

static Tiling choose_tile(const Match *match, Size rows, Size depth, Size columns)
{
    const Isa *isa = isa_of(match->options->target);
    Work work = {tiling_pixels(rows), 1, size_bound(columns),
                 size_bound(depth) * (int64_t)sizeof(float), 0};
    Tiling tiling = tiling_choose(isa, work);
    tiling.filters = columns;
    return tiling;
}

static void matmul_build(LayerBuilder *layer, const Match *match)
{
    const Details *details = match->details;
    Type result = match->anchor->type;
    Size rows = type_dim(result, -2), depth = type_dim(match->anchor->in[0]->type, -1);
    Tiling tiling = choose_tile(match, rows, depth, type_dim(result, -1));
    int inner = inner_batch_axis(result);

    const MatmulF32 *shape =
        match->anchor->varies
            ? LAYER_CALL(layer, "kernels/any_matmul_f32.h",
                         size_varies(tiling.filters) ? "any_columns_f32" : "any_matmul_f32",
                         MatmulF32)
            : LAYER_CALL(layer, "kernels/matmul_f32.h", "matmul_f32", MatmulF32);
    SHAPE_SET(layer, shape, inner_batch, inner < 0 ? 1 : result.dims[inner]);
    SHAPE_SET(layer, shape, rows, rows);
    SHAPE_SET(layer, shape, depth, depth);
    layer_matrix(layer, SHAPE_PART(layer, shape, left), match, 0, details->left);
    layer_matrix(layer, SHAPE_PART(layer, shape, right), match, 1, details->right);
    layer_tiling(layer, SHAPE_PART(layer, shape, tiling), &tiling);
    layer_finish(layer, SHAPE_PART(layer, shape, finish), match);
    SHAPE_SET(layer, shape, scale, details->scale);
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
