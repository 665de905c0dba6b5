#include "op/checked.h"

#include <inttypes.h>

#include "graph/lower.h"
#include "graph/scope.h"
#include "loop/range.h"
#include "op/bounds.h"
#include "op/gather.h"
#include "op/loop.h"
#include "op/map.h"
#include "op/view.h"

typedef struct {
    Range allowed;
    int64_t what; /* a Checked, as wide as the rest so that there is no padding */
} Limits;

enum { VALUES, GUARD };

static const char *const nouns[] = {
    [CHECKED_INDEX] = "an index",
    [CHECKED_START] = "a slice's start",
    [CHECKED_LENGTH] = "a sequence's length",
    [CHECKED_LABEL] = "a label",
    [CHECKED_POSITION] = "a position in a sequence",
    [CHECKED_ABSENCE] = "an optional value's absence",
    [CHECKED_DIVISOR] = "a divisor",
    [CHECKED_ROOT] = "a root's operand",
    [CHECKED_CATEGORY] = "a category",
};

/* These are checked as flags or positions, whose limits would tell a user nothing. */
static const char *const faults[] = {
    [CHECKED_ABSENCE] = "an optional value is absent",
    [CHECKED_DIVISOR] = "an integer is divided by zero",
    [CHECKED_ROOT] = "a root is taken of a negative number",
    [CHECKED_CATEGORY] = "a value is none of the categories that the model knows",
};

static const Limits *limits_of(const Node *node)
{
    return node->attributes;
}

Range checked_range(const Node *node)
{
    return (Range){0, size_bound(limits_of(node)->allowed.high)};
}

static const char *complaint(Context *cx, Limits limits)
{
    if (faults[limits.what])
        return faults[limits.what];
    return format(cx, "%s is outside %s to %s", nouns[limits.what],
                  size_text(cx, limits.allowed.low), size_text(cx, limits.allowed.high));
}

static Type checked_infer(Context *cx, const Node *node)
{
    (void)cx;
    return type_with_dtype(node->in[VALUES]->type, DTYPE_INT32);
}

static Expr *is_allowed(Context *cx, Expr *value, Range allowed)
{
    if (value->dtype == DTYPE_UINT64)
        value = expr_with(cx, SCALAR_MINIMUM, value, INT64_MAX);
    value = expr_cast(cx, value, value->dtype >= DTYPE_UINT32 ? DTYPE_INT64 : DTYPE_INT32);
    Expr *low = expr_cast(cx, size_expr(cx, allowed.low), value->dtype);
    Expr *high = expr_cast(cx, size_expr(cx, allowed.high), value->dtype);
    return expr_binary(cx, SCALAR_AND, expr_binary(cx, SCALAR_LESS_EQUAL, low, value),
                       expr_binary(cx, SCALAR_LESS_EQUAL, value, high));
}

static void checked_fill(Lowering *lw, const Node *node, const Buffer *result)
{
    Context *cx = lw->cx;
    Limits limits = *limits_of(node);
    Expr *guard = lower_read(lw, node->in[GUARD], (Index){0});
    Index at = {.rank = node->type.rank};
    Expr *position = lower_for(lw, "i", type_elements(cx, node->type));
    lower_mark_independent(lw);
    index_unflatten(cx, &at, node->type, 0, at.rank, position);
    Expr *value = lower_let(lw, "given", lower_read(lw, node->in[VALUES], at));
    Expr *skipped = expr_not(cx, guard);
    Expr *holds = expr_binary(cx, SCALAR_OR, is_allowed(cx, value, limits.allowed), skipped);
    lower_check(lw, holds, complaint(cx, limits));
    if (limits.allowed.low == 0 && value->dtype != DTYPE_UINT64)
        value = expr_with(cx, SCALAR_MAXIMUM, value, 0);
    lower_store(lw, result, at, lower_held_index(lw, value, size_add(cx, limits.allowed.high, 1)));
}

static Access checked_access(const Node *node, int input)
{
    (void)node;
    return input == VALUES ? ACCESS_ONCE : ACCESS_REPEATED;
}

static void checked_describe(Text *text, const Node *node)
{
    Range allowed = limits_of(node)->allowed;
    text_print(text, "%s to %s", size_text(text->cx, allowed.low),
               size_text(text->cx, allowed.high));
}

const Operator op_checked = {
    .name = "check_range",
    .kind = KIND_MOVEMENT,
    .attribute_size = sizeof(Limits),
    .size_count = sizeof(Range) / sizeof(Size),
    .infer = checked_infer,
    .fill = checked_fill,
    .access = checked_access,
    .describe = checked_describe,
};

static void refuse_constant(Graph *g, const Node *values, Limits limits)
{
    Range given = tensor_range(constant_of(values));
    if (range_within(given, limits.allowed))
        return;
    if (faults[limits.what])
        graph_fail(g, "%s", faults[limits.what]);
    graph_fail(g, "%s: it is %" PRId64, complaint(g->cx, limits),
               given.high > limits.allowed.high ? given.high : given.low);
}

