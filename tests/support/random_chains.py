"""Seeded image networks of the kinds that are run row by row, as TensorFlow Lite models."""

from tflite_builder import SAME, VALID, Kind, Model
from tflite_samples import activation, convolve, convolve_depthwise, weights_and_bias

UNIT = {"strideH": 1, "strideW": 1}


def channels(g):
    return g.pick(2, 3, 4, 7, 8, 12, 16, 24)


def slide(g, x, dilate=True):
    """The taps and options of a window that fits `x`, and the size of its result."""
    taps = g.pick((3, 3), (3, 3), (1, 1), (5, 5), g.shape(2, 4))
    strides = g.pick((1, 1), (1, 1), (2, 2), g.shape(2, 3))
    dilations = g.pick((1, 1), (1, 1), g.shape(2, 2)) if dilate else (1, 1)
    reach = [(tap - 1) * dilation + 1 for tap, dilation in zip(taps, dilations, strict=True)]
    fits = x.shape[1] > reach[0] and x.shape[2] > reach[1]
    padding = g.pick(SAME, SAME, VALID) if fits else SAME
    room = [x.shape[1 + i] - (reach[i] - 1) * (padding == VALID) for i in range(2)]
    options = {"padding": padding, "strideH": strides[0], "strideW": strides[1]}
    if dilate:
        options |= {"dilationHFactor": dilations[0], "dilationWFactor": dilations[1]}
    return taps, options, [-(-room[i] // strides[i]) for i in range(2)]


def sized(value, size):
    value.shape = (value.shape[0], *size, value.shape[3])
    return value


def convolution(g, x):
    taps, options, size = slide(g, x)
    return sized(convolve(g, x, taps, channels(g), **options, **activation(g)), size)


def depthwise(g, x):
    taps, options, size = slide(g, x)
    return sized(convolve_depthwise(g, x, taps, g.pick(1, 1, 1, 2), **options), size)


def pool(g, x):
    taps, options, size = slide(g, x, dilate=False)
    name = g.pick("MAX_POOL_2D", "AVERAGE_POOL_2D")
    pooled = g.apply(name, [x], None, x.shape, filterHeight=taps[0], filterWidth=taps[1], **options)
    return sized(pooled, size)


def add(g, a, b):
    return g.apply("ADD", g.pick([a, b], [b, a]), g.kind(a.kind.dtype), a.shape, **activation(g))


def bottleneck(g, x):
    wide = convolve(g, x, (1, 1), 4 * channels(g), **UNIT, **activation(g))
    wide = convolve_depthwise(g, wide, g.pick((3, 3), (5, 5), (7, 3)), **UNIT, **activation(g))
    return add(g, x, convolve(g, wide, (1, 1), x.shape[3], **UNIT))


def projection(g, x):
    """A residual block that halves the image, with a convolution on its shortcut too."""
    halve, depth = {"strideH": 2, "strideW": 2}, channels(g)
    size = [-(-count // 2) for count in x.shape[1:3]]
    branch = sized(convolve(g, x, (3, 3), depth, **halve), size)
    branch = convolve(g, branch, (3, 3), depth, **UNIT)
    return add(g, branch, sized(convolve(g, x, (1, 1), depth, **halve), size))


def joined(g, x):
    pooled = g.apply("MAX_POOL_2D", [x], None, x.shape, filterHeight=3, filterWidth=3, **UNIT)
    return g.apply("CONCATENATION", [x, pooled], None, (*x.shape[:3], 2 * x.shape[3]), axis=3)


def padded(g, x):
    rows, columns = [g.between(0, 3), g.between(0, 3)], [g.between(0, 2), 1]
    shape = (x.shape[0], x.shape[1] + sum(rows), x.shape[2] + sum(columns), x.shape[3])
    return g.apply("PAD", [x, [[0, 0], rows, columns, [0, 0]]], None, shape)


def moved(g, x):
    """Rows in another order, or cut another way."""
    batch, rows, columns, depth = x.shape
    swapped = (batch, columns, rows, depth)
    return g.pick(
        lambda: g.apply("REVERSE_V2", [x, [1]], None, x.shape),
        lambda: g.apply("TRANSPOSE", [x, [0, 2, 1, 3]], None, swapped),
        lambda: g.apply("RESHAPE", [x, list(swapped)], None, swapped),
    )()


def enlarged(g, x):
    size = [min(2 * count, 40) for count in x.shape[1:3]]
    return sized(g.apply("RESIZE_NEAREST_NEIGHBOR", [x, size], None, x.shape), size)


def squashed(g, x):
    quantized = x.kind.dtype == "int8"
    return g.apply("TANH", [x], Kind("int8", 1 / 128) if quantized else x.kind, x.shape)


COMMON = (convolution, depthwise, bottleneck, projection, pool)
RARE = (joined, padded, moved, enlarged, squashed)


def random_chain(seed, dtype="int8"):
    model = Model(seed)
    g = model.main
    size = g.pick((g.between(12, 40), g.between(12, 40)), (g.between(6, 12), g.between(50, 90)))
    x = g.input(g.kind(dtype), (g.pick(1, 1, 1, 1, 2), *size, g.pick(1, 3, 4)))
    x = convolution(g, x)
    for _ in range(g.between(2, 6)):
        x = g.pick(*COMMON, *COMMON, *RARE)(g, x)
    g.returns(x)
    return model


def enlarged_to(g, x, size):
    """By any of the ways in which a U-Net goes back up."""
    if size == tuple(2 * count for count in x.shape[1:3]) and g.pick(True, False):
        depth, taps = channels(g), g.pick((2, 2), (3, 3), (4, 4))
        weights, bias = weights_and_bias(g, x, (depth, *taps, x.shape[3]), 0)
        shape = (1, *size, depth)
        operands = [list(shape), weights, x, bias]
        return g.apply("TRANSPOSE_CONV", operands, x.kind, shape, strideH=2, strideW=2)
    name = g.pick("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
    options = g.pick({}, {"alignCorners": True}, {"halfPixelCenters": True})
    return sized(g.apply(name, [x, list(size)], None, x.shape, **options), size)


def with_skips(g, x, levels):
    if not levels:
        return convolve(g, x, (3, 3), channels(g), **UNIT)
    skip = convolve(g, x, (3, 3), channels(g), **UNIT)
    halve = {"filterHeight": 2, "filterWidth": 2, "strideH": 2, "strideW": 2}
    small = g.apply("MAX_POOL_2D", [skip], None, skip.shape, **halve)
    small = with_skips(g, sized(small, [-(-count // 2) for count in skip.shape[1:3]]), levels - 1)
    small.kind = skip.kind
    large = enlarged_to(g, small, skip.shape[1:3])
    shape = (*skip.shape[:3], skip.shape[3] + large.shape[3])
    both = g.apply("CONCATENATION", g.pick([large, skip], [skip, large]), None, shape, axis=3)
    return convolve(g, both, (3, 3), channels(g), **UNIT)


def random_unet(seed, dtype="int8"):
    """Tall, so that the rows which a skip connection has to keep are few among all."""
    model = Model(seed)
    g = model.main
    x = g.input(g.kind(dtype), (1, g.pick(96, 100, 131), g.between(8, 20), 1))
    g.returns(convolve(g, with_skips(g, x, g.between(1, 2)), (1, 1), 1, **UNIT))
    return model


def wide_bottleneck(seed):
    """Few rows and many channels inside, so that even its rings are large."""
    model = Model(seed)
    g = model.main
    x = g.input(g.kind("int8"), (1, g.between(5, 8), g.between(60, 90), 2))
    x = bottleneck(g, convolve(g, x, (3, 3), 4, **UNIT))
    x = pool(g, depthwise(g, convolve(g, x, (1, 1), 64, **UNIT)))
    g.returns(convolve(g, x, (1, 1), 2, **UNIT))
    return model
