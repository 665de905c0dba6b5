/* If, Loop and Scan. */
#include "import/control.h"
#include "base/integer.h"
#include "graph/fold.h"
#include "import/onnx/translation.h"
#include "import/state_pairs.h"
#include "op/agree.h"
#include "op/bounds.h"
#include "op/gather.h"
#include "op/loop.h"

static Values import_body(Call *call, const Onnx__Graph *body, Values inputs, int least_outputs)
{
    Values outputs = frame_import_subgraph(call->frame, body, inputs);
    if (outputs.count < least_outputs)
        graph_fail(call->g, "its subgraph has %d outputs, but needs %d", outputs.count,
                   least_outputs);
    return outputs;
}

/* For a body that the model runs only if `condition` holds. */
static Values import_guarded(Call *call, Node *condition, const Onnx__Graph *body, Values inputs,
                             int least_outputs)
{
    Node *outer = guard_enter(call->g, condition);
    Values outputs = import_body(call, body, inputs, least_outputs);
    guard_leave(call->g, outer);
    return outputs;
}

static Node *set_outputs(Call *call, Values outputs)
{
    if (outputs.count < call->output_count || outputs.count == 0)
        graph_fail(call->g, "it has %d outputs, but its subgraph gives %d", call->output_count,
                   outputs.count);
    for (int i = 0; i < outputs.count; i++)
        call_set_output(call, i, outputs.items[i]);
    return outputs.items[0];
}

/* If */

static SideResults import_side(void *owner, bool side)
{
    Call *call = owner;
    const Onnx__Graph *body = attribute_graph(call, side ? "then_branch" : "else_branch");
    Values outputs = import_body(call, body, (Values){0}, call->output_count);
    return (SideResults){outputs.items, call->output_count};
}

static Node *set_results(Call *call, SideResults results)
{
    return set_outputs(call, (Values){results.items, results.count, results.count});
}

static Node *branch(Call *call)
{
    Node *condition = call_scalar(call, 0);
    const Tensor *known = fold_deeply(call->g, condition, NULL);
    if (known) {
        bool side = tensor_real(known, 0) != 0;
        (void)attribute_graph(call, side ? "else_branch" : "then_branch");
        return set_results(call, import_side(call, side));
    }
    Branch both = branch_begin(call->g, condition, import_side, call);
    if (!call->frame->outer && !call->g->open_scope)
        state_keep_through_branch(call->frame->importer->import, &both, call->node->outputs);
    bool side;
    if (!branch_can_join(&both) &&
        import_settle_branch(call->frame->importer->import, &both, &side))
        return set_results(call, import_side(call, side));
    return set_results(call, branch_end(&both));
}

/* Loop */

/* How a Loop decides to run another trip. */
typedef struct {
    Size trips;
    int64_t most_trips;
    const char *excess; /* if `trips` is only the room in its stacks: what is wrong past that */
    Node *limit;        /* the trip count, unless `trips` stands for it */
    Node *initial;      /* the condition before the first trip */
    bool obeys_body;
} Bounds;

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

