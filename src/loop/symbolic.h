/* Integers of the loop IR as formulas of the sizes that vary. */
#ifndef INGOT_LOOP_SYMBOLIC_H
#define INGOT_LOOP_SYMBOLIC_H

#include "loop/facts.h"

/* Whether the integer depends on nothing but sizes, and if so its formula. `known` may be NULL, or
 * lead from some expressions to their Size. */
bool expr_as_size(Context *cx, const Table *known, const Expr *expr, Size *size);

/* Whether the loops and conditions around show that low <= expr, or that expr < limit, in every
 * run. False says nothing. */
bool facts_show_at_least(const Facts *facts, Expr *expr, int64_t low);
bool facts_show_below(const Facts *facts, Expr *expr, Size limit);
/* Whether no run in which the size is 0 gets here. */
bool facts_show_positive(const Facts *facts, Size size);

#endif
