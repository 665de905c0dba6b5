/* Repacks the tables of decision trees so that a step down takes one node and no branch. */
#include "shapes/trees_f32.h"

#include <math.h>
#include <string.h>

#include "base/integer.h"
#include "graph/leaf.h"
#include "op/trees.h"
#include "target/c/kernels/kernels.h"

/* Fewer trees do not hide the wait for each step, and a branch that is guessed well does. */
enum { LEAST_TREES = 3 };
/* Of the rows that pass through a group of trees together. */
enum { BAND_KEY_BYTES = 64 * 1024, MOST_BAND_ROWS = 256 };

static int64_t length_of(const Node *node, int input)
{
    return node->in[input]->type.dims[0];
}

static int64_t entry(const Node *node, int input, int64_t position)
{
    return tensor_integer(constant_of(node->in[input]), position);
}

static int column_bits(const Node *node)
{
    int bits = 8;
    while (node->in[TREES_KEYS]->type.dims[1] > INT64_C(1) << bits)
        bits += 8;
    return bits;
}

static bool accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    if (node->op != &op_trees || node->type.dtype != DTYPE_FLOAT32)
        return false;
    for (int i = TREES_ROOTS; i < TREES_INPUT_COUNT; i++)
        if (!constant_of(node->in[i]))
            return false;
    return length_of(node, TREES_ROOTS) >= LEAST_TREES &&
           length_of(node, TREES_LEAVES) <= UINT32_MAX - TREE_NAN &&
           2 * (int64_t)trees_of(node)->leaf_code < INT64_C(1) << (32 - column_bits(node));
}

static void match_keys(Match *match)
{
    match_read(match, match->anchor->in[TREES_KEYS]);
}

static uint32_t ordered(double threshold)
{
    float size = fabsf((float)threshold);
    uint32_t bits;
    memcpy(&bits, &size, sizeof bits);
    return threshold < 0 ? TREE_ZERO - bits : TREE_ZERO + bits;
}

static int64_t split_count(const Node *node, int64_t tree)
{
    bool is_last = tree + 1 == length_of(node, TREES_ROOTS);
    return (is_last ? length_of(node, TREES_COLUMNS) : entry(node, TREES_FIRST_SPLITS, tree + 1)) -
           entry(node, TREES_FIRST_SPLITS, tree);
}

/* A tree's root comes first, and then the two children of each split. */
static void pack_tree(const Node *node, int64_t tree, uint32_t *words)
{
    int64_t first = entry(node, TREES_FIRST_SPLITS, tree), count = 1 + 2 * split_count(node, tree);
    int64_t leaf_code = trees_of(node)->leaf_code;
    int64_t first_leaf = entry(node, TREES_FIRST_LEAVES, tree);
    const Tensor *thresholds = constant_of(node->in[TREES_THRESHOLDS]);
    int bits = column_bits(node);
    for (int64_t at = 0; at < count; at++, words += 2) {
        int64_t code =
            at ? entry(node, TREES_CHILDREN, 2 * first + at - 1) : entry(node, TREES_ROOTS, tree);
        if (code >= leaf_code) {
            words[0] = TREE_NAN + (uint32_t)(first_leaf + code - leaf_code);
            continue;
        }
        words[0] = ordered(tensor_real(thresholds, first + code));
        words[1] =
            (uint32_t)((1 + 2 * code - at) << bits | entry(node, TREES_COLUMNS, first + code));
    }
}

/* The depth that a row is expected to reach, if it goes either way at each split as often. */
static double typical_depth(Context *cx, const Node *node, int64_t tree)
{
    int64_t first = entry(node, TREES_FIRST_SPLITS, tree), count = split_count(node, tree);
    double *chances = NEW_ARRAY(cx, double, count + 1), depth = 0;
    chances[0] = 1;
    for (int64_t i = 0; i < 2 * count; i++) {
        chances[smaller(entry(node, TREES_CHILDREN, 2 * first + i), count)] += chances[i / 2] / 2;
        depth += chances[i / 2] / 2;
    }
    return depth;
}

