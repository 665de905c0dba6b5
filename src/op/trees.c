#include "op/trees.h"

#include "base/integer.h"
#include "graph/leaf.h"
#include "graph/lower.h"

const Trees *trees_of(const Node *node)
{
    return node->attributes;
}

static Type trees_infer(Context *cx, const Node *node)
{
    Size dims[] = {node->in[TREES_KEYS]->type.dims[0], trees_of(node)->targets};
    return type_checked(cx, node->origin, node->in[TREES_LEAVES]->type.dtype, 2, dims);
}

static int64_t length_of(const Node *node, int input)
{
    return node->in[input]->type.dims[0];
}

static Expr *entry(Lowering *lw, const Node *node, int input, Index at)
{
    return expr_cast(lw->cx, lower_read(lw, node->in[input], at), DTYPE_INT32);
}

/* A name for a value that the tables keep below `count`, which ranges alone would not show. */
static Expr *below(Lowering *lw, const char *name, Expr *value, int64_t count)
{
    if (value->kind == EXPR_LITERAL)
        return value;
    Expr *variable = lower_variable(lw, name, value);
    variable->range = (Range){0, larger(count - 1, 1)};
    return variable;
}

/* Gives the code of the leaf that a row reaches. */
static Expr *walk(Lowering *lw, const Node *node, Expr *row, Index tree)
{
    Context *cx = lw->cx;
    int leaf_code = trees_of(node)->leaf_code, level = lower_level(lw);
    if (!leaf_code)
        return entry(lw, node, TREES_ROOTS, tree);
    Expr *first = lower_let(lw, "first_split", entry(lw, node, TREES_FIRST_SPLITS, tree));
    Expr *depth = lower_let(lw, "depth", entry(lw, node, TREES_DEPTHS, tree));
    Expr *code = lower_variable(lw, "code", entry(lw, node, TREES_ROOTS, tree));
    code->range = (Range){0, leaf_code + length_of(node, TREES_LEAVES)};
    lower_for_range(lw, "step", index_literal(cx, 0), depth);
    lower_if(lw, expr_with(cx, SCALAR_LESS, code, leaf_code));
    Expr *split = below(lw, "split", expr_binary(cx, SCALAR_ADD, first, code),
                        length_of(node, TREES_COLUMNS));
    Expr *column = below(lw, "column", entry(lw, node, TREES_COLUMNS, (Index){1, {split}}),
                         node->in[TREES_KEYS]->type.dims[1]);
    Expr *key = lower_read(lw, node->in[TREES_KEYS], (Index){2, {row, column}});
    Expr *threshold = lower_read(lw, node->in[TREES_THRESHOLDS], (Index){1, {split}});
    Expr *fails = expr_not(cx, expr_binary(cx, SCALAR_LESS_EQUAL, key, threshold));
    Expr *side = lower_let(lw, "side", expr_cast(cx, fails, DTYPE_INT32));
    lower_assign(lw, code, entry(lw, node, TREES_CHILDREN, (Index){2, {split, side}}));
    lower_close_to(lw, level);
    return code;
}

static void trees_fill(Lowering *lw, const Node *node, const Buffer *result)
{
    Context *cx = lw->cx;
    const Trees *trees = trees_of(node);
    DType dtype = node->type.dtype;
    int64_t width = node->in[TREES_LEAVES]->type.dims[1];
    Expr *row = lower_for(lw, "row", node->type.dims[0]);
    int level = lower_level(lw);
    lower_store(lw, result, (Index){2, {row, lower_for(lw, "target", trees->targets)}},
                expr_literal(cx, dtype, scalar_identity(trees->combine, dtype)));
    lower_close_to(lw, level);

    Index tree = {1, {lower_for(lw, "tree", length_of(node, TREES_ROOTS))}};
    Expr *leaf = expr_with(cx, SCALAR_SUBTRACT, walk(lw, node, row, tree), trees->leaf_code);
    leaf = expr_binary(cx, SCALAR_ADD, entry(lw, node, TREES_FIRST_LEAVES, tree), leaf);
    leaf = below(lw, "leaf", leaf, length_of(node, TREES_LEAVES));
    Expr *first = below(lw, "first_target", entry(lw, node, TREES_FIRST_TARGETS, tree),
                        trees->targets - width + 1);
    Expr *k = lower_for(lw, "k", width);
    Index at = {2, {row, index_scale_add(cx, first, 1, k)}};
    Expr *weight = lower_read(lw, node->in[TREES_LEAVES], (Index){2, {leaf, k}});
    lower_store(lw, result, at, expr_binary(cx, trees->combine, expr_load(cx, result, at), weight));
}

static int64_t trees_reads(const Node *node)
{
    const Tensor *depths = constant_of(node->in[TREES_DEPTHS]);
    int64_t steps = depths ? tensor_range(depths).high : trees_of(node)->leaf_code;
    steps = (steps + node->in[TREES_LEAVES]->type.dims[1]) * length_of(node, TREES_ROOTS);
    return size_bound(node->type.dims[0]) * smaller(steps, MAX_ELEMENTS);
}

static void trees_describe(Text *text, const Node *node)
{
    text_add(text, scalar_name(trees_of(node)->combine));
}

const Operator op_trees = {
    .name = "trees",
    .kind = KIND_ANCHOR,
    .attribute_size = sizeof(Trees),
    .infer = trees_infer,
    .fill = trees_fill,
    .access = access_repeated,
    .reads = trees_reads,
    .describe = trees_describe,
};

Node *build_trees(Graph *g, Node *const *in, Trees trees)
{
    return graph_add(
        g,
        (Node){.op = &op_trees, .input_count = TREES_INPUT_COUNT, .in = in, .attributes = &trees});
}
