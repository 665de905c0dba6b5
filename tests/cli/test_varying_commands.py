"""The commands, on models whose sizes vary."""

import json
import re
import shlex

import numpy as np
import pytest

from harness import assert_all_match, assert_matches, ingot, input_options, report_of, run_model
from onnx_models import floats, oracle, parse, saved
from tiny_models import STRICT, call, compiled

BOUNDS = ("--dim", "n=0..40")
CAPPED = (*BOUNDS, "--target", "c")


@pytest.fixture
def finder(tmp_path):
    """One output follows the input's size, and the data decides that of the other."""
    text = """finder (float[n,3] x) => (float[n,5] y, int64[2,found] where) {
        product = MatMul(x, w)
        y = Relu(product)
        where = NonZero(y)
    }"""
    return saved(parse(text, w=floats(3, 5)), tmp_path)


@pytest.fixture
def counter(tmp_path):
    text = "counter (int64 limit) => (int64[k] y) { y = Range(zero, limit, one) }"
    return saved(parse(text, zero=np.int64(0), one=np.int64(1)), tmp_path)


def then(runs, folder):
    words = []
    for number, inputs in enumerate(runs):
        (folder / f"in_{number}").mkdir()
        words += ["--then", *input_options(inputs, folder / f"in_{number}")]
    return words[1:]


def written(folder):
    return [np.load(path) for path in sorted(folder.glob("output_*.npy"))]


def make_case(model, runs, options):
    """Beside the model, with ONNX Runtime's answers."""
    for number, inputs in enumerate(runs):
        folder = model.parent / f"run_{number}"
        folder.mkdir()
        input_options(inputs, folder)
        for index, answer in enumerate(oracle(model, inputs)):
            np.save(folder / f"output_{index}.npy", answer)
    (model.parent / "options.txt").write_text(options, newline="")
    return model.parent


@pytest.mark.parametrize("target", ["native", "cortex-m4"])
def test_one_build_makes_runs_of_any_size(finder, tmp_path, target):
    runs = [[floats(n, 3)] for n in (7, 0, 40, 1, 9)]
    words = (*then(runs, tmp_path), *BOUNDS, "--target", target)
    report = report_of("run", finder, *words, "-o", tmp_path / "out")
    for number, inputs in enumerate(runs):
        assert_all_match(written(tmp_path / f"out/run_{number}"), oracle(finder, inputs))
    found = oracle(finder, runs[-1])[1].shape[1]
    assert [port["actual_shape"] for port in report["outputs"]] == [[9, 5], [2, found]]
    assert [size["value"] for size in report["sizes"]] == [9, found]
    assert (report["runs"], report["macs"], report["actual_macs"]) == (5, 40 * 15, 9 * 15)


def test_the_runs_bound_what_no_option_does(finder, tmp_path):
    runs = [[floats(n, 3)] for n in (4, 2, 6)]
    words = (*then(runs, tmp_path), "--target", "c", "--dump-tensors", tmp_path / "all")
    report = report_of("run", finder, *words, "-o", tmp_path / "out")
    assert (report["inputs"][0]["min_shape"], report["inputs"][0]["shape"]) == ([2, 3], [6, 3])
    for number, inputs in enumerate(runs):
        assert_matches(np.load(tmp_path / f"all/run_{number}/y.npy"), oracle(finder, inputs)[0])


def test_no_run_fixes_a_value_for_the_others(counter, tmp_path):
    runs = [[np.int64(3)], [np.int64(5)]]
    words = ("run", counter, *then(runs, tmp_path), "--target", "c", "-o", tmp_path / "out")
    assert "nothing in the model bounds it" in ingot(*words, status=3).stderr
    ingot(*words, "--dim", "*=0..8")
    assert written(tmp_path / "out/run_1")[0].tolist() == [0, 1, 2, 3, 4]


def test_a_fixed_input_gives_a_result_that_varies(finder):
    inputs = [floats(4, 3)]
    result = run_model(finder, inputs, "--target", "c", "--dim", "n=1..4")
    assert_all_match(result.outputs, oracle(finder, inputs))


@pytest.mark.parametrize("target", ["c", "cortex-m4"])
def test_data_past_a_bound_is_bad_input(counter, tmp_path, target):
    words = (*then([[np.int64(3)], [np.int64(21)]], tmp_path), "--dim", "*=0..8")
    out = tmp_path / "out"
    message = ingot("run", counter, *words, "--target", target, "-o", out, status=3).stderr
    assert re.search(r"\.\.8; --dim .* sets that\n  note: it is 21, in run 2 of 2", message)
    assert not out.exists()


