/* A transposed convolution of stride s multiplies mostly padding. Its outputs fall into s phases,
 * each an ordinary convolution with 1/s of the taps. Neighbours with equally many taps run as one
 * with more filters, and the results are then interleaved. */
#include "base/integer.h"
#include "op/join.h"
#include "op/map.h"
#include "op/product.h"
#include "op/view.h"
#include "pass/pass.h"
#include "pass/unfold.h"

/* The outputs added in front so that phase 0 begins on a whole input. */
static int64_t lead(WindowAxis axis)
{
    return round_up(axis.before + 1, axis.spread) - 1 - axis.before;
}

static WindowAxis phase_window(Context *cx, WindowAxis axis, Size inputs, Size outputs)
{
    int64_t taps = divide_up(axis.size, axis.spread),
            before = divide_down(axis.before, axis.spread);
    Size steps = size_divide_up(cx, size_add(cx, outputs, lead(axis)), axis.spread);
    Size after = size_add(cx, size_subtract(cx, steps, inputs), taps - 1 - before);
    return (WindowAxis){taps, 1, 1, before, after, 1};
}

/* Tap d of phase p is tap d * s + s - 1 - p. The phase becomes the slowest part of the filter. */
static Node *phase_weights(Graph *g, Node *weights, int axis, int64_t phases)
{
    Type type = weights->type;
    int64_t taps = divide_up(type.dims[axis], phases);
    Padding padding = {0};
    padding.after[axis] = taps * phases - type.dims[axis];
    weights = build_pad(g, weights, padding, build_like(g, weights, 0));
    weights = build_reshape(g, weights,
                            TYPE(type.dtype, type_span(type, 0, axis) * taps, phases,
                                 type_span(type, axis + 1, type.rank)));
    weights = build_move_axis(g, build_reverse(g, weights, 1), 1, 0);
    return build_reshape(g, weights,
                         type_with_dim(type_with_dim(type, axis, taps), 0, type.dims[0] * phases));
}

/* Where the stride does not divide the window, the first phases of an axis lack the last tap. The
 * zero that stands there must not be used, for it would turn an infinity into a NaN. */
static Type phase_shape(const Window *window, Type weights, int64_t phase)
{
    for (int i = (int)window->rank - 1; i >= 0; i--) {
        WindowAxis axis = window->axes[i];
        weights.dims[1 + i] = (axis.size + phase % axis.spread) / axis.spread;
        phase /= axis.spread;
    }
    return weights;
}

/* A convolution with the part of the weights that has this shape, from the filter `first` on. */
static Node *convolve_part(Graph *g, Node *image, Node *weights, Convolution phased, int64_t first,
                           Type shape)
{
    weights = build_slice_axis(g, weights, 0, first, 1, shape.dims[0]);
    for (int i = 0; i < phased.window.rank; i++) {
        phased.window.axes[i].after = size_subtract(g->cx, phased.window.axes[i].after,
                                                    weights->type.dims[1 + i] - shape.dims[1 + i]);
        weights = build_slice_axis(g, weights, 1 + i, 0, 1, shape.dims[1 + i]);
    }
    return build_convolution(g, image, weights, phased);
}

static Node *convolve_phases(Graph *g, const Node *node, Node *weights, Convolution phased)
{
    const Window *window = &convolution_of(node)->window;
    int64_t filters = type_dim(node->type, -1), phases = weights->type.dims[0] / filters;
    LIST(Node *) parts = {0};
    for (int64_t first = 0, last = 1; first < phases; first = last++) {
        Type shape = phase_shape(window, weights->type, first);
        while (last < phases && type_same_shape(phase_shape(window, weights->type, last), shape))
            last++;
        shape.dims[0] = (last - first) * filters;
        Node *part = convolve_part(g, node->in[0], weights, phased, first * filters, shape);
        list_push(g->cx, &parts, part);
    }
    return build_concat(g, parts.items, parts.count, node->type.rank - 1);
}

static Node *interleave(Graph *g, Node *x, int axis, int64_t phases)
{
    Type type = x->type;
    int64_t channels = type_dim(type, -1) / phases;
    x = build_reshape(g, x,
                      TYPE(type.dtype, type_extent(g->cx, type, 0, axis + 1),
                           type_extent(g->cx, type, axis + 1, type.rank - 1), phases, channels));
    x = build_move_axis(g, x, 2, 1);
    return build_reshape(g, x,
                         type_with_dim(type_with_dim(type, -1, channels), axis,
                                       size_multiply(g->cx, type.dims[axis], phases)));
}

/* Integer results would have to be interleaved as int32, which costs more memory than it is worth.
 */
static bool is_worth_splitting(const Node *node)
{
    if (node->op != &op_convolution || !dtype_is_float(node->type.dtype) ||
        !type_count(node->type) || convolution_of(node)->groups != 1)
        return false;
    const Window *window = &convolution_of(node)->window;
    bool spread = false;
    for (int i = 0; i < window->rank; i++) {
        WindowAxis axis = window->axes[i];
        if (axis.spread > 1 && (axis.stride != 1 || axis.dilation != 1 || axis.spread > axis.size))
            return false;
        spread |= axis.spread > 1;
    }
    return spread && !window_varies(window);
}

Node *split_any_into_phases(Graph *g, Node *node)
{
    if (!is_worth_splitting(node))
        return NULL;
    const Window *window = &convolution_of(node)->window;
    Convolution phased = *convolution_of(node);
    Node *weights = node->in[1];
    for (int i = (int)window->rank - 1; i >= 0; i--) {
        if (window->axes[i].spread == 1)
            continue;
        weights = phase_weights(g, weights, 1 + i, window->axes[i].spread);
        phased.window.axes[i] = phase_window(g->cx, window->axes[i], node->in[0]->type.dims[1 + i],
                                             node->type.dims[1 + i]);
    }
    Node *x = convolve_phases(g, node, weights, phased);
    for (int i = 0; i < window->rank; i++)
        x = interleave(g, x, 1 + i, window->axes[i].spread);
    for (int i = 0; i < window->rank; i++)
        x = build_slice_axis(g, x, 1 + i, lead(window->axes[i]), 1, node->type.dims[1 + i]);
    return x;
}

Node *split_into_phases(Graph *g, Node *node)
{
    return node->op == &op_convolution && constant_of(node->in[1]) ? split_any_into_phases(g, node)
                                                                   : NULL;
}
