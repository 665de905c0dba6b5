"""Moves that a shortcut gets wrong: stray huge values, constants that undo one another, and long
sums."""

import numpy as np

from random_graphs.case import require

NO_DATA = (np.nan, np.inf, -np.inf, 1e9, -1e15, -9999)


def with_no_data(g, x):
    """In a few places, as a sensor or a mask leaves it."""
    places = g.random.random(x.shape) < g.pick(1, 4) / x.data.size
    return g.add("Where", places, np.float32(g.pick(*NO_DATA)), x)


def cancelling(g, x, _):
    """Adding a large number and taking about as much away rounds a value."""
    require(x.data.size < 2000)  # or one of them would lie too near a tie
    large = np.float32(g.pick(1.5 * 2**23, -1.5 * 2**22, 2**25, 1e9, 1e30))
    large = g.pick(large, np.where(g.random.random(x.shape[-1:]) < 0.5, large, np.float32(0.5)))
    x, factor = g.add("Add", x, large), np.float32(g.pick(1, 1, 0.5, -4))
    x = x if factor == 1 else g.add("Mul", x, factor)
    return g.add("Sub", x, large * factor + np.float32(g.pick(0, 0, 2)))


def far_scales(g, x, _):
    """Factors whose product, or the way to it, leaves the range of a float."""
    powers = [g.pick(-1, 1) * g.between(10, 30) for _ in range(2)]
    for power in (*powers, *(-power for power in powers)):
        x = g.add(g.pick("Mul", "Mul", "Div"), x, 10.0**power)
    return x


def long_sum(g, x, _):
    """Of terms with one sign, whose roundings add up. ONNX Runtime drifts too, unless in double."""
    length = g.pick(600, 2500, 20_000, 120_000)
    line = g.add("Add", g.add("Abs", g.add("Reshape", x, [1, 1, -1])), 0.9)
    line = g.add("Tile", line, [1, 1, -(-length // x.data.size)])
    length = line.data.size

    def in_double(operator, *operands, **options):
        return g.add(operator, *operands, in_double=True, **options)

    def last_few(y):
        return g.add("Slice", y, [-5], [length], [2])

    def along_axes():
        middle = g.pick(1, 2, 3)
        block = g.add("Reshape", g.add("Tile", line, [1, 1, middle]), [-1, middle, x.data.size])
        operator = g.pick("ReduceSum", "ReduceMean", "ReduceL2", "ReduceLogSumExp")
        return in_double(operator, block, g.pick([0], [0, 1], [0, 2], [0, 1, 2]))

    def product():
        weights = np.full((length, g.pick(1, 3)), 0.7, np.float32)
        return in_double("MatMul", line, g.pick(weights, g.add("Transpose", line, perm=[0, 2, 1])))

    return g.pick(
        along_axes,
        along_axes,
        product,
        lambda: last_few(in_double("CumSum", line, np.array(2))),
        lambda: g.add("Mul", last_few(in_double("Softmax", line)), float(length)),
        lambda: last_few(in_double("LayerNormalization", line, np.ones(length, np.float32))),
    )()
