/* A transposed convolution of stride s multiplies mostly padding. Its outputs fall into s phases,
 * each an ordinary convolution with 1/s of the taps; these run as one with s times the filters, and
 * their results are then interleaved. */
#include "base/integer.h"
#include "op/join.h"
#include "op/map.h"
#include "op/product.h"
#include "op/view.h"
#include "pass/pass.h"

/* The outputs added in front so that phase 0 begins on a whole input. */
static int64_t lead(WindowAxis axis)
{
    return round_up(axis.before + 1, axis.spread) - 1 - axis.before;
}

static WindowAxis phase_window(WindowAxis axis, int64_t inputs, int64_t outputs)
{
    int64_t taps = divide_up(axis.size, axis.spread),
            before = divide_down(axis.before, axis.spread);
    int64_t steps = divide_up(outputs + lead(axis), axis.spread);
    return (WindowAxis){taps, 1, 1, before, steps + taps - 1 - inputs - before, 1};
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

static Node *interleave(Graph *g, Node *x, int axis, int64_t phases)
{
    Type type = x->type;
    int64_t channels = type_dim(type, -1) / phases;
    x = build_reshape(g, x,
                      TYPE(type.dtype, type_span(type, 0, axis + 1),
                           type_span(type, axis + 1, type.rank - 1), phases, channels));
    x = build_move_axis(g, x, 2, 1);
    return build_reshape(
        g, x, type_with_dim(type_with_dim(type, -1, channels), axis, type.dims[axis] * phases));
}

/* Integer results would have to be interleaved as int32, which costs more memory than it is worth.
 */
static bool is_worth_splitting(const Node *node)
{
    if (node->op != &op_convolution || !dtype_is_float(node->type.dtype) ||
        !constant_of(node->in[1]) || convolution_of(node)->groups != 1)
        return false;
    const Window *window = &convolution_of(node)->window;
    bool spread = false;
    for (int i = 0; i < window->rank; i++) {
        WindowAxis axis = window->axes[i];
        if (axis.spread > 1 && (axis.stride != 1 || axis.dilation != 1 || axis.spread > axis.size))
            return false;
        spread |= axis.spread > 1;
    }
    return spread;
}

Node *split_into_phases(Graph *g, Node *node)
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
        phased.window.axes[i] =
            phase_window(window->axes[i], node->in[0]->type.dims[1 + i], node->type.dims[1 + i]);
    }
    Node *x = build_convolution(g, node->in[0], weights, phased);
    for (int i = 0; i < window->rank; i++)
        x = interleave(g, x, 1 + i, window->axes[i].spread);
    for (int i = 0; i < window->rank; i++)
        x = build_slice_axis(g, x, 1 + i, lead(window->axes[i]), 1, node->type.dims[1 + i]);
    return x;
}
