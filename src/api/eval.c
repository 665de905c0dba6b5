/* Accuracy over a data set, from one build. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "api/destination.h"
#include "api/run.h"
#include "api/samples.h"
#include "api/threshold.h"
#include "base/integer.h"
#include "driver/targets.h"
#include "graph/actual.h"
#include "host/runner.h"
#include "plan/actual.h"

typedef struct {
    int64_t samples;
    int64_t batch; /* samples in one run */
    int64_t runs;
} Batches;

/* The type of each input and then of each output, which all runs have. */
static const Type *types_of_run(Context *cx, const Plan *plan, const GivenInput **data)
{
    Type *types = NEW_ARRAY(cx, Type, plan->inputs.count + plan->outputs.count);
    for (int i = 0; i < plan->inputs.count; i++) {
        samples_count(cx, data[i]);
        types[i] = type_for_samples(cx, plan->inputs.items[i].type, data[i]->tensor.type);
    }
    plan_set_sizes(cx, plan, types, NULL);
    for (int i = 0; i < plan->outputs.count; i++) {
        const Slot *slot = &plan->outputs.items[i];
        if (!plan_inputs_decide(cx, plan, slot->type))
            fail_at(cx, &(Origin){.kind = "output", .name = slot->name},
                    "its shape may differ between samples, so it holds no scores\n"
                    "  help: `ingot run` takes such a model, one sample after another with --then");
        types[plan->inputs.count + i] = type_actual(cx, slot->type);
    }
    return types;
}

static Batches plan_batches(Context *cx, const Plan *plan, const Type *types,
                            const GivenInput **data)
{
    Batches batches = {0};
    for (int i = 0; i < plan->inputs.count; i++) {
        int64_t samples = samples_count(cx, data[i]);
        int64_t batch = type_count(types[i]) / (type_count(data[i]->tensor.type) / samples);
        if (i && (samples != batches.samples || batch != batches.batch))
            fail(cx, STATUS_BAD_INPUT,
                 "%s: error: its samples do not pair with those of %s\n"
                 "  help: give every input as many samples, along the first axis",
                 printable(cx, data[i]->source), printable(cx, data[0]->source));
        batches = (Batches){samples, batch, divide_up(samples, batch)};
    }
    return batches;
}

/* Zeros fill the last batch. */
static const void *input_for_runs(Context *cx, const Slot *slot, Type type, const GivenInput *data,
                                  Batches batches)
{
    const void *bytes = run_input_scaled(cx, slot, data);
    if (batches.samples == batches.runs * batches.batch)
        return bytes;
    size_t sample_bytes = (size_t)(type_bytes(type) / batches.batch);
    void *padded = allocate(cx, (size_t)(batches.runs * batches.batch), sample_bytes);
    return memcpy(padded, bytes, (size_t)batches.samples * sample_bytes);
}

/* An output for the whole data set: the samples replace its batch axis, or come first. */
static Type stacked_type(Context *cx, const Slot *slot, Type type, Batches batches)
{
    Origin origin = {.kind = "output", .name = slot->name};
    bool batched = type.rank && type.dims[0] == batches.batch;
    if (!batched && batches.batch > 1)
        fail_at(cx, &origin,
                "%s has no row for each of the %" PRId64 " samples in a batch\n"
                "  help: export the model with a batch size of 1",
                type_text(cx, type), batches.batch);
    int64_t dims[MAX_RANK + 1] = {batches.samples};
    memcpy(dims + 1, type.dims + batched, (size_t)(type.rank - batched) * sizeof *dims);
    return type_checked(cx, &origin, type.dtype, type.rank + !batched, dims);
}

/* One model, and all the samples in the form that it takes. */
typedef struct {
    const CompileRequest *request;
    Compiled compiled;
    const Type *input_types, *output_types; /* of one run */
    Batches batches;
    const void **inputs;
    Tensor *outputs;
    Measurements measured;
    double threshold; /* for a single score; NaN until it is chosen */
} Trial;

