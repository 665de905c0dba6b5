#include "api/verify_layers.h"

#include <math.h>
#include <string.h>

#include "api/run.h"
#include "api/runs.h"
#include "base/checksum.h"

/* The position of the last layer before `end` that writes `storage`, or -1. */
static int last_writer(const Plan *plan, int end, const Storage *storage)
{
    while (--end >= 0)
        if (layer_result_argument(plan->layers.items[end])->storage == storage)
            break;
    return end;
}

/* A kept result is a copy, made just after the layer that computed it. NULL for an input. */
static const Layer *layer_behind(const Plan *plan, const Slot *kept)
{
    int copy = last_writer(plan, plan->layers.count, kept->storage);
    if (copy < 0)
        return NULL;
    int writer = last_writer(plan, copy, plan->layers.items[copy]->arguments.items[0].storage);
    return writer < 0 ? NULL : plan->layers.items[writer];
}

static const char *result_text(Context *cx, const Layer *layer, const Slot *result)
{
    Text text = text_new(cx);
    text_print(&text, "layer '%s' (", printable(cx, layer->name));
    for (int i = 0; i < layer->operators.count; i++)
        text_print(&text, "%s%s", i ? ", " : "", printable(cx, layer->operators.items[i]));
    text_print(&text, "), with the kernel %s: its result", layer->kernel);
    if (strcmp(result->name, layer->name) != 0)
        text_print(&text, " '%s'", printable(cx, result->name));
    return text_string(&text);
}

/* Rounding errors follow the size of a sum's terms, not of the sum, so they are measured against
 * the tensor's largest value. */
static Tolerance widened(Tolerance tolerance, const Tensor *answer)
{
    double largest = 0;
    for (int64_t i = 0; i < type_count(answer->type); i++)
        if (isfinite(tensor_real(answer, i)))
            largest = fmax(largest, fabs(tensor_real(answer, i)));
    return (Tolerance){tolerance.absolute + tolerance.relative * largest, 0};
}

static bool is_listed(const Table *checksums, const Tensor *tensor)
{
    size_t bytes = (size_t)type_bytes(tensor->type);
    Checksum checksum = {bytes, checksum_crc32(tensor->data, bytes)};
    return table_get(checksums, &checksum, sizeof checksum);
}

typedef struct {
    const Plan *plan;
    Tolerance floats;
    double steps;
    LayerVerdict verdict;
} Judge;

static void judge_run(Context *cx, Judge *judge, const CaseRun *given, const Tensor *results)
{
    const Plan *plan = judge->plan;
    LayerVerdict *verdict = &judge->verdict;
    for (int i = compile_output_count(plan); i < plan->outputs.count && !verdict->fault; i++) {
        const Slot *slot = &plan->outputs.items[i];
        const Tensor *answer = case_layer_answer(cx, given, slot->name);
        const Layer *layer = layer_behind(plan, slot);
        DType dtype = slot->type.dtype;
        const char *fault;
        /* --quantize and --io leave a name on a tensor of another type. */
        if (layer && answer && answer->type.dtype == dtype)
            fault = compare_tensors(cx, &results[i], *answer,
                                    dtype_is_float(dtype) ? widened(judge->floats, answer)
                                                          : (Tolerance){judge->steps, 0});
        else if (layer && given->checksums.count && dtype == DTYPE_INT8)
            fault = is_listed(&given->checksums, &results[i]) ? NULL : "has another checksum";
        else
            continue;
        verdict->compared++;
        if (fault) {
            verdict->layer = layer->name;
            verdict->fault = format(cx, "%s %s", result_text(cx, layer, slot), fault);
        }
    }
}

LayerVerdict verify_layers(Context *cx, const Ingot *ingot, const Case *given, Tolerance floats,
                           double steps)
{
    Runs runs = case_inputs(cx, given);
    CompileRequest request =
        handle_request(cx, ingot, &given->model, runs_outline(cx, runs), GIVEN_EXAMPLE);
    request.options.dump_tensors = true;
    request.budget = (Budget){.ram = -1, .flash = -1};
    Compiled compiled = compile_to_run(cx, &request);
    const Tensor *results = run_apart(cx, &compiled, &request, runs);
    Judge judge = {compiled.plan, floats, .steps = steps};
    for (int run = 0; run < runs.count && !judge.verdict.fault; run++) {
        judge_run(cx, &judge, &given->runs.items[run], results);
        results += compiled.plan->outputs.count;
        if (judge.verdict.fault && runs.count > 1)
            judge.verdict.fault = format(cx, "%s, in run_%d", judge.verdict.fault, run);
    }
    return judge.verdict;
}
