"""ONNX's own test runner, driving ingot.backend."""

import unittest
import warnings
from functools import cache

import numpy as np
import pytest
from onnx import helper

import ingot.backend
from harness import assert_matches
from test_onnx_suite import CORRECTED, NODE_CASES
from tiny_models import random_floats

pytestmark = pytest.mark.usefixtures("plain_compiler")
# Between them: several outputs, a scalar, a shape from an input's values, bfloat16 and no input.
FIRST = ["test_top_k", "test_clip_example", "test_cast_FLOAT_to_BFLOAT16", "test_constant"]
# The suite's own tests of these operators run every case; here it is the adapter that is tried.
OTHERS = [name for name in NODE_CASES[::12] if name not in (*CORRECTED, *FIRST)]


@cache
def onnx_tests():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from onnx.backend.test import BackendTest

        return BackendTest(ingot.backend).test_cases["OnnxBackendNodeModelTest"]


@pytest.mark.parametrize("name", FIRST + [pytest.param(n, marks=pytest.mark.slow) for n in OTHERS])
def test_the_runner_passes(name):
    result = unittest.TestResult()
    onnx_tests()(f"{name}_cpu").run(result)
    assert (result.testsRun, result.errors + result.failures + result.skipped) == (1, [])


def test_one_node():
    a, b = random_floats(2, 2, 3)
    result = ingot.backend.run_node(helper.make_node("Sub", ["a", "b"], ["c"]), [a, b], target="c")
    assert_matches(result["c"], a - b)
    assert not ingot.backend.supports_device("CUDA")


def test_an_unknown_operator_is_refused():
    with pytest.raises(ingot.ModelError, match="Frobnicate"):
        ingot.backend.run_node(helper.make_node("Frobnicate", ["a"], ["b"]), [np.zeros(1)])
