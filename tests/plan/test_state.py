"""--state: recurrent states, caches, and the generated functions that manage them."""

import ctypes
import shlex
import subprocess

import numpy as np
import pytest

from harness import assert_matches, case_model, numbered, refusal, report_of, shared_path
from onnx_models import floats, oracle, parse, saved, session
from varying import BAD_INDEX, BAD_SHAPE, STATE_FULL, Build, RunError

PAIR = ("--state", "past=present")

CACHE = """
cache (float[batch,2,new,3] x, int64[1] pick, float[batch,2,old,3] past)
    => (float y, float present) {
    present = Concat <axis = 2> (past, x)
    turned = Transpose <perm = [0, 1, 3, 2]> (present)
    scores = MatMul(x, turned)
    y = Gather <axis = 1> (scores, pick)
}"""
CACHE_SIZES = ("--dim", "batch=1..3", "--dim", "new=0..4", "--dim", "old=0..8")


class Stream:
    """Steps a build beside ONNX Runtime, whose last input and output are the state."""

    def __init__(self, model, build, past):
        self.model, self.build, self.past = model, build, past

    def step(self, *inputs):
        *answers, self.past = oracle(self.model, [*inputs, self.past])
        self.build.check(inputs, answers)

    def refusal(self, status, *inputs):
        with pytest.raises(RunError) as caught:
            self.build(*inputs)
        assert caught.value.status == status
        return str(caught.value)


class StateFunctions:
    """The generated functions that take only a state, on that of a build."""

    def __init__(self, build):
        self.build = build
        words = ["cc", "-shared", "-fPIC", *build.report["cflags"], "net.c", "-o", "net.so", "-lm"]
        subprocess.run(words, cwd=build.folder.name, check=True)
        self.library = ctypes.CDLL(f"{build.folder.name}/net.so")

    def __call__(self, name, *arguments):
        state = np.frombuffer(self.build.state[0], np.uint8).copy()
        result = getattr(self.library, f"net_{name}")(
            ctypes.c_void_p(state.ctypes.data), *arguments
        )
        self.build.state = [state.tobytes()]
        return result

    def save(self):
        kept = ctypes.create_string_buffer(self("state_save", None))
        assert self("state_save", kept) == len(kept)
        return kept.raw

    def restore(self, kept):
        return self("state_restore", kept, ctypes.c_size_t(len(kept)))


def tokens(count, batch=2, seed=0, pick=1):
    return floats(batch, 2, count, 3, seed=seed), np.int64([pick])


def case_options(name):
    case = shared_path(f"cases/sizes/{name}")
    return case_model(case), *shlex.split((case / "options.txt").read_text())


def test_a_step_moves_nothing_as_long_as_the_cache():
    """Only the mask and the scores grow with the capacity, and they have one row for each head."""
    small, large = (
        report_of(
            "inspect",
            *case_options("llama"),
            *("--dim", "sequence_length=1", "--dim", f"past_sequence_length=0..{capacity}"),
        )
        for capacity in (1000, 2000)
    )
    one_cache = 2 * 1000 * 8
    assert max(np.prod(layer["shape"]) for layer in small["layers"]) < one_cache
    assert large["state_bytes"] - small["state_bytes"] == 4 * 4 * one_cache
    assert large["weight_bytes"] == small["weight_bytes"]
    assert [port["name"] for port in small["outputs"]] == ["logits"]


def test_a_cache_touches_only_what_it_fills_and_survives_a_failed_run(tmp_path):
    model = saved(parse(CACHE), tmp_path)
    with Build(model, *PAIR, *CACHE_SIZES) as build:

        def count_written():
            return np.count_nonzero(np.frombuffer(build.state[0], np.int32) != -1)

        sizes = 2
        assert count_written() == sizes
        stream = Stream(model, build, floats(2, 2, 0, 3))
        for seed, count in enumerate([3, 0, 1, 2]):
            stream.step(*tokens(count, seed=seed))
            assert count_written() == sizes + stream.past.size
        before = build.state
        assert stream.refusal(STATE_FULL, *tokens(3)) == (
            "input 'past': the state is full: it holds 8 along axis 2; "
            "--dim 'old=LOW..HIGH' sets that"
        )
        assert "reset the state" in stream.refusal(BAD_SHAPE, *tokens(1, batch=3))
        assert build.state == before
        stream.refusal(BAD_INDEX, *tokens(2, seed=8, pick=2))
        stream.step(*tokens(2, seed=9))
        build.reset()
        Stream(model, build, floats(3, 2, 0, 3)).step(*tokens(4, batch=3))


