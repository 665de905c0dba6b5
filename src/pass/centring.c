/* The kernel for two run-time operands of bytes can take one zero point off the second as it goes.
 * These rules leave that subtraction just before the product, where the kernel finds it. */
#include "graph/leaf.h"
#include "loop/range.h"
#include "op/agree.h"
#include "op/integer_product.h"
#include "op/map.h"
#include "op/product.h"
#include "pass/unfold.h"

Node *view_before_centring(Graph *g, Node *node)
{
    int64_t zero;
    bool may_be_centred = node->op->view && node->type.dtype == DTYPE_INT16;
    Node *bytes = may_be_centred ? centred_bytes(node->in[0], &zero) : NULL;
    if (!bytes)
        return NULL;
    return build_centred(g, graph_add_like(g, node, &bytes), build_integer(g, DTYPE_INT16, zero));
}

/* Whether `totals` adds up the rows that `sums` multiplies. */
static bool totals_rows(const Node *totals, const Node *sums)
{
    if (totals->op != &op_matmul || product_input_zero(totals) != product_input_zero(sums) ||
        without_size_checks(totals->in[0]) != without_size_checks(sums->in[0]))
        return false;
    const Node *ones = totals->in[1];
    while (ones->op->view)
        ones = ones->in[0];
    return constant_equals(ones, 1);
}

/* x @ w - zero * (x @ ones)  =  x @ (w - zero) */
Node *correction_as_centring(Graph *g, Node *node)
{
    if (!map_is(node, SCALAR_SUBTRACT) || !map_is(node->in[1], SCALAR_MULTIPLY))
        return NULL;
    const Node *sums = node->in[0], *excess = node->in[1];
    Value zero;
    if (sums->op != &op_matmul || !type_same_shape(sums->type, node->type) ||
        !constant_is_uniform(excess->in[0], &zero) || !totals_rows(excess->in[1], sums))
        return NULL;
    Node *weights = sums->in[1];
    if (constant_of(weights) || !dtype_is_8_bit(weights->type.dtype) ||
        !range_within((Range){zero.integer, zero.integer}, dtype_range(weights->type.dtype)))
        return NULL;
    Node *centred = build_centred(g, weights, build_integer(g, DTYPE_INT16, zero.integer));
    return build_matmul(g, sums->in[0], centred, product_input_zero(sums));
}
