/* Layers see memory through views: reshaped, sliced, or as a part of a concatenation. A script has
 * one shape for each block of memory, so every index is converted to that shape. */
#include <assert.h>
#include <string.h>

#include "base/integer.h"
#include "graph/lower.h"
#include "loop/copy.h"
#include "loop/index.h"
#include "target/script/writer.h"

typedef struct {
    Writer *w;
    const Layer *layer;
    int step;
} Site;

static const Block *statements_of(const Layer *layer)
{
    return layer->script ? &layer->script->block : &layer->loops;
}

static const Argument *argument_for(const Layer *layer, const Buffer *buffer)
{
    for (int i = 0;; i++) {
        assert(i < layer->arguments.count);
        if (layer->script ? &layer->script->operands.items[i].tensor->buffer == buffer
                          : strcmp(layer->arguments.items[i].name, buffer->name) == 0)
            return &layer->arguments.items[i];
    }
}

/* A broadcast constant is stored once. */
static Type stored_type(const Buffer *buffer)
{
    Type type = buffer->type;
    for (int axis = 0; axis < type.rank; axis++)
        if (buffer->layout.strides[axis] == 0 && type.dims[axis] > 1)
            type.dims[axis] = 1;
    return type;
}

static bool covers_storage(Context *cx, const Buffer *buffer, const Storage *storage)
{
    Type type = stored_type(buffer);
    bool has_all = type_varies(type) || storage->elements
                       ? size_always_equal(cx, type_elements(cx, type), storage->elements)
                       : type_bytes(type) == storage->bytes;
    return has_all && layout_is_dense(cx, buffer->layout, type);
}

static void give_shape(Context *cx, Array *array, Type type)
{
    if (array->has_shape)
        return;
    array->has_shape = true;
    array->buffer.type = type;
    array->buffer.layout = layout_dense(cx, type);
}

static const char *name_from_layer(Context *cx, const Layer *layer, const Argument *argument)
{
    static const char *const endings[USE_COUNT] = {"", "_weights", "_bias", "_scale", "_scratch"};
    const Origin *origin = argument->storage->origin;
    /* TensorFlow names a weight by the path of some operator near it, which says less than this. */
    bool is_path = origin && argument->use != USE_ACTIVATION && strchr(origin->name, '/');
    if (origin && strcmp(origin->kind, "tensor") == 0 && !is_path)
        return writer_short_name(cx, origin->name);
    const char *ending =
        argument->storage->space == SPACE_STATE ? "_state" : endings[argument->use];
    return format(cx, "%s%s", writer_short_name(cx, layer->name), ending);
}

static void learn_from_access(const Expr *expr, void *data)
{
    const Site *site = data;
    if (expr->kind != EXPR_LOAD)
        return;
    const Buffer *buffer = expr->load.buffer;
    const Argument *argument = argument_for(site->layer, buffer);
    Array *array = &site->w->arrays[argument->storage->id];
    const ScriptTensor *own = site->layer->script ? script_tensor_of(buffer) : NULL;
    Context *cx = site->w->cx;
    if ((own && own->role != SCRIPT_INPUT) ||
        (!array->has_shape && !argument->offset && covers_storage(cx, buffer, argument->storage) &&
         writer_knows_shape(site->w, buffer->type, array->earliest_step)))
        give_shape(cx, array, stored_type(buffer));
    if (array->wanted_name)
        return;
    array->wanted_name = own ? buffer->name : name_from_layer(cx, site->layer, argument);
    array->scope = own ? own->scope : NULL;
}

/* Whether the two differ only by axes of size 1; if so, carries the index over. */
static bool map_axes(const Site *site, Type from, Index at, Type to, Index *mapped)
{
    int source = 0;
    for (int axis = 0; axis < to.rank; axis++) {
        mapped->at[axis] = index_literal(site->w->cx, 0);
        if (to.dims[axis] == 1)
            continue;
        while (source < from.rank && from.dims[source] == 1)
            source++;
        if (source == from.rank ||
            !writer_knows_equal(site->w, from.dims[source], to.dims[axis], site->step))
            return false;
        mapped->at[axis] = at.at[source++];
    }
    return type_span(from, source, from.rank) == 1;
}

