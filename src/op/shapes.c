#include "op/shapes.h"

#include "graph/leaf.h"
#include "graph/varying.h"
#include "op/view.h"

Size missing_size(Context *cx, Size elements, Size others)
{
    Size exact;
    if (!size_varies(elements) && !size_varies(others))
        return others ? elements / others : 1;
    return size_divide_exactly(cx, elements, others, &exact)
               ? exact
               : size_divide_down(cx, elements, others);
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
