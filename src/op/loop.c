#include "op/loop.h"

#include <assert.h>

#include "graph/leaf.h"
#include "graph/scope.h"
#include "op/agree.h"
#include "op/join.h"
#include "op/map.h"
#include "op/view.h"

/* A carried or stacked value. */
typedef struct {
    Node *node, *next;
    Node *sizes[MAX_RANK]; /* carried scalars, for the axes whose size a trip decides */
    const Resizing *resizing;
} Kept;

struct Loop {
    Graph *g;
    const Scope *scope;
    LIST(Kept) carried, stacked;
    int condition;
    int first_id; /* of the nodes that are made while it is open */
    Node *count;  /* of the trips so far, where a condition decides how many are stacked */
    Node *node;
};

const LoopShape *loop_shape(const Node *node)
{
    return node->attributes;
}

int loop_position(const Node *node)
{
    return *(const int *)node->attributes;
}

static void position_describe(Text *text, const Node *node)
{
    text_print(text, "%d", loop_position(node));
}

static void loop_describe(Text *text, const Node *node)
{
    text_print(text, "trips=%s carried=%d", size_text(text->cx, node->binds->trips),
               loop_shape(node)->carried_count);
    if (loop_shape(node)->condition >= 0)
        text_print(text, " while=%d", loop_shape(node)->condition);
}

const Operator op_counter = {.name = "counter", .kind = KIND_CONTROL, .infer = infer_given};

const Operator op_carried = {
    .name = "carried",
    .kind = KIND_CONTROL,
    .attribute_size = sizeof(int),
    .infer = infer_given,
    .access = access_repeated,
    .describe = position_describe,
};

const Operator op_loop = {
    .name = "loop",
    .kind = KIND_CONTROL,
    .attribute_size = sizeof(LoopShape),
    .ends_scope = true,
    .infer = infer_given,
    .access = access_repeated,
    .describe = loop_describe,
};

const Operator op_loop_result = {
    .name = "loop_result",
    .kind = KIND_CONTROL,
    .attribute_size = sizeof(int),
    .infer = infer_given,
    .access = access_repeated,
    .describe = position_describe,
};

static Loop *begin(Graph *g, Size trips, bool may_be_skipped)
{
    if (size_range(g->cx, trips).high > LOOP_UNBOUNDED)
        graph_fail(g, "a loop has %s trips; the limit is %d", size_text(g->cx, trips),
                   LOOP_UNBOUNDED);
    Scope body = {.trips = size_maximum(g->cx, trips, 0), .may_be_skipped = may_be_skipped};
    Loop *loop = NEW(g->cx, Loop);
    *loop =
        (Loop){.g = g, .scope = scope_open(g, body), .condition = -1, .first_id = g->nodes.count};
    return loop;
}

Loop *loop_begin(Graph *g, Size trips)
{
    return begin(g, trips, size_range(g->cx, trips).low < 1);
}

Loop *loop_begin_conditional(Graph *g, Size trips)
{
    return begin(g, trips, true);
}

Node *loop_counter(Loop *loop)
{
    return graph_add(
        loop->g, (Node){.op = &op_counter, .type = type_scalar(DTYPE_INT32), .binds = loop->scope});
}

/* A size that the loop only needs for itself. */
static Size learn(const Loop *loop, Node *scalar, const char *name, Range range)
{
    return graph_learn_size(loop->g, scalar, name, range, "a size in the loop is out of range");
}

/* One that the user can bound. */
static Size learn_bounded(const Loop *loop, Node *scalar, const char *name, Range range,
                          const char *cause)
{
    Context *cx = loop->g->cx;
    Size size = graph_learn_size(loop->g, scalar, name, range, cause);
    size_as_symbol(cx, size)->option = format(cx, "--dim '%s=LOW..HIGH'", name);
    return size;
}

static Size learn_resized(const Loop *loop, Node *scalar, const Resizing *resizing, int axis)
{
    return learn_bounded(loop, scalar, resizing->name, resizing->ranges[axis],
                         resizing->causes[axis]);
}

static Node *carry(Loop *loop, Node *initial, Type type, Kept kept)
{
    assert(initial->scope != loop->scope);
    kept.node = kept.next = graph_add(loop->g, (Node){.op = &op_carried,
                                                      .type = type,
                                                      .input_count = 1,
                                                      .in = &initial,
                                                      .attributes = &loop->carried.count,
                                                      .binds = loop->scope});
    list_push(loop->g->cx, &loop->carried, kept);
    return kept.node;
}

Node *loop_carry(Loop *loop, Node *initial)
{
    return carry(loop, initial, initial->type, (Kept){0});
}

/* Takes a scalar too. */
static Node *with_axis_moved(Graph *g, Node *x, int from, int to)
{
    return from == to ? x : build_move_axis(g, x, from, to);
}

static int outermost_axis(const Kept *kept)
{
    return kept->resizing ? kept->resizing->outermost : 0;
}

/* The body may be given a view of the node that is carried. */
static Kept *kept_for(Loop *loop, const Node *carried)
{
    return &loop->carried
                .items[loop_position(carried->op == &op_carried ? carried : carried->in[0])];
}

