#include "import/onnx/ml/tree_attributes.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define EXPORT_AGAIN "\n  help: the file is damaged; export the model again"

static Doubles tensor_attribute(Call *call, const char *name)
{
    const Node *node = attribute_tensor(call, name);
    if (!node)
        return (Doubles){0};
    int count = (int)type_count(node->type);
    double *items = NEW_ARRAY(call->cx, double, count);
    for (int i = 0; i < count; i++)
        items[i] = tensor_real(constant_of(node), i);
    return (Doubles){items, count};
}

Doubles attribute_doubles(Call *call, const char *name)
{
    Doubles exact = tensor_attribute(call, format(call->cx, "%s_as_tensor", name));
    Reals list = attribute_reals(call, name);
    if (exact.count && list.count)
        graph_fail(call->g, "it has both '%s' and '%s_as_tensor'" EXPORT_AGAIN, name, name);
    if (exact.count)
        return exact;
    double *items = NEW_ARRAY(call->cx, double, list.count);
    for (int i = 0; i < list.count; i++)
        items[i] = list.items[i];
    return (Doubles){items, list.count};
}

/* Lists that have an entry for each of the same things. */
typedef struct {
    Call *call;
    const char *first; /* the one that gave the count */
    int count;
} Lists;

static Lists lists_like(Call *call, const char *first)
{
    return (Lists){call, first, attribute_integers(call, first).count};
}

static void require_length(Lists lists, const char *name, int count)
{
    if (count != lists.count)
        graph_fail(lists.call->g, "'%s' has %d entries, but '%s' has %d" EXPORT_AGAIN, name, count,
                   lists.first, lists.count);
}

static const int64_t *integers_of(Lists lists, const char *name)
{
    Integers list = attribute_integers(lists.call, name);
    require_length(lists, name, list.count);
    return list.items;
}

static const double *doubles_of(Lists lists, const char *name, Doubles read(Call *, const char *))
{
    Doubles list = read(lists.call, name);
    require_length(lists, name, list.count);
    return list.items;
}

/* Fills in what both forms list in the same way, in room for `extra` more nodes. */
static TreeNode *read_nodes(Lists lists, const double *thresholds, int extra)
{
    Call *call = lists.call;
    const char *missing_name = "nodes_missing_value_tracks_true";
    const int64_t *features = integers_of(lists, "nodes_featureids");
    const int64_t *missing =
        attribute_integers(call, missing_name).count ? integers_of(lists, missing_name) : NULL;
    (void)attribute_given(call, "nodes_hitrates");
    TreeNode *nodes = NEW_ARRAY(call->cx, TreeNode, (int64_t)lists.count + extra);
    for (int i = 0; i < lists.count; i++)
        nodes[i] = (TreeNode){.tree = -1,
                              .id = i,
                              .missing_passes = missing && missing[i],
                              .feature = features[i],
                              .count = 1,
                              .values = &thresholds[i]};
    return nodes;
}

static Vote checked_vote(const Call *call, const char *name, int64_t target, int targets,
                         double weight)
{
    if (target < 0 || target >= targets)
        graph_fail(call->g, "'%s' has %" PRId64 ", which is outside 0 to %d" EXPORT_AGAIN, name,
                   target, targets - 1);
    return (Vote){(int)target, weight};
}

/* Nodes with ids */

static TreeTest test_named(const Call *call, const TreeNode *node, const char *mode)
{
    static const char *const modes[] = {"BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE", "BRANCH_GT",
                                        "BRANCH_EQ",  "BRANCH_NEQ", "LEAF"};
    for (int i = 0; i < COUNT(modes); i++)
        if (strcmp(mode, modes[i]) == 0)
            return (TreeTest)i;
    graph_fail(call->g, "%s has the unknown mode '%s'" EXPORT_AGAIN, tree_node_text(call->cx, node),
               printable(call->cx, mode));
}

static TreeNode *node_with_id(const Table *known, int64_t tree, int64_t id)
{
    int64_t key[] = {tree, id};
    return table_get(known, key, sizeof key);
}

