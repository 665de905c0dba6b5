/* A backward sweep is a forward one over mirrored rows, so "done" and "spent" count from whichever
 * end the sweep starts at. */
#include "plan/memory/sweep.h"

#include <limits.h>

#include "base/integer.h"

/* A tensor that a layer reads row by row. Both tables go by direction, then by rows done. */
typedef struct {
    int reader, writer; /* steps; the writer is -1 for the model's input */
    int64_t *needed[2]; /* the rows that must exist to get that far */
    int64_t *spent[2];  /* the rows that are never read again from there on */
} Reading;

typedef LIST(const Reading *) Readings;

typedef struct {
    const Layer *layer;
    const Storage *result; /* if it is written row by row */
    Readings readings;
    int earliest; /* the first step of any chain that it can be in; past itself if there is none */
    int last_use; /* the time after which nothing wants a result that is read by rows */
} Member;

struct Sweeper {
    Context *cx;
    const Plan *plan;
    const Lifetime *lifetimes;
    Member *members;   /* by step */
    Readings *readers; /* by storage id */
    int *read_whole;   /* by storage id: the last step that reads it in another way, or -1 */

    /* The sweep being played. */
    Stage *stage;
    bool backward;
    int64_t *done; /* by step */
    int previous;  /* the step called last */
    bool records;
    LIST(int64_t) marks;
};

static bool goes_by_rows(const Argument *argument)
{
    Storage *storage = argument->storage;
    if (!argument->rows || argument->offset || argument->bytes != storage->bytes || !storage->bytes)
        return false;
    if (!storage->rows) {
        storage->rows = argument->rows->count;
        storage->row_bytes = storage->bytes / storage->rows;
    }
    return storage->rows == argument->rows->count;
}

static bool writes_own_rows(const Layer *layer, const Argument *result)
{
    if (!result->rows || result->rows->count != layer->rows)
        return false;
    for (int64_t row = 0; row < layer->rows; row++)
        if (result->rows->reached[row].low != row || result->rows->reached[row].high != row)
            return false;
    return goes_by_rows(result);
}

static Range reached_by(const RowUse *use, int64_t rows, int64_t row, bool backward)
{
    Range reached = use->reached[backward ? rows - 1 - row : row];
    if (reached.low > reached.high)
        return (Range){use->count, -1};
    return backward ? (Range){use->count - 1 - reached.high, use->count - 1 - reached.low}
                    : reached;
}

static void tabulate(Context *cx, Reading *reading, const RowUse *use, int64_t rows, bool backward)
{
    int64_t *needed = reading->needed[backward] = NEW_ARRAY(cx, int64_t, rows + 1);
    int64_t *spent = reading->spent[backward] = NEW_ARRAY(cx, int64_t, rows + 1);
    for (int64_t row = 0; row < rows; row++)
        needed[row + 1] = larger(needed[row], reached_by(use, rows, row, backward).high + 1);
    spent[rows] = use->count;
    for (int64_t row = rows - 1; row >= 0; row--)
        spent[row] = smaller(spent[row + 1], reached_by(use, rows, row, backward).low);
}

static void add_operand(Sweeper *sweeper, int step, const Argument *operand, int writer)
{
    Member *member = &sweeper->members[step];
    bool by_rows = goes_by_rows(operand);
    if (writer >= 0 && !(by_rows && sweeper->members[writer].result))
        member->earliest = (int)larger(member->earliest, writer + 1);
    if (!by_rows) {
        sweeper->read_whole[operand->storage->id] = step;
        return;
    }
    if (writer >= 0 && sweeper->members[writer].result)
        sweeper->members[writer].last_use = sweeper->lifetimes[operand->storage->id].last;
    Reading *reading = NEW(sweeper->cx, Reading);
    *reading = (Reading){.reader = step, .writer = writer};
    tabulate(sweeper->cx, reading, operand->rows, member->layer->rows, false);
    tabulate(sweeper->cx, reading, operand->rows, member->layer->rows, true);
    list_push(sweeper->cx, &member->readings, reading);
    list_push(sweeper->cx, &sweeper->readers[operand->storage->id], reading);
}

