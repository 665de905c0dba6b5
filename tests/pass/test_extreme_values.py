"""Infinite, NaN and huge values reach only the outputs that the model gives them to, and constants
are merged only where that changes nothing. The answers are ONNX Runtime's."""

import numpy as np
import pytest

from harness import HOST_TARGETS, assert_matches, ingot, input_options, run_model
from layer_graph import LayerGraph
from onnx_models import check_nodes, floats
from toolchains import OTHER_FLOAT_TARGETS, VECTOR_TARGETS, use_toolchain

slow = pytest.mark.slow
ROUNDER = 12582912.0
NO_DATA = (np.inf, -np.inf, np.nan, -3.4028235e38, 1e9, -9999)


def check(g, folder, *options):
    path, inputs, answers = g.save(folder)
    result = run_model(path, inputs, *options)
    for got, want, y in zip(result.outputs, answers, g.outputs, strict=True):
        assert_matches(got, want, label=y.name)
    return result


def with_no_data(g, *shape):
    """Each image has its own kind of value in one channel: in the corners, and all about."""
    data = g.normal(len(NO_DATA), *shape)
    for image, value in zip(data, NO_DATA, strict=True):
        plane = image[g.between(0, shape[0] - 1)]
        plane[(slice(g.between(0, 3), None, 7),) * plane.ndim] = value
        plane.flat[-1] = value
    return g.input(data=data)


def clear_of_zero(g, *shape):
    """Weights that keep a huge value's outputs large, and too small to make it overflow."""
    return (g.random.choice([-1, 1], shape) * g.random.uniform(0.02, 0.08, shape)).astype("f")


def winograd_layers():
    g = LayerGraph(0)
    for depth, height, width in ((16, 21, 26), (32, 23, 16), (48, 7, 10)):
        x = with_no_data(g, depth, height, width)
        y = g.add("Conv", x, clear_of_zero(g, 32, depth, 3, 3), g.normal(32), pads=[1] * 4)
        residual = g.add("Conv", g.input(*y.shape), g.normal(32, 32, 1, 1, scale=0.1))
        g.output(y if depth == 16 else g.add("Add", y, residual))
    return g


@pytest.mark.parametrize(
    "target", [VECTOR_TARGETS[0], *(pytest.param(t, marks=slow) for t in OTHER_FLOAT_TARGETS)]
)
def test_winograd_keeps_a_value_to_its_windows(target, tmp_path, monkeypatch):
    use_toolchain(monkeypatch, target)
    layers = check(winograd_layers(), tmp_path, "--target", target).report["layers"]
    assert [layer["kernel"] for layer in layers].count("winograd_f32") == 3


@slow
def test_threads_change_no_bit_around_such_a_value(tmp_path):
    alone, shared = (check(winograd_layers(), tmp_path, "--threads", n) for n in (1, 3))
    np.testing.assert_equal(shared.outputs, alone.outputs)


def test_winograd_weighs_channels_of_different_sizes(tmp_path):
    """A channel that is large everywhere, and has small weights, hides no outlier in another."""
    g = LayerGraph(0)
    data, weights = g.normal(1, 16, 48, 48), clear_of_zero(g, 16, 16, 3, 3)
    data[0, 0] *= 1e6
    weights[:, 0] /= 1e6
    data[0, 1, ::7, ::7] = 1e6
    g.output(g.add("Conv", g.input(data=data), weights, pads=[1] * 4))
    check(g, tmp_path)


def test_ordinary_activations_go_winograds_way(tmp_path, monkeypatch):
    """The kernel marks the direct way as unlikely, and this build traps there."""
    monkeypatch.setenv("CFLAGS", "'-D__builtin_expect(taken,_)=((taken) && (__builtin_trap(), 1))'")
    g = LayerGraph(0)
    x = g.input(data=np.maximum(g.normal(1, 16, 45, 47) - 1, 0))
    g.output(g.convolve(x, 16, (3, 3), pads=[1] * 4))
    check(g, tmp_path)
    g.inputs[x.name][0, 0, 9, 9] = 1e9
    words = [*input_options(g.inputs, tmp_path), "-o", tmp_path / "out"]
    assert "signal" in ingot("run", tmp_path / "model.onnx", *words, status=1).stderr


@pytest.mark.parametrize("target", [*HOST_TARGETS, pytest.param("cortex-m4", marks=slow)])
def test_transposed_convolutions_have_no_taps_of_zero(target, tmp_path):
    g = LayerGraph(0)
    for taps, strides in (([3, 3], [2, 2]), ([5, 4], [3, 2]), ([2, 7], [2, 4]), ([5], [3])):
        x = with_no_data(g, 3, *[8] * len(taps))
        pads = [g.between(0, n - 1) for n in taps * 2]
        weights = clear_of_zero(g, 3, 5, *taps)
        g.output(g.add("ConvTranspose", x, weights, g.normal(5), strides=strides, pads=pads))
    check(g, tmp_path, "--target", target)


@pytest.mark.parametrize("size", [10, 20])
def test_antialiasing_has_no_taps_of_zero(size, tmp_path):
    x = floats(1, 1, 23, 23)
    x[..., 3::8, 2::9] = np.nan
    node = 'y = Resize <mode = "linear", antialias = 1> (x, "", "", sizes)'
    check_nodes(tmp_path, node, {"x": x}, opset=19, sizes=np.int64([1, 1, size, size]))


def chain(g, x, *steps):
    for operator, constant in steps:
        x = g.add(operator, x, np.float32(constant))
    g.output(x)


@pytest.mark.parametrize("target", [*HOST_TARGETS, "cortex-m4"])
def test_rounding_by_adding(target, tmp_path):
    g = LayerGraph(0)
    some_channels = np.where(np.arange(16) % 4, 0.5, ROUNDER)
    for steps in (
        [("Add", ROUNDER), ("Sub", ROUNDER)],
        [("Sub", -ROUNDER), ("Add", 3 - ROUNDER)],
        [("Add", g.normal(16)), ("Add", ROUNDER), ("Sub", ROUNDER)],
        [("Mul", 4), ("Add", ROUNDER), ("Mul", 0.25), ("Sub", ROUNDER / 4)],
        [("Add", ROUNDER / 256), ("Sub", ROUNDER / 256)],
        [("Add", some_channels), ("Sub", some_channels)],
        [("Mul", 1e-9), ("Add", 1), ("Sub", 1), ("Mul", 1e9)],
    ):
        chain(g, g.dense(g.input(3, 8), 16), *steps)
    for group in (1, 8):
        y = g.convolve(g.input(1, 8, 4, 4), 8, (3, 3), group)
        chain(g, y, ("Add", ROUNDER), ("Sub", ROUNDER))
    check(g, tmp_path, "--target", target)


@pytest.mark.parametrize("target", [*HOST_TARGETS, "cortex-m4"])
def test_scales_that_would_leave_the_range_if_merged(target, tmp_path):
    g = LayerGraph(0)
    for inputs, weights, scales in (
        (1e-30, 1e30, [1e15]),  # into the weights
        (1e36, 1e-30, [1e-17]),
        (1e36, 1, [1e-25, 1e-25]),  # into each other
        (1e20, 1, [1e30, 1e-30]),  # the model's own overflow
    ):
        x = g.input(data=abs(g.normal(3, 8, scale=inputs)))
        y = g.add("MatMul", x, abs(g.normal(8, 16, scale=weights)))
        for scale in scales:
            y = g.add("Mul", y, np.float32(scale))
        g.output(g.add("Log", y))
    check(g, tmp_path, "--target", target)
