#include "api/made_up.h"

#include "plan/module/training.h"

typedef enum { FILL_VARIED, FILL_ZEROS } Fill;

/* Floats and bytes vary as real data does. Wider integers are mostly indices, lengths or masks,
 * and 1 suits most of those. */
static Value made_up_value(DType dtype, Fill fill, uint32_t random)
{
    if (dtype_is_float(dtype))
        return value_of_real(dtype, random * 0x1p-32);
    uint32_t varied = dtype_size(dtype) == 1 ? random >> 24 : 1;
    return value_of_integer(dtype, fill == FILL_VARIED ? varied : 0);
}

static const void *made_up_tensor(Context *cx, Type type, Fill fill, int64_t period)
{
    size_t size = dtype_size(type.dtype);
    char *bytes = allocate(cx, (size_t)type_count(type), size);
    for (int64_t at = 0, count = type_count(type); at < count; at++)
        value_store(type.dtype, bytes + at * size,
                    made_up_value(type.dtype, fill, (uint32_t)(at % period + 1) * 2654435761U));
    return bytes;
}

typedef struct {
    const Compiled *compiled;
    RunRequest *request;
    Fill fill;
    int64_t period;
    RunResult result;
} Attempt;

static void attempt_run(Context *cx, void *data)
{
    Attempt *attempt = data;
    const Plan *plan = attempt->compiled->plan;
    const Slots *slots = &plan->inputs;
    const void **inputs = NEW_ARRAY(cx, const void *, slots->count);
    for (int i = 0; i < slots->count; i++)
        inputs[i] = made_up_tensor(cx, run_input_type(plan, attempt->request, 0, i), attempt->fill,
                                   attempt->period);
    /* With a rate of 0, repeats of a training step all do the same. */
    if (training_is_step(attempt->compiled->module, plan))
        inputs[slots->count - 1] = NEW(cx, float);
    attempt->request->inputs = inputs;
    attempt->result = runner_run(cx, attempt->compiled, attempt->request);
}

RunResult made_up_run(Context *cx, const Compiled *compiled, RunRequest *request, int64_t period)
{
    Attempt attempt = {compiled, request, FILL_VARIED, .period = period};
    Status status = context_try(cx, attempt_run, &attempt);
    /* An index of 1 is outside a table of one row, and a byte outside most. */
    if (status == STATUS_BAD_INPUT) {
        attempt.fill = FILL_ZEROS;
        status = context_try(cx, attempt_run, &attempt);
    }
    if (status)
        fail(cx, status, "%s%s", cx->message,
             status == STATUS_BAD_INPUT
                 ? "\n  help: these were made up; `profile` takes real ones with -i"
                 : "");
    return attempt.result;
}
