#include "op/bounds.h"

#include "base/integer.h"
#include "loop/range.h"
#include "op/branch.h"
#include "op/checked.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/loop.h"
#include "op/map.h"
#include "op/reduce.h"

/* A proof gives up after this many nodes, and the index is then checked at run time. */
enum { MAX_VISITS = 256 };

static const Range anything = {INT64_MIN, INT64_MAX};

typedef struct {
    Graph *g;
    int visits;
} Proof;

static Range bounds_of(Proof *proof, const Node *node);

static Range of_any_input(Proof *proof, const Node *node)
{
    Range all = bounds_of(proof, node->in[0]);
    for (int i = 1; i < node->input_count; i++) {
        Range part = bounds_of(proof, node->in[i]);
        all = (Range){smaller(all.low, part.low), larger(all.high, part.high)};
    }
    return all;
}

/* Equal computations are one node, so building Python's % again tells whether this is one. */
static bool is_floor_remainder(Graph *g, const Node *node)
{
    const Node *remainder = map_is(node, SCALAR_SELECT) ? node->in[2] : node;
    return remainder != node && map_is(remainder, SCALAR_REMAINDER) &&
           build_floor_remainder(g, remainder->in[0], remainder->in[1]) == node;
}

/* The loop IR already knows what each operation does to a range. */
static Range of_map(Proof *proof, const Node *node)
{
    Context *cx = proof->g->cx;
    if (is_floor_remainder(proof->g, node)) {
        Range divisor = bounds_of(proof, node->in[2]->in[1]);
        return divisor.low > 0 ? (Range){0, divisor.high - 1} : anything;
    }
    Expr *operands[MAX_SCALAR_ARITY] = {0};
    for (int i = 0; i < node->input_count; i++)
        operands[i] =
            expr_variable(cx, "x", node->in[i]->type.dtype, bounds_of(proof, node->in[i]));
    if (map_is(node, SCALAR_CAST))
        return operands[0] ? expr_cast(cx, operands[0], node->type.dtype)->range : anything;
    return expr_apply(cx, map_operation(node), operands)->range;
}

/* The axis that was searched is the one that became shorter. After a full sort it may be any. */
static Range of_search(const Node *node)
{
    Type searched = node->in[0]->type;
    for (int axis = 0; axis < searched.rank; axis++)
        if (searched.dims[axis] != node->type.dims[axis])
            return (Range){0, size_bound(searched.dims[axis]) - 1};
    int64_t longest = 1;
    for (int axis = 0; node->op == &op_top_k && axis < searched.rank; axis++)
        longest = larger(longest, size_bound(searched.dims[axis]));
    return (Range){0, longest - 1};
}

static Range of_sizes(Context *cx, const Node *node)
{
    Range all = {INT64_MAX, INT64_MIN};
    for (int64_t i = 0; i < type_count(node->type); i++) {
        Range one = size_range(cx, sizes_of(node)[i]);
        all = (Range){smaller(all.low, one.low), larger(all.high, one.high)};
    }
    return all;
}

static Range of_either_side(Proof *proof, const Node *result)
{
    Range all = {INT64_MAX, INT64_MIN};
    for (int i = BRANCH_IF_TRUE; i <= BRANCH_IF_FALSE; i++) {
        const Node *side = result->in[0]->in[i];
        Range one = side->input_count ? bounds_of(proof, side->in[branch_position(result)]) : all;
        all = (Range){smaller(all.low, one.low), larger(all.high, one.high)};
    }
    return all;
}

static Range by_operator(Proof *proof, const Node *node)
{
    const Operator *op = node->op;
    if (constant_of(node))
        return type_count(node->type) <= MAX_FOLDED_WORK && !constant_of(node)->is_replaceable
                   ? tensor_range(constant_of(node))
                   : anything;
    if (op == &op_sizes)
        return of_sizes(proof->g->cx, node);
    if (op == &op_iota)
        return (Range){0, type_count(node->type) - 1};
    if (op == &op_counter)
        return (Range){0, larger(size_bound(node->binds->trips) - 1, 0)};
    if (op == &op_branch_result)
        return of_either_side(proof, node);
    if (op == &op_checked)
        return checked_range(node);
    if (op == &op_arg_reduce || op == &op_top_k)
        return of_search(node);
    if (op->view || op == &op_gather)
        return bounds_of(proof, node->in[0]);
    if (op == &op_concat || op == &op_pad)
        return of_any_input(proof, node);
    return op == &op_map ? of_map(proof, node) : anything;
}

/* A Range cannot hold every uint64, so nothing is derived from one. */
static Range bounds_of(Proof *proof, const Node *node)
{
    DType dtype = node->type.dtype;
    if (dtype_is_float(dtype) || dtype == DTYPE_UINT64)
        return anything;
    bool tries = proof->visits++ < MAX_VISITS && type_count(node->type) > 0;
    Range range = tries ? by_operator(proof, node) : anything;
    return range_within(range, dtype_range(dtype)) ? range : dtype_range(dtype);
}

Range proved_range(Graph *g, const Node *node)
{
    return bounds_of(&(Proof){g, 0}, node);
}

bool is_proved_within(Graph *g, const Node *node, Range allowed)
{
    return range_within(proved_range(g, node), allowed);
}
