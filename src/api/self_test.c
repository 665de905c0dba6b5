#include "api/self_test.h"

#include <string.h>

#include "api/run.h"
#include "base/integer.h"
#include "host/runner.h"
#include "target/c/diagnostics.h"
#include "target/c/emit.h"

/* A short pattern takes little flash, and a prime one lines up with no row or pixel. */
enum { PATTERN_ELEMENTS = 251 };

static const void *repeated(Context *cx, const Tensor *pattern, Type type)
{
    int64_t bytes = type_bytes(type), period = type_bytes(pattern->type);
    char *data = allocate(cx, 1, (size_t)bytes);
    for (int64_t at = 0; at < bytes; at += period)
        memcpy(data + at, pattern->data, (size_t)smaller(period, bytes - at));
    return data;
}

const KnownAnswer *self_test_answer(Context *cx, const CompileRequest *request)
{
    if (request->target->emit != c_emit || request->device)
        fail(cx, STATUS_BAD_USAGE,
             "error: --self-test is only for C that runs on a processor alone");
    /* It is the code with the test in it that has to fit. */
    CompileRequest *plain = duplicate(cx, request, sizeof *request);
    plain->budget.flash = -1;
    Compiled compiled = compile_to_run(cx, plain);
    const Plan *plan = compiled.plan;
    const void **inputs = run_made_up_data(cx, plan);
    Tensor *patterns = NEW_ARRAY(cx, Tensor, plan->inputs.count);
    for (int i = 0; i < plan->inputs.count; i++) {
        Type type = plan->inputs.items[i].type;
        patterns[i] =
            tensor_view(TYPE(type.dtype, smaller(type_count(type), PATTERN_ELEMENTS)), inputs[i]);
        inputs[i] = repeated(cx, &patterns[i], type);
    }
    RunResult result = runner_run(cx, &compiled, &(RunRequest){.runs = 1, .inputs = inputs});
    Tensor *outputs = NEW_ARRAY(cx, Tensor, plan->outputs.count);
    for (int i = 0; i < plan->outputs.count; i++)
        outputs[i] = tensor_view(plan->outputs.items[i].type, result.outputs[i]);
    return duplicate(cx, &(KnownAnswer){patterns, outputs}, sizeof(KnownAnswer));
}
