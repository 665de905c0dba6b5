#include "plan/layer/layer.h"

#include <assert.h>

#include "base/integer.h"
#include "graph/lower.h"
#include "graph/replaceable.h"
#include "op/checked.h"
#include "plan/layer/failure.h"
#include "plan/layer/group.h"
#include "plan/layer/numbers.h"
#include "plan/layer/reach.h"
#include "plan/layer/threads.h"
#include "plan/layer/variants.h"
#include "plan/memory/memory.h"
#include "plan/module/state.h"

/* Scanning a larger constant for its range would rarely remove a test. */
enum { MAX_RANGED_ELEMENTS = 1 << 16 };
/* More rows would make planning slow. */
enum { MAX_CHAINED_ROWS = 1 << 16 };
/* Rough instruction counts of generated loops. */
enum { COST_PER_OPERATION = 6, COST_PER_CALL = 30 };

typedef struct {
    Buffer *buffer;
    int argument;
} Operand;

typedef struct {
    LayerBuilder builder;
    Group group;
    Buffer *result;
    const Node *staged; /* what `result` holds already: the kernel's own result, or a cache */
    Table operands;     /* by node id */
    int uses[USE_COUNT];
} Job;

static Buffer *buffer_at(Context *cx, const char *name, Type type, Location location)
{
    Buffer *buffer = buffer_new(cx, name, type);
    buffer->layout = location.layout;
    buffer->layout.offset = 0; /* the argument points there */
    return buffer;
}

/* NULL unless the loops read `node` from memory. */
static const Operand *operand_for(const Job *job, const Node *node)
{
    return table_get(&job->operands, &node->id, sizeof node->id);
}

static const Buffer *find_buffer(void *owner, const Node *node)
{
    static const char *const names[USE_COUNT] = {"input", "table", "offsets", "factors"};
    Job *job = owner;
    Planner *planner = job->builder.planner;
    if (node == job->staged)
        return job->result;
    if (!planner_is_stored(planner, node))
        return NULL;
    const Operand *known = operand_for(job, node);
    if (known)
        return known->buffer;
    Use use = group_use(&job->group, node);
    const char *name = format(planner->cx, "%s_%d", names[use], job->uses[use]++);
    Packing *packing = planner->fused[node->id].packing;
    Type type = packing ? packing->type : node->type;
    Location location =
        packing ? planner_locate_packed(planner, packing) : planner_locate(planner, node);
    Buffer *buffer = buffer_at(planner->cx, name, type, location);
    if (constant_of(node) && !constant_of(node)->is_replaceable && !packing &&
        !dtype_is_float(node->type.dtype) && type_count(node->type) <= MAX_RANGED_ELEMENTS) {
        buffer->range = tensor_range(constant_of(node));
        location.storage->stays_in_code = true;
    }
    if (node->op == &op_checked)
        buffer->range = checked_range(node);
    Operand operand = {buffer, layer_argument(&job->builder, name, type, location, use)};
    table_put(planner->cx, &job->operands, &node->id, sizeof node->id,
              duplicate(planner->cx, &operand, sizeof operand));
    return buffer;
}

static Expr *read_packed(Lowering *lw, const Node *node, const Buffer *buffer, Index at)
{
    const Fused *fused = &((Job *)lw->owner)->builder.planner->fused[node->id];
    if (!fused->packing)
        return NULL;
    int first = next_long_axis(node->type, 0);
    int depth_axis = first == fused->filter_axis ? next_long_axis(node->type, first + 1) : first;
    Expr *filter = lower_let(lw, "filter", at.at[fused->filter_axis]);
    Expr *depth = lower_let(lw, "depth", at.at[depth_axis]);
    return fused->packing->read(lw->cx, fused->packing, buffer, filter, depth);
}

static const Buffer *new_scratch(void *owner, const char *name, Type type)
{
    LayerBuilder *builder = &((Job *)owner)->builder;
    Location location = planner_allocate(builder->planner, type);
    int position = layer_argument(builder, name, type, location, USE_SCRATCH);
    builder->layer->arguments.items[position].written = true;
    return buffer_at(builder->planner->cx, name, type, location);
}

static Expr *read_number(void *owner, const void *key, DType dtype, Value value)
{
    LayerBuilder *builder = &((Job *)owner)->builder;
    return layer_can_hold_number(dtype) ? layer_number(builder, key, dtype, value) : NULL;
}

static Lowering *begin_lowering(Job *job)
{
    Lowering *lw = lowering_new(job->builder.planner->cx, find_buffer, job);
    lw->read_packed = read_packed;
    lw->new_scratch = new_scratch;
    lw->read_number = lw->cx->replaces_weights ? read_number : NULL;
    return lw;
}

