#include "op/butterflies.h"

#include <inttypes.h>
#include <math.h>

#include "graph/leaf.h"
#include "graph/lower.h"
#include "op/gradient.h"

/* The inputs. Twiddles are the roots of unity by which a pass turns its numbers, as [sets, 2,
 * count]. A pass that needs none has none. */
enum { DATA, TWIDDLES };

/* In place of a radix. */
enum { UNPACKS = 0 };

typedef struct {
    int64_t radix, stride, adjoint;
} Butterflies;

/* Complex arithmetic, in loop IR. */

typedef struct {
    Expr *re, *im;
} Complex;

static Complex named(Lowering *lw, Complex z)
{
    Expr *re = lower_let(lw, "re", z.re);
    return (Complex){re, lower_let(lw, "im", z.im)};
}

static Complex plus(Context *cx, Complex a, Complex b)
{
    return (Complex){expr_binary(cx, SCALAR_ADD, a.re, b.re),
                     expr_binary(cx, SCALAR_ADD, a.im, b.im)};
}

static Complex minus(Context *cx, Complex a, Complex b)
{
    return (Complex){expr_binary(cx, SCALAR_SUBTRACT, a.re, b.re),
                     expr_binary(cx, SCALAR_SUBTRACT, a.im, b.im)};
}

static Complex times_real(Context *cx, Complex z, Expr *factor)
{
    return (Complex){expr_binary(cx, SCALAR_MULTIPLY, z.re, factor),
                     expr_binary(cx, SCALAR_MULTIPLY, z.im, factor)};
}

static Complex scaled(Context *cx, Complex z, double factor)
{
    DType dtype = z.re->dtype;
    return times_real(cx, z, expr_literal(cx, dtype, value_of_real(dtype, factor)));
}

/* a + i b */
static Complex plus_turned(Context *cx, Complex a, Complex b)
{
    return (Complex){expr_binary(cx, SCALAR_SUBTRACT, a.re, b.im),
                     expr_binary(cx, SCALAR_ADD, a.im, b.re)};
}

/* a - i b */
static Complex minus_turned(Context *cx, Complex a, Complex b)
{
    return (Complex){expr_binary(cx, SCALAR_ADD, a.re, b.im),
                     expr_binary(cx, SCALAR_SUBTRACT, a.im, b.re)};
}

/* a * w, or a * conj(w) */
static Complex times(Context *cx, Complex a, Complex w, bool conjugate)
{
    return (conjugate ? minus_turned : plus_turned)(cx, times_real(cx, a, w.re),
                                                    times_real(cx, a, w.im));
}

/* Small transforms, spelled out. Each reads `in` at every `step`th place. */

/* Inputs j and radix - j meet the same cosines and opposite sines, and so do the results. */
static void odd_transform(Lowering *lw, const Complex *in, int step, int radix, Complex *out)
{
    Context *cx = lw->cx;
    Complex sums[MAX_RADIX], differences[MAX_RADIX];
    out[0] = in[0];
    for (int j = 1; 2 * j < radix; j++) {
        int near = j * step, far = (radix - j) * step;
        sums[j] = named(lw, plus(cx, in[near], in[far]));
        differences[j] = named(lw, minus(cx, in[near], in[far]));
        out[0] = plus(cx, out[0], sums[j]);
    }
    for (int k = 1; 2 * k < radix; k++) {
        Complex even = in[0], odd = {0};
        for (int j = 1; 2 * j < radix; j++) {
            double angle = 2 * M_PI * (j * k % radix) / radix;
            even = plus(cx, even, scaled(cx, sums[j], cos(angle)));
            Complex term = scaled(cx, differences[j], sin(angle));
            odd = j == 1 ? term : plus(cx, odd, term);
        }
        even = named(lw, even);
        odd = named(lw, odd);
        out[k] = minus_turned(cx, even, odd);
        out[radix - k] = plus_turned(cx, even, odd);
    }
}

/* Up to a radix of 8, the halves are joined with whole eighths of a turn. */
static void small_transform(Lowering *lw, const Complex *in, int step, int radix, Complex *out)
{
    Context *cx = lw->cx;
    if (radix % 2) {
        odd_transform(lw, in, step, radix, out);
        return;
    }
    int half = radix / 2;
    small_transform(lw, in, 2 * step, half, out);
    small_transform(lw, in + step, 2 * step, half, out + half);
    for (int k = 0; k < half; k++) {
        Complex even = named(lw, out[k]), odd = named(lw, out[k + half]);
        int eighths = 8 * k / radix;
        if (eighths % 2)
            odd = named(lw, scaled(cx, minus_turned(cx, odd, odd), M_SQRT1_2));
        out[k] = (eighths < 2 ? plus : minus_turned)(cx, even, odd);
        out[k + half] = (eighths < 2 ? minus : plus_turned)(cx, even, odd);
    }
}

/* The passes. */

