/* Inside this file, a tensor is [rows, parts, numbers], as op/butterflies.h has it. The adjoint of
 * a transform is its inverse, but for a factor. */
#include "op/fourier.h"

#include <inttypes.h>
#include <math.h>

#include "op/butterflies.h"
#include "op/join.h"
#include "op/map.h"
#include "op/view.h"

enum { ROW, PART, NUMBER, RANK };

/* Cuts an axis to this size, or fills it up with zeros. */
static Node *fitted(Graph *g, Node *x, int axis, Size size)
{
    Size kept = size_minimum(g->cx, size, x->type.dims[axis]);
    Padding zeros = {0};
    zeros.after[axis] = size_subtract(g->cx, size, kept);
    return build_pad(g, build_slice_axis(g, x, axis, 0, 1, kept), zeros, build_like(g, x, 0));
}

static Node *part_of(Graph *g, Node *x, int part)
{
    return build_slice_axis(g, x, PART, part, 1, 1);
}

/* A factor for the real part, and one for the imaginary part. */
static Node *by_part(Graph *g, const Node *like, double real, double imaginary)
{
    Node *factors = build_array(g, TYPE(DTYPE_FLOAT64, 1, 2, 1), (double[]){real, imaginary});
    return build_cast(g, factors, like->type.dtype);
}

/* `x` may be real. */
static Node *complex_product(Graph *g, Node *x, Node *w)
{
    if (x->type.dims[PART] == 1)
        return build_multiply(g, x, w);
    Node *crossed = build_multiply(g, build_reverse(g, x, PART), part_of(g, w, 1));
    return build_add(g, build_multiply(g, x, part_of(g, w, 0)),
                     build_multiply(g, crossed, by_part(g, x, -1, 1)));
}

/* Lengths whose factors are small. */

enum { MAX_PASSES = 32 };

typedef struct {
    int count;
    int radices[MAX_PASSES];
    int64_t rest; /* the product of the primes that no pass takes */
} Factors;

/* With 8 first, every later pass has whole vectors of sequences to work on. */
static Factors factors_of(int64_t length)
{
    static const int radices[] = {8, 4, 2, 3, 5, 7, 11, MAX_RADIX};
    Factors factors = {.rest = length};
    for (int i = 0; i < COUNT(radices); i++)
        for (; factors.rest % radices[i] == 0; factors.rest /= radices[i])
            factors.radices[factors.count++] = radices[i];
    return factors;
}

static Node *mixed_radix(Graph *g, Node *x, bool adjoint)
{
    Factors factors = factors_of(x->type.dims[NUMBER]);
    for (int i = 0; i < factors.count; i++) {
        int pass = adjoint ? factors.count - 1 - i : i;
        int64_t stride = 1;
        for (int earlier = 0; earlier < pass; earlier++)
            stride *= factors.radices[earlier];
        x = build_butterflies(g, x, factors.radices[pass], stride, adjoint);
    }
    return x;
}

/* Any other length, by Bluestein's algorithm. Since 2 j k = j^2 + k^2 - (k - j)^2, a transform is a
 * convolution with a chirp, between two products with it. Transforms of any greater length can do
 * that convolution. */

static int64_t quick_length(int64_t least)
{
    for (int64_t length = (least + 7) / 8 * 8;; length += 8) {
        Factors factors = factors_of(length);
        if (factors.rest == 1 && factors.radices[factors.count - 1] <= 8)
            return length;
    }
}

/* exp(sign pi i place^2 / length). The angle is brought within half a turn of 0 while it is still
 * an integer, so that even float32 holds it well. */
