#include "loop/index.h"

#include <assert.h>
#include <stdlib.h>

#include "base/integer.h"
#include "base/list.h"

typedef struct {
    Expr *atom;
    int64_t scale;
} Term;

typedef struct {
    LIST(Term) terms;
    int64_t offset;
} Sum;

Expr *index_literal(Context *cx, int64_t value)
{
    assert(!size_varies(value));
    return expr_integer(cx, DTYPE_INT32, value);
}

static bool is_by_literal(const Expr *expr, ScalarOp op)
{
    return expr_is(expr, op) && expr->apply.operands[1]->kind == EXPR_LITERAL;
}

static int64_t literal_operand(const Expr *expr)
{
    return expr->apply.operands[1]->value.integer;
}

static void add_atom(Context *cx, Sum *sum, Expr *atom, int64_t scale)
{
    for (int i = 0; i < sum->terms.count; i++)
        if (expr_equal(sum->terms.items[i].atom, atom)) {
            sum->terms.items[i].scale += scale;
            return;
        }
    list_push(cx, &sum->terms, (Term){atom, scale});
}

static void sum_add(Context *cx, Sum *sum, Expr *expr, int64_t scale)
{
    bool adds = expr_is(expr, SCALAR_ADD);
    if (expr->kind == EXPR_LITERAL) {
        sum->offset += expr->value.integer * scale;
    } else if (!expr->may_wrap && (adds || expr_is(expr, SCALAR_SUBTRACT))) {
        sum_add(cx, sum, expr->apply.operands[0], scale);
        sum_add(cx, sum, expr->apply.operands[1], adds ? scale : -scale);
    } else if (!expr->may_wrap && is_by_literal(expr, SCALAR_MULTIPLY)) {
        sum_add(cx, sum, expr->apply.operands[0], scale * literal_operand(expr));
    } else {
        add_atom(cx, sum, expr, scale);
    }
}

/* Whether `high` is x / n, or x / n % m, where `low` is x % n. If so, returns what
 * high * n + low comes to: x, or x % (n * m). */
static Expr *rejoined(Context *cx, Expr *high, Expr *low)
{
    Expr *x = low->apply.operands[0];
    int64_t n = literal_operand(low);
    Expr *quotient = index_divide(cx, x, n);
    if (expr_equal(high, quotient))
        return x;
    if (is_by_literal(high, SCALAR_REMAINDER) &&
        expr_equal(high, index_remainder(cx, quotient, literal_operand(high))))
        return index_remainder(cx, x, n * literal_operand(high));
    return NULL;
}

static bool rejoin_one_pair(Context *cx, Sum *sum)
{
    for (int i = 0; i < sum->terms.count; i++) {
        Term low = sum->terms.items[i];
        if (!low.scale || !is_by_literal(low.atom, SCALAR_REMAINDER) ||
            literal_operand(low.atom) < 2)
            continue;
        for (int j = 0; j < sum->terms.count; j++) {
            Term high = sum->terms.items[j];
            if (high.scale != low.scale * literal_operand(low.atom))
                continue;
            Expr *whole = rejoined(cx, high.atom, low.atom);
            if (whole) {
                sum->terms.items[i].scale = sum->terms.items[j].scale = 0;
                sum_add(cx, sum, whole, low.scale);
                return true;
            }
        }
    }
    return false;
}

/* Largest scale first, as people write indices. The sort is stable to keep output repeatable. */
static void sort_terms(Sum *sum)
{
    Term *terms = sum->terms.items;
    for (int i = 1; i < sum->terms.count; i++)
        for (int j = i; j > 0 && terms[j].scale > terms[j - 1].scale; j--) {
            Term moved = terms[j];
            terms[j] = terms[j - 1];
            terms[j - 1] = moved;
        }
}

