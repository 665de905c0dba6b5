/* Operators that combine the rows that share a segment. Where sizes are open, the converter also
 * uses them to multiply the sizes of an einsum's axes. */
#include <float.h>

#include "import/operand_sizes.h"
#include "import/tflite/quantized.h"
#include "op/gather.h"
#include "op/reduce.h"

enum { DATA, SEGMENTS, SEGMENT_COUNT };

/* What a segment with no rows gives. The reference's extremes are finite. */
static double empty_value(ScalarOp combine)
{
    if (combine == SCALAR_MAXIMUM || combine == SCALAR_MINIMUM)
        return combine == SCALAR_MAXIMUM ? -FLT_MAX : FLT_MAX;
    return combine == SCALAR_MULTIPLY;
}

/* The leading axes of the data are those of the segments. This makes them one. */
static Node *data_rows(const Step *step)
{
    Graph *g = step->g;
    Node *data = step_plain_input(step, DATA);
    Type segments = step_input(step, SEGMENTS)->type, rows = data->type;
    const char *misfit = format(g->cx, "the segments %s do not fit the data %s",
                                type_text(g->cx, segments), type_text(g->cx, data->type));
    graph_require_at_most(g, 1, segments.rank, misfit);
    graph_require_at_most(g, segments.rank, rows.rank, misfit);
    for (int axis = 0; axis < segments.rank; axis++) {
        graph_require_equal(g, segments.dims[axis], data->type.dims[axis], misfit);
        rows = axis ? type_without_axis(rows, 0) : rows;
    }
    return build_reshape(g, data, type_with_dim(rows, 0, type_elements(g->cx, segments)));
}

static Node *combine_rows(const Step *step, Node *rows, Node *segments, Size count)
{
    Graph *g = step->g;
    ScalarOp combine = step->builtin->variant;
    Type type = type_with_dim(rows->type, 0, count);
    Node *empty = build_broadcast(g, build_like(g, rows, empty_value(combine)), type);
    return build_scatter(g, empty, indices_take(g, type, segments, 0, 0), rows, combine);
}

/* Rows with a negative segment go to one more segment, which is then dropped. */
static Node *convert_unsorted(Step *step)
{
    Graph *g = step->g;
    Node *rows = data_rows(step), *segments = build_along_axis(g, step_input(step, SEGMENTS), 1, 0);
    Size count = step_size(step, SEGMENT_COUNT, "the number of segments");
    graph_require_at_most(g, 0, count, "the number of segments is negative");
    Node *is_dropped = build_with(g, SCALAR_LESS, segments, 0);
    segments = build_with(g, SCALAR_MAXIMUM, segments, 0);
    segments = build_cast(g, build_checked_index(g, segments, count, FROM_START_ONLY), DTYPE_INT32);
    segments = build_select(g, is_dropped, build_size(g, DTYPE_INT32, count), segments);
    Node *result = combine_rows(step, rows, segments, size_add(g->cx, count, 1));
    return build_slice_axis(g, result, 0, 0, 1, count);
}

/* Its segments count up from 0 without a gap, so there are no more of them than rows. */
static Node *convert_sorted(Step *step)
{
    Graph *g = step->g;
    Node *rows = data_rows(step), *segments = step_input_of_rank(step, SEGMENTS, 1);
    Node *last = build_with(g, SCALAR_MAXIMUM, build_reduce(g, segments, SCALAR_MAXIMUM, 1), -1);
    Size count = import_count(step_import(step), build_with(g, SCALAR_ADD, last, 1), 0,
                              rows->type.dims[0], "the number of segments");
    return combine_rows(step, rows, build_checked_index(g, segments, count, FROM_START_ONLY),
                        count);
}

const Builtin tflite_segments[] = {
    {"SEGMENT_SUM", convert_sorted, SCALAR_ADD, NO_OPTIONS, .any_size = true,
     .notes = "not quantised"},
    {"UNSORTED_SEGMENT_SUM", convert_unsorted, SCALAR_ADD, NO_OPTIONS, .any_size = true,
     .notes = "not quantised"},
    {"UNSORTED_SEGMENT_PROD", convert_unsorted, SCALAR_MULTIPLY, NO_OPTIONS, .any_size = true,
     .notes = "not quantised"},
    {"UNSORTED_SEGMENT_MAX", convert_unsorted, SCALAR_MAXIMUM, NO_OPTIONS, .any_size = true,
     .notes = "not quantised"},
    {"UNSORTED_SEGMENT_MIN", convert_unsorted, SCALAR_MINIMUM, NO_OPTIONS, .any_size = true,
     .notes = "not quantised"},
    {0},
};
