/* Activation functions. */
#include "import/onnx/operators/activation.h"

#include <math.h>
#include <strings.h>

#include "op/activation.h"

static Node *apply_relu(Graph *g, Node *x, const Activation *activation)
{
    (void)activation;
    return build_clamp(g, x, 0, INFINITY);
}

static Node *apply_sigmoid(Graph *g, Node *x, const Activation *activation)
{
    (void)activation;
    return build_sigmoid(g, x);
}

static Node *apply_tanh(Graph *g, Node *x, const Activation *activation)
{
    (void)activation;
    return build_unary(g, SCALAR_TANH, x);
}

static Node *apply_softsign(Graph *g, Node *x, const Activation *activation)
{
    (void)activation;
    return build_divide(g, x, build_with(g, SCALAR_ADD, build_unary(g, SCALAR_ABSOLUTE, x), 1));
}

/* log(1 + exp(x)), in a form that does not overflow. */
static Node *apply_softplus(Graph *g, Node *x, const Activation *activation)
{
    Node *falling = build_unary(g, SCALAR_NEGATE, build_unary(g, SCALAR_ABSOLUTE, x));
    Node *excess = build_unary(g, SCALAR_LOG1P, build_unary(g, SCALAR_EXP, falling));
    return build_add(g, apply_relu(g, x, activation), excess);
}

static Node *apply_leaky_relu(Graph *g, Node *x, const Activation *activation)
{
    return build_leaky_relu(g, x, build_like(g, x, activation->alpha));
}

/* The standard's recurrent cells keep a value at the threshold; its operator does not. */
static Node *apply_threshold(Graph *g, Node *x, const Activation *activation)
{
    Node *kept = build_binary(g, SCALAR_LESS_EQUAL, build_like(g, x, activation->alpha), x);
    return build_select(g, kept, x, build_like(g, x, 0));
}

static Node *apply_elu(Graph *g, Node *x, const Activation *activation)
{
    return build_elu(g, x, activation->alpha);
}

static Node *apply_hard_sigmoid(Graph *g, Node *x, const Activation *activation)
{
    return build_hard_sigmoid(g, x, activation->alpha, activation->beta);
}

static Node *apply_affine(Graph *g, Node *x, const Activation *activation)
{
    x = build_with(g, SCALAR_MULTIPLY, x, activation->alpha);
    return build_with(g, SCALAR_ADD, x, activation->beta);
}

static Node *apply_scaled_tanh(Graph *g, Node *x, const Activation *activation)
{
    x = build_unary(g, SCALAR_TANH, build_with(g, SCALAR_MULTIPLY, x, activation->beta));
    return build_with(g, SCALAR_MULTIPLY, x, activation->alpha);
}

static Node *apply_clip(Graph *g, Node *x, const Activation *activation)
{
    return build_clamp(g, x, activation->alpha, activation->beta);
}

/* The defaults are those of the operator of the same name. Affine and ScaledTanh are no operators,
 * so theirs are ONNX Runtime's. */
static const Activation activations[] = {
    {"Affine", apply_affine, 2, 0, 0},
    {"Clip", apply_clip, 2, -INFINITY, INFINITY},
    {"Elu", apply_elu, 1, 1, 0},
    {"HardSigmoid", apply_hard_sigmoid, 2, 0.2, 0.5},
    {"LeakyRelu", apply_leaky_relu, 1, 0.01, 0},
    {"Relu", apply_relu, 0, 0, 0},
    {"ScaledTanh", apply_scaled_tanh, 2, 0, 0},
    {"Sigmoid", apply_sigmoid, 0, 0, 0},
    {"Softplus", apply_softplus, 0, 0, 0},
    {"Softsign", apply_softsign, 0, 0, 0},
    {"Tanh", apply_tanh, 0, 0, 0},
    {"ThresholdedRelu", apply_threshold, 1, 1, 0},
};

Activation onnx_activation(const Call *call, const char *name)
{
    for (int i = 0; i < COUNT(activations); i++)
        if (strcasecmp(name, activations[i].name) == 0)
            return activations[i];
    graph_fail(call->g, "the activation '%s' is not supported", printable(call->cx, name));
}

static Node *named(Call *call)
{
    Activation activation = onnx_activation(call, call->translation->name);
    if (activation.parameter_count > 0)
        activation.alpha = attribute_real(call, "alpha", activation.alpha);
    if (activation.parameter_count > 1)
        activation.beta = attribute_real(call, "beta", activation.beta);
    return activation.apply(call->g, call_input(call, 0), &activation);
}

static Node *thresholded_relu(Call *call)
{
    Graph *g = call->g;
    Node *x = call_input(call, 0), *alpha = build_like(g, x, attribute_real(call, "alpha", 1));
    return build_select(g, build_binary(g, SCALAR_LESS, alpha, x), x, build_like(g, x, 0));
}

static Node *clip(Call *call)
{
    Node *x = call_input(call, 0);
    if (call->opset < 11) {
        double low = attribute_real(call, "min", -INFINITY);
        x = build_clamp(call->g, x, low, attribute_real(call, "max", INFINITY));
    }
    if (call_optional(call, 1))
        x = build_binary(call->g, SCALAR_MAXIMUM, x, call_scalar(call, 1));
    if (call_optional(call, 2))
        x = build_binary(call->g, SCALAR_MINIMUM, x, call_scalar(call, 2));
    return x;
}

static Node *celu(Call *call)
{
    Graph *g = call->g;
    Node *x = call_input(call, 0);
    double alpha = attribute_real(call, "alpha", 1);
    Node *curve = build_unary(g, SCALAR_EXPM1, build_with(g, SCALAR_DIVIDE, x, alpha));
    curve = build_with(g, SCALAR_MULTIPLY, curve, alpha);
    return build_select(g, build_with(g, SCALAR_LESS, x, 0), curve, x);
}

