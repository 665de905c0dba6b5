"""The tuned kernels on every instruction set, emulating those that this processor lacks."""

import math
import re
import zlib

import numpy as np
import pytest

from harness import SAMPLED, assert_matches, report_of, run_model, sample
from layer_graph import LayerGraph
from tflite_builder import SAME, VALID, Model, Oracle, check_model
from tflite_samples import SAMPLES, activation, convolve, some_input, weights_and_bias
from toolchains import INTEGER_TARGETS, LEAST_X86, STRICT, VECTOR_TARGETS, use_toolchain


@pytest.fixture(params=VECTOR_TARGETS[:2] if SAMPLED else [*VECTOR_TARGETS, LEAST_X86])
def target(request, monkeypatch):
    use_toolchain(monkeypatch, request.param)
    return request.param


def channels(g):
    return g.pick(1, 3, 7, 8, 16, 20, 24, 33, 70)


def window(g, rank=2, dilate=True):
    taps = [g.pick(1, 2, 3, 3, 5) for _ in range(rank)]
    attributes = {
        "strides": [g.pick(1, 1, 2, 3) for _ in taps],
        "pads": [g.between(0, size - 1) for size in taps * 2],
    }
    if dilate:
        attributes["dilations"] = [g.pick(1, 1, 1, 2) for _ in taps]
    return taps, attributes


def image(g, depth, rank=2):
    return g.input(g.pick(1, 1, 2), depth, *(g.between(9, 21) for _ in range(rank)))


def finish(g, x):
    """What kernels take on after their anchor, and what they leave to a generated epilogue."""
    if g.between(0, 1):
        x = g.batch_norm(x)
    if g.between(0, 1):
        x = g.add("Add", g.input(*x.shape), x)
    activation = g.pick("Relu", "Clip", "HardSwish", "Tanh", "Identity")
    g.output(g.add(activation, x, *((-0.5, 1.5) if activation == "Clip" else ())))


def convolutions(g):
    for rank in (2, 2, 1):
        taps, attributes = window(g, rank)
        group = g.pick(1, 1, 3)
        x = image(g, group * channels(g), rank)
        finish(g, g.convolve(x, group * g.between(2, 40), taps, group, **attributes))
    finish(g, g.dense(g.input(g.pick(1, 5, 49), 300), g.pick(10, 250)))
    return "convolution_f32"


def depthwise(g):
    for rank in (2, 2, 1):
        taps, attributes = window(g, rank)
        depth = channels(g) + 1
        finish(g, g.convolve(image(g, depth, rank), depth, taps, depth, **attributes))
    return "depthwise_f32"


def winograd(g):
    for size, depth in ((g.between(22, 27), 32), (g.between(8, 11), 96)):
        x = g.input(g.pick(1, 2), depth, size, size + g.between(0, 3))
        finish(g, g.convolve(x, depth + 16, (3, 3), pads=[g.between(0, 1)] * 2 + [1, 1]))
    return "winograd_f32"


def transposed(g):
    for rank, group in ((2, 1), (1, 1), (2, 2)):
        taps, attributes = window(g, rank, dilate=group > 1)
        x = image(g, 6, rank)
        weights = g.normal(6, 5, *taps, scale=0.2)
        finish(g, g.add("ConvTranspose", x, weights, group=group, **attributes))
    return "convolution_f32"


