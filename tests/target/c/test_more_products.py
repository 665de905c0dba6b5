"""Products of two activations, 3-D convolutions, and convolutions with run-time weights."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from harness import assert_all_match, assert_matches, report_of, run_model
from onnx_models import floats, oracle, parse, saved
from tflite_builder import Model, check_model
from toolchains import INTEGER_TARGETS, VECTOR_TARGETS, use_toolchain
from varying import Build

SLOW_LOOPS = {"loops:matmul", "loops:convolution"}
EVERY_TARGET = [
    pytest.param(target, marks=[] if target == "x86-avx2" else [pytest.mark.slow])
    for target in VECTOR_TARGETS + INTEGER_TARGETS
]


class Products:
    """A model of independent nodes."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        self.nodes, self.inputs, self.constants, self.results = [], {}, {}, []

    def bytes(self, dtype, *shape):
        """A third are at the limits, where a narrow sum would saturate."""
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return self.random.integers(low - 64, high + 64, shape).clip(low, high).astype(dtype)

    def input(self, value):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = np.asarray(value)
        return name

    def constant(self, value):
        name = f"c{len(self.constants)}"
        self.constants[name] = np.asarray(value)
        return name

    def apply(self, operator, *operands, **attributes):
        name = f"y{len(self.nodes)}"
        names = [x if isinstance(x, str) else self.constant(x) for x in operands]
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        self.results = [other for other in self.results if other not in names] + [name]
        return name

    def model(self):
        element = helper.np_dtype_to_tensor_dtype
        graph = helper.make_graph(
            self.nodes,
            "products",
            [
                helper.make_tensor_value_info(n, element(x.dtype), x.shape)
                for n, x in self.inputs.items()
            ],
            [onnx.ValueInfoProto(name=name) for name in self.results],
            [numpy_helper.from_array(x, name) for name, x in self.constants.items()],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)

    def check(self, folder, target, monkeypatch, answers=None):
        """Gives the kernels. ONNX Runtime answers, unless `answers` does."""
        use_toolchain(monkeypatch, target)
        path, inputs = saved(self.model(), folder), list(self.inputs.values())
        result = run_model(path, inputs, "--target", target)
        assert_all_match(result.outputs, answers or oracle(path, inputs))
        kernels = [layer["kernel"] for layer in result.report["layers"]]
        assert not SLOW_LOOPS & set(kernels)
        return kernels

    def exact_answers(self):
        """ONNX Runtime's 8-bit sums saturate on AVX2."""
        return ReferenceEvaluator(self.model()).run(None, self.inputs)


@pytest.mark.parametrize("target", EVERY_TARGET)
def test_products_of_two_tensors_of_bytes(target, tmp_path, monkeypatch):
    p = Products()
    u8, i8, step = np.uint8, np.int8, np.float32(1 / 64)
    left, right = p.input(p.bytes(u8, 2, 3, 13, 37)), p.input(p.bytes(u8, 3, 37, 43))
    p.apply("MatMulInteger", left, right, u8(7), u8(250))
    left, right = p.input(p.bytes(i8, 1, 70)), p.input(p.bytes(i8, 70, 5))
    p.apply("MatMulInteger", left, right, p.input(i8(-9)), p.input(i8(100)))
    # Attention's scores, with the heads where the projections left them.
    queries = p.apply("Transpose", p.input(p.bytes(i8, 9, 2, 18)), perm=[1, 0, 2])
    keys = p.apply("Transpose", p.input(p.bytes(u8, 50, 2, 18)), perm=[1, 2, 0])
    p.apply("QLinearMatMul", queries, step, i8(-3), keys, step, u8(121), np.float32(0.3), i8(5))
    # Powers of two keep the oracle's floats exact.
    scales = np.float32(2.0 ** p.random.integers(-8, -5, 35))
    left, right = p.input(p.bytes(i8, 7, 16)), p.input(p.bytes(i8, 16, 35))
    p.apply(
        "QLinearMatMul", left, step, i8(1), right, scales, np.zeros(35, i8), np.float32(0.25), i8(0)
    )
    reals = [p.apply("DequantizeLinear", x, step, i8(4)) for x in (left, right)]
    p.apply("QuantizeLinear", p.apply("MatMul", *reals), np.float32(0.25), u8(130))
    kernels = p.check(tmp_path, target, monkeypatch, p.exact_answers())
    assert kernels.count("matmul_i8") == 6
    assert "matmul_f32" not in kernels


@pytest.mark.parametrize("target", EVERY_TARGET)
def test_tflite_products_of_two_activations(target, tmp_path, monkeypatch):
    use_toolchain(monkeypatch, target)
    model = Model()
    g = model.main
    x, y = (g.input(g.kind("int8"), shape) for shape in [(2, 3, 11, 21), (3, 35, 21)])
    scores = g.apply("BATCH_MATMUL", [x, y], g.kind("int8", 100), adjY=True)
    g.returns(scores, g.apply("BATCH_MATMUL", [scores, x], g.kind("int8", 2000), adjX=True))
    kernels = [layer["kernel"] for layer in check_model(model, tmp_path, [target])["layers"]]
    assert kernels.count("matmul_i8") == 2


