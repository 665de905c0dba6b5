#include "api/run.h"

#include <math.h>
#include <string.h>

#include "api/destination.h"
#include "api/made_up.h"
#include "api/runs.h"
#include "driver/training.h"
#include "host/npy.h"
#include "host/runner.h"
#include "plan/actual.h"

static int find_slot(const Slots *slots, const char *name)
{
    int by_alias = slots->count;
    for (int i = slots->count - 1; i >= 0; i--) {
        if (strcmp(slots->items[i].name, name) == 0)
            return i;
        if (slots->items[i].alias && strcmp(slots->items[i].alias, name) == 0)
            by_alias = i;
    }
    return by_alias;
}

/* The importer has already refused unknown names and inputs too many. */
const GivenInput **run_match_inputs(Context *cx, const Plan *plan, GivenInputs inputs)
{
    const Slots *slots = &plan->inputs;
    const GivenInput **matched = NEW_ARRAY(cx, const GivenInput *, slots->count + 1);
    for (int i = 0; i < inputs.count; i++)
        if (inputs.items[i].name)
            matched[find_slot(slots, inputs.items[i].name)] = &inputs.items[i];
    if (matched[slots->count])
        fail(cx, STATUS_BAD_USAGE, "%s: error: %s gives an input that is already a constant",
             printable(cx, cx->subject), printable(cx, matched[slots->count]->source));
    for (int slot = 0, next = 0; slot < slots->count; slot++) {
        for (; !matched[slot] && next < inputs.count; next++)
            if (!inputs.items[next].name)
                matched[slot] = &inputs.items[next];
        if (!matched[slot])
            fail(cx, STATUS_BAD_USAGE,
                 "%s: input '%s': error: no data was given for it\n"
                 "  help: give a .npy file for each input, %d in all; this one is %s",
                 printable(cx, cx->subject), printable(cx, slots->items[slot].name), slots->count,
                 type_text(cx, slots->items[slot].type));
    }
    return matched;
}

const void *run_input_data(Context *cx, const Slot *slot, const GivenInput *given)
{
    Origin origin = {.kind = "input", .name = slot->name};
    Tensor tensor = tensor_for_input(cx, &origin, &given->tensor, slot->type.dtype, given->source);
    return tensor_bytes(cx, &tensor);
}

/* As TensorFlow Lite's QUANTIZE: the division is in float32, and ties round away from zero. */
static const void *quantized(Context *cx, const Slot *slot, const Tensor *data)
{
    DType dtype = slot->type.dtype;
    int64_t count = type_count(data->type);
    char *bytes = allocate(cx, (size_t)count, dtype_size(dtype));
    for (int64_t i = 0; i < count; i++) {
        float steps = roundf((float)tensor_real(data, i) / (float)slot->quantization.scale);
        value_store(dtype, bytes + i * dtype_size(dtype),
                    value_of_real(dtype, (double)steps + (double)slot->quantization.zero_point));
    }
    return bytes;
}

const void *run_input_scaled(Context *cx, const Slot *slot, const GivenInput *given)
{
    bool quantize = slot->quantization.scale != 0 && dtype_is_float(given->tensor.type.dtype) &&
                    !dtype_is_float(slot->type.dtype);
    return quantize ? quantized(cx, slot, &given->tensor) : run_input_data(cx, slot, given);
}

void run_publish(Context *cx, Ingot *ingot, const Compiled *compiled, Tensor *tensors, int runs,
                 const Measurements *measured)
{
    Results *results = &ingot->results;
    const Plan *plan = compiled->plan;
    for (int run = 0; run < runs; run++)
        for (int i = 0; i < compile_output_count(plan); i++) {
            const Tensor *tensor = &tensors[run * plan->outputs.count + i];
            const Type *type = &tensor->type;
            IngotTensor output = {dtype_name(type->dtype), type->rank, type->dims, tensor->data};
            const char *name = runs > 1 ? format(cx, "run_%d/output_%d.npy", run, i)
                                        : format(cx, "output_%d.npy", i);
            list_push(cx, &results->outputs, output);
            list_push(cx, &results->files, npy_encode(cx, name, tensor));
        }
    results->compiled = *compiled;
    results->tensors = tensors;
    results->runs = runs;
    results->report = report_text(cx, compiled, measured);
}

static void profile_training(Context *cx, Ingot *ingot, const Compiled *compiled)
{
    Compiled step = training_step_of(compiled);
    RunRequest run = {1, .profile = true, .state = training_first_state(cx, step.module->step)};
    RunResult result = made_up_run(cx, &step, &run, MAX_ELEMENTS);
    ingot->results.compiled = *compiled;
    ingot->results.report = report_text(cx, compiled, &result.measured);
}

static const void **read_data_file(Context *cx, const Compiled *compiled, const char *path)
{
    if (!compiled->target->read_inputs)
        fail(cx, STATUS_BAD_USAGE,
             "%s: error: only --target calyx takes a data file\n  help: give .npy files",
             printable(cx, path));
    return compiled->target->read_inputs(cx, compiled, path);
}

static void execute(Context *cx, Ingot *ingot, const Model *model, Runs runs, bool profile)
{
    GivenInputs outline = runs_outline(cx, runs);
    CompileRequest request = handle_request(cx, ingot, model, outline, GIVEN_EXAMPLE);
    request.options.dump_tensors = ingot->options.tensor_folder && !profile;
    destination_check_outputs(cx, ingot, NULL, runs.count);
    Compiled compiled = compile_to_run(cx, &request);
    const Plan *plan = compiled.plan;
    destination_check_outputs(cx, ingot, plan, runs.count);
    if (profile && training_step(compiled.module)) {
        profile_training(cx, ingot, &compiled);
        return;
    }
    RunRequest run = {.runs = 1};
    if (model == &ingot->model && ingot->inputs.data_file && runs.count == 1)
        run.inputs = read_data_file(cx, &compiled, ingot->inputs.data_file);
    else if (!profile || outline.count)
        run = runs_request(cx, plan, runs, request.options.integer_edges);
    else if (plan->takes_shapes)
        run.input_types = plan_choose_inputs(cx, plan, CHOOSE_LARGE);
    run.profile = profile;
    RunResult result = run.inputs ? runner_run(cx, &compiled, &run)
                                  : made_up_run(cx, &compiled, &run, MAX_ELEMENTS);
    run_publish(cx, ingot, &compiled, runner_outputs(cx, plan, &result, run.runs), (int)run.runs,
                &result.measured);
    for (int i = 0; run.runs == 1 && i < result.files.count; i++)
        list_push(cx, &ingot->results.files, result.files.items[i]);
}

void run_model(Context *cx, Ingot *ingot, const Model *model, Runs runs)
{
    execute(cx, ingot, model, runs, false);
}

Tensor *run_apart(Context *cx, const Compiled *compiled, const CompileRequest *request, Runs runs)
{
    RunRequest run = runs_request(cx, compiled->plan, runs, request->options.integer_edges);
    RunResult result = runner_run(cx, compiled, &run);
    return runner_outputs(cx, compiled->plan, &result, run.runs);
}

static void execute_own(Context *cx, Ingot *ingot, void *profile)
{
    execute(cx, ingot, &ingot->model, runs_given(cx, ingot), *(const bool *)profile);
}

IngotStatus ingot_run(Ingot *ingot)
{
    return handle_act(ingot, execute_own, &(bool){false});
}

IngotStatus ingot_profile(Ingot *ingot)
{
    return handle_act(ingot, execute_own, &(bool){true});
}
