/* If, Loop and Scan. */
#include "graph/fold.h"
#include "import/onnx/translation.h"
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

static Node *branch(Call *call)
{
    Graph *g = call->g;
    Node *condition = call_scalar(call, 0);
    const Onnx__Graph *bodies[2];
    bodies[true] = attribute_graph(call, "then_branch");
    bodies[false] = attribute_graph(call, "else_branch");
    const Tensor *known = fold_deeply(g, condition, NULL);
    if (known)
        return set_outputs(call,
                           import_body(call, bodies[tensor_real(known, 0) != 0], (Values){0}, 0));

    Node *otherwise = build_unary(g, SCALAR_NOT, condition);
    Values taken = import_guarded(call, condition, bodies[true], (Values){0}, 0);
    Values other = import_guarded(call, otherwise, bodies[false], (Values){0}, taken.count);
    for (int i = 0; i < taken.count; i++) {
        if (type_same_shape(taken.items[i]->type, other.items[i]->type))
            taken.items[i] = build_select(g, condition, taken.items[i], other.items[i]);
        else if (!call_known_integer(call, 0, "a condition whose branches differ in shape"))
            taken.items[i] = other.items[i];
    }
    return set_outputs(call, taken);
}

/* Loop */

/* How a Loop decides to run another trip. */
typedef struct {
    int64_t trips;
    Node *limit;   /* the trip count, if it is known only at run time */
    Node *initial; /* the condition before the first trip */
    bool obeys_body;
} Bounds;

static Node *below_limit(Graph *g, Node *condition, Node *trip, Node *limit)
{
    if (!limit)
        return condition;
    Node *below = build_binary(g, SCALAR_LESS, build_cast(g, trip, limit->type.dtype), limit);
    return constant_equals(condition, true) ? below : build_binary(g, SCALAR_AND, condition, below);
}

/* With outputs that stack, the trip count and the first condition determine a shape. */
static Bounds loop_bounds(Call *call, bool stacks)
{
    Graph *g = call->g;
    Node *limit = call_optional_scalar(call, 0), *initial = call_optional_scalar(call, 1);
    Bounds bounds = {.trips = LOOP_UNBOUNDED, .obeys_body = initial || !limit};
    bounds.initial = initial && !stacks ? initial : build_integer(g, DTYPE_BOOL, true);
    const Tensor *known = limit ? fold_deeply(g, limit, NULL) : NULL;
    if (limit && stacks)
        known = call_known(call, 0, "the trip count of a loop that stacks its results");
    /* PyTorch writes `while` with the largest int64 as its trip count. */
    if (known && tensor_integer(known, 0) < LOOP_UNBOUNDED)
        bounds.trips = tensor_integer(known, 0) < 0 ? 0 : tensor_integer(known, 0);
    if (stacks && initial && !call_known_integer(call, 1, "the first condition of a loop"))
        bounds.trips = 0;
    bounds.limit = known ? NULL : limit;
    bounds.initial = below_limit(g, bounds.initial, build_integer(g, DTYPE_INT32, 0), bounds.limit);
    return bounds;
}

static void set_condition(Graph *g, Loop *loop, Bounds bounds, Node *from_body)
{
    Node *next = bounds.obeys_body ? build_reshape(g, from_body, type_scalar(DTYPE_BOOL))
                                   : build_integer(g, DTYPE_BOOL, true);
    next = below_limit(g, next, build_with(g, SCALAR_ADD, loop_counter(loop), 1), bounds.limit);
    if (constant_equals(next, true) && bounds.trips == LOOP_UNBOUNDED)
        graph_fail(g, "the loop never ends\n  help: give it a trip count or a condition");
    if (bounds.trips == 0 || (constant_equals(next, true) && constant_equals(bounds.initial, true)))
        return;
    Node *condition = loop_carry(loop, guard_and(g, bounds.initial));
    loop_update(loop, condition, next);
    loop_while(loop, condition);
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

static Node *general_loop(Call *call)
{
    Graph *g = call->g;
    const Onnx__Graph *body = attribute_graph(call, "body");
    int carried = call->input_count > 2 ? call->input_count - 2 : 0;
    Bounds bounds = loop_bounds(call, call->output_count > carried);

    Loop *loop = loop_begin(g, bounds.trips);
    Values inputs = {0};
    list_push(g->cx, &inputs, build_cast(g, loop_counter(loop), DTYPE_INT64));
    /* A trip only runs if the condition holds, so one that is passed through is a constant. */
    list_push(g->cx, &inputs, build_integer(g, DTYPE_BOOL, true));
    for (int i = 0; i < carried; i++)
        list_push(g->cx, &inputs, loop_carry(loop, call_input(call, 2 + i)));
    int count = call->output_count > carried ? call->output_count : carried;
    Node *starts = bounds.trips ? bounds.initial : build_integer(g, DTYPE_BOOL, false);
    Values results = import_guarded(call, starts, body, inputs, 1 + count);
    set_condition(g, loop, bounds, results.items[0]);
    return set_outputs(call,
                       finish_loop(g, loop, inputs.items + 2, carried, results.items + 1, count));
}

/* Scan */

static int64_t entry(Call *call, const char *attribute, int i, int count)
{
    Integers list = attribute_integers(call, attribute);
    integers_require_count(call, list, count, attribute);
    return list.items ? list.items[i] : 0;
}

static int64_t common_length(Graph *g, Node *const *sequences, int count)
{
    for (int i = 0; i < count; i++)
        if (sequences[i]->type.rank == 0 ||
            sequences[i]->type.dims[0] != sequences[0]->type.dims[0])
            graph_fail(g, "its inputs %s and %s differ in length",
                       type_text(g->cx, sequences[0]->type), type_text(g->cx, sequences[i]->type));
    return sequences[0]->type.dims[0];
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
    int64_t length = common_length(g, sequences, scanned);
    if (length == 0)
        graph_fail(g, "it scans an empty sequence");
    Loop *loop = loop_begin(g, length);
    for (int i = 0; i < operands.count; i++)
        operands.items[i] = i < states ? loop_carry(loop, operands.items[i])
                                       : build_take(g, operands.items[i], loop_counter(loop), 0);
    Values results = import_body(call, attribute_graph(call, "body"), operands, states);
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
    {"If", branch, .inputs = 1, .notes = "on a run-time condition, both branches are computed"},
    {"Loop", general_loop, .inputs = ANY_COUNT,
     .notes = "carried values keep their shape; scan outputs need a fixed trip count"},
    {"Scan", scan, .inputs = ANY_COUNT},
    {0},
};
