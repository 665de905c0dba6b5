/* Rules that exchange a reshape and a transpose, so that transposes on either side can meet. */
#include "op/view.h"
#include "pass/pass.h"

/* Runs of axes that a reshape maps to one another. */
typedef struct {
    int near_first, near_last; /* on the side of the transpose */
    int far_first, far_last;
    int key; /* where the run lies on the other side of the transpose */
} Run;

/* Whether the run's axes, leaving out those of size 1, stay together and in order. */
static bool place_run(Run *run, Type near, AxisOrder order)
{
    Type beyond = type_permuted(near, order_inverse(order, near.rank));
    run->key = run->near_first < near.rank ? order.from[run->near_first] : near.rank;
    for (int axis = run->near_first, previous = -1; axis < run->near_last; axis++) {
        int at = order.from[axis];
        if (near.dims[axis] == 1)
            continue;
        if (previous < 0)
            run->key = at;
        else if (at < previous || type_span(beyond, previous + 1, at) != 1)
            return false;
        previous = at;
    }
    return true;
}

/* `near` is some tensor transposed by `order`. Finds the order by which `far`, a reshape of `near`,
 * is the transpose of a reshape of that tensor. */
static bool carry_order(Context *cx, Type near, AxisOrder order, Type far, AxisOrder *carried)
{
    if (type_elements(cx, near) != type_elements(cx, far))
        return false;
    Run runs[2 * MAX_RANK];
    int count = 0;
    for (Run run = {0}; reshape_next_group(cx, near, far, &run.near_last, &run.far_last); count++) {
        if (!place_run(&run, near, order))
            return false;
        runs[count] = run;
        run.near_first = run.near_last;
        run.far_first = run.far_last;
    }
    *carried = (AxisOrder){{0}};
    for (int key = 0, next = 0; key <= near.rank; key++)
        for (int i = 0; i < count; i++)
            for (int axis = runs[i].far_first; runs[i].key == key && axis < runs[i].far_last;
                 axis++)
                carried->from[axis] = next++;
    return true;
}

Node *sink_transpose_past_reshape(Graph *g, Node *node)
{
    if (node->op != &op_reshape || node->in[0]->op != &op_transpose)
        return NULL;
    const Node *transpose = node->in[0];
    AxisOrder order;
    if (!carry_order(g->cx, transpose->type, transpose_order(transpose), node->type, &order))
        return NULL;
    Type shape = type_permuted(node->type, order_inverse(order, node->type.rank));
    Node *reshaped = build_reshape(g, transpose->in[0], shape);
    g->origin = transpose->origin;
    return build_transpose(g, reshaped, order);
}

/* What is left of a channel shuffle between two convolutions becomes a single transpose. */
Node *merge_transposes_around_reshape(Graph *g, Node *node)
{
    if (node->op != &op_transpose || node->in[0]->op != &op_reshape ||
        node->in[0]->in[0]->op != &op_transpose)
        return NULL;
    Node *inner = node->in[0]->in[0];
    AxisOrder order;
    if (!carry_order(g->cx, node->in[0]->type,
                     order_inverse(transpose_order(node), node->type.rank), inner->type, &order))
        return NULL;
    g->origin = inner->origin;
    return build_reshape(g, build_transpose(g, inner, order_inverse(order, inner->type.rank)),
                         node->type);
}
