/* TFLite Micro's Signal operators that lead from a frame of samples to its spectrum, and back. A
 * spectrum is a real tensor, in which real and imaginary parts alternate. */
#include <inttypes.h>

#include "import/tflite/signal.h"
#include "op/fixed_fourier.h"
#include "op/fourier.h"
#include "op/headroom.h"
#include "op/join.h"

/* A window whose weights are from 0 to 1 cannot overflow. */
static bool only_attenuates(const Node *weights, int64_t shift)
{
    const Tensor *known = constant_of(weights);
    for (int64_t i = 0; known && i < weights->type.dims[0]; i++)
        if (tensor_integer(known, i) < 0 || tensor_integer(known, i) > INT64_C(1) << shift)
            return false;
    return known;
}

static Node *convert_window(Step *step)
{
    Graph *g = step->g;
    Node *x = signal_input(step, 0, DTYPE_INT16), *weights = signal_vector(step, 1, DTYPE_INT16);
    int64_t length = weights->type.dims[0], count = type_count(x->type);
    if (count % length)
        graph_fail(g, "a window of %" PRId64 " does not fit %s", length, type_text(g->cx, x->type));
    Node *frames = build_reshape(g, x, TYPE(DTYPE_INT16, count / length, length));
    frames = build_cast(g, frames, DTYPE_INT32);
    frames = build_multiply(g, frames, build_cast(g, weights, DTYPE_INT32));
    int64_t shift = custom_between(step, "shift", 0, 31);
    frames = build_with(g, SCALAR_SHIFT_RIGHT, frames, (double)shift);
    if (!only_attenuates(weights, shift))
        frames = build_clamp(g, frames, INT16_MIN, INT16_MAX);
    return build_reshape(g, build_cast(g, frames, DTYPE_INT16), x->type);
}

static Node *convert_auto_scale(Step *step)
{
    Graph *g = step->g;
    Node *x = signal_vector(step, 0, DTYPE_INT16), *bits = build_headroom(g, x);
    step_set_output(step, 1, bits);
    Node *factor = build_binary(g, SCALAR_SHIFT_LEFT, build_like(g, bits, 1), bits);
    return build_multiply(g, x, build_cast(g, factor, DTYPE_INT16));
}

static Node *transformed_input(const Step *step)
{
    DType dtype = step_input(step, 0)->type.dtype;
    if (dtype != DTYPE_INT16 && dtype != DTYPE_INT32 && dtype != DTYPE_FLOAT32)
        graph_fail(step->g, "its input is %s, but should be int16, int32 or float32",
                   dtype_name(dtype));
    return signal_input(step, 0, dtype);
}

static int64_t transform_length(const Step *step)
{
    int64_t length = custom_between(step, "fft_length", 2, MAX_FOURIER_LENGTH);
    if (length % 2)
        graph_fail(step->g, "its length is %" PRId64 ", but should be even", length);
    return length;
}

static Node *convert_forward(Step *step)
{
    Graph *g = step->g;
    Node *x = transformed_input(step), *rows = signal_rows(g, x), *bins;
    int64_t length = transform_length(step), given = rows->type.dims[1];
    if (given > length)
        graph_fail(g, "a frame of %" PRId64 " samples is longer than its transform of %" PRId64,
                   given, length);
    if (dtype_is_float(x->type.dtype)) {
        bins = build_fourier(g, build_unsqueeze(g, rows, -1), (Fourier){length, .one_sided = true});
    } else {
        Padding zeros = {.after = {0, length - given}};
        bins = build_fixed_fourier(g, build_pad(g, rows, zeros, build_like(g, x, 0)));
    }
    return build_reshape(g, bins, type_with_dim(x->type, -1, length + 2));
}

static Node *convert_inverse(Step *step)
{
    Graph *g = step->g;
    Node *x = transformed_input(step), *rows = signal_rows(g, x);
    int64_t length = transform_length(step);
    if (rows->type.dims[1] != length + 2)
        graph_fail(g, "the last axis of %s should have size %" PRId64 ", for its length",
                   type_text(g->cx, x->type), length + 2);
    Node *bins = build_reshape(g, rows, TYPE(x->type.dtype, rows->type.dims[0], length / 2 + 1, 2));
    Node *samples = dtype_is_float(x->type.dtype)
                        ? build_fourier(g, bins, (Fourier){length, true, true})
                        : build_fixed_inverse_fourier(g, bins);
    return build_reshape(g, samples, type_with_dim(x->type, -1, length));
}

/* TFLite Micro does not write the bins outside the range. Here they are 0. */
static Node *convert_energy(Step *step)
{
    Graph *g = step->g;
    Node *x = signal_vector(step, 0, DTYPE_INT16), *squares[2];
    int64_t bins = x->type.dims[0] / 2;
    int64_t end = custom_between(step, "end_index", 0, bins);
    int64_t start = custom_between(step, "start_index", 0, end);
    for (int i = 0; i < 2; i++) {
        Node *part = build_slice_axis(g, x, 0, 2 * start + i, 2, end - start);
        part = build_cast(g, part, DTYPE_INT32);
        squares[i] = build_multiply(g, part, part);
    }
    Node *energy = build_cast(g, build_add(g, squares[0], squares[1]), DTYPE_UINT32);
    Padding zeros = {.before = {start}, .after = {bins - end}};
    return build_pad(g, energy, zeros, build_like(g, energy, 0));
}

#define SMALL_PRIMES "; for integers, the length has no prime factor above 5"

const Builtin tflite_signal_spectra[] = {
    SIGNAL("Window", convert_window, ""),          SIGNAL("FftAutoScale", convert_auto_scale, ""),
    SIGNAL("Rfft", convert_forward, SMALL_PRIMES), SIGNAL("Irfft", convert_inverse, SMALL_PRIMES),
    SIGNAL("Energy", convert_energy, ""),          {0},
};
