/* Operators that run a subgraph at most once. */
#include "import/tflite/variable.h"
#include "op/checked.h"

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

static Binding *call_branch(const Step *step, int field, Node *condition)
{
    Node *outer = guard_enter(step->g, condition);
    Binding *results = call(step, field, 1);
    guard_leave(step->g, outer);
    return results;
}

static Node *bind_results(Step *step, const Binding *results)
{
    for (int i = 0; i < step->source->outputs.count; i++)
        step_bind_output(step, i, results[i]);
    return NULL;
}

static Node *either(Graph *g, Node *condition, Node *if_true, Node *if_false)
{
    if (if_true == if_false)
        return if_true;
    if (!if_true || !if_false || !type_equal(if_true->type, if_false->type))
        graph_fail(g, "its branches give values of different types or shapes\n"
                      "  help: shapes must be static; pad both results to one size");
    return build_select(g, condition, if_true, if_false);
}

/* Both branches are computed, and each result and variable is then chosen from one of them. */
static Node *convert_if(Step *step)
{
    enum { THEN, ELSE };
    Graph *g = step->g;
    Translation *translation = step->frame->translation;
    Node *condition = build_reshape(g, step_input(step, 0), type_scalar(DTYPE_BOOL));
    if (constant_of(condition))
        return bind_results(step, call(step, constant_equals(condition, 0) ? ELSE : THEN, 1));

    Snapshot before = variables_save(translation);
    Binding *results = call_branch(step, THEN, condition);
    Snapshot after_then = variables_save(translation);
    variables_restore(translation, before);
    const Binding *others = call_branch(step, ELSE, build_unary(g, SCALAR_NOT, condition));
    for (int i = 0; i < translation->variables.count; i++) {
        Variable *variable = translation->variables.items[i];
        Node *assigned = variables_saved(translation, after_then, i);
        variable->value = either(g, condition, assigned, variable->value);
    }
    for (int i = 0; i < step->source->outputs.count; i++) {
        if (results[i].variable != others[i].variable)
            step_refuse_option(step, "choosing a variable at run time");
        results[i].node = either(g, condition, results[i].node, others[i].node);
    }
    return bind_results(step, results);
}

static Node *convert_composite(Step *step)
{
    enum { DECOMPOSITION = 1 };
    return bind_results(step, call(step, DECOMPOSITION, 0));
}

const Builtin tflite_branches[] = {
    {"IF", convert_if, 0, OPTIONS_IF, "both branches are computed"},
    {"STABLEHLO_COMPOSITE", convert_composite, 0, OPTIONS_COMPOSITE, "as its decomposition"},
    {0},
};
