"""A constant is stored once, whichever layers read it, and each of them still reads it rightly."""

import numpy as np
import onnx
import pytest

from harness import assert_all_match, report_of, run_model
from onnx_models import floats, oracle, saved, single
from tflite_builder import INT32, Kind, Model, check_model
from toolchains import INTEGER_TARGETS, VECTOR_TARGETS, use_toolchain

CORES = ("cortex-m0", "cortex-m4", "cortex-m55")
TARGETS = ("c", *VECTOR_TARGETS, *CORES)
# Neither fills a vector or a dot product, and no tile of one row covers the words exactly.
WORDS, DEPTH = 377, 255
TOKENS = np.array([[0, 376, 17, 32, 5, 200, 201]])


def onnx_model(folder, nodes, inputs, results, **weights):
    model = single(nodes, inputs, **weights)
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in results)
    return saved(model, folder), list(inputs.values())


def table():
    return floats(WORDS, DEPTH) / 16


def tied_by_transpose(folder):
    nodes = """e = Gather(table, tokens)  h = Tanh(e)  t = Transpose(table)
               s = MatMul(h, t)  y = Mul(s, scale)"""
    return onnx_model(folder, nodes, {"tokens": TOKENS}, "ey", table=table(), scale=floats(WORDS))


def tied_by_gemm(folder):
    nodes = "e = Gather(table, tokens)  y = Gemm<transB=1, alpha=0.3>(e, table)"
    return onnx_model(folder, nodes, {"tokens": TOKENS[0, 1:2]}, "ey", table=table())


def tied_by_columns(folder):
    nodes = "e = Gather<axis=1>(table, tokens)  y = MatMul(x, table)"
    inputs = {"tokens": TOKENS, "x": floats(2, DEPTH)}
    return onnx_model(folder, nodes, inputs, "ey", table=table().T.copy())


def tied_but_saved_twice(folder):
    nodes = "e = Gather(table, tokens)  y = MatMul(e, copy)"
    return onnx_model(folder, nodes, {"tokens": TOKENS}, "ey", table=table(), copy=table().T.copy())


def applied_twice(folder):
    nodes = """p = MatMul(many, w)  q = Mul(p, first)  y = Add(q, second)
               r = MatMul(one, w)  s = Mul(r, second)  z = Relu(s)"""
    inputs = {"many": floats(13, DEPTH), "one": floats(1, DEPTH)}
    scales = {"first": floats(WORDS), "second": floats(WORDS, seed=1)}
    return onnx_model(folder, nodes, inputs, "yz", w=table().T.copy(), **scales)


def filter_on_two_images(folder):
    nodes = "y = Conv<group=2>(large, w)  z = Conv<group=2>(small, w)"
    inputs = {"large": floats(1, 64, 7, 6), "small": floats(1, 64, 3, 2)}
    return onnx_model(folder, nodes, inputs, "yz", w=floats(2 * 144, 32, 3, 2) / 16)


def quantized_and_tied(folder):
    nodes = """real = DequantizeLinear(table, step, zero)  e = Gather(real, tokens)
               q = QuantizeLinear(x, step, zero)  h = DequantizeLinear(q, step, zero)
               t = Transpose(real)  y = MatMul(h, t)"""
    values = np.random.default_rng(0).integers(-128, 128, (WORDS, DEPTH), np.int8)
    inputs = {"tokens": TOKENS, "x": floats(3, DEPTH)}
    return onnx_model(
        folder, nodes, inputs, "ey", table=values, step=np.float32(2**-6), zero=np.int8(0)
    )


ONNX_MODELS = (
    tied_by_transpose,
    tied_by_gemm,
    tied_by_columns,
    tied_but_saved_twice,
    applied_twice,
    filter_on_two_images,
    quantized_and_tied,
)


def byte_matrix(g, words, least):
    values = g.random.integers(least, 128, (words, DEPTH))
    values[3] = np.minimum(values[3], 1)  # a filter so weak that its result may never change
    return g.constant(values, Kind("int8", 0.01))


def bytes_tied(words, least):
    model = Model()
    g = model.main
    weights = byte_matrix(g, words, least)
    rows = g.apply("GATHER", [weights, g.input(INT32, (7,), TOKENS[0] % words)])
    g.returns(rows, g.apply("FULLY_CONNECTED", [rows, weights, None], Kind("int8", 0.2, 3)))
    return model


def bytes_applied_twice():
    model = Model()
    g = model.main
    weights = byte_matrix(g, WORDS + 1, -127)
    for rows, scale in ((13, 0.02), (1, 0.05)):
        x = g.input(Kind("int8", scale, rows), (rows, DEPTH))
        bias = g.constant(g.values(WORDS + 1, "int32"), Kind("int32", scale * 0.01))
        g.apply("FULLY_CONNECTED", [x, weights, bias], Kind("int8", 20 * scale, -rows))
    return model


# A Cortex-M4 packs an even number of filters that hold no -128 in another way than the rest.
TFLITE_MODELS = {
    "tied": lambda: bytes_tied(WORDS + 1, -127),
    "tied_odd": lambda: bytes_tied(WORDS, -128),
    "applied_twice": bytes_applied_twice,
}


def assert_stored_once(path, target, copies=1):
    stored = report_of("inspect", path, "--target", target)["weight_bytes"]
    assert stored <= 1.1 * path.stat().st_size / copies, target


@pytest.mark.parametrize("make", ONNX_MODELS)
def test_onnx_weights_are_stored_once(make, tmp_path):
    path, _ = make(tmp_path)
    for target in TARGETS:
        assert_stored_once(path, target, 2 if make is tied_but_saved_twice else 1)


@pytest.mark.parametrize("name", TFLITE_MODELS)
def test_tflite_weights_are_stored_once(name, tmp_path):
    path = TFLITE_MODELS[name]().save(tmp_path)
    for target in TARGETS:
        assert_stored_once(path, target)


@pytest.fixture(
    params=[
        name if name in ("c", "x86-avx2", *CORES) else pytest.param(name, marks=pytest.mark.slow)
        for name in TARGETS + INTEGER_TARGETS
    ]
)
def target(request, monkeypatch):
    if request.param in VECTOR_TARGETS + INTEGER_TARGETS:
        use_toolchain(monkeypatch, request.param)
    return request.param


@pytest.mark.parametrize("make", ONNX_MODELS)
def test_onnx_results(make, target, tmp_path):
    path, inputs = make(tmp_path)
    assert_all_match(run_model(path, inputs, "--target", target).outputs, oracle(path, inputs))


@pytest.mark.parametrize("name", TFLITE_MODELS)
def test_tflite_results(name, target, tmp_path):
    check_model(TFLITE_MODELS[name](), tmp_path, [target])


@pytest.mark.parametrize("target", ["native", "c"])
def test_matrices_that_differ_in_one_value_stay_apart(target, tmp_path):
    other = table().T.copy()
    other[101, 17] += 1
    nodes = "e = Gather(table, tokens)  y = MatMul(e, other)"
    path, inputs = onnx_model(tmp_path, nodes, {"tokens": TOKENS}, "ey", table=table(), other=other)
    assert_all_match(run_model(path, inputs, "--target", target).outputs, oracle(path, inputs))
