#include "op/local_response.h"

#include "op/map.h"
#include "op/pool.h"
#include "op/view.h"

Node *build_local_response(Graph *g, Node *x, int axis, LocalResponse response)
{
    Type type = x->type;
    if (!dtype_is_float(type.dtype))
        graph_fail(g, "cannot normalise %s", type_text(g->cx, type));
    axis = checked_axis(g, axis, type.rank);
    Type rows = TYPE(type.dtype, type_extent(g->cx, type, 0, axis), type.dims[axis],
                     type_extent(g->cx, type, axis + 1, type.rank));
    Window window = window_for(g, rows);
    window.axes[0].size = response.size;
    window.axes[0].before = (response.size - 1) / 2;
    window.axes[0].after = response.size / 2;
    Node *squares = build_reshape(g, build_multiply(g, x, x), rows);
    Node *base = build_reshape(g, build_pool(g, squares, POOL_SUM, window), type);
    base = build_with(g, SCALAR_MULTIPLY, base, response.alpha);
    base = build_with(g, SCALAR_ADD, base, response.bias);
    return build_divide(g, x, build_with(g, SCALAR_POWER, base, response.beta));
}
