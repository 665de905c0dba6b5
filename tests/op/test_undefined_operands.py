"""Where a framework stops at a divisor or a root, a run fails and names the layer."""

import numpy as np
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

from harness import HOST_TARGETS, refusal
from onnx_models import check, oracle, parse, saved, single
from relay_models import declare, write_dump
from test_bad_indices import failure, kernels
from tflite_builder import INT32, Kind, Model, Oracle, check_model

A, GOOD, BAD = np.int32([7, -7, 5]), np.int32([2, 3, -1]), np.int32([2, 0, -1])
BY_ZERO = "error: an integer is divided by zero"


@pytest.mark.parametrize("node", ["Div", "Mod", "Mod<fmod=1>"])
def test_onnx_division(tmp_path, node):
    check(single(f"y = {node}(a, b)", {"a": A, "b": GOOD}), tmp_path, A, GOOD)
    path = tmp_path / "model.onnx"
    with pytest.raises(Fail, match="by zero"):
        oracle(path, [A, BAD])
    for target in (*HOST_TARGETS, "cortex-m4"):
        assert f"'y' ({node[:3]}): {BY_ZERO}" in failure(path, [A, BAD], "--target", target)
    assert "divided by zero" in failure(path, [A, BAD], "--target", "script")
    assert BY_ZERO in refusal(saved(single(f"y = {node}(a, b)", {"a": A}, b=BAD), tmp_path))


@pytest.mark.parametrize("nodes", ["y = Div(a, good)", "b = Max(a, one) y = Mod(a, b)"])
def test_a_divisor_that_cannot_be_zero_costs_nothing(tmp_path, nodes):
    path = saved(single(nodes, {"a": A}, good=GOOD, one=np.int32(1)), tmp_path)
    assert len(kernels(path)) == 1


def test_a_branch_that_is_not_taken_may_divide_by_zero(tmp_path):
    text = """m (bool c, int32[3] a, int32[3] b) => (int32[3] y) {
        y = If<then_branch = t () => (int32[3] q) { q = Div(a, b) },
               else_branch = e () => (int32[3] n) { n = Neg(a) }>(c) }"""
    check(parse(text), tmp_path, np.array(False), A, BAD)
    assert BY_ZERO in failure(tmp_path / "model.onnx", [np.array(True), A, BAD])


@pytest.mark.parametrize("name", ["divide", "mod", "floor_divide", "floor_mod"])
def test_relay_division(tmp_path, name):
    path = write_dump(tmp_path, f"def @main({declare(a=A, b=BAD)}) {{ {name}(%a, %b) }}")
    assert BY_ZERO in failure(path, [A, BAD])


@pytest.mark.parametrize(
    ("name", "kind", "good", "bad", "cause"),
    [
        ("DIV", INT32, 1, 0, BY_ZERO),
        ("FLOOR_DIV", INT32, -1, 0, BY_ZERO),
        ("FLOOR_MOD", INT32, -1, 0, BY_ZERO),
        ("DIV", Kind("uint8", 0.25, 9), 0, 9, BY_ZERO),
        ("RSQRT", Kind("int8", 0.25, -9), -9, -10, "root is taken of a negative"),
        ("RSQRT", Kind("int16", 2**-10), 0, -1, "root is taken of a negative"),
    ],
)
def test_tflite_stops_where_the_reference_does(tmp_path, name, kind, good, bad, cause):
    model = Model()
    g = model.main
    dividend = [g.constant([90, 120], kind)] * (name != "RSQRT")
    g.apply(name, [*dividend, g.input(kind, (2,), [20, good])])
    check_model(model, tmp_path)
    path, data = tmp_path / "model.tflite", [np.array([20, bad], kind.dtype)]
    # TensorFlow 2.19's DIV would take this process down with it.
    if name != "DIV":
        with pytest.raises(RuntimeError):
            Oracle(path)(data)
    assert cause in failure(path, data)


def test_a_root_whose_type_holds_no_negative_value_costs_nothing(tmp_path):
    model = Model()
    model.main.apply("RSQRT", [model.main.input(Kind("int8", 0.25, -128), (8,))])
    assert len(kernels(model.save(tmp_path))) == 1
