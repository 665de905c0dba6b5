"""TensorFlow Lite's types that TensorFlow 2.19 gets wrong or lacks, against real arithmetic."""

import operator
from fractions import Fraction

import numpy as np
import pytest

from harness import HOST_TARGETS, assert_all_match, run_model
from tflite_builder import BOOL, FLOAT, Kind, Model

COMPARISONS = {
    "EQUAL": operator.eq,
    "NOT_EQUAL": operator.ne,
    "LESS": operator.lt,
    "LESS_EQUAL": operator.le,
    "GREATER": operator.gt,
    "GREATER_EQUAL": operator.ge,
}
PAIRS = [
    (Kind("int16", 2**-9), Kind("int16", 2**-8)),
    (Kind("int16", 3e-5), Kind("int16", 3e-5)),
    (Kind("int16", 0.003, 5), Kind("int16", 0.0007, -32768)),
    (Kind("int16", 1e-30), Kind("int16", 1e30)),
    (Kind("int16", 1e4, 32767), Kind("int16", 1e-3, -32768)),
    (Kind("int8", 1e6, -128), Kind("int8", 3e6, 0)),
]


def stored_values(kind):
    limits = np.iinfo(kind.dtype)
    near_zero = np.clip(kind.zero + np.arange(-7, 31), limits.min, limits.max)
    return np.array([limits.min, limits.max, *near_zero], kind.dtype)


def real_values(stored, kind):
    return (stored.astype(object) - kind.zero) * Fraction(float(np.float32(kind.scale)))


@pytest.mark.parametrize("target", [*HOST_TARGETS, "script", "cortex-m4"])
def test_comparisons_are_of_real_values(tmp_path, target):
    model = Model()
    g, answers = model.main, []
    for left, right in PAIRS:
        a, b = stored_values(left)[:, None], stored_values(right)[None]
        operands = [g.input(left, a.shape, a), g.input(right, b.shape, b)]
        for name, compare in COMPARISONS.items():
            g.apply(name, operands, BOOL)
            answers.append(compare(real_values(a, left), real_values(b, right)))
    assert_all_match(run_model(model.save(tmp_path), g.data, "--target", target).outputs, answers)


@pytest.mark.parametrize("target", [*HOST_TARGETS, "script", "cortex-m4"])
def test_an_int4_result_saturates(tmp_path, target):
    model = Model()
    g, values = model.main, np.float32([-300, -9.2, -2.6, -2.3, 0, 1.1, 1.4, 7.9, 300])
    x = g.input(FLOAT, values.shape, values)
    stored = g.apply("QUANTIZE", [x], Kind("int4", 0.25, 2))
    cast = g.apply("CAST", [g.apply("CAST", [x], Kind("int4"))], FLOAT)
    g.returns(g.apply("DEQUANTIZE", [stored], FLOAT), cast)
    steps = np.clip(np.round(values * 4) + 2, -8, 7)
    answers = [(steps - 2) / 4, np.trunc(values.clip(-8, 7))]
    assert_all_match(run_model(model.save(tmp_path), g.data, "--target", target).outputs, answers)
