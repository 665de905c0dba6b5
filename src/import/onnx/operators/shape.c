/* Operators that keep every element and change only the shape or the order of axes. */
#include "import/onnx/translation.h"
#include "op/agree.h"
#include "op/blocks.h"
#include "op/shapes.h"

static Node *identity(Call *call)
{
    return call_input(call, 0);
}

/* A 0 in the shape stands for the input's size along that axis. */
static Size size_or_copy(Graph *g, const Node *x, int axis, Size wanted)
{
    if (!size_varies(wanted))
        return wanted ? wanted : x->type.dims[checked_axis(g, axis, x->type.rank)];
    /* Letting one that varies turn into another would spoil every formula after it. */
    if (axis < x->type.rank && x->type.dims[axis] != wanted)
        graph_require_equal(
            g, size_multiply(g->cx, size_is_equal(g->cx, wanted, 0), x->type.dims[axis]), 0,
            format(g->cx, "the size %s is 0, which stands for another size here",
                   size_text(g->cx, wanted)));
    return wanted;
}

static Node *reshape(Call *call)
{
    Graph *g = call->g;
    Node *x = call_input(call, 0);
    if (call->opset >= 5)
        (void)call_input(call, 1);
    Integers wanted = call_sizes(call, "shape", 1);
    bool zero_is_size = attribute_flag(call, "allowzero", false);
    Size *sizes = NEW_ARRAY(call->cx, Size, wanted.count);
    int open = -1;
    for (int axis = 0; axis < wanted.count; axis++) {
        sizes[axis] =
            zero_is_size ? wanted.items[axis] : size_or_copy(g, x, axis, wanted.items[axis]);
        if (sizes[axis] == -1 && open < 0) {
            open = axis;
            sizes[axis] = 1;
        }
    }
    Type type = integers_as_shape(call, (Integers){sizes, wanted.count}, x->type.dtype);
    if (open >= 0)
        type.dims[open] = missing_size(g->cx, type_elements(g->cx, x->type), type);
    return build_reshape(g, x, type);
}

static Node *flatten(Call *call)
{
    Node *x = call_input(call, 0);
    int rank = x->type.rank;
    bool at_end = attribute_integer(call, "axis", 1) == rank;
    int axis = at_end ? rank : attribute_axis(call, "axis", 1, rank);
    Type matrix = TYPE(x->type.dtype, type_extent(call->cx, x->type, 0, axis),
                       type_extent(call->cx, x->type, axis, rank));
    return build_reshape(call->g, x, matrix);
}

static Node *squeeze(Call *call)
{
    Node *x = call_input(call, 0);
    Integers given = call_integers(call, "axes", 1);
    AxisSet axes = integers_as_axes(call, given, x->type.rank);
    return given.count ? build_squeeze(call->g, x, axes) : build_squeeze_all(call->g, x);
}

static Node *unsqueeze(Call *call)
{
    Node *x = call_input(call, 0);
    if (!call_optional(call, 1))
        attribute_require(call, "axes");
    Integers given = call_integers(call, "axes", 1);
    Type type = {.rank = x->type.rank + given.count};
    if (type.rank > MAX_RANK)
        graph_fail(call->g, "its result has %d axes; the limit is %d", type.rank, MAX_RANK);
    AxisSet added = integers_as_axes(call, given, type.rank);
    for (int axis = 0, next = 0; axis < type.rank; axis++)
        type.dims[axis] = added >> axis & 1 ? 1 : x->type.dims[next++];
    return build_reshape(call->g, x, type);
}

static Node *transpose(Call *call)
{
    Node *x = call_input(call, 0);
    int rank = x->type.rank;
    Integers given = attribute_integers(call, "perm");
    integers_require_count(call, given, rank, "perm");
    AxisOrder order = {{0}};
    for (int axis = 0; axis < rank; axis++)
        order.from[axis] =
            given.items ? integers_axis_at(call, given, axis, rank) : rank - 1 - axis;
    return build_transpose(call->g, x, order);
}

static Size expanded_size(Graph *g, Size own, Size wanted)
{
    Size both = broadcast_size(g, wanted, own);
    if (wanted != 1 && wanted != both)
        graph_require_at_most(
            g, 1,
            size_add(g->cx, size_is_equal(g->cx, wanted, 1), size_is_equal(g->cx, wanted, both)),
            format(g->cx, "cannot expand a size of %s to %s", size_text(g->cx, own),
                   size_text(g->cx, wanted)));
    return both;
}

static Node *expand(Call *call)
{
    Node *x = call_input(call, 0);
    Type type = integers_as_shape(call, call_known_sizes(call, 1, "the shape"), x->type.dtype);
    if (type.rank > x->type.rank)
        x = build_with_rank(call->g, x, type.rank);
    Type result = x->type;
    for (int axis = -type.rank; axis < 0; axis++)
        result = type_with_dim(
            result, axis, expanded_size(call->g, type_dim(result, axis), type_dim(type, axis)));
    return build_broadcast(call->g, x, result);
}

static Node *tile(Call *call)
{
    Node *x = call_input(call, 0);
    Integers repeats = call_known_sizes(call, 1, "the repeats");
    integers_require_count(call, repeats, x->type.rank, "repeats");
    Type times = integers_as_shape(call, repeats, x->type.dtype);
    for (int axis = times.rank - 1; axis >= 0; axis--)
        x = build_tile_axis(call->g, x, axis, times.dims[axis]);
    return x;
}

/* These two sit between convolutions, so they work channels-last as well. */

static Node *depth_to_space(Call *call)
{
    Graph *g = call->g;
    Node *image = build_move_axis(g, call_ranked(call, 0, 4, 4), 1, -1);
    int64_t block = attribute_count(call, "blocksize", 0);
    image = build_depth_to_space(g, image, block,
                                 attribute_choice(call, "mode", CHOICES("DCR", "CRD")));
    return build_move_axis(g, image, -1, 1);
}

static Node *space_to_depth(Call *call)
{
    Graph *g = call->g;
    Node *image = build_move_axis(g, call_ranked(call, 0, 4, 4), 1, -1);
    int64_t block = attribute_count(call, "blocksize", 0);
    image = build_space_to_depth(g, image, block,
                                 attribute_choice(call, "mode", CHOICES("DCR", "CRD")));
    return build_move_axis(g, image, -1, 1);
}

const Translation onnx_shapes[] = {
    {"DepthToSpace", depth_to_space, .inputs = 1, .any_size = true},
    {"Expand", expand, .inputs = 2, .any_size = true},
    {"Flatten", flatten, .inputs = 1, .any_size = true},
    {"Identity", identity, .inputs = 1, .containers = 1, .any_size = true},
    {"Reshape", reshape, .inputs = 2, .any_size = true},
    {"SpaceToDepth", space_to_depth, .inputs = 1, .any_size = true},
    {"Squeeze", squeeze, .inputs = 2, .any_size = true},
    {"Tile", tile, .inputs = 2, .any_size = true},
    {"Transpose", transpose, .inputs = 1, .any_size = true},
    {"Unsqueeze", unsqueeze, .inputs = 2, .any_size = true},
    {0},
};
