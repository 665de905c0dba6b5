/* Softmax and the normalisations. */
#include "import/onnx/operators/normalization.h"

#include "op/gather.h"
#include "op/local_response.h"
#include "op/normalize.h"
#include "op/reduce.h"

typedef Node *RowFunction(Graph *g, Node *x, int axis);

/* Before opset 13, a row was everything from the axis on. */
static Node *over_rows(Call *call, Node *x, int64_t opset, RowFunction *function)
{
    Graph *g = call->g;
    int rank = x->type.rank;
    int axis = attribute_axis(call, "axis", opset < 13 && rank > 1 ? 1 : -1, rank);
    if (opset >= 13 || axis == rank - 1)
        return function(g, x, axis);
    Type rows = TYPE(x->type.dtype, type_extent(call->cx, x->type, 0, axis),
                     type_extent(call->cx, x->type, axis, rank));
    return build_reshape(g, function(g, build_reshape(g, x, rows), 1), x->type);
}

Node *onnx_softmax(Call *call, Node *x, int64_t opset)
{
    return over_rows(call, x, opset, build_softmax);
}

static Node *softmax(Call *call)
{
    return onnx_softmax(call, call_input(call, 0), call->opset);
}

static Node *log_softmax(Call *call)
{
    return over_rows(call, call_input(call, 0), call->opset, build_log_softmax);
}

static Node *mark_maximum(Graph *g, Node *x, int axis)
{
    Node *best = build_arg_reduce(g, x, axis, true, false);
    Node *position = build_iota(g, x->type.rank, axis, x->type.dims[axis]);
    return build_cast(g, build_binary(g, SCALAR_EQUAL, position, best), x->type.dtype);
}

static Node *hardmax(Call *call)
{
    return over_rows(call, call_input(call, 0), call->opset, mark_maximum);
}

static double epsilon(Call *call)
{
    return attribute_real(call, "epsilon", 1e-5);
}

static Node *deviation(Graph *g, Node *variance, double floor)
{
    return build_unary(g, SCALAR_SQRT, build_with(g, SCALAR_ADD, variance, floor));
}

static Node *mean_square(Graph *g, Node *x, AxisSet axes)
{
    return build_mean(g, build_multiply(g, x, x), axes);
}

static AxisSet axes_from(int first, int rank)
{
    return (1U << rank) - (1U << first);
}

/* An input with a value for each channel of `x`, or, in old batch norms, for each activation. */
static Node *per_channel(Call *call, int position, const Node *x)
{
    Node *values = build_cast(call->g, call_input(call, position), x->type.dtype);
    if (values->type.rank > 1)
        return build_reshape(call->g, values, type_with_dim(x->type, 0, 1));
    int axis = x->type.rank > 1;
    (void)call_shaped(call, position, TYPE(x->type.dtype, axis ? x->type.dims[1] : 1));
    return build_along_axis(call->g, values, x->type.rank, axis);
}

static Node *scaled_and_shifted(Call *call, Node *x)
{
    x = build_multiply(call->g, x, per_channel(call, 1, x));
    return build_add(call->g, x, per_channel(call, 2, x));
}

/* Blends the batch's statistic into the running one, which is input `position`. */
static Node *track_statistic(Call *call, int position, Node *running, Node *current)
{
    Graph *g = call->g;
    double momentum = attribute_real(call, "momentum", 0.9);
    Node *kept = build_with(g, SCALAR_MULTIPLY, running, momentum);
    Node *blend = build_add(g, kept, build_with(g, SCALAR_MULTIPLY, current, 1 - momentum));
    call_set_output(call, position - 2, build_reshape(g, blend, call_input(call, position)->type));
    return current;
}

static Node *batch_normalization(Call *call)
{
    Graph *g = call->g;
    Node *x = call_ranked(call, 0, 1, MAX_RANK);
    Node *mean = per_channel(call, 3, x), *variance = per_channel(call, 4, x);
    /* The operands' shapes and the outputs that are asked for say the same as these. */
    (void)attribute_given(call, "spatial");
    (void)attribute_given(call, "is_test");
    (void)attribute_given(call, "momentum");
    if (attribute_flag(call, "training_mode", false)) {
        AxisSet axes = axes_from(0, x->type.rank) & ~(1U << 1);
        mean = track_statistic(call, 3, mean, build_mean(g, x, axes));
        variance =
            track_statistic(call, 4, variance, mean_square(g, build_subtract(g, x, mean), axes));
    }
    Node *spread = deviation(g, variance, epsilon(call));
    Node *scale = build_divide(g, per_channel(call, 1, x), spread);
    Node *offset = build_multiply(g, mean, scale);
    Node *shift = build_subtract(g, per_channel(call, 2, x), offset);
    return build_add(g, build_multiply(g, x, scale), shift);
}

