"""Spectrograms and mel filter banks in float, against ONNX Runtime."""

import numpy as np
import pytest

from harness import assert_all_match, run_model
from onnx_models import floats, oracle, parse, saved, single

slow = pytest.mark.slow


def triangles(bins, filters, random):
    """Bands of any width, some with a gap and one empty."""
    matrix = np.zeros((bins, filters), np.float32)
    for column in range(1, filters):
        start = random.integers(bins)
        band = matrix[start : start + random.integers(1, bins // 8), column]
        band[:] = random.standard_normal(len(band)) * (random.random(len(band)) < 0.9)
    return matrix


@pytest.mark.parametrize("target", ["cortex-m4", pytest.param("cortex-m0", marks=slow)])
def test_zeros_are_skipped_but_still_spread_a_nan(target, tmp_path):
    x, bank = floats(2, 5, 129), triangles(129, 21, np.random.default_rng(0))
    x[0, 1, 40], x[0, 3, 128], x[1, 2, 0] = np.inf, np.nan, -np.inf
    nodes = "sums = MatMul(x, bank) y = Add(sums, bias)"
    path = saved(single(nodes, {"x": x}, bank=bank, bias=floats(21)), tmp_path)
    result = run_model(path, [x], "--target", target)
    assert_all_match(result.outputs, oracle(path, [x]))
    assert [layer["kernel"] for layer in result.report["layers"]] == ["banded_f32"]
    assert result.report["weight_bytes"] < bank.nbytes / 4


@pytest.mark.parametrize(
    ("length", "options"),
    [
        (400, ("--ram", "36K")),
        pytest.param(480, (), marks=slow),
        pytest.param(509, (), marks=slow),
        pytest.param(2048, (), marks=slow),
    ],
)
def test_mel_spectrogram(length, options, tmp_path):
    text = f"""mel (float[1,6000,1] x) => (float[1,?,40] y)
        <int64 size = {{{length}}}, int64 step = {{160}}, int64 bins = {{40}},
         int64[1] parts = {{3}}, int64 rate = {{16000}},
         float low = {{60}}, float high = {{7600}}> {{
        window = HammingWindow(size)
        spectrum = STFT(x, step, window)
        squares = Mul(spectrum, spectrum)
        power = ReduceSum<keepdims = 0>(squares, parts)
        bank = MelWeightMatrix(bins, size, rate, low, high)
        sums = MatMul(power, bank)
        y = Sqrt(sums) }}"""
    path, x = saved(parse(text), tmp_path), floats(1, 6000, 1)
    result = run_model(path, [x], "--target", "cortex-m4", "--flash", "96K", *options)
    np.testing.assert_allclose(result.outputs[0], oracle(path, [x])[0], rtol=1e-3, atol=1e-2)
    assert "banded_f32" in [layer["kernel"] for layer in result.report["layers"]]
