#include "plan/memory/placement.h"

#include <stdlib.h>
#include <string.h>

#include "base/integer.h"
#include "plan/memory/occupancy.h"

/* The search for a better order stops after this many placements in all. */
enum { MAX_PLACEMENTS = 20000 };
enum { UNPLACED = -1 };

typedef LIST(Lifetime *) Lifetimes;

typedef struct {
    Occupancy *occupancy;
    const Lifetime **heirs; /* by storage id: the lifetime whose source it is, or NULL */
} Placer;

static int largest_first(const void *a, const void *b)
{
    const Lifetime *first = *(Lifetime *const *)a, *second = *(Lifetime *const *)b;
    if (first->bytes != second->bytes)
        return first->bytes > second->bytes ? -1 : 1;
    return first->storage->id - second->storage->id;
}

static Lifetimes sorted_by_size(Context *cx, const Plan *plan, Lifetime *lifetimes)
{
    Lifetimes order = {0};
    for (int id = 0; id < plan->storages.count; id++)
        if (lifetime_is_in_arena(&lifetimes[id]) && !lifetimes[id].host)
            list_push(cx, &order, &lifetimes[id]);
    if (order.count)
        qsort(order.items, (size_t)order.count, sizeof(Lifetime *), largest_first);
    return order;
}

/* `next` cannot start strictly inside this. One of the two is the other's source. */
static Range barred_by(const Lifetime *placed, const Lifetime *next)
{
    Range barred = {placed->offset - next->bytes, placed->offset + placed->bytes};
    if (next->source == placed)
        return (Range){larger(barred.low, placed->offset - next->lead),
                       smaller(barred.high, barred.high - next->bytes + next->lead)};
    return (Range){larger(barred.low, barred.high - next->bytes - placed->lead),
                   smaller(barred.high, placed->offset + placed->lead)};
}

static void avoid(Lifetime *lifetime, const Lifetime *partner)
{
    if (!partner || partner->offset == UNPLACED)
        return;
    Range barred = barred_by(partner, lifetime);
    if (barred.low < lifetime->offset)
        lifetime->offset = larger(lifetime->offset, barred.high);
}

/* A tensor and its source must not meet in the occupancy, and whatever else is in use during their
 * chain must meet both. So times are halved there, and the two hand over within the chain's first.
 */
static void place(Placer *placer, Lifetime *lifetime)
{
    const Lifetime *heir = placer->heirs[lifetime->storage->id];
    Range times = {2 * (int64_t)lifetime->first + (lifetime->source != NULL),
                   heir ? 2 * (int64_t)heir->first : 2 * (int64_t)lifetime->last + 1};
    lifetime->offset = 0;
    if (!lifetime->bytes)
        return;
    for (int64_t gap = UNPLACED; gap != lifetime->offset;) {
        gap = occupancy_find_gap(placer->occupancy, times, lifetime->offset, lifetime->bytes);
        lifetime->offset = gap;
        avoid(lifetime, lifetime->source);
        avoid(lifetime, heir);
    }
    occupancy_take(placer->occupancy, times, lifetime->offset, lifetime->bytes);
}

static int64_t end_of(const Lifetime *lifetime)
{
    return lifetime->offset + lifetime->bytes;
}

/* Returns the position of the lifetime that ends highest. */
static int place_all(Placer *placer, Lifetimes order)
{
    occupancy_clear(placer->occupancy);
    for (int i = 0; i < order.count; i++)
        order.items[i]->offset = UNPLACED;
    int highest = 0;
    for (int i = 0; i < order.count; i++) {
        place(placer, order.items[i]);
        highest = end_of(order.items[i]) > end_of(order.items[highest]) ? i : highest;
    }
    return highest;
}

/* What came out on top gets an earlier turn. How much earlier varies, so that no cycle forms. */
static void promote(Lifetimes order, int position, int round)
{
    Lifetime *promoted = order.items[position];
    int to = (int)(((uint32_t)round * 2654435761U >> 16) % (uint32_t)(position + 1));
    memmove(&order.items[to + 1], &order.items[to], (size_t)(position - to) * sizeof(Lifetime *));
    order.items[to] = promoted;
}

int64_t place_tightly(Context *cx, const Plan *plan, Lifetime *lifetimes, int64_t goal)
{
    Lifetimes order = sorted_by_size(cx, plan, lifetimes), best = order;
    if (!order.count)
        return 0;
    size_t order_bytes = (size_t)order.count * sizeof(Lifetime *);
    best.items = duplicate(cx, order.items, order_bytes);
    Placer placer = {occupancy_new(cx, 2 * ((int64_t)plan->steps.count + 2)),
                     NEW_ARRAY(cx, const Lifetime *, plan->storages.count)};
    for (int i = 0; i < order.count; i++)
        if (order.items[i]->source)
            placer.heirs[order.items[i]->source->storage->id] = order.items[i];
    int64_t least = INT64_MAX;
    for (int round = 0; round <= MAX_PLACEMENTS / order.count; round++) {
        int highest = place_all(&placer, order);
        int64_t bytes = end_of(order.items[highest]);
        if (bytes <= goal)
            return bytes;
        if (bytes < least)
            memcpy(best.items, order.items, order_bytes);
        least = smaller(least, bytes);
        promote(order, highest, round);
    }
    return end_of(best.items[place_all(&placer, best)]);
}

int64_t place_apart(Context *cx, const Plan *plan, Lifetime *lifetimes)
{
    Lifetimes order = sorted_by_size(cx, plan, lifetimes);
    int64_t bytes = 0;
    for (int i = 0; i < order.count; i++) {
        order.items[i]->offset = bytes;
        bytes = end_of(order.items[i]);
    }
    return bytes;
}