static Node *instance_normalization(Call *call)
{
    Node *x = call_ranked(call, 0, 3, MAX_RANK);
    return scaled_and_shifted(call, build_normalize(call->g, x, 2, epsilon(call)));
}

/* The type that statistics are computed in. We never go below float32. */
static Node *stashed(Call *call, Node *x)
{
    bool doubles = attribute_dtype(call, "stash_type", DTYPE_FLOAT32) == DTYPE_FLOAT64;
    return doubles ? build_cast(call->g, x, DTYPE_FLOAT64) : build_widened(call->g, x);
}

static Node *group_normalization(Call *call)
{
    Graph *g = call->g;
    Node *x = call_ranked(call, 0, 2, MAX_RANK);
    int64_t groups = attribute_count(call, "num_groups", 0);
    int64_t channels = call_fixed_size(call, x->type.dims[1], "the number of channels");
    Size area = type_extent(g->cx, x->type, 2, x->type.rank);
    Type grouped =
        TYPE(x->type.dtype, x->type.dims[0], groups, size_multiply(g->cx, channels / groups, area));
    Node *rows = build_normalize(g, build_reshape(g, stashed(call, x), grouped), 2, epsilon(call));
    rows = build_cast(g, rows, x->type.dtype);
    /* Opset 18 has a scale and a bias for each group; later ones, for each channel. */
    if (call->opset < 21 && type_elements(g->cx, call_input(call, 1)->type) == groups)
        return build_reshape(g, scaled_and_shifted(call, rows), x->type);
    return scaled_and_shifted(call, build_reshape(g, rows, x->type));
}

/* x * scale + bias in the type of x, where either may be NULL. */
static Node *affine(Graph *g, Node *x, Node *scale, Node *bias)
{
    if (scale)
        x = build_multiply(g, x, build_cast(g, scale, x->type.dtype));
    return bias ? build_add(g, x, build_cast(g, bias, x->type.dtype)) : x;
}

static Node *layer_normalization(Call *call)
{
    Graph *g = call->g;
    DType dtype = call_input(call, 0)->type.dtype;
    Node *x = stashed(call, call_input(call, 0));
    int axis = attribute_axis(call, "axis", -1, x->type.rank);
    if (call_wants(call, 1) || call_wants(call, 2)) {
        DType stash = attribute_dtype(call, "stash_type", DTYPE_FLOAT32);
        AxisSet axes = axes_from(axis, x->type.rank);
        Node *mean = build_mean(g, x, axes);
        Node *spread =
            deviation(g, mean_square(g, build_subtract(g, x, mean), axes), epsilon(call));
        call_set_output(call, 1, build_cast(g, mean, stash));
        call_set_output(call, 2,
                        build_cast(g, build_divide(g, build_like(g, x, 1), spread), stash));
    }
    Node *rows = build_normalize(g, x, axis, epsilon(call));
    return build_cast(g, affine(g, rows, call_input(call, 1), call_optional(call, 2)), dtype);
}

static Node *over_root_mean_square(Graph *g, Node *x, int axis, double floor)
{
    return build_divide(g, x,
                        deviation(g, mean_square(g, x, axes_from(axis, x->type.rank)), floor));
}

static Node *rms_normalization(Call *call)
{
    Graph *g = call->g;
    Node *x = stashed(call, call_input(call, 0)), *scale = call_input(call, 1);
    x = over_root_mean_square(g, x, attribute_axis(call, "axis", -1, x->type.rank), epsilon(call));
    return build_cast(g, affine(g, x, scale, NULL), scale->type.dtype);
}

