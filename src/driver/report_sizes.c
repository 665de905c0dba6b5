#include "driver/report_sizes.h"

#include <string.h>

#include "base/integer.h"
#include "graph/actual.h"
#include "plan/actual.h"
#include "plan/module/carried.h"

void report_set_axes(Context *cx, json_t *object, Type type)
{
    if (!type_varies(type))
        return;
    json_t *least = json_array(), *axes = json_array();
    json_object_set_new(object, "min_shape", least);
    json_object_set_new(object, "axes", axes);
    for (int axis = 0; axis < type.rank; axis++) {
        Size size = type.dims[axis];
        json_array_append_new(least, json_integer(larger(size_range(cx, size).low, 0)));
        const Symbol *symbol = size_as_symbol(cx, size);
        const char *name = printable(cx, symbol ? symbol->name : size_text(cx, size));
        json_array_append_new(axes, size_varies(size) ? json_string(name) : json_null());
    }
}

static const char *source_of(const SizeStep *step)
{
    if (step->kind == SIZE_GIVEN)
        return "input";
    return step->value.storage->space == SPACE_STATE ? "state" : "data";
}

/* The steps that take a symbol. Of the axes that share a name, the first stands for all. */
static SizeSteps listed_steps(Context *cx, const Plan *plan)
{
    SizeSteps steps = plan_size_steps(cx, plan), listed = {0};
    Table seen = {0};
    for (int i = 0; i < steps.count; i++) {
        const SizeStep *step = steps.items[i];
        const Symbol *symbol = step->kind == SIZE_REQUIRED ? NULL : size_as_symbol(cx, step->size);
        if (!symbol)
            continue;
        if (strcmp(source_of(step), "data") == 0 || !table_get_named(&seen, symbol->name))
            list_push(cx, &listed, step);
        table_put_named(cx, &seen, symbol->name, &seen);
    }
    return listed;
}

void report_set_sizes(Context *cx, json_t *object, const Plan *plan)
{
    if (plan->takes_shapes)
        json_object_set_new(object, "variable_shapes", json_true());
    if (!plan->varies)
        return;
    StateFacts facts = state_facts(plan);
    if (facts.length) {
        json_object_set_new(object, "state_capacity", json_integer(facts.capacity));
        json_object_set_new(object, "can_truncate", json_boolean(facts.can_truncate));
    }
    json_t *sizes = json_array();
    json_object_set_new(object, "sizes", sizes);
    SizeSteps steps = listed_steps(cx, plan);
    for (int i = 0; i < steps.count; i++) {
        const Symbol *symbol = size_as_symbol(cx, steps.items[i]->size);
        json_array_append_new(
            sizes, json_pack("{s:s, s:I, s:I, s:s, s:s*}", "name", printable(cx, symbol->name),
                             "min", (json_int_t)symbol->range.low, "max",
                             (json_int_t)symbol->range.high, "source", source_of(steps.items[i]),
                             "option", symbol->option ? printable(cx, symbol->option) : NULL));
    }
}

static json_t *element_of(const json_t *report, const char *list, int position)
{
    return json_array_get(json_object_get(report, list), (size_t)position);
}

static void set_actual_shape(json_t *object, Type type)
{
    if (!json_object_get(object, "axes"))
        return;
    json_t *shape = json_array();
    json_object_set_new(object, "actual_shape", shape);
    for (int axis = 0; axis < type.rank; axis++)
        json_array_append_new(shape, json_integer(type.dims[axis]));
}

static void set_actual_macs(json_t *object, double macs)
{
    json_object_set_new(object, "actual_macs",
                        json_integer(value_of_real(DTYPE_INT64, macs).integer));
}

static void set_actual_layers(Context *cx, json_t *report, const Plan *plan)
{
    const double *macs = plan_actual_macs(cx, plan);
    double total = 0;
    for (int i = 0; i < plan->layers.count; i++) {
        json_t *layer = element_of(report, "layers", i);
        set_actual_shape(layer, type_actual(cx, plan->layers.items[i]->type));
        set_actual_macs(layer, macs[i]);
        total += macs[i];
    }
    set_actual_macs(report, total);
}

void report_set_actual(Context *cx, json_t *report, const Plan *plan, const Measurements *measured)
{
    if (!measured->input_types)
        return;
    for (int i = 0; i < plan->inputs.count; i++)
        set_actual_shape(element_of(report, "inputs", i), measured->input_types[i]);
    for (int i = 0; measured->output_types && i < plan->outputs.count; i++)
        set_actual_shape(element_of(report, "outputs", i), measured->output_types[i]);
    plan_set_sizes(cx, plan, measured->input_types, measured->sizes);
    SizeSteps steps = listed_steps(cx, plan);
    bool knows_all = true;
    for (int i = 0; i < steps.count; i++)
        if (measured->sizes || steps.items[i]->kind == SIZE_GIVEN)
            json_object_set_new(element_of(report, "sizes", i), "value",
                                json_integer(size_evaluate(cx, steps.items[i]->size)));
        else
            knows_all = false;
    if (knows_all)
        set_actual_layers(cx, report, plan);
}
