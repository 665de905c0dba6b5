/* Signal processing: Fourier transforms, windows and the mel filter bank. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "import/onnx/translation.h"
#include "op/fourier.h"
#include "op/frames.h"

enum { MAX_TABLE_ELEMENTS = 1 << 24 };

static int64_t known_size(const Call *call, int position, const char *role, int64_t most)
{
    int64_t size = call_known_integer(call, position, role);
    if (size < 1 || size > most)
        graph_fail(call->g, "%s is %" PRId64 ", but should be from 1 to %" PRId64, role, size,
                   most);
    return size;
}

static Node *fourier(Call *call)
{
    Graph *g = call->g;
    Node *x = call_ranked(call, 0, 2, MAX_RANK);
    int64_t stated = call->opset < 20 ? attribute_integer(call, "axis", 1) : -2;
    if (call_optional(call, 2))
        stated = call_known_integer(call, 2, "the axis");
    int axis = checked_axis(g, stated, x->type.rank);
    if (axis == x->type.rank - 1)
        graph_fail(g, "the last axis holds the real and imaginary parts, so it has no transform");
    Fourier transform = {.length = x->type.dims[axis],
                         .inverse = attribute_flag(call, "inverse", false),
                         .one_sided = attribute_flag(call, "onesided", false)};
    if (call_optional(call, 1))
        transform.length = call_known_size(call, 1, "the length");
    else if (transform.inverse && transform.one_sided)
        transform.length = size_affine(g->cx, transform.length, 2, -2);
    return build_move_axis(g, build_fourier(g, build_move_axis(g, x, axis, -2), transform), -2,
                           axis);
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
    Node *frames = build_frames(g, x, length, step);
    if (window) {
        window = build_unsqueeze(g, call_shaped(call, 2, TYPE(x->type.dtype, length)), 1);
        frames = build_multiply(g, frames, window);
    }
    return build_fourier(g, frames,
                         (Fourier){length, .one_sided = attribute_flag(call, "onesided", true)});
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
    double share = foot == corners[1] ? 0 : (at - foot) / (corners[1] - foot);
    return share > 0 ? share : 0; /* whether fmax keeps -0 depends on the C library */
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
    {"DFT", fourier, .inputs = 3, .any_size = true, .widens = true},
    {"HammingWindow", cosine_window, .inputs = 1, .any_size = true, .variant = HAMMING,
     .notes = "operands known at compile time"},
    {"HannWindow", cosine_window, .inputs = 1, .any_size = true, .variant = HANN,
     .notes = "operands known at compile time"},
    {"MelWeightMatrix", mel_weights, .inputs = 5, .any_size = true,
     .notes = "operands known at compile time"},
    {"STFT", short_time_fourier, .inputs = 4, .any_size = true, .widens = true,
     .notes = "a fixed step"},
    {0},
};
