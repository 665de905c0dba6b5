"""ONNX's own test runner, driving ingot.backend."""

import os
import subprocess
import sys

import numpy as np
import pytest
from onnx import helper

import ingot.backend
from harness import ROOT, assert_matches
from test_onnx_suite import CORRECTED, NODE_CASES, SUITE
from tiny_models import random_floats

pytestmark = pytest.mark.usefixtures("plain_compiler")
# Between them: several outputs, a scalar, a shape from an input's values, bfloat16 and no input.
FIRST = ["test_top_k", "test_clip_example", "test_castlike_FLOAT_to_BFLOAT16", "test_constant"]
# The data decides these shapes; the second only with the values of an input known.
FIRST += ["test_nonzero_example", "test_reshape_negative_dim"]
# The suite's own tests of these operators run every case; here it is the adapter that is tried.
OTHERS = [name for name in NODE_CASES[::18] if name not in (*CORRECTED, *FIRST)]

# onnx computes the cases of each operator whose module it imports, and all of them take long.
RUNNER = """
import importlib, sys, unittest
from onnx.backend.test import BackendTest, loader
import ingot.backend
operators, *names = sys.argv[1:]
if operators != "all":
    loader.import_recursive = lambda cases: [
        importlib.import_module(f"{cases.__name__}.{operator}") for operator in operators.split()
    ]
tests = BackendTest(ingot.backend).test_cases["OnnxBackendNodeModelTest"]
for name in names:
    result = unittest.TestResult()
    tests(name + "_cpu").run(result)
    print(name, result.errors + result.failures + result.skipped or "passed")
"""


def run_with_newest_onnx(program, *words):
    paths = {"PYTHONPATH": f"{SUITE / 'packages'}:{ROOT / 'python'}"}
    command = [sys.executable, "-W", "ignore", "-c", program, *words]
    return subprocess.check_output(command, env=os.environ | paths, text=True).splitlines()


@pytest.mark.parametrize(
    ("operators", "names"),
    [
        ("topk clip castlike constant nonzero reshape", FIRST),
        pytest.param("all", OTHERS, marks=pytest.mark.slow),
    ],
    ids=["few", "many"],
)
def test_the_runner_passes(operators, names):
    assert run_with_newest_onnx(RUNNER, operators, *names) == [f"{name} passed" for name in names]


def test_one_node_needs_no_opset_where_onnx_knows_newer_ones():
    program = """
import ingot.backend, numpy, onnx
print(*ingot.backend.run_node(onnx.helper.make_node("Neg", ["a"], ["b"]), [numpy.int32([4])])[0])
"""
    assert run_with_newest_onnx(program) == ["-4"]


def test_one_node():
    a, b = random_floats(2, 2, 3)
    result = ingot.backend.run_node(helper.make_node("Sub", ["a", "b"], ["c"]), [a, b], target="c")
    assert_matches(result["c"], a - b)
    assert not ingot.backend.supports_device("CUDA")


def test_an_unknown_operator_is_refused():
    with pytest.raises(ingot.ModelError, match="Frobnicate"):
        ingot.backend.run_node(helper.make_node("Frobnicate", ["a"], ["b"]), [np.zeros(1)])
