#include "op/branch.h"

#include <string.h>

#include "base/integer.h"
#include "graph/fold.h"
#include "graph/leaf.h"
#include "graph/scope.h"
#include "graph/varying.h"
#include "op/checked.h"
#include "op/map.h"
#include "op/view.h"

int branch_position(const Node *result)
{
    return *(const int *)result->attributes;
}

static void result_describe(Text *text, const Node *node)
{
    text_print(text, "%d", branch_position(node));
}

const Operator op_side = {
    .name = "side",
    .kind = KIND_CONTROL,
    .ends_scope = true,
    .infer = infer_given,
    .access = access_repeated,
};

const Operator op_branch = {
    .name = "branch",
    .kind = KIND_CONTROL,
    .infer = infer_given,
    .access = access_repeated,
};

const Operator op_branch_result = {
    .name = "branch_result",
    .kind = KIND_CONTROL,
    .attribute_size = sizeof(int),
    .infer = infer_given,
    .access = access_repeated,
    .describe = result_describe,
};

/* Building the sides */

typedef struct {
    SideBuilder *build;
    void *owner;
    bool side;
    SideResults results;
} Attempt;

static void attempt_side(Context *cx, void *data)
{
    (void)cx;
    Attempt *attempt = data;
    attempt->results = attempt->build(attempt->owner, attempt->side);
}

/* What a refusal says is wrong, without its place and its help. */
static const char *cause_in(Context *cx, const char *message)
{
    static const char mark[] = ": error: ";
    const char *start = strstr(message, mark);
    start = start ? start + strlen(mark) : message;
    return format(cx, "%.*s", (int)strcspn(start, "\n"), start);
}

/* Shapes that do not fit only matter to the runs that come here. Any other failure is a refusal. */
static Side build_scoped(Graph *g, Attempt attempt)
{
    const Origin *origin = g->origin;
    Node *guard = g->guard;
    Side side = {.scope =
                     scope_open(g, (Scope){.trips = 1, .is_side = true, .may_be_skipped = true})};
    Status status = context_try(g->cx, attempt_side, &attempt);
    if (status && (status != STATUS_BAD_INPUT || !g->blames_shapes))
        fail(g->cx, status, "%s", g->cx->message);
    if (status) {
        side.failure = g->cx->message;
        g->blames_shapes = false;
        g->open_scope = side.scope;
        graph_require_skipped(g, cause_in(g->cx, side.failure));
    }
    side.results = attempt.results;
    g->open_scope = side.scope->parent;
    g->origin = origin;
    g->guard = guard;
    return side;
}

static Side build_guarded(Graph *g, Node *condition, Attempt attempt)
{
    Node *outer = guard_enter(g, condition);
    attempt_side(g->cx, &attempt);
    guard_leave(g, outer);
    return (Side){.results = attempt.results};
}

Branch branch_begin(Graph *g, Node *condition, SideBuilder *build, void *owner)
{
    condition = build_reshape(g, build_cast(g, condition, DTYPE_BOOL), type_scalar(DTYPE_BOOL));
    Branch branch = {g, .condition = condition};
    Node *conditions[] = {build_unary(g, SCALAR_NOT, condition), condition};
    for (int side = true; side >= false; side--) {
        Attempt attempt = {build, owner, .side = side};
        branch.sides[side] = g->computes_both_sides ? build_guarded(g, conditions[side], attempt)
                                                    : build_scoped(g, attempt);
    }
    if (branch.sides[true].failure && branch.sides[false].failure) {
        g->blames_shapes = true;
        fail(g->cx, STATUS_BAD_INPUT, "%s", branch.sides[true].failure);
    }
    return branch;
}

/* Joining them */

/* A side that always fails goes by the other's types. */
static SideResults results_of(const Branch *branch, bool side)
{
    return branch->sides[branch->sides[side].failure ? !side : side].results;
}

