#include "import/tflite/subgraph.h"

#include "import/tflite/complex.h"
#include "import/tflite/defined.h"
#include "import/tflite/rows.h"
#include "import/tflite/stored.h"
#include "import/tflite/variable.h"

Binding frame_read(const Frame *frame, int index)
{
    Graph *g = frame->translation->g;
    const ModelTensor *tensor = &frame->subgraph->tensors[index];
    Binding *binding = &frame->bindings[index];
    if (binding->open_slice && !binding->node)
        binding->node = slice_of_data(binding->writer);
    if (!binding->node && !binding->variable) {
        if (tensor->is_variable)
            return (Binding){.node = variable_of_tensor(frame->translation, tensor)->value};
        binding->node = stored_constant(g, frame->subgraph, tensor);
    }
    return (Binding){.node = binding->node, .variable = binding->variable};
}

static void label_outputs(const Step *step)
{
    for (int i = 0; i < step->source->outputs.count; i++) {
        Node *node = step->frame->bindings[model_index(step->source->outputs, i)].node;
        if (!node)
            continue;
        const ModelTensor *tensor = step_output_tensor(step, i);
        graph_add_label(step->g, tensor->name, node);
        Port *label = &step->g->labels.items[step->g->labels.count - 1];
        if (dtype_is_8_bit(node->type.dtype) && tensor->scales.count == 1 &&
            tensor->zero_points.count == 1)
            label->quantization = (Quantization){flat_item(tensor->scales, 0).real,
                                                 flat_item(tensor->zero_points, 0).integer};
    }
}

static void translate_operator(Frame *frame, const ModelOperator *source)
{
    Translation *translation = frame->translation;
    Graph *g = translation->g;
    Step *step = NEW(g->cx, Step);
    *step =
        (Step){g, frame, source,
               .origin = step_origin(g->cx, frame->subgraph, source, translation->step_count++)};
    g->origin = step->origin;
    const GivenOperator *definition =
        import_definition(translation->import, g->origin->operator_name);
    step->builtin = definition ? NULL : builtin_find(source);
    if (definition || !step->builtin->any_size)
        step_require_fixed(step, 0);
    Node *result = NULL;
    if (definition)
        step_apply_definition(step, definition);
    else if (has_complex_tensor(frame->subgraph, source))
        result = complex_converter(step->builtin)(step);
    else
        result = step->builtin->convert(step);
    if (result)
        step_set_output(step, 0, result);
    for (int i = 0; i < source->outputs.count; i++)
        if (frame->bindings[model_index(source->outputs, i)].writer != step)
            graph_fail(g, "it lists %d outputs, which is too many", source->outputs.count);
    if (translation->depth == 1)
        label_outputs(step);
}

static void enter(Translation *translation, const Subgraph *subgraph, int argument_count)
{
    Graph *g = translation->g;
    if (translation->depth++ > MAX_NESTING)
        graph_fail(g, "subgraphs are nested too deeply; the limit is %d", MAX_NESTING);
    translation->work += 1 + (int64_t)subgraph->operator_count + subgraph->tensor_count;
    if (translation->work > MAX_NODES)
        graph_fail(g, "the model is too large; the limit is %d operators and tensors", MAX_NODES);
    if (argument_count != subgraph->inputs.count)
        graph_fail(g, "it passes %d values to a subgraph that takes %d", argument_count,
                   subgraph->inputs.count);
}

static void bind_argument(const Frame *frame, int index, Binding argument)
{
    Graph *g = frame->translation->g;
    const ModelTensor *tensor = &frame->subgraph->tensors[index];
    if (argument.node && argument.node->type.dtype != model_tensor_dtype(g->cx, tensor))
        graph_fail(g, "it passes %s as '%s', which has another type",
                   type_text(g->cx, argument.node->type), printable(g->cx, tensor->name));
    frame->bindings[index] = argument;
}

Binding *subgraph_translate(Translation *translation, const Subgraph *subgraph,
                            const Binding *arguments, int argument_count)
{
    Graph *g = translation->g;
    const Origin *caller = translation->depth ? g->origin : NULL;
    enter(translation, subgraph, argument_count);
    Frame *frame = NEW(g->cx, Frame);
    *frame = (Frame){translation, subgraph, NEW_ARRAY(g->cx, Binding, subgraph->tensor_count)};
    for (int i = 0; i < argument_count; i++)
        bind_argument(frame, model_index(subgraph->inputs, i), arguments[i]);
    for (int i = 0; i < subgraph->operator_count; i++)
        translate_operator(frame, &subgraph->operators[i]);

    g->origin = caller;
    Binding *results = NEW_ARRAY(g->cx, Binding, subgraph->outputs.count);
    for (int i = 0; i < subgraph->outputs.count; i++)
        results[i] = frame_read(frame, model_index(subgraph->outputs, i));
    translation->depth--;
    return results;
}