static void add_member(Sweeper *sweeper, int step, bool in_loop, int *writers)
{
    Member *member = &sweeper->members[step];
    const Layer *layer = member->layer;
    for (int i = 0; i < layer->arguments.count; i++) {
        const Argument *argument = &layer->arguments.items[i];
        if (!argument->written && argument->storage->space == SPACE_ARENA)
            add_operand(sweeper, step, argument, writers[argument->storage->id]);
    }
    const Argument *result = layer_result_argument(layer);
    writers[result->storage->id] = step;
    member->result = writes_own_rows(layer, result) ? result->storage : NULL;
    member->last_use = INT_MAX;
    /* Loops and states write a tensor more than once, so there the order of layers matters. */
    if (in_loop || result->storage->space != SPACE_ARENA || layer->threads > 1 || layer->rows < 2 ||
        !(member->result || member->readings.count))
        member->earliest = step + 1;
}

Sweeper *sweeper_new(Context *cx, const Plan *plan, const Lifetime *lifetimes)
{
    int steps = plan->steps.count, storages = plan->storages.count;
    Sweeper *sweeper = NEW(cx, Sweeper);
    *sweeper = (Sweeper){cx,
                         plan,
                         lifetimes,
                         NEW_ARRAY(cx, Member, steps),
                         NEW_ARRAY(cx, Readings, storages),
                         NEW_ARRAY(cx, int, storages),
                         .done = NEW_ARRAY(cx, int64_t, steps)};
    int *writers = NEW_ARRAY(cx, int, storages);
    for (int id = 0; id < storages; id++)
        writers[id] = sweeper->read_whole[id] = -1;
    for (int step = 0, depth = 0; step < steps; step++) {
        StepKind kind = plan->steps.items[step].kind;
        depth += (kind == STEP_LOOP_BEGIN) - (kind == STEP_LOOP_END);
        sweeper->members[step].layer = plan_step_layer(plan, step);
        if (kind == STEP_LAYER)
            add_member(sweeper, step, depth > 0, writers);
        else
            sweeper->members[step].earliest = step + 1;
    }
    return sweeper;
}

bool sweep_can_join(const Sweeper *sweeper, int first, int next)
{
    return sweeper->members[next].earliest <= first;
}

static int stage_end(const Stage *stage)
{
    return stage->first + stage->count;
}

/* Whether nothing after the stage wants the step's result. */
static bool is_inner(const Sweeper *sweeper, int step)
{
    return sweeper->members[step].last_use <= stage_end(sweeper->stage);
}

static int64_t spent_rows(const Sweeper *sweeper, const Storage *storage)
{
    int64_t spent = storage->rows;
    Readings readers = sweeper->readers[storage->id];
    for (int i = readers.count - 1; i >= 0 && readers.items[i]->reader >= sweeper->stage->first;
         i--) {
        const Reading *reading = readers.items[i];
        spent = smaller(spent, reading->spent[sweeper->backward][sweeper->done[reading->reader]]);
    }
    return spent;
}

static void mark_trip(Sweeper *sweeper)
{
    for (int step = sweeper->stage->first; step < stage_end(sweeper->stage); step++) {
        int64_t rows = sweeper->members[step].layer->rows, done = sweeper->done[step];
        list_push(sweeper->cx, &sweeper->marks, sweeper->backward ? rows - done : done);
    }
}

static void call(Sweeper *sweeper, int step, int64_t end)
{
    Stage *stage = sweeper->stage;
    const Member *member = &sweeper->members[step];
    if (is_inner(sweeper, step)) {
        int64_t *held = &stage->held[step - stage->first];
        int64_t oldest = smaller(spent_rows(sweeper, member->result), sweeper->done[step]);
        *held = larger(*held, end - oldest);
    } else if (stage->born && member->result == stage->born) {
        int64_t spent = spent_rows(sweeper, stage->dying);
        if (spent < stage->dying->rows)
            stage->lead =
                larger(stage->lead, end * stage->born->row_bytes - spent * stage->dying->row_bytes);
    }
    if (sweeper->records && step <= sweeper->previous)
        mark_trip(sweeper);
    if (sweeper->done[step] && !sweeper->backward)
        stage->cost += member->layer->call_cost;
    sweeper->previous = step;
    sweeper->done[step] = end;
}

static void advance(Sweeper *sweeper, int step, int64_t goal)
{
    Readings readings = sweeper->members[step].readings;
    while (sweeper->done[step] < goal) {
        int64_t end = smaller(sweeper->done[step] + sweeper->stage->band, goal);
        for (int i = 0; i < readings.count; i++)
            if (readings.items[i]->writer >= sweeper->stage->first)
                advance(sweeper, readings.items[i]->writer,
                        readings.items[i]->needed[sweeper->backward][end]);
        call(sweeper, step, end);
    }
}

