"""The Cortex-M kernel for products with compressed weights."""

import ml_dtypes
import numpy as np
import pytest

from block_weights import Product, products_model
from harness import assert_all_match, refusal, report_of, run_model
from onnx_models import floats, parse, saved

TARGETS = ["cortex-m4", "cortex-m55", pytest.param("cortex-m0", marks=pytest.mark.slow)]
BLOCKS = [
    Product(300, 37, zeros="packed", scales="float16"),
    Product(71, 10, bits=8, block=16, scales="bfloat16"),
]


def layers(rows, folder):
    """A product with each kind of weights, on one row and on `rows`, and NumPy's function."""
    random = np.random.default_rng(0)
    codes, zeros = (random.integers(-128, 128, shape, np.int8) for shape in [(531, 66), 66])
    scales, bias, factors = floats(66) / 2000, floats(66), floats(48)
    halves = np.float16(floats(66, 66) / 8)
    brains = floats(66, 48).astype(ml_dtypes.bfloat16)
    body = """
        a@ = MatMul(x@, w)
        b@ = Add(a@, bias)
        c@ = Relu(b@)
        d@ = MatMul(c@, h)
        e@ = Add(d@, c@)
        f@ = MatMul(e@, g)
        y@ = Mul(f@, factors)"""
    text = f"""layers (float[1,531] x0, float[{rows},531] x1)
        => (float[1,48] y0, float[{rows},48] y1) {{
        w = DequantizeLinear <axis=1> (codes, scales, zeros)
        h = Cast <to=1> (halves)
        g = Cast <to=1> (brains)
        {body.replace("@", "0")} {body.replace("@", "1")} }}"""
    weights = {"codes": codes, "scales": scales, "zeros": zeros, "bias": bias}
    model = parse(text, 21, halves=halves, brains=brains, factors=factors, **weights)

    def answer(x):
        c = np.maximum(x @ ((np.float64(codes) - zeros) * scales) + bias, 0)
        return np.float32((c @ np.float64(halves) + c) @ brains.astype(np.float64) * factors)

    return saved(model, folder), answer


def check(model, inputs, answers, *options):
    result = run_model(model, inputs, "--target", *options)
    assert_all_match(result.outputs, answers)
    assert {layer["kernel"] for layer in result.report["layers"]} == {"block_product_f32"}


@pytest.mark.parametrize("target", TARGETS)
def test_each_kind_of_weights(target, tmp_path):
    model, answer = layers(19, tmp_path)
    inputs = [floats(1, 531), floats(19, 531)]
    check(model, inputs, [answer(x) for x in inputs], target)


@pytest.mark.parametrize("rows", [1, 18])
@pytest.mark.parametrize("target", TARGETS)
def test_blocks_with_rows_that_vary(target, rows, tmp_path):
    inputs = [floats(rows, product.depth) for product in BLOCKS]
    answers = [product.answer(x) for product, x in zip(BLOCKS, inputs, strict=True)]
    check(products_model(BLOCKS, tmp_path), inputs, answers, target, "--dim", "rows=1..40")


def test_the_least_budget(tmp_path):
    model, answer = layers(19, tmp_path)
    least = refusal(model, "--target", "cortex-m4", "--ram", 1, status=4).split()[-1]
    inputs = [floats(1, 531), floats(19, 531)]
    check(model, inputs, [answer(x) for x in inputs], "cortex-m4", "--ram", least)


@pytest.mark.parametrize("depth", [10, 129])
def test_weights_stay_floats_where_that_is_much_quicker(depth, tmp_path):
    text = f"""awkward (float[1,{depth}] x) => (float[1,200] y) {{
        w = Cast <to=1> (halves)
        y = MatMul(x, w) }}"""
    model = saved(parse(text, halves=np.float16(floats(depth, 200))), tmp_path)
    (layer,) = report_of("inspect", model, "--target", "cortex-m4")["layers"]
    assert layer["kernel"] == "convolution_f32"
