#include "graph/sum.h"

#include "base/integer.h"

/* What one total of a long sum takes: terms in the innermost, and blocks in the others. */
enum { BLOCK_TERMS = 128, BLOCK_PARTS = 32 };

static void add_total(Sum *sum, const char *name, DType dtype)
{
    Lowering *lw = sum->lw;
    Expr *start = expr_literal(lw->cx, dtype, scalar_identity(sum->combine, dtype));
    list_push(lw->cx, &sum->totals, (Subtotal){lower_variable(lw, name, start), lower_level(lw)});
    sum->trips = 1;
}

static Subtotal innermost(const Sum *sum)
{
    return sum->totals.items[sum->totals.count - 1];
}

Sum sum_begin(Lowering *lw, const char *name, ScalarOp combine, DType dtype, int64_t terms,
              int64_t most_short)
{
    bool is_long =
        combine == SCALAR_ADD && dtype_is_float(dtype) && terms > most_short && !lw->sums_exactly;
    Sum sum = {lw, combine, is_long, .terms = terms};
    add_total(&sum, name, dtype);
    return sum;
}

/* Starts a subtotal if a loop with `terms` in each of its trips would overfill the present one. */
static void make_room(Sum *sum, int64_t trips, int64_t terms)
{
    bool is_full = trips * terms <= BLOCK_TERMS ? sum->trips * trips * terms > BLOCK_TERMS
                                                : sum->trips * trips > BLOCK_PARTS;
    if (is_full && sum->trips > 1)
        add_total(sum, "part", innermost(sum).total->dtype);
    sum->trips *= trips;
}

/* Opens a loop over `count` things. Loops over groups of `group` of them go around it, if there are
 * more than that. Each thing holds `terms` terms. */
static Expr *open_grouped(Sum *sum, const char *name, Size count, int64_t group, int64_t terms)
{
    Context *cx = sum->lw->cx;
    if (size_bound(count) <= group) {
        make_room(sum, size_bound(count), terms);
        return lower_for(sum->lw, name, count);
    }
    Expr *block =
        open_grouped(sum, "block", size_divide_up(cx, count, group), BLOCK_PARTS, terms * group);
    make_room(sum, group, terms);
    Expr *first = index_affine(cx, block, group, 0);
    /* The last group may be short. Adding after the minimum cannot overflow. */
    Expr *latest = size_expr(cx, size_subtract(cx, count, group));
    Expr *last = index_affine(cx, expr_binary(cx, SCALAR_MINIMUM, first, latest), 1, group);
    return lower_for_range(sum->lw, name, first, last);
}

Expr *sum_for(Sum *sum, const char *name, Size extent)
{
    if (!sum->is_long || extent == 1)
        return lower_for(sum->lw, name, extent);
    sum->terms = divide_up(sum->terms, larger(size_bound(extent), 1));
    int64_t in_block = BLOCK_TERMS / sum->terms;
    return open_grouped(sum, name, extent, in_block > 1 ? in_block : BLOCK_PARTS, sum->terms);
}

void sum_add(Sum *sum, Expr *term)
{
    lower_accumulate(sum->lw, innermost(sum).level, sum->combine, innermost(sum).total, term);
}

void sum_add_in_order(Sum *sum, Expr *term)
{
    Expr *total = innermost(sum).total;
    lower_assign(sum->lw, total, expr_binary(sum->lw->cx, sum->combine, total, term));
}

/* It rounds as sum_end does, so a running sum of positive terms never falls. */
Expr *sum_so_far(const Sum *sum)
{
    Expr *total = innermost(sum).total;
    for (int i = sum->totals.count - 2; i >= 0; i--)
        total = expr_binary(sum->lw->cx, SCALAR_ADD, sum->totals.items[i].total, total);
    return total;
}

Expr *sum_end(Sum *sum)
{
    for (;;) {
        Subtotal part = innermost(sum);
        lower_close_to(sum->lw, part.level);
        if (--sum->totals.count == 0)
            return part.total;
        sum_add_in_order(sum, part.total);
    }
}
