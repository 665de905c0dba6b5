"""Compressed weights between float activations stay compressed."""

import numpy as np
import pytest

from block_weights import packed
from harness import (
    HOST_TARGETS,
    assert_all_match,
    case_model,
    refusal,
    report_of,
    run_model,
    shared_path,
)
from tflite_builder import FLOAT, Kind, Model, Oracle, schema
from toolchains import VECTOR_TARGETS, use_toolchain

OTHER_TARGETS = ("x86-avx512", "arm-neon", "cortex-m0", "cortex-m55")


def in_blocks(g, codes, scales, size):
    weights = g.constant(packed(codes.ravel() & 15, 4), Kind("int4"), shape=codes.shape)
    details = schema.BlockwiseQuantizationT()
    details.scales = g.constant(scales, Kind("float16")).index
    details.zeroPoints, details.blockSize = -1, size
    quantization = g.table.tensors[weights.index].quantization = schema.QuantizationParametersT()
    quantization.detailsType = schema.QuantizationDetails.BlockwiseQuantization
    quantization.details = details
    return weights


@pytest.mark.parametrize("target", HOST_TARGETS)
def test_one_table_in_blocks_serves_a_product_and_an_embedding(target, tmp_path):
    model = Model()
    g = model.main
    codes = g.random.integers(-8, 8, (96, 128))
    scales = np.float16(g.random.uniform(0.01, 0.1, (96, 4)))
    weights = in_blocks(g, codes, scales, 32)
    g.apply("FULLY_CONNECTED", [g.input(FLOAT, (3, 128)), weights, None])
    g.apply("EMBEDDING_LOOKUP", [g.input(Kind("int32"), (2,), [95, 17]), weights], FLOAT)
    result = run_model(model.save(tmp_path), g.data, "--target", target)
    reals = np.float32(codes * np.float32(scales).repeat(32, 1))
    assert_all_match(result.outputs, [g.data[0] @ reals.T, reals[g.data[1]]])
    assert result.report["weight_bytes"] <= 1.1 * (codes.size / 2 + scales.nbytes)


@pytest.mark.parametrize(
    ("blocks", "size", "words"),
    [(2, 48, "blocks of 48"), (2, 0, "blocks of 0"), (3, 32, "its scales are float16[4,3]")],
)
def test_blocks_that_do_not_fit_are_refused(blocks, size, words, tmp_path):
    model = Model()
    g = model.main
    weights = in_blocks(g, np.zeros((4, 64), int), np.ones((4, blocks)), size)
    g.apply("FULLY_CONNECTED", [g.input(FLOAT, (1, 64)), weights, None])
    assert words in refusal(model.save(tmp_path))


def dequantized(g, shape, dtype):
    if dtype == "float16":
        stored = g.constant(g.values(shape, dtype) / 16, Kind(dtype))
    else:
        stored = g.constant(
            g.values(shape, dtype), Kind(dtype, g.random.uniform(0, 1e-3, shape[0]))
        )
    return g.apply("DEQUANTIZE", [stored], FLOAT, shape)


@pytest.mark.parametrize(
    "target",
    [*HOST_TARGETS, "cortex-m4", *(pytest.param(x, marks=pytest.mark.slow) for x in OTHER_TARGETS)],
)
def test_convolutions(target, tmp_path, monkeypatch):
    if target in VECTOR_TARGETS:
        use_toolchain(monkeypatch, target)
    model = Model()
    g = model.main
    x = g.input(FLOAT, (2, 7, 19, 7))
    forms = [((37, 3, 3, 7), "int8", 1, 1), ((37, 1, 1, 37), "float16", 1, 1)]
    forms += [((18, 3, 5, 37), "float16", 2, 1), ((32, 2, 3, 18), "int8", 1, 2)]
    forms += [((32, 1, 1, 32), "int8", 1, 1)]
    for shape, dtype, stride, dilation in forms:
        operands = [
            x,
            dequantized(g, shape, dtype),
            g.constant(g.values(shape[0], "float32"), FLOAT),
        ]
        options = {"strideH": stride, "strideW": stride, "dilationWFactor": dilation}
        y = g.apply("CONV_2D", operands, fusedActivationFunction=stride - 1, **options)
        x = g.apply("ADD", [x, y]) if shape[1] == 1 else g.apply("TANH", [y])
    g.apply("FULLY_CONNECTED", [x, dequantized(g, (33, 32), "int8"), None])
    path = model.save(tmp_path)
    result = run_model(path, g.data, "--target", target)
    assert_all_match(result.outputs, Oracle(path)(g.data))
    kernels = [layer["kernel"] for layer in result.report["layers"]]
    assert sum(kernel.startswith("block_") for kernel in kernels) == 6


@pytest.mark.parametrize("target", [*HOST_TARGETS, "cortex-m4"])
def test_a_dynamic_range_model_is_no_larger_than_its_file(target):
    model = case_model(shared_path("cases/tflite/kws_hybrid"))
    assert report_of("inspect", model, "--target", target)["weight_bytes"] <= model.stat().st_size


def test_the_least_budget_cuts_compressed_convolutions_into_strips(tmp_path):
    model = Model()
    g = model.main
    x = g.input(FLOAT, (1, 12, 64, 2))
    for shape, stride in [((64, 3, 3, 2), 1), ((8, 3, 3, 64), 2)]:
        operands = [x, dequantized(g, shape, "int8"), g.constant(np.ones(shape[0]), FLOAT)]
        x = g.apply("CONV_2D", operands, strideH=stride, strideW=stride)
    path, target = model.save(tmp_path), ("--target", "cortex-m4")
    least = refusal(path, *target, "--ram", 1, status=4).split()[-1]
    result = run_model(path, g.data, *target, "--ram", least)
    assert_all_match(result.outputs, Oracle(path)(g.data))
    assert [layer["kernel"] for layer in result.report["layers"]].count("block_convolution_f32") > 2
