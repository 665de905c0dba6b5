/* Loop. Its body is built on a guess of what each value needs, and built again until the result
 * bears every guess out. */
#include "op/loop.h"

#include "base/integer.h"
#include "graph/fold.h"
#include "import/control.h"
#include "import/onnx/operators/control.h"
#include "import/onnx/operators/loop_values.h"
#include "import/trips.h"
#include "op/bounds.h"
#include "op/checked.h"

/* The trips that a condition gives may rest on guesses too, which settle long before this. */
enum { MAX_RECOUNTS = 8 };

/* How a Loop decides to run another trip. */
typedef struct {
    Size trips;
    int64_t most_trips;
    const char *excess; /* if `trips` is only the room in its stacks: what is wrong past that */
    Node *limit;        /* the trip count, unless `trips` stands for it */
    Node *initial;      /* the condition before the first trip */
    bool obeys_body;
} Bounds;

typedef struct {
    Call *call;
    const Onnx__Graph *body;
    LoopValues values;
    int stacked;             /* results after those values */
    Bounds declared, bounds; /* by its inputs alone, and with what the body shows */
    int recounts;
} GeneralLoop;

static Node *below_limit(Graph *g, Node *condition, Node *trip, Node *limit)
{
    if (!limit)
        return condition;
    Node *below = build_binary(g, SCALAR_LESS, build_cast(g, trip, limit->type.dtype), limit);
    return constant_equals(condition, true) ? below : build_binary(g, SCALAR_AND, condition, below);
}

/* False if only the data tells it. With outputs that stack, it determines a shape. */
static bool find_trip_count(Call *call, Node *limit, bool stacks, Size *trips)
{
    Import *import = call->frame->importer->import;
    const Tensor *known =
        stacks ? import_known_value(import, limit) : fold_deeply(call->g, limit, NULL);
    const Node *folded = known ? NULL : fold_as_far_as_known(call->g, limit, NULL);
    /* PyTorch writes `while` with the largest int64 as its trip count. */
    if (known)
        *trips = clamped(tensor_integer(known, 0), 0, LOOP_UNBOUNDED);
    else if (folded && sizes_of(folded) && !dtype_is_float(limit->type.dtype))
        *trips = size_maximum(call->cx, sizes_of(folded)[0], 0);
    else
        return false;
    return true;
}

static Node *scalar_input(Call *call, int position)
{
    if (!call_optional(call, position))
        return NULL;
    call->inputs[position] =
        value_require_tensor(call->g, call->inputs[position], call->node->inputs[position]);
    return call_scalar(call, position);
}

static Bounds declared_bounds(Call *call, bool stacks)
{
    Graph *g = call->g;
    Node *limit = scalar_input(call, 0), *initial = scalar_input(call, 1);
    Bounds bounds = {.trips = LOOP_UNBOUNDED, .obeys_body = initial || !limit};
    if (limit && !find_trip_count(call, limit, stacks, &bounds.trips))
        bounds.limit = limit;
    const Tensor *starts =
        stacks && initial ? import_known_value(call->frame->importer->import, initial) : NULL;
    if (starts && !tensor_integer(starts, 0))
        bounds.trips = 0;
    bounds.most_trips = size_bound(bounds.trips);
    if (bounds.limit)
        bounds.most_trips = clamped(proved_range(g, limit).high, 0, bounds.most_trips);
    bounds.initial = initial && !starts ? initial : build_integer(g, DTYPE_BOOL, true);
    return bounds;
}

/* Takes in what the body's condition says of the trips, and a first condition that sizes decide. */
static Bounds counted(Graph *g, Bounds bounds, TripBound found)
{
    Context *cx = g->cx;
    bounds.obeys_body = !found.is_exact;
    const Size *starts = sizes_of(bounds.initial);
    if (found.trips != LOOP_UNBOUNDED) {
        bool tests_first = starts && *starts == size_is_less(cx, 0, found.trips);
        Size trips = size_maximum(cx, found.trips, tests_first ? 0 : 1);
        bounds.trips =
            bounds.trips == LOOP_UNBOUNDED ? trips : size_minimum(cx, bounds.trips, trips);
        bounds.most_trips = smaller(bounds.most_trips, size_bound(bounds.trips));
    }
    if (!starts || bounds.trips == LOOP_UNBOUNDED)
        return bounds;
    if (*starts != size_is_less(cx, 0, bounds.trips) && *starts != size_is_less(cx, 0, found.trips))
        bounds.trips = size_multiply(cx, bounds.trips, *starts);
    bounds.initial = build_integer(g, DTYPE_BOOL, true);
    return bounds;
}

static bool has_condition(Bounds bounds)
{
    return (bounds.trips || bounds.excess) &&
           (bounds.limit || bounds.obeys_body || !constant_equals(bounds.initial, true));
}

/* For a loop that stacks results until its condition ends it. */
static Bounds with_room_to_stack(Call *call, Bounds bounds)
{
    Size before = bounds.trips;
    int64_t capacity =
        import_stack_capacity(call->frame->importer->import, bounds.most_trips, &bounds.excess);
    if (bounds.limit || bounds.excess)
        bounds.trips = capacity;
    if (bounds.excess && !bounds.limit && before != LOOP_UNBOUNDED)
        bounds.limit = build_size(call->g, DTYPE_INT32, before);
    return bounds;
}