/* Where an axis of the model's lies in memory. */
static int stored_axis(const Kept *kept, int axis)
{
    return axis == outermost_axis(kept) ? 0 : axis + (axis < outermost_axis(kept));
}

Node *loop_carry_resized(Loop *loop, Node *initial, const Resizing *resizing)
{
    Kept kept = {.resizing = resizing};
    Type type = initial->type;
    for (int axis = 0; axis < type.rank; axis++) {
        if (!(resizing->axes >> axis & 1))
            continue;
        kept.sizes[axis] = loop_carry(loop, build_size(loop->g, DTYPE_INT32, type.dims[axis]));
        type.dims[axis] = learn_resized(loop, kept.sizes[axis], resizing, axis);
    }
    /* The planner keeps memory from its first write on, and copying nothing would be none. */
    if (type_count(initial->type) == 0 && type_count(type) > 0)
        initial = build_filled(loop->g, type_scalar(type.dtype), (Value){0});
    else
        initial = with_axis_moved(loop->g, initial, resizing->outermost, 0);
    if (resizing->outermost)
        type = type_permuted(type, order_moving(type.rank, resizing->outermost, 0));
    Node *stored = carry(loop, initial, type, kept);
    return with_axis_moved(loop->g, stored, 0, resizing->outermost);
}

/* `next`, with a size along this axis for which there is room. */
static Node *update_size(Loop *loop, const Kept *kept, int axis, Node *next)
{
    Graph *g = loop->g;
    int stored = stored_axis(kept, axis);
    Range room = kept->resizing->ranges[axis], wanted = size_range(g->cx, next->type.dims[stored]);
    Node *size = build_size(g, DTYPE_INT32, next->type.dims[stored]);
    loop_update(loop, kept->sizes[axis], size);
    if (wanted.high <= room.high)
        return next;
    return build_same_size(g, next, stored, learn_resized(loop, size, kept->resizing, axis));
}

bool is_lengthening(const Node *next, const Node *now)
{
    return next->op == &op_concat && without_size_checks(next->in[0]) == now;
}

/* A concatenation stays one, so that the planner can lay it on the carried value. */
static Node *as_stored(Graph *g, const Kept *kept, const Node *now, Node *next)
{
    int axis = outermost_axis(kept);
    if (!axis || next->type.rank != now->type.rank)
        return next;
    if (!is_lengthening(next, now) || concat_axis(next) != axis)
        return build_move_axis(g, next, axis, 0);
    Node **parts = NEW_ARRAY(g->cx, Node *, next->input_count);
    for (int i = 0; i < next->input_count; i++)
        parts[i] = i ? build_move_axis(g, next->in[i], axis, 0) : kept->node;
    return build_concat(g, parts, next->input_count, 0);
}

void loop_update(Loop *loop, const Node *carried, Node *next)
{
    Graph *g = loop->g;
    Kept *kept = kept_for(loop, carried);
    Type type = kept->node->type, given = next->type;
    next = as_stored(g, kept, carried, next);
    for (int axis = 0; axis < type.rank && next->type.rank == type.rank; axis++)
        if (kept->sizes[axis]) {
            next = update_size(loop, kept, axis, next);
            type.dims[stored_axis(kept, axis)] = next->type.dims[stored_axis(kept, axis)];
        }
    kept->next = build_same_shape(g, next, type);
    if (!type_equal(type, kept->next->type))
        graph_fail_shapes(g, "a loop's value changes from %s to %s between trips",
                          type_text(g->cx, carried->type), type_text(g->cx, given));
}

void loop_while(Loop *loop, const Node *carried)
{
    if (carried->type.dtype != DTYPE_BOOL || type_count(carried->type) != 1)
        graph_fail(loop->g, "a loop's condition is %s, not one bool",
                   type_text(loop->g->cx, carried->type));
    loop->condition = loop_position(carried);
}

/* Hands a size that each trip learns out of the loop, and requires all trips to agree on it. */
static Node *carry_stacked_size(Loop *loop, Node *scalar, Size size)
{
    Graph *g = loop->g;
    Node *before = loop_carry(loop, build_integer(g, DTYPE_INT32, 0));
    Node *is_first = build_with(g, SCALAR_EQUAL, loop_counter(loop), 0);
    Size first = learn(loop, build_select(g, is_first, scalar, before), "stacked",
                       (Range){0, size_bound(size)});
    graph_require_equal(g, first, size, "its trips give results of different shapes to stack");
    loop_update(loop, before, scalar);
    return before;
}

int loop_stack(Loop *loop, Node *value)
{
    Kept kept = {.node = value};
    for (int axis = 0; axis < value->type.rank; axis++) {
        Size size = value->type.dims[axis];
        Node *scalar = size_varies(size) ? build_size(loop->g, DTYPE_INT32, size) : NULL;
        if (scalar && scalar->scope == loop->scope)
            kept.sizes[axis] = carry_stacked_size(loop, scalar, size);
    }
    list_push(loop->g->cx, &loop->stacked, kept);
    return loop->stacked.count - 1;
}

