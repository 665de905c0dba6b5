#include "import/tflite/signal.h"

Node *signal_input(const Step *step, int position, DType dtype)
{
    Node *x = step_input(step, position);
    if (x->type.dtype != dtype || x->type.rank == 0 || type_count(x->type) == 0)
        graph_fail(step->g, "input %d is %s, but should be a row or rows of %s", position,
                   type_text(step->g->cx, x->type), dtype_name(dtype));
    return x;
}

Node *signal_vector(const Step *step, int position, DType dtype)
{
    step_input_of_rank(step, position, 1);
    return signal_input(step, position, dtype);
}

Node *signal_rows(Graph *g, Node *x)
{
    Size rows = type_extent(g->cx, x->type, 0, x->type.rank - 1);
    return build_reshape(g, x, TYPE(x->type.dtype, rows, type_dim(x->type, -1)));
}