/* Whether each axis of the view is the start of one of the whole's, as in the filled part of a
 * cache; if so, carries the index over. */
static bool map_strides(Context *cx, const Buffer *view, Index at, const Buffer *whole,
                        Index *mapped)
{
    AxisSet left = ~type_unit_axes(view->type) & ((1U << view->type.rank) - 1);
    for (int axis = 0; axis < whole->type.rank; axis++) {
        mapped->at[axis] = index_literal(cx, 0);
        for (int source = 0; source < view->type.rank; source++)
            if ((left >> source & 1) &&
                view->layout.strides[source] == whole->layout.strides[axis] &&
                size_always_at_most(cx, view->type.dims[source], whole->type.dims[axis])) {
                mapped->at[axis] = at.at[source];
                left &= ~(1U << source);
                break;
            }
    }
    return !left;
}

static Expr *element_at(Context *cx, const Buffer *whole, Expr *position)
{
    Index at = {.rank = whole->type.rank};
    index_unflatten(cx, &at, whole->type, 0, at.rank, position);
    return expr_load(cx, whole, at);
}

static int64_t first_element(const Argument *argument)
{
    return argument->offset / (int64_t)dtype_size(argument->dtype);
}

Expr *writer_scalar(const Writer *w, const Argument *scalar)
{
    return element_at(w->cx, &w->arrays[scalar->storage->id].buffer,
                      index_literal(w->cx, first_element(scalar)));
}

static Expr *access_array(Copier *copier, const Expr *load, Index at)
{
    const Site *site = copier->owner;
    Context *cx = copier->cx;
    const Argument *argument = argument_for(site->layer, load->load.buffer);
    const Buffer *whole = &site->w->arrays[argument->storage->id].buffer;
    Buffer view = *load->load.buffer;
    bool varies = buffer_varies(&view) || buffer_varies(whole);
    bool is_dense = varies
                        ? !argument->offset && layout_is_dense(cx, view.layout, stored_type(&view))
                        : covers_storage(cx, &view, argument->storage);
    if (type_equal(view.type, whole->type) && (is_dense || site->layer->script))
        return expr_load(cx, whole, at);
    Index mapped = {.rank = whole->type.rank};
    if ((is_dense && map_axes(site, stored_type(&view), at, whole->type, &mapped)) ||
        (varies && !argument->offset && map_strides(cx, &view, at, whole, &mapped)))
        return expr_load(cx, whole, mapped);
    view.layout.offset += first_element(argument);
    view.ring_size = 0;
    return element_at(cx, whole, index_in_buffer(cx, at, &view));
}

static void mention(const Site *site, Array *array)
{
    if (array->first_step < 0) {
        array->first_step = site->step;
        list_push(site->w->cx, &site->w->mentioned, array);
    }
    array->last_step = site->step;
}

static void mention_access(const Expr *expr, void *site)
{
    if (expr->kind == EXPR_LOAD)
        mention(site, (Array *)expr->load.buffer);
}

static void note_local(Stmt *stmt, void *data)
{
    (void)data;
    if (stmt->kind == STMT_ALLOCATE)
        ((Array *)stmt->buffer)->is_local = true;
}

static Block whole_layer(Site *site)
{
    const Layer *layer = site->layer;
    Context *cx = site->w->cx;
    Copier copier = {cx, site, .access = access_array};
    for (int i = 0; layer->script && i < layer->script->operands.count; i++)
        copier_replace(&copier, &layer->script->operands.items[i].tensor->buffer,
                       &site->w->arrays[layer->arguments.items[i].storage->id].buffer);
    if (layer->first_row) {
        copier_replace(&copier, layer->first_row, index_literal(cx, 0));
        copier_replace(&copier, layer->last_row, size_expr(cx, layer->actual_rows));
    }
    Block block = block_settled(cx, block_copy(&copier, statements_of(layer)), NULL, NULL);
    /* The rows of a layer are what threads share. */
    Stmt *rows = layer->first_row ? block.first : NULL;
    if (rows && rows->kind == STMT_FOR && rows->loop.mode == LOOP_SERIAL)
        rows->loop.mode = LOOP_PARALLEL;
    return block;
}

