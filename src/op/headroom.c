#include "op/headroom.h"

#include "graph/lower.h"

static Expr *for_each_sample(Lowering *lw, const Node *node)
{
    Expr *sample = lower_read(lw, node->in[0], lower_for_each(lw, node->in[0]->type));
    return lower_let(lw, "sample", expr_cast(lw->cx, sample, DTYPE_INT32));
}

/* Only a search in order finds what a wrapped peak ends as. */
static void search_in_order(Lowering *lw, const Node *node, Expr *peak)
{
    Context *cx = lw->cx;
    lower_assign(lw, peak, index_literal(cx, 0));
    Expr *sample = for_each_sample(lw, node), *negated = expr_apply(cx, SCALAR_NEGATE, &sample);
    Expr *wrapped = expr_cast(cx, expr_cast(cx, negated, DTYPE_INT16), DTYPE_INT32);
    Expr *otherwise = expr_select(cx, expr_binary(cx, SCALAR_LESS, peak, negated), wrapped, peak);
    lower_assign(lw, peak,
                 expr_select(cx, expr_binary(cx, SCALAR_LESS, peak, sample), sample, otherwise));
}

static Expr *headroom_element(Lowering *lw, const Node *node, Index at)
{
    enum { SPARE_BITS = 32 - 15 };
    (void)at;
    Context *cx = lw->cx;
    Expr *zero = index_literal(cx, 0), *peak = lower_variable(lw, "peak", zero);
    int level = lower_level(lw);
    /* Only the peak's highest bit matters, so all magnitudes can be merged without a test. */
    Expr *sample = for_each_sample(lw, node);
    lower_accumulate(lw, level, SCALAR_OR, peak, expr_apply(cx, SCALAR_ABSOLUTE, &sample));
    lower_close_to(lw, level);
    lower_if(lw, expr_binary(cx, SCALAR_LESS, index_literal(cx, INT16_MAX), peak));
    search_in_order(lw, node, peak);
    lower_close_to(lw, level);
    Expr *bits =
        expr_with(cx, SCALAR_SUBTRACT, expr_apply(cx, SCALAR_LEADING_ZEROS, &peak), SPARE_BITS);
    return expr_select(cx, expr_binary(cx, SCALAR_LESS, zero, peak), bits, zero);
}

const Operator op_headroom = {
    .name = "headroom",
    .kind = KIND_ANCHOR,
    .infer = infer_given,
    .element = headroom_element,
    .access = access_repeated,
};

Node *build_headroom(Graph *g, Node *samples)
{
    return graph_add(g, (Node){.op = &op_headroom,
                               .type = type_scalar(DTYPE_INT32),
                               .input_count = 1,
                               .in = &samples});
}
