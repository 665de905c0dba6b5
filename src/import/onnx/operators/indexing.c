/* Operators that read or write by index. */
#include "op/indexing.h"

#include <math.h>

#include "import/onnx/translation.h"
#include "op/gather.h"

static Node *integer_input(const Call *call, int position)
{
    Node *input = call_input(call, position);
    if (dtype_is_float(input->type.dtype) || input->type.dtype == DTYPE_BOOL)
        graph_fail(call->g, "its input %d should hold integers", position);
    return input;
}

static Node *checked_indices(const Call *call, Size size)
{
    return build_checked_index(call->g, integer_input(call, 1), size, FROM_EITHER_END);
}

static Node *gather(Call *call)
{
    Graph *g = call->g;
    Node *x = call_input(call, 0);
    int axis = attribute_axis(call, "axis", 0, x->type.rank);
    Node *indices = checked_indices(call, x->type.dims[axis]);
    if (!constant_of(indices) || type_count(indices->type) != 1 || indices->type.rank > 1)
        return build_take(g, x, indices, axis);
    int64_t index = tensor_integer(constant_of(indices), 0);
    x = build_slice_axis(g, x, axis, index < 0 ? size_add(g->cx, index, x->type.dims[axis]) : index,
                         1, 1);
    return indices->type.rank ? x : build_squeeze(g, x, 1U << axis);
}

enum { ALONG_AXIS, BY_COORDINATES };

static Node **indices_of(Call *call, Type data, int batch_axes)
{
    if (call->translation->variant == BY_COORDINATES)
        return indices_nd(call->g, data, integer_input(call, 1), batch_axes, FROM_EITHER_END);
    int axis = attribute_axis(call, "axis", 0, data.rank);
    return indices_along_axis(call->g, data, checked_indices(call, data.dims[axis]), axis);
}

static Node *gather_elements(Call *call)
{
    Node *x = call_input(call, 0);
    int batch_axes = 0;
    if (call->translation->variant == BY_COORDINATES)
        batch_axes = attribute_axis(call, "batch_dims", 0, x->type.rank);
    return build_gather(call->g, x, indices_of(call, x->type, batch_axes));
}

/* Infinite only if a term is: where the plain sum overflows, a scaled one stands in. */
static Node *scattered_real_mean(Graph *g, Node *x, Node **indices, Node *updates, Node *counts)
{
    Node *means[2];
    for (int i = 0; i < COUNT(means); i++) {
        double scale = i ? 0x1p-32 : 1;
        Node *sums = build_scatter(g, build_with(g, SCALAR_MULTIPLY, x, scale), indices,
                                   build_with(g, SCALAR_MULTIPLY, updates, scale), SCALAR_ADD);
        means[i] = build_with(g, SCALAR_DIVIDE, build_divide(g, sums, counts), scale);
    }
    Node *size = build_unary(g, SCALAR_ABSOLUTE, means[0]);
    return build_select(g, build_with(g, SCALAR_LESS, size, INFINITY), means[0], means[1]);
}

/* Rounds down. Quotients and remainders are summed apart, so that nothing overflows. */
static Node *scattered_integer_mean(Graph *g, Node *x, Node **indices, Node *updates, Node *counts)
{
    Node *shared = build_gather(g, counts, indices);
    Node *whole = build_scatter(g, build_floor_divide(g, x, counts), indices,
                                build_floor_divide(g, updates, shared), SCALAR_ADD);
    Node *rest = build_scatter(g, build_floor_remainder(g, x, counts), indices,
                               build_floor_remainder(g, updates, shared), SCALAR_ADD);
    return build_add(g, whole, build_divide(g, rest, counts));
}

/* Of each element and all its updates. */
static Node *scattered_mean(Graph *g, Node *x, Node **indices, Node *updates)
{
    DType dtype = x->type.dtype;
    if (dtype == DTYPE_BOOL || updates->type.dtype != dtype)
        graph_fail(g, "cannot take the mean of %s and %s", type_text(g->cx, x->type),
                   type_text(g->cx, updates->type));
    Node *one = build_integer(g, DTYPE_INT32, 1);
    Node *counts = build_scatter(g, build_broadcast(g, one, x->type), indices,
                                 build_broadcast(g, one, updates->type), SCALAR_ADD);
    bool is_real = dtype_is_float(dtype);
    DType wide = dtype_size(dtype) == 8 ? dtype : is_real ? DTYPE_FLOAT32 : DTYPE_INT64;
    x = build_cast(g, x, wide);
    updates = build_cast(g, updates, wide);
    counts = build_cast(g, counts, wide);
    x = is_real ? scattered_real_mean(g, x, indices, updates, counts)
                : scattered_integer_mean(g, x, indices, updates, counts);
    return build_cast(g, x, dtype);
}

