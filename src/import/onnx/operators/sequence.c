/* Operators on sequences and optional values. */
#include "import/onnx/collection.h"
#include "import/onnx/operators/control.h"
#include "import/operand_sizes.h"
#include "op/extremes.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/reduce.h"

/* Past this many items, one piece of code serves them all. */
enum { MAX_REPEATED = 64 };

static Import *import_of(const Call *call)
{
    return call->frame->importer->import;
}

static Sequence call_sequence(const Call *call, int position)
{
    Node *value = call_input(call, position);
    return value_require_sequence(call->g, value, call->node->inputs[position]);
}

static Node *sequence_empty(Call *call)
{
    (void)attribute_given(call, "dtype");
    return sequence_value(call->cx, (Sequence){0});
}

static Node *sequence_construct(Call *call)
{
    Sequence sequence = {0};
    for (int i = 0; i < call->input_count; i++)
        sequence = sequence_with_tensor(call->cx, sequence, call_input(call, i));
    return sequence_value(call->cx, sequence);
}

static Node *sequence_insert(Call *call)
{
    Sequence sequence = call_sequence(call, 0);
    Node *tensor = call_input(call, 1), *position = call_optional_scalar(call, 2);
    return sequence_value(call->cx,
                          position ? sequence_inserted(import_of(call), sequence, tensor, position)
                                   : sequence_with_tensor(call->cx, sequence, tensor));
}

static Node *sequence_erase(Call *call)
{
    Node *position = call_optional_scalar(call, 1);
    position = position ? position : build_integer(call->g, DTYPE_INT64, -1);
    return sequence_value(call->cx,
                          sequence_erased(import_of(call), call_sequence(call, 0), position));
}

static Node *sequence_at(Call *call)
{
    return sequence_item(import_of(call), call_sequence(call, 0), call_scalar(call, 1));
}

static Node *length_of_sequence(Call *call)
{
    return build_size(call->g, DTYPE_INT64,
                      sequence_length(import_of(call), call_sequence(call, 0)));
}

static Node *concat_from_sequence(Call *call)
{
    attribute_require(call, "axis");
    return sequence_concatenated(import_of(call), call_sequence(call, 0),
                                 attribute_integer(call, "axis", 0),
                                 attribute_flag(call, "new_axis", false));
}

/* SplitToSequence */

/* `x` has `count * each` elements along the axis. */
static Bundle equal_chunks(Graph *g, Node *x, int axis, Size count, Size each)
{
    Type shape = build_unsqueeze(g, x, axis)->type;
    shape.dims[axis] = count;
    shape.dims[axis + 1] = each;
    return bundle_of_rows(build_move_axis(g, build_reshape(g, x, shape), axis, 0));
}

/* Chunks of these int32 sizes, none of them above `most`. */
static Bundle uneven_chunks(Graph *g, Node *x, int axis, Node *sizes, Size most)
{
    Node *starts = build_unsqueeze(g, build_cumulative(g, sizes, SCALAR_ADD, 0, true, false), 1);
    Node *chunks = build_take(g, x, build_add(g, starts, build_iota(g, 2, 1, most)), axis);
    Bundle bundle = bundle_of_rows(build_move_axis(g, chunks, axis, 0));
    bundle.columns[BUNDLE_SIZES + axis] = sizes;
    return bundle;
}

/* The last chunk may be shorter. */
static Sequence split_by_size(Call *call, Node *x, int axis)
{
    Graph *g = call->g;
    Context *cx = call->cx;
    Size total = x->type.dims[axis], each = call_known_size(call, 1, "the size of a part");
    graph_require_at_most(g, 1, each, "the size of a part must be positive");
    Size whole = size_divide_down(cx, total, each), rest = size_remainder(cx, total, each);
    each = size_minimum(cx, size_maximum(cx, each, 1), size_bound(total));
    if (size_varies(rest)) {
        Node *starts = build_with_size(g, SCALAR_MULTIPLY,
                                       build_iota(g, 1, 0, size_divide_up(cx, total, each)), each);
        Node *left = build_subtract(g, build_size(g, DTYPE_INT32, total), starts);
        Node *sizes = build_with_size(g, SCALAR_MINIMUM, left, each);
        return sequence_with_bundle(cx, (Sequence){0}, uneven_chunks(g, x, axis, sizes, each));
    }
    Size even = size_subtract(cx, total, rest);
    Sequence sequence = {0};
    if (whole)
        sequence = sequence_with_bundle(
            cx, sequence,
            equal_chunks(g, build_slice_axis(g, x, axis, 0, 1, even), axis, whole, each));
    return rest ? sequence_with_tensor(cx, sequence, build_slice_axis(g, x, axis, even, 1, rest))
                : sequence;
}

