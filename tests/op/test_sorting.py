"""Top-k and suppression of long lists, beside ONNX Runtime and TensorFlow Lite."""

import numpy as np
import pytest

from harness import run_model
from onnx_models import floats, oracle, saved, single
from tflite_builder import FLOAT, INT32, Kind, Model, Oracle

TARGETS = ["script", *(pytest.param(t, marks=pytest.mark.slow) for t in ("native", "cortex-m4"))]


def with_ties(dtype, *shape):
    """A few values from all over the type's range, with both of its ends."""
    random = np.random.default_rng(shape)
    if np.issubdtype(dtype, np.integer):
        limits = np.iinfo(dtype)
        values = [limits.min, limits.max, *random.integers(limits.min, limits.max, 9, dtype)]
    else:
        values = [-np.inf, np.inf, 0.0, -0.0, np.finfo(dtype).max, *floats(9)]
    return random.choice(np.array(values, dtype), shape)


def top_k_model(folder, cases):
    """One model that gives the positions for each (x, axis, k, largest)."""
    inputs = {f"x{i}": case[0] for i, case in enumerate(cases)}
    counts = {f"k{i}": np.int64([case[2]]) for i, case in enumerate(cases)}
    nodes = [
        f"v{i}, y{i} = TopK<axis={axis}, largest={largest}>(x{i}, k{i})"
        for i, (_, axis, _, largest) in enumerate(cases)
    ]
    model = single("\n".join(nodes), inputs, **counts)
    del model.graph.output[:]
    for i in range(len(cases)):
        model.graph.output.add().name = f"y{i}"
    return saved(model, folder), list(inputs.values())


def assert_same(outputs, answers):
    for i, (got, want) in enumerate(zip(outputs, answers, strict=True)):
        np.testing.assert_array_equal(got, want, f"output {i}")


@pytest.mark.parametrize("target", TARGETS)
def test_ties_go_to_the_earlier_element(target, tmp_path):
    shapes = [((2, 70), 1, 70), ((2, 40, 3), 1, 9), ((33, 2), 0, 8)]
    cases = [
        (with_ties(dtype, *shape), axis, k, (i + j) % 2)
        for i, dtype in enumerate((np.float32, np.int32, np.float64, np.int64))
        for j, (shape, axis, k) in enumerate(shapes)
    ]
    path, inputs = top_k_model(tmp_path, cases)
    assert_same(run_model(path, inputs, "--target", target).outputs, oracle(path, inputs))


def test_nan_is_the_greatest_for_any_k_as_in_numpy(tmp_path):
    x = floats(30)
    x[[0, 11, 12]] = np.nan, -np.nan, np.nan
    cases = [(x.astype(t), 0, k, largest) for t in "efd" for k in (4, 29) for largest in (0, 1)]
    path, inputs = top_k_model(tmp_path, cases)
    ranks = [np.unique(x, return_inverse=True)[1] for x in inputs]
    answers = [
        np.argsort(-rank if largest else rank, kind="stable")[:k]
        for rank, (_, _, k, largest) in zip(ranks, cases, strict=True)
    ]
    assert_same(run_model(path, inputs, "--target", "c").outputs, answers)


@pytest.mark.slow
def test_a_million_values(tmp_path):
    """In quadratic time, the rising list alone would take hours."""
    rising = np.arange(10**6, dtype=np.float32)
    cases = [(rising, 0, 500_000, 1), (floats(10**6).round(3), 0, 10**6, 0)]
    path, inputs = top_k_model(tmp_path, cases)
    assert_same(run_model(path, inputs, "--target", "c").outputs, oracle(path, inputs))


def scattered_boxes(count):
    """So small that most are kept, and with scores that all differ."""
    random = np.random.default_rng(count)
    corners = random.integers(0, 60, (count, 2))
    boxes = np.concatenate([corners, corners + random.integers(1, 12, (count, 2))], 1)
    return boxes.astype(np.float32), (random.permutation(count) / count - 0.2).astype(np.float32)


@pytest.mark.parametrize("target", TARGETS)
def test_tflite_top_k_and_suppression(target, tmp_path):
    model = Model()
    g = model.main
    for dtype in "int8", "uint8", "int16":
        x = with_ties(dtype, 2, 50)
        g.apply("TOPK_V2", [g.input(Kind(dtype), x.shape, x), 20], [Kind(dtype), INT32])
    boxes, scores = scattered_boxes(200)
    # The reference picks a box without area again and again, as nothing overlaps it.
    boxes[np.argsort(-scores)[150], 2:] = boxes[np.argsort(-scores)[150], :2]
    operands = [g.input(FLOAT, x.shape, x) for x in (boxes, scores)]
    sigma = g.constant(0, FLOAT)
    for most, overlap, least in (190, 0.25, -1), (100, 1, 0.5), (9, 0, 0), (9, 0.5, 2):
        limits = [most, g.constant(overlap, FLOAT), g.constant(least, FLOAT)]
        g.apply("NON_MAX_SUPPRESSION_V4", [*operands, *limits], [INT32, INT32])
        g.apply("NON_MAX_SUPPRESSION_V5", [*operands, *limits, sigma], [INT32, FLOAT, INT32])
    path = model.save(tmp_path)
    assert_same(run_model(path, g.data, "--target", target).outputs, Oracle(path)(g.data))
