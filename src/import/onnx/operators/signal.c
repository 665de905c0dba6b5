/* Signal processing: Fourier transforms, windows and the mel filter bank. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "import/onnx/translation.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/product.h"

enum { MAX_TRANSFORM_LENGTH = 4096, MAX_TABLE_ELEMENTS = 1 << 24 };

static int64_t known_size(const Call *call, int position, const char *role, int64_t most)
{
    int64_t size = call_known_integer(call, position, role);
    if (size < 1 || size > most)
        graph_fail(call->g, "%s is %" PRId64 ", but should be from 1 to %" PRId64, role, size,
                   most);
    return size;
}

/* Row (sample, part) and column (bin, part), where the parts are real and imaginary. */
static Node *fourier_matrix(Graph *g, Type signal, int64_t length, int64_t bins, bool inverse)
{
    int64_t samples = type_dim(signal, -2), parts = type_dim(signal, -1);
    Type type = TYPE(signal.dtype, samples * parts, 2 * bins);
    size_t size = dtype_size(type.dtype);
    char *data = allocate(g->cx, (size_t)type_count(type), size), *next = data;
    double gain = inverse ? 1 / (double)length : 1;
    double step = (inverse ? 2 : -2) * M_PI / (double)length;
    for (int64_t row = 0; row < type.dims[0]; row++)
        for (int64_t bin = 0; bin < bins; bin++, next += 2 * size) {
            /* An imaginary part is a quarter turn ahead. */
            double angle = step * (double)(row / parts * bin % length) + (row % parts ? M_PI_2 : 0);
            value_store(type.dtype, next, value_of_real(type.dtype, gain * cos(angle)));
            value_store(type.dtype, next + size, value_of_real(type.dtype, gain * sin(angle)));
        }
    return build_constant(g, tensor_view(type, data));
}

/* The same for a length that varies, which each run works out. */
static Node *varying_fourier_matrix(Graph *g, Type signal, Size length, Size bins, bool inverse)
{
    enum { SAMPLE, SAMPLE_PART, BIN, BIN_PART, RANK };
    Size samples = type_dim(signal, -2), parts = type_dim(signal, -1);
    Node *steps =
        build_multiply(g, build_iota(g, RANK, SAMPLE, samples), build_iota(g, RANK, BIN, bins));
    steps = build_cast(g, build_with_size(g, SCALAR_REMAINDER, steps, length), signal.dtype);
    Node *angle = build_with(g, SCALAR_MULTIPLY, steps, (inverse ? 2 : -2) * M_PI);
    angle = build_with_size(g, SCALAR_DIVIDE, angle, length);
    /* A sine is the cosine of a quarter turn less. */
    Node *quarters = build_subtract(g, build_iota(g, RANK, SAMPLE_PART, parts),
                                    build_iota(g, RANK, BIN_PART, 2));
    Node *shift = build_with(g, SCALAR_MULTIPLY, build_cast(g, quarters, signal.dtype), M_PI_2);
    Node *matrix = build_unary(g, SCALAR_COS, build_add(g, angle, shift));
    matrix = inverse ? build_with_size(g, SCALAR_DIVIDE, matrix, length) : matrix;
    return build_reshape(
        g, matrix,
        TYPE(signal.dtype, size_multiply(g->cx, samples, parts), size_multiply(g->cx, bins, 2)));
}

/* The samples that count. Where only their number varies, zeros fill them up to the length, so that
 * the matrix is a constant. */
static Node *first_samples(Graph *g, Node *x, Size length)
{
    Size samples = size_minimum(g->cx, length, type_dim(x->type, -2));
    x = build_slice_axis(g, x, -2, 0, 1, samples);
    if (size_varies(length) || !size_varies(samples))
        return x;
    Padding zeros = {0};
    zeros.after[x->type.rank - 2] = size_subtract(g->cx, length, samples);
    return build_pad(g, x, zeros, build_like(g, x, 0));
}