static Node *scatter(Call *call)
{
    static const ScalarOp combines[] = {SCALAR_SELECT, SCALAR_ADD, SCALAR_MULTIPLY, SCALAR_MAXIMUM,
                                        SCALAR_MINIMUM};
    Node *x = call_ranked(call, 0, 1, MAX_RANK);
    int reduction =
        attribute_choice(call, "reduction", CHOICES("none", "add", "mul", "max", "min", "mean"));
    /* An empty list of coordinates names the whole tensor. */
    bool is_whole = call->translation->variant == BY_COORDINATES &&
                    type_dim(call_ranked(call, 1, 1, MAX_RANK)->type, -1) == 0;
    Node **indices = is_whole ? indices_all(call->g, x->type) : indices_of(call, x->type, 0);
    if (reduction == COUNT(combines))
        return scattered_mean(call->g, x, indices, call_input(call, 2));
    return build_scatter(call->g, x, indices, call_input(call, 2), combines[reduction]);
}

/* One integer for each position along an axis of `data`. */
static Node *per_batch(const Call *call, int position, Type data, int axis)
{
    (void)integer_input(call, position);
    return call_shaped(call, position, TYPE(DTYPE_INT64, data.dims[axis]));
}

/* Where each batch's update starts in a cache. In a circular one, any start is good. */
static Node *write_starts(Call *call, Type cache, int axis, Size length, bool circular)
{
    Graph *g = call->g;
    Node *starts = per_batch(call, 2, cache, 0);
    Size size = cache.dims[axis];
    Node *whole = build_cast(g, build_size(g, DTYPE_INT64, size), starts->type.dtype);
    starts = circular ? build_floor_remainder(g, starts, whole)
                      : build_checked(g, starts, (Range){0, size_subtract(g->cx, size, length)},
                                      CHECKED_START);
    return build_along_axis(g, build_cast(g, starts, DTYPE_INT32), cache.rank, 0);
}

static Node *tensor_scatter(Call *call)
{
    Graph *g = call->g;
    Node *cache = call_ranked(call, 0, 2, MAX_RANK);
    int rank = cache->type.rank, axis = attribute_axis(call, "axis", -2, rank);
    Size length = call_ranked(call, 1, rank, rank)->type.dims[axis];
    Node *update = call_shaped(call, 1, type_with_dim(cache->type, axis, length));
    Node **indices = indices_all(g, update->type);
    bool circular = attribute_choice(call, "mode", CHOICES("linear", "circular"));
    graph_require_at_most(g, length, cache->type.dims[axis], "the update is longer than the cache");
    if (call_optional(call, 2))
        indices[axis] =
            build_add(g, indices[axis], write_starts(call, cache->type, axis, length, circular));
    if (circular)
        indices[axis] = build_with_size(g, SCALAR_REMAINDER, indices[axis], cache->type.dims[axis]);
    return build_scatter(g, cache, indices, update, SCALAR_SELECT);
}

static Node *reverse_sequence(Call *call)
{
    Node *x = call_ranked(call, 0, 2, MAX_RANK);
    int time = attribute_axis(call, "time_axis", 0, x->type.rank);
    int batch = attribute_axis(call, "batch_axis", 1, x->type.rank);
    return build_reverse_sequences(call->g, x, per_batch(call, 1, x->type, batch), time, batch);
}

static Node *one_hot(Call *call)
{
    Graph *g = call->g;
    Node *indices = build_cast(g, call_input(call, 0), DTYPE_INT64);
    int axis = attribute_axis(call, "axis", -1, indices->type.rank + 1);
    Size depth = call_known_size(call, 1, "the depth");
    Node *values = call_shaped(call, 2, TYPE(DTYPE_BOOL, 2));
    if (call->opset >= 11) {
        Node *from_end = build_with_size(g, SCALAR_ADD, indices, depth);
        indices = build_select(g, build_with(g, SCALAR_LESS, indices, 0), from_end, indices);
    }
    Node *off = build_slice_axis(g, values, 0, 0, 1, 1);
    Node *on = build_slice_axis(g, values, 0, 1, 1, 1);
    return build_select(g, build_one_hot(g, indices, axis, depth), on, off);
}

const Translation onnx_indexing[] = {
    {"Gather", gather, .inputs = 2, .any_size = true},
    {"GatherElements", gather_elements, .inputs = 2, .any_size = true},
    {"GatherND", gather_elements, .inputs = 2, .any_size = true, .variant = BY_COORDINATES},
    {"OneHot", one_hot, .inputs = 3, .any_size = true},
    {"ReverseSequence", reverse_sequence, .inputs = 2, .any_size = true},
    {"Scatter", scatter, .inputs = 3, .any_size = true},
    {"ScatterElements", scatter, .inputs = 3, .any_size = true},
    {"ScatterND", scatter, .inputs = 3, .any_size = true, .variant = BY_COORDINATES},
    {"TensorScatter", tensor_scatter, .inputs = 3, .any_size = true},
    {0},
};
