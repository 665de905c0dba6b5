#include "api/threshold.h"

#include <inttypes.h>
#include <math.h>

#include "op/gather.h"
#include "op/map.h"
#include "op/normalize.h"
#include "op/quantize.h"

/* Quantisation may leave a probability a step or two above 1. */
static bool spans_probabilities(double low, double high)
{
    return low >= 0 && high <= 1.01;
}

/* What the model shows */

static bool stores_probabilities(DType dtype, Quantization by)
{
    if (by.scale <= 0 || dtype_is_float(dtype))
        return false;
    Range range = dtype_range(dtype);
    double zero = (double)by.zero_point;
    return spans_probabilities(by.scale * ((double)range.low - zero),
                               by.scale * ((double)range.high - zero));
}

/* Whether `node` is `op` of something and this number. */
static bool applies(const Node *node, ScalarOp op, double number)
{
    return map_is(node, op) && constant_equals(node->in[1], number);
}

static bool is_sigmoid(const Node *node)
{
    return map_is(node, SCALAR_DIVIDE) && constant_equals(node->in[0], 1) &&
           applies(node->in[1], SCALAR_ADD, 1) && map_is(node->in[1]->in[0], SCALAR_EXP);
}

static bool makes_probabilities(const Node *node)
{
    Quantization by;
    if (node->op == &op_dequantize && conversion_is_per_tensor(node, &by))
        return stores_probabilities(node->in[0]->type.dtype, by);
    return node->op == &op_softmax || node->op == &op_fixed_softmax || is_sigmoid(node) ||
           (applies(node, SCALAR_MINIMUM, 1) && applies(node->in[0], SCALAR_MAXIMUM, 0));
}

static bool passes_values_on(const Node *node)
{
    return node->op->view || node->op == &op_gather || node->op == &op_quantize ||
           node->op == &op_dequantize || map_is(node, SCALAR_CAST);
}

static bool ends_in_probabilities(Context *cx, const CompileRequest *request)
{
    const Port *output = &compile_graph(cx, request, "import")->outputs.items[0];
    cx->allowance.stage = ALLOW_ANYTHING;
    const Node *node = output->node;
    while (!makes_probabilities(node) && passes_values_on(node))
        node = node->in[0];
    return makes_probabilities(node) ||
           stores_probabilities(output->node->type.dtype, output->quantization);
}

/* What the scores show */

typedef struct {
    double low, high;
    double sums[2];
    int64_t counts[2];
    int64_t disputed; /* samples whose class depends on the choice */
} Summary;

static Summary summarize(Scored samples)
{
    Summary summary = {.low = INFINITY, .high = -INFINITY};
    for (int64_t i = 0; i < samples.count; i++) {
        double score = samples.scores[i];
        if (isnan(score))
            continue;
        summary.low = fmin(summary.low, score);
        summary.high = fmax(summary.high, score);
        summary.sums[samples.classes[i] != 0] += score;
        summary.counts[samples.classes[i] != 0]++;
        summary.disputed += score > 0 && score <= 0.5;
    }
    return summary;
}

/* A model that was fitted to the labels themselves strays outside 0 to 1 as logits do, but the
 * mean of each class stays about inside. */
static bool may_estimate_labels(const Summary *summary)
{
    double means[2] = {0, 1};
    for (int i = 0; i < 2; i++)
        if (summary->counts[i])
            means[i] = summary->sums[i] / (double)summary->counts[i];
    return means[0] > -fabs(means[1]) / 8 && means[1] < 1.25;
}

double threshold_choose(Context *cx, const CompileRequest *request, Scored samples)
{
    Summary summary = summarize(samples);
    bool in_range = spans_probabilities(summary.low, summary.high);
    if (!in_range && (!summary.disputed || !may_estimate_labels(&summary)))
        return 0;
    /* As logits these would be class 1 throughout, though the data has class 0. */
    bool divides = in_range && summary.counts[0] && summary.high > 0.5;
    if (!summary.disputed || divides || ends_in_probabilities(cx, request))
        return 0.5;
    fail_at(cx, NULL,
            "its scores, from %g to %g, could be logits or probabilities, which changes the class "
            "of %" PRId64 " samples\n"
            "  help: add --threshold 0 for logits, or --threshold 0.5 for probabilities",
            summary.low, summary.high, summary.disputed);
}
