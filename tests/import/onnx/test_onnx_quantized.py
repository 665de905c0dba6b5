"""Models from ONNX Runtime's quantiser: the same answers, from integer arithmetic."""

import re

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

from harness import assert_matches, ingot, report_of, run_model
from onnx_models import check_nodes, floats, oracle, parse, saved

SHAPE = (1, 8, 12, 12)
FORMATS = [QuantFormat.QDQ, QuantFormat.QOperator]


def network():
    text = """network (float[1,8,12,12] x) => (float[1,10] y) {
        a = Conv<pads=[1,1,1,1]>(x, w1, b1)
        b = Relu(a)
        c = Conv<pads=[1,1,1,1], group=16>(b, w2, b2)
        d = Clip(c, zero, six)
        e = Add(b, d)
        f = MaxPool<kernel_shape=[2,2], strides=[2,2]>(e)
        g = Conv(f, w3)
        h = LeakyRelu<alpha=0.1>(g)
        i = Concat<axis=1>(f, h)
        j = AveragePool<kernel_shape=[3,3]>(i)
        k = GlobalAveragePool(j)
        l = Flatten(k)
        m = MatMul(l, w4)
        n = Sigmoid(m)
        y = Gemm<transB=1>(n, w5, b5)
    }"""
    shapes = {"w1": (16, 8, 3, 3), "w2": (16, 1, 3, 3), "w3": (8, 16, 1, 1), "w4": (24, 32)}
    shapes |= {"w5": (10, 32), "b1": (16,), "b2": (16,), "b5": (10,)}
    weights = {name: floats(*shape) / 5 for name, shape in shapes.items()}
    return parse(text, zero=np.float32(0), six=np.float32(6), **weights)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, shape):
        self.samples = ({"x": floats(*shape, seed=seed)} for seed in range(8))

    def get_next(self):
        return next(self.samples, None)


def quantized(model, folder, shape=SHAPE, **options):
    path = folder / "quantized.onnx"
    quantization.quantize_static(saved(model, folder), path, Calibration(shape), **options)
    return path


def output_step(path):
    graph = onnx.load(path).graph
    last = next(node for node in graph.node if node.output[0] == graph.output[0].name)
    scale = next(tensor for tensor in graph.initializer if tensor.name == last.input[1])
    return float(onnx.numpy_helper.to_array(scale).item())


def product_types(path):
    """The result type of each convolution and matrix product that is left to run time."""
    return re.findall(r"(\w+)\[[\d,]*\] = (?:convolution|matmul)", ingot("dump", path).stdout)


def assert_within_a_step(path, x):
    result = run_model(path, [x])
    assert_matches(result.outputs[0], oracle(path, [x])[0], atol=output_step(path))
    return result


@pytest.mark.parametrize("form", FORMATS, ids=str)
@pytest.mark.parametrize(
    ("activations", "weights", "per_channel"),
    [
        (QuantType.QInt8, QuantType.QInt8, True),
        (QuantType.QUInt8, QuantType.QInt8, False),
        (QuantType.QUInt8, QuantType.QUInt8, False),
    ],
    ids=str,
)
def test_static_quantisation(tmp_path, form, activations, weights, per_channel):
    options = {"activation_type": activations, "weight_type": weights, "per_channel": per_channel}
    path = quantized(network(), tmp_path, quant_format=form, **options)
    assert_within_a_step(path, floats(*SHAPE, seed=3))
    assert set(product_types(path)) == {"int32"}
    layers = report_of("inspect", path, "--target", "x86-avx2")["layers"]
    products = {(layer["kernel"][-3:], layer["dtype"][-4:]) for layer in layers if layer["macs"]}
    assert products == {("_i8", "int8")}


@pytest.mark.parametrize("form", FORMATS, ids=str)
def test_weights_and_activations_take_one_byte(tmp_path, form):
    path = quantized(network(), tmp_path, quant_format=form, per_channel=True)
    small = report_of("inspect", path, "--io", "int8", "--target", "c")
    large = report_of("inspect", tmp_path / "model.onnx", "--target", "c")
    assert small["arena_bytes"] < 0.4 * large["arena_bytes"]
    for layer in small["layers"]:
        assert layer["dtype"] != "float32", layer


@pytest.mark.parametrize(
    ("nodes", "weights"),
    [
        ("y = ConvTranspose<strides=[2,2]>(x, w)", (8, 4, 3, 3)),
        ("c = Conv(x, w) y = Softmax<axis=1>(c)", (5, 8, 1, 1)),
        ("c = Conv(x, w) s = Sigmoid(c) y = Mul(c, s)", (5, 8, 3, 3)),
        ("m = MatMul(x, w) t = Transpose<perm=[0,2,1,3]>(m) y = Relu(t)", (12, 7)),
        ("c = Conv(x, w) y = ReduceMean<axes=[2,3]>(c)", (5, 8, 3, 3)),
    ],
)
def test_qdq_pattern(tmp_path, nodes, weights):
    text = f"pattern (float[1,8,12,12] x) => (float[?,?,?,?] y) {{ {nodes} }}"
    kinds = ["Conv", "ConvTranspose", "MatMul", "Softmax", "Sigmoid", "Mul", "Relu", "Transpose"]
    model = parse(text, w=floats(*weights) / 4)
    path = quantized(model, tmp_path, op_types_to_quantize=[*kinds, "ReduceMean"])
    assert_within_a_step(path, floats(*SHAPE, seed=3))
    assert product_types(path) == ["int32"]


