/* Operators that draw random numbers. */
#include "op/random.h"

#include <math.h>
#include <string.h>

#include "graph/fold.h"
#include "import/generator.h"
#include "import/onnx/translation.h"

static Draw draw_with(const Call *call, uint64_t seed)
{
    return (Draw){import_generator(call->frame->importer->import), seed};
}

/* The seed is a float. Its bits go to the high half, which a small --seed leaves alone. */
static Draw draw_of(Call *call)
{
    float seed = (float)attribute_real(call, "seed", 0);
    uint32_t bits;
    memcpy(&bits, &seed, sizeof bits);
    return draw_with(call, (uint64_t)bits << 32);
}

static Type drawn_type(Call *call)
{
    if (call->translation->inputs) {
        Type like = call_input(call, 0)->type;
        return type_with_dtype(like, attribute_dtype(call, "dtype", like.dtype));
    }
    attribute_require(call, "shape");
    Integers shape = attribute_integers(call, "shape");
    Size *sizes = NEW_ARRAY(call->cx, Size, shape.count);
    for (int axis = 0; axis < shape.count; axis++)
        sizes[axis] = size_of_integer(shape.items[axis]);
    return integers_as_shape(call, (Integers){sizes, shape.count},
                             attribute_dtype(call, "dtype", DTYPE_FLOAT32));
}

static Node *stretched(Graph *g, Node *x, double scale, double offset)
{
    Node *wide = build_with(g, SCALAR_MULTIPLY, build_widened(g, x), scale);
    return build_cast(g, build_with(g, SCALAR_ADD, wide, offset), x->type.dtype);
}

static Node *normal(Call *call)
{
    return stretched(call->g, build_normal(call->g, draw_of(call), drawn_type(call)),
                     attribute_real(call, "scale", 1), attribute_real(call, "mean", 0));
}

static Node *uniform(Call *call)
{
    double low = attribute_real(call, "low", 0), high = attribute_real(call, "high", 1);
    return stretched(call->g, build_uniform(call->g, draw_of(call), drawn_type(call)), high - low,
                     low);
}

static Node *bernoulli(Call *call)
{
    Graph *g = call->g;
    Node *chance = build_widened(g, call_input(call, 0));
    Node *ones =
        build_binary(g, SCALAR_LESS, build_uniform(g, draw_of(call), chance->type), chance);
    return build_cast(g, ones, drawn_type(call).dtype);
}

static Node *multinomial(Call *call)
{
    Node *classes = build_multinomial(call->g, draw_of(call), call_input(call, 0),
                                      attribute_count(call, "sample_size", 1));
    return build_cast(call->g, classes, attribute_dtype(call, "dtype", DTYPE_INT32));
}

static bool is_constant_zero(const Graph *g, const Node *node)
{
    const Tensor *value = node ? fold_deeply(g, node, NULL) : NULL;
    return value && tensor_real(value, 0) == 0;
}

static Node *dropout_in_training(Call *call, Node *x, Node *ratio, Node *training)
{
    Graph *g = call->g;
    ratio = ratio ? build_cast(g, ratio, DTYPE_FLOAT32) : build_real(g, DTYPE_FLOAT32, 0.5);
    ratio = build_select(g, training, ratio, build_like(g, ratio, 0));
    Draw draw = draw_with(call, (uint64_t)attribute_integer(call, "seed", 0) << 32);
    Node *kept = build_binary(g, SCALAR_LESS_EQUAL, ratio,
                              build_uniform(g, draw, type_with_dtype(x->type, DTYPE_FLOAT32)));
    call_set_output(call, 1, kept);
    Node *wide = build_widened(g, x);
    Node *share =
        build_cast(g, build_subtract(g, build_like(g, ratio, 1), ratio), wide->type.dtype);
    wide = build_select(g, kept, build_divide(g, wide, share), build_like(g, wide, 0));
    return build_cast(g, wide, x->type.dtype);
}

static Node *dropout(Call *call)
{
    Graph *g = call->g;
    Node *x = call_input(call, 0), *training = call_optional_scalar(call, 2);
    /* Runtimes take the forms without a `training_mode` as inference, whatever these say. */
    (void)attribute_given(call, "is_test");
    (void)attribute_given(call, "ratio");
    (void)attribute_given(call, "seed");
    if (training && !is_constant_zero(g, training) &&
        !is_constant_zero(g, call_optional_scalar(call, 1)))
        return dropout_in_training(call, x, call_optional_scalar(call, 1), training);
    Node *kept = build_integer(g, call->opset < 10 ? x->type.dtype : DTYPE_BOOL, 1);
    call_set_output(call, 1, build_broadcast(g, kept, x->type));
    return x;
}

const Translation onnx_random[] = {
    {"Bernoulli", bernoulli, .inputs = 1, .any_size = true},
    {"Dropout", dropout, .inputs = 3, .any_size = true},
    {"Multinomial", multinomial, .inputs = 1, .any_size = true},
    {"RandomNormal", normal, .inputs = 0, .any_size = true},
    {"RandomNormalLike", normal, .inputs = 1, .any_size = true},
    {"RandomUniform", uniform, .inputs = 0, .any_size = true},
    {"RandomUniformLike", uniform, .inputs = 1, .any_size = true},
    {0},
};
