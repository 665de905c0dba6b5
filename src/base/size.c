/* Arithmetic on sizes. Each result is in the simplest form that we can find, because two sizes are
 * known to be equal only if they come out the same. */
#include "base/formula.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/integer.h"
#include "base/text.h"

static const Range unknown = {-SIZE_BEYOND, SIZE_BEYOND};

static Size sum_within(Context *cx, Size a, int64_t sign, Size b, Range known)
{
    Polynomial sum = polynomial_of(cx, a), other = polynomial_of(cx, b);
    polynomial_add_product(cx, &sum, (Monomial){sign, {0}}, &other);
    return polynomial_size(cx, &sum, known);
}

static Size signed_sum(Context *cx, Size a, int64_t sign, Size b)
{
    if (!size_varies(a) && !size_varies(b))
        return saturated_sum(a, saturated_product(sign, b));
    Range first = size_range(cx, a),
          second = range_of_product(size_range(cx, b), (Range){sign, sign});
    Range known = {saturated_sum(first.low, second.low), saturated_sum(first.high, second.high)};
    return sum_within(cx, a, sign, b, known);
}

Size size_add(Context *cx, Size a, Size b)
{
    return signed_sum(cx, a, 1, b);
}

Size size_subtract(Context *cx, Size a, Size b)
{
    return signed_sum(cx, a, -1, b);
}

Size size_multiply(Context *cx, Size a, Size b)
{
    if (!size_varies(a) && !size_varies(b))
        return saturated_product(a, b);
    Polynomial product = {0}, first = polynomial_of(cx, a), second = polynomial_of(cx, b);
    for (int i = 0; i < first.count; i++)
        polynomial_add_product(cx, &product, first.terms[i], &second);
    return polynomial_size(cx, &product, range_of_product(size_range(cx, a), size_range(cx, b)));
}

Size size_affine(Context *cx, Size a, Size scale, Size offset)
{
    return size_add(cx, size_multiply(cx, a, scale), offset);
}

/* Comparisons */

static bool has_operand(Context *cx, Size size, FactorKind kind, Size operand)
{
    const Factor *factor = size_varies(size) ? factor_alone(cx, size) : NULL;
    return factor && factor->kind == kind && (factor->left == operand || factor->right == operand);
}

bool size_always_at_most(Context *cx, Size a, Size b)
{
    if (!size_varies(a) && !size_varies(b))
        return a <= b;
    return size_range(cx, a).high <= size_range(cx, b).low ||
           has_operand(cx, a, FACTOR_MINIMUM, b) || has_operand(cx, b, FACTOR_MAXIMUM, a) ||
           size_range(cx, size_subtract(cx, b, a)).low >= 0;
}

bool size_always_equal(Context *cx, Size a, Size b)
{
    return a == b || (size_varies(a) && size_varies(b) && size_subtract(cx, a, b) == 0);
}

static Size extreme(Context *cx, FactorKind kind, Size a, Size b)
{
    bool least = kind == FACTOR_MINIMUM;
    if (size_always_at_most(cx, a, b))
        return least ? a : b;
    if (size_always_at_most(cx, b, a))
        return least ? b : a;
    Range first = size_range(cx, a), second = size_range(cx, b);
    int64_t (*pick)(int64_t, int64_t) = least ? smaller : larger;
    Range range = {pick(first.low, second.low), pick(first.high, second.high)};
    return factor_size(cx, kind, larger(a, b), smaller(a, b), range);
}

Size size_minimum(Context *cx, Size a, Size b)
{
    return extreme(cx, FACTOR_MINIMUM, a, b);
}

Size size_maximum(Context *cx, Size a, Size b)
{
    return extreme(cx, FACTOR_MAXIMUM, a, b);
}

Size size_clamp(Context *cx, Size a, Size low, Size high)
{
    return size_minimum(cx, size_maximum(cx, a, low), high);
}

Size size_is_less(Context *cx, Size a, Size b)
{
    return size_clamp(cx, size_subtract(cx, b, a), 0, 1);
}

