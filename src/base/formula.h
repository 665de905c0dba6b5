/* What a size's handle stands for: a polynomial in a fixed order of terms, so that equal ones are
 * equal as bytes. What is no polynomial, such as a quotient, is a factor of its own. */
#ifndef INGOT_BASE_FORMULA_H
#define INGOT_BASE_FORMULA_H

#include "base/size.h"

enum { MAX_DEGREE = 10, MAX_MONOMIALS = 64 };

typedef enum {
    FACTOR_SYMBOL,
    FACTOR_QUOTIENT,
    FACTOR_MINIMUM,
    FACTOR_MAXIMUM,
    FACTOR_EQUAL
} FactorKind;

typedef struct {
    FactorKind kind;
    Size left, right; /* a quotient rounds down, and its divisor is positive */
    Symbol *symbol;   /* of FACTOR_SYMBOL */
    Range range;
    int64_t value, valued_at; /* saves evaluating it twice */
} Factor;

typedef struct {
    int64_t coefficient;
    int factors[MAX_DEGREE]; /* their numbers, highest first, and then zeros */
} Monomial;

typedef struct {
    int count;
    Monomial terms[MAX_MONOMIALS]; /* highest first, which leaves the constant last */
} Polynomial;

/* Ranges stop here, far beyond any size and below any handle. */
#define SIZE_BEYOND ((int64_t)1 << 50)

int64_t saturated_sum(int64_t a, int64_t b);
int64_t saturated_product(int64_t a, int64_t b);
Range range_of_product(Range a, Range b);

Polynomial polynomial_of(Context *cx, Size size);
/* Adds `term` times `by`. */
void polynomial_add_product(Context *cx, Polynomial *sum, Monomial term, const Polynomial *by);
/* The greatest integer that divides `start` and every coefficient. */
int64_t polynomial_content(const Polynomial *polynomial, int64_t start);
/* `known` is a range that the caller has proved. */
Size polynomial_size(Context *cx, const Polynomial *polynomial, Range known);

/* The context whose memory lasts as long as the formulas do. */
Context *formula_owner(Context *cx);
const Factor *factor_numbered(Context *cx, int number);
/* NULL unless the size is one factor and nothing more. */
const Factor *factor_alone(Context *cx, Size size);
Size factor_size(Context *cx, FactorKind kind, Size left, Size right, Range range);

#endif
