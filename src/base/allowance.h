/* How far a model may grow while it is compiled, so that a small file cannot take all memory or
 * time. What it may make is in proportion to what it was given. docs/limits.md has the figures. */
#ifndef INGOT_BASE_ALLOWANCE_H
#define INGOT_BASE_ALLOWANCE_H

#include "base/context.h"

/* Starts the count, for a model of that many bytes that is about to be read. */
void allowance_begin(Context *cx, int64_t given_bytes);
/* The model is read. From here on its nodes cost in proportion to their number. */
void allowance_admit(Context *cx, int nodes);

/* Refuses the model if it may not have `bytes` more. `allocate` calls this. */
void allowance_spend_bytes(Context *cx, size_t bytes);
/* The next allocation is a list or a table, so it counts as part of the graph however large. */
void allowance_expect_index(Context *cx, size_t bytes);

/* Whether an operator with this many elements or multiplications may still be folded. */
bool allowance_spend_folding(Context *cx, int64_t work);

#endif
