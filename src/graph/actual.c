#include "graph/actual.h"

#include "base/integer.h"

Type type_actual(Context *cx, Type type)
{
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = larger(size_evaluate(cx, type.dims[axis]), 0);
    return type;
}

static Node *with_actual_type(Context *cx, const Node *node)
{
    Node *copy = duplicate(cx, node, sizeof *node);
    copy->type = type_actual(cx, node->type);
    copy->varies = false;
    return copy;
}

const Node *node_actual(Context *cx, const Node *node)
{
    if (!node->varies)
        return node;
    Node *copy = with_actual_type(cx, node), **in = NEW_ARRAY(cx, Node *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        in[i] = with_actual_type(cx, node->in[i]);
    copy->in = in;
    if (!node->op->size_count)
        return copy;
    Size *sizes = duplicate(cx, node->attributes, node->op->attribute_size);
    for (int i = 0; i < node->op->size_count; i++)
        if (size_varies(sizes[i]))
            sizes[i] = size_evaluate(cx, sizes[i]);
    copy->attributes = sizes;
    return copy;
}

Type type_for_samples(Context *cx, Type wanted, Type data)
{
    int skipped = data.rank != wanted.rank;
    for (int axis = 0; axis < wanted.rank && axis + skipped < data.rank; axis++)
        if (size_varies(wanted.dims[axis]))
            wanted.dims[axis] = axis + skipped ? data.dims[axis + skipped]
                                               : larger(size_range(cx, wanted.dims[axis]).low, 1);
    return wanted;
}
