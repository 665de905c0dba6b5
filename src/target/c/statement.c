#include "target/c/loops.h"

static void print_loop(Printer *p, const Stmt *stmt)
{
    const Expr *total = stmt->loop.total;
    if (stmt->loop.mode == LOOP_VECTOR)
        print_line(p, "#pragma omp simd%s",
                   total ? format(p->cx, " reduction(+ : %s)", total->name) : "");
    if (stmt->loop.mode == LOOP_UNROLLED)
        print_line(p, "UNROLL");
    const char *counter = stmt->loop.counter->name;
    const char *first = c_expression(p, stmt->loop.first);
    const char *last = c_expression(p, stmt->loop.last);
    print_open(p, "for (int %s = %s; %s < %s; %s++)", counter, first, counter, last, counter);
}

static void print_assignment(Printer *p, const Expr *place, const Expr *value)
{
    const char *target = c_expression(p, place);
    if (expr_is(value, SCALAR_ADD) && !value->may_wrap && value->apply.operands[0] == place)
        print_line(p, "%s += %s;", target, c_expression(p, value->apply.operands[1]));
    else
        print_line(p, "%s = %s;", target, c_expression(p, value));
}

void print_block(Printer *p, const Block *block)
{
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next) {
        switch (stmt->kind) {
        case STMT_FOR:
            print_loop(p, stmt);
            break;
        case STMT_IF:
            print_open(p, "if (%s)", c_expression(p, stmt->condition));
            break;
        case STMT_DECLARE:
            print_line(p, "%s %s = %s;", c_type(stmt->set.place->dtype), stmt->set.place->name,
                       c_expression(p, stmt->set.value));
            continue;
        case STMT_ASSIGN:
            print_assignment(p, stmt->set.place, stmt->set.value);
            continue;
        }
        print_block(p, &stmt->body);
        print_close(p);
    }
}
