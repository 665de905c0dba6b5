#include "target/cuda/threads.h"

#include <string.h>

#include "base/integer.h"
#include "loop/copy.h"
#include "loop/index.h"
#include "target/cuda/launch.h"

/* More results than this keep a GPU busy with a thread each. */
enum { MAX_RESULTS_FOR_WARPS = 1 << 14 };

typedef struct {
    Context *cx;
    LIST(const Expr *) accesses; /* loads and stores */
    LIST(const Expr *) stores;
    bool has_local_buffer; /* which is one place in memory, whichever trip uses it */
} Accesses;

static void note_access(const Expr *expr, void *data)
{
    Accesses *found = data;
    if (expr->kind == EXPR_LOAD)
        list_push(found->cx, &found->accesses, expr);
}

static void note_store(Stmt *stmt, void *data)
{
    Accesses *found = data;
    found->has_local_buffer |= stmt->kind == STMT_ALLOCATE;
    if (stmt->kind != STMT_ASSIGN || stmt->set.place->kind != EXPR_LOAD)
        return;
    list_push(found->cx, &found->stores, stmt->set.place);
    note_access(stmt->set.place, data);
}

static bool follows(const Expr *index, const Expr *counter)
{
    return index == counter || (expr_is(index, SCALAR_ADD) && index->apply.operands[0] == counter &&
                                index->apply.operands[1]->kind == EXPR_LITERAL);
}

/* Whether each trip has a slice of the stored buffer to itself. */
static bool owns_slice(const Accesses *found, const Expr *store, const Expr *counter)
{
    for (int axis = 0; axis < store->load.index->rank; axis++) {
        const Expr *index = store->load.index->at[axis];
        bool owns = follows(index, counter);
        for (int i = 0; owns && i < found->accesses.count; i++) {
            const Expr *access = found->accesses.items[i];
            owns = access->load.buffer != store->load.buffer ||
                   expr_equal(access->load.index->at[axis], index);
        }
        if (owns)
            return true;
    }
    return false;
}

static bool is_fixed(const Layer *layer, const Expr *bound)
{
    return bound->kind == EXPR_LITERAL || bound == layer->first_row || bound == layer->last_row;
}

/* No variable is declared outside a loop that this is asked about. */
static bool is_parallel(Context *cx, const Layer *layer, const Stmt *loop)
{
    if (loop->kind != STMT_FOR || !is_fixed(layer, loop->loop.first) ||
        !is_fixed(layer, loop->loop.last))
        return false;
    Accesses found = {.cx = cx};
    block_visit(&loop->body, note_access, &found);
    block_walk(&loop->body, note_store, &found);
    if (loop->loop.independent && !loop->loop.total && !found.has_local_buffer)
        return true;
    for (int i = 0; i < found.stores.count; i++)
        if (!owns_slice(&found, found.stores.items[i], loop->loop.counter))
            return false;
    return true;
}

int64_t trips_of(const Stmt *loop)
{
    return larger(loop->loop.last->range.high - loop->loop.first->range.low, 0);
}

const Stmt *accumulation_in(const Stmt *loop)
{
    while (loop && loop->kind == STMT_FOR)
        loop = loop->body.last;
    return loop && loop->kind == STMT_ASSIGN ? loop : NULL;
}

static void set_to_zero(const Expr *expr, void *data)
{
    Copier *copier = data;
    if (expr->kind == EXPR_VARIABLE)
        copier_replace(copier, expr, index_literal(copier->cx, 0));
}

/* A loop over a block of a long sum starts where the block does, and is cut short in the last. */
static int64_t most_trips(Context *cx, const Stmt *loop)
{
    if (loop->loop.first->kind == EXPR_LITERAL)
        return trips_of(loop);
    Copier first_block = {.cx = cx};
    expr_visit(loop->loop.first, set_to_zero, &first_block);
    return copier_expr(&first_block, loop->loop.last)->range.high;
}

/* The loop with the most trips, the innermost of equals, among `loop` and those inside it. */
static const Stmt *longest_loop(Context *cx, const Stmt *loop)
{
    const Stmt *inner = loop->body.first;
    while (inner && inner->kind != STMT_FOR)
        inner = inner->next;
    inner = inner ? longest_loop(cx, inner) : loop;
    return most_trips(cx, inner) >= most_trips(cx, loop) ? inner : loop;
}

/* The outer loop of a long float reduction, which the lanes of a warp can share, or NULL. */
static const Stmt *reduction_to_share(Context *cx, const Layer *layer, const Stmt *stmt,
                                      int64_t positions)
{
    while (stmt && stmt->kind == STMT_DECLARE)
        stmt = stmt->next;
    if (strcmp(layer->kernel, "loops:reduce") != 0 || positions > MAX_RESULTS_FOR_WARPS || !stmt ||
        stmt->kind != STMT_FOR || most_trips(cx, longest_loop(cx, stmt)) < WARP_LANES ||
        !accumulation_in(stmt))
        return NULL;
    const Expr *value = accumulation_in(stmt)->set.value;
    bool fits = value->kind == EXPR_APPLY && value->dtype == DTYPE_FLOAT32 &&
                value->apply.operands[0] == accumulation_in(stmt)->set.place;
    return fits && warp_can_combine(value->apply.op) ? stmt : NULL;
}

static void add_kernel(Context *cx, PlainKernels *kernels, const Layer *layer, const Stmt *first,
                       const Stmt *end)
{
    PlainKernel kernel = {.positions = 1};
    while (first && first->next == end && is_parallel(cx, layer, first) &&
           kernel.positions * trips_of(first) <= MAX_ELEMENTS) {
        list_push(cx, &kernel.nest, first);
        kernel.positions *= trips_of(first);
        first = first->body.first;
        end = NULL;
    }
    kernel.first = first;
    kernel.end = end;
    kernel.shared = end ? NULL : reduction_to_share(cx, layer, first, kernel.positions);
    kernel.divided = kernel.shared ? longest_loop(cx, kernel.shared) : NULL;
    if (kernel.positions)
        list_push(cx, kernels, kernel);
}

PlainKernels threads_divide(Context *cx, const Layer *layer)
{
    PlainKernels kernels = {0};
    const Stmt *stmt = layer->loops.first;
    for (; stmt && stmt->kind != STMT_DECLARE && stmt->kind != STMT_CALL; stmt = stmt->next)
        if (stmt->kind != STMT_ALLOCATE && stmt->kind != STMT_ASSERT)
            add_kernel(cx, &kernels, layer, stmt, stmt->next);
    if (stmt)
        add_kernel(cx, &kernels, layer, stmt, NULL);
    return kernels;
}
