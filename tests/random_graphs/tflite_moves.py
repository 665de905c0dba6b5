"""The moves of a quantised graph. Each takes a value and the earlier ones, and returns another."""

import numpy as np

import random_chains
from random_graphs.case import require
from tflite_builder import BOOL, FLOAT, INT32, QUANTIZED, SAME, VALID, Kind
from tflite_samples import activation, channels, convolve, probability, weights_and_bias


def first_shape(g):
    return g.pick(
        (*g.shape(g.between(0, 3)), channels(g)),
        (g.pick(1, 1, 2), *g.shape(2, 9), channels(g)),
        (1, *g.shape(2, 14), random_chains.channels(g)),
        (1, g.between(10, 24), g.between(6, 24), g.pick(1, 3, 4)),
    )


def axis_of(g, x):
    require(x.shape)
    return g.between(0, len(x.shape) - 1)


def fresh_kind(g, x, span=4.0):
    return g.kind(x.kind.dtype, span)


def source(g, kind, shape, data=None):
    """New numbers, as a weight or as an input."""
    data = g.values(shape, kind.dtype) if data is None else data
    return g.pick(g.constant(data, kind), g.input(kind, shape, data))


def partner(g, x, values, kind=None):
    """An earlier value that broadcasts with this one, or a new one that does."""

    def fits(y):
        pairs = zip(x.shape[::-1], y.shape[::-1], strict=False)
        same = y.kind == kind if kind else y.kind.dtype == x.kind.dtype
        return same and all(1 in (m, n) or m == n for m, n in pairs)

    shape = [g.pick(1, size, size) for size in x.shape][g.between(0, len(x.shape)) :]
    fresh = source(g, kind or fresh_kind(g, x), g.pick(shape, x.shape, x.shape[-1:]))
    return g.pick(fresh, g.pick(*filter(fits, [x, *values])))


# Elementwise


def arithmetic(g, x, values):
    name, y = g.pick("ADD", "ADD", "ADD", "SUB", "MUL"), partner(g, x, values)
    return g.apply(name, g.pick([x, y], [y, x]), fresh_kind(g, x, 8), **activation(g))


def rare_arithmetic(g, x, values):
    y, twin = partner(g, x, values), partner(g, x, values, x.kind)
    comparison = g.pick("LESS", "GREATER_EQUAL", "EQUAL")
    return g.pick(
        lambda: g.apply("SQUARED_DIFFERENCE", [x, y], fresh_kind(g, x, 30)),
        lambda: g.apply("PRELU", [x, y], fresh_kind(g, x)),
        lambda: g.apply(g.pick("MAXIMUM", "MINIMUM"), [x, twin]),
        lambda: g.apply("SELECT_V2", [g.apply(comparison, [x, y], BOOL), x, twin], x.kind),
    )()


def function(g, x, _):
    clamp = g.pick("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1")
    return g.pick(
        lambda: g.apply(clamp, [x], g.pick(x.kind, fresh_kind(g, x))),
        lambda: g.apply(g.pick("HARD_SWISH", "ABS", "EXP", "GELU"), [x], fresh_kind(g, x)),
        lambda: g.apply("LEAKY_RELU", [x], fresh_kind(g, x), alpha=g.pick(0.01, 0.3, 1.7, -0.4)),
        lambda: g.apply("LOGISTIC", [x], probability(x.kind.dtype)),
        lambda: g.apply("TANH", [x], probability(x.kind.dtype, signed=True)),
    )()


def convert(g, x, _):
    if g.between(0, 2) == 0:
        x = g.apply("DEQUANTIZE", [x], FLOAT)
    return g.apply("QUANTIZE", [x], g.kind(g.pick("int8", *QUANTIZED)))


def frozen(g, x, _):
    """As a weight, so that the compiler itself computes what follows."""
    return g.constant(x.data, x.kind)


# Movement


def transpose(g, x, _):
    require(x.shape)
    return g.apply("TRANSPOSE", [x, g.random.permutation(len(x.shape))])


def reshape(g, x, _):
    sizes = [g.pick(*(n for n in range(1, 9) if x.data.size % n == 0)), -1]
    return g.apply(
        "RESHAPE", [x, g.pick(sizes, [1, *sizes, 1], [1, 1, *sizes], [-1, *x.shape[-1:]])]
    )


def cut(g, x, _):
    axis = axis_of(g, x)
    begin, end, strides = [0] * len(x.shape), list(x.shape), [1] * len(x.shape)
    begin[axis], strides[axis] = g.between(0, end[axis] - 1), g.pick(1, 1, 2, -1)
    end[axis] = g.between(begin[axis] + 1, end[axis]) if strides[axis] > 0 else -end[axis] - 1
    return g.apply("STRIDED_SLICE", [x, begin, end, strides])


def split(g, x, _):
    axis = axis_of(g, x)
    require(x.shape[axis] > 1)
    sizes = [g.between(1, x.shape[axis] - 1), -1]
    return g.pick(*g.apply("SPLIT_V", [x, sizes, axis], [x.kind] * 2, numSplits=2))


def pad(g, x, _):
    amounts = np.zeros((len(x.shape), 2), int)
    for axis in (axis_of(g, x), axis_of(g, x)):
        amounts[axis] = g.random.integers(0, min(3, x.shape[axis]), 2)
    return g.pick(
        lambda: g.apply("PAD", [x, amounts]),
        lambda: g.apply("PADV2", [x, amounts, g.constant(g.values((), x.kind.dtype), x.kind)]),
        lambda: g.apply("MIRROR_PAD", [x, amounts], mode=g.between(0, 1)),
    )()


