/* How a tuned kernel describes its call. */
#include "plan/layer/layer.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "base/integer.h"

/* In elements. Sizes that vary need not all be at their bounds in the same run, and the checks of a
 * run keep it inside the storage. */
static int64_t reach_of(Type type, Location location)
{
    int64_t reach = type_count(type) ? 1 : 0;
    bool varies = type_varies(type);
    for (int axis = 0; reach && axis < type.rank; axis++) {
        reach += (size_bound(type.dims[axis]) - 1) * size_bound(location.layout.strides[axis]);
        varies |= size_varies(location.layout.strides[axis]);
    }
    int64_t room =
        location.storage->bytes / (int64_t)dtype_size(type.dtype) - location.layout.offset;
    return varies ? clamped(reach, 0, room) : reach;
}

int layer_argument(LayerBuilder *layer, const char *name, Type type, Location location, Use use)
{
    int64_t size = (int64_t)dtype_size(type.dtype), reach = reach_of(type, location);
    Argument argument = {name,         type.dtype, location.storage, location.layout.offset * size,
                         reach * size, .use = use};
    list_push(layer->planner->cx, &layer->layer->arguments, argument);
    return layer->layer->arguments.count - 1;
}

static void pass(LayerBuilder *layer, const char *name)
{
    list_push(layer->planner->cx, &layer->call->arguments, name);
}

void layer_call(LayerBuilder *layer, const char *file, const char *function)
{
    layer->call = NEW(layer->planner->cx, KernelCall);
    *layer->call = (KernelCall){.function = function, .file = file};
    layer->layer->call = layer->call;
}

void layer_operand(LayerBuilder *layer, const char *name, const Node *operand)
{
    pass(layer, operand ? name : NULL);
    if (!operand)
        return;
    Location location = planner_locate(layer->planner, operand);
    Use use = location.storage->space == SPACE_CONSTANT ? USE_WEIGHTS : USE_ACTIVATION;
    layer_argument(layer, name, operand->type, location, use);
}

void layer_overwritable(LayerBuilder *layer)
{
    layer->layer->overwritable = layer->layer->arguments.count - 1;
    layer->layer->arguments.items[layer->layer->overwritable].aligned = true;
}

void layer_overwritable_operand(LayerBuilder *layer, const char *name, const Node *operand)
{
    layer_operand(layer, name, operand);
    if (operand)
        layer_overwritable(layer);
}

/* NULL for a layer with so many rows that planning them would be slow. It runs whole. */
static const RowUse *ring_parameter(LayerBuilder *layer, ShapeField held, RowWindow window,
                                    int64_t spread)
{
    enum { MAX_RING_ROWS = 1 << 20 };
    Context *cx = layer->planner->cx;
    /* Where sizes vary there are no rings, so every row has a place of its own. */
    if (layer->planner->options->sizes_vary) {
        shape_set_integer(layer, held, INT32_MAX);
        return NULL;
    }
    int64_t rows = layer->layer->rows, count = rows / window.result_height * window.height;
    int parameter = layer->call->parameters.count;
    shape_set_integer(layer, held, count);
    if (rows > MAX_RING_ROWS)
        return NULL;
    Range *reached = NEW_ARRAY(cx, Range, rows);
    for (int64_t row = 0; row < rows; row++) {
        int64_t image = row / window.result_height * window.height;
        int64_t top = row % window.result_height * window.stride - window.before;
        int64_t end = divide_up(top + window.reach, spread);
        reached[row] = (Range){image + larger(divide_up(top, spread), 0),
                               image + smaller(end, window.height) - 1};
    }
    return duplicate(cx, &(RowUse){count, reached, .parameter = parameter}, sizeof(RowUse));
}

void layer_spread_operand(LayerBuilder *layer, const char *name, const Node *operand,
                          RowWindow window, int64_t spread, ShapeField held)
{
    layer_operand(layer, name, operand);
    if (operand)
        layer->layer->arguments.items[layer->layer->arguments.count - 1].rows =
            ring_parameter(layer, held, window, spread);
}

void layer_ring_operand(LayerBuilder *layer, const char *name, const Node *operand,
                        RowWindow window, ShapeField held)
{
    layer_spread_operand(layer, name, operand, window, 1, held);
}

