#include "op/shapes.h"

#include "graph/leaf.h"
#include "graph/varying.h"
#include "op/view.h"

/* Sizes that cancel do so first. That keeps the formula short, and right where one of them is 0. */
Size missing_size(Context *cx, Size elements, Type others)
{
    if (!size_varies(elements) && !type_varies(others))
        return type_count(others) ? elements / type_count(others) : 1;
    Size divisor = 1;
    for (int axis = 0; axis < others.rank; axis++)
        if (!size_divide_exactly(cx, elements, others.dims[axis], &elements))
            divisor = size_multiply(cx, divisor, others.dims[axis]);
    return size_divide_down(cx, elements, divisor);
}

Node *build_squeeze_all(Graph *g, Node *x)
{
    for (int axis = 0; axis < x->type.rank; axis++)
        if (size_varies(x->type.dims[axis]))
            graph_require_equal(g, size_is_equal(g->cx, x->type.dims[axis], 1), 0,
                                "a size that varies is 1, which would change the result's rank");
    return build_squeeze(g, x, type_unit_axes(x->type));
}

Node *build_zeros(Graph *g, Type type)
{
    return build_broadcast(g, build_integer(g, type.dtype, 0), type);
}
