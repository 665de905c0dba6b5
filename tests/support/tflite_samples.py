"""Random uses of TensorFlow Lite's operators. Each function adds independent ones to a graph."""

import numpy as np

from tflite_builder import BOOL, FLOAT, INT32, INT64, QUANTIZED, SAME, VALID, Kind

SAMPLES = {}
EVERY_TYPE = ("float32", *QUANTIZED)


def sample_of(*dtypes, times=1):
    """Registers a function, to be called `times` over for a model of each of these types."""

    def register(function):
        SAMPLES.update({f"{function.__name__}-{t}": (function, t, times) for t in dtypes})
        return function

    return register


def channels(g):
    return g.pick(1, 2, 3, 4, 5, 7, 8, 13, 16, 24, 33, 64, 67, 80)


def activation(g):
    return {"fusedActivationFunction": g.pick(0, 0, 1, 2, 3)}


def some_input(g, dtype, shape):
    return g.input(g.kind(dtype), shape)


def weights_and_bias(g, x, shape, axis, per_channel=True):
    """Weights that keep a result about as large as its input."""
    count, dtype = shape[axis], x.kind.dtype
    size = 1 / np.sqrt(np.prod(shape) / count)
    if dtype == "float32":
        weights = g.constant(g.values(shape, dtype) * size, FLOAT)
        return weights, g.constant(g.values(count, dtype), FLOAT)
    scales = size / 100 * g.random.uniform(0.5, 1.5, count if per_channel else 1)
    if dtype == "uint8":
        kind = Kind("uint8", scales[:1], g.pick(128, g.between(100, 160)))
        data = g.values(shape, "uint8")
    else:
        kind, data = Kind("int8", scales, axis=axis), g.random.integers(-127, 128, shape)
    bias_scales = x.kind.scale * kind.scale
    bias_kind = Kind("int64" if dtype == "int16" else "int32", bias_scales)
    return g.constant(data, kind), g.constant(g.values(count, "float32") / bias_scales, bias_kind)


def window(g):
    """The taps, the options and an image size that they fit."""
    taps = g.pick((1, 1), (3, 3), (3, 3), (5, 5), g.shape(2, 4))
    strides = g.pick((1, 1), (2, 2), g.shape(2, 3))
    dilations = g.pick((1, 1), (1, 1), g.shape(2, 3))
    padding = g.pick(SAME, VALID)
    reach = (np.array(taps) - 1) * dilations + 1 if padding == VALID else (1, 1)
    options = {"padding": padding, "strideH": strides[0], "strideW": strides[1]}
    options |= {"dilationHFactor": dilations[0], "dilationWFactor": dilations[1]}
    return taps, options | activation(g), [int(least) + g.between(0, 10) for least in reach]


