/* Rotary embedding, as exporters spell it:
 *
 *   x * cosines + concat(-x[half:], x[:half]) * sines
 *
 * The concatenation would be stored, by layers of its own. With the halves along an axis of their
 * own it is a reversal, and one loop does everything. */
#include "op/join.h"
#include "op/map.h"
#include "op/view.h"
#include "pass/specialize.h"

/* Whether `node` is this half of `x`, along the last axis. */
static bool is_half(const Node *node, const Node *x, int which)
{
    Size width = type_dim(x->type, -1);
    if (node->op != &op_slice || node->in[0] != x || size_varies(width) || width % 2 ||
        !type_same_shape(node->type, type_with_dim(x->type, -1, width / 2)))
        return false;
    for (int axis = 0, last = x->type.rank - 1; axis <= last; axis++)
        if (slice_of(node)->step[axis] != 1 ||
            slice_of(node)->start[axis] != (axis == last ? which * width / 2 : 0))
            return false;
    return true;
}

/* The tensor whose halves `node` exchanges, or NULL. */
static Node *exchanged(const Node *node)
{
    if (node->op != &op_concat || node->input_count != 2 ||
        concat_axis(node) != node->type.rank - 1 || !map_is(node->in[0], SCALAR_NEGATE) ||
        node->in[1]->op != &op_slice)
        return NULL;
    Node *x = node->in[1]->in[0];
    return is_half(node->in[0]->in[0], x, 1) && is_half(node->in[1], x, 0) ? x : NULL;
}

static Node *in_halves(Graph *g, Node *x)
{
    Type type = x->type;
    Size width = type.dims[type.rank - 1];
    type.dims[type.rank - 1] = width == 1 ? 1 : 2;
    type.dims[type.rank++] = width == 1 ? 1 : width / 2;
    return build_reshape(g, x, type);
}

static Node *rotated(Graph *g, const Node *straight, Node *x, Node *sines)
{
    int axis = x->type.rank - 1;
    Node *signs = build_array(g, TYPE(DTYPE_FLOAT32, 2), (const float[]){-1, 1});
    signs = build_along_axis(g, signs, axis + 2, axis);
    Node *crossed = build_multiply(g, build_reverse(g, in_halves(g, x), axis), signs);
    crossed = build_multiply(g, crossed, in_halves(g, sines));
    Node *kept = in_halves(g, straight->in[0]);
    kept = build_multiply(g, kept, in_halves(g, straight->in[1]));
    return build_add(g, kept, crossed);
}

Node *fuse_rotation(Graph *g, Node *node)
{
    if (!map_is(node, SCALAR_ADD) || node->type.dtype != DTYPE_FLOAT32 ||
        node->type.rank == MAX_RANK || !map_is(node->in[0], SCALAR_MULTIPLY) ||
        !map_is(node->in[1], SCALAR_MULTIPLY))
        return NULL;
    for (int term = 0; term < 2; term++)
        for (int side = 0; side < 2; side++) {
            const Node *crossed = node->in[term], *joined = crossed->in[side];
            Node *x = exchanged(joined);
            if (!x)
                continue;
            const Node *parts[] = {node->in[0], node->in[1], joined, joined->in[0], joined->in[1]};
            for (int i = 0; i < COUNT(parts); i++)
                graph_absorb(g, parts[i]);
            return build_reshape(g, rotated(g, node->in[!term], x, crossed->in[!side]), node->type);
        }
    return NULL;
}
