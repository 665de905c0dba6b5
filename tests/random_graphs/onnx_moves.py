"""The moves of an ONNX graph. Each takes a value and the earlier ones, and returns a new value."""
# ruff: noqa: SIM905

import numpy as np
from onnx import helper, parser

from random_graphs.case import require
from random_graphs.onnx_extreme_moves import cancelling, far_scales, long_sum, with_no_data

FUNCTIONS = """Relu Relu Relu Neg Abs Tanh Sigmoid Erf Exp Log Sqrt Reciprocal Floor Ceil Round Sign
    Softplus Softsign Elu Selu Celu LeakyRelu HardSigmoid HardSwish Gelu Mish Shrink Identity
    ThresholdedRelu Sin Cos Tan Atan Asin Acos Sinh Cosh Asinh Acosh Atanh""".split()
REDUCTIONS = "Mean Mean Sum Sum Max Max Min Prod L1 L2 SumSquare LogSumExp".split()
TYPES = "float32 float64 float16 int8 uint8 int16 int32 int32 uint32 int64 bool".split()


def width(g):
    return g.pick(1, 2, 3, 4, 5, 7, 8, 9, 12, 16, 17, 24, 33)


def first_shape(g):
    return g.pick(
        [g.pick(1, 2, 3, 4, 6, 9) for _ in range(g.between(0, 5))],
        [g.pick(1, 1, 2), g.between(1, 9), width(g)],
        [g.pick(1, 1, 2), width(g), g.between(1, 12), g.between(1, 12)],
        [1, g.pick(1, 3, 4), g.between(8, 20), g.between(8, 20)],
    )


def axis_of(g, x):
    require(x.shape)
    return g.between(0, len(x.shape) - 1)


def source(g, data):
    """The same numbers as a weight, or as an input."""
    return g.pick(np.asarray(data), g.input(data=data))


def partner(g, x, values):
    """An earlier value that broadcasts with this one, or a new one that does."""

    def fits(y):
        pairs = zip(x.shape[::-1], y.shape[::-1], strict=False)
        return y.data.dtype == x.data.dtype and all(1 in (m, n) or m == n for m, n in pairs)

    kept = g.between(0, len(x.shape))
    shape = g.pick(
        [g.pick(1, size, size, size if size > 1 else 3) for size in x.shape][kept:],
        [size if axis == 1 else 1 for axis, size in enumerate(x.shape)],
        x.shape[-1:],
    )
    earlier, fresh = g.pick(*filter(fits, [x, *values])), g.numbers(shape, x.data.dtype)
    plain = np.full(g.pick((), shape), g.pick(0, 1, 2, -1, 0.5)).astype(x.data.dtype)
    return g.pick(earlier, earlier, fresh, source(g, fresh), plain)


