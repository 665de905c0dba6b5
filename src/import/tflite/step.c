#include "import/tflite/step.h"

#include <string.h>

#include "base/integer.h"

const Origin *step_origin(Context *cx, const Subgraph *subgraph, const ModelOperator *source,
                          int sequence)
{
    int named_after = model_index(source->outputs.count ? source->outputs : source->inputs, 0);
    Origin origin = {
        .kind = "node", .operator_name = builtin_name(cx, source), .sequence = sequence};
    origin.name =
        named_after == NO_TENSOR ? origin.operator_name : subgraph->tensors[named_after].name;
    return duplicate(cx, &origin, sizeof origin);
}

Import *step_import(const Step *step)
{
    return step->frame->translation->import;
}

bool step_is(const Step *step, const char *name)
{
    return step && step->builtin && strcmp(step->builtin->name, name) == 0;
}

bool step_has_input(const Step *step, int position)
{
    return model_index(step->source->inputs, position) != NO_TENSOR;
}

static int input_index(const Step *step, int position)
{
    if (!step_has_input(step, position))
        graph_fail(step->g, "input %d is missing", position);
    return model_index(step->source->inputs, position);
}

const ModelTensor *step_input_tensor(const Step *step, int position)
{
    return &step->frame->subgraph->tensors[input_index(step, position)];
}

const Binding *step_input_binding(const Step *step, int position)
{
    return &step->frame->bindings[input_index(step, position)];
}

Node *step_input(const Step *step, int position)
{
    Node *node = frame_read(step->frame, input_index(step, position)).node;
    if (!node)
        graph_fail(step->g, "input %d is a variable's handle, not a tensor", position);
    return node;
}

Node *step_input_of_rank(const Step *step, int position, int rank)
{
    Node *node = step_input(step, position);
    if (node->type.rank != rank)
        graph_fail(step->g, "input %d is %s, but should have %d axes", position,
                   type_text(step->g->cx, node->type), rank);
    return node;
}

Binding *step_arguments(const Step *step, int first)
{
    Binding *arguments = NEW_ARRAY(step->g->cx, Binding, step->source->inputs.count);
    for (int i = first; i < step->source->inputs.count; i++)
        arguments[i - first] = frame_read(step->frame, input_index(step, i));
    return arguments;
}

void step_require_fixed(const Step *step, int first)
{
    for (int i = first; i < step->source->inputs.count; i++)
        if (step_has_input(step, i) && step_input_binding(step, i)->node)
            import_require_fixed(step->g, step_input_binding(step, i)->node->type);
}

static KnownIntegers room_for(const Step *step, Type type, const char *role)
{
    KnownIntegers known = {.count = (int)type_count(type)};
    if (dtype_is_float(type.dtype) || type_varies(type) || known.count > COUNT(known.values))
        graph_fail(step->g, "%s cannot be %s", role, type_text(step->g->cx, type));
    return known;
}

static KnownIntegers known_integers(const Step *step, const Tensor *value, const char *role)
{
    KnownIntegers known = room_for(step, value->type, role);
    for (int i = 0; i < known.count; i++)
        known.values[i] = clamped(tensor_integer(value, i), INT32_MIN, INT32_MAX);
    return known;
}

KnownIntegers step_integers(const Step *step, int position, const char *role)
{
    const Tensor *value = import_require_value(step_import(step), step_input(step, position), role);
    return known_integers(step, value, role);
}

static KnownIntegers counted(const Step *step, KnownIntegers known, int count, const char *role)
{
    if (known.count != count)
        graph_fail(step->g, "%s should have %d elements, not %d", role, count, known.count);
    return known;
}

KnownIntegers step_exactly(const Step *step, int position, int count, const char *role)
{
    return counted(step, step_integers(step, position, role), count, role);
}

int64_t step_integer(const Step *step, int position, const char *role)
{
    return step_exactly(step, position, 1, role).values[0];
}