typedef struct {
    Lowering *lw;
    const Node *node;
    const Buffer *result;
    Expr *row;
} Pass;

static Complex read_complex(Lowering *lw, const Node *node, Expr *row, Expr *at)
{
    Expr *re = lower_read(lw, node, (Index){3, {row, index_literal(lw->cx, 0), at}});
    Expr *im = lower_read(lw, node, (Index){3, {row, index_literal(lw->cx, 1), at}});
    return (Complex){re, im};
}

static Complex load(const Pass *pass, Expr *at)
{
    return named(pass->lw, read_complex(pass->lw, pass->node->in[DATA], pass->row, at));
}

static void store(const Pass *pass, Expr *at, Complex z)
{
    Context *cx = pass->lw->cx;
    lower_store(pass->lw, pass->result, (Index){3, {pass->row, index_literal(cx, 0), at}}, z.re);
    lower_store(pass->lw, pass->result, (Index){3, {pass->row, index_literal(cx, 1), at}}, z.im);
}

static Complex twiddle(const Pass *pass, int set, Expr *at)
{
    Lowering *lw = pass->lw;
    Complex w = read_complex(lw, pass->node->in[TWIDDLES], index_literal(lw->cx, set), at);
    Expr *cosine = lower_let(lw, "cosine", w.re);
    return (Complex){cosine, lower_let(lw, "sine", w.im)};
}

static void open_rows(Pass *pass)
{
    pass->row = lower_for_rows(pass->lw, pass->node->type.dims[0]);
    lower_mark_independent(pass->lw);
}

static Expr *open_loop(Lowering *lw, const char *name, int64_t trips)
{
    Expr *counter = lower_for(lw, name, trips);
    lower_mark_independent(lw);
    return counter;
}

/* A row is `stride` interleaved sequences. One butterfly takes a number from each of `radix` equal
 * parts of a sequence, and puts its results side by side, as the next pass's sequences. */
static void stockham_fill(Pass *pass, Butterflies shape)
{
    Lowering *lw = pass->lw;
    Context *cx = lw->cx;
    int radix = (int)shape.radix;
    int64_t part = pass->node->type.dims[2] / radix;
    int turned = pass->node->input_count > TWIDDLES ? radix : 0;
    Complex twiddles[MAX_RADIX] = {0}, in[MAX_RADIX] = {0}, out[MAX_RADIX] = {0};
    Expr *apart[MAX_RADIX], *together[MAX_RADIX];

    open_rows(pass);
    Expr *place = open_loop(lw, "place", part / shape.stride);
    for (int k = 1; k < turned; k++)
        twiddles[k] = twiddle(pass, k - 1, place);
    Expr *sequence = open_loop(lw, "sequence", shape.stride);
    for (int k = 0; k < radix; k++) {
        apart[k] =
            index_affine(cx, index_scale_add(cx, place, shape.stride, sequence), 1, k * part);
        together[k] =
            index_scale_add(cx, index_affine(cx, place, radix, k), shape.stride, sequence);
        in[k] = load(pass, shape.adjoint ? together[k] : apart[k]);
    }
    for (int k = 1; shape.adjoint && k < turned; k++)
        in[k] = named(lw, times(cx, in[k], twiddles[k], true));
    small_transform(lw, in, 1, radix, out);
    for (int k = 0; k < radix; k++) {
        /* A transform that turns the other way has the same results, in the opposite order. */
        if (shape.adjoint)
            store(pass, apart[k], out[(radix - k) % radix]);
        else
            store(pass, together[k],
                  k && turned ? times(cx, named(lw, out[k]), twiddles[k], false) : out[k]);
    }
}

/* The first and last bins are real, and both come from the first number. */
static void unpack_ends(Pass *pass, int64_t length, bool adjoint)
{
    Context *cx = pass->lw->cx;
    Expr *first = index_literal(cx, 0), *last = index_literal(cx, length);
    Complex z = load(pass, first);
    z.im = adjoint ? load(pass, last).re : z.im;
    Expr *sum = expr_binary(cx, SCALAR_ADD, z.re, z.im);
    Expr *difference = expr_binary(cx, SCALAR_SUBTRACT, z.re, z.im);
    Expr *zero = expr_literal(cx, sum->dtype, value_of_real(sum->dtype, 0));
    store(pass, first, (Complex){sum, adjoint ? difference : zero});
    if (!adjoint)
        store(pass, last, (Complex){difference, zero});
}

/* Numbers k and length - k give the same two bins. The part of them that is symmetric is the
 * transform of the even samples, and the rest is that of the odd ones. */
