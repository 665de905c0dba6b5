#include "target/cuda/storage.h"

#include <math.h>

#include "base/integer.h"
#include "graph/lower.h"
#include "op/join.h"
#include "op/map.h"
#include "op/view.h"
#include "target/cuda/launch.h"

static Expr *widen_element(Lowering *lw, const Node *node, Index at)
{
    return expr_cast(lw->cx, lower_read(lw, node->in[0], at), node->type.dtype);
}

static bool widen_view(Context *cx, const Node *node, Layout *layout)
{
    (void)cx, (void)node, (void)layout;
    return false;
}

/* A cast that costs one instruction, so every reader repeats it. To the planner, that is a view
 * which strides cannot stand for. */
static const Operator op_widen = {
    .name = "widen",
    .kind = KIND_ELEMENTWISE,
    .infer = infer_given,
    .element = widen_element,
    .access = access_elementwise,
    .view = widen_view,
};

Node *storage_converted(Graph *g, Node *stored, DType dtype)
{
    if (dtype != DTYPE_FLOAT32 || !dtype_is_half(stored->type.dtype))
        return build_cast(g, stored, dtype);
    return graph_add(g, (Node){&op_widen, type_with_dtype(stored->type, dtype), 1, .in = &stored});
}

Node *storage_behind(Node *x)
{
    return x->op == &op_widen ? x->in[0] : x;
}

Node *storage_copy(Graph *g, const Node *node, Node **in)
{
    if (map_is(node, SCALAR_CAST))
        return storage_converted(g, in[0], node->type.dtype);
    bool moves_narrow = node->op->view || node->op == &op_concat;
    for (int i = 0; moves_narrow && i < node->input_count; i++)
        moves_narrow =
            in[i]->op == &op_widen && in[i]->in[0]->type.dtype == storage_behind(in[0])->type.dtype;
    if (!moves_narrow)
        return graph_add_like(g, node, in);
    for (int i = 0; i < node->input_count; i++)
        in[i] = storage_behind(in[i]);
    return storage_converted(g, graph_add_like(g, node, in), node->type.dtype);
}

/* Views of a constant share its bytes, so the first node with those is the model's own tensor. */
static const Origin *weight_origin(const Narrowing *narrowing, const Node *weights)
{
    for (int id = 0; id < narrowing->imported->nodes.count; id++) {
        const Node *node = narrowing->imported->nodes.items[id];
        if (constant_of(node) && constant_of(node)->data == constant_of(weights)->data)
            return node->origin;
    }
    return weights->origin;
}

static void narrow_row(const Narrowing *narrowing, const Node *weights, TensorRow row, char *to)
{
    for (int64_t i = 0; i < row.length; i++, to += dtype_size(narrowing->dtype)) {
        Value wide = row_value(row, i);
        value_store(narrowing->dtype, to, wide);
        if (isinf(value_load(narrowing->dtype, to).real) && isfinite(wide.real))
            fail_at(narrowing->g->cx, weight_origin(narrowing, weights),
                    "the weight %g overflows %s\n  help: use --precision tf32, which has the range",
                    wide.real, narrowing->dtype == DTYPE_FLOAT16 ? "f16" : "bf16");
    }
}

static Node *narrowed_constant(const Narrowing *narrowing, const Node *x)
{
    Tensor distinct = tensor_distinct(constant_of(x));
    Type type = type_with_dtype(distinct.type, narrowing->dtype);
    int64_t length = type.rank ? type_dim(type, -1) : 1;
    char *data = allocate(narrowing->g->cx, 1, (size_t)type_bytes(type));
    for (int64_t first = 0; first < type_count(type); first += length)
        narrow_row(narrowing, x, tensor_row(&distinct, first),
                   data + first * (int64_t)dtype_size(type.dtype));
    return build_broadcast(narrowing->g, build_constant(narrowing->g, tensor_view(type, data)),
                           x->type);
}

Node *storage_narrowed(const Narrowing *narrowing, Node *x)
{
    if (x->type.dtype == narrowing->dtype)
        return x;
    if (constant_of(x))
        return narrowed_constant(narrowing, x);
    /* Before a reshape, the cast is part of the layer that computes the value. */
    if (x->op == &op_reshape)
        return build_reshape(narrowing->g, storage_narrowed(narrowing, x->in[0]), x->type);
    return storage_converted(narrowing->g, storage_behind(x), narrowing->dtype);
}

/* The tensor cores give lane q columns 8f + 2q + e. Column 8q + 2f + e is put there. */
static int64_t interleaved(int64_t column)
{
    return column - column % SLAB_COLUMNS + column / 2 % 4 * 8 + column / 8 % 4 * 2 + column % 2;
}

Node *storage_packed(const Narrowing *narrowing, const Node *weights, int column_axis,
                     int64_t depth)
{
    Graph *g = narrowing->g;
    Type from = weights->type, to = type_with_dim(from, -1, depth);
    int64_t columns = from.dims[column_axis], length = type_dim(from, -1);
    int64_t taps = type_span(from, column_axis + 1, from.rank - 1);
    to.dims[column_axis] = round_up(columns, SLAB_COLUMNS);
    to = type_checked(g->cx, g->origin, narrowing->dtype, to.rank, to.dims);
    char *data = allocate(g->cx, 1, (size_t)type_bytes(to));
    for (int64_t row = 0; row * length < type_count(from); row++) {
        int64_t column = row / taps % columns, matrix = row / taps / columns;
        int64_t place = (matrix * to.dims[column_axis] + interleaved(column)) * taps + row % taps;
        narrow_row(narrowing, weights, tensor_row(constant_of(weights), row * length),
                   data + place * depth * (int64_t)dtype_size(to.dtype));
    }
    return build_constant(g, tensor_view(to, data));
}

static Strided without_unit_strides(Strided strided, Type type)
{
    for (int axis = 0; axis < type.rank; axis++)
        if (type.dims[axis] == 1)
            strided.layout.strides[axis] = 0;
    return strided;
}

/* The planner makes a row-major view an alias, so its offset has to be followed. */
Strided storage_dense(Node *x)
{
    Strided strided = {x, layout_dense(NULL, x->type)};
    while (strided.base->op->view) {
        const Node *view = strided.base;
        Layout layout = layout_dense(NULL, view->in[0]->type);
        if (!view->op->view(NULL, view, &layout) || !layout_is_dense(NULL, layout, view->type))
            break;
        strided.base = view->in[0];
        strided.layout.offset += layout.offset;
    }
    return without_unit_strides(strided, x->type);
}

/* Bounds the recursion; a longer chain of views is copied. */
enum { MAX_VIEWS = 64 };

static Strided look_through(Node *x, int views)
{
    if (!x->op->view || views == MAX_VIEWS)
        return storage_dense(x);
    Strided strided = look_through(x->in[0], views + 1);
    return x->op->view(NULL, x, &strided.layout) ? without_unit_strides(strided, x->type)
                                                 : storage_dense(x);
}

Strided storage_strided(Node *x)
{
    return look_through(x, 0);
}
