#include "plan/device/region.h"

#include "plan/layer/layer.h"
#include "plan/schedule.h"

typedef struct {
    PlanTarget target;
    const Device *device;
} HostTarget;

const Device *region_device(const PlanTarget *target)
{
    return ((const HostTarget *)target)->device;
}

static Graph *partition(const Graph *graph, const Graph *imported, const PlanOptions *options)
{
    (void)imported;
    return partition_graph(graph, region_device(options->target), options->dump_tensors);
}

/* A composite that the device takes must last until then, and is in a region afterwards. */
static bool region_accepts(const PlanOptions *options, const Node *node)
{
    return node->op == &op_region ||
           (node->op->decompose && device_accepts(region_device(options->target), node));
}

static void region_build(LayerBuilder *layer, const Match *match)
{
    const Node *node = match->anchor;
    const Region *region = node->attributes;
    for (int i = 0; i < node->input_count; i++) {
        Location location = planner_locate(layer->planner, node->in[i]);
        Use use = location.storage->space == SPACE_CONSTANT ? USE_WEIGHTS : USE_ACTIVATION;
        layer_argument(layer, format(match->cx, "input_%d", i), node->in[i]->type, location, use);
    }
    layer->layer->device = "accelerator";
    if (region->match) {
        region->match->kernel->build(layer, region->match);
        return;
    }
    PlanOptions options = {.target = &region->device->target,
                           .threads = 1,
                           .reuse_memory = match->options->reuse_memory};
    layer->layer->details =
        plan_graph(region->graph, duplicate(match->cx, &options, sizeof options));
}

const PlanTarget *region_host_target(Context *cx, const PlanTarget *host, const Device *device)
{
    static const Kernel kernel = {.name = "region",
                                  .accepts = region_accepts,
                                  .match = match_read_inputs,
                                  .build = region_build};
    LIST(const Kernel *) kernels = {0};
    list_push(cx, &kernels, &kernel);
    for (const Kernel *const *other = host->kernels; kernels.items[kernels.count - 1]; other++)
        list_push(cx, &kernels, *other);
    HostTarget *joined = duplicate(cx, &(HostTarget){*host, device}, sizeof(HostTarget));
    joined->target.kernels = kernels.items;
    joined->target.prepare = partition;
    return &joined->target;
}

const Plan *region_plan(const Layer *layer)
{
    return layer->device && !layer->call ? layer->details : NULL;
}

static void append_layer(Context *cx, Plan *plan, Step step, const Layer *layer, const char *device)
{
    Layer *copy = duplicate(cx, layer, sizeof *layer);
    copy->device = device;
    copy->kernel = device ? layer->call->function : layer->kernel;
    step.layer = plan->layers.count;
    list_push(cx, &plan->steps, step);
    list_push(cx, &plan->layers, copy);
}

const Plan *region_flatten(Context *cx, const Plan *plan)
{
    Plan *flat = duplicate(cx, plan, sizeof *plan);
    flat->layers = (Plan){0}.layers;
    flat->steps = (Plan){0}.steps;
    for (int i = 0; i < plan->steps.count; i++) {
        Step step = plan->steps.items[i];
        if (step.kind != STEP_LAYER) {
            list_push(cx, &flat->steps, step);
            continue;
        }
        const Layer *layer = plan->layers.items[step.layer];
        const Plan *inner = region_plan(layer);
        for (int j = 0; j < (inner ? inner->layers.count : 1); j++)
            append_layer(cx, flat, step, inner ? inner->layers.items[j] : layer, layer->device);
    }
    return flat;
}
