"""Ensembles of decision trees give ONNX Runtime's answers, and malformed ones are refused."""

import numpy as np
import pytest
from onnx import numpy_helper

from classical_models import (
    FEATURES,
    answers,
    classifier,
    edge_rows,
    ensemble,
    model_of,
    node,
    regressor,
)
from harness import assert_all_match, refusal, report_of, run_model
from onnx_models import floats, saved

SLOW = pytest.mark.slow
TARGETS = ["native", "c", "cortex-m4"]
MORE_TARGETS = [pytest.param(each, marks=SLOW) for each in ("script", "arm-neon", "cortex-m0")]


def check(nodes, folder, inputs, *options, version=3):
    path = saved(model_of(nodes, inputs, version), folder)
    result = run_model(path, inputs, *options)
    assert_all_match(result.outputs, answers(path, inputs))
    return result.report


def one_at_random(_, random):
    return [random.integers(3)]


def chain_of_categories():
    """As LightGBM's are exported: several tests for equality lead to one node."""
    return node(
        "TreeEnsembleRegressor",
        n_targets=1,
        nodes_treeids=[0] * 6,
        nodes_nodeids=range(6),
        nodes_modes=["BRANCH_EQ"] * 4 + ["LEAF"] * 2,
        nodes_featureids=[1, 1, 1, 2, 0, 0],
        nodes_values=[3.0, 0.0, 1.0, 2.0, 0.0, 0.0],
        nodes_truenodeids=[4, 4, 4, 4, 0, 0],
        nodes_falsenodeids=[1, 2, 3, 5, 0, 0],
        target_treeids=[0, 0],
        target_nodeids=[4, 5],
        target_ids=[0, 0],
        target_weights=[1.0, 2.0],
    )


@pytest.mark.parametrize("target", TARGETS + MORE_TARGETS)
def test_every_mode_and_aggregate_at_edge_values(target, tmp_path):
    nodes = [
        regressor(1, base_values=[0.5]),
        regressor(3, one_at_random, shape={"count": 4}, aggregate_function="MIN"),
        regressor(2, shape={"count": 3}, aggregate_function="MAX", base_values=[1.0, 2.0]),
        regressor(2, shape={"count": 2}, aggregate_function="AVERAGE", post_transform="SOFTMAX"),
        regressor(1, shape={"count": 2, "depth": 0}),
        regressor(1, lambda *_: [0, 0], inputs="wide"),
        regressor(2, lambda *_: [1, 0, 1], shape={"count": 2}),
        chain_of_categories(),
    ]
    inputs = {"x": edge_rows(60), "wide": edge_rows(60, np.float64)}
    report = check(nodes, tmp_path, inputs, "--target", target)
    kernels = {layer["kernel"] for layer in report["layers"]}
    assert ("trees_f32" in kernels) == (target in ("native", "arm-neon"))


@pytest.mark.parametrize("target", ["c", pytest.param("native", marks=SLOW)])
def test_classifiers(target, tmp_path):
    first, second = (lambda *_: [0]), (lambda *_: [1])
    nodes = [
        classifier([5, 7], first, (0, 0.09)),
        classifier([5, 7], first, (-1, 1)),
        classifier([5, 7], first, (-1, 1), base_values=[0.3], post_transform="LOGISTIC"),
        classifier([5, 7], first, (-1, 1), base_values=[0.3, 0.1], post_transform="SOFTMAX"),
        classifier([5, 7], second, (-1, 1), post_transform="LOGISTIC"),
        classifier([5, -7, 2**40], lambda *_: range(3), (0.06, 0.09), post_transform="PROBIT"),
        classifier([0, 1, 2], lambda tree, _: [tree % 3], (-1, 1), base_values=[0.1, 0.2, 0.3]),
        classifier(range(9), one_at_random, (-1, 0), post_transform="SOFTMAX_ZERO"),
    ]
    check(nodes, tmp_path, {"x": edge_rows(60)}, "--target", target)


def test_two_classes_that_both_have_votes_give_the_better_one(tmp_path):
    """ONNX Runtime's label says only whether the second score is positive."""
    inputs = {"x": edge_rows(30)}
    path = saved(model_of([classifier([5, 7], lambda *_: [0, 1], (0, 1))], inputs), tmp_path)
    scores = answers(path, inputs)[1]
    want = [np.int64([5, 7])[scores.argmax(1)], scores]
    assert_all_match(run_model(path, inputs, "--target", "c").outputs, want)


@pytest.mark.parametrize("target", ["c", pytest.param("native", marks=SLOW)])
def test_the_newest_form_with_sets(target, tmp_path):
    """With whole numbers: ONNX Runtime drops a fraction before it looks in a set."""
    nodes = [ensemble(3, aggregate_function=each, seed=each) for each in range(4)]
    nodes += [ensemble(2, np.float64, "wide")]
    inputs = {"x": np.trunc(edge_rows(200)), "wide": np.trunc(edge_rows(200, np.float64))}
    check(nodes, tmp_path, inputs, "--target", target, version=5)


