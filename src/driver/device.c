#include "driver/device.h"

#include "op/map.h"
#include "op/product.h"
#include "plan/device/region.h"

static void require(Context *cx, bool holds, const char *complaint, const char *help)
{
    if (!holds)
        fail(cx, STATUS_BAD_USAGE, "error: %s\n  help: %s", complaint, help);
}

void device_choose(Context *cx, CompileRequest *request, const DeviceSettings *settings, bool force)
{
    const Target *target = request->target;
    require(cx, !settings->offload || target->offload,
            format(cx, "--offload does not go with --target %s", target->name),
            "its library runs on the host, so use --target native or c");
    require(cx,
            settings->offload || !(settings->has_reset_cycles || settings->has_cycle_counter ||
                                   settings->counts_nothing || settings->seconds),
            "--reset-cycles, --cycle-counter, --no-cycle-counter and --device-timeout are for a "
            "library",
            "name one with --offload");
    require(cx, !(settings->has_cycle_counter && settings->counts_nothing),
            "--cycle-counter and --no-cycle-counter contradict each other", "give one of them");
    require(cx, !settings->waveform || target->takes.waveform, "--waveform is for the accelerator",
            "use --target rtl");
    const char *waveform = settings->waveform ? format(cx, "%s", settings->waveform) : NULL;
    request->device = (DeviceRequest){waveform, settings->seconds, force};
    if (settings->offload)
        request->target = target->offload(cx, target, settings, request->options.emit.lanes);
}

const Target *device_join(Context *cx, const Target *target, Lanes lanes)
{
    const DeviceKind *kind = target->device;
    if (!kind)
        return target;
    Target *joined = duplicate(cx, target, sizeof *target);
    joined->plan = region_host_target(cx, target->plan, kind->describe(cx, kind, lanes));
    return joined;
}

static bool has_node(const Graph *graph, bool (*is_wanted)(const Node *node))
{
    bool found = false;
    for (int id = 0; id < graph->nodes.count; id++)
        found |= is_wanted(graph->nodes.items[id]);
    return found;
}

static bool is_region(const Node *node)
{
    return node->op == &op_region;
}

static bool is_float_work(const Node *node)
{
    return node->op->kind != KIND_LEAF && dtype_is_float(node->type.dtype);
}

static bool is_integer_product(const Node *node)
{
    return is_product(node) && !is_float_work(node);
}

/* A device that is given nothing is usually a mistake that the user can put right. */
void device_refuse_idle(Context *cx, const Graph *graph, const CompileOptions *options)
{
    const DeviceKind *kind = options->target->device;
    if (!kind || has_node(graph, is_region))
        return;
    if (has_node(graph, is_float_work) && !has_node(graph, is_integer_product))
        fail_at(cx, NULL,
                "the model computes in floating point, and the device only in integers\n"
                "  help: %s",
                options->quantizing
                    ? "no product became int8; `ingot inspect --quantize` says why"
                    : "quantise it to int8 first, as with --quantize CALIBRATION.npy");
    if (kind->refuse_idle)
        kind->refuse_idle(cx, kind, graph);
}

/* A layer is named after its chief operator. That operator's last node knows the most, unless it
 * only adds a bias or a bound. */
static const char *const *find_reasons(Context *cx, const Graph *graph, const Plan *flat,
                                       const Device *device)
{
    Table objections = {0};
    for (int id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        const char *objection = device->objection(cx, &device->target, node);
        if (objection && node->origin &&
            (node->op != &op_map || !table_get_named(&objections, node->origin->name)))
            table_put_named(cx, &objections, node->origin->name, (void *)objection);
    }
    const char **reasons = NEW_ARRAY(cx, const char *, flat->layers.count);
    for (int i = 0; i < flat->layers.count; i++) {
        const Layer *layer = flat->layers.items[i];
        const char *objection = table_get_named(&objections, layer->name);
        if (!objection)
            objection =
                layer->operators.count ? "the device has no kernel for it" : "it only moves data";
        reasons[i] = layer->device ? NULL : objection;
    }
    return reasons;
}

static void number_regions(Context *cx, Deployment *deployment, const Plan *plan)
{
    LIST(int) regions = {0};
    for (int i = 0; i < plan->layers.count; i++) {
        const Layer *layer = plan->layers.items[i];
        int count = region_plan(layer) ? region_plan(layer)->layers.count : 1;
        for (int j = 0; j < count; j++)
            list_push(cx, &regions, layer->device ? deployment->region_count : -1);
        deployment->region_count += layer->device != NULL;
        deployment->layer_count += layer->device ? count : 0;
    }
    deployment->regions = regions.items;
}

Deployment *device_deploy(Context *cx, const CompileRequest *request, const Graph *graph,
                          Plan *plan, const CompileOptions *options)
{
    const DeviceKind *kind = options->target->device;
    if (!kind)
        return NULL;
    Deployment *deployment = NEW(cx, Deployment);
    *deployment = kind->link(cx, kind, plan, options->emit.lanes, request->budget.ram);
    deployment->request = request->device;
    deployment->host = plan;
    number_regions(cx, deployment, plan);
    deployment->reasons =
        find_reasons(cx, graph, region_flatten(cx, plan), region_device(options->target->plan));
    return deployment;
}
