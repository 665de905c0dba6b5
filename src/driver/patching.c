#include "driver/patching.h"

#include <stdlib.h>

#include "pass/patches.h"
#include "plan/schedule.h"

/* Each trial packs the weights anew, so large models would take long to refuse. */
enum { MAX_CONSTANT_BYTES = 16 << 20, MAX_CUTS = 6 };

static const int strip_counts[] = {2, 3, 4, 8};

typedef struct {
    const Graph *graph;
    const PlanOptions *options;
    const Node *cut;
    int strips;
    int64_t macs; /* negative if it cannot be done */
    int64_t ram;  /* the least that it needs */
} Trial;

static int64_t count_macs(const Graph *graph)
{
    const bool *live = graph_find_live(graph);
    int64_t macs = 0;
    for (int id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        macs += live[id] && node->op->macs ? node->op->macs(node) : 0;
    }
    return macs;
}

static const Graph *patched(Context *cx, const Trial *trial)
{
    Graph graph = *trial->graph;
    graph.cx = cx;
    return pass_patches(&graph, trial->cut, trial->strips);
}

static void measure_macs(Context *cx, void *data)
{
    Trial *trial = data;
    const Graph *graph = patched(cx, trial);
    trial->macs = graph ? count_macs(graph) : -1;
}

static void measure_ram(Context *cx, void *data)
{
    Trial *trial = data;
    PlanOptions impossible = *trial->options;
    impossible.ram = 1;
    trial->ram = plan_ram(plan_graph(patched(cx, trial), &impossible));
}

static int fewest_macs_first(const void *a, const void *b)
{
    const Trial *first = a, *second = b;
    if (first->macs != second->macs)
        return first->macs < second->macs ? -1 : 1;
    return first->cut != second->cut ? first->cut->id - second->cut->id
                                     : first->strips - second->strips;
}

/* Those that at most double the work. Returns their number. */
static int list_trials(const Graph *graph, const PlanOptions *options, Trial *trials)
{
    Cuts cuts = patches_find_cuts(graph);
    int64_t most = 2 * count_macs(graph);
    int count = 0;
    for (int i = 0; i < cuts.count && i < MAX_CUTS; i++)
        for (int j = 0; j < COUNT(strip_counts); j++) {
            trials[count] = (Trial){graph, options, cuts.items[i], .strips = strip_counts[j]};
            context_run_apart(graph->cx, measure_macs, &trials[count]);
            count += trials[count].macs >= 0 && trials[count].macs <= most;
        }
    qsort(trials, (size_t)count, sizeof *trials, fewest_macs_first);
    return count;
}

/* The inputs and all strips but the last are there at once. */
static int64_t least_possible(const Trial *trial)
{
    int64_t bytes = type_bytes(trial->cut->type) / trial->strips * (trial->strips - 1);
    if (trial->graph->inputs.count == 1)
        bytes += type_bytes(trial->graph->inputs.items[0].node->type);
    return bytes;
}

Plan *patching_plan(const Graph *graph, const PlanOptions *options, Plan *whole)
{
    if (whole->constant_bytes > MAX_CONSTANT_BYTES)
        return whole;
    Trial trials[MAX_CUTS * COUNT(strip_counts)], best = {.ram = plan_ram(whole)};
    int count = list_trials(graph, options, trials);
    for (int i = 0; i < count && best.ram > options->ram; i++) {
        if (least_possible(&trials[i]) >= best.ram)
            continue;
        context_run_apart(graph->cx, measure_ram, &trials[i]);
        best = trials[i].ram < best.ram ? trials[i] : best;
    }
    if (!best.cut)
        return whole;
    Plan *plan = plan_graph(patched(graph->cx, &best), options);
    plan->patches = best.strips;
    plan->recomputed_macs = best.macs - count_macs(graph);
    return plan;
}