static void require_allowed(Graph *g, Size value, Limits limits)
{
    graph_require_at_most(g, limits.allowed.low, value, complaint(g->cx, limits));
    graph_require_at_most(g, value, limits.allowed.high, complaint(g->cx, limits));
}

/* Values that follow from the sizes are checked with those, and so stay known. */
static bool require_of_sizes(Graph *g, const Node *values, Limits limits)
{
    Range allowed = limits.allowed;
    bool limits_vary = size_varies(allowed.low) || size_varies(allowed.high);
    if (g->guard || values->type.dtype == DTYPE_UINT64 ||
        !(sizes_of(values) || (constant_of(values) && limits_vary)))
        return false;
    if (sizes_of(values)) {
        for (int64_t i = 0; i < type_count(values->type); i++)
            require_allowed(g, sizes_of(values)[i], limits);
    } else {
        Range extremes = tensor_range(constant_of(values));
        require_allowed(g, size_of_integer(extremes.low), limits);
        require_allowed(g, size_of_integer(extremes.high), limits);
    }
    return true;
}

/* What is allowed in every run. */
static Range always_allowed(Context *cx, Range allowed)
{
    return (Range){size_range(cx, allowed.low).high, size_range(cx, allowed.high).low};
}

/* Ranges cannot tell that a count up to one size that varies stays below another. */
static bool counts_within(Context *cx, const Node *values, Range allowed)
{
    while (values->op == &op_reshape ||
           (map_is(values, SCALAR_CAST) && values->type.dtype == DTYPE_INT64))
        values = values->in[0];
    if (values->op != &op_counter && values->op != &op_iota)
        return false;
    Size count = values->op == &op_iota ? type_elements(cx, values->type) : values->binds->trips;
    return size_always_at_most(cx, allowed.low, 0) &&
           size_always_at_most(cx, count, size_add(cx, allowed.high, 1));
}

Node *build_checked(Graph *g, Node *values, Range allowed, Checked what)
{
    if (dtype_is_float(values->type.dtype))
        graph_fail(g, "%s must be an integer", nouns[what]);
    /* An empty axis is refused where it is indexed. */
    Limits limits = {allowed, what};
    if (type_count(values->type) == 0 || allowed.high < 0 ||
        is_proved_within(g, values, always_allowed(g->cx, allowed)) ||
        counts_within(g->cx, values, allowed) || require_of_sizes(g, values, limits))
        return values;
    if (!g->guard && !scope_is_in_branch(g->open_scope) && constant_of(values) &&
        type_count(values->type) <= MAX_FOLDED_WORK)
        refuse_constant(g, values, limits);
    Node *in[] = {values, g->guard ? g->guard : build_integer(g, DTYPE_BOOL, true)};
    return graph_add(
        g, (Node){.op = &op_checked, .input_count = COUNT(in), .in = in, .attributes = &limits});
}

Node *build_checked_index(Graph *g, Node *indices, Size size, Counting counting)
{
    Range allowed = {counting == FROM_EITHER_END ? size_subtract(g->cx, 0, size) : 0,
                     size_subtract(g->cx, size, 1)};
    return build_checked(g, indices, allowed, CHECKED_INDEX);
}

/* The check gives zeros, and adding them makes whatever reads `x` wait for it. */
static Node *checked_unless(Graph *g, Node *x, Node *is_faulty, Checked what)
{
    if (constant_equals(is_faulty, false))
        return x;
    Node *zeros = build_checked(g, build_cast(g, is_faulty, DTYPE_INT32), (Range){0, 0}, what);
    if (sizes_of(zeros))
        return x;
    return build_add(g, x, build_cast(g, zeros, x->type.dtype));
}

Node *build_checked_divisor(Graph *g, Node *divisor)
{
    if (dtype_is_float(divisor->type.dtype) || is_proved_within(g, divisor, (Range){1, INT64_MAX}))
        return divisor;
    Node *is_zero = build_with(g, SCALAR_EQUAL, divisor, 0);
    return checked_unless(g, divisor, is_zero, CHECKED_DIVISOR);
}

Node *build_checked_root(Graph *g, Node *root, Node *x)
{
    if (is_proved_within(g, x, (Range){0, INT64_MAX}))
        return root;
    return checked_unless(g, root, build_with(g, SCALAR_LESS, x, 0), CHECKED_ROOT);
}

Node *guard_and(Graph *g, Node *condition)
{
    return g->guard ? build_binary(g, SCALAR_AND, g->guard, condition) : condition;
}

Node *guard_enter(Graph *g, Node *condition)
{
    Node *outer = g->guard;
    condition = build_reshape(g, build_cast(g, condition, DTYPE_BOOL), type_scalar(DTYPE_BOOL));
    if (!constant_equals(condition, true))
        g->guard = guard_and(g, condition);
    return outer;
}

void guard_leave(Graph *g, Node *outer)
{
    g->guard = outer;
}
