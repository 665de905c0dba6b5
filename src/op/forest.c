/* Every test becomes splits of one form, `key <= threshold`, so that a walk needs no cases. A key
 * is a feature, perhaps negated, in which a NaN either stays, and so fails, or becomes minus
 * infinity, and so passes. No threshold is moved to a neighbouring number: beside 0 that would be
 * subnormal, which a processor may be set to take for 0. */
#include "op/forest.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "base/integer.h"
#include "op/forest_order.h"
#include "op/gather.h"
#include "op/map.h"
#include "op/trees.h"
#include "op/view.h"

/* Votes of all leaves, each as wide as the widest tree's. */
enum { MAX_LEAF_VALUES = 1 << 27 };

typedef struct {
    int feature, is_negated, missing_passes;
} Column;

/* A split's position in the forest, or the complement of a leaf's. */
typedef int Link;

typedef struct {
    int column, depth;
    double threshold;
    Link children[2];
} Split;

typedef struct {
    Link root;
    int first_split, split_count, first_target;
} Tree;

typedef struct {
    Graph *g;
    Context *cx;
    DType dtype;
    ScalarOp combine;
    bool counts_votes; /* each weight is taken for 1 */
    int width;
    LIST(Tree) trees;
    LIST(Split) splits; /* children first */
    LIST(Column) columns;
    LIST(const double *) leaves; /* no two are the same */
    Table known_columns, known_leaves;
    double *votes; /* room for one leaf */
} Packer;

/* The number that `key` has among its kind. If it is new, that is `next`. */
static int number_of(Context *cx, Table *known, const void *key, size_t size, int next)
{
    const int *number = table_get(known, key, size);
    if (!number)
        table_put(cx, known, key, size, duplicate(cx, &next, sizeof next));
    return number ? *number : next;
}

/* Splits */

static int depth_of(const Packer *p, Link link)
{
    assert(link < p->splits.count);
    return link < 0 ? 0 : p->splits.items[link].depth;
}

static double rounded_down(DType dtype, double threshold)
{
    double nearest = value_of_real(dtype, threshold).real;
    return nearest > threshold ? nextafterf((float)nearest, -INFINITY) : nearest;
}

static Link add_split(Packer *p, Column column, double threshold, Link low, Link high)
{
    if (low == high)
        return low;
    int number = number_of(p->cx, &p->known_columns, &column, sizeof column, p->columns.count);
    if (number == p->columns.count)
        list_push(p->cx, &p->columns, column);
    int depth = 1 + (int)larger(depth_of(p, low), depth_of(p, high));
    threshold = rounded_down(p->dtype, column.is_negated ? -threshold : threshold);
    list_push(p->cx, &p->splits, (Split){number, depth, threshold, {low, high}});
    return p->splits.count - 1;
}

/* A binary search for the least member that the feature does not exceed, which it must then reach.
 * `is_bounded` says that the last of these is such a member. */
static Link add_search(Packer *p, Column column, const double *members, int count, bool is_bounded,
                       const Link *ends)
{
    if (count == 0)
        return ends[1];
    if (count == 1 && is_bounded) {
        column.is_negated = true;
        return add_split(p, column, members[0], ends[0], ends[1]);
    }
    int half = is_bounded ? count / 2 : (count + 1) / 2;
    Link high = add_search(p, column, members + half, count - half, is_bounded, ends);
    Link low = add_search(p, column, members, half, true, ends);
    return add_split(p, column, members[half - 1], low, high);
}

