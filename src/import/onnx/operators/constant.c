/* Operators that make a tensor from attributes or from another's shape. */
#include <math.h>

#include "base/integer.h"
#include "import/onnx/translation.h"
#include "import/range.h"

static Node *constant(Call *call)
{
    Graph *g = call->g;
    if (attribute_given(call, "value_float"))
        return build_real(g, DTYPE_FLOAT32, attribute_real(call, "value_float", 0));
    if (attribute_given(call, "value_int"))
        return build_integer(g, DTYPE_INT64, attribute_integer(call, "value_int", 0));
    if (attribute_given(call, "value_floats")) {
        Reals list = attribute_reals(call, "value_floats");
        return build_constant(g, tensor_view(TYPE(DTYPE_FLOAT32, list.count), list.items));
    }
    if (attribute_given(call, "value_ints")) {
        Integers list = attribute_integers(call, "value_ints");
        return build_constant(g, tensor_view(TYPE(DTYPE_INT64, list.count), list.items));
    }
    if (attribute_given(call, "sparse_value"))
        return attribute_tensor(call, "sparse_value");
    if (!attribute_given(call, "value"))
        graph_fail(g, "it holds no numbers, and strings are not supported");
    return attribute_tensor(call, "value");
}

static Node *constant_of_shape(Call *call)
{
    Graph *g = call->g;
    Node *value = attribute_tensor(call, "value");
    value = value ? value : build_real(g, DTYPE_FLOAT32, 0);
    Type type = integers_as_shape(call, call_known_sizes(call, 0, "the shape"), DTYPE_BOOL);
    return build_broadcast(g, build_reshape(g, value, type_scalar(DTYPE_BOOL)), type);
}

static int64_t shape_bound(Call *call, const char *name, int otherwise, int rank)
{
    int64_t bound = attribute_integer(call, name, otherwise);
    return clamped(bound < 0 ? bound + rank : bound, 0, rank);
}

static Node *shape(Call *call)
{
    Type type = call_input(call, 0)->type;
    int64_t start = shape_bound(call, "start", 0, type.rank);
    int64_t end = shape_bound(call, "end", type.rank, type.rank);
    return build_sizes(call->g, TYPE(DTYPE_INT64, larger(end - start, 0)), type.dims + start);
}

static Node *size(Call *call)
{
    return build_size(call->g, DTYPE_INT64, type_elements(call->cx, call_input(call, 0)->type));
}

static Node *range(Call *call)
{
    Graph *g = call->g;
    DType dtype = call_input(call, 0)->type.dtype;
    DType stash = attribute_dtype(call, "stash_type", DTYPE_FLOAT32), working = dtype;
    if (dtype_is_half(dtype))
        working = stash == DTYPE_FLOAT64 ? stash : DTYPE_FLOAT32;
    Node *in[3];
    for (int i = 0; i < COUNT(in); i++) {
        in[i] = call_scalar(call, i);
        in[i] = in[i]->type.dtype == dtype ? build_cast(g, in[i], working) : in[i];
    }
    Node *start = in[0], *limit = in[1], *step = in[2];
    Size count = import_range_length(call->frame->importer->import, start, limit, step);
    Node *steps = build_cast(g, build_iota(g, 1, 0, count), start->type.dtype);
    return build_cast(g, build_add(g, start, build_multiply(g, steps, step)), dtype);
}

/* Column minus row, for each element of the matrices that `type` ends in. */
static Node *diagonal_numbers(Graph *g, Type type)
{
    Node *row = build_iota(g, 2, 0, type_dim(type, -2));
    return build_subtract(g, build_iota(g, 2, 1, type_dim(type, -1)), row);
}

static Node *eye_like(Call *call)
{
    Graph *g = call->g;
    Type type = call_ranked(call, 0, 2, 2)->type;
    double diagonal = (double)attribute_integer(call, "k", 0);
    Node *ones = build_with(g, SCALAR_EQUAL, diagonal_numbers(g, type), diagonal);
    return build_cast(g, ones, attribute_dtype(call, "dtype", type.dtype));
}

static Node *triangle(Call *call)
{
    Graph *g = call->g;
    Node *x = call_ranked(call, 0, 2, MAX_RANK), *k = call_optional_scalar(call, 1);
    k = k ? build_cast(g, build_clamp(g, k, -MAX_ELEMENTS, MAX_ELEMENTS), DTYPE_INT32)
          : build_integer(g, DTYPE_INT32, 0);
    Node *diagonal = diagonal_numbers(g, x->type);
    Node *kept = attribute_flag(call, "upper", true)
                     ? build_binary(g, SCALAR_LESS_EQUAL, k, diagonal)
                     : build_binary(g, SCALAR_LESS_EQUAL, diagonal, k);
    return build_select(g, kept, x, build_like(g, x, 0));
}

const Translation onnx_constants[] = {
    {"Constant", constant, .inputs = 0, .any_size = true},
    {"ConstantOfShape", constant_of_shape, .inputs = 1, .any_size = true},
    {"EyeLike", eye_like, .inputs = 1, .any_size = true},
    {"Range", range, .inputs = 3, .any_size = true},
    {"Shape", shape, .inputs = 1, .any_size = true},
    {"Size", size, .inputs = 1, .any_size = true},
    {"Trilu", triangle, .inputs = 2, .any_size = true},
    {0},
};
