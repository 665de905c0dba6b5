/* The int8 form of a product: its weights, its bias, and the correction of that bias. */
#include <math.h>

#include "graph/replaceable.h"
#include "op/product.h"
#include "op/view.h"
#include "pass/interpret/interpret.h"
#include "pass/quantize/quantizer.h"

/* No sum may pass this, so that the kernels have room to fold a zero point into the bias. */
static const double MAX_SUM = 0x1p29;

/* Weights as [filter][length], with the unit's factors multiplied in. */
typedef struct {
    int64_t count, length;
    float *reals; /* once they are rounded: what rounding has lost */
    int8_t *bytes;
    double *scales; /* of each filter's sums */
} Filters;

static Filters read_filters(Graph *g, const Unit *unit)
{
    Filters filters = {.count = type_dim(unit->last->type, -1), .length = 1};
    const Node *weights = NULL;
    if (unit->kind == UNIT_PRODUCT) {
        Node *stored = build_constant(g, *constant_of(unit->first->in[1]));
        weights = unit->first->op == &op_matmul ? build_move_axis(g, stored, -1, -2) : stored;
        filters.length = type_count(weights->type) / filters.count;
    }
    filters.reals = NEW_ARRAY(g->cx, float, filters.count *filters.length);
    filters.bytes = NEW_ARRAY(g->cx, int8_t, filters.count * filters.length);
    filters.scales = NEW_ARRAY(g->cx, double, filters.count);
    for (int64_t i = 0; i < filters.count * filters.length; i++)
        filters.reals[i] = (float)((weights ? tensor_real(constant_of(weights), i) : 1) *
                                   unit->factors[i / filters.length]);
    return filters;
}

/* Returns the largest size of the filter's sum, without its bias. A filter that is tiny beside its
 * bias, as pruning leaves them, takes a coarser scale than its weights ask for. */
static double round_filter(const Filters *filters, int64_t filter, const Unit *unit,
                           double input_scale)
{
    float *reals = filters->reals + filter * filters->length;
    int8_t *bytes = filters->bytes + filter * filters->length;
    double peak = 0, total = 0, reach = 0;
    for (int64_t i = 0; i < filters->length; i++) {
        peak = fmax(peak, fabsf(reals[i]));
        total += fabsf(reals[i]);
    }
    double bias = fabs(unit->offsets[filter]) / input_scale;
    double scale = fmax(peak / INT8_MAX, (total * UINT8_MAX + bias) / MAX_SUM);
    scale = fmax(scale, unit->quantization.scale / input_scale * 0x1p-24);
    for (int64_t i = 0; i < filters->length; i++) {
        bytes[i] = quantization_store((Quantization){scale, 0}, reals[i]);
        reals[i] = (float)(reals[i] - scale * bytes[i]);
        reach += fabs((double)bytes[i]) * UINT8_MAX;
    }
    filters->scales[filter] = scale * input_scale;
    return reach;
}

/* A scaling by channel is a depthwise convolution of one tap, for which targets have a kernel. */
static Node *scale_channels(Graph *g, Node *x, const void *factors, int64_t zero)
{
    DType dtype = x->type.dtype;
    int64_t channels = type_dim(x->type, -1);
    Size pixels = type_extent(g->cx, x->type, 0, x->type.rank - 1);
    Node *image = x->type.rank == 4 ? x : build_reshape(g, x, TYPE(dtype, 1, pixels, 1, channels));
    Node *weights = build_constant(g, tensor_view(TYPE(dtype, channels, 1, 1, 1), factors));
    return build_convolution(g, image, weights,
                             (Convolution){window_for(g, image->type), channels, zero});
}

/* The unit's product of `x` with other weights of the same type, laid out as in Filters. */
static Node *multiply(Graph *g, const Unit *unit, Node *x, const void *filters, int64_t zero)
{
    const Node *node = unit->first;
    if (unit->kind == UNIT_AFFINE)
        return scale_channels(g, x, filters, zero);
    Type type = type_with_dtype(node->in[1]->type, x->type.dtype);
    if (node->op == &op_matmul) {
        Type rows = TYPE(type.dtype, type_dim(type, -1), type_dim(type, -2));
        Node *weights = build_constant(g, tensor_view(rows, filters));
        return build_matmul(g, x, build_transpose(g, weights, ORDER(1, 0)), zero);
    }
    Convolution convolution = *convolution_of(node);
    convolution.input_zero = zero;
    return build_convolution(g, x, build_constant(g, tensor_view(type, filters)), convolution);
}

