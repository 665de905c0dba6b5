/* Linear models and support vector machines. */
#include <inttypes.h>

#include "import/onnx/ml/coupling.h"
#include "import/onnx/ml/scores.h"
#include "op/activation.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/product.h"
#include "op/reduce.h"

#define SHAPE(...) TYPE(DTYPE_FLOAT32, __VA_ARGS__)

/* The product of each row of `x` with each of `vectors`. */
static Node *build_dots(Graph *g, Node *x, Node *vectors)
{
    return build_matmul(g, x, build_move_axis(g, vectors, 0, 1), 0);
}

static Node *is_positive(Graph *g, Node *x)
{
    return build_binary(g, SCALAR_LESS, build_like(g, x, 0), x);
}

/* From the differences: expanded into products, the distance between near points would be lost. */
static Node *build_squared_distances(Graph *g, Node *x, Node *vectors)
{
    Node *differences = build_subtract(g, build_unsqueeze(g, x, 1), vectors);
    Node *sums = build_reduce(g, build_multiply(g, differences, differences), SCALAR_ADD, 1U << 2);
    return build_squeeze(g, sums, 1U << 2);
}

static Node *distances(Call *call)
{
    Node *x = call_ranked(call, 0, 2, 2), *vectors = call_ranked(call, 1, 2, 2);
    vectors = call_shaped(call, 1, type_with_dim(vectors->type, 1, x->type.dims[1]));
    Node *squares = build_squared_distances(call->g, x, vectors);
    return attribute_choice(call, "metric", CHOICES("sqeuclidean", "euclidean"))
               ? build_unary(call->g, SCALAR_SQRT, squares)
               : squares;
}

/* Linear models */

static Node *linear_scores(Call *call, Node *x, int64_t columns)
{
    Node *weights = attribute_floats(call, "coefficients", SHAPE(columns, x->type.dims[1]));
    Node *scores = build_dots(call->g, x, weights);
    if (!attribute_reals(call, "intercepts").count)
        return scores;
    return build_add(call->g, scores, attribute_floats(call, "intercepts", SHAPE(columns)));
}

static Node *linear_regressor(Call *call)
{
    Node *x = call_rows(call, DTYPE_FLOAT32);
    Node *scores = linear_scores(call, x, attribute_count(call, "targets", 1));
    return build_transformed(call->g, scores, attribute_transform(call));
}

static Node *linear_classifier(Call *call)
{
    Graph *g = call->g;
    Node *x = call_rows(call, DTYPE_FLOAT32);
    Classes classes = attribute_classes(call, "classlabels_ints");
    Transform transform = attribute_transform(call);
    (void)attribute_given(call, "multi_class");
    bool has_one_score =
        classes.count == 2 && attribute_reals(call, "coefficients").count == x->type.dims[1];
    Node *scores = linear_scores(call, x, has_one_score ? 1 : classes.count);
    Node *best = has_one_score ? is_positive(g, scores) : build_best(g, scores);
    return call_classified(call, classes, best,
                           has_one_score ? build_both_scores(g, scores, transform, true)
                                         : build_transformed(g, scores, transform));
}

/* Support vector machines */

typedef struct {
    enum { KERNEL_LINEAR, KERNEL_POLYNOMIAL, KERNEL_RADIAL, KERNEL_SIGMOID } kind;
    double gamma, offset, degree;
} Similarity;

static Similarity attribute_similarity(Call *call)
{
    Similarity similarity = {0};
    similarity.kind = (unsigned)attribute_choice(call, "kernel_type",
                                                 CHOICES("LINEAR", "POLY", "RBF", "SIGMOID"));
    Reals given = attribute_reals(call, "kernel_params");
    if (given.count != 0 && given.count != 3)
        graph_fail(call->g, "'kernel_params' has %d entries, but should have 3", given.count);
    if (given.count)
        similarity = (Similarity){similarity.kind, given.items[0], given.items[1], given.items[2]};
    return similarity;
}

static Node *build_similarities(Graph *g, Node *x, Node *vectors, Similarity similarity)
{
    if (similarity.kind == KERNEL_RADIAL) {
        Node *squares = build_squared_distances(g, x, vectors);
        return build_unary(g, SCALAR_EXP,
                           build_with(g, SCALAR_MULTIPLY, squares, -similarity.gamma));
    }
    Node *dots = build_dots(g, x, vectors);
    if (similarity.kind == KERNEL_LINEAR)
        return dots;
    dots = build_with(g, SCALAR_MULTIPLY, dots, similarity.gamma);
    dots = build_with(g, SCALAR_ADD, dots, similarity.offset);
    if (similarity.kind == KERNEL_SIGMOID)
        return build_unary(g, SCALAR_TANH, dots);
    if (similarity.degree != 2 && similarity.degree != 3)
        return build_with(g, SCALAR_POWER, dots, similarity.degree);
    Node *squares = build_multiply(g, dots, dots);
    return similarity.degree == 2 ? squares : build_multiply(g, squares, dots);
}

