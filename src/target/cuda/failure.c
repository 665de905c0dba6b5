/* How a run reports a check that fails. Its work is queued before any of it is done, so it cannot
 * stop: it goes on safely to its end, and leaves a flag in the arena. */
#include <inttypes.h>

#include "loop/index.h"
#include "plan/layer/failure.h"
#include "target/cuda/emitter.h"
#include "target/macros.h"

/* "if (!condition && !flag) flag = number". The flag becomes a variable, because a store to one
 * element of a tensor would keep the loops around it from being divided among threads. */
static Stmt flag_raising(Context *cx, const Stmt *assertion)
{
    const Stmt *record = assertion_record(assertion);
    const char *name = format(cx, "flag(%s)", record->set.place->load.buffer->name);
    Expr *flag = expr_variable(cx, name, DTYPE_INT32, dtype_range(DTYPE_INT32));
    Expr *holds = assertion->condition;
    Stmt fails = {STMT_IF, .condition = expr_not(cx, holds)};
    Stmt *first = block_append(cx, &fails.body,
                               (Stmt){STMT_IF, .condition = expr_with(cx, SCALAR_EQUAL, flag, 0)});
    block_append(cx, &first->body, (Stmt){STMT_ASSIGN, .set = {flag, record->set.value}});
    return fails;
}

static Block without_assertions(Context *cx, const Block *block)
{
    Block copy = {0};
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next) {
        Stmt plain = stmt->kind == STMT_ASSERT ? flag_raising(cx, stmt) : *stmt;
        if (stmt->kind != STMT_ASSERT)
            plain.body = without_assertions(cx, &stmt->body);
        plain.next = NULL;
        block_append(cx, &copy, plain);
    }
    return copy;
}

const Layer *layer_raising_flag(Emitter *emitter, const Layer *layer)
{
    if (!layer->check_count)
        return layer;
    emitter_need_file(emitter, "cuda/failure.h");
    Layer *copy = duplicate(emitter->cx, layer, sizeof *layer);
    copy->loops = without_assertions(emitter->cx, &layer->loops);
    return copy;
}

void print_flag_clearing(Printer *p, const Plan *plan)
{
    if (plan->failure)
        print_line(p,
                   "INGOT_TRY(cudaMemsetAsync(memory + %" PRId64
                   ", 0, 4, stream)); /* the flag of a failed check */",
                   plan->failure->offset);
}

void print_flag_declarations(Printer *p, const char *name)
{
    print_line(
        p, "\n/* A run whose data fails a check still ends, with meaningless outputs and state.\n"
           " * Call this after it, on the same stream: once that is synchronised, `*flag` is 0\n"
           " * unless the run failed. `flag` is host memory; if that is pinned, the call does not\n"
           " * wait, and can be captured in a graph. */");
    print_line(p, "int %s_read_flag(const void *arena, int32_t *flag, " STREAM_PARAMETER ");",
               name);
    print_line(p, "/* What a flag means: 0 or a status above, and \"\" or the layer and the "
                  "cause. */");
    print_line(p, "int %s_status(int32_t flag);", name);
    print_line(p, "const char *%s_failure(int32_t flag);", name);
}

static void print_read_flag(Printer *p, const Plan *plan, const char *name)
{
    print_line(p, "\nint %s_read_flag(const void *arena, int32_t *flag, " STREAM_PARAMETER ")\n{",
               name);
    p->indent = 4;
    if (plan->failure) {
        print_line(p, "return cudaMemcpyAsync(flag, (const char *)arena + %" PRId64 ", 4,",
                   plan->failure->offset);
        print_line(p, "                       cudaMemcpyDeviceToHost, stream);");
    } else {
        print_line(p, "(void)arena, (void)stream; /* no data can make this model fail */");
        print_line(p, "*flag = 0;");
        print_line(p, "return 0;");
    }
    print_close(p);
}

static void print_status(Printer *p, const Plan *plan, const char *name)
{
    const char *upper = upper_case(p->cx, name);
    print_line(p, "\nint %s_status([[maybe_unused]] int32_t flag)\n{", name);
    p->indent = 4;
    if (plan->failure) {
        print_open(p, "switch (flag)");
        for (int i = 0; i < plan->checks.count; i++)
            print_line(p, "case %d: return %s;", i + 1,
                       status_name(p->cx, upper, plan->checks.items[i].of_index));
        print_close(p);
    }
    print_line(p, "return 0;");
    print_close(p);
}

void print_flag_functions(Printer *p, const Plan *plan, const char *name)
{
    print_read_flag(p, plan, name);
    print_status(p, plan, name);
    print_line(p, "\nconst char *%s_failure([[maybe_unused]] int32_t flag)\n{", name);
    p->indent = 4;
    if (plan->failure)
        print_failure_texts(p, plan, "flag");
    print_line(p, "return \"\";");
    print_close(p);
}
