#include "plan/layer/script.h"

#include <ctype.h>
#include <inttypes.h>

#include "loop/copy.h"
#include "loop/index.h"
#include "op/script.h"
#include "plan/layer/failure.h"

typedef struct {
    Planner *planner;
    const Node *node;
    Location *locations; /* by tensor id; filled in as they are needed */
} Placing;

/* A script's layer on its way to code that is safe to run. */
typedef struct {
    Context *cx;
    Table names;
    int threads;
    Expr *thread;         /* which of them this is */
    Table private_arrays; /* the buffers that each thread has a copy of */
} Hardening;

static Location locate(Placing *placing, const ScriptTensor *tensor)
{
    Location *location = &placing->locations[tensor->id];
    if (tensor->role == SCRIPT_INPUT)
        return planner_locate(placing->planner, placing->node->in[tensor->input]);
    if (location->storage)
        return *location;
    *location = planner_allocate(placing->planner, tensor->buffer.type);
    if (tensor->role == SCRIPT_CONSTANT || tensor->role == SCRIPT_STATE) {
        location->storage->space = tensor->role == SCRIPT_STATE ? SPACE_STATE : SPACE_CONSTANT;
        location->storage->data = tensor->data;
        location->storage->role = "constant";
    }
    return *location;
}

/* No keyword, macro or function that generated code knows ends in an underscore. */
static const char *safe_name(Hardening *hardening, const char *name)
{
    Context *cx = hardening->cx;
    const char *stem = identifier_characters(cx, name);
    stem = isalpha((unsigned char)stem[0]) ? stem : format(cx, "v%s", stem);
    const char *safe = format(cx, "%s_", stem);
    int *uses = table_get_named(&hardening->names, safe);
    while (table_get_named(&hardening->names, safe))
        safe = format(cx, "%s_%d_", stem, ++*uses + 1);
    table_put_named(cx, &hardening->names, safe, NEW(cx, int));
    return safe;
}

static const char *rename_variable(Copier *copier, const char *name)
{
    return safe_name(copier->owner, name);
}

static bool is_private(const Hardening *hardening, const Buffer *buffer)
{
    return table_get(&hardening->private_arrays, &buffer, sizeof buffer);
}

static void add_index_check(Copier *copier, const Buffer *buffer, Expr *index, int axis)
{
    Context *cx = copier->cx;
    int64_t last = buffer->type.dims[axis] - 1;
    Expr *inside = expr_within(cx, index, 0, last);
    const char *cause = format(cx, "an index of '%s' is outside 0 to %" PRId64, buffer->name, last);
    const Stmt *before = copier->block->last;
    if (!before || before->kind != STMT_ASSERT || !expr_equal(before->condition, inside))
        block_append(cx, copier->block,
                     (Stmt){STMT_ASSERT, .text = cause, .of_index = true, .condition = inside});
}

/* An index is checked, and held inside its axis, unless the statements around it show that it is
 * there. */
static Expr *safe_access(Copier *copier, const Expr *load, Index at)
{
    const Hardening *hardening = copier->owner;
    const Buffer *written = load->load.buffer;
    Context *cx = copier->cx;
    for (int axis = 0; axis < at.rank; axis++) {
        Range range = facts_range(&copier->facts, at.at[axis]);
        if (range.low < 0 || range.high >= written->type.dims[axis])
            add_index_check(copier, written, at.at[axis], axis);
        if (range.high >= written->type.dims[axis])
            at.at[axis] = expr_with(cx, SCALAR_MINIMUM, at.at[axis], written->type.dims[axis] - 1);
        if (range.low < 0)
            at.at[axis] = expr_with(cx, SCALAR_MAXIMUM, at.at[axis], 0);
    }
    if (is_private(hardening, written))
        at = (Index){2, {hardening->thread, index_flatten(cx, at, written->layout)}};
    return expr_load(cx, copier_buffer(copier, written), at);
}

