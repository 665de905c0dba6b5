/* Ensembles of decision trees. */
#include <inttypes.h>
#include <math.h>

#include "import/onnx/ml/scores.h"
#include "import/onnx/ml/tree_attributes.h"
#include "op/join.h"

/* In the order of TreeEnsemble's numbers. */
typedef enum { AGGREGATE_AVERAGE, AGGREGATE_SUM, AGGREGATE_MINIMUM, AGGREGATE_MAXIMUM } Aggregate;

/* Doubles are compared and summed as such, and anything else as floats. */
static Node *tree_input(const Call *call)
{
    bool is_double = call_input(call, 0)->type.dtype == DTYPE_FLOAT64;
    return call_rows(call, is_double ? DTYPE_FLOAT64 : DTYPE_FLOAT32);
}

static Node *aggregated(Graph *g, Node *x, const Forest *forest, Aggregate aggregate)
{
    if (aggregate == AGGREGATE_SUM)
        return build_forest(g, x, forest, SCALAR_ADD);
    if (aggregate == AGGREGATE_AVERAGE)
        return build_with(g, SCALAR_DIVIDE, build_forest(g, x, forest, SCALAR_ADD),
                          forest->tree_count);
    ScalarOp combine = aggregate == AGGREGATE_MINIMUM ? SCALAR_MINIMUM : SCALAR_MAXIMUM;
    Node *extremes = build_forest(g, x, forest, combine);
    return build_select(g, build_forest_has_vote(g, x, forest), extremes, build_like(g, x, 0));
}

static Node *with_base(const Call *call, Node *scores, Doubles base)
{
    if (!base.count)
        return scores;
    if (base.count != scores->type.dims[1])
        graph_fail(call->g, "'base_values' has %d entries, but should have %" PRId64, base.count,
                   scores->type.dims[1]);
    Node *values = build_array(call->g, TYPE(DTYPE_FLOAT64, base.count), base.items);
    return build_add(call->g, scores, build_cast(call->g, values, scores->type.dtype));
}

static int attribute_number(Call *call, const char *name, int otherwise, int last)
{
    int64_t number = attribute_integer(call, name, otherwise);
    if (number < 0 || number > last)
        graph_fail(call->g, "the attribute '%s' is %" PRId64 ", but should be from 0 to %d", name,
                   number, last);
    return (int)number;
}

static Node *ensemble(Call *call)
{
    Node *x = tree_input(call);
    Forest forest = forest_by_positions(call, (int)attribute_count(call, "n_targets", 0));
    int aggregate = attribute_number(call, "aggregate_function", AGGREGATE_SUM, AGGREGATE_MAXIMUM);
    int transform = attribute_number(call, "post_transform", TRANSFORM_NONE, TRANSFORM_PROBIT);
    Node *scores = aggregated(call->g, x, &forest, (Aggregate)aggregate);
    return build_transformed(call->g, scores, (Transform)transform);
}

static Node *regressor(Call *call)
{
    static const Aggregate aggregates[] = {AGGREGATE_SUM, AGGREGATE_AVERAGE, AGGREGATE_MINIMUM,
                                           AGGREGATE_MAXIMUM};
    Node *x = tree_input(call);
    Forest forest = forest_by_ids(call, "target", (int)attribute_count(call, "n_targets", 0));
    int choice =
        attribute_choice(call, "aggregate_function", CHOICES("SUM", "AVERAGE", "MIN", "MAX"));
    Node *scores = aggregated(call->g, x, &forest, aggregates[choice]);
    scores = with_base(call, scores, attribute_doubles(call, "base_values"));
    scores = build_transformed(call->g, scores, attribute_transform(call));
    return build_cast(call->g, scores, DTYPE_FLOAT32);
}

typedef struct {
    bool for_first, for_others; /* some vote is for the first class, or for another */
    bool any_negative, each_leaf_positive;
} Tally;

static Tally tally_votes(const Forest *forest)
{
    Tally tally = {.each_leaf_positive = true};
    for (int i = 0; i < forest->node_count; i++) {
        const TreeNode *node = &forest->nodes[i];
        bool is_positive = node->test != TEST_NONE;
        for (int k = 0; node->test == TEST_NONE && k < node->count; k++) {
            *(node->votes[k].target ? &tally.for_others : &tally.for_first) = true;
            tally.any_negative |= node->votes[k].weight < 0;
            is_positive |= node->votes[k].weight > 0;
        }
        tally.each_leaf_positive &= is_positive;
    }
    return tally;
}

/* Of two classes, exporters score only the second, though most list its votes under the first. That
 * score is a probability if no weight is negative, and otherwise a margin. */
static Node *classify_by_one_score(Call *call, Node *x, Forest forest, Classes classes, Tally tally)
{
    Graph *g = call->g;
    Doubles base = attribute_doubles(call, "base_values");
    Transform transform = attribute_transform(call);
    int column = tally.for_others;
    bool is_paired = !column && base.count < 2;
    if (base.count == 2)
        base = (Doubles){&base.items[column], 1};
    forest.targets = column + 1;
    Node *score = build_slice_axis(g, build_forest(g, x, &forest, SCALAR_ADD), 1, column, 1, 1);
    score = with_base(call, score, base);
    Node *best =
        build_binary(g, SCALAR_LESS, build_like(g, x, tally.any_negative ? 0 : 0.5), score);
    if (is_paired)
        return call_classified(call, classes, best,
                               build_both_scores(g, score, transform, !tally.any_negative));
    Padding padding = {.before = {0, column}, .after = {0, 1 - column}};
    Node *scores = build_pad(g, score, padding, build_like(g, x, 0));
    return call_classified(call, classes, best, build_transformed(g, scores, transform));
}

static Node *classifier(Call *call)
{
    Graph *g = call->g;
    Node *x = tree_input(call);
    Classes classes = attribute_classes(call, "classlabels_int64s");
    Forest forest = forest_by_ids(call, "class", classes.count);
    Tally tally = tally_votes(&forest);
    if (classes.count == 2 && !(tally.for_first && tally.for_others))
        return classify_by_one_score(call, x, forest, classes, tally);
    Doubles base = attribute_doubles(call, "base_values");
    Node *scores = with_base(call, build_forest(g, x, &forest, SCALAR_ADD), base), *ranked = scores;
    /* A class without a vote has the score 0, but loses even to a negative one. */
    if (!base.count && (tally.any_negative || !tally.each_leaf_positive))
        ranked = build_select(g, build_forest_has_vote(g, x, &forest), scores,
                              build_like(g, x, -INFINITY));
    Node *best = build_best(g, ranked);
    return call_classified(call, classes, best,
                           build_transformed(g, scores, attribute_transform(call)));
}

const Translation onnx_trees[] = {
    {"ai.onnx.ml.TreeEnsemble", ensemble, .inputs = 1, .widens = true, .any_size = true},
    {"ai.onnx.ml.TreeEnsembleClassifier", classifier, .inputs = 1, .any_size = true},
    {"ai.onnx.ml.TreeEnsembleRegressor", regressor, .inputs = 1, .any_size = true},
    {0},
};
