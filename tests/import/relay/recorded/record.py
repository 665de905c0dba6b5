"""Records what TVM prints and computes for seeded models. It needs a TVM that has Relay and LLVM.

usage: record.py [NAME...]                 rewrite NAME.relay and NAME.npz beside this script
       record.py --networks DIR [NAME...]  write a case for each network of relay.testing to DIR

Scalars have at most six digits, since the text form keeps no more.
"""

import platform
import sys
from pathlib import Path

import numpy as np
import tvm
from tvm import relay
from tvm.contrib import graph_executor
from tvm.relay import const, nn, qnn, testing
from tvm.relay.qnn.op import _make

TARGET = f"llvm -mtriple={platform.machine()}-linux-gnu"


class Model:
    def __init__(self):
        self.random = np.random.default_rng(7)
        self.inputs = {}
        self.weights = {}

    def values(self, shape, dtype="float32", low=None, high=None):
        if dtype == "float32":
            return self.random.uniform(-1 if low is None else low, high or 1, shape).astype(dtype)
        limits = np.iinfo(dtype)
        low = max(limits.min, -1000) if low is None else low
        return self.random.integers(low, high or min(limits.max + 1, 1000), shape).astype(dtype)

    def input(self, *shape, name=None, dtype="float32", **limits):
        variable = relay.var(name or f"x{len(self.inputs)}", shape=shape, dtype=dtype)
        self.inputs[variable] = self.values(shape, dtype, **limits)
        return variable

    def constant(self, *shape, **keywords):
        return const(self.values(shape, **keywords))

    def weight(self, name, *shape):
        variable = relay.var(name, shape=shape)
        self.weights[variable] = self.values(shape)
        return variable


def elementwise(m):
    x, y, positive = m.input(2, 3, 4), m.input(3, 1), m.input(2, 3, 4, low=1.1, high=3)
    i, j = m.input(3, 4, dtype="int32"), m.input(4, dtype="int32", low=1, high=9)
    halves = relay.cast(i, "float32") * const(0.5)
    p, q = relay.greater(x, y), relay.less(x, const(0.25))
    anywhere = "abs acos asin asinh atan atanh cos cosh erf exp negative sin sinh tan tanh sigmoid"
    shared = "add subtract multiply maximum minimum equal not_equal less_equal greater_equal"
    whole = "divide mod floor_divide floor_mod left_shift right_shift bitwise_and bitwise_or"
    for name in [*anywhere.split(), "sign", "copy"]:
        yield getattr(relay, name)(x)
    for name in ("acosh", "log", "log2", "log10", "sqrt", "rsqrt"):
        yield getattr(relay, name)(positive)
    for name in ("floor", "ceil", "round", "trunc"):
        yield getattr(relay, name)(halves)
    for name in ("isnan", "isinf", "isfinite"):
        yield getattr(relay, name)(relay.log(relay.round(x)))
    for name in shared.split():
        yield getattr(relay, name)(x, y)
    for name in [*whole.split(), "bitwise_xor"]:
        yield getattr(relay, name)(i, j)
    for name in ("divide", "mod", "floor_divide", "floor_mod"):
        yield getattr(relay, name)(x * const(9.0), positive)
    for name in ("logical_and", "logical_or", "logical_xor"):
        yield getattr(relay, name)(p, q)
    yield from (relay.logical_not(p), relay.bitwise_not(i), relay.power(positive, y))
    yield from (relay.clip(x, -0.5, np.inf), relay.clip(i, -100, 250), relay.where(p, x, y))
    yield from (relay.cast(halves, "int16"), relay.cast(i, "uint8"), relay.cast_like(i, x))
    yield from (nn.relu(i), nn.leaky_relu(x, 0.25), nn.leaky_relu(x, 0.1), nn.dropout(x))
    yield from (nn.prelu(x, m.constant(3)), nn.bias_add(x, m.constant(4), -1))
    yield relay.annotation.stop_fusion(x * const(1e-05) + const(1e06))
    yield relay.cast(i, "int64") * const(1 << 40, "int64")
    yield relay.cast(i, "int8") + const(3, "int8")
    yield relay.cast(x, "float16") * const(0.5, "float16")


