/* Operators whose indices come from data. The reference takes no negative one. */
#include "op/gather.h"

#include "import/tflite/quantized.h"
#include "op/indexing.h"
#include "op/shapes.h"

static Node *convert_gather(Step *step)
{
    enum { AXIS, BATCH_AXES };
    Graph *g = step->g;
    Node *data = step_input(step, 0), *indices = step_input(step, 1);
    int batch_axes = (int)step_option_int(step, BATCH_AXES);
    batch_axes += batch_axes < 0 ? indices->type.rank : 0;
    int axis = checked_axis(g, step_option_int(step, AXIS), data->type.rank);
    indices = build_checked_index(g, indices, data->type.dims[axis], FROM_START_ONLY);
    return build_gather(g, data, indices_take(g, data->type, indices, axis, batch_axes));
}

static Node *convert_gather_nd(Step *step)
{
    Node *data = step_input(step, 0), *indices = step_input(step, 1);
    return build_gather(step->g, data,
                        indices_nd(step->g, data->type, indices, 0, FROM_START_ONLY));
}

static Node *convert_scatter_nd(Step *step)
{
    Graph *g = step->g;
    Node *indices = step_input(step, 0), *updates = step_input(step, 1);
    Type type = step_shape(step, 2, updates->type.dtype);
    Node *zeros = build_zeros(g, type);
    ScalarOp combine = type.dtype == DTYPE_BOOL ? SCALAR_OR : SCALAR_ADD;
    return build_scatter(g, zeros, indices_nd(g, type, indices, 0, FROM_START_ONLY), updates,
                         combine);
}

/* A vector of indices, or a single one, holds positions in a vector. */
static Node *convert_sparse_to_dense(Step *step)
{
    enum { INDICES, SHAPE, VALUES, BACKGROUND };
    Graph *g = step->g;
    Node *indices = step_input(step, INDICES), *values = step_input(step, VALUES);
    if (indices->type.rank < 2)
        indices = build_along_axis(g, indices, 2, 0);
    Type type = step_shape(step, SHAPE, values->type.dtype);
    graph_require_equal(g, type_dim(indices->type, -1), type.rank,
                        "its indices do not have a position for each axis");
    values = build_broadcast(g, values, type_without_axis(indices->type, -1));
    Node *background = build_reshape(g, step_input(step, BACKGROUND), type_scalar(type.dtype));
    background = build_broadcast(g, background, type);
    return build_scatter(g, background, indices_nd(g, type, indices, 0, FROM_START_ONLY), values,
                         SCALAR_SELECT);
}

/* Counts the boundaries that are not above x, a bit at a time. The search may look past the last
 * boundary, where a gather finds that one again. */
static Node *convert_bucketize(Step *step)
{
    Graph *g = step->g;
    FlatVector listed = flat_vector(step->source->options, 0, DTYPE_FLOAT32);
    for (int i = 1; i < listed.count; i++)
        if (!(flat_item(listed, i - 1).real <= flat_item(listed, i).real))
            graph_fail(g, "its boundaries are not sorted");
    Node *x = step_plain_input(step, 0);
    x = x->type.dtype == DTYPE_FLOAT64 ? x : build_cast(g, x, DTYPE_FLOAT32);
    Node *boundaries =
        build_constant(g, tensor_view(TYPE(DTYPE_FLOAT32, listed.count), listed.data));
    boundaries = build_cast(g, boundaries, x->type.dtype);
    Node *count = build_integer(g, DTYPE_INT32, 0);
    for (int bit = 1 << 30; bit; bit /= 2) {
        if (bit > listed.count)
            continue;
        Node *probe = build_take(g, boundaries, build_with(g, SCALAR_ADD, count, bit - 1), 0);
        Node *is_above = build_binary(g, SCALAR_LESS, x, probe);
        count = build_select(g, is_above, count, build_with(g, SCALAR_ADD, count, bit));
    }
    return build_broadcast(g, build_with(g, SCALAR_MINIMUM, count, listed.count), x->type);
}

/* A quantised table with a float result stays quantised: only the rows taken are converted. */
static Node *convert_embedding_lookup(Step *step)
{
    Graph *g = step->g;
    Node *indices = step_input_of_rank(step, 0, 1), *table = step_input(step, 1);
    Node *rows = build_checked_rows(g, table, indices, FROM_START_ONLY);
    if (!dtype_is_float(step_output_dtype(step)))
        return rows;
    if (step_input_tensor(step, 1)->blockwise)
        return build_cast(g, rows, step_output_dtype(step));
    if (!step_is_quantized(step, 1))
        return rows;
    const ModelTensor *tensor = step_input_tensor(step, 1);
    Node *scales = affine_scales(g, tensor, table->type);
    if (affine_axis(g->cx, tensor, table->type) == 0)
        scales = build_checked_rows(g, scales, indices, FROM_START_ONLY);
    if (!constant_equals(affine_zeros(g, tensor, table->type), 0))
        step_refuse_option(step, "a table with a zero point");
    Node *steps = build_cast(g, build_cast(g, rows, DTYPE_INT8), DTYPE_FLOAT32);
    return build_cast(g, build_multiply(g, steps, scales), step_output_dtype(step));
}

static Node *convert_one_hot(Step *step)
{
    Graph *g = step->g;
    Node *indices = step_input(step, 0);
    int axis = checked_axis(g, step_option_int(step, 0), indices->type.rank + 1);
    Node *hot = build_one_hot(g, indices, axis, step_size(step, 1, "the depth"));
    Node *on = step_input(step, 2), *off = step_input(step, 3);
    return build_select(g, hot, on, off);
}

static Node *convert_reverse_sequence(Step *step)
{
    enum { SEQUENCE_AXIS, BATCH_AXIS };
    Graph *g = step->g;
    Node *x = step_input(step, 0);
    int axis = checked_axis(g, step_option_int(step, SEQUENCE_AXIS), x->type.rank);
    return build_reverse_sequences(g, x, step_input(step, 1), axis,
                                   (int)step_option_int(step, BATCH_AXIS));
}

enum {
    OPTIONS_GATHER = OPTIONS(23, 2),
    OPTIONS_SPARSE_TO_DENSE = OPTIONS(50, 1),
    OPTIONS_ONE_HOT = OPTIONS(61, 1),
    OPTIONS_REVERSE_SEQUENCE = OPTIONS(87, 2),
    OPTIONS_BUCKETIZE = OPTIONS(115, 1),
};

const Builtin tflite_gathers[] = {
    {"GATHER", convert_gather, 0, OPTIONS_GATHER, .any_size = true},
    {"GATHER_ND", convert_gather_nd, 0, NO_OPTIONS, .any_size = true},
    {"SCATTER_ND", convert_scatter_nd, 0, NO_OPTIONS, .any_size = true},
    {"SPARSE_TO_DENSE", convert_sparse_to_dense, 0, OPTIONS_SPARSE_TO_DENSE, .any_size = true},
    {"BUCKETIZE", convert_bucketize, 0, OPTIONS_BUCKETIZE, .any_size = true},
    {"EMBEDDING_LOOKUP", convert_embedding_lookup, 0, NO_OPTIONS, .any_size = true},
    {"ONE_HOT", convert_one_hot, 0, OPTIONS_ONE_HOT, .any_size = true},
    {"REVERSE_SEQUENCE", convert_reverse_sequence, 0, OPTIONS_REVERSE_SEQUENCE, .any_size = true},
    {0},
};
