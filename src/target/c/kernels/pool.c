#include "target/c/kernels/pool.h"

#include "op/map.h"
#include "op/reduce.h"
#include "shapes/pool.h"
#include "shapes/pool_f32.h"
#include "shapes/pool_i8.h"
#include "target/c/kernels/kernels.h"
#include "target/c/kernels/requantize.h"

/* Sums of this many bytes are exact in float, where the kernel estimates their quotient. */
enum { MAX_AVERAGED_TAPS = 1 << 15 };

/* The window is as wide as the largest input; taps outside this run's are left out. */
static bool reduction_as_pool(Context *cx, const Node *node, Type input, Pooling *pooling)
{
    const Reduction *reduction = reduction_of(node);
    int first = __builtin_ctz(reduction->axes), last = 32 - __builtin_clz(reduction->axes);
    int64_t taps = type_span(input, first, last);
    *pooling =
        (Pooling){{type_extent(cx, input, 0, first), type_span(input, last, input.rank),
                   image_plain_axis(1), image_plain_axis(type_extent(cx, input, first, last))},
                  reduction->combine == SCALAR_ADD ? POOL_SUM : POOL_MAXIMUM,
                  node->in[0]};
    pooling->image.x.out = 1;
    pooling->image.x.window.size = taps;
    return (reduction->combine == SCALAR_ADD || reduction->combine == SCALAR_MAXIMUM) &&
           type_span(node->type, first, last) == 1 && last < input.rank &&
           type_span(node->in[0]->type, last, input.rank - 1) == 1 && type_dim(input, -1) > 1;
}

static bool pooling_of(const Node *node, Pooling *pooling)
{
    if ((node->op != &op_pool && node->op != &op_reduce) || type_count(node->in[0]->type) == 0)
        return false;
    Type input = node->in[0]->type;
    if (input.rank && size_varies(type_dim(input, -1)))
        return false;
    if (node->op == &op_reduce)
        return reduction_as_pool(NULL, node, type_at_bounds(input), pooling);
    const Pool *pool = pool_of(node);
    if (pool->window.rank > 2)
        return false;
    *pooling = (Pooling){image_of_window(&pool->window, node->in[0]->type, node->type),
                         (PoolKind)pool->kind, node->in[0]};
    pooling->image = image_at_bounds(&pooling->image);
    return true;
}

Image pool_actual_image(Context *cx, const Node *node)
{
    if (node->op == &op_pool)
        return image_of_window(&pool_of(node)->window, node->in[0]->type, node->type);
    Pooling pooling;
    reduction_as_pool(cx, node, node->in[0]->type, &pooling);
    return pooling.image;
}

static const char *kind_symbol(PoolKind kind)
{
    static const char *const names[] = {SHAPE_SYMBOL(POOLING_MAXIMUM), SHAPE_SYMBOL(POOLING_SUM),
                                        SHAPE_SYMBOL(POOLING_AVERAGE)};
    return names[kind == POOL_MAXIMUM ? POOLING_MAXIMUM
                 : kind == POOL_SUM   ? POOLING_SUM
                                      : POOLING_AVERAGE];
}

static void layer_pooling(LayerBuilder *layer, const ImageShape *shape, const Match *match,
                          const Node *input)
{
    Image image = pool_actual_image(match->cx, match->anchor);
    Size rows = image_all_rows(match->cx, &image);
    layer_image(layer, shape, &image);
    layer_rows(layer, rows, rows);
    layer_operand(layer, "input", input);
    layer_result(layer);
}

static bool float_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    Pooling pooling;
    return node->type.dtype == DTYPE_FLOAT32 && pooling_of(node, &pooling);
}

static void float_build(LayerBuilder *layer, const Match *match)
{
    Pooling pooling = {.input = match->anchor->in[0]};
    pooling_of(match->anchor, &pooling);
    const PoolF32 *shape = LAYER_CALL(layer, "kernels/pool_f32.h", "pool_f32", PoolF32);
    layer_pooling(layer, SHAPE_PART(layer, shape, image), match, pooling.input);
    SHAPE_SET_SYMBOL(layer, shape, kind, kind_symbol(pooling.kind));
    layer_finish(layer, SHAPE_PART(layer, shape, finish), match);
}

const Kernel kernel_pool_f32 = {
    .name = "pool_f32",
    .accepts = float_accepts,
    .match = match_clamp_finish,
    .build = float_build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};

/* A sum of bytes arrives as a sum of their int32 copy, which the kernel has no need of. */
bool byte_pooling_of(const Node *node, Pooling *pooling)
{
    if (!pooling_of(node, pooling))
        return false;
    if (pooling->kind == POOL_SUM && pooling->input->type.dtype == DTYPE_INT32 &&
        map_is(pooling->input, SCALAR_CAST))
        pooling->input = pooling->input->in[0];
    int64_t taps = pooling->image.y.window.size * pooling->image.x.window.size;
    return dtype_is_8_bit(pooling->input->type.dtype) &&
           (pooling->kind == POOL_SUM) == (node->type.dtype == DTYPE_INT32) &&
           taps <= (pooling->kind == POOL_AVERAGE ? MAX_AVERAGED_TAPS : INT32_MAX / UINT8_MAX);
}

bool byte_pool_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    Pooling pooling;
    return byte_pooling_of(node, &pooling);
}

void byte_pool_match(Match *match)
{
    Pooling pooling = {.input = match->anchor->in[0]};
    byte_pooling_of(match->anchor, &pooling);
    match_read(match, pooling.input);
    Narrowing *to = NEW(match->cx, Narrowing);
    *to = narrowing_to(match->anchor->type.dtype, 0);
    double low = (double)to->low, high = (double)to->high;
    if (pooling.kind != POOL_SUM)
        match_clamp(match, &low, &high);
    to->low = (int64_t)low;
    to->high = (int64_t)high;
    match->details = to;
}

static void byte_build(LayerBuilder *layer, const Match *match)
{
    Pooling pooling = {.input = match->anchor->in[0]};
    byte_pooling_of(match->anchor, &pooling);
    const PoolI8 *shape = LAYER_CALL(layer, "kernels/pool_i8.h", "pool_i8", PoolI8);
    layer_pooling(layer, SHAPE_PART(layer, shape, image), match, pooling.input);
    SHAPE_SET_SYMBOL(layer, shape, kind, kind_symbol(pooling.kind));
    SHAPE_SET(layer, shape, is_signed, pooling.input->type.dtype == DTYPE_INT8);
    layer_requantize(layer, SHAPE_PART(layer, shape, requantize),
                     pooling.kind == POOL_SUM ? RESCALE_NOT : RESCALE_FIXED, match->details,
                     layer_result_stride(layer));
}

const Kernel kernel_pool_i8 = {
    .name = "pool_i8",
    .accepts = byte_pool_accepts,
    .match = byte_pool_match,
    .build = byte_build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
