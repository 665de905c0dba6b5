#include "op/indexing.h"

#include "base/integer.h"
#include "op/gather.h"
#include "op/map.h"
#include "op/view.h"

static int64_t held_bound(int64_t bound, int64_t size, int64_t step)
{
    return clamped(bound < 0 ? bound + size : bound, -(step < 0), size - (step < 0));
}

Node *build_slice_between(Graph *g, Node *x, int axis, int64_t begin, int64_t end, int64_t step)
{
    int64_t size = x->type.dims[checked_axis(g, axis, x->type.rank)];
    if (step == 0)
        graph_fail(g, "a slice's step is 0");
    int64_t direction = step < 0 ? -1 : 1, start = held_bound(begin, size, step);
    int64_t stride = larger(direction * clamped(step, -size, size), 1);
    int64_t count = divide_up(direction * (held_bound(end, size, step) - start), stride);
    return build_slice_axis(g, x, axis, count > 0 ? start : 0, direction * stride,
                            larger(count, 0));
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

Node *build_one_hot(Graph *g, Node *indices, int axis, int64_t depth)
{
    indices = build_unsqueeze(g, indices, axis);
    Node *positions = build_iota(g, indices->type.rank, axis, depth);
    return build_binary(g, SCALAR_EQUAL, indices, build_cast(g, positions, indices->type.dtype));
}
