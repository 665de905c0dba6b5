/* Sizes that may vary from run to run.
 *
 * A Size is either a plain integer, or a handle for a formula over the run's symbols, such as
 * `past + 2 * length`. Equal formulas have equal handles. So code that only copies sizes, or tests
 * them with == and !=, need not know which kind it has. All other arithmetic goes through the
 * functions here. A handle is far larger than any tensor, so C's own arithmetic on one ends in a
 * refusal, where working with its bound would end in a wrong answer.
 *
 * `cx` is only used for sizes that vary. */
#ifndef INGOT_BASE_SIZE_H
#define INGOT_BASE_SIZE_H

#include "base/dtype.h"
#include "base/list.h"

typedef int64_t Size;

/* A handle holds a mark, the number of its formula, and the formula's bound. */
enum { SIZE_MARK = 0xb, SIZE_MARK_SHIFT = 52, SIZE_NUMBER_SHIFT = 32 };

static inline bool size_varies(Size size)
{
    return (uint64_t)size >> SIZE_MARK_SHIFT == SIZE_MARK;
}

/* The most that it can be, or 0 if a size that varies is never positive. Memory goes by this. */
static inline int64_t size_bound(Size size)
{
    return size_varies(size) ? size & INT32_MAX : size;
}

/* A size that a run is given, or learns from its data. */
typedef struct {
    Size size;
    const char *name;       /* as the user knows it */
    const char *word;       /* the name in letters, digits and underscores, for formulas */
    const char *identifier; /* for code; no other symbol has it */
    Range range;
    const char *option;    /* for one that an input gives: what sets its range */
    int64_t value;         /* for size_evaluate */
    struct Expr *variable; /* for loop/size.h */
} Symbol;

typedef LIST(Symbol *) Symbols;

/* A new symbol, or a plain integer if the range has only one. */
Size size_new_symbol(Context *cx, const char *name, Range range);
/* NULL unless the size is a symbol and nothing more. */
Symbol *size_as_symbol(Context *cx, Size size);
/* Adds those that it depends on and that the list lacks. */
void size_add_symbols(Context *cx, Size size, Symbols *symbols);

/* Any integer from a file. One beyond every real size stays beyond, but cannot pass for a handle.
 */
Size size_of_integer(int64_t integer);
Range size_range(Context *cx, Size size);
/* With each symbol at its `value`. */
int64_t size_evaluate(Context *cx, Size size);
/* The same formula with a smaller range, which later arithmetic that comes to it has too. First
 * have every run require that of `size`. */
Size size_narrowed(Context *cx, Size size, Range range);

Size size_add(Context *cx, Size a, Size b);
Size size_subtract(Context *cx, Size a, Size b);
Size size_multiply(Context *cx, Size a, Size b);
/* a * scale + offset */
Size size_affine(Context *cx, Size a, Size scale, Size offset);
Size size_minimum(Context *cx, Size a, Size b);
Size size_maximum(Context *cx, Size a, Size b);
Size size_clamp(Context *cx, Size a, Size low, Size high);

/* These three take a divisor below 1 as 1. The remainder is never negative. */
Size size_divide_down(Context *cx, Size a, Size divisor);
Size size_divide_up(Context *cx, Size a, Size divisor);
Size size_remainder(Context *cx, Size a, Size divisor);
/* Whether `a` is `divisor` times some formula, and if so which. */
bool size_divide_exactly(Context *cx, Size a, Size divisor, Size *quotient);

/* Conditions are sizes too: 1 in a run where they hold, and 0 in any other. */
Size size_is_less(Context *cx, Size a, Size b);
Size size_is_equal(Context *cx, Size a, Size b);
Size size_select(Context *cx, Size condition, Size if_true, Size if_false);

/* Whether it is proved for every run. False says nothing. */
bool size_always_at_most(Context *cx, Size a, Size b);
bool size_always_equal(Context *cx, Size a, Size b);

/* As in 2*length+1. It is safe in any comment or string of generated code. */
const char *size_text(Context *cx, Size size);

#endif
