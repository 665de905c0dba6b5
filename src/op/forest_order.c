#include "op/forest_order.h"

#include <inttypes.h>

/* A node that several trees share is packed once for each. */
enum { MAX_REPEATED_NODES = 1 << 20 };

const char *tree_node_text(Context *cx, const TreeNode *node)
{
    if (node->tree < 0)
        return format(cx, "node %" PRId64, node->id);
    return format(cx, "node %" PRId64 " of tree %" PRId64, node->id, node->tree);
}

static const int *count_parents(Context *cx, const Forest *forest)
{
    int *parents = NEW_ARRAY(cx, int, forest->node_count);
    for (int i = 0; i < forest->tree_count; i++)
        parents[forest->roots[i]]++;
    for (int i = 0; i < forest->node_count; i++) {
        if (forest->nodes[i].test == TEST_NONE)
            continue;
        parents[forest->nodes[i].passed]++;
        parents[forest->nodes[i].failed]++;
    }
    return parents;
}

static bool chain_goes_on(const Forest *forest, const int *parents, const TreeNode *node)
{
    if (node->test != TEST_EQUAL)
        return false;
    const TreeNode *next = &forest->nodes[node->failed];
    return next->test == TEST_EQUAL && next->feature == node->feature &&
           next->passed == node->passed && parents[node->failed] == 1;
}

static TreeNode merged_chain(Context *cx, const Forest *forest, const int *parents,
                             const TreeNode *link)
{
    TreeNode merged = *link;
    LIST(double) members = {0};
    for (;; link = &forest->nodes[link->failed]) {
        for (int i = 0; i < link->count; i++)
            list_push(cx, &members, link->values[i]);
        merged.missing_passes |= link->missing_passes;
        if (!chain_goes_on(forest, parents, link))
            break;
    }
    merged.failed = link->failed;
    merged.values = members.items;
    merged.count = members.count;
    return merged;
}

Forest forest_with_sets(Context *cx, const Forest *forest)
{
    const int *parents = count_parents(cx, forest);
    bool *follows = NEW_ARRAY(cx, bool, forest->node_count), any = false;
    for (int i = 0; i < forest->node_count; i++)
        if (chain_goes_on(forest, parents, &forest->nodes[i]))
            any = follows[forest->nodes[i].failed] = true;
    Forest merged = *forest;
    if (!any)
        return merged;
    TreeNode *nodes = duplicate(cx, forest->nodes, (size_t)forest->node_count * sizeof *nodes);
    for (int i = 0; i < forest->node_count; i++)
        if (!follows[i] && chain_goes_on(forest, parents, &forest->nodes[i]))
            nodes[i] = merged_chain(cx, forest, parents, &forest->nodes[i]);
    merged.nodes = nodes;
    return merged;
}

/* A search in depth. Marks hold the number of the last tree to get so far with a node, plus one. */
typedef struct {
    Graph *g;
    const Forest *forest;
    int64_t features, repeats;
    int *entered, *finished;
    TreeOrder path;
} Search;

static void enter(Search *search, int position, int mark)
{
    Graph *g = search->g;
    const TreeNode *node = &search->forest->nodes[position];
    if (search->entered[position] == mark)
        graph_fail(g, "its trees have a cycle: %s leads back to itself\n  help: export it again",
                   tree_node_text(g->cx, node));
    if (node->test != TEST_NONE && (node->feature < 0 || node->feature >= search->features))
        graph_fail(g,
                   "%s tests feature %" PRId64 ", but the input has %" PRId64 " features\n"
                   "  help: export the model with as many features as it was trained on",
                   tree_node_text(g->cx, node), node->feature, search->features);
    search->repeats += search->entered[position] ? 1 + node->count : 0;
    if (search->repeats > MAX_REPEATED_NODES)
        graph_fail(g, "its trees share too many nodes; the limit is %d", MAX_REPEATED_NODES);
    search->entered[position] = mark;
    list_push(g->cx, &search->path, position);
}

static TreeOrder tree_order(Search *search, int tree)
{
    TreeOrder order = {0};
    int mark = tree + 1;
    enter(search, search->forest->roots[tree], mark);
    while (search->path.count) {
        int position = search->path.items[search->path.count - 1];
        const TreeNode *node = &search->forest->nodes[position];
        if (node->test != TEST_NONE && search->finished[node->failed] != mark) {
            enter(search, node->failed, mark);
        } else if (node->test != TEST_NONE && search->finished[node->passed] != mark) {
            enter(search, node->passed, mark);
        } else {
            search->finished[position] = mark;
            search->path.count--;
            list_push(search->g->cx, &order, position);
        }
    }
    return order;
}

const TreeOrder *forest_orders(Graph *g, const Forest *forest, int64_t features)
{
    Search search = {g, forest, features, .entered = NEW_ARRAY(g->cx, int, forest->node_count),
                     .finished = NEW_ARRAY(g->cx, int, forest->node_count)};
    TreeOrder *orders = NEW_ARRAY(g->cx, TreeOrder, forest->tree_count);
    for (int tree = 0; tree < forest->tree_count; tree++)
        orders[tree] = tree_order(&search, tree);
    return orders;
}
