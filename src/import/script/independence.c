/* `vectorize` and `parallel` promise that no trip depends on another. This refuses the loops that
 * plainly break the promise, makes serial those that break it if a condition holds, and finds the
 * one sum that they may keep. */
#include "import/script/translator.h"
#include "loop/index.h"

typedef struct {
    Translator *t;
    Stmt *loop;
    const Syntax *header;
    Table inner; /* the variables and buffers that each trip has to itself */
    LIST(const Stmt *) stores;
    int total_reads;
    bool is_guarded; /* the stores under review are those that a condition may skip */
} Review;

static bool is_inner(const Review *review, const void *variable_or_buffer)
{
    return table_get(&review->inner, &variable_or_buffer, sizeof variable_or_buffer);
}

static void note_inner(Stmt *stmt, void *data)
{
    Review *review = data;
    const void *own = stmt->kind == STMT_DECLARE    ? (const void *)stmt->set.place
                      : stmt->kind == STMT_ALLOCATE ? (const void *)stmt->buffer
                      : stmt->kind == STMT_CALL     ? stmt->call.result
                                                    : NULL;
    table_put(review->t->cx, &review->inner, &own, sizeof own, review);
}

static _Noreturn void refuse_dependence(const Review *review, const char *name, const char *how)
{
    refuse(
        review->t, review->header->at,
        "the trips of this loop depend on one another: %s '%s'\n  help: use range in place of %s",
        how, printable(review->t->cx, name), called_name(review->header));
}

static void note_conflict(const Review *review, const Expr *store, const char *how)
{
    if (!review->is_guarded)
        refuse_dependence(review, store->load.buffer->name, how);
    review->loop->loop.mode = LOOP_SERIAL;
}

static void note_assignment(Stmt *stmt, void *data)
{
    Review *review = data;
    Expr *place = stmt->kind == STMT_ASSIGN ? stmt->set.place : NULL;
    if (!place || place->kind != EXPR_VARIABLE || is_inner(review, place))
        return;
    const Expr *total = review->loop->loop.total, *value = stmt->set.value;
    if ((total && total != place) || !expr_is(value, SCALAR_ADD) ||
        (value->apply.operands[0] != place && value->apply.operands[1] != place))
        refuse_dependence(review, place->name, "they all assign to");
    review->loop->loop.total = place;
    review->total_reads--;
}

static void note_total(const Expr *expr, void *data)
{
    Review *review = data;
    review->total_reads += expr == review->loop->loop.total;
}

typedef struct {
    const Review *review;
    bool varies;
} Variation;

static void note_variation(const Expr *expr, void *data)
{
    Variation *variation = data;
    variation->varies |=
        expr == variation->review->loop->loop.counter || is_inner(variation->review, expr) ||
        (expr->kind == EXPR_LOAD && is_inner(variation->review, expr->load.buffer));
}

static void gather_stores(Review *review, const Block *block, bool is_guarded)
{
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next) {
        gather_stores(review, &stmt->body, is_guarded || stmt->kind == STMT_IF);
        const Expr *place = stmt->kind == STMT_ASSIGN ? stmt->set.place : NULL;
        if (!place || place->kind != EXPR_LOAD || is_inner(review, place->load.buffer) ||
            is_guarded != review->is_guarded)
            continue;
        Variation variation = {review, false};
        expr_visit(place, note_variation, &variation);
        if (!variation.varies)
            note_conflict(review, place, "they write the same elements of");
        if (review->stores.count < MAX_SCRIPT_BLOCKS)
            list_push(review->t->cx, &review->stores, stmt);
    }
}

/* How many trips apart two indices are, if they differ only by a shift of the counter. */
static int64_t trips_apart(const Review *review, const Index *a, const Index *b)
{
    Context *cx = review->t->cx;
    int64_t apart = 0;
    for (int axis = 0; axis < a->rank; axis++) {
        const Expr *gap = index_scale_add(cx, a->at[axis], -1, b->at[axis]);
        if (expr_is_integer(gap, 0))
            continue;
        const Expr *rest = index_scale_add(cx, review->loop->loop.counter, -1, a->at[axis]);
        if (apart || gap->kind != EXPR_LITERAL || rest->kind != EXPR_LITERAL)
            return 0;
        apart = gap->value.integer;
    }
    return apart < 0 ? -apart : apart;
}

static void note_neighbour(const Expr *expr, void *data)
{
    const Review *review = data;
    Range range = review->loop->loop.counter->range;
    for (int i = 0; expr->kind == EXPR_LOAD && i < review->stores.count; i++) {
        const Expr *store = review->stores.items[i]->set.place;
        if (store->load.buffer != expr->load.buffer)
            continue;
        int64_t apart = trips_apart(review, store->load.index, expr->load.index);
        if (apart && apart <= range.high - range.low && range.high < INT32_MAX - 1)
            note_conflict(review, store, "one uses what another writes to");
    }
}

void check_independent(Translator *t, Stmt *loop, const Syntax *header)
{
    Review review = {.t = t, .loop = loop, .header = header};
    if (loop->loop.counter->range.low == loop->loop.counter->range.high)
        return;
    block_walk(&loop->body, note_inner, &review);
    block_walk(&loop->body, note_assignment, &review);
    block_visit(&loop->body, note_total, &review);
    if (review.total_reads)
        refuse_dependence(&review, loop->loop.total->name, "they use the running sum");
    for (int guarded = 0; guarded < 2; guarded++) {
        review.is_guarded = guarded;
        review.stores.count = 0;
        gather_stores(&review, &loop->body, false);
        block_visit(&loop->body, note_neighbour, &review);
    }
    loop->loop.independent = loop->loop.mode != LOOP_SERIAL;
}
