/* Walks graphs and function bodies, and hands each node to its translation. */
#include <string.h>

#include "import/onnx/container.h"
#include "import/onnx/defined.h"
#include "import/onnx/ml/classes.h"

static const char *operator_name(Context *cx, const Onnx__Node *node)
{
    if (onnx_is_standard(node->domain))
        return node->op_type;
    return format(cx, "%s.%s", node->domain, node->op_type);
}

Origin *onnx_node_origin(Context *cx, const Onnx__Node *node)
{
    Origin origin = {.kind = "node", .name = node->name, .operator_name = operator_name(cx, node)};
    if (origin.name[0] && node->n_outputs && node->outputs[0][0])
        origin.result = node->outputs[0];
    for (size_t i = 0; i < node->n_outputs && !origin.name[0]; i++)
        origin.name = node->outputs[i];
    return duplicate(cx, &origin, sizeof origin);
}

static const char *function_key(Context *cx, const char *domain, const char *name,
                                const char *overload)
{
    return format(cx, "%s\n%s\n%s", onnx_is_standard(domain) ? "" : domain, name, overload);
}

void onnx_add_function(Importer *importer, Onnx__Function *function)
{
    Context *cx = importer->cx;
    const char *key = function_key(cx, function->domain, function->name, function->overload);
    table_put_named(cx, &importer->functions, key, function);
}

const Onnx__Function *onnx_function_of(const Importer *importer, const Onnx__Node *node)
{
    if (!importer->model->n_functions)
        return NULL;
    const char *key = function_key(importer->cx, node->domain, node->op_type, node->overload);
    return table_get_named(&importer->functions, key);
}

static void require_depth(Context *cx, const Origin *origin, int depth)
{
    if (depth > MAX_NESTING)
        fail_at(cx, origin, "graphs and functions are nested too deeply; the limit is %d",
                MAX_NESTING);
}

const Onnx__Graph *onnx_subgraph(Context *cx, const Origin *origin,
                                 const Onnx__Attribute *attribute, int depth)
{
    require_depth(cx, origin, depth);
    Bytes bytes = {attribute->graph.data, attribute->graph.len};
    return onnx_decode(cx, origin, &onnx__graph__descriptor, bytes, "subgraph");
}

/* Names */

void frame_define(Frame *frame, const char *name, Node *value)
{
    Graph *g = frame->importer->g;
    if (table_get_named(&frame->values, name))
        graph_fail(g, "the tensor '%s' is defined twice\n  help: give each tensor its own name",
                   printable(g->cx, name));
    table_put_named(g->cx, &frame->values, name, value);
}

/* Stands for an optional input that a function's caller left out. */
static const Node omitted;

static Node *frame_value(const Frame *frame, const char *name)
{
    Graph *g = frame->importer->g;
    for (; frame; frame = frame->outer) {
        Node *value = table_get_named(&frame->values, name);
        if (value)
            return value == &omitted ? NULL : import_read(frame->importer->import, value);
    }
    graph_fail(g,
               "nothing defines the tensor '%s' before it is used\n"
               "  help: check the model with onnx.checker.check_model",
               printable(g->cx, name));
}

static Node *frame_result(const Frame *frame, const char *name)
{
    Graph *g = frame->importer->g;
    Node *value = frame_value(frame, name);
    if (!value)
        graph_fail(g, "the result '%s' is an input that was left out", printable(g->cx, name));
    return value;
}

/* Nodes */

static void import_nodes(Frame *frame, Onnx__Node *const *nodes, size_t count);

static void inline_function(Call *call, const Onnx__Function *function)
{
    const Origin *origin = call->g->origin;
    Frame frame = {
        .importer = call->frame->importer,
        .opset = onnx_opset(call->cx, function->opsets, function->n_opsets, call->opset),
        .depth = call->frame->depth + 1,
        .arguments = call->attributes,
        .defaults = {function->defaults, function->n_defaults},
    };
    require_depth(call->cx, origin, frame.depth);
    if ((size_t)call->input_count > function->n_inputs ||
        (size_t)call->output_count > function->n_outputs)
        graph_fail(call->g, "the function has %zu inputs and %zu outputs", function->n_inputs,
                   function->n_outputs);
    for (size_t i = 0; i < function->n_inputs; i++) {
        Node *input = call_optional(call, (int)i);
        frame_define(&frame, function->inputs[i], input ? input : (Node *)&omitted);
    }
    import_nodes(&frame, function->nodes, function->n_nodes);
    call->g->origin = origin;
    for (int i = 0; i < call->output_count; i++)
        if (call_wants(call, i))
            call_set_output(call, i, frame_result(&frame, function->outputs[i]));
}

/* A fused operator rounds to 16 bits once, at its end. */
static void translate_widened(Call *call)
{
    DType dtype = call_input(call, 0)->type.dtype;
    for (int i = 0; i < call->input_count; i++)
        if (call->inputs[i])
            call->inputs[i] = build_widened(call->g, call->inputs[i]);
    call_set_output(call, 0, call->translation->translate(call));
    for (int i = 0; i < call->output_count && dtype_widened(dtype) == DTYPE_FLOAT32; i++)
        if (call->outputs[i] && call->outputs[i]->type.dtype == DTYPE_FLOAT32)
            call->outputs[i] = build_cast(call->g, call->outputs[i], dtype);
}

static void require_tensors_from(Call *call, int first)
{
    for (int i = first; i < call->input_count; i++)
        if (call->inputs[i])
            call->inputs[i] = value_require_tensor(call->g, call->inputs[i], call->node->inputs[i]);
}

