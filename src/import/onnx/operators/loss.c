/* Classification losses. */
#include "import/onnx/translation.h"
#include "op/gather.h"
#include "op/normalize.h"
#include "op/reduce.h"

static Node *total(Graph *g, Node *x)
{
    AxisSet all = (1U << x->type.rank) - 1;
    return build_squeeze(g, build_reduce(g, x, SCALAR_ADD, all), all);
}

/* NULL if no label is ignored. */
static Node *find_ignored(Call *call, Node *labels)
{
    Graph *g = call->g;
    if (!attribute_given(call, "ignore_index"))
        return NULL;
    Node *label = build_integer(g, DTYPE_INT64, attribute_integer(call, "ignore_index", 0));
    return build_binary(g, SCALAR_EQUAL, build_cast(g, labels, DTYPE_INT64), label);
}

static Node *loss_of(Call *call, Node *log_likelihoods)
{
    enum { MEAN, SUM, NONE };
    Graph *g = call->g;
    Type type = log_likelihoods->type;
    Node *labels = call_shaped(call, 1, type_without_axis(type, 1));
    Node *ignored = find_ignored(call, labels);
    if (ignored)
        labels = build_select(g, ignored, build_like(g, labels, 0), labels);
    labels =
        build_checked(g, labels, (Range){0, size_subtract(g->cx, type.dims[1], 1)}, CHECKED_LABEL);
    Node **indices = indices_along_axis(g, type, build_unsqueeze(g, labels, 1), 1);
    Node *losses = build_squeeze(g, build_gather(g, log_likelihoods, indices), 1U << 1);
    losses = build_unary(g, SCALAR_NEGATE, losses);
    Node *weights = build_broadcast(g, build_like(g, losses, 1), losses->type);
    if (call_optional(call, 2)) {
        weights = build_take(g, call_shaped(call, 2, TYPE(type.dtype, type.dims[1])), labels, 0);
        losses = build_multiply(g, losses, weights);
    }
    if (ignored) {
        losses = build_select(g, ignored, build_like(g, losses, 0), losses);
        weights = build_select(g, ignored, build_like(g, losses, 0), weights);
    }
    int reduction = attribute_choice(call, "reduction", CHOICES("mean", "sum", "none"));
    if (reduction == NONE)
        return losses;
    Node *sum = total(g, losses);
    return reduction == MEAN ? build_divide(g, sum, total(g, weights)) : sum;
}

static Node *negative_log_likelihood(Call *call)
{
    return loss_of(call, call_ranked(call, 0, 2, MAX_RANK));
}

static Node *cross_entropy(Call *call)
{
    Node *log_likelihoods = build_log_softmax(call->g, call_ranked(call, 0, 2, MAX_RANK), 1);
    call_set_output(call, 1, log_likelihoods);
    return loss_of(call, log_likelihoods);
}

const Translation onnx_losses[] = {
    {"NegativeLogLikelihoodLoss", negative_log_likelihood, .inputs = 3, .any_size = true,
     .widens = true},
    {"SoftmaxCrossEntropyLoss", cross_entropy, .inputs = 3, .any_size = true, .widens = true},
    {0},
};