/* Stopping early is a branch that is often guessed wrong, so a few idle steps are quicker. */
static void describe_group(Context *cx, const Node *node, int64_t first, uint32_t *words)
{
    enum { IDLE_STEPS = 4 };
    int64_t last = smaller(first + TREES_ABREAST, length_of(node, TREES_ROOTS));
    int64_t most = 0, typical = 0;
    for (int64_t tree = first; tree < last; tree++) {
        most = larger(most, entry(node, TREES_DEPTHS, tree));
        typical = larger(typical, (int64_t)ceil(typical_depth(cx, node, tree)));
        words[2 + 2 * (tree - first)] =
            (uint32_t)(tree + 2 * entry(node, TREES_FIRST_SPLITS, tree));
        words[3 + 2 * (tree - first)] = (uint32_t)entry(node, TREES_FIRST_TARGETS, tree);
    }
    words[0] = (uint32_t)(most <= typical + IDLE_STEPS ? most + 1 : typical + 2);
    words[1] = (uint32_t)most;
}

static void pack(LayerBuilder *layer, const Node *node)
{
    enum { GROUP_WORDS = 2 + 2 * TREES_ABREAST };
    Context *cx = layer_context(layer);
    int64_t trees = length_of(node, TREES_ROOTS), count = divide_up(trees, TREES_ABREAST);
    uint32_t *groups =
        layer_constant(layer, "groups", USE_WEIGHTS, DTYPE_UINT32, count * GROUP_WORDS);
    layer_keep_in_code(layer);
    for (int64_t i = 0; i < count; i++)
        describe_group(cx, node, i * TREES_ABREAST, groups + i * GROUP_WORDS);
    uint32_t *nodes = layer_constant(layer, "nodes", USE_WEIGHTS, DTYPE_UINT32,
                                     2 * (trees + 2 * length_of(node, TREES_COLUMNS)));
    layer_keep_in_code(layer);
    for (int64_t tree = 0; tree < trees; tree++)
        pack_tree(node, tree, nodes + 2 * (tree + 2 * entry(node, TREES_FIRST_SPLITS, tree)));
    const Tensor *leaves = constant_of(node->in[TREES_LEAVES]);
    memcpy(layer_constant(layer, "leaves", USE_WEIGHTS, DTYPE_FLOAT32, type_count(leaves->type)),
           tensor_bytes(cx, leaves), (size_t)type_bytes(leaves->type));
}

static void build(LayerBuilder *layer, const Match *match)
{
    const Node *node = match->anchor, *keys = node->in[TREES_KEYS];
    ScalarOp combine = trees_of(node)->combine;
    const TreesF32 *shape = LAYER_CALL(layer, "kernels/trees_f32.h", "trees_f32", TreesF32);
    SHAPE_SET(layer, shape, trees, length_of(node, TREES_ROOTS));
    SHAPE_SET(layer, shape, columns, keys->type.dims[1]);
    SHAPE_SET(layer, shape, targets, node->type.dims[1]);
    SHAPE_SET(layer, shape, width, node->in[TREES_LEAVES]->type.dims[1]);
    SHAPE_SET(layer, shape, column_bits, column_bits(node));
    SHAPE_SET_SYMBOL(layer, shape, combine,
                     combine == SCALAR_ADD       ? "TREES_ADD"
                     : combine == SCALAR_MINIMUM ? "TREES_MINIMUM"
                                                 : "TREES_MAXIMUM");
    int64_t row_bytes = keys->type.dims[1] * (int64_t)sizeof(uint32_t);
    int64_t band = clamped(BAND_KEY_BYTES / row_bytes, 1, MOST_BAND_ROWS);
    band = smaller(band, size_bound(keys->type.dims[0]));
    layer_rows(layer, keys->type.dims[0], band);
    layer_operand(layer, "input", keys);
    pack(layer, node);
    layer_result(layer);
    layer_scratch(layer, band * row_bytes);
}

const Kernel kernel_trees_f32 = {
    .name = "trees_f32",
    .accepts = accepts,
    .match = match_keys,
    .build = build,
    .any_size = true,
};
