/* If and Scan. */
#include "import/onnx/operators/control.h"

#include "graph/fold.h"
#include "import/control.h"
#include "import/onnx/form.h"
#include "import/state_pairs.h"
#include "op/agree.h"
#include "op/gather.h"

Values call_body(Call *call, const Onnx__Graph *body, Values inputs, int least_outputs)
{
    Values outputs = frame_import_subgraph(call->frame, body, inputs);
    if (outputs.count < least_outputs)
        graph_fail(call->g, "its subgraph has %d outputs, but needs %d", outputs.count,
                   least_outputs);
    return outputs;
}

Values call_guarded_body(Call *call, Node *condition, const Onnx__Graph *body, Values inputs,
                         int least_outputs)
{
    Node *outer = guard_enter(call->g, condition);
    Values outputs = call_body(call, body, inputs, least_outputs);
    guard_leave(call->g, outer);
    return outputs;
}

Node *call_set_outputs(Call *call, Values outputs)
{
    if (outputs.count < call->output_count || outputs.count == 0)
        graph_fail(call->g, "it has %d outputs, but its subgraph gives %d", call->output_count,
                   outputs.count);
    for (int i = 0; i < outputs.count; i++)
        call_set_output(call, i, outputs.items[i]);
    return outputs.items[0];
}

Node *build_has_trips(Graph *g, Size trips)
{
    return build_cast(g, build_size(g, DTYPE_INT32, size_is_less(g->cx, 0, trips)), DTYPE_BOOL);
}

/* If */

static SideResults import_side(void *owner, bool side)
{
    Call *call = owner;
    const Onnx__Graph *body = attribute_graph(call, side ? "then_branch" : "else_branch");
    Values outputs = call_body(call, body, (Values){0}, call->output_count);
    return (SideResults){outputs.items, call->output_count};
}

static Node *set_results(Call *call, SideResults results)
{
    return call_set_outputs(call, (Values){results.items, results.count, results.count});
}

/* How one result comes out of both sides. */
typedef struct {
    Sequence shared; /* the first parts of a sequence, which neither side touches */
    Form form;       /* of the rest */
} Passage;

static Sequence take_shared_parts(Context *cx, Node *values[2])
{
    const Sequence *a = value_as_sequence(values[0]), *b = value_as_sequence(values[1]);
    if (!a || !b || a->watch != b->watch)
        return (Sequence){0};
    Sequence shared = *a;
    shared.count = 0;
    while (shared.count < a->count && shared.count < b->count &&
           a->parts[shared.count] == b->parts[shared.count])
        shared.count++;
    values[0] = sequence_value(cx, sequence_tail(*a, shared.count));
    values[1] = sequence_value(cx, sequence_tail(*b, shared.count));
    return shared;
}

/* Adds the tensors for one result to those of each side. */
static Passage open_passage(const Branch *both, int position, Values tensors[2])
{
    Graph *g = both->g;
    const Scope *around = g->open_scope;
    Node *values[2];
    for (int side = false; side <= true; side++)
        values[side] =
            both->sides[both->sides[side].failure ? !side : side].results.items[position];
    Passage passage = {0};
    if (!both->sides[false].failure && !both->sides[true].failure)
        passage.shared = take_shared_parts(g->cx, values);
    passage.form = form_of_one_shape(g, (Values){values, 2, 2});
    for (int side = false; side <= true; side++) {
        if (both->sides[side].failure)
            continue;
        g->open_scope = both->sides[side].scope ? both->sides[side].scope : around;
        Values own = form_take_apart(g, &passage.form, values[side]);
        for (int i = 0; i < own.count; i++)
            list_push(g->cx, &tensors[side], own.items[i]);
    }
    g->open_scope = around;
    return passage;
}

static Node *close_passage(Graph *g, const Passage *passage, Node *const **tensors)
{
    Node *value = form_put_together(g, &passage->form, tensors);
    const Sequence *rest = value_as_sequence(value);
    if (!rest)
        return value;
    Sequence whole = passage->shared;
    for (int i = 0; i < rest->count; i++)
        whole = sequence_with_part(g->cx, whole, rest->parts[i]);
    return sequence_value(g->cx, whole);
}

/* Leaves only tensors as the results of the sides. */
static const Passage *open_passages(Branch *both, int count)
{
    Passage *passages = NEW_ARRAY(both->g->cx, Passage, count);
    Values tensors[2] = {0};
    for (int i = 0; i < count; i++)
        passages[i] = open_passage(both, i, tensors);
    for (int side = false; side <= true; side++)
        both->sides[side].results = (SideResults){tensors[side].items, tensors[side].count};
    return passages;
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
    const Passage *passages = open_passages(&both, call->output_count);
    bool side;
    if (!branch_can_join(&both) &&
        import_settle_branch(call->frame->importer->import, &both, &side))
        return set_results(call, import_side(call, side));
    Node *const *tensors = branch_end(&both).items;
    Values outputs = {0};
    for (int i = 0; i < call->output_count; i++)
        list_push(call->cx, &outputs, close_passage(call->g, &passages[i], &tensors));
    return call_set_outputs(call, outputs);
}

/* Scan */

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
    const Onnx__Graph *body = attribute_graph(call, "body");
    Values results = call_guarded_body(call, build_has_trips(g, length), body, operands, states);
    for (int i = 0; i < results.count; i++)
        results.items[i] = value_require_tensor(g, results.items[i], body->outputs[i]->name);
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
    return call_set_outputs(call, batched ? scan_batches(call, operands, scanned)
                                          : scan_operands(call, operands, scanned));
}

const Translation onnx_control[] = {
    {"If", branch, .inputs = 1, .any_size = true,
     .notes = "its branches may differ in shape, but not in rank"},
    {"Scan", scan, .inputs = ANY_COUNT, .any_size = true},
    {0},
};
