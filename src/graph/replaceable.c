#include "graph/replaceable.h"

#include <math.h>

bool type_is_replaceable(Type type)
{
    if (dtype_is_float(type.dtype))
        return type.rank > 0;
    return type.dtype != DTYPE_BOOL && dtype_size(type.dtype) <= 2;
}

bool real_is_round(double real)
{
    enum { BITS = 8, LARGEST_COUNT = 1 << 16 };
    int exponent;
    double digits = ldexp(frexp(real, &exponent), BITS);
    return !isfinite(real) || digits == floor(digits) ||
           (real == floor(real) && fabs(real) <= LARGEST_COUNT);
}

/* Small constants are merged by their values, so this one may share its bytes with one that is
 * equal by chance. A copy keeps the two apart. */
Node *build_replaceable(Graph *g, Node *node)
{
    const Tensor *value = node ? constant_of(node) : NULL;
    if (!g->cx->replaces_weights || !value || value->is_replaceable)
        return node;
    Tensor own = *value;
    size_t bytes = (size_t)type_bytes(own.type);
    if (bytes <= COMPARED_CONSTANT_BYTES)
        own = tensor_view(own.type, duplicate(g->cx, tensor_bytes(g->cx, value), bytes));
    own.is_replaceable = true;
    return build_constant(g, own);
}

bool constant_is_replaceable(const Context *cx, const Node *node)
{
    const Tensor *value = constant_of(node);
    if (!cx->replaces_weights || !value || type_count(value->type) == 0)
        return false;
    return value->is_replaceable ||
           (dtype_is_float(value->type.dtype) && type_count(tensor_distinct(value).type) == 1 &&
            !real_is_round(tensor_real(value, 0)));
}

bool constant_always_equals(const Context *cx, const Node *node, double real)
{
    return !constant_is_replaceable(cx, node) && constant_equals(node, real);
}

bool constant_is_always_uniform(const Node *node, Value *value)
{
    const Tensor *tensor = constant_of(node);
    return tensor && (!tensor->is_replaceable || type_count(tensor_distinct(tensor).type) == 1) &&
           constant_is_uniform(node, value);
}
