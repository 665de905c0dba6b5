"""The Cortex-M kernels at sizes that vary: one firmware, in QEMU, beside the reference kernels."""

import numpy as np
import pytest

from harness import assert_all_match, input_options, numbered, report_of
from tflite_builder import SAME, VALID, Model, Oracle
from tflite_samples import convolve, convolve_depthwise, weights_and_bias
from tflite_sizes import open_input

SIZES = [(2, 9, 12), (1, 1, 1), (2, 2, 3), (1, 7, 4), (1, 1, 11), (2, 5, 1)]
TUNED = {
    "int8": {"convolution_i8", "depthwise_i8", "pool_i8", "add_i8"},
    "int16": {"convolution_i16"},
    "float32": {"convolution_f32", "depthwise_f32"},
}


def layers(dtype, channels):
    model = Model()
    g = model.main
    sizes = {"batch": 1, "height": 3, "width": 3}
    x = open_input(g, g.kind(dtype), (*sizes, channels), sizes)
    for taps, strides in (((3, 3), (1, 1)), ((2, 5), (3, 2)), ((1, 1), (1, 1))):
        options = {"padding": SAME, "strideH": strides[0], "strideW": strides[1]}
        convolve(g, x, taps, 7, 1, **options)
        convolve_depthwise(g, x, taps, 1, **options)
        convolve_depthwise(g, x, taps, 2, **options)
        convolve(g, x, taps, 8, 1, **options)
    for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
        g.apply(name, [x], filterHeight=3, filterWidth=2, padding=SAME, strideH=2, strideW=1)
    same = convolve(g, x, (1, 1), channels, 1, padding=VALID, strideH=1, strideW=1)
    g.apply("ADD", [x, same], g.kind(dtype))
    g.apply("MEAN", [x, [1, 2]], g.kind(dtype, 1))
    g.apply("FULLY_CONNECTED", [x, *weights_and_bias(g, x, (5, channels), 0)], g.kind(dtype))
    return model


@pytest.mark.parametrize(
    ("target", "dtype", "channels"),
    [
        ("cortex-m0", "int8", 8),
        ("cortex-m4", "int8", 8),
        ("cortex-m55", "int8", 16),
        ("cortex-m4", "float32", 8),
        pytest.param("cortex-m4", "int16", 8, marks=pytest.mark.slow),
        pytest.param("cortex-m55", "int16", 6, marks=pytest.mark.slow),
        *(
            pytest.param(target, dtype, channels, marks=pytest.mark.slow)
            for target in ("cortex-m0", "cortex-m7", "cortex-m55", "riscv32", "riscv32-vector")
            for dtype, channels in (("int8", 3), ("int8", 21), ("float32", 16))
        ),
    ],
)
def test_kernels_take_any_size(tmp_path, target, dtype, channels):
    model = layers(dtype, channels)
    path = model.save(tmp_path)
    oracle = Oracle(path)
    runs = [[model.main.values((*sizes, channels), dtype)] for sizes in SIZES]
    words = ["--shape", f"{oracle.inputs[0]['name']}=1..2x1..9x1..12x{channels}"]
    for number, inputs in enumerate(runs):
        (tmp_path / str(number)).mkdir()
        words += [*["--then"] * (number > 0), *input_options(inputs, tmp_path / str(number))]
    report = report_of("run", path, *words, "--target", target, "-o", tmp_path / "out")
    assert {layer["kernel"] for layer in report["layers"]} >= TUNED[dtype]
    for number, inputs in enumerate(runs):
        got = [*map(np.load, numbered(tmp_path / f"out/run_{number}", "output"))]
        assert_all_match(got, oracle(inputs))
