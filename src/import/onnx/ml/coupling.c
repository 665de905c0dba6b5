/* The second method of Wu, Lin and Weng, "Probability estimates for multi-class classification by
 * pairwise coupling": minimise p'Qp over probabilities p, one class at a time. It stops well short
 * of the minimum, so each row must stop where LIBSVM's does. */
#include "import/onnx/ml/coupling.h"

#include "op/gather.h"
#include "op/loop.h"
#include "op/map.h"
#include "op/reduce.h"
#include "op/view.h"

enum { MOST_SWEEPS = 100, COLUMNS = 1U << 1, LAST_AXIS = 1U << 2 };

static Node *build_quadratic_form(Graph *g, Node *pairwise)
{
    Size classes = pairwise->type.dims[1];
    Node *opposite = build_move_axis(g, pairwise, 1, 2);
    Node *diagonal = build_reduce(g, build_multiply(g, opposite, opposite), SCALAR_ADD, LAST_AXIS);
    Node *is_diagonal =
        build_binary(g, SCALAR_EQUAL, build_iota(g, 3, 1, classes), build_iota(g, 3, 2, classes));
    return build_select(g, is_diagonal, diagonal,
                        build_unary(g, SCALAR_NEGATE, build_multiply(g, pairwise, opposite)));
}

/* Qp - p'Qp, which is 0 at the minimum. */
static Node *build_residuals(Graph *g, Node *form, Node *p)
{
    Node *terms = build_multiply(g, form, build_unsqueeze(g, p, 1));
    Node *product = build_squeeze(g, build_reduce(g, terms, SCALAR_ADD, LAST_AXIS), LAST_AXIS);
    Node *total = build_reduce(g, build_multiply(g, p, product), SCALAR_ADD, COLUMNS);
    return build_subtract(g, product, total);
}

/* Improves each class's probability in turn, and scales all so that they sum to 1 again. */
static Node *build_sweep(Graph *g, Node *form, Node *start)
{
    Size classes = start->type.dims[1];
    Loop *loop = loop_begin(g, classes);
    Node *p = loop_carry(loop, start), *class = build_with_rank(g, loop_counter(loop), 1);
    Node *diagonal = build_take(g, build_take(g, form, loop_counter(loop), 1), class, 1);
    Node *excess = build_divide(g, build_take(g, build_residuals(g, form, p), class, 1), diagonal);
    Node *is_own = build_binary(g, SCALAR_EQUAL, build_iota(g, 2, 1, classes), class);
    Node *moved = build_select(g, is_own, build_subtract(g, p, excess), p);
    loop_update(loop, p, build_divide(g, moved, build_subtract(g, build_like(g, p, 1), excess)));
    loop_end(loop);
    return loop_final(loop, p);
}

Node *build_coupled_probabilities(Graph *g, Node *pairwise)
{
    double classes = (double)pairwise->type.dims[1];
    Node *form = build_quadratic_form(g, pairwise);
    Node *even =
        build_broadcast(g, build_like(g, form, 1 / classes), type_without_axis(form->type, 2));
    Node *starts = build_integer(g, DTYPE_BOOL, true);
    Loop *loop = loop_begin(g, MOST_SWEEPS);
    Node *p = loop_carry(loop, even), *goes_on = loop_carry(loop, starts);
    loop_while(loop, goes_on);
    Node *errors = build_unary(g, SCALAR_ABSOLUTE, build_residuals(g, form, p));
    Node *is_far = build_binary(g, SCALAR_LESS_EQUAL, build_like(g, p, 0.005 / classes), errors);
    Node *is_open = build_reduce(g, is_far, SCALAR_OR, COLUMNS);
    loop_update(loop, p, build_select(g, is_open, build_sweep(g, form, p), p));
    loop_update(loop, goes_on,
                build_reshape(g, build_reduce(g, is_open, SCALAR_OR, 1), starts->type));
    loop_end(loop);
    return loop_final(loop, p);
}