/* Returns whether the body was built for other bounds. */
static bool settle_bounds(GeneralLoop *l, Loop *loop, const Node *condition)
{
    Graph *g = l->call->g;
    TripBound found = {LOOP_UNBOUNDED, !l->declared.obeys_body};
    if (l->declared.obeys_body && l->recounts < MAX_RECOUNTS)
        found = trips_of_condition(g, loop, condition);
    Bounds before = l->bounds, bounds = counted(g, l->declared, found);
    if (has_condition(bounds) && (l->stacked || loop_values_collect(&l->values)))
        bounds = with_room_to_stack(l->call, bounds);
    l->bounds = bounds;
    bool changed = bounds.trips != before.trips || bounds.limit != before.limit ||
                   bounds.initial != before.initial;
    l->recounts += changed;
    return changed;
}

static void set_condition(Graph *g, Loop *loop, Bounds bounds, Node *initial, Node *from_body)
{
    Node *next = bounds.obeys_body ? from_body : build_integer(g, DTYPE_BOOL, true);
    next = below_limit(g, next, build_with(g, SCALAR_ADD, loop_counter(loop), 1), bounds.limit);
    Node *condition = loop_carry(loop, guard_and(g, initial));
    loop_update(loop, condition, next);
    loop_while(loop, condition);
}

static Node *tensor_result(const GeneralLoop *l, Values results, int position)
{
    return value_require_tensor(l->call->g, results.items[position],
                                l->body->outputs[position]->name);
}

static Values finish_loop(GeneralLoop *l, Loop *loop, Values results)
{
    Graph *g = l->call->g;
    int count = l->values.count;
    for (int i = 0; i < l->stacked; i++)
        (void)loop_stack(loop, tensor_result(l, results, 1 + count + i));
    loop_values_end_trip(&l->values, loop, has_condition(l->bounds));
    loop_end(loop);
    Values outputs = loop_values_final(&l->values, loop, l->bounds.trips);
    for (int i = 0; i < l->stacked; i++)
        list_push(g->cx, &outputs, loop_stacked(loop, i));
    if (l->bounds.excess)
        loop_require_finished(loop, l->bounds.excess);
    return outputs;
}

/* Gives no results if the body shows a guess to be wrong. */
static Values try_loop(GeneralLoop *l)
{
    Graph *g = l->call->g;
    Bounds bounds = l->bounds;
    Node *initial = below_limit(g, bounds.initial, build_integer(g, DTYPE_INT32, 0), bounds.limit);
    Node *starts = bounds.trips ? initial : build_integer(g, DTYPE_BOOL, false);
    if (size_varies(bounds.trips))
        starts = build_binary(g, SCALAR_AND, starts, build_has_trips(g, bounds.trips));
    loop_values_prepare(&l->values);
    bool is_conditional = !constant_equals(starts, true) || g->guard;
    Loop *loop = (is_conditional ? loop_begin_conditional : loop_begin)(g, bounds.trips);

    Values inputs = {0};
    list_push(g->cx, &inputs, build_cast(g, loop_counter(loop), DTYPE_INT64));
    /* A trip only runs if the condition holds, so one that is passed through is a constant. */
    list_push(g->cx, &inputs, build_integer(g, DTYPE_BOOL, true));
    loop_values_begin_trip(&l->values, loop, &inputs);
    Values results =
        call_guarded_body(l->call, starts, l->body, inputs, 1 + l->values.count + l->stacked);
    Node *condition = tensor_result(l, results, 0);
    if (l->declared.obeys_body)
        condition = build_reshape(g, condition, type_scalar(DTYPE_BOOL));
    if (loop_values_revise(&l->values, results.items + 1) || settle_bounds(l, loop, condition) ||
        loop_values_widen(&l->values, smaller(l->bounds.most_trips, size_bound(l->bounds.trips)))) {
        loop_abandon(loop);
        return (Values){0};
    }
    if (l->bounds.trips == LOOP_UNBOUNDED && !l->bounds.limit && !l->bounds.obeys_body)
        graph_fail(g, "the loop never ends\n  help: give it a trip count or a condition");
    if (has_condition(l->bounds))
        set_condition(g, loop, l->bounds, initial, condition);
    return finish_loop(l, loop, results);
}

static Node *general_loop(Call *call)
{
    GeneralLoop l = {call, .body = attribute_graph(call, "body")};
    l.values = loop_values_begin(call, l.body);
    l.stacked = (int)larger(call->output_count - l.values.count, 0);
    if (l.stacked + l.values.count == 0)
        graph_fail(call->g, "it has no outputs");
    bool stacks = l.stacked;
    for (int i = 0; i < l.values.count; i++)
        stacks |= value_as_sequence(call->inputs[2 + i]) != NULL;
    l.declared = l.bounds = declared_bounds(call, stacks);
    Values outputs;
    do
        outputs = try_loop(&l);
    while (!outputs.items);
    return call_set_outputs(call, outputs);
}

const Translation onnx_loops[] = {
    {"Loop", general_loop, .inputs = ANY_COUNT, .containers = ANY_COUNT, .any_size = true,
     .notes = "carried values may change their shape, but not their rank"},
    {0},
};
