"""Sizes that vary, and branches: in printed scripts, and in those that users write."""

import runpy
import shlex
import shutil
import sys
from functools import reduce
from operator import add

import numpy as np
import pytest

from harness import (
    ROOT,
    assert_all_match,
    case_model,
    ingot,
    numbered,
    refusal,
    run_model,
    shared_path,
)
from onnx_models import floats, oracle, parse, saved
from random_graphs.compare_sizes import arrays
from random_graphs.varying_graph import RUNS, axis_names, bounds_of, model_of, varying_case
from scripts import printed, refused, written
from varying import BAD_INDEX, BAD_SHAPE, Build, RunError


def imported(script):
    """The script's function under plain Python, which always gives a tuple."""
    sys.path.insert(0, str(script.parent))
    try:
        function = runpy.run_path(str(script))["net"]
    finally:
        sys.path.pop(0)

    def call(*inputs):
        results = function(*inputs)
        return results if isinstance(results, tuple) else (results,)

    return call


def check_both_ways(model, folder, runs, answer, *options):
    """Require the answers from the printed script, both under Python and compiled."""
    script = printed(model, folder, *options)
    function = imported(script)
    with Build(script, "--target", "c") as build:
        for inputs in runs:
            assert_all_match(function(*inputs), answer(*inputs))
            build.check(inputs, answer(*inputs))
    return script


def check_onnx(text, folder, runs, *options, **weights):
    model = saved(parse(text, **weights), folder)
    return check_both_ways(model, folder, runs, lambda *inputs: oracle(model, inputs), *options)


def failure(build, *inputs):
    with pytest.raises(RunError) as caught:
        build(*inputs)
    return caught.value.status, str(caught.value)


JOINED = """
    net (float[batch, 2, n] a, float[batch, 2, m] b, float[batch, 2, k] c) => (float y, float z) {
        both = Concat <axis = 2> (a, b)
        sum = Add (both, c)
        y = Conv <strides = [2]> (sum, w)
        z = Flatten (b)
    }
"""


def test_given_sizes_and_their_formulas(tmp_path):
    def inputs(batch, n, m, k):
        return [floats(batch, 2, size) for size in (n, m, k)]

    runs = [inputs(1, 3, 0, 3), inputs(3, 1, 5, 6), inputs(2, 4, 5, 1), inputs(3, 9, 9, 1)]
    bounds = ("--dim", "*=0..9", "--dim", "batch=1..3")
    script = check_onnx(JOINED, tmp_path, runs, *bounds, w=floats(4, 2, 3))
    assert 'b: Tensor(("batch", 2, Size("m", 0, 9)), "float32")' in script.read_text()
    faults = {
        "along axis 2 is( 10, which is)? outside 0..9": inputs(1, 10, 1, 1),
        "do not broadcast": inputs(1, 2, 2, 3),
        "as the other inputs have it": [floats(2, 2, 3), *inputs(1, 3, 3, 6)[1:]],
        "too small|negative|window": inputs(1, 0, 0, 0),
    }
    with Build(script, "--target", "c") as build:
        for message, bad in faults.items():
            with pytest.raises(ValueError, match=message):
                imported(script)(*bad)
            with pytest.raises(RunError, match=message) as caught:
                build(*bad)
            assert caught.value.status == BAD_SHAPE


CHOICE = """
    choice (float[n] x, bool positive) => (float y) {
        y = If (positive) <
            then_branch = some () => (float kept) {
                zero = Constant <value_float = 0.0> ()
                above = Greater (x, zero)
                kept = Compress (x, above)
            },
            else_branch = twice () => (float doubled) { doubled = Concat <axis = 0> (x, x) }
        >
    }
"""


def test_a_branch_whose_sides_learn_their_shapes(tmp_path):
    runs = [[floats(n), np.bool_(side)] for n in (1, 4, 6) for side in (True, False)]
    text = check_onnx(CHOICE, tmp_path, runs, "--dim", "n=1..6").read_text()
    assert "if branch(positive):" in text


def test_format_2_stays_readable(tmp_path):
    """The file is as format 2 wrote it. Never print it anew."""
    script = shutil.copy(ROOT / "tests/stored/script_format_2/choice.txt", tmp_path / "choice.py")
    model = saved(parse(CHOICE), tmp_path)
    with Build(script, "--target", "c") as build:
        for inputs in ([floats(5), np.True_], [floats(2), np.False_]):
            build.check(inputs, oracle(model, inputs))


GROWING = """
    growing (float[n] x, int64 trips) => (float y) {
        go = Constant <value = bool {1}> ()
        y = Loop (trips, go, x) <body = step (int64 trip, bool more, float[m] so_far)
            => (bool again, float[k] longer) {
            again = Identity (more)
            turned = Neg (x)
            longer = Concat <axis = 0> (turned, so_far)
        }>
    }
"""


def test_a_loop_that_carries_a_growing_tensor(tmp_path):
    runs = [[floats(n), np.int64(trips)] for n, trips in ((1, 0), (3, 2), (2, 4))]
    check_onnx(GROWING, tmp_path, runs, "--dim", "*=0..12", "--dim", "n=1..3")