Size size_is_equal(Context *cx, Size a, Size b)
{
    Size difference = size_subtract(cx, a, b);
    Range range = size_range(cx, difference);
    if (!size_varies(difference) || range.low > 0 || range.high < 0)
        return difference == 0;
    return factor_size(cx, FACTOR_EQUAL, larger(a, b), smaller(a, b), (Range){0, 1});
}

Size size_select(Context *cx, Size condition, Size if_true, Size if_false)
{
    if (!size_varies(condition))
        return condition ? if_true : if_false;
    Range first = size_range(cx, if_true), second = size_range(cx, if_false);
    Size change = size_multiply(cx, condition, size_subtract(cx, if_true, if_false));
    return sum_within(cx, if_false, 1, change,
                      (Range){smaller(first.low, second.low), larger(first.high, second.high)});
}

/* Division */

static bool divide_monomial(Monomial a, const Monomial *divisor, Monomial *quotient)
{
    *quotient = (Monomial){a.coefficient / divisor->coefficient, {0}};
    const int *wanted = divisor->factors;
    for (int i = 0, kept = 0; a.factors[i]; i++)
        if (a.factors[i] == *wanted)
            wanted++;
        else
            quotient->factors[kept++] = a.factors[i];
    return !*wanted && a.coefficient % divisor->coefficient == 0;
}

static Range range_of_quotient(Range a, Range divisor)
{
    int64_t least = larger(divisor.low, 1), most = larger(divisor.high, 1);
    return (Range){smaller(divide_down(a.low, least), divide_down(a.low, most)),
                   larger(divide_down(a.high, least), divide_down(a.high, most))};
}

/* Long division. */
bool size_divide_exactly(Context *cx, Size a, Size divisor, Size *quotient)
{
    if (divisor == 0)
        return false;
    Polynomial rest = polynomial_of(cx, a), by = polynomial_of(cx, divisor), result = {0};
    const Polynomial one = polynomial_of(cx, 1);
    while (rest.count) {
        Monomial step;
        if (!divide_monomial(rest.terms[0], &by.terms[0], &step) || result.count == MAX_MONOMIALS)
            return false;
        polynomial_add_product(cx, &result, step, &one);
        step.coefficient = -step.coefficient;
        polynomial_add_product(cx, &rest, step, &by);
    }
    Range range = size_range(cx, divisor);
    *quotient = polynomial_size(
        cx, &result, range.low > 0 ? range_of_quotient(size_range(cx, a), range) : unknown);
    return true;
}

static Size quotient_factor(Context *cx, Size a, Size divisor)
{
    Range range = range_of_quotient(size_range(cx, a), size_range(cx, divisor));
    return range.low == range.high ? range.low
                                   : factor_size(cx, FACTOR_QUOTIENT, a, divisor, range);
}

/* (x / m + c) / n is (x + c * m) / (m * n), so a chain of strides stays one quotient. */
static Size divide_rest(Context *cx, const Polynomial *rest, int64_t divisor)
{
    Polynomial lead = {rest->count > 0, {rest->terms[0]}};
    bool ends_plainly = rest->count == 1 || (rest->count == 2 && !rest->terms[1].factors[0]);
    const Factor *inner = factor_alone(cx, polynomial_size(cx, &lead, unknown));
    if (!ends_plainly || !inner || inner->kind != FACTOR_QUOTIENT || size_varies(inner->right))
        return quotient_factor(cx, polynomial_size(cx, rest, unknown), divisor);
    int64_t added = rest->count == 2 ? rest->terms[1].coefficient : 0;
    return size_divide_down(cx, size_affine(cx, added, inner->right, inner->left),
                            saturated_product(inner->right, divisor));
}