def movement(m):
    x, y, image = m.input(2, 3, 4), m.input(2, 3, 4), m.input(1, 8, 2, 4)
    picks = m.input(2, 3, dtype="int32", low=-6, high=7)
    inside = m.input(2, 2, 4, dtype="int32", low=0, high=3)
    for shape in ((4, 0, 2), (-1, 0), (2, -2), (-3, -2), (-4, 1, -1, -2), (0, -4, -1, 3, 4)):
        yield relay.reshape(x, shape)
    yield relay.reshape_like(image, m.constant(4, 2, 5), 1, 2, 0, 2)
    yield from (nn.batch_flatten(x), relay.expand_dims(x, -1, 2), relay.expand_dims(x, 1))
    yield from (relay.squeeze(image), relay.squeeze(image, [0]))
    yield from (relay.transpose(x), relay.transpose(x, (1, -1, 0)), relay.reverse(x, 1))
    yield relay.layout_transform(image, "NCHW", "NHWC")
    yield from (relay.broadcast_to(x, (2, 2, 3, 4)), relay.broadcast_to_like(m.constant(4), x))
    yield from (relay.zeros((2,), "int8"), relay.ones((3,), "float32"), relay.zeros_like(x))
    yield from (relay.ones_like(x), relay.full(const(2.5), (2,), "int32"), relay.shape_of(x))
    yield from (relay.full_like(x, const(3.0)), relay.arange(const(1.0), const(4.0), const(0.5)))
    yield from (relay.concatenate([x, y, x], -1), relay.concatenate([x], 0), relay.stack([x, y], 2))
    yield from (relay.split(x, 2, 2)[1], *relay.split(x, [1, 3], 2))
    yield relay.strided_slice(x, [0, 1], [1, 99])
    yield relay.strided_slice(x, [1, -1, 3], [2, -9, 0], [1, -1, -2])
    yield relay.strided_slice(x, [1, 1, 0], [1, -1, 3], slice_mode="size")
    yield relay.strided_slice(x, [1], [2**63 - 1], [2], axes=[2])
    yield from (relay.slice_like(x, inside), relay.slice_like(image, x, axes=[1]))
    yield from (relay.take(x, picks), relay.take(x, picks, 2, mode="wrap"))
    yield from (relay.take(x, picks, 1, batch_dims=1), relay.gather(x, 1, inside))
    yield from (relay.tile(x, (2, 1)), relay.tile(x, (2, 1, 1, 2)), relay.repeat(x, 2, 1))
    widths = ((0, 0), (2, 1), (1, 3))
    yield from (nn.pad(x, widths, 1.5, mode) for mode in ("constant", "edge", "reflect"))
    yield nn.pad(x, ((0, 0), (-1, 1), (1, -2)))
    yield from (nn.mirror_pad(x, widths, mode) for mode in ("SYMMETRIC", "REFLECT"))
    yield from (nn.depth_to_space(image, 2, mode=mode) for mode in ("DCR", "CRD"))
    yield from (nn.space_to_depth(image, 2), nn.space_to_depth(image, 2, "NHWC"))


def reductions(m):
    x, i = m.input(2, 3, 4), m.input(3, 5, dtype="int32", low=-3, high=3)
    for reduce in (relay.sum, relay.mean, relay.max, relay.min, relay.prod, relay.argmax):
        yield from (reduce(x), reduce(x, [0, -1], keepdims=True), reduce(x, 1, exclude=True))
    yield from (relay.argmin(i, 1), relay.argmax(i, 1, select_last_index=True), relay.mean(i, 1))
    yield from (relay.all(i < const(2), 0), relay.any(i > const(1), 1))
    yield from (relay.variance(x, 1), relay.std(x, [1, 2], unbiased=True))
    image, four = m.input(2, 4, 3, 7), [m.constant(4, low=0.5, high=2) for _ in range(4)]
    yield from (nn.softmax(x), nn.softmax(image, 1), nn.log_softmax(x))
    yield nn.batch_norm(image, *four)[0]
    yield nn.batch_norm(x, *four, axis=2, epsilon=0.01, center=False, scale=False)[0]
    yield from (nn.layer_norm(x, *four[:2]), nn.layer_norm(image, *four[:2], axis=1))
    yield from (nn.instance_norm(image, *four[:2]), nn.instance_norm(x, *four[:2], axis=2))
    yield nn.group_norm(image, *four[:2], num_groups=2)
    yield from (nn.lrn(image, alpha=1e-4), nn.lrn(image, 3, 3, 1, 0.5, 0.5))
    yield nn.l2_normalize(image, 0.001, [1])


