#include "target/cuda/launch.h"

#include "base/integer.h"

const Launch *launch_of(const Node *node)
{
    return *(const Launch *const *)node->attributes;
}

bool launch_is_by_rows(const Launch *launch)
{
    return launch->kind == LAUNCH_SOFTMAX || launch->kind == LAUNCH_NORMALIZE;
}

const char *launch_name(Context *cx, const Launch *launch)
{
    static const char *const names[] = {
        [LAUNCH_GEMM_SM80] = "cutlass_gemm_sm80",       [LAUNCH_GEMM_SM90] = "cutlass_gemm_sm90",
        [LAUNCH_CONVOLUTION] = "cutlass_implicit_gemm", [LAUNCH_SOFTMAX] = "warp_softmax",
        [LAUNCH_NORMALIZE] = "warp_normalize",
    };
    if (launch_is_by_rows(launch))
        return names[launch->kind];
    return format(cx, "%s:%dx%d%s", names[launch->kind], launch->tile.rows, launch->tile.columns,
                  launch->padded ? ":padded" : "");
}

static int64_t launch_macs(const Node *node)
{
    return launch_of(node)->macs;
}

static void launch_describe(Text *text, const Node *node)
{
    text_add(text, launch_name(text->cx, launch_of(node)));
}

const Operator op_launch = {
    .name = "launch",
    .kind = KIND_COMPOSITE,
    .attribute_size = sizeof(Launch *),
    .infer = infer_given,
    .access = access_repeated,
    .macs = launch_macs,
    .describe = launch_describe,
    .draw = launch_draw,
};

/* It has no meaning of its own, so the planner only finds it a place, which the launch fills. */
static const Operator op_side_result = {
    .name = "side_result",
    .kind = KIND_COMPOSITE,
    .attribute_size = sizeof(int),
    .infer = infer_given,
    .access = access_repeated,
};

void build_launch(Graph *g, Launch *launch, Node *const *in, int input_count, const Type *types,
                  Node **results)
{
    results[0] = graph_add(g, (Node){&op_launch, types[0], input_count, in, .attributes = &launch});
    for (int i = 1; i < launch->stores.count; i++)
        results[i] = graph_add(g, (Node){&op_side_result, types[i], 1, results, .attributes = &i});
    for (int i = 0; i < launch->stores.count; i++)
        launch->stores.items[i].node = results[i];
}

bool warp_can_combine(ScalarOp combine)
{
    return combine == SCALAR_ADD || combine == SCALAR_MINIMUM || combine == SCALAR_MAXIMUM;
}

/* An index over the columns of one vector: it starts at a multiple of `multiple`, which divides the
 * vector's width, and rises by `step` with each column. */
typedef struct {
    bool is_even;
    int64_t step, multiple;
} Run;

static int64_t multiple_of(int64_t value)
{
    return (value | VECTOR_WIDTH) & -(value | VECTOR_WIDTH);
}

static Run run_of(const Expr *index, const Expr *column)
{
    if (index->kind == EXPR_LITERAL)
        return (Run){true, 0, multiple_of(index->value.integer)};
    if (index->kind == EXPR_VARIABLE)
        return (Run){true, index == column, index == column ? VECTOR_WIDTH : 1};
    ScalarOp op = index->apply.op;
    if (scalar_arity(op) != 2)
        return (Run){0};
    const Expr *right = index->apply.operands[1];
    Run a = run_of(index->apply.operands[0], column), b = run_of(right, column);
    if (op == SCALAR_ADD || op == SCALAR_SUBTRACT)
        return (Run){a.is_even && b.is_even, op == SCALAR_ADD ? a.step + b.step : a.step - b.step,
                     smaller(a.multiple, b.multiple)};
    if (!a.is_even || right->kind != EXPR_LITERAL)
        return (Run){0};
    if (op == SCALAR_MULTIPLY)
        return (Run){true, a.step * right->value.integer, multiple_of(a.multiple * b.multiple)};
    int64_t common = smaller(a.multiple, b.multiple);
    bool stays_whole = a.step == 0 || (a.step == 1 && common == VECTOR_WIDTH);
    if (op == SCALAR_REMAINDER)
        return (Run){stays_whole, a.step, common};
    return (Run){stays_whole && op == SCALAR_DIVIDE, 0, 1};
}

static bool mentions(const Expr *expr, const Expr *variable)
{
    for (int i = 0; expr->kind == EXPR_APPLY && i < scalar_arity(expr->apply.op); i++)
        if (mentions(expr->apply.operands[i], variable))
            return true;
    return expr == variable;
}

Transfer transfer_at(const Frame *frame, Expr *offset)
{
    Run run = run_of(offset, frame->column);
    Transfer transfer = {.offset = offset,
                         .pattern = PATTERN_SCATTERED,
                         .by_row = mentions(offset, frame->row),
                         .by_column = mentions(offset, frame->column)};
    if (run.is_even && run.step == 0)
        transfer.pattern = PATTERN_UNIFORM;
    if (run.is_even && run.step == 1 && run.multiple == VECTOR_WIDTH &&
        frame->columns % VECTOR_WIDTH == 0)
        transfer.pattern = PATTERN_VECTOR;
    return transfer;
}