def test_the_newest_form_numbers_its_transforms_as_the_standard_does(tmp_path):
    """ONNX Runtime swaps these two."""
    inputs = {"x": np.trunc(edge_rows(9))}
    path = saved(model_of([ensemble(3, post_transform=n) for n in range(3)], inputs, 5), tmp_path)
    scores = answers(path, inputs)[0]
    powers = np.exp(scores)
    want = [scores, powers / powers.sum(1, keepdims=True), powers / (1 + powers)]
    assert_all_match(run_model(path, inputs, "--target", "c").outputs, want)


def test_double_thresholds_and_integer_features(tmp_path):
    exact = regressor(1, inputs="wide")
    values = next(each for each in exact.attribute if each.name == "nodes_values")
    near = np.float64(values.floats) + 1e-12 * (np.arange(len(values.floats)) % 3 - 1)
    values.CopyFrom(node("", nodes_values_as_tensor=numpy_helper.from_array(near)).attribute[0])
    integers = node("TreeEnsembleClassifier", "n")
    integers.attribute.extend(classifier([0, 1], lambda *_: [0], (-1, 1)).attribute)
    inputs = {"wide": edge_rows(60, np.float64), "n": np.int64(floats(60, FEATURES) * 2)}
    check([exact, integers], tmp_path, inputs, "--target", "c")


def test_rows_that_vary_pass_through_several_bands_and_threads(tmp_path):
    nodes = [regressor(60, lambda tree, _: [tree], shape={"count": 19, "depth": 9})]
    check(nodes, tmp_path, {"x": edge_rows(777)}, "--dim", "rows=0..900", "--threads", 2)


def deep_tree(splits, **changes):
    """Each split has a leaf on one side, whose weight is 0 or 1."""
    count = 2 * splits + 1
    ids = np.arange(count)
    is_split = (ids % 2 == 0) & (ids < count - 1)
    attributes = {
        "nodes_treeids": ids * 0,
        "nodes_nodeids": ids,
        "nodes_modes": np.where(is_split, "BRANCH_LEQ", "LEAF"),
        "nodes_featureids": ids * 0,
        "nodes_values": np.float32(ids),
        "nodes_truenodeids": (ids + 1) * is_split,
        "nodes_falsenodeids": (ids + 2) * is_split,
        "target_treeids": ids[~is_split] * 0,
        "target_nodeids": ids[~is_split],
        "target_ids": ids[~is_split] * 0,
        "target_weights": np.float32(np.arange(splits + 1) % 2),
    }
    return node("TreeEnsembleRegressor", n_targets=1, **attributes | changes)


@SLOW
def test_a_very_deep_tree_needs_no_stack(tmp_path):
    x = np.float32([[-1], [1], [139997], [139995], [1e9]])
    path = saved(model_of([deep_tree(70000)], {"x": x}), tmp_path)
    result = run_model(path, [x], "--target", "c")
    assert result.outputs[0].ravel().tolist() == [0, 1, 1, 0, 0]


def test_indices_are_narrow_and_leaves_shared(tmp_path):
    path = saved(model_of([deep_tree(200)], {"x": floats(1, FEATURES)}), tmp_path)
    report = report_of("inspect", path, "--target", "cortex-m4", "--dim", "rows=1")
    assert report["weight_bytes"] <= 200 * (4 + 1 + 2) + 32


@pytest.mark.parametrize(
    ("tree", "cause"),
    [
        (deep_tree(2, nodes_falsenodeids=[2, 0, 0, 0, 0]), "a cycle: node 0 of tree 0"),
        (deep_tree(2, nodes_truenodeids=[1, 0, 2, 0, 0]), "a cycle: node 2 of tree 0"),
        (deep_tree(2, nodes_truenodeids=[1, 0, 9, 0, 0]), "node 2 of tree 0 leads to node 9"),
        (deep_tree(2, nodes_featureids=[0, 0, 5, 0, 0]), "tests feature 5, but the input has 5"),
        (deep_tree(2, nodes_featureids=[-1, 0, 0, 0, 0]), "tests feature -1"),
        (
            deep_tree(2, nodes_values=[1.0]),
            "'nodes_values' has 1 entries, but 'nodes_nodeids' has 5",
        ),
        (deep_tree(2, nodes_nodeids=[0, 1, 2, 3, 3]), "node 3 of tree 0 is listed twice"),
        (deep_tree(1, nodes_modes=["SPLIT", "LEAF", "LEAF"]), "unknown mode 'SPLIT'"),
        (deep_tree(1, target_ids=[0, 1]), "'target_ids' has 1, which is outside 0 to 0"),
        (deep_tree(1, target_nodeids=[1, 7]), "a weight is for node 7 of tree 0"),
        (deep_tree(1, target_weights=[1.0]), "'target_weights' has 1 entries"),
        (ensemble(1, tree_roots=[0, 999]), "tree 1 starts at node 999"),
        (ensemble(1, tree_roots=[0] * 500000), "share too many nodes"),
        (ensemble(1, membership_values=numpy_helper.from_array(floats(1))), "no set for node"),
    ],
    ids=range(14),
)
def test_malformed_trees_are_refused(tree, cause, tmp_path):
    path = saved(model_of([tree], {"x": floats(1, FEATURES)}, 5), tmp_path)
    message = refusal(path, "--dim", "rows=1")
    assert cause in message
    assert tree.output[0] in message
