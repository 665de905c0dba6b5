#include "import/control.h"

#include <inttypes.h>

#include "base/integer.h"
#include "import/dimensions.h"
#include "import/state.h"
#include "op/agree.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/view.h"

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

enum { MAX_GUESSES = 12, RISES_OF_A_TREND = 3 };

/* What one trial of the body shows. */
typedef struct {
    Import *import;
    CarriedRoom *room;
    int64_t most_trips;
    Type initial, now, next;
} Trial;

static bool mentions(Context *cx, Size size, Size symbol)
{
    Symbols symbols = {0};
    size_add_symbols(cx, size, &symbols);
    for (int i = 0; i < symbols.count; i++)
        if (symbols.items[i]->size == symbol)
            return true;
    return false;
}

/* A size that a branch or an inner loop hands back is no formula of the one that went in. It may
 * grow all the same: then each trial passes the bound by as much as the one before. */
static bool rises_steadily(const Trial *trial, int axis)
{
    CarriedRoom *room = trial->room;
    int64_t rise = size_bound(trial->next.dims[axis]) - size_bound(trial->now.dims[axis]);
    room->equal_rises[axis] = rise == room->rises[axis] ? room->equal_rises[axis] + 1 : 1;
    room->rises[axis] = rise;
    return room->equal_rises[axis] >= RISES_OF_A_TREND && trial->most_trips <= MAX_MEANT_TRIPS;
}

/* A size that grows by a bounded step, for a bounded number of trips, has a bound of its own. Each
 * trip checks it all the same, so this need not be a proof. */
static int64_t grown_bound(const Trial *trial, int axis, Decided size)
{
    Context *cx = trial->import->cx;
    int64_t start = size_bound(trial->initial.dims[axis]);
    Size now = trial->now.dims[axis], next = trial->next.dims[axis];
    Size step = size_subtract(cx, next, now);
    bool may_guess = trial->room->guesses < MAX_GUESSES;
    if (may_guess && !mentions(cx, next, now)) {
        if (!rises_steadily(trial, axis))
            return size_bound(next);
        step = trial->room->rises[axis];
    }
    if (may_guess && trial->most_trips <= MAX_MEANT_TRIPS && !mentions(cx, step, now)) {
        int64_t growth = size_bound(step) * trial->most_trips;
        if (growth <= smaller(given_bound(trial->import, size), MAX_ELEMENTS))
            return start + growth;
    }
    return larger(require_given_bound(trial->import, size), start);
}

static Range widened_range(const Trial *trial, int axis, Decided size)
{
    Context *cx = trial->import->cx;
    Size now = trial->now.dims[axis];
    Range range = size_range(cx, now), wanted = size_range(cx, trial->next.dims[axis]);
    range.low = larger(smaller(range.low, wanted.low), 0);
    /* At first the size is the initial one, and one more trial shows how it changes. */
    if (now == trial->initial.dims[axis])
        return (Range){range.low, larger(larger(range.high, wanted.high), range.low + 1)};
    if (wanted.low < size_range(cx, now).low)
        range.low = 0;
    if (wanted.high > range.high)
        range.high = larger(range.high, grown_bound(trial, axis, size));
    return range;
}

/* Whether the body reads more of a value than parts that it picks out. */
static bool is_read_whole(const Graph *g, CarriedNodes nodes)
{
    for (int id = nodes.now->id + 1; id < g->nodes.count; id++) {
        const Node *node = g->nodes.items[id];
        bool picks = node->op == &op_slice || node->op == &op_gather || node->op == &op_same_size;
        for (int i = 0; i < node->input_count && !picks && node != nodes.next; i++)
            if (node->in[i] == nodes.now || node->in[i] == nodes.next)
                return true;
    }
    return false;
}

/* A value grows in place along its outermost axis. One that is read whole keeps the order that its
 * readers want. */
static bool turn_to_grow(const Graph *g, Resizing *resizing, CarriedNodes nodes)
{
    if (resizing->outermost || !is_lengthening(nodes.next, nodes.now) ||
        type_span(nodes.next->type, 0, concat_axis(nodes.next)) <= 1 || is_read_whole(g, nodes))
        return false;
    resizing->outermost = concat_axis(nodes.next);
    return true;
}

bool carried_room_widen(Import *import, CarriedRoom *room, CarriedNodes nodes, int64_t most_trips)
{
    Context *cx = import->cx;
    Trial trial = {import,          room, most_trips, nodes.initial->type, nodes.now->type,
                   nodes.next->type};
    Resizing *resizing = &room->resizing;
    bool changed = turn_to_grow(import->graph, resizing, nodes);
    for (int axis = 0; axis < trial.next.rank && trial.next.rank == trial.now.rank; axis++) {
        if (size_always_equal(cx, trial.now.dims[axis], trial.next.dims[axis]))
            continue;
        Decided size = {format(cx, DATA_PREFIX "carried_%d", nodes.position),
                        format(cx, "a carried value's size along axis %d", axis)};
        Range before = resizing->ranges[axis];
        Range range = widened_range(&trial, axis, size);
        if (range.low == before.low && range.high == before.high)
            continue;
        resizing->name = size.name;
        resizing->axes |= 1U << axis;
        resizing->ranges[axis] = range;
        resizing->causes[axis] = excess_cause(cx, size, range.high);
        changed = true;
    }
    room->guesses += changed;
    return changed;
}