static Trial prepare_trial(Context *cx, const CompileRequest *request, GivenInputs inputs)
{
    Trial trial = {request, compile_to_run(cx, request), .threshold = NAN};
    const Plan *plan = trial.compiled.plan;
    const GivenInput **data = run_match_inputs(cx, plan, inputs);
    trial.input_types = types_of_run(cx, plan, data);
    trial.output_types = trial.input_types + plan->inputs.count;
    trial.batches = plan_batches(cx, plan, trial.input_types, data);
    if (!trial.batches.batch || !plan->outputs.count || !type_count(trial.output_types[0]))
        fail_at(cx, NULL, "the model turns no samples into scores, so it has no accuracy");
    trial.inputs = NEW_ARRAY(cx, const void *, plan->inputs.count);
    for (int i = 0; i < plan->inputs.count; i++)
        trial.inputs[i] = input_for_runs(cx, &plan->inputs.items[i], trial.input_types[i], data[i],
                                         trial.batches);
    trial.outputs = NEW_ARRAY(cx, Tensor, plan->outputs.count);
    for (int i = 0; i < plan->outputs.count; i++)
        trial.outputs[i].type =
            stacked_type(cx, &plan->outputs.items[i], trial.output_types[i], trial.batches);
    return trial;
}

static void run_part(Context *cx, Trial *trial, int64_t first, int64_t runs)
{
    const Plan *plan = trial->compiled.plan;
    const void **inputs = NEW_ARRAY(cx, const void *, plan->inputs.count);
    for (int i = 0; i < plan->inputs.count; i++)
        inputs[i] = (const char *)trial->inputs[i] + first * type_bytes(trial->input_types[i]);
    Type *types = plan->takes_shapes ? NEW_ARRAY(cx, Type, runs * plan->inputs.count) : NULL;
    for (int64_t i = 0; types && i < runs * plan->inputs.count; i++)
        types[i] = trial->input_types[i % plan->inputs.count];
    RunResult result = runner_run(
        cx, &trial->compiled, &(RunRequest){.runs = runs, .inputs = inputs, .input_types = types});
    for (int i = 0; i < plan->outputs.count; i++) {
        int64_t bytes = type_bytes(trial->output_types[i]);
        memcpy((char *)trial->outputs[i].data + first * bytes, result.outputs[i],
               (size_t)(runs * bytes));
    }
    trial->measured = result.measured;
}

/* One process runs all samples, unless somebody watches. Then each takes a second or two. */
static void run_trial(Context *cx, Trial *trial, const char *task)
{
    enum { FIRST_PART = 8, GROWTH = 4 };
    const Slots *slots = &trial->compiled.plan->outputs;
    int64_t runs = trial->batches.runs, part = cx->listener ? FIRST_PART : runs;
    for (int i = 0; i < slots->count; i++) {
        void *room = allocate(cx, (size_t)runs, (size_t)type_bytes(trial->output_types[i]));
        trial->outputs[i] = tensor_view(trial->outputs[i].type, room);
    }
    progress_report(cx, task, 0, runs, NULL);
    for (int64_t done = 0; done < runs;) {
        time_t started = time(NULL);
        part = smaller(part, runs - done);
        run_part(cx, trial, done, part);
        done += part;
        progress_report(cx, task, done, runs, NULL);
        part *= time(NULL) == started ? GROWTH : 1;
    }
}

static void add_field(Context *cx, Measurements *measured, const char *name, json_t *value)
{
    if (!measured->fields)
        measured->fields = json_own(cx, json_object());
    json_object_set_new(measured->fields, name, value);
}

/* A NaN is neither class. */
static void count_by_threshold(Context *cx, Trial *trial, const double *classes)
{
    Quantization by = trial->compiled.plan->outputs.items[0].quantization;
    int64_t count = trial->batches.samples;
    double *scores = NEW_ARRAY(cx, double, count);
    for (int64_t i = 0; i < count; i++) {
        double value = tensor_real(&trial->outputs[0], i);
        scores[i] = by.scale == 0 ? value : by.scale * (value - (double)by.zero_point);
    }
    if (isnan(trial->threshold))
        trial->threshold = threshold_choose(cx, trial->request, (Scored){scores, classes, count});
    for (int64_t i = 0; i < count; i++)
        trial->measured.correct +=
            !isnan(scores[i]) && (scores[i] > trial->threshold) == classes[i];
    add_field(cx, &trial->measured, "threshold", json_real(trial->threshold));
}