/* How far a step has come. One whose result stays in the stage only runs when another needs it. */
static double progress(const Sweeper *sweeper, int step)
{
    if (is_inner(sweeper, step))
        return 1;
    return (double)sweeper->done[step] / (double)sweeper->members[step].layer->rows;
}

/* Gives a band to each step that is furthest behind. False if all are done. */
static bool advance_laggards(Sweeper *sweeper)
{
    const Stage *stage = sweeper->stage;
    double least = 1;
    for (int step = stage->first; step < stage_end(stage); step++)
        least = progress(sweeper, step) < least ? progress(sweeper, step) : least;
    for (int step = stage_end(stage) - 1; least < 1 && step >= stage->first; step--)
        if (progress(sweeper, step) == least)
            advance(sweeper, step,
                    smaller(sweeper->done[step] + stage->band, sweeper->members[step].layer->rows));
    return least < 1;
}

static void play(Sweeper *sweeper, bool backward)
{
    const Stage *stage = sweeper->stage;
    sweeper->backward = backward;
    sweeper->previous = stage_end(stage);
    for (int step = stage->first; step < stage_end(stage); step++)
        sweeper->done[step] = 0;
    while (advance_laggards(sweeper))
        continue;
}

static const Storage *larger_storage(const Storage *a, const Storage *b)
{
    return a && a->bytes >= b->bytes ? a : b;
}

/* The largest result to outlast the stage may overlap the largest operand to die in it. */
static void choose_overlap(const Sweeper *sweeper, Stage *stage)
{
    for (int step = stage->first; step < stage_end(stage); step++) {
        const Member *member = &sweeper->members[step];
        if (member->result && !is_inner(sweeper, step))
            stage->born = larger_storage(stage->born, member->result);
        for (int i = 0; i < member->layer->arguments.count; i++) {
            const Storage *storage = member->layer->arguments.items[i].storage;
            const Lifetime *lifetime = &sweeper->lifetimes[storage->id];
            if (sweeper->readers[storage->id].count && lifetime->first <= stage->first &&
                lifetime->last <= stage_end(stage) &&
                sweeper->read_whole[storage->id] < stage->first)
                stage->dying = larger_storage(stage->dying, storage);
        }
    }
    if (!stage->born || !stage->dying)
        stage->born = stage->dying = NULL;
}

Stage sweep_measure(Sweeper *sweeper, int first, int count, int64_t band)
{
    Stage stage = {first, count, band, .held = NEW_ARRAY(sweeper->cx, int64_t, count)};
    sweeper->stage = &stage;
    choose_overlap(sweeper, &stage);
    play(sweeper, false);
    play(sweeper, true);
    sweeper->stage = NULL;
    /* Going backwards, the lead counts from the result's last byte, not from its padded end. */
    if (stage.born)
        stage.lead =
            round_up(stage.lead + sweeper->lifetimes[stage.born->id].bytes - stage.born->bytes,
                     sweeper->plan->alignment);
    return stage;
}

static int mark_bytes(const Sweeper *sweeper, const Stage *stage)
{
    int64_t rows = 0;
    for (int step = stage->first; step < stage_end(stage); step++)
        rows = larger(rows, sweeper->members[step].layer->rows);
    if (stage->count == 1)
        return 0;
    return rows <= UINT8_MAX ? 1 : rows <= UINT16_MAX ? 2 : 4;
}

const Sweep *sweep_record(Sweeper *sweeper, const Stage *stage, bool backward)
{
    Stage again = *stage;
    sweeper->stage = &again;
    sweeper->records = true;
    sweeper->marks.count = 0;
    play(sweeper, backward);
    mark_trip(sweeper);
    sweeper->records = false;
    sweeper->stage = NULL;
    size_t bytes = (size_t)sweeper->marks.count * sizeof(int64_t);
    Sweep sweep = {sweeper->plan->steps.items[stage->first].layer,
                   stage->count,
                   sweeper->marks.count / stage->count - 1,
                   duplicate(sweeper->cx, sweeper->marks.items, bytes),
                   backward,
                   mark_bytes(sweeper, stage)};
    return duplicate(sweeper->cx, &sweep, sizeof sweep);
}
