#include "op/pool.h"

#include "base/integer.h"
#include "op/gradient.h"
#include "op/map.h"

const Pool *pool_of(const Node *node)
{
    return node->attributes;
}

static Type pool_infer(Context *cx, const Node *node)
{
    Type type = window_output(cx, node->origin, &pool_of(node)->window, node->in[0]->type);
    if (type.dtype == DTYPE_BOOL)
        fail_at(cx, node->origin, "cannot pool bool");
    if (pool_of(node)->kind == POOL_SUM)
        type.dtype = dtype_accumulator(type.dtype);
    return type;
}

static Expr *average(Context *cx, Expr *total, Expr *count)
{
    count = expr_cast(cx, count, total->dtype);
    if (dtype_is_float(total->dtype))
        return expr_binary(cx, SCALAR_DIVIDE, total, count);
    Expr *half = expr_with(cx, SCALAR_DIVIDE, count, 2);
    Expr *below = expr_binary(cx, SCALAR_SUBTRACT, total, half);
    Expr *above = expr_binary(cx, SCALAR_ADD, total, half);
    Expr *nudged = expr_select(cx, expr_with(cx, SCALAR_LESS, total, 0), below, above);
    return expr_binary(cx, SCALAR_DIVIDE, nudged, count);
}

static bool is_always_full(const Window *window)
{
    for (int i = 0; i < window->rank; i++)
        if (window->axes[i].before > 0 || window->axes[i].after > 0 || window->axes[i].spread > 1)
            return false;
    return true;
}

static bool may_miss_image(const Window *window)
{
    for (int i = 0; i < window->rank; i++) {
        WindowAxis axis = window->axes[i];
        if (axis.dilation > 1 || axis.spread > 1 || larger(axis.before, axis.after) >= axis.size)
            return true;
    }
    return false;
}

static Expr *pool_element(Lowering *lw, const Node *node, Index at)
{
    Context *cx = lw->cx;
    const Pool *pool = pool_of(node);
    const Node *image = node->in[0];
    ScalarOp combine = pool->kind == POOL_MAXIMUM ? SCALAR_MAXIMUM : SCALAR_ADD;
    DType dtype = combine == SCALAR_ADD ? dtype_accumulator(image->type.dtype) : image->type.dtype;
    Sum sum = sum_begin(lw, "total", combine, dtype, window_taps(&pool->window), SHORT_SUM);
    Expr *count = lower_variable(lw, "count", index_literal(cx, 0));

    Index tap = at;
    window_lower(&sum, &pool->window, image->type, &at, &tap);
    Expr *value = expr_cast(cx, lower_read(lw, image, at), dtype);
    sum_add_in_order(&sum, value);
    lower_assign(lw, count, expr_with(cx, SCALAR_ADD, count, 1));
    Expr *total = sum_end(&sum);
    if (pool->kind != POOL_AVERAGE)
        return total;
    if (is_always_full(&pool->window))
        count = index_literal(cx, window_taps(&pool->window));
    else if (may_miss_image(&pool->window))
        count = expr_with(cx, SCALAR_MAXIMUM, count, 1);
    return expr_cast(cx, average(cx, total, count), node->type.dtype);
}

static int64_t pool_reads(const Node *node)
{
    return type_count(node->type) * window_taps(&pool_of(node)->window);
}

static void pool_describe(Text *text, const Node *node)
{
    static const char *const names[] = {"maximum", "sum", "average"};
    text_add(text, names[pool_of(node)->kind]);
    window_describe(text, &pool_of(node)->window);
}

const Operator op_pool = {
    .name = "pool",
    .kind = KIND_ANCHOR,
    .attribute_size = sizeof(Pool),
    .size_count = WINDOW_SIZES,
    .infer = pool_infer,
    .element = pool_element,
    .access = access_repeated,
    .gradient = pool_gradient,
    .reads = pool_reads,
    .describe = pool_describe,
};

Node *build_pool(Graph *g, Node *image, PoolKind kind, Window window)
{
    Pool pool = {window, kind};
    Node *wide = build_widened(g, image);
    Node *result =
        graph_add(g, (Node){.op = &op_pool, .input_count = 1, .in = &wide, .attributes = &pool});
    return wide == image ? result : build_cast(g, result, image->type.dtype);
}