static void note_private(Stmt *stmt, void *data)
{
    Hardening *hardening = data;
    if (stmt->kind == STMT_ALLOCATE)
        table_put(hardening->cx, &hardening->private_arrays, &stmt->buffer, sizeof(Buffer *), data);
}

static void find_private(Stmt *stmt, void *data)
{
    const Hardening *hardening = data;
    if (stmt->kind == STMT_FOR && stmt->loop.mode == LOOP_PARALLEL && hardening->threads > 1)
        block_walk(&stmt->body, note_private, data);
}

/* Only the outermost parallel loop gets threads, and vector lanes share no buffer, call or
 * assertion. */
static void settle_modes(const Hardening *hardening, Block *block, bool may_fork)
{
    for (Stmt *stmt = block->first; stmt; stmt = stmt->next) {
        bool allocates = block_has_kind(&stmt->body, STMT_ALLOCATE);
        bool shares = allocates || block_has_kind(&stmt->body, STMT_CALL);
        bool stays_scalar = shares || block_has_kind(&stmt->body, STMT_ASSERT);
        LoopMode mode = stmt->kind == STMT_FOR ? stmt->loop.mode : LOOP_SERIAL;
        if (mode != LOOP_SERIAL && shares)
            stmt->loop.independent = false;
        if (mode == LOOP_PARALLEL ? !may_fork : mode == LOOP_VECTOR && stays_scalar)
            mode = stmt->loop.mode = LOOP_SERIAL;
        bool is_shared = mode == LOOP_PARALLEL || (stmt->kind == STMT_ASSERT && !may_fork);
        stmt->threads = is_shared ? hardening->threads : 0;
        if (stmt->threads > 1 && allocates)
            block_prepend(hardening->cx, &stmt->body,
                          (Stmt){.kind = STMT_CALL,
                                 .text = "omp_get_thread_num",
                                 .call = {.result = hardening->thread}});
        settle_modes(hardening, &stmt->body,
                     may_fork && mode != LOOP_PARALLEL && mode != LOOP_VECTOR);
    }
}

static void mark_guard(Stmt *stmt, void *unused)
{
    (void)unused;
    stmt->guards_loads = stmt->kind == STMT_IF && block_has_load(&stmt->body);
}

static bool is_multiply_add(const Stmt *stmt)
{
    const Expr *sum = stmt->kind == STMT_ASSIGN ? stmt->set.value : NULL;
    return sum && expr_is(sum, SCALAR_ADD) && expr_equal(sum->apply.operands[0], stmt->set.place) &&
           expr_is(sum->apply.operands[1], SCALAR_MULTIPLY);
}

/* A loop whose length depends on data counts once. */
static double count_macs(const Block *block)
{
    double macs = 0;
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next) {
        Range range = stmt->kind == STMT_FOR ? stmt->loop.counter->range : (Range){0, 0};
        int64_t trips = range.high - range.low + 1;
        macs += is_multiply_add(stmt) +
                (trips < INT32_MAX ? (double)trips : 1) * count_macs(&stmt->body);
    }
    return macs;
}

static void add_argument(LayerBuilder *builder, const Buffer *buffer, Location location,
                         bool written)
{
    Use use = location.storage->space == SPACE_CONSTANT ? USE_WEIGHTS : USE_ACTIVATION;
    int position = layer_argument(builder, buffer->name, buffer->type, location, use);
    builder->layer->arguments.items[position].written = written;
}

static void add_operand(Placing *placing, LayerBuilder *builder, Copier *copier,
                        ScriptOperand operand)
{
    Hardening *hardening = copier->owner;
    const Buffer *written = &operand.tensor->buffer;
    Buffer *buffer = buffer_new(copier->cx, safe_name(hardening, written->name), written->type);
    Location location;
    if (is_private(hardening, written)) {
        int64_t dims[] = {hardening->threads, type_count(written->type)};
        buffer->type =
            type_checked(copier->cx, placing->node->origin, written->type.dtype, COUNT(dims), dims);
        buffer->layout = layout_dense(NULL, buffer->type);
        location = planner_allocate(placing->planner, buffer->type);
    } else {
        location = locate(placing, operand.tensor);
    }
    copier_replace(copier, written, buffer);
    add_argument(builder, buffer, location, operand.written);
    builder->layer->type = written->type;
}