void layer_rows_reached(LayerBuilder *layer, const Range *reached)
{
    Argument *argument = &layer->layer->arguments.items[layer->layer->arguments.count - 1];
    if (!argument->rows)
        return;
    RowUse *rows = duplicate(layer->planner->cx, argument->rows, sizeof *rows);
    rows->reached = reached;
    argument->rows = rows;
}

void layer_ring_result(LayerBuilder *layer, ShapeField held)
{
    layer_result(layer);
    layer->result_rows = ring_parameter(layer, held, (RowWindow){1, 1, 1, 0, 1}, 1);
}

void layer_cost(LayerBuilder *layer, int64_t all_rows, int64_t further_call)
{
    layer->layer->cost = all_rows;
    layer->layer->call_cost = further_call;
}

static void *zeroed_bytes(LayerBuilder *layer, Type type)
{
    enum { WORTH_REUSING = 1 << 16 };
    Planner *planner = layer->planner;
    size_t bytes = (size_t)type_bytes(type);
    if (!layer->may_reuse_spare || bytes < WORTH_REUSING || bytes > planner->spare_bytes)
        return allocate(planner->cx, (size_t)type_count(type), dtype_size(type.dtype));
    planner->spare_bytes = 0;
    return memset(planner->spare, 0, bytes);
}

static void *fill_constant(LayerBuilder *layer, const char *name, Use use, Type type,
                           Location location)
{
    void *data = zeroed_bytes(layer, type);
    location.storage->data = data;
    /* Integer biases and scales also go by zero points and scales, which may be equal by chance. */
    if (use == USE_WEIGHTS || dtype_is_float(type.dtype))
        location.storage->source = layer->source;
    layer_argument(layer, name, type, location, use);
    return data;
}

void *layer_constant(LayerBuilder *layer, const char *name, Use use, DType dtype, int64_t count)
{
    pass(layer, count ? name : NULL);
    if (!count)
        return NULL;
    Type type = TYPE(dtype, count);
    return fill_constant(layer, name, use, type, planner_constant(layer->planner, name, type));
}

void layer_pass_within(LayerBuilder *layer, const char *name, int64_t elements)
{
    pass(layer, format(layer->planner->cx, "%s + %" PRId64, name, elements));
}

void layer_keep_in_code(LayerBuilder *layer)
{
    layer->layer->arguments.items[layer->layer->arguments.count - 1].storage->stays_in_code = true;
}

void *layer_weights(LayerBuilder *layer, const Match *match, DType dtype, int64_t count)
{
    if (!match->packing)
        return layer_constant(layer, "weights", USE_WEIGHTS, dtype, count);
    Type type = match->packing->type;
    assert(type.dtype == dtype && type_count(type) == count);
    pass(layer, "weights");
    return fill_constant(layer, "weights", USE_WEIGHTS, type,
                         planner_locate_packed(layer->planner, match->packing));
}

void layer_result(LayerBuilder *layer)
{
    pass(layer, "output");
}

void layer_scratch(LayerBuilder *layer, int64_t bytes)
{
    pass(layer, bytes ? "scratch" : NULL);
    if (!bytes)
        return;
    Type type = TYPE(DTYPE_UINT8, round_up(bytes, layer->planner->plan->alignment));
    Location location = planner_allocate(layer->planner, type);
    int position = layer_argument(layer, "scratch", type, location, USE_SCRATCH);
    layer->layer->arguments.items[position].written = true;
}

void layer_rows(LayerBuilder *layer, Size rows, Size band)
{
    Context *cx = layer->planner->cx;
    layer->layer->actual_rows = rows;
    layer->layer->rows = size_bound(rows);
    bool is_own = size_varies(band) && band != rows;
    layer->layer->band =
        is_own ? size_maximum(cx, band, 1) : clamped(size_bound(band), 1, size_bound(rows));
    size_add_symbols(cx, layer->layer->band, &layer->layer->symbols);
}

void layer_row_unit(LayerBuilder *layer, int64_t rows)
{
    layer->layer->row_unit = rows;
}

void layer_efficient_rows(LayerBuilder *layer, int64_t rows)
{
    layer->layer->efficient_rows = rows;
}

Context *layer_context(const LayerBuilder *layer)
{
    return layer->planner->cx;
}

Size layer_result_stride(const LayerBuilder *layer)
{
    Type type = layer->layer->type;
    for (int axis = type.rank - 2; axis >= 0; axis--)
        if (type.dims[axis] > 1)
            return layer->result.layout.strides[axis];
    return type_dim(type, -1);
}
