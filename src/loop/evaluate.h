/* Runs a loop program at compile time, so that constant folding needs no second definition of any
 * operator. */
#ifndef INGOT_LOOP_EVALUATE_H
#define INGOT_LOOP_EVALUATE_H

#include "loop/stmt.h"

/* Every buffer that the block mentions must have its `data`. */
void evaluate_block(const Block *block);

#endif
