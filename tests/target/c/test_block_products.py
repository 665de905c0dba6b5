"""The kernels and loops that multiply by compressed weights."""

import numpy as np
import pytest

from block_weights import Product, products_model
from harness import assert_all_match, run_model
from onnx_models import floats, oracle, parse, saved
from toolchains import INTEGER_TARGETS, LEAST_X86, VECTOR_TARGETS, use_toolchain
from varying import Build, check_sizes

FLOAT = [
    Product(300, 37, zeros="packed", scales="float16"),
    Product(71, 70, bits=8, block=16, zeros="float"),
    Product(600, 9, bits=2, block=512, scales="bfloat16"),
]
ROUNDED = [
    Product(200, 64, block=64, rounds=True, scales="bfloat16"),
    Product(96, 21, bits=8, rounds=True, zeros="packed"),
    Product(41, 70, bits=2, block=16, rounds=True, zeros="float", scales="float16"),
]


def inputs_for(products, rows):
    """The first row has the largest sums that rounding allows, and the last is partly zero."""
    inputs = [floats(rows, product.depth) for product in products]
    for x in inputs:
        x[-1:, :32] = 0
        x[:1] = 1
    return inputs


def answers(products, inputs, may_round=True):
    return [product.answer(x, may_round) for product, x in zip(products, inputs, strict=True)]


def test_numpy_agrees_with_onnx_runtime(tmp_path):
    products = [FLOAT[0], Product(64, 8, bits=2), Product(64, 8, zeros="float"), ROUNDED[0]]
    inputs = [floats(3, product.depth) for product in products]
    assert_all_match(answers(products, inputs), oracle(products_model(products, tmp_path), inputs))


@pytest.mark.parametrize("target", ["native", "c"])
def test_one_build_takes_any_number_of_rows(target, tmp_path):
    products = FLOAT + ROUNDED
    model = products_model(products, tmp_path)
    with Build(model, "--dim", "rows=0..400", "--target", target, "--threads", "2") as build:
        rounds = target != "c"
        rounding = "block_product_i8" if rounds else "block_product_f32"
        assert build.kernels() == ["block_product_f32"] * len(FLOAT) + [rounding] * len(ROUNDED)
        for rows in (0, 1, 2, 3, 7, 400):
            inputs = inputs_for(products, rows)
            build.check(inputs, answers(products, inputs, rounds))


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("target", [*VECTOR_TARGETS, *INTEGER_TARGETS, LEAST_X86])
def test_each_instruction_set(target, compiler, tmp_path, monkeypatch):
    use_toolchain(monkeypatch, target, compiler)
    products = FLOAT[:2] + ROUNDED
    inputs = inputs_for(products, 5)
    result = run_model(products_model(products, tmp_path, 5), inputs, "--target", target)
    assert_all_match(result.outputs, answers(products, inputs))


def test_a_value_that_is_not_finite_spoils_only_its_row(tmp_path):
    product = Product(64, 16, bits=8, rounds=True)
    x = floats(3, 64)
    answer = product.answer(x)
    x[0, 5], x[1, 40] = np.nan, np.inf
    (y,) = run_model(products_model([product], tmp_path, 3), [x]).outputs
    assert not np.isfinite(y[:2]).any()
    assert_all_match([y[2]], [answer[2]])


def test_the_kernel_finishes_a_sum_whose_residual_is_its_own_input(tmp_path):
    node, weights = Product(96, 96).node("x", "p")
    text = f"""finish (float[9,96] a) => (float[9,96] y) {{
        x = Neg(a)
        {node}
        s = Add(p, x)
        r = Relu(s)
        y = Softmax(r) }}"""
    model, inputs = saved(parse(text, 21, ["com.microsoft"], **weights), tmp_path), [floats(9, 96)]
    result = run_model(model, inputs)
    assert_all_match(result.outputs, oracle(model, inputs))
    assert len(result.report["layers"]) == 3


def test_a_convolution_takes_images_of_any_size(tmp_path):
    text = """image (float[n,8,h,w] x) => (float[n,20,a,b] y) {
        filters = DequantizeLinear <axis=0> (codes, scales, zeros)
        sums = Conv <strides=[2,1], auto_pad="SAME_UPPER"> (x, filters)
        y = Sigmoid(sums) }"""
    random = np.random.default_rng(0)
    codes, zeros = (random.integers(0, 256, shape, np.uint8) for shape in [(20, 8, 3, 3), 20])
    model = saved(parse(text, codes=codes, scales=floats(20) / 500, zeros=zeros), tmp_path)
    runs = [[floats(n, 8, h, w)] for n, h, w in [(1, 1, 1), (2, 6, 5), (2, 39, 40)]]
    report = check_sizes(model, runs, "--dim", "*=1..40", "--dim", "n=1..2", "--threads", "2")
    assert "block_convolution_f32" in [layer["kernel"] for layer in report["layers"]]
