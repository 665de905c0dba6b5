/* Operators that run a subgraph at most once. */
#include "import/control.h"
#include "import/tflite/variable.h"
#include "op/agree.h"

/* Passes the inputs from `first` on. */
static Binding *call(const Step *step, const Subgraph *callee, int first)
{
    if (callee->outputs.count != step->source->outputs.count)
        graph_fail(step->g, "it has %d outputs, but its subgraph has %d",
                   step->source->outputs.count, callee->outputs.count);
    return subgraph_translate(step->frame->translation, callee, step_arguments(step, first),
                              step->source->inputs.count - first);
}

static Node *bind_results(Step *step, const Binding *results)
{
    for (int i = 0; i < step->source->outputs.count; i++)
        step_bind_output(step, i, results[i]);
    return NULL;
}

/* The subgraphs callees[first] to callees[end - 1], of which a scalar selects one: by its position,
 * or as a bool that is true for the first of two. */
typedef struct {
    const Step *step;
    Node *selector;
    const Subgraph *const *callees;
    int first, end;
} Alternatives;

static Binding *call_selected(Alternatives all);

static int middle(Alternatives all)
{
    return all.first + (all.end - all.first) / 2;
}

/* The true side is the earlier half. */
static Binding *call_side(Alternatives all, bool side)
{
    *(side ? &all.end : &all.first) = middle(all);
    return call_selected(all);
}

/* The arrays go by the condition's value. */
typedef struct {
    const Step *step;
    Alternatives all;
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
    choice->results[side] = call_side(choice->all, side);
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

static Binding *joined_results(const If *choice, SideResults joined)
{
    const Step *step = choice->step;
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
    return results;
}

static Binding *call_selected(Alternatives all)
{
    const Step *step = all.step;
    Translation *translation = step->frame->translation;
    if (all.end - all.first == 1)
        return call(step, all.callees[all.first], 1);
    Node *condition = all.selector->type.dtype == DTYPE_BOOL
                          ? all.selector
                          : build_with(step->g, SCALAR_LESS, all.selector, middle(all));
    if (constant_of(condition))
        return call_side(all, !constant_equals(condition, 0));

    If choice = {step, all, variables_save(translation), .depth = translation->depth};
    Branch both = branch_begin(step->g, condition, translate_side, &choice);
    return_to_start(&choice);
    both.sides[true].results = results_of_side(&choice, true);
    both.sides[false].results = results_of_side(&choice, false);
    bool side;
    if (!branch_can_join(&both) && import_settle_branch(translation->import, &both, &side))
        return call_side(all, side);
    return joined_results(&choice, branch_end(&both));
}

static Node *read_selector(const Step *step, DType dtype)
{
    Node *selector = build_reshape(step->g, step_input(step, 0), type_scalar(dtype));
    if (selector->type.dtype != dtype)
        graph_fail(step->g, "input 0 is %s, but should be %s", dtype_name(selector->type.dtype),
                   dtype_name(dtype));
    return selector;
}

static Node *convert_if(Step *step)
{
    const Subgraph *sides[2];
    for (int i = 0; i < COUNT(sides); i++)
        sides[i] = model_callee(step->frame->translation->model, step->source, i);
    Alternatives all = {step, read_selector(step, DTYPE_BOOL), sides, 0, COUNT(sides)};
    return bind_results(step, call_selected(all));
}

/* Any position outside the list selects the last branch, so a negative one counts as a large one.
 */
static Node *convert_case(Step *step)
{
    FlatVector listed = flat_vector(step->source->options, 0, DTYPE_INT32);
    if (!listed.count)
        graph_fail(step->g, "it has no branches");
    const Subgraph **branches = NEW_ARRAY(step->g->cx, const Subgraph *, listed.count);
    for (int i = 0; i < listed.count; i++)
        branches[i] = model_callee_at(step->frame->translation->model, model_index(listed, i));
    Node *position = build_cast(step->g, read_selector(step, DTYPE_INT32), DTYPE_UINT32);
    return bind_results(step,
                        call_selected((Alternatives){step, position, branches, 0, listed.count}));
}

static Node *convert_composite(Step *step)
{
    enum { DECOMPOSITION = 1 };
    const Model *model = step->frame->translation->model;
    return bind_results(step, call(step, model_callee(model, step->source, DECOMPOSITION), 0));
}

const Builtin tflite_branches[] = {
    {"IF", convert_if, 0, OPTIONS_IF, .any_size = true,
     .notes = "its branches may differ in shape, but not in rank"},
    {"STABLEHLO_CASE", convert_case, 0, OPTIONS_CASE, .any_size = true,
     .notes = "its branches may differ in shape, but not in rank"},
    {"STABLEHLO_COMPOSITE", convert_composite, 0, OPTIONS_COMPOSITE, .any_size = true,
     .notes = "as its decomposition"},
    {0},
};
