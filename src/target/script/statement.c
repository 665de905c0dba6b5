#include "target/script/writer.h"

enum { INDENT = 4 };

void writer_line(Writer *w, const char *pattern, ...)
{
    text_print(&w->text, "%*s", INDENT * w->indent, "");
    va_list arguments;
    va_start(arguments, pattern);
    text_print_list(&w->text, pattern, arguments);
    va_end(arguments);
    text_add(&w->text, "\n");
}

void write_allocation(Writer *w, const Array *array)
{
    writer_line(w, "%s = allocate(%s%s%s)", array->buffer.name,
                python_shape_and_dtype(w, array->buffer.type, false), array->scope ? ", " : "",
                array->scope ? python_string(w->cx, array->scope) : "");
}

static void write_loop(Writer *w, const Stmt *stmt)
{
    static const char *const kinds[] = {[LOOP_SERIAL] = "range",
                                        [LOOP_VECTOR] = "vectorize",
                                        [LOOP_UNROLLED] = "unroll",
                                        [LOOP_PARALLEL] = "parallel"};
    const char *bounds = python_expression(w, stmt->loop.last);
    if (stmt->text)
        bounds = format(w->cx, "%s, %s", python_string(w->cx, stmt->text), bounds);
    else if (!expr_is_integer(stmt->loop.first, 0))
        bounds = format(w->cx, "%s, %s", python_expression(w, stmt->loop.first), bounds);
    int scope = w->scoped.count;
    table_put(w->cx, &w->counters, &stmt->loop.counter, sizeof(Expr *), w);
    writer_line(w, "for %s in %s(%s):", writer_declare(w, stmt->loop.counter),
                stmt->text ? "bind" : kinds[stmt->loop.mode], bounds);
    write_body(w, &stmt->body);
    writer_close_scope(w, scope);
}

static bool is_one_branch(const Block *block)
{
    const Stmt *first = block->first;
    return first->kind == STMT_IF && (!first->next || (stmt_has_else(first) && !first->next->next));
}

/* Returns the last statement that it has written. */
static const Stmt *write_branch(Writer *w, const char *keyword, const Stmt *stmt)
{
    writer_line(w, "%s %s:", keyword, python_expression(w, stmt->condition));
    write_body(w, &stmt->body);
    if (!stmt_has_else(stmt))
        return stmt;
    const Block *otherwise = &stmt->next->body;
    if (is_one_branch(otherwise)) {
        write_branch(w, "elif", otherwise->first);
    } else {
        writer_line(w, "else:");
        write_body(w, otherwise);
    }
    return stmt->next;
}

static void write_assignment(Writer *w, const Expr *place, const Expr *value)
{
    const char *target = python_expression(w, place);
    if (expr_is(value, SCALAR_ADD) && expr_equal(value->apply.operands[0], place))
        writer_line(w, "%s += %s", target, python_expression(w, value->apply.operands[1]));
    else if (place->kind == EXPR_LOAD)
        writer_line(w, "%s = %s", target, python_expression(w, value));
    else
        writer_line(w, "%s = %s", target, python_typed(w, value));
}

static void write_external_call(Writer *w, const Stmt *stmt)
{
    Text arguments = text_new(w->cx);
    for (int i = 0; i < stmt->call.count; i++)
        text_print(&arguments, ", %s", python_expression(w, stmt->call.arguments[i]));
    writer_line(w, "%s = call_extern(\"%s\", \"%s\"%s)", writer_declare(w, stmt->call.result),
                dtype_name(stmt->call.result->dtype), stmt->text, text_string(&arguments));
}

void write_body(Writer *w, const Block *block)
{
    w->indent++;
    if (!block->first)
        writer_line(w, "pass");
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next)
        switch (stmt->kind) {
        case STMT_FOR:
            write_loop(w, stmt);
            break;
        case STMT_IF:
            stmt = write_branch(w, "if", stmt);
            break;
        case STMT_DECLARE:
            writer_line(w, "%s = %s", writer_declare(w, stmt->set.place),
                        python_typed(w, stmt->set.value));
            break;
        case STMT_ASSIGN:
            write_assignment(w, stmt->set.place, stmt->set.value);
            break;
        case STMT_ALLOCATE:
            write_allocation(w, (const Array *)stmt->buffer);
            break;
        case STMT_ASSERT:
            writer_line(w, "assert %s, %s", python_expression(w, stmt->condition),
                        python_string(w->cx, stmt->text));
            break;
        case STMT_CALL:
            write_external_call(w, stmt);
            break;
        }
    w->indent--;
}
