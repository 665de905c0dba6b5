/* Plays a chain of layers a few rows at a time, to learn what memory that takes. Each layer runs
 * only when a later one needs its rows, so a tensor inside the chain shrinks to a ring of the rows
 * that are still wanted, and the chain's result can grow over the operand that it uses up. */
#ifndef INGOT_PLAN_MEMORY_CHAIN_H
#define INGOT_PLAN_MEMORY_CHAIN_H

#include "plan/memory/lifetime.h"

typedef struct ChainPlayer ChainPlayer;

/* Consecutive steps, and how they run. */
typedef struct {
    int first, count;
    int64_t band; /* the most rows in a call; 0 for a single step that runs whole */
    int64_t cost; /* estimated instructions, beyond those of whole layers */

    int64_t *held; /* by step from `first`: the rows in its result's ring, or 0 */
    const Storage *dying, *born;
    int64_t lead; /* as in Lifetime */
} Stage;

/* Also settles the rows of each storage. */
ChainPlayer *chain_player_new(Context *cx, const Plan *plan, const Lifetime *lifetimes);

/* Whether the step `next` can join a chain that starts at `first` and reaches up to it. */
bool chain_can_join(const ChainPlayer *player, int first, int next);

/* What it finds holds whether the rows are taken forwards or backwards. */
Stage chain_measure(ChainPlayer *player, int first, int count, int64_t band);
const Chain *chain_record(ChainPlayer *player, const Stage *stage, bool backward);

#endif