/* What a step that is no layer reads, or NULL. */
static const Storage *storage_read_by(const Step *step)
{
    if (step->loop)
        return step->loop->condition;
    return step_scalar(step) ? step_scalar(step)->storage : NULL;
}

static void note_possible_use(Writer *w, const Storage *storage, int step)
{
    Array *array = &w->arrays[storage->id];
    array->earliest_step = writer_place_before(w, (int)smaller(array->earliest_step, step),
                                               storage->output >= 0 ? w->plan->steps.count : step);
}

/* Goes by the layers' arguments, some of which their statements may turn out not to mention. */
static void find_earliest_steps(Writer *w)
{
    for (int i = 0; i < w->plan->steps.count; i++) {
        const Layer *layer = plan_step_layer(w->plan, i);
        for (int j = 0; layer && j < layer->arguments.count; j++)
            note_possible_use(w, layer->arguments.items[j].storage, i);
        if (storage_read_by(&w->plan->steps.items[i]))
            note_possible_use(w, storage_read_by(&w->plan->steps.items[i]), i);
    }
}

static void shape_arrays(Writer *w)
{
    Context *cx = w->cx;
    const Plan *plan = w->plan;
    for (int id = 0; id < plan->storages.count; id++) {
        const Storage *storage = plan->storages.items[id];
        Type flat = TYPE(storage->dtype, storage->bytes / (int64_t)dtype_size(storage->dtype));
        w->arrays[id] =
            (Array){*buffer_new(cx, NULL, flat), storage, .earliest_step = plan->steps.count,
                    .first_step = -1, .last_step = -1};
    }
    find_earliest_steps(w);
    for (int i = 0; i < plan->inputs.count; i++)
        give_shape(cx, &w->arrays[plan->inputs.items[i].storage->id], plan->inputs.items[i].type);
    for (int i = 0; i < plan->outputs.count; i++) {
        const Slot *slot = &plan->outputs.items[i];
        Array *array = &w->arrays[slot->storage->id];
        if (!writer_knows_shape(w, slot->type, array->earliest_step))
            continue;
        give_shape(cx, array, slot->type);
        array->output = slot;
    }
    for (int i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        Site site = {w, plan_step_layer(plan, i), i};
        if (site.layer)
            block_visit(statements_of(site.layer), learn_from_access, &site);
        else if (step->loop)
            give_shape(cx, &w->arrays[step->loop->counter->id], type_scalar(DTYPE_INT32));
    }
}

static Result result_for(Writer *w, const Slot *slot)
{
    Context *cx = w->cx;
    Array *written = &w->arrays[slot->storage->id];
    if (written->output)
        return (Result){.array = written};
    Array *result = NEW(cx, Array);
    *result =
        (Array){*buffer_new(cx, NULL, slot->type), slot->storage, .output = slot, .first_step = -1};
    Lowering *lw = lowering_new(cx, NULL, NULL);
    Index at = lower_for_each(lw, slot->type);
    lower_store(lw, &result->buffer, at,
                element_at(cx, &written->buffer, index_in_buffer(cx, at, &result->buffer)));
    written->last_step = w->plan->steps.count;
    return (Result){result, block_settled(cx, lowering_finish(lw), NULL, NULL)};
}

void writer_gather(Writer *w)
{
    const Plan *plan = w->plan;
    w->arrays = NEW_ARRAY(w->cx, Array, plan->storages.count);
    w->blocks = NEW_ARRAY(w->cx, Block, plan->layers.count);
    w->results = NEW_ARRAY(w->cx, Result, plan->outputs.count);
    shape_arrays(w);
    for (int i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        Site site = {w, plan_step_layer(plan, i), i};
        if (site.layer) {
            w->blocks[step->layer] = whole_layer(&site);
            block_visit(&w->blocks[step->layer], mention_access, &site);
            block_walk(&w->blocks[step->layer], note_local, NULL);
        } else if (storage_read_by(step)) {
            mention(&site, &w->arrays[storage_read_by(step)->id]);
        }
    }
    for (int i = 0; i < plan->outputs.count; i++)
        w->results[i] = result_for(w, &plan->outputs.items[i]);
}