/* Whole multiples of the divisor come out of the quotient. */
static Size divide_by_integer(Context *cx, Size a, int64_t divisor)
{
    const Polynomial all = polynomial_of(cx, a), one = polynomial_of(cx, 1);
    Polynomial whole = {0}, rest = {0};
    for (int i = 0; i < all.count; i++) {
        Monomial term = all.terms[i], part = term;
        bool divides = !term.factors[0] || term.coefficient % divisor == 0;
        part.coefficient = divides ? divide_down(term.coefficient, divisor) : 0;
        term.coefficient -= part.coefficient * divisor;
        polynomial_add_product(cx, &whole, part, &one);
        polynomial_add_product(cx, &rest, term, &one);
    }
    Polynomial varying = rest;
    varying.count -= rest.count && !rest.terms[rest.count - 1].factors[0];
    int64_t common = polynomial_content(&varying, divisor);
    for (int i = 0; i < rest.count; i++)
        rest.terms[i].coefficient /= common;
    rest.count -= rest.count && !rest.terms[rest.count - 1].coefficient;
    Size fraction = varying.count ? divide_rest(cx, &rest, divisor / common) : 0;
    return sum_within(cx, polynomial_size(cx, &whole, unknown), 1, fraction,
                      range_of_quotient(size_range(cx, a), (Range){divisor, divisor}));
}

Size size_divide_down(Context *cx, Size a, Size divisor)
{
    divisor = size_maximum(cx, divisor, 1);
    if (!size_varies(divisor))
        return size_varies(a) ? divide_by_integer(cx, a, divisor) : divide_down(a, divisor);
    Size exact;
    return size_divide_exactly(cx, a, divisor, &exact) ? exact : quotient_factor(cx, a, divisor);
}

Size size_divide_up(Context *cx, Size a, Size divisor)
{
    Size exact;
    divisor = size_maximum(cx, divisor, 1);
    if (!size_varies(a) && !size_varies(divisor))
        return divide_up(a, divisor);
    if (size_divide_exactly(cx, a, divisor, &exact))
        return exact;
    return size_divide_down(cx, size_add(cx, a, size_subtract(cx, divisor, 1)), divisor);
}

Size size_remainder(Context *cx, Size a, Size divisor)
{
    divisor = size_maximum(cx, divisor, 1);
    Size whole = size_multiply(cx, size_divide_down(cx, a, divisor), divisor);
    return sum_within(cx, a, -1, whole, (Range){0, size_range(cx, divisor).high - 1});
}

/* Text */

static const char *operand_text(Context *cx, Size size)
{
    bool is_simple = !size_varies(size) || size_as_symbol(cx, size);
    return format(cx, is_simple ? "%s" : "(%s)", size_text(cx, size));
}

static const char *factor_text(Context *cx, const Factor *factor, bool is_alone)
{
    if (factor->symbol)
        return factor->symbol->word;
    if (factor->kind == FACTOR_QUOTIENT)
        return format(cx, is_alone ? "%s/%s" : "(%s/%s)", operand_text(cx, factor->left),
                      operand_text(cx, factor->right));
    if (factor->kind == FACTOR_EQUAL)
        return format(cx, "(%s==%s)", size_text(cx, factor->left), size_text(cx, factor->right));
    return format(cx, "%s(%s,%s)", factor->kind == FACTOR_MINIMUM ? "min" : "max",
                  size_text(cx, factor->left), size_text(cx, factor->right));
}

static void add_term_text(Text *text, const Monomial *term)
{
    int64_t magnitude = llabs(term->coefficient);
    bool has_number = magnitude != 1 || !term->factors[0];
    text_add(text, term->coefficient < 0 ? "-" : text->size ? "+" : "");
    if (has_number)
        text_print(text, "%" PRId64, magnitude);
    for (int i = 0; term->factors[i]; i++)
        text_print(text, "%s%s", i || has_number ? "*" : "",
                   factor_text(text->cx, factor_numbered(text->cx, term->factors[i]),
                               !has_number && !term->factors[1]));
}

const char *size_text(Context *cx, Size size)
{
    Range range = size_range(cx, size);
    if (range.low == range.high)
        return format(cx, "%" PRId64, size);
    Polynomial polynomial = polynomial_of(cx, size);
    Text text = text_new(cx);
    for (int i = 0; i < polynomial.count; i++)
        add_term_text(&text, &polynomial.terms[i]);
    return text_string(&text);
}
