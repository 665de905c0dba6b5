/* A segment tree over time. Two spans of time meet when one holds the other's start. So a block is
 * filed twice: in the few nodes that make up its span, and in those above its start. A query looks
 * the other way round. */
#include "plan/memory/occupancy.h"

#include <string.h>

#include "base/integer.h"
#include "base/list.h"

typedef struct {
    int64_t start, end;
} Run;

/* In rising order, with a gap between each two. */
typedef LIST(Run) Runs;

struct Occupancy {
    Context *cx;
    int64_t time_count;
    /* By node. Time t is node time_count + t, and the parent of node n is n / 2. */
    Runs *lasting, *starting;
    LIST(Runs *) selected, filled;
};

Occupancy *occupancy_new(Context *cx, int64_t time_count)
{
    Occupancy occupancy = {cx, time_count, .lasting = NEW_ARRAY(cx, Runs, 2 * time_count),
                           .starting = NEW_ARRAY(cx, Runs, 2 * time_count)};
    return duplicate(cx, &occupancy, sizeof occupancy);
}

void occupancy_clear(Occupancy *occupancy)
{
    while (occupancy->filled.count)
        occupancy->filled.items[--occupancy->filled.count]->count = 0;
}

static void select_nodes(Occupancy *occupancy, Range times, Runs *of_span, Runs *above_start)
{
    int64_t first = occupancy->time_count + times.low, end = occupancy->time_count + times.high + 1;
    occupancy->selected.count = 0;
    for (int64_t node = first; node; node /= 2)
        list_push(occupancy->cx, &occupancy->selected, &above_start[node]);
    for (; first < end; first /= 2, end /= 2) {
        if (first % 2)
            list_push(occupancy->cx, &occupancy->selected, &of_span[first++]);
        if (end % 2)
            list_push(occupancy->cx, &occupancy->selected, &of_span[--end]);
    }
}

static int first_ending_after(const Runs *runs, int64_t offset)
{
    int low = 0;
    for (int high = runs->count; low < high;) {
        int middle = low + (high - low) / 2;
        if (runs->items[middle].end > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void add_run(Context *cx, Runs *runs, Run run)
{
    int count = runs->count, first = first_ending_after(runs, run.start - 1), end = first;
    for (; end < count && runs->items[end].start <= run.end; end++)
        run = (Run){smaller(run.start, runs->items[end].start),
                    larger(run.end, runs->items[end].end)};
    if (end == first)
        list_push(cx, runs, run);
    memmove(&runs->items[first + 1], &runs->items[end], (size_t)(count - end) * sizeof run);
    runs->items[first] = run;
    runs->count = count + 1 - (end - first);
}

void occupancy_take(Occupancy *occupancy, Range times, int64_t offset, int64_t bytes)
{
    select_nodes(occupancy, times, occupancy->lasting, occupancy->starting);
    for (int i = 0; i < occupancy->selected.count; i++) {
        Runs *runs = occupancy->selected.items[i];
        if (!runs->count)
            list_push(occupancy->cx, &occupancy->filled, runs);
        add_run(occupancy->cx, runs, (Run){offset, offset + bytes});
    }
}

static int64_t gap_among(const Runs *runs, int64_t offset, int64_t bytes)
{
    for (int i = first_ending_after(runs, offset);
         i < runs->count && runs->items[i].start < offset + bytes; i++)
        offset = runs->items[i].end;
    return offset;
}

int64_t occupancy_find_gap(Occupancy *occupancy, Range times, int64_t from, int64_t bytes)
{
    select_nodes(occupancy, times, occupancy->starting, occupancy->lasting);
    for (int64_t before = -1; before != from;) {
        before = from;
        for (int i = 0; i < occupancy->selected.count; i++)
            from = gap_among(occupancy->selected.items[i], from, bytes);
    }
    return from;
}