/* For an input whose shape varies, and so has only a mean for each channel. This leaves out the
 * borders, where padding hides some of a window. */
static void correct_by_channel(const Unit *unit, const Filters *filters, const double *means,
                               double *biases)
{
    const Node *node = unit->first;
    const Convolution *convolution = node->op == &op_convolution ? convolution_of(node) : NULL;
    int64_t groups = convolution ? convolution->groups : 1;
    int64_t depth = type_dim(node->in[0]->type, -1) / groups;
    double share = 1; /* of the taps, which meet an input that is spread out */
    for (int i = 0; convolution && i < convolution->window.rank; i++)
        share /= (double)convolution->window.axes[i].spread;
    for (int64_t filter = 0; filter < filters->count; filter++) {
        const double *own = means + filter / (filters->count / groups) * depth;
        for (int64_t i = 0; i < filters->length; i++)
            biases[filter] += share * filters->reals[filter * filters->length + i] * own[i % depth];
    }
}

/* Rounded weights shift the mean of each channel. The product is linear, so that shift is the
 * product of the mean input with what the weights have lost. */
static void correct_biases(const Quantizer *q, const Unit *unit, const Filters *filters,
                           double *biases)
{
    const Node *input = unit->operands[0];
    const double *means = q->observed[input->id].means;
    if (!means || unit->kind != UNIT_PRODUCT)
        return;
    if (unit->first->varies) {
        correct_by_channel(unit, filters, means, biases);
        return;
    }
    float *mean = NEW_ARRAY(q->cx, float, type_count(input->type));
    for (int64_t i = 0, count = type_count(input->type); i < count; i++)
        mean[i] = (float)means[i];
    Graph *g = graph_new(q->cx);
    Node *x = build_input(g, "mean", input->type, (Quantization){0});
    Node *shift = multiply(g, unit, x, filters->reals, 0);
    graph_add_output(g, "shift", shift, (Quantization){0});
    Interpreter *interpreter = interpreter_new(g);
    Tensor given = tensor_view(input->type, mean);
    interpreter_start(interpreter, &given, false);
    const float *shifts = interpreter_value(interpreter, shift).data;
    int64_t pixels = type_count(shift->type) / filters->count;
    for (int64_t i = 0; i < pixels * filters->count; i++)
        biases[i % filters->count] += shifts[i] / (double)pixels;
}

Node *quantize_build_product(const Quantizer *q, Graph *g, const Unit *unit, Stored x)
{
    Filters filters = read_filters(g, unit);
    double *reaches = NEW_ARRAY(q->cx, double, filters.count);
    for (int64_t i = 0; i < filters.count; i++)
        reaches[i] = round_filter(&filters, i, unit, x.quantization.scale);
    double *biases = duplicate(q->cx, unit->offsets, (size_t)filters.count * sizeof *biases);
    correct_biases(q, unit, &filters, biases);
    int32_t *steps = NEW_ARRAY(q->cx, int32_t, filters.count);
    for (int64_t i = 0; i < filters.count; i++) {
        steps[i] =
            (int32_t)value_of_real(DTYPE_INT32, round(biases[i] / filters.scales[i])).integer;
        reaches[i] += fabs((double)steps[i]);
    }

    Node *sums = multiply(g, unit, x.node, filters.bytes, x.quantization.zero_point);
    unit_absorb(g, unit);
    Node *bias = build_constant(g, tensor_view(TYPE(DTYPE_INT32, filters.count), steps));
    sums = build_add(g, sums, build_replaceable(g, bias));
    Node *result = unit_requantize(g, unit, sums, filters.scales, reaches, filters.count);
    return build_reshape(g, result, unit->last->type);
}
