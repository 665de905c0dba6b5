#include "op/fixed_fourier.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

#include "graph/leaf.h"
#include "graph/lower.h"
#include "op/fourier.h"
#include "op/view.h"

enum { DATA, TWIDDLES };
enum { MAX_FIXED_RADIX = 5 };

const FixedPass *fixed_pass_of(const Node *node)
{
    return node->attributes;
}

/* What stands for 1 in a twiddle. */
static int64_t unit_of(DType dtype)
{
    return dtype_range(dtype).high;
}

static int64_t fraction_of(DType dtype, double real)
{
    return (int64_t)floor(0.5 + (double)unit_of(dtype) * real);
}

/* Arithmetic in loop IR. Every value is an int32. Sums wrap alike wherever they are narrowed, so
 * that is left to the store, unless a product or a shift comes first. */

typedef struct {
    Expr *re, *im;
} Complex;

typedef struct {
    Lowering *lw;
    Context *cx;
    const Node *node;
    const Buffer *result;
    DType dtype;
    Expr *row;
} Pass;

static Complex named(const Pass *pass, Expr *re, Expr *im)
{
    re = lower_let(pass->lw, "re", re);
    return (Complex){re, lower_let(pass->lw, "im", im)};
}

static Expr *add(const Pass *pass, Expr *a, Expr *b)
{
    return expr_binary(pass->cx, SCALAR_ADD, a, b);
}

static Expr *subtract(const Pass *pass, Expr *a, Expr *b)
{
    return expr_binary(pass->cx, SCALAR_SUBTRACT, a, b);
}

static Complex plus(const Pass *pass, Complex a, Complex b)
{
    return named(pass, add(pass, a.re, b.re), add(pass, a.im, b.im));
}

static Complex minus(const Pass *pass, Complex a, Complex b)
{
    return named(pass, subtract(pass, a.re, b.re), subtract(pass, a.im, b.im));
}

/* Gives a + i b and a - i b. */
static void plus_and_minus_turned(const Pass *pass, Complex a, Complex b, Complex *sum,
                                  Complex *difference)
{
    *sum = named(pass, subtract(pass, a.re, b.im), add(pass, a.im, b.re));
    *difference = named(pass, add(pass, a.re, b.im), subtract(pass, a.im, b.re));
}

static Expr *wrapped(const Pass *pass, Expr *x)
{
    return expr_cast(pass->cx, expr_cast(pass->cx, x, pass->dtype), DTYPE_INT32);
}

static Complex conjugate(const Pass *pass, Complex z)
{
    return named(pass, z.re, wrapped(pass, expr_apply(pass->cx, SCALAR_NEGATE, &z.im)));
}

static Complex halved(const Pass *pass, Complex z)
{
    return named(pass, expr_with(pass->cx, SCALAR_SHIFT_RIGHT, z.re, 1),
                 expr_with(pass->cx, SCALAR_SHIFT_RIGHT, z.im, 1));
}

/* In twice the samples' width. */
static Expr *product(const Pass *pass, Expr *a, Expr *b)
{
    DType wide = pass->dtype == DTYPE_INT16 ? DTYPE_INT32 : DTYPE_INT64;
    return expr_binary(pass->cx, SCALAR_MULTIPLY, expr_cast(pass->cx, a, wide),
                       expr_cast(pass->cx, b, wide));
}

static Expr *rounded(const Pass *pass, Expr *products)
{
    Context *cx = pass->cx;
    int bits = dtype_bits(pass->dtype) - 1;
    Expr *raised = expr_with(cx, SCALAR_ADD, products, INT64_C(1) << (bits - 1));
    return expr_cast(cx, expr_with(cx, SCALAR_SHIFT_RIGHT, raised, bits), DTYPE_INT32);
}

static Complex scaled(const Pass *pass, Complex z, int64_t fraction)
{
    Expr *factor = expr_integer(pass->cx, DTYPE_INT32, fraction);
    return named(pass, rounded(pass, product(pass, z.re, factor)),
                 rounded(pass, product(pass, z.im, factor)));
}

static Complex divided(const Pass *pass, Complex z, int divisor)
{
    return scaled(pass, z, unit_of(pass->dtype) / divisor);
}

