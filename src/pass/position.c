#include "pass/position.h"

#include "op/block_product.h"
#include "op/join.h"
#include "op/normalize.h"
#include "op/product.h"
#include "op/reduce.h"
#include "op/view.h"

bool position_equal(Position a, Position b)
{
    return a.length == b.length && a.inner == b.inner && a.index == b.index;
}

static Size extent_after(Context *cx, Type type, int axis)
{
    return type_extent(cx, type, axis + 1, type.rank);
}

/* An axis of size `before * length * after`, where the middle factor has the positions. */
typedef struct {
    int axis;
    Size before, after;
} Place;

static Place find_place(Context *cx, Type type, Position position)
{
    Place place = {.axis = type_count(type) ? type.rank - 1 : -1};
    for (; place.axis >= 0; place.axis--)
        if (size_divide_exactly(cx, position.inner, extent_after(cx, type, place.axis),
                                &place.after) &&
            size_divide_exactly(cx, type.dims[place.axis],
                                size_multiply(cx, position.length, place.after), &place.before))
            break;
    return place;
}

int position_axis(Context *cx, Type type, Position position)
{
    return find_place(cx, type, position).axis;
}

Type position_type(Context *cx, Type type, Position position)
{
    if (position_is_all(position))
        return type;
    Place place = find_place(cx, type, position);
    return type_with_dim(type, place.axis, size_multiply(cx, place.before, place.after));
}

Node *build_position(Graph *g, Node *x, Position position)
{
    if (position_is_all(position))
        return x;
    Context *cx = g->cx;
    Type type = x->type;
    Place place = find_place(cx, type, position);
    Size start =
        position.index < 0 ? size_add(cx, position.length, position.index) : position.index;
    if (place.before == 1 && place.after == 1)
        return build_slice_axis(g, x, place.axis, start, 1, 1);
    Size outer = size_multiply(cx, type_extent(cx, type, 0, place.axis), place.before);
    x = build_reshape(g, x, TYPE(type.dtype, outer, position.length, position.inner));
    return build_reshape(g, build_slice_axis(g, x, 1, start, 1, 1),
                         position_type(cx, type, position));
}

/* Any other start could depend on a size that is learned only after the nodes before the slice. */
static bool find_index(Context *cx, Size start, Size length, int64_t *index)
{
    *index = size_varies(start) ? size_subtract(cx, start, length) : start;
    return !size_varies(*index) && (*index < 0) == size_varies(start);
}

Position position_sliced(Context *cx, const Node *slice)
{
    Type from = slice->in[0]->type;
    Position longest = ALL_POSITIONS;
    for (int axis = 0; axis < from.rank && type_count(slice->type); axis++) {
        Position position = {from.dims[axis], extent_after(cx, from, axis), 0};
        if (slice->type.dims[axis] == 1 &&
            size_bound(position.length) > size_bound(longest.length) &&
            find_index(cx, slice_of(slice)->start[axis], position.length, &position.index) &&
            position_axis(cx, from, position) == axis)
            longest = position;
    }
    return longest;
}

static bool works_on_rows(const Node *node)
{
    return node->op == &op_block_product || node->op == &op_softmax ||
           node->op == &op_fixed_softmax || node->op == &op_normalize;
}

/* Whether each index along the axis is computed apart from the others, and in the same way. */
static bool keeps_apart(const Node *node, int axis)
{
    const Operator *op = node->op;
    if (op->access == access_elementwise || op == &op_transpose || op == &op_broadcast)
        return true;
    if (op == &op_matmul || works_on_rows(node))
        return axis < node->type.rank - 1;
    if (op == &op_concat)
        return axis != concat_axis(node);
    if (op == &op_slice && (slice_of(node)->start[axis] != 0 || slice_of(node)->step[axis] != 1))
        return false;
    return (op == &op_slice || op == &op_reduce || op == &op_arg_reduce) &&
           node->in[0]->type.dims[axis] == node->type.dims[axis];
}

/* The axis of an input that goes with this one of the result, or -1 if all of it is read. */
static int axis_of_input(const Node *node, int axis, int input)
{
    if (node->op == &op_transpose)
        return transpose_order(node).from[axis];
    bool is_weights =
        works_on_rows(node) || (node->op == &op_matmul && axis == node->type.rank - 2);
    return (input > 0 && is_weights) || node->in[input]->type.dims[axis] == 1 ? -1 : axis;
}

Position position_of_input(Context *cx, const Node *node, Position position, int input)
{
    if (node->op == &op_reshape)
        return position;
    Place place = find_place(cx, node->type, position);
    int axis = axis_of_input(node, place.axis, input);
    if (axis < 0)
        return ALL_POSITIONS;
    position.inner = size_multiply(cx, place.after, extent_after(cx, node->in[input]->type, axis));
    return position;
}

bool position_passes(Context *cx, const Node *node, Position position)
{
    int axis = position_axis(cx, node->type, position);
    if (node->op != &op_reshape && !keeps_apart(node, axis))
        return false;
    for (int i = 0; i < node->input_count; i++) {
        Position read = position_of_input(cx, node, position, i);
        if (!position_is_all(read) && position_axis(cx, node->in[i]->type, read) < 0)
            return false;
    }
    return true;
}

bool position_of_side(Context *cx, Type result, Position position, Type side, Position *found)
{
    Place place = find_place(cx, result, position);
    Size length = side.dims[place.axis];
    int64_t least = position.index < 0 ? -position.index : position.index + 1;
    *found = (Position){length, extent_after(cx, side, place.axis), position.index};
    return place.before == 1 && place.after == 1 && size_bound(length) >= least &&
           (position_is_all(*found) || position_axis(cx, side, *found) == place.axis);
}
