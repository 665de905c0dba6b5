#include "host/runner.h"

void runner_require(Context *cx, const Target *target)
{
    const char *obstacle = target->obstacle(cx, target);
    if (obstacle)
        fail(cx, STATUS_FAILED, "error: cannot run target %s here: %s", target->name, obstacle);
}

RunResult runner_run(Context *cx, const Compiled *compiled, const RunRequest *request)
{
    runner_require(cx, compiled->target);
    return compiled->target->run(cx, compiled, request);
}
