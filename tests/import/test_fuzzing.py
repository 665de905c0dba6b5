"""What the fuzzers in tests/fuzz found stays mended."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto, helper

from expanding_models import filled, graph
from harness import INGOT, assert_matches, refusal, report_of, run_model
from onnx_models import saved
from tiny_models import call, identity_model, save_model


def test_calyx_spells_out_no_endless_input(tmp_path):
    model = identity_model(tmp_path / "m.onnx", (2**30,))
    assert "the limit for Calyx" in refusal(model, "--target", "calyx")


def test_a_kernel_with_millions_of_rows_runs_whole(tmp_path):
    weights = np.array([[3, -128, 7], [127, 5, -1]], np.int8)

    def product(rows):
        node = helper.make_node("MatMulInteger", ["x", "w"], ["y"])
        inputs = {"x": (rows, 2)}
        return save_model(
            tmp_path / "m.onnx", [node], inputs, ["y"], {"w": weights}, TensorProto.INT8
        )

    (layer,) = report_of("inspect", product(10**8), "--target", "cortex-m55")["layers"]
    assert layer["tuned"]
    x = np.random.default_rng(0).integers(-128, 128, (2**20 + 1, 2), np.int8)
    (got,) = run_model(product(len(x)), [x], "--target", "cortex-m55").outputs
    assert_matches(got, x.astype(np.int32) @ weights)


def test_an_empty_constant_costs_nothing_however_many_rows_it_has(tmp_path):
    shape = (2**31 - 1, 0)
    node = helper.make_node("Add", ["x", "w"], ["y"])
    weights = {"w": np.empty(shape, np.float32)}
    model = save_model(tmp_path / "m.onnx", [node], {"x": shape}, ["y"], weights)
    words = ("compile", model, "--target", "cuda-sm80", "--precision=f16", "-o", tmp_path)
    call("prlimit", "--cpu=5", INGOT, *words)
    assert (tmp_path / "m.cu").exists()


def test_a_small_file_buys_little_folding(tmp_path):
    nodes = [
        helper.make_node("Pad", ["w", "pads"], ["p"]),
        helper.make_node("Add", ["x", "p"], ["y"]),
    ]
    weights = {"w": np.ones((2, 2, 2, 2), np.float32), "pads": np.full(8, 50)}
    model = save_model(tmp_path / "m.onnx", nodes, {"x": (1,)}, ["y"], weights)
    call("prlimit", "--cpu=5", INGOT, "compile", model, "-o", tmp_path)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 2**20


def test_a_long_chain_of_tall_layers_is_planned_quickly(tmp_path):
    names = ["x", *(f"t{i}" for i in range(39)), "y"]
    nodes = [helper.make_node("MaxPool", [a], [b], kernel_shape=[2, 1]) for a, b in pairwise(names)]
    x = np.random.default_rng(0).standard_normal((1, 1, 60000, 2), np.float32)
    model = save_model(tmp_path / "m.onnx", nodes, {"x": x.shape}, ["y"])
    options = ("--target", "c", "--ram", str(x.nbytes * 5 // 4))
    call("prlimit", "--cpu=10", INGOT, "inspect", model, *options)
    (got,) = run_model(model, [x], *options).outputs
    assert_matches(got, sliding_window_view(x, len(names), axis=2).max(-1))


def test_a_filled_constant_is_not_read_element_by_element(tmp_path):
    model = tmp_path / "m.relay"
    zeros = 'zeros(shape=[2000000000], dtype="float32")'
    model.write_text(f"def @main(%x: Tensor[(1), float32]) {{ add(%x, {zeros}) }}")
    words = ("compile", model, "--train", "all", "-o", tmp_path)
    assert "no weights or biases" in call("prlimit", "--cpu=3", INGOT, *words, status=3)


def test_cuda_narrows_a_filled_constant_once(tmp_path):
    model = saved(graph("", filled("y", 2**26, 4)), tmp_path)
    words = ("compile", model, "--target", "cuda-sm80", "--precision=f16", "-o", tmp_path / "out")
    call("prlimit", "--cpu=3", INGOT, *words)
    assert sum(path.stat().st_size for path in (tmp_path / "out").iterdir()) < 2**20
