#include "host/runner.h"

#include "driver/device.h"
#include "host/guard.h"
#include "host/runner_device.h"

const Runner *runner_for(const TargetEntry *target)
{
    static const Runner *const runners[] = {
        [MACHINE_HOST] = &runner_local,  [MACHINE_FIRMWARE] = &runner_firmware,
        [MACHINE_CUDA] = &runner_cuda,   [MACHINE_ACCELERATOR] = &runner_device,
        [MACHINE_CALYX] = &runner_calyx, [MACHINE_PYTHON] = &runner_script,
    };
    return runners[target->machine];
}

void runner_require(Context *cx, const Runner *runner, const TargetEntry *target)
{
    const char *obstacle = runner->obstacle(cx, target);
    if (obstacle)
        fail(cx, STATUS_FAILED, "error: cannot run target %s here: %s", target->name, obstacle);
}

RunResult runner_run(Context *cx, const Compiled *compiled, const RunRequest *request)
{
    const Runner *runner = compiled->device ? &runner_device : runner_for(compiled->target);
    runner_require(cx, runner, compiled->target);
    /* The simulator writes this file itself, and only now is all of the model read. */
    const DeviceRequest *device = compiled->device ? &compiled->device->request : NULL;
    if (device && device->waveform)
        guard_foresee_file(cx, SAVES_WAVEFORM, device->waveform, device->force);
    return runner->run(cx, compiled, request);
}
