/* The loops' own intervals cover all rows. They are worked out again here for one row at a time. */
#include "plan/layer/reach.h"

#include "base/integer.h"
#include "loop/range.h"

/* Of a table's items, for one row. */
enum { MAX_SCANNED = 64 };

typedef struct {
    const Expr *variable;
    Range range;
} Binding;

typedef struct {
    const Expr *expr;
    int64_t last_row;
    Range *reached; /* by row */
} RowIndex;

typedef struct {
    Context *cx;
    const Layer *layer;
    Buffer *const *buffers;
    LIST(const Expr *) assigned; /* variables whose first value says nothing of later ones */
    LIST(Binding) bindings;
    LIST(RowIndex) indices;
    Range **reached; /* by argument, then by row */
} Reach;

static Range joined(Range a, Range b)
{
    return (Range){smaller(a.low, b.low), larger(a.high, b.high)};
}

static Range range_of(const Reach *reach, const Expr *expr);

static bool range_of_application(const Reach *reach, const Expr *expr, Range *range)
{
    Expr *const *operands = expr->apply.operands;
    if (expr->may_wrap || dtype_is_float(operands[0]->dtype) || operands[0]->dtype == DTYPE_UINT64)
        return false;
    if (expr->apply.op == SCALAR_SELECT) {
        *range = joined(range_of(reach, operands[1]), range_of(reach, operands[2]));
        return true;
    }
    Range a = range_of(reach, operands[0]);
    *range = a;
    if (expr->apply.op == SCALAR_CAST)
        return expr->dtype != DTYPE_BOOL && range_within(a, dtype_range(expr->dtype));
    return range_apply(expr->apply.op, a, operands[1] ? range_of(reach, operands[1]) : a, range);
}

/* The constant that a load reads, if no other weights can take its place; or NULL. */
static const Argument *table_of(const Reach *reach, const Expr *load)
{
    for (int i = 0; i < reach->layer->arguments.count; i++) {
        const Argument *argument = &reach->layer->arguments.items[i];
        if (reach->buffers[i] == load->load.buffer && argument->storage->space == SPACE_CONSTANT &&
            argument->storage->stays_in_code)
            return argument;
    }
    return NULL;
}

/* A resize looks its rows up in a table. */
static Range range_of_load(const Reach *reach, const Expr *load)
{
    const Argument *table = table_of(reach, load);
    const Buffer *buffer = load->load.buffer;
    if (!table || (load->dtype != DTYPE_INT32 && load->dtype != DTYPE_INT64))
        return load->range;
    Range places = {0, 0}, values = {INT64_MAX, INT64_MIN};
    for (int axis = 0; axis < buffer->type.rank; axis++) {
        Range at = range_of(reach, load->load.index->at[axis]);
        places.low +=
            clamped(at.low, 0, buffer->type.dims[axis] - 1) * buffer->layout.strides[axis];
        places.high +=
            clamped(at.high, 0, buffer->type.dims[axis] - 1) * buffer->layout.strides[axis];
    }
    if (places.high - places.low >= MAX_SCANNED)
        return load->range;
    const char *items = (const char *)table->storage->data + table->offset;
    for (int64_t place = places.low; place <= places.high; place++) {
        int64_t item =
            value_load(load->dtype, items + place * (int64_t)dtype_size(load->dtype)).integer;
        values = joined(values, (Range){item, item});
    }
    return values;
}

static Range range_of(const Reach *reach, const Expr *expr)
{
    if (expr->kind == EXPR_LOAD)
        return range_of_load(reach, expr);
    for (int i = 0; expr->kind == EXPR_VARIABLE && i < reach->bindings.count; i++)
        if (reach->bindings.items[i].variable == expr)
            return reach->bindings.items[i].range;
    Range range;
    if (expr->kind != EXPR_APPLY || dtype_is_float(expr->dtype) ||
        !range_of_application(reach, expr, &range))
        return expr->range;
    range = (Range){larger(range.low, expr->range.low), smaller(range.high, expr->range.high)};
    return range.low <= range.high ? range : expr->range;
}

static void find_assigned(Reach *reach, const Block *block)
{
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next) {
        if (stmt->kind == STMT_ASSIGN && stmt->set.place->kind == EXPR_VARIABLE)
            list_push(reach->cx, &reach->assigned, stmt->set.place);
        find_assigned(reach, &stmt->body);
    }
}