def test_fake_quantised_weights_and_a_float_bias(tmp_path):
    """Quantisation-aware training keeps float weights, and clamps before it quantises."""
    text = """trained (float[1,8,12,12] x) => (float[1,4,10,10] y) {
        xq = QuantizeLinear(x, step, zero)  xr = DequantizeLinear(xq, step, zero)
        wq = QuantizeLinear<axis=0>(w, steps, zeros)
        wr = DequantizeLinear<axis=0>(wq, steps, zeros)
        c = Conv(xr, wr, b)
        r = Clip(c, low, high)
        yq = QuantizeLinear(r, step, zero)  y = DequantizeLinear(yq, step, zero)
    }"""
    weights = {"w": floats(4, 8, 3, 3) / 8, "b": floats(4), "zeros": np.zeros(4, np.int8)}
    scalars = {"step": np.float32(0.05), "low": np.float32(-1), "high": np.float32(2)}
    steps = np.float32([0.002, 0.003, 0.004, 0.005])
    path = saved(parse(text, steps=steps, zero=np.int8(-3), **weights, **scalars), tmp_path)
    result = assert_within_a_step(path, floats(*SHAPE))
    assert product_types(path) == ["int32"]
    assert (result.outputs[0].min(), result.outputs[0].max()) == (-1, 2)
    assert "requantize{zero=-3 low=-23 high=37}" in ingot("dump", path).stdout


@pytest.mark.parametrize("weight_type", [QuantType.QInt8, QuantType.QUInt8], ids=str)
@pytest.mark.parametrize(
    ("node", "shape", "weights"),
    [
        ("MatMul(x, w)", (2, 5, 24), {"w": (24, 16)}),
        ("Conv<pads=[1,0,1,2], group=2>(x, w)", (1, 8, 6, 6), {"w": (6, 4, 3, 3)}),
        ("LSTM<hidden_size=8>(x, w, r)", (4, 1, 6), {"w": (1, 32, 6), "r": (1, 32, 8)}),
    ],
)
def test_dynamic_quantisation(tmp_path, node, shape, weights, weight_type):
    text = f"dynamic (float{list(shape)} x) => (float[] y) {{ y = {node} }}"
    model = parse(text, **{name: floats(*size) + 0.5 for name, size in weights.items()})
    path, x = tmp_path / "quantized.onnx", floats(*shape)
    # Without VNNI, the oracle's own sums saturate on signed weights of the full range.
    options = {"weight_type": weight_type, "reduce_range": weight_type == QuantType.QInt8}
    quantization.quantize_dynamic(saved(model, tmp_path), path, **options)
    assert_matches(run_model(path, [x]).outputs[0], oracle(path, [x])[0])
    assert set(product_types(path)) == {"int32"}


@pytest.mark.parametrize(
    ("node", "x_shape", "w_shape", "w_zero"),
    [
        ("y = MatMulInteger(x, w, xz, wz)", (3, 9), (9, 4), [3, 200, 128, 77]),
        ("y = MatMulInteger(x, w, xz, wz)", (2, 3, 9), (9, 4), 128),
        ("y = ConvInteger<pads=[1,1,0,2], group=2>(x, w, xz, wz)", (1, 4, 5, 5), (6, 2, 2, 3), 9),
    ],
)
def test_integer_products_are_exact(tmp_path, node, x_shape, w_shape, w_zero):
    random = np.random.default_rng(0)
    x, w = (random.integers(0, 256, shape, np.uint8) for shape in (x_shape, w_shape))
    check_nodes(tmp_path, node, {"x": x, "xz": np.array(201, np.uint8)}, w=w, wz=np.uint8(w_zero))


@pytest.mark.parametrize("padding", [0, 1])
@pytest.mark.parametrize("counts", [0, 1])
def test_a_quantized_average_may_count_its_overhang(tmp_path, padding, counts):
    window = f"kernel_shape=[3,3], strides=[2,2], pads={[padding] * 4}, ceil_mode=1"
    node = f"y = com.microsoft.QLinearAveragePool<{window}, count_include_pad={counts}>(x,s,z,t,z)"
    x = np.random.default_rng(0).integers(0, 256, (1, 2, 6, 6), np.uint8)
    weights = {"s": np.float32(0.05), "z": np.uint8(120), "t": np.float32(0.0713)}
    check_nodes(tmp_path, node, {"x": x}, 17, ["com.microsoft"], **weights)