static const char parts_misfit[] = "the sizes of the parts do not add up to that of the axis";

static Sequence split_by_long_list(Call *call, Node *x, int axis, Node *list)
{
    Graph *g = call->g;
    Size total = x->type.dims[axis];
    Node *sizes = build_checked(g, list, (Range){0, total}, CHECKED_LENGTH);
    Node *sum = build_reduce(g, build_cast(g, sizes, DTYPE_INT64), SCALAR_ADD, 1);
    graph_require_equal(g, import_count(import_of(call), sum, 0, total, "the sum of the parts"),
                        total, parts_misfit);
    Size most = size_clamp(call->cx, size_of_integer(expected_range(g, list).high), 0, total);
    Bundle chunks = uneven_chunks(g, x, axis, build_cast(g, sizes, DTYPE_INT32), most);
    return sequence_with_bundle(call->cx, (Sequence){0}, chunks);
}

static Sequence split_by_list(Call *call, Node *x, int axis, Node *list)
{
    Graph *g = call->g;
    Size total = x->type.dims[axis], count = list->type.dims[0], start = 0;
    if (size_varies(count) || (count > MAX_REPEATED && !constant_of(list)))
        return split_by_long_list(call, x, axis, list);
    Sequence sequence = {0};
    for (int64_t i = 0; i < count; i++) {
        Size size = import_count(import_of(call), list, i, total, "a part's size");
        sequence =
            sequence_with_tensor(call->cx, sequence, build_slice_axis(g, x, axis, start, 1, size));
        start = size_add(call->cx, start, size);
    }
    graph_require_equal(g, start, total, parts_misfit);
    return sequence;
}

static Node *split_to_sequence(Call *call)
{
    Graph *g = call->g;
    Node *x = call_input(call, 0);
    int axis = attribute_axis(call, "axis", 0, x->type.rank);
    bool keeps_axis = attribute_flag(call, "keepdims", true);
    Node *split = call_optional(call, 1) ? call_ranked(call, 1, 0, 1) : NULL;
    if (split && dtype_is_float(split->type.dtype))
        graph_fail(g, "the sizes of the parts must be integers");
    /* The standard has `keepdims` ignored beside a size, but PyTorch's unbind relies on it. */
    if (split && (split->type.rank || keeps_axis || !constant_equals(split, 1)))
        return sequence_value(call->cx, split->type.rank ? split_by_list(call, x, axis, split)
                                                         : split_by_size(call, x, axis));
    Bundle slices = keeps_axis ? equal_chunks(g, x, axis, x->type.dims[axis], 1)
                               : bundle_of_rows(build_move_axis(g, x, axis, 0));
    return sequence_value(call->cx, sequence_with_bundle(call->cx, (Sequence){0}, slices));
}

/* SequenceMap */

/* Appends to each of `results` what the body gives for one position. */
static void map_position(Call *call, Node *position, Sequence *results)
{
    Values inputs = {0};
    for (int i = 0; i < call->input_count; i++) {
        const Sequence *sequence = value_as_sequence(call->inputs[i]);
        list_push(call->cx, &inputs,
                  sequence ? sequence_item(import_of(call), *sequence, position) : call->inputs[i]);
    }
    const Onnx__Graph *body = attribute_graph(call, "body");
    Values outputs = call_body(call, body, inputs, call->output_count);
    for (int i = 0; i < call->output_count; i++)
        results[i] = sequence_with_tensor(
            call->cx, results[i],
            value_require_tensor(call->g, outputs.items[i], body->outputs[i]->name));
}