def concatenated(g):
    x = image(g, 16)
    parts = [g.convolve(x, 5, (1, 1)), g.convolve(x, 16, (3, 3), 16, pads=[1] * 4)]
    parts += [g.add("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4)]
    parts += [g.add("Sigmoid", g.convolve(x, 19, (3, 3), pads=[1] * 4))]
    g.output(g.convolve(g.add("Relu", g.add("Concat", *parts, axis=1)), 8, (1, 1)))
    return "pool_f32"


def pools(g):
    for operator in ("MaxPool", "AveragePool"):
        taps, attributes = window(g, dilate=operator == "MaxPool")
        finish(g, g.add(operator, image(g, channels(g)), kernel_shape=taps, **attributes))
    finish(g, g.add("GlobalAveragePool", image(g, 70)))
    g.output(g.add("ReduceMax", g.input(3, 9, 21), axes=[1]))
    g.output(g.add(g.pick("ReduceMax", "ReduceMin"), g.input(3, 2, g.between(64, 99)), axes=[2]))
    return "pool_f32"


def attention(g, shows_weights=False):
    batch, length, heads, depth = g.pick(1, 2), g.between(2, 40), 3, g.pick(5, 16)
    query, key, value = (
        g.add("Transpose", g.input(batch, length, heads, depth), perm=order)
        for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
    )
    scores = g.add("Div", g.add("MatMul", query, key), depth**0.5)
    weights = g.add("Softmax", g.add("Add", scores, g.input(batch, 1, 1, length)))
    width = g.pick(7, 32, 75)
    mixed = g.dense(g.add("MatMul", weights, value), width)
    g.output(g.add("LayerNormalization", mixed, g.normal(width), g.normal(width)))
    if shows_weights:
        g.output(weights)
    return "matmul_f32" if shows_weights else "attention_f32"


def products(g):
    return attention(g, shows_weights=True)


FAMILIES = (convolutions, depthwise, winograd, transposed, concatenated, pools, attention, products)
BYTE_SAMPLES = [
    name
    for name, (function, dtype, _) in SAMPLES.items()
    if dtype in ("int8", "uint8")
    and function.__name__
    in ("convolution", "depthwise", "fully_connected", "pools", "residual_block")
]
QUICK_BYTE_SAMPLES = [n for n in BYTE_SAMPLES if "uint8" not in n or "depthwise" in n]


def check_family(family, seed, folder, *options):
    g = LayerGraph([seed, zlib.crc32(family.__name__.encode())])
    kernel = family(g)
    path, inputs, answers = g.save(folder)
    result = run_model(path, inputs, *options)
    for value, got, want in zip(g.outputs, result.outputs, answers, strict=True):
        assert_matches(got, want, label=value.name)
    assert kernel in {layer["kernel"] for layer in result.report["layers"]}
    assert all(layer["tuned"] for layer in result.report["layers"] if layer["macs"])
    return result


def check_bytes(name, seed, target, folder):
    function, dtype, times = SAMPLES[name]
    model = Model([seed, zlib.crc32(f"{name} {target}".encode())])
    for _ in range(min(times, 3)):
        function(model.main, dtype)
    check_model(model, folder, [target])


@pytest.mark.parametrize("family", sample(FAMILIES, 2))
def test_float_kernels(family, target, tmp_path):
    check_family(family, (*VECTOR_TARGETS, "x86-64").index(target), tmp_path, "--target", target)


@pytest.mark.parametrize("name", sample(QUICK_BYTE_SAMPLES, 2))
def test_byte_kernels(name, target, tmp_path):
    check_bytes(name, 0, target, tmp_path)


@pytest.mark.parametrize("dtype", sample(("int8", "uint8"), 2))
def test_few_filters_put_outputs_abreast(dtype, target, tmp_path):
    model = Model([7, zlib.crc32(f"{dtype} {target}".encode())])
    g = model.main
    for filters, width in ((1, 16), (2, 12), (3, 15), (8, 6)):
        taps, stride = (g.between(1, 3), g.between(2, 4)), g.between(1, 3)
        padding = g.pick(SAME, VALID)
        columns = (width - 1) * stride + (taps[1] if padding == VALID else 1)
        x = some_input(g, dtype, (2, 4, columns, g.pick(1, 3, 5)))
        convolve(
            g, x, taps, filters, 1, padding=padding, strideH=1, strideW=stride, **activation(g)
        )
    check_model(model, tmp_path, [target])
    report_of("compile", model.save(tmp_path), "--target", target, "-o", tmp_path, "--name", "m")
    assert not re.search(r"\.filters = 1\b", (tmp_path / "m.c").read_text())


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_float_kernels_with_another_seed(family, target, tmp_path):
    check_family(
        family, 100 + (*VECTOR_TARGETS, "x86-64").index(target), tmp_path, "--target", target
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", BYTE_SAMPLES)
def test_byte_kernels_with_another_seed(name, target, tmp_path):
    check_bytes(name, 1, target, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("name", BYTE_SAMPLES)
@pytest.mark.parametrize("extended", INTEGER_TARGETS)
def test_byte_kernels_with_more_instructions(name, extended, tmp_path, monkeypatch):
    use_toolchain(monkeypatch, extended)
    check_bytes(name, 0, extended, tmp_path)


@pytest.mark.parametrize("family", sample(FAMILIES, 7))
def test_float_kernels_built_by_clang(family, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "clang")
    monkeypatch.setenv("CFLAGS", STRICT)
    check_family(family, 5, tmp_path)


@pytest.mark.parametrize("family", sample((winograd, convolutions, depthwise), 3))
def test_threads_change_no_bit(family, tmp_path):
    alone = check_family(family, 6, tmp_path)
    for got, want in zip(
        check_family(family, 6, tmp_path, "--threads", 3).outputs, alone.outputs, strict=True
    ):
        np.testing.assert_array_equal(got, want)


def check_few_rows(rows, threads, dtype, target, folder):
    model = Model([rows, threads])
    g = model.main
    for depth, filters in ((250, 96), (131, 197), (300, 1000)):
        x = some_input(g, dtype, (rows, depth))
        weights, bias = weights_and_bias(g, x, (filters, depth), 0, True)
        g.apply("FULLY_CONNECTED", [x, weights, bias], g.kind(dtype))
    path, options = model.save(folder), ("--target", target, "--threads", threads)
    result = run_model(path, g.data, *options)
    for got, want in zip(result.outputs, Oracle(path)(g.data), strict=True):
        assert_matches(got, want)
    report_of("compile", path, *options, "-o", folder, "--name", "m")
    return (folder / "m.c").read_text()


@pytest.mark.parametrize("dtype", sample(("float32", "int8"), 2))
def test_a_tile_of_few_rows_splits_panels(dtype, tmp_path, monkeypatch):
    use_toolchain(monkeypatch, "x86-avx2")
    code = check_few_rows(3, 1, dtype, "x86-avx2", tmp_path)
    tiles = re.findall(r"\.vectors = (\d+),\s+\.panel = (\d+)", code)
    assert any(int(vectors) % int(panel) for vectors, panel in tiles)


@pytest.mark.parametrize("dtype", sample(("int8", "float32"), 2))
def test_short_tiles_take_the_few_rows_of_a_thread(dtype, tmp_path, monkeypatch):
    use_toolchain(monkeypatch, "x86-avx2")
    assert ".short_vectors = {" in check_few_rows(12, 8, dtype, "x86-avx2", tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "threads"), [(1, 1), (5, 1), (30, 4), (30, 8)])
@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_products_of_few_rows(rows, threads, dtype, target, tmp_path):
    check_few_rows(rows, 1 if target == "wasm" else threads, dtype, target, tmp_path)


def test_winograd_can_be_turned_off(tmp_path):
    g = LayerGraph(0)
    winograd(g)
    layers = report_of("inspect", g.save(tmp_path)[0], "--no-winograd", "--target", "x86-avx2")[
        "layers"
    ]
    assert {layer["kernel"] for layer in layers if layer["macs"]} == {"convolution_f32"}


# By operator: the exact function, the arguments to try, and the error in docs/performance.md.
FUNCTIONS = {
    "Exp": (np.exp, np.linspace(-86, 88, 400_001), 1.2e-7),
    "Log": (np.log, np.geomspace(1e-44, 3e38, 400_001), 1.2e-7),
    "Tanh": (np.tanh, np.linspace(-12, 12, 400_001), 4e-7),
    "Erf": (np.vectorize(math.erf), np.linspace(-6, 6, 400_001), 4e-7),
}


@pytest.mark.parametrize("target", ["native", "wasm"])
@pytest.mark.parametrize("operator", FUNCTIONS)
def test_vector_functions_keep_their_stated_error(operator, target, tmp_path):
    exact, arguments, stated = FUNCTIONS[operator]
    edges = [0, np.inf, -np.inf, np.nan, 1e30, -1e30]
    points = np.concatenate([arguments, np.geomspace(1e-30, 2, 100_000), edges])
    g = LayerGraph(0)
    g.output(g.add(operator, g.input(data=points.astype(np.float32))))
    path, inputs, _ = g.save(tmp_path)
    with np.errstate(all="ignore"):
        want = exact(inputs[0].astype(np.float64))
    np.testing.assert_allclose(
        run_model(path, inputs, "--target", target).outputs[0], want, rtol=stated, atol=0
    )