static Expr *sum_expr(Context *cx, Sum *sum)
{
    while (rejoin_one_pair(cx, sum))
        continue;
    sort_terms(sum);
    bool offset_first = sum->terms.count && sum->terms.items[0].scale <= 0;
    Expr *result = index_literal(cx, offset_first ? sum->offset : 0);
    for (int i = 0; i < sum->terms.count; i++) {
        Term term = sum->terms.items[i];
        Expr *scaled = expr_with(cx, SCALAR_MULTIPLY, term.atom, llabs(term.scale));
        result = expr_binary(cx, term.scale < 0 ? SCALAR_SUBTRACT : SCALAR_ADD, result, scaled);
    }
    if (offset_first)
        return result;
    return expr_with(cx, sum->offset < 0 ? SCALAR_SUBTRACT : SCALAR_ADD, result,
                     llabs(sum->offset));
}

static void add_scaled(Context *cx, Sum *sum, Expr *expr, Size scale)
{
    if (size_varies(scale))
        sum_add(cx, sum, size_times(cx, expr, scale), 1);
    else
        sum_add(cx, sum, expr, scale);
}

/* Where a size is 0 there is nothing to index, but the division must still be safe. */
static Expr *by_varying(Context *cx, ScalarOp op, Expr *a, Size divisor)
{
    return expr_binary(cx, op, a, expr_with(cx, SCALAR_MAXIMUM, size_expr(cx, divisor), 1));
}

Expr *index_scale_add(Context *cx, Expr *a, Size scale, Expr *b)
{
    if (size_varies(scale) && expr_is(a, SCALAR_DIVIDE)) {
        Expr *whole = a->apply.operands[0];
        if (expr_equal(a, by_varying(cx, SCALAR_DIVIDE, whole, scale)) &&
            expr_equal(b, by_varying(cx, SCALAR_REMAINDER, whole, scale)))
            return whole;
    }
    Sum sum = {0};
    add_scaled(cx, &sum, a, scale);
    sum_add(cx, &sum, b, 1);
    return sum_expr(cx, &sum);
}

Expr *index_affine(Context *cx, Expr *a, Size scale, Size offset)
{
    return index_scale_add(cx, a, scale, size_expr(cx, offset));
}

/* Writes `a` as whole * divisor + rest, with neither part negative. */
static void split(Context *cx, Expr *a, int64_t divisor, Expr **whole, Expr **rest)
{
    Sum sum = {0}, multiples = {0}, others = {0};
    sum_add(cx, &sum, a, 1);
    for (int i = 0; i < sum.terms.count; i++) {
        Term term = sum.terms.items[i];
        if (term.scale % divisor == 0)
            add_atom(cx, &multiples, term.atom, term.scale / divisor);
        else
            add_atom(cx, &others, term.atom, term.scale);
    }
    multiples.offset = divide_down(sum.offset, divisor);
    others.offset = sum.offset - multiples.offset * divisor;
    *whole = sum_expr(cx, &multiples);
    *rest = sum_expr(cx, &others);
    if ((*rest)->range.low < 0) {
        *whole = index_literal(cx, 0);
        *rest = a;
    }
}

Expr *index_divide(Context *cx, Expr *a, Size divisor)
{
    if (size_varies(divisor))
        return by_varying(cx, SCALAR_DIVIDE, a, divisor);
    Expr *whole, *rest;
    split(cx, a, divisor, &whole, &rest);
    if (is_by_literal(rest, SCALAR_DIVIDE) && !rest->may_wrap && rest->range.high >= divisor) {
        divisor *= literal_operand(rest);
        rest = rest->apply.operands[0];
    }
    return index_scale_add(cx, whole, 1, expr_with(cx, SCALAR_DIVIDE, rest, divisor));
}

Expr *index_remainder(Context *cx, Expr *a, Size divisor)
{
    if (size_varies(divisor))
        return by_varying(cx, SCALAR_REMAINDER, a, divisor);
    Expr *whole, *rest;
    split(cx, a, divisor, &whole, &rest);
    if (rest->range.low >= 0 && rest->range.high < divisor)
        return rest;
    if (is_by_literal(rest, SCALAR_REMAINDER) && !rest->may_wrap &&
        literal_operand(rest) % divisor == 0)
        rest = rest->apply.operands[0];
    return expr_with(cx, SCALAR_REMAINDER, rest, divisor);
}