KnownIntegers step_sizes(const Step *step, int position, const char *role)
{
    Node *list = step_input(step, position);
    KnownIntegers sizes = room_for(step, list->type, role);
    for (int i = 0; i < sizes.count; i++) {
        Size size = import_size(step_import(step), list, i, role);
        sizes.values[i] = size_varies(size) ? size : clamped(size, INT32_MIN, INT32_MAX);
    }
    return sizes;
}

KnownIntegers step_exact_sizes(const Step *step, int position, int count, const char *role)
{
    return counted(step, step_sizes(step, position, role), count, role);
}

Size step_size(const Step *step, int position, const char *role)
{
    return step_exact_sizes(step, position, 1, role).values[0];
}

Type step_shape(const Step *step, int position, DType dtype)
{
    KnownIntegers shape = step_sizes(step, position, "the shape");
    return type_checked(step->g->cx, step->origin, dtype, shape.count, shape.values);
}

AxisSet step_axes(const Step *step, KnownIntegers axes, int rank)
{
    AxisSet set = 0;
    for (int i = 0; i < axes.count; i++)
        set |= 1U << checked_axis(step->g, axes.values[i], rank);
    return set;
}

int step_option_byte(const Step *step, int field)
{
    return (int)flat_integer(step->source->options, field, DTYPE_UINT8, 0);
}

int64_t step_option_int(const Step *step, int field)
{
    return flat_integer(step->source->options, field, DTYPE_INT32, 0);
}

float step_option_float(const Step *step, int field)
{
    return flat_float(step->source->options, field);
}

static KnownIntegers option_list(const Step *step, int field, DType dtype)
{
    FlatVector list = flat_vector(step->source->options, field, dtype);
    Tensor value = tensor_view(TYPE(dtype, list.count), list.data);
    return known_integers(step, &value, "a list of axes or sizes");
}

KnownIntegers step_option_list(const Step *step, int field)
{
    return option_list(step, field, DTYPE_INT32);
}

KnownIntegers step_option_longs(const Step *step, int field)
{
    return option_list(step, field, DTYPE_INT64);
}

void step_refuse_option(const Step *step, const char *option)
{
    graph_fail(step->g,
               "%s is not supported\n  help: build this layer from the plain forms of the "
               "operators in docs/operators.md",
               option);
}

const ModelTensor *step_output_tensor(const Step *step, int position)
{
    if (position >= step->source->outputs.count)
        graph_fail(step->g, "output %d is missing", position);
    return &step->frame->subgraph->tensors[model_index(step->source->outputs, position)];
}

DType step_output_dtype(const Step *step)
{
    return model_tensor_dtype(step->g->cx, step_output_tensor(step, 0));
}

void step_bind_output(Step *step, int position, Binding binding)
{
    Context *cx = step->g->cx;
    const ModelTensor *tensor = step_output_tensor(step, position);
    if (binding.node && binding.node->type.dtype != model_tensor_dtype(cx, tensor))
        graph_fail(step->g, "its inputs give %s, but its output is declared as %s",
                   dtype_name(binding.node->type.dtype),
                   dtype_name(model_tensor_dtype(cx, tensor)));
    if (tensor->is_variable)
        step_refuse_option(step, "writing a result into a variable tensor");
    Binding *bound = &step->frame->bindings[model_index(step->source->outputs, position)];
    if (bound->node || bound->variable || bound->open_slice)
        graph_fail(step->g, "tensor '%s' is written twice", printable(cx, tensor->name));
    /* An integer of 2 or 4 bits is held in a byte, so its operator has only saturated to that. */
    int values = 1 << model_narrow_bits(tensor);
    if (binding.node && values > 1) {
        int least = dtype_is_signed(binding.node->type.dtype) ? -values / 2 : 0;
        binding.node = build_clamp(step->g, binding.node, least, least + values - 1);
    }
    *bound = binding;
    bound->writer = step;
}

void step_set_output(Step *step, int position, Node *node)
{
    step_bind_output(step, position, (Binding){.node = node});
}
