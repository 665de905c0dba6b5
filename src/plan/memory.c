#include "plan/memory.h"

#include <stdlib.h>

#include "base/integer.h"

/* Placed lifetimes are filed by runs of this many steps, to find neighbours without a full scan. */
enum { STEPS_PER_BUCKET = 32 };

/* Time 0 is the start of a run, step i is time i + 1, and one more time is its end. */
typedef struct Lifetime {
    Storage *storage;
    int first, last;
    int64_t bytes;
    struct Lifetime *host; /* the lifetime whose place it takes over, or NULL */
} Lifetime;

typedef LIST(Lifetime *) Lifetimes;

static void touch(Lifetime *lifetime, int time)
{
    lifetime->first = (int)smaller(lifetime->first, time);
    lifetime->last = (int)larger(lifetime->last, time);
}

/* A value that crosses either end of a loop must survive all of its trips. */
static void stretch_over_loop(const Plan *plan, Lifetime *lifetimes, int begin, int end)
{
    for (int time = begin; time <= end; time++) {
        const Step *step = &plan->steps.items[time - 1];
        const Layer *layer = step->kind == STEP_LAYER ? plan->layers.items[step->layer] : NULL;
        for (int i = 0; layer && i < layer->arguments.count; i++) {
            Lifetime *lifetime = &lifetimes[layer->arguments.items[i].storage->id];
            if (lifetime->first < begin || lifetime->last > end) {
                touch(lifetime, begin);
                touch(lifetime, end);
            }
        }
    }
}

static void touch_step(const Plan *plan, Lifetime *lifetimes, const Step *step, int time)
{
    if (step->kind != STEP_LAYER) {
        touch(&lifetimes[step->loop->counter->id], time);
        if (step->loop->condition)
            touch(&lifetimes[step->loop->condition->id], time);
        return;
    }
    const Layer *layer = plan->layers.items[step->layer];
    for (int i = 0; i < layer->arguments.count; i++)
        touch(&lifetimes[layer->arguments.items[i].storage->id], time);
}

static Lifetime *find_lifetimes(Context *cx, const Plan *plan)
{
    int end = plan->steps.count + 1;
    Lifetime *lifetimes = NEW_ARRAY(cx, Lifetime, plan->storages.count);
    for (int id = 0; id < plan->storages.count; id++) {
        Storage *storage = plan->storages.items[id];
        lifetimes[id] =
            (Lifetime){storage, end + 1, -1, round_up(storage->bytes, plan->alignment), NULL};
        if (storage->input >= 0 || storage->output >= 0)
            touch(&lifetimes[id], storage->input >= 0 ? 0 : end);
    }
    for (int time = 1; time < end; time++)
        touch_step(plan, lifetimes, &plan->steps.items[time - 1], time);

    int begins[MAX_NESTING] = {0};
    for (int time = 1, depth = 0; time < end; time++) {
        if (plan->steps.items[time - 1].kind == STEP_LOOP_BEGIN)
            begins[depth++] = time;
        else if (plan->steps.items[time - 1].kind == STEP_LOOP_END && depth)
            stretch_over_loop(plan, lifetimes, begins[--depth], time);
    }
    return lifetimes;
}

static bool is_whole_and_alone(const Layer *layer, const Argument *argument)
{
    for (int i = 0; i < layer->arguments.count; i++)
        if (&layer->arguments.items[i] != argument &&
            layer->arguments.items[i].storage == argument->storage)
            return false;
    return argument->storage->space == SPACE_ARENA &&
           argument->storage->bytes == type_bytes(layer->type) &&
           argument->bytes == argument->storage->bytes;
}

/* Lets the result take the place of an operand that dies in this layer. */
static bool try_in_place(const Layer *layer, Lifetime *lifetimes, int time)
{
    const Argument *operand = &layer->arguments.items[layer->overwritable];
    const Argument *result = &layer->arguments.items[layer->arguments.count - 1];
    Lifetime *dying = &lifetimes[operand->storage->id], *born = &lifetimes[result->storage->id];
    if (dying->last != time || born->first != time || !is_whole_and_alone(layer, operand) ||
        !is_whole_and_alone(layer, result))
        return false;
    born->host = dying->host ? dying->host : dying;
    born->host->last = born->last;
    return true;
}

static int largest_first(const void *a, const void *b)
{
    const Lifetime *first = *(Lifetime *const *)a, *second = *(Lifetime *const *)b;
    if (first->bytes != second->bytes)
        return first->bytes > second->bytes ? -1 : 1;
    return first->storage->id - second->storage->id;
}