/* A tree's root is the first of its nodes. */
static Table name_nodes(Lists lists, TreeNode *nodes, Forest *forest)
{
    Call *call = lists.call;
    const int64_t *trees = integers_of(lists, "nodes_treeids");
    const int64_t *ids = integers_of(lists, "nodes_nodeids");
    Strings modes = attribute_texts(call, "nodes_modes");
    require_length(lists, "nodes_modes", modes.count);
    Table known = {0}, known_trees = {0};
    LIST(int) roots = {0};
    for (int i = 0; i < lists.count; i++) {
        nodes[i].tree = trees[i];
        nodes[i].id = ids[i];
        nodes[i].test = test_named(call, &nodes[i], modes.items[i]);
        nodes[i].count = nodes[i].test != TEST_NONE;
        if (node_with_id(&known, trees[i], ids[i]))
            graph_fail(call->g, "%s is listed twice" EXPORT_AGAIN,
                       tree_node_text(call->cx, &nodes[i]));
        table_put(call->cx, &known, (int64_t[]){trees[i], ids[i]}, 2 * sizeof *ids, &nodes[i]);
        if (!table_get(&known_trees, &trees[i], sizeof *trees)) {
            table_put(call->cx, &known_trees, &trees[i], sizeof *trees, &nodes[i]);
            list_push(call->cx, &roots, i);
        }
    }
    forest->roots = roots.items;
    forest->tree_count = roots.count;
    return known;
}

static _Noreturn void refuse_child(const Call *call, const TreeNode *parent, const char *kind,
                                   int64_t id)
{
    graph_fail(call->g, "%s leads to %s %" PRId64 ", which does not exist" EXPORT_AGAIN,
               tree_node_text(call->cx, parent), kind, id);
}

static void link_by_ids(Lists lists, TreeNode *nodes, const Table *known)
{
    const int64_t *ids[] = {integers_of(lists, "nodes_truenodeids"),
                            integers_of(lists, "nodes_falsenodeids")};
    for (int i = 0; i < lists.count; i++)
        for (int side = 0; side < 2 && nodes[i].test != TEST_NONE; side++) {
            const TreeNode *child = node_with_id(known, nodes[i].tree, ids[side][i]);
            if (!child)
                refuse_child(lists.call, &nodes[i], "node", ids[side][i]);
            *(side ? &nodes[i].failed : &nodes[i].passed) = (int)(child - nodes);
        }
}

/* The leaf that each vote belongs to, which counts it. Old exporters also give weights to splits;
 * those mean nothing, and have NULL. */
static TreeNode **find_voters(Lists lists, const char *prefix, const Table *known)
{
    Context *cx = lists.call->cx;
    const int64_t *trees = integers_of(lists, format(cx, "%s_treeids", prefix));
    const int64_t *ids = integers_of(lists, format(cx, "%s_nodeids", prefix));
    TreeNode **voters = NEW_ARRAY(cx, TreeNode *, lists.count);
    for (int i = 0; i < lists.count; i++) {
        TreeNode *node = node_with_id(known, trees[i], ids[i]);
        if (!node)
            graph_fail(lists.call->g, "a weight is for %s, which does not exist" EXPORT_AGAIN,
                       tree_node_text(cx, &(TreeNode){.tree = trees[i], .id = ids[i]}));
        if (node->test == TEST_NONE) {
            voters[i] = node;
            node->count++;
        }
    }
    return voters;
}

/* With one target, only a leaf's first vote counts: skl2onnx repeats it for each class of a tree
 * whose `decision_leaf` is wanted. */
static void add_votes(Call *call, const char *prefix, int targets, const Table *known)
{
    Lists lists = lists_like(call, format(call->cx, "%s_ids", prefix));
    const int64_t *ids = integers_of(lists, lists.first);
    const double *weights =
        doubles_of(lists, format(call->cx, "%s_weights", prefix), attribute_doubles);
    TreeNode **voters = find_voters(lists, prefix, known);
    Vote *votes = NEW_ARRAY(call->cx, Vote, lists.count);
    for (int i = 0, used = 0; i < lists.count; i++) {
        TreeNode *leaf = voters[i];
        if (leaf && !leaf->votes) {
            leaf->votes = &votes[used];
            used += leaf->count;
            leaf->count = 0;
        }
        if (leaf && (targets > 1 || !leaf->count))
            votes[leaf->votes - votes + leaf->count++] =
                checked_vote(call, lists.first, ids[i], targets, weights[i]);
    }
}

static void require_trees(const Call *call, const Forest *forest)
{
    if (!forest->tree_count)
        graph_fail(call->g, "it has no trees\n  help: train the model before exporting it");
}

