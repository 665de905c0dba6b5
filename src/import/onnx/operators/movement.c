/* Operators that cut, join and pad. */
#include "base/integer.h"
#include "import/onnx/translation.h"
#include "import/operand_sizes.h"
#include "op/bounds.h"
#include "op/gather.h"
#include "op/indexing.h"
#include "op/join.h"

static Node *concat(Call *call)
{
    int rank = call_input(call, 0)->type.rank;
    for (int i = 1; i < call->input_count; i++)
        (void)call_input(call, i);
    if (call->opset >= 4)
        attribute_require(call, "axis");
    return build_concat(call->g, call->inputs, call->input_count,
                        attribute_axis(call, "axis", 1, rank));
}

static Integers part_sizes(Call *call, Size total)
{
    Node *list = call_optional(call, 1);
    if (!list || type_elements(call->cx, list->type) != call->output_count)
        return call_sizes(call, "split", 1);
    Size *sizes = NEW_ARRAY(call->cx, Size, call->output_count);
    for (int i = 0; i < call->output_count; i++)
        sizes[i] = import_count(call->frame->importer->import, list, i, total, "a part's size");
    return (Integers){sizes, call->output_count};
}

static Node *split(Call *call)
{
    Graph *g = call->g;
    Node *x = call_input(call, 0);
    int axis = attribute_axis(call, "axis", 0, x->type.rank), count = call->output_count;
    Integers sizes = part_sizes(call, x->type.dims[axis]);
    if (count == 0 || attribute_integer(call, "num_outputs", count) != count ||
        (sizes.count && sizes.count != count))
        graph_fail(g, "the number of parts is not that of its %d outputs", count);
    Context *cx = call->cx;
    Size total = x->type.dims[axis], start = 0, even = size_divide_up(cx, total, count);
    for (int i = 0; i < count; i++) {
        Size size =
            sizes.count ? sizes.items[i] : size_minimum(cx, even, size_subtract(cx, total, start));
        call_set_output(call, i, build_slice_axis(g, x, axis, start, 1, size));
        start = size_add(cx, start, size);
    }
    graph_require_equal(
        g, start, total,
        format(cx, "the parts add up to %s, not %s", size_text(cx, start), size_text(cx, total)));
    return call->outputs[0];
}

/* Slice */

/* Unlike Python, the standard moves a start from before the axis to its first element. */
static Node *slice_axis(Graph *g, Node *x, int axis, Size start, Size end, int64_t step)
{
    if (step < 0)
        start = size_maximum(g->cx, start, size_subtract(g->cx, 0, x->type.dims[axis]));
    return build_slice_between(g, x, axis, start, end, step);
}

/* One element of a list of bounds, as `source[position] + offset`. A constant has no source. */
typedef struct {
    const Node *source;
    int64_t position, offset;
} Bound;

static bool trace_sum(Bound *bound)
{
    const Node *sum = bound->source;
    int fixed = constant_of(sum->in[0]) && map_is(sum, SCALAR_ADD) ? 0 : 1;
    const Tensor *term = constant_of(sum->in[fixed]);
    if (!term || sum->type.rank > 1 || !type_same_shape(sum->type, sum->in[!fixed]->type))
        return false;
    int64_t amount = tensor_integer(term, bound->position % type_count(term->type));
    amount = clamped(amount, -MAX_ELEMENTS, MAX_ELEMENTS);
    bound->offset += map_is(sum, SCALAR_ADD) ? amount : -amount;
    bound->source = sum->in[!fixed];
    return true;
}

static bool trace_step(Bound *bound)
{
    const Node *node = bound->source;
    if (map_is(node, SCALAR_ADD) || map_is(node, SCALAR_SUBTRACT))
        return trace_sum(bound);
    int part = 0;
    if (node->op == &op_concat && node->type.rank == 1) {
        for (; bound->position >= node->in[part]->type.dims[0]; part++)
            bound->position -= node->in[part]->type.dims[0];
    } else if (node->op != &op_reshape &&
               !(map_is(node, SCALAR_CAST) && !dtype_is_float(node->in[0]->type.dtype))) {
        return false;
    }
    bound->source = node->in[part];
    return true;
}

static Bound trace_bound(const Node *list, int position)
{
    Bound bound = {list, position, 0};
    while (trace_step(&bound))
        continue;
    if (!constant_of(bound.source))
        return bound;
    int64_t value = tensor_integer(constant_of(bound.source), bound.position);
    return (Bound){NULL, 0, clamped(value, INT64_MIN / 2, INT64_MAX / 2) + bound.offset};
}

/* x[i:i + n] has a fixed shape wherever it lies inside x; elsewhere the run fails. Returns NULL
 * for bounds of any other form. */