static void translate(Call *call)
{
    Importer *importer = call->frame->importer;
    const Translation *translation =
        table_get_named(&importer->operators, call->g->origin->operator_name);
    if (!translation)
        onnx_refuse_unsupported(importer);
    if (call->input_count > translation->inputs)
        graph_fail(call->g, "it has %d inputs, but takes at most %d", call->input_count,
                   translation->inputs);
    require_tensors_from(call, translation->containers);
    for (int i = 0; i < call->input_count && !translation->any_size; i++)
        if (call->inputs[i])
            import_require_fixed(call->g, call->inputs[i]->type);
    onnx_check_tiny_operands(call);
    call->translation = translation;
    if (translation->widens)
        translate_widened(call);
    else
        call_set_output(call, 0, translation->translate(call));
    attributes_require_read(call);
}

static void define_outputs(Frame *frame, const Call *call)
{
    for (int i = 0; i < call->output_count; i++) {
        if (!call_wants(call, i))
            continue;
        if (!call->outputs[i])
            graph_fail(call->g, "its output %d is not supported\n  help: export it for inference",
                       i);
        frame_define(frame, call->node->outputs[i], call->outputs[i]);
        if (frame->depth == 0 && !value_is_container(call->outputs[i]))
            graph_add_label(call->g, call->node->outputs[i], call->outputs[i]);
    }
}

static void import_node(Frame *frame, const Onnx__Node *node)
{
    Importer *importer = frame->importer;
    Context *cx = importer->cx;
    Origin *origin = onnx_node_origin(cx, node);
    origin->sequence = importer->sequence++;
    importer->g->origin = origin;
    if (importer->sequence > MAX_NODES)
        graph_fail(importer->g, "the model is too large; the limit is %d nodes", MAX_NODES);
    Call call = {.cx = cx,
                 .g = importer->g,
                 .frame = frame,
                 .node = node,
                 .opset = frame->opset,
                 .inputs = NEW_ARRAY(cx, Node *, node->n_inputs),
                 .outputs = NEW_ARRAY(cx, Node *, node->n_outputs),
                 .input_count = (int)node->n_inputs,
                 .output_count = (int)node->n_outputs};
    for (int i = 0; i < call.input_count; i++)
        if (node->inputs[i][0])
            call.inputs[i] = frame_value(frame, node->inputs[i]);
    classes_pass_on(&call);
    attributes_resolve(&call);
    const Onnx__Function *function = onnx_function_of(importer, node);
    const GivenOperator *definition = import_definition(importer->import, origin->operator_name);
    if (definition)
        require_tensors_from(&call, 0);
    if (definition)
        onnx_apply_definition(&call, definition);
    else if (function)
        inline_function(&call, function);
    else
        translate(&call);
    define_outputs(frame, &call);
}

static void import_nodes(Frame *frame, Onnx__Node *const *nodes, size_t count)
{
    Onnx__Node **sorted = onnx_sorted_nodes(frame->importer->cx, nodes, count);
    for (size_t i = 0; i < count; i++)
        import_node(frame, sorted[i]);
}

/* Graphs */

static const Origin *enter_weight(Graph *g, const Onnx__Tensor *stored)
{
    Origin origin = {.kind = "tensor", .name = stored ? stored->name : ""};
    g->origin = duplicate(g->cx, &origin, sizeof origin);
    return g->origin;
}

/* A weight is only the default for an input of the same name. */
static void define_weight(Frame *frame, const char *name, Tensor value)
{
    if (!table_get_named(&frame->values, name))
        frame_define(frame, name, build_constant(frame->importer->g, value));
}

Values frame_import_graph(Frame *frame, const Onnx__Graph *graph)
{
    Graph *g = frame->importer->g;
    TensorReader *reader = &frame->importer->reader;
    const Origin *around = g->origin;
    for (size_t i = 0; i < graph->n_initializers; i++) {
        Onnx__Tensor *stored = graph->initializers[i];
        const Origin *origin = enter_weight(g, stored);
        define_weight(frame, origin->name,
                      stored->element == ELEMENT_STRING ? classes_of_weight(frame, stored)
                                                        : onnx_tensor(reader, origin, stored));
    }
    for (size_t i = 0; i < graph->n_sparse_initializers; i++) {
        const Onnx__SparseTensor *stored = graph->sparse_initializers[i];
        const Origin *origin = enter_weight(g, stored->values);
        define_weight(frame, origin->name, onnx_sparse_tensor(reader, origin, stored));
    }
    import_nodes(frame, graph->nodes, graph->n_nodes);
    g->origin = around;
    Values outputs = {0};
    for (size_t i = 0; i < graph->n_outputs; i++)
        list_push(g->cx, &outputs, frame_result(frame, graph->outputs[i]->name));
    return outputs;
}

Values frame_import_subgraph(const Frame *outer, const Onnx__Graph *graph, Values inputs)
{
    Frame frame = *outer;
    frame.outer = outer;
    frame.values = (Table){0};
    frame.depth++;
    if (graph->n_inputs < (size_t)inputs.count)
        graph_fail(outer->importer->g, "its subgraph has %zu inputs, but is given %d",
                   graph->n_inputs, inputs.count);
    for (int i = 0; i < inputs.count; i++)
        frame_define(&frame, graph->inputs[i]->name, inputs.items[i]);
    return frame_import_graph(&frame, graph);
}
