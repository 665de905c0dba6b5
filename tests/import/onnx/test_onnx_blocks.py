"""ONNX's weights of few bits: what they mean, that they stay small, and what is refused."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from block_weights import Product, packed, products_model
from harness import HOST_TARGETS, assert_all_match, check_case, refusal, run_model, shared_path
from onnx_models import floats, oracle, parse, saved
from training import accuracy, train

CASES = ["blocked_int4_dequantize_matmul", "gather_block_quantized"]
CASES += [f"matmulnbits_{bits}bit{more}" for bits in (4, 8) for more in ("", "_zero_points")]
RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize("target", HOST_TARGETS)
@pytest.mark.parametrize("name", CASES)
def test_shared_case(name, target):
    check_case(shared_path(f"cases/language/{name}"), "--target", target)


def nibbles(name, shape, is_signed):
    data = packed(RANDOM.integers(0, 16, np.prod(shape)), 4).tobytes()
    element = TensorProto.INT4 if is_signed else TensorProto.UINT4
    return helper.make_tensor(name, element, shape, data, raw=True)


def model_with(text, folder, narrow=(), **weights):
    model = parse(text, 21, ["com.microsoft"], **weights)
    model.graph.initializer.extend(narrow)
    return saved(model, folder)


def checked(model, inputs, *options):
    result = run_model(model, inputs, *options)
    assert_all_match(result.outputs, oracle(model, inputs))
    return result.report


def test_tables_in_blocks_along_any_axis(tmp_path):
    gather = "com.microsoft.GatherBlockQuantized"
    text = f"""tables (int64[2,3] i) => (float[2,3,48] a, float[2,3,3,32] b, float[21,2,3] c,
                                         float[2,3,48] d) {{
        a = {gather} <bits=4, block_size=16> (a_table, i, a_scales, a_zeros)
        b = {gather} <bits=2, block_size=16, quantize_axis=2> (b_table, i, b_scales)
        c = {gather} <block_size=16, gather_axis=1, quantize_axis=0> (c_table, i, c_scales)
        d = {gather} <bits=8, block_size=16> (d_table, i, a_scales) }}"""
    shapes = {"a_table": (5, 24), "a_zeros": (5, 2), "b_table": (5, 3, 8), "d_table": (5, 48)}
    weights = {name: RANDOM.integers(0, 256, shape, np.uint8) for name, shape in shapes.items()}
    weights |= {"a_scales": floats(5, 3), "b_scales": floats(5, 3, 2), "c_scales": floats(2, 5)}
    model = model_with(text, tmp_path, [nibbles("c_table", (21, 5), False)], **weights)
    checked(model, [np.int64([[0, 4, -1], [-5, 5, -(2**40)]])])


@pytest.mark.parametrize("target", [*HOST_TARGETS, "script"])
def test_dequantised_and_16_bit_weights_stay_as_small_as_the_file(target, tmp_path):
    text = """weights (float[2,136] x, int64[2] i) => (float[2,64] a, float[2,64] b,
                                                       float[2,64] c, float[2,136] d) {
        a_real = DequantizeLinear <axis=0, block_size=32> (a_codes, a_scales, a_zeros)
        a = MatMul(x, a_real)
        b_real = DequantizeLinear <axis=0> (b_codes, b_scales)
        b = Gemm <transB=1, alpha=0.5> (x, b_real, b_scales)
        c_real = Cast <to=1> (c_halves)
        c = Gemm <transB=1> (x, c_real)
        d = Gather(c_real, i) }"""
    model = model_with(
        text,
        tmp_path,
        [nibbles("a_codes", (136, 64), True), nibbles("a_zeros", (5, 64), True)],
        a_scales=floats(5, 64) / 50,
        b_codes=RANDOM.integers(-128, 128, (64, 136), np.int8),
        b_scales=floats(64) / 500,
        c_halves=np.float16(floats(64, 136) ** 5 / 100),
    )
    report = checked(model, [floats(2, 136), np.int64([63, -47])], "--target", target)
    assert report["weight_bytes"] <= 1.1 * model.stat().st_size


def test_scales_along_the_depth_are_multiplied_out(tmp_path):
    text = """rows (float[3,64] x) => (float[3,32] y) {
        w = DequantizeLinear <axis=0> (codes, scales)
        y = MatMul(x, w) }"""
    codes = RANDOM.integers(-128, 128, (64, 32), np.int8)
    checked(model_with(text, tmp_path, codes=codes, scales=floats(64) / 500), [floats(3, 64)])


def test_the_quantiser_takes_a_product_in_blocks(tmp_path):
    product, x = Product(64, 24), floats(1, 64)
    np.save(tmp_path / "samples.npy", np.concatenate([x, floats(20, 64)]))
    model = products_model([product], tmp_path, 1)
    (y,) = run_model(model, [x], "--quantize", tmp_path / "samples.npy").outputs
    np.testing.assert_allclose(y, product.answer(x), atol=0.05)


def set_attribute(name, value):
    def change(graph):
        next(a for a in graph.node[0].attribute if a.name == name).i = value

    return change


def replace_input(position, value):
    def change(graph):
        graph.initializer.append(onnx.numpy_helper.from_array(value, "odd"))
        graph.node[0].input[position] = "odd"

    return change


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (set_attribute("bits", 3), "'bits' is 3"),
        (set_attribute("block_size", 24), "'block_size' is 24"),
        (set_attribute("N", 9), "its weights 'y0_w'"),
        (set_attribute("block_size", 16), "its scales 'y0_s'"),
        (replace_input(2, np.full((8, 2), np.inf, np.float32)), "a scale of inf"),
        (replace_input(3, np.zeros((8, 2), np.uint8)), "its zero points 'odd'"),
        (replace_input(4, np.arange(64, dtype=np.int32) % 2), "g_idx"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(change, words, tmp_path):
    model = onnx.load(products_model([Product(64, 8)], tmp_path, 1))
    change(model.graph)
    assert words in refusal(saved(model, tmp_path))


def test_training_takes_a_product_in_blocks(tmp_path):
    samples, model = floats(200, 64), products_model([Product(64, 4)], tmp_path, 1)
    labels = samples[:, :4].argmax(1)
    _, checkpoint = train(
        model, samples, labels, tmp_path / "out", "--train", "all", "--epochs", 20
    )
    assert accuracy(model, samples, labels, tmp_path / "out", "--checkpoint", checkpoint) > 0.8
