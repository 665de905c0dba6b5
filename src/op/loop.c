#include "op/loop.h"

#include <assert.h>
#include <inttypes.h>

#include "op/agree.h"

struct Loop {
    Graph *g;
    const Scope *scope;
    LIST(Node *) carried;
    LIST(Node *) next;
    LIST(Node *) stacked;
    int condition;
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

Loop *loop_begin(Graph *g, Size trips)
{
    int depth = g->open_scope ? g->open_scope->depth + 1 : 1;
    if (depth > MAX_NESTING)
        graph_fail(g, "loops are nested too deeply; the limit is %d", MAX_NESTING);
    if (size_range(g->cx, trips).high > LOOP_UNBOUNDED)
        graph_fail(g, "a loop has %" PRId64 " trips; the limit is %d", trips, LOOP_UNBOUNDED);
    Scope *scope = NEW(g->cx, Scope);
    *scope = (Scope){g->open_scope, depth, size_maximum(g->cx, trips, 0)};
    g->open_scope = scope;
    Loop *loop = NEW(g->cx, Loop);
    *loop = (Loop){.g = g, .scope = scope, .condition = -1};
    return loop;
}

Node *loop_counter(Loop *loop)
{
    return graph_add(
        loop->g, (Node){.op = &op_counter, .type = type_scalar(DTYPE_INT32), .binds = loop->scope});
}

Node *loop_carry(Loop *loop, Node *initial)
{
    assert(initial->scope != loop->scope);
    Node *carried = graph_add(loop->g, (Node){.op = &op_carried,
                                              .type = initial->type,
                                              .input_count = 1,
                                              .in = &initial,
                                              .attributes = &loop->carried.count,
                                              .binds = loop->scope});
    list_push(loop->g->cx, &loop->carried, carried);
    list_push(loop->g->cx, &loop->next, carried);
    return carried;
}

void loop_update(Loop *loop, const Node *carried, Node *next)
{
    Graph *g = loop->g;
    next = build_same_shape(g, next, carried->type);
    if (!type_equal(carried->type, next->type))
        graph_fail(g,
                   "a loop's value changes from %s to %s between trips\n"
                   "  help: shapes must be static; give the value its final size from the start",
                   type_text(g->cx, carried->type), type_text(g->cx, next->type));
    loop->next.items[loop_position(carried)] = next;
}

void loop_while(Loop *loop, const Node *carried)
{
    if (carried->type.dtype != DTYPE_BOOL || type_count(carried->type) != 1)
        graph_fail(loop->g, "a loop's condition is %s, not one bool",
                   type_text(loop->g->cx, carried->type));
    loop->condition = loop_position(carried);
}

int loop_stack(Loop *loop, Node *value)
{
    list_push(loop->g->cx, &loop->stacked, value);
    return loop->stacked.count - 1;
}

void loop_end(Loop *loop)
{
    Graph *g = loop->g;
    if (loop->condition >= 0 && loop->stacked.count)
        graph_fail(g, "the number of trips, and so the shape of a loop's output, depends on data\n"
                      "  help: export the loop with a fixed trip count and no condition");
    LIST(Node *) in = {0};
    list_push(g->cx, &in, loop_counter(loop));
    for (int i = 0; i < loop->carried.count; i++)
        list_push(g->cx, &in, loop->carried.items[i]);
    for (int i = 0; i < loop->next.count; i++)
        list_push(g->cx, &in, loop->next.items[i]);
    for (int i = 0; i < loop->stacked.count; i++)
        list_push(g->cx, &in, loop->stacked.items[i]);
    LoopShape shape = {loop->carried.count, loop->stacked.count, loop->condition};
    loop->node = graph_add(g, (Node){.op = &op_loop,
                                     .type = TYPE(DTYPE_BOOL, 0),
                                     .input_count = in.count,
                                     .in = in.items,
                                     .attributes = &shape,
                                     .binds = loop->scope});
    g->open_scope = loop->scope->parent;
}

static Node *add_result(Loop *loop, int position, Type type)
{
    return graph_add(loop->g, (Node){.op = &op_loop_result,
                                     .type = type,
                                     .input_count = 1,
                                     .in = &loop->node,
                                     .attributes = &position});
}

Node *loop_final(Loop *loop, const Node *carried)
{
    return add_result(loop, loop_position(carried), carried->type);
}

Node *loop_stacked(Loop *loop, int position)
{
    Type one = loop->stacked.items[position]->type;
    int64_t dims[MAX_RANK + 1] = {loop->scope->trips};
    for (int axis = 0; axis < one.rank; axis++)
        dims[1 + axis] = one.dims[axis];
    Type all = type_checked(loop->g->cx, loop->g->origin, one.dtype, one.rank + 1, dims);
    return add_result(loop, loop->carried.count + position, all);
}
