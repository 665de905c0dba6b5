#include "host/runner.h"

#include <inttypes.h>

#include "plan/actual.h"

void runner_require(Context *cx, const Target *target)
{
    const char *obstacle = target->obstacle(cx, target);
    if (obstacle)
        fail(cx, STATUS_FAILED, "error: cannot run target %s here: %s", target->name, obstacle);
}

const Type *runner_input_types(Context *cx, const Plan *plan, const RunRequest *request,
                               int64_t run)
{
    Type *types = NEW_ARRAY(cx, Type, plan->inputs.count);
    for (int i = 0; i < plan->inputs.count; i++)
        types[i] = run_input_type(plan, request, run, i);
    return types;
}

const char *runner_when(Context *cx, const RunRequest *request, int64_t run)
{
    if (request->runs <= 1)
        return "";
    return format(cx, ", in run %" PRId64 " of %" PRId64, run + 1, request->runs);
}

/* The code checks this too, but a program has no room to read an input that is too large. */
static void require_shapes(Context *cx, const Plan *plan, const RunRequest *request)
{
    for (int64_t run = 0; request->input_types && run < request->runs; run++) {
        const Type *types = request->input_types + run * plan->inputs.count;
        const SizeStep *step = plan_refusing_step(cx, plan, types);
        if (!step)
            continue;
        const Check *check = &plan->checks.items[step->check];
        fail_at(cx, check_origin(cx, check), "%s\n  note: it is %" PRId64 "%s",
                printable(cx, check->cause), types[step->input].dims[step->axis],
                runner_when(cx, request, run));
    }
}

RunResult runner_run(Context *cx, const Compiled *compiled, const RunRequest *request)
{
    const Plan *plan = compiled->plan;
    const Target *target = compiled->target;
    if (request->in_sequence && plan->state_bytes && !target->can.run_in_sequence)
        fail(cx, STATUS_BAD_USAGE,
             "error: target %s starts each run here from a fresh state\n"
             "  help: run the steps with --target native",
             target->name);
    require_shapes(cx, plan, request);
    runner_require(cx, target);
    RunResult result = target->run(cx, compiled, request);
    int64_t last = request->runs - 1;
    result.measured.runs_in_sequence = request->in_sequence ? request->runs : 0;
    if (plan->varies)
        result.measured.input_types = runner_input_types(cx, plan, request, last);
    if (result.output_types)
        result.measured.output_types = result.output_types + last * plan->outputs.count;
    return result;
}

Tensor *runner_outputs(Context *cx, const Plan *plan, const RunResult *result, int64_t runs)
{
    int count = plan->outputs.count;
    Tensor *tensors = NEW_ARRAY(cx, Tensor, runs * count);
    for (int i = 0; i < count; i++) {
        const char *data = result->outputs[i];
        for (int64_t run = 0; run < runs; run++) {
            Type type = run_output_type(plan, result, run, i);
            tensors[run * count + i] = tensor_view(type, data);
            data += type_bytes(type);
        }
    }
    return tensors;
}
