"""Each operator's int8 form, or its float fallback, against ONNX Runtime's float answer."""

import numpy as np
import pytest

from harness import run_model
from onnx_models import floats, oracle, parse, saved
from quantize_peers import decibels, ingot_answers, onnx_answers, saved_array

BATCH = 12
PLAIN = ("--target", "c")  # it builds soonest
WEIGHTS = {
    "w": floats(8, 4, 3, 3) / 6,
    "b": floats(8),
    "v": floats(8, 8, 1, 1) / 3,
    "depthwise": floats(8, 1, 3, 3) / 3,
    "grouped": floats(6, 4, 3, 3) / 6,
    "up": floats(8, 4, 2, 2) / 3,
    "dense": floats(5, 8) / 3,
    "wide": floats(5, 288) / 17,
    "gamma": floats(8, seed=1),
    "beta": floats(8, seed=2),
    "mean": floats(8, seed=3),
    "variance": np.abs(floats(8, seed=4)) + 0.5,
    "slopes": floats(8, 1, 1) / 2,
    "picture": floats(BATCH, 8, 6, 6),
    "row": floats(6),
    "half": np.float32(0.5),
    "six": np.float32(6),
    "zero": np.float32(0),
    "lowest": np.float32(-np.inf),
    "twice": np.float32([1, 1, 2, 2]),
    "pads": np.int64([0, 0, 1, 2, 0, 0, 2, 1]),
    "tokens": np.int64([BATCH, 8, 36]),
}
NORM = "gamma, beta, mean, variance"

# What follows `c = Conv(x)`, and the operators that must stay float.
CASES = {
    "batch-norm": (f"n = BatchNormalization(c, {NORM}) y = Clip(n, zero, six)", []),
    "lone-batch-norm": (f"r = Relu(c) n = BatchNormalization(r, {NORM}) y = Relu(n)", []),
    "depthwise": ("y = Conv<group=8, pads=[1,1,1,1], strides=[2,2]>(c, depthwise)", []),
    "grouped": ("y = Conv<group=2, dilations=[2,2]>(c, grouped)", []),
    "transposed": ("y = ConvTranspose<strides=[2,2]>(c, up)", []),
    "flatten": ("f = Flatten(c) y = Gemm<transB=1>(f, wide)", []),
    "residual": ("d = Conv(c, v) s = Add(c, d) y = Relu(s)", []),
    "difference": ("d = Conv(c, v) e = Sub(c, d) y = Sub(picture, e)", []),
    "concat": ("d = Conv(c, v) r = Relu(d) j = Concat<axis=1>(c, r, picture) y = Relu(j)", []),
    "squeeze-and-excite": (
        "h = HardSwish(c) m = GlobalAveragePool(h) d = Conv(m, v) g = HardSigmoid(d) y = Mul(g, h)",
        [],
    ),
    "tables": ("s = Sigmoid(c) m = Mul(c, s) d = Conv(m, v) l = LeakyRelu(d) y = Tanh(l)", []),
    "prelu": ("y = PRelu(c, slopes)", []),
    "maximum": ("d = Conv(c, v) y = Max(c, d)", []),
    "pools": (
        "p = MaxPool<kernel_shape=[2,2]>(c) r = Relu(p) "
        "y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(r)",
        [],
    ),
    "counted-padding": (
        "y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1], count_include_pad=1>(c)",
        [],
    ),
    "pad": ("p = Pad(c, pads, half) y = Conv(p, v)", []),
    "resize": ('n = Resize(c, , twice) y = Resize<mode="linear">(n, , twice)', []),
    "softmax": ("y = Softmax<axis=1>(c)", []),
    "softmax-in-concat": ("s = Softmax<axis=1>(c) y = Concat<axis=1>(s, c)", []),
    "log-softmax": ("y = LogSoftmax<axis=1>(c)", ["LogSoftmax"]),
    "layer-norm": ("n = LayerNormalization(c, row) y = Conv(n, v)", ["LayerNormalization"]),
    "attention": (
        "t = Reshape(c, tokens) u = Transpose<perm=[0,2,1]>(t) y = MatMul(t, u)",
        ["MatMul"],
    ),
    "root-mean-square": (
        "s = Mul(c, c) m = ReduceMean<axes=[1]>(s) r = Sqrt(m) y = Div(c, r)",
        ["Mul", "ReduceMean", "Sqrt", "Div"],
    ),
    "infinite-padding": (
        "p = Pad(c, pads, lowest) e = Exp(p) y = ReduceMin<axes=[1]>(e)",
        ["Exp", "ReduceMin"],
    ),
}


