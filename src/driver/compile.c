#include "driver/compile.h"

#include <ctype.h>
#include <string.h>
#include <xxhash.h>

#include "base/allowance.h"
#include "base/integer.h"
#include "driver/device.h"
#include "driver/entries.h"
#include "driver/name.h"
#include "graph/varying.h"
#include "host/file.h"
#include "import/carry.h"
#include "import/format.h"
#include "import/last.h"
#include "plan/device/region.h"
#include "plan/module/training.h"

bool compile_name_is_valid(const char *name)
{
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || name[length] == '_')
        length++;
    return isalpha((unsigned char)name[0]) && !name[length] && length <= MAX_NAME_LENGTH;
}

static void settle_training(Context *cx, const CompileRequest *request, TrainOptions *training)
{
    if (training->scheme && (!request->target->can.train || request->options.dump_tensors))
        fail(cx, STATUS_BAD_USAGE,
             "error: --train needs a processor's target, without --offload or --dump-tensors\n"
             "  help: train there, and give the result to this command with --checkpoint");
    if (training->scheme || training->checkpoint_path)
        training->model = XXH3_64bits(request->import.model.data, request->import.model.size);
}

static void refuse_foreign_options(Context *cx, const CompileRequest *request)
{
    const CompileOptions *options = &request->options;
    TargetOptions takes = request->target->takes;
    bool passes_weights = options->emit.weights == WEIGHTS_RUNTIME;
    const struct {
        bool is_misplaced;
        const char *option, *purpose, *remedy;
    } checks[] = {
        {options->precision == PRECISION_F16 && !takes.float16, "precision f16", "GPUs",
         "add --target cuda-sm80 or --target cuda-sm90, or use --precision bf16"},
        {options->threads > 1 && !takes.threads, "threads", "processors", "leave it out"},
        {options->emit.fixed_point.integer_bits && !takes.fixed_point, "fixed-point", "Calyx",
         "add --target calyx"},
        {options->emit.cycle_limit && !takes.max_cycles, "max-cycles", "Calyx",
         "add --target calyx"},
        {options->emit.lanes.columns && !takes.lanes, "lanes", "hardware",
         "add --target calyx, --target rtl or --offload adder"},
        {passes_weights && !request->target->can.take_weights, "weights runtime",
         "C that runs on a processor alone", "choose a processor's target, without --offload"},
        {passes_weights && options->training.scheme, "weights runtime", "code that does not train",
         "train first, and compile the result with --checkpoint"},
    };
    for (int i = 0; i < COUNT(checks); i++)
        if (checks[i].is_misplaced)
            fail(cx, STATUS_BAD_USAGE, "error: --%s is for %s\n  help: %s", checks[i].option,
                 checks[i].purpose, checks[i].remedy);
}

static CompileOptions settled_options(Context *cx, const CompileRequest *request)
{
    CompileOptions options = request->options;
    refuse_foreign_options(cx, request);
    cx->replaces_weights =
        options.emit.weights == WEIGHTS_RUNTIME && !options.emit.suits_one_training;
    options.target = device_join(cx, request->target, options.emit.lanes);
    bool ram_is_hosts = !options.target->device || !options.target->device->has_own_memory;
    options.ram = request->budget.ram < 0 || !ram_is_hosts ? 0 : larger(request->budget.ram, 1);
    options.emit.target_name = request->target->name;
    options.emit.source = path_name(request->path);
    options.emit.name = name_of_request(cx, request);
    settle_training(cx, request, &options.training);
    pipeline_check_compression(cx, &options);
    if (options.compression)
        options.compression->block_width = options.target->plan->compressed_width;
    return options;
}

static int64_t given_bytes(const ImportRequest *request)
{
    int64_t bytes = (int64_t)(request->model.size + request->params.size);
    for (int i = 0; i < request->inputs.count; i++)
        if (request->inputs.items[i].kind == GIVEN_CONSTANT)
            bytes += type_bytes(request->inputs.items[i].tensor.type);
    return bytes;
}

/* What cannot work with sizes that vary, or NULL. */
static const char *needs_fixed_sizes(Context *cx, const CompileRequest *request)
{
    const CompileOptions *options = &request->options;
    if (options->training.scheme)
        return "--train";
    return request->target->can.vary ? NULL : format(cx, "the target %s", request->target->name);
}

static void refuse_varying_sizes(Context *cx, const CompileRequest *request, const Graph *graph)
{
    const char *user = needs_fixed_sizes(cx, request);
    const Node *node = user ? graph_find_varying(graph) : NULL;
    if (!node)
        return;
    Symbols symbols = node_symbols(cx, node);
    if (node->op == &op_learn || !symbols.count || !symbols.items[0]->option)
        fail_at(cx, node->origin,
                "the data decides a size here, but %s needs fixed sizes\n"
                "  help: if the size comes from an input, fix that with --const NAME=FILE.npy",
                user);
    fail_at(cx, node->origin,
            "the size '%s' varies, but %s needs fixed sizes\n  help: give it one value in %s",
            printable(cx, symbols.items[0]->name), user, printable(cx, symbols.items[0]->option));
}

