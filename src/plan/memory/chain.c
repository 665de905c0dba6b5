/* A backward chain is a forward one over mirrored rows, so "done" and "spent" count from whichever
 * end the chain starts at. */
#include "plan/memory/chain.h"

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

struct ChainPlayer {
    Context *cx;
    const Plan *plan;
    const Lifetime *lifetimes;
    Member *members;   /* by step */
    Readings *readers; /* by storage id */
    int *read_whole;   /* by storage id: the last step that reads it in another way, or -1 */

    /* The chain being played. */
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

static void add_operand(ChainPlayer *player, int step, const Argument *operand, int writer)
{
    Member *member = &player->members[step];
    bool by_rows = goes_by_rows(operand);
    if (writer >= 0 && !(by_rows && player->members[writer].result))
        member->earliest = (int)larger(member->earliest, writer + 1);
    if (!by_rows) {
        player->read_whole[operand->storage->id] = step;
        return;
    }
    if (writer >= 0 && player->members[writer].result)
        player->members[writer].last_use = player->lifetimes[operand->storage->id].last;
    Reading *reading = NEW(player->cx, Reading);
    *reading = (Reading){.reader = step, .writer = writer};
    tabulate(player->cx, reading, operand->rows, member->layer->rows, false);
    tabulate(player->cx, reading, operand->rows, member->layer->rows, true);
    list_push(player->cx, &member->readings, reading);
    list_push(player->cx, &player->readers[operand->storage->id], reading);
}

static void add_member(ChainPlayer *player, int step, bool in_loop, int *writers)
{
    Member *member = &player->members[step];
    const Layer *layer = member->layer;
    for (int i = 0; i < layer->arguments.count; i++) {
        const Argument *argument = &layer->arguments.items[i];
        if (!argument->written && argument->storage->space == SPACE_ARENA)
            add_operand(player, step, argument, writers[argument->storage->id]);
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

ChainPlayer *chain_player_new(Context *cx, const Plan *plan, const Lifetime *lifetimes)
{
    int steps = plan->steps.count, storages = plan->storages.count;
    ChainPlayer *player = NEW(cx, ChainPlayer);
    *player = (ChainPlayer){cx,
                            plan,
                            lifetimes,
                            NEW_ARRAY(cx, Member, steps),
                            NEW_ARRAY(cx, Readings, storages),
                            NEW_ARRAY(cx, int, storages),
                            .done = NEW_ARRAY(cx, int64_t, steps)};
    int *writers = NEW_ARRAY(cx, int, storages);
    for (int id = 0; id < storages; id++)
        writers[id] = player->read_whole[id] = -1;
    for (int step = 0, depth = 0; step < steps; step++) {
        StepKind kind = plan->steps.items[step].kind;
        depth += (kind == STEP_LOOP_BEGIN) - (kind == STEP_LOOP_END);
        player->members[step].layer = plan_step_layer(plan, step);
        if (kind == STEP_LAYER)
            add_member(player, step, depth > 0, writers);
        else
            player->members[step].earliest = step + 1;
    }
    return player;
}

bool chain_can_join(const ChainPlayer *player, int first, int next)
{
    return player->members[next].earliest <= first;
}

static int stage_end(const Stage *stage)
{
    return stage->first + stage->count;
}

/* Whether nothing after the stage wants the step's result. */
static bool is_inner(const ChainPlayer *player, int step)
{
    return player->members[step].last_use <= stage_end(player->stage);
}

static int64_t spent_rows(const ChainPlayer *player, const Storage *storage)
{
    int64_t spent = storage->rows;
    Readings readers = player->readers[storage->id];
    for (int i = readers.count - 1; i >= 0 && readers.items[i]->reader >= player->stage->first;
         i--) {
        const Reading *reading = readers.items[i];
        spent = smaller(spent, reading->spent[player->backward][player->done[reading->reader]]);
    }
    return spent;
}

static void mark_trip(ChainPlayer *player)
{
    for (int step = player->stage->first; step < stage_end(player->stage); step++) {
        int64_t rows = player->members[step].layer->rows, done = player->done[step];
        list_push(player->cx, &player->marks, player->backward ? rows - done : done);
    }
}

static void call(ChainPlayer *player, int step, int64_t end)
{
    Stage *stage = player->stage;
    const Member *member = &player->members[step];
    if (is_inner(player, step)) {
        int64_t *held = &stage->held[step - stage->first];
        int64_t oldest = smaller(spent_rows(player, member->result), player->done[step]);
        *held = larger(*held, end - oldest);
    } else if (stage->born && member->result == stage->born) {
        int64_t spent = spent_rows(player, stage->dying);
        if (spent < stage->dying->rows)
            stage->lead =
                larger(stage->lead, end * stage->born->row_bytes - spent * stage->dying->row_bytes);
    }
    if (player->records && step <= player->previous)
        mark_trip(player);
    if (player->done[step] && !player->backward)
        stage->cost += member->layer->call_cost;
    player->previous = step;
    player->done[step] = end;
}

static void advance(ChainPlayer *player, int step, int64_t goal)
{
    Readings readings = player->members[step].readings;
    while (player->done[step] < goal) {
        int64_t end = smaller(player->done[step] + player->stage->band, goal);
        for (int i = 0; i < readings.count; i++)
            if (readings.items[i]->writer >= player->stage->first)
                advance(player, readings.items[i]->writer,
                        readings.items[i]->needed[player->backward][end]);
        call(player, step, end);
    }
}

/* How far a step has come. One whose result stays in the stage only runs when another needs it. */
static double progress(const ChainPlayer *player, int step)
{
    if (is_inner(player, step))
        return 1;
    return (double)player->done[step] / (double)player->members[step].layer->rows;
}

/* Gives a band to each step that is furthest behind. False if all are done. */
static bool advance_laggards(ChainPlayer *player)
{
    const Stage *stage = player->stage;
    double least = 1;
    for (int step = stage->first; step < stage_end(stage); step++)
        least = progress(player, step) < least ? progress(player, step) : least;
    for (int step = stage_end(stage) - 1; least < 1 && step >= stage->first; step--)
        if (progress(player, step) == least)
            advance(player, step,
                    smaller(player->done[step] + stage->band, player->members[step].layer->rows));
    return least < 1;
}

static void play(ChainPlayer *player, bool backward)
{
    const Stage *stage = player->stage;
    player->backward = backward;
    player->previous = stage_end(stage);
    for (int step = stage->first; step < stage_end(stage); step++)
        player->done[step] = 0;
    while (advance_laggards(player))
        continue;
}

static const Storage *larger_storage(const Storage *a, const Storage *b)
{
    return a && a->bytes >= b->bytes ? a : b;
}

/* The largest result to outlast the stage may overlap the largest operand to die in it. */
static void choose_overlap(const ChainPlayer *player, Stage *stage)
{
    for (int step = stage->first; step < stage_end(stage); step++) {
        const Member *member = &player->members[step];
        /* The second side of a branch writes a result that has its place already. */
        if (member->result && !is_inner(player, step) &&
            player->lifetimes[member->result->id].first > stage->first)
            stage->born = larger_storage(stage->born, member->result);
        for (int i = 0; i < member->layer->arguments.count; i++) {
            const Storage *storage = member->layer->arguments.items[i].storage;
            const Lifetime *lifetime = &player->lifetimes[storage->id];
            if (player->readers[storage->id].count && lifetime->first <= stage->first &&
                lifetime->last <= stage_end(stage) &&
                player->read_whole[storage->id] < stage->first)
                stage->dying = larger_storage(stage->dying, storage);
        }
    }
    if (!stage->born || !stage->dying)
        stage->born = stage->dying = NULL;
}

Stage chain_measure(ChainPlayer *player, int first, int count, int64_t band)
{
    Stage stage = {first, count, band, .held = NEW_ARRAY(player->cx, int64_t, count)};
    player->stage = &stage;
    choose_overlap(player, &stage);
    play(player, false);
    play(player, true);
    player->stage = NULL;
    /* Going backwards, the lead counts from the result's last byte, not from its padded end. */
    if (stage.born)
        stage.lead =
            round_up(stage.lead + player->lifetimes[stage.born->id].bytes - stage.born->bytes,
                     player->plan->alignment);
    return stage;
}

static int mark_bytes(const ChainPlayer *player, const Stage *stage)
{
    int64_t rows = 0;
    for (int step = stage->first; step < stage_end(stage); step++)
        rows = larger(rows, player->members[step].layer->rows);
    if (stage->count == 1)
        return 0;
    return rows <= UINT8_MAX ? 1 : rows <= UINT16_MAX ? 2 : 4;
}

const Chain *chain_record(ChainPlayer *player, const Stage *stage, bool backward)
{
    Stage again = *stage;
    player->stage = &again;
    player->records = true;
    player->marks.count = 0;
    play(player, backward);
    mark_trip(player);
    player->records = false;
    player->stage = NULL;
    size_t bytes = (size_t)player->marks.count * sizeof(int64_t);
    Chain chain = {player->plan->steps.items[stage->first].layer,
                   stage->count,
                   player->marks.count / stage->count - 1,
                   duplicate(player->cx, player->marks.items, bytes),
                   backward,
                   mark_bytes(player, stage)};
    return duplicate(player->cx, &chain, sizeof chain);
}
