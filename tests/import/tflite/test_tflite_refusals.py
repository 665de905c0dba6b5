"""TensorFlow Lite files that cannot be compiled get a message, and never crash the compiler."""

import numpy as np
import pytest

from harness import DIGITS, ingot, refusal, sample
from tflite_builder import BOOL, FLOAT, INT32, Graph, Kind, Model, schema
from tflite_samples import SAMPLES, convolve

UNIT = {"strideH": 1, "strideW": 1}


def test_everything_unsupported_is_listed_at_once(tmp_path):
    model = Model()
    g, branch = model.main, Graph(model)
    x = g.input(FLOAT, (4,))
    g.table.inputs.append(g.tensor(Kind("string"), (1,), "sentence").index)
    for name in ("SKIP_GRAM", "SKIP_GRAM", "Mine\n%s", "FlexErf", "LSH_PROJECTION"):
        g.apply(name, [x])
    branch.apply("STABLEHLO_SORT", [branch.input(FLOAT, (4,))])
    g.apply("IF", [g.input(BOOL, ()), x], FLOAT, thenSubgraphIndex=1, elseSubgraphIndex=1)
    message = refusal(model.save(tmp_path))
    for part in (
        "sentence",
        "(SKIP_GRAM) and 1 more",
        "Mine",
        "SELECT_TF_OPS",
        "LSH_PROJECTION",
        "STABLEHLO_SORT",
    ):
        assert part in message
    assert message.count("help:") == 6


def fused_tanh(g):
    convolve(g, g.input(FLOAT, (1, 4, 4, 2)), (1, 1), 2, fusedActivationFunction=4, **UNIT)


def shuffled_weights(g):
    g.apply("FULLY_CONNECTED", [g.input(FLOAT, (1, 4)), g.input(FLOAT, (4, 4))], weightsFormat=1)


def zero_stride(g):
    convolve(g, g.input(FLOAT, (1, 4, 4, 2)), (1, 1), 2)


def shape_from_data(g):
    g.apply("RESHAPE", [g.input(FLOAT, (6,)), g.input(INT32, (2,))])


def open_width(g):
    x = g.input(FLOAT, (1, 1))
    g.table.tensors[x.index].shapeSignature = [-1, -1]
    g.apply("NEG", [x])


def quantised_sine(g):
    g.apply("SIN", [g.input(g.kind("int8"), (4,))])


def scale_not_a_number(g):
    g.apply("TANH", [g.input(Kind("int8", np.nan), (4,))])


def zero_point_too_large(g):
    g.apply("RELU", [g.input(g.kind("int8"), (4,))], Kind("int8", 0.1, 300))


def short_weights(g):
    g.apply("ADD", [g.input(FLOAT, (4,)), g.constant([0] * 9, FLOAT, shape=(4,))])


def unwritten_tensor(g):
    g.apply("ADD", [g.input(FLOAT, (4,)), g.tensor(FLOAT, (4,))])


def too_many_axes(g):
    g.apply("NEG", [g.input(FLOAT, (1,) * 9)])


def sparse_weights(g):
    weights = g.constant([1, 2], FLOAT)
    g.table.tensors[weights.index].sparsity = schema.SparsityParametersT()
    g.apply("ADD", [g.input(FLOAT, (2,)), weights])


def endless_recursion(g):
    for graph in (g, Graph(g.model)):
        x = graph.input(BOOL, ())
        graph.apply("IF", [x, x], thenSubgraphIndex=1, elseSubgraphIndex=1)


FAULTS = {
    fused_tanh: "(CONV_2D): error: a fused activation",
    shuffled_weights: "shuffled",
    zero_stride: "stride",
    shape_from_data: "--const",
    open_width: "--shape",
    quantised_sine: "quantised int8",
    scale_not_a_number: "scale of nan",
    zero_point_too_large: "zero point 300",
    short_weights: "needs 16 bytes",
    unwritten_tensor: "before anything writes it",
    too_many_axes: "9 axes",
    sparse_weights: "sparse",
    endless_recursion: "nested too deeply",
}


@pytest.mark.parametrize("build", FAULTS)
def test_a_fault_is_named(build, tmp_path):
    model = Model()
    build(model.main)
    path = model.save(tmp_path)
    message = refusal(path)
    assert str(path) in message
    assert FAULTS[build] in message


def test_truncated_files(tmp_path):
    data, path = next(DIGITS.rglob("*.tflite")).read_bytes(), tmp_path / "cut.tflite"
    for size in (8, 9, 30, *range(100, len(data) - 100, len(data) // 20)):
        path.write_bytes(data[:size])
        assert "truncated" in refusal(path)


def damaged_copies(data, random, count):
    """Most words of a small model are offsets, indices and sizes, so words are replaced."""
    for _ in range(count):
        words = np.frombuffer(data[: len(data) // 4 * 4], np.int32).copy()
        small = np.flatnonzero(abs(words.astype(np.int64)) < 200)
        for at in (random.choice(small), random.integers(2, len(words)))[: random.integers(1, 3)]:
            near = int(words[at]) % 2**30 + random.integers(-4, 5)
            words[at] = random.choice([near, near, 0, 1, -1, 2**31 - 1, -(2**31)])
        yield words.tobytes()


def check_damage(name, count, folder):
    function, dtype, _ = SAMPLES[name]
    model = Model(count)
    function(model.main, dtype)
    path = model.save(folder)
    for data in damaged_copies(path.read_bytes(), model.random, count):
        path.write_bytes(data)
        done = ingot("dump", path, status=None)
        assert done.returncode == 0 or (done.returncode == 3 and str(path) in done.stderr)


@pytest.mark.parametrize("name", sample(SAMPLES, 3))
def test_damaged_files(name, tmp_path):
    check_damage(name, 8, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_many_damaged_files(name, tmp_path):
    check_damage(name, 200, tmp_path)