Forest forest_by_ids(Call *call, const char *prefix, int targets)
{
    Lists lists = lists_like(call, "nodes_nodeids");
    TreeNode *nodes = read_nodes(lists, doubles_of(lists, "nodes_values", attribute_doubles), 0);
    (void)attribute_given(call, "nodes_hitrates_as_tensor");
    Forest forest = {.nodes = nodes, .node_count = lists.count, .targets = targets};
    Table known = name_nodes(lists, nodes, &forest);
    require_trees(call, &forest);
    link_by_ids(lists, nodes, &known);
    add_votes(call, prefix, targets, &known);
    return forest;
}

/* Nodes with positions. Here the leaves follow the splits. */

/* Each set of members ends in a NaN. */
static void read_modes(Lists lists, TreeNode *nodes)
{
    enum { MODE_MEMBER = 6 };
    Call *call = lists.call;
    const double *modes = doubles_of(lists, "nodes_modes", tensor_attribute);
    Doubles members = tensor_attribute(call, "membership_values");
    for (int i = 0, next = 0; i < lists.count; i++) {
        if (!(modes[i] >= 0 && modes[i] <= MODE_MEMBER))
            graph_fail(call->g, "node %d has the unknown mode %g" EXPORT_AGAIN, i, modes[i]);
        nodes[i].test = (int)modes[i] == MODE_MEMBER ? TEST_EQUAL : (TreeTest)modes[i];
        if ((int)modes[i] != MODE_MEMBER)
            continue;
        if (next >= members.count)
            graph_fail(call->g, "'membership_values' has no set for node %d" EXPORT_AGAIN, i);
        nodes[i].values = &members.items[next];
        nodes[i].count = 0;
        while (next < members.count && !isnan(members.items[next++]))
            nodes[i].count++;
    }
}

static void link_by_positions(Lists lists, TreeNode *nodes, int leaves, const char *side)
{
    Context *cx = lists.call->cx;
    const int64_t *ids = integers_of(lists, format(cx, "nodes_%snodeids", side));
    const int64_t *is_leaf = integers_of(lists, format(cx, "nodes_%sleafs", side));
    for (int i = 0; i < lists.count; i++) {
        if (ids[i] < 0 || ids[i] >= (is_leaf[i] ? leaves : lists.count))
            refuse_child(lists.call, &nodes[i], is_leaf[i] ? "leaf" : "node", ids[i]);
        int *child = strcmp(side, "true") == 0 ? &nodes[i].passed : &nodes[i].failed;
        *child = (int)ids[i] + (is_leaf[i] ? lists.count : 0);
    }
}

static void add_leaves(Lists lists, TreeNode *leaves, int targets)
{
    const int64_t *ids = integers_of(lists, lists.first);
    const double *weights = doubles_of(lists, "leaf_weights", tensor_attribute);
    Vote *votes = NEW_ARRAY(lists.call->cx, Vote, lists.count);
    for (int i = 0; i < lists.count; i++) {
        votes[i] = checked_vote(lists.call, lists.first, ids[i], targets, weights[i]);
        leaves[i] = (TreeNode){.test = TEST_NONE, .count = 1, .votes = &votes[i]};
    }
}

Forest forest_by_positions(Call *call, int targets)
{
    Lists splits = lists_like(call, "nodes_featureids"),
          leaves = lists_like(call, "leaf_targetids");
    TreeNode *nodes =
        read_nodes(splits, doubles_of(splits, "nodes_splits", tensor_attribute), leaves.count);
    read_modes(splits, nodes);
    link_by_positions(splits, nodes, leaves.count, "true");
    link_by_positions(splits, nodes, leaves.count, "false");
    add_leaves(leaves, nodes + splits.count, targets);
    Integers given = attribute_integers(call, "tree_roots");
    int *roots = NEW_ARRAY(call->cx, int, given.count);
    for (int i = 0; i < given.count; i++) {
        if (given.items[i] < 0 || given.items[i] >= splits.count)
            graph_fail(call->g,
                       "tree %d starts at node %" PRId64 ", which does not exist" EXPORT_AGAIN, i,
                       given.items[i]);
        roots[i] = (int)given.items[i];
    }
    Forest forest = {nodes, roots, splits.count + leaves.count, given.count, targets};
    require_trees(call, &forest);
    return forest;
}
