#include "driver/pipeline.h"

#include <string.h>

#include "graph/verify.h"
#include "pass/integer.h"
#include "pass/pass.h"
#include "plan/schedule.h"
#include "target/c/emit.h"

static PlanOptions plan_options(const CompileOptions *options)
{
    return (PlanOptions){options->target, options->threads, options->winograd,
                         options->reuse_memory, options->dump_tensors};
}

static bool has_kernel(const void *options, const Node *node)
{
    return kernel_for(options, node) != NULL;
}

static Graph *run_edges(const Graph *graph, const CompileOptions *options)
{
    return options->integer_edges ? pass_integer_edges(graph) : (Graph *)graph;
}

static Graph *run_decompose(const Graph *graph, const CompileOptions *options)
{
    PlanOptions target = plan_options(options);
    return pass_decompose(graph, has_kernel, &target);
}

static const char *const pass_names[] = {"import",  "edges",     "recognize", "layout",
                                         "integer", "decompose", "simplify",  NULL};

/* In the order of their names, after "import". */
static const struct {
    Graph *(*plain)(const Graph *graph);
    Graph *(*with_options)(const Graph *graph, const CompileOptions *options);
} passes[] = {
    {.with_options = run_edges}, {.plain = pass_recognize},       {.plain = pass_layout},
    {.plain = pass_integer},     {.with_options = run_decompose}, {.plain = pass_simplify},
};

_Static_assert(COUNT(pass_names) == COUNT(passes) + 2, "every pass has a name");

const char *const *pipeline_pass_names(void)
{
    return pass_names;
}

Graph *pipeline_graph(Graph *imported, const CompileOptions *options, const char *last_pass)
{
    Graph *graph = imported;
    for (int i = 0;; i++) {
        graph_verify(graph, pass_names[i]);
        if (i == COUNT(passes) || (last_pass && strcmp(last_pass, pass_names[i]) == 0))
            return graph;
        graph = passes[i].plain ? passes[i].plain(graph) : passes[i].with_options(graph, options);
    }
}

Plan *pipeline_plan(const Graph *graph, const CompileOptions *options)
{
    PlanOptions settings = plan_options(options);
    return plan_graph(graph, &settings);
}

Output pipeline_emit(Context *cx, const Plan *plan, const CompileOptions *options)
{
    return c_emit(cx, plan, options->target, &options->emit);
}
