"""The tuned kernels at sizes that vary. Each model is built once, and meets ONNX Runtime at many."""

import numpy as np
import pytest

from onnx_models import floats, oracle, parse, saved
from varying import Build


def weights(*shape):
    return floats(*shape) / np.float32(np.sqrt(np.prod(shape) / min(shape[0], shape[-1])))


def dims(**ranges):
    return [word for name, bounds in ranges.items() for word in ("--dim", f"{name}={bounds}")]


def check(model, folder, runs, kernels, *options):
    path = saved(model, folder)
    with Build(path, *options) as build:
        assert [
            name.split("+")[0] for name in build.kernels() if "loops:" not in name[:6]
        ] == kernels
        for inputs in runs:
            build.check(inputs, oracle(path, inputs))


@pytest.mark.parametrize("threads", [1, 3])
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


@pytest.mark.parametrize("threads", [1, 2])
def test_attention_takes_any_queries_keys_and_depth(tmp_path, threads):
    model = parse(
        """attention (float[B,N,2,D] q, float[B,T,2,D] k, float[B,T,2,D] v) => (float[B,2,N,D] y) {
            a = Transpose<perm=[0,2,1,3]>(q)  b = Transpose<perm=[0,2,3,1]>(k)
            c = Transpose<perm=[0,2,1,3]>(v)
            s = MatMul(a, b)  t = Mul(s, scale)  p = Softmax(t)  y = MatMul(p, c)
        }""",
        scale=np.float32(0.2),
    )
    sizes = [(1, 1, 1, 1), (2, 1, 37, 64), (1, 4, 9, 109), (2, 5, 16, 8), (1, 13, 43, 21)]
    sizes += [(1, 1, 4500, 40), (1, 7, 4500, 3), (1, 40, 400, 32), (1, 0, 5, 8), (1, 2, 0, 8)]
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
    kernels = ["softmax_f32", "extreme_f32"]
    check(model, tmp_path, runs, kernels, *dims(N="0..3", W="0..9001"))


@pytest.mark.parametrize("threads", [1, 2])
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


@pytest.mark.parametrize("threads", [1, 2])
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
    kernels = ["convolution_f32", "convolution_f32", "depthwise_f32", *["pool_f32"] * 3]
    options = dims(B="1..2", H="1..70", W="1..200")
    check(model, tmp_path, runs, kernels, *options, "--threads", threads)
