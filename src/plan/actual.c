#include "plan/actual.h"

#include <inttypes.h>

#include "base/integer.h"
#include "graph/actual.h"
#include "graph/varying.h"

SizeSteps plan_size_steps(Context *cx, const Plan *plan)
{
    SizeSteps steps = {0};
    for (int i = 0; i < plan->steps.count; i++)
        if (plan->steps.items[i].kind == STEP_SIZE)
            list_push(cx, &steps, plan->steps.items[i].size);
    return steps;
}

static Symbol *symbol_taken(Context *cx, const SizeStep *step)
{
    return step->kind == SIZE_REQUIRED ? NULL : size_as_symbol(cx, step->size);
}

void plan_set_sizes(Context *cx, const Plan *plan, const Type *inputs, const int64_t *learned)
{
    SizeSteps steps = plan_size_steps(cx, plan);
    for (int i = 0; i < steps.count; i++) {
        const SizeStep *step = steps.items[i];
        Symbol *symbol = symbol_taken(cx, step);
        if (symbol && step->kind == SIZE_GIVEN)
            symbol->value = inputs[step->input].dims[step->axis];
        else if (symbol)
            symbol->value = learned ? learned[step->check] : symbol->range.low;
    }
}

bool plan_inputs_decide(Context *cx, const Plan *plan, Type type)
{
    Symbols symbols = {0};
    for (int i = 0; i < plan->inputs.count; i++)
        for (int axis = 0; axis < plan->inputs.items[i].type.rank; axis++)
            size_add_symbols(cx, plan->inputs.items[i].type.dims[axis], &symbols);
    int given = symbols.count;
    for (int axis = 0; axis < type.rank; axis++)
        size_add_symbols(cx, type.dims[axis], &symbols);
    return symbols.count == given;
}

const SizeStep *plan_refusing_step(Context *cx, const Plan *plan, const Type *inputs)
{
    SizeSteps steps = plan_size_steps(cx, plan);
    for (int i = 0; i < steps.count; i++) {
        const SizeStep *step = steps.items[i];
        if (step->kind != SIZE_GIVEN)
            continue;
        Range range = size_range(cx, step->size);
        int64_t given = inputs[step->input].dims[step->axis];
        if (given < range.low || given > range.high)
            return step;
    }
    return NULL;
}

const char *size_step_values(Context *cx, const SizeStep *step)
{
    if (step->kind != SIZE_REQUIRED) {
        const Symbol *symbol = symbol_taken(cx, step);
        return symbol ? format(cx, "it is %" PRId64, symbol->value) : NULL;
    }
    const Requirement *requirement = step->requirement;
    const Size sides[] = {requirement->left, requirement->right};
    Text text = text_new(cx);
    for (int i = 0; i < COUNT(sides); i++)
        if (size_varies(sides[i]))
            text_print(&text, "%s%s is %" PRId64, text.size ? " and " : "",
                       printable(cx, size_text(cx, sides[i])), size_evaluate(cx, sides[i]));
    return text.size ? text_string(&text) : NULL;
}

/* Choosing sizes */

typedef struct {
    Context *cx;
    Symbols given;
    LIST(const Requirement *) requirements; /* those that hold or fail before any data counts */
} Chooser;

static bool holds(Context *cx, const Requirement *requirement)
{
    int64_t left = size_evaluate(cx, requirement->left);
    int64_t right = size_evaluate(cx, requirement->right);
    return requirement->is_equality ? left == right : left <= right;
}

static bool is_given(const Chooser *chooser, const Symbol *symbol)
{
    for (int i = 0; i < chooser->given.count; i++)
        if (chooser->given.items[i] == symbol)
            return true;
    return false;
}

static void set_within_range(Symbol *symbol, int64_t value)
{
    symbol->value = smaller(larger(value, symbol->range.low), symbol->range.high);
}

