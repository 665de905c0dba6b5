"""TensorFlow Lite models with loops, branches and state, over many consecutive runs."""

import ctypes
import os
import shlex
import subprocess

import numpy as np
import pytest

from harness import HOST_TARGETS, assert_all_match, report_of, sample, shared_path
from tflite_builder import BOOL, FLOAT, INT32, Graph, Kind, Model, Oracle, check_model

RESOURCE = Kind("resource")
STEPS = 60
BAD_INDEX = 16


def aligned_junk(size):
    block = np.full(size + 64, 0xA5, np.uint8)
    return block[-block.ctypes.data % 64 :]


class Stream:
    """A compiled model, driven through its generated functions."""

    def __init__(self, path, target, folder):
        self.report = report_of("compile", path, "-o", folder, "--name", "net", "--target", target)
        flags = ["-O2", "-shared", "-fPIC", *self.report["cflags"]]
        compiler = shlex.split(os.environ.get("CC", "cc"))
        command = [*compiler, *flags, "net.c", "-o", "net.so", *self.report["ldflags"]]
        subprocess.run(command, cwd=folder, check=True)
        self.library = ctypes.CDLL(str(folder / "net.so"))
        self.state = aligned_junk(self.report.get("state_bytes", 0))

    def reset(self):
        self.library.net_reset(self.state.ctypes)

    def __call__(self, inputs, status=0):
        outputs = [np.empty(port["shape"], port["dtype"]) for port in self.report["outputs"]]
        state = [self.state] if self.report.get("state_bytes") else []
        blocks = [aligned_junk(self.report["arena_bytes"]), *state, *inputs, *outputs]
        assert self.library.net_run(*(block.ctypes for block in blocks)) == status
        return outputs


def check_stream(path, folder, make_inputs=None):
    """Many runs, then a reset and some more. The oracle must show that the state matters."""
    g, oracle = Model().main, Oracle(path)

    def noise():
        return [g.values(port["shape"], np.dtype(port["dtype"]).name) for port in oracle.inputs]

    inputs = [(make_inputs or noise)() for _ in range(STEPS)]
    answers = [oracle(step) for step in inputs]
    forgetful = (Oracle(path)(step) for step in inputs)
    assert any(not np.array_equal(a[0], b[0]) for a, b in zip(answers, forgetful, strict=True))
    for target in HOST_TARGETS:
        stream = Stream(path, target, folder / target)
        for count in (STEPS, 3):
            stream.reset()
            for step, answer in zip(inputs[:count], answers, strict=False):
                assert_all_match(stream(step), answer)


@pytest.mark.parametrize("name", ["mnist_lstm", "mnist_lstm_f32"])
def test_public_recurrent_models(name, tmp_path):
    check_stream(shared_path(f"cases/tflite/{name}/model.tflite"), tmp_path)


def test_public_wake_word_model(tmp_path):
    """Noise never wakes it, so the tensors that feed its last layer are made outputs too."""
    model = Model()
    data = shared_path("cases/tflite/okay_nabu/model.tflite").read_bytes()
    model.table = type(model.table).InitFromPackedBuf(data, 0)
    first = model.table.subgraphs[0]
    written = [
        op.outputs[0] for op in first.operators if op.outputs is not None and len(op.outputs)
    ]
    first.outputs = [*written[-4:-1], *first.outputs]
    check_stream(model.save(tmp_path), tmp_path)


