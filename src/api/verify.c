/* Runs a case, and judges its outputs and its layers. */
#include <math.h>

#include "api/case_options.h"
#include "api/run.h"
#include "api/verify_layers.h"

/* Without --precision, a model's own type may choose it. */
static bool computes_in_bf16(const Ingot *ingot)
{
    const Slots *outputs = &ingot->results.compiled.plan->outputs;
    for (int i = 0; i < outputs->count; i++)
        if (outputs->items[i].storage->dtype == DTYPE_BFLOAT16)
            return true;
    return ingot->options.compile.precision == PRECISION_BF16;
}

static Tolerance tolerance_for(const Ingot *ingot, const double *stated, bool is_float)
{
    Tolerance tolerance = is_float ? (Tolerance){1e-5, 1e-4} : (Tolerance){0};
    if (stated)
        tolerance.absolute = *stated;
    FloatError error = ingot->results.compiled.target->float_error;
    if (is_float && error.usual > 0) {
        double least = computes_in_bf16(ingot) ? error.in_bfloat16 : error.usual;
        tolerance = (Tolerance){fmax(tolerance.absolute, least), least};
    }
    return tolerance;
}

static const char *first_wrong_output(Context *cx, const Ingot *ingot, const Case *given)
{
    const Results *results = &ingot->results;
    const Plan *plan = results->compiled.plan;
    int count = compile_output_count(plan);
    const char *fault = NULL;
    for (int run = 0; run < given->runs.count && !fault; run++) {
        GivenInputs answers = given->runs.items[run].answers;
        if (answers.count != count)
            fail_at(cx, NULL, "the model has %d outputs, but the case has answers for %d%s", count,
                    answers.count, given->runs.count > 1 ? format(cx, " in run_%d", run) : "");
        for (int i = 0; i < count && !fault; i++) {
            Tolerance tolerance =
                tolerance_for(ingot, given->tolerances ? &given->tolerances[i] : NULL,
                              dtype_is_float(plan->outputs.items[i].type.dtype));
            fault =
                compare_output(cx, results, run * count + i, answers.items[i].tensor, tolerance);
        }
    }
    return fault;
}

typedef struct {
    const Ingot *ingot;
    const Case *given;
    LayerVerdict verdict;
} Search;

/* A case that states a tolerance expects rounding to differ, in its layers too. */
static void search_layers(Context *cx, void *data)
{
    Search *search = data;
    const double *stated = search->given->tolerances;
    double widest = 0;
    for (int i = 0; stated && i < search->given->runs.items[0].answers.count; i++)
        widest = fmax(widest, stated[i]);
    Tolerance floats = tolerance_for(search->ingot, stated ? &widest : NULL, true);
    search->verdict = verify_layers(cx, search->ingot, search->given, floats, ceil(widest));
}

/* Right outputs can hide a wrong layer. But simulators are too slow for a second build, and where
 * only the outputs need be close, the layers do not count. */
static bool layers_must_match(const Ingot *ingot, const Case *given)
{
    const Compiled *compiled = &ingot->results.compiled;
    return compiled->target->can.verify_layers && !compiled->quantizing && !given->tolerances;
}

static const char *explanation(Context *cx, Status status, LayerVerdict verdict)
{
    if (status)
        return format(cx, "the layers could not be checked: %s", cx->message);
    if (verdict.fault)
        return format(cx, "the first to go wrong is %s", verdict.fault);
    if (!verdict.compared)
        return "no layer's result has an answer of its name and type";
    return format(cx,
                  "all %d layers that have answers are right when each result is kept\n"
                  "  help: if --no-memory-reuse mends it, the fault is in the memory plan",
                  verdict.compared);
}

static void report_layers(Context *cx, Results *results, LayerVerdict verdict)
{
    json_t *report = json_own(cx, json_loads(results->report, 0, NULL));
    json_object_set_new(report, "layers_compared", json_integer(verdict.compared));
    if (verdict.layer)
        json_object_set_new(report, "first_wrong_layer", json_string(printable(cx, verdict.layer)));
    results->report = json_text(cx, report);
}

/* `fault` is that of an output, or NULL. Returns it with what the layers add. */
static const char *judge_layers(Context *cx, Ingot *ingot, const Case *given, const char *fault)
{
    Search search = {.ingot = ingot, .given = given};
    /* A board may have no room for every result at once, which is no fault of the model's. */
    Status status = context_try(cx, search_layers, &search);
    if (status == STATUS_BAD_INPUT && !fault)
        fail(cx, status, "%s", cx->message);
    report_layers(cx, &ingot->results, search.verdict);
    if (fault)
        return format(cx, "%s\n  note: %s", fault, explanation(cx, status, search.verdict));
    if (!search.verdict.fault)
        return NULL;
    return format(cx, "%s: error: the outputs are right, but not %s",
                  printable(cx, given->model.path), search.verdict.fault);
}

typedef struct {
    Ingot *ingot;
    const Case *given;
} Trial;

static void try_case(Context *cx, void *data)
{
    Ingot *ingot = ((Trial *)data)->ingot;
    const Case *given = ((Trial *)data)->given;
    run_model(cx, ingot, &given->model, case_inputs(cx, given));
    const char *fault = first_wrong_output(cx, ingot, given);
    if (case_has_layers(given) && (fault || layers_must_match(ingot, given)))
        fault = judge_layers(cx, ingot, given, fault);
    if (fault)
        fail(cx, STATUS_FAILED, "%s", fault);
}

/* The case's options hold for this case only. */
static void verify(Context *cx, Ingot *ingot, void *data)
{
    const char *folder = *(const char **)data;
    if (!folder || !folder[0])
        fail(cx, STATUS_BAD_USAGE, "error: the case folder has no name");
    Trial trial = {ingot, case_read(cx, folder)};
    Options own = ingot->options;
    ingot->options = case_options(cx, ingot, trial.given->folder);
    Status status = context_try(cx, try_case, &trial);
    ingot->options = own;
    if (status)
        fail(cx, status, "%s", cx->message);
}

IngotStatus ingot_verify(Ingot *ingot, const char *case_folder)
{
    return handle_act(ingot, verify, &case_folder);
}