static int lowest_first(const void *a, const void *b)
{
    int64_t first = (*(Lifetime *const *)a)->storage->offset;
    int64_t second = (*(Lifetime *const *)b)->storage->offset;
    return (first > second) - (first < second);
}

static int64_t lowest_gap(Lifetimes *neighbours, int64_t bytes)
{
    if (neighbours->count)
        qsort(neighbours->items, (size_t)neighbours->count, sizeof(Lifetime *), lowest_first);
    int64_t offset = 0;
    for (int i = 0; i < neighbours->count; i++) {
        const Lifetime *other = neighbours->items[i];
        if (offset + bytes <= other->storage->offset)
            break;
        offset = larger(offset, other->storage->offset + other->bytes);
    }
    return offset;
}

static void place(Context *cx, Lifetime *lifetime, Lifetimes *buckets, Lifetimes *neighbours)
{
    int first = lifetime->first / STEPS_PER_BUCKET, last = lifetime->last / STEPS_PER_BUCKET;
    neighbours->count = 0;
    for (int bucket = first; bucket <= last; bucket++) {
        for (int i = 0; i < buckets[bucket].count; i++) {
            Lifetime *other = buckets[bucket].items[i];
            bool is_new = bucket == first || other->first / STEPS_PER_BUCKET == bucket;
            if (is_new && other->first <= lifetime->last && lifetime->first <= other->last)
                list_push(cx, neighbours, other);
        }
        list_push(cx, &buckets[bucket], lifetime);
    }
    lifetime->storage->offset = lowest_gap(neighbours, lifetime->bytes);
}

static void pack_arena(Context *cx, Plan *plan, Lifetimes order, bool reuse)
{
    Lifetimes *buckets = NEW_ARRAY(cx, Lifetimes, (plan->steps.count + 1) / STEPS_PER_BUCKET + 1);
    Lifetimes neighbours = {0};
    if (order.count)
        qsort(order.items, (size_t)order.count, sizeof(Lifetime *), largest_first);
    for (int i = 0; i < order.count; i++) {
        Lifetime *lifetime = order.items[i];
        if (reuse)
            place(cx, lifetime, buckets, &neighbours);
        else
            lifetime->storage->offset = plan->arena_bytes;
        plan->arena_bytes = larger(plan->arena_bytes, lifetime->storage->offset + lifetime->bytes);
    }
    /* An array of no elements would not be C. */
    plan->arena_bytes = larger(plan->arena_bytes, plan->alignment);
}

static void count_live_bytes(Context *cx, Plan *plan, Lifetimes placed)
{
    int64_t *changes = NEW_ARRAY(cx, int64_t, plan->steps.count + 3);
    for (int i = 0; i < placed.count; i++) {
        changes[placed.items[i]->first] += placed.items[i]->bytes;
        changes[placed.items[i]->last + 1] -= placed.items[i]->bytes;
    }
    for (int time = 1; time <= plan->steps.count; time++) {
        changes[time] += changes[time - 1];
        if (plan->steps.items[time - 1].kind == STEP_LAYER)
            plan->layers.items[plan->steps.items[time - 1].layer]->live_bytes = changes[time];
    }
}

void plan_memory(Context *cx, Plan *plan, bool reuse)
{
    Lifetime *lifetimes = find_lifetimes(cx, plan);
    for (int i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        Layer *layer = step->kind == STEP_LAYER ? plan->layers.items[step->layer] : NULL;
        if (layer && layer->overwritable >= 0 && !(reuse && try_in_place(layer, lifetimes, i + 1)))
            layer->overwritable = -1;
    }

    Lifetimes order = {0};
    for (int id = 0; id < plan->storages.count; id++) {
        Lifetime *lifetime = &lifetimes[id];
        Storage *storage = lifetime->storage;
        if (storage->space == SPACE_STATE) {
            storage->offset = plan->state_bytes;
            plan->state_bytes += lifetime->bytes;
        } else if (storage->space == SPACE_CONSTANT) {
            plan->constant_bytes += storage->bytes;
        } else if (!lifetime->host && lifetime->last >= 0) {
            list_push(cx, &order, lifetime);
        }
    }
    pack_arena(cx, plan, order, reuse);
    for (int id = 0; id < plan->storages.count; id++)
        if (lifetimes[id].host)
            lifetimes[id].storage->offset = lifetimes[id].host->storage->offset;
    count_live_bytes(cx, plan, order);
}
