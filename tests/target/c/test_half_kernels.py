"""The kernels that widen 16-bit weights for float32's tiles, or for Winograd's method."""

import ml_dtypes
import numpy as np
import pytest

from harness import assert_all_match, run_model
from onnx_models import floats, oracle, parse, saved
from toolchains import LEAST_X86, OTHER_FLOAT_TARGETS, VECTOR_TARGETS, use_toolchain
from varying import Build

TILES, WINOGRAD = "block_tiles_f32", "block_winograd_f32"
PADDED = "Conv <pads=[1,1,1,1]> (x, w)"
SCALED = f"c = {PADDED}\n s = Mul(c, factors)\n b = Add(s, bias)\n y = Relu(b)"

# The nodes, and the shapes of their input and weights. Filters end inside a tile or a panel.
LAYERS = {
    "large matrix": ("y = MatMul(x, w)", (67, 1100), (1100, 70), TILES),
    "stride": (SCALED.replace("<", "<strides=[2,2], "), (2, 8, 13, 11), (37, 8, 3, 3), TILES),
    "patches of four": (SCALED, (1, 48, 15, 13), (80, 48, 3, 3), WINOGRAD),
    "patches of two": (f"y = {PADDED}", (3, 64, 6, 11), (48, 64, 3, 3), WINOGRAD),
}


def models(folder, nodes, shape, weights, dtype):
    """The model, and for the oracle the same with its weights widened."""
    halves = weights.astype(dtype)
    column = floats(weights.shape[0], 1, 1, seed=1)
    others = {"factors": column + 2, "bias": column} if "factors" in nodes else {}
    result = ",".join("?" * len(shape))
    head = f"layer (float[{','.join(map(str, shape))}] x) => (float[{result}] y)"
    stored = parse(f"{head} {{ w = Cast <to=1> (halves)\n {nodes} }}", halves=halves, **others)
    wide = parse(f"{head} {{ {nodes} }}", w=np.float32(halves), **others)
    return saved(stored, folder), saved(wide, folder, "wide.onnx")


def check_layer(folder, name, dtype, *options):
    nodes, shape, filters, kernel = LAYERS[name]
    weights, x = floats(*filters) / 32, floats(*shape, seed=2)
    if kernel == WINOGRAD:
        x[0, 3, 1, 1], x[-1, 5, -1, -2] = 1e20, np.inf  # their patches are convolved directly
    model, wide = models(folder, nodes, shape, weights, dtype)
    result = run_model(model, [x], *options)
    assert_all_match(result.outputs, oracle(wide, [x]))
    assert kernel in [layer["kernel"] for layer in result.report["layers"]]
    assert result.report["weight_bytes"] < 0.75 * weights.nbytes


@pytest.mark.parametrize(
    ("name", "dtype"), list(zip(LAYERS, [np.float16] * 3 + [ml_dtypes.bfloat16], strict=True))
)
def test_layers(name, dtype, tmp_path):
    check_layer(tmp_path, name, dtype, "--threads", "2")


@pytest.mark.slow
@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("target", [VECTOR_TARGETS[0], *OTHER_FLOAT_TARGETS, LEAST_X86])
def test_each_instruction_set(target, name, tmp_path, monkeypatch):
    use_toolchain(monkeypatch, target)
    dtype = ml_dtypes.bfloat16 if name in ("large matrix", "stride") else np.float16
    check_layer(tmp_path, name, dtype, "--target", target)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("nodes", "filters", "kernel"),
    [
        (SCALED, (32, 32, 3, 3), WINOGRAD),
        (SCALED.replace("<", "<strides=[2,1], "), (250, 32, 3, 3), TILES),
        ("y = Conv(x, w)", (40, 32, 1, 1), TILES),
    ],
)
def test_images_of_any_size(nodes, filters, kernel, tmp_path):
    model, wide = models(tmp_path, nodes, ("n", 32, "h", "v"), floats(*filters) / 32, np.float16)
    with Build(model, "--dim", "*=1..40", "--dim", "n=1..2", "--threads", "2") as build:
        assert kernel in build.kernels()
        for n, height, width in [(1, 1, 1), (2, 6, 5), (1, 40, 3), (2, 39, 40)]:
            inputs = [floats(n, 32, height, width)]
            build.check(inputs, oracle(wide, inputs))


def test_an_infinite_tap_spoils_no_other(tmp_path):
    weights, x = floats(64, 64, 3, 3) / 32, floats(1, 64, 12, 12)
    weights[3, 5, 1, 1], weights[40, 17, 1, 1] = np.inf, -np.inf
    model, wide = models(tmp_path, f"y = {PADDED}", x.shape, weights, np.float16)
    assert_all_match(run_model(model, [x]).outputs, oracle(wide, [x]))
