#include "import/tflite/variable.h"

#include <inttypes.h>
#include <string.h>

#include "graph/fold.h"
#include "import/tflite/quantized.h"
#include "op/agree.h"

static Variable *find_variable(Translation *translation, const char *key, const char *name)
{
    Context *cx = translation->g->cx;
    Variable *variable = table_get_named(&translation->variables_by_key, key);
    if (!variable) {
        variable = NEW(cx, Variable);
        variable->name = name;
        variable->key = key;
        table_put_named(cx, &translation->variables_by_key, key, variable);
        list_push(cx, &translation->variables, variable);
    }
    return variable;
}

static void start_with(Graph *g, Variable *variable, Node *initial)
{
    variable->start = variable->value = build_state(g, variable->name, initial);
    g->states.items[g->states.count - 1].key = variable->key;
}

/* A reset fills a variable tensor with zero bytes, or an int8 one with its zero point. */
Variable *variable_of_tensor(Translation *translation, const ModelTensor *tensor)
{
    Graph *g = translation->g;
    const char *key = format(g->cx, "tensor %" PRId64, tensor->number);
    Variable *variable = find_variable(translation, key, tensor->name);
    if (!variable->start) {
        Type type = model_tensor_type(g->cx, tensor);
        bool shifted = type.dtype == DTYPE_INT8 && tensor->scales.count;
        Value zero = {.integer = shifted ? affine_of(g->cx, tensor).zero : 0};
        start_with(g, variable, build_filled(g, type, zero));
    }
    return variable;
}

Variable *variable_of_input(const Step *step, int position, Type shape)
{
    Graph *g = step->g;
    const ModelTensor *tensor = step_input_tensor(step, position);
    if (!tensor->is_variable)
        graph_fail(g, "input %d holds its state, so it must be a variable tensor", position);
    Variable *variable = variable_of_tensor(step->frame->translation, tensor);
    Type held = variable->value->type;
    graph_require_equal(g, type_count(held), type_elements(g->cx, shape),
                        format(g->cx,
                               "its state is %s, but its input and weights need %s; keep the batch "
                               "size that the model was converted with",
                               type_text(g->cx, held), type_text(g->cx, shape)));
    return variable;
}

Variable *variable_of_operator(const Step *step, const char *role, Node *initial)
{
    Graph *g = step->g;
    const ModelTensor *result = step_output_tensor(step, 0);
    const char *key = format(g->cx, "%s of %" PRId64, role, result->number);
    const char *name = format(g->cx, "%s/%s", result->name, role);
    Variable *variable = find_variable(step->frame->translation, key, name);
    if (!variable->start)
        start_with(g, variable, initial);
    if (!type_equal(variable->value->type, initial->type))
        graph_fail(g, "it keeps state, so its input must have the same shape in every call");
    return variable;
}

Snapshot variables_save(const Translation *translation)
{
    int count = translation->variables.count;
    Snapshot snapshot = {count, NEW_ARRAY(translation->g->cx, Node *, count)};
    for (int i = 0; i < count; i++)
        snapshot.values[i] = translation->variables.items[i]->value;
    return snapshot;
}

Node *variables_saved(const Translation *translation, Snapshot snapshot, int position)
{
    Node *saved = position < snapshot.count ? snapshot.values[position] : NULL;
    return saved ? saved : translation->variables.items[position]->start;
}

void variables_restore(const Translation *translation, Snapshot snapshot)
{
    for (int i = 0; i < translation->variables.count; i++)
        translation->variables.items[i]->value = variables_saved(translation, snapshot, i);
}

void variables_finish(const Translation *translation)
{
    for (int i = 0; i < translation->variables.count; i++) {
        const Variable *variable = translation->variables.items[i];
        if (variable->start && variable->start->op == &op_state)
            translation->g->states.items[leaf_position(variable->start)].next = variable->value;
    }
}