def test_a_cache_is_cut_back_saved_and_restored_with_other_bounds(tmp_path):
    model = saved(parse(CACHE), tmp_path)
    options = (*PAIR, *CACHE_SIZES, "--target", "c")
    with Build(model, *options) as small, Build(model, *options, "--dim", "old=0..20") as large:
        of_small, of_large = StateFunctions(small), StateFunctions(large)
        stream = Stream(model, small, floats(2, 2, 0, 3))
        stream.step(*tokens(4))
        stream.step(*tokens(3))
        assert [of_small("truncate", length) for length in (8, -1, 5)] == [BAD_SHAPE, BAD_SHAPE, 0]
        assert of_small("state_length") == 5
        stream.past = stream.past[:, :, :5]
        stream.step(*tokens(2))

        kept = of_small.save()
        assert kept[12:] == stream.past.tobytes()
        assert of_large.restore(kept) == 0
        Stream(model, large, stream.past).step(*tokens(4, seed=1))
        for wrong, status in [
            (of_large.save(), STATE_FULL),
            (kept[:-1], BAD_SHAPE),
            (kept[::-1], BAD_SHAPE),
            (b"", BAD_SHAPE),
        ]:
            assert of_small.restore(wrong) == status
        stream.step(*tokens(1))


def test_a_sliding_window_is_copied_and_cannot_be_cut_back(tmp_path):
    text = """window (float[2,new] x, float[2,old] past) => (float y, float present) {
        y = Concat <axis = 1> (past, x)
        present = Slice(y, start, end, axis)
    }"""
    model = saved(parse(text, start=[-5], end=[1 << 40], axis=[1]), tmp_path)
    with Build(model, *PAIR, "--dim", "*=1..5", "--target", "c") as build:
        functions = StateFunctions(build)
        stream = Stream(model, build, floats(2, 0))
        for seed, count in enumerate([2, 1, 4, 5, 1]):
            stream.step(floats(2, count, seed=seed))
            kept = functions.save()
            build.reset()
            assert functions.restore(kept) == 0
        assert functions("state_length") == 5
        assert not hasattr(functions.library, "net_truncate")


def test_a_recurrent_state_starts_as_zeros_in_the_batch_of_the_first_run(tmp_path):
    text = """sum (float[batch,4] x, float[batch,4] past) => (float y, float present) {
        present = Add(past, x)
        y = Mul(past, present)
    }"""
    model = saved(parse(text), tmp_path)
    with Build(model, *PAIR, "--dim", "batch=1..300") as build:
        assert build.report["weight_bytes"] == 0
        for batch in (3, 300, 1):
            build.reset()
            stream = Stream(model, build, np.zeros((batch, 4), np.float32))
            for seed in range(3):
                stream.step(floats(batch, 4, seed=seed))
            assert "'batch'" in stream.refusal(BAD_SHAPE, floats(2, 4))


PORTS = """ports (float[2] x, float[2] in_a, float[2] in_b, float[n] open)
    => (float y, float out_a, float out_b, int64 whole, float longer, float grown) {
    y = Add(x, in_a)
    out_a = Neg(in_b)
    out_b = Abs(x)
    whole = Cast <to = 7> (x)
    longer = Concat <axis = 0> (in_a, x)
    grown = Concat <axis = 0> (open, x)
}"""


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--state in_a", 2, "an input and an output"),
        ("--state 'in_*=out_a'", 2, "the same number of *"),
        ("--state out_a=in_a", 2, "names no input\n  help: the input comes first"),
        ("--state 'in_*=next_*'", 2, "names no output for the input 'in_a'"),
        ("--state in_a=out_a --state 'in_*=out_*'", 2, "the input 'in_a' a second time"),
        ("--state in_a=y --state in_b=y", 2, "the output 'y' a second time"),
        ("--state in_a=whole", 3, "one element type and rank"),
        ("--state in_a=longer", 3, "give it bounds instead of one size"),
        ("--state open=grown --dim n=0..1", 3, "raise the bound of axis 0"),
        ("--state open=grown --dim n=0..9 --target calyx", 3, "needs fixed sizes"),
    ],
)
def test_refusal(tmp_path, options, status, words):
    model = saved(parse(PORTS), tmp_path)
    assert words in refusal(model, "--dim", "n=2", *shlex.split(options), status=status)


def test_a_cache_needs_a_capacity(tmp_path):
    model = saved(parse(PORTS), tmp_path)
    assert "--dim n=0..1024" in refusal(model, "--state", "open=grown")


@pytest.mark.parametrize("operator", ["Add(past, x)", "Concat <axis = 1> (past, x)"])
def test_an_unnamed_batch_is_that_of_the_input(tmp_path, operator):
    text = f"""sum (float[?,4] x, float[?,4] past) => (float y, float present) {{
        y = {operator}
        present = Slice(y, start, end, axis)
    }}"""
    model = saved(parse(text, start=[-4], end=[8], axis=[1]), tmp_path)
    with Build(model, *PAIR, "--dim", "*=1..5", "--target", "c") as build:
        stream = Stream(model, build, np.zeros((3, 4), np.float32))
        for seed in range(3):
            stream.step(floats(3, 4, seed=seed))
        assert "reset the state" in stream.refusal(BAD_SHAPE, floats(2, 4))