/* From [..., samples, 1 or 2] to [..., bins, 2], as one matrix product. It sums in float64, since
 * a plain sum loses far more to rounding than a fast transform does. */
static Node *transform(Graph *g, Node *x, Size length, bool one_sided, bool inverse)
{
    Context *cx = g->cx;
    DType dtype = x->type.dtype;
    Size parts = type_dim(x->type, -1);
    Size bins = one_sided ? size_add(cx, size_divide_down(cx, length, 2), 1) : length;
    if (parts != 1 && parts != 2)
        graph_fail(
            g, "the last axis of a signal has size %s, but should have 1, or 2 if it is complex",
            size_text(cx, parts));
    if (size_bound(length) < 1 || size_bound(length) > MAX_TRANSFORM_LENGTH)
        graph_fail(g, "a transform has length %" PRId64 "; the limit is %d", size_bound(length),
                   MAX_TRANSFORM_LENGTH);
    graph_require_at_most(g, 1, length, "a transform has length 0");
    x = build_cast(g, first_samples(g, x, length), DTYPE_FLOAT64);
    Node *matrix = (size_varies(length) ? varying_fourier_matrix
                                        : fourier_matrix)(g, x->type, length, bins, inverse);
    Type rows = type_with_dim(type_without_axis(x->type, -1), -1, matrix->type.dims[0]);
    Node *spectrum = build_cast(g, build_matmul(g, build_reshape(g, x, rows), matrix, 0), dtype);
    return build_reshape(g, spectrum, type_with_dim(type_with_dim(x->type, -2, bins), -1, 2));
}

static Node *fourier(Call *call)
{
    Graph *g = call->g;
    Node *x = call_ranked(call, 0, 2, MAX_RANK);
    int64_t stated = call->opset < 20 ? attribute_integer(call, "axis", 1) : -2;
    if (call_optional(call, 2))
        stated = call_known_integer(call, 2, "the axis");
    int axis = checked_axis(g, stated, x->type.rank);
    bool one_sided = attribute_flag(call, "onesided", false);
    bool inverse = attribute_flag(call, "inverse", false);
    if (axis == x->type.rank - 1)
        graph_fail(g, "the last axis holds the real and imaginary parts, so it has no transform");
    if (one_sided && inverse)
        graph_fail(g, "a one-sided inverse transform is not supported\n"
                      "  help: mirror the spectrum first, and transform all of it");
    Size length =
        call_optional(call, 1) ? call_known_size(call, 1, "the length") : x->type.dims[axis];
    x = transform(g, build_move_axis(g, x, axis, -2), length, one_sided, inverse);
    return build_move_axis(g, x, -2, axis);
}

static Node *short_time_fourier(Call *call)
{
    Graph *g = call->g;
    Node *x = call_ranked(call, 0, 2, 3), *window = call_optional(call, 2);
    x = x->type.rank == 2 ? build_unsqueeze(g, x, 2) : x;
    int64_t step = known_size(call, 1, "the frame step", MAX_ELEMENTS);
    Size samples = x->type.dims[1], length = window ? type_elements(g->cx, window->type) : samples;
    if (call_optional(call, 3))
        length = known_size(call, 3, "the frame length", size_bound(samples));
    graph_require_at_most(g, length, samples, "the signal is shorter than one frame");
    Size steps = size_divide_down(g->cx, size_subtract(g->cx, samples, length), step);
    Node *start = build_iota(g, 2, 0, size_add(g->cx, steps, 1));
    start = build_with(g, SCALAR_MULTIPLY, start, (double)step);
    Node *frames = build_take(g, x, build_add(g, start, build_iota(g, 2, 1, length)), 1);
    if (window) {
        window = build_unsqueeze(g, call_shaped(call, 2, TYPE(x->type.dtype, length)), 1);
        frames = build_multiply(g, frames, window);
    }
    return transform(g, frames, length, attribute_flag(call, "onesided", true), false);
}