static void score_trial(Context *cx, Trial *trial, const GivenInput *labels, const char *task)
{
    const Slot *slot = &trial->compiled.plan->outputs.items[0];
    const Tensor *scores = &trial->outputs[0];
    const double *classes = samples_classes(cx, labels, slot, scores->type);
    int64_t width = samples_row_width(scores->type);
    bool is_single = width == 1 && !samples_name_class(slot, width);
    if (!is_single && !isnan(trial->threshold))
        fail(cx, STATUS_BAD_USAGE,
             "error: --threshold is for a model with one score for each sample\n  help: leave it "
             "out");
    run_trial(cx, trial, task);
    trial->measured.samples = trial->batches.samples;
    if (is_single) {
        count_by_threshold(cx, trial, classes);
        return;
    }
    for (int64_t i = 0; i < trial->batches.samples; i++) {
        double predicted =
            width > 1 ? (double)samples_largest_in_row(scores, i) : tensor_real(scores, i);
        trial->measured.correct += predicted == classes[i];
    }
}

/* The data as the float model takes it, since with --io int8 it may have come as int8. */
static GivenInputs real_inputs(Context *cx, const Plan *plan, GivenInputs inputs)
{
    const GivenInput **data = run_match_inputs(cx, plan, inputs);
    GivenInputs reals = {0};
    for (int i = 0; i < plan->inputs.count; i++) {
        list_push(cx, &reals, *data[i]);
        Tensor *tensor = &reals.items[i].tensor;
        Quantization by = plan->inputs.items[i].quantization;
        if (by.scale == 0 || dtype_is_float(tensor->type.dtype))
            continue;
        int64_t count = type_count(tensor->type);
        float *values = NEW_ARRAY(cx, float, count);
        for (int64_t at = 0; at < count; at++)
            values[at] = (float)(by.scale * (tensor_real(tensor, at) - (double)by.zero_point));
        *tensor = tensor_view(type_with_dtype(tensor->type, DTYPE_FLOAT32), values);
    }
    return reals;
}

/* The float model runs on this processor, whatever the target: that may have no room for it. */
static void compare_with_float(Context *cx, const CompileRequest *request, GivenInputs inputs,
                               const GivenInput *labels, Trial *trial)
{
    CompileRequest plain = *request;
    plain.target = targets_native();
    plain.options = (CompileOptions){.threads = 1, .reuse_memory = true};
    if (request->options.quantizing->after_checkpoint)
        plain.options.training = request->options.training;
    plain.budget = (Budget){.ram = -1, .flash = -1};
    Trial reference = prepare_trial(cx, &plain, real_inputs(cx, trial->compiled.plan, inputs));
    reference.threshold = trial->threshold;
    score_trial(cx, &reference, labels, "evaluating in float");
    Quantizing *quantizing = request->options.quantizing;
    Samples samples = {0};
    samples_add(cx, &samples,
                (Batch){reference.batches.runs, reference.input_types, reference.inputs});
    quantizing->noise = quantize_measure_noise(&quantizing->model, samples);

    Measurements *measured = &trial->measured;
    int64_t correct = reference.measured.correct;
    add_field(cx, measured, "float_correct", json_integer(correct));
    add_field(cx, measured, "float_accuracy",
              json_real((double)correct / (double)measured->samples));
}

static void evaluate(Context *cx, Ingot *ingot, void *argument)
{
    GivenInput labels = samples_labels(cx, ingot, *(const IngotTensor **)argument);
    GivenInputs inputs = ingot->inputs.given;
    CompileRequest request = handle_request(cx, ingot, &ingot->model, inputs, GIVEN_BATCH);
    for (int i = 0; request.options.quantizing && i < inputs.count; i++)
        calibration_require_finite(cx, &inputs.items[i].tensor, inputs.items[i].source);
    destination_check_outputs(cx, ingot, NULL, 1);
    Trial trial = prepare_trial(cx, &request, inputs);
    destination_check_outputs(cx, ingot, trial.compiled.plan, 1);
    if (ingot->options.threshold)
        trial.threshold = *ingot->options.threshold;
    score_trial(cx, &trial, &labels, "evaluating");
    if (request.options.quantizing)
        compare_with_float(cx, &request, inputs, &labels, &trial);
    run_publish(cx, ingot, &trial.compiled, trial.outputs, 1, &trial.measured);
}

IngotStatus ingot_eval(Ingot *ingot, const IngotTensor *labels)
{
    return handle_act(ingot, evaluate, &labels);
}