def lstm_operands(g, dtype, features, batch, size):
    """All but the input, the result's kind, and the intermediates."""
    cells = 16
    width = 7 if "projection" in features else cells
    exact = dtype == "int8"

    def constant(shape, dtype, scale):
        reals = g.values(shape, "float32") * 0.4
        if not exact:
            return g.constant(reals, FLOAT)
        limit = np.iinfo(dtype).max
        return g.constant(np.clip(np.round(reals / scale), -limit, limit), Kind(dtype, scale))

    def for_gates(shape, dtype, scale, wanted=True):
        gates = [constant(shape, dtype, scale * g.random.uniform(1, 2)) for _ in range(4)]
        gates[0] = None if "coupled" in features else gates[0]
        return gates if wanted else [None] * 4

    hidden = Kind(dtype, 0.009, g.between(-20, 20)) if exact else FLOAT
    cell = Kind("int16", 2.0 ** -g.between(9, 13)) if exact else FLOAT
    peepholes = for_gates(cells, "int16", 1e-4, "peepholes" in features)
    projection = [constant((width, cells), "int8", 0.01), constant(width, "int32", 1e-4)]
    operands = [
        *for_gates((cells, size), "int8", 0.01),
        *for_gates((cells, width), "int8", 0.01),
        *peepholes[:3],
        *for_gates(cells, "int32", 1e-4),
        *(projection if "projection" in features else [None] * 2),
        g.tensor(hidden, (batch, width), variable=True),
        g.tensor(cell, (batch, cells), variable=True),
        *for_gates(cells, "int16", 1e-4, "normalized" in features),
    ]
    return operands, hidden, [Kind("int16", 0.0005)] * 4 + [hidden] if exact else ()


def add_lstm(g, dtype, features):
    batch, time, size = g.between(1, 3), g.between(1, 6), g.between(1, 20)
    time_major = "time_major" in features
    x = g.input(g.kind(dtype), (time, batch, size) if time_major else (batch, time, size))
    operands, hidden, intermediates = lstm_operands(g, dtype, features, batch, size)
    g.apply(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        [x, *operands],
        hidden,
        intermediates=intermediates,
        fusedActivationFunction=4,
        cellClip=g.pick(0.0, 1.5),
        projClip=g.pick(0.0, 0.8),
        timeMajor=time_major,
    )


LSTM_FEATURES = ["plain", "coupled time_major peepholes", "projection normalized"]


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("features", sample(LSTM_FEATURES, 2))
def test_fused_lstm(features, dtype, tmp_path):
    model = Model(len(features))
    add_lstm(model.main, dtype, features)
    check_stream(model.save(tmp_path), tmp_path)


def rnn_operands(g, batch, size, cells):
    shapes = (cells, size), (cells, cells), (cells,)
    weights = [g.constant(g.values(shape, "float32") * 0.3, FLOAT) for shape in shapes]
    return [*weights, g.tensor(FLOAT, (batch, cells), variable=True)]


def add_other_recurrent_cells(g, time_major):
    """With `time_major`, the directions are merged too, and the backward one has its own input."""
    x, rows = g.input(FLOAT, (3, 2, 5) if time_major else (2, 3, 5)), g.input(FLOAT, (2, 5))
    backward = g.input(FLOAT, x.shape) if time_major else None
    options = {"timeMajor": time_major, "fusedActivationFunction": 1 if time_major else 4}
    g.apply("RNN", [rows, *rnn_operands(g, 2, 5, 6)], fusedActivationFunction=4)
    g.apply("UNIDIRECTIONAL_SEQUENCE_RNN", [x, *rnn_operands(g, 2, 5, 6)], **options)

    options |= {"mergeOutputs": time_major, "kinds": [FLOAT] * (1 if time_major else 2)}
    both = [*rnn_operands(g, 2, 5, 6), *rnn_operands(g, 2, 5, 4)]
    g.apply("BIDIRECTIONAL_SEQUENCE_RNN", [x, *both, backward, None, None], **options)
    features = "peepholes" if time_major else "projection"
    ahead, back = (lstm_operands(g, "float32", features, 2, 5)[0] for _ in range(2))
    both = [*ahead[:17], *back[:17], *ahead[17:19], *back[17:19]]
    options |= {"fusedActivationFunction": 4, "cellClip": 1.5}
    g.apply("BIDIRECTIONAL_SEQUENCE_LSTM", [x, *both, backward, *[None] * 8], **options)

    dtype = "int8" if time_major else "float32"
    operands, hidden, intermediates = lstm_operands(g, dtype, "projection normalized", 2, 5)
    operands = [g.input(g.kind(dtype), (2, 5)), *operands]
    g.apply("LSTM", operands, hidden, intermediates=intermediates, fusedActivationFunction=4)


