/* Sizes that vary, in the loop IR. Each symbol is one variable, which a layer is called with. */
#ifndef INGOT_LOOP_SIZE_H
#define INGOT_LOOP_SIZE_H

#include "loop/stmt.h"

/* An int32. For a size that does not vary, a literal. */
Expr *size_expr(Context *cx, Size size);
/* a * scale, with any integer that `scale` is a multiple of applied last. */
Expr *size_times(Context *cx, Expr *a, Size scale);

/* Adds the symbols that the block reads, in its buffers' strides too. */
void block_add_symbols(Context *cx, const Block *block, Symbols *symbols);

#endif