static void unpack_pair(Pass *pass, int64_t length, bool adjoint)
{
    Lowering *lw = pass->lw;
    Context *cx = lw->cx;
    Expr *pair = open_loop(lw, "pair", length / 2);
    Expr *low = index_affine(cx, pair, 1, 1), *high = index_affine(cx, pair, -1, length - 1);
    Complex a = load(pass, low), b = load(pass, high);
    Complex sum = plus(cx, a, b), difference = minus(cx, a, b);
    Complex even = named(lw, scaled(cx, (Complex){sum.re, difference.im}, 0.5));
    Complex odd = named(lw, (Complex){difference.re, sum.im});
    odd = named(lw, times(cx, odd, twiddle(pass, 0, pair), adjoint));
    store(pass, low, (adjoint ? plus_turned : minus_turned)(cx, even, odd));
    Complex mirrored = (adjoint ? minus_turned : plus_turned)(cx, even, odd);
    store(pass, high, (Complex){mirrored.re, expr_apply(cx, SCALAR_NEGATE, &mirrored.im)});
}

static void butterflies_fill(Lowering *lw, const Node *node, const Buffer *result)
{
    const Butterflies *shape = node->attributes;
    Pass pass = {lw, node, result, NULL};
    if (shape->radix != UNPACKS) {
        stockham_fill(&pass, *shape);
        return;
    }
    /* In loops of their own, the pairs can each have a thread of a GPU. */
    int64_t length = node->type.dims[2] - !shape->adjoint;
    int level = lower_level(lw);
    open_rows(&pass);
    unpack_ends(&pass, length, shape->adjoint);
    lower_close_to(lw, level);
    if (length > 1) {
        open_rows(&pass);
        unpack_pair(&pass, length, shape->adjoint);
    }
}

static Type butterflies_infer(Context *cx, const Node *node)
{
    (void)cx;
    const Butterflies *shape = node->attributes;
    Type type = node->in[DATA]->type;
    if (shape->radix == UNPACKS)
        type.dims[2] += shape->adjoint ? -1 : 1;
    return type;
}

static Node *butterflies_gradient(Backward *backward, Node *node, Node *upstream, int input)
{
    const Butterflies *shape = node->attributes;
    if (input != DATA)
        return NULL;
    if (shape->radix == UNPACKS)
        return build_unpacking(backward->g, upstream, !shape->adjoint);
    return build_butterflies(backward->g, upstream, (int)shape->radix, shape->stride,
                             !shape->adjoint);
}

static void butterflies_describe(Text *text, const Node *node)
{
    const Butterflies *shape = node->attributes;
    if (shape->radix == UNPACKS)
        text_add(text, "unpack");
    else
        text_print(text, "radix=%" PRId64 " stride=%" PRId64, shape->radix, shape->stride);
    text_add(text, shape->adjoint ? " adjoint" : "");
}

const Operator op_butterflies = {
    .name = "butterflies",
    .kind = KIND_ANCHOR,
    .attribute_size = sizeof(Butterflies),
    .infer = butterflies_infer,
    .fill = butterflies_fill,
    /* Whatever was fused into a butterfly would be spelled out again for each of its inputs. */
    .access = access_repeated,
    .gradient = butterflies_gradient,
    .describe = butterflies_describe,
};

/* Number j of set k is gain * exp(-2 pi i (first + j) (k + 1) / period). */
static Node *build_twiddles(Graph *g, Type type, int64_t first, int64_t period, double gain)
{
    size_t size = dtype_size(type.dtype);
    char *data = allocate(g->cx, (size_t)type_count(type), size), *next = data;
    for (int64_t k = 0; k < type.dims[0]; k++)
        for (int part = 0; part < 2; part++)
            for (int64_t j = 0; j < type.dims[2]; j++, next += size) {
                double angle = -2 * M_PI * (double)((first + j) * (k + 1)) / (double)period;
                double value = gain * (part ? sin(angle) : cos(angle));
                value_store(type.dtype, next, value_of_real(type.dtype, value));
            }
    return build_constant(g, tensor_view(type, data));
}

static Node *add_pass(Graph *g, Node *x, Node *twiddles, Butterflies shape)
{
    Node *in[] = {x, twiddles};
    return graph_add(g, (Node){.op = &op_butterflies,
                               .input_count = twiddles ? 2 : 1,
                               .in = in,
                               .attributes = &shape});
}

Node *build_butterflies(Graph *g, Node *x, int radix, int64_t stride, bool adjoint)
{
    int64_t period = x->type.dims[2] / stride;
    Type table = TYPE(x->type.dtype, radix - 1, 2, period / radix);
    return add_pass(g, x, period > radix ? build_twiddles(g, table, 0, period, 1) : NULL,
                    (Butterflies){radix, stride, adjoint});
}

Node *build_unpacking(Graph *g, Node *x, bool adjoint)
{
    int64_t length = x->type.dims[2] - adjoint;
    Type table = TYPE(x->type.dtype, 1, 2, length / 2);
    return add_pass(g, x, length > 1 ? build_twiddles(g, table, 1, 2 * length, 0.5) : NULL,
                    (Butterflies){UNPACKS, 1, adjoint});
}