def test_sizes_that_do_not_fit_are_named(tmp_path):
    model = saved(parse("add (float[n] a, float[m] b) => (float y) { y = Add(a, b) }"), tmp_path)

    def message(*inputs):
        words = (*input_options(inputs, tmp_path), "--dim", "*=2..9", "--target", "c")
        return ingot("run", model, *words, "-o", tmp_path / "out", status=3).stderr

    assert "--dim n=2..12" in message(floats(12), floats(3))
    assert re.search("note: (n is 4 and m is 3|m is 3 and n is 4)", message(floats(4), floats(3)))


def test_runs_must_give_the_same_inputs(finder, tmp_path):
    words = ("run", finder, *then([[floats(2, 3)]], tmp_path), "--then", "-o", tmp_path / "out")
    assert "run 2 of 2 has other inputs" in ingot(*words, status=2).stderr


def test_a_case_has_runs_and_options(finder, tmp_path):
    case = make_case(finder, [[floats(n, 3)] for n in (5, 2)], "\ufeff--dim \\\r\n'*=1..30'\r\n")

    def verdict(*options, status):
        done = ingot("verify", case, "--json", "--target", "c", *options, status=status)
        return json.loads(done.stdout)["cases"][0]

    assert verdict(status=0)["report"]["inputs"][0]["shape"] == [30, 3]
    assert verdict("--dim", "n=2..5", status=0)["report"]["inputs"][0]["shape"] == [5, 3]
    np.save(case / "run_1/output_0.npy", np.zeros((3, 5), np.float32))
    assert "run_1/output_0 is float32[2,5], but should be" in verdict(status=1)["error"]
    (case / "run_1").rename(case / "run_2")
    assert "no folder run_1" in verdict(status=3)["error"]


def test_a_wrong_layer_is_traced_to_its_run(tmp_path):
    text = "two (float[n,3] x) => (float y) { hidden = MatMul(x, w) y = MatMul(hidden, w) }"
    runs, weights = [[floats(n, 3)] for n in (5, 2)], floats(3, 3)
    case = make_case(saved(parse(text, w=weights), tmp_path), runs, "")
    for number, (x,) in enumerate(runs):
        folder = case / f"run_{number}/tensors"
        folder.mkdir()
        np.save(folder / "hidden.npy", x @ weights + number)
        (folder / "index.json").write_text('{"hidden": "hidden.npy"}')
    message = ingot("verify", case, "--target", "c", status=1).stderr
    assert re.search("the outputs are right, but not .*hidden.*, in run_1", message)


@pytest.mark.parametrize("option", ["--offload", "--waveform", "--op", "--const", "-o", "--force"])
def test_a_case_cannot_name_a_file_or_a_program(finder, tmp_path, option):
    case = make_case(finder, [[floats(2, 3)]], shlex.join([option, str(tmp_path / "named")]))
    assert f"a case cannot give '{option}'" in ingot("verify", case, status=3).stderr
    assert not (tmp_path / "named").exists()


def test_a_cases_options_hold_for_it_alone(tmp_path):
    for name, options in (("a", "--dim=n=1..9 --target c"), ("b", "")):
        (tmp_path / name).mkdir()
        model = saved(parse("abs (float[n] x) => (float y) { y = Abs(x) }"), tmp_path / name)
        make_case(model, [[floats(2)]], options)
    first, second = (case["report"] for case in report_of("verify", tmp_path)["cases"])
    assert (first["target"], first["inputs"][0]["shape"]) == ("c", [9])
    assert (second["target"], second["inputs"][0]["shape"]) == (report_of("targets")["native"], [2])


def test_run_keeps_a_cases_answers(finder):
    case = make_case(finder, [[floats(n, 3)] for n in (5, 2)], "")
    words = ("-i", case / "run_1/input_0.npy", "--then", "-i", case / "run_0/input_0.npy")
    assert "stored answer" in ingot("run", finder, *words, "-o", case, status=2).stderr


def test_profile_says_which_sizes_it_used(finder, tmp_path):
    assert "0 to 40; 40 in this run" in ingot("profile", finder, *CAPPED).stdout
    report = report_of("profile", finder, *CAPPED, *input_options([floats(6, 3)], tmp_path))
    (product,) = (layer for layer in report["layers"] if layer["macs"])
    assert (product["actual_shape"], product["actual_macs"]) == ([6, 5], 6 * 15)