static bool can_join(const Graph *g, const Node *a, const Node *b)
{
    if (!a || !b)
        return a == b;
    if (g->computes_both_sides)
        return type_equal(a->type, b->type);
    return a->type.dtype == b->type.dtype && a->type.rank == b->type.rank;
}

/* Or -1. */
static int first_misfit(const Branch *branch)
{
    SideResults if_true = results_of(branch, true), if_false = results_of(branch, false);
    for (int i = 0; i < if_true.count; i++)
        if (!can_join(branch->g, if_true.items[i], if_false.items[i]))
            return i;
    return -1;
}

bool branch_can_join(const Branch *branch)
{
    return first_misfit(branch) < 0;
}

static const char *misfit_text(const Branch *branch)
{
    Context *cx = branch->g->cx;
    const Node *a = results_of(branch, true).items[first_misfit(branch)];
    const Node *b = results_of(branch, false).items[first_misfit(branch)];
    return format(cx, "its branches give %s and %s", a ? type_text(cx, a->type) : "nothing",
                  b ? type_text(cx, b->type) : "nothing");
}

bool branch_require_usual_side(const Branch *branch, bool *side)
{
    Graph *g = branch->g;
    const Node *known = fold_as_far_as_known(g, branch->condition, NULL);
    if (!known || !sizes_of(known))
        return false;
    Size condition = sizes_of(known)[0];
    Symbols symbols = node_symbols(g->cx, known);
    for (int i = 0; i < symbols.count; i++)
        symbols.items[i]->value = symbols.items[i]->range.high;
    *side = size_evaluate(g->cx, condition) != 0;
    graph_require_equal(g, condition, *side,
                        format(g->cx,
                               "%s, so this build only takes sizes for which %s is %s; for others, "
                               "compile again with those sizes fixed by --dim or --shape",
                               misfit_text(branch), size_text(g->cx, condition),
                               *side ? "true" : "false"));
    return true;
}

typedef struct {
    Size sizes[2];
    int position;
    Size learned;
} Difference;

typedef struct {
    const Branch *branch;
    LIST(Node *) given[2];
    LIST(Difference) differences;
    Node *node;
} Join;

static int add_pair(Join *join, Node *if_true, Node *if_false)
{
    Context *cx = join->branch->g->cx;
    list_push(cx, &join->given[true], if_true);
    list_push(cx, &join->given[false], if_false);
    return join->given[true].count - 1;
}

static bool is_inside(const Branch *branch, const Node *node)
{
    return node->scope &&
           (node->scope == branch->sides[true].scope || node->scope == branch->sides[false].scope);
}

/* NULL where the size is the same on both sides, and is known after them. */
static Difference *difference_of(Join *join, Size if_true, Size if_false)
{
    Graph *g = join->branch->g;
    Node *scalar = build_size(g, DTYPE_INT32, if_true);
    if (if_true == if_false && !is_inside(join->branch, scalar))
        return NULL;
    for (int i = 0; i < join->differences.count; i++) {
        Difference *known = &join->differences.items[i];
        if (known->sizes[true] == if_true && known->sizes[false] == if_false)
            return known;
    }
    int position = add_pair(join, scalar, build_size(g, DTYPE_INT32, if_false));
    list_push(g->cx, &join->differences, (Difference){{if_false, if_true}, .position = position});
    return &join->differences.items[join->differences.count - 1];
}

static void add_branch(Join *join)
{
    const Branch *branch = join->branch;
    Node *in[] = {[BRANCH_CONDITION] = branch->condition, [BRANCH_IF_FALSE] = NULL};
    for (int side = true; side >= false; side--)
        in[side ? BRANCH_IF_TRUE : BRANCH_IF_FALSE] = graph_add(
            branch->g,
            (Node){.op = &op_side,
                   .type = TYPE(DTYPE_BOOL, 0),
                   .input_count = branch->sides[side].failure ? 0 : join->given[side].count,
                   .in = join->given[side].items,
                   .binds = branch->sides[side].scope});
    join->node = graph_add(
        branch->g,
        (Node){.op = &op_branch, .type = TYPE(DTYPE_BOOL, 0), .input_count = COUNT(in), .in = in});
}

