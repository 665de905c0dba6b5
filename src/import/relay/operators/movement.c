/* Operators that select, join, repeat and pad. */
#include "base/integer.h"
#include "import/relay/operators/image.h"
#include "op/blocks.h"
#include "op/gather.h"
#include "op/indexing.h"
#include "op/join.h"

enum { MAX_SECTIONS = 65536 };

static Node *concatenate(RelayCall *call)
{
    RelayTensors parts = operand_tuple(call, 0);
    int axis = attr_axis(call, "axis", 0, parts.items[0]->type.rank);
    return build_concat(call->g, parts.items, parts.count, axis);
}

static Node *stack(RelayCall *call)
{
    RelayTensors parts = operand_tuple(call, 0);
    int axis = attr_axis(call, "axis", 0, parts.items[0]->type.rank + 1);
    for (int i = 0; i < parts.count; i++)
        parts.items[i] = build_unsqueeze(call->g, parts.items[i], axis);
    return build_concat(call->g, parts.items, parts.count, axis);
}

static Node *split(RelayCall *call)
{
    static const char name[] = "indices_or_sections";
    Node *x = operand(call, 0);
    int axis = attr_axis(call, "axis", 0, x->type.rank);
    int64_t size = x->type.dims[axis], start = 0;
    RelayIntegers ends = {0};
    if (attr_require(call, name)->kind == LITERAL_LIST) {
        ends = attr_integers(call, name);
        list_push(call->cx, &ends, size);
    } else {
        int64_t sections = attr_required_integer(call, name);
        if (sections < 1 || sections > MAX_SECTIONS || size % sections)
            attr_refuse(call, name,
                        format(call->cx, "a divisor of the axis's size, up to %d", MAX_SECTIONS));
        for (int64_t i = 1; i <= sections; i++)
            list_push(call->cx, &ends, size / sections * i);
    }
    for (int i = 0; i < ends.count; start = ends.items[i++]) {
        if (ends.items[i] < start || ends.items[i] > size)
            attr_refuse(call, name, "rising positions inside the axis");
        relay_add_field(call, build_slice_axis(call->g, x, axis, start, 1, ends.items[i] - start));
    }
    return NULL;
}

static int64_t entry_or(RelayIntegers list, int i, int64_t otherwise)
{
    return i < list.count ? clamped(list.items[i], -MAX_ELEMENTS - 1LL, MAX_ELEMENTS) : otherwise;
}

static Node *strided_slice(RelayCall *call)
{
    Node *x = operand(call, 0);
    int rank = x->type.rank;
    (void)attr_require(call, "begin");
    RelayIntegers begins = attr_integers(call, "begin"), ends = attr_integers(call, "end");
    RelayIntegers steps = attr_integers(call, "strides"), axes = attr_integers(call, "axes");
    bool by_size = attr_choice(call, "slice_mode", "end, size");
    int count = attr_axes(call, "axes", rank) ? axes.count : rank;
    if (begins.count > count || ends.count > count)
        attr_refuse(call, begins.count > count ? "begin" : "end",
                    format(call->cx, "a list of at most %d", count));
    for (int i = 0; i < count; i++) {
        int axis = checked_axis(call->g, entry_or(axes, i, i), rank);
        int64_t step = by_size ? 1 : entry_or(steps, i, 1), size = x->type.dims[axis];
        if (!step)
            attr_refuse(call, "strides", "other than 0");
        int64_t begin = entry_or(begins, i, step > 0 ? 0 : size);
        int64_t end = entry_or(ends, i, step > 0 ? size : -size - 1);
        if (by_size)
            end = end < 0 ? size : clamped(begin < 0 ? begin + size : begin, 0, size) + end;
        x = build_slice_between(call->g, x, axis, begin, end, step);
    }
    return x;
}

static Node *slice_like(RelayCall *call)
{
    Node *x = operand(call, 0);
    Type other = operand(call, 1)->type;
    AxisSet axes = attr_axes(call, "axes", x->type.rank);
    for (int axis = 0; axis < x->type.rank; axis++) {
        if (axes ? !(axes >> axis & 1) : axis >= other.rank)
            continue;
        if (axis >= other.rank || other.dims[axis] > x->type.dims[axis])
            operand_refuse(call, 1, "no larger than the first");
        x = build_slice_axis(call->g, x, axis, 0, 1, other.dims[axis]);
    }
    return x;
}

static Node *flattened_without_axis(const RelayCall *call)
{
    Node *x = operand(call, 0);
    if (attr_find(call, "axis"))
        return x;
    return build_reshape(call->g, x, TYPE(x->type.dtype, type_count(x->type)));
}

static Node *take(RelayCall *call)
{
    enum { CLIP, WRAP };
    Graph *g = call->g;
    Node *x = flattened_without_axis(call), *indices = operand(call, 1);
    if (dtype_is_float(indices->type.dtype))
        operand_refuse(call, 1, "of an integer type");
    int axis = attr_axis(call, "axis", 0, x->type.rank);
    int mode = attr_choice(call, "mode", "clip, wrap, fast");
    int64_t batch_axes = attr_integer(call, "batch_dims", 0);
    batch_axes += batch_axes < 0 ? indices->type.rank : 0;
    if (batch_axes < 0 || batch_axes > smaller(axis, indices->type.rank))
        attr_refuse(call, "batch_dims", "no more than the axis and the rank of the indices");
    if (dtype_size(indices->type.dtype) < 4)
        indices = build_cast(g, indices, DTYPE_INT32);
    if (mode == CLIP)
        indices = build_with(g, SCALAR_MAXIMUM, indices, 0);
    if (mode == WRAP)
        indices = build_with(g, SCALAR_REMAINDER, indices, (double)x->type.dims[axis]);
    if (mode != CLIP && mode != WRAP)
        indices = build_checked_index(g, indices, x->type.dims[axis], FROM_START_ONLY);
    return build_gather(g, x, indices_take(g, x->type, indices, axis, (int)batch_axes));
}

