"""How `ingot eval` reads a classifier with a single score."""

import json

import numpy as np
import pytest

import onnx_models
from harness import ingot
from tflite_builder import FLOAT, Kind, Model
from tiny_models import saved

# No score is close to the boundary, so that quantisation moves none across it.
LOGITS = np.concatenate([np.linspace(-0.6, -0.05, 25), np.linspace(0.05, 0.9, 25)], dtype="float32")
LABELS = (LOGITS > 0).astype(np.int64)


def model_of(folder, nodes):
    weights = {"w": np.ones((1, 1), np.float32), "s": np.float32(1 / 255), "one": np.int64([1])}
    model = onnx_models.single(nodes, {"x": LOGITS[:1, None]}, **weights)
    return onnx_models.saved(model, folder)


def evaluate(model, scores, labels, *options, status=0):
    data = saved(model.with_name("x.npy"), np.float32(scores)[:, None])
    files = ("--data", data, "--labels", saved(model.with_name("y.npy"), labels))
    return ingot("eval", model, *files, "--target", "c", *options, status=status)


def reading(*arguments):
    report = json.loads(evaluate(*arguments, "--json").stdout)
    return report["threshold"], report["accuracy"]


@pytest.mark.parametrize("size", [0.01, 0.4, 1, 30])
def test_logits_divide_at_zero(tmp_path, size):
    model = model_of(tmp_path, "y = MatMul(x, w)")
    assert reading(model, LOGITS * size, LABELS) == (0, 1)


def test_the_threshold_is_printed(tmp_path):
    model = model_of(tmp_path, "y = MatMul(x, w)")
    assert "above 0 counts as class 1" in evaluate(model, LOGITS, LABELS).stdout


def test_the_labels_do_not_flatter_a_poor_model(tmp_path):
    model = model_of(tmp_path, "y = MatMul(x, w)")
    scores = LOGITS * 4 + 0.5
    assert reading(model, scores, LABELS) == (0, np.mean((scores > 0) == LABELS))


@pytest.mark.parametrize(("nodes", "threshold"), [("y =", 0), ("t =", 0.5)])
@pytest.mark.parametrize("edges", [(), ("--io", "int8")])
def test_quantising_keeps_the_threshold(tmp_path, nodes, threshold, edges):
    model = model_of(tmp_path, f"{nodes} MatMul(x, w)" + " y = Sigmoid(t)" * (threshold > 0))
    options = ("--quantize", tmp_path / "x.npy", *edges, "--json")
    report = json.loads(evaluate(model, LOGITS, LABELS, *options).stdout)
    assert (report["threshold"], report["accuracy"], report["float_accuracy"]) == (threshold, 1, 1)


@pytest.mark.parametrize(
    "nodes",
    [
        "t = Sigmoid(x) y = Squeeze(t, one)",
        "y = HardSigmoid(x)",
        "t = Sigmoid(x) q = QuantizeLinear(t, s) y = DequantizeLinear(q, s)",
        "n = Neg(x) both = Concat<axis=1>(n, x) p = Softmax(both) y = Gather<axis=1>(p, one)",
    ],
)
def test_a_model_that_makes_probabilities_needs_only_one_class(tmp_path, nodes):
    model = model_of(tmp_path, nodes)
    assert reading(model, LOGITS, LABELS) == (0.5, 1)
    assert reading(model, LOGITS[:25], LABELS[:25]) == (0.5, 1)


@pytest.mark.parametrize("has_float_output", [False, True])
def test_a_quantised_model_with_and_without_its_sigmoid(tmp_path, has_float_output):
    for threshold, samples in ((0, slice(None)), (0.5, slice(None)), (0.5, slice(25))):
        model = Model()
        g = model.main
        y = g.apply("RESHAPE", [g.input(Kind("int8", 0.01, 20), (1, 1)), [1, 1]])
        y = g.apply("LOGISTIC", [y], Kind("int8", 1 / 256, -128)) if threshold else y
        if has_float_output:
            g.apply("DEQUANTIZE", [y], FLOAT)
        assert reading(model.save(tmp_path), LOGITS[samples], LABELS[samples]) == (threshold, 1)


@pytest.mark.parametrize(
    ("scores", "labels"),
    [([0.1, 0.2, 0.4], [0, 1, 1]), ([0.3, 0.9], [1, 1]), ([-0.1, 0.2, 0.8, 1.2], [0, 0, 1, 1])],
    ids=["all low", "one class", "fitted to the labels"],
)
def test_scores_that_could_be_either_are_refused(tmp_path, scores, labels):
    model = model_of(tmp_path, "y = MatMul(x, w)")
    assert "logits or probabilities" in evaluate(model, scores, labels, status=3).stderr
    for threshold in (0, 0.5, -1):
        accuracy = np.mean((np.float32(scores) > threshold) == labels)
        assert reading(model, scores, labels, "--threshold", threshold) == (threshold, accuracy)


def test_a_threshold_needs_a_number_and_a_single_score(tmp_path):
    model = model_of(tmp_path, "y = Concat<axis=1>(x, x)")
    for threshold, cause in (("nan", "a number"), ("", "a number"), (0, "one score")):
        assert cause in evaluate(model, LOGITS, LABELS, "--threshold", threshold, status=2).stderr


def test_a_nan_is_never_right(tmp_path):
    model = model_of(tmp_path, "y = MatMul(x, w)")
    assert reading(model, [np.nan, np.nan, -2, 2], [0, 1, 0, 1]) == (0, 0.5)