static void add_script_layer(Placing *placing, const ScriptStep *step)
{
    Planner *planner = placing->planner;
    Context *cx = planner->cx;
    Layer *layer = NEW(cx, Layer);
    *layer = (Layer){.name = step->name,
                     .device = planner->options->target->device,
                     .operators = step->operators,
                     .kernel = "loops:script",
                     .script = step,
                     .macs = value_of_real(DTYPE_INT64, count_macs(&step->block)).integer,
                     .rows = 1,
                     .band = 1,
                     .threads = 1,
                     .row_unit = 1,
                     .overwritable = -1};
    LayerBuilder builder = {.planner = planner, .layer = layer};
    Hardening hardening = {.cx = cx, .threads = planner->plan->threads};
    hardening.thread = expr_variable(cx, "thread", DTYPE_INT32, (Range){0, hardening.threads - 1});
    block_walk(&step->block, find_private, &hardening);
    Copier copier = {cx, &hardening, safe_access, .rename = rename_variable};
    for (int i = 0; i < step->operands.count; i++)
        add_operand(placing, &builder, &copier, step->operands.items[i]);
    if (!step->operands.count || !step->operands.items[step->operands.count - 1].written) {
        layer->type = TYPE(DTYPE_UINT8, 0); /* every layer has a result */
        add_argument(&builder, buffer_new(cx, "output", layer->type),
                     planner_allocate(planner, layer->type), true);
    }
    layer->loops = block_copy(&copier, &step->block);
    block_prune(cx, &layer->loops);
    settle_modes(&hardening, &layer->loops, true);
    block_walk(&layer->loops, mark_guard, NULL);
    layer_add_checks(&builder, 1);
    list_push(cx, &planner->plan->steps,
              (Step){.kind = STEP_LAYER, .layer = planner->plan->layers.count});
    list_push(cx, &planner->plan->layers, layer);
}

/* Returns the position of the step that ends this level. */
static int add_steps(Placing *placing, int position)
{
    const Script *script = script_of(placing->node);
    Context *cx = placing->planner->cx;
    Plan *plan = placing->planner->plan;
    for (; position < script->steps.count; position++) {
        const ScriptStep *step = script->steps.items[position];
        if (step->kind == SCRIPT_REPEAT_END)
            break;
        if (step->kind == SCRIPT_LAYER) {
            add_script_layer(placing, step);
            continue;
        }
        PlanLoop *loop = NEW(cx, PlanLoop);
        loop->trips = step->trips;
        loop->counter = locate(placing, step->counter).storage;
        loop->condition = step->condition ? locate(placing, step->condition).storage : NULL;
        list_push(cx, &plan->steps, (Step){.kind = STEP_LOOP_BEGIN, .layer = -1, .loop = loop});
        position = add_steps(placing, position + 1);
        list_push(cx, &plan->steps, (Step){.kind = STEP_LOOP_END, .layer = -1, .loop = loop});
    }
    return position;
}

void add_script(Planner *planner, const Node *node)
{
    const Script *script = script_of(node);
    Placing placing = {planner, node, NEW_ARRAY(planner->cx, Location, script->tensors.count)};
    add_steps(&placing, 0);
    for (int id = node->id + 1; id < planner->graph->nodes.count; id++) {
        const Node *result = planner->graph->nodes.items[id];
        if (result->op == &op_script_result && result->in[0] == node)
            planner->locations[id] =
                locate(&placing, script->results.items[script_result_position(result)]);
    }
}