static Complex times(const Pass *pass, Complex z, Complex w)
{
    Expr *re = subtract(pass, product(pass, z.re, w.re), product(pass, z.im, w.im));
    Expr *im = add(pass, product(pass, z.re, w.im), product(pass, z.im, w.re));
    return named(pass, rounded(pass, re), rounded(pass, im));
}

static Complex read_complex(const Pass *pass, int input, Expr *outer, Expr *inner)
{
    Expr *parts[2];
    for (int i = 0; i < 2; i++) {
        Index at = {3, {outer, inner, index_literal(pass->cx, i)}};
        parts[i] =
            expr_cast(pass->cx, lower_read(pass->lw, pass->node->in[input], at), DTYPE_INT32);
    }
    return named(pass, parts[0], parts[1]);
}

static Complex load(const Pass *pass, Expr *place)
{
    return read_complex(pass, DATA, pass->row, place);
}

static void store(const Pass *pass, Expr *place, Complex z)
{
    for (int i = 0; i < 2; i++)
        lower_store(pass->lw, pass->result,
                    (Index){3, {pass->row, place, index_literal(pass->cx, i)}},
                    expr_cast(pass->cx, i ? z.im : z.re, pass->dtype));
}

static Pass open_pass(Lowering *lw, const Node *node, const Buffer *result)
{
    Expr *row = lower_for_rows(lw, node->type.dims[0]);
    return (Pass){lw, lw->cx, node, result, node->type.dtype, row};
}

static Expr *open_loop(Lowering *lw, const char *name, int64_t trips)
{
    Expr *counter = lower_for(lw, name, trips);
    if (trips > 1)
        lower_mark_independent(lw);
    return counter;
}

/* The small transforms, each in place. */

static double angle_of(int64_t steps, int64_t period, bool inverse)
{
    return (inverse ? 2 : -2) * M_PI * (double)steps / (double)period;
}

/* A part of the root of unity that is `steps` of the pass's radix round. */
static int64_t root_part(const Pass *pass, double (*part)(double), int steps)
{
    const FixedPass *shape = fixed_pass_of(pass->node);
    return fraction_of(pass->dtype, part(angle_of(steps, shape->radix, shape->inverse)));
}

static void transform_2(const Pass *pass, Complex *z)
{
    Complex sum = plus(pass, z[0], z[1]);
    z[1] = minus(pass, z[0], z[1]);
    z[0] = sum;
}

static void transform_3(const Pass *pass, Complex *z)
{
    transform_2(pass, z + 1);
    Complex even = minus(pass, z[0], halved(pass, z[1]));
    Complex odd = scaled(pass, z[2], root_part(pass, sin, 1));
    z[0] = plus(pass, z[0], z[1]);
    plus_and_minus_turned(pass, even, odd, &z[1], &z[2]);
}

static void transform_4(const Pass *pass, Complex *z)
{
    Complex even[] = {z[0], z[2]}, odd[] = {z[1], z[3]};
    transform_2(pass, even);
    transform_2(pass, odd);
    z[0] = plus(pass, even[0], odd[0]);
    z[2] = minus(pass, even[0], odd[0]);
    int ahead = fixed_pass_of(pass->node)->inverse ? 1 : 3;
    plus_and_minus_turned(pass, even[1], odd[1], &z[ahead], &z[4 - ahead]);
}

/* Each product is rounded by itself, before any sign is applied. */
static void transform_5(const Pass *pass, Complex *z)
{
    Complex first = z[0], near[] = {z[1], z[4]}, far[] = {z[2], z[3]};
    transform_2(pass, near);
    transform_2(pass, far);
    z[0] = plus(pass, plus(pass, first, near[0]), far[0]);
    for (int k = 1; k <= 2; k++) {
        Complex even = plus(pass, first, scaled(pass, near[0], root_part(pass, cos, k)));
        even = plus(pass, even, scaled(pass, far[0], root_part(pass, cos, 3 - k)));
        Complex odd = scaled(pass, near[1], root_part(pass, sin, k));
        odd = (k == 1 ? plus : minus)(pass, odd, scaled(pass, far[1], root_part(pass, sin, 3 - k)));
        plus_and_minus_turned(pass, even, odd, &z[k], &z[5 - k]);
    }
}