Expr *index_inside(Context *cx, Expr *a, Size size)
{
    return expr_binary(cx, SCALAR_AND, expr_binary(cx, SCALAR_LESS_EQUAL, index_literal(cx, 0), a),
                       expr_binary(cx, SCALAR_LESS, a, size_expr(cx, size)));
}

Index index_with(Index index, int axis, Expr *value)
{
    index.at[axis < 0 ? axis + index.rank : axis] = value;
    return index;
}

Index index_broadcast(Context *cx, Index index, Type type)
{
    for (int axis = 0; axis < type.rank; axis++)
        if (type.dims[axis] == 1)
            index.at[axis] = index_literal(cx, 0);
    return index;
}

Expr *index_flatten(Context *cx, Index index, Layout layout)
{
    Sum sum = {0};
    sum_add(cx, &sum, size_expr(cx, layout.offset), 1);
    for (int axis = 0; axis < index.rank; axis++)
        add_scaled(cx, &sum, index.at[axis], layout.strides[axis]);
    return sum_expr(cx, &sum);
}

/* Axes that run on into one another are joined first, as (y * width + x) * channels. That reads
 * well, and undoes index_unflatten step by step. */
static Expr *flatten_varying(Context *cx, Index index, Type type, Layout layout)
{
    for (int axis = 0, outer = -1; axis < index.rank; axis++) {
        if (type.dims[axis] == 1)
            continue;
        if (outer >= 0 &&
            layout.strides[outer] == size_multiply(cx, layout.strides[axis], type.dims[axis])) {
            index.at[axis] = index_scale_add(cx, index.at[outer], type.dims[axis], index.at[axis]);
            layout.strides[outer] = 0;
        }
        outer = axis;
    }
    return index_flatten(cx, index, layout);
}

Expr *index_in_buffer(Context *cx, Index index, const Buffer *buffer)
{
    if (buffer->ring_size)
        index.at[buffer->ring_axis] =
            index_remainder(cx, index.at[buffer->ring_axis], buffer->ring_size);
    if (buffer_varies(buffer))
        return flatten_varying(cx, index, buffer->type, buffer->layout);
    return index_flatten(cx, index, buffer->layout);
}

/* Dividing by the least that the inner axes can be would give the outermost too wide a range. */
static Expr *within_axis(Context *cx, Expr *position, Size size)
{
    if (size_bound(size) <= 1)
        return index_literal(cx, 0);
    if (position->kind != EXPR_APPLY)
        return position;
    position = duplicate(cx, position, sizeof *position);
    position->range.high = clamped(size_bound(size) - 1, position->range.low, position->range.high);
    return position;
}

static void unflatten_varying(Context *cx, Index *index, Type type, int first, int last,
                              Expr *position)
{
    for (int axis = last - 1; axis >= first; axis--) {
        if (type.dims[axis] == 1) {
            index->at[axis] = index_literal(cx, 0);
        } else if (type_span(type, first, axis) == 1) {
            index->at[axis] = within_axis(cx, position, type.dims[axis]);
        } else {
            index->at[axis] = index_remainder(cx, position, type.dims[axis]);
            position = index_divide(cx, position, type.dims[axis]);
        }
    }
}

void index_unflatten(Context *cx, Index *index, Type type, int first, int last, Expr *position)
{
    if (type_varies(type)) {
        unflatten_varying(cx, index, type, first, last, position);
        return;
    }
    for (int axis = first; axis < last; axis++) {
        Expr *above = index_divide(cx, position, type_span(type, axis + 1, last));
        bool outermost = type_span(type, first, axis) == 1;
        if (type.dims[axis] == 1)
            index->at[axis] = index_literal(cx, 0);
        else
            index->at[axis] = outermost ? above : index_remainder(cx, above, type.dims[axis]);
    }
}