static void bind(Reach *reach, const Expr *variable, Range range)
{
    for (int i = 0; i < reach->assigned.count; i++)
        if (reach->assigned.items[i] == variable)
            return;
    if (range.low <= range.high)
        list_push(reach->cx, &reach->bindings, (Binding){variable, range});
}

static void bind_variables(Reach *reach, const Block *block)
{
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next) {
        if (stmt->kind == STMT_FOR)
            bind(reach, stmt->loop.counter,
                 (Range){range_of(reach, stmt->loop.first).low,
                         range_of(reach, stmt->loop.last).high - 1});
        else if (stmt->kind == STMT_DECLARE && !dtype_is_float(stmt->set.place->dtype))
            bind(reach, stmt->set.place, range_of(reach, stmt->set.value));
        bind_variables(reach, &stmt->body);
    }
}

static int row_axis(const Buffer *buffer)
{
    int axis = 0;
    while (axis < buffer->type.rank - 1 && buffer->type.dims[axis] == 1)
        axis++;
    return axis;
}

/* Stores are loads too, in the place of an assignment. */
static void find_index(const Expr *expr, void *data)
{
    Reach *reach = data;
    for (int i = 0; expr->kind == EXPR_LOAD && i < reach->layer->arguments.count; i++) {
        const Buffer *buffer = expr->load.buffer;
        if (reach->buffers[i] != buffer || !reach->reached[i])
            continue;
        int axis = row_axis(buffer);
        RowIndex index = {expr->load.index->at[axis], buffer->type.dims[axis] - 1,
                          reach->reached[i]};
        list_push(reach->cx, &reach->indices, index);
    }
}

/* An access outside its tensor is never reached. */
static void note_row(Reach *reach, int64_t row)
{
    const Layer *layer = reach->layer;
    reach->bindings.count = 0;
    bind(reach, layer->first_row, (Range){row, row});
    bind(reach, layer->last_row, (Range){row + 1, row + 1});
    bind_variables(reach, &layer->loops);
    for (int i = 0; i < reach->indices.count; i++) {
        const RowIndex *index = &reach->indices.items[i];
        Range rows = range_of(reach, index->expr);
        rows = (Range){larger(rows.low, 0), smaller(rows.high, index->last_row)};
        if (rows.low <= rows.high)
            index->reached[row] = joined(index->reached[row], rows);
    }
}

static Range *nothing_reached(Context *cx, int64_t rows)
{
    Range *reached = NEW_ARRAY(cx, Range, rows);
    for (int64_t row = 0; row < rows; row++)
        reached[row] = (Range){INT32_MAX, -1};
    return reached;
}

/* A kernel and its epilogue share the result, so they must see the same rows in it. */
static const RowUse *row_use(Reach *reach, int position)
{
    const Layer *layer = reach->layer;
    const RowUse *kernel_use = layer->arguments.items[position].rows;
    Buffer *buffer = reach->buffers[position];
    if (!reach->reached[position])
        return NULL;
    RowUse use = {buffer->type.dims[row_axis(buffer)], reach->reached[position],
                  kernel_use ? kernel_use->parameter : -1, buffer, row_axis(buffer)};
    bool shared = layer->call && layer->arguments.items[position].written;
    if (shared && (!kernel_use || kernel_use->count != use.count))
        return NULL;
    return duplicate(reach->cx, &use, sizeof use);
}

void reach_find(Context *cx, Layer *layer, Buffer *const *buffers)
{
    int count = layer->arguments.count;
    Reach reach = {cx, layer, buffers, .reached = NEW_ARRAY(cx, Range *, count)};
    for (int i = 0; i < count; i++)
        if (buffers[i] && buffers[i]->type.rank &&
            layer->arguments.items[i].storage->space == SPACE_ARENA &&
            layout_is_dense(cx, buffers[i]->layout, buffers[i]->type))
            reach.reached[i] = nothing_reached(cx, layer->rows);
    find_assigned(&reach, &layer->loops);
    block_visit(&layer->loops, find_index, &reach);
    for (int64_t row = 0; row < layer->rows; row++)
        note_row(&reach, row);
    for (int i = 0; i < count; i++)
        if (buffers[i])
            layer->arguments.items[i].rows = row_use(&reach, i);
}