/* The support vectors come in a block for each class. Each has a coefficient against every other
 * class, so there are `classes - 1` rows of those. A regression is like a single pair. */
typedef struct {
    Similarity similarity;
    Node *vectors, *coefficients;
    Integers blocks;
} Machine;

static int64_t pair_count(int64_t classes)
{
    return classes * (classes - 1) / 2;
}

/* [rows, pairs], in the order (0, 1), (0, 2), ... (1, 2), ... */
static Node *build_pair_sums(Graph *g, Node *similarities, const Machine *machine)
{
    Node *coefficients = build_cast(g, machine->coefficients, similarities->type.dtype);
    int classes = machine->blocks.count;
    if (classes <= 2)
        return build_dots(g, similarities, coefficients);
    Type pairs = TYPE(DTYPE_INT32, pair_count(classes));
    Node **parts = NEW_ARRAY(g->cx, Node *, classes);
    int32_t *firsts = NEW_ARRAY(g->cx, int32_t, pairs.dims[0]);
    int32_t *seconds = NEW_ARRAY(g->cx, int32_t, pairs.dims[0]);
    int64_t start = 0;
    for (int i = 0, pair = 0; i < classes; start += machine->blocks.items[i++]) {
        Node *own = build_slice_axis(g, similarities, 1, start, 1, machine->blocks.items[i]);
        parts[i] =
            build_dots(g, own, build_slice_axis(g, coefficients, 1, start, 1, own->type.dims[1]));
        for (int j = i + 1; j < classes; j++, pair++) {
            firsts[pair] = i * (classes - 1) + j - 1;
            seconds[pair] = j * (classes - 1) + i;
        }
    }
    Node *sums = build_concat(g, parts, classes, 1);
    Node *first = build_take(g, sums, build_array(g, pairs, firsts), 1);
    return build_add(g, first, build_take(g, sums, build_array(g, pairs, seconds), 1));
}

/* With a linear kernel, each pair's support vectors add up to a single one. */
static Node *build_margins(Graph *g, Node *x, const Machine *machine)
{
    if (machine->similarity.kind != KERNEL_LINEAR ||
        pair_count(machine->blocks.count) > machine->vectors->type.dims[0])
        return build_pair_sums(g, build_similarities(g, x, machine->vectors, machine->similarity),
                               machine);
    Node *features = build_cast(g, build_move_axis(g, machine->vectors, 0, 1), DTYPE_FLOAT64);
    return build_matmul(g, x, build_cast(g, build_pair_sums(g, features, machine), DTYPE_FLOAT32),
                        0);
}

static Node *margins(Call *call, Node *x, Integers blocks)
{
    int64_t count = 0, rows = blocks.count > 2 ? blocks.count - 1 : 1;
    for (int i = 0; i < blocks.count; i++) {
        if (blocks.items[i] < 0 || blocks.items[i] > MAX_ELEMENTS)
            graph_fail(call->g, "it cannot have %" PRId64 " support vectors", blocks.items[i]);
        count += blocks.items[i];
    }
    Node *offsets = attribute_floats(call, "rho", SHAPE(rows == 1 ? 1 : pair_count(blocks.count)));
    Machine machine = {.similarity = attribute_similarity(call), .blocks = blocks};
    machine.vectors = attribute_floats(call, "support_vectors", SHAPE(count, x->type.dims[1]));
    machine.coefficients = attribute_floats(call, "coefficients", SHAPE(rows, count));
    return build_add(call->g, build_margins(call->g, x, &machine), offsets);
}

/* A machine without support vectors is a linear model with one offset. */
static Node *plain_margins(Call *call, Node *x, int64_t columns)
{
    Reals offsets = attribute_reals(call, "rho");
    (void)attribute_similarity(call);
    (void)attribute_given(call, "support_vectors");
    if (!offsets.count)
        graph_fail(call->g, "the attribute 'rho' is missing");
    Node *weights = attribute_floats(call, "coefficients", SHAPE(columns, x->type.dims[1]));
    return build_with(call->g, SCALAR_ADD, build_dots(call->g, x, weights), offsets.items[0]);
}

