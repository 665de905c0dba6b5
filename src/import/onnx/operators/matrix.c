/* Matrix products and the determinant. */
#include "import/onnx/operators/activation.h"
#include "op/agree.h"
#include "op/gather.h"
#include "op/loop.h"
#include "op/product.h"
#include "op/reduce.h"

static Node *product(Graph *g, Node *a, Node *b)
{
    return build_cast(g, build_matmul(g, a, b, 0), a->type.dtype);
}

static Node *matmul(Call *call)
{
    return product(call->g, call_input(call, 0), call_input(call, 1));
}

static Node *scaled(Call *call, Node *x, const char *attribute)
{
    Graph *g = call->g;
    double factor = attribute_real(call, attribute, 1);
    DType dtype = x->type.dtype;
    if (factor == 1)
        return x;
    x = build_cast(g, x, dtype_is_float(dtype) ? dtype : DTYPE_FLOAT64);
    return build_cast(g, build_with(g, SCALAR_MULTIPLY, x, factor), dtype);
}

static Node *transposed(Call *call, Node *x, const char *attribute)
{
    bool swaps = attribute_flag(call, attribute, false) && x->type.rank > 1;
    return swaps ? build_move_axis(call->g, x, -1, -2) : x;
}

static Node *scaled_product(Call *call, Node *a, Node *b)
{
    a = transposed(call, a, "transA");
    b = transposed(call, b, "transB");
    return scaled(call, product(call->g, a, b), "alpha");
}

static Node *gemm(Call *call)
{
    Graph *g = call->g;
    Node *a = call->opset < 29 ? call_ranked(call, 0, 2, 2) : call_ranked(call, 0, 1, MAX_RANK);
    Node *b = call_ranked(call, 1, 2, 2);
    Node *result = scaled_product(call, a, b), *c = call_optional(call, 2);
    if (call->opset < 7)
        (void)attribute_given(call, "broadcast");
    if (attribute_real(call, "beta", 1) == 0 || !c)
        return result;
    return build_broadcast(g, build_add(g, result, scaled(call, c, "beta")), result->type);
}

static Node *fused_gemm(Call *call)
{
    Activation activation = onnx_activation(call, attribute_text(call, "activation", ""));
    activation.alpha = attribute_real(call, "activation_alpha", activation.alpha);
    activation.beta = attribute_real(call, "activation_beta", activation.beta);
    return activation.apply(call->g, gemm(call), &activation);
}

static Node *batch_transposed(Call *call, int position, const char *attribute)
{
    Node *x = call_input(call, position);
    return attribute_flag(call, attribute, false) ? build_move_axis(call->g, x, 0, -2) : x;
}

static Node *fused_matmul(Call *call)
{
    Node *a = batch_transposed(call, 0, "transBatchA");
    return scaled_product(call, a, batch_transposed(call, 1, "transBatchB"));
}

/* One step of Gaussian elimination with partial pivoting on [count, n, n], at column `k`. Returns
 * the matrices, and gives the factor that the step adds to their determinants. */
static Node *eliminate(Graph *g, Node *matrices, Node *k, Node **factor)
{
    Node *row = build_iota(g, 3, 1, matrices->type.dims[1]);
    Node *at = build_with_rank(g, k, 1), *zero = build_like(g, matrices, 0);
    Node *sizes = build_unary(g, SCALAR_ABSOLUTE, build_take(g, matrices, at, 2));
    Node *done = build_binary(g, SCALAR_LESS, row, k);
    Node *best =
        build_arg_reduce(g, build_select(g, done, build_like(g, sizes, -1), sizes), 1, true, false);
    Node *source = build_select(g, build_binary(g, SCALAR_EQUAL, row, best), k, row);
    source = build_select(g, build_binary(g, SCALAR_EQUAL, row, k), best, source);
    source = build_squeeze(g, source, 1U << 2);
    matrices = build_gather(g, matrices, indices_take(g, matrices->type, source, 1, 1));

    Node *pivot_row = build_take(g, matrices, at, 1), *pivot = build_take(g, pivot_row, at, 2);
    Node *negated = build_unary(g, SCALAR_NEGATE, pivot);
    *factor = build_select(g, build_binary(g, SCALAR_EQUAL, best, k), pivot, negated);
    Node *ratios = build_divide(g, build_take(g, matrices, at, 2), pivot);
    ratios = build_select(g, build_binary(g, SCALAR_EQUAL, pivot, zero), zero, ratios);
    ratios = build_select(g, build_binary(g, SCALAR_LESS, k, row), ratios, zero);
    return build_subtract(g, matrices, build_multiply(g, ratios, pivot_row));
}

static Node *determinant(Call *call)
{
    Graph *g = call->g;
    Node *x = call_ranked(call, 0, 2, MAX_RANK);
    Type batch = type_without_axis(type_without_axis(x->type, -1), -1);
    Size count = type_elements(g->cx, batch), size = type_dim(x->type, -1);
    x = build_same_size(g, x, -2, size);
    x = build_reshape(g, x, TYPE(batch.dtype, count, size, size));
    Node *ones = build_broadcast(g, build_like(g, x, 1), TYPE(batch.dtype, count, 1, 1));

    Loop *loop = loop_begin(g, size);
    Node *matrices = loop_carry(loop, x), *total = loop_carry(loop, ones), *factor;
    loop_update(loop, matrices, eliminate(g, matrices, loop_counter(loop), &factor));
    loop_update(loop, total, build_multiply(g, total, factor));
    loop_end(loop);
    return build_reshape(g, loop_final(loop, total), batch);
}

const Translation onnx_matrices[] = {
    {"Det", determinant, .inputs = 1, .any_size = true, .widens = true},
    {"Gemm", gemm, .inputs = 3, .any_size = true, .widens = true},
    {"MatMul", matmul, .inputs = 2, .any_size = true},
    {"com.microsoft.FusedGemm", fused_gemm, .inputs = 3, .any_size = true, .widens = true},
    {"com.microsoft.FusedMatMul", fused_matmul, .inputs = 2, .any_size = true, .widens = true},
    {0},
};
