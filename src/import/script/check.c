/* Refuses what is provably wrong in a script: an index out of range, a variable out of scope, or
 * memory that is read before anything writes it. */
#include <inttypes.h>

#include "import/script/translator.h"
#include "loop/copy.h"

static const char *place_of(const Translator *t, const Expr *load)
{
    const char *at = table_get(&t->places, &load, sizeof load);
    return at ? at : tensor_notes(script_tensor_of(load->load.buffer))->at;
}

static void check_axis(Copier *copier, const Expr *load, int axis, Expr *index)
{
    Translator *t = copier->owner;
    const Buffer *buffer = load->load.buffer;
    Range range = facts_range(&copier->facts, index);
    int64_t size = size_bound(buffer->type.dims[axis]);
    if (range.low > range.high || (range.low >= 0 && range.high < size))
        return;
    bool always = range.high < 0 || range.low >= size || !size;
    if (!always && !facts_reach_both_ends(&copier->facts, index))
        return;
    refuse(t, place_of(t, load),
           "the index %s %" PRId64 " along axis %d of '%s', which is %s\n  help: %s",
           range.low == range.high ? "is" : "reaches", range.low < 0 ? range.low : range.high, axis,
           printable(t->cx, buffer->name), type_text(t->cx, buffer->type),
           range.low < 0 ? "an index cannot be negative; count from the axis's size"
                         : "keep the index below the size of its axis");
}

static Expr *checked_access(Copier *copier, const Expr *load, Index at)
{
    Translator *t = copier->owner;
    for (int axis = 0; axis < at.rank; axis++)
        check_axis(copier, load, axis, at.at[axis]);
    Expr *copy = expr_load(t->cx, load->load.buffer, at);
    table_put(t->cx, &t->places, &copy, sizeof copy, (void *)place_of(t, load));
    return copy;
}

typedef struct {
    Translator *t;
    Table visible;
} Scoping;

/* A name is checked when it is read, but a tuple or a result can carry a variable further. */
static void check_visible(const Expr *expr, void *data)
{
    const Scoping *scoping = data;
    Translator *t = scoping->t;
    const char *at = table_get(&t->places, &expr, sizeof expr);
    if (expr->kind == EXPR_VARIABLE && !expr->symbol &&
        !table_get(&scoping->visible, &expr, sizeof expr))
        refuse(t, at ? at : t->at,
               "this value is used after the condition or layer that computes it\n"
               "  help: keep it in a variable from before the condition, or in a tensor");
}

static void set_visible(Scoping *scoping, const Stmt *stmt, bool visible)
{
    const Expr *variable = stmt->kind == STMT_DECLARE ? stmt->set.place
                           : stmt->kind == STMT_CALL  ? stmt->call.result
                           : stmt->kind == STMT_FOR   ? stmt->loop.counter
                                                      : NULL;
    table_put(scoping->t->cx, &scoping->visible, &variable, sizeof variable,
              visible ? scoping : NULL);
}

static void check_scopes(Scoping *scoping, const Block *block)
{
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next) {
        stmt_visit(stmt, check_visible, scoping);
        set_visible(scoping, stmt, true);
        check_scopes(scoping, &stmt->body);
    }
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next)
        set_visible(scoping, stmt, false);
}

Block check_layer(Translator *t, const Block *block)
{
    check_scopes(&(Scoping){.t = t}, block);
    return block_settled(t->cx, *block, t, checked_access);
}

/* What the steps so far have done with a tensor. */
typedef struct {
    bool written;
    int first_step, last_step;
} History;

typedef struct {
    Translator *t;
    History *histories; /* by tensor id */
} Audit;

static _Noreturn void refuse_unwritten(Translator *t, const char *at, const ScriptTensor *tensor,
                                       const char *use)
{
    refuse(t, at,
           "'%s' is %s before anything writes it\n"
           "  help: a new tensor does not start at zero; give its elements a value first",
           printable(t->cx, tensor->buffer.name), use);
}

static bool is_unwritten(const Audit *audit, const ScriptTensor *tensor)
{
    return tensor->role == SCRIPT_WORKING && type_count(tensor->buffer.type) &&
           !audit->histories[tensor->id].written;
}

static void check_read(const Expr *expr, void *data)
{
    const Audit *audit = data;
    if (expr->kind == EXPR_LOAD && is_unwritten(audit, script_tensor_of(expr->load.buffer)))
        refuse_unwritten(audit->t, place_of(audit->t, expr), script_tensor_of(expr->load.buffer),
                         "read");
}

/* A read under a condition, or in a loop that may be empty, could follow a later line's write. */
static void check_reads(Audit *audit, const Block *block, bool certain)
{
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next) {
        if (certain && (stmt->kind == STMT_DECLARE || stmt->kind == STMT_ASSIGN))
            expr_visit(stmt->set.value, check_read, audit);
        if (certain && stmt->kind == STMT_IF)
            expr_visit(stmt->condition, check_read, audit);
        if (stmt->kind == STMT_ASSIGN && stmt->set.place->kind == EXPR_LOAD)
            audit->histories[script_tensor_of(stmt->set.place->load.buffer)->id].written = true;
        check_reads(audit, &stmt->body,
                    certain && stmt->kind == STMT_FOR &&
                        stmt->loop.first->range.high < stmt->loop.last->range.low);
    }
}

static void note_use(Audit *audit, const ScriptTensor *tensor, int step)
{
    if (is_unwritten(audit, tensor))
        refuse_unwritten(audit->t, tensor_notes(tensor)->at, tensor,
                         step < audit->t->script->steps.count ? "read" : "returned");
    History *history = &audit->histories[tensor->id];
    history->first_step = history->first_step < 0 ? step : history->first_step;
    history->last_step = step;
}

/* The planner keeps a tensor from trip to trip only if something outside the loop uses it. */
static void check_repeat(const Audit *audit, int begin)
{
    const Script *script = audit->t->script;
    int end = begin + 1;
    while (script->steps.items[end]->counter != script->steps.items[begin]->counter)
        end++;
    for (int id = 0; id < script->tensors.count; id++) {
        const TensorNotes *notes = tensor_notes(script->tensors.items[id]);
        const History *history = &audit->histories[id];
        if (notes->tensor.role == SCRIPT_WORKING && notes->declared_step < begin &&
            history->first_step > begin && history->last_step < end)
            refuse(audit->t, notes->at,
                   "'%s' is used only inside a repeat\n"
                   "  help: allocate it there, or give it its first values before the repeat",
                   printable(audit->t->cx, notes->tensor.buffer.name));
    }
}

void check_script(Translator *t)
{
    const Script *script = t->script;
    Audit audit = {t, NEW_ARRAY(t->cx, History, script->tensors.count)};
    for (int id = 0; id < script->tensors.count; id++)
        audit.histories[id].first_step = -1;
    for (int i = 0; i < script->steps.count; i++) {
        const ScriptStep *step = script->steps.items[i];
        check_reads(&audit, &step->block, true);
        for (int j = 0; j < step->operands.count; j++)
            note_use(&audit, step->operands.items[j].tensor, i);
        if (step->scalar)
            note_use(&audit, step->scalar, i);
    }
    for (int i = 0; i < script->results.count; i++)
        note_use(&audit, script->results.items[i], script->steps.count);
    for (int i = 0; i < script->steps.count; i++)
        if (script->steps.items[i]->kind == SCRIPT_REPEAT)
            check_repeat(&audit, i);
}
