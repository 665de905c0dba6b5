/* The model as a whole: its weights, inputs and outputs. */
#include "import/relay/relay.h"

#include <string.h>

#include "import/relay/call.h"

typedef LIST(DeclaredInput) DeclaredInputs;

typedef struct {
    Evaluator evaluator;
    const ImportRequest *request;
} Job;

/* A module printed before type inference may leave a parameter's type to the user. */
static DType given_dtype(const ImportRequest *request, const char *name)
{
    for (int i = 0; i < request->inputs.count; i++) {
        const GivenInput *given = &request->inputs.items[i];
        if (given->kind != GIVEN_SHAPE && given->name && strcmp(given->name, name) == 0)
            return given->tensor.type.dtype;
    }
    return DTYPE_FLOAT32;
}

/* A tuple is one input for each field: state.0, state.1. */
static void declare_inputs(Job *job, DeclaredInputs *inputs, const char *name,
                           const Annotation *type)
{
    Context *cx = job->evaluator.cx;
    if (!type) {
        list_push(
            cx, inputs,
            (DeclaredInput){.name = name, .dtype = given_dtype(job->request, name), .rank = -1});
    } else if (type->is_function) {
        source_fail(job->evaluator.source, type->at, "a model's input cannot be a function");
    } else if (type->is_tuple) {
        for (int i = 0; i < type->fields.count; i++)
            declare_inputs(job, inputs, format(cx, "%s.%d", name, i), type->fields.items[i]);
    } else {
        DeclaredInput input = {
            .name = name, .dtype = type->tensor.dtype, .rank = type->tensor.rank};
        memcpy(input.dims, type->tensor.dims, sizeof input.dims);
        list_push(cx, inputs, input);
    }
}

static const Object *take_inputs(Evaluator *evaluator, Node ***next, const Annotation *type)
{
    if (!type || !type->is_tuple)
        return object_of_tensor(evaluator, *(*next)++);
    const Object **fields = NEW_ARRAY(evaluator->cx, const Object *, type->fields.count);
    for (int i = 0; i < type->fields.count; i++)
        fields[i] = take_inputs(evaluator, next, type->fields.items[i]);
    evaluator->at = type->at;
    return object_of_fields(evaluator, fields, type->fields.count);
}

/* Fills in the arguments that --params holds, unless --const overrides them. */
static void bind_weights(Job *job, const Object **arguments)
{
    Evaluator *evaluator = &job->evaluator;
    const ImportRequest *request = job->request;
    Table weights = relay_read_params(evaluator->cx, request->params_path, request->params);
    Variables parameters = evaluator->program.entry->parameters;
    bool any = !weights.count;
    for (int i = 0; i < parameters.count; i++) {
        const char *name = parameters.items[i]->name;
        const Tensor *weight = table_get_named(&weights, name);
        any = any || weight;
        if (weight && !import_given_constant(evaluator->import, name))
            arguments[i] = object_of_tensor(evaluator, build_constant(evaluator->g, *weight));
    }
    if (!any)
        fail_at(evaluator->cx, NULL,
                "no tensor in %s is named after a parameter of the model\n"
                "  help: save the parameters that came with the module; relay.build renames them",
                printable(evaluator->cx, request->params_path));
}

static void require_fixed(Context *cx, const Node *input)
{
    if (type_varies(input->type))
        fail_at(cx, input->origin,
                "the sizes of a Relay model cannot vary, but it is given %s\n"
                "  help: give each size as one number with --shape",
                type_text(cx, input->type));
}

static const Object **make_arguments(Job *job)
{
    Evaluator *evaluator = &job->evaluator;
    Variables parameters = evaluator->program.entry->parameters;
    const Object **arguments = NEW_ARRAY(evaluator->cx, const Object *, parameters.count);
    if (job->request->params_path)
        bind_weights(job, arguments);
    DeclaredInputs inputs = {0};
    for (int i = 0; i < parameters.count; i++)
        if (!arguments[i])
            declare_inputs(job, &inputs, parameters.items[i]->name, parameters.items[i]->type);
    Node **next = import_inputs(evaluator->import, inputs.items, inputs.count);
    for (int i = 0; i < inputs.count; i++)
        require_fixed(evaluator->cx, next[i]);
    for (int i = 0; i < parameters.count; i++)
        if (!arguments[i])
            arguments[i] = take_inputs(evaluator, &next, parameters.items[i]->type);
    return arguments;
}

/* An output is named after the variable that the text returns, if it returns one. */
static void add_outputs(Evaluator *evaluator, const Object *value, const Term *term,
                        const char *name)
{
    while (term && term->kind == TERM_BLOCK)
        term = term->operands.items[0];
    if (term && term->kind == TERM_VARIABLE)
        name = term->variable->name;
    if (value->function)
        source_fail(evaluator->source, evaluator->program.entry->at,
                    "the model returns a function, and only tensors can be outputs");
    if (value->tensor)
        graph_add_output(evaluator->g, name, value->tensor,
                         relay_quantization(evaluator, value->tensor));
    for (int i = 0; i < value->field_count; i++)
        add_outputs(evaluator, value->fields[i],
                    term && term->kind == TERM_TUPLE ? term->operands.items[i] : NULL,
                    format(evaluator->cx, "%s.%d", name, i));
}

static void import_program(Context *cx, void *data)
{
    (void)cx;
    Job *job = data;
    Evaluator *evaluator = &job->evaluator;
    const Function *entry = evaluator->program.entry;
    Graph *g = evaluator->g;
    add_outputs(evaluator, relay_evaluate(evaluator, make_arguments(job)), entry->body, "output");
    if (!g->outputs.count)
        source_fail(evaluator->source, entry->at, "the model returns no tensor");
    for (int i = 0; i < g->inputs.count; i++)
        g->inputs.items[i].quantization = relay_quantization(evaluator, g->inputs.items[i].node);
}

/* Only the metadata names a version. Failing that, some text was never printed before 0.8. */
static Era settled_era(const Evaluator *evaluator)
{
    static const char *const later_marks[] = {
        "transpose_a=", "transpose_b=", " span=", "float32] /* ty="};
    const char *version = relay_tvm_version(evaluator->metadata);
    if (strncmp(version, "0.7", 3) == 0)
        return TVM_0_7;
    if (evaluator->program.era)
        return evaluator->program.era;
    bool is_later = version[0] && strncmp(version, "0.8.dev", 7) != 0;
    for (int i = 0; i < COUNT(later_marks) && !is_later; i++)
        is_later = strstr(evaluator->source->text, later_marks[i]);
    return is_later ? TVM_LATER : TVM_UNKNOWN;
}

Graph *relay_import(Context *cx, const ImportRequest *request)
{
    Job job = {.request = request};
    Evaluator *evaluator = &job.evaluator;
    *evaluator = (Evaluator){.cx = cx, .import = import_begin(cx, request)};
    evaluator->g = import_graph(evaluator->import);
    evaluator->source = source_open(cx, cx->subject, request->model);
    evaluator->program = relay_parse(evaluator->source);
    if (evaluator->program.metadata)
        evaluator->metadata = relay_read_metadata(evaluator->source, evaluator->program.metadata);
    evaluator->program.era = settled_era(evaluator);
    source_locate_failures(evaluator->source, &evaluator->at, import_program, &job);
    return evaluator->g;
}
