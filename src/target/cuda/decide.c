#include "target/cuda/decide.h"

#include "loop/index.h"
#include "plan/layer/failure.h"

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

static PlainLayer plain_layer(Context *cx, const Layer *layer)
{
    Layer *copy = duplicate(cx, layer, sizeof *layer);
    if (layer->check_count)
        copy->loops = without_assertions(cx, &layer->loops);
    return (PlainLayer){copy, threads_divide(cx, copy)};
}

/* Never empty, so that it is an array in C++ and an allocation on the GPU. */
static Weights lay_out_weights(Context *cx, const Plan *plan, const char *name)
{
    Weights weights = weights_lay_out(cx, plan, name);
    if (!weights.bytes) {
        size_t bytes = (size_t)(weights.bytes = plan->alignment);
        list_push(cx, &weights.file.parts, (Bytes){allocate(cx, 1, bytes), bytes});
    }
    return weights;
}

void cuda_decide(Context *cx, Plan *plan, const EmitOptions *options)
{
    PlainLayer *plain = NEW_ARRAY(cx, PlainLayer, plan->layers.count);
    for (int i = 0; i < plan->layers.count; i++)
        if (!plan->layers.items[i]->call)
            plain[i] = plain_layer(cx, plan->layers.items[i]);
    GpuDesign *design = NEW(cx, GpuDesign);
    *design = (GpuDesign){lay_out_weights(cx, plan, options->name), plain};
    plan->design = design;
    plan->constant_bytes = design->weights.bytes;
}
