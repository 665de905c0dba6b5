#include "base/formula.h"

#include <string.h>

#include "base/integer.h"
#include "base/table.h"
#include "base/text.h"

enum { MAX_FORMULAS = 1 << (SIZE_MARK_SHIFT - SIZE_NUMBER_SHIFT) };
/* With no more combinations of its symbols than this, a formula's range is found by trying all. */
enum { MAX_TRIED_VALUES = 1 << 12 };
/* Printing a formula spells out every factor, however often it repeats. */
enum { MAX_SPELLED_FACTORS = 1 << 12 };
enum { MAX_WORD_LENGTH = 48 };

typedef struct {
    Size handle;
    Range range;
    const Monomial *terms;
    int count;
    int spelled_factors;
    Symbols symbols;
} Formula;

struct Sizes {
    Context *cx; /* owns all this; contexts that run apart from it share it */
    LIST(Formula *) formulas;
    LIST(Factor *) factors; /* by number, less one */
    Table formulas_by_terms, factors_by_operands, identifiers;
    int64_t evaluations;
};

static Sizes *all_sizes(Context *cx)
{
    if (!cx->sizes) {
        cx->sizes = NEW(cx, Sizes);
        cx->sizes->cx = cx;
    }
    return cx->sizes;
}

Context *formula_owner(Context *cx)
{
    return all_sizes(cx)->cx;
}

static _Noreturn void refuse_formula(Context *cx)
{
    fail_at(cx, NULL,
            "the sizes that vary depend on one another in too involved a way\n"
            "  help: fix some of them with --dim NAME=SIZE");
}

/* NULL for a plain integer, even one that looks like a handle. */
static const Formula *formula_of(const Context *cx, Size size)
{
    if (!size_varies(size) || !cx->sizes)
        return NULL;
    int number = (int)(size >> SIZE_NUMBER_SHIFT) & (MAX_FORMULAS - 1);
    const Sizes *sizes = cx->sizes;
    bool is_known = number < sizes->formulas.count && sizes->formulas.items[number]->handle == size;
    return is_known ? sizes->formulas.items[number] : NULL;
}

Size size_of_integer(int64_t integer)
{
    return clamped(integer, -SIZE_BEYOND, SIZE_BEYOND);
}

int64_t saturated_sum(int64_t a, int64_t b)
{
    return size_of_integer(size_of_integer(a) + size_of_integer(b));
}

int64_t saturated_product(int64_t a, int64_t b)
{
    int64_t product;
    if (__builtin_mul_overflow(a, b, &product))
        return (a < 0) == (b < 0) ? SIZE_BEYOND : -SIZE_BEYOND;
    return size_of_integer(product);
}

Range range_of_product(Range a, Range b)
{
    Range range = {INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        int64_t product =
            saturated_product(corner & 1 ? a.low : a.high, corner & 2 ? b.low : b.high);
        range = (Range){smaller(range.low, product), larger(range.high, product)};
    }
    return range;
}

Range size_range(Context *cx, Size size)
{
    const Formula *formula = formula_of(cx, size);
    return formula ? formula->range : (Range){size, size};
}

const Factor *factor_numbered(Context *cx, int number)
{
    return cx->sizes->factors.items[number - 1];
}

const Factor *factor_alone(Context *cx, Size size)
{
    const Formula *formula = formula_of(cx, size);
    if (!formula || formula->count != 1 || formula->terms->coefficient != 1 ||
        formula->terms->factors[1])
        return NULL;
    return factor_numbered(cx, formula->terms->factors[0]);
}

Symbol *size_as_symbol(Context *cx, Size size)
{
    const Factor *factor = factor_alone(cx, size);
    return factor ? factor->symbol : NULL;
}

static void add_symbol(Context *cx, Symbols *symbols, Symbol *symbol)
{
    for (int i = 0; i < symbols->count; i++)
        if (symbols->items[i] == symbol)
            return;
    list_push(cx, symbols, symbol);
}

void size_add_symbols(Context *cx, Size size, Symbols *symbols)
{
    const Formula *formula = formula_of(cx, size);
    for (int i = 0; formula && i < formula->symbols.count; i++)
        add_symbol(cx, symbols, formula->symbols.items[i]);
}

/* Evaluation */

static int64_t formula_value(Context *cx, const Formula *formula);

static int64_t size_value(Context *cx, Size size)
{
    return formula_of(cx, size) ? formula_value(cx, formula_of(cx, size)) : size;
}

static int64_t factor_value(Context *cx, Factor *factor)
{
    if (factor->symbol)
        return factor->symbol->value;
    if (factor->valued_at != cx->sizes->evaluations) {
        int64_t left = size_value(cx, factor->left), right = size_value(cx, factor->right);
        factor->value = factor->kind == FACTOR_MINIMUM   ? smaller(left, right)
                        : factor->kind == FACTOR_MAXIMUM ? larger(left, right)
                        : factor->kind == FACTOR_EQUAL   ? left == right
                                                         : divide_down(left, larger(right, 1));
        factor->valued_at = cx->sizes->evaluations;
    }
    return factor->value;
}