static int compare_reals(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* A test that no number passes. */
static Link add_never(Packer *p, Column column, Link passed, Link failed)
{
    if (!column.missing_passes)
        return failed;
    return add_split(p, (Column){.feature = column.feature}, INFINITY, failed, passed);
}

static Link add_membership(Packer *p, const TreeNode *node, Column column, Link in, Link out)
{
    double *members = NEW_ARRAY(p->cx, double, node->count);
    int count = 0;
    for (int i = 0; i < node->count; i++)
        if (!isnan(node->values[i]))
            members[count++] = node->values[i];
    if (!count)
        return add_never(p, column, in, out);
    qsort(members, (size_t)count, sizeof *members, compare_reals);
    return add_search(p, column, members, count, false, (Link[]){in, out});
}

static Link add_test(Packer *p, const TreeNode *node, Link passed, Link failed)
{
    Column column = {.feature = (int)node->feature, .missing_passes = node->missing_passes};
    if (node->test == TEST_EQUAL)
        return add_membership(p, node, column, passed, failed);
    if (node->test == TEST_NOT_EQUAL)
        return add_membership(p, node, (Column){.feature = column.feature}, failed, passed);
    if (isnan(node->values[0]))
        return add_never(p, column, passed, failed);
    column.is_negated = node->test == TEST_LESS || node->test == TEST_AT_LEAST;
    if (node->test == TEST_AT_MOST || node->test == TEST_AT_LEAST)
        return add_split(p, column, node->values[0], passed, failed);
    column.missing_passes = !column.missing_passes;
    return add_split(p, column, node->values[0], failed, passed);
}

/* Leaves */

/* Of the votes in one tree. Each tree of a boosted classifier votes for a single class. */
static Range target_range(const Forest *forest, TreeOrder order)
{
    Range range = {forest->targets - 1, 0};
    for (int i = 0; i < order.count; i++) {
        const TreeNode *node = &forest->nodes[order.items[i]];
        for (int k = 0; node->test == TEST_NONE && k < node->count; k++)
            range = (Range){smaller(range.low, node->votes[k].target),
                            larger(range.high, node->votes[k].target)};
    }
    return range;
}

static Link add_leaf(Packer *p, const TreeNode *node, int first_target)
{
    double identity = scalar_identity(p->combine, p->dtype).real;
    for (int k = 0; k < p->width; k++)
        p->votes[k] = identity;
    for (int i = 0; i < node->count; i++) {
        double *vote = &p->votes[node->votes[i].target - first_target];
        Value both[] = {{.real = *vote}, {.real = p->counts_votes ? 1 : node->votes[i].weight}};
        *vote = scalar_apply(p->combine, p->dtype, both).real;
    }
    size_t size = (size_t)p->width * sizeof *p->votes;
    int number = number_of(p->cx, &p->known_leaves, p->votes, size, p->leaves.count);
    if (number == p->leaves.count)
        list_push(p->cx, &p->leaves, duplicate(p->cx, p->votes, size));
    return ~number;
}

static void choose_width(Packer *p, const Forest *forest, const TreeOrder *orders)
{
    int64_t leaves = 0;
    p->width = 1;
    for (int tree = 0; tree < forest->tree_count; tree++) {
        Range targets = target_range(forest, orders[tree]);
        p->width = (int)larger(p->width, targets.high - targets.low + 1);
        for (int i = 0; i < orders[tree].count; i++)
            leaves += forest->nodes[orders[tree].items[i]].test == TEST_NONE;
    }
    if (leaves * p->width > MAX_LEAF_VALUES)
        graph_fail(p->g, "its leaves hold too many values; the limit is %d", MAX_LEAF_VALUES);
    p->votes = NEW_ARRAY(p->cx, double, p->width);
}

static void add_trees(Packer *p, const Forest *forest, const TreeOrder *orders)
{
    Link *links = NEW_ARRAY(p->cx, Link, forest->node_count);
    for (int i = 0; i < forest->tree_count; i++) {
        int64_t first = smaller(target_range(forest, orders[i]).low, forest->targets - p->width);
        Tree tree = {.first_split = p->splits.count, .first_target = (int)first};
        for (int k = 0; k < orders[i].count; k++) {
            const TreeNode *node = &forest->nodes[orders[i].items[k]];
            links[orders[i].items[k]] =
                node->test == TEST_NONE
                    ? add_leaf(p, node, tree.first_target)
                    : add_test(p, node, links[node->passed], links[node->failed]);
        }
        tree.root = links[forest->roots[i]];
        tree.split_count = p->splits.count - tree.first_split;
        list_push(p->cx, &p->trees, tree);
    }
}

/* Tables */

/* The codes of roots and children, and the leaves that they stand for. */
typedef struct {
    int leaf_code, greatest;
    int *roots, *first_leaves, *children;
    LIST(int) leaves;
    int *places; /* of each leaf's last copy in `leaves`, plus one */
} Codes;

static int code_of(const Packer *p, Codes *codes, int tree, Link link)
{
    const Tree *own = &p->trees.items[tree];
    if (link >= 0)
        return own->first_split + own->split_count - 1 - link;
    if (codes->places[~link] <= codes->first_leaves[tree]) {
        list_push(p->cx, &codes->leaves, ~link);
        codes->places[~link] = codes->leaves.count;
    }
    int code = codes->leaf_code + codes->places[~link] - 1 - codes->first_leaves[tree];
    codes->greatest = (int)larger(codes->greatest, code);
    return code;
}

/* The tables have each tree's splits the other way round, parents first. */
static const Split *split_at(const Packer *p, const Tree *tree, int code)
{
    return &p->splits.items[tree->first_split + tree->split_count - 1 - code];
}

static Codes assign_codes(const Packer *p, bool trees_share_leaves)
{
    Codes codes = {.roots = NEW_ARRAY(p->cx, int, p->trees.count),
                   .first_leaves = NEW_ARRAY(p->cx, int, p->trees.count),
                   .children = NEW_ARRAY(p->cx, int, 2 * (int64_t)p->splits.count),
                   .places = NEW_ARRAY(p->cx, int, p->leaves.count)};
    for (int i = 0; i < p->trees.count; i++)
        codes.leaf_code = (int)larger(codes.leaf_code, p->trees.items[i].split_count);
    int *child = codes.children;
    for (int i = 0; i < p->trees.count; i++) {
        const Tree *tree = &p->trees.items[i];
        codes.first_leaves[i] = trees_share_leaves ? 0 : codes.leaves.count;
        codes.roots[i] = code_of(p, &codes, i, tree->root);
        for (int code = 0; code < tree->split_count; code++)
            for (int side = 0; side < 2; side++)
                *child++ = code_of(p, &codes, i, split_at(p, tree, code)->children[side]);
    }
    return codes;
}

static DType narrowest(int64_t greatest)
{
    return greatest <= UINT8_MAX    ? DTYPE_UINT8
           : greatest <= UINT16_MAX ? DTYPE_UINT16
                                    : DTYPE_INT32;
}

static int64_t bytes_for(const Packer *p, const Codes *codes)
{
    return 2 * (int64_t)dtype_size(narrowest(codes->greatest)) * p->splits.count +
           (int64_t)dtype_size(p->dtype) * p->width * codes->leaves.count;
}

/* Where trees share their leaves there are fewer, but their codes may need more bytes. */
static Codes smallest_codes(const Packer *p)
{
    Codes shared = assign_codes(p, true), apart = assign_codes(p, false);
    return bytes_for(p, &shared) <= bytes_for(p, &apart) ? shared : apart;
}

/* `type` gives only the shape. */
static Node *build_narrow(Graph *g, Type type, const int *items)
{
    int64_t count = type_count(type), greatest = 0;
    for (int64_t i = 0; i < count; i++)
        greatest = larger(greatest, items[i]);
    type.dtype = narrowest(greatest);
    size_t size = dtype_size(type.dtype);
    char *data = allocate(g->cx, (size_t)count, size);
    for (int64_t i = 0; i < count; i++)
        value_store(type.dtype, data + (size_t)i * size, (Value){.integer = items[i]});
    return build_constant(g, tensor_view(type, data));
}

static void build_tree_tables(const Packer *p, const Codes *codes, Node **in)
{
    int count = p->trees.count;
    int *depths = NEW_ARRAY(p->cx, int, count), *splits = NEW_ARRAY(p->cx, int, count);
    int *targets = NEW_ARRAY(p->cx, int, count);
    for (int i = 0; i < count; i++) {
        const Tree *tree = &p->trees.items[i];
        depths[i] = depth_of(p, tree->root);
        splits[i] = tree->first_split;
        targets[i] = tree->first_target;
    }
    Type list = TYPE(DTYPE_INT32, count);
    in[TREES_ROOTS] = build_narrow(p->g, list, codes->roots);
    in[TREES_DEPTHS] = build_narrow(p->g, list, depths);
    in[TREES_FIRST_SPLITS] = build_narrow(p->g, list, splits);
    in[TREES_FIRST_LEAVES] = build_narrow(p->g, list, codes->first_leaves);
    in[TREES_FIRST_TARGETS] = build_narrow(p->g, list, targets);
}

static void build_split_tables(const Packer *p, const Codes *codes, bool reads_features, Node **in)
{
    int count = p->splits.count, *columns = NEW_ARRAY(p->cx, int, count);
    size_t size = dtype_size(p->dtype), at = 0;
    char *thresholds = allocate(p->cx, (size_t)count, size);
    for (int i = 0; i < p->trees.count; i++)
        for (int code = 0; code < p->trees.items[i].split_count; code++, at++) {
            const Split *split = split_at(p, &p->trees.items[i], code);
            columns[at] = reads_features ? p->columns.items[split->column].feature : split->column;
            value_store(p->dtype, thresholds + at * size, (Value){.real = split->threshold});
        }
    in[TREES_COLUMNS] = build_narrow(p->g, TYPE(DTYPE_INT32, count), columns);
    in[TREES_THRESHOLDS] = build_constant(p->g, tensor_view(TYPE(p->dtype, count), thresholds));
    in[TREES_CHILDREN] = build_narrow(p->g, TYPE(DTYPE_INT32, count, 2), codes->children);
}

static Node *build_leaves(const Packer *p, const Codes *codes)
{
    Type type = TYPE(p->dtype, codes->leaves.count, p->width);
    char *data = allocate(p->cx, 1, (size_t)type_bytes(type)), *at = data;
    for (int i = 0; i < codes->leaves.count; i++)
        for (int k = 0; k < p->width; k++, at += dtype_size(p->dtype))
            value_store(p->dtype, at, (Value){.real = p->leaves.items[codes->leaves.items[i]][k]});
    return build_constant(p->g, tensor_view(type, data));
}

static bool keys_are_features(const Packer *p)
{
    for (int i = 0; i < p->columns.count; i++)
        if (p->columns.items[i].is_negated || p->columns.items[i].missing_passes)
            return false;
    return true;
}

static Node *build_keys(const Packer *p, Node *x)
{
    Graph *g = p->g;
    int count = p->columns.count, *features = NEW_ARRAY(p->cx, int, count);
    bool *negated = NEW_ARRAY(p->cx, bool, count), *passes = NEW_ARRAY(p->cx, bool, count);
    for (int i = 0; i < count; i++) {
        features[i] = p->columns.items[i].feature;
        negated[i] = p->columns.items[i].is_negated;
        passes[i] = p->columns.items[i].missing_passes;
    }
    Type flags = TYPE(DTYPE_BOOL, count);
    Node *keys = build_take(g, x, build_narrow(g, flags, features), 1);
    keys =
        build_select(g, build_array(g, flags, negated), build_unary(g, SCALAR_NEGATE, keys), keys);
    Node *is_missing = build_binary(g, SCALAR_NOT_EQUAL, keys, keys);
    return build_select(g, build_binary(g, SCALAR_AND, is_missing, build_array(g, flags, passes)),
                        build_like(g, x, -INFINITY), keys);
}

/* Without any split, the result is one constant row. */
static Node *build_packed(Packer *p, Node *x, const Forest *given)
{
    Forest forest = forest_with_sets(p->cx, given);
    const TreeOrder *orders = forest_orders(p->g, &forest, x->type.dims[1]);
    choose_width(p, &forest, orders);
    add_trees(p, &forest, orders);
    Codes codes = smallest_codes(p);
    Node *in[TREES_INPUT_COUNT];
    if (!p->splits.count)
        x = build_filled(p->g, TYPE(p->dtype, 1, 1), (Value){.real = 0});
    in[TREES_KEYS] = keys_are_features(p) ? x : build_keys(p, x);
    build_tree_tables(p, &codes, in);
    build_split_tables(p, &codes, keys_are_features(p), in);
    in[TREES_LEAVES] = build_leaves(p, &codes);
    return build_trees(p->g, in, (Trees){p->combine, forest.targets, codes.leaf_code});
}

Node *build_forest(Graph *g, Node *x, const Forest *forest, ScalarOp combine)
{
    Packer packer = {g, g->cx, x->type.dtype, .combine = combine};
    Node *result = build_packed(&packer, x, forest);
    return build_broadcast(g, result, type_with_dim(x->type, 1, forest->targets));
}

Node *build_forest_has_vote(Graph *g, Node *x, const Forest *forest)
{
    Packer packer = {g, g->cx, x->type.dtype, SCALAR_MAXIMUM, .counts_votes = true};
    return build_with(g, SCALAR_EQUAL, build_packed(&packer, x, forest), 1);
}
