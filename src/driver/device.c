#include "driver/device.h"

#include "op/map.h"
#include "op/product.h"
#include "plan/region.h"
#include "target/c/offload_code.h"
#include "target/rtl/driver.h"
#include "target/rtl/emit.h"
#include "target/rtl/kernel.h"

const Target *device_target(Context *cx, const CompileRequest *request)
{
    const Offload *offload = request->device->offload;
    const Device *device = offload ? offload_device(cx, offload)
                                   : rtl_device(cx, rtl_lanes(cx, request->options.emit.lanes));
    return region_host_target(cx, request->target->target, device);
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
static void refuse_idle_device(Context *cx, const Graph *graph, const Offload *offload,
                               bool is_quantized)
{
    if (has_node(graph, is_region))
        return;
    if (has_node(graph, is_float_work) && !has_node(graph, is_integer_product))
        fail_at(cx, NULL,
                "the model computes in floating point, and the device only in integers\n"
                "  help: %s",
                is_quantized ? "no product became int8; `ingot inspect --quantize` says why"
                             : "quantise it to int8 first, as with --quantize CALIBRATION.npy");
    if (offload && offload->shipped.data)
        fail_at(cx, NULL,
                "the example adder only adds int32 values, and this model has no such sum");
    for (int id = graph->nodes.count - 1; offload && id >= 0; id--) {
        const char *symbol = offload_lacking_symbol(offload, graph->nodes.items[id]);
        if (symbol)
            fail_at(cx, graph->nodes.items[id]->origin,
                    "%s lacks the symbol %s, and has no kernel for any other layer\n"
                    "  help: define it with C linkage, as docs/offload.md shows",
                    printable(cx, offload->library), symbol);
    }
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

static Output emit_for_library(Context *cx, const CompileRequest *request, const Plan *plan,
                               CompileOptions *options)
{
    options->emit.device = offload_code(cx, plan, request->device->offload);
    budget_check_with_code(cx, plan, options->target, &options->emit, request->budget);
    return request->target->emit(cx, plan, options->target, &options->emit);
}

static Output emit_for_accelerator(Context *cx, const CompileRequest *request, Plan *plan,
                                   CompileOptions *options, const Program *program)
{
    options->emit.device = rtl_driver(cx, plan, program);
    budget_check_with_code(cx, plan, options->target, &options->emit,
                           (Budget){.ram = -1, .flash = request->budget.flash});
    Output output = request->target->emit(cx, plan, options->target, &options->emit);
    rtl_emit_design(cx, &output, &program->hardware, options->emit.name);
    if (options->emit.weights != WEIGHTS_QUICK)
        rtl_emit_testbench(cx, &output, program, options->emit.name);
    return output;
}

Compiled device_compile(Context *cx, const CompileRequest *request, const Graph *graph,
                        CompileOptions options)
{
    const Offload *offload = request->device->offload;
    refuse_idle_device(cx, graph, offload, options.quantizing);
    /* For the accelerator, --ram is its own memory and not the host's. */
    options.ram = offload ? options.ram : 0;
    Plan *plan = pipeline_plan(graph, &options);

    Deployment *deployment = NEW(cx, Deployment);
    deployment->request = *request->device;
    deployment->host = plan;
    if (!offload)
        deployment->program =
            program_link(cx, plan, rtl_lanes(cx, options.emit.lanes), request->budget.ram);
    Output output = offload
                        ? emit_for_library(cx, request, plan, &options)
                        : emit_for_accelerator(cx, request, plan, &options, deployment->program);
    deployment->host_ldflag_count = output.ldflags.count;
    if (offload)
        offload_link(cx, &output, offload, options.emit.name);
    const Plan *flat = region_flatten(cx, plan);
    number_regions(cx, deployment, plan);
    deployment->reasons = find_reasons(cx, graph, flat, region_device(options.target));
    return (Compiled){.name = options.emit.name,
                      .target = request->target,
                      .plan = flat,
                      .output = output,
                      .budget = request->budget,
                      .device = deployment,
                      .quantizing = options.quantizing};
}
