#include "plan/layer/script.h"

#include <ctype.h>

#include "loop/copy.h"
#include "loop/index.h"
#include "loop/symbolic.h"
#include "op/script.h"
#include "plan/layer/failure.h"
#include "plan/sizes.h"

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
    Table fences;         /* the statements that add_fence made */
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
    Size size = buffer->type.dims[axis];
    Expr *inside =
        size_varies(size) ? index_inside(cx, index, size) : expr_within(cx, index, 0, size - 1);
    const char *cause = format(cx, "an index of '%s' is outside 0 to %s", buffer->name,
                               size_text(cx, size_subtract(cx, size, 1)));
    const Stmt *before = copier->block->last;
    if (!before || before->kind != STMT_ASSERT || !expr_equal(before->condition, inside))
        block_append(cx, copier->block,
                     (Stmt){STMT_ASSERT, .text = cause, .of_index = true, .condition = inside});
}

/* An empty axis has no place to hold an index in, and the caller may have given the tensor no
 * memory. The check has failed by then, so the rest of the block is skipped. */
static void add_fence(Copier *copier, Size size)
{
    Hardening *hardening = copier->owner;
    Context *cx = copier->cx;
    Expr *is_filled = expr_binary(cx, SCALAR_LESS, index_literal(cx, 0), size_expr(cx, size));
    Stmt *fence = block_append(cx, copier->block, (Stmt){STMT_IF, .condition = is_filled});
    table_put(cx, &hardening->fences, &fence, sizeof fence, fence);
}

/* The fences that some statements lie behind. */
typedef struct Fenced {
    const Expr *condition;
    const struct Fenced *outer;
} Fenced;

static bool is_fenced(const Fenced *fenced, const Expr *condition)
{
    return fenced &&
           (expr_equal(fenced->condition, condition) || is_fenced(fenced->outer, condition));
}

/* Moves what follows each fence into it, and drops the fences that repeat one. */
static void close_fences(const Hardening *hardening, Block *block, const Fenced *fenced)
{
    Stmt *final = block->last;
    block->last = NULL;
    for (Stmt **link = &block->first; *link;) {
        Stmt *stmt = *link;
        bool is_fence = table_get(&hardening->fences, &stmt, sizeof stmt);
        if (is_fence && is_fenced(fenced, stmt->condition)) {
            *link = stmt->next;
            continue;
        }
        if (is_fence) {
            stmt->body = (Block){stmt->next, final};
            stmt->next = NULL;
        }
        close_fences(hardening, &stmt->body,
                     is_fence ? &(Fenced){stmt->condition, fenced} : fenced);
        block->last = stmt;
        link = &stmt->next;
    }
}

static Expr *safe_index(Copier *copier, const Buffer *buffer, Expr *index, int axis)
{
    Context *cx = copier->cx;
    const Facts *facts = &copier->facts;
    Size size = buffer->type.dims[axis];
    bool is_below = facts_show_below(facts, index, size);
    bool is_above = facts_show_at_least(facts, index, 0);
    if (is_below && is_above)
        return index;
    add_index_check(copier, buffer, index, axis);
    if (size_varies(size) && !facts_show_positive(facts, size))
        add_fence(copier, size);
    if (!is_below)
        index = expr_binary(cx, SCALAR_MINIMUM, index, size_expr(cx, size_subtract(cx, size, 1)));
    return is_above ? index : expr_with(cx, SCALAR_MAXIMUM, index, 0);
}

/* An index is checked, and held inside its axis, unless the statements around it show that it is
 * there. */
static Expr *safe_access(Copier *copier, const Expr *load, Index at)
{
    const Hardening *hardening = copier->owner;
    const Buffer *written = load->load.buffer;
    Context *cx = copier->cx;
    for (int axis = 0; axis < at.rank; axis++)
        at.at[axis] = safe_index(copier, written, at.at[axis], axis);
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
                     .actual_rows = 1,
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
    close_fences(&hardening, &layer->loops, NULL);
    block_prune(cx, &layer->loops);
    block_add_symbols(cx, &layer->loops, &layer->symbols);
    settle_modes(&hardening, &layer->loops, true);
    block_walk(&layer->loops, mark_guard, NULL);
    layer_add_checks(&builder, 1);
    list_push(cx, &planner->plan->steps,
              (Step){.kind = STEP_LAYER, .layer = planner->plan->layers.count});
    list_push(cx, &planner->plan->layers, layer);
}

static Argument scalar_of(Placing *placing, const ScriptStep *step)
{
    Location location = locate(placing, step->scalar);
    DType dtype = step->scalar->buffer.type.dtype;
    int64_t bytes = (int64_t)dtype_size(dtype);
    return (Argument){"scalar", dtype, location.storage,
                      (location.layout.offset + step->position) * bytes, .bytes = bytes};
}

static void push_step(Placing *placing, Step step)
{
    step.layer = -1;
    list_push(placing->planner->cx, &placing->planner->plan->steps, step);
}

static int add_steps(Placing *placing, int position);

static int add_repeat(Placing *placing, const ScriptStep *step, int position)
{
    PlanLoop *loop = NEW(placing->planner->cx, PlanLoop);
    loop->trips = step->trips;
    loop->counter = locate(placing, step->counter).storage;
    loop->condition = step->scalar ? locate(placing, step->scalar).storage : NULL;
    push_step(placing, (Step){STEP_LOOP_BEGIN, .loop = loop});
    position = add_steps(placing, position + 1);
    push_step(placing, (Step){STEP_LOOP_END, .loop = loop});
    return position;
}

static int add_branch(Placing *placing, const ScriptStep *step, int position)
{
    Argument condition = scalar_of(placing, step);
    push_step(placing, (Step){STEP_IF, .condition = duplicate(placing->planner->cx, &condition,
                                                              sizeof condition)});
    position = add_steps(placing, position + 1);
    push_step(placing, (Step){.kind = STEP_ELSE});
    position = add_steps(placing, position + 1);
    push_step(placing, (Step){.kind = STEP_END_IF});
    return position;
}

/* Returns the position of the step that ends this level. */
static int add_steps(Placing *placing, int position)
{
    const Script *script = script_of(placing->node);
    for (; position < script->steps.count; position++) {
        const ScriptStep *step = script->steps.items[position];
        switch (step->kind) {
        case SCRIPT_LAYER:
            add_script_layer(placing, step);
            break;
        case SCRIPT_REPEAT:
            position = add_repeat(placing, step, position);
            break;
        case SCRIPT_BRANCH:
            position = add_branch(placing, step, position);
            break;
        case SCRIPT_LEARN:
            sizes_add_learned(placing->planner, &step->learning, scalar_of(placing, step), NULL);
            sizes_check(placing->planner, NULL);
            break;
        case SCRIPT_REQUIRE:
            sizes_add_required(placing->planner, &step->requirement);
            break;
        case SCRIPT_REPEAT_END:
        case SCRIPT_OTHERWISE:
        case SCRIPT_BRANCH_END:
            return position;
        }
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
