#include "plan/memory/check.h"

#include <string.h>

#include "plan/memory/check_chain.h"

typedef enum { UNWRITTEN, INTACT, OVERWRITTEN } Contents;

typedef struct {
    Context *cx;
    const Plan *plan;
    Contents *contents;     /* by storage id */
    const Storage **intact; /* those that have bytes, by offset */
    int intact_count;
    const char *place;
} Checker;

static void require(const Checker *checker, bool holds, const char *fault)
{
    if (!holds)
        fail(checker->cx, STATUS_FAILED, "internal error: in the memory plan, %s %s",
             printable(checker->cx, checker->place), fault);
}

static bool overlap(const Storage *a, const Storage *b)
{
    return a->space == SPACE_ARENA && b->space == SPACE_ARENA && a->bytes && b->bytes &&
           a->offset < b->offset + b->bytes && b->offset < a->offset + a->bytes;
}

static void check_read(const Checker *checker, const Storage *storage)
{
    if (storage->space == SPACE_ARENA && storage->bytes)
        require(checker, checker->contents[storage->id] == INTACT,
                "reads memory that does not hold its operand");
}

static int first_ending_after(const Checker *checker, int64_t offset)
{
    int low = 0;
    for (int high = checker->intact_count; low < high;) {
        int middle = low + (high - low) / 2;
        const Storage *storage = checker->intact[middle];
        if (storage->offset + storage->bytes > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void displace_others(Checker *checker, const Storage *storage)
{
    int count = checker->intact_count, first = first_ending_after(checker, storage->offset);
    int end = first;
    for (; end < count && overlap(checker->intact[end], storage); end++)
        checker->contents[checker->intact[end]->id] = OVERWRITTEN;
    memmove(&checker->intact[first + 1], &checker->intact[end],
            (size_t)(count - end) * sizeof(Storage *));
    checker->intact[first] = storage;
    checker->intact_count = count + 1 - (end - first);
}

static void play_write(Checker *checker, const Storage *storage)
{
    require(checker, storage->space != SPACE_CONSTANT, "writes a constant");
    if (storage->space != SPACE_ARENA)
        return;
    require(checker,
            storage->offset >= 0 &&
                storage->offset + storage->bytes <= checker->plan->arena_bytes &&
                storage->offset % checker->plan->alignment == 0,
            "writes outside the arena, or out of alignment");
    if (storage->bytes)
        displace_others(checker, storage);
    checker->contents[storage->id] = INTACT;
}

static void check_apart(const Checker *checker, const Layer *layer, const Argument *written)
{
    for (int i = 0; i < layer->arguments.count; i++) {
        const Argument *other = &layer->arguments.items[i];
        bool declared = i == layer->overwritable && written->use != USE_SCRATCH &&
                        other->storage->offset == written->storage->offset &&
                        other->offset == written->offset && other->bytes == written->bytes;
        require(checker, other == written || declared || !overlap(other->storage, written->storage),
                "writes over what it is still using");
    }
}

static void check_bounds(Checker *checker, const Layer *layer)
{
    checker->place = layer->name;
    for (int i = 0; i < layer->arguments.count; i++) {
        const Argument *argument = &layer->arguments.items[i];
        require(checker,
                argument->offset >= 0 &&
                    argument->offset + argument->bytes <= argument->storage->bytes,
                "reaches outside a tensor");
    }
}

static void require_unbroken(const Checker *checker, const Storage *storage)
{
    require(checker, checker->contents[storage->id] != OVERWRITTEN,
            "finishes a tensor whose first part is lost");
}

static void play_chain(Checker *checker, const Chain *chain)
{
    for (int i = chain->count - 1; i >= 0; i--)
        check_bounds(checker, checker->plan->layers.items[chain->first + i]);
    ChainedList chained = {0};
    const char *fault = check_chain(checker->cx, checker->plan, chain, &chained);
    require(checker, !fault, fault);
    for (int i = 0; i < chained.count; i++)
        (chained.items[i].written ? require_unbroken : check_read)(checker,
                                                                   chained.items[i].storage);
    for (int i = 0; i < chained.count; i++) {
        if (!chained.items[i].written || chained.items[i].intact)
            continue;
        play_write(checker, chained.items[i].storage);
        checker->contents[chained.items[i].storage->id] = OVERWRITTEN;
    }
    for (int i = 0; i < chained.count; i++)
        if (chained.items[i].written && chained.items[i].intact)
            play_write(checker, chained.items[i].storage);
}

static void play_layer(Checker *checker, const Layer *layer, bool first_trip)
{
    check_bounds(checker, layer);
    for (int i = 0; i < layer->arguments.count; i++) {
        const Argument *argument = &layer->arguments.items[i];
        require(checker, !storage_is_ring(argument->storage), "takes a ring for a whole tensor");
        if (argument->written)
            check_apart(checker, layer, argument);
        else
            check_read(checker, argument->storage);
    }
    for (int i = 0; i < layer->arguments.count; i++) {
        const Argument *argument = &layer->arguments.items[i];
        if (!argument->written)
            continue;
        /* On a first trip, an earlier write can only be to another part of the same tensor. */
        if (first_trip)
            require_unbroken(checker, argument->storage);
        play_write(checker, argument->storage);
    }
}

/* What is intact after both sides of a branch in turn is intact after either. */
static void play_single_step(Checker *checker, const Step *step, bool first_trip)
{
    if (step->kind == STEP_IF || step->kind == STEP_SIZE) {
        checker->place = step->kind == STEP_IF ? "a branch" : "a size";
        if (step_scalar(step))
            check_read(checker, step_scalar(step)->storage);
    } else if (step->kind == STEP_LAYER) {
        const Layer *layer = checker->plan->layers.items[step->layer];
        if (!layer->chain)
            play_layer(checker, layer, first_trip);
        else if (layer->chain->first == step->layer)
            play_chain(checker, layer->chain);
    }
}

/* Returns the position of the step that ends this level. Two trips show what any number would. */
static int play_steps(Checker *checker, int position, bool first_trip)
{
    const Plan *plan = checker->plan;
    for (; position < plan->steps.count; position++) {
        const Step *step = &plan->steps.items[position];
        if (step->kind == STEP_LOOP_END)
            break;
        if (step->kind != STEP_LOOP_BEGIN) {
            play_single_step(checker, step, first_trip);
            continue;
        }
        int body = position + 1;
        for (int trip = 0; trip < (first_trip ? 2 : 1); trip++) {
            checker->place = "a loop";
            if (step->loop->condition)
                check_read(checker, step->loop->condition);
            play_write(checker, step->loop->counter);
            position = play_steps(checker, body, first_trip && trip == 0);
        }
    }
    return position;
}

void plan_check(Context *cx, const Plan *plan)
{
    Checker checker = {cx, plan, NEW_ARRAY(cx, Contents, plan->storages.count),
                       NEW_ARRAY(cx, const Storage *, plan->storages.count), .place = "an input"};
    for (int i = 0; i < plan->inputs.count; i++)
        play_write(&checker, plan->inputs.items[i].storage);
    if (plan->failure)
        play_write(&checker, plan->failure);
    for (int i = 0; i < plan->inputs.count; i++)
        check_read(&checker, plan->inputs.items[i].storage);
    play_steps(&checker, 0, true);
    checker.place = "an output";
    if (plan->failure)
        check_read(&checker, plan->failure);
    for (int i = 0; i < plan->outputs.count; i++)
        check_read(&checker, plan->outputs.items[i].storage);
}