static int64_t formula_value(Context *cx, const Formula *formula)
{
    int64_t sum = 0;
    for (const Monomial *term = formula->terms; term < formula->terms + formula->count; term++) {
        int64_t product = term->coefficient;
        for (int i = 0; i < MAX_DEGREE && term->factors[i]; i++)
            product = saturated_product(
                product, factor_value(cx, cx->sizes->factors.items[term->factors[i] - 1]));
        sum = saturated_sum(sum, product);
    }
    return sum;
}

int64_t size_evaluate(Context *cx, Size size)
{
    if (formula_of(cx, size))
        cx->sizes->evaluations++;
    return size_value(cx, size);
}

/* Ranges */

static Range range_by_terms(Context *cx, const Formula *formula)
{
    Range sum = {0, 0};
    for (const Monomial *term = formula->terms; term < formula->terms + formula->count; term++) {
        Range product = {term->coefficient, term->coefficient};
        for (int i = 0; i < MAX_DEGREE && term->factors[i]; i++)
            product = range_of_product(product, factor_numbered(cx, term->factors[i])->range);
        sum = (Range){saturated_sum(sum.low, product.low), saturated_sum(sum.high, product.high)};
    }
    return sum;
}

static void try_values(Context *cx, const Formula *formula, int position, Range *seen)
{
    if (position == formula->symbols.count) {
        cx->sizes->evaluations++;
        int64_t value = formula_value(cx, formula);
        *seen = (Range){smaller(seen->low, value), larger(seen->high, value)};
        return;
    }
    Symbol *symbol = formula->symbols.items[position];
    int64_t before = symbol->value;
    for (symbol->value = symbol->range.low; symbol->value <= symbol->range.high; symbol->value++)
        try_values(cx, formula, position + 1, seen);
    symbol->value = before;
}

/* Adding up the terms' ranges is exact unless a symbol appears twice, as in n - 2 * (n / 2). */
static Range formula_range(Context *cx, const Formula *formula)
{
    int64_t combinations = 1;
    for (int i = 0; i < formula->symbols.count; i++) {
        Range range = formula->symbols.items[i]->range;
        combinations = saturated_product(combinations, range.high - range.low + 1);
    }
    if (combinations > MAX_TRIED_VALUES || formula->spelled_factors == formula->symbols.count)
        return range_by_terms(cx, formula);
    Range seen = {INT64_MAX, INT64_MIN};
    try_values(cx, formula, 0, &seen);
    return seen;
}

/* Interning */

static int spelled_factors(const Context *cx, Size size)
{
    return formula_of(cx, size) ? formula_of(cx, size)->spelled_factors : 0;
}

static void note_factor(Context *cx, Formula *formula, const Factor *factor)
{
    Context *owner = cx->sizes->cx;
    if (factor->symbol)
        add_symbol(owner, &formula->symbols, factor->symbol);
    size_add_symbols(owner, factor->left, &formula->symbols);
    size_add_symbols(owner, factor->right, &formula->symbols);
    formula->spelled_factors += (factor->symbol != NULL) + spelled_factors(cx, factor->left) +
                                spelled_factors(cx, factor->right);
    if (formula->spelled_factors > MAX_SPELLED_FACTORS)
        refuse_formula(cx);
}

static Size intern(Context *cx, Formula formula, Range known)
{
    Sizes *sizes = cx->sizes;
    if (sizes->formulas.count == MAX_FORMULAS)
        refuse_formula(cx);
    formula.range =
        (Range){larger(formula.range.low, known.low), smaller(formula.range.high, known.high)};
    formula.handle = (Size)SIZE_MARK << SIZE_MARK_SHIFT |
                     (Size)sizes->formulas.count << SIZE_NUMBER_SHIFT |
                     clamped(formula.range.high, 0, INT32_MAX);
    if (formula.range.low >= formula.range.high)
        formula.handle = formula.range.high;
    Formula *kept = duplicate(sizes->cx, &formula, sizeof formula);
    list_push(sizes->cx, &sizes->formulas, kept);
    table_put(sizes->cx, &sizes->formulas_by_terms, kept->terms,
              (size_t)kept->count * sizeof(Monomial), kept);
    return kept->handle;
}

Size polynomial_size(Context *cx, const Polynomial *polynomial, Range known)
{
    if (!polynomial->count || !polynomial->terms[0].factors[0])
        return polynomial->count ? polynomial->terms[0].coefficient : 0;
    size_t bytes = (size_t)polynomial->count * sizeof(Monomial);
    const Formula *found = table_get(&cx->sizes->formulas_by_terms, polynomial->terms, bytes);
    if (found)
        return found->handle;
    Formula formula = {.terms = duplicate(cx->sizes->cx, polynomial->terms, bytes),
                       .count = polynomial->count};
    for (int i = 0; i < formula.count; i++)
        for (int j = 0; j < MAX_DEGREE && formula.terms[i].factors[j]; j++)
            note_factor(cx, &formula, factor_numbered(cx, formula.terms[i].factors[j]));
    formula.range = formula_range(cx, &formula);
    return intern(cx, formula, known);
}

