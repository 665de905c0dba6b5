/* Layers see memory through views: reshaped, sliced, or as a part of a concatenation. A script has
 * one shape for each block of memory, so every index is converted to that shape. */
#include <assert.h>
#include <string.h>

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

static bool covers_storage(const Buffer *buffer, const Argument *argument)
{
    Type type = stored_type(buffer);
    return type_bytes(type) == argument->storage->bytes &&
           layout_is_dense(NULL, buffer->layout, type);
}

static void give_shape(Array *array, Type type)
{
    if (array->has_shape)
        return;
    array->has_shape = true;
    array->buffer.type = type;
    array->buffer.layout = layout_dense(NULL, type);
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
    if (covers_storage(buffer, argument) || (own && own->role != SCRIPT_INPUT))
        give_shape(array, stored_type(buffer));
    if (array->wanted_name)
        return;
    array->wanted_name = own ? buffer->name : name_from_layer(site->w->cx, site->layer, argument);
    array->scope = own ? own->scope : NULL;
}

/* Whether the two differ only by axes of size 1; if so, carries the index over. */
static bool map_axes(Context *cx, Type from, Index at, Type to, Index *mapped)
{
    int source = 0;
    for (int axis = 0; axis < to.rank; axis++) {
        mapped->at[axis] = index_literal(cx, 0);
        if (to.dims[axis] == 1)
            continue;
        while (source < from.rank && from.dims[source] == 1)
            source++;
        if (source == from.rank || from.dims[source] != to.dims[axis])
            return false;
        mapped->at[axis] = at.at[source++];
    }
    return true;
}

static Expr *access_array(Copier *copier, const Expr *load, Index at)
{
    const Site *site = copier->owner;
    Context *cx = copier->cx;
    const Buffer *view = load->load.buffer;
    const Argument *argument = argument_for(site->layer, view);
    const Buffer *whole = &site->w->arrays[argument->storage->id].buffer;
    bool covers = covers_storage(view, argument);
    if (type_equal(view->type, whole->type) && (covers || site->layer->script))
        return expr_load(cx, whole, at);
    Index mapped = {.rank = whole->type.rank};
    if (!covers || !map_axes(cx, stored_type(view), at, whole->type, &mapped)) {
        Layout layout = view->layout;
        layout.offset += argument->offset / (int64_t)dtype_size(argument->dtype);
        index_unflatten(cx, &mapped, whole->type, 0, mapped.rank, index_flatten(cx, at, layout));
    }
    return expr_load(cx, whole, mapped);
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
        copier_replace(&copier, layer->last_row, index_literal(cx, layer->rows));
    }
    Block block = block_settled(cx, block_copy(&copier, statements_of(layer)), NULL, NULL);
    /* The rows of a layer are what threads share. */
    Stmt *rows = layer->first_row ? block.first : NULL;
    if (rows && rows->kind == STMT_FOR && rows->loop.mode == LOOP_SERIAL)
        rows->loop.mode = LOOP_PARALLEL;
    return block;
}

static void shape_arrays(Writer *w)
{
    const Plan *plan = w->plan;
    for (int id = 0; id < plan->storages.count; id++) {
        const Storage *storage = plan->storages.items[id];
        Type flat = TYPE(storage->dtype, storage->bytes / (int64_t)dtype_size(storage->dtype));
        Array *array = &w->arrays[id];
        *array =
            (Array){*buffer_new(w->cx, NULL, flat), storage, .first_step = -1, .last_step = -1};
        if (storage->input >= 0)
            give_shape(array, plan->inputs.items[storage->input].type);
        if (storage->output >= 0)
            give_shape(array, plan->outputs.items[storage->output].type);
    }
    for (int i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        if (step->kind == STEP_LAYER) {
            Site site = {w, plan->layers.items[step->layer], i};
            block_visit(statements_of(site.layer), learn_from_access, &site);
        } else {
            give_shape(&w->arrays[step->loop->counter->id], type_scalar(DTYPE_INT32));
        }
    }
}

void writer_gather(Writer *w)
{
    const Plan *plan = w->plan;
    w->arrays = NEW_ARRAY(w->cx, Array, plan->storages.count);
    w->blocks = NEW_ARRAY(w->cx, Block, plan->layers.count);
    shape_arrays(w);
    for (int i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        Site site = {w, step->kind == STEP_LAYER ? plan->layers.items[step->layer] : NULL, i};
        if (site.layer) {
            w->blocks[step->layer] = whole_layer(&site);
            block_visit(&w->blocks[step->layer], mention_access, &site);
            block_walk(&w->blocks[step->layer], note_local, NULL);
        } else if (step->loop->condition) {
            mention(&site, &w->arrays[step->loop->condition->id]);
        }
    }
}
