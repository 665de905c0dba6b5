/* The loop IR as C. */
#ifndef INGOT_TARGET_C_LOOPS_H
#define INGOT_TARGET_C_LOOPS_H

#include "target/c/printer.h"

const char *c_expression(Printer *p, const Expr *expr);
/* The same, in parentheses if a comparison would need them. */
const char *c_operand(Printer *p, const Expr *expr);
void print_block(Printer *p, const Block *block);

/* For a cast from or to a half or tiny type: the same, with the conversion already printed. */
Expr *c_storage_cast(Printer *p, const Expr *cast);
const char *c_bit_cast(Printer *p, const Expr *cast);

#endif
