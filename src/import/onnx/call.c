/* Checked access to a node's inputs and outputs. */
#include "import/onnx/translation.h"
#include "op/agree.h"

Node *call_optional(const Call *call, int position)
{
    return position < call->input_count ? call->inputs[position] : NULL;
}

Node *call_input(const Call *call, int position)
{
    Node *input = call_optional(call, position);
    if (!input)
        graph_fail(call->g, "its input %d is missing", position);
    return input;
}

static _Noreturn void refuse_input(const Call *call, int position, const char *wanted)
{
    graph_fail(call->g, "its input '%s' is %s, but should %s",
               printable(call->cx, call->node->inputs[position]),
               type_text(call->cx, call->inputs[position]->type), wanted);
}

Node *call_ranked(const Call *call, int position, int least_rank, int most_rank)
{
    Node *input = call_input(call, position);
    if (input->type.rank >= least_rank && input->type.rank <= most_rank)
        return input;
    refuse_input(call, position,
                 least_rank == most_rank
                     ? format(call->cx, "have %d axes", least_rank)
                     : format(call->cx, "have %d to %d axes", least_rank, most_rank));
}

Node *call_shaped(const Call *call, int position, Type shape)
{
    Node *input = build_same_shape(call->g, call_input(call, position), shape);
    shape.dtype = input->type.dtype;
    if (!type_equal(input->type, shape))
        refuse_input(call, position, format(call->cx, "be %s", type_text(call->cx, shape)));
    return input;
}

Node *call_scalar(const Call *call, int position)
{
    Node *input = call_input(call, position);
    if (type_count(input->type) != 1 && !type_varies(input->type))
        refuse_input(call, position, "have one element");
    return build_reshape(call->g, input, type_scalar(input->type.dtype));
}

Node *call_optional_scalar(const Call *call, int position)
{
    return call_optional(call, position) ? call_scalar(call, position) : NULL;
}

int64_t call_fixed_size(const Call *call, Size size, const char *role)
{
    if (size_varies(size))
        graph_fail(call->g,
                   "%s must be fixed, but is %s\n"
                   "  help: fix that size with --dim NAME=SIZE or --shape",
                   role, size_text(call->cx, size));
    return size;
}

bool call_wants(const Call *call, int position)
{
    return position < call->output_count && call->node->outputs[position][0];
}

void call_set_output(Call *call, int position, Node *value)
{
    if (position < call->output_count)
        call->outputs[position] = value;
}

const Tensor *call_known(const Call *call, int position, const char *role)
{
    return import_require_value(call->frame->importer->import, call_input(call, position), role);
}

Integers call_known_integers(const Call *call, int position, const char *role)
{
    int64_t count = type_count(call_input(call, position)->type);
    if (count > ANY_COUNT)
        refuse_input(call, position, "be a short list");
    const Tensor *value = call_known(call, position, role);
    int64_t *items = NEW_ARRAY(call->cx, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        items[i] = tensor_integer(value, i);
    return (Integers){items, (int)count};
}

int64_t call_known_integer(const Call *call, int position, const char *role)
{
    (void)call_scalar(call, position);
    return tensor_integer(call_known(call, position, role), 0);
}

Integers call_integers(Call *call, const char *attribute, int position)
{
    if (!call_optional(call, position))
        return attribute_integers(call, attribute);
    return call_known_integers(call, position, format(call->cx, "the %s", attribute));
}

Integers call_known_sizes(const Call *call, int position, const char *role)
{
    Node *list = call_input(call, position);
    int64_t count = type_count(list->type);
    if (count > ANY_COUNT || type_varies(list->type))
        refuse_input(call, position, "be a short list of fixed length");
    Size *items = NEW_ARRAY(call->cx, Size, count);
    for (int64_t i = 0; i < count; i++)
        items[i] = import_size(call->frame->importer->import, list, i, role);
    return (Integers){items, (int)count};
}

Size call_known_size(const Call *call, int position, const char *role)
{
    return import_size(call->frame->importer->import, call_scalar(call, position), 0, role);
}

Integers call_sizes(Call *call, const char *attribute, int position)
{
    if (!call_optional(call, position))
        return attribute_integers(call, attribute);
    return call_known_sizes(call, position, format(call->cx, "the %s", attribute));
}

void integers_require_count(const Call *call, Integers list, int count, const char *role)
{
    if (list.items && list.count != count)
        graph_fail(call->g, "'%s' has %d entries, but should have %d", role, list.count, count);
}

AxisSet integers_as_axes(const Call *call, Integers axes, int rank)
{
    AxisSet set = 0;
    for (int i = 0; i < axes.count; i++) {
        int axis = checked_axis(call->g, axes.items[i], rank);
        if (set >> axis & 1)
            graph_fail(call->g, "axis %d is named twice", axis);
        set |= 1U << axis;
    }
    return set;
}

int integers_axis_at(const Call *call, Integers axes, int i, int rank)
{
    (void)integers_as_axes(call, axes, rank);
    return checked_axis(call->g, axes.items ? axes.items[i] : i, rank);
}

Type integers_as_shape(const Call *call, Integers sizes, DType dtype)
{
    return type_checked(call->cx, call->g->origin, dtype, sizes.count, sizes.items);
}
