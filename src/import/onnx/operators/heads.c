#include "import/onnx/operators/heads.h"

#include <math.h>

#include "op/agree.h"
#include "op/attention.h"
#include "op/join.h"

Node *heads_split(Call *call, Node *x, int64_t heads)
{
    const Size *dims = x->type.dims;
    int64_t width = call_fixed_size(call, type_dim(x->type, -1), "the size of the heads");
    if (x->type.rank == 4) {
        (void)call_fixed_size(call, dims[1], "the number of heads");
        return x;
    }
    x = build_reshape(call->g, x, TYPE(x->type.dtype, dims[0], dims[1], heads, width / heads));
    return build_move_axis(call->g, x, 2, 1);
}

Node *heads_split_by(Call *call, Node *x, const char *attribute)
{
    (void)attribute_given(call, attribute);
    return heads_split(call, x, x->type.rank == 4 ? 1 : attribute_count(call, attribute, 0));
}

Node *heads_merge(const Call *call, Node *x)
{
    if (call_input(call, 0)->type.rank == 4)
        return x;
    const Size *dims = x->type.dims;
    return build_reshape(
        call->g, build_move_axis(call->g, x, 1, 2),
        TYPE(x->type.dtype, dims[0], dims[2], size_multiply(call->cx, dims[1], dims[3])));
}

Node *heads_past(const Call *call, int position, const Node *x)
{
    if (!call_optional(call, position))
        return NULL;
    Size length = call_ranked(call, position, 4, 4)->type.dims[2];
    return call_shaped(call, position, type_with_dim(x->type, 2, length));
}

Node *heads_after_past(const Call *call, int position, Node *x)
{
    Node *past = heads_past(call, position, x);
    return past ? build_concat(call->g, (Node *[]){past, x}, 2, 2) : x;
}

Node *build_stretched_to(Graph *g, Node *x, Type shape)
{
    x = build_with_rank(g, x, shape.rank);
    for (int axis = 0; axis < shape.rank; axis++)
        x = build_stretched(g, x, axis, shape.dims[axis]);
    return x;
}

Node *scores_of(Call *call, Node *query, Node *key)
{
    Graph *g = call->g;
    double scale = attribute_real(call, "scale", 0);
    scale = scale != 0 ? scale : 1 / sqrt((double)query->type.dims[3]);
    Node *products = build_grouped_product(g, query, build_move_axis(g, key, 2, 3));
    return build_with(g, SCALAR_MULTIPLY, products, scale);
}

Node *scores_capped(Call *call, Node *scores)
{
    Graph *g = call->g;
    double cap = attribute_real(call, "softcap", 0);
    if (!(cap > 0))
        return scores;
    scores = build_unary(g, SCALAR_TANH, build_with(g, SCALAR_DIVIDE, scores, cap));
    return build_with(g, SCALAR_MULTIPLY, scores, cap);
}

Node *scores_kept(Graph *g, Node *kept, Node *scores)
{
    return build_select(g, kept, scores, build_like(g, scores, -INFINITY));
}

Node *key_counts(const Call *call, int position, Type scores)
{
    Node *counts = call_shaped(call, position, TYPE(DTYPE_INT64, scores.dims[0]));
    return build_along_axis(call->g, build_cast(call->g, counts, DTYPE_INT32), 4, 0);
}

Node *key_is_counted(Graph *g, Type scores, Node *counts)
{
    return build_binary(g, SCALAR_LESS, build_iota(g, 4, 3, scores.dims[3]), counts);
}

Node *key_is_causal(Graph *g, Type scores, Node *past)
{
    Node *last = build_add(g, build_iota(g, 4, 2, scores.dims[2]), past);
    return build_binary(g, SCALAR_LESS_EQUAL, build_iota(g, 4, 3, scores.dims[3]), last);
}

Node *key_is_recent(Graph *g, Type scores, Node *past, int64_t reach)
{
    Node *first = build_with(g, SCALAR_SUBTRACT, past, (double)reach);
    first = build_add(g, build_iota(g, 4, 2, scores.dims[2]), first);
    return build_binary(g, SCALAR_LESS_EQUAL, first, build_iota(g, 4, 3, scores.dims[3]));
}

/* With the two of a pair along an axis of their own, all of it is elementwise. */
Node *heads_rotate(Graph *g, Node *x, Node *cosines, Node *sines, bool interleaved)
{
    const Size *dims = x->type.dims;
    int64_t pairs = cosines->type.dims[2], rotated = 2 * pairs;
    if (size_varies(pairs) || rotated > dims[3] || sines->type.dims[2] != pairs)
        graph_fail(g, "the tables %s and %s do not fit heads of the size %s",
                   type_text(g->cx, cosines->type), type_text(g->cx, sines->type),
                   size_text(g->cx, dims[3]));
    int axis = interleaved ? 4 : 3;
    Type split =
        type_with_dim(TYPE(x->type.dtype, dims[0], dims[1], dims[2], pairs, pairs), axis, 2);
    Node *tables[] = {cosines, sines}, *parts[2];
    for (int i = 0; i < COUNT(tables); i++)
        tables[i] = build_stretched_to(
            g, build_unsqueeze(g, build_unsqueeze(g, tables[i], 1), axis), split);
    Node *signs = build_array(g, TYPE(DTYPE_FLOAT32, 2), (const float[]){-1, 1});
    signs = build_along_axis(g, build_cast(g, signs, sines->type.dtype), split.rank, axis);
    Node *own = build_reshape(g, build_slice_axis(g, x, 3, 0, 1, rotated), split);
    Node *other = build_multiply(g, build_reverse(g, own, axis), signs);
    other = build_multiply(g, other, tables[1]);
    parts[0] = build_add(g, build_multiply(g, own, tables[0]), other);
    parts[0] = build_reshape(g, parts[0], type_with_dim(x->type, 3, rotated));
    parts[1] = build_slice_axis(g, x, 3, rotated, 1, dims[3] - rotated);
    return build_concat(g, parts, 2, 3);
}