Size size_narrowed(Context *cx, Size size, Range range)
{
    const Formula *formula = formula_of(cx, size);
    if (!formula || (formula->range.low >= range.low && formula->range.high <= range.high))
        return size;
    return intern(cx, *formula, range);
}

static Size add_factor(Context *cx, Factor *factor)
{
    Sizes *sizes = cx->sizes;
    list_push(sizes->cx, &sizes->factors, factor);
    Polynomial alone = {1, {{1, {sizes->factors.count}}}};
    Size size = polynomial_size(cx, &alone, factor->range);
    factor->range = size_range(cx, size);
    return size;
}

Size factor_size(Context *cx, FactorKind kind, Size left, Size right, Range range)
{
    Sizes *sizes = all_sizes(cx);
    const int64_t key[] = {kind, left, right};
    const Size *found = table_get(&sizes->factors_by_operands, key, sizeof key);
    if (found)
        return *found;
    Factor factor = {kind, left, right, .range = range};
    Size size = add_factor(cx, duplicate(sizes->cx, &factor, sizeof factor));
    table_put(sizes->cx, &sizes->factors_by_operands, key, sizeof key,
              duplicate(sizes->cx, &size, sizeof size));
    return size;
}

static const char *word_for(Context *cx, const char *name)
{
    const char *word = identifier_characters(cx, name);
    word += *word == '_';
    return *word ? format(cx, "%.*s", MAX_WORD_LENGTH, word) : "size";
}

static const char *new_identifier(Sizes *sizes, const char *word)
{
    const char *plain = format(sizes->cx, "dim_%s", word);
    const char *identifier = plain;
    for (int count = 2; table_get_named(&sizes->identifiers, identifier); count++)
        identifier = format(sizes->cx, "%s_%d", plain, count);
    table_put_named(sizes->cx, &sizes->identifiers, identifier, sizes);
    return identifier;
}

Size size_new_symbol(Context *cx, const char *name, Range range)
{
    if (range.low >= range.high)
        return range.high;
    Sizes *sizes = all_sizes(cx);
    const char *word = word_for(sizes->cx, name);
    Symbol *symbol = NEW(sizes->cx, Symbol);
    *symbol = (Symbol){.name = format(sizes->cx, "%s", name),
                       .word = word,
                       .identifier = new_identifier(sizes, word),
                       .range = range,
                       .value = range.high};
    Factor factor = {FACTOR_SYMBOL, .symbol = symbol, .range = range};
    symbol->size = add_factor(cx, duplicate(sizes->cx, &factor, sizeof factor));
    return symbol->size;
}

/* Polynomials */

Polynomial polynomial_of(Context *cx, Size size)
{
    const Formula *formula = formula_of(cx, size);
    Polynomial polynomial = {size != 0, {{size_of_integer(size), {0}}}};
    if (formula) {
        polynomial.count = formula->count;
        memcpy(polynomial.terms, formula->terms, (size_t)formula->count * sizeof(Monomial));
    }
    return polynomial;
}

static int compare_factors(const Monomial *a, const Monomial *b)
{
    for (int i = 0; i < MAX_DEGREE; i++)
        if (a->factors[i] != b->factors[i])
            return a->factors[i] - b->factors[i];
    return 0;
}

static void add_term(Context *cx, Polynomial *sum, Monomial term)
{
    Monomial *at = sum->terms, *end = sum->terms + sum->count;
    while (at < end && compare_factors(at, &term) > 0)
        at++;
    if (at < end && compare_factors(at, &term) == 0) {
        at->coefficient = saturated_sum(at->coefficient, term.coefficient);
        if (at->coefficient == 0) {
            memmove(at, at + 1, (size_t)(end - at - 1) * sizeof *at);
            sum->count--;
        }
    } else if (term.coefficient) {
        if (sum->count == MAX_MONOMIALS)
            refuse_formula(cx);
        memmove(at + 1, at, (size_t)(end - at) * sizeof *at);
        *at = term;
        sum->count++;
    }
}

static Monomial monomial_product(Context *cx, const Monomial *a, const Monomial *b)
{
    Monomial product = {saturated_product(a->coefficient, b->coefficient), {0}};
    const int *left = a->factors, *right = b->factors;
    for (int i = 0; *left || *right; i++) {
        if (i == MAX_DEGREE - 1)
            refuse_formula(cx);
        product.factors[i] = *left > *right ? *left++ : *right++;
    }
    return product;
}

void polynomial_add_product(Context *cx, Polynomial *sum, Monomial term, const Polynomial *by)
{
    for (int i = 0; i < by->count; i++)
        add_term(cx, sum, monomial_product(cx, &term, &by->terms[i]));
}

int64_t polynomial_content(const Polynomial *polynomial, int64_t start)
{
    for (int i = 0; i < polynomial->count; i++)
        for (int64_t other = polynomial->terms[i].coefficient; other;) {
            int64_t rest = start % other;
            start = other;
            other = rest;
        }
    return start < 0 ? -start : start;
}
