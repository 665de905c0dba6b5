#include "import/onnx/ml/scores.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "op/activation.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/normalize.h"
#include "op/reduce.h"

int64_t call_ml_opset(const Call *call)
{
    const Onnx__Model *model = call->frame->importer->model;
    int64_t version = 1;
    for (size_t i = 0; i < model->n_opsets; i++)
        if (strcmp(model->opsets[i]->domain, "ai.onnx.ml") == 0)
            version = model->opsets[i]->version;
    if (version > NEWEST_ML_OPSET)
        graph_fail(call->g,
                   "the model uses version %" PRId64 " of ai.onnx.ml; the newest that we know is "
                   "%d\n  help: export it with target_opset={'ai.onnx.ml': 3}",
                   version, NEWEST_ML_OPSET);
    return version;
}

Node *call_rows(const Call *call, DType dtype)
{
    (void)call_ml_opset(call);
    Node *x = build_with_rank(call->g, call_ranked(call, 0, 1, 2), 2);
    (void)call_fixed_size(call, x->type.dims[1], "the number of features");
    return build_cast(call->g, x, dtype);
}

Node *attribute_floats(Call *call, const char *name, Type shape)
{
    Reals list = attribute_reals(call, name);
    shape = type_checked(call->cx, call->g->origin, DTYPE_FLOAT32, shape.rank, shape.dims);
    if (list.count != type_count(shape))
        graph_fail(call->g,
                   "'%s' has %d entries, but should be %s\n"
                   "  help: export the model with as many features as it was trained on",
                   name, list.count, type_text(call->cx, shape));
    return build_constant(call->g, tensor_view(shape, list.items));
}

Transform attribute_transform(Call *call)
{
    return (Transform)attribute_choice(
        call, "post_transform", CHOICES("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"));
}

/* Scores of about 0 stay so, and the others share the whole. */
static Node *build_softmax_zero(Graph *g, Node *scores)
{
    Node *greatest = build_reduce(g, scores, SCALAR_MAXIMUM, 1U << 1);
    Node *is_zero = build_with(g, SCALAR_LESS_EQUAL, build_unary(g, SCALAR_ABSOLUTE, scores), 1e-7);
    Node *powers = build_unary(g, SCALAR_EXP, build_subtract(g, scores, greatest));
    powers = build_select(g, is_zero, build_like(g, scores, 0), powers);
    return build_divide(g, powers, build_reduce(g, powers, SCALAR_ADD, 1U << 1));
}

/* With Winitzki's approximation of the inverse of erf, as the standard's evaluator has it. */
static Node *build_probit(Graph *g, Node *probability)
{
    const double a = 0.147, pi = 3.14159;
    Node *x = build_with(g, SCALAR_SUBTRACT, build_with(g, SCALAR_MULTIPLY, probability, 2), 1);
    Node *one = build_like(g, x, 1);
    Node *log = build_unary(g, SCALAR_LOG,
                            build_multiply(g, build_subtract(g, one, x), build_add(g, one, x)));
    Node *v = build_with(g, SCALAR_ADD, build_with(g, SCALAR_MULTIPLY, log, 0.5), 2 / (pi * a));
    Node *root = build_unary(
        g, SCALAR_SQRT,
        build_subtract(g, build_multiply(g, v, v), build_with(g, SCALAR_MULTIPLY, log, 1 / a)));
    Node *size = build_unary(g, SCALAR_SQRT, build_subtract(g, root, v));
    Node *factor = build_select(g, build_with(g, SCALAR_LESS, x, 0), build_like(g, x, -sqrt(2)),
                                build_like(g, x, sqrt(2)));
    return build_multiply(g, size, factor);
}

Node *build_transformed(Graph *g, Node *scores, Transform transform)
{
    if (transform == TRANSFORM_PROBIT)
        return build_probit(g, scores);
    if (transform == TRANSFORM_NONE || scores->type.dims[1] == 1)
        return scores;
    if (transform == TRANSFORM_LOGISTIC)
        return build_sigmoid(g, scores);
    return transform == TRANSFORM_SOFTMAX ? build_softmax(g, scores, 1)
                                          : build_softmax_zero(g, scores);
}

Node *build_both_scores(Graph *g, Node *score, Transform transform, bool is_probability)
{
    bool complements = is_probability && transform != TRANSFORM_LOGISTIC;
    Node *other = complements ? build_subtract(g, build_like(g, score, 1), score)
                              : build_unary(g, SCALAR_NEGATE, score);
    Node *both = build_concat(g, (Node *[]){other, score}, 2, 1);
    bool applies = transform == TRANSFORM_LOGISTIC || transform == TRANSFORM_PROBIT;
    return applies ? build_transformed(g, both, transform) : both;
}

Node *build_best(Graph *g, Node *scores)
{
    return build_arg_reduce(g, scores, 1, true, false);
}

Classes attribute_classes(Call *call, const char *integers)
{
    Strings names = attribute_texts(call, "classlabels_strings");
    Integers numbers = attribute_integers(call, integers);
    if (!names.count == !numbers.count)
        graph_fail(call->g, "it must list its classes in one of 'classlabels_strings' and '%s'",
                   integers);
    return names.count ? (Classes){.count = names.count, .names = names.items}
                       : (Classes){.count = numbers.count, .numbers = numbers.items};
}

static bool count_from_zero(Classes classes)
{
    for (int i = 0; classes.numbers && i < classes.count; i++)
        if (classes.numbers[i] != i)
            return false;
    return true;
}

Node *call_classified(Call *call, Classes classes, Node *best, Node *scores)
{
    Graph *g = call->g;
    call_set_output(call, 1, build_cast(g, scores, DTYPE_FLOAT32));
    if (scores->type.dims[1] == classes.count)
        call_set_classes(call, 1, classes);
    classes.are_indexed = true;
    if (classes.names)
        call_set_classes(call, 0, classes);
    best = build_cast(g, build_squeeze(g, best, 1U << 1), DTYPE_INT32);
    if (count_from_zero(classes))
        return build_cast(g, best, DTYPE_INT64);
    return build_take(g, build_array(g, TYPE(DTYPE_INT64, classes.count), classes.numbers), best,
                      0);
}