static Node *convert_handle(Step *step)
{
    enum { CONTAINER, SHARED_NAME };
    const char *container = flat_string(step->source->options, CONTAINER);
    const char *name = flat_string(step->source->options, SHARED_NAME);
    const char *key = format(step->g->cx, "%zu %s%s", strlen(container), container, name);
    Variable *variable = find_variable(step->frame->translation, key, name);
    step_bind_output(step, 0, (Binding){.variable = variable});
    return NULL;
}

/* One that nothing has initialised starts as zeros of the type that it is first used with. */
static Variable *handled_variable(const Step *step, Type type)
{
    Variable *variable = step_input_binding(step, 0)->variable;
    if (!variable)
        graph_fail(step->g, "input 0 is not a variable's handle");
    if (!variable->value)
        import_require_fixed(step->g, type);
    if (!variable->value && !step->frame->translation->initializing)
        start_with(step->g, variable, build_filled(step->g, type, (Value){.integer = 0}));
    return variable;
}

static Node *convert_read(Step *step)
{
    Type declared = model_tensor_type(step->g->cx, step_output_tensor(step, 0));
    const Variable *variable = handled_variable(step, declared);
    if (!variable->value)
        graph_fail(step->g, "it reads a variable before that is initialised");
    return variable->value;
}

static Node *convert_assign(Step *step)
{
    Graph *g = step->g;
    Node *value = step_input(step, 1);
    Variable *variable = handled_variable(step, value->type);
    if (variable->value)
        value = build_same_shape(g, value, variable->value->type);
    if (variable->value && !type_equal(variable->value->type, value->type))
        graph_fail(g,
                   "variable '%s' changes from %s to %s\n"
                   "  help: give it its final size from the start",
                   printable(g->cx, variable->name), type_text(g->cx, variable->value->type),
                   type_text(g->cx, value->type));
    variable->value = value;
    return NULL;
}

static bool assigns_outside(const Model *model, const Subgraph *initializer)
{
    for (int i = 0; i < model->subgraph_count; i++) {
        const Subgraph *subgraph = &model->subgraphs[i];
        for (int j = 0; subgraph != initializer && j < subgraph->operator_count; j++) {
            const Builtin *builtin = builtin_find(&subgraph->operators[j]);
            if (builtin && builtin->convert == convert_assign)
                return true;
        }
    }
    return false;
}

/* The subgraph runs at compile time, and what it assigns is what a reset restores. If nothing else
 * ever assigns, the variables are constants and the model has no state. */
static Node *convert_call_once(Step *step)
{
    Graph *g = step->g;
    Translation *translation = step->frame->translation;
    for (int i = 0; i < translation->variables.count; i++)
        if (translation->variables.items[i]->value)
            step_refuse_option(step, "initialising after a variable has been used");
    if (translation->depth != 1)
        step_refuse_option(step, "initialising from inside a subgraph");
    const Subgraph *initializer = model_callee(translation->model, step->source, 0);
    translation->initializing = true;
    subgraph_translate(translation, initializer, NULL, 0);
    translation->initializing = false;

    bool changes = assigns_outside(translation->model, initializer);
    for (int i = 0; i < translation->variables.count; i++) {
        Variable *variable = translation->variables.items[i];
        if (!variable->value)
            continue;
        const Tensor *initial = fold_deeply(g, variable->value, NULL);
        if (!initial)
            step_refuse_option(step, "a first value that is computed from state or in a loop");
        variable->start = variable->value = build_constant(g, *initial);
        if (changes)
            start_with(g, variable, variable->start);
    }
    return NULL;
}

enum { OPTIONS_VAR_HANDLE = OPTIONS(111, 2) };

const Builtin tflite_variables[] = {
    {"VAR_HANDLE", convert_handle, 0, OPTIONS_VAR_HANDLE, .any_size = true},
    {"READ_VARIABLE", convert_read, 0, NO_OPTIONS, .any_size = true},
    {"ASSIGN_VARIABLE", convert_assign, 0, NO_OPTIONS, .any_size = true,
     .notes = "the shape stays the same"},
    {"CALL_ONCE", convert_call_once, 0, OPTIONS_CALL_ONCE, .any_size = true,
     .notes = "runs at compile time"},
    {0},
};
