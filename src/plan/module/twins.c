#include "plan/module/twins.h"

#include "base/table.h"
#include "graph/leaf.h"
#include "op/gather.h"
#include "op/product.h"

/* Constants are filed by a few of their values, since most of a weight may still lie unread in the
 * model's file. The step is a prime, so that the samples spread over rows and columns. */
enum { SAMPLES = 64, SAMPLE_STEP = 1000003 };

typedef struct {
    int64_t dtype, dims[MAX_RANK], samples[SAMPLES];
} Key;

int next_long_axis(Type type, int axis)
{
    while (axis < type.rank && type.dims[axis] == 1)
        axis++;
    return axis;
}

static Tensor squeezed(const Tensor *tensor)
{
    Tensor result = *tensor;
    result.type.rank = 0;
    for (int axis = 0; axis < tensor->type.rank; axis++)
        if (tensor->type.dims[axis] != 1) {
            result.type.dims[result.type.rank] = tensor->type.dims[axis];
            result.layout.strides[result.type.rank++] = tensor->layout.strides[axis];
        }
    return result;
}

static Tensor transposed(const Tensor *matrix)
{
    Tensor result = *matrix;
    for (int axis = 0; axis < 2; axis++) {
        result.type.dims[axis] = matrix->type.dims[1 - axis];
        result.layout.strides[axis] = matrix->layout.strides[1 - axis];
    }
    return result;
}

static Key key_of(const Tensor *tensor)
{
    Key key = {.dtype = tensor->type.dtype};
    for (int axis = 0; axis < tensor->type.rank; axis++)
        key.dims[axis] = tensor->type.dims[axis];
    for (int64_t i = 0; i < SAMPLES; i++)
        key.samples[i] = tensor_value(tensor, i * SAMPLE_STEP % type_count(tensor->type)).integer;
    return key;
}

static bool rows_are_equal(TensorRow a, TensorRow b)
{
    if (a.first == b.first && a.step == b.step && a.stored == b.stored)
        return true;
    for (int64_t i = 0; i < a.length; i++)
        if (row_value(a, i).integer != row_value(b, i).integer)
            return false;
    return true;
}

static Twins *twins_equal_to(const Table *known, const Tensor *tensor)
{
    Key key = key_of(tensor);
    Twins *twins = table_get(known, &key, sizeof key);
    if (!twins)
        return NULL;
    Tensor first = squeezed(constant_of(twins->first));
    for (int64_t at = 0; at < type_count(first.type); at += type_dim(first.type, -1))
        if (!rows_are_equal(tensor_row(&first, at), tensor_row(tensor, at)))
            return NULL;
    return twins;
}

static Twin join_twins(Context *cx, Table *known, const Node *node)
{
    Tensor value = squeezed(constant_of(node));
    if (value.type.rank < 2 || type_count(value.type) == 0 ||
        !type_equal(tensor_distinct(&value).type, value.type))
        return (Twin){0};
    Twin twin = {twins_equal_to(known, &value), false};
    if (!twin.twins && value.type.rank == 2) {
        Tensor turned = transposed(&value);
        twin = (Twin){twins_equal_to(known, &turned), true};
    }
    if (!twin.twins) {
        Key key = key_of(&value);
        twin = (Twin){NEW(cx, Twins), false};
        twin.twins->first = node;
        table_put(cx, known, &key, sizeof key, twin.twins);
    }
    return twin;
}

/* NULL unless `node` is a product whose weights could have twins. A convolution has its filters
 * along the first axis of its weights, and a matrix product along the last. */
static Sharers *sharers_of(const Twin *twins, const Node *node)
{
    if (node->op != &op_matmul && node->op != &op_convolution)
        return NULL;
    Twin twin = twins[node->in[1]->id];
    return twin.twins ? &twin.twins->readers[twin.is_transposed != (node->op == &op_matmul)] : NULL;
}

static void note_reader(const Twin *twins, Sharer reader)
{
    Context *cx = reader.graph->cx;
    const Node *node = reader.node;
    Sharers *sharers = sharers_of(twins, node);
    if (sharers) {
        reader.is_transposed = twins[node->in[1]->id].is_transposed;
        list_push(cx, sharers, reader);
    }
    Twin table = node->op == &op_gather ? twins[node->in[0]->id] : (Twin){0};
    reader.is_transposed = table.is_transposed;
    for (int i = 0; table.twins && i < COUNT(table.twins->readers); i++)
        list_push(cx, &table.twins->readers[i], reader);
}

static const Twin *survey(Table *known, const Graph *graph, const Uses *uses)
{
    Twin *twins = NEW_ARRAY(graph->cx, Twin, graph->nodes.count);
    for (int id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        if (uses[id].count && constant_of(node))
            twins[id] = join_twins(graph->cx, known, node);
        else if (uses[id].count)
            note_reader(twins, (Sharer){node, .graph = graph, .uses = uses});
    }
    return twins;
}

const Twin *twins_find(const Graph *graph, const Uses *uses, Graphs others)
{
    Table known = {0};
    const Twin *twins = survey(&known, graph, uses);
    for (int id = 0; id < graph->nodes.count; id++)
        if (twins[id].twins)
            list_push(graph->cx, &twins[id].twins->constants, graph->nodes.items[id]);
    for (int i = 0; i < others.count; i++)
        survey(&known, others.items[i], graph_find_uses(others.items[i]));
    return twins;
}

Sharers twins_sharers(const Twin *twins, const Node *product)
{
    const Sharers *sharers = sharers_of(twins, product);
    return sharers ? *sharers : (Sharers){0};
}
