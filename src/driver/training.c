#include "driver/training.h"

#include <math.h>
#include <string.h>

#include "driver/report.h"
#include "pass/train/checkpoint.h"

const char *const training_loss_names[] = {
    [LOSS_CROSS_ENTROPY] = "cross-entropy", [LOSS_SQUARED_ERROR] = "squared-error", NULL};

Compiled training_step_of(const Compiled *compiled)
{
    Compiled step = *compiled;
    step.plan = compiled->module->step->plan;
    return step;
}

const Plan *training_whole_plan(const Compiled *compiled)
{
    const TrainingStep *step = training_step(compiled->module);
    return step ? step->plan : compiled->plan;
}

const void *training_first_state(Context *cx, const TrainingStep *step)
{
    char *state = allocate(cx, 1, (size_t)step->plan->state_bytes);
    for (int i = 0; i < step->states.count; i++) {
        const Storage *storage = step->states.items[i];
        memcpy(state + storage->offset, storage->data, (size_t)storage->bytes);
    }
    return state;
}

bool training_state_is_finite(const TrainingStep *step, const void *state)
{
    for (int i = 0; i < step->states.count; i++) {
        const Storage *storage = step->states.items[i];
        const float *values = (const float *)((const char *)state + storage->offset);
        int64_t count = storage->dtype == DTYPE_FLOAT32 ? storage->bytes / 4 : 0;
        for (int64_t at = 0; at < count; at++)
            if (!isfinite(values[at]))
                return false;
    }
    return true;
}

Bytes training_checkpoint(Context *cx, const TrainingStep *step, const void *state)
{
    Text file = text_new(cx);
    text_add_bytes(&file, step->checkpoint_head->data, (size_t)step->checkpoint_head->bytes);
    for (int i = 0; i < step->states.count; i++)
        text_add_bytes(&file, (const char *)state + step->states.items[i]->offset,
                       (size_t)step->states.items[i]->bytes);
    checkpoint_seal(&file);
    return (Bytes){(const uint8_t *)file.data, file.size};
}

static json_t *describe_trained(Context *cx, const Trained *trained)
{
    json_t *object = json_pack("{s:s, s:s, s:f}", "layer", printable(cx, trained->layer), "role",
                               trained->role, "share", trained->share);
    report_set_type(cx, object, trained->type);
    return object;
}

json_t *training_report(Context *cx, const Module *module)
{
    const TrainingStep *step = module->step;
    json_t *tensors = json_array();
    for (int i = 0; i < step->about->trained.count; i++)
        json_array_append_new(tensors, describe_trained(cx, &step->about->trained.items[i]));
    const double *calls = plan_count_calls(cx, step->plan);
    const double *run_calls = plan_count_calls(cx, module->plan);
    json_int_t macs = 0;
    for (int i = 0; i < step->plan->layers.count; i++)
        macs += calls[i] > run_calls[i] ? step->plan->layers.items[i]->macs : 0;
    return json_pack("{s:s, s:I, s:I, s:o}", "loss", training_loss_names[step->about->loss], "macs",
                     macs, "checkpoint_bytes", (json_int_t)training_checkpoint_bytes(step),
                     "tensors", tensors);
}
