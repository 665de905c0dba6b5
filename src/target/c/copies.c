#include "target/c/copies.h"

#include "loop/index.h"
#include "target/c/loops.h"

enum { WORD_BYTES = 4, IRREGULAR = INT32_MIN };

const char *c_copy_function(Printer *p)
{
    if (p->prelude->isa->core == CORE_NONE)
        return "memcpy";
    prelude_need_file(p->prelude, "cortex_m/copy.h");
    return "copy_memory";
}

/* How much an index grows when the counter grows by one. */
static int64_t step_of(Context *cx, const Expr *index, const Expr *counter)
{
    if (index->kind == EXPR_LOAD) {
        const Expr *place = index_in_buffer(cx, *index->load.index, index->load.buffer);
        return step_of(cx, place, counter) ? IRREGULAR : 0;
    }
    if (index->kind != EXPR_APPLY)
        return index == counter;
    Expr *const *operands = index->apply.operands;
    int64_t steps[MAX_SCALAR_ARITY] = {0};
    bool moves = false;
    for (int i = 0; i < scalar_arity(index->apply.op); i++) {
        steps[i] = step_of(cx, operands[i], counter);
        if (steps[i] == IRREGULAR)
            return IRREGULAR;
        moves |= steps[i] != 0;
    }
    if (!moves)
        return 0;
    if (index->may_wrap)
        return IRREGULAR;
    if (expr_is(index, SCALAR_ADD))
        return steps[0] + steps[1];
    if (expr_is(index, SCALAR_SUBTRACT))
        return steps[0] - steps[1];
    if (expr_is(index, SCALAR_MULTIPLY) && operands[1]->kind == EXPR_LITERAL)
        return steps[0] * operands[1]->value.integer;
    return IRREGULAR;
}

static bool steps_by(Context *cx, const Expr *load, const Expr *counter, int64_t step)
{
    return step_of(cx, index_in_buffer(cx, *load->load.index, load->load.buffer), counter) == step;
}

/* The element whose bytes a value is, or NULL. */
static const Expr *source_of(const Expr *value)
{
    while (expr_is(value, SCALAR_CAST) && dtype_is_8_bit(value->dtype) &&
           dtype_is_8_bit(value->apply.operands[0]->dtype))
        value = value->apply.operands[0];
    return value->kind == EXPR_LOAD ? value : NULL;
}

typedef struct {
    const Expr *to, *from;
    int64_t elements; /* in one trip of the loop */
} Copy;

static bool has_fixed_trips(const Stmt *loop)
{
    return loop->loop.first->kind == EXPR_LITERAL && loop->loop.last->kind == EXPR_LITERAL;
}

/* Of a nest of loops that copies one run; or else with no elements. */
static Copy copy_in(Context *cx, const Stmt *loop)
{
    const Stmt *only = loop->body.first;
    Copy copy = {0};
    if (!only || only->next)
        return copy;
    if (only->kind == STMT_ASSIGN && only->set.place->kind == EXPR_LOAD) {
        copy = (Copy){only->set.place, source_of(only->set.value), 1};
    } else if (only->kind == STMT_FOR && has_fixed_trips(only)) {
        copy = copy_in(cx, only);
        copy.elements *= only->loop.last->value.integer - only->loop.first->value.integer;
    }
    bool is_run = copy.elements > 0 && copy.from &&
                  copy.from->load.buffer != copy.to->load.buffer &&
                  steps_by(cx, copy.to, loop->loop.counter, copy.elements) &&
                  steps_by(cx, copy.from, loop->loop.counter, copy.elements);
    return is_run ? copy : (Copy){0};
}

bool print_loop_as_copy(Printer *p, const Stmt *loop)
{
    Copy copy = p->prelude->isa->core == CORE_NONE ? (Copy){0} : copy_in(p->cx, loop);
    if (!copy.elements || dtype_size(copy.to->dtype) >= WORD_BYTES)
        return false;
    Expr *first = loop->loop.first, *last = loop->loop.last;
    Expr *trips = expr_binary(p->cx, SCALAR_SUBTRACT, last, first);
    Expr *bytes = expr_with(p->cx, SCALAR_MULTIPLY, trips,
                            copy.elements * (int64_t)dtype_size(copy.to->dtype));
    if (trips->range.low > 0) {
        print_line(p, "{");
        p->indent += 4;
    } else {
        print_open(p, "if (%s)", c_expression(p, expr_binary(p->cx, SCALAR_LESS, first, last)));
    }
    for (const Stmt *nest = loop; nest->kind == STMT_FOR; nest = nest->body.first)
        print_line(p, "int %s = %s;", nest->loop.counter->name, c_expression(p, nest->loop.first));
    print_line(p, "%s(&%s, &%s, %s);", c_copy_function(p), c_expression(p, copy.to),
               c_expression(p, copy.from), c_expression(p, bytes));
    print_close(p);
    return true;
}