static Node *table_of(Call *call, Type shape, const double *values)
{
    Node *table = build_constant(call->g, tensor_view(shape, values));
    return build_cast(call->g, table, attribute_dtype(call, "output_datatype", DTYPE_FLOAT32));
}

enum { HANN, HAMMING, BLACKMAN };

static Node *cosine_window(Call *call)
{
    static const double terms[][3] = {[HANN] = {0.5, 0.5, 0},
                                      [HAMMING] = {25.0 / 46, 21.0 / 46, 0},
                                      [BLACKMAN] = {0.42, 0.5, 0.08}};
    double term[3];
    memcpy(term, terms[call->translation->variant], sizeof term);
    /* Opset 29 rounds Hamming's coefficients, unless the model gives its own. */
    if (call->translation->variant == HAMMING && call->opset >= 29) {
        term[0] = attribute_real(call, "alpha", 0.54);
        term[1] = attribute_real(call, "beta", 0.46);
    }
    int64_t size = known_size(call, 0, "the size", MAX_TABLE_ELEMENTS);
    double period = (double)(attribute_flag(call, "periodic", true) ? size : size - 1);
    double *values = NEW_ARRAY(call->cx, double, size);
    for (int64_t i = 0; i < size; i++) {
        double angle = 2 * M_PI * (double)i / period;
        values[i] = term[0] - term[1] * cos(angle) + term[2] * cos(2 * angle);
    }
    return table_of(call, TYPE(DTYPE_FLOAT64, size), values);
}

static double known_real(const Call *call, int position, const char *role)
{
    (void)call_scalar(call, position);
    return tensor_real(call_known(call, position, role), 0);
}

static double triangle(double at, const double *corners)
{
    if (at == corners[1])
        return 1;
    double foot = at < corners[1] ? corners[0] : corners[2];
    return foot == corners[1] ? 0 : fmax((at - foot) / (corners[1] - foot), 0);
}

static Node *mel_weights(Call *call)
{
    int64_t length = known_size(call, 1, "the transform's length", MAX_TABLE_ELEMENTS);
    int64_t bins = length / 2 + 1;
    int64_t bands = known_size(call, 0, "the number of mel bins", MAX_TABLE_ELEMENTS / bins);
    double rate = known_real(call, 2, "the sample rate");
    /* The mel scale is proportional to this logarithm. */
    double low = log1p(known_real(call, 3, "the lower edge") / 700);
    double high = log1p(known_real(call, 4, "the upper edge") / 700);
    double *corners = NEW_ARRAY(call->cx, double, bands + 2);
    for (int64_t i = 0; i < bands + 2; i++) {
        double hertz = 700 * expm1(low + (high - low) * (double)i / (double)(bands + 2));
        corners[i] = floor((double)(length + 1) * hertz / rate);
    }
    double *weights = allocate(call->cx, (size_t)(bins * bands), sizeof *weights);
    for (int64_t bin = 0; bin < bins; bin++)
        for (int64_t band = 0; band < bands; band++)
            weights[bin * bands + band] = triangle((double)bin, corners + band);
    return table_of(call, TYPE(DTYPE_FLOAT64, bins, bands), weights);
}

const Translation onnx_signals[] = {
    {"BlackmanWindow", cosine_window, .inputs = 1, .any_size = true, .variant = BLACKMAN,
     .notes = "operands known at compile time"},
    {"DFT", fourier, .inputs = 3, .any_size = true, .widens = true,
     .notes = "a matrix product, up to length 4096"},
    {"HammingWindow", cosine_window, .inputs = 1, .any_size = true, .variant = HAMMING,
     .notes = "operands known at compile time"},
    {"HannWindow", cosine_window, .inputs = 1, .any_size = true, .variant = HANN,
     .notes = "operands known at compile time"},
    {"MelWeightMatrix", mel_weights, .inputs = 5, .any_size = true,
     .notes = "operands known at compile time"},
    {"STFT", short_time_fourier, .inputs = 4, .any_size = true, .widens = true,
     .notes = "a matrix product, up to length 4096; a fixed step"},
    {0},
};