static Node *chirp_at(Graph *g, Node *places, Size length, double sign, DType dtype)
{
    places = build_cast(g, places, DTYPE_INT64);
    Node *steps = build_with_size(g, SCALAR_ADD, build_multiply(g, places, places), length);
    steps = build_with_size(g, SCALAR_REMAINDER, steps, size_multiply(g->cx, length, 2));
    steps = build_cast(g, build_with_size(g, SCALAR_SUBTRACT, steps, length), dtype);
    Node *angle = build_with_size(g, SCALAR_DIVIDE, steps, length);
    angle = build_with(g, SCALAR_MULTIPLY, angle, sign * M_PI);
    Node *parts[] = {build_unary(g, SCALAR_COS, angle), build_unary(g, SCALAR_SIN, angle)};
    return build_concat(g, parts, 2, PART);
}

/* The transform of what the signal is convolved with. The convolution is circular, so the places
 * past those of the `results` stand for negative ones. */
static Node *chirp_filter(Graph *g, Size length, int64_t results, int64_t room, double sign,
                          DType dtype)
{
    Node *places = build_iota(g, RANK, NUMBER, room);
    places = build_select(g, build_with(g, SCALAR_LESS, places, (double)results), places,
                          build_with(g, SCALAR_SUBTRACT, places, (double)room));
    Node *filter = mixed_radix(g, chirp_at(g, places, length, -sign, dtype), false);
    return build_with(g, SCALAR_DIVIDE, filter, (double)room);
}

/* A short transform of fixed length cancels to exact zeros, where a convolution leaves noise. One
 * whose length varies matches that in float64, which is too costly for long ones: it takes twice
 * the memory and over twice the time. */
enum { MAX_WIDENED_ROOM = 256 };

static Node *bluestein(Graph *g, Node *x, Size length, Size results, bool adjoint)
{
    double sign = adjoint ? 1 : -1;
    Size given = size_minimum(g->cx, x->type.dims[NUMBER], length);
    int64_t room = quick_length(size_bound(given) + size_bound(results));
    DType stored = x->type.dtype;
    DType dtype = size_varies(length) && room <= MAX_WIDENED_ROOM ? DTYPE_FLOAT64 : stored;
    /* For a fixed length, the chirp and the filter fold into constants. */
    DType exact = size_varies(length) ? dtype : DTYPE_FLOAT64;
    Node *chirp = chirp_at(g, build_iota(g, RANK, NUMBER, length), length, sign, exact);
    chirp = build_cast(g, chirp, dtype);
    Node *filter = chirp_filter(g, length, size_bound(results), room, sign, exact);

    x = build_cast(g, fitted(g, x, NUMBER, given), dtype);
    x = complex_product(g, x, fitted(g, chirp, NUMBER, given));
    x = mixed_radix(g, fitted(g, x, NUMBER, room), false);
    x = mixed_radix(g, complex_product(g, x, build_cast(g, filter, dtype)), true);
    x = complex_product(g, fitted(g, x, NUMBER, results), fitted(g, chirp, NUMBER, results));
    return build_cast(g, x, stored);
}

/* The first `results` numbers of the transform. `x` may be real, and of any length. */
static Node *complex_transform(Graph *g, Node *x, Size length, Size results, bool adjoint)
{
    if (size_varies(length) || factors_of(length).rest > 1)
        return bluestein(g, x, length, results, adjoint);
    x = fitted(g, fitted(g, x, NUMBER, length), PART, 2);
    return fitted(g, mixed_radix(g, x, adjoint), NUMBER, results);
}

/* Real signals. Two samples make one complex number, which halves the work. */

static bool can_pack(Size length)
{
    return !size_varies(length) && length % 2 == 0;
}

static Size one_side(Context *cx, Size length)
{
    return size_add(cx, size_divide_down(cx, length, 2), 1);
}

static Node *packed_transform(Graph *g, Node *x, int64_t length)
{
    int64_t half = length / 2;
    x = build_reshape(g, fitted(g, x, NUMBER, length),
                      TYPE(DTYPE_BOOL, x->type.dims[ROW], half, 2));
    x = complex_transform(g, build_move_axis(g, x, -1, PART), half, half, false);
    return build_unpacking(g, x, false);
}

static Node *conjugate(Graph *g, Node *x)
{
    return build_multiply(g, x, by_part(g, x, 1, -1));
}

