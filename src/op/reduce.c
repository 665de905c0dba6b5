#include "op/reduce.h"

#include <inttypes.h>

#include "base/integer.h"
#include "graph/sum.h"
#include "op/gradient.h"
#include "op/map.h"
#include "op/sort.h"
#include "op/view.h"

static Node *add_reduction(Graph *g, const Operator *op, Node *x, const void *attributes)
{
    x = build_widened(g, x);
    return graph_add(g, (Node){.op = op, .input_count = 1, .in = &x, .attributes = attributes});
}

const Reduction *reduction_of(const Node *node)
{
    return node->attributes;
}

static void require_combinable(Context *cx, const Node *node, ScalarOp combine)
{
    DType dtype = node->in[0]->type.dtype;
    if (!scalar_accepts(combine, dtype))
        fail_at(cx, node->origin, "'%s' is not defined for %s", scalar_name(combine),
                dtype_name(dtype));
}

static Type reduce_infer(Context *cx, const Node *node)
{
    require_combinable(cx, node, reduction_of(node)->combine);
    Type type = node->in[0]->type;
    for (int axis = 0; axis < type.rank; axis++)
        if (reduction_of(node)->axes >> axis & 1)
            type.dims[axis] = 1;
    return type;
}

static Expr *reduce_element(Lowering *lw, const Node *node, Index at)
{
    const Reduction *reduction = reduction_of(node);
    Type input = node->in[0]->type;
    Sum sum = sum_begin(lw, "total", reduction->combine, node->type.dtype,
                        size_bound(reduction_length(lw->cx, input, reduction->axes)), SHORT_SUM);
    for (int axis = 0; axis < at.rank; axis++)
        if (reduction->axes >> axis & 1)
            at.at[axis] = sum_for(&sum, "k", input.dims[axis]);
    sum_add(&sum, lower_read(lw, node->in[0], at));
    return sum_end(&sum);
}

static void reduce_describe(Text *text, const Node *node)
{
    text_add(text, scalar_name(reduction_of(node)->combine));
    for (int axis = 0; axis < node->type.rank; axis++)
        if (reduction_of(node)->axes >> axis & 1)
            text_print(text, " %d", axis);
}

const Operator op_reduce = {
    .name = "reduce",
    .kind = KIND_ANCHOR,
    .attribute_size = sizeof(Reduction),
    .infer = reduce_infer,
    .element = reduce_element,
    .access = access_once,
    .gradient = reduce_gradient,
    .describe = reduce_describe,
};

Node *build_reduce(Graph *g, Node *x, ScalarOp combine, AxisSet axes)
{
    Reduction reduction = {combine, 0};
    for (int axis = 0; axis < x->type.rank; axis++)
        if (x->type.dims[axis] != 1)
            reduction.axes |= axes & 1U << axis;
    if (!reduction.axes)
        return x;
    return build_cast(g, add_reduction(g, &op_reduce, x, &reduction), x->type.dtype);
}

Size reduction_length(Context *cx, Type type, AxisSet axes)
{
    Size count = 1;
    for (int axis = 0; axis < type.rank; axis++)
        count = size_multiply(cx, count, axes >> axis & 1 ? type.dims[axis] : 1);
    return count;
}

Node *build_mean(Graph *g, Node *x, AxisSet axes)
{
    Node *total = build_reduce(g, build_widened(g, x), SCALAR_ADD, axes);
    Size count = reduction_length(g->cx, x->type, axes);
    return build_cast(g, build_with_size(g, SCALAR_DIVIDE, total, count), x->type.dtype);
}

/* Arg-reduce and top-k: searches along one axis. */

typedef struct {
    Size count;
    int64_t axis, greatest, last;
} Search;

static int axis_of(const Search *search)
{
    return (int)search->axis;
}

static Type search_infer(Context *cx, const Node *node)
{
    (void)cx;
    const Search *search = node->attributes;
    Type type = node->in[0]->type;
    return type_with_dtype(type_with_dim(type, axis_of(search), search->count), DTYPE_INT32);
}

static Node *add_search(Graph *g, const Operator *op, Node *x, Search search)
{
    Size searches = type_elements(g->cx, type_with_dim(x->type, axis_of(&search), 1));
    Size needed = size_multiply(g->cx, search.count,
                                size_varies(searches) ? size_minimum(g->cx, searches, 1) : 1);
    graph_require_at_most(g, needed, x->type.dims[search.axis],
                          format(g->cx, "cannot pick %s elements along axis %d of %s",
                                 size_text(g->cx, search.count), axis_of(&search),
                                 type_text(g->cx, x->type)));
    return add_reduction(g, op, x, &search);
}

static Expr *beats(Context *cx, const Search *search, Expr *challenger, Expr *holder)
{
    ScalarOp below = search->last ? SCALAR_LESS_EQUAL : SCALAR_LESS;
    return search->greatest ? expr_binary(cx, below, holder, challenger)
                            : expr_binary(cx, below, challenger, holder);
}

