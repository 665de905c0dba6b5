/* Runs a loop program at compile time, so that constant folding needs no second definition of any
 * operator. */
#ifndef INGOT_LOOP_EVALUATE_H
#define INGOT_LOOP_EVALUATE_H

#include "loop/stmt.h"

/* A buffer that holds the tensor's values, for a block that will be evaluated. */
const Buffer *buffer_over(Context *cx, const Tensor *tensor);

/* Every buffer that the block mentions must have its `data`. It runs to its end, and returns the
 * message of the first assertion that did not hold, or NULL. */
const char *evaluate_block(const Block *block);

#endif
