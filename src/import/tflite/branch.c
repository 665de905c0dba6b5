/* Operators that run a subgraph at most once. */
#include "import/control.h"
#include "import/tflite/variable.h"
#include "op/agree.h"

/* Passes the inputs from `first` on to the subgraph that a field of the options names. */
static Binding *call(const Step *step, int field, int first)
{
    Translation *translation = step->frame->translation;
    const Subgraph *callee = model_callee(translation->model, step->source, field);
    if (callee->outputs.count != step->source->outputs.count)
        graph_fail(step->g, "it has %d outputs, but its subgraph has %d",
                   step->source->outputs.count, callee->outputs.count);
    return subgraph_translate(translation, callee, step_arguments(step, first),
                              step->source->inputs.count - first);
}

static Node *bind_results(Step *step, const Binding *results)
{
    for (int i = 0; i < step->source->outputs.count; i++)
        step_bind_output(step, i, results[i]);
    return NULL;
}

static Binding *call_side(const Step *step, bool side)
{
    enum { THEN, ELSE };
    return call(step, side ? THEN : ELSE, 1);
}

/* The arrays go by the condition's value. */
typedef struct {
    const Step *step;
    Snapshot before, after[2];
    int depth;
    Binding *results[2];
} If;

/* A side whose shapes do not fit is left in the middle. */
static void return_to_start(const If *choice)
{
    Translation *translation = choice->step->frame->translation;
    variables_restore(translation, choice->before);
    translation->depth = choice->depth;
}

static SideResults translate_side(void *owner, bool side)
{
    If *choice = owner;
    return_to_start(choice);
    choice->results[side] = call_side(choice->step, side);
    choice->after[side] = variables_save(choice->step->frame->translation);
    return (SideResults){0};
}

/* Its outputs, and then every variable. Either side may be the first to use one. */
static SideResults results_of_side(const If *choice, bool side)
{
    const Translation *translation = choice->step->frame->translation;
    int outputs = choice->step->source->outputs.count;
    int count = outputs + translation->variables.count;
    Node **nodes = NEW_ARRAY(choice->step->g->cx, Node *, count);
    for (int i = 0; choice->results[side] && i < count; i++)
        nodes[i] = i < outputs ? choice->results[side][i].node
                               : variables_saved(translation, choice->after[side], i - outputs);
    return (SideResults){nodes, count};
}

static Node *bind_joined(Step *step, const If *choice, SideResults joined)
{
    Translation *translation = step->frame->translation;
    int outputs = step->source->outputs.count;
    Binding *results = choice->results[choice->results[true] != NULL];
    for (int i = 0; i < outputs; i++) {
        if (choice->results[false] && results[i].variable != choice->results[false][i].variable)
            step_refuse_option(step, "choosing a variable at run time");
        results[i].node = joined.items[i];
    }
    for (int i = outputs; i < joined.count; i++) {
        Variable *variable = translation->variables.items[i - outputs];
        variable->value = joined.items[i] && variable->start
                              ? build_same_shape(step->g, joined.items[i], variable->start->type)
                              : joined.items[i];
    }
    return bind_results(step, results);
}

static Node *convert_if(Step *step)
{
    Translation *translation = step->frame->translation;
    Node *condition = build_reshape(step->g, step_input(step, 0), type_scalar(DTYPE_BOOL));
    if (constant_of(condition))
        return bind_results(step, call_side(step, !constant_equals(condition, 0)));

    If choice = {step, variables_save(translation), .depth = translation->depth};
    Branch both = branch_begin(step->g, condition, translate_side, &choice);
    return_to_start(&choice);
    both.sides[true].results = results_of_side(&choice, true);
    both.sides[false].results = results_of_side(&choice, false);
    bool side;
    if (!branch_can_join(&both) && import_settle_branch(translation->import, &both, &side))
        return bind_results(step, call_side(step, side));
    return bind_joined(step, &choice, branch_end(&both));
}

static Node *convert_composite(Step *step)
{
    enum { DECOMPOSITION = 1 };
    return bind_results(step, call(step, DECOMPOSITION, 0));
}

const Builtin tflite_branches[] = {
    {"IF", convert_if, 0, OPTIONS_IF, .any_size = true,
     .notes = "its branches may differ in shape, but not in rank"},
    {"STABLEHLO_COMPOSITE", convert_composite, 0, OPTIONS_COMPOSITE, .any_size = true,
     .notes = "as its decomposition"},
    {0},
};