static bool computes_both_sides(const CompileRequest *request)
{
    const CompileOptions *options = &request->options;
    return !request->target->can.branch || options->training.scheme ||
           options->training.checkpoint_path;
}

const Graph *compile_graph(Context *cx, const CompileRequest *request, const char *last_pass)
{
    CompileOptions options = settled_options(cx, request);
    cx->subject = request->path;
    allowance_begin(cx, given_bytes(&request->import));
    ImportRequest *import = duplicate(cx, &request->import, sizeof *import);
    import->computes_both_sides = computes_both_sides(request);
    import->block_width = options.target->plan->compressed_width;
    Graph *imported = format_import(cx, import);
    refuse_varying_sizes(cx, request, imported);
    allowance_admit(cx, imported->nodes.count);
    imported = carry_states(imported, &request->import);
    keep_last_positions(imported, &request->import);
    return pipeline_graph(imported, duplicate(cx, &options, sizeof options), last_pass);
}

/* `deployment` is NULL without a device. */
static Output emit(Context *cx, const Plan *plan, Deployment *deployment, CompileOptions *options)
{
    const Target *target = options->target;
    options->emit.device = deployment ? deployment->code : NULL;
    Output output = target->emit(cx, plan, target->plan, &options->emit);
    if (deployment) {
        deployment->host_ldflag_count = output.ldflags.count;
        target->device->add_files(cx, &output, deployment, &options->emit);
    }
    return output;
}

/* `others` are compiled beside the request's own graph, unless that is NULL. */
static Compiled compile_within_limits(Context *cx, const CompileRequest *request,
                                      const EntryRequests *others)
{
    CompileOptions options = settled_options(cx, request);
    const Graph *graph = compile_graph(cx, request, NULL);
    device_refuse_idle(cx, graph, &options);
    LeftOutEntries left_out = {0};
    if (others)
        options.emit.module = entries_compile(cx, request, others, &options, graph, &left_out);
    else if (graph->training)
        options.emit.module =
            training_module(cx, options.emit.name, pipeline_plan(graph, &options), graph->training);
    Plan *host = options.emit.module ? options.emit.module->plan : pipeline_plan(graph, &options);
    Deployment *deployment = device_deploy(cx, request, graph, host, &options);
    cx->allowance.given_bytes += host->constant_bytes; /* which may be printed as text */
    pipeline_decide(cx, host, &options);
    Output output = emit(cx, host, deployment, &options);
    const Plan *plan = deployment ? region_flatten(cx, host) : host;
    budget_check(cx, plan, host, options.target, &options.emit, request->budget);
    return (Compiled){options.emit.name,
                      request->target,
                      plan,
                      output,
                      request->budget,
                      .quantizing = options.quantizing,
                      .compression = options.compression,
                      .device = deployment,
                      .module = options.emit.module,
                      .left_out = left_out,
                      .path = request->path};
}

/* Why the code can have only one entry, or NULL. */
static const char *single_entry_reason(const CompileRequest *request)
{
    const CompileOptions *options = &request->options;
    if (!request->target->can.hold_entries)
        return "only code for a processor alone has several; choose one with --entry";
    if (options->quantizing || options->training.scheme || options->training.checkpoint_path)
        return "--quantize, --train and --checkpoint work on one; choose it with --entry";
    return NULL;
}

static Compiled compile_entries(Context *cx, const CompileRequest *request, bool all)
{
    cx->subject = request->path;
    allowance_begin(cx, given_bytes(&request->import));
    EntryRequests entries =
        all ? format_entries(cx, &request->import) : (EntryRequests){.first = request->import};
    CompileRequest *first = duplicate(cx, request, sizeof *request);
    first->import = entries.first;
    const char *reason = single_entry_reason(request);
    Compiled compiled =
        compile_within_limits(cx, first, entries.named.count && !reason ? &entries : NULL);
    if (reason)
        entries_leave_out(cx, &entries, reason, &compiled.left_out);
    cx->allowance.stage = ALLOW_ANYTHING;
    return compiled;
}

Compiled compile_model(Context *cx, const CompileRequest *request)
{
    return compile_entries(cx, request, true);
}

Compiled compile_to_run(Context *cx, const CompileRequest *request)
{
    CompileRequest quick = *request;
    if (quick.options.emit.weights == WEIGHTS_AUTO)
        quick.options.emit.weights = WEIGHTS_QUICK;
    return compile_entries(cx, &quick, false);
}

int compile_output_count(const Plan *plan)
{
    return plan->outputs.count - plan->dumped_count;
}
