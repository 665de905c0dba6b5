/* What importers share for branches and loops. */
#ifndef INGOT_IMPORT_CONTROL_H
#define INGOT_IMPORT_CONTROL_H

#include "import/import.h"
#include "op/branch.h"
#include "op/loop.h"

/* For sides that cannot be joined: finds the one to follow, if a run's example data or the sizes
 * decide that. The caller then imports it again, outside the branch. */
bool import_settle_branch(Import *import, const Branch *branch, bool *side);

/* Finds out which sizes of a loop's carried values change, and how far. The importer builds the
 * loop with `resizings`, and does so again for as long as carried_sizes_widen says. */
typedef struct {
    Import *import;
    int64_t most_trips;
    Resizing *resizings; /* by carried value */
    int guesses_left;    /* after these, a bound that keeps rising is asked for */
} CarriedSizes;

/* Of one value: before the loop, and at the start and the end of a trip. */
typedef struct {
    Type initial, now, next;
} CarriedTypes;

CarriedSizes carried_sizes_begin(Import *import, int count, int64_t most_trips);
/* Given what one trip makes of a carried value, whether its resizing had to change. */
bool carried_sizes_widen(CarriedSizes *sizes, int position, CarriedTypes types);

/* The trips to leave room for in a loop that stacks its results until a condition ends it. If that
 * is less than `most_trips`, `cause` is set for loop_require_finished. */
int64_t import_stack_capacity(Import *import, int64_t most_trips, const char **cause);

#endif
