#include "plan/layer/failure.h"

#include "loop/index.h"

typedef struct {
    Planner *planner;
    Layer *layer;
    Expr *failure;
    bool of_index;
} Recorder;

static void record(Stmt *stmt, void *data)
{
    const Recorder *recorder = data;
    if (stmt->kind != STMT_ASSERT || stmt->of_index != recorder->of_index)
        return;
    Context *cx = recorder->planner->cx;
    Plan *plan = recorder->planner->plan;
    list_push(cx, &plan->checks,
              (Check){recorder->layer, stmt->text,
                      .kind = stmt->of_index ? CHECK_INDEX : CHECK_ASSERTION});
    recorder->layer->check_count++;
    Expr *is_first = expr_with(cx, SCALAR_EQUAL, recorder->failure, 0);
    Stmt *first = block_append(cx, &stmt->body, (Stmt){STMT_IF, .condition = is_first});
    Expr *number = index_literal(cx, plan->checks.count);
    block_append(cx, &first->body, (Stmt){STMT_ASSIGN, .set = {recorder->failure, number}});
}

const Stmt *assertion_record(const Stmt *assertion)
{
    return assertion->body.first->body.first;
}

static void add_failure_argument(LayerBuilder *builder, const Buffer *failure, int later_arguments)
{
    Plan *plan = builder->planner->plan;
    if (!plan->failure)
        plan->failure = planner_allocate(builder->planner, failure->type).storage;
    Location location = {plan->failure, failure->layout};
    int last = layer_argument(builder, failure->name, failure->type, location, USE_ACTIVATION);
    Argument *arguments = builder->layer->arguments.items, added = arguments[last];
    added.written = true;
    for (int i = last; i > last - later_arguments; i--)
        arguments[i] = arguments[i - 1];
    arguments[last - later_arguments] = added;
}

void layer_add_checks(LayerBuilder *builder, int later_arguments)
{
    Planner *planner = builder->planner;
    Layer *layer = builder->layer;
    if (planner->options->target->stops_at_assertions)
        return;
    Buffer *failure = buffer_new(planner->cx, "failure", TYPE(DTYPE_INT32, 1));
    Index first = {1, {index_literal(planner->cx, 0)}};
    Recorder recorder = {planner, layer, expr_load(planner->cx, failure, first), true};
    layer->first_check = planner->plan->checks.count;
    block_walk(&layer->loops, record, &recorder);
    recorder.of_index = false;
    block_walk(&layer->loops, record, &recorder);
    if (layer->check_count)
        add_failure_argument(builder, failure, later_arguments);
}

const char *check_text(Context *cx, const Check *check)
{
    const Origin *origin = check_origin(cx, check);
    const char *cause = printable(cx, check->cause);
    return origin ? format(cx, "%s: %s", origin_text(cx, origin), cause) : cause;
}
