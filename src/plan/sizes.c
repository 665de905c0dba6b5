#include "plan/sizes.h"

#include <inttypes.h>

#include "graph/carried.h"
#include "graph/leaf.h"
#include "graph/varying.h"
#include "plan/layer/layer.h"

static void add_step(Planner *planner, SizeStep step, Check check)
{
    Context *cx = planner->cx;
    Plan *plan = planner->plan;
    if (!plan->failure && !planner->options->target->stops_at_assertions)
        plan->failure = planner_allocate(planner, TYPE(DTYPE_INT32, 1)).storage;
    step.check = plan->checks.count;
    list_push(cx, &plan->checks, check);
    list_push(cx, &plan->steps,
              (Step){STEP_SIZE, .layer = -1, .size = duplicate(cx, &step, sizeof step)});
    if (step.kind != SIZE_REQUIRED)
        table_put(cx, &planner->known_sizes, &step.size, sizeof step.size, planner);
}

static bool can_be_checked(const Planner *planner, const Requirement *requirement)
{
    Symbols symbols = {0};
    requirement_add_symbols(planner->cx, requirement, &symbols);
    for (int i = 0; i < symbols.count; i++)
        if (!table_get(&planner->known_sizes, &symbols.items[i]->size, sizeof(Size)))
            return false;
    return true;
}

void sizes_add_required(Planner *planner, const Requirement *requirement)
{
    add_step(planner, (SizeStep){SIZE_REQUIRED, .requirement = requirement},
             (Check){.cause = requirement->cause,
                     .kind = requirement->of_state ? CHECK_STATE : CHECK_SHAPE,
                     .origin = requirement->origin});
}

void sizes_check(Planner *planner, const Scope *scope)
{
    const Graph *graph = planner->graph;
    if (!planner->checked)
        planner->checked = NEW_ARRAY(planner->cx, bool, graph->requirements.count);
    for (int i = 0; i < graph->requirements.count; i++) {
        const Requirement *requirement = &graph->requirements.items[i];
        if (planner->checked[i] || requirement->scope != scope ||
            !can_be_checked(planner, requirement))
            continue;
        planner->checked[i] = true;
        sizes_add_required(planner, requirement);
    }
}

static const char *axis_cause(Context *cx, Size size, int axis)
{
    const Symbol *symbol = size_as_symbol(cx, size);
    if (!symbol)
        return format(cx, "its size along axis %d is not %" PRId64, axis, size);
    return format(cx, "its size along axis %d is outside %" PRId64 "..%" PRId64 "; %s sets that",
                  axis, symbol->range.low, symbol->range.high, symbol->option);
}

static bool any_varies(Ports ports)
{
    for (int i = 0; i < ports.count; i++)
        if (type_varies(ports.items[i].node->type))
            return true;
    return false;
}

/* Whether the room that a state needs depends on it. */
static bool fills_state(const Planner *planner, Size size)
{
    Symbols symbols = {0};
    for (int i = 0; i < planner->graph->requirements.count; i++)
        if (planner->graph->requirements.items[i].of_state)
            requirement_add_symbols(planner->cx, &planner->graph->requirements.items[i], &symbols);
    for (int i = 0; i < symbols.count; i++)
        if (symbols.items[i]->size == size)
            return true;
    return false;
}

static void take_given(Planner *planner, bool filling_state)
{
    const Graph *graph = planner->graph;
    for (int i = 0; planner->plan->takes_shapes && i < graph->inputs.count; i++) {
        const Port *input = &graph->inputs.items[i];
        const Origin origin = {.kind = "input", .name = input->name};
        for (int axis = 0; axis < input->node->type.rank; axis++) {
            Size size = input->node->type.dims[axis];
            if (fills_state(planner, size) != filling_state)
                continue;
            add_step(planner, (SizeStep){SIZE_GIVEN, size, .input = i, .axis = axis},
                     (Check){.cause = axis_cause(planner->cx, size, axis),
                             .kind = CHECK_SHAPE,
                             .origin = duplicate(planner->cx, &origin, sizeof origin)});
        }
    }
    sizes_check(planner, NULL);
}

/* A full cache is found first, since a mask that covers it is then too long as well. */
void sizes_take_from_inputs(Planner *planner)
{
    const Graph *graph = planner->graph;
    planner->plan->takes_shapes = any_varies(graph->inputs) || any_varies(graph->outputs);
    for (int id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        if (node->op == &op_learn && carried_of(node->in[0]) &&
            planner->fused[id].role != ROLE_DEAD)
            sizes_learn(planner, node);
    }
    take_given(planner, true);
    take_given(planner, false);
}

Argument scalar_for_step(Planner *planner, const Node *scalar)
{
    /* Only layers read constants. */
    Location location = constant_of(scalar) ? planner_allocate(planner, scalar->type)
                                            : planner_locate(planner, scalar);
    if (constant_of(scalar))
        add_copy(planner, scalar, location, NULL);
    int64_t bytes = type_bytes(scalar->type);
    return (Argument){"scalar", scalar->type.dtype, location.storage,
                      location.layout.offset * bytes, .bytes = bytes};
}

void sizes_add_learned(Planner *planner, const Learning *learning, Argument value,
                       const Origin *origin)
{
    add_step(planner, (SizeStep){SIZE_LEARNED, learning->symbol, .value = value},
             (Check){.cause = learning->cause, .kind = CHECK_SHAPE, .origin = origin});
}

void sizes_learn(Planner *planner, const Node *node)
{
    if (table_get(&planner->known_sizes, &learning_of(node)->symbol, sizeof(Size)))
        return;
    sizes_add_learned(planner, learning_of(node), scalar_for_step(planner, node->in[0]),
                      node->origin);
    sizes_check(planner, node->scope);
}
