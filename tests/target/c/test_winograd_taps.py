"""Winograd layers keep no second copy of a filter for the patches that they convolve directly."""

import numpy as np
import pytest

from harness import assert_all_match, run_model
from onnx_models import floats, oracle, saved, single
from toolchains import LEAST_X86, OTHER_FLOAT_TARGETS, VECTOR_TARGETS, use_toolchain

TARGETS = [
    VECTOR_TARGETS[0],
    LEAST_X86,
    *(pytest.param(t, marks=pytest.mark.slow) for t in OTHER_FLOAT_TARGETS),
]


def convolve(folder, x, weights, target):
    path = saved(single("y = Conv<pads=[1,1,1,1]>(x, w)", {"x": x}, w=weights), folder)
    result = run_model(path, [x], "--target", target)
    assert "winograd_f32" in [layer["kernel"] for layer in result.report["layers"]]
    assert_all_match(result.outputs, oracle(path, [x]))
    return result.report


@pytest.mark.parametrize(("size", "points"), [(11, 16), (14, 36)])
def test_the_transformed_filter_is_nearly_all_that_is_stored(size, points, tmp_path):
    weights = floats(96, 48, 3, 3) / 32
    report = convolve(tmp_path, floats(1, 48, size, size), weights, "native")
    assert report["weight_bytes"] <= 1.02 * weights.nbytes * points / 9


@pytest.mark.parametrize("size", [11, 14])
@pytest.mark.parametrize("target", TARGETS)
def test_a_huge_value_meets_tiny_and_pruned_taps(size, target, tmp_path, monkeypatch):
    """The transform rounds such taps away, and each is all that one of the outputs depends on."""
    use_toolchain(monkeypatch, target)
    random = np.random.default_rng(0)
    weights = floats(80, 64, 3, 3) / 32
    weights *= random.choice([1, 1, 1e-3, 1e-9, 0], weights.shape).astype(np.float32)
    x = floats(1, 64, size, size)
    for y in range(1, size, 3):
        for column in range(1, size, 3):
            x[0, random.integers(64), y, column] = random.choice([1e30, -1e20, np.inf])
    convolve(tmp_path, x, weights, target)


def test_an_infinite_tap_spoils_no_other(tmp_path):
    weights = floats(64, 64, 3, 3) / 32
    weights[3, 5, 1, 1], weights[40, 17, 1, 1] = np.inf, -np.inf
    convolve(tmp_path, floats(1, 64, 12, 12), weights, "native")