@pytest.mark.parametrize("time_major", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_other_recurrent_cells(time_major, tmp_path):
    model = Model()
    add_other_recurrent_cells(model.main, time_major)
    check_stream(model.save(tmp_path), tmp_path)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_svdf(dtype, tmp_path):
    model = Model()
    g = model.main
    for batch, units, rank, memory in ((2, 5, 2, 8), (1, 9, 1, 3)):
        kinds = [Kind("int8", 0.003), Kind("int16", 2e-5), Kind("int32", 2e-8), Kind("int16", 1e-3)]
        kinds = kinds if dtype == "int8" else [FLOAT] * 4
        shapes = [(units * rank, 11), (units * rank, memory), units]
        operands = [
            g.constant(g.values(s, k.dtype), k) for s, k in zip(shapes, kinds, strict=False)
        ]
        state = g.tensor(kinds[3], (batch, memory * units * rank), variable=True)
        inputs = [g.input(g.kind(dtype), (batch, 11)), *operands, state]
        g.apply("SVDF", inputs, g.kind(dtype, 12), rank=rank, fusedActivationFunction=1)
    check_stream(model.save(tmp_path), tmp_path)


def handle(g):
    return g.apply("VAR_HANDLE", [], RESOURCE, sharedName="total", container="")


def start_variable(model, data):
    initializer = Graph(model)
    value = initializer.constant(data)
    initializer.apply("ASSIGN_VARIABLE", [handle(initializer), value], [])
    model.main.apply("CALL_ONCE", [], [], initSubgraphIndex=initializer.index)


def add_to_variable(g, variable, amount):
    total = g.apply("ADD", [g.apply("READ_VARIABLE", [variable], INT32, (3,)), amount])
    g.apply("ASSIGN_VARIABLE", [variable, total], [])


def test_a_branch_assigns_a_variable_only_when_taken(tmp_path):
    model = Model()
    g, then, otherwise = model.main, Graph(model), Graph(model)
    start_variable(model, [1, 2, 3])
    x = then.input(INT32, (3,))
    add_to_variable(then, handle(then), x)
    then.returns(then.apply("MUL", [x, x]))
    otherwise.apply("NEG", [otherwise.input(INT32, (3,))])
    branches = {"thenSubgraphIndex": then.index, "elseSubgraphIndex": otherwise.index}
    result = g.apply("IF", [g.input(BOOL, (1,)), g.input(INT32, (3,))], INT32, (3,), **branches)
    g.returns(g.apply("READ_VARIABLE", [handle(g)], INT32, (3,)), result)
    check_stream(model.save(tmp_path), tmp_path)


def test_a_run_that_fails_leaves_the_state_as_it_was(tmp_path):
    model = Model()
    g = model.main
    start_variable(model, [1, 2, 3])
    x, at = g.input(INT32, (3,)), g.input(INT32, (1,), [0])
    add_to_variable(g, handle(g), x)
    g.returns(g.apply("GATHER", [x, at]))
    stream = Stream(model.save(tmp_path), "c", tmp_path)
    stream.reset()
    stream([np.int32([5, 5, 5]), np.int32([3])], status=BAD_INDEX)
    assert stream.state[:12].view(np.int32).tolist() == [1, 2, 3]


def add_while(g, initial, test, advance):
    """`test` and `advance` take a graph and the carried values."""
    condition, body = Graph(g.model), Graph(g.model)
    condition.returns(test(condition, *(condition.input(v.kind, v.shape) for v in initial)))
    body.returns(*advance(body, *(body.input(v.kind, v.shape) for v in initial)))
    subgraphs = {"condSubgraphIndex": condition.index, "bodySubgraphIndex": body.index}
    return g.apply("WHILE", initial, [value.kind for value in initial], **subgraphs)


def below(limit):
    return lambda g, counter, *_: g.apply("LESS", [counter, limit], BOOL)


def test_an_index_counts_only_in_a_branch_or_loop_that_runs(tmp_path):
    def advance(body, counter, x, at, total):
        more = body.apply("ADD", [total, body.apply("GATHER", [x, at], INT32, (1,))])
        return body.apply("ADD", [counter, 1]), x, at, more

    model = Model()
    g, then, otherwise = model.main, Graph(model), Graph(model)
    then.apply("GATHER", [then.input(INT32, (3,)), then.input(INT32, (1,))])
    otherwise.input(INT32, (3,))
    otherwise.apply("NEG", [otherwise.input(INT32, (1,))])
    x, at = g.input(INT32, (3,)), g.input(INT32, (1,), [7])
    taken, first = g.input(BOOL, (1,), [False]), g.input(INT32, (), 2)
    branches = {"thenSubgraphIndex": then.index, "elseSubgraphIndex": otherwise.index}
    chosen = g.apply("IF", [taken, x, at], INT32, (1,), **branches)
    g.returns(add_while(g, [first, x, at, chosen], below(2), advance)[3])
    check_model(model, tmp_path)
    stream = Stream(model.save(tmp_path), "c", tmp_path)
    for taken, first in ((True, 2), (False, 1)):
        stream([*g.data[:2], np.array([taken]), np.array(first, np.int32)], status=BAD_INDEX)


def test_a_loop_assigns_a_variable(tmp_path):
    def advance(body, counter, x):
        add_to_variable(body, handle(body), body.apply("MUL", [x, counter]))
        return body.apply("ADD", [counter, 2]), x

    model = Model()
    g = model.main
    start_variable(model, [5, 0, -5])
    counter, _ = add_while(g, [g.constant(1), g.input(INT32, (3,))], below(8), advance)
    g.returns(g.apply("READ_VARIABLE", [handle(g)], INT32, (3,)), counter)
    check_stream(model.save(tmp_path), tmp_path)


def test_a_variable_that_is_never_assigned_is_no_state(tmp_path):
    model = Model()
    g = model.main
    start_variable(model, [4, 5, 6])
    g.apply("ADD", [g.apply("READ_VARIABLE", [handle(g)], INT32, (3,)), g.input(INT32, (3,))])
    assert not check_model(model, tmp_path).get("state_bytes")


def test_loops_that_data_ends(tmp_path):
    def double(body, counter, x):
        return body.apply("ADD", [counter, 1]), body.apply("ADD", [x, x])

    def small(condition, _, x):
        return condition.apply("LESS", [x, 1000], BOOL)

    def small_and_early(condition, counter, x):
        parts = [small(condition, counter, x), below(5)(condition, counter)]
        return condition.apply("LOGICAL_AND", parts)

    model = Model()
    g = model.main
    for start in (3, 200, 5000):
        for test in (small, small_and_early):
            add_while(g, [g.constant(0), g.input(INT32, (), start)], test, double)
    check_model(model, tmp_path)


@pytest.mark.parametrize("trips", [0, 3, 5])
def test_nested_loops_that_write_rows(trips, tmp_path):
    """One value only collects rows; the other is also read while it is written."""

    def square(inner, counter, x):
        return inner.apply("ADD", [counter, 1]), inner.apply("TANH", [inner.apply("MUL", [x, x])])

    def advance(body, counter, collected, reread):
        row = body.apply("MEAN", [reread, [0]], shape=(1, 4), keepDims=True)
        _, row = add_while(body, [body.constant(0), row], below(2), square)
        start = body.apply("PACK", [counter, 0], valuesCount=2)
        written = [body.apply("DYNAMIC_UPDATE_SLICE", [v, row, start]) for v in (collected, reread)]
        return body.apply("ADD", [counter, 1]), *written

    model = Model()
    g = model.main
    initial = [g.constant(0), g.input(FLOAT, (5, 4)), g.input(FLOAT, (5, 4))]
    add_while(g, initial, below(trips), advance)
    check_model(model, tmp_path)
