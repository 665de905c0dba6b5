/* Which bytes of the arena are taken when. Neighbouring blocks merge, so finding a gap among
 * thousands of live tensors does not mean looking at each. */
#ifndef INGOT_PLAN_MEMORY_OCCUPANCY_H
#define INGOT_PLAN_MEMORY_OCCUPANCY_H

#include "base/type.h"

typedef struct Occupancy Occupancy;

/* Times go from 0 to `time_count` - 1. */
Occupancy *occupancy_new(Context *cx, int64_t time_count);
void occupancy_clear(Occupancy *occupancy);

/* `bytes` is positive in both. */
void occupancy_take(Occupancy *occupancy, Range times, int64_t offset, int64_t bytes);
/* The lowest offset, at or after `from`, with that many bytes free at all those times. */
int64_t occupancy_find_gap(Occupancy *occupancy, Range times, int64_t from, int64_t bytes);

#endif
