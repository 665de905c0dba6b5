#include <string.h>

#include "target/c/copies.h"
#include "target/c/loops.h"

static bool has_openmp_simd(const Isa *isa)
{
    for (const char *const *flag = isa->cflags; *flag; flag++)
        if (strcmp(*flag, "-fopenmp-simd") == 0)
            return true;
    return false;
}

static void print_hint(Printer *p, const char *macro)
{
    prelude_need_file(p->prelude, "loop_hints.h");
    print_line(p, "%s", macro);
}

static void print_parallel(Printer *p, int threads, const char *reduction)
{
    prelude_need_file(p->prelude, "thread_count.h");
    print_line(p, "#pragma omp parallel for num_threads(threads_up_to(%d)) schedule(static)%s",
               threads, reduction);
}

static void print_mode(Printer *p, const Stmt *stmt)
{
    const Expr *total = stmt->loop.total;
    const char *reduction = total ? format(p->cx, " reduction(+ : %s)", total->name) : "";
    bool tuned = has_openmp_simd(p->prelude->isa);
    switch (stmt->loop.mode) {
    case LOOP_SERIAL:
        break;
    case LOOP_VECTOR:
        if (tuned)
            print_line(p, "#pragma omp simd%s", reduction);
        else
            print_hint(p, "HINT_VECTORIZE");
        break;
    case LOOP_UNROLLED:
        if (tuned)
            print_line(p, "UNROLL");
        else
            print_hint(p, "HINT_UNROLL");
        break;
    case LOOP_PARALLEL:
        if (stmt->threads > 1)
            print_parallel(p, stmt->threads, reduction);
        else
            print_line(p, "/* parallel, but on one thread: see --threads */");
        break;
    }
}

/* OpenMP 2.0, which MSVC has, takes no declaration in the loop itself. */
static bool declares_counter_before(const Stmt *stmt)
{
    return stmt->kind == STMT_FOR && stmt->loop.mode == LOOP_PARALLEL && stmt->threads > 1;
}

static void print_loop(Printer *p, const Stmt *stmt)
{
    const char *counter = stmt->loop.counter->name;
    if (declares_counter_before(stmt)) {
        print_line(p, "{");
        p->indent += 4;
        print_line(p, "int %s;", counter);
    }
    print_mode(p, stmt);
    const char *first = c_expression(p, stmt->loop.first);
    const char *last = c_expression(p, stmt->loop.last);
    if (expr_is(stmt->loop.last, SCALAR_SELECT) || expr_is(stmt->loop.last, SCALAR_XOR))
        last = format(p->cx, "(%s)", last);
    print_open(p, "for (%s%s = %s; %s < %s; %s++)", declares_counter_before(stmt) ? "" : "int ",
               counter, first, counter, last, counter);
}

static void print_assignment(Printer *p, const Expr *place, const Expr *value)
{
    const char *target = c_expression(p, place);
    if (expr_is(value, SCALAR_ADD) && !value->may_wrap && value->apply.operands[0] == place)
        print_line(p, "%s += %s;", target, c_expression(p, value->apply.operands[1]));
    else
        print_line(p, "%s = %s;", target, c_expression(p, value));
}

/* Its body records the failure. */
static void print_assertion(Printer *p, const Stmt *stmt)
{
    print_open(p, "if (!(%s))", c_expression(p, stmt->condition));
    if (!stmt->of_index) {
        prelude_need_file(p->prelude, "assertion.h");
        print_line(p, "INGOT_ASSERT(0, %s);", c_string_literal(p->cx, stmt->text));
    }
    if (stmt->threads > 1)
        print_line(p, "#pragma omp critical");
}

/* The parentheses keep a macro of the same name from expanding. */
static void print_external_call(Printer *p, const Stmt *stmt)
{
    const Expr *result = stmt->call.result;
    Strings types = {0}, arguments = {0};
    for (int i = 0; i < stmt->call.count; i++) {
        list_push(p->cx, &types, c_type(stmt->call.arguments[i]->dtype));
        list_push(p->cx, &arguments, c_expression(p, stmt->call.arguments[i]));
    }
    if (!types.count)
        list_push(p->cx, &types, "void");
    const char *type = c_type(result->dtype);
    print_list(p, format(p->cx, "extern %s (%s)(", type, stmt->text), types, ");");
    print_list(p, format(p->cx, "%s %s = (%s)(", type, result->name, stmt->text), arguments, ");");
    print_line(p, "(void)%s;", result->name);
}

void print_block(Printer *p, const Block *block)
{
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next) {
        switch (stmt->kind) {
        case STMT_FOR:
            if (print_loop_as_copy(p, stmt))
                continue;
            print_loop(p, stmt);
            break;
        case STMT_IF:
            print_open(p, "if (%s)", c_expression(p, stmt->condition));
            if (stmt->guards_loads)
                print_hint(p, "KEEP_BRANCH");
            break;
        case STMT_DECLARE:
            print_line(p, "%s %s = %s;", c_type(stmt->set.place->dtype), stmt->set.place->name,
                       c_expression(p, stmt->set.value));
            continue;
        case STMT_ASSIGN:
            print_assignment(p, stmt->set.place, stmt->set.value);
            continue;
        case STMT_ASSERT:
            print_assertion(p, stmt);
            break;
        case STMT_CALL:
            print_external_call(p, stmt);
            continue;
        case STMT_ALLOCATE:
            continue;
        }
        print_block(p, &stmt->body);
        print_close(p);
        if (declares_counter_before(stmt))
            print_close(p);
    }
}
