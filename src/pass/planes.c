/* The tuned convolutions slide a window over planes, and take a third axis only for a batch of
 * those. So the taps along the depth of a 3-D window are moved out of it, in one of two ways:
 *
 * - The planes that they meet are stacked as the channels of one plane. That is one convolution,
 *   but its input is several times as large.
 * - Each has a convolution of its own, and the results are added up. */
#include "base/integer.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/map.h"
#include "op/product.h"
#include "op/view.h"
#include "pass/unfold.h"

enum { DEPTH_AXIS = 1, SMALL_STACK_BYTES = 1 << 20 };

static const WindowAxis one_tap = {.size = 1, .stride = 1, .dilation = 1, .spread = 1};

static bool has_deep_window(const Node *node)
{
    if (node->op != &op_convolution || convolution_of(node)->window.rank != 3 ||
        !type_count(node->type) || !type_count(node->in[0]->type))
        return false;
    DType dtype = node->in[0]->type.dtype;
    WindowAxis z = convolution_of(node)->window.axes[0];
    bool is_flat = z.size == 1 && z.stride == 1 && z.spread == 1 && !z.before && !z.after;
    int64_t depth = size_bound(node->in[0]->type.dims[DEPTH_AXIS]);
    int64_t padded = size_bound(node->type.dims[DEPTH_AXIS]) * z.stride + window_reach(z);
    return !is_flat && (dtype == DTYPE_FLOAT32 || dtype_is_8_bit(dtype)) &&
           larger(padded, depth * z.spread) <=
               MAX_ELEMENTS / (type_count(node->in[0]->type) / depth);
}

/* The input, with the planes of padding around it and, in a transposed convolution, inside it. */
static Node *padded_planes(Graph *g, const Node *node)
{
    Context *cx = g->cx;
    WindowAxis z = convolution_of(node)->window.axes[0];
    Node *x = node->in[0], *zero = build_like(g, x, (double)product_input_zero(node));
    Type type = x->type;
    Padding around = {0}, between = {0};
    around.before[DEPTH_AXIS] = z.before;
    around.after[DEPTH_AXIS] = size_subtract(cx, z.after, z.spread - 1);
    between.after[DEPTH_AXIS + 1] = z.spread - 1;
    if (z.spread > 1) {
        x = build_pad(g, build_unsqueeze(g, x, DEPTH_AXIS + 1), between, zero);
        Size depth = size_multiply(cx, type.dims[DEPTH_AXIS], z.spread);
        x = build_reshape(g, x, type_with_dim(type, DEPTH_AXIS, depth));
    }
    return build_pad(g, x, around, zero);
}

static Node *convolve_planes(Graph *g, const Node *node, Node *planes, Node *weights)
{
    Convolution flat = *convolution_of(node);
    flat.window.axes[0] = one_tap;
    return build_convolution(g, planes, weights, flat);
}

/* The channels become [group][tap][channel of the group]. */
static Node *convolve_stack(Graph *g, const Node *node)
{
    enum { BATCH, DEPTH, Y, X, GROUP, TAP, CHANNEL, RANK };
    WindowAxis z = convolution_of(node)->window.axes[0];
    Type image = node->in[0]->type, filters = node->in[1]->type;
    int64_t channels = type_dim(filters, -1), groups = convolution_of(node)->groups;
    Size depth = node->type.dims[DEPTH_AXIS];
    Node *indices[] = {
        build_iota(g, RANK, BATCH, image.dims[BATCH]),
        build_add(
            g, build_with(g, SCALAR_MULTIPLY, build_iota(g, RANK, DEPTH, depth), (double)z.stride),
            build_with(g, SCALAR_MULTIPLY, build_iota(g, RANK, TAP, z.size), (double)z.dilation)),
        build_iota(g, RANK, Y, image.dims[Y]),
        build_iota(g, RANK, X, image.dims[X]),
        build_add(
            g, build_with(g, SCALAR_MULTIPLY, build_iota(g, RANK, GROUP, groups), (double)channels),
            build_iota(g, RANK, CHANNEL, channels)),
    };
    Node *stack = build_gather(g, padded_planes(g, node), indices);
    image = type_with_dim(type_with_dim(image, DEPTH_AXIS, depth), -1, groups * z.size * channels);
    filters = type_with_dim(type_with_dim(filters, DEPTH_AXIS, 1), -1, z.size * channels);
    Node *weights = build_reshape(g, build_move_axis(g, node->in[1], DEPTH_AXIS, -2), filters);
    return convolve_planes(g, node, build_reshape(g, stack, image), weights);
}

static Node *convolve_each_tap(Graph *g, const Node *node)
{
    WindowAxis z = convolution_of(node)->window.axes[0];
    Node *padded = padded_planes(g, node), *sum = NULL;
    for (int64_t tap = 0; tap < z.size; tap++) {
        Node *planes = build_slice_axis(g, padded, DEPTH_AXIS, tap * z.dilation, z.stride,
                                        node->type.dims[DEPTH_AXIS]);
        Node *part = convolve_planes(g, node, planes,
                                     build_slice_axis(g, node->in[1], DEPTH_AXIS, tap, 1, 1));
        sum = sum ? build_add(g, part, sum) : part;
    }
    return sum;
}

/* A stack must be small, or no larger than twice the sums that the other way would store. A
 * depthwise convolution would lose its kernel. */
static bool is_worth_stacking(const Node *node)
{
    Type image = node->in[0]->type;
    int64_t groups = convolution_of(node)->groups;
    int64_t plane = type_count(image) / size_bound(image.dims[DEPTH_AXIS]);
    int64_t stack =
        plane * size_bound(node->type.dims[DEPTH_AXIS]) * convolution_of(node)->window.axes[0].size;
    int64_t room = larger(SMALL_STACK_BYTES, 2 * type_bytes(node->type));
    bool is_depthwise =
        groups > 1 && groups == type_dim(node->type, -1) && groups == type_dim(image, -1);
    return !is_depthwise && stack <= smaller(room / (int64_t)dtype_size(image.dtype), MAX_ELEMENTS);
}

Node *flatten_window(Graph *g, Node *node)
{
    enum { MOST_CONVOLUTIONS = 32 };
    if (!has_deep_window(node))
        return NULL;
    if (is_worth_stacking(node))
        return convolve_stack(g, node);
    bool has_few_taps = convolution_of(node)->window.axes[0].size <= MOST_CONVOLUTIONS;
    return has_few_taps ? convolve_each_tap(g, node) : NULL;
}
