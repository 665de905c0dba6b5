#include "import/tflite/support.h"

#include <string.h>

#include "import/tflite/complex.h"
#include "import/tflite/quantized.h"

typedef struct {
    Context *cx;
    Import *import;
    const Model *model;
    bool *reached;
    LIST(const Subgraph *) pending;
    Table checked_scales;
} Survey;

typedef struct {
    const char *prefix; /* of the operator's name */
    const char *reason, *remedy;
} Refusal;

static const char CUT_BEFORE[] = "end the model before it, and do this step in your own code";
static const char REWRITE[] = "rewrite it with those in docs/operators.md";
static const char TEXT_AS_NUMBERS[] =
    "turn text into numbers in your own code, and give the model those";

/* The first row that matches counts. */
static const Refusal builtin_refusals[] = {
    {"HASHTABLE", "lookup tables are not supported",
     "look the keys up in your own code, and give the model their values"},
    {"SKIP_GRAM", "strings are not supported", TEXT_AS_NUMBERS},
    {"LSH_PROJECTION", "hashing is not supported",
     "compute the projection in your own code, and give the model its result"},
    {"EMBEDDING_LOOKUP_SPARSE", "this operator is not supported",
     "use tf.gather and tf.math.unsorted_segment_sum instead"},
    {"DELEGATE", "the model is already prepared for an accelerator",
     "use the file from before that"},
    {"STABLEHLO_CUSTOM_CALL", "it calls code outside the model", REWRITE},
    {"STABLEHLO", "LiteRT has no kernel for it either",
     "convert with OpsSet.TFLITE_BUILTINS; if it remains, rewrite it with those in "
     "docs/operators.md"},
    {"", "this operator is not supported", REWRITE},
};

static const Refusal custom_refusals[] = {
    {"FlexTensorList", "the size of its list is not fixed",
     "give the model a fixed batch size and sequence length before converting it"},
    {"TensorList", "the size of its list is not fixed",
     "give the model a fixed batch size and sequence length before converting it"},
    {"Flex", "it is a full TensorFlow operator, not a TensorFlow Lite one",
     "convert without SELECT_TF_OPS, replacing the layers that need it"},
    {"TFLite_Detection_PostProcess", "custom operators are not supported", CUT_BEFORE},
    {"edgetpu", "the model is already compiled for an Edge TPU", "use the file from before that"},
    {"ethos-u", "the model is already compiled for an Ethos-U", "use the file from before that"},
    {"NumericVerify", "it only compares a quantised model with its float one",
     "use the quantised model, not the quantisation debugger's"},
    {"DISPATCH_OP", "the model is already compiled for an NPU", "use the file from before that"},
    {"", "custom operators are not supported", REWRITE},
};

static void note_operator(Import *import, const Origin *origin, bool custom)
{
    const Refusal *row = custom ? custom_refusals : builtin_refusals;
    while (strncmp(origin->operator_name, row->prefix, strlen(row->prefix)) != 0)
        row++;
    const char *remedy = row->remedy;
    if (row->remedy == REWRITE || row->remedy == CUT_BEFORE || strcmp(row->prefix, "Flex") == 0)
        remedy = definition_remedy(import_graph(import)->cx, remedy, origin->operator_name);
    import_note_unsupported(import, origin, row->reason, remedy);
}

static Refusal tensor_refusal(const ModelTensor *tensor)
{
    DType dtype;
    if (tensor->element == ELEMENT_STRING)
        return (Refusal){NULL, "strings are not supported", TEXT_AS_NUMBERS};
    if (tensor->element == ELEMENT_VARIANT)
        return (Refusal){NULL, "lists of tensors are not supported", custom_refusals[0].remedy};
    if (tensor->element != ELEMENT_RESOURCE && !model_element_dtype(tensor->element, &dtype))
        return (Refusal){NULL, "its elements are of an unknown type",
                         "keep to the types in docs/tflite.md"};
    if (tensor->sparsity.at && model_narrow_bits(tensor))
        return (Refusal){NULL, "sparse weights of fewer than 8 bits are not supported",
                         "convert without Optimize.EXPERIMENTAL_SPARSITY"};
    if (tensor->has_other_quantization || (tensor->blockwise && !tensor->data.size))
        return (Refusal){NULL, "this kind of quantisation is not supported",
                         "quantise by tensor or by channel, or weights by blocks"};
    return (Refusal){0};
}

