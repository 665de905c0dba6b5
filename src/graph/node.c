#include "graph/node.h"

#include <assert.h>

const Node *node_needed(const Node *node, int position)
{
    return position < node->input_count ? node->in[position]
                                        : node->learners[position - node->input_count];
}

Access access_once(const Node *node, int input)
{
    (void)node, (void)input;
    return ACCESS_ONCE;
}

Access access_repeated(const Node *node, int input)
{
    (void)node, (void)input;
    return ACCESS_REPEATED;
}

Access access_elementwise(const Node *node, int input)
{
    return type_same_shape(node->type, node->in[input]->type) ? ACCESS_ALIGNED : ACCESS_REPEATED;
}

Type infer_broadcast(Context *cx, const Node *node, int first)
{
    Type result = node->in[first]->type;
    for (int i = first + 1; i < node->input_count; i++) {
        Type other = node->in[i]->type, before = result;
        assert(other.rank == result.rank);
        for (int axis = 0; axis < result.rank; axis++) {
            if (result.dims[axis] == 1)
                result.dims[axis] = other.dims[axis];
            else if (other.dims[axis] != 1 && other.dims[axis] != result.dims[axis])
                fail_at(cx, node->origin, "cannot broadcast %s with %s", type_text(cx, before),
                        type_text(cx, other));
        }
    }
    return result;
}

Type infer_given(Context *cx, const Node *node)
{
    (void)cx;
    return node->type;
}