static Job *begin(Planner *planner, Type type, Location result)
{
    Job *job = NEW(planner->cx, Job);
    Layer *layer = NEW(planner->cx, Layer);
    *layer = (Layer){.type = type,
                     .rows = 1,
                     .actual_rows = 1,
                     .band = 1,
                     .threads = 1,
                     .row_unit = 1,
                     .overwritable = -1};
    layer->device = planner->options->target->device;
    job->builder = (LayerBuilder){.planner = planner, .layer = layer, .result = result};
    job->result = buffer_at(planner->cx, "output", type, result);
    return job;
}

static void describe_rows(Job *job)
{
    Context *cx = job->builder.planner->cx;
    Layer *layer = job->builder.layer;
    if (!layer->loops.first)
        return;
    Buffer **buffers = NEW_ARRAY(cx, Buffer *, layer->arguments.count);
    for (int i = 0; i < job->group.read.count; i++) {
        const Operand *operand = operand_for(job, job->group.read.items[i]->node);
        if (operand)
            buffers[operand->argument] = operand->buffer;
    }
    buffers[layer->arguments.count - 1] = job->result;
    if (layer->first_row && layer->rows <= MAX_CHAINED_ROWS &&
        layer->rows < type_count(layer->type))
        reach_find(cx, layer, buffers);
    else
        layer->arguments.items[layer->arguments.count - 1].rows = NULL;
}

static void add_call_symbols(Context *cx, const KernelCall *call, Symbols *symbols)
{
    for (int i = 0; call && i < call->parameters.count; i++)
        if (call->parameters.items[i].dtype == DTYPE_INT32)
            size_add_symbols(cx, call->parameters.items[i].value.integer, symbols);
}

static void find_symbols(Context *cx, Layer *layer)
{
    add_call_symbols(cx, layer->call, &layer->symbols);
    for (int i = 0; i < layer->variants.count; i++)
        add_call_symbols(cx, layer->variants.items[i].call, &layer->symbols);
    block_add_symbols(cx, &layer->loops, &layer->symbols);
}

static void finish(Job *job, const Match *match)
{
    Planner *planner = job->builder.planner;
    Plan *plan = planner->plan;
    Layer *layer = job->builder.layer;
    layer_add_numbers(&job->builder);
    layer_add_checks(&job->builder, 0);
    int position =
        layer_argument(&job->builder, "output", layer->type, job->builder.result, USE_ACTIVATION);
    layer->arguments.items[position].written = true;
    layer->arguments.items[position].rows = job->builder.result_rows;
    group_describe(planner->cx, &job->group, match, layer);
    layer_share(layer, plan->threads, match ? match->column_parts : 0);
    if (plan->varies)
        find_symbols(planner->cx, layer);
    if (!layer->cost)
        layer_cost(&job->builder, COST_PER_OPERATION * (layer->macs + type_count(layer->type)),
                   COST_PER_CALL);
    if (plan_may_chain(planner->options))
        describe_rows(job);
    if (planner->options->target->vectorizes)
        block_vectorize(&layer->loops);
    if (planner->options->target->unswitches)
        block_unswitch(planner->cx, &layer->loops);
    list_push(planner->cx, &plan->steps, (Step){STEP_LAYER, .layer = plan->layers.count});
    list_push(planner->cx, &plan->layers, layer);
}

/* A loop over the rows that a call is given, each of which has `trips` trips. */
static Expr *open_rows(Lowering *lw, Layer *layer, const char *name, Size trips)
{
    Context *cx = lw->cx;
    if (!layer->first_row) {
        layer->first_row = expr_variable(cx, "first", DTYPE_INT32, (Range){0, layer->rows});
        layer->last_row = expr_variable(cx, "last", DTYPE_INT32, (Range){0, layer->rows});
    }
    return lower_for_range(lw, name, index_affine(cx, layer->first_row, trips, 0),
                           index_affine(cx, layer->last_row, trips, 0));
}

static Expr *open_own_rows(Lowering *lw, const char *name, Size rows)
{
    Layer *layer = ((Job *)lw->owner)->builder.layer;
    layer->actual_rows = rows;
    layer->rows = layer->band = size_bound(rows);
    return open_rows(lw, layer, name, 1);
}

/* For chains, the outermost axis is a loop of its own, so that a layer's rows are its image's. */
static AxisSet loop_starts(const Job *job, Type type, Layout layout)
{
    AxisSet starts = group_loop_starts(job->builder.planner->cx, &job->group, type, layout);
    if (!plan_may_chain(job->builder.planner->options))
        return starts;
    for (int axis = 0, outer = 0; axis < type.rank; axis++)
        if (type.dims[axis] > 1 && outer++ == 1)
            starts |= 1U << axis;
    return starts;
}

static Index open_loops(Lowering *lw, Type type, AxisSet starts)
{
    Index at = {.rank = type.rank};
    for (int first = 0, last = 1, count = 0; first < type.rank; first = last++) {
        while (last < type.rank && !(starts >> last & 1))
            last++;
        Size trips = type_extent(lw->cx, type, first, last);
        const char *name = format(lw->cx, "i%d", count);
        Expr *counter = (count == 0 && trips > 1 ? open_own_rows : lower_for)(lw, name, trips);
        count += trips > 1;
        lower_mark_independent(lw);
        index_unflatten(lw->cx, &at, type, first, last, counter);
    }
    return at;
}