static Node *add_result(const Join *join, int position, Type type)
{
    return graph_add(join->branch->g, (Node){.op = &op_branch_result,
                                             .type = type,
                                             .input_count = 1,
                                             .in = &join->node,
                                             .attributes = &position});
}

static void learn_difference(const Join *join, Difference *difference)
{
    Graph *g = join->branch->g;
    Range a = size_range(g->cx, difference->sizes[true]);
    Range b = size_range(g->cx, difference->sizes[false]);
    difference->learned =
        graph_learn_size(g, add_result(join, difference->position, type_scalar(DTYPE_INT32)),
                         format(g->cx, "if.%zu", g->learners.count + 1),
                         (Range){larger(smaller(a.low, b.low), 0), larger(a.high, b.high)},
                         "a size of its result is out of range");
}

/* Such values are there already. A select of them may fold to a formula, and has a known range. */
static bool is_better_selected(const Branch *branch, const Node *a, const Node *b)
{
    if (branch->sides[true].failure || branch->sides[false].failure || is_inside(branch, a) ||
        is_inside(branch, b) || !type_equal(a->type, b->type))
        return false;
    return a == b || (!type_varies(a->type) && type_count(a->type) <= MAX_LISTED_SIZES);
}

static Type joined_type(Join *join, Type a, Type b)
{
    for (int axis = 0; axis < a.rank; axis++) {
        const Difference *difference = difference_of(join, a.dims[axis], b.dims[axis]);
        a.dims[axis] = difference ? difference->learned : a.dims[axis];
    }
    return a;
}

static Node *joined_result(Join *join, int position)
{
    Graph *g = join->branch->g;
    Type a = join->given[true].items[position]->type, b = join->given[false].items[position]->type;
    Type type = joined_type(join, a, b);
    /* Neither side would write it. */
    if (type_count(a) == 0 && type_count(b) == 0 && type_count(type) > 0)
        return build_broadcast(g, build_filled(g, type_scalar(type.dtype), (Value){0}), type);
    return add_result(join, position, type);
}

static _Noreturn void refuse_misfit(const Branch *branch)
{
    graph_fail(branch->g,
               "%s, %s\n"
               "  help: if the condition comes from an input, fix that with --const NAME=FILE.npy",
               misfit_text(branch),
               branch->g->computes_both_sides
                   ? "but this target or option needs one fixed shape"
                   : "but a tensor has one element type and one number of axes in every run");
}

SideResults branch_end(const Branch *branch)
{
    Graph *g = branch->g;
    if (!branch_can_join(branch))
        refuse_misfit(branch);
    Node **a = results_of(branch, true).items, **b = results_of(branch, false).items;
    int count = results_of(branch, true).count;
    SideResults results = {NEW_ARRAY(g->cx, Node *, count), count};
    int *positions = NEW_ARRAY(g->cx, int, count);
    Join join = {.branch = branch};
    for (int i = 0; i < count; i++) {
        if (!a[i])
            continue;
        if (g->computes_both_sides || is_better_selected(branch, a[i], b[i])) {
            results.items[i] = a[i] == b[i] ? a[i] : build_select(g, branch->condition, a[i], b[i]);
            continue;
        }
        positions[i] = add_pair(&join, a[i], b[i]);
        (void)joined_type(&join, a[i]->type, b[i]->type); /* lists the differences */
    }
    if (!join.given[true].count)
        return results;
    add_branch(&join);
    for (int i = 0; i < join.differences.count; i++)
        learn_difference(&join, &join.differences.items[i]);
    for (int i = 0; i < count; i++)
        if (a[i] && !results.items[i])
            results.items[i] = joined_result(&join, positions[i]);
    return results;
}
