/* Trains by running the generated training step, on the host or in firmware. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "api/destination.h"
#include "api/run.h"
#include "api/samples.h"
#include "base/integer.h"
#include "driver/scheme.h"
#include "driver/training.h"
#include "host/runner.h"

/* One process takes this many samples while somebody watches; and this many give the first loss. */
enum { WATCHED_SAMPLES = 256, PROBED_SAMPLES = 64 };

typedef struct {
    Context *cx;
    Compiled
        step; /* its plan's last inputs are the label and the rate; its last output, the loss */
    int64_t samples;
    const void **data; /* by input, but for the rate */
    const void *state;
    Measurements measured;
} Trainer;

typedef struct {
    double loss;
    int64_t correct;
} Totals;

static bool has_classes(const Trainer *trainer)
{
    return trainer->step.module->step->about->loss == LOSS_CROSS_ENTROPY;
}

static const void *class_numbers(const Trainer *trainer, const GivenInput *labels)
{
    const Plan *plan = trainer->step.plan;
    Type scores = TYPE(DTYPE_FLOAT32, trainer->samples, trainer->step.module->step->about->classes);
    const double *classes = samples_classes(trainer->cx, labels, &plan->outputs.items[0], scores);
    int32_t *numbers = NEW_ARRAY(trainer->cx, int32_t, trainer->samples);
    for (int64_t i = 0; i < trainer->samples; i++)
        numbers[i] = (int32_t)classes[i];
    return numbers;
}

static const void *one_for_each_step(const Trainer *trainer, const Slot *slot,
                                     const GivenInput *given)
{
    Context *cx = trainer->cx;
    Type type = given->tensor.type;
    if (samples_count(cx, given) != trainer->samples ||
        type_count(type) != trainer->samples * type_count(slot->type))
        fail(cx, STATUS_BAD_INPUT,
             "%s: error: it is %s, but there are %" PRId64 " samples, and a step takes %s\n"
             "  help: give as many of each, along the first axis, for a model whose batch is 1",
             printable(cx, given->source), type_text(cx, type), trainer->samples,
             type_text(cx, slot->type));
    calibration_require_finite(cx, &given->tensor, given->source);
    return run_input_scaled(cx, slot, given);
}

static Trainer prepare(Context *cx, const Compiled *compiled, GivenInputs inputs,
                       const GivenInput *labels)
{
    const Slots *slots = &compiled->plan->inputs;
    const GivenInput **given = run_match_inputs(cx, compiled->plan, inputs);
    Trainer trainer = {cx, training_step_of(compiled), samples_count(cx, &inputs.items[0]),
                       NEW_ARRAY(cx, const void *, slots->count + 1),
                       .state = training_first_state(cx, compiled->module->step)};
    for (int i = 0; i < slots->count; i++)
        trainer.data[i] = one_for_each_step(&trainer, &slots->items[i], given[i]);
    trainer.data[slots->count] =
        has_classes(&trainer)
            ? class_numbers(&trainer, labels)
            : one_for_each_step(&trainer, training_label(compiled->module->step), labels);
    return trainer;
}

static const void *picked(const Trainer *trainer, int input, const int64_t *order, int64_t count)
{
    size_t bytes = (size_t)type_bytes(trainer->step.plan->inputs.items[input].type);
    char *samples = allocate(trainer->cx, (size_t)count, bytes);
    for (int64_t i = 0; i < count; i++)
        memcpy(samples + i * bytes, (const char *)trainer->data[input] + order[i] * bytes, bytes);
    return samples;
}

static void take_steps(Trainer *trainer, const int64_t *order, const float *rates, int64_t count,
                       Totals *totals)
{
    const Plan *plan = trainer->step.plan;
    int label = plan->inputs.count - 2;
    const void **inputs = NEW_ARRAY(trainer->cx, const void *, plan->inputs.count);
    for (int i = 0; i <= label; i++)
        inputs[i] = picked(trainer, i, order, count);
    inputs[label + 1] = rates;
    RunResult result = runner_run(trainer->cx, &trainer->step,
                                  &(RunRequest){count, inputs, .state = trainer->state});
    Type scores = plan->outputs.items[0].type;
    Tensor rows = tensor_view(TYPE(scores.dtype, count, type_count(scores)), result.outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        totals->loss += ((const float *)result.outputs[plan->outputs.count - 1])[i];
        totals->correct += has_classes(trainer) &&
                           samples_largest_in_row(&rows, i) == ((const int32_t *)inputs[label])[i];
    }
    trainer->state = result.state;
    trainer->measured = result.measured;
}

/* The generator is fixed, so that equal runs give equal checkpoints. */
static void shuffle(int64_t *order, int64_t count, uint64_t *random)
{
    for (int64_t i = count - 1; i > 0; i--) {
        *random = *random * 6364136223846793005U + 1442695040888963407U;
        int64_t other = (int64_t)((*random >> 33) % (uint64_t)(i + 1)), moved = order[i];
        order[i] = order[other];
        order[other] = moved;
    }
}