SUMS = """
    sums (float[n, 3] x, float[3] start) => (float last, float all) {
        last, all = Scan (start, x) <num_scan_inputs = 1, body = step (float[3] sum, float[3] row)
            => (float[3] next, float[3] shown) {
            next = Add (sum, row)
            shown = Neg (next)
        }>
    }
"""


def test_a_loop_whose_trips_vary(tmp_path):
    runs = [[floats(n, 3), floats(3)] for n in (1, 2, 5)]
    assert "repeat(n)" in check_onnx(SUMS, tmp_path, runs, "--dim", "n=1..5").read_text()


SLOW_CASES = (
    "bert",
    "detector_nms",
    "text_line",
    "unet",
    "whisper_merged",
    "llama",
    "streaming_gru",
)


@pytest.mark.parametrize(
    "name", ["speech_durations", *(pytest.param(x, marks=pytest.mark.slow) for x in SLOW_CASES)]
)
def test_a_shared_case_passes_under_python_and_read_back(name, tmp_path):
    case = shared_path(f"cases/sizes/{name}")
    ingot("verify", case, "--target", "script")
    script = printed(case_model(case), tmp_path, *shlex.split((case / "options.txt").read_text()))
    with Build(script, "--target", "c") as build:
        for number in range(len(list(case.glob("run_*")))):
            run = case / f"run_{number}"
            inputs, answers = ([*map(np.load, numbered(run, x))] for x in ("input", "output"))
            build.check(inputs, answers)


@pytest.mark.parametrize(
    "first", [0, *(pytest.param(x, marks=pytest.mark.slow) for x in (5, 10, 15))]
)
def test_random_graphs_under_python_and_read_back(first, tmp_path):
    case = reduce(add, map(varying_case, range(first, first + 5)))
    runs = [arrays(case.inputs(), run) for run in range(RUNS)]
    answers = [arrays(case.outputs, run) for run in range(RUNS)]
    script = printed(case.write(case, tmp_path), tmp_path, *bounds_of(model_of(case, axis_names)))
    with Build(script, "--target", "c") as build:
        for inputs, wanted in zip(runs, answers, strict=True):
            assert_all_match(imported(script)(*inputs), wanted)
            build.check(inputs, wanted)


SMOOTH = """
    def smooth(x, weights):
        assert x.shape[:1] == weights.shape, "one weight for each row"
        rows, columns = x.shape
        half = (columns - 1) // 2
        y = output_tensor((rows, half))
        turned = output_tensor((x.size,))
        for i in parallel(rows):
            window = allocate((columns,))
            for j in range(columns):
                window[j] = x[i, columns - 1 - j]
                turned[i * columns + j] = window[j] if j + 1 == columns else x[i, j + 1]
            for j in vectorize(half):
                y[i, j] = (window[2 * j] + window[2 * j + 2]) / columns
        for i in range(y.size):
            y.flat[i] *= weights[i // half]
        return y, turned
"""


def smooth(x, weights):
    half, back = (x.shape[1] - 1) // 2, x[:, ::-1]
    pairs = (back[:, : 2 * half : 2] + back[:, 2::2]) / np.float32(x.shape[1])
    return [pairs * weights[:, None], np.roll(x, -1, 1).ravel()]


def test_ranges_make_a_users_shapes_vary(tmp_path):
    source = written(tmp_path, SMOOTH)
    options = ("--shape", "x=0..4x1..9:float32", "--shape", "weights=0..4:float32")
    runs = [[floats(*shape), floats(shape[0])] for shape in ((4, 9), (1, 1), (0, 5), (3, 4))]
    check_both_ways(source, tmp_path, runs, smooth, *options)
    with Build(source, *options, "--threads", 2) as build:
        for inputs in runs:
            build.check(inputs, smooth(*inputs))
        assert "one weight for each row" in failure(build, floats(2, 3), floats(3))[1]


def test_plain_indices_need_no_check(tmp_path):
    text = """
        def f(x: Tensor(("n", "m")), taps: Tensor(("k",))):
            n, m = x.shape
            y = output_tensor((n * m,))
            for i in range(n):
                for j in range(m):
                    y[i * m + j] = x[n - 1 - i, j] + x[i, min(j + 1, m - 1)]
                    if j + 2 < m:
                        y[i * m + j] += x[i, j + 2]
                for j in range(m - len(taps) + 1):
                    for k in range(len(taps)):
                        y[i * m] += x[i, j + k] * taps[k]
            for i in range(x.size):
                y[i] += x.flat[i]
            return y
    """
    ingot("compile", written(tmp_path, text), "--dim", "*=1..50", "--name", "net", "-o", tmp_path)
    assert "an index of" not in (tmp_path / "net.c").read_text()


def test_an_index_is_checked_against_the_size_of_this_run(tmp_path):
    text = """
        def f(x: Tensor(("n",)), at: int32):
            y = output_tensor(x.shape)
            for i in range(len(x)):
                y[i] = x[i]
            if x[at] > 100:
                y[0] = 0
            else:
                y[at] = -x[at]
            return y
    """
    with Build(written(tmp_path, text), "--dim", "n=0..8") as build:
        build.check([np.float32([1, 2]), np.int32(1)], [np.float32([1, -2])])
        for size, at in ((2, 2), (2, -1), (0, 0), (8, 8)):
            with pytest.raises(RunError, match="an index of 'x' is outside 0 to n-1") as caught:
                build(floats(size), np.int32(at), shapes=[(size,)])
            assert caught.value.status == BAD_INDEX