def test_a_cache_of_fixed_size_takes_its_new_rows_in_place(tmp_path):
    text = """fixed (float[1,1,4] x, int64[1] at, float[1,500,4] past) => (float y, float present) {
        present = TensorScatter(past, x, at)
        y = ReduceSum(present, axis)
    }"""
    model = saved(parse(text, opset=24, axis=[1]), tmp_path)
    with Build(model, *PAIR) as build:
        assert build.report["arena_bytes"] < 1000
        stream = Stream(model, build, np.zeros((1, 500, 4), np.float32))
        for seed, at in enumerate([0, 499, 0]):
            stream.step(floats(1, 1, 4, seed=seed), np.int64([at]))
            before = build.state
            stream.refusal(BAD_INDEX, floats(1, 1, 4), np.int64([500]))
            assert build.state == before


def test_rows_are_not_scattered_before_the_last_check(tmp_path):
    text = """late (float[1,1,4] x, int64[1] pick, float[1,6,4] past) => (float y, float present) {
        present = TensorScatter(past, x, at)
        y = Gather <axis = 1> (present, pick)
    }"""
    model = saved(parse(text, opset=24, at=[2]), tmp_path)
    with Build(model, *PAIR, "--target", "c") as build:
        before = build.state
        Stream(model, build, None).refusal(BAD_INDEX, floats(1, 1, 4), np.int64([6]))
        assert build.state == before


@pytest.mark.parametrize("caches", ["*", pytest.param("*.decoder.*", marks=pytest.mark.slow)])
def test_a_merged_decoder_grows_keeps_and_replaces_its_caches(caches):
    """The first run replaces whatever the caches hold."""
    model, *options = case_options("whisper_merged")
    runs = [
        [[*map(np.load, numbered(run, side))] for side in ("input", "output")]
        for run in sorted(model.parent.glob("run_*"))
    ]
    pairs = ("--state", f"past_key_values.{caches}=present.{caches}")
    names = [port.name for port in session(model).get_inputs()]
    with Build(model, *options, *pairs, "--target", "c") as build:
        functions = StateFunctions(build)

        def check(run):
            inputs, (logits, *_) = runs[run]
            given = [inputs[names.index(port["name"])] for port in build.report["inputs"]]
            assert_matches(build(*given)[0], logits)

        for run in (0, 1, 2, 0, 1):
            check(run)
        assert functions("truncate", runs[0][0][0].shape[1]) == 0
        check(1)
        check(2)
        assert "loops:concat" not in build.kernels()


def test_a_cache_that_is_full_inside_a_branch(tmp_path):
    text = """either (float[new] x, bool adds, float[old] past) => (float y, float present) {
        y, present = If(adds) <
            then_branch = grow () => (float a, float b) {
                joined = Concat <axis = 0> (past, x)
                a = Neg(joined)
                b = Identity(joined)
            },
            else_branch = start () => (float c, float d) {
                d = Abs(x)
                c = Identity(past)
            }>
    }"""
    model = saved(parse(text), tmp_path)
    with Build(model, *PAIR, "--dim", "old=0..5", "--dim", "new=0..6", "--target", "c") as build:
        stream = Stream(model, build, floats(0))
        for seed, (count, adds) in enumerate([(2, True), (3, False), (2, True)]):
            stream.step(floats(count, seed=seed), adds)
        before = build.state
        for count, adds in [(1, True), (6, False)]:
            assert "it holds 5" in stream.refusal(STATE_FULL, floats(count), adds)
        assert build.state == before
        stream.step(floats(0), False)
        stream.step(floats(5), True)


@pytest.mark.parametrize("target", ["native", "c"])
def test_a_state_of_fixed_shape_is_not_copied_by_the_side_that_keeps_it(tmp_path, target):
    text = """either (float[2,500] x, bool keeps, int64[1] pick, float[2,500] past)
        => (float y, float present) {
        z, present = If(keeps) <
            then_branch = keep () => (float a, float b) {
                a = Add(past, x)
                b = Identity(past)
            },
            else_branch = replace () => (float c, float d) {
                c = Mul(past, x)
                d = Abs(x)
            }>
        y = Gather(z, pick)
    }"""
    model = saved(parse(text), tmp_path)
    with Build(model, *PAIR, "--target", target) as build:
        stream = Stream(model, build, np.zeros((2, 500), np.float32))
        for seed, keeps in enumerate([True, False, True, True, False, True]):
            stream.step(floats(2, 500, seed=seed), keeps, np.int64([seed % 2]))
            before = build.state
            stream.refusal(BAD_INDEX, floats(2, 500), False, np.int64([2]))
            assert build.state == before
        copies = [layer for layer in build.report["layers"] if layer["kernel"] == "loops:copy"]
        assert all(layer["activation_bytes"] < 1000 for layer in copies)
