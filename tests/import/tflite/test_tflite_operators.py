"""Seeded TensorFlow Lite models, whose every integer must equal that of the reference kernels."""

import zlib

import numpy as np
import pytest
import tensorflow as tf

from harness import assert_matches, report_of, run_model, sample
from tflite_builder import FLOAT, Kind, Model, Oracle, check_model
from tflite_samples import SAMPLES, dilated_by_blocks, some_input


def check_sample(name, seed, folder):
    function, dtype, times = SAMPLES[name]
    model = Model([seed, zlib.crc32(name.encode())])
    for _ in range(times):
        function(model.main, dtype)
    check_model(model, folder)


@pytest.mark.parametrize("name", sample(SAMPLES, 3))
def test_operators(name, tmp_path):
    check_sample(name, 0, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_operators_with_another_seed(name, tmp_path):
    check_sample(name, 1, tmp_path)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_blocks_around_a_convolution_become_a_dilation(dtype, tmp_path):
    model = Model(5)
    macs = sum(dilated_by_blocks(model.main, dtype, sequence=i % 2) for i in range(8))
    assert check_model(model, tmp_path)["macs"] == macs


def test_dynamic_range_weights_are_dequantised(tmp_path):
    model = Model()
    g = model.main
    scales, weights = g.random.uniform(0.001, 0.01, 6), g.values((6, 20), "int8")
    x = g.input(FLOAT, (3, 20))
    g.apply("FULLY_CONNECTED", [x, g.constant(weights, Kind("int8", scales)), None])
    (got,) = run_model(model.save(tmp_path), g.data).outputs
    assert_matches(got, (g.data[0] @ (weights * scales[:, None]).T).astype("float32"))


def test_int8_operators_that_only_the_microcontroller_runtime_has(tmp_path):
    """TensorFlow cannot run these, so each must be within a step of the real result."""
    model = Model()
    g = model.main
    a, b = (some_input(g, "int8", (6, 30)) for _ in range(2))
    g.data[1][g.data[1] == b.kind.zero] += 1
    x, y = ((g.data[i].astype(float) - v.kind.zero) * v.kind.scale for i, v in enumerate((a, b)))
    kind = Kind("int8", 0.15, -7)
    g.apply("ADD_N", [a, b, a], kind)
    g.apply("DIV", [a, b], kind)
    g.apply("CUMSUM", [a, 0], kind)
    g.apply("CONCATENATION", [a, b], kind)
    answers = [x + y + x, x / y, x.cumsum(0), np.concatenate([x, y])]
    for got, real in zip(run_model(model.save(tmp_path), g.data).outputs, answers, strict=True):
        want = np.clip(np.round(real / kind.scale) + kind.zero, -128, 127).astype("int8")
        assert_matches(got, want, atol=1)


def test_local_response_normalization_is_tensorflows(tmp_path):
    model = Model()
    g = model.main
    x = g.input(FLOAT, (2, 3, 1, 7))
    g.apply("LOCAL_RESPONSE_NORMALIZATION", [x], radius=2, bias=1.5, alpha=0.25, beta=0.75)
    (got,) = run_model(model.save(tmp_path), g.data).outputs
    assert_matches(got, tf.nn.local_response_normalization(g.data[0], 2, 1.5, 0.25, 0.75))


def test_ports_have_their_scales_and_an_open_batch_defaults_to_one(tmp_path):
    model = Model()
    g = model.main
    x = g.input(Kind("uint8", 0.5, 7), (1, 4))
    g.table.tensors[x.index].shapeSignature = [-1, 4]
    g.apply("RELU", [x], Kind("uint8", 0.25, 3))
    path = model.save(tmp_path)
    report = report_of("inspect", path)
    ports = [report["inputs"][0], report["outputs"][0]]
    described = [(port["shape"], port["scale"], port["zero_point"]) for port in ports]
    assert described == [([1, 4], 0.5, 7), ([1, 4], 0.25, 3)]
    assert report_of("inspect", path, "--dim", "batch=6")["outputs"][0]["shape"] == [6, 4]
    batch = [g.values((5, 4), "uint8")]
    assert_matches(run_model(path, batch).outputs[0], Oracle(path)(batch)[0])
