#include "pass/specialize.h"

#include "graph/rewrite.h"
#include "op/view.h"
#include "pass/pass.h"

typedef struct {
    const Uses *uses;
    bool (*has_kernel)(const void *target, const Node *node);
    const void *target;
    bool has_changed;
} Specializing;

static Node *specialize(Graph *g, const Node *node, Node *const *copies, void *data)
{
    Specializing *job = data;
    if (node->type.dtype != DTYPE_FLOAT32 || !type_count(node->type))
        return NULL;
    Finding finding = {g, job->uses, copies};
    g->origin = node->origin;
    g->open_scope = node->scope;
    Node *found = find_attention(&finding, node);
    found = found ? found : find_rms_normalize(&finding, node);
    found =
        found && job->has_kernel(job->target, found) ? build_reshape(g, found, node->type) : NULL;
    g->open_scope = NULL;
    job->has_changed |= found != NULL;
    return found;
}

Graph *pass_specialize(const Graph *graph, bool (*has_kernel)(const void *target, const Node *node),
                       const void *target)
{
    static Rule *const rules[] = {merge_transposes, merge_reshapes, trim_attention, fuse_rotation,
                                  NULL};
    Specializing job = {graph_find_uses(graph), has_kernel, target, false};
    Graph *specialized = graph_replace(graph, specialize, &job);
    return job.has_changed ? graph_rewrite(specialized, rules, NULL) : (Graph *)graph;
}
