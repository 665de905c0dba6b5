/* What importers share for branches and loops. */
#ifndef INGOT_IMPORT_CONTROL_H
#define INGOT_IMPORT_CONTROL_H

#include "import/import.h"
#include "op/branch.h"
#include "op/loop.h"

/* For sides that cannot be joined: finds the one to follow, if a run's example data or the sizes
 * decide that. The caller then imports it again, outside the branch. */
bool import_settle_branch(Import *import, const Branch *branch, bool *side);

/* Finds out which sizes of a loop's carried value change, and how far. The importer builds the loop
 * with its `resizing`, and does so again for as long as carried_room_widen says. */
typedef struct {
    Resizing resizing;
    int guesses; /* after a few, a bound that keeps rising is asked for */
    /* By axis: how far the last trial passed the bound, and how many before it did so as far. */
    int64_t rises[MAX_RANK];
    int equal_rises[MAX_RANK];
} CarriedRoom;

/* One value: before the loop, and at the start and the end of a trip. */
typedef struct {
    int position; /* among the loop's values, for the name that --dim knows */
    const Node *initial, *now, *next;
} CarriedNodes;

/* Given what one trip makes of a carried value, whether its resizing had to change. */
bool carried_room_widen(Import *import, CarriedRoom *room, CarriedNodes nodes, int64_t most_trips);

/* The trips to leave room for in a loop that stacks its results until a condition ends it. If that
 * is less than `most_trips`, `cause` is set for loop_require_finished. */
int64_t import_stack_capacity(Import *import, int64_t most_trips, const char **cause);

#endif