static Bounds loop_bounds(Call *call, bool stacks)
{
    Graph *g = call->g;
    Node *limit = call_optional_scalar(call, 0), *initial = call_optional_scalar(call, 1);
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

/* For a loop that stacks results until its condition ends it. Returns whether `bounds` changed. */
static bool make_room_to_stack(Call *call, Bounds *bounds)
{
    Graph *g = call->g;
    Size before = bounds->trips;
    if (bounds->excess)
        return false;
    int64_t capacity =
        import_stack_capacity(call->frame->importer->import, bounds->most_trips, &bounds->excess);
    if (bounds->limit || bounds->excess)
        bounds->trips = capacity;
    if (bounds->excess && !bounds->limit && before != LOOP_UNBOUNDED)
        bounds->limit = build_size(g, DTYPE_INT32, before);
    return bounds->trips != before;
}

/* Returns whether the loop needs one. */
static bool set_condition(Graph *g, Loop *loop, Bounds bounds, Node *from_body)
{
    Node *next = bounds.obeys_body ? build_reshape(g, from_body, type_scalar(DTYPE_BOOL))
                                   : build_integer(g, DTYPE_BOOL, true);
    next = below_limit(g, next, build_with(g, SCALAR_ADD, loop_counter(loop), 1), bounds.limit);
    if (constant_equals(next, true) && bounds.trips == LOOP_UNBOUNDED)
        graph_fail(g, "the loop never ends\n  help: give it a trip count or a condition");
    if ((bounds.trips == 0 && !bounds.excess) ||
        (constant_equals(next, true) && constant_equals(bounds.initial, true)))
        return false;
    Node *condition = loop_carry(loop, guard_and(g, bounds.initial));
    loop_update(loop, condition, next);
    loop_while(loop, condition);
    return true;
}

/* Ends a loop whose body turned `carried` into the first of `results`; the others are stacked.
 * Returns the loop's results in the same order. */
static Values finish_loop(Graph *g, Loop *loop, Node *const *carried, int carried_count,
                          Node *const *results, int count)
{
    for (int i = 0; i < count; i++)
        if (i < carried_count)
            loop_update(loop, carried[i], results[i]);
        else
            (void)loop_stack(loop, results[i]);
    loop_end(loop);
    Values outputs = {NEW_ARRAY(g->cx, Node *, count), count, count};
    for (int i = 0; i < count; i++)
        outputs.items[i] = i < carried_count ? loop_final(loop, carried[i])
                                             : loop_stacked(loop, i - carried_count);
    return outputs;
}

static Node *has_trips(Graph *g, Size trips)
{
    return build_cast(g, build_size(g, DTYPE_INT32, size_is_less(g->cx, 0, trips)), DTYPE_BOOL);
}

typedef struct {
    Call *call;
    int carried, count; /* of its results; the others are stacked */
    Bounds bounds;
    CarriedSizes sizes;
} GeneralLoop;

static Values begin_trip(const GeneralLoop *l, Loop *loop)
{
    Graph *g = l->call->g;
    Values inputs = {0};
    list_push(g->cx, &inputs, build_cast(g, loop_counter(loop), DTYPE_INT64));
    /* A trip only runs if the condition holds, so one that is passed through is a constant. */
    list_push(g->cx, &inputs, build_integer(g, DTYPE_BOOL, true));
    for (int i = 0; i < l->carried; i++)
        list_push(g->cx, &inputs,
                  loop_carry_resized(loop, call_input(l->call, 2 + i), &l->sizes.resizings[i]));
    return inputs;
}

/* Gives no results if the body shows that the loop needs other bounds. */
static Values try_loop(GeneralLoop *l)
{
    Call *call = l->call;
    Graph *g = call->g;
    Bounds bounds = l->bounds;
    bounds.initial = below_limit(g, bounds.initial, build_integer(g, DTYPE_INT32, 0), bounds.limit);
    Node *starts = bounds.trips ? bounds.initial : build_integer(g, DTYPE_BOOL, false);
    if (size_varies(bounds.trips))
        starts = build_binary(g, SCALAR_AND, starts, has_trips(g, bounds.trips));
    bool is_conditional = !constant_equals(starts, true) || g->guard;
    Loop *loop = (is_conditional ? loop_begin_conditional : loop_begin)(g, bounds.trips);
    Values inputs = begin_trip(l, loop);
    Values results =
        import_guarded(call, starts, attribute_graph(call, "body"), inputs, 1 + l->count);
    bool has_condition = set_condition(g, loop, bounds, results.items[0]);
    bool changed = has_condition && l->count > l->carried && make_room_to_stack(call, &l->bounds);
    l->sizes.most_trips = smaller(l->sizes.most_trips, size_bound(l->bounds.trips));
    for (int i = 0; i < l->carried; i++)
        changed |= carried_sizes_widen(&l->sizes, i,
                                       (CarriedTypes){call_input(call, 2 + i)->type,
                                                      inputs.items[2 + i]->type,
                                                      results.items[1 + i]->type});
    if (changed) {
        loop_abandon(loop);
        return (Values){0};
    }
    Values outputs =
        finish_loop(g, loop, inputs.items + 2, l->carried, results.items + 1, l->count);
    if (bounds.excess && has_condition)
        loop_require_finished(loop, bounds.excess);
    return outputs;
}

static Node *general_loop(Call *call)
{
    int carried = call->input_count > 2 ? call->input_count - 2 : 0;
    GeneralLoop l = {call, carried, (int)larger(call->output_count, carried),
                     .bounds = loop_bounds(call, call->output_count > carried)};
    l.sizes = carried_sizes_begin(call->frame->importer->import, carried, l.bounds.most_trips);
    Values outputs;
    do
        outputs = try_loop(&l);
    while (!outputs.items);
    return set_outputs(call, outputs);
}

/* Scan */

static int64_t entry(Call *call, const char *attribute, int i, int count)
{
    Integers list = attribute_integers(call, attribute);
    integers_require_count(call, list, count, attribute);
    return list.items ? list.items[i] : 0;
}

/* Gives them all one formula for it. */
static Size common_length(Graph *g, Node **sequences, int count)
{
    Size length = sequences[0]->type.dims[0];
    for (int i = 1; i < count && sequences[i]->type.rank; i++)
        length = agreed_size(length, sequences[i]->type.dims[0]);
    for (int i = 0; i < count; i++) {
        if (sequences[i]->type.rank)
            sequences[i] = build_same_size(g, sequences[i], 0, length);
        if (sequences[i]->type.rank == 0 || sequences[i]->type.dims[0] != length)
            graph_fail_shapes(g, "its inputs %s and %s differ in length",
                              type_text(g->cx, sequences[0]->type),
                              type_text(g->cx, sequences[i]->type));
    }
    return length;
}

/* `operands` are the states and then `scanned` sequences. */
static Values scan_operands(Call *call, Values operands, int scanned)
{
    Graph *g = call->g;
    int states = operands.count - scanned;
    Node **sequences = operands.items + states;
    const char *directions = call->opset < 9 ? "directions" : "scan_input_directions";
    for (int i = 0; i < scanned; i++) {
        int64_t axis = entry(call, "scan_input_axes", i, scanned);
        Node *x = sequences[i];
        x = build_move_axis(g, x, checked_axis(g, axis, x->type.rank), 0);
        sequences[i] = entry(call, directions, i, scanned) ? build_reverse(g, x, 0) : x;
    }
    Size length = common_length(g, sequences, scanned);
    if (length == 0)
        graph_fail(g, "it scans an empty sequence");
    Loop *loop = loop_begin(g, length);
    for (int i = 0; i < operands.count; i++)
        operands.items[i] = i < states ? loop_carry(loop, operands.items[i])
                                       : build_take(g, operands.items[i], loop_counter(loop), 0);
    Values results =
        import_guarded(call, has_trips(g, length), attribute_graph(call, "body"), operands, states);
    Values outputs = finish_loop(g, loop, operands.items, states, results.items, results.count);
    for (int i = 0, count = outputs.count - states; i < count; i++) {
        Node *y = outputs.items[states + i];
        y = entry(call, "scan_output_directions", i, count) ? build_reverse(g, y, 0) : y;
        int axis = checked_axis(g, entry(call, "scan_output_axes", i, count), y->type.rank);
        outputs.items[states + i] = build_move_axis(g, y, 0, axis);
    }
    return outputs;
}

/* In opset 8, every operand has a batch axis first. */
static Values scan_batches(Call *call, Values operands, int scanned)
{
    Graph *g = call->g;
    if (call_optional(call, 0))
        graph_fail(g, "'sequence_lens' is not supported\n  help: export for opset 9 or newer");
    Loop *loop = loop_begin(g, common_length(g, operands.items, operands.count));
    for (int i = 0; i < operands.count; i++)
        operands.items[i] = build_take(g, operands.items[i], loop_counter(loop), 0);
    Values results = scan_operands(call, operands, scanned);
    return finish_loop(g, loop, NULL, 0, results.items, results.count);
}

static Node *scan(Call *call)
{
    bool batched = call->opset < 9;
    Values operands = {0};
    for (int i = batched; i < call->input_count; i++)
        list_push(call->cx, &operands, call_input(call, i));
    int scanned = (int)attribute_count(call, "num_scan_inputs", 0);
    if (scanned > operands.count || !operands.items)
        graph_fail(call->g, "it scans %d inputs, but has %d", scanned, operands.count);
    return set_outputs(call, batched ? scan_batches(call, operands, scanned)
                                     : scan_operands(call, operands, scanned));
}

const Translation onnx_control[] = {
    {"If", branch, .inputs = 1, .any_size = true,
     .notes = "its branches may differ in shape, but not in rank"},
    {"Loop", general_loop, .inputs = ANY_COUNT, .any_size = true,
     .notes = "carried values may change their shape, but not their rank"},
    {"Scan", scan, .inputs = ANY_COUNT, .any_size = true},
    {0},
};
