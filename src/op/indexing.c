#include "op/indexing.h"

#include "base/integer.h"
#include "op/gather.h"
#include "op/map.h"
#include "op/view.h"

static Size held_bound(Context *cx, Size bound, Size size, int64_t step)
{
    bound = size_select(cx, size_is_less(cx, bound, 0), size_add(cx, bound, size), bound);
    return size_clamp(cx, bound, -(step < 0), size_subtract(cx, size, step < 0));
}

Node *build_slice_between(Graph *g, Node *x, int axis, Size begin, Size end, int64_t step)
{
    Context *cx = g->cx;
    Size size = x->type.dims[checked_axis(g, axis, x->type.rank)];
    if (step == 0)
        graph_fail(g, "a slice's step is 0");
    int64_t direction = step < 0 ? -1 : 1;
    int64_t stride = larger(direction * clamped(step, -size_bound(size), size_bound(size)), 1);
    Size start = held_bound(cx, begin, size, step);
    Size distance = size_subtract(cx, held_bound(cx, end, size, step), start);
    distance = size_maximum(cx, size_multiply(cx, distance, direction), 0);
    Size count = size_divide_up(cx, distance, stride);
    return build_slice_axis(g, x, axis, count ? start : 0, direction * stride, count);
}

Node *build_reverse_sequences(Graph *g, Node *x, Node *lengths, int axis, int batch_axis)
{
    lengths = build_checked(g, lengths, (Range){0, x->type.dims[axis]}, CHECKED_LENGTH);
    lengths = build_along_axis(g, build_cast(g, lengths, DTYPE_INT32), x->type.rank, batch_axis);
    Node **indices = indices_all(g, x->type), *step = indices[axis];
    Node *mirrored = build_subtract(g, build_with(g, SCALAR_SUBTRACT, lengths, 1), step);
    indices[axis] = build_select(g, build_binary(g, SCALAR_LESS, step, lengths), mirrored, step);
    return build_gather(g, x, indices);
}

Node *build_one_hot(Graph *g, Node *indices, int axis, Size depth)
{
    indices = build_unsqueeze(g, indices, axis);
    Node *positions = build_iota(g, indices->type.rank, axis, depth);
    return build_binary(g, SCALAR_EQUAL, indices, build_cast(g, positions, indices->type.dtype));
}