static void map_in_loop(Call *call, Size length, Sequence *results)
{
    Graph *g = call->g;
    Loop *loop = loop_begin(g, length);
    Node *outer = guard_enter(g, build_has_trips(g, length));
    map_position(call, loop_counter(loop), results);
    guard_leave(g, outer);
    Collection *collections = NEW_ARRAY(call->cx, Collection, call->output_count);
    for (int i = 0; i < call->output_count; i++)
        collections[i] = collection_stack(g, loop, results[i]);
    loop_end(loop);
    for (int i = 0; i < call->output_count; i++)
        results[i] = collection_finish(g, loop, &collections[i], (Sequence){0});
}

static Node *sequence_map(Call *call)
{
    Sequence first = call_sequence(call, 0);
    Size length = sequence_length(import_of(call), first);
    for (int i = 0; i < call->input_count; i++) {
        call->inputs[i] = value_content(call->g, call_input(call, i));
        if (value_as_sequence(call->inputs[i]))
            graph_require_equal(call->g, sequence_length(import_of(call), call_sequence(call, i)),
                                length, "its sequences differ in length");
    }
    (void)attribute_graph(call, "body");
    Sequence *results = NEW_ARRAY(call->cx, Sequence, call->output_count + 1);
    /* A body for each item keeps their shapes apart, where those differ. */
    bool repeats = !size_varies(length) && first.count != 1 && length <= MAX_REPEATED;
    for (int64_t i = 0; repeats && i < length; i++)
        map_position(call, build_integer(call->g, DTYPE_INT32, i), results);
    if (!repeats && length)
        map_in_loop(call, length, results);
    for (int i = 1; i < call->output_count; i++)
        call_set_output(call, i, sequence_value(call->cx, results[i]));
    return sequence_value(call->cx, results[0]);
}

/* Optional values */

static Node *optional(Call *call)
{
    (void)attribute_given(call, "type");
    Node *content = call_optional(call, 0);
    if (content && value_as_optional(content))
        return content;
    return optional_value(call->cx,
                          (Optional){build_integer(call->g, DTYPE_BOOL, content != NULL), content});
}

static Node *optional_has_element(Call *call)
{
    const Node *value = call_optional(call, 0);
    if (value && value_as_optional(value))
        return value_as_optional(value)->is_present;
    return build_integer(call->g, DTYPE_BOOL, value != NULL);
}

static Node *optional_get_element(Call *call)
{
    return value_content(call->g, call_input(call, 0));
}

#define INSIDE_ONLY .any_size = true, .notes = "not as the model's input or output"

const Translation onnx_sequences[] = {
    {"ConcatFromSequence", concat_from_sequence, .inputs = 1, .containers = 1, .any_size = true},
    {"Optional", optional, .inputs = 1, .containers = 1, INSIDE_ONLY},
    {"OptionalGetElement", optional_get_element, .inputs = 1, .containers = 1, .any_size = true},
    {"OptionalHasElement", optional_has_element, .inputs = 1, .containers = 1, .any_size = true},
    {"SequenceAt", sequence_at, .inputs = 2, .containers = 1, .any_size = true},
    {"SequenceConstruct", sequence_construct, .inputs = ANY_COUNT, INSIDE_ONLY},
    {"SequenceEmpty", sequence_empty, .inputs = 0, INSIDE_ONLY},
    {"SequenceErase", sequence_erase, .inputs = 2, .containers = 1, .any_size = true},
    {"SequenceInsert", sequence_insert, .inputs = 3, .containers = 1, .any_size = true},
    {"SequenceLength", length_of_sequence, .inputs = 1, .containers = 1, .any_size = true},
    {"SequenceMap", sequence_map, .inputs = ANY_COUNT, .containers = ANY_COUNT, .any_size = true},
    {"SplitToSequence", split_to_sequence, .inputs = 2, INSIDE_ONLY},
    {0},
};