static Node *gather(RelayCall *call)
{
    Node *x = operand(call, 0), *indices = operand_ranked(call, 1, x->type.rank, x->type.rank);
    int axis = attr_axis(call, "axis", attr_required_integer(call, "axis"), x->type.rank);
    indices = build_checked_index(call->g, indices, x->type.dims[axis], FROM_EITHER_END);
    return build_gather(call->g, x, indices_along_axis(call->g, x->type, indices, axis));
}

static int64_t repetitions(const RelayCall *call, const char *name, int64_t count)
{
    if (count < 1 || count > MAX_ELEMENTS)
        attr_refuse(call, name, format(call->cx, "from 1 to %d", MAX_ELEMENTS));
    return count;
}

static Node *tile(RelayCall *call)
{
    Node *x = operand(call, 0);
    Type times = attr_shape(call, "reps", x->type.dtype);
    x = build_with_rank(call->g, x, (int)larger(x->type.rank, times.rank));
    for (int i = 0; i < times.rank; i++)
        x = build_tile_axis(call->g, x, x->type.rank - times.rank + i,
                            repetitions(call, "reps", times.dims[i]));
    return x;
}

static Node *repeat(RelayCall *call)
{
    Node *x = flattened_without_axis(call);
    int64_t times = repetitions(call, "repeats", attr_required_integer(call, "repeats"));
    return build_repeat_elements(call->g, x, attr_axis(call, "axis", 0, x->type.rank), times);
}

static Node *reverse(RelayCall *call)
{
    Node *x = operand(call, 0);
    int axis = attr_axis(call, "axis", attr_required_integer(call, "axis"), x->type.rank);
    return build_reverse(call->g, x, axis);
}

static Padding stated_padding(const RelayCall *call, int rank)
{
    RelayIntegers widths = attr_integers(call, "pad_width");
    if (widths.count != 2 * rank)
        attr_refuse(call, "pad_width", format(call->cx, "a list of %d pairs", rank));
    Padding padding = {0};
    for (int i = 0; i < widths.count; i++)
        (i % 2 ? padding.after : padding.before)[i / 2] = entry_or(widths, i, 0);
    return padding;
}

/* The value was an attribute until TVM 0.8. */
static Node *pad(RelayCall *call)
{
    Graph *g = call->g;
    Node *x = operand(call, 0);
    Padding padding = stated_padding(call, x->type.rank);
    int mode = attr_choice(call, "pad_mode", "constant, edge, reflect");
    if (mode)
        return build_pad_border(g, x, padding, mode == 1 ? BORDER_EDGE : BORDER_REFLECT);
    Node *value = call->term->operands.count > 1
                      ? build_cast(g, operand(call, 1), x->type.dtype)
                      : build_like(g, x, attr_real(call, "pad_value", 0));
    return build_pad(g, x, padding, value);
}

static Node *mirror_pad(RelayCall *call)
{
    Node *x = operand(call, 0);
    Border border =
        attr_choice(call, "mode", "SYMMETRIC, REFLECT") ? BORDER_REFLECT : BORDER_SYMMETRIC;
    return build_pad_border(call->g, x, stated_padding(call, x->type.rank), border);
}

static Node *depth_to_space(RelayCall *call)
{
    Node *image = relay_image(call, 2);
    int64_t block = attr_integer(call, "block_size", 1);
    image = build_depth_to_space(call->g, image, block, attr_choice(call, "mode", "DCR, CRD"));
    return relay_image_result(call, image);
}

static Node *space_to_depth(RelayCall *call)
{
    Node *image = relay_image(call, 2);
    image = build_space_to_depth(call->g, image, attr_integer(call, "block_size", 1), false);
    return relay_image_result(call, image);
}

const RelayOperator relay_movement[] = {
    {"concatenate", concatenate, .operands = 1, "axis"},
    {"gather", gather, .operands = 2, "axis"},
    {"nn.depth_to_space", depth_to_space, .operands = 1, "block_size, layout, mode"},
    {"nn.mirror_pad", mirror_pad, .operands = 1, "mode, pad_width"},
    {"nn.pad", pad, .operands = 1, "pad_width, pad_mode, pad_value", .optional_operands = 1},
    {"nn.space_to_depth", space_to_depth, .operands = 1, "block_size, layout, mode"},
    {"repeat", repeat, .operands = 1, "repeats, axis"},
    {"reverse", reverse, .operands = 1, "axis"},
    {"slice_like", slice_like, .operands = 2, "axes"},
    {"split", split, .operands = 1, "indices_or_sections, axis"},
    {"stack", stack, .operands = 1, "axis"},
    {"strided_slice", strided_slice, .operands = 1, "begin, end, strides, slice_mode, axes"},
    {"take", take, .operands = 2, "batch_dims, axis, mode"},
    {"tile", tile, .operands = 1, "reps"},
    {0},
};
