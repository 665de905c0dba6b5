"""The tuned kernels at sizes that vary. Each model is built once, and checked at many."""

import numpy as np
import pytest

from harness import assert_all_match, run_model
from onnx_models import floats, oracle, parse, saved
from tflite_builder import SAME, Model
from tflite_samples import convolve_depthwise, probability
from tflite_sizes import check_sizes, open_input
from toolchains import LEAST_X86, OTHER_FLOAT_TARGETS, use_toolchain
from varying import Build

THREADS = [3, pytest.param(1, marks=pytest.mark.slow)]


def weights(*shape):
    return floats(*shape) / np.float32(np.sqrt(np.prod(shape) / min(shape[0], shape[-1])))


def dims(**ranges):
    return [word for name, bounds in ranges.items() for word in ("--dim", f"{name}={bounds}")]


def check(model, folder, runs, kernels, *options):
    path = saved(model, folder)
    with Build(path, *options) as build:
        assert [layer["kernel"] for layer in build.report["layers"] if layer["tuned"]] == kernels
        for inputs in runs:
            build.check(inputs, oracle(path, inputs))


@pytest.mark.parametrize("threads", THREADS)
def test_products_with_weights_take_any_rows(tmp_path, threads):
    model = parse(
        """products (float[B,N,40] x, float[B,M,52] skip) => (float[B,N,52] y, float[B,N,1700] z) {
            p = MatMul(x, small)  q = Add(p, bias)  r = Add(q, skip)  y = Relu(r)
            t = MatMul(x, large)  z = Tanh(t)
        }""",
        small=weights(40, 52),
        bias=floats(52),
        large=weights(40, 1700),
    )
    sizes = [(1, n) for n in [*range(22), 153, 2000]] + [(2, 7), (0, 3)]
    runs = [[floats(b, n, 40), floats(b, n, 52)] for b, n in sizes]
    options = dims(B="0..2", N="0..2000", M="0..2000")
    check(model, tmp_path, runs, ["convolution_f32"] * 2, *options, "--threads", threads)


@pytest.mark.parametrize("threads", THREADS)
def test_attention_takes_any_queries_keys_and_depth(tmp_path, threads):
    model = parse(
        """attention (float[B,N,2,D] q, float[B,T,2,D] k, float[B,T,2,D] v) => (float[B,2,N,D] y) {
            a = Transpose<perm=[0,2,1,3]>(q)  b = Transpose<perm=[0,2,3,1]>(k)
            c = Transpose<perm=[0,2,1,3]>(v)
            s = MatMul(a, b)  t = Mul(s, scale)  p = Softmax(t)  y = MatMul(p, c)
        }""",
        scale=np.float32(0.2),
    )
    sizes = [(1, 1, 1, 1), (2, 1, 37, 64), (1, 4, 9, 109), (2, 9, 16, 8), (1, 13, 43, 21)]
    sizes += [
        (1, 1, 4500, 40),
        (1, 11, 4500, 3),
        (1, 12, 3, 9),
        (1, 40, 400, 32),
        (1, 0, 5, 8),
        (1, 2, 0, 8),
    ]
    runs = [
        [floats(b, n, 2, d), floats(b, t, 2, d), floats(b, t, 2, d, seed=1)] for b, n, t, d in sizes
    ]
    options = dims(B="1..2", N="0..40", T="0..4500", D="1..109")
    kernels = ["matmul_f32", "softmax_f32", "matmul_f32"]
    check(model, tmp_path, runs, kernels, *options, "--threads", threads)


