"""Which constants of a model are trained."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from harness import report_of
from layer_graph import LayerGraph
from training import train


def trained(model, scheme="all"):
    tensors = report_of("inspect", model, "--train", scheme)["training"]["tensors"]
    return [(tensor["layer"], tensor["role"]) for tensor in tensors]


def test_masks_and_tables_are_not_learned(tmp_path):
    g = LayerGraph(0)
    queries = g.add("Mul", g.dense(g.input(1, 4, 6), 6), g.normal(4, 6))
    scores = g.add("MatMul", queries, g.add("Transpose", queries, perm=(0, 2, 1)))
    scores = g.add("Add", scores, np.array([0, 0, 0, -np.inf], np.float32))
    shares = g.add("Mul", g.add("Softmax", scores), np.array([1, 1, 0, 1], np.float32))
    g.output(g.dense(g.add("Flatten", shares), 3))
    assert trained(g.save(tmp_path)[0]) == [("MatMul_0", "weights"), ("MatMul_8", "weights")]


def test_weights_that_happen_to_be_equal_are_apart(tmp_path):
    g = LayerGraph(0)
    weights = g.normal(3, 3)
    g.output(g.add("MatMul", g.add("Tanh", g.add("MatMul", g.input(1, 3), weights)), weights))
    assert trained(g.save(tmp_path)[0], "last") == [("MatMul_2", "weights")]


def quantized_with_float_scores(path):
    random = np.random.default_rng(0)
    constants = {
        "step": np.float32(0.02),
        "zero": np.int8(0),
        "weights": random.integers(-20, 21, (8, 3)).astype(np.int8),
        "bias": np.zeros(3, np.float32),
    }
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "step", "zero"], ["stored"]),
        helper.make_node("DequantizeLinear", ["stored", "step", "zero"], ["real"]),
        helper.make_node("DequantizeLinear", ["weights", "step", "zero"], ["matrix"]),
        helper.make_node("Gemm", ["real", "matrix", "bias"], ["y"]),
    ]
    x, y = (
        helper.make_tensor_value_info(n, TensorProto.FLOAT, (1, w)) for n, w in (("x", 8), ("y", 3))
    )
    values = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "quantized", [x], [y], values)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def test_an_int8_classifier_with_float_scores_learns(tmp_path):
    model = quantized_with_float_scores(tmp_path / "model.onnx")
    samples = np.random.default_rng(1).standard_normal((300, 8)).astype(np.float32)
    report, _ = train(model, samples, samples[:, :3].argmax(1), tmp_path, "--target", "c")
    assert [tensor["dtype"] for tensor in report["training"]["tensors"]] == ["int8", "int32"]
    assert report["epochs"][-1]["accuracy"] > 0.85


def test_one_outlier_is_no_divergence(tmp_path):
    g = LayerGraph(0)
    g.output(g.dense(g.input(1, 2), 1))
    targets = np.zeros((1000, 1), np.float32)
    targets[500] = 100
    options = ("--loss", "squared-error", "--rate", 1e-9, "--epochs", 1, "--target", "c")
    report, _ = train(
        g.save(tmp_path)[0], np.zeros((1000, 2), np.float32), targets, tmp_path, *options
    )
    assert report["epochs"][0]["loss"] == pytest.approx(10)
