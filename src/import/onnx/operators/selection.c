/* Operators whose data decides how long their results are. */
#include "op/selection.h"
#include "import/onnx/translation.h"
#include "import/operand_sizes.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/suppression.h"

static Node *selected(const Call *call, Selection selection, const char *role)
{
    return import_selected(call->frame->importer->import, selection, role);
}

static Node *true_positions(const Call *call, Node *mask)
{
    return selected(call, build_true_positions(call->g, mask), "the number of true elements");
}

static Node *nonzero(Call *call)
{
    Graph *g = call->g;
    Node *x = call_input(call, 0);
    Type shape = x->type.rank ? x->type : TYPE(x->type.dtype, 1);
    Node *coordinates = build_coordinates(g, true_positions(call, x), shape);
    return build_move_axis(g, build_cast(g, coordinates, DTYPE_INT64), 0, 1);
}

/* Without an axis, an operator works on all the elements in a row. */
static Node *input_along_axis(Call *call, int *axis)
{
    Node *x = call_input(call, 0);
    bool has_axis = attribute_given(call, "axis");
    *axis = has_axis ? attribute_axis(call, "axis", 0, x->type.rank) : 0;
    return has_axis ? x : build_along_axis(call->g, x, 1, 0);
}

/* The condition may have another length than the axis; what only one of them has is left out. */
static Node *compress(Call *call)
{
    Graph *g = call->g;
    int axis;
    Node *x = input_along_axis(call, &axis), *mask = call_ranked(call, 1, 1, 1);
    Size length = size_minimum(call->cx, mask->type.dims[0], x->type.dims[axis]);
    return build_take(g, x, true_positions(call, build_slice_axis(g, mask, 0, 0, 1, length)), axis);
}

static Node *unique(Call *call)
{
    Graph *g = call->g;
    int axis;
    Node *x = input_along_axis(call, &axis);
    Distinct distinct =
        build_distinct(g, build_move_axis(g, x, axis, 0), attribute_flag(call, "sorted", true));
    Node *firsts = selected(call, distinct.firsts, "the number of distinct values");
    call_set_output(call, 1, build_cast(g, firsts, DTYPE_INT64));
    call_set_output(call, 2, build_cast(g, distinct.groups, DTYPE_INT64));
    if (call_wants(call, 3)) {
        Node *zeros = build_broadcast(g, build_integer(g, DTYPE_INT64, 0), firsts->type);
        Node *ones = build_broadcast(g, build_integer(g, DTYPE_INT64, 1), distinct.groups->type);
        call_set_output(call, 3, build_scatter(g, zeros, &distinct.groups, ones, SCALAR_ADD));
    }
    return build_take(g, x, firsts, axis);
}

static Node *corners_around_centers(Graph *g, Node *boxes)
{
    Node *center = build_slice_axis(g, boxes, 2, 0, 1, 2);
    Node *reach = build_with(g, SCALAR_DIVIDE, build_slice_axis(g, boxes, 2, 2, 1, 2), 2);
    Node *corners[] = {build_subtract(g, center, reach), build_add(g, center, reach)};
    return build_concat(g, corners, 2, 2);
}

static Node *overlap_threshold(const Call *call)
{
    Node *threshold = call_optional_scalar(call, 3);
    const Tensor *known = threshold ? constant_of(threshold) : NULL;
    if (known && !(tensor_real(known, 0) >= 0 && tensor_real(known, 0) <= 1))
        graph_fail(call->g, "'iou_threshold' should be from 0 to 1");
    return threshold ? threshold : build_real(call->g, DTYPE_FLOAT32, 0);
}

static Node *non_max_suppression(Call *call)
{
    Graph *g = call->g;
    Node *boxes = call_ranked(call, 0, 3, 3), *scores = call_ranked(call, 1, 3, 3);
    boxes = call_shaped(call, 0, type_with_dim(boxes->type, 2, 4));
    Node *limit = call_optional_scalar(call, 2);
    Candidates candidates = {
        .boxes = attribute_flag(call, "center_point_box", false) ? corners_around_centers(g, boxes)
                                                                 : build_ordered_corners(g, boxes),
        .scores = scores,
        .limit = limit ? limit : build_integer(g, DTYPE_INT64, 0),
        .overlap_threshold = overlap_threshold(call),
        .score_threshold = call_optional_scalar(call, 4),
    };
    Node *picks = selected(call, build_suppression(g, candidates), "the number of boxes");
    return build_cast(g, build_coordinates(g, picks, scores->type), DTYPE_INT64);
}

const Translation onnx_selections[] = {
    {"Compress", compress, .inputs = 2, .any_size = true},
    {"NonMaxSuppression", non_max_suppression, .inputs = 5, .any_size = true},
    {"NonZero", nonzero, .inputs = 1, .any_size = true},
    {"Unique", unique, .inputs = 1, .any_size = true},
    {0},
};
