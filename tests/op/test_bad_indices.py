"""Where a framework stops at an index in the data, a run fails and names the layer."""

import subprocess

import numpy as np
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, RuntimeException

from harness import assert_matches, ingot, input_options, refusal, report_of, run_model
from onnx_models import check, floats, oracle, parse, saved, single
from tflite_builder import FLOAT, INT32, Model, check_model
from training import data_options

X = floats(2, 3, 4)
STOPS = (Fail, InvalidArgument, RuntimeException)


def failure(path, inputs, *options):
    out = path.parent / "failed"
    done = ingot("run", path, *input_options(inputs, path.parent), "-o", out, *options, status=3)
    assert not out.exists()
    return done.stderr


def kernels(path, *options):
    return [layer["kernel"] for layer in report_of("inspect", path, *options)["layers"]]


# Each has indices at the edges of what is allowed, and then some just beyond them.
ONNX = {
    "y = Gather<axis = 1>(x, at)": ([-3, 2], [0, 3], [-4, 0], [2**32, 0]),
    "y = GatherElements<axis = 2>(x, at)": ([[[-4, 3]]], [[[4, 0]]], [[[0, -5]]]),
    "y = GatherND(x, at)": ([[-2, 2], [1, -3]], [[2, 0], [0, 0]], [[0, 0], [0, 3]]),
    "u = Slice(x, zeros, ones) y = ScatterElements<axis = 1>(x, at, u)": ([[[-3]]], [[[3]]]),
    "y = ScatterND(x, at, x)": ([[-1], [0]], [[0], [2]], [[-3], [0]]),
    "y = ReverseSequence<batch_axis = 0, time_axis = 1>(x, at)": ([1, 3], [4, 1], [1, -1]),
}


