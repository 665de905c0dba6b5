/* Finds everything in a model that cannot be compiled, so that the user hears of it all at once. */
#include <string.h>

#include "import/onnx/edges.h"
#include "import/onnx/ml/classes.h"
#include "import/onnx/refusal.h"

typedef struct {
    Importer *importer;
    /* A first look skips what the import may yet get around: branches that are never taken. It
     * notes nothing. */
    bool thorough;
    bool found;
    Table seen_functions;
} Survey;

static void note(Survey *survey, const Origin *origin, const char *reason, const char *remedy)
{
    Importer *importer = survey->importer;
    survey->found = true;
    if (survey->thorough)
        import_note_unsupported(importer->import, duplicate(importer->cx, origin, sizeof *origin),
                                reason, remedy);
}

static void survey_element(Survey *survey, const Origin *origin, int64_t element)
{
    Context *cx = survey->importer->cx;
    DType dtype;
    if (element && !onnx_element_type(element, &dtype))
        note(survey, origin,
             format(cx, "the element type %s is not supported", onnx_element_name(cx, element)),
             onnx_element_remedy(element));
}

static void survey_ports(Survey *survey, const char *kind, Onnx__Port *const *ports, size_t count,
                         int depth)
{
    for (size_t i = 0; i < count; i++) {
        Origin origin = {.kind = kind, .name = ports[i]->name};
        const Onnx__PortType *type = ports[i]->type;
        if (type && type->tensor)
            survey_element(survey, &origin, type->tensor->element);
        EdgeRefusal refusal = edge_refusal(type, strcmp(kind, "input") == 0);
        if (depth == 0 && refusal.reason)
            note(survey, &origin, refusal.reason, refusal.remedy);
    }
}

/* Whether it holds the names of classes, or the scores that a ZipMap gives those names. */
static bool is_about_classes(const Onnx__Graph *graph, const Onnx__Port *output)
{
    if (output->type && output->type->tensor)
        return output->type->tensor->element == ELEMENT_STRING;
    return is_zipped_output(graph, output->name);
}

static void survey_graph(Survey *survey, const Onnx__Graph *graph, int depth);
static void survey_node(Survey *survey, const Onnx__Node *node, int depth);

static void survey_function(Survey *survey, const Onnx__Function *function, int depth)
{
    /* The import refuses deeper nesting. */
    if (depth > MAX_NESTING || table_get(&survey->seen_functions, &function, sizeof function))
        return;
    table_put(survey->importer->cx, &survey->seen_functions, &function, sizeof function, survey);
    onnx_require_known_opsets(survey->importer, function);
    for (size_t i = 0; i < function->n_nodes; i++)
        survey_node(survey, function->nodes[i], depth);
}

static void survey_node(Survey *survey, const Onnx__Node *node, int depth)
{
    Importer *importer = survey->importer;
    const Origin *origin = onnx_node_origin(importer->cx, node);
    const Onnx__Function *function = onnx_function_of(importer, node);
    const Translation *translation = table_get_named(&importer->operators, origin->operator_name);
    if (import_definition(importer->import, origin->operator_name))
        return;
    if (function) {
        survey_function(survey, function, depth + 1);
    } else if (!translation) {
        OperatorRefusal refusal = onnx_refusal_of(origin->operator_name);
        const char *remedy = refusal.remedy;
        if (refusal.suits_script)
            remedy = definition_remedy(importer->cx, remedy, origin->operator_name);
        note(survey, origin, refusal.reason, remedy);
    }
    if (!survey->thorough && strcmp(origin->operator_name, "If") == 0)
        return;
    for (size_t i = 0; i < node->n_attributes; i++) {
        const Onnx__Attribute *attribute = node->attributes[i];
        if (attribute->tensor)
            survey_element(survey, origin, attribute->tensor->element);
        if (attribute->has_graph)
            survey_graph(survey, onnx_subgraph(importer->cx, origin, attribute, depth + 1),
                         depth + 1);
    }
}

static void survey_graph(Survey *survey, const Onnx__Graph *graph, int depth)
{
    survey_ports(survey, "input", graph->inputs, graph->n_inputs, depth);
    /* Weights of one type make one line. */
    for (size_t i = 0; i < graph->n_initializers; i++) {
        Origin origin = {
            .kind = "tensor", .name = graph->initializers[i]->name, .operator_name = "initializer"};
        if (depth || graph->initializers[i]->element != ELEMENT_STRING)
            survey_element(survey, &origin, graph->initializers[i]->element);
    }
    for (size_t i = 0; i < graph->n_nodes; i++)
        survey_node(survey, graph->nodes[i], depth);
    for (size_t i = 0; i < graph->n_outputs; i++)
        if (depth || !is_about_classes(graph, graph->outputs[i]))
            survey_ports(survey, "output", &graph->outputs[i], 1, depth);
}

void onnx_survey(Importer *importer)
{
    Survey survey = {.importer = importer};
    onnx_require_known_opsets(importer, NULL);
    survey_graph(&survey, importer->model->graph, 0);
    if (survey.found)
        onnx_refuse_unsupported(importer);
}

void onnx_refuse_unsupported(Importer *importer)
{
    survey_graph(&(Survey){.importer = importer, .thorough = true}, importer->model->graph, 0);
    import_refuse_unsupported(importer->import);
    graph_fail(importer->g, "this operator is not supported");
}