void loop_end(Loop *loop)
{
    Graph *g = loop->g;
    if (loop->condition >= 0 && loop->stacked.count && size_bound(loop->scope->trips)) {
        loop->count = loop_carry(loop, build_integer(g, DTYPE_INT32, 0));
        loop_update(loop, loop->count, build_with(g, SCALAR_ADD, loop_counter(loop), 1));
    }
    LIST(Node *) in = {0};
    list_push(g->cx, &in, loop_counter(loop));
    for (int i = 0; i < loop->carried.count; i++)
        list_push(g->cx, &in, loop->carried.items[i].node);
    for (int i = 0; i < loop->carried.count; i++)
        list_push(g->cx, &in, loop->carried.items[i].next);
    for (int i = 0; i < loop->stacked.count; i++)
        list_push(g->cx, &in, loop->stacked.items[i].node);
    LoopShape shape = {loop->carried.count, loop->stacked.count, loop->condition};
    loop->node = graph_add(g, (Node){.op = &op_loop,
                                     .type = TYPE(DTYPE_BOOL, 0),
                                     .input_count = in.count,
                                     .in = in.items,
                                     .attributes = &shape,
                                     .binds = loop->scope});
    g->open_scope = loop->scope->parent;
}

void loop_abandon(Loop *loop)
{
    /* The next attempt's sizes take the same names, which are those that --dim knows. */
    const Graph *g = loop->g;
    for (int id = loop->first_id; id < g->nodes.count; id++) {
        const Node *node = g->nodes.items[id];
        if (node->op == &op_learn && scope_encloses(loop->scope, node->scope))
            size_as_symbol(g->cx, learning_of(node)->symbol)->name = "abandoned";
    }
    loop->g->open_scope = loop->scope->parent;
}

static Node *result_of(Graph *g, Node *loop, int position, Type type)
{
    return graph_add(g, (Node){.op = &op_loop_result,
                               .type = type,
                               .input_count = 1,
                               .in = &loop,
                               .attributes = &position});
}

/* Its type after the last trip. */
static Type final_type(Loop *loop, const Kept *kept)
{
    Type type = kept->node->type;
    for (int axis = 0; axis < type.rank; axis++) {
        if (!kept->sizes[axis])
            continue;
        Node *size = loop_final(loop, kept->sizes[axis]);
        type.dims[stored_axis(kept, axis)] =
            kept->resizing ? learn_resized(loop, size, kept->resizing, axis)
                           : learn(loop, size, "stacked", (Range){0, size_bound(type.dims[axis])});
    }
    return type;
}

Node *loop_final(Loop *loop, const Node *carried)
{
    const Kept *kept = kept_for(loop, carried);
    Node *stored =
        result_of(loop->g, loop->node, loop_position(kept->node), final_type(loop, kept));
    return with_axis_moved(loop->g, stored, 0, outermost_axis(kept));
}

void loop_require_finished(Loop *loop, const char *cause)
{
    Graph *g = loop->g;
    Node *condition = loop_final(loop, loop->carried.items[loop->condition].node);
    Node *runs_on =
        build_reshape(g, build_cast(g, condition, DTYPE_INT32), type_scalar(DTYPE_INT32));
    graph_require_at_most(g, learn(loop, runs_on, "unfinished", (Range){0, 1}), 0, cause);
}

Node *loop_stacked(Loop *loop, int position)
{
    Type one = final_type(loop, &loop->stacked.items[position]);
    Size dims[MAX_RANK + 1] = {loop->scope->trips};
    if (loop->count)
        dims[0] = learn_bounded(loop, loop_final(loop, loop->count), LOOP_TRIPS_NAME,
                                (Range){0, size_bound(dims[0])}, "the loop made too many trips");
    for (int axis = 0; axis < one.rank; axis++)
        dims[1 + axis] = one.dims[axis];
    Type all = type_checked(loop->g->cx, loop->g->origin, one.dtype, one.rank + 1, dims);
    return result_of(loop->g, loop->node, loop->carried.count + position, all);
}

Node *last_row_as_carried(Graph *g, Node *node)
{
    if (node->op != &op_slice || node->in[0]->op != &op_loop_result || !node->type.rank)
        return NULL;
    Node *stack = node->in[0], *loop = stack->in[0];
    int count = loop_shape(loop)->carried_count;
    Size trips = stack->type.dims[0];
    if (loop_position(stack) < count || size_range(g->cx, trips).low < 1 ||
        slice_of(node)->start[0] != size_subtract(g->cx, trips, 1) ||
        !type_equal(node->type, type_with_dim(stack->type, 0, 1)))
        return NULL;
    for (int axis = 1; axis < node->type.rank; axis++)
        if (slice_of(node)->start[axis] != 0 || slice_of(node)->step[axis] != 1)
            return NULL;
    const Node *stacked = loop->in[1 + count + loop_position(stack)];
    Type row = type_without_axis(stack->type, 0);
    for (int i = 0; i < count; i++)
        if (loop->in[1 + count + i] == stacked && type_equal(loop->in[1 + i]->type, row))
            return build_unsqueeze(g, result_of(g, loop, i, row), 0);
    return NULL;
}
