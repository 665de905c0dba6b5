#include "pass/shrink/order.h"

#include "base/integer.h"
#include "base/progress.h"
#include "base/side_arena.h"
#include "op/product.h"
#include "pass/shrink/rounding.h"

/* The moments of one layer take the square of its depth, and factoring them the cube. */
enum { DEEPEST_GUIDED = 16384, LEAST_ROOM = 512 << 20 };

/* Weights that multiply the same input, as attention's query, key and value do. */
typedef struct {
    const Reading *first;
    Weights weights;
    Moments moments; /* of depth 0, if no samples guide them */
    Guide guide;
} Group;

typedef LIST(Group) Groups;

static bool can_be_guided(const Reading *reading)
{
    BlockFormat format = reading->weight->format;
    bool is_multiplied = false;
    for (int i = 0; i < reading->readers.count; i++)
        is_multiplied |= is_product(reading->readers.items[i]);
    return is_multiplied && format.bits != HALF_BITS && format.depth <= DEEPEST_GUIDED;
}

static const Node *only_input(const Reading *reading)
{
    const Node *reader = reading->readers.items[0];
    return reading->readers.count == 1 && reader->op == &op_matmul ? reader->in[0] : NULL;
}

/* A reader in a branch sees only some of its input's values. */
static bool joins(const Group *group, const Reading *reading)
{
    return group->moments.depth && only_input(reading) &&
           only_input(reading) == only_input(group->first) &&
           reading->readers.items[0]->scope == group->first->readers.items[0]->scope;
}

static Groups find_groups(Context *cx, const Readings *readings, bool has_samples)
{
    Groups groups = {0};
    for (int i = 0; i < readings->count; i++) {
        const Reading *reading = &readings->items[i];
        if (reading->weight->reason || reading->weight->matrix.codes)
            continue;
        int at = 0;
        while (at < groups.count && !joins(&groups.items[at], reading))
            at++;
        int64_t depth = has_samples && can_be_guided(reading) ? reading->weight->format.depth : 0;
        if (at == groups.count)
            list_push(cx, &groups, (Group){reading, .moments = {.depth = depth}});
        list_push(cx, &groups.items[at].weights, reading->weight);
    }
    return groups;
}

static int64_t moment_bytes(const Group *group)
{
    return group->moments.depth * group->moments.depth * (int64_t)sizeof(float);
}

/* Runs the samples for as many groups from `first` on as there is room for. Returns their end. */
static int observe(const Graph *g, Trial *trial, Groups groups, int first, Arena *arena,
                   int64_t room)
{
    Moments **by_reader = NEW_ARRAY(g->cx, Moments *, g->nodes.count);
    int64_t used = 0;
    int end = first;
    for (; end < groups.count && (!used || used + moment_bytes(&groups.items[end]) <= room);
         end++) {
        Group *group = &groups.items[end];
        if (!group->moments.depth)
            continue;
        used += moment_bytes(group);
        group->moments.sums = side_allocate(g->cx, arena, (size_t)moment_bytes(group));
        for (int i = 0; i < group->first->readers.count; i++)
            by_reader[group->first->readers.items[i]->id] = &group->moments;
    }
    if (used)
        trial_observe(trial, by_reader);
    return end;
}

typedef struct {
    Group *group;
    int32_t *order;
    float *importance;
} Guiding;

static void make_guide(Context *scratch, void *data)
{
    const Guiding *guiding = data;
    Group *group = guiding->group;
    if (guide_make(scratch, &group->moments, guiding->order, guiding->importance))
        group->guide = (Guide){guiding->order, group->moments.sums, guiding->importance};
}

static void round_group(Graph *g, Group *group)
{
    int64_t depth = group->moments.depth;
    Guiding guiding = {group, NEW_ARRAY(g->cx, int32_t, depth), NEW_ARRAY(g->cx, float, depth)};
    if (depth)
        context_run_apart(g->cx, make_guide, &guiding);
    for (int i = 0; i < group->weights.count; i++)
        round_weight(g, group->weights.items[i], group->guide);
}

void round_in_order(Graph *g, const Readings *readings, Trial *trial)
{
    Groups groups = find_groups(g->cx, readings, trial != NULL);
    int64_t model_bytes = 0;
    for (int i = 0; i < readings->count; i++)
        model_bytes += weight_bytes_before(readings->items[i].weight);
    Arena *arena = side_arena_new(g->cx);
    for (int first = 0, end; first < groups.count; first = end) {
        end = observe(g, trial, groups, first, arena, larger(LEAST_ROOM, model_bytes / 4));
        for (int i = first; i < end; i++) {
            round_group(g, &groups.items[i]);
            progress_report(g->cx, "compressing", i + 1 - first, end - first, NULL);
        }
        arena_release(arena);
    }
}