def cast_to(g, x, dtype):
    return g.add("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


# Elementwise


def function(g, x, _):
    return g.add(g.pick(*FUNCTIONS), x)


def clip(g, x, _):
    low, high = g.pick((0.0, 6.0), (-1.0, 1.0), (None, 0.5), (0.25, None), (1.0, -1.0))
    return g.add("Clip", x, low, high)


def arithmetic(g, x, values):
    operator = g.pick("Add", "Add", "Add", "Sub", "Mul", "Mul", "Div", "Max", "Min")
    y = partner(g, x, values)
    return g.add(operator, *g.pick((x, y), (x, y), (y, x)))


def rare_arithmetic(g, x, values):
    y = partner(g, x, values)
    return g.pick(
        lambda: g.add("Pow", x, g.pick(y, 2.0, 3.0, 0.5, 1.0, -1.0, 0.0)),
        lambda: g.add("Mod", x, y, fmod=1),
        lambda: g.add("PRelu", x, y),
        lambda: g.add(g.pick("Sum", "Mean"), x, y, x),
        lambda: g.add("Mul", x, g.add("Sigmoid", x)),
    )()


def integer_arithmetic(g, x, values):
    operator = g.pick("BitwiseAnd", "BitwiseOr", "BitwiseXor", "Mod", "Abs", "Neg", "BitwiseNot")
    if operator in ("Abs", "Neg", "BitwiseNot"):
        return g.add(operator, x)
    return g.add(operator, x, partner(g, x, values))


def logic(g, x, values):
    return g.add(g.pick("And", "Or", "Xor"), g.pick(x, g.add("Not", x)), partner(g, x, values))


def select(g, x, values):
    y = partner(g, x, values)
    operator = g.pick("Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal", "IsNaN", "IsInf")
    condition = g.add(operator, x) if operator.startswith("Is") else g.add(operator, x, y)
    return g.add("Where", condition, *g.pick((x, y), (y, x))) if g.between(0, 3) else condition


def cast(g, x, _):
    y = cast_to(g, x, g.pick(*TYPES))
    return cast_to(g, y, "float32") if y.data.dtype == "float16" or g.between(0, 2) == 0 else y


def to_float(g, x, _):
    return cast_to(g, x, "float32")


def frozen(g, x, _):
    """As a weight, so that the compiler itself computes what follows."""
    return g.value_of(x.data)


# Movement


def transpose(g, x, _):
    require(x.shape)
    return g.add("Transpose", x, perm=g.random.permutation(len(x.shape)).tolist())


def reshape(g, x, _):
    if not x.shape:
        return g.add("Unsqueeze", x, [0])
    shape, axis = list(x.shape), axis_of(g, x)
    if len(shape) > 1 and (len(shape) > 4 or g.between(0, 1)):
        shape[max(axis - 1, 0) : max(axis + 1, 2)] = [-1]
    else:
        factor = g.pick(*(n for n in (1, 2, 3, 4) if shape[axis] % n == 0))
        shape[axis : axis + 1] = g.pick([factor, -1], [-1, factor])
    return g.add("Reshape", x, g.pick(shape, shape, shape, x.shape[::-1]))


def cut(g, x, _):
    axis = axis_of(g, x)
    start, step = g.between(-x.shape[axis], x.shape[axis] - 1), g.pick(1, 1, 1, 2, -1, -3)
    end = g.pick(step * 10**6, start + step * g.between(0, 5))
    return g.add("Slice", x, [start], [end], [axis], [step])


def split(g, x, _):
    axis = axis_of(g, x)
    first = g.between(0, x.shape[axis])
    return g.pick(*g.add("Split", x, [first, x.shape[axis] - first], axis=axis, count=2))


def pad(g, x, _):
    mode = g.pick("constant", "constant", "constant", "edge", "reflect", "wrap")
    amounts = np.zeros((2, len(x.shape)), np.int64)
    for axis in (axis_of(g, x), len(x.shape) - 1):
        most = min(3, x.shape[axis] - (mode == "reflect"))
        least = -1 if mode == "constant" and x.shape[axis] > 2 else 0
        amounts[:, axis] = g.between(least, most), g.between(least, most)
    return g.add("Pad", x, amounts.ravel(), g.pick(None, g.numbers((), x.data.dtype)), mode=mode)


def concat(g, x, values):
    axis = axis_of(g, x)

    def rest(y):
        return y.data.dtype, len(y.shape), y.shape[:axis], y.shape[axis + 1 :]

    fresh = g.numbers((*x.shape[:axis], g.between(0, 3), *x.shape[axis + 1 :]), x.data.dtype)
    choices = [source(g, fresh), *(y for y in [x, *values] if rest(y) == rest(x))]
    parts = [g.pick(*choices) for _ in range(g.between(0, 2))]
    parts.insert(g.between(0, len(parts)), x)
    return g.add("Concat", *parts, axis=axis)


def repeat(g, x, _):
    require(0 < len(x.shape) < 5)
    if g.between(0, 1):
        return g.add("Tile", x, [g.pick(1, 1, 2, 3) for _ in x.shape])
    return g.add("Expand", x, [g.pick(1, 2), *(g.pick(1, 3) if n == 1 else 1 for n in x.shape)])


def blocks(g, x, _):
    return g.pick(
        lambda: g.add("DepthToSpace", x, blocksize=2, mode=g.pick("DCR", "CRD")),
        lambda: g.add("SpaceToDepth", x, blocksize=2),
        lambda: g.add("Trilu", x, np.array(g.between(-2, 2)), upper=g.between(0, 1)),
    )()


def gather(g, x, _):
    axis = axis_of(g, x)
    size = x.shape[axis]
    operator, shape = g.pick(
        ("Gather", g.pick((), (3,), (2, 2)) if len(x.shape) < 5 else (3,)),
        ("GatherElements", (*x.shape[:axis], g.between(1, 4), *x.shape[axis + 1 :])),
    )
    indices = np.asarray(g.random.integers(-size, size, shape), g.pick("int32", "int64"))
    return g.add(operator, x, source(g, indices), axis=axis)


def scatter(g, x, _):
    axis = axis_of(g, x)
    count = g.between(1, x.shape[axis])
    order = np.argsort(g.random.random(x.shape), axis).take(range(count), axis)
    updates = source(g, g.numbers(order.shape, x.data.dtype))
    if axis == 0:
        rows = source(g, order.reshape(count, -1)[:, :1])
        return g.pick(g.add("ScatterND", x, rows, updates), g.add("GatherND", x, rows))
    reduction = g.pick("none", "add", "mul")
    return g.add("ScatterElements", x, source(g, order), updates, axis=axis, reduction=reduction)


def resize(g, x, _):
    require(len(x.shape) == 4)
    sizes = [*x.shape[:2], *(g.pick(2 * n, g.between(1, 14)) for n in x.shape[2:])]
    places = g.pick("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel")
    options = {"mode": g.pick("nearest", "linear"), "coordinate_transformation_mode": places}
    return g.add("Resize", x, None, None, sizes, **options)


# Along axes


def reduce(g, x, _):
    axes = sorted({axis_of(g, x), g.pick(axis_of(g, x), len(x.shape) - 1)})
    return g.add(f"Reduce{g.pick(*REDUCTIONS)}", x, axes, keepdims=g.between(0, 1))


def rank(g, x, _):
    axis = axis_of(g, x)
    if g.between(0, 2) == 0:
        count = [g.between(1, x.shape[axis])]
        return g.pick(*g.add("TopK", x, count, axis=axis, largest=g.between(0, 1), count=2))
    best = g.add(g.pick("ArgMax", "ArgMin"), x, axis=axis, select_last_index=g.between(0, 1))
    return g.add("GatherElements", x, best, axis=axis) if g.between(0, 1) else best


def accumulate(g, x, _):
    options = {"exclusive": g.between(0, 1), "reverse": g.between(0, 1)}
    return g.add("CumSum", x, np.array(axis_of(g, x)), **options)


def softmax(g, x, _):
    return g.add(g.pick("Softmax", "Softmax", "LogSoftmax"), x, axis=g.pick(-1, axis_of(g, x)))


def normalize(g, x, _):
    require(len(x.shape) > 1)
    axis, depth = g.pick(-1, axis_of(g, x)), x.shape[1]
    scale, bias = g.normal(*x.shape[axis:]), g.normal(*x.shape[axis:])
    return g.pick(
        lambda: g.add("LayerNormalization", x, scale, g.pick(bias, None), axis=axis),
        lambda: g.add("InstanceNormalization", x, g.normal(depth), g.normal(depth)),
        lambda: g.batch_norm(x),
    )()


def spelled_out(g, x, _):
    """Softmax or a normalisation as exporters write them, or something close to that."""
    axes = [g.pick(-1, -1, axis_of(g, x))]
    if g.between(0, 1):
        weights = g.add("Exp", g.add("Sub", x, g.add("ReduceMax", x, axes)))
        return g.add("Div", weights, g.add("ReduceSum", weights, g.pick(axes, axes, [0])))
    centred = g.add("Sub", x, g.add("ReduceMean", x, axes))
    variance = g.add("ReduceMean", g.add("Pow", g.pick(centred, centred, x), 2.0), axes)
    return g.add("Div", centred, g.add("Sqrt", g.add("Add", variance, g.pick(1e-5, 0.1))))


def scan(g, x, _):
    """Its two states change places on every trip."""
    require(len(x.shape) > 1)
    body = parser.parse_graph("""body (float[] a, float[] b, float[] x)
        => (float[] c, float[] d, float[] y) { c = Identity(b)  d = Sub(x, a)  y = Neg(a) }""")
    states = [source(g, g.numbers(x.shape[1:])) for _ in range(2)]
    options = {"body": body, "num_scan_inputs": 1, "scan_input_directions": [g.between(0, 1)]}
    return g.pick(*g.add("Scan", *states, x, count=3, **options))


# Products and windows


def finished(g, x, values):
    """With the elementwise work that a kernel may take into its epilogue."""
    for _ in range(g.pick(0, 1, 1, 2, 3)):
        x = g.pick(arithmetic, arithmetic, arithmetic, clip, function)(g, x, values)
    return g.pick(cancelling, far_scales)(g, x, values) if g.extreme and g.between(0, 1) else x


def dense(g, x, values):
    require(x.shape)
    if len(x.shape) != 2 or g.between(0, 1):
        return finished(g, g.dense(x, width(g)), values)
    count, flip = width(g), g.between(0, 1)
    weights = g.normal(count, x.shape[1 - flip], scale=x.shape[1 - flip] ** -0.5)
    options = {"transA": flip, "transB": 1, "alpha": g.pick(1.0, 0.5), "beta": g.pick(1.0, -2.0)}
    return finished(g, g.add("Gemm", x, weights, g.normal(g.pick(1, count)), **options), values)


def product(g, x, values):
    """Of two values that are known only at run time."""
    require(len(x.shape) > 1)
    if g.between(0, 1):
        order = [*range(len(x.shape) - 2), len(x.shape) - 1, len(x.shape) - 2]
        y = g.add("Transpose", g.pick(*(y for y in [x, *values] if y.shape == x.shape)), perm=order)
    else:
        y = g.input(*(g.pick(1, n) for n in x.shape[g.pick(0, -2) : -2]), x.shape[-1], width(g))
    return finished(g, g.add("Div", g.add("MatMul", x, y), float(x.shape[-1])), values)


def window(g, x):
    require(2 < len(x.shape) < 6)
    count = len(x.shape) - 2

    def each(*usual, most):
        return g.pick(*([n] * count for n in usual), [g.between(1, most) for _ in range(count)])

    taps, dilations = each(1, 3, 3, most=5), each(1, 1, 1, most=2)
    pads = g.pick([n // 2 for n in taps * 2], [g.between(0, n - 1) for n in taps * 2])
    for i, size in enumerate(x.shape[2:]):
        require(size + pads[i] + pads[count + i] > (taps[i] - 1) * dilations[i])
    return taps, {"pads": pads, "strides": each(1, 1, 2, most=3), "dilations": dilations}


def convolution(g, x, values):
    taps, options = window(g, x)
    depth = x.shape[1]
    group = g.pick(1, 1, depth, g.pick(*(n for n in (1, 2, 3, 4) if depth % n == 0)))
    y = g.convolve(x, group * (g.pick(1, 1, 2) if group > 4 else width(g)), taps, group, **options)
    return finished(g, g.batch_norm(y) if g.between(0, 3) == 0 else y, values)


def rare_convolution(g, x, values):
    """With weights that are an input, or large enough for Winograd's method."""
    if g.between(0, 4):
        taps, options = window(g, x)
        return g.add("Conv", x, g.input(data=g.normal(3, x.shape[1], *taps, scale=0.2)), **options)
    return large_convolution(g, x, values)


def large_convolution(g, _, values):
    depth, filters = g.pick((32, 64), (32, 64), (g.between(30, 35), g.between(60, 70)))
    image = g.input(data=g.normal(1, depth, g.between(9, 26), g.between(22, 26)))
    image = with_no_data(g, image) if g.extreme else image
    return finished(g, g.convolve(image, filters, (3, 3), pads=[1] * 4), values)


def einsum(g, x, _):
    require(1 < len(x.shape) < 5)
    letters = "abcd"[: len(x.shape)]
    shared = g.random.permutation(len(letters))[:2]
    y = source(g, g.normal(*(x.shape[axis] for axis in shared), 3, scale=0.3))
    kept = g.random.permutation([*letters.replace(letters[shared[0]], ""), "z"])
    equation = f"{letters},{letters[shared[0]]}{letters[shared[1]]}z->{''.join(kept)}"
    return g.add("Einsum", x, y, equation=equation)


def transposed_convolution(g, x, values):
    taps, options = window(g, x)
    weights = g.normal(x.shape[1], width(g), *taps, scale=(x.shape[1] * np.prod(taps)) ** -0.5)
    extra = [g.between(0, stride - 1) for stride in options["strides"]]
    return finished(g, g.add("ConvTranspose", x, weights, output_padding=extra, **options), values)


def pool(g, x, _):
    taps, options = window(g, x)
    options |= {"kernel_shape": taps, "ceil_mode": g.pick(0, 0, 1)}
    return g.pick(
        lambda: g.add("MaxPool", x, **options),
        lambda: g.add("AveragePool", x, count_include_pad=g.between(0, 1), **options),
        lambda: g.add(g.pick("GlobalAveragePool", "GlobalMaxPool"), x),
    )()


def recurrent(g, x, _):
    require(len(x.shape) == 3)
    (operator, gates), size = g.pick(("LSTM", 4), ("GRU", 3), ("RNN", 1)), g.between(1, 9)
    direction, sides = g.pick(("forward", 1), ("reverse", 1), ("bidirectional", 2))
    weights = [g.normal(sides, gates * size, n, scale=n**-0.5) for n in (x.shape[2], size)]
    options = {"hidden_size": size, "direction": direction, "count": 2}
    return g.pick(*g.add(operator, x, *weights, g.normal(sides, 2 * gates * size), **options))


def rounded(g, x):
    """Through eight bits and back, as a quantiser leaves each tensor."""
    zero = g.pick(np.int8(g.between(-128, 20)), np.uint8(g.between(0, 140)))
    scale = np.float32(g.random.uniform(0.01, 0.05))
    scale *= np.float32(g.pick(1, 1, -1, 1e-4, 1e4) if g.wild else 1)
    return g.add("DequantizeLinear", g.add("QuantizeLinear", x, scale, zero), scale, zero)


def quantized(g, x, values):
    return rounded(g, g.pick(*MOVEMENT, function, clip, pool, arithmetic)(g, rounded(g, x), values))


def quantized_convolution(g, x, _):
    taps, options = window(g, x)
    group = g.pick(1, x.shape[1])
    shape = (x.shape[1] if group > 1 else width(g), x.shape[1] // group, *taps)
    scales = np.float32(g.random.uniform(0.005, 0.02, shape[0]) * np.prod(shape[1:]) ** -0.5)
    weights = g.add("DequantizeLinear", g.numbers(shape, "int8"), scales, axis=0)
    y = g.add("Conv", rounded(g, x), weights, group=group, **options)
    return rounded(g, g.add("Relu", y) if g.between(0, 1) else y)


def quantized_dense(g, x, _):
    require(x.shape)
    count, dtype = width(g), g.pick("int8", "uint8")
    scale = np.float32(0.01 * x.shape[-1] ** -0.5)
    zero = np.array(g.between(0, 9) + 120 * (dtype == "uint8"), dtype)
    weights = g.add("DequantizeLinear", g.numbers((x.shape[-1], count), dtype), scale, zero)
    return rounded(g, g.add("MatMul", rounded(g, x), weights))


def integer_product(g, x, _):
    require(x.data.itemsize == 1 and len(x.shape) > 1)
    dtype = x.data.dtype
    weights = source(g, g.numbers((x.shape[-1], width(g)), dtype))
    return g.add("MatMulInteger", x, weights, g.numbers((), dtype), g.numbers((), dtype))


MOVEMENT = (transpose, transpose, reshape, reshape, cut, split, pad, concat, concat, repeat, gather)
ANY_TYPE = (*MOVEMENT, blocks, scatter, cast, frozen)
NUMERIC = (*ANY_TYPE, *[arithmetic] * 4, select, reduce, reduce, rank, accumulate)
FLOAT = (*NUMERIC, function, function, function, clip, rare_arithmetic, softmax, normalize)
FLOAT += (dense, dense, product, quantized, quantized_dense, recurrent, spelled_out, scan, einsum)
IMAGE = (*[convolution] * 6, pool, pool, pool, transposed_convolution, quantized_convolution)
IMAGE += (rare_convolution, resize)


def around_no_data(g, x, values):
    move = g.pick(convolution, transposed_convolution, transposed_convolution, pool, resize, dense)
    return move(g, with_no_data(g, x), values)


EXTREME = (around_no_data, around_no_data, long_sum, long_sum, dense, large_convolution)


def choose(g, x):
    if x.data.size > 6000:
        return g.pick(cut, reduce)
    if x.data.dtype == "float32" and x.data.size and g.extreme and g.between(0, 2) == 0:
        return g.pick(*EXTREME)
    if x.data.dtype == "float32":
        return g.pick(*FLOAT, *IMAGE * (len(x.shape) > 2))
    if x.data.dtype == "bool":
        return g.pick(*ANY_TYPE, *[logic, to_float] * 4)
    return g.pick(*NUMERIC, *[integer_arithmetic, integer_product, to_float] * 4)
