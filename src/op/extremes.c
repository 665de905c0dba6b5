#include "op/extremes.h"

#include <math.h>

#include "op/bounds.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/map.h"
#include "op/normalize.h"
#include "op/quantize.h"
#include "op/reduce.h"
#include "op/selection.h"
#include "op/sort.h"

/* What bounds a size is near it: a clamp, a sigmoid, a comparison. */
enum { MAX_DEPTH = 96, MAX_SCANNED = 1 << 20 };

typedef struct {
    double low, high;
} Interval;

static const Interval anything = {-INFINITY, INFINITY};

typedef struct {
    Graph *g;
    Table known; /* by node */
    int depth;
} Search;

static Interval interval_of(Search *search, const Node *node);

static Interval of_range(Range range)
{
    return (Interval){(double)range.low, (double)range.high};
}

static Interval either(Interval a, Interval b)
{
    return (Interval){fmin(a.low, b.low), fmax(a.high, b.high)};
}

static Interval sum(Interval a, Interval b)
{
    return (Interval){a.low + b.low, a.high + b.high};
}

static Interval negated(Interval a)
{
    return (Interval){-a.high, -a.low};
}

static Interval scaled(Interval a, double factor)
{
    double low = a.low == 0 || factor == 0 ? 0 : a.low * factor;
    double high = a.high == 0 || factor == 0 ? 0 : a.high * factor;
    return (Interval){fmin(low, high), fmax(low, high)};
}

static Interval product(Interval a, Interval b)
{
    return either(scaled(a, b.low), scaled(a, b.high));
}

static Interval quotient(Interval a, Interval b, DType dtype)
{
    if (b.high < 0)
        return quotient(negated(a), negated(b), dtype);
    if (b.low <= 0)
        return dtype_is_float(dtype) ? anything : either(a, b.low < 0 ? negated(a) : scaled(a, 0));
    return (Interval){a.low / (a.low < 0 ? b.low : b.high), a.high / (a.high < 0 ? b.high : b.low)};
}

static Interval magnitude(Interval a)
{
    return (Interval){fmax(fmax(a.low, -a.high), 0), fmax(-a.low, a.high)};
}

/* For a function that never falls. */
static Interval through(ScalarOp op, Interval a)
{
    return (Interval){scalar_apply(op, DTYPE_FLOAT64, &(Value){.real = a.low}).real,
                      scalar_apply(op, DTYPE_FLOAT64, &(Value){.real = a.high}).real};
}

static Interval of_unary(ScalarOp op, Interval a)
{
    switch ((int)op) {
    case SCALAR_CAST:
        return a;
    case SCALAR_NEGATE:
        return negated(a);
    case SCALAR_ABSOLUTE:
        return magnitude(a);
    case SCALAR_SIN:
    case SCALAR_COS:
        return (Interval){-1, 1};
    case SCALAR_SQRT:
    case SCALAR_LOG:
        return through(op, (Interval){fmax(a.low, 0), a.high});
    case SCALAR_FLOOR:
    case SCALAR_CEIL:
    case SCALAR_ROUND_EVEN:
    case SCALAR_ROUND_AWAY:
    case SCALAR_EXP:
    case SCALAR_EXPM1:
    case SCALAR_LOG1P:
    case SCALAR_ERF:
    case SCALAR_ATAN:
    case SCALAR_TANH:
        return through(op, a);
    }
    return anything;
}

static Interval of_binary(const Node *node, Interval a, Interval b)
{
    switch ((int)map_operation(node)) {
    case SCALAR_SELECT:
        return either(a, b);
    case SCALAR_ADD:
        return sum(a, b);
    case SCALAR_SUBTRACT:
        return sum(a, negated(b));
    case SCALAR_MULTIPLY:
        return node->in[0] == node->in[1] ? product(magnitude(a), magnitude(a)) : product(a, b);
    case SCALAR_DIVIDE:
        return quotient(a, b, node->type.dtype);
    case SCALAR_MINIMUM:
        return (Interval){fmin(a.low, b.low), fmin(a.high, b.high)};
    case SCALAR_MAXIMUM:
        return (Interval){fmax(a.low, b.low), fmax(a.high, b.high)};
    case SCALAR_REMAINDER:
        return (Interval){a.low < 0 ? -magnitude(b).high : 0, magnitude(b).high};
    }
    return anything;
}

static Interval of_map(Search *search, const Node *node)
{
    Interval last = interval_of(search, node->in[node->input_count - 1]);
    if (node->input_count == 1)
        return of_unary(map_operation(node), last);
    return of_binary(node, interval_of(search, node->in[node->input_count - 2]), last);
}

static Interval of_constant(const Tensor *tensor)
{
    if (type_count(tensor->type) > MAX_SCANNED)
        return anything;
    Interval all = {INFINITY, -INFINITY};
    for (int64_t i = 0; i < type_count(tensor->type); i++)
        all = either(all, (Interval){tensor_real(tensor, i), tensor_real(tensor, i)});
    return all;
}