def pools(m):
    x, line, volume = m.input(1, 2, 7, 6), m.input(1, 2, 9), m.input(1, 2, 3, 4, 4)
    i = m.input(1, 2, 7, 6, dtype="int32")
    uneven = {"pool_size": (3, 2), "strides": (2, 3), "padding": (1, 0, 2, 1)}
    for pool in (nn.max_pool2d, nn.avg_pool2d):
        yield from (pool(x, (2, 2)), pool(x, **uneven), pool(i, **uneven))
        yield pool(x, (3, 3), (2, 2), padding=(1, 1), ceil_mode=True)
        yield from (pool(x, (2, 2), dilation=(2, 3)), pool(x, (2, 3), layout="NHWC"))
    for image in (x, i):
        yield nn.avg_pool2d(image, **uneven, count_include_pad=True)
        yield nn.avg_pool2d(image, (3, 3), (2, 2), padding=1, ceil_mode=1, count_include_pad=1)
        yield from (nn.global_avg_pool2d(image), nn.global_max_pool2d(image, "NHWC"))
        for size in ((1, 1), (3, 4), (7, 2), (9, 3)):
            yield from (nn.adaptive_avg_pool2d(image, size), nn.adaptive_max_pool2d(image, size))
    yield nn.avg_pool2d(x, (2, 2), (2, 2), padding=1, ceil_mode=True)
    yield from (nn.max_pool1d(line, 3, 2, padding=(1, 0)), nn.avg_pool1d(line, 2))
    yield from (nn.max_pool3d(volume, (2, 2, 2)), nn.avg_pool3d(volume, (1, 2, 3), padding=1))
    yield from (nn.adaptive_avg_pool1d(line, 4), nn.adaptive_max_pool1d(line, 3))
    yield from (nn.adaptive_avg_pool3d(volume, [2]), nn.adaptive_max_pool3d(volume, (1, 2, 3)))


