"""Seeded graphs that mix movement, broadcasting and shared values, to try the passes, fusion and
the memory plan where no real model would."""

import numpy as np
import pytest

from harness import assert_matches, run_model, sample
from layer_graph import LayerGraph


def axis_of(g, x):
    return g.between(0, len(x.shape) - 1)


def unary(g, x, _):
    return g.add(g.pick("Relu", "Neg", "Abs", "Tanh", "Sigmoid"), x)


def binary(g, x, values):
    """With an earlier value that broadcasts to this one, or a new one that does."""
    fits = [y for y in values if len(y.shape) == len(x.shape)]
    fits = [y for y in fits if all(m in (1, n) for m, n in zip(y.shape, x.shape, strict=True))]
    shape = [g.pick(1, size) for size in x.shape][axis_of(g, x) :]
    y = g.pick(g.pick(*fits), g.pick(*fits), g.normal(*shape))
    operator = g.pick("Add", "Sub", "Mul", "Max")
    if operator == "Mul":
        y = g.add("Tanh", y)
    return g.add(operator, *g.pick((x, y), (y, x)))


def transpose(g, x, _):
    return g.add("Transpose", x, perm=g.random.permutation(len(x.shape)).tolist())


def reshape(g, x, _):
    shape, axis = list(x.shape), axis_of(g, x)
    if len(shape) > 1 and (len(shape) > 4 or g.between(0, 1)):
        shape[max(axis - 1, 0) : max(axis + 1, 2)] = [-1]
    else:
        factor = g.pick(*(n for n in (1, 2, 3, 4) if shape[axis] % n == 0))
        shape[axis : axis + 1] = g.pick([factor, -1], [-1, factor])
    return g.add("Reshape", x, np.array(shape))


def cut(g, x, _):
    axis = axis_of(g, x)
    start, step = g.between(0, x.shape[axis] - 1), g.pick(1, 1, 2, -1)
    return g.add("Slice", x, *(np.array([n]) for n in (start, step * 10**6, axis, step)))


def pad(g, x, _):
    amounts = np.zeros((2, len(x.shape)), np.int64)
    amounts[:, axis_of(g, x)] = g.between(0, 2), g.between(0, 2)
    return g.add("Pad", x, amounts.ravel(), g.pick(0.0, 0.0, 0.5), mode=g.pick("constant", "edge"))


def concat(g, x, values):
    other = g.pick(*(y for y in values if y.shape == x.shape))
    return g.add("Concat", g.add("Neg", x), g.pick(other, g.add("Abs", other)), axis=axis_of(g, x))


def gather(g, x, _):
    axis = axis_of(g, x)
    shape = g.pick((), (3,)) if len(x.shape) > 1 else (3,)
    return g.add(
        "Gather", x, np.array(g.random.integers(-x.shape[axis], x.shape[axis], shape)), axis=axis
    )


def reduce(g, x, _):
    axes = sorted({axis_of(g, x), axis_of(g, x)})
    keep = len(axes) == len(x.shape) or g.between(0, 1)
    return g.add(g.pick("ReduceMean", "ReduceMax"), x, axes=axes, keepdims=int(keep))


def softmax(g, x, _):
    return g.add("Softmax", x, axis=axis_of(g, x))


def product(g, x, _):
    if len(x.shape) > 1 and g.between(0, 1) and x.shape[-2] < 30:
        order = [*range(len(x.shape) - 2), len(x.shape) - 1, len(x.shape) - 2]
        y = g.add("Transpose", g.add("Tanh", x), perm=order)
        return g.add("Div", g.add("MatMul", x, y), float(x.shape[-1]))
    return g.dense(x, g.between(1, 9))


def window(g, x, _):
    taps = [g.pick(1, 3) for _ in x.shape[2:]]
    if not taps:
        return g.dense(x, 4)
    pads = [size // 2 for size in taps] * 2
    if g.between(0, 3) == 0:
        return g.add(g.pick("MaxPool", "AveragePool"), x, kernel_shape=taps, pads=pads)
    group = g.pick(1, x.shape[1])
    y = g.convolve(x, g.pick(x.shape[1], 2 * group), taps, group, pads=pads)
    return g.batch_norm(y) if g.between(0, 1) else y


STEPS = (unary, binary, binary, binary, transpose, transpose, reshape, reshape, cut, pad, concat)
STEPS += (gather, reduce, softmax, product, window, window)


def check_random_graph(seed, folder):
    g = LayerGraph(seed)
    values = [g.input(g.pick(1, 2), *(g.pick(1, 2, 4, 6, 9) for _ in range(g.between(1, 3))))]
    for _ in range(30):
        x = g.pick(values[-1], values[-1], g.pick(*values))
        values.append((g.pick(*STEPS) if np.prod(x.shape) < 5000 else reduce)(g, x, values))
    read = {name for node in g.nodes for name in node.input}
    g.output(*(x for x in values[1:] if x.name not in read or g.between(0, 9) == 0))
    path, inputs, answers = g.save(folder)
    for target in ("c", "native"):
        outputs = run_model(path, inputs, "--target", target).outputs
        for value, got, want in zip(g.outputs, outputs, answers, strict=True):
            assert_matches(got, want, label=f"{value.name} on {target}")


@pytest.mark.parametrize("seed", sample(range(16), 4))
def test_random_graph(seed, tmp_path):
    check_random_graph(seed, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("seed", sample(range(16, 64), 8))
def test_more_random_graphs(seed, tmp_path):
    check_random_graph(seed, tmp_path)