RAMP = """
    def ramp(x: Tensor(("rows",)), rows, tile_size):
        y = output_tensor((rows, tile_size))
        for i in range(rows):
            for j in range(tile_size):
                y[i, j] = x[i] * j
        return y
"""


def test_a_size_parameter_follows_its_axis_or_becomes_an_input(tmp_path):
    def ramp(x, size):
        return [np.outer(x, np.arange(size, dtype=np.float32))]

    source, options = written(tmp_path, RAMP), ("--dim", "rows=1..3", "--dim", "tile_*=0..5")
    runs = [[floats(rows), np.int32(size)] for rows, size in ((3, 5), (1, 0), (2, 3))]
    with Build(check_both_ways(source, tmp_path, runs, ramp, *options), "--target", "c") as build:
        status, message = failure(build, floats(2), np.int32(6))
        assert status == BAD_SHAPE
        assert "the size 'tile_size' is outside 0..5" in message
    result = run_model(source, [floats(2)], "--dim", "rows=2", "--dim", "tile_*=4")
    assert_all_match(result.outputs, ramp(floats(2), 4))


POSITIVES = """
    @script
    def positives(x: Tensor((Size("n", 0, 6),), "float32")):
        require(len(x) % 2 == 0, "pairs are needed")
        count = 0
        for i in range(len(x)):
            count += int32(x[i] > 0)
        kept = learn_size(count, 0, min(len(x), 4), "too many are positive")
        y = output_tensor((kept,))
        at = 0
        for i in range(len(x)):
            if x[i] > 0:
                y[at] = x[i]
                at += 1
        return y
"""


def test_a_script_learns_and_requires_sizes(tmp_path):
    source = written(tmp_path, POSITIVES)
    runs = [[np.float32(x)] for x in ([], [-1, -2], [1, -2, 3, 4], [1, 2, 0, 3, 0, 4])]
    check_both_ways(source, tmp_path, runs, lambda x: [x[x > 0]])
    for size, message in ((3, "pairs are needed"), (6, "too many are positive")):
        np.save(tmp_path / "x.npy", np.ones(size, np.float32))
        for target in ("c", "script"):
            words = ("-i", tmp_path / "x.npy", "-o", tmp_path / "out", "--target", target)
            assert message in ingot("run", source, *words, status=3).stderr


def test_options_only_narrow_the_scripts_own_bounds(tmp_path):
    source = written(tmp_path, POSITIVES)
    assert 'Size("n", 2, 6)' in printed(source, tmp_path, "--dim", "*=2..99").read_text()
    assert "x: Tensor((4,)" in printed(source, tmp_path, "--dim", "n=4").read_text()
    assert "the script is written for 0..6" in refusal(source, "--dim", "n=1..7")
    assert "outside 0..6" in refusal(source, "--shape", "x=1..7")
    assert "needs fixed sizes" in refusal(source, "--dim", "n=4", "--target", "calyx")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("for i in const_range(len(x)): pass", "must be known at compile time, but n varies"),
        ("y[8] = 0", "the index is 8 along axis 0"),
        ("require(x[0] > 0)", "one comparison of two sizes"),
        ("for i in range(2): require(len(x) > 2)", "only among whole layers"),
        ("for i in range(2): k = learn_size(i, 0, 2)", "only among whole layers"),
        ("k = learn_size(x[0], 0, 2)", "must be an integer"),
        ("z = allocate((int32(x[0]),))", "must be known at compile time"),
    ],
)
def test_what_cannot_vary_is_refused(line, message, tmp_path):
    text = f'def f(x: Tensor(("n",))):\n    y = output_tensor(x.shape)\n    {line}\n    return y\n'
    assert message in refused(tmp_path, text, "--dim", "n=1..8")


def test_a_defined_operator_takes_sizes_that_vary(tmp_path):
    definition = """
        def tile(x, repeats):
            y = output_tensor((len(x) * repeats[0],))
            for i in range(len(y)):
                y[i] = x[i % len(x)]
            return y
    """
    text = """
        tiled (float[n] x) => (float y) {
            size = Shape (x)
            wide = Tile (x, size)
            y = Relu (wide)
        }
    """
    options = ("--dim", "n=0..4", "--op", f"Tile={written(tmp_path, definition, 'tile.py')}")
    runs = [[floats(n)] for n in (0, 1, 3, 4)]
    check_onnx(text, tmp_path, runs, *options)
    with Build(tmp_path / "model.onnx", *options) as build:
        for inputs in runs:
            build.check(inputs, oracle(tmp_path / "model.onnx", inputs))
    written(tmp_path, definition.replace("(x, ", '(x: Tensor((Size("n", 0, 3),)), '), "tile.py")
    assert "which is not this type" in refusal(tmp_path / "model.onnx", *options)
