/* A shortest path over the steps, whose edges are the stages that fit. */
#include "plan/memory/stage.h"

#include "base/integer.h"

enum { MAX_CHAIN = 64, BAND_COUNT = 10, FINE_CALLS = 1 << 23, COARSE_TRIPS = 256 };

static const int64_t bands[BAND_COUNT] = {1, 2, 3, 4, 6, 8, 12, 16, 32, 64};

typedef struct {
    Stage stage;
    int64_t bytes;      /* in use while it runs */
    int64_t ring_bytes; /* the part that a longer chain needs too */
} Option;

typedef struct {
    int64_t cost, bytes; /* of the best way to a step; the cost is negative if there is none */
    const Stage *chain;  /* that ends it, or NULL for a whole step */
} Path;

struct Stager {
    Context *cx;
    const Plan *plan;
    Lifetime *lifetimes;
    ChainPlayer *player;
    int64_t *entering; /* by step, with one more: the bytes that earlier steps leave in use */
    int64_t *whole;    /* by step: the bytes in use if it runs whole */
    Table options;     /* by first step, count and band */
    Path *paths;
    int band_count; /* that may be used */
    int64_t calls;  /* played so far, to measure the options */
};

static void count_bytes(Stager *stager)
{
    const Plan *plan = stager->plan;
    for (int id = 0; id < plan->storages.count; id++) {
        const Lifetime *lifetime = &stager->lifetimes[id];
        if (!lifetime_is_in_arena(lifetime))
            continue;
        stager->entering[lifetime->first] += lifetime->bytes;
        stager->entering[lifetime->last] -= lifetime->bytes;
        if (lifetime->first)
            stager->whole[lifetime->first - 1] += lifetime->bytes;
    }
    for (int step = 0; step < plan->steps.count; step++) {
        stager->entering[step + 1] += stager->entering[step];
        const Layer *layer = plan_step_layer(plan, step);
        const Lifetime *reused =
            layer ? lifetime_to_overwrite(stager->lifetimes, layer, step + 1) : NULL;
        stager->whole[step] += stager->entering[step] - (reused ? reused->bytes : 0);
    }
}

Stager *stager_new(Context *cx, const Plan *plan, Lifetime *lifetimes, ChainPlayer *player)
{
    int times = plan->steps.count + 2;
    Stager *stager = NEW(cx, Stager);
    *stager = (Stager){cx,
                       plan,
                       lifetimes,
                       player,
                       NEW_ARRAY(cx, int64_t, times),
                       NEW_ARRAY(cx, int64_t, times),
                       .paths = NEW_ARRAY(cx, Path, times)};
    count_bytes(stager);
    return stager;
}

static void weigh(const Stager *stager, Option *option)
{
    const Stage *stage = &option->stage;
    int64_t scratch = 0, lasting = stager->entering[stage->first];
    for (int i = 0; i < stage->count; i++) {
        const Layer *layer = plan_step_layer(stager->plan, stage->first + i);
        const Storage *result = layer_result_argument(layer)->storage;
        const Lifetime *lifetime = &stager->lifetimes[result->id];
        scratch = larger(scratch, layer_bytes(layer, USE_SCRATCH));
        if (stage->held[i])
            option->ring_bytes +=
                round_up(stage->held[i] * result->row_bytes, stager->plan->alignment);
        else if (lifetime->first == stage->first + i + 1)
            lasting += lifetime->bytes;
    }
    if (stage->born)
        lasting -= clamped(stager->lifetimes[stage->born->id].bytes - stage->lead, 0,
                           stager->lifetimes[stage->dying->id].bytes);
    option->bytes = lasting + option->ring_bytes + scratch;
}

/* Measuring plays every call. When that has taken long, tall layers get wider bands. */
static int64_t affordable_band(Stager *stager, int first, int count, int64_t band)
{
    int64_t rows = 0;
    for (int step = first; step < first + count; step++)
        rows = larger(rows, plan_step_layer(stager->plan, step)->rows);
    stager->calls += count * divide_up(rows, band);
    return stager->calls <= FINE_CALLS ? band : band * divide_up(rows, COARSE_TRIPS);
}

static const Option *option_for(Stager *stager, int first, int count, int band)
{
    int key[] = {first, count, band};
    Option *option = table_get(&stager->options, key, sizeof key);
    if (!option) {
        option = NEW(stager->cx, Option);
        int64_t rows = affordable_band(stager, first, count, bands[band]);
        option->stage = chain_measure(stager->player, first, count, rows);
        weigh(stager, option);
        table_put(stager->cx, &stager->options, key, sizeof key, option);
    }
    return option;
}

static void extend(Stager *stager, int first, int end, int64_t bytes, const Stage *chain)
{
    const Path *from = &stager->paths[first];
    Path *to = &stager->paths[end];
    /* Among equals, fewer layers in chains make simpler code. */
    Path path = {from->cost + (chain ? chain->cost + chain->count : 0), larger(from->bytes, bytes),
                 chain};
    if (to->cost < 0 || path.cost < to->cost)
        *to = path;
}

/* Returns false once the rings alone are too large, as those of any longer chain will be. */
static bool try_chain(Stager *stager, int first, int count, int64_t limit)
{
    for (int band = 0; band < stager->band_count; band++) {
        const Option *option = option_for(stager, first, count, band);
        if (option->bytes > limit)
            return band > 0 || stager->entering[first] + option->ring_bytes <= limit;
        extend(stager, first, first + count, option->bytes, &option->stage);
    }
    return true;
}

static void try_stages_from(Stager *stager, int first, int64_t limit)
{
    if (stager->whole[first] <= limit)
        extend(stager, first, first + 1, stager->whole[first], NULL);
    bool helps = false;
    int end = (int)smaller(first + MAX_CHAIN, stager->plan->steps.count);
    for (int last = first; last < end && chain_can_join(stager->player, first, last); last++) {
        helps |= stager->whole[last] > limit;
        if (helps && stager->entering[last + 1] <= limit &&
            !try_chain(stager, first, last - first + 1, limit))
            break;
    }
}

bool stager_choose(Stager *stager, int64_t limit, Calls calls, Staging *staging)
{
    stager->band_count = calls == CALLS_OF_ONE_ROW ? 1 : BAND_COUNT;
    int steps = stager->plan->steps.count;
    for (int step = 0; step <= steps; step++)
        stager->paths[step] = (Path){.cost = step ? -1 : 0};
    for (int step = 0; step < steps; step++)
        if (stager->paths[step].cost >= 0)
            try_stages_from(stager, step, limit);
    if (stager->paths[steps].cost < 0)
        return false;
    *staging = (Staging){.bytes = stager->paths[steps].bytes, .cost = stager->paths[steps].cost};
    for (int step = steps; step > 0;) {
        const Stage *chain = stager->paths[step].chain;
        if (chain)
            list_push(stager->cx, &staging->chains, chain);
        step -= chain ? chain->count : 1;
    }
    return true;
}