@pytest.mark.parametrize("target", EVERY_TARGET)
def test_convolutions_in_three_dimensions(target, tmp_path, monkeypatch):
    p = Products()
    awkward = {"strides": [2, 1, 2], "dilations": [2, 1, 1], "pads": [2, 0, 1, 1, 1, 0]}
    x = p.input(floats(2, 6, 7, 5, 6))
    p.apply("Relu", p.apply("Conv", x, floats(10, 3, 3, 2, 3), floats(10), group=2, **awkward))
    p.apply("Conv", x, floats(6, 1, 3, 3, 3), floats(6), group=6, **awkward)
    p.apply("ConvTranspose", x, floats(6, 4, 2, 2, 2), strides=[2, 2, 2])
    p.apply("Conv", x, p.input(floats(5, 6, 2, 1, 3)))
    # Too large to stack its planes.
    p.apply("Conv", p.input(floats(1, 16, 8, 32, 32)), floats(3, 16, 3, 1, 2), pads=[1, 0, 0] * 2)
    kernels = p.check(tmp_path, target, monkeypatch)
    assert kernels.count("convolution_f32") == 5
    assert kernels.count("depthwise_f32") == 3


@pytest.mark.parametrize("target", EVERY_TARGET)
def test_convolutions_of_bytes(target, tmp_path, monkeypatch):
    p = Products()
    window = {"strides": [2, 1, 1], "pads": [1, 1, 0, 2, 0, 1]}
    x, zero = p.input(p.bytes(np.uint8, 2, 4, 5, 4, 6)), np.uint8(77)
    p.apply("ConvInteger", x, p.bytes(np.int8, 10, 2, 3, 2, 2), zero, group=2, **window)
    p.apply("ConvInteger", x, p.bytes(np.int8, 4, 1, 2, 1, 3), zero, group=4, **window)
    image, weights = p.input(p.bytes(np.uint8, 1, 3, 6, 7)), p.input(p.bytes(np.uint8, 9, 3, 3, 2))
    p.apply("ConvInteger", image, weights, zero, np.uint8(140), pads=[1, 0, 1, 1])
    kernels = p.check(tmp_path, target, monkeypatch, p.exact_answers())
    assert {"convolution_i8", "depthwise_i8", "matmul_i8"} <= set(kernels)


@pytest.mark.parametrize("target", EVERY_TARGET)
def test_weights_that_are_computed(target, tmp_path, monkeypatch):
    p = Products()
    x = p.input(floats(2, 6, 9, 8))
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 2, 0, 1]}
    grouped = p.apply("Conv", x, p.input(floats(70, 3, 3, 2)), floats(70), group=2, **window)
    p.apply("Relu", grouped)
    p.apply("ConvTranspose", x, p.input(floats(6, 5, 4, 4)), strides=[2, 2], pads=[1] * 4)
    p.apply("Conv", p.input(floats(1, 4, 21)), p.input(floats(7, 4, 5)), p.input(floats(7)))
    # As a tracker correlates an image with a template.
    p.apply("Conv", p.input(floats(2, 19, 7, 9)), p.input(floats(19, 1, 3, 2)), group=19, **window)
    p.apply("Conv", p.input(floats(1, 5, 23)), p.input(floats(5, 1, 4)), group=5, pads=[3, 0])
    kernels = p.check(tmp_path, target, monkeypatch)
    assert kernels.count("computed_weights_f32") == 3
    assert kernels.count("computed_depthwise_f32") == 2


def test_a_budget_is_not_spent_on_copies_of_planes(tmp_path):
    p = Products()
    p.apply("Conv", p.input(floats(1, 1, 8, 16, 16)), floats(1, 1, 7, 3, 3), pads=[3, 1, 1] * 2)
    edges = 2 * 4 * 8 * 16 * 16
    report = report_of("inspect", saved(p.model(), tmp_path), "--target=x86-avx2", "--ram", edges)
    assert report["arena_bytes"] <= edges


def test_sizes_that_vary_with_threads(tmp_path):
    text = """varying (uint8[2,m,k] a, uint8[2,k,n] b, float[batch,4,d,h,w] x, float[8,4,1,3,3] v)
        => (int32 sums, float deep, float computed) {
            sums = MatMulInteger(a, b, left_zero, right_zero)
            deep = Conv<pads=[1,1,1,1,1,1], strides=[2,1,1]>(x, weights)
            computed = Conv<pads=[0,1,1,0,1,1]>(x, v)
        }"""
    zeros = {"left_zero": np.uint8(3), "right_zero": np.uint8(200)}
    model = parse(text, weights=floats(12, 4, 3, 3, 3), **zeros)
    path, p = saved(model, tmp_path), Products()
    bounds = {"batch": 2, **dict.fromkeys("mkn", 150), **dict.fromkeys("dhw", 15)}
    options = [f"--dim={name}=1..{bound}" for name, bound in bounds.items()]
    with Build(path, *options, "--threads", 3, "--target", "x86-avx2") as build:
        assert not SLOW_LOOPS & set(build.kernels())
        assert build.kernels().count("matmul_i8") == 1
        for m, k, n, image in [
            (1, 1, 1, (1, 4, 1, 1, 1)),
            (150, 149, 131, (2, 4, 14, 15, 13)),
            (5, 64, 48, (1, 4, 3, 2, 9)),
        ]:
            a, b = p.bytes(np.uint8, 2, m, k), p.bytes(np.uint8, 2, k, n)
            inputs = [a, b, floats(*image), floats(8, 4, 1, 3, 3)]
            sums, *reals = build(*inputs)
            assert_matches(sums, (np.int32(a) - 3) @ (np.int32(b) - 200))
            assert_all_match(reals, oracle(path, inputs)[1:])