static Index open_epilogue(Lowering *lw, Layer *layer)
{
    Type type = layer->type;
    Index at = {.rank = type.rank};
    Size pixels = type_extent(lw->cx, type, 0, type.rank - 1), in_row = 0;
    bool divides = size_divide_exactly(lw->cx, pixels, layer->actual_rows, &in_row);
    assert(divides);
    (void)divides;
    Expr *pixel = open_rows(lw, layer, "pixel", in_row);
    lower_mark_independent(lw);
    index_unflatten(lw->cx, &at, type, 0, type.rank - 1, pixel);
    at.at[type.rank - 1] = lower_for(lw, "channel", type_dim(type, -1));
    lower_mark_independent(lw);
    return at;
}

/* An operand that is only read at the position being written can give its place to the result. */
static void find_overwritable(Job *job)
{
    Layer *layer = job->builder.layer;
    for (int i = 0; i < job->group.read.count; i++) {
        const Member *member = job->group.read.items[i];
        const Operand *operand = operand_for(job, member->node);
        if (!operand || member->shifted || constant_of(member->node) ||
            member->node->type.dtype != layer->type.dtype)
            continue;
        layer->arguments.items[operand->argument].aligned = true;
        if (layer->overwritable < 0)
            layer->overwritable = operand->argument;
    }
}

static void add_loops(Job *job, const Node *root, bool after_kernel)
{
    Layer *layer = job->builder.layer;
    Lowering *lw = begin_lowering(job);
    lw->sums_exactly = job->builder.planner->options->target->sums_exactly;
    if (root->op->fill) {
        lw->open_rows = open_own_rows;
        lw->prefers_rows = plan_may_chain(job->builder.planner->options);
        lower_node(lw, root, job->result);
    } else {
        AxisSet starts = loop_starts(job, root->type, job->result->layout);
        Index at = after_kernel ? open_epilogue(lw, layer) : open_loops(lw, root->type, starts);
        lower_store(lw, job->result, at, root->op->element(lw, root, at));
    }
    layer->loops = lowering_finish(lw);
    if (!after_kernel)
        find_overwritable(job);
}

void add_layer(Planner *planner, const Node *root)
{
    const Match *match = planner->fused[root->id].match;
    Job *job = begin(planner, root->type, planner_locate(planner, root));
    bool is_in_place = state_is_updated_by(planner, root) || planner->fused[root->id].grown;
    if (match && match->anchor->input_count > 1 && constant_of(match->anchor->in[1]))
        job->builder.source = constant_of(match->anchor->in[1])->data;
    if (match && planner->options->target->variants)
        layer_build_variants(&job->builder, match);
    else if (match)
        match->kernel->build(&job->builder, match);
    if (!match || match->result != root) {
        job->staged = match ? match->result : NULL;
        if (is_in_place)
            job->staged = root->in[0];
        job->group = group_collect(planner, root, true);
        add_loops(job, root, match != NULL);
    }
    finish(job, match);
    if (is_in_place) {
        /* The layer's result, and its work, is only what it writes. */
        Layer *layer = job->builder.layer;
        layer->type = root->in[root->input_count - 1]->type;
        layer->cost = COST_PER_OPERATION * type_count(layer->type);
    }
}

/* A kernel packs its weights while it builds a layer, so this builds one and throws it away. */
void pack_for_other_entry(const Graph *graph, const Match *match)
{
    Plan plan = {.alignment = match->options->target->alignment};
    Planner planner = {
        match->cx,      graph,
        match->options, NEW_ARRAY(match->cx, Fused, graph->nodes.count),
        &plan,          .locations = NEW_ARRAY(match->cx, Location, graph->nodes.count)};
    Type type = match->result->type;
    match->kernel->build(&begin(&planner, type, planner_allocate(&planner, type))->builder, match);
    match->packing->data = match->packing->storage->data;
    match->packing->storage = NULL;
}

void add_copy(Planner *planner, const Node *node, Location to, const Node *counter)
{
    if (type_count(node->type) == 0)
        return;
    Type type = node->type;
    Type all =
        counter ? TYPE(type.dtype, counter->binds->trips, type_elements(planner->cx, type)) : type;
    to.layout = layout_dense(planner->cx, all);
    Job *job = begin(planner, all, to);
    job->group = group_collect(planner, node, false);
    Lowering *lw = begin_lowering(job);
    AxisSet starts = loop_starts(job, type, layout_dense(planner->cx, type));
    Index at = open_loops(lw, type, starts), place = at;
    if (counter) {
        place = (Index){.rank = 2};
        place.at[0] = lower_read(lw, counter, (Index){0});
        place.at[1] = index_flatten(planner->cx, at, layout_dense(planner->cx, type));
    }
    lower_store(lw, job->result, place, lower_read(lw, node, at));
    job->builder.layer->loops = lowering_finish(lw);
    finish(job, NULL);
}
