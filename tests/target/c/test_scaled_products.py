"""8-bit products whose sums become floats in registers, as dynamic quantisation has them."""

import numpy as np
import pytest
from test_flash_budget import check_bound

from harness import assert_all_match, run_model
from onnx_models import floats, oracle, parse, saved
from toolchains import INTEGER_TARGETS, LEAST_X86, VECTOR_TARGETS, use_toolchain
from varying import check_sizes

GELU = """
    z = Div(biased, root) e = Erf(z) raised = Add(e, one) twice = Mul(biased, raised)
    y = Mul(twice, half)
"""
CONSTANTS = {"root": np.float32(2**0.5), "one": np.float32(1), "half": np.float32(0.5)}


def codes(*shape):
    return np.random.default_rng(shape).integers(-128, 128, shape, np.int8)


def steps(*shape):
    return (np.abs(floats(*shape)) + 1) / np.float32(2000)


def dense(rows, depth, width):
    """One product ends in GELU, with a scale for each channel. The other ends in a residual."""
    text = f"""dense (float[{rows},{depth}] x, float[{rows},{width}] rest) => (float y, float v) {{
        bytes, scale, zero = DynamicQuantizeLinear(x)
        sums = MatMulInteger(bytes, first, zero)
        reals = Cast<to=1>(sums) factors = Mul(scale, each) scaled = Mul(reals, factors)
        biased = Add(bias, scaled) {GELU}
        more = MatMulInteger(bytes, second, zero)
        plain = Cast<to=1>(more) factor = Mul(scale, all) product = Mul(factor, plain)
        shifted = Add(product, one) total = Add(shifted, rest) v = Relu(total)
    }}"""
    weights = {"first": codes(depth, width), "second": ~codes(depth, width), "bias": floats(width)}
    return parse(text, each=steps(width), all=np.float32(0.001), **weights, **CONSTANTS)


def fused(report):
    """The results of the products, which are int32 where the scaling is a layer of its own."""
    return [layer["dtype"] for layer in report["layers"] if layer["kernel"] == "convolution_i8"]


@pytest.mark.parametrize(
    "target",
    [
        *VECTOR_TARGETS,
        LEAST_X86,
        *(pytest.param(t, marks=pytest.mark.slow) for t in INTEGER_TARGETS),
    ],
)
def test_a_dense_layer_is_one_layer(target, tmp_path, monkeypatch):
    use_toolchain(monkeypatch, target)
    path, inputs = saved(dense(11, 40, 83), tmp_path), [floats(11, 40) + 1, floats(11, 83)]
    result = run_model(path, inputs, "--target", target)
    assert_all_match(result.outputs, oracle(path, inputs))
    assert fused(result.report) == ["float32"] * 2


@pytest.mark.parametrize(
    ("depth", "width"), [(37, 70), pytest.param(512, 530, marks=pytest.mark.slow)]
)
def test_any_number_of_rows_with_threads(depth, width, tmp_path):
    path = saved(dense("N", depth, width), tmp_path)
    runs = [[floats(rows, depth), floats(rows, width)] for rows in (*range(1, 15), 61)]
    assert fused(check_sizes(path, runs, "--dim", "N=1..61", "--threads", 3)) == ["float32"] * 2


def test_a_grouped_convolution(tmp_path):
    model = parse(
        """grouped (uint8[2,12,5,6] x, float[1,38,1,1] factors) => (float y) {
            sums = ConvInteger<group=2, pads=[1,1,1,1]>(x, weights, zero)
            reals = Cast<to=1>(sums) y = Mul(reals, factors)
        }""",
        weights=codes(38, 6, 3, 3),
        zero=np.uint8(7),
    )
    path, inputs = saved(model, tmp_path), [codes(2, 12, 5, 6).view(np.uint8), steps(1, 38, 1, 1)]
    result = run_model(path, inputs)
    assert_all_match(result.outputs, oracle(path, inputs))
    assert fused(result.report) == ["float32"]


@pytest.mark.parametrize(
    "after",
    [
        "reals = Cast<to=1>(sums) y = Mul(reals, by_row)",
        "less = Sub(offsets, sums) reals = Cast<to=1>(less) y = Mul(reals, half)",
        "reals = Cast<to=1>(sums) y = Mul(reals, reals)",
    ],
)
def test_other_arithmetic_stays_as_written(after, tmp_path):
    text = f"""other (uint8[20,20] x, float[20,1] by_row, int32[20] offsets) => (float y) {{
        sums = MatMulInteger(x, weights) {after}
    }}"""
    path = saved(parse(text, weights=codes(20, 20), half=np.float32(0.5)), tmp_path)
    inputs = [codes(20, 20).view(np.uint8), steps(20, 1), codes(20).astype(np.int32) * 99]
    assert_all_match(run_model(path, inputs).outputs, oracle(path, inputs))


@pytest.mark.slow
@pytest.mark.parametrize("target", ["x86-avx2", "x86-avx512", "arm-neon", "arm-neon-i8mm"])
@pytest.mark.parametrize("rows", [1, 23, "N"])
def test_the_flash_bound_counts_them(rows, target, tmp_path):
    sizes = ["--dim", "N=1..61"] if rows == "N" else []
    path = saved(dense(rows, 64, 211), tmp_path)
    check_bound(path, tmp_path, target, *sizes, "--weights", "file")