def test_rows_take_any_length(tmp_path):
    model = parse(
        """rows (float[N,W] x) => (float[N,W] soft, float[N,W] normal, float[N,1] top) {
            soft = Softmax(x)
            mean = ReduceMean<axes=[1]>(x)  centred = Sub(x, mean)  square = Mul(centred, centred)
            variance = ReduceMean<axes=[1]>(square)  padded = Add(variance, epsilon)
            deviation = Sqrt(padded)  normal = Div(centred, deviation)
            top = ReduceMax<axes=[1]>(x)
        }""",
        epsilon=np.float32(1e-5),
    )
    runs = [[floats(3, w) - 9] for w in [*range(19), 31, 32, 33, 75, 4096, 9001]] + [[floats(0, 5)]]
    kernels = ["softmax_f32", "normalize_f32", "extreme_f32"]
    check(model, tmp_path, runs, kernels, *dims(N="0..3", W="0..9001"))


@pytest.mark.parametrize("threads", THREADS)
def test_convolutions_take_any_length(tmp_path, threads):
    model = parse(
        """voice (float[B,12,L] x) => (float[B,5,M] y) {
            a = Conv<pads=[6,6], dilations=[3]>(x, dilated, bias)  b = LeakyRelu(a)
            c = Conv<pads=[2,2], dilations=[2], group=20>(b, depthwise)
            d = Conv(c, pointwise)  e = Add(d, b)
            y = ConvTranspose<strides=[4], pads=[2,2]>(e, up)
        }""",
        dilated=weights(20, 12, 5),
        bias=floats(20),
        depthwise=floats(20, 1, 3),
        pointwise=floats(20, 20, 1) / 4,
        up=weights(20, 5, 8),
    )
    runs = [[floats(b, 12, n)] for b, n in [(1, 1), (2, 2), (1, 7), (2, 8), (1, 19), (2, 3000)]]
    kernels = ["convolution_f32", "depthwise_f32", "convolution_f32", "convolution_f32"]
    check(model, tmp_path, runs, kernels, *dims(B="1..2", L="1..3000"), "--threads", threads)


IMAGES = [(1, 1, 1), (2, 2, 5), (1, 9, 4), (2, 17, 36), (1, 3, 200), (1, 70, 53), (1, 70, 200)]


@pytest.mark.parametrize("threads", THREADS)
def test_images_take_any_size(tmp_path, threads):
    model = parse(
        """images (float[B,3,H,W] x) => (float[B,16,P,Q] y, float[B,16,1,1] mean) {
            a = Conv<auto_pad="SAME_UPPER", strides=[2,2]>(x, first)  b = Relu(a)
            c = Conv<pads=[1,1,1,1]>(b, winograd)  d = Add(c, b)
            e = Conv<auto_pad="SAME_UPPER", strides=[1,2], group=16>(d, depthwise)
            f = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>(e)
            y = AveragePool<kernel_shape=[3,3], strides=[2,2], auto_pad="SAME_UPPER">(f)
            mean = GlobalAveragePool(d)
        }""",
        first=floats(16, 3, 3, 3) / 5,
        winograd=floats(16, 16, 3, 3) / 12,
        depthwise=floats(16, 1, 3, 5) / 4,
    )
    runs = [[floats(b, 3, h, w)] for b, h, w in IMAGES]
    kernels = ["convolution_f32", "winograd_f32", "depthwise_f32", *["pool_f32"] * 3]
    options = dims(B="1..2", H="1..70", W="1..200")
    check(model, tmp_path, runs, kernels, *options, "--threads", threads)


def some_bytes(*shape, spread=40):
    return (floats(*shape) * spread).clip(-127, 127).astype(np.int8)


def byte_model(text, **weights):
    """Scales that are powers of two leave nothing to ONNX Runtime's own way of rounding."""
    scales = {"one": np.float32(1), "two": np.float32(2), "small": np.float32(2**-8)}
    return parse(
        text, domains=["com.microsoft"], zero=np.int8(0), low=np.int8(-9), **scales, **weights
    )


