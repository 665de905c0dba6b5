#include "import/trips.h"

#include <math.h>
#include <stdlib.h>

#include "base/integer.h"
#include "op/checked.h"
#include "op/map.h"
#include "op/view.h"

/* Sums of two values within MAX_VALUE are still sizes. */
enum { MAX_VALUE = 1 << 29, EXACT_IN_FLOAT32 = 1 << 24, MAX_VISITS = 256 };

int64_t counter_stride(const Node *now, const Node *next)
{
    DType dtype = now->type.dtype;
    bool subtracts = map_is(next, SCALAR_SUBTRACT);
    if ((dtype != DTYPE_INT32 && dtype != DTYPE_INT64) || type_count(now->type) != 1 ||
        !(subtracts || map_is(next, SCALAR_ADD)) || !type_equal(next->type, now->type))
        return 0;
    for (int i = 0; i < 2 - subtracts; i++) {
        const Tensor *step = next->in[i] == now ? constant_of(next->in[1 - i]) : NULL;
        if (step && fabs(tensor_real(step, 0)) <= MAX_VALUE)
            return subtracts ? -tensor_integer(step, 0) : tensor_integer(step, 0);
    }
    return 0;
}

Node *counter_after(Graph *g, Node *initial, int64_t stride, Node *trips)
{
    Node *value = build_cast(g, trips, initial->type.dtype);
    if (stride != 1)
        value = build_with(g, SCALAR_MULTIPLY, value, (double)stride);
    value = build_reshape(g, value, initial->type);
    return constant_equals(initial, 0) ? value : build_add(g, value, initial);
}

/* A value that is `start + stride * trip`. */
typedef struct {
    Size start;
    int64_t stride;
} Progression;

typedef struct {
    Graph *g;
    const Node *counter;
    int visits;
    int64_t last_exact_trip; /* after it, some value might wrap or round */
} Search;

static bool find_progression(Search *search, const Node *node, Progression *found);

static bool is_known(const Search *search, const Node *node, Size *size)
{
    if (constant_of(node)) {
        double real = tensor_real(constant_of(node), 0);
        bool is_whole = fabs(real) <= MAX_VALUE && real == floor(real);
        *size = is_whole ? (Size)real : 0;
        return is_whole;
    }
    if (!sizes_of(node) || node->scope == search->counter->scope)
        return false;
    *size = sizes_of(node)[0];
    return true;
}

static bool progression_of_map(Search *search, const Node *node, Progression *found)
{
    Context *cx = search->g->cx;
    Progression a, b;
    if (map_is(node, SCALAR_CAST))
        return find_progression(search, node->in[0], found);
    if (node->input_count != 2 || !find_progression(search, node->in[0], &a) ||
        !find_progression(search, node->in[1], &b))
        return false;
    if (map_is(node, SCALAR_ADD))
        *found = (Progression){size_add(cx, a.start, b.start), a.stride + b.stride};
    else if (map_is(node, SCALAR_SUBTRACT))
        *found = (Progression){size_subtract(cx, a.start, b.start), a.stride - b.stride};
    else if (map_is(node, SCALAR_MULTIPLY) && !size_varies(a.start) && !size_varies(b.start) &&
             !(a.stride && b.stride))
        *found = (Progression){a.start * b.start, a.stride * b.start + b.stride * a.start};
    else
        return false;
    return true;
}

static bool stays_exact(Search *search, DType dtype, Progression value)
{
    int64_t most = dtype == DTYPE_FLOAT32 ? EXACT_IN_FLOAT32 : MAX_VALUE;
    Range start = size_range(search->g->cx, value.start);
    int64_t room = most - larger(start.high, -start.low);
    if (room < 0 || llabs(value.stride) > most)
        return false;
    if (value.stride)
        search->last_exact_trip = smaller(search->last_exact_trip, room / llabs(value.stride));
    return true;
}

static bool find_progression(Search *search, const Node *node, Progression *found)
{
    DType dtype = node->type.dtype;
    bool is_wide = dtype == DTYPE_INT32 || dtype == DTYPE_INT64 || dtype == DTYPE_FLOAT32 ||
                   dtype == DTYPE_FLOAT64;
    if (!is_wide || type_count(node->type) != 1 || search->visits++ > MAX_VISITS)
        return false;
    if (node->op == &op_reshape)
        return find_progression(search, node->in[0], found);
    *found = (Progression){0, node == search->counter};
    return (node == search->counter || is_known(search, node, &found->start) ||
            (node->op == &op_map && progression_of_map(search, node, found))) &&
           stays_exact(search, dtype, *found);
}

static const TripBound unknown = {LOOP_UNBOUNDED, false};

/* For `low < high`, or `low <= high`. */
static TripBound trips_while_below(Search *search, const Node *low, const Node *high,
                                   bool inclusive)
{
    Context *cx = search->g->cx;
    Progression a, b;
    search->last_exact_trip = MAX_VALUE;
    if (!find_progression(search, low, &a) || !find_progression(search, high, &b) ||
        a.stride <= b.stride)
        return unknown;
    Size gap = size_add(cx, size_subtract(cx, b.start, a.start), inclusive);
    Size last = size_divide_up(cx, gap, a.stride - b.stride);
    if (size_bound(last) > search->last_exact_trip)
        return unknown;
    return (TripBound){size_add(cx, last, 1), true};
}

static TripBound both_bounds(Context *cx, TripBound a, TripBound b)
{
    Size trips = a.trips == LOOP_UNBOUNDED   ? b.trips
                 : b.trips == LOOP_UNBOUNDED ? a.trips
                                             : size_minimum(cx, a.trips, b.trips);
    return (TripBound){trips, a.is_exact && b.is_exact};
}

static TripBound trips_while(Search *search, const Node *condition)
{
    bool negated = false;
    for (; condition->op == &op_reshape || map_is(condition, SCALAR_NOT);
         condition = condition->in[0])
        negated ^= condition->op != &op_reshape;
    if (condition->type.dtype != DTYPE_BOOL || search->visits++ > MAX_VISITS)
        return unknown;
    if (constant_of(condition))
        return (TripBound){constant_equals(condition, negated) ? 1 : LOOP_UNBOUNDED, true};
    if (map_is(condition, SCALAR_AND) && !negated) {
        TripBound first = trips_while(search, condition->in[0]);
        return both_bounds(search->g->cx, first, trips_while(search, condition->in[1]));
    }
    bool inclusive = map_is(condition, SCALAR_LESS_EQUAL);
    if (!inclusive && !map_is(condition, SCALAR_LESS))
        return unknown;
    return trips_while_below(search, condition->in[negated], condition->in[!negated],
                             inclusive != negated);
}

TripBound trips_of_condition(Graph *g, Loop *loop, const Node *condition)
{
    return trips_while(&(Search){.g = g, .counter = loop_counter(loop)}, condition);
}

int64_t trips_until_out_of_range(const Graph *g, const Node *counter)
{
    int64_t trips = LOOP_UNBOUNDED;
    for (int id = counter->id; id < g->nodes.count; id++) {
        const Node *node = g->nodes.items[id];
        /* An index may count from either end. */
        if (node->op == &op_checked && node->in[0] == counter && node->scope == counter->scope)
            trips = smaller(trips, 2 * (checked_range(node).high + 1));
    }
    return trips;
}