static double mean_loss(Trainer trainer, const int64_t *order, int64_t count)
{
    Totals totals = {0};
    take_steps(&trainer, order, NEW_ARRAY(trainer.cx, float, count), count, &totals);
    return totals.loss / (double)count;
}

static bool is_far_above(double last, double first)
{
    return last > 1.5 * first + 1;
}

static _Noreturn void refuse_divergence(Context *cx, const char *how, double rate)
{
    fail(cx, STATUS_FAILED,
         "%s: error: training diverged: %s\n"
         "  help: lower the learning rate, as with --rate %g; no checkpoint was written",
         printable(cx, cx->subject), how, rate / 10);
}

/* The rate falls in a straight line, to nothing after the last step. */
static Totals run_epoch(Trainer *trainer, const Descent *descent, int epoch, const int64_t *order)
{
    Context *cx = trainer->cx;
    int64_t samples = trainer->samples, steps = descent->epochs * samples;
    float *rates = NEW_ARRAY(cx, float, samples);
    for (int64_t i = 0; i < samples; i++)
        rates[i] = (float)(descent->rate * (double)(steps - epoch * samples - i) / (double)steps);
    Totals totals = {0};
    for (int64_t done = 0, part = cx->listener ? WATCHED_SAMPLES : samples; done < samples;) {
        part = smaller(part, samples - done);
        take_steps(trainer, order + done, rates + done, part, &totals);
        done += part;
        if (!isfinite(totals.loss) ||
            !training_state_is_finite(trainer->step.module->step, trainer->state))
            refuse_divergence(cx, format(cx, "in epoch %d the loss ran to infinity", epoch + 1),
                              descent->rate);
        progress_report(cx, "training", epoch * samples + done, steps,
                        format(cx, "epoch %d, loss %.4f", epoch + 1, totals.loss / (double)done));
    }
    return totals;
}

/* Integers cannot run to infinity, so there divergence shows as a loss that ends far higher. */
static json_t *run_epochs(Trainer *trainer, const Descent *descent)
{
    Context *cx = trainer->cx;
    json_t *epochs = json_own(cx, json_array());
    int64_t *order = NEW_ARRAY(cx, int64_t, trainer->samples);
    for (int64_t i = 0; i < trainer->samples; i++)
        order[i] = i;
    uint64_t random = 1;
    shuffle(order, trainer->samples, &random);
    Trainer untrained = *trainer;
    double first = mean_loss(untrained, order, smaller(trainer->samples, PROBED_SAMPLES)),
           last = first;
    for (int epoch = 0; epoch < descent->epochs; epoch++) {
        Totals totals = run_epoch(trainer, descent, epoch, order);
        last = totals.loss / (double)trainer->samples;
        json_t *accuracy = json_real((double)totals.correct / (double)trainer->samples);
        json_array_append_new(epochs, json_pack("{s:f, s:O*}", "loss", last, "accuracy",
                                                has_classes(trainer) ? accuracy : NULL));
        json_decref(accuracy);
        shuffle(order, trainer->samples, &random);
    }
    if (is_far_above(last, first))
        first = mean_loss(untrained, order, trainer->samples);
    if (is_far_above(last, first))
        refuse_divergence(cx, format(cx, "the loss rose from %.3g to %.3g", first, last),
                          descent->rate);
    return json_own(cx, json_pack("{s:f, s:O}", "first_loss", first, "epochs", epochs));
}

static void train(Context *cx, Ingot *ingot, void *argument)
{
    GivenInput labels = samples_labels(cx, ingot, *(const IngotTensor **)argument);
    GivenInputs inputs = ingot->inputs.given;
    CompileRequest request = handle_request(cx, ingot, &ingot->model, inputs, GIVEN_BATCH);
    if (!request.options.training.scheme)
        request.options.training.scheme = scheme_from_word("auto");
    if (request.options.quantizing) /* which is long work too */
        destination_check_checkpoint(cx, ingot, &request);
    Compiled compiled = compile_to_run(cx, &request);
    Trainer trainer = prepare(cx, &compiled, inputs, &labels);
    destination_check_checkpoint(cx, ingot, &request);
    json_t *history = run_epochs(&trainer, &ingot->options.descent);
    if (trainer.measured.fields)
        json_object_update(history, trainer.measured.fields);
    trainer.measured.fields = history;

    OutputFile file = {.name = format(cx, "%s.checkpoint", compiled.name)};
    list_push(cx, &file.parts, training_checkpoint(cx, compiled.module->step, trainer.state));
    list_push(cx, &ingot->results.files, file);
    ingot->results.kind = SAVES_CHECKPOINT;
    compiled.output = (Output){0};
    list_push(cx, &compiled.output.files, file);
    ingot->results.compiled = compiled;
    ingot->results.report = report_text(cx, &compiled, &trainer.measured);
}

IngotStatus ingot_train(Ingot *ingot, const IngotTensor *labels)
{
    return handle_act(ingot, train, &labels);
}
