/* What the loops and conditions around a statement show about its integers. An expression's own
 * range holds everywhere; these hold at one place, and so can be narrower. */
#ifndef INGOT_LOOP_FACTS_H
#define INGOT_LOOP_FACTS_H

#include "base/list.h"
#include "base/table.h"
#include "loop/stmt.h"

typedef struct {
    const Expr *expr;
    Range range;
} Fact;

/* less + gap <= more. Unlike a range, it helps where a size that varies is the limit. */
typedef struct {
    const Expr *less, *more;
    int gap;
} Order;

/* Where the facts stand. Save it before entering a body, and restore it after. */
typedef struct {
    int count, orders, loops;
    bool uncertain; /* some values of the counters may never get here */
} FactsMark;

/* Zeroed, apart from `cx`, at the start of a program. */
typedef struct {
    Context *cx;
    LIST(Fact) known;
    LIST(Order) orders;
    FactsMark mark;
    Table steady;   /* variables that never change, to their value in terms of others like them */
    Table counters; /* of loops with literal bounds, to their depth */
} Facts;

/* For a variable that is never assigned to again. */
void facts_define(Facts *facts, Expr *variable, Expr *value);
void facts_enter_loop(Facts *facts, const Stmt *loop);
void facts_enter_if(Facts *facts, Expr *condition);

/* `expr` with each variable's value in its place, or NULL if it could change. */
Expr *facts_expanded(const Facts *facts, Expr *expr);
/* The range of an integer here. It is empty, with low above high, if nothing gets here. */
Range facts_range(const Facts *facts, Expr *expr);
/* Whether every run gets here with the integer at each end of that range. */
bool facts_reach_both_ends(const Facts *facts, Expr *expr);

#endif
