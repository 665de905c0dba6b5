#include "graph/leaf.h"

#include <inttypes.h>

#include "graph/carried.h"
#include "graph/lower.h"
#include "graph/replaceable.h"

enum { DESCRIBED_VALUES = 8 };

static void constant_describe(Text *text, const Node *node)
{
    int64_t count = type_count(node->type);
    for (int64_t i = 0; i < count && i < DESCRIBED_VALUES; i++) {
        text_add(text, i ? ", " : "");
        if (dtype_is_float(node->type.dtype))
            text_print(text, "%g", tensor_real(constant_of(node), i));
        else
            text_print(text, "%" PRId64, tensor_integer(constant_of(node), i));
    }
    text_add(text, count > DESCRIBED_VALUES ? ", ..." : "");
}

const Operator op_constant = {
    .name = "constant",
    .kind = KIND_LEAF,
    .attribute_size = sizeof(Tensor),
    .infer = infer_given,
    .describe = constant_describe,
};

Node *build_constant_as_given(Graph *g, Tensor value)
{
    if (type_varies(value.type) && type_count(value.type))
        graph_fail(g, "a constant must have a fixed shape, not %s", type_text(g->cx, value.type));
    return graph_add(g, (Node){.op = &op_constant, .type = value.type, .attributes = &value});
}

Node *build_constant(Graph *g, Tensor value)
{
    value.is_replaceable |= g->cx->replaces_weights && type_is_replaceable(value.type);
    return build_constant_as_given(g, value);
}

Node *build_array(Graph *g, Type type, const void *data)
{
    type = type_checked(g->cx, g->origin, type.dtype, type.rank, type.dims);
    return build_constant(g, tensor_view(type, duplicate(g->cx, data, (size_t)type_bytes(type))));
}

Node *build_filled(Graph *g, Type type, Value value)
{
    Value *element = NEW(g->cx, Value);
    value_store(type.dtype, element, value);
    Tensor filled = {.type = type, .data = element};
    return dtype_is_float(type.dtype) ? build_constant_as_given(g, filled)
                                      : build_constant(g, filled);
}

Node *build_real(Graph *g, DType dtype, double real)
{
    return build_filled(g, type_scalar(dtype), value_of_real(dtype, real));
}

Node *build_integer(Graph *g, DType dtype, int64_t integer)
{
    return build_filled(g, type_scalar(dtype), value_of_integer(dtype, integer));
}

const Tensor *constant_of(const Node *node)
{
    return node->op == &op_constant ? node->attributes : NULL;
}

bool constant_is_uniform(const Node *node, Value *value)
{
    if (node->op != &op_constant || type_count(node->type) == 0)
        return false;
    Tensor distinct = tensor_distinct(constant_of(node));
    *value = tensor_value(&distinct, 0);
    for (int64_t i = 1, count = type_count(distinct.type); i < count; i++)
        if (tensor_value(&distinct, i).integer != value->integer)
            return false;
    return true;
}

bool constant_equals(const Node *node, double real)
{
    Value value;
    return constant_is_uniform(node, &value) && value_real(value, node->type.dtype) == real;
}

bool constant_is_per_channel(const Node *node)
{
    return constant_of(node) && node->type.rank &&
           type_span(node->type, 0, node->type.rank - 1) == 1;
}

bool inputs_are_constant(const Node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (!constant_of(node->in[i]))
            return false;
    return true;
}

int iota_axis(const Node *node)
{
    int axis = 0;
    while (node->type.dims[axis] == 1)
        axis++;
    return axis;
}

static Expr *iota_element(Lowering *lw, const Node *node, Index at)
{
    (void)lw;
    return at.at[iota_axis(node)];
}

const Operator op_iota = {
    .name = "iota",
    .kind = KIND_LEAF,
    .infer = infer_given,
    .element = iota_element,
};

Node *build_iota(Graph *g, int rank, int axis, Size size)
{
    if (rank > MAX_RANK)
        graph_fail(g, "a tensor has %d axes; the limit is %d", rank, MAX_RANK);
    Type type = {.dtype = DTYPE_INT32, .rank = rank};
    for (int i = 0; i < rank; i++)
        type.dims[i] = 1;
    type = type_with_dim(type, axis, size);
    if (!size_varies(size) && size <= 1)
        return build_filled(g, type, (Value){.integer = 0});
    return graph_add(g, (Node){.op = &op_iota, .type = type});
}

int leaf_position(const Node *node)
{
    return *(const int *)node->attributes;
}

static void position_describe(Text *text, const Node *node)
{
    text_print(text, "%d", leaf_position(node));
}

const Operator op_input = {
    .name = "input",
    .kind = KIND_LEAF,
    .attribute_size = sizeof(int),
    .infer = infer_given,
    .describe = position_describe,
};

Node *build_input(Graph *g, const char *name, Type type, Quantization quantization)
{
    Node *node =
        graph_add(g, (Node){.op = &op_input, .type = type, .attributes = &g->inputs.count});
    list_push(g->cx, &g->inputs, (Port){name, node, .quantization = quantization});
    return node;
}

typedef struct {
    int position, unused; /* attributes have no padding */
    const Carried *carried;
} StateLeaf;

const Operator op_state = {
    .name = "state",
    .kind = KIND_LEAF,
    .attribute_size = sizeof(StateLeaf),
    .infer = infer_given,
    .describe = position_describe,
};

Node *build_carried(Graph *g, int position, Type room, const Carried *carried)
{
    StateLeaf leaf = {position, .carried = carried};
    return graph_add(g, (Node){.op = &op_state, .type = room, .attributes = &leaf});
}

const Carried *carried_of(const Node *node)
{
    return node->op == &op_state ? ((const StateLeaf *)node->attributes)->carried : NULL;
}

Node *build_state(Graph *g, const char *name, Node *initial)
{
    if (!constant_of(initial))
        graph_fail(g, "the first value of state '%s' is not a constant", printable(g->cx, name));
    Node *node = build_carried(g, g->states.count, initial->type, NULL);
    list_push(g->cx, &g->states, (State){name, node, initial, node, NULL});
    return node;
}