/* Puts every given size as near to `wanted` as it can be, and says whether a run takes them. */
static bool try_near(const Chooser *chooser, int64_t wanted)
{
    Context *cx = chooser->cx;
    for (int i = 0; i < chooser->given.count; i++)
        set_within_range(chooser->given.items[i], wanted);
    for (int i = 0; i < chooser->requirements.count; i++) {
        const Requirement *requirement = chooser->requirements.items[i];
        Symbol *left = size_as_symbol(cx, requirement->left);
        if (requirement->is_equality && is_given(chooser, left))
            set_within_range(left, size_evaluate(cx, requirement->right));
    }
    for (int i = 0; i < chooser->requirements.count; i++)
        if (!holds(cx, chooser->requirements.items[i]))
            return false;
    return true;
}

/* A state's sizes are at their least after a reset. Those that data decides are left at most. */
static Chooser chooser_new(Context *cx, const Plan *plan)
{
    Chooser chooser = {.cx = cx};
    SizeSteps steps = plan_size_steps(cx, plan);
    bool data_counts = false;
    for (int i = 0; i < steps.count; i++) {
        const SizeStep *step = steps.items[i];
        Symbol *symbol = symbol_taken(cx, step);
        if (step->kind == SIZE_REQUIRED && !data_counts)
            list_push(cx, &chooser.requirements, step->requirement);
        else if (step->kind == SIZE_GIVEN && symbol)
            list_push(cx, &chooser.given, symbol);
        else if (symbol && step->value.storage->space == SPACE_STATE)
            symbol->value = symbol->range.low;
        else if (symbol) {
            symbol->value = symbol->range.high;
            data_counts = true;
        }
    }
    return chooser;
}

const Type *plan_choose_inputs(Context *cx, const Plan *plan, SizeChoice choice)
{
    /* A small size is still large enough to leave a kernel whole tiles and a rest. */
    enum { SMALL_SIZE = 5, MOST_TRIES = 4096 };
    Chooser chooser = chooser_new(cx, plan);
    int64_t first = SMALL_SIZE, step = choice == CHOOSE_SMALL ? 1 : -1, tries = 0;
    for (int i = 0; choice == CHOOSE_LARGE && i < chooser.given.count; i++)
        first = larger(first, chooser.given.items[i]->range.high);
    while (tries < MOST_TRIES && !try_near(&chooser, first + step * tries))
        tries++;
    if (tries == MOST_TRIES)
        try_near(&chooser, first);
    Type *types = NEW_ARRAY(cx, Type, plan->inputs.count);
    for (int i = 0; i < plan->inputs.count; i++)
        types[i] = type_actual(cx, plan->inputs.items[i].type);
    return types;
}

/* Work */

static double actual_macs(Context *cx, const Layer *layer)
{
    if (layer->product)
        return (double)layer->product->op->macs(node_actual(cx, layer->product));
    /* A script's loops are taken to shrink with their result. */
    return (double)layer->macs * (double)type_count(type_actual(cx, layer->type)) /
           (double)larger(type_count(layer->type), 1);
}

static const double *actual_calls(Context *cx, const Plan *plan)
{
    Plan fixed = *plan;
    fixed.steps = (Steps){0};
    for (int i = 0; i < plan->steps.count; i++) {
        Step step = plan->steps.items[i];
        if (step.kind == STEP_LOOP_BEGIN) {
            PlanLoop *loop = duplicate(cx, step.loop, sizeof *loop);
            loop->trips = larger(size_evaluate(cx, loop->trips), 0);
            step.loop = loop;
        }
        list_push(cx, &fixed.steps, step);
    }
    return plan_count_calls(cx, &fixed);
}

const double *plan_actual_macs(Context *cx, const Plan *plan)
{
    const double *calls = actual_calls(cx, plan);
    double *macs = NEW_ARRAY(cx, double, plan->layers.count);
    for (int i = 0; i < plan->layers.count; i++)
        macs[i] = calls[i] * actual_macs(cx, plan->layers.items[i]);
    return macs;
}
