#include "plan/memory/memory.h"

#include "base/integer.h"
#include "plan/memory/arrangement.h"

/* Where a staging fits but its packing does not, the next is this part smaller. */
enum { STEP_FRACTION = 128, MAX_STEPS_DOWN = 32 };
/* Without a budget, chains may add this part to the estimated instructions. */
enum { CHEAP_FRACTION = 200 };

typedef struct {
    Context *cx;
    Plan *plan;
    Lifetime *lifetimes;
    Stager *stager;
} Search;

bool plan_may_chain(const PlanOptions *options)
{
    ChainPolicy policy = options->target->chains;
    return options->reuse_memory && !options->sizes_vary &&
           (policy == CHAIN_WHEN_CHEAP || (policy == CHAIN_FOR_BUDGET && options->ram));
}

/* Bisects for the smallest staging that costs at most `cost`. */
static Arrangement smallest(const Search *search, Calls calls, int64_t cost)
{
    Staging best = {0}, next;
    stager_choose(search->stager, INT64_MAX, calls, &best);
    for (int64_t too_small = -1; too_small < best.bytes - 1;) {
        int64_t limit = too_small + (best.bytes - too_small) / 2;
        if (stager_choose(search->stager, limit, calls, &next) && next.cost <= cost)
            best = next;
        else
            too_small = limit;
    }
    return arrange(search->cx, search->plan, search->lifetimes, &best);
}

/* No budget below the least is ever met, so a refusal can name the exact limit. */
static Arrangement fastest_within(const Search *search, int64_t budget)
{
    Arrangement least = smallest(search, CALLS_OF_ONE_ROW, INT64_MAX);
    int64_t limit = budget;
    Staging staging;
    for (int step = 0; least.bytes <= budget && step < MAX_STEPS_DOWN &&
                       stager_choose(search->stager, limit, CALLS_OF_ANY_SIZE, &staging);
         step++) {
        Arrangement arrangement = arrange(search->cx, search->plan, search->lifetimes, &staging);
        if (arrangement.bytes <= budget)
            return arrangement;
        limit = staging.bytes - staging.bytes / STEP_FRACTION - 1;
    }
    return least;
}

static void place_others(Plan *plan)
{
    for (int id = 0; id < plan->storages.count; id++) {
        Storage *storage = plan->storages.items[id];
        if (storage->space == SPACE_STATE) {
            storage->offset = plan->state_bytes;
            plan->state_bytes += round_up(storage->bytes, plan->alignment);
        } else if (storage->space == SPACE_CONSTANT) {
            plan->constant_bytes += storage->bytes;
        }
    }
}

void plan_memory(Context *cx, Plan *plan, const PlanOptions *options)
{
    place_others(plan);
    Lifetime *lifetimes = lifetimes_find(cx, plan);
    if (!plan_may_chain(options)) {
        arrangement_apply(cx, plan, arrange_whole(cx, plan, lifetimes, options->reuse_memory),
                          NULL);
        return;
    }
    ChainPlayer *player = chain_player_new(cx, plan, lifetimes);
    Search search = {cx, plan, lifetimes, stager_new(cx, plan, lifetimes, player)};
    Arrangement chosen =
        options->ram ? fastest_within(&search, options->ram - plan->state_bytes)
                     : smallest(&search, CALLS_OF_ANY_SIZE, plan_cost(plan) / CHEAP_FRACTION);
    arrangement_apply(cx, plan, chosen, player);
}
