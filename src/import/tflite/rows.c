#include "import/tflite/rows.h"

#include "op/join.h"

Node *rows_element(Graph *g, Node *vector, int position)
{
    int64_t at = position;
    while (vector->op == &op_concat && vector->type.rank == 1) {
        Node *const *part = vector->in;
        for (; at >= (*part)->type.dims[0]; part++)
            at -= (*part)->type.dims[0];
        vector = *part;
    }
    if (type_count(vector->type) > 1)
        return build_slice_axis(g, vector, 0, at, 1, 1);
    while (vector->op == &op_reshape)
        vector = vector->in[0];
    return vector;
}

static bool is_size(const Node *integer, Size size)
{
    return sizes_of(integer) ? sizes_of(integer)[0] == size
                             : constant_equals(integer, (double)size);
}

const OpenSlice *rows_open_slice(const Step *slice)
{
    Graph *g = slice->g;
    Node *whole = step_input(slice, 0), *starts = step_input(slice, 1),
         *sizes = step_input(slice, 2);
    for (int axis = 1; axis < whole->type.rank; axis++) {
        const Node *size = rows_element(g, sizes, axis);
        if (!constant_equals(rows_element(g, starts, axis), 0) ||
            !(constant_equals(size, -1) || is_size(size, whole->type.dims[axis])))
            return NULL;
    }
    Node *start = rows_element(g, starts, 0), *size = rows_element(g, sizes, 0);
    bool is_head = constant_equals(start, 0);
    if (!is_head && !constant_equals(size, -1))
        return NULL;
    OpenSlice open = {whole, is_head ? size : start, is_head};
    return duplicate(g->cx, &open, sizeof open);
}

static bool is_sum(const Node *sum, const Node *term, Size amount)
{
    for (int i = 0; i < 2 && map_is(sum, SCALAR_ADD); i++)
        if (sum->in[i] == term && is_size(sum->in[1 - i], amount))
            return true;
    return false;
}

static bool holds_whole_rows(Type whole, Type block)
{
    return whole.rank > 0 && block.rank == whole.rank &&
           type_equal(type_with_dim(block, 0, whole.dims[0]), whole);
}

Node *rows_rejoin(const Step *concatenation)
{
    if (concatenation->source->inputs.count != 3)
        return NULL;
    const OpenSlice *head = step_input_binding(concatenation, 0)->open_slice;
    const OpenSlice *tail = step_input_binding(concatenation, 2)->open_slice;
    if (!head || !tail || !head->is_head || tail->is_head || head->whole != tail->whole)
        return NULL;
    Node *rows = step_input(concatenation, 1);
    if (!holds_whole_rows(head->whole->type, rows->type) ||
        !is_sum(tail->edge, head->edge, rows->type.dims[0]))
        return NULL;
    Node *starts[MAX_RANK] = {head->edge};
    return rows_write_block(concatenation, head->whole, rows, starts, OVERHANG_FAILS);
}

Node *rows_write_block(const Step *step, Node *whole, Node *block, Node *const *starts,
                       Overhang overhang)
{
    Graph *g = step->g;
    if (type_equal(whole->type, block->type))
        return block;
    Node **indices = indices_block(g, whole->type, starts, block->type, overhang);
    Node *result = build_scatter(g, whole, indices, block, SCALAR_SELECT);
    if (result->op == &op_scatter && holds_whole_rows(whole->type, block->type)) {
        RowWrite write = {whole, starts[0], block};
        table_put(g->cx, &step->frame->translation->row_writes, &result->id, sizeof result->id,
                  duplicate(g->cx, &write, sizeof write));
    }
    return result;
}

const RowWrite *rows_written(const Translation *translation, const Node *result)
{
    return table_get(&translation->row_writes, &result->id, sizeof result->id);
}