def model_of(folder, nodes, **changed):
    text = f"""case (float[{BATCH},4,6,6] x) => (float[?] y) {{
        c = Conv<pads=[1,1,1,1]>(x, w, b)
        {nodes}
    }}"""
    model = parse(text, **{**WEIGHTS, **changed})
    model.graph.output[0].type.tensor_type.ClearField("shape")
    return saved(model, folder)


def measure(path, folder):
    """The report, and the signal-to-noise ratio of the output on the calibration data itself."""
    x = floats(BATCH, 4, 6, 6)
    result = run_model(path, [x], "--quantize", saved_array(folder, "x", x), "--target", "c")
    return result.report, decibels(result.outputs[0], oracle(path, [x])[0])


@pytest.mark.parametrize("name", CASES)
def test_an_operator_stays_close_to_float(name, tmp_path):
    nodes, stay_float = CASES[name]
    report, ratio = measure(model_of(tmp_path, nodes), tmp_path)
    assert [entry["op"] for entry in report["quantization"]["float"]] == stay_float
    assert ratio > 28
    if not stay_float:
        assert [layer["dtype"] for layer in report["layers"]].count("float32") == 1


def test_pruned_dead_and_lopsided_channels(tmp_path):
    weights = WEIGHTS["w"] * np.float32([0, 1e-12, 1e-30, 1, 1, 1, 1, 1]).reshape(8, 1, 1, 1)
    bias = WEIGHTS["b"] * np.float32([1, 1, 0, 0, 1, 1, 1, 1])
    path = model_of(tmp_path, "r = Relu(c) y = Conv(r, v)", w=weights, b=bias)
    assert measure(path, tmp_path)[1] > 30


def test_sums_far_below_a_tiny_range_do_not_wrap(tmp_path):
    weights = WEIGHTS["w"] * np.float32([1e-7] + [1e3] * 7).reshape(8, 1, 1, 1)
    path = model_of(tmp_path, "y = Relu(c)", w=weights, b=np.float32([0] + [-1e4] * 7))
    assert measure(path, tmp_path)[1] > 30


def test_arg_max_reads_the_stored_values(tmp_path):
    text = """best (float[1,8] x) => (int64[1] y) {
        scores = Gemm<transB=1>(x, dense)
        y = ArgMax<axis=1, keepdims=0>(scores)
    }"""
    path, samples = saved(parse(text, dense=WEIGHTS["dense"]), tmp_path), [floats(100, 8)]
    report, got = ingot_answers(path, tmp_path, samples, samples, "--io", "int8", *PLAIN)
    assert all(layer["dtype"] != "float32" for layer in report["layers"])
    assert np.mean(got[0] == onnx_answers(path, samples)[0]) >= 0.95


@pytest.mark.parametrize("io", [(), ("--io", "int8")])
def test_an_input_is_normalised_in_float_unless_it_arrives_as_int8(io, tmp_path):
    text = """scaled (float[1,8] x) => (float[1,5] y) {
        centred = Sub(x, mean)
        unit = Div(centred, variance)
        y = Gemm<transB=1>(unit, dense)
    }"""
    path, samples = saved(parse(text, **WEIGHTS), tmp_path), [floats(50, 8)]
    report, (got,) = ingot_answers(path, tmp_path, samples, samples, *io, *PLAIN)
    assert [entry["op"] for entry in report["quantization"]["float"]] == (
        [] if io else ["Sub", "Div"]
    )
    output = report["outputs"][0]
    got = output.get("scale", 1) * (got.astype(np.float32) - output.get("zero_point", 0))
    assert decibels(got, onnx_answers(path, samples)[0]) > 33