static Node *machine_regressor(Call *call)
{
    Graph *g = call->g;
    Node *x = call_rows(call, DTYPE_FLOAT32);
    int64_t count = attribute_integer(call, "n_supports", 0);
    Node *y = count ? margins(call, x, (Integers){&count, 1}) : plain_margins(call, x, 1);
    (void)attribute_transform(call);
    if (!attribute_flag(call, "one_class", false))
        return y;
    return build_select(g, is_positive(g, y), build_like(g, y, 1), build_like(g, y, -1));
}

/* [rows, classes, classes] from a number from 0 to 1 for each pair, which is its first class's
 * share. The second class has the rest. */
static Node *build_shares(Graph *g, Node *firsts, int classes)
{
    int32_t *pairs = NEW_ARRAY(g->cx, int32_t, (int64_t)classes * classes);
    for (int i = 0, pair = 0; i < classes; i++)
        for (int j = i + 1; j < classes; j++, pair++)
            pairs[i * classes + j] = pairs[j * classes + i] = pair;
    Node *share =
        build_take(g, firsts, build_array(g, TYPE(DTYPE_INT32, classes, classes), pairs), 1);
    Node *own = build_iota(g, 3, 1, classes), *other = build_iota(g, 3, 2, classes);
    Node *rest = build_select(g, build_binary(g, SCALAR_EQUAL, own, other), build_like(g, share, 0),
                              build_subtract(g, build_like(g, share, 1), share));
    return build_select(g, build_binary(g, SCALAR_LESS, own, other), share, rest);
}

static Node *build_most_wins(Graph *g, Node *margins, int classes)
{
    if (classes == 2)
        return build_unary(g, SCALAR_NOT, is_positive(g, margins));
    Node *wins = build_shares(g, build_cast(g, is_positive(g, margins), DTYPE_INT32), classes);
    return build_best(g, build_squeeze(g, build_reduce(g, wins, SCALAR_ADD, 1U << 2), 1U << 2));
}

static Node *probabilities(Call *call, Node *margins, int classes)
{
    Graph *g = call->g;
    Type pairs = SHAPE(pair_count(classes));
    Node *logits = build_multiply(g, margins, attribute_floats(call, "prob_a", pairs));
    logits = build_add(g, logits, attribute_floats(call, "prob_b", pairs));
    Node *firsts = build_sigmoid(g, build_unary(g, SCALAR_NEGATE, logits));
    firsts = build_clamp(g, firsts, 1e-7, 1 - 1e-7);
    return build_coupled_probabilities(g, build_shares(g, firsts, classes));
}

static Node *plain_classifier(Call *call, Node *x, Classes classes, Transform transform)
{
    Graph *g = call->g;
    Node *scores = plain_margins(call, x, classes.count), *best = build_best(g, scores);
    return call_classified(call, classes, best, build_transformed(g, scores, transform));
}

/* The label is that of the most wins, even if another class is more probable. Without
 * probabilities, the scores are the margins of the pairs. */
static Node *machine_classifier(Call *call)
{
    Graph *g = call->g;
    Node *x = call_rows(call, DTYPE_FLOAT32);
    Classes classes = attribute_classes(call, "classlabels_ints");
    Transform transform = attribute_transform(call);
    Integers blocks = attribute_integers(call, "vectors_per_class");
    int parameters = attribute_reals(call, "prob_a").count + attribute_reals(call, "prob_b").count;
    if (!blocks.count)
        return plain_classifier(call, x, classes, transform);
    integers_require_count(call, blocks, classes.count, "vectors_per_class");
    if (classes.count < 2)
        graph_fail(g, "it needs at least two classes");
    Node *scores = margins(call, x, blocks), *best = build_most_wins(g, scores, classes.count);
    if (parameters)
        scores = probabilities(call, scores, classes.count);
    scores = scores->type.dims[1] == 1
                 ? build_both_scores(g, scores, transform, transform != TRANSFORM_NONE)
                 : build_transformed(g, scores, transform);
    Node *labels = call_classified(call, classes, best, scores);
    /* Three classes have three pairs too. */
    if (!parameters && classes.count > 2)
        call_set_classes(call, 1, (Classes){0});
    return labels;
}

const Translation onnx_margins[] = {
    {"ai.onnx.ml.LinearClassifier", linear_classifier, .inputs = 1, .any_size = true},
    {"ai.onnx.ml.LinearRegressor", linear_regressor, .inputs = 1, .any_size = true},
    {"ai.onnx.ml.SVMClassifier", machine_classifier, .inputs = 1, .any_size = true},
    {"ai.onnx.ml.SVMRegressor", machine_regressor, .inputs = 1, .any_size = true},
    {"com.microsoft.CDist", distances, .inputs = 2, .any_size = true},
    {0},
};
