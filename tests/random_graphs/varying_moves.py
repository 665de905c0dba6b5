"""Moves that compute with shapes, as exporters do where sizes vary, or let data decide a size."""

import numpy as np
from onnx import TensorProto, parser

from random_graphs.case import require
from random_graphs.onnx_moves import axis_of, cast_to


def size_of(g, x, axis):
    """As a list of one."""
    if g.between(0, 1):
        return g.add("Shape", x, start=axis, end=axis + 1)
    return g.add("Unsqueeze", g.add("Gather", g.add("Shape", x), np.array(axis)), [0])


def derived(g, size):
    return g.pick(
        lambda: size,
        lambda: g.add("Add", size, [g.between(1, 3)]),
        lambda: g.add("Mul", size, [2]),
        lambda: g.add("Div", g.add("Add", size, [g.between(0, 2)]), [g.between(2, 3)]),
        lambda: g.add("Mod", size, [g.between(2, 4)]),
        lambda: g.add(g.pick("Min", "Max"), size, [g.between(1, 6)]),
        lambda: g.add("Abs", g.add("Sub", size, [g.between(1, 4)])),
        lambda: g.add("Where", g.add(g.pick("Less", "Equal"), size, [2]), [3], size),
        lambda: cast_to(g, g.add("Floor", g.add("Mul", cast_to(g, size, "f"), 1.5)), "int64"),
    )()


def some_size(g, x):
    return derived(g, size_of(g, x, axis_of(g, x)))


def joined(g, parts):
    return g.add("Concat", *parts, axis=0)


def reshape(g, x, _):
    require(len(x.shape) < 5)
    sizes, axis = [size_of(g, x, axis) for axis in range(len(x.shape))], axis_of(g, x)
    if axis and g.between(0, 1):
        sizes[axis - 1 : axis + 1] = [g.pick([-1], g.add("Mul", sizes[axis - 1], sizes[axis]))]
    else:
        factor = g.pick(*(n for n in (1, 2, 3, 4) if x.shape[axis] % n == 0))
        rest = g.pick([-1], g.add("Div", sizes[axis], [factor]))
        sizes[axis : axis + 1] = g.pick([[factor], rest], [rest, [factor]])
    order = g.random.permutation(len(sizes)) if g.between(0, 4) == 0 else range(len(sizes))
    return g.add("Reshape", x, joined(g, [sizes[i] for i in order]), allowzero=g.between(0, 1))


def cut(g, x, _):
    def bound():
        return g.pick([0], [1], [-1], [10**6], some_size(g, x), g.add("Neg", some_size(g, x)))

    return g.add("Slice", x, bound(), bound(), [axis_of(g, x)], [g.pick(1, 1, 1, 2, -1)])


def pad(g, x, _):
    amounts = [g.pick([0], [1], some_size(g, x)) for _ in range(2)]
    mode = g.pick("constant", "constant", "edge")
    return g.add("Pad", x, joined(g, amounts), None, [axis_of(g, x)], mode=mode)


def repeat(g, x, _):
    require(len(x.shape) < 4)
    if g.between(0, 1):
        return g.add("Expand", x, joined(g, [some_size(g, x), g.add("Shape", x)]))
    return g.add("Tile", x, joined(g, [some_size(g, x), np.ones(len(x.shape) - 1, np.int64)]))


def positions(g, x, _):
    count = g.add("Squeeze", size_of(g, x, len(x.shape) - 1), [0])
    zero, one = np.array(0), np.array(1)
    steps = g.pick(
        lambda: g.add("Range", zero, count, one),
        lambda: g.add("Range", count, zero, -one),
        lambda: g.add("Range", count, g.add("Mul", count, np.array(3)), np.array(2)),
    )()
    if g.between(0, 1):
        return g.add("Gather", x, g.add("Mod", steps, g.add("Max", count, one)), axis=-1)
    return g.add("Add", x, cast_to(g, steps, x.data.dtype))


def filled(g, x, _):
    zeros = g.add("ConstantOfShape", g.add("Shape", x))
    count = g.add("Cast", g.add("Size", x), to=TensorProto.FLOAT)
    return g.add("Add", g.add("Add", zeros, count), cast_to(g, x, "f"))


def sometimes_broadcast(g, x, _):
    """The other operand has size 1 in some runs, and the same size in the rest."""
    axes = [[(twin or x).shape[axis] for twin in [x, *x.twins[1:]]] for axis in range(len(x.shape))]
    axes = [[g.pick(size, size, 1) for size in sizes] for sizes in axes]
    y = g.input_of(g.numbers([sizes[0] for sizes in axes], x.data.dtype), axes)
    return g.add(g.pick("Add", "Mul"), *g.pick((x, y), (y, x)))


def resize(g, x, _):
    require(len(x.shape) == 4)
    places = g.pick("half_pixel", "asymmetric", "align_corners")
    options = {"mode": g.pick("nearest", "linear"), "coordinate_transformation_mode": places}
    if g.between(0, 1):
        return g.add("Resize", x, None, np.float32([1, 1, 2, g.pick(2, 0.5, 1.5)]), **options)
    sizes = [g.add("Shape", x, end=2), *(derived(g, size_of(g, x, axis)) for axis in (2, 3))]
    return g.add("Resize", x, None, None, joined(g, sizes), **options)


def top(g, x, _):
    axis = axis_of(g, x)
    count = g.add("Min", size_of(g, x, axis), g.pick([3], some_size(g, x)))
    return g.pick(*g.add("TopK", x, count, axis=axis, largest=g.between(0, 1), count=2))


def positive(g, x):
    return g.add("Greater", x, np.zeros((), x.data.dtype))


def masked(g, x, _):
    require(x.data.size < 400)
    places = g.add("Transpose", g.add("NonZero", positive(g, x)))
    chosen = g.add("GatherND", x, places)
    return g.add("ScatterND", x, places, g.add("Neg", chosen)) if g.between(0, 1) else chosen


def compress(g, x, _):
    axis = axis_of(g, x)
    others = [other for other in range(len(x.shape)) if other != axis]
    sums = g.add("ReduceMax", x, others, keepdims=0) if others else x
    return g.add("Compress", x, positive(g, sums), axis=axis)


def unique(g, x, _):
    require(x.data.size < 400)
    whole = cast_to(g, g.add("Floor", x), "int64")
    return g.pick(*g.add("Unique", whole, sorted=g.between(0, 1), count=4))


def branch(g, x, _):
    """The branches cannot name `x`, so they choose a list whose length then shapes the result."""
    sides = {
        f"{side}_branch": parser.parse_graph(
            f"side () => (float[{len(values)}] {side}_y) "
            f"{{ {side}_y = Constant<value_floats={values}>() }}"
        )
        for side, values in (("then", [1.5, 2.0]), ("else", [0.5, -1.0, 3.0][: g.between(1, 3)]))
    }
    chosen = g.add("If", g.add("Less", size_of(g, x, axis_of(g, x)), [3]), **sides)
    require(len(x.shape) < 5)
    return g.add("Mul", g.add("Unsqueeze", x, [-1]), chosen)


ANY_TYPE = (reshape, reshape, cut, cut, pad, repeat, filled)
NUMERIC = (*ANY_TYPE, positions, sometimes_broadcast, top)
FLOAT = (*NUMERIC, resize, masked, compress, unique, branch)


def choose(g, x):
    if x.data.dtype == "float32":
        return g.pick(*FLOAT)
    return g.pick(*(ANY_TYPE if x.data.dtype == "bool" else NUMERIC))
