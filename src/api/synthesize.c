#include "api/handle.h"
#include "host/yosys.h"

static void check_ready(Context *cx, Ingot *ingot, void *data)
{
    (void)data;
    if (!ingot->options.target->synthesize)
        fail(cx, STATUS_BAD_USAGE,
             "error: target %s has no accelerator to synthesise\n  help: use --target rtl",
             ingot->options.target->name);
    yosys_require(cx);
}

static void add_resources(Context *cx, Ingot *ingot, void *data)
{
    (void)data;
    Results *results = &ingot->results;
    const Compiled *compiled = &results->compiled;
    json_t *report = json_own(cx, json_loads(results->report, 0, NULL));
    json_object_set_new(report, "synthesis", compiled->target->synthesize(cx, compiled));
    results->report = json_text(cx, report);
}

IngotStatus ingot_synthesize(Ingot *ingot)
{
    IngotStatus status = handle_act(ingot, check_ready, NULL);
    if (!status)
        status = ingot_profile(ingot);
    return status ? status : handle_call(ingot, &ingot->results.cx, add_resources, NULL);
}