/* The spectrum of a real signal goes on with the conjugates of its bins, backwards. */
static Node *both_sides(Graph *g, Node *bins)
{
    int64_t inner = bins->type.dims[NUMBER] - 2;
    Node *sides[] = {bins, conjugate(g, build_slice_axis(g, bins, NUMBER, inner, -1, inner))};
    return build_concat(g, sides, 2, NUMBER);
}

/* Each bin but those at 0 and half the length stands for its conjugate too. Those two are real. */
static Node *real_inverse(Graph *g, Node *x, Size length)
{
    Size bins = one_side(g->cx, length);
    Node *twice = build_with(g, SCALAR_MULTIPLY, build_iota(g, RANK, NUMBER, bins), 2);
    Node *is_end = build_binary(g, SCALAR_OR, build_with(g, SCALAR_EQUAL, twice, 0),
                                build_with_size(g, SCALAR_EQUAL, twice, length));
    Node *weights = build_select(g, is_end, build_like(g, x, 1), build_like(g, x, 2));
    x = fitted(g, fitted(g, x, NUMBER, bins), PART, 2);
    x = build_multiply(g, x, build_with_size(g, SCALAR_DIVIDE, weights, length));
    if (can_pack(length)) {
        x = complex_transform(g, build_unpacking(g, x, true), length / 2, length / 2, true);
        return build_reshape(g, build_move_axis(g, x, PART, -1),
                             TYPE(DTYPE_BOOL, x->type.dims[ROW], 1, length));
    }
    Node *is_imaginary = build_cast(g, build_iota(g, RANK, PART, 2), DTYPE_BOOL);
    x = build_select(g, build_binary(g, SCALAR_AND, is_end, is_imaginary), build_like(g, x, 0), x);
    return part_of(g, complex_transform(g, x, length, length, true), 0);
}

static Node *transform(Graph *g, Node *x, Fourier fourier)
{
    Size length = fourier.length;
    if (fourier.inverse && fourier.one_sided)
        return real_inverse(g, x, length);
    if (x->type.dims[PART] == 1 && can_pack(length)) {
        x = packed_transform(g, x, length);
        x = fourier.one_sided ? x : both_sides(g, x);
        x = fourier.inverse ? conjugate(g, x) : x;
    } else {
        Size results = fourier.one_sided ? one_side(g->cx, length) : length;
        x = complex_transform(g, x, length, results, fourier.inverse);
    }
    return fourier.inverse ? build_with_size(g, SCALAR_DIVIDE, x, length) : x;
}

static void check_signal(Graph *g, Type type, Size length)
{
    Size parts = type_dim(type, -1);
    if (!dtype_is_float(type.dtype))
        graph_fail(g, "cannot take the Fourier transform of %s", type_text(g->cx, type));
    if (parts != 1 && parts != 2)
        graph_fail(
            g, "the last axis of a signal has size %s, but should have 1, or 2 if it is complex",
            size_text(g->cx, parts));
    if (size_bound(length) < 1 || size_bound(length) > MAX_FOURIER_LENGTH)
        graph_fail(g, "a transform has length %" PRId64 ", but should have from 1 to %d",
                   size_bound(length), MAX_FOURIER_LENGTH);
    graph_require_at_most(g, 1, length, "a transform has length 0");
}

Node *build_fourier(Graph *g, Node *x, Fourier fourier)
{
    Type type = x->type;
    check_signal(g, type, fourier.length);
    Size rows = type_extent(g->cx, type, 0, type.rank - 2);
    x = build_reshape(g, build_widened(g, x),
                      TYPE(DTYPE_BOOL, rows, type_dim(type, -2), type_dim(type, -1)));
    x = transform(g, build_move_axis(g, x, -1, PART), fourier);
    type = type_with_dim(type_with_dim(type, -2, x->type.dims[NUMBER]), -1, x->type.dims[PART]);
    return build_cast(g, build_reshape(g, build_move_axis(g, x, PART, -1), type), type.dtype);
}
