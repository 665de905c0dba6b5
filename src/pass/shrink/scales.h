/* Chooses the scale of a block of weights, which are then whole multiples of it. */
#ifndef INGOT_PASS_SHRINK_SCALES_H
#define INGOT_PASS_SHRINK_SCALES_H

#include "pass/shrink/strip.h"

/* The multiples go from -`reach` to `reach` - 1, so a negative scale gives the other sign the
 * further one. Each scale is a bfloat16, which has the range of the weights themselves.
 * `importance` weighs the error at each position, or is NULL. `room` is twice as long as the block.
 */
Lanes scales_search(const Lanes *block, int64_t length, float reach, const float *importance,
                    Lanes *room);

/* The nearest multiple, of a value that is divided by its scale already. */
static inline float nearest_step(float steps, float reach)
{
    const float whole = 0x1.8p23F; /* a sum of this size has no bits left for a fraction */
    steps = steps > -reach ? steps : -reach;
    steps = steps < reach - 1 ? steps : reach - 1;
    return steps + whole - whole;
}

#endif
