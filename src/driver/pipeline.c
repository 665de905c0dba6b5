#include "driver/pipeline.h"

#include <string.h>

#include "driver/patching.h"
#include "driver/scheme.h"
#include "graph/verify.h"
#include "op/bit_cast.h"
#include "pass/integer.h"
#include "pass/pass.h"
#include "plan/memory/memory.h"
#include "plan/schedule.h"

static PlanOptions plan_options(const CompileOptions *options)
{
    return (PlanOptions){options->target->plan,
                         options->threads,
                         options->winograd,
                         options->reuse_memory,
                         options->dump_tensors,
                         .ram = options->ram,
                         .precision = options->precision,
                         .other_entries = options->other_entries};
}

static bool has_kernel(const void *options, const Node *node)
{
    return kernel_for(options, node) != NULL;
}

static bool has_quick_kernel(const void *options, const Node *node)
{
    const Kernel *kernel = kernel_for(options, node);
    return kernel && !(kernel->is_slow && kernel->is_slow(node));
}

static bool packs_halves(const void *options, const Node *node)
{
    const Kernel *kernel = kernel_for(options, node);
    return kernel && kernel->packs_halves;
}

static Graph *run_edges(const Graph *graph, const CompileOptions *options)
{
    return options->integer_edges ? pass_integer_edges(graph) : (Graph *)graph;
}

/* A device's kernels take only plain weights. */
static bool keeps_compressed(const CompileOptions *options)
{
    return options->target->plan->compressed_width && !options->target->device;
}

void pipeline_check_compression(Context *cx, const CompileOptions *options)
{
    if (!options->compression && options->activations != ACTIVATIONS_INT8)
        return;
    const char *option = options->compression ? "--compress" : "--activations int8";
    if (options->training.scheme)
        fail(cx, STATUS_BAD_USAGE,
             "error: --train needs float weights, so it cannot go with %s\n"
             "  help: train first, and compress the result with --checkpoint",
             option);
    if (options->quantizing)
        fail(cx, STATUS_BAD_USAGE, "error: --quantize makes activations int8 already, without %s",
             option);
    if (!keeps_compressed(options))
        fail(cx, STATUS_BAD_USAGE,
             "error: %s is for a processor alone; other targets keep no weights compressed\n"
             "  help: --quantize makes a model int8 for any target",
             option);
}

static Graph *run_expand(const Graph *graph, const CompileOptions *options)
{
    bool changes_weights =
        options->quantizing || options->training.scheme || options->training.checkpoint_path;
    return changes_weights || !keeps_compressed(options) ? pass_expand(graph) : (Graph *)graph;
}

/* The vector kernels for them need scratch for several rows, and cannot take turns, so they would
 * break a budget. */
static bool compresses_only_single_rows(const CompileOptions *options)
{
    return options->target->plan->vectorizes && options->ram;
}

static Graph *run_shrink(const Graph *graph, const CompileOptions *options)
{
    if (!options->compression)
        return (Graph *)graph;
    PlanOptions target = plan_options(options);
    ShrinkOptions allowed = {.rounds_inputs = options->activations == ACTIVATIONS_INT8,
                             .only_single_rows = compresses_only_single_rows(options),
                             .has_kernel = has_quick_kernel,
                             .target = &target};
    return compression_run(options->compression, graph, allowed);
}

/* A backward pass reads the weights transposed, so it would need a second copy. */
static Graph *run_compress(const Graph *graph, const CompileOptions *options)
{
    if (!keeps_compressed(options) || graph->training)
        return (Graph *)graph;
    int width = options->target->plan->compressed_width;
    PlanOptions target = plan_options(options);
    Graph *compressed =
        pass_compress(graph, width, compresses_only_single_rows(options), has_quick_kernel,
                      options->compression ? NULL : packs_halves, &target);
    return options->activations == ACTIVATIONS_AS_FILE
               ? compressed
               : pass_allow_rounding(compressed, options->activations == ACTIVATIONS_INT8);
}

static Graph *run_quantize(const Graph *graph, const CompileOptions *options)
{
    if (!options->quantizing)
        return (Graph *)graph;
    const TrainOptions *training = &options->training;
    options->quantizing->after_checkpoint = train_checkpoint_fits(graph, training);
    if (options->quantizing->after_checkpoint && training->scheme)
        fail(graph->cx, STATUS_BAD_USAGE,
             "%s: error: it holds float weights, which cannot be trained further as int8\n"
             "  help: finish training in float, or train with --quantize from the start",
             printable(graph->cx, training->checkpoint_path));
    if (options->quantizing->after_checkpoint)
        graph = pass_train(graph, training);
    /* Calibration runs the model, so its memory goes by the data. */
    graph->cx->allowance.stage = ALLOW_ANYTHING;
    Graph *quantized = quantizing_run(options->quantizing, graph, options->integer_edges);
    graph->cx->allowance.stage = ALLOW_FOR_COMPILING;
    return quantized;
}

/* Training has no gradient for a second operand in bytes. */
static Graph *run_integer(const Graph *graph, const CompileOptions *options)
{
    const Target *target = options->target;
    return pass_integer(graph, target->unfolds && !target->device && !options->training.scheme);
}

static Graph *run_train(const Graph *graph, const CompileOptions *options)
{
    if (options->quantizing && options->quantizing->after_checkpoint)
        return (Graph *)graph;
    TrainOptions training = options->training;
    if (training.scheme && training.scheme->automatic)
        training.scheme = scheme_choose(graph, options);
    return training.scheme || training.checkpoint_path ? pass_train(graph, &training)
                                                       : (Graph *)graph;
}