/* The inputs are x, the skip, the scale, a shift unless it is simplified, and a bias for x. */
static Node *skip_normalization(Call *call)
{
    Graph *g = call->g;
    bool simplified = call->translation->variant;
    Node *x =
        affine(g, call_ranked(call, 0, 1, MAX_RANK), NULL, call_optional(call, 4 - simplified));
    x = build_add(g, x, call_input(call, 1));
    call_set_output(call, 3, x);
    double floor = attribute_real(call, "epsilon", 1e-12);
    int last = x->type.rank - 1;
    if (simplified)
        return affine(g, over_root_mean_square(g, x, last, floor), call_input(call, 2), NULL);
    return affine(g, build_normalize(g, x, last, floor), call_input(call, 2),
                  call_optional(call, 3));
}

static Node *mean_variance_normalization(Call *call)
{
    Graph *g = call->g;
    Node *x = call_input(call, 0);
    Integers given = attribute_integers(call, "axes");
    Integers usual = {(int64_t[]){0, 2, 3}, 3};
    AxisSet axes =
        integers_as_axes(call, attribute_given(call, "axes") ? given : usual, x->type.rank);
    axes = axes ? axes : (1U << x->type.rank) - 1;
    Node *centred = build_subtract(g, x, build_mean(g, x, axes));
    Node *spread = build_unary(g, SCALAR_SQRT, mean_square(g, centred, axes));
    spread = build_with(g, SCALAR_ADD, spread, attribute_real(call, "epsilon", 1e-9));
    return build_divide(g, centred, spread);
}

static Node *lp_normalization(Call *call)
{
    Graph *g = call->g;
    Node *x = call_input(call, 0), *zero = build_like(g, x, 0);
    AxisSet axes = 1U << attribute_axis(call, "axis", -1, x->type.rank);
    int64_t p = attribute_count(call, "p", 2);
    if (p > 2)
        graph_fail(g, "the attribute 'p' should be 1 or 2");
    Node *terms = p == 1 ? build_unary(g, SCALAR_ABSOLUTE, x) : build_multiply(g, x, x);
    Node *norm = build_reduce(g, terms, SCALAR_ADD, axes);
    norm = p == 1 ? norm : build_unary(g, SCALAR_SQRT, norm);
    return build_select(g, build_binary(g, SCALAR_EQUAL, norm, zero), zero,
                        build_divide(g, x, norm));
}

static Node *local_response_normalization(Call *call)
{
    Node *x = call_ranked(call, 0, 2, MAX_RANK);
    LocalResponse response = {.size = attribute_count(call, "size", 0)};
    response.alpha = attribute_real(call, "alpha", 1e-4) / (double)response.size;
    response.bias = attribute_real(call, "bias", 1);
    response.beta = attribute_real(call, "beta", 0.75);
    return build_local_response(call->g, x, 1, response);
}

const Translation onnx_normalizations[] = {
    {"BatchNormalization", batch_normalization, .inputs = 5, .any_size = true, .widens = true},
    {"GroupNormalization", group_normalization, .inputs = 3, .any_size = true, .widens = true,
     .notes = "a fixed number of channels"},
    {"Hardmax", hardmax, .inputs = 1, .any_size = true},
    {"InstanceNormalization", instance_normalization, .inputs = 3, .any_size = true,
     .widens = true},
    {"LRN", local_response_normalization, .inputs = 1, .any_size = true, .widens = true},
    {"LayerNormalization", layer_normalization, .inputs = 3, .any_size = true},
    {"LogSoftmax", log_softmax, .inputs = 1, .any_size = true},
    {"LpNormalization", lp_normalization, .inputs = 1, .any_size = true, .widens = true},
    {"MeanVarianceNormalization", mean_variance_normalization, .inputs = 1, .any_size = true,
     .widens = true},
    {"RMSNormalization", rms_normalization, .inputs = 2, .any_size = true},
    {"SimplifiedLayerNormalization", rms_normalization, .inputs = 2, .any_size = true,
     .notes = "ONNX Runtime's name for RMSNormalization"},
    {"Softmax", softmax, .inputs = 1, .any_size = true},
    {"com.microsoft.SkipLayerNormalization", skip_normalization, .inputs = 5, .any_size = true,
     .widens = true},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skip_normalization, .inputs = 4,
     .any_size = true, .variant = true, .widens = true},
    {0},
};
