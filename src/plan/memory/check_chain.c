#include "plan/memory/check_chain.h"

#include "base/integer.h"

enum { LOST = -1 };

/* A storage as equal places, each of which holds one row or none. */
typedef struct {
    const Storage *storage;
    int64_t rows, row_bytes, places;
    int64_t *holds;
    bool written;
    bool spoiled; /* a write to something else has landed in it */
} Shelf;

typedef struct {
    Context *cx;
    LIST(Shelf) shelves;
    const char *fault;
} Player;

static Shelf *shelf_of(Player *player, const Argument *argument)
{
    const Storage *storage = argument->storage;
    for (int i = 0; i < player->shelves.count; i++)
        if (player->shelves.items[i].storage == storage)
            return &player->shelves.items[i];
    Shelf shelf = {storage, 1, storage->bytes, 1, .written = argument->written};
    if (storage->rows) {
        shelf.rows = storage->rows;
        shelf.row_bytes = storage->row_bytes;
        shelf.places = storage->bytes / storage->row_bytes;
    }
    shelf.holds = NEW_ARRAY(player->cx, int64_t, shelf.places);
    for (int64_t place = 0; place < shelf.places; place++)
        shelf.holds[place] = argument->written ? LOST : place;
    list_push(player->cx, &player->shelves, shelf);
    return &player->shelves.items[player->shelves.count - 1];
}

static bool is_in_arena(const Argument *argument)
{
    return argument->storage->space == SPACE_ARENA && argument->storage->bytes;
}

static bool goes_by_rows(const Argument *argument)
{
    return argument->rows && argument->rows->count == argument->storage->rows &&
           argument->bytes == argument->storage->bytes;
}

/* The number of rows that the layer believes the storage to hold. */
static bool knows_ring(const Layer *layer, const Argument *argument, int64_t places)
{
    const RowUse *use = argument->rows;
    if (!goes_by_rows(argument))
        return !storage_is_ring(argument->storage);
    return (use->parameter < 0 ||
            layer->call->parameters.items[use->parameter].value.integer == places) &&
           (!use->buffer ||
            (use->buffer->ring_size ? use->buffer->ring_size : use->count) == places);
}

static Range rows_reached(const Shelf *shelf, const Argument *argument, int64_t row)
{
    return goes_by_rows(argument) ? argument->rows->reached[row] : (Range){0, shelf->rows - 1};
}

static void write_row(Player *player, Shelf *shelf, int64_t row)
{
    int64_t start = shelf->storage->offset + row % shelf->places * shelf->row_bytes;
    for (int i = 0; i < player->shelves.count; i++) {
        Shelf *other = &player->shelves.items[i];
        int64_t from = start - other->storage->offset;
        int64_t end = smaller(divide_up(from + shelf->row_bytes, other->row_bytes), other->places);
        for (int64_t place = larger(divide_down(from, other->row_bytes), 0); place < end; place++) {
            other->spoiled |= other != shelf && other->holds[place] != LOST;
            other->holds[place] = LOST;
        }
    }
    shelf->holds[row % shelf->places] = row;
}

/* A call may read and write in any order. So all writes are played first, and then everything that
 * it reaches must be there, the rows just written included. */
static void play_call(Player *player, const Layer *layer, Range rows, bool writes)
{
    for (int i = 0; i < layer->arguments.count; i++) {
        const Argument *argument = &layer->arguments.items[i];
        if (!is_in_arena(argument) || (writes && !argument->written))
            continue;
        Shelf *shelf = shelf_of(player, argument);
        if (!knows_ring(layer, argument, shelf->places))
            player->fault = "mistakes the size of a ring";
        if (shelf->spoiled && argument->written && argument->use != USE_SCRATCH &&
            !goes_by_rows(argument))
            player->fault = "finishes a tensor whose first part is lost";
        for (int64_t own = rows.low; own <= rows.high; own++) {
            Range reached = rows_reached(shelf, argument, own);
            for (int64_t row = reached.low; row <= reached.high; row++)
                if (writes)
                    write_row(player, shelf, row);
                else if (shelf->holds[row % shelf->places] != row)
                    player->fault = "uses a row that is not there";
        }
    }
}

static bool is_intact(const Shelf *shelf)
{
    for (int64_t row = 0; row < shelf->rows; row++)
        if (shelf->holds[row % shelf->places] != row)
            return false;
    return true;
}

/* A result that is not followed row by row is only whole if every row was computed. */
static void check_complete(Player *player, const Layer *layer, int64_t first, int64_t last)
{
    if (!goes_by_rows(layer_result_argument(layer)) &&
        (smaller(first, last) != 0 || larger(first, last) != layer->rows))
        player->fault = "leaves rows out";
}

const char *check_chain(Context *cx, const Plan *plan, const Chain *chain, ChainedList *chained)
{
    Player player = {.cx = cx};
    Layer *const *layers = plan->layers.items + chain->first;
    for (int i = 0; i < chain->count; i++) {
        for (int j = 0; j < layers[i]->arguments.count; j++)
            if (is_in_arena(&layers[i]->arguments.items[j]))
                shelf_of(&player, &layers[i]->arguments.items[j]);
        check_complete(&player, layers[i], chain->marks[i],
                       chain->marks[chain->trips * chain->count + i]);
    }
    for (int at = 0; at < chain->trips * chain->count; at++) {
        int64_t from = chain->marks[at], to = chain->marks[at + chain->count];
        Range rows = chain->backward ? (Range){to, from - 1} : (Range){from, to - 1};
        play_call(&player, layers[at % chain->count], rows, true);
        play_call(&player, layers[at % chain->count], rows, false);
    }
    for (int i = 0; i < player.shelves.count; i++) {
        const Shelf *shelf = &player.shelves.items[i];
        list_push(cx, chained, (Chained){shelf->storage, shelf->written, is_intact(shelf)});
    }
    return player.fault;
}