static Node *selu(Call *call)
{
    bool rounded = call->opset < 6;
    double alpha = attribute_real(call, "alpha", rounded ? 1.6732 : 1.6732632423543772);
    double gamma = attribute_real(call, "gamma", rounded ? 1.0507 : 1.0507009873554805);
    Node *curve = build_elu(call->g, call_input(call, 0), alpha);
    return build_with(call->g, SCALAR_MULTIPLY, curve, gamma);
}

static Node *gelu(Call *call)
{
    bool approximate = attribute_choice(call, "approximate", CHOICES("none", "tanh"));
    return build_gelu(call->g, call_input(call, 0), approximate);
}

static Node *biased_gelu(Call *call)
{
    Node *x = call_input(call, 0), *bias = call_optional(call, 1);
    return build_gelu(call->g, bias ? build_add(call->g, x, bias) : x, call->translation->variant);
}

static Node *hard_swish(Call *call)
{
    return build_hard_swish(call->g, call_input(call, 0));
}

static Node *gated(Call *call, double usual_alpha)
{
    Graph *g = call->g;
    Node *x = call_input(call, 0);
    double alpha = attribute_real(call, "alpha", usual_alpha);
    Node *gate = build_sigmoid(g, alpha == 1 ? x : build_with(g, SCALAR_MULTIPLY, x, alpha));
    return build_multiply(g, x, gate);
}

static Node *swish(Call *call)
{
    return gated(call, 1);
}

static Node *quick_gelu(Call *call)
{
    return gated(call, 1.702);
}

/* In a gated linear unit, the second input multiplies the activation of the first. */
static Node *times_linear(Call *call, Node *gate)
{
    return build_multiply(call->g, gate, call_shaped(call, 1, gate->type));
}

static Node *gelu_gated(Call *call)
{
    return times_linear(call, gelu(call));
}

static Node *swish_gated(Call *call)
{
    return times_linear(call, swish(call));
}

static Node *mish(Call *call)
{
    Graph *g = call->g;
    Node *x = call_input(call, 0);
    return build_multiply(g, x, build_unary(g, SCALAR_TANH, apply_softplus(g, x, NULL)));
}

static Node *parametric_relu(Call *call)
{
    Node *x = call_input(call, 0), *slope = call_input(call, 1);
    /* Before opset 7, a list of slopes was for the channels. */
    if (call->opset < 7 && slope->type.rank == 1 && x->type.rank > 2)
        slope = build_along_axis(call->g, slope, x->type.rank, 1);
    return build_leaky_relu(call->g, x, slope);
}

static Node *shrink(Call *call)
{
    Graph *g = call->g;
    DType dtype = call_input(call, 0)->type.dtype;
    Node *x = build_cast(g, call_input(call, 0), dtype_is_float(dtype) ? dtype : DTYPE_FLOAT64);
    double bias = attribute_real(call, "bias", 0), limit = attribute_real(call, "lambd", 0.5);
    Node *above = build_binary(g, SCALAR_LESS, build_like(g, x, limit), x);
    Node *below = build_with(g, SCALAR_LESS, x, -limit);
    Node *result = build_like(g, x, 0);
    result = build_select(g, above, build_with(g, SCALAR_SUBTRACT, x, bias), result);
    result = build_select(g, below, build_with(g, SCALAR_ADD, x, bias), result);
    return build_cast(g, result, dtype);
}

const Translation onnx_activations[] = {
    {"Celu", celu, .inputs = 1, .any_size = true, .widens = true},
    {"Clip", clip, .inputs = 3, .any_size = true},
    {"Elu", named, .inputs = 1, .any_size = true, .widens = true},
    {"GeGLU", gelu_gated, .inputs = 2, .any_size = true, .widens = true},
    {"Gelu", gelu, .inputs = 1, .any_size = true},
    {"HardSigmoid", named, .inputs = 1, .any_size = true, .widens = true},
    {"HardSwish", hard_swish, .inputs = 1, .any_size = true, .widens = true},
    {"LeakyRelu", named, .inputs = 1, .any_size = true, .widens = true},
    {"Mish", mish, .inputs = 1, .any_size = true, .widens = true},
    {"PRelu", parametric_relu, .inputs = 2, .any_size = true},
    {"Relu", named, .inputs = 1, .any_size = true},
    {"Selu", selu, .inputs = 1, .any_size = true, .widens = true},
    {"Shrink", shrink, .inputs = 1, .any_size = true, .widens = true},
    {"Sigmoid", named, .inputs = 1, .any_size = true},
    {"Softplus", named, .inputs = 1, .any_size = true, .widens = true},
    {"Softsign", named, .inputs = 1, .any_size = true, .widens = true},
    {"SwiGLU", swish_gated, .inputs = 2, .any_size = true, .widens = true},
    {"Swish", swish, .inputs = 1, .any_size = true, .widens = true},
    {"Tanh", named, .inputs = 1, .any_size = true},
    {"ThresholdedRelu", thresholded_relu, .inputs = 1, .any_size = true},
    {"com.microsoft.BiasGelu", biased_gelu, .inputs = 2, .any_size = true, .widens = true},
    {"com.microsoft.FastGelu", biased_gelu, .inputs = 2, .any_size = true, .variant = true,
     .widens = true},
    {"com.microsoft.Gelu", biased_gelu, .inputs = 1, .any_size = true},
    {"com.microsoft.QuickGelu", quick_gelu, .inputs = 1, .any_size = true, .widens = true},
    {0},
};
