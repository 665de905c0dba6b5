/* The order of a plan's steps, and how they lie in its loops and branches, which are blocks in
 * Python. */
#include <stdlib.h>

#include "base/integer.h"
#include "target/script/writer.h"

typedef struct {
    Step step;
    int64_t turn, position;
} Ranked;

/* The inputs' sizes come first. Each requirement follows the last size that it mentions. */
static Ranked ranked(Context *cx, const Step *steps, int position)
{
    const SizeStep *step = steps[position].size;
    if (step->kind == SIZE_GIVEN)
        return (Ranked){steps[position], -2, (int64_t)step->input * MAX_RANK + step->axis};
    if (step->kind == SIZE_LEARNED)
        return (Ranked){steps[position], position, position};
    Symbols symbols = {0};
    requirement_add_symbols(cx, step->requirement, &symbols);
    int64_t turn = -1;
    for (int i = 0; i < position; i++)
        for (int j = 0; steps[i].size->kind == SIZE_LEARNED && j < symbols.count; j++)
            turn = symbols.items[j]->size == steps[i].size->size ? i : turn;
    return (Ranked){steps[position], turn, position};
}

static int compare_ranks(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;
    return (int)clamped(a->turn != b->turn ? a->turn - b->turn : a->position - b->position, -1, 1);
}

const Plan *plan_in_script_order(Context *cx, const Plan *plan)
{
    int count = 0;
    while (count < plan->steps.count && plan->steps.items[count].kind == STEP_SIZE)
        count++;
    if (!count)
        return plan;
    Ranked *ranks = NEW_ARRAY(cx, Ranked, count);
    for (int i = 0; i < count; i++)
        ranks[i] = ranked(cx, plan->steps.items, i);
    qsort(ranks, (size_t)count, sizeof *ranks, compare_ranks);
    Plan *ordered = duplicate(cx, plan, sizeof *plan);
    ordered->steps = (Steps){0};
    for (int i = 0; i < plan->steps.count; i++)
        list_push(cx, &ordered->steps, i < count ? ranks[i].step : plan->steps.items[i]);
    return ordered;
}

bool step_opens_block(const Step *step)
{
    return step->kind == STEP_LOOP_BEGIN || step->kind == STEP_IF || step->kind == STEP_ELSE;
}

bool step_closes_block(const Step *step)
{
    return step->kind == STEP_LOOP_END || step->kind == STEP_ELSE || step->kind == STEP_END_IF;
}

void writer_find_blocks(Writer *w)
{
    const Steps *steps = &w->plan->steps;
    w->enclosing = NEW_ARRAY(w->cx, int, steps->count);
    w->ends = NEW_ARRAY(w->cx, int, steps->count);
    int *outer = NEW_ARRAY(w->cx, int, steps->count);
    for (int i = 0, open = -1; i < steps->count; i++) {
        const Step *step = &steps->items[i];
        w->enclosing[i] = open;
        if (step_closes_block(step)) {
            w->ends[open] = i;
            open = outer[open];
        }
        if (step_opens_block(step)) {
            outer[i] = open;
            open = i;
        }
        if (step->kind == STEP_SIZE)
            list_push(w->cx, &w->size_steps, i);
        w->needs_newest_format |= step->kind == STEP_SIZE || step->kind == STEP_IF;
    }
}

bool writer_precedes(const Writer *w, int earlier, int later)
{
    return earlier < later && (w->enclosing[earlier] < 0 || later < w->ends[w->enclosing[earlier]]);
}

int writer_place_before(const Writer *w, int first, int last)
{
    while (w->enclosing[first] >= 0 && w->ends[w->enclosing[first]] <= last)
        first = w->enclosing[first];
    return first;
}
