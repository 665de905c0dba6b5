/* SVDF: each filter projects the input to one number, remembers its latest ones, and weighs them
 * over time. A unit is the sum of `rank` filters. */
#include "import/tflite/variable.h"
#include "import/tflite/weights.h"
#include "op/join.h"
#include "op/reduce.h"

enum { INPUT, FEATURE_WEIGHTS, TIME_WEIGHTS, BIAS, MEMORY };
enum { RANK_FIELD, ACTIVATION_FIELD };

static FixedScale product_scale(const Step *step, int a, int b, float result)
{
    float product = step_input_affine(step, a).scale * step_input_affine(step, b).scale;
    return step_fixed_scale(step, product / result);
}

/* [batch, filters], in the type of the memory. */
static Node *features(const Step *step, Node *x)
{
    if (!step_is_quantized(step, INPUT))
        return weights_apply(step, x, weights_real(step, FEATURE_WEIGHTS), 0);
    Affine memory = step_input_affine(step, MEMORY);
    Node *weights = weights_centred(step, FEATURE_WEIGHTS);
    Node *sum = weights_apply(step, x, weights, step_input_affine(step, INPUT).zero);
    FixedScale scale = product_scale(step, INPUT, FEATURE_WEIGHTS, memory.scale);
    Narrowing to = narrowing_to(step_input(step, MEMORY)->type.dtype, memory.zero);
    return build_requantize(step->g, sum, &scale, 1, to);
}

/* Drops the oldest entry of each filter's memory and appends the newest. */
static void remember(const Step *step, Node *newest, Type shape)
{
    Graph *g = step->g;
    Variable *memory = variable_of_input(step, MEMORY, shape);
    Node *parts[2];
    parts[0] = build_reshape(g, memory->value, shape);
    parts[0] = build_slice_axis(g, parts[0], 2, 1, 1, shape.dims[2] - 1);
    parts[1] = build_unsqueeze(g, newest, 2);
    memory->value = build_reshape(g, build_concat(g, parts, 2, 2), memory->value->type);
}

static Node *convert_svdf(Step *step)
{
    Graph *g = step->g;
    step_require_fixed(step, INPUT + 1);
    bool quantized = step_is_quantized(step, INPUT);
    Node *x = step_input_of_rank(step, INPUT, 2);
    Type time = step_input_of_rank(step, TIME_WEIGHTS, 2)->type;
    Size batch = x->type.dims[0];
    int64_t filters = time.dims[0], rank = step_option_int(step, RANK_FIELD);
    if (rank < 1 || filters % rank)
        graph_fail(g, "its filters do not divide into units of its rank");
    Node *newest = features(step, x);
    Type shape = type_checked(g->cx, step->origin, newest->type.dtype, 3,
                              (int64_t[]){batch, filters, time.dims[1]});
    remember(step, newest, shape);

    Node *memory = quantized ? step_centred_input(step, MEMORY) : step_input(step, MEMORY);
    Node *weights =
        quantized ? step_centred_input(step, TIME_WEIGHTS) : weights_real(step, TIME_WEIGHTS);
    Node *terms = build_multiply(g, build_reshape(g, memory, shape), weights);
    terms = build_reshape(g, terms, TYPE(shape.dtype, batch, filters / rank, rank * time.dims[1]));
    Node *units = build_squeeze(g, build_reduce(g, terms, SCALAR_ADD, 1U << 2), 1U << 2);
    units = weights_add_bias(step, units, BIAS);

    Fused activation = step_option_byte(step, ACTIVATION_FIELD);
    if (!quantized)
        return activation == FUSED_TANH ? build_unary(g, SCALAR_TANH, units)
                                        : step_activate(step, units, activation);
    /* The reference leaves a ReLU to the output's range. */
    if (activation > FUSED_RELU)
        step_refuse_option(step, "a fused activation other than RELU");
    FixedScale scale = product_scale(step, MEMORY, TIME_WEIGHTS, step_output_affine(step).scale);
    return build_requantize(g, units, &scale, 1, step_narrowing(step, FUSED_NONE));
}

enum { OPTIONS_SVDF = OPTIONS(6, 3) };

const Builtin tflite_svdfs[] = {
    {"SVDF", convert_svdf, 0, OPTIONS_SVDF, .any_size = true,
     .notes = "the batch size is that of its state"},
    {0},
};
