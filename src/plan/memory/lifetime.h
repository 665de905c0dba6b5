/* When each block of memory is in use. Time 0 is the start of a run, step i is time i + 1, and one
 * more time is its end. */
#ifndef INGOT_PLAN_MEMORY_LIFETIME_H
#define INGOT_PLAN_MEMORY_LIFETIME_H

#include "plan/plan.h"

typedef struct Lifetime {
    Storage *storage;
    int first, last; /* last is negative if nothing uses it */
    int64_t bytes, offset;
    struct Lifetime *host; /* the lifetime whose place it takes over, or NULL */

    /* A tensor that is used up as this one is written, or NULL. The two may overlap if this one
     * starts `lead` bytes before it, or ends that far after it. */
    struct Lifetime *source;
    int64_t lead;
} Lifetime;

/* By storage id. */
Lifetime *lifetimes_find(Context *cx, const Plan *plan);
void lifetime_touch(Lifetime *lifetime, int time);
bool lifetime_is_in_arena(const Lifetime *lifetime);

/* The operand that dies in this layer and can give its place to the result, or NULL. */
Lifetime *lifetime_to_overwrite(Lifetime *lifetimes, const Layer *layer, int time);

#endif