def test_made_up_sizes_suit_the_model(tmp_path):
    text = "pairs (float[n] x) => (float y) { y = Reshape(x, shape) }"
    model = saved(parse(text, shape=np.int64([-1, 4])), tmp_path)
    report = report_of("profile", model, "--dim", "n=1..30", "--target", "c")
    assert report["inputs"][0]["actual_shape"] == [28]


def test_inspect_names_the_sizes(finder):
    text = ingot("inspect", finder, *BOUNDS).stdout
    assert "at most 600 MACs" in text
    assert "float32[n,3] 'x'" in text
    report = report_of("inspect", finder, *BOUNDS)
    assert report["outputs"][0]["axes"] == ["n", None]
    assert [(size["source"], size["max"]) for size in report["sizes"]] == [
        ("input", 40),
        ("data", 200),
    ]


def test_eval_takes_the_samples_size(finder, tmp_path):
    text = "mean (float[batch,n,4] x) => (float y) { y = ReduceMean<axes=[1], keepdims=0>(x) }"
    model, x = saved(parse(text), tmp_path, "mean.onnx"), floats(20, 6, 4)
    labels = x.mean(axis=1).argmax(axis=1)
    labels[:5] = (labels[:5] + 1) % 4
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", labels)
    data = ("--data", tmp_path / "x.npy", "--labels", tmp_path / "y.npy", "--target", "c")
    report = report_of("eval", model, *data, "--dim", "*=1..16", "-o", tmp_path / "out")
    assert report["correct"] == 15
    assert_matches(written(tmp_path / "out")[0], x.mean(axis=1))
    np.save(tmp_path / "x.npy", floats(20, 6, 3))
    assert "may differ between samples" in ingot("eval", finder, *data, *BOUNDS, status=3).stderr


BRING_UP = """
#include <stdio.h>
#include "net.h"
static _Alignas(NET_ARENA_ALIGN) unsigned char arena[NET_ARENA_BYTES];
static uint32_t read_clock(void) { return 0; }
static void log_line(const char *line) { puts(line); }
int main(void)
{
    net_profile(arena, 2, read_clock, log_line);
    return net_self_test(arena);
}
"""


def test_the_code_tests_and_profiles_itself(finder, tmp_path):
    compiled(finder, tmp_path, "net", *CAPPED, "--self-test")
    (tmp_path / "main.c").write_text(BRING_UP)
    call("cc", *STRICT, "-DINGOT_PROFILE", "main.c", "net.c", "-lm", cwd=tmp_path)
    assert re.search(r"float32\[40,5\] +600", call(tmp_path / "a.out"))


def test_a_checkpoint_from_a_fixed_build_loads(tmp_path):
    text = "dense (float[n,3] x) => (float y) { y = MatMul(x, w) }"
    model, x = saved(parse(text, w=floats(3, 2)), tmp_path), floats(6, 3)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", [0, 1] * 3)
    data = ("--data", tmp_path / "x.npy", "--labels", tmp_path / "y.npy")
    ingot("train", model, *data, "--train", "all", "--rate", 0.5, "--target", "c", "-o", tmp_path)
    trained = ("--checkpoint", tmp_path / "model.checkpoint")
    (weights,) = run_model(model, [np.eye(3, dtype="f")], *trained, "--target", "c").outputs
    assert np.abs(weights - floats(3, 2)).max() > 0.1
    assert_all_match(run_model(model, [x], *trained, *CAPPED).outputs, [x @ weights])


@pytest.mark.parametrize("target", ["c", "cortex-m4"])
def test_runs_are_steps_until_a_cache_is_full(tmp_path, target):
    text = """cache (float[n] x, float[seen] past) => (float y, float[all] present) {
        present = Concat<axis=0>(past, x)
        y = Neg(present)
    }"""
    model, steps = saved(parse(text), tmp_path), [floats(n) for n in (3, 1, 2, 4)]
    words = then([[x] for x in steps], tmp_path)
    options = ("--state", "past=present", "--dim", "seen=0..6", "--target", target)
    ingot("run", model, *words[:-3], *options, "-o", tmp_path / "out")
    assert_all_match(written(tmp_path / "out/run_2"), [-np.concatenate(steps[:3])])
    report = report_of("profile", model, *words[:-3], *options)
    assert report["outputs"][0]["actual_shape"] == [6]
    message = ingot("profile", model, *words, *options, status=3).stderr
    assert re.search("is full.*\n  note: .* is 10, in run 4 of 4", message)