static void butterflies_fill(Lowering *lw, const Node *node, const Buffer *result)
{
    static void (*const transforms[])(const Pass *, Complex *) = {transform_2, transform_3,
                                                                  transform_4, transform_5};
    Context *cx = lw->cx;
    int radix = (int)fixed_pass_of(node)->radix;
    assert(radix >= 2 && radix <= MAX_FIXED_RADIX);
    int64_t joined = fixed_pass_of(node)->joined, part = node->type.dims[1] / radix;
    Pass pass = open_pass(lw, node, result);
    Expr *group = open_loop(lw, "group", part / joined), *bin = open_loop(lw, "bin", joined);
    Complex z[MAX_FIXED_RADIX];
    for (int k = 0; k < radix; k++) {
        Expr *place = index_affine(cx, index_scale_add(cx, group, joined, bin), 1, k * part);
        z[k] = divided(&pass, load(&pass, place), radix);
        if (k && node->input_count > TWIDDLES)
            z[k] = times(&pass, z[k], read_complex(&pass, TWIDDLES, bin, index_literal(cx, k - 1)));
    }
    transforms[radix - 2](&pass, z);
    for (int k = 0; k < radix; k++)
        store(&pass, index_scale_add(cx, index_affine(cx, group, radix, k), joined, bin), z[k]);
}

/* Two real samples travel as one complex number. Unpacking turns the transform of those numbers
 * into that of the samples, and its inverse turns it back. */

/* The first and last bins are real, and go with the first number. */
static void unpack_ends(const Pass *pass, int64_t numbers, bool inverse)
{
    Expr *zero = index_literal(pass->cx, 0), *last = index_literal(pass->cx, numbers);
    Complex z = load(pass, zero);
    if (inverse) {
        z.im = load(pass, last).re;
        z = named(pass, wrapped(pass, add(pass, z.re, z.im)),
                  wrapped(pass, subtract(pass, z.re, z.im)));
        store(pass, zero, divided(pass, z, 2));
        return;
    }
    z = divided(pass, z, 2);
    store(pass, zero, (Complex){add(pass, z.re, z.im), zero});
    store(pass, last, (Complex){subtract(pass, z.re, z.im), zero});
}

/* The middle number is its own partner, and keeps the second of its two results. */
static void unpack_pairs(const Pass *pass, int64_t numbers, bool inverse)
{
    Context *cx = pass->cx;
    Expr *pair = open_loop(pass->lw, "pair", numbers / 2);
    Expr *low = index_affine(cx, pair, 1, 1), *high = index_affine(cx, pair, -1, numbers - 1);
    Complex z[2];
    z[0] = divided(pass, load(pass, low), 2);
    z[1] = divided(pass, conjugate(pass, load(pass, high)), 2);
    transform_2(pass, z);
    Complex odd = times(pass, z[1], read_complex(pass, TWIDDLES, pair, index_literal(cx, 0)));
    odd = named(pass, wrapped(pass, odd.re), wrapped(pass, odd.im));
    Complex sum = plus(pass, z[0], odd);
    Complex mirrored =
        named(pass, subtract(pass, z[0].re, odd.re), subtract(pass, odd.im, z[0].im));
    store(pass, low, inverse ? sum : halved(pass, sum));
    store(pass, high, inverse ? mirrored : halved(pass, mirrored));
}

static void unpacking_fill(Lowering *lw, const Node *node, const Buffer *result)
{
    bool inverse = fixed_pass_of(node)->inverse;
    int64_t numbers = node->type.dims[1] - !inverse;
    Pass pass = open_pass(lw, node, result);
    unpack_ends(&pass, numbers, inverse);
    unpack_pairs(&pass, numbers, inverse);
}

static void pass_describe(Text *text, const Node *node)
{
    const FixedPass *shape = fixed_pass_of(node);
    if (shape->radix)
        text_print(text, "radix=%" PRId64 " joined=%" PRId64 " ", shape->radix, shape->joined);
    text_add(text, shape->inverse ? "inverse" : "forward");
}

#define PASS_OPERATOR(operator_name, filler)                                               \
    {                                                                                      \
        .name = (operator_name), .kind = KIND_ANCHOR, .attribute_size = sizeof(FixedPass), \
        .infer = infer_given, .fill = (filler), .access = access_repeated,                 \
        .describe = pass_describe,                                                         \
    }

const Operator op_fixed_butterflies = PASS_OPERATOR("fixed_butterflies", butterflies_fill);
const Operator op_fixed_unpacking = PASS_OPERATOR("fixed_unpacking", unpacking_fill);

