/* The model as a whole: its header, inputs and outputs. */
#include "import/onnx/onnx.h"

#include "import/onnx/edges.h"
#include "import/onnx/importer.h"
#include "import/onnx/ml/classes.h"
#include "import/operand_sizes.h"

static void declare_shape(Context *cx, DeclaredInput *input, const Onnx__Shape *shape)
{
    if (shape->n_dims > MAX_RANK)
        fail_at(cx, &(Origin){.kind = "input", .name = input->name},
                "it has %zu axes; the limit is %d", shape->n_dims, MAX_RANK);
    input->rank = (int)shape->n_dims;
    for (int axis = 0; axis < input->rank; axis++) {
        const Onnx__Dimension *dimension = shape->dims[axis];
        input->dims[axis] = dimension->has_size ? dimension->size : -1;
        /* Some exporters write "?" for every open size, related or not. */
        if (!dimension->has_size && dimension->symbol[0] && dimension->symbol[0] != '?')
            input->symbols[axis] = dimension->symbol;
    }
}

static DeclaredInput declare_input(Context *cx, const Onnx__Port *port)
{
    Origin origin = {.kind = "input", .name = port->name};
    if (!port->type || !port->type->tensor)
        fail_at(cx, &origin, "it has no type\n  help: export the model again");
    const Onnx__TensorType *type = port->type->tensor;
    DeclaredInput input = {
        .name = port->name, .dtype = onnx_dtype(cx, &origin, type->element), .rank = -1};
    if (type->shape)
        declare_shape(cx, &input, type->shape);
    return input;
}

/* Older files list their weights as inputs too. Those stay weights unless --const names them. */
static void define_inputs(Frame *frame, const Onnx__Graph *graph)
{
    Importer *importer = frame->importer;
    Context *cx = importer->cx;
    Table weights = {0};
    for (size_t i = 0; i < graph->n_initializers; i++)
        table_put_named(cx, &weights, graph->initializers[i]->name, graph->initializers[i]);
    LIST(DeclaredInput) inputs = {0};
    for (size_t i = 0; i < graph->n_inputs; i++) {
        const char *name = graph->inputs[i]->name;
        if (!table_get_named(&weights, name) || import_given_constant(importer->import, name))
            list_push(cx, &inputs, declare_input(cx, graph->inputs[i]));
    }
    Node **nodes = import_inputs(importer->import, inputs.items, inputs.count);
    importer->g->origin = NULL;
    for (int i = 0; i < inputs.count; i++)
        frame_define(frame, inputs.items[i].name, nodes[i]);
}

static void add_output(const Frame *frame, const Onnx__Port *port, Node *value)
{
    Graph *g = frame->importer->g;
    edge_require_tensor(g->cx, port, value);
    const Classes *classes = frame_classes(frame, port->name);
    DType declared;
    int64_t element = port->type && port->type->tensor ? port->type->tensor->element : 0;
    if (element == ELEMENT_STRING
            ? !classes || !classes->are_indexed
            : onnx_element_type(element, &declared) && declared != value->type.dtype)
        fail_at(g->cx, &(Origin){.kind = "output", .name = port->name},
                "it is declared as %s, but the model computes %s\n"
                "  help: check the model with onnx.checker.check_model(model, full_check=True)",
                onnx_element_name(g->cx, element), type_text(g->cx, value->type));
    graph_add_output(g, port->name, value, (Quantization){0});
    g->outputs.items[g->outputs.count - 1].classes = classes;
}

static const Onnx__Model *read_model(Context *cx, Bytes bytes)
{
    const Onnx__Model *model = onnx_decode(cx, NULL, &onnx__model__descriptor, bytes, "model");
    /* Opsets came with version 3 of the format, and are written after the graph. */
    if (!model->graph || !model->graph->n_outputs || (model->ir_version >= 3 && !model->n_opsets))
        fail_at(cx, NULL,
                "this is no complete ONNX model: it has no %s\n"
                "  help: export or download the file again",
                !model->graph             ? "graph"
                : model->graph->n_outputs ? "opset"
                                          : "outputs");
    if (model->graph->n_nodes > MAX_NODES)
        fail_at(cx, NULL, "the model is too large; the limit is %d nodes", MAX_NODES);
    return model;
}

/* A survey ends at the inputs, but a caller that keeps the model's files needs these too. */
static void open_data_files(Importer *importer, const Onnx__Graph *graph)
{
    for (size_t i = 0; i < graph->n_initializers; i++) {
        const Onnx__Tensor *stored = graph->initializers[i];
        if (stored->n_external)
            onnx_tensor(&importer->reader, &(Origin){.kind = "tensor", .name = stored->name},
                        stored);
    }
}

Graph *onnx_import(Context *cx, const ImportRequest *request)
{
    const Onnx__Model *model = read_model(cx, request->model);
    Importer importer = {.cx = cx,
                         .import = import_begin(cx, request),
                         .model = model,
                         .reader = {.cx = cx, .request = request},
                         .operators = onnx_translations(cx)};
    importer.g = import_graph(importer.import);
    for (size_t i = 0; i < model->n_functions; i++)
        onnx_add_function(&importer, model->functions[i]);
    Frame frame = {.importer = &importer,
                   .opset = onnx_opset(cx, model->opsets, model->n_opsets, 1)};
    onnx_survey(&importer);
    if (request->survey)
        open_data_files(&importer, model->graph);

    define_inputs(&frame, model->graph);
    Values outputs = frame_import_graph(&frame, model->graph);
    for (int i = 0; i < outputs.count; i++)
        add_output(&frame, model->graph->outputs[i], outputs.items[i]);
    import_require_bounds_used(importer.import);
    return importer.g;
}
