"""Sizes that vary: the options, the generated API, and what a run refuses."""

import shlex

import numpy as np
import pytest

from harness import HOST_TARGETS, case_model, ingot, numbered, refusal, report_of, shared_path
from onnx_models import floats, oracle, parse, saved
from varying import BAD_SHAPE, Build, RunError, check_sizes

CASES = ["bert", "detector_nms", "llama", "speech_durations", "streaming_gru", "text_line", "unet"]
CASES += ["llama_4_bits", "whisper_merged"]


@pytest.mark.parametrize("target", HOST_TARGETS)
@pytest.mark.parametrize("name", CASES)
def test_shared_case(name, target):
    case = shared_path(f"cases/sizes/{name}")
    options = shlex.split((case / "options.txt").read_text())
    with Build(case_model(case), *options, "--target", target) as build:
        for run in sorted(case.glob("run_*")):
            build.check(*([*map(np.load, numbered(run, side))] for side in ("input", "output")))


def adder(folder, first="n", second="m"):
    model = parse("add (float[2,n] a, float[2,m] b) => (float y) { y = Add(a, b) }")
    for port, name in zip(model.graph.input, (first, second), strict=True):
        port.type.tensor_type.shape.dim[1].dim_param = name
    return saved(model, folder)


def failure(build, *inputs):
    with pytest.raises(RunError) as caught:
        build(*inputs)
    assert caught.value.status == BAD_SHAPE
    return str(caught.value)


def test_a_size_that_may_be_1_broadcasts_when_it_is(tmp_path):
    model = adder(tmp_path)
    with Build(model, "--dim", "*=0..9") as build:
        for n, m in [(9, 9), (1, 5), (5, 1), (1, 1), (0, 0), (0, 1), (1, 0)]:
            inputs = [floats(2, n), floats(2, m, seed=1)]
            build.check(inputs, oracle(model, inputs))
        assert "do not broadcast" in failure(build, floats(2, 3), floats(2, 4))


def test_a_run_names_the_size_that_is_wrong(tmp_path):
    with Build(adder(tmp_path, "n", "n"), "--dim", "n=2..6") as build:
        assert failure(build, floats(2, 7), floats(2, 7)) == (
            "input 'a': its size along axis 1 is outside 2..6; --dim 'n=LOW..HIGH' sets that"
        )
        assert "outside 2..6" in failure(build, floats(2, 1), floats(2, 1))
        assert "axis 0 is not 2" in failure(build, floats(3, 4), floats(2, 4))
        assert "input 'b': its size along axis 1 is not n" in failure(
            build, floats(2, 3), floats(2, 4)
        )
        build.check([np.ones((2, 6), "f")] * 2, [np.full((2, 6), 2, "f")])


def test_a_size_named_by_a_formula_is_worked_out(tmp_path):
    model = parse("""join (float[past] a, float[new] b, float[both] mask) => (float y) {
        all = Concat<axis=0>(a, b)  y = Mul(all, mask) }""")
    model.graph.input[2].type.tensor_type.shape.dim[0].dim_param = "past + new"
    path = saved(model, tmp_path)
    fixed = report_of("inspect", path, "--dim", "past=3", "--dim", "new=2")
    assert fixed["inputs"][2]["shape"] == [5]
    assert not fixed.get("variable_shapes")
    with Build(path, "--dim", "*=0..8") as build:
        assert build.report["outputs"][0]["shape"] == [8]
        for past, new in [(0, 8), (7, 1), (0, 0)]:
            inputs = [floats(past), floats(new, seed=1), floats(past + new, seed=2)]
            build.check(inputs, oracle(path, inputs))
        assert "'past + new' is outside 0..8" in failure(build, floats(5), floats(5), floats(8))


def test_the_last_matching_option_wins(tmp_path):
    model = adder(tmp_path, "left_length", "right_length")

    def shapes(*patterns):
        words = [word for pattern in patterns for word in ("--dim", pattern)]
        return [port["shape"][1] for port in report_of("inspect", model, *words)["inputs"]]

    assert shapes("*=1..4", "right_*=1..9") == [4, 9]
    assert shapes("right_*=1..9", "*_length=1..4") == [4, 4]
    assert shapes("*=1..4", "left_length=1") == [1, 4]


@pytest.mark.parametrize("value", ["n=5..2", "n=1..", "n=..4", "n=1...4", "n=1..99999999999"])
def test_a_bad_range_is_refused(tmp_path, value):
    assert "length=1..512" in refusal(adder(tmp_path), "--dim", value, status=2)


def test_the_bound_is_never_taken_for_the_size(tmp_path):
    text = """traps (float[b,n] x) => (float shape, float count, float mean, float back,
            float tail, float mirrored, float joined, float steps, float last, float flat) {
        shape = Shape(x)
        count = Size(x)
        mean = ReduceMean<axes=[1]>(x)
        back = Slice(x, minus_one, far_back, one, minus_one)
        tail = Slice(x, minus_two, far, one)
        mirrored = Pad<mode="edge">(x, pads)
        joined = Concat<axis=1>(x, tail, x)
        steps = Range(zero, count, two)
        last = Gather<axis=1>(x, minus_one)
        flat = Reshape(joined, minus_one) }"""
    lists = {"one": [1], "minus_one": [-1], "minus_two": [-2], "far": [2**63 - 1]}
    lists |= {"far_back": [-(2**63)], "pads": [0, 2, 1, 3], "zero": 0, "two": 2}
    model = parse(text, **lists)
    for port in model.graph.output:
        port.ClearField("type")
    runs = [[floats(b, n)] for b, n in [(1, 1), (2, 5), (3, 700), (1, 513)]]
    check_sizes(saved(model, tmp_path), runs, "--shape", "x=1..3x1..700", "--threads", "2")


@pytest.mark.parametrize("target", ["calyx", "rtl", "cuda-sm80"])
def test_a_target_that_needs_fixed_sizes_says_which(tmp_path, target):
    message = refusal(adder(tmp_path, "n", "n"), "--dim", "n=1..4", "--target", target)
    assert f"the size 'n' varies, but the target {target} needs fixed sizes" in message


def test_the_name_of_a_size_stays_text(tmp_path):
    model = adder(tmp_path, '*/ "??/ %s\n#error', "t")
    check_sizes(model, [[floats(2, 3), floats(2, 3)]], "--dim", "*=1..4")
    assert "\n#error" not in ingot("dump", model, "--dim", "*=1..4").stdout
