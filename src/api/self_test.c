#include "api/self_test.h"

#include "api/made_up.h"
#include "base/integer.h"
#include "plan/actual.h"

/* A short pattern takes little flash, and a prime one lines up with no row or pixel. */
enum { PATTERN_ELEMENTS = 251 };

const KnownAnswer *self_test_answer(Context *cx, const CompileRequest *request)
{
    if (!request->target->can.test_itself)
        fail(cx, STATUS_BAD_USAGE,
             "error: --self-test is only for C that runs on a processor alone");
    /* It is the code with the test in it that has to fit. */
    CompileRequest *plain = duplicate(cx, request, sizeof *request);
    plain->budget.flash = -1;
    Compiled compiled = compile_to_run(cx, plain);
    const Plan *plan = compiled.plan;
    RunRequest run = {.runs = 1, .input_types = plan_choose_inputs(cx, plan, CHOOSE_SMALL)};
    RunResult result = made_up_run(cx, &compiled, &run, PATTERN_ELEMENTS);
    Tensor *patterns = NEW_ARRAY(cx, Tensor, plan->inputs.count);
    for (int i = 0; i < plan->inputs.count; i++) {
        Type type = run.input_types[i];
        patterns[i] = tensor_view(TYPE(type.dtype, smaller(type_count(type), PATTERN_ELEMENTS)),
                                  run.inputs[i]);
    }
    KnownAnswer answer = {patterns, runner_outputs(cx, plan, &result, 1), run.input_types};
    return duplicate(cx, &answer, sizeof answer);
}