@pytest.mark.parametrize("threads", THREADS)
def test_bytes_take_any_size(tmp_path, threads):
    model = byte_model(
        """bytes (int8[B,5,H,W] x, int8[N,70] m) => (int8[B,20,P,Q] y, int32[N,44] z) {
            a = QLinearConv<auto_pad="SAME_UPPER", strides=[2,2]>(
                x, one, low, first, small, zero, one, low)
            b = QLinearConv<pads=[1,2,1,2], group=20>(a, one, low, depthwise, small, zero, one, low)
            c = QLinearConv(b, one, low, pointwise, small, zero, one, zero)
            y = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1], strides=[2,2]>(c)
            z = MatMulInteger(m, matrix, low)
        }""",
        first=some_bytes(20, 5, 3, 3),
        depthwise=some_bytes(20, 1, 3, 5),
        pointwise=some_bytes(20, 20, 1, 1),
        matrix=some_bytes(70, 44),
    )
    rows = [0, 1, 2, 3, 7, 14, 900]
    runs = [
        [some_bytes(b, 5, h, w), some_bytes(n, 70)]
        for (b, h, w), n in zip(IMAGES, rows, strict=True)
    ]
    kernels = ["convolution_i8", "depthwise_i8", "convolution_i8", "pool_i8", "convolution_i8"]
    options = dims(B="1..2", H="1..70", W="1..200", N="0..900")
    check(model, tmp_path, runs, kernels, *options, "--threads", threads)


@pytest.mark.parametrize("dtype", ["int8", pytest.param("uint8", marks=pytest.mark.slow)])
def test_requantised_sums_and_softmax_take_any_size(tmp_path, dtype):
    model = Model()
    g = model.main
    sizes = [(1, 1, 1, 1), (2, 3, 5, 7), (1, 9, 31, 64), (2, 2, 150, 300), (1, 4, 8, 33)]
    runs = [dict(zip("bhwn", run, strict=True)) for run in sizes]
    shapes = [("b", "h", "w", 11), ("b", "n")]
    x, logits = (open_input(g, g.kind(dtype), shape, runs[1]) for shape in shapes)
    filtered = convolve_depthwise(g, x, (2, 3), padding=SAME, strideH=1, strideW=1)
    total = g.apply("ADD", [x, filtered], g.kind(dtype))
    window = {"filterHeight": 3, "filterWidth": 2, "strideH": 2, "strideW": 2, "padding": SAME}
    g.apply("AVERAGE_POOL_2D", [total], total.kind, **window)
    g.apply("MEAN", [total, [1, 2]], g.kind(dtype), keepDims=True)
    g.apply("SOFTMAX", [logits], probability(dtype), beta=1.0)
    report = check_sizes(model.save(tmp_path), g, shapes, runs)
    kernels = [layer["kernel"] for layer in report["layers"] if layer["tuned"]]
    assert kernels == ["depthwise_i8", "add_i8", "pool_i8", "pool_i8", "softmax_i8"]


@pytest.mark.slow
@pytest.mark.parametrize("target", [*OTHER_FLOAT_TARGETS, LEAST_X86])
def test_other_instruction_sets(tmp_path, monkeypatch, target):
    use_toolchain(monkeypatch, target)
    model = byte_model(
        """mixed (float[N,24] q, float[T,24] k, int8[N,24] m, float[1,18,T] x)
            => (float[N,20] y, int32[N,20] z, float[1,18,T] w) {
            keys = Transpose(k)  s = MatMul(q, keys)  p = Softmax(s)  v = MatMul(p, k)
            y = MatMul(v, matrix)  z = MatMulInteger(m, bytes, low)
            w = Conv<pads=[1,1], group=18>(x, depthwise)
        }""",
        matrix=weights(24, 20),
        bytes=some_bytes(24, 20),
        depthwise=floats(18, 1, 3),
    )
    path = saved(model, tmp_path)
    for n, t in [(1, 77), (13, 5), (23, 150)]:
        inputs = [floats(n, 24) / 4, floats(t, 24), some_bytes(n, 24), floats(1, 18, t)]
        result = run_model(path, inputs, "--target", target, *dims(N="1..40", T="1..150"))
        assert result.report["variable_shapes"]
        assert all(layer["tuned"] for layer in result.report["layers"] if layer["macs"])
        assert_all_match(result.outputs, oracle(path, inputs))
