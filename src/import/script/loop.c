/* The kinds of `for`. */
#include <string.h>

#include "base/integer.h"
#include "import/script/translator.h"
#include "loop/index.h"

typedef struct {
    Item first, last;
    int64_t step;
} Bounds;

static Bounds bounds_of(Translator *t, const Arguments *given)
{
    const Item *items = arguments_match(t, given, "begin end step ", 1);
    if (items[1].kind == ITEM_NONE)
        return (Bounds){item_integer(t->cx, 0, given->at), items[0], 1};
    int64_t step = items[2].kind == ITEM_NONE ? 1 : known_integer(t, items[2], "a loop's step");
    if (!step || step != clamped(step, -INT32_MAX, INT32_MAX))
        refuse(t, items[2].at, "a loop's step must be an int32 other than 0");
    return (Bounds){items[0], items[1], step};
}

void execute_loop_body(Translator *t, const Syntax *loop, Item counter)
{
    extent_open(t);
    name_counter(t, loop, counter);
    execute_statement(t, loop->parts.items[1]);
    extent_close(t);
}

static void expand_loop(Translator *t, const Syntax *loop, Bounds bounds)
{
    int64_t first = known_integer(t, bounds.first, "the start of a const_range");
    int64_t last = known_integer(t, bounds.last, "the end of a const_range");
    first = clamped(first, INT32_MIN, INT32_MAX);
    for (int64_t i = first; (bounds.step > 0 ? i < last : i > last) && !t->frame->returned;
         i += bounds.step)
        execute_loop_body(t, loop, item_integer(t->cx, i, loop->at));
}

/* Python evaluates a loop's bounds once, and C on every trip. */
static Expr *steady(Translator *t, const Block *body, Expr *bound)
{
    return block_changes(body, bound) ? emit_variable(t, "bound", bound) : bound;
}

static void build_loop(Translator *t, const Syntax *loop, Bounds bounds, Stmt stmt)
{
    Context *cx = t->cx;
    Expr *first = item_index(t, bounds.first), *last = item_index(t, bounds.last), *origin = NULL;
    if (bounds.step != 1) {
        origin = first->kind == EXPR_LITERAL ? first : emit_variable(t, "start", first);
        int64_t stride = bounds.step > 0 ? bounds.step : -bounds.step;
        Expr *ends[] = {expr_cast(cx, origin, DTYPE_INT64), expr_cast(cx, last, DTYPE_INT64)};
        Expr *span = expr_binary(cx, SCALAR_SUBTRACT, ends[bounds.step > 0], ends[bounds.step < 0]);
        span = expr_with(cx, SCALAR_DIVIDE, expr_with(cx, SCALAR_ADD, span, stride - 1), stride);
        first = index_literal(cx, 0);
        last = item_index(t, item_number(span, loop->at));
    }
    if (first->range.low >= last->range.high)
        return;
    Range range = {first->range.low, last->range.high - 1};
    Expr *counter = expr_variable(cx, loop->text, DTYPE_INT32, range), *value = counter;
    if (origin)
        value = expr_binary(cx, SCALAR_ADD, origin,
                            expr_with(cx, SCALAR_MULTIPLY, counter, bounds.step));
    names_prepare(t, loop);
    level_open(t, loop->at);
    execute_loop_body(t, loop, item_number(value, loop->at));
    stmt.kind = STMT_FOR;
    stmt.body = level_close(t);
    stmt.loop.counter = counter;
    stmt.loop.first = first;
    stmt.loop.last = steady(t, &stmt.body, last);
    if (stmt.loop.mode == LOOP_VECTOR || stmt.loop.mode == LOOP_PARALLEL)
        check_independent(t, &stmt, loop->parts.items[0]);
    emit_statement(t, stmt);
}

static void bind_loop(Translator *t, const Syntax *loop, const Arguments *given)
{
    const Item *items = arguments_match(t, given, "axis extent ", 2);
    Stmt stmt = {.text = known_text(t, items[0], "a thread axis")};
    build_loop(t, loop, (Bounds){item_integer(t->cx, 0, loop->at), items[1], 1}, stmt);
}

void execute_loop(Translator *t, const Syntax *loop)
{
    static const char *const modes[] = {[LOOP_SERIAL] = "range",
                                        [LOOP_VECTOR] = "vectorize",
                                        [LOOP_UNROLLED] = "unroll",
                                        [LOOP_PARALLEL] = "parallel"};
    const Syntax *call = loop->parts.items[0];
    const char *kind = called_name(call);
    Arguments given = kind[0] ? call_arguments(t, call) : (Arguments){0};
    for (int mode = 0; mode < COUNT(modes); mode++)
        if (strcmp(kind, modes[mode]) == 0) {
            build_loop(t, loop, bounds_of(t, &given), (Stmt){.loop.mode = (LoopMode)mode});
            return;
        }
    if (strcmp(kind, "const_range") == 0)
        expand_loop(t, loop, bounds_of(t, &given));
    else if (strcmp(kind, "bind") == 0)
        bind_loop(t, loop, &given);
    else if (strcmp(kind, "repeat") == 0)
        execute_repeat(t, loop, &given);
    else
        refuse(t, call->at,
               "a script cannot loop over this\n"
               "  help: use range, unroll, vectorize, parallel, const_range, bind or repeat");
}