/* Tensors may share their list of scales, and each list is read once. */
static void check_scales(Survey *survey, const ModelTensor *tensor)
{
    uintptr_t address = (uintptr_t)tensor->scales.data;
    if (!tensor->scales.count || table_get(&survey->checked_scales, &address, sizeof address))
        return;
    affine_check_scales(survey->cx, tensor);
    table_put(survey->cx, &survey->checked_scales, &address, sizeof address, survey);
}

/* Tensors are reported at `origin`, or under their own names if that is NULL. */
static bool note_tensors(Survey *survey, const Subgraph *subgraph, FlatVector list,
                         const Origin *origin)
{
    for (int i = 0; i < list.count; i++) {
        if (model_index(list, i) == NO_TENSOR)
            continue;
        const ModelTensor *tensor = &subgraph->tensors[model_index(list, i)];
        Refusal refusal = tensor_refusal(tensor);
        if (!refusal.reason) {
            check_scales(survey, tensor);
            continue;
        }
        import_note_unsupported(survey->import,
                                origin ? origin : model_tensor_origin(survey->cx, tensor),
                                refusal.reason, refusal.remedy);
        if (origin)
            return true;
    }
    return false;
}

static void reach(Survey *survey, const Subgraph *callee)
{
    bool *reached = &survey->reached[callee - survey->model->subgraphs];
    if (!*reached)
        list_push(survey->cx, &survey->pending, callee);
    *reached = true;
}

static void reach_callees(Survey *survey, const ModelOperator *caller, int options)
{
    const Model *model = survey->model;
    if (options == OPTIONS_IF || options == OPTIONS_WHILE || options == OPTIONS_CALL_ONCE)
        reach(survey, model_callee(model, caller, 0));
    if (options == OPTIONS_IF || options == OPTIONS_WHILE || options == OPTIONS_COMPOSITE)
        reach(survey, model_callee(model, caller, 1));
    if (options != OPTIONS_CASE)
        return;
    FlatVector branches = flat_vector(caller->options, 0, DTYPE_INT32);
    for (int i = 0; i < branches.count; i++)
        reach(survey, model_callee_at(model, model_index(branches, i)));
}

static void check_operator(Survey *survey, const Subgraph *subgraph, const ModelOperator *source)
{
    const Origin *origin = step_origin(survey->cx, subgraph, source, 0);
    const Builtin *builtin = builtin_find(source);
    bool is_defined = import_definition(survey->import, origin->operator_name);
    if (!builtin && !is_defined) {
        note_operator(survey->import, origin, source->code == BUILTIN_CUSTOM);
        return;
    }
    if (!note_tensors(survey, subgraph, source->inputs, origin))
        note_tensors(survey, subgraph, source->outputs, origin);
    if (is_defined)
        return;

    if (has_complex_tensor(subgraph, source) && !complex_converter(builtin))
        import_note_unsupported(survey->import, origin, "it is not supported for complex numbers",
                                "apply it to tf.math.real and tf.math.imag of them");
    int options = builtin->options;
    if (source->options_tag != options / MAX_OPTION_FIELDS && flat_field_count(source->options) > 0)
        fail_at(survey->cx, origin, "it has the options of another operator");
    if (flat_field_count(source->options) > options % MAX_OPTION_FIELDS)
        import_note_unsupported(survey->import, origin, "it sets an option that is not known",
                                "convert the model with TensorFlow 2.19 or earlier");
    reach_callees(survey, source, options);
}

void support_check(Import *import, const Model *model, const Subgraph *first)
{
    Context *cx = model->file.cx;
    Survey survey = {cx, import, model, .reached = NEW_ARRAY(cx, bool, model->subgraph_count)};
    note_tensors(&survey, first, first->inputs, NULL);
    list_push(cx, &survey.pending, first);
    for (int next = 0; next < survey.pending.count; next++) {
        const Subgraph *subgraph = survey.pending.items[next];
        for (int i = 0; i < subgraph->operator_count; i++)
            check_operator(&survey, subgraph, &subgraph->operators[i]);
    }
    import_refuse_unsupported(import);
}