/* Whole transforms. */

static void put_root(DType dtype, char *table, int64_t position, double angle)
{
    size_t size = dtype_size(dtype);
    char *place = table + 2 * (size_t)position * size;
    value_store(dtype, place, (Value){.integer = fraction_of(dtype, cos(angle))});
    value_store(dtype, place + size, (Value){.integer = fraction_of(dtype, sin(angle))});
}

static Node *add_pass(Graph *g, const Operator *op, Type type, Node *x, Node *twiddles,
                      FixedPass shape)
{
    Node *in[] = {x, twiddles};
    return graph_add(g, (Node){.op = op,
                               .type = type,
                               .input_count = twiddles ? 2 : 1,
                               .in = in,
                               .attributes = &shape});
}

/* The first pass's twiddles are all the unit, which leaves a number that was divided as it is. */
static Node *butterflies(Graph *g, Node *x, FixedPass shape)
{
    if (shape.joined == 1)
        return add_pass(g, &op_fixed_butterflies, x->type, x, NULL, shape);
    int64_t numbers = x->type.dims[1], stride = numbers / (shape.radix * shape.joined);
    Type type = TYPE(x->type.dtype, shape.joined, shape.radix - 1, 2);
    char *table = allocate(g->cx, 1, (size_t)type_bytes(type));
    for (int64_t bin = 0, position = 0; bin < shape.joined; bin++)
        for (int64_t k = 1; k < shape.radix; k++)
            put_root(type.dtype, table, position++,
                     angle_of(bin * k * stride, numbers, shape.inverse));
    Node *twiddles = build_constant(g, tensor_view(type, table));
    return add_pass(g, &op_fixed_butterflies, x->type, x, twiddles, shape);
}

static Node *unpacking(Graph *g, Node *x, bool inverse)
{
    int64_t numbers = x->type.dims[1] - inverse;
    Type type = TYPE(x->type.dtype, numbers / 2, 1, 2);
    char *table = allocate(g->cx, 1, (size_t)type_bytes(type));
    for (int64_t pair = 0; pair < numbers / 2; pair++)
        put_root(type.dtype, table, pair,
                 (inverse ? M_PI : -M_PI) * ((double)(pair + 1) / (double)numbers + 0.5));
    return add_pass(g, &op_fixed_unpacking, type_with_dim(x->type, 1, numbers + !inverse), x,
                    build_constant(g, tensor_view(type, table)), (FixedPass){.inverse = inverse});
}

static int64_t power_in(int64_t number, int64_t base)
{
    int64_t power = 1;
    while (number % (power * base) == 0)
        power *= base;
    return power;
}

/* The order of the passes decides the rounding: fives, threes, a two if one is left, and fours. */
static Node *complex_transform(Graph *g, Node *x, bool inverse)
{
    int64_t numbers = x->type.dims[1];
    for (int64_t joined = 1; joined < numbers;) {
        int64_t rest = numbers / joined;
        int radix = rest % 5 == 0 ? 5 : rest % 3 == 0 ? 3 : power_in(rest, 4) < rest ? 2 : 4;
        x = butterflies(g, x, (FixedPass){radix, joined, inverse});
        joined *= radix;
    }
    return x;
}

static void check_length(Graph *g, int64_t length)
{
    if (length < 4 || length > MAX_FOURIER_LENGTH || length % 2 ||
        power_in(length, 2) * power_in(length, 3) * power_in(length, 5) != length)
        graph_fail(g,
                   "a transform of integers has length %" PRId64 ", but needs an even one from 4 "
                   "to %d with no prime factor above 5\n  help: use a power of two",
                   length, MAX_FOURIER_LENGTH);
}

Node *build_fixed_fourier(Graph *g, Node *samples)
{
    Type type = samples->type;
    check_length(g, type.dims[1]);
    Node *numbers = build_reshape(g, samples, TYPE(type.dtype, type.dims[0], type.dims[1] / 2, 2));
    return unpacking(g, complex_transform(g, numbers, false), false);
}

Node *build_fixed_inverse_fourier(Graph *g, Node *bins)
{
    Type type = TYPE(bins->type.dtype, bins->type.dims[0], 2 * (bins->type.dims[1] - 1));
    check_length(g, type.dims[1]);
    return build_reshape(g, complex_transform(g, unpacking(g, bins, true), true), type);
}
