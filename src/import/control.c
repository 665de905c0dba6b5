#include "import/control.h"

#include <inttypes.h>

#include "base/integer.h"
#include "import/dimensions.h"
#include "import/state.h"

bool import_settle_branch(Import *import, const Branch *branch, bool *side)
{
    const Tensor *known = import_known_value(import, branch->condition);
    if (!known)
        return branch_require_usual_side(branch, side);
    *side = tensor_integer(known, 0) != 0;
    return true;
}

/* A trip count beyond this only says that there is none. */
enum { MAX_MEANT_TRIPS = 1 << 24 };

/* A size that the data decides. */
typedef struct {
    const char *name, *role;
} Decided;

/* The most that --dim allows it. */
static int64_t given_bound(const Import *import, Decided size)
{
    const GivenDimension *given = dimension_bound_given(import->request, size.name);
    return given ? given->range.high : INT64_MAX;
}

static int64_t require_given_bound(const Import *import, Decided size)
{
    if (given_bound(import, size) == INT64_MAX)
        graph_fail(import->graph,
                   "%s depends on the data, and nothing in the model bounds it\n"
                   "  help: give a bound, as in --dim %s=0..1000",
                   size.role, size.name);
    return given_bound(import, size);
}

static const char *excess_cause(Context *cx, Decided size, int64_t bound)
{
    return format(cx,
                  "the data puts %s, '%s', outside 0..%" PRId64 "; --dim '%s=LOW..HIGH' sets that",
                  size.role, size.name, bound, size.name);
}

int64_t import_stack_capacity(Import *import, int64_t most_trips, const char **cause)
{
    const Decided trips = {LOOP_TRIPS_NAME, "the number of the loop's trips"};
    if (most_trips <= smaller(given_bound(import, trips), MAX_MEANT_TRIPS))
        return most_trips;
    int64_t capacity = smaller(require_given_bound(import, trips), most_trips);
    *cause = excess_cause(import->cx, trips, capacity);
    return capacity;
}

/* Carried values */

CarriedSizes carried_sizes_begin(Import *import, int count, int64_t most_trips)
{
    enum { GUESSES_FOR_EACH = 8 };
    return (CarriedSizes){import, most_trips, NEW_ARRAY(import->cx, Resizing, count),
                          GUESSES_FOR_EACH * count};
}

static bool mentions(Context *cx, Size size, Size symbol)
{
    Symbols symbols = {0};
    size_add_symbols(cx, size, &symbols);
    for (int i = 0; i < symbols.count; i++)
        if (symbols.items[i]->size == symbol)
            return true;
    return false;
}

/* A size that grows by a bounded step, for a bounded number of trips, has a bound of its own. Each
 * trip checks it all the same, so this need not be a proof. */
static int64_t grown_bound(const CarriedSizes *sizes, const CarriedTypes *types, int axis,
                           Decided size)
{
    Graph *g = sizes->import->graph;
    int64_t start = size_bound(types->initial.dims[axis]);
    Size next = types->next.dims[axis];
    Size step = size_subtract(g->cx, next, types->now.dims[axis]);
    bool may_guess = sizes->guesses_left > 0;
    if (may_guess && !mentions(g->cx, next, types->now.dims[axis]))
        return size_bound(next);
    if (may_guess && sizes->most_trips <= MAX_MEANT_TRIPS &&
        !mentions(g->cx, step, types->now.dims[axis])) {
        int64_t growth = size_bound(step) * sizes->most_trips;
        if (growth <= smaller(given_bound(sizes->import, size), MAX_ELEMENTS))
            return start + growth;
    }
    return larger(require_given_bound(sizes->import, size), start);
}

static Range widened_range(const CarriedSizes *sizes, const CarriedTypes *types, int axis,
                           Decided size)
{
    Context *cx = sizes->import->cx;
    Size now = types->now.dims[axis];
    Range range = size_range(cx, now), wanted = size_range(cx, types->next.dims[axis]);
    range.low = larger(smaller(range.low, wanted.low), 0);
    /* At first the size is the initial one, and one more trial shows how it changes. */
    if (now == types->initial.dims[axis])
        return (Range){range.low, larger(larger(range.high, wanted.high), range.low + 1)};
    if (wanted.low < size_range(cx, now).low)
        range.low = 0;
    if (wanted.high > range.high)
        range.high = larger(range.high, grown_bound(sizes, types, axis, size));
    return range;
}

bool carried_sizes_widen(CarriedSizes *sizes, int position, CarriedTypes types)
{
    Context *cx = sizes->import->cx;
    Resizing *resizing = &sizes->resizings[position];
    bool changed = false;
    for (int axis = 0; axis < types.next.rank && types.next.rank == types.now.rank; axis++) {
        if (size_always_equal(cx, types.now.dims[axis], types.next.dims[axis]))
            continue;
        Decided size = {format(cx, DATA_PREFIX "carried_%d", position),
                        format(cx, "a carried value's size along axis %d", axis)};
        Range before = resizing->ranges[axis];
        Range range = widened_range(sizes, &types, axis, size);
        if (range.low == before.low && range.high == before.high)
            continue;
        sizes->guesses_left--;
        resizing->name = size.name;
        resizing->axes |= 1U << axis;
        resizing->ranges[axis] = range;
        resizing->causes[axis] = excess_cause(cx, size, range.high);
        changed = true;
    }
    return changed;
}
