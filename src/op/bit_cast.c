#include "op/bit_cast.h"

#include "graph/lower.h"
#include "op/map.h"

static Type bit_cast_infer(Context *cx, const Node *node)
{
    (void)cx;
    return type_with_dtype(node->in[0]->type, node->type.dtype);
}

static Expr *bit_cast_element(Lowering *lw, const Node *node, Index at)
{
    return expr_bit_cast(lw->cx, lower_read(lw, node->in[0], at), node->type.dtype);
}

const Operator op_bit_cast = {
    .name = "bit_cast",
    .kind = KIND_ELEMENTWISE,
    .infer = bit_cast_infer,
    .element = bit_cast_element,
    .access = access_elementwise,
};

Node *build_bit_cast(Graph *g, Node *x, DType dtype)
{
    DType from = x->type.dtype;
    if (dtype_bits(from) != dtype_bits(dtype))
        graph_fail(g, "cannot read the %d bits of %s as %s, which has %d", dtype_bits(from),
                   dtype_name(from), dtype_name(dtype), dtype_bits(dtype));
    /* Integers wrap, so their casts keep the bits. */
    if (from == dtype || (!dtype_is_float(from) && !dtype_is_float(dtype)))
        return build_cast(g, x, dtype);
    if (dtype == DTYPE_BOOL)
        return build_cast(g, build_bit_cast(g, x, DTYPE_UINT8), dtype);
    if (from == DTYPE_BOOL)
        return build_bit_cast(g, build_cast(g, x, DTYPE_UINT8), dtype);
    if (constant_of(x)) {
        Tensor bits = tensor_plain(g->cx, constant_of(x));
        return build_constant(
            g, (Tensor){type_with_dtype(bits.type, dtype), bits.data, .layout = bits.layout});
    }
    return graph_add(
        g, (Node){.op = &op_bit_cast, .type = {.dtype = dtype}, .input_count = 1, .in = &x});
}