static Expr *arg_reduce_element(Lowering *lw, const Node *node, Index at)
{
    const Search *search = node->attributes;
    const Node *x = node->in[0];
    Expr *zero = index_literal(lw->cx, 0);
    Expr *best =
        lower_variable(lw, "best", lower_read(lw, x, index_with(at, axis_of(search), zero)));
    Expr *position = lower_variable(lw, "position", zero);
    int level = lower_level(lw);
    Expr *k = lower_for(lw, "k", x->type.dims[axis_of(search)]);
    Expr *value = lower_let(lw, "value", lower_read(lw, x, index_with(at, axis_of(search), k)));
    lower_if(lw, beats(lw->cx, search, value, best));
    lower_assign(lw, best, value);
    lower_assign(lw, position, k);
    lower_close_to(lw, level);
    return position;
}

static void search_describe(Text *text, const Node *node)
{
    const Search *search = node->attributes;
    text_print(text, "%s axis=%d%s", search->greatest ? "greatest" : "least", axis_of(search),
               search->last ? " last" : "");
}

const Operator op_arg_reduce = {
    .name = "arg_reduce",
    .kind = KIND_ANCHOR,
    .attribute_size = sizeof(Search),
    .size_count = 1,
    .infer = search_infer,
    .element = arg_reduce_element,
    .access = access_once,
    .describe = search_describe,
};

Node *build_arg_reduce(Graph *g, Node *x, int axis, bool greatest, bool last)
{
    Search search = {1, checked_axis(g, axis, x->type.rank), greatest, last};
    return add_search(g, &op_arg_reduce, x, search);
}

static void top_k_fill(Lowering *lw, const Node *node, const Buffer *result)
{
    const Search *search = node->attributes;
    lower_sorted_positions(lw, node->in[0], axis_of(search), search->greatest, result);
}

static int64_t top_k_reads(const Node *node)
{
    const Search *search = node->attributes;
    return type_count(node->in[0]->type) * smaller(size_bound(search->count), SORTING_READS);
}

const Operator op_top_k = {
    .name = "top_k",
    .kind = KIND_ANCHOR,
    .attribute_size = sizeof(Search),
    .size_count = 1,
    .infer = search_infer,
    .fill = top_k_fill,
    .access = access_repeated,
    .reads = top_k_reads,
    .describe = search_describe,
};

Node *build_top_k(Graph *g, Node *x, int axis, Size k, bool greatest)
{
    if (k < 0 || size_range(g->cx, k).high > MAX_ELEMENTS)
        graph_fail(g, "cannot pick %" PRId64 " elements", k);
    Search search = {k, checked_axis(g, axis, x->type.rank), greatest, false};
    return add_search(g, &op_top_k, x, search);
}

/* Cumulative */

const Cumulative *cumulative_of(const Node *node)
{
    return node->attributes;
}

static Type cumulative_infer(Context *cx, const Node *node)
{
    const Cumulative *cumulative = node->attributes;
    require_combinable(cx, node, cumulative->combine);
    return node->in[0]->type;
}

static void cumulative_fill(Lowering *lw, const Node *node, const Buffer *result)
{
    const Cumulative *cumulative = node->attributes;
    Size size = node->type.dims[cumulative->axis];
    Index at = lower_for_each(lw, type_with_dim(node->type, cumulative->axis, 1));
    Sum sum =
        sum_begin(lw, "total", cumulative->combine, node->type.dtype, size_bound(size), SHORT_SUM);
    Expr *k = sum_for(&sum, "k", size);
    at.at[cumulative->axis] =
        cumulative->reverse ? index_affine(lw->cx, k, -1, size_subtract(lw->cx, size, 1)) : k;
    Expr *value = lower_read(lw, node->in[0], at);
    if (cumulative->exclusive)
        lower_store(lw, result, at, sum_so_far(&sum));
    sum_add_in_order(&sum, value);
    if (!cumulative->exclusive)
        lower_store(lw, result, at, sum_so_far(&sum));
    sum_end(&sum);
}

static void cumulative_describe(Text *text, const Node *node)
{
    const Cumulative *cumulative = node->attributes;
    text_print(text, "%s axis=%d%s%s", scalar_name(cumulative->combine), cumulative->axis,
               cumulative->exclusive ? " exclusive" : "", cumulative->reverse ? " reverse" : "");
}

const Operator op_cumulative = {
    .name = "cumulative",
    .kind = KIND_ANCHOR,
    .attribute_size = sizeof(Cumulative),
    .infer = cumulative_infer,
    .fill = cumulative_fill,
    .access = access_once,
    .describe = cumulative_describe,
};

Node *build_cumulative(Graph *g, Node *x, ScalarOp combine, int axis, bool exclusive, bool reverse)
{
    Cumulative cumulative = {combine, checked_axis(g, axis, x->type.rank), exclusive, reverse};
    return build_cast(g, add_reduction(g, &op_cumulative, x, &cumulative), x->type.dtype);
}
