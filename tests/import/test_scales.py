"""A scale that gives no value a meaning is refused, in every format. An odd one works."""

import numpy as np
import pytest

from harness import HOST_TARGETS, assert_matches, refusal, run_model
from onnx_models import floats, oracle, saved, single
from relay_models import write_dump
from tflite_builder import FLOAT, Kind, Model

BYTES = np.random.default_rng(0).integers(0, 256, (1, 2, 4, 4), np.uint8)
WEIGHTS = {
    "z": np.uint8(100),
    "t": np.float32(0.03125),
    "w": BYTES.reshape(4, 2, 2, 2),
    "m": BYTES[0, 0],
}
# `s` is the scale in question. Values are divided by it in these.
DIVIDING = [
    "f = DequantizeLinear(x, t, z) y = QuantizeLinear(f, s, z)",
    "y = QLinearConv(x, t, z, w, t, z, s, z)",
    "y = QLinearMatMul(x, t, z, m, t, z, s, z)",
    "y = com.microsoft.QLinearAdd(x, t, z, x, t, z, s, z)",
]
MULTIPLYING = [
    "y = DequantizeLinear(x, s, z)",
    "y = QLinearConv(x, t, z, w, s, z, t, z)",
    "y = QLinearMatMul(x, s, z, m, t, z, t, z)",
    "y = com.microsoft.MatMulIntegerToFloat(x, m, t, s, z, z)",
]
# The integer pass would move the quantisation through or into each of these.
BETWEEN = [
    "Relu(f)",
    "MaxPool<kernel_shape=[2,2]>(f)",
    "AveragePool<kernel_shape=[1,1]>(f)",
    "Add(f, g)",
    "Conv(f, k)",
    "Abs(f)",
]


def onnx_model(folder, nodes, scale):
    weights = WEIGHTS | {"s": np.float32(scale)}
    return saved(single(nodes, {"x": BYTES}, 17, ["com.microsoft"], **weights), folder)


@pytest.mark.parametrize("nodes", DIVIDING + MULTIPLYING)
def test_onnx_refuses(tmp_path, nodes):
    for scale in (np.inf, -np.inf, np.nan, *[0] * (nodes in DIVIDING)):
        assert f"a scale of {scale}" in refusal(onnx_model(tmp_path, nodes, scale))


def test_onnx_refuses_one_bad_channel(tmp_path):
    model = single("y = DequantizeLinear(x, s)", {"x": BYTES}, s=np.float32([1, np.nan]))
    assert "a scale of nan" in refusal(saved(model, tmp_path))


def test_a_channel_of_zeros_may_have_a_scale_of_zero(tmp_path):
    nodes = "q = QuantizeLinear(x, s) y = DequantizeLinear(q, s)"
    x = floats(1, 2, 3) * np.float32([[1], [0]])
    path = saved(single(nodes, {"x": x}, s=np.float32([0.25, 0])), tmp_path)
    assert_matches(run_model(path, [x]).outputs[0], oracle(path, [x])[0])


@pytest.mark.parametrize("target", HOST_TARGETS)
@pytest.mark.parametrize("scale", [-0.0625, 0])
def test_onnx_computes_with_a_negative_or_zero_scale(tmp_path, scale, target):
    steps = ["k = DequantizeLinear(w, s, z) g = DequantizeLinear(x, t, z)"]
    steps.append("negative = DequantizeLinear(x, s, z)")
    scales = [("negative", "t"), *[("g", "s"), ("negative", "s")] * (scale != 0)]
    results = []
    for source, to in scales:
        for node in BETWEEN:
            i = len(results)
            steps.append(f"r{i} = {node.replace('(f', f'({source}')}")
            steps.append(f"q{i} = QuantizeLinear(r{i}, {to}, z) y{i} = Flatten(q{i})")
            results.append(f"y{i}")
    steps.append("c = QLinearConv(x, t, z, w, s, z, t, z) flat = Flatten(c)")
    steps.append(f"y = Concat<axis=1>({', '.join(results)}, flat)")
    path = onnx_model(tmp_path, " ".join(steps), scale)
    (got,) = run_model(path, [BYTES], "--target", target).outputs
    assert_matches(got, oracle(path, [BYTES])[0], atol=1)


@pytest.mark.parametrize("scale", [np.inf, np.nan, -1, 0])
def test_tflite_refuses_a_scale_between_two_operators(tmp_path, scale):
    model = Model()
    g = model.main
    g.apply("DEQUANTIZE", [g.apply("QUANTIZE", [g.input(FLOAT, (4,))], Kind("int8", scale))], FLOAT)
    assert f"a scale of {scale}" in refusal(model.save(tmp_path))


@pytest.mark.parametrize("scale", [np.inf, np.nan, -1])
def test_tflite_refuses_a_scale_that_no_operator_reads(tmp_path, scale):
    model = Model()
    g, kind = model.main, Kind("int8", 0.5)
    x = g.apply("RESHAPE", [g.input(kind, (4,)), [2, 2]], Kind("int8", scale))
    g.apply("RESHAPE", [x, [4]], kind)
    assert f"a scale of {scale}" in refusal(model.save(tmp_path))


@pytest.mark.parametrize(
    ("call", "scales"),
    [
        ('qnn.quantize(cast(%x, dtype="float32"), %s, 0, out_dtype="int8")', [np.inf, np.nan, 0]),
        ("qnn.dequantize(%x, %s, 0)", [np.inf, np.nan]),
        ('qnn.requantize(%x, 1f, 0, %s, 0, out_dtype="int8")', [np.inf, np.nan, 0]),
        ("qnn.concatenate((%x, %x), (1f, %s), (0, 0), 1f, 0)", [np.inf, np.nan]),
    ],
)
def test_relay_refuses(tmp_path, call, scales):
    body = call.replace("%s", "meta[relay.Constant][0]")
    for scale in scales:
        text = f"def @main(%x: Tensor[(4), int8]) {{ {body} }}"
        path = write_dump(tmp_path, text, np.array(scale, np.float32))
        assert f"a scale of {scale}" in refusal(path)
