/* Fourier transforms over the last axes. TensorFlow Lite itself has only RFFT2D. */
#include "op/fourier.h"

#include "import/tflite/complex.h"

/* A variant is the number of axes, plus these. */
enum { AXES = 3, INVERSE = 4, ONE_SIDED = 8 };

static Node *along_axis(Graph *g, Node *x, int axis, Fourier fourier)
{
    return build_move_axis(g, build_fourier(g, build_move_axis(g, x, axis, -2), fourier), -2, axis);
}

static Node *convert_fourier(Step *step)
{
    Graph *g = step->g;
    int variant = step->builtin->variant, count = variant & AXES;
    bool inverse = variant & INVERSE, one_sided = variant & ONE_SIDED;
    bool from_real = one_sided && !inverse;
    if (from_real && model_is_complex(step_input_tensor(step, 0)))
        graph_fail(g, "input 0 should be real");
    Node *x = from_real ? build_unsqueeze(g, step_input(step, 0), -1) : step_complex_input(step, 0);
    int first = x->type.rank - 1 - count;
    if (first < 0)
        graph_fail(g, "its input should have at least %d axes", count);
    KnownIntegers lengths =
        one_sided ? step_exact_sizes(step, 1, count, "the lengths") : (KnownIntegers){0};
    /* The last axis is the one-sided one, so the signal is real when its turn comes. */
    for (int turn = 0; turn < count; turn++) {
        int i = inverse ? turn : count - 1 - turn;
        Size length = one_sided ? lengths.values[i] : x->type.dims[first + i];
        x = along_axis(g, x, first + i, (Fourier){length, inverse, one_sided && i == count - 1});
    }
    return one_sided && inverse ? build_squeeze(g, x, 1U << (x->type.rank - 1)) : x;
}

#define FLEX(name, variant)                                                                     \
    {                                                                                           \
        "Flex" name, convert_fourier, variant, NO_OPTIONS, .any_size = true, .is_custom = true, \
                                                           .takes_complex = true                \
    }

const Builtin tflite_fouriers[] = {
    {"RFFT2D", convert_fourier, 2 | ONE_SIDED, NO_OPTIONS, .any_size = true, .takes_complex = true},
    FLEX("FFT", 1),
    FLEX("FFT2D", 2),
    FLEX("FFT3D", 3),
    FLEX("IFFT", 1 | INVERSE),
    FLEX("IFFT2D", 2 | INVERSE),
    FLEX("IFFT3D", 3 | INVERSE),
    FLEX("RFFT", 1 | ONE_SIDED),
    FLEX("RFFT2D", 2 | ONE_SIDED),
    FLEX("RFFT3D", 3 | ONE_SIDED),
    FLEX("IRFFT", 1 | INVERSE | ONE_SIDED),
    FLEX("IRFFT2D", 2 | INVERSE | ONE_SIDED),
    FLEX("IRFFT3D", 3 | INVERSE | ONE_SIDED),
    {0},
};
