#include "import/tflite/tflite.h"

#include <string.h>

#include "import/tflite/external.h"
#include "import/tflite/quantized.h"
#include "import/tflite/signature.h"
#include "import/tflite/support.h"
#include "import/tflite/variable.h"

bool tflite_recognize(Bytes model)
{
    return model.size >= 8 && memcmp(model.data + 4, "TFL3", 4) == 0;
}

static Quantization port_quantization(Context *cx, const ModelTensor *tensor)
{
    if (tensor->scales.count != 1 || dtype_is_float(model_tensor_dtype(cx, tensor)) ||
        flat_item(tensor->scales, 0).real == 0)
        return (Quantization){0};
    Affine affine = affine_of(cx, tensor);
    return (Quantization){affine.scale, affine.zero};
}

static DeclaredInput declare_input(Context *cx, const ModelTensor *tensor)
{
    Type type = model_tensor_type(cx, tensor);
    DeclaredInput input = {.name = tensor->name,
                           .alias = tensor->alias,
                           .dtype = type.dtype,
                           .rank = type.rank,
                           .quantization = port_quantization(cx, tensor)};
    for (int axis = 0; axis < type.rank; axis++) {
        bool open = tensor->signature.count == tensor->shape.count && axis < tensor->shape.count &&
                    flat_item(tensor->signature, axis).integer < 0;
        input.dims[axis] = open ? -1 : type.dims[axis];
        if (open && axis == 0) {
            input.symbols[axis] = "batch";
            input.defaults[axis] = type.dims[axis];
        }
    }
    return input;
}

static Binding *bind_inputs(const Translation *translation, const Subgraph *subgraph)
{
    Context *cx = translation->g->cx;
    int count = subgraph->inputs.count;
    DeclaredInput *declared = NEW_ARRAY(cx, DeclaredInput, count);
    for (int i = 0; i < count; i++)
        declared[i] = declare_input(cx, &subgraph->tensors[model_index(subgraph->inputs, i)]);
    Node **nodes = import_inputs(translation->import, declared, count);
    Binding *bindings = NEW_ARRAY(cx, Binding, count);
    for (int i = 0; i < count; i++)
        bindings[i].node = import_read(translation->import, nodes[i]);
    return bindings;
}

static void add_outputs(Graph *g, const Subgraph *subgraph, const Binding *results)
{
    if (!subgraph->outputs.count)
        fail_at(g->cx, NULL, "the model has no output");
    for (int i = 0; i < subgraph->outputs.count; i++) {
        const ModelTensor *tensor = &subgraph->tensors[model_index(subgraph->outputs, i)];
        graph_add_output(g, tensor->name, results[i].node, port_quantization(g->cx, tensor));
        if (!results[i].node)
            fail_at(g->cx, model_tensor_origin(g->cx, tensor), "a variable cannot be an output");
        g->outputs.items[i].alias = tensor->alias;
    }
}

Graph *tflite_import(Context *cx, const ImportRequest *request)
{
    Translation *translation = NEW(cx, Translation);
    translation->import = import_begin(cx, request);
    translation->g = import_graph(translation->import);
    translation->model = model_read(cx, request->model);
    external_attach(translation->model, request);
    const Subgraph *first = signature_choose(translation->model, request->entry);
    support_check(translation->import, translation->model, first);

    const Binding *inputs = bind_inputs(translation, first);
    add_outputs(translation->g, first,
                subgraph_translate(translation, first, inputs, first->inputs.count));
    variables_finish(translation);
    return translation->g;
}