def resizes(m):
    x = m.input(1, 2, 4, 5)
    yield from (nn.upsampling(x, 2, 3), nn.upsampling(x, 1.5, 2, "NHWC"))
    for method in ("nearest_neighbor", "bilinear", "bicubic"):
        yield from (nn.upsampling(x, 2, 2, method=method, align_corners=a) for a in (False, True))
    grids = "half_pixel align_corners asymmetric pytorch_half_pixel tf_half_pixel_for_nn"
    for grid in grids.split():
        for method in ("nearest_neighbor", "linear", "cubic"):
            yield relay.image.resize2d(x, (7, 3), None, "NCHW", method, grid)
    for rounding in ("round", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"):
        yield relay.image.resize2d(
            x, (8, 2), None, "NCHW", "nearest_neighbor", "asymmetric", rounding
        )
    yield relay.image.resize2d(x, (6, 6), method="cubic", cubic_alpha=-0.75, cubic_exclude=1)


def products(m):
    x, last, w = m.input(1, 4, 6, 7), m.input(1, 6, 7, 4), m.constant
    yield nn.conv2d(x, w(3, 4, 3, 2), (2, 1), (1, 0, 2, 1))
    yield nn.conv2d(x, w(6, 2, 2, 2), padding=(1, 2), dilation=(2, 3), groups=2, channels=6)
    yield nn.conv2d(x, w(8, 1, 3, 3), groups=4, channels=8, kernel_size=(3, 3))
    yield nn.conv2d(x, w(4, 2, 3, 3), groups=4, channels=8, kernel_size=(3, 3))
    yield nn.conv2d(last, w(2, 3, 4, 5), data_layout="NHWC", kernel_layout="HWIO")
    depthwise = {"groups": 4, "channels": 8, "kernel_size": (3, 2), "kernel_layout": "HWOI"}
    yield nn.conv2d(last, w(3, 2, 4, 2), data_layout="NHWC", **depthwise)
    yield nn.conv2d_transpose(x, w(4, 2, 3, 2), (2, 2), (1, 0, 0, 1), output_padding=(1, 0))
    yield nn.conv2d_transpose(x, w(4, 3, 2, 2), (2, 1), groups=2, channels=6, kernel_size=(2, 2))
    line, volume = m.input(2, 3, 8), m.input(1, 2, 3, 4, 4)
    yield from (nn.conv1d(line, w(2, 3, 3), 2, (1, 2)), nn.conv1d_transpose(line, w(3, 2, 3), (2,)))
    yield nn.conv3d(volume, w(3, 2, 2, 3, 1), padding=(1, 0, 1))
    yield nn.conv3d_transpose(volume, w(2, 1, 2, 2, 2), (1, 2, 1))
    rows, square = m.input(3, 5), m.input(2, 3, 3)
    yield from (nn.dense(rows, w(4, 5), units=4), nn.matmul(rows, w(3, 2), transpose_a=True))
    yield from (nn.batch_matmul(square, square, transpose_b=b) for b in (False, True))
    yield nn.batch_matmul(line, w(1, 3, 2), transpose_a=True, transpose_b=False)
    small = m.input(2, 9, dtype="int8")
    for dtype in ("", "int16", "int32", "int64", "float32"):
        yield nn.dense(small, w(3, 9, dtype="int8"), out_dtype=dtype)


def constants(*values):
    return [const(value) for value in values]


def quantized(m):
    x, y = m.input(4, 6, 3, dtype="int8"), m.input(6, 3, dtype="int8")
    sums, real = m.input(40, 3, dtype="int32"), m.input(8, 3)
    scales, zeros = const(np.float32([0.5, 0.031, 0.0625])), const(np.int32([3, -2, 0]))
    for rounding in ("UPWARD", "TONEAREST"):
        for arithmetic in ("int64", "float32", "float64"):
            how = {"rounding": rounding, "compute_dtype": arithmetic, "out_dtype": "int16"}
            yield qnn.requantize(sums, *constants(0.25, 1, 1.0, -5), **how)
            yield qnn.requantize(sums, scales, zeros, *constants(0.25, 2), **how)
    yield qnn.requantize(sums, *constants(0.0371, 0, 0.3, 128), out_dtype="uint8")
    yield qnn.requantize(x, *constants(0.7, 3, 0.11, 0), out_dtype="int32")
    yield qnn.requantize(x, *constants(0.5, -128, 0.5, 0), out_dtype="uint8")
    yield relay.fixed_point_multiply(sums, 1395864371, -2)
    yield qnn.quantize(relay.cast(sums, "float32"), *constants(2.0, 3), out_dtype="int16")
    yield from (qnn.quantize(real, *constants(0.004, 100), out_dtype="uint8"),)
    yield from (qnn.quantize(real, scales, zeros), qnn.dequantize(x, scales, zeros))
    yield from (qnn.dequantize(x, *constants(0.1, 200)), qnn.dequantize(sums, *constants(0.1, 0)))
    for binary in (qnn.add, qnn.subtract, qnn.mul):
        yield binary(x, y, *constants(0.05, 3, 0.031, -7, 0.09, 11))
    yield qnn.add(x, y, *constants(0.5, 1, 0.5, 1, 0.5, 1))
    yield qnn.concatenate([x, x], constants(0.1, 0.25), constants(4, -3), *constants(0.25, -3), 1)
    every = m.input(256, dtype="uint8")
    m.inputs[every] = np.arange(256, dtype="uint8")
    for name in ("tanh", "sigmoid", "erf", "exp", "abs", "hardswish"):
        yield getattr(qnn, name)(every, *constants(0.0313, 120, 0.0171, 100))
    for name in ("sqrt", "rsqrt", "log"):
        yield getattr(qnn, name)(every, *constants(0.0313, -1, 0.0171, 100))
    yield _make.leaky_relu(x, 0.2, *constants(0.05, 3, 0.04, -9))
    yield _make.softmax(x, 1, *constants(0.03, 3, 0.004, -128))
    image = m.input(1, 4, 5, 5, dtype="uint8")
    window = ((2, 2), (1, 1), (1, 1, 0, 0), (1, 1), False, False, "NCHW", "")
    yield _make.avg_pool2d(image, *constants(0.1, 9, 0.12, 4), *window)
    for dtype, zero in (("uint8", const(121)), ("int8", zeros), ("int8", const(0))):
        numbers = (const(131), zero, const(0.1), scales)
        weights = m.constant(3, 4, 3, 3, dtype=dtype)
        yield qnn.conv2d(image, weights, *numbers, (3, 3), 3, padding=(1, 1))
        yield qnn.dense(nn.batch_flatten(image), m.constant(3, 100, dtype=dtype), *numbers, 3)
    numbers = constants(5, -3, 0.1, 0.2)
    wide = relay.cast(image, "int16") * const(100, "int16")
    yield qnn.conv2d(wide, m.constant(2, 4, 1, 1, dtype="int8"), *numbers, (1, 1), 2)
    yield qnn.conv2d(image, m.constant(4, 2, 2, 2, dtype="int8"), *numbers, (2, 2), 8, groups=4)
    yield qnn.conv2d_transpose(image, m.constant(4, 2, 2, 2, dtype="int8"), *numbers, (2, 2))
    yield qnn.batch_matmul(x, x, *numbers)


def network(m):
    """A residual block, a depthwise one and joined branches, with the weights in the dump."""

    def layer(x, inputs, outputs, size, groups=1, stride=1):
        bound = (3 * groups / inputs) ** 0.5 / size
        weights = m.constant(outputs, inputs // groups, size, size, low=-bound, high=bound)
        x = nn.conv2d(x, weights, stride, size // 2, 1, groups, outputs, size)
        statistics = [m.constant(outputs, low=low) for low in (0.5, -1, -1, 0.5)]
        return nn.batch_norm(x, *statistics)[0]

    x = nn.relu(layer(m.input(1, 3, 20, 20, name="input.1"), 3, 8, 3))
    x = nn.max_pool2d(x, 3, 2, padding=1)
    x = nn.relu(x + layer(nn.relu(layer(x, 8, 8, 3)), 8, 8, 3))
    x = relay.clip(layer(x, 8, 8, 3, groups=8, stride=2), 0, 6)
    pooled = nn.avg_pool2d(x, 3, padding=1, count_include_pad=True)
    x = relay.concatenate([nn.relu(layer(x, 8, 16, 1)), pooled], 1)
    x = nn.dropout(nn.batch_flatten(nn.global_avg_pool2d(x)))
    yield nn.softmax(nn.bias_add(nn.dense(x, m.constant(10, 24)), m.constant(10)))


def quantized_network(m):
    """As TVM's TFLite frontend writes one: channels last, with a scale for each filter."""

    def finish(sums, channels, scale, zero):
        sums = nn.bias_add(sums, m.constant(channels, dtype="int32"), -1)
        scales = m.constant(channels, low=scale / 2, high=scale)
        return qnn.requantize(sums, scales, *constants(0, 0.05, zero), out_dtype="int8")

    def layer(x, zero, shape, scale, layout="HWIO", groups=1):
        numbers = constants(zero, 0, 0.05, 0.01)
        weights = m.constant(*shape, dtype="int8")
        how = {"groups": groups, "data_layout": "NHWC", "kernel_layout": layout}
        sums = qnn.conv2d(x, weights, *numbers, shape[:2], 8, padding=shape[0] // 2, **how)
        return relay.clip(finish(sums, 8, scale, -100), -100, 127)

    x = m.input(4, 12, 12, 3, name="serving_default_image:0", dtype="int8")
    x = layer(x, -1, (3, 3, 3, 8), 1.5e-4)
    branch = layer(layer(x, -100, (3, 3, 8, 1), 3e-4, "HWOI", 8), -100, (1, 1, 8, 8), 3e-4)
    x = qnn.add(x, branch, *constants(0.05, -100, 0.05, -100, 0.0713, -120))
    x = relay.cast(nn.avg_pool2d(relay.cast(x, "int32"), 4, 4, layout="NHWC"), "int8")
    weights = m.constant(10, 72, dtype="int8")
    x = qnn.dense(relay.reshape(x, (-1, 72)), weights, *constants(-120, 0, 0.0713, 0.01), 10)
    yield finish(x, 10, 8e-5, 7)


def parameters(m):
    """Weights in a file of their own, under names that the printer changes or leaves awkward."""
    x = nn.dense(m.input(2, 5, name="input:0"), m.weight("onnx::Gemm_1", 4, 5))
    x = nn.relu(nn.bias_add(x, m.weight("0.bias", 4)))
    yield nn.dense(x, m.weight("/head/dense.weight", 3, 4)) * m.weight("_param_1")


MODELS = (elementwise, movement, reductions, pools, resizes, products, quantized)
MODELS += (network, quantized_network, parameters)

NETWORKS = {
    "mlp": lambda: testing.mlp.get_workload(1),
    "resnet18": lambda: testing.resnet.get_workload(),
    "resnet50-nhwc": lambda: testing.resnet.get_workload(
        num_layers=50, image_shape=(224, 224, 3), layout="NHWC"
    ),
    "resnet3d": lambda: testing.resnet_3d.get_workload(image_shape=(3, 4, 40, 40)),
    "mobilenet": lambda: testing.mobilenet.get_workload(),
    "mobilenet-nhwc": lambda: testing.mobilenet.get_workload(
        image_shape=(224, 224, 3), layout="NHWC"
    ),
    "squeezenet1.0": lambda: testing.squeezenet.get_workload(),
    "squeezenet1.1": lambda: testing.squeezenet.get_workload(version="1.1"),
    "vgg11": lambda: testing.vgg.get_workload(1, batch_norm=True),
    "densenet121": lambda: testing.densenet.get_workload(batch_size=1),
    "inception3": lambda: testing.inception_v3.get_workload(),
    "dcgan": lambda: testing.dcgan.get_workload(1),
    "dqn": lambda: testing.dqn.get_workload(1),
    "lstm": lambda: testing.lstm.get_workload(3, 16),
    "synthetic": lambda: testing.synthetic.get_workload(),
}


def answers(module, values):
    """Without SSE4.1, TVM requantises in integers unless a call says otherwise."""
    with tvm.transform.PassContext(opt_level=2):
        library = relay.build(module, TARGET)
    runner = graph_executor.GraphModule(library["default"](tvm.cpu()))
    runner.run(**values)
    return [runner.get_output(i).numpy() for i in range(runner.get_num_outputs())]


def numbered(stem, arrays):
    return {f"{stem}_{i}": array for i, array in enumerate(arrays)}


def record(build):
    model, path = Model(), Path(__file__).with_name(build.__name__)
    results = list(build(model))
    values = model.inputs | model.weights
    body = relay.Tuple(results) if len(results) > 1 else results[0]
    module = tvm.IRModule.from_expr(relay.Function(list(values), body))
    typed = relay.transform.InferType()(module)
    path.with_suffix(".relay").write_text((module if len(results) > 1 else typed).astext() + "\n")
    outputs = answers(module, {variable.name_hint: values[variable] for variable in values})
    arrays = numbered("input", model.inputs.values()) | numbered("output", outputs)
    np.savez_compressed(path.with_suffix(".npz"), **arrays)
    if model.weights:
        weights = {variable.name_hint: value for variable, value in model.weights.items()}
        path.with_suffix(".params").write_bytes(tvm.runtime.save_param_dict(weights))


def lively(model, name, shape):
    """TVM's own initial weights give every class the same probability, which would hide faults."""
    if name.endswith(("var", "gamma")):
        return model.values(shape, low=0.7, high=1.2)
    inputs = np.prod(shape[:-1] if len(shape) == 4 and shape[0] < 8 else shape[1:])
    bound = (4 / inputs) ** 0.5 if len(shape) > 1 else 0.1
    return model.values(shape, low=-bound, high=bound)


def record_network(name, case):
    module, initial = NETWORKS[name]()
    model = Model()
    shapes = {p.name_hint: p.checked_type.concrete_shape for p in module["main"].params}
    weights = {key: lively(model, key, shapes[key]) for key in sorted(initial)}
    names = [p.name_hint for p in module["main"].params]  # the LSTM's inputs all have one name
    values = [weights[key] if key in weights else model.values(shapes[key]) for key in names]
    inputs = [value for key, value in zip(names, values, strict=True) if key not in weights]
    case.mkdir(parents=True, exist_ok=True)
    (case / "model.relay").write_text(module.astext())
    (case / "model.params").write_bytes(tvm.runtime.save_param_dict(weights))
    if name not in ("dcgan", "dqn", "lstm", "synthetic"):
        (case / "tolerance.json").write_text('{"atol": 1e-7}')  # probabilities may be small
    if name == "lstm":  # its cell is a function, which the graph executor cannot call
        run = relay.create_executor("vm", module, tvm.cpu(), TARGET).evaluate()
        outputs = [run(*values).numpy()]
    else:
        outputs = answers(module, dict(zip(names, values, strict=True)))
    for stem, array in (numbered("input", inputs) | numbered("output", outputs)).items():
        np.save(case / stem, array)


def main(words):
    if words[:1] == ["--networks"]:
        for name in words[2:] or NETWORKS:
            record_network(name, Path(words[1], name))
        return
    for build in MODELS:
        if not words or build.__name__ in words:
            record(build)


if __name__ == "__main__":
    main(sys.argv[1:])
