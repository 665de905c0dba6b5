#include "api/runs.h"

#include <string.h>

#include "api/run.h"
#include "base/integer.h"

Runs runs_given(Context *cx, const Ingot *ingot)
{
    Runs runs = {0};
    for (int i = 0; i < ingot->inputs.earlier.count; i++)
        list_push(cx, &runs, ingot->inputs.earlier.items[i]);
    list_push(cx, &runs, ingot->inputs.given);
    return runs;
}

static bool same_name(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Unnamed inputs pair by their order. NULL if the run has none for it. */
static const GivenInput *counterpart(GivenInputs first, int position, GivenInputs run)
{
    const char *name = first.items[position].name;
    int earlier = 0;
    for (int i = 0; i < position; i++)
        earlier += same_name(first.items[i].name, name);
    for (int i = 0; i < run.count; i++)
        if (same_name(run.items[i].name, name) && earlier-- == 0)
            return &run.items[i];
    return NULL;
}

static void widen(Context *cx, GivenInput *outline, const GivenInput *given)
{
    Type *most = &outline->tensor.type, type = given->tensor.type;
    if (type.rank != most->rank)
        fail(cx, STATUS_BAD_INPUT,
             "%s: error: it is %s, but an earlier run's has %d axes\n"
             "  help: an input's sizes may change from run to run, but not their number",
             printable(cx, given->source), type_text(cx, type), most->rank);
    for (int axis = 0; axis < type.rank; axis++) {
        int64_t least = most->dims[axis] - outline->slack[axis];
        if (type.dims[axis] < least || type.dims[axis] > most->dims[axis])
            outline->source = NULL;
        most->dims[axis] = larger(most->dims[axis], type.dims[axis]);
        outline->slack[axis] = most->dims[axis] - smaller(least, type.dims[axis]);
    }
}

static _Noreturn void refuse_unlike(Context *cx, int run, int runs)
{
    fail(cx, STATUS_BAD_USAGE,
         "error: run %d of %d has other inputs than the first\n"
         "  help: give each run the same inputs, all by the same names or in the same order",
         run + 1, runs);
}

GivenInputs runs_outline(Context *cx, Runs runs)
{
    GivenInputs first = runs.items[0], outline = {0};
    if (runs.count == 1)
        return first;
    for (int run = 1; run < runs.count; run++)
        if (runs.items[run].count != first.count)
            refuse_unlike(cx, run, runs.count);
    for (int i = 0; i < first.count; i++) {
        GivenInput all = first.items[i];
        all.tensor = (Tensor){.type = all.tensor.type};
        for (int run = 1; run < runs.count; run++) {
            const GivenInput *given = counterpart(first, i, runs.items[run]);
            if (!given)
                refuse_unlike(cx, run, runs.count);
            widen(cx, &all, given);
        }
        if (!all.source)
            all.source = format(cx, "%s, with the later runs,", first.items[i].source);
        list_push(cx, &outline, all);
    }
    return outline;
}

RunRequest runs_request(Context *cx, const Plan *plan, Runs runs, bool scaled)
{
    int count = plan->inputs.count;
    Type *types = NEW_ARRAY(cx, Type, runs.count * count);
    const void **data = NEW_ARRAY(cx, const void *, count);
    Text *joined = NEW_ARRAY(cx, Text, count);
    for (int run = 0; run < runs.count; run++) {
        const GivenInput **matched = run_match_inputs(cx, plan, runs.items[run]);
        for (int i = 0; i < count; i++) {
            const Slot *slot = &plan->inputs.items[i];
            Type type = type_with_dtype(matched[i]->tensor.type, slot->type.dtype);
            types[run * count + i] = type;
            data[i] = (scaled ? run_input_scaled : run_input_data)(cx, slot, matched[i]);
            if (runs.count == 1)
                continue;
            joined[i] = run ? joined[i] : text_new(cx);
            text_add_bytes(&joined[i], data[i], (size_t)type_bytes(type));
            data[i] = text_string(&joined[i]);
        }
    }
    return (RunRequest){runs.count, data, .input_types = plan->takes_shapes ? types : NULL,
                        .in_sequence = runs.count > 1};
}