/* A device is offered the products as the model has them. */
static Graph *run_unfold(const Graph *graph, const CompileOptions *options)
{
    bool unfolds = options->target->unfolds && (!options->target->device || graph->training);
    return unfolds ? pass_unfold(graph, !options->ram) : (Graph *)graph;
}

static Graph *run_decompose(const Graph *graph, const CompileOptions *options)
{
    PlanOptions target = plan_options(options);
    return pass_decompose(graph, has_kernel, &target);
}

/* A training step's nodes must stay those that its gradients were made for. */
static Graph *run_narrow(const Graph *graph)
{
    return graph->training ? (Graph *)graph : pass_narrow(graph);
}

/* A device is offered the products themselves. */
static Graph *run_specialize(const Graph *graph, const CompileOptions *options)
{
    if (!options->target->plan->vectorizes || options->target->device)
        return (Graph *)graph;
    PlanOptions target = plan_options(options);
    return pass_specialize(graph, has_kernel, &target);
}

static const struct {
    const char *name;
    Graph *(*plain)(const Graph *graph);
    Graph *(*with_options)(const Graph *graph, const CompileOptions *options);
} passes[] = {
    {.name = "import"},
    {"edges", .with_options = run_edges},
    {"expand", .with_options = run_expand},
    {"unround", .plain = pass_unround},
    {"recognize", .plain = pass_recognize},
    {"layout", .plain = pass_layout},
    {"quantize", .with_options = run_quantize},
    {"integer", .with_options = run_integer},
    {"train", .with_options = run_train},
    {"unfold", .with_options = run_unfold},
    {"decompose", .with_options = run_decompose},
    {"narrow", .plain = run_narrow},
    {"simplify", .plain = pass_simplify},
    {"shrink", .with_options = run_shrink},
    {"compress", .with_options = run_compress},
    {"specialize", .with_options = run_specialize},
};

const char *const *pipeline_pass_names(Context *cx)
{
    const char **names = NEW_ARRAY(cx, const char *, COUNT(passes) + 1);
    for (int i = 0; i < COUNT(passes); i++)
        names[i] = passes[i].name;
    return names;
}

static void refuse_tiny_types(const Graph *graph, const Target *target)
{
    const bool *live = graph_find_live(graph);
    for (int id = 0; id < graph->nodes.count && !target->can.hold_tiny_types; id++) {
        const Node *node = graph->nodes.items[id];
        bool is_tiny = dtype_is_tiny(node->type.dtype);
        if (live[id] && (is_tiny || node->op == &op_bit_cast))
            fail_at(graph->cx, node->origin,
                    "the target %s cannot %s%s at run time\n"
                    "  help: choose a processor's target, without --offload",
                    target->name, is_tiny ? "hold " : "reinterpret a float's bits",
                    is_tiny ? dtype_name(node->type.dtype) : "");
    }
}

static Graph *run_passes(Graph *imported, const CompileOptions *options, int first,
                         const char *last_pass)
{
    Graph *graph = imported;
    for (int i = first; i < COUNT(passes); i++) {
        if (passes[i].plain)
            graph = passes[i].plain(graph);
        else if (passes[i].with_options)
            graph = passes[i].with_options(graph, options);
        graph_verify(graph, passes[i].name);
        if (last_pass && strcmp(last_pass, passes[i].name) == 0)
            return graph;
    }
    refuse_tiny_types(graph, options->target);
    if (!options->target->plan->prepare)
        return graph;
    PlanOptions settings = plan_options(options);
    graph = options->target->plan->prepare(graph, imported, &settings);
    graph_verify(graph, "target");
    return graph;
}

Graph *pipeline_graph(Graph *imported, const CompileOptions *options, const char *last_pass)
{
    return run_passes(imported, options, 0, last_pass);
}

Graph *pipeline_resume(Graph *graph, const CompileOptions *options, const char *first_pass)
{
    int first = 0;
    while (strcmp(passes[first].name, first_pass) != 0)
        first++;
    return run_passes(graph, options, first, NULL);
}

static void declare_types(Slots slots, Ports declared)
{
    for (int i = 0; i < declared.count; i++)
        slots.items[i].type = declared.items[i].node->type;
}

static Plan *plan_with(const Graph *graph, PlanOptions settings)
{
    Plan *plan = plan_graph(graph, &settings);
    if (graph->declared) {
        declare_types(plan->inputs, graph->declared->inputs);
        declare_types(plan->outputs, graph->declared->outputs);
    }
    bool needs_patches = settings.ram && plan_ram(plan) > settings.ram &&
                         plan_may_chain(&settings) && !plan->varies && !graph->training;
    return needs_patches ? patching_plan(graph, &settings, plan) : plan;
}

Plan *pipeline_plan(const Graph *graph, const CompileOptions *options)
{
    PlanOptions settings = plan_options(options);
    Plan *plan = plan_with(graph, settings);
    if (!settings.ram || plan_ram(plan) <= settings.ram || !settings.target->leaner)
        return plan;
    settings.target = settings.target->leaner;
    Plan *leaner = plan_with(graph, settings);
    return plan_ram(leaner) < plan_ram(plan) ? leaner : plan;
}

void pipeline_decide(Context *cx, Plan *plan, const CompileOptions *options)
{
    if (options->target->decide)
        options->target->decide(cx, plan, &options->emit);
}