static Node *slice_moving(Call *call, Node *x, int axis, int entry, int64_t step)
{
    Graph *g = call->g;
    Bound start = trace_bound(call_input(call, 1), entry);
    Bound end = trace_bound(call_input(call, 2), entry);
    if (!start.source && !end.source)
        return slice_axis(g, x, axis, start.offset, end.offset, step);
    if (start.source != end.source || start.position != end.position || step != 1)
        return NULL;
    Node *first = build_slice_axis(g, call_input(call, 1), 0, entry, 1, 1);
    Node *from_end = build_with_size(g, SCALAR_ADD, first, x->type.dims[axis]);
    Node *starts[MAX_RANK] = {0};
    int64_t length = larger(end.offset - start.offset, 0);
    /* Only if the end is negative too do both count from the end. */
    Node *counts_back = build_with(g, SCALAR_LESS, first, (double)-length);
    starts[axis] = is_proved_within(g, first, (Range){0, INT64_MAX})
                       ? first
                       : build_select(g, counts_back, from_end, first);
    Type block = type_with_dim(x->type, axis, length);
    return build_gather(g, x, indices_block(g, x->type, starts, block, OVERHANG_FAILS));
}

static Size slice_bound(Call *call, const char *name, int position, int entry, Size size)
{
    if (call->opset >= 10)
        return import_place(call->frame->importer->import, call_input(call, position), entry, size,
                            format(call->cx, "one of the %s", name));
    Integers bounds = attribute_integers(call, name);
    integers_require_count(call, bounds, attribute_integers(call, "starts").count, name);
    return size_of_integer(bounds.items[entry]);
}

static Node *slice(Call *call)
{
    Node *x = call_input(call, 0);
    Integers axes = call_integers(call, "axes", 3), steps = call_integers(call, "steps", 4);
    int64_t count = call->opset < 10 ? attribute_integers(call, "starts").count
                                     : call_ranked(call, 1, 1, 1)->type.dims[0];
    if (size_varies(count))
        import_require_fixed(call->g, call_input(call, 1)->type);
    if (call->opset < 10)
        attribute_require(call, "ends");
    else
        (void)call_shaped(call, 2, call_input(call, 1)->type);
    integers_require_count(call, axes, (int)count, "axes");
    integers_require_count(call, steps, (int)count, "steps");
    Import *import = call->frame->importer->import;
    bool known = call->opset < 10 || (import_follows_from_sizes(import, call_input(call, 1)) &&
                                      import_follows_from_sizes(import, call_input(call, 2)));
    for (int i = 0; i < count; i++) {
        int axis = integers_axis_at(call, axes, i, x->type.rank);
        int64_t step = steps.items ? steps.items[i] : 1;
        Node *moved = known ? NULL : slice_moving(call, x, axis, i, step);
        if (moved) {
            x = moved;
            continue;
        }
        Size start = slice_bound(call, "starts", 1, i, x->type.dims[axis]);
        x = slice_axis(call->g, x, axis, start, slice_bound(call, "ends", 2, i, x->type.dims[axis]),
                       step);
    }
    return x;
}

/* Pad */

static Node *pad(Call *call)
{
    static const Border borders[] = {[1] = BORDER_REFLECT, BORDER_EDGE, BORDER_WRAP};
    Node *x = call_input(call, 0), *value = call_optional(call, 2);
    Integers pads = call_sizes(call, "pads", 1), axes = call_integers(call, "axes", 3);
    int count = axes.items ? axes.count : x->type.rank;
    if (pads.count != 2 * count)
        graph_fail(call->g, "'pads' has %d entries, but should have %d", pads.count, 2 * count);
    Padding padding = {0};
    for (int i = 0; i < count; i++) {
        int axis = integers_axis_at(call, axes, i, x->type.rank);
        padding.before[axis] = pads.items[i];
        padding.after[axis] = pads.items[count + i];
    }
    if (!value || type_count(value->type) == 0)
        value = build_like(call->g, x, attribute_real(call, "value", 0));
    int mode = attribute_choice(call, "mode", CHOICES("constant", "reflect", "edge", "wrap"));
    return mode ? build_pad_border(call->g, x, padding, borders[mode])
                : build_pad(call->g, x, padding, value);
}

static Node *center_crop_pad(Call *call)
{
    Context *cx = call->cx;
    Node *x = call_input(call, 0);
    Integers sizes = call_known_sizes(call, 1, "the shape");
    Integers axes = attribute_integers(call, "axes");
    integers_require_count(call, sizes, axes.items ? axes.count : x->type.rank, "shape");
    Type wanted = integers_as_shape(call, sizes, x->type.dtype);
    Padding padding = {0};
    for (int i = 0; i < wanted.rank; i++) {
        int axis = integers_axis_at(call, axes, i, x->type.rank);
        Size growth = size_subtract(cx, wanted.dims[i], x->type.dims[axis]);
        /* Half of it, rounded toward zero. */
        Size nudged = size_add(cx, growth, size_is_less(cx, growth, 0));
        padding.before[axis] = size_divide_down(cx, nudged, 2);
        padding.after[axis] = size_subtract(cx, growth, padding.before[axis]);
    }
    return build_pad(call->g, x, padding, build_like(call->g, x, 0));
}

const Translation onnx_movement[] = {
    {"CenterCropPad", center_crop_pad, .inputs = 2, .any_size = true},
    {"Concat", concat, .inputs = ANY_COUNT, .any_size = true},
    {"Pad", pad, .inputs = 4, .any_size = true},
    {"Slice", slice, .inputs = 5, .any_size = true,
     .notes = "a start known only at run time needs an end of that start plus a constant; the "
              "block is then kept inside the tensor"},
    {"Split", split, .inputs = 2, .any_size = true},
    {0},
};