@pytest.mark.parametrize("nodes", ONNX)
def test_onnx_stops_where_its_runtime_does(nodes, tmp_path):
    good, *bad = map(np.int64, ONNX[nodes])
    model = single(nodes, {"x": X, "at": good}, zeros=[0, 0, 0], ones=[1, 1, 1])
    check(model, tmp_path, X, good)
    path = tmp_path / "model.onnx"
    for at in bad:
        with pytest.raises(STOPS):
            oracle(path, [X, at])
        assert f"layer 'y' ({model.graph.node[-1].op_type}): error: " in failure(path, [X, at])


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint32, np.int64, np.uint64])
def test_every_type_of_index_is_checked_before_it_is_narrowed(dtype, tmp_path):
    path = tmp_path / "model.relay"
    path.write_text(
        '#[version = "0.0.5"]\n'
        f"def @main(%x: Tensor[(4), float32], %at: Tensor[(2), {np.dtype(dtype).name}]) {{\n"
        '  take(%x, %at, axis=0, mode="fast")\n}\n'
    )
    x, most = floats(4), np.iinfo(dtype).max
    assert_matches(run_model(path, [x, np.array([3, 0], dtype)]).outputs[0], x[[3, 0]])
    for index in (4, most, most // 2 + 1):
        assert "an index is outside 0 to 3" in failure(path, [x, np.array([0, index], dtype)])


def test_an_axis_of_one_element_is_checked_too(tmp_path):
    x = floats(1, 4)
    path = saved(single("y = Gather(x, at)", {"x": x, "at": np.int64([0])}), tmp_path)
    assert "outside -1 to 0" in failure(path, [x, np.int64([1])])


def test_a_label_is_a_class_or_the_ignored_one(tmp_path):
    x, nodes = floats(3, 4), "y = SoftmaxCrossEntropyLoss<ignore_index = -100>(x, at)"
    good = np.int64([3, -100, 0])
    check(single(nodes, {"x": x, "at": good}), tmp_path, x, good)
    for label in (4, -1):
        message = failure(tmp_path / "model.onnx", [x, np.int64([0, label, 0])])
        assert "a label is outside 0 to 3" in message


@pytest.mark.parametrize(
    ("nodes", "x", "good", "bad"),
    [
        ("y = MaxUnpool<kernel_shape = [2], strides = [2]>(x, at)", X[:1, :1, :2], [[[0, 3]]], 4),
        ("y = RoiAlign(x, boxes, at)", floats(2, 1, 4, 4), [1], 2),
        ("y = RotaryEmbedding(x, angles, angles, at)", floats(1, 1, 1, 4), [[2]], 3),
        ("y = RNN<hidden_size = 4>(x, cell, cell, , at)", X, np.int32([2, 1, 2]), 3),
    ],
    ids=["unpool", "boxes", "rotary", "recurrent"],
)
def test_other_operators_that_take_indices(nodes, x, good, bad, tmp_path):
    good = np.asarray(good)
    weights = {"boxes": np.float32([[0, 0, 2, 2]]), "angles": floats(3, 2), "cell": floats(1, 4, 4)}
    check(
        single(nodes, {"x": x, "at": good}, 23 if "Rot" in nodes else 17, **weights),
        tmp_path,
        x,
        good,
    )
    for index in (bad, -1):
        assert "is outside 0 to" in failure(tmp_path / "model.onnx", [x, np.full_like(good, index)])


def test_a_slice_that_would_be_shorter_fails(tmp_path):
    x, nodes = floats(6), "end = Add(at, two) y = Slice(x, at, end)"
    path = saved(single(nodes, {"x": x, "at": np.int64([0])}, two=[2]), tmp_path)
    # Given the model itself, `run` would compile it for each start.
    ingot("compile", path, "--target", "script", "-o", tmp_path)
    compiled = tmp_path / "model.py"
    for start in range(-8, 7):
        inputs = [x, np.int64([start])]
        (want,) = oracle(path, inputs)
        if want.size == 2:
            assert_matches(run_model(compiled, inputs).outputs[0], want)
        else:
            assert "a slice's start is outside 0 to 4" in failure(compiled, inputs)


def test_a_cache_is_not_written_past_its_end(tmp_path):
    inputs = {"x": X, "u": floats(2, 2, 4), "at": np.int64([1, 0])}
    path = saved(single("y = TensorScatter(x, u, at)", inputs, 24), tmp_path)
    want = X.copy()
    want[0, 1:], want[1, :2] = inputs["u"]
    assert_matches(run_model(path, inputs).outputs[0], want)
    for start in (2, -1, 2**32):
        assert "outside 0 to 1" in failure(path, {**inputs, "at": np.int64([0, start])})


TFLITE = {
    "GATHER": (lambda x, at: [x, at], [1, 0], [2, 0], [0, -1]),
    "GATHER_ND": (lambda x, at: [x, at], [[1, 2]], [[2, 0]], [[0, -1]]),
    "EMBEDDING_LOOKUP": (lambda x, at: [at, x], [1, 0], [2, 0], [0, -1]),
    "SLICE": (lambda x, at: [x, at, [2, 2, 2]], [0, 1, 2], [0, 2, 0], [1, 0, 0]),
    "SCATTER_ND": (lambda x, at: [at, x, [3, 3, 4]], [[2], [0]], [[3], [0]], [[-1], [0]]),
}


@pytest.mark.parametrize("operator", TFLITE)
def test_tflite_takes_no_index_outside_and_no_negative_one(operator, tmp_path):
    operands, good, *bad = TFLITE[operator]
    model = Model()
    g = model.main
    x, at = g.input(FLOAT, X.shape, X), g.input(INT32, np.shape(good), np.int32(good))
    g.apply(operator, operands(x, at), FLOAT)
    check_model(model, tmp_path)
    for at in bad:
        assert f"({operator}): error: " in failure(model.save(tmp_path), [X, np.int32(at)])


def test_a_constant_index_is_refused_when_compiling(tmp_path):
    path = saved(single("y = GatherND(x, at)", {"x": X}, at=[[1, 3]]), tmp_path)
    assert "an index is outside -3 to 2: it is 3" in refusal(path)


BRANCHES = """
branches (float[4] x, int64[1] at, bool first) => (float[1] y) {
    y = If(first) <
        then_branch = a () => (float[1] p) { p = Gather(x, at) },
        else_branch = b () => (float[1] q) { less = Sub(at, four) q = Gather(x, less) }>
}"""
NEVER = """
never (float[4] x, int64[1] at, bool first) => (float[1] y) {
    y = If(first) <
        then_branch = a () => (float[1] p) { p = Gather(x, at) },
        else_branch = b () => (float[1] q) { q = Gather(x, four) }>
}"""
LOOP = """
loop (float[4] x, int64[1] at, int64 trips) => (float[1] y) {
    y = Loop(trips, , zero) <body = b (int64 i, bool go, float[1] sum) => (bool on, float[1] next) {
        on = Identity(go) term = Gather(x, at) next = Add(sum, term) }>
}"""


@pytest.mark.parametrize("target", ["native", "script"])
@pytest.mark.parametrize(
    ("text", "quiet", "loud"),
    [
        (BRANCHES, (7, False), (7, True)),
        (BRANCHES, (-4, True), (-4, False)),
        (NEVER, (1, True), (1, False)),
        (LOOP, (9, 0), (9, 2)),
    ],
    ids=["then", "else", "constant", "loop"],
)
def test_only_what_the_model_runs_is_checked(text, quiet, loud, target, tmp_path):
    x, path = floats(4), saved(parse(text, four=[4], zero=np.float32([0])), tmp_path)
    quiet, loud = ([x, np.int64([at]), np.array(choice)] for at, choice in (quiet, loud))
    (got,) = run_model(path, quiet, "--target", target).outputs
    assert_matches(got, oracle(path, quiet)[0])
    with pytest.raises(STOPS):
        oracle(path, loud)
    assert "an index is outside -4 to 3" in failure(path, loud, "--target", target)


@pytest.mark.parametrize("target", ["c", "script"])
def test_a_script_in_a_branch_asserts_only_when_that_is_taken(target, tmp_path):
    (tmp_path / "root.py").write_text(
        "def root(x):\n    y = output_tensor(x.shape)\n    for i in range(len(x)):\n"
        "        assert x[i] >= 0.0, 'no root'\n        y[i] = sqrt(x[i])\n    return y\n"
    )
    text = """m (float[2] x, bool first) => (float[2] y) {
        y = If(first) <then_branch = a () => (float[2] p) { p = Sqrt(x) },
                       else_branch = b () => (float[2] q) { q = Neg(x) }> }"""
    path, x = saved(parse(text), tmp_path), np.float32([4, -9])
    options = ("--op", f"Sqrt={tmp_path / 'root.py'}", "--target", target)
    assert_matches(run_model(path, [x, np.array(False)], *options).outputs[0], -x)
    assert_matches(run_model(path, [abs(x), np.array(True)], *options).outputs[0], abs(x) ** 0.5)
    assert "no root" in failure(path, [x, np.array(True)], *options)


def test_a_loop_in_a_branch_that_is_not_taken_does_not_start(tmp_path):
    text = """m (float x, bool first) => (float y) {
        y = If(first) <else_branch = b () => (float q) { q = Neg(x) },
            then_branch = a () => (float p) {
                p = Loop(, yes, x) <body = c (int64 i, bool go, float v) => (bool on, float w) {
                    w = Sin(v) inner = Loop(, yes, w) <
                        body = d (int64 j, bool more, float s) => (bool again, float t) {
                            t = Cos(s) again = Less(t, two) }>
                    on = Less(inner, two) }>
                }> }"""
    model = parse(text, yes=True, two=np.float32(2))
    check(model, tmp_path, np.float32(1), np.array(False))


@pytest.mark.parametrize(
    "nodes",
    [
        "i = ArgMax<axis = 1, keepdims = 0>(x)",
        "v, i = TopK<axis = 1>(x, two)",
        "i = Clip(at, low, high)",
        "i = Mod(at, three)",
        "b = Less(at, three) i = Cast<to = 7>(b)",
        "b = Less(at, three) c = Clip(at, low, high) i = Where(b, c, two)",
    ],
)
def test_an_index_that_is_proved_in_range_costs_nothing(nodes, tmp_path):
    at = np.int64([-(2**40), 5, 2**40 + 1])
    inputs, constants = {"x": X, "at": at}, {"two": [2], "three": 3, "low": -3, "high": 2}
    check(single(f"{nodes} y = Gather<axis = 1>(x, i)", inputs, **constants), tmp_path, X, at)
    assert "loops:check_range" not in kernels(tmp_path / "model.onnx")
    shorter = f"{nodes} cut = Slice(x, none, one, one) y = Gather<axis = 1>(cut, i)"
    path = saved(single(shorter, inputs, none=[0], one=[1], **constants), tmp_path)
    assert "loops:check_range" in kernels(path)


def embedding(folder):
    """Its second layer is the one that can fail."""
    nodes = "early = Gather(table, first) late = Gather(narrow, second) y = Add(early, late)"
    inputs = {"first": np.int64([9, 0]), "second": np.int64([2, 0])}
    return saved(single(nodes, inputs, table=floats(10, 4), narrow=floats(3, 4)), folder)


@pytest.mark.parametrize(
    "options",
    [
        "--target c",
        "--target script",
        "--target cortex-m0",
        "--target cortex-m4 --ram 1K",
        "--threads 2 --no-memory-reuse",
    ],
)
def test_every_target_names_the_layer(options, tmp_path):
    path, good = embedding(tmp_path), [np.int64([9, 0]), np.int64([2, 0])]
    assert_matches(run_model(path, good, *options.split()).outputs[0], oracle(path, good)[0])
    message = failure(path, [good[0], np.int64([0, 3])], *options.split())
    assert "layer 'late' (Gather): error: an index is outside -3 to 2" in message


PROGRAM = r"""
#include <stdio.h>
#include "model.c"
static _Alignas(MODEL_ARENA_ALIGN) unsigned char arena[MODEL_ARENA_BYTES];
int main(void)
{
    const int64_t good[] = {1, 2}, bad[] = {1, 30522};
    float y[MODEL_OUTPUT_0_COUNT];
    int status = model_run(arena, good, bad, y);
    printf("%d [%s]\n", status == MODEL_STATUS_BAD_INDEX, model_failure(arena));
    status = model_run(arena, good, good, y);
    printf("%d [%s]\n", status, model_failure(arena));
}
"""


def run_program(model, program, folder, *options):
    report = report_of("compile", model, "-o", folder / "out", "--name", "model", *options)
    (folder / "out/main.c").write_text(program)
    flags = ["-O2", "-Wall", "-Wextra", "-Werror", "-DNDEBUG", *report["cflags"]]
    subprocess.run(["cc", *flags, "main.c", *report["ldflags"]], cwd=folder / "out", check=True)
    return subprocess.check_output([folder / "out/a.out"], text=True).splitlines()


def test_a_program_gets_a_status_and_can_run_again(tmp_path):
    assert run_program(embedding(tmp_path), PROGRAM, tmp_path) == [
        "1 [layer 'late' (Gather): an index is outside -3 to 2]",
        "0 []",
    ]


ROOTS = """
def roots(x: Tensor((40000,), "float32"), at: int32):
    y = output_tensor((40000,), "float32")
    for i in parallel(40000):
        assert x[i] >= 0.0, "no root"
        y[i] = sqrt(x[i]) + x[at]
    return y
"""
ASSERTING = r"""
#include <stdio.h>
static const char *seen = "nothing";
#define INGOT_ASSERT(condition, message) ((condition) ? (void)0 : (void)(seen = (message)))
#include "model.c"
static _Alignas(MODEL_ARENA_ALIGN) unsigned char arena[MODEL_ARENA_BYTES];
static float x[40000], y[40000];
int main(void)
{
    int32_t good = 0, bad = 40000;
    int status = model_run(arena, x, &bad, y);
    printf("%d %s\n", status == MODEL_STATUS_BAD_INDEX, seen);
    x[39999] = -1;
    status = model_run(arena, x, &good, y);
    printf("%d %s\n", status == MODEL_STATUS_ASSERTION, seen);
}
"""


@pytest.mark.parametrize("threads", [1, 3])
def test_a_script_tells_an_assertion_from_an_index(threads, tmp_path):
    (tmp_path / "roots.py").write_text(ROOTS)
    lines = run_program(tmp_path / "roots.py", ASSERTING, tmp_path, "--threads", threads)
    assert lines == ["1 nothing", "1 no root"]


def test_eval_train_and_calibration_refuse_a_bad_sample(tmp_path):
    nodes = "row = Gather(table, at) y = MatMul(row, weights)"
    model = single(nodes, {"at": np.int64([0])}, table=floats(5, 8), weights=floats(8, 3))
    path, samples = saved(model, tmp_path), np.int64([0, 4, 5, 1])
    data = data_options(samples, np.int64([0, 1, 2, 0]), tmp_path)
    cause = "layer 'row' (Gather): error: an index is outside -5 to 4"
    assert f"{cause}, in run 3 of 4" in ingot("eval", path, *data, status=3).stderr
    assert cause in ingot("train", path, *data, "-o", tmp_path, status=3).stderr
    assert "an index is outside -5 to 4" in refusal(path, "--quantize", tmp_path / "x.npy")


@pytest.mark.parametrize("target", ["c", "cortex-m4"])
def test_made_up_inputs_suit_a_table_of_one_row(target, tmp_path):
    path = saved(
        single("y = Gather(table, at)", {"at": np.int64([0])}, table=floats(1, 4)), tmp_path
    )
    assert report_of("profile", path, "--target", target)["layers"]
    report_of("compile", path, "--target", target, "--self-test", "-o", tmp_path / "out")
    nodes = "far = Add(at, five) y = Gather(table, far)"
    saved(single(nodes, {"at": np.int64([0])}, table=floats(1, 4), five=5), tmp_path)
    assert "made up" in ingot("profile", path, "--target", target, status=3).stderr