static Interval of_sizes(Context *cx, const Node *node)
{
    Interval all = {INFINITY, -INFINITY};
    for (int64_t i = 0; i < type_count(node->type); i++) {
        Size size = sizes_of(node)[i];
        double plain = value_real((Value){.integer = size}, node->type.dtype);
        all = either(all,
                     size_varies(size) ? of_range(size_range(cx, size)) : (Interval){plain, plain});
    }
    return all;
}

/* `terms` tells how many elements are combined. A size is never the greatest of none. */
static Interval combined(ScalarOp combine, Interval each, Range terms)
{
    if (combine == SCALAR_ADD)
        return product(each, (Interval){fmax((double)terms.low, 0), (double)terms.high});
    return combine == SCALAR_MINIMUM || combine == SCALAR_MAXIMUM ? each : anything;
}

static Interval of_anchor(Search *search, const Node *node)
{
    Context *cx = search->g->cx;
    Type input = node->in[0]->type;
    if (node->op == &op_true_positions || node->op == &op_sort)
        return (Interval){0, (double)size_bound(node->type.dims[0])};
    if (node->op == &op_reduce)
        return combined(reduction_of(node)->combine, interval_of(search, node->in[0]),
                        size_range(cx, reduction_length(cx, input, reduction_of(node)->axes)));
    if (node->op == &op_cumulative && !cumulative_of(node)->exclusive)
        return combined(cumulative_of(node)->combine, interval_of(search, node->in[0]),
                        (Range){1, size_bound(input.dims[cumulative_of(node)->axis])});
    if (node->op == &op_cumulative && cumulative_of(node)->combine == SCALAR_ADD)
        return combined(SCALAR_ADD, interval_of(search, node->in[0]),
                        (Range){0, size_bound(input.dims[cumulative_of(node)->axis])});
    return anything;
}

static Interval of_any_input(Search *search, const Node *node)
{
    Interval all = interval_of(search, node->in[0]);
    for (int i = 1; i < node->input_count; i++)
        all = either(all, interval_of(search, node->in[i]));
    return all;
}

static Interval by_operator(Search *search, const Node *node)
{
    const Operator *op = node->op;
    if (constant_of(node))
        return of_constant(constant_of(node));
    if (op == &op_sizes)
        return of_sizes(search->g->cx, node);
    if (op == &op_map)
        return of_map(search, node);
    if (op->view || op == &op_gather)
        return interval_of(search, node->in[0]);
    if (op == &op_concat || op == &op_pad)
        return of_any_input(search, node);
    if (op == &op_scatter && scatter_combine(node) == SCALAR_SELECT)
        return either(interval_of(search, node->in[0]),
                      interval_of(search, node->in[node->input_count - 1]));
    if (op == &op_softmax)
        return (Interval){0, 1};
    if (op == &op_dequantize)
        return interval_of(search, op->decompose(search->g, node, node->in));
    return op->kind == KIND_ANCHOR ? of_anchor(search, node) : anything;
}

/* Rounds as the node's type does. An integer that would leave its type wraps, but a sum of 64-bit
 * ones is taken not to. */
static Interval as_stored(Search *search, const Node *node, Interval exact)
{
    DType dtype = node->type.dtype;
    exact = (Interval){isnan(exact.low) ? -INFINITY : exact.low,
                       isnan(exact.high) ? INFINITY : exact.high};
    if (dtype_is_float(dtype))
        return (Interval){value_of_real(dtype, exact.low).real,
                          value_of_real(dtype, exact.high).real};
    Interval proved = of_range(proved_range(search->g, node)), type = of_range(dtype_range(dtype));
    bool saturates = map_is(node, SCALAR_CAST) && dtype_is_float(node->in[0]->type.dtype);
    bool is_open = dtype == DTYPE_INT64;
    if (!saturates && !is_open && (exact.low < type.low || exact.high > type.high))
        return proved;
    return (Interval){fmax(trunc(exact.low), proved.low), fmin(trunc(exact.high), proved.high)};
}

static Interval interval_of(Search *search, const Node *node)
{
    if (node->type.dtype == DTYPE_BOOL)
        return (Interval){0, 1};
    const Interval *known = table_get(&search->known, &node->id, sizeof node->id);
    if (known)
        return *known;
    search->depth++;
    Interval found = search->depth > MAX_DEPTH ? anything : by_operator(search, node);
    search->depth--;
    found = as_stored(search, node, found);
    Context *cx = search->g->cx;
    table_put(cx, &search->known, &node->id, sizeof node->id, duplicate(cx, &found, sizeof found));
    return found;
}

Range expected_range(Graph *g, const Node *node)
{
    Interval found = interval_of(&(Search){.g = g}, node);
    return (Range){value_cast((Value){.real = found.low}, DTYPE_FLOAT64, DTYPE_INT64).integer,
                   value_cast((Value){.real = found.high}, DTYPE_FLOAT64, DTYPE_INT64).integer};
}