def convolve(g, x, taps, outputs, groups=1, **options):
    shape = (outputs, *taps, x.shape[3] // groups)
    operands = weights_and_bias(g, x, shape, 0, g.pick(True, True, False))
    result = g.apply("CONV_2D", [x, *operands], g.kind(x.kind.dtype), **options)
    result.shape = (*x.shape[:3], outputs)
    return result


def convolve_depthwise(g, x, taps, multiplier=1, **options):
    operands = weights_and_bias(g, x, (1, *taps, x.shape[3] * multiplier), 3)
    kind = g.kind(x.kind.dtype)
    result = g.apply(
        "DEPTHWISE_CONV_2D", [x, *operands], kind, depthMultiplier=multiplier, **options
    )
    result.shape = (*x.shape[:3], x.shape[3] * multiplier)
    return result


@sample_of(*EVERY_TYPE, times=10)
def convolution(g, dtype):
    taps, options, size = window(g)
    groups = g.pick(1, 1, 1, 2, 3)
    x = some_input(g, dtype, (g.pick(1, 1, 2), *size, channels(g) * groups))
    convolve(g, x, taps, channels(g) * groups, groups, **options)


@sample_of(*EVERY_TYPE, times=10)
def depthwise(g, dtype):
    taps, options, size = window(g)
    x = some_input(g, dtype, (g.pick(1, 1, 2), *size, channels(g)))
    convolve_depthwise(g, x, taps, g.pick(1, 1, 1, 2, 3, 8), **options)


@sample_of(*EVERY_TYPE, times=5)
def transposed_convolution(g, dtype):
    taps, strides, padding = g.shape(2, 4), g.shape(2, 3), g.pick(SAME, VALID)
    x = some_input(g, dtype, (g.between(1, 2), *g.shape(2), g.between(1, 9)))
    outputs = g.between(1, 9)
    weights, bias = weights_and_bias(g, x, (outputs, *taps, x.shape[3]), 0)
    size = [
        (count - 1) * stride + (tap if padding == VALID else 1) + g.between(0, stride - 1)
        for count, stride, tap in zip(x.shape[1:3], strides, taps, strict=True)
    ]
    inputs = [[x.shape[0], *size, outputs], weights, x, *g.pick([bias], [])]
    options = {"padding": padding, "strideH": strides[0], "strideW": strides[1]}
    g.apply("TRANSPOSE_CONV", inputs, g.kind(dtype), **options, **activation(g))


@sample_of("float32", times=2)
def volume_convolution(g, dtype):
    taps, strides = g.shape(3, 3), g.shape(3, 2)
    options = dict(zip(("strideD", "strideH", "strideW"), strides, strict=True))
    x = some_input(g, dtype, (1, 5, 6, 7, 3))
    operands = weights_and_bias(g, x, (*taps, 3, 4), 4)
    g.apply("CONV_3D", [x, *operands], padding=g.pick(SAME, VALID), dilationHFactor=2, **options)
    shape = [1, *(np.array(x.shape[1:4]) * strides), 2]
    operands = weights_and_bias(g, x, (*taps, 2, 3), 3)
    g.apply("CONV_3D_TRANSPOSE", [shape, operands[0], x, operands[1]], FLOAT, **options)


@sample_of(*EVERY_TYPE, times=8)
def fully_connected(g, dtype):
    x = some_input(g, dtype, (*g.shape(g.between(1, 3), 3), g.pick(channels(g), 130)))
    weights, bias = weights_and_bias(g, x, (channels(g), x.shape[-1]), 0, g.pick(True, False))
    inputs, keep = [x, weights, g.pick(bias, bias, None)], g.pick(False, True)
    g.apply("FULLY_CONNECTED", inputs, g.kind(dtype), keepNumDims=keep, **activation(g))


@sample_of("int16", times=3)
def narrow_sums(g, dtype):
    x = some_input(g, dtype, (1, 4, 4, 9))
    weights, _ = weights_and_bias(g, x, (6, 1, 1, 9), 0)
    bias = g.constant(g.values(6, "int16"), Kind("int32", x.kind.scale * weights.kind.scale))
    g.apply("CONV_2D", [x, weights, bias], g.kind(dtype), strideH=1, strideW=1, quantizedBiasType=2)


@sample_of("int8", times=2)
def four_bit_weights(g, dtype):
    x = some_input(g, dtype, (3, 10))
    weights = g.constant(g.values(35, "uint8"), Kind("int4", 0.04), shape=(7, 10))
    g.apply("FULLY_CONNECTED", [x, weights, None], g.kind(dtype))


@sample_of("float32", "int8", "int16", times=5)
def batch_matmul(g, dtype):
    rows, depth, columns = g.between(1, 9), channels(g), channels(g)
    flip_x, flip_y = g.pick(False, True), g.pick(False, True)
    batches = g.pick(((), ()), ((2,), (2,)), ((3, 1), (2,)), ((2, 3), ()))
    x = some_input(g, dtype, (*batches[0], *((rows, depth)[:: -1 if flip_x else 1])))
    shape = (*batches[1], *((depth, columns)[:: -1 if flip_y else 1]))
    kind = g.kind(dtype)
    y = g.input(kind, shape) if g.pick(0, 1) else g.constant(g.values(shape, dtype), kind)
    g.apply("BATCH_MATMUL", [x, y], g.kind(dtype, 16 * depth**0.5), adjX=flip_x, adjY=flip_y)


@sample_of(*EVERY_TYPE, times=4)
def pools(g, dtype):
    for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D", *["L2_POOL_2D"] * (dtype == "float32")):
        taps, options, size = window(g)
        del options["dilationHFactor"], options["dilationWFactor"]
        x = some_input(g, dtype, (g.between(1, 2), *size, channels(g)))
        g.apply(name, [x], filterHeight=taps[0], filterWidth=taps[1], **options)


@sample_of("float32", "int8", "uint8", times=2)
def residual_block(g, dtype):
    """Padding, an inverted bottleneck with a squeeze-and-excite gate, a sum and a classifier."""
    unit = {"strideH": 1, "strideW": 1}
    x = some_input(g, dtype, (1, g.between(3, 9), g.between(3, 9), channels(g)))
    wide = convolve(g, x, (1, 1), channels(g), **unit, **activation(g))
    padded = g.apply("PAD", [wide, [[0, 0], [1, 1], [2, 0], [0, 0]]])
    padded.shape = wide.shape
    wide = convolve_depthwise(g, padded, (3, 3), padding=VALID, **unit, **activation(g))
    mean = g.apply("MEAN", [wide, [1, 2]], g.kind(dtype), keepDims=True)
    gate = g.apply("LOGISTIC", [mean], probability(dtype))
    gated = g.apply("MUL", [wide, gate], g.kind(dtype), wide.shape)
    branch = convolve(g, gated, (3, 3), x.shape[3], **unit)
    total = g.apply("ADD", g.pick([x, branch], [branch, x]), g.kind(dtype), **activation(g))
    operands = weights_and_bias(g, total, (10, int(np.prod(x.shape))), 0, False)
    logits = g.apply("FULLY_CONNECTED", [total, *operands], g.kind(dtype))
    g.apply("SOFTMAX", [logits], probability(dtype), beta=1.0)
    g.table.outputs.append(total.index)


def dilated_by_blocks(g, dtype, sequence):
    """The converter's form of a dilated convolution. Returns its multiply-accumulates."""
    count = 1 if sequence else 2
    blocks, taps = np.array(g.shape(count, 3)) + 1, np.array(g.shape(count, 3))
    size = blocks * (taps - 1) + g.shape(count, 9)
    before = np.array(g.shape(count, 3)) - 1
    after = -(size + before) % blocks
    x = some_input(g, dtype, (g.between(1, 2), *size, 5))
    image = g.apply("SPACE_TO_BATCH_ND", [x, blocks, np.stack([before, after], 1)])
    axis = g.pick(1, 2)
    if sequence:
        image = g.apply("EXPAND_DIMS", [image, axis])
    image.shape = (1, 1, 1, 5)
    image_taps = np.insert(taps, axis - 1, 1) if sequence else taps
    options = {"strideH": 1, "strideW": 1, "padding": VALID}
    depthwise = g.pick(False, True)
    if depthwise:
        result = convolve_depthwise(g, image, image_taps, **options)
    else:
        result = convolve(g, image, image_taps, 5, **options)
    if sequence:
        result = g.apply("SQUEEZE", [result], squeezeDims=[axis])
    g.apply("BATCH_TO_SPACE_ND", [result, blocks, np.stack([0 * after, after], 1)])
    outputs = x.shape[0] * np.prod(size + before - blocks * (taps - 1)) * 5
    return outputs * np.prod(taps) * (1 if depthwise else 5)


def broadcast_pair(g, dtype):
    shape = (*g.shape(g.between(0, 3)), channels(g))
    shapes = [tuple(g.pick(size, size, 1) for size in shape)[g.pick(0, 0, 1) :] for _ in range(2)]
    shapes = g.pick([shape, shape], shapes, [shape, shapes[1]], [shapes[0], shape])
    return [some_input(g, dtype, one) for one in shapes]


@sample_of(*EVERY_TYPE, "int32", times=4)
def arithmetic(g, dtype):
    for name in ("ADD", "SUB", "MUL"):
        g.apply(name, broadcast_pair(g, dtype), g.kind(dtype, 8), **activation(g))
    x = some_input(g, dtype, (3, 4, channels(g)))
    constant = g.constant(g.values(x.shape[2:], dtype), g.kind(dtype))
    g.apply(g.pick("ADD", "SUB", "MUL"), g.pick([x, constant], [constant, x]), g.kind(dtype, 8))
    if dtype not in ("uint8", "int16"):
        g.apply("SQUARED_DIFFERENCE", broadcast_pair(g, dtype), g.kind(dtype, 30))
    kind = g.kind(dtype)
    g.apply(g.pick("MAXIMUM", "MINIMUM"), [g.input(kind, (4, 1, 9)), g.input(kind, (5, 9))])


@sample_of("int16", times=3)
def power_of_two_sums(g, dtype):
    kinds = [Kind(dtype, 2.0**-12), Kind(dtype, 2.0 ** -g.between(12, 15))]
    for name in ("ADD", "SUB"):
        g.apply(name, [g.input(kind, (99,)) for kind in g.pick(kinds, kinds[::-1])], kinds[0])


def nonzero_input(g, dtype, shape, least=1):
    kind, data = g.kind(dtype), g.values(shape, dtype)
    tiny = abs(data.astype(float) - kind.zero) < least
    return g.input(kind, shape, np.where(tiny, kind.zero + least, data))


@sample_of("float32", "uint8", "int32", times=2)
def division(g, dtype):
    for name in ["DIV"] if dtype == "uint8" else ["DIV", "FLOOR_DIV", "FLOOR_MOD"]:
        # For a quantised dividend near 0 the reference shifts by 32 or more, which is undefined.
        dividend = nonzero_input(g, dtype, (20, 50), 16 if dtype == "uint8" else 0)
        g.apply(name, [dividend, nonzero_input(g, dtype, g.pick((20, 50), (50,)))], g.kind(dtype))


@sample_of("float32", "int8", "uint8", "int32", "int64")
def comparisons(g, dtype):
    for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
        g.apply(name, [some_input(g, dtype, (40, 1)), some_input(g, dtype, (40,))], BOOL)
    kind = g.kind(dtype)
    a, b = g.input(kind, (4, 3, 4)), g.input(kind, (4, 3, 4))
    g.apply("SELECT", [g.input(BOOL, (4,)), a, b], kind)
    g.apply("SELECT_V2", [g.input(BOOL, (4,)), a, g.input(kind, (3, 1))], kind)


@sample_of("bool")
def logic(g, dtype):
    for name in ("LOGICAL_AND", "LOGICAL_OR"):
        g.apply(name, broadcast_pair(g, dtype))
    x = some_input(g, dtype, (9, 2, 5))
    g.apply("LOGICAL_NOT", [x])
    g.apply("REDUCE_ANY", [x, [1]])
    g.apply("REDUCE_ALL", [x, [1]], keepDims=True)
    g.apply("BITWISE_XOR", broadcast_pair(g, "int32"))
    g.apply("RIGHT_SHIFT", [some_input(g, "int32", (5, 1)), [0, 1, 5, 31]])


def sweep(g, dtype, least=None):
    """Every value of an 8-bit type, or many of a wider one; `least` is in steps above zero."""
    kind = g.kind(dtype, g.pick(1, 4, 12))
    if dtype == "float32":
        data = g.values(300, dtype) * 3
        return g.input(kind, data.shape, data if least is None else abs(data) + 0.01)
    limits = np.iinfo(dtype)
    low = limits.min if least is None else kind.zero + least
    data = np.unique(np.linspace(low, limits.max, 9001).astype(dtype))
    return g.input(kind, data.shape, data)


def probability(dtype, signed=False):
    """The quantisation that the reference wants for results from 0, or -1, to 1."""
    if dtype not in QUANTIZED or dtype == "int16":
        return Kind(dtype, 2.0**-15 if dtype == "int16" else None)
    least = int(np.iinfo(dtype).min)
    return Kind(dtype, 1 / 128, least + 128) if signed else Kind(dtype, 1 / 256, least)


@sample_of(*EVERY_TYPE, times=2)
def activations(g, dtype):
    names = ["RELU", "RELU6"] + ["RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH"] * (dtype != "int16")
    for name in names:
        x = sweep(g, dtype)
        g.apply(name, [x], g.pick(x.kind, g.kind(dtype), g.kind(dtype)))
    g.apply("LEAKY_RELU", [sweep(g, dtype)], g.kind(dtype), alpha=g.pick(0.01, 0.3, 1.7, -0.4))
    g.apply("LOGISTIC", [sweep(g, dtype)], probability(dtype))
    g.apply("TANH", [sweep(g, dtype)], probability(dtype, signed=True))
    if dtype == "int16":
        x = g.input(Kind(dtype, 2.0 ** -g.between(11, 12)), (999,))
        g.apply("LOGISTIC", [x], probability(dtype))
        g.apply("TANH", [x], probability(dtype))
        return
    for approximate in (False, True):
        g.apply("GELU", [sweep(g, dtype)], g.kind(dtype), approximate=approximate)
    slopes = g.constant(g.values((1, 7), dtype), g.kind(dtype, 1))
    g.apply("PRELU", [some_input(g, dtype, (2, 5, 6, 7)), slopes], g.kind(dtype))


@sample_of("float32", "int8", "int16", times=2)
def functions(g, dtype):
    g.apply("ABS", [sweep(g, dtype)], g.kind(dtype))
    g.apply("EXP", [sweep(g, dtype)], g.kind(dtype, 30))
    g.apply("LOG", [sweep(g, dtype, 0 if dtype == "float32" else None)], g.kind(dtype))
    g.apply("RSQRT", [sweep(g, dtype, 0)], g.kind(dtype))


@sample_of("float32")
def real_functions(g, dtype):
    for name in ("SIN", "COS", "NEG", "SQUARE", "SIGN", "FLOOR"):
        g.apply(name, [sweep(g, dtype)])
    g.apply("SQRT", [sweep(g, dtype, 0)])
    g.apply("POW", [sweep(g, dtype, 0), some_input(g, dtype, (300,))])
    g.apply("ATAN2", [sweep(g, dtype), sweep(g, dtype)])
    g.apply("ADD_N", [sweep(g, dtype) for _ in range(3)])
    for source, result in ((FLOAT, INT32), (INT32, FLOAT), (BOOL, FLOAT), (INT64, Kind("uint8"))):
        g.apply("CAST", [g.input(source, (30,))], result)
    half = g.constant(g.values(300, "float16"), Kind("float16"))
    g.apply("ADD", [g.apply("DEQUANTIZE", [half], FLOAT), sweep(g, dtype)])


@sample_of(*QUANTIZED, times=2)
def conversions(g, dtype):
    g.apply("QUANTIZE", [sweep(g, "float32")], g.kind(dtype))
    ties = g.input(FLOAT, (41,), np.arange(-20, 21) / 8)
    g.apply("QUANTIZE", [ties], Kind(dtype, 0.25, g.kind(dtype).zero))
    g.apply("DEQUANTIZE", [sweep(g, dtype)], FLOAT)
    for result in ("int8", "int16") if dtype == "int16" else ("int8", "uint8"):
        g.apply("QUANTIZE", [sweep(g, dtype)], g.kind(result))
    if dtype != "int16":
        x = sweep(g, dtype)
        other, shift = ("uint8", 128) if dtype == "int8" else ("int8", -128)
        g.apply("QUANTIZE", [x], Kind(other, x.kind.scale, x.kind.zero + shift))


@sample_of(*EVERY_TYPE, times=3)
def normalizations(g, dtype):
    def rows():
        return g.input(g.kind(dtype, g.pick(1, 4, 20)), (*g.shape(g.between(0, 2), 9), channels(g)))

    g.apply("SOFTMAX", [rows()], probability(dtype), beta=g.pick(1.0, 1.0, 0.4))
    if dtype == "int8":
        g.apply("SOFTMAX", [rows()], Kind("int16", 2.0**-16, -32768), beta=1.0)
    if dtype != "int16":
        logarithms = FLOAT if dtype == "float32" else Kind(dtype, 1 / 16, np.iinfo(dtype).max)
        g.apply("LOG_SOFTMAX", [rows()], logarithms)
        g.apply("L2_NORMALIZATION", [rows()], probability(dtype, signed=True))


@sample_of(*EVERY_TYPE, "int32", times=3)
def reductions(g, dtype):
    def reduce(name, kind=None):
        rank = g.between(1, 5)
        axes = [g.between(-rank, rank - 1) for _ in range(g.between(1, rank))]
        x = some_input(g, dtype, g.shape(rank))
        g.apply(name, [x, axes], kind, keepDims=g.pick(False, True))

    reduce("MEAN", g.kind(dtype))
    reduce("MEAN")
    image = some_input(g, dtype, (g.between(1, 2), *g.shape(2, 9), channels(g)))
    g.apply("MEAN", [image, [1, 2]], g.kind(dtype, 1), keepDims=g.pick(False, True))
    reduce(g.pick("REDUCE_MAX", "REDUCE_MIN"))
    if dtype != "int16":
        reduce("SUM", g.kind(dtype, 20))
        name, (kind, code) = g.pick("ARG_MAX", "ARG_MIN"), g.pick((INT32, 2), (INT64, 4))
        g.apply(name, [image, [g.between(-4, 3)]], kind, outputType=code)
        g.apply("TOPK_V2", [some_input(g, dtype, (3, 40)), 5], [image.kind, INT32])
    if dtype not in QUANTIZED:
        g.apply("REDUCE_PROD", [some_input(g, dtype, (3, 4)), [0]])


@sample_of("float32", times=3)
def without_reference_kernels(g, dtype):
    for one in ("float32", "int8"):
        g.apply("ELU", [sweep(g, one)], g.kind(one))
    g.apply("CEIL", [sweep(g, dtype)])
    g.apply("ROUND", [g.input(FLOAT, (40,), np.arange(-5, 5, 0.25))])
    for one in ("float32", "int32"):
        flags = {"exclusive": g.pick(False, True), "reverse": g.pick(False, True)}
        g.apply("CUMSUM", [some_input(g, one, g.shape(3)), g.between(-3, 2)], **flags)


@sample_of(*EVERY_TYPE, times=4)
def resizes(g, dtype):
    for name in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"):
        x = some_input(g, dtype, (g.between(1, 2), *g.shape(2, 9), 3))
        size = g.pick(g.shape(2, 20), np.array(x.shape[1:3]) * g.between(2, 3))
        g.apply(name, [x, size], **g.pick({}, {"alignCorners": True}, {"halfPixelCenters": True}))


@sample_of("float32", "int8")
def views(g, dtype):
    x = some_input(g, dtype, (2, 1, 6, 4))
    g.apply("RESHAPE", [x, [3, -1, 2]])
    g.apply("RESHAPE", [x], newShape=[8, 6])
    g.apply("SQUEEZE", [x])
    g.apply("EXPAND_DIMS", [x, g.between(-5, 4)])
    g.apply("TRANSPOSE", [x, g.random.permutation(4)])
    g.apply("TILE", [x, g.shape(4, 2)])
    g.apply("REVERSE_V2", [x, [2]])
    g.apply("SPLIT", [2, x], [x.kind] * 3, numSplits=3)
    g.apply("SPLIT_V", [x, [1, -1, 2], -2], [x.kind] * 3, numSplits=3)
    g.apply("UNPACK", [x], [x.kind] * 4, num=4, axis=-1)
    sizes = g.apply("SHAPE", [x], INT32, outType=2)
    wider = g.apply("BROADCAST_ARGS", [sizes, [3, 1, 1]])
    g.apply("BROADCAST_TO", [x, wider])
    g.apply("FILL", [sizes, g.input(x.kind, ())], x.kind)
    g.apply("RANGE", [9, g.apply("RANK", [x], INT32), -2], INT32)
    g.apply("ZEROS_LIKE", [some_input(g, "float32", (2, 3))])
    image = some_input(g, dtype, (4, 4, 6, 8))
    g.apply("SPACE_TO_DEPTH", [image], blockSize=2)
    g.apply("DEPTH_TO_SPACE", [image], blockSize=2)
    g.apply("SPACE_TO_BATCH_ND", [image, [3, 2], [[1, 1], [0, 2]]])
    g.apply("BATCH_TO_SPACE_ND", [image, [1, 2], [[1, 0], [2, 1]]])
    sequence = some_input(g, dtype, (6, 7, 2))
    g.apply("SPACE_TO_BATCH_ND", [sequence, [4], [[0, 1]]])
    g.apply("BATCH_TO_SPACE_ND", [sequence, [3], [[1, 2]]])


@sample_of("float32", "int8", times=6)
def slices(g, dtype):
    x = some_input(g, dtype, (5, 6, 7))
    begin, end = g.random.integers(-7, 3, 3), g.random.integers(3, 9, 3)
    strides = [g.pick(1, 1, 2, -1, -3) for _ in range(3)]
    begin, end = np.where(np.less(strides, 0), (end, begin), (begin, end))
    masks = {"beginMask": g.between(0, 7), "endMask": g.between(0, 7)}
    g.apply("STRIDED_SLICE", [x, begin, end, strides], **masks)
    special = g.pick(
        {"shrinkAxisMask": g.between(1, 3)},
        {"newAxisMask": g.between(1, 3)},
        {"ellipsisMask": 1, "shrinkAxisMask": 2},
        {"ellipsisMask": 2, "newAxisMask": 1},
    )
    g.apply("STRIDED_SLICE", [x, [1, -4], [2, 3], [1, 1]], **special)
    g.apply("STRIDED_SLICE", [x, [1, -4, 0], [2, 3, 5], [1, 1, 2]], offset=True)
    g.apply("SLICE", [x, g.shape(3, 3), [2, -1, 3]])
    start = g.input(INT32, (3,), g.shape(3, 3))
    g.apply("SLICE", [x, start, [2, 1, 4]])
    g.apply("DYNAMIC_UPDATE_SLICE", [x, g.input(x.kind, g.shape(3)), start])


@sample_of(*EVERY_TYPE, times=2)
def joins(g, dtype):
    kind, axis = g.kind(dtype), g.between(-3, 2)
    kinds = [g.kind(dtype) if dtype == "uint8" else kind for _ in range(3)]
    shapes = [np.where(np.arange(3) == axis % 3, g.between(1, 9), (2, 3, 5)) for _ in kinds]
    parts = [g.input(one, shape) for one, shape in zip(kinds, shapes, strict=True)]
    g.apply("CONCATENATION", parts, kind, axis=axis)
    g.apply("PACK", [g.input(kind, (2, 3)) for _ in range(3)], valuesCount=3, axis=axis)
    x, amounts = g.input(kind, (3, 4, 5)), g.random.integers(0, 3, (3, 2))
    g.apply("PAD", [x, amounts])
    g.apply("PADV2", [x, amounts, g.constant(g.values((), dtype), kind)])
    g.apply("MIRROR_PAD", [x, amounts], mode=g.between(0, 1))


@sample_of("float32", "int8")
def gathers(g, dtype):
    def positions(shape, size):
        return g.input(INT32, shape, g.random.integers(0, size, shape))

    x = some_input(g, dtype, (4, 5, 6))
    g.apply("GATHER", [x, positions((2, 3), 5)], axis=-2)
    g.apply("GATHER", [x, positions((4, 3), 6)], axis=2, batchDims=1)
    g.apply("GATHER_ND", [x, positions((3, 2), 4)])
    g.apply("EMBEDDING_LOOKUP", [positions((7,), 4), x], x.kind)
    table = g.constant(g.values((9, 5), "int8"), Kind("int8", g.random.uniform(0.1, 1, 9)))
    g.apply("EMBEDDING_LOOKUP", [positions((7,), 9), table], FLOAT)
    updates = some_input(g, "float32", (6, 3))
    g.apply("SCATTER_ND", [positions((6, 1), 4), updates, [4, 3]], FLOAT)
    on, off = g.constant(2.5, FLOAT), g.constant(-1, FLOAT)
    g.apply("ONE_HOT", [positions((3, 4), 6), 5, on, off], FLOAT, axis=g.between(-1, 2))
    g.apply("REVERSE_SEQUENCE", [updates, positions((3,), 7)], seqDim=0, batchDim=1)