def concat(g, x, values):
    axis = axis_of(g, x)

    def rest(y):
        return y.kind, len(y.shape), y.shape[:axis], y.shape[axis + 1 :]

    fresh = source(g, x.kind, (*x.shape[:axis], g.between(1, 4), *x.shape[axis + 1 :]))
    choices = [fresh, *(y for y in [x, *values] if rest(y) == rest(x))]
    parts = [g.pick(*choices) for _ in range(g.between(1, 2))]
    parts.insert(g.between(0, len(parts)), x)
    return g.apply("CONCATENATION", parts, axis=axis)


def gather(g, x, _):
    axis, count = axis_of(g, x), g.between(1, 5)
    indices = source(g, INT32, (count,), g.random.integers(0, x.shape[axis], count))
    return g.apply("GATHER", [x, indices], axis=axis)


def blocks(g, x, _):
    return g.apply(g.pick("SPACE_TO_DEPTH", "DEPTH_TO_SPACE"), [x], blockSize=2)


def resize(g, x, _):
    size = g.pick(g.shape(2, 14), np.multiply(x.shape[1:3], 2))
    options = g.pick({}, {"alignCorners": True}, {"halfPixelCenters": True})
    return g.apply(g.pick("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"), [x, size], **options)


# Along axes


def reduce(g, x, _):
    axes = g.pick([axis_of(g, x), axis_of(g, x)], [1, 2] if len(x.shape) == 4 else [-1])
    name, kind = g.pick(
        ("MEAN", g.pick(x.kind, fresh_kind(g, x, 1))),
        ("MEAN", fresh_kind(g, x, 1)),
        ("SUM", fresh_kind(g, x, 20)),
        (g.pick("REDUCE_MAX", "REDUCE_MIN"), x.kind),
    )
    return g.apply(name, [x, axes], kind, keepDims=g.pick(True, True, False))


def rank(g, x, _):
    g.apply(g.pick("ARG_MAX", "ARG_MIN"), [x, [axis_of(g, x)]], INT32, outputType=2)
    return g.apply("TOPK_V2", [x, g.between(1, min(4, x.shape[-1]))], [x.kind, INT32])[0]


def normalize(g, x, _):
    dtype = x.kind.dtype
    require(x.shape)
    return g.pick(
        lambda: g.apply("SOFTMAX", [x], probability(dtype), beta=1.0),
        lambda: g.apply("SOFTMAX", [x], probability(dtype), beta=g.pick(0.4, 3.0)),
        lambda: g.apply("LOG_SOFTMAX", [x], Kind(dtype, 1 / 16, np.iinfo(dtype).max)),
        lambda: g.apply("L2_NORMALIZATION", [x], probability(dtype, signed=True)),
    )()


# Products and windows


def dense(g, x, _):
    require(x.shape)
    keep = g.pick(False, True) or x.data.size > 600
    depth = x.shape[-1] if keep else g.pick(x.shape[-1], x.data.size)
    weights, bias = weights_and_bias(g, x, (channels(g), depth), 0, g.pick(True, False))
    operands = [x, weights, g.pick(bias, bias, None)]
    return g.apply("FULLY_CONNECTED", operands, fresh_kind(g, x), keepNumDims=keep, **activation(g))


def product(g, x, _):
    require(len(x.shape) > 1)
    y = g.pick(x, source(g, fresh_kind(g, x), (random_chains.channels(g), x.shape[-1])))
    return g.apply("BATCH_MATMUL", [x, y], fresh_kind(g, x, 16 * x.shape[-1] ** 0.5), adjY=True)


def grouped_convolution(g, x, _):
    groups = g.pick(*(n for n in (1, 2, 3, 4) if x.shape[3] % n == 0))
    taps, options, size = random_chains.slide(g, x)
    y = convolve(g, x, taps, groups * g.pick(1, 3, 5, 8, 17), groups, **options, **activation(g))
    return random_chains.sized(y, size)


def transposed_convolution(g, x, _):
    taps, strides, padding = g.shape(2, 4), g.shape(2, 2), g.pick(SAME, VALID)
    depth = random_chains.channels(g)
    weights, bias = weights_and_bias(g, x, (depth, *taps, x.shape[3]), 0)
    size = np.subtract(x.shape[1:3], 1) * strides + (taps if padding == VALID else strides)
    options = {"padding": padding, "strideH": strides[0], "strideW": strides[1]}
    operands = [[x.shape[0], *size, depth], weights, x, bias]
    return g.apply("TRANSPOSE_CONV", operands, fresh_kind(g, x), **options, **activation(g))


def layers(g, x, _):
    """What image networks are made of."""
    plain = (random_chains.convolution, random_chains.depthwise, random_chains.pool)
    return g.pick(*plain, *plain, *random_chains.COMMON, random_chains.joined)(g, x)


ANY_SHAPE = (*[arithmetic] * 4, rare_arithmetic, function, function, convert, transpose, reshape)
ANY_SHAPE += (cut, split, pad, concat, gather, reduce, reduce, rank, normalize, dense, dense)
ANY_SHAPE += (product, frozen)
IMAGE = (*[layers] * 12, grouped_convolution, transposed_convolution, resize, blocks)


def choose(g, x):
    if x.data.size > 12000:
        return g.pick(cut, reduce)
    return g.pick(*ANY_SHAPE, *IMAGE * (len(x.shape) == 4))
