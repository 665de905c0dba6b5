"""What the passes and the planner promise, read from the report. Other tests check the values."""

import sys

import numpy as np
import pytest

from harness import ROOT, assert_all_match, report_of, run_model, shared_path
from layer_graph import LayerGraph

sys.path.append(str(ROOT / "bench"))
from engines import shape_options
from models import MODELS

TUNED = ("--target", "x86-avx2")


def layers_of(g, folder, *options):
    path, inputs, answers = g.save(folder)
    assert_all_match(run_model(path, inputs).outputs, answers)
    return report_of("inspect", path, *(options or TUNED))["layers"]


def kernels_of(g, folder):
    return [layer["kernel"] for layer in layers_of(g, folder)]


def channels_last_input(g, *shape):
    return g.add("Transpose", g.input(*shape), perm=[0, 3, 1, 2])


def output_channels_last(g, x):
    g.output(g.add("Transpose", x, perm=[0, 2, 3, 1]))


@pytest.mark.parametrize("target", ["c", "x86-avx2"])
def test_a_residual_block_is_one_layer(target, tmp_path):
    g = LayerGraph(0)
    x = channels_last_input(g, 1, 6, 6, 8)
    padded = g.add("Pad", x, np.array([0, 0, 1, 1] * 2))
    y = g.add("Add", g.batch_norm(g.convolve(padded, 8, (3, 3))), x)
    g.add("Exp", y)  # dead
    output_channels_last(g, g.add("Mul", g.add("Sigmoid", y), g.add("Sigmoid", y)))
    (layer,) = layers_of(g, tmp_path, "--target", target)
    assert layer["ops"] == ["Pad", "Conv", "BatchNormalization", "Add", "Sigmoid", "Mul"]


def test_branches_write_straight_into_a_concatenation(tmp_path):
    g = LayerGraph(0)
    x = channels_last_input(g, 1, 6, 6, 8)
    parts = g.convolve(x, 5, (1, 1)), g.convolve(x, 9, (3, 3), pads=[1] * 4)
    output_channels_last(g, g.add("Relu", g.add("Concat", *parts, axis=1)))
    assert kernels_of(g, tmp_path) == ["convolution_f32"] * 2


def test_a_channel_shuffle_is_one_transpose(tmp_path):
    g = LayerGraph(0)
    x = g.convolve(channels_last_input(g, 1, 5, 6, 12), 12, (1, 1), 3)
    x = g.add("Transpose", g.add("Reshape", x, np.array([1, 3, 4, 5, 6])), perm=[0, 2, 1, 3, 4])
    x = g.convolve(g.add("Reshape", x, np.array([1, 12, 5, 6])), 12, (1, 1), 3)
    output_channels_last(g, x)
    assert kernels_of(g, tmp_path) == ["convolution_f32", "loops:transpose", "convolution_f32"]


def test_a_transposed_convolution_multiplies_no_padding(tmp_path):
    g = LayerGraph(0)
    g.output(g.add("ConvTranspose", g.input(1, 4, 5, 6), g.normal(4, 3, 2, 2), strides=[2, 2]))
    assert sum(layer["macs"] for layer in layers_of(g, tmp_path)) == 5 * 6 * 4 * 3 * 2 * 2


def test_spelled_out_softmax_norm_and_gelu_are_recognised(tmp_path):
    g = LayerGraph(0)
    x = g.dense(g.input(3, 5, 20), 24)
    gate = g.add("Add", g.add("Erf", g.add("Div", x, 2**0.5)), 1.0)
    x = g.add("Mul", g.add("Mul", x, gate), 0.5)
    centred = g.add("Sub", x, g.add("ReduceMean", x, axes=[-1]))
    variance = g.add("ReduceMean", g.add("Pow", centred, 2.0), axes=[-1])
    x = g.add("Div", centred, g.add("Sqrt", g.add("Add", variance, 1e-5)))
    x = g.add("Add", g.add("Mul", x, g.normal(24)), g.normal(24))
    weights = g.add("Exp", g.add("Sub", x, g.add("ReduceMax", x, axes=[-1])))
    g.output(g.add("Div", weights, g.add("ReduceSum", weights, np.array([-1]))))
    assert kernels_of(g, tmp_path) == ["convolution_f32", "normalize_f32", "softmax_f32"]


def test_a_chain_needs_room_for_two_tensors(tmp_path):
    g = LayerGraph(0)
    x = g.input(64, 64)
    for _ in range(6):
        x = g.add("Tanh", g.dense(x, 64))
    g.output(x)
    path, inputs, answers = g.save(tmp_path)
    reused = run_model(path, inputs, "--target", "c")
    apart = run_model(path, inputs, "--target", "c", "--no-memory-reuse")
    scratch = reused.report["layers"][0]["scratch_bytes"]
    assert reused.report["arena_bytes"] == 2 * 16384 + scratch
    assert apart.report["arena_bytes"] == 7 * 16384 + 6 * scratch
    assert_all_match(reused.outputs, answers)
    assert_all_match(apart.outputs, answers)


# These take long to make, and Whisper needs PyTorch.
DERIVED = ("_f16", "_int8", "_qdq", "_1024", "_encoder")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * name.endswith(DERIVED))
        for name, (_, goal) in MODELS.items()
        if goal
    ],
)
def test_benchmark_models_get_tuned_kernels(name, tmp_path):
    shared_path("cases")
    model = MODELS[name][0](tmp_path)
    sizes = shape_options(model)
    for target in ("x86-avx2", "x86-avx512", "arm-neon"):
        report = report_of("inspect", model.path, "--target", target, *sizes)
        assert (
            sum(layer["macs"] for layer in report["layers"] if layer["tuned"])
            >= 0.99 * report["macs"]
            > 0
        )
