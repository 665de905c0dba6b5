"""--weights runtime: how code takes a file of weights, and which files it refuses."""

import numpy as np
import pytest

from harness import DIGITS, assert_all_match, check_case, ingot, numbered, refusal, shared_path
from passed_weights import WRONG_WEIGHTS, Compilation, Program, aligned

MODEL = DIGITS / "float" / "model.onnx"


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    compilation = Compilation(MODEL, tmp_path_factory.mktemp("digits"))
    inputs = [np.load(path) for path in numbered(MODEL.parent, "input")]
    answers = [np.load(path) for path in numbered(MODEL.parent, "output")]
    return compilation, Program(compilation), inputs, answers


def test_a_run_takes_the_file_or_what_the_check_gave(digits):
    compilation, program, inputs, answers = digits
    weights = aligned(compilation.weights)
    assert compilation.report["runtime_weights"]["bytes"] == len(weights)
    assert_all_match(program.run(weights, inputs), answers)
    status, checked = program.check(weights)
    assert status == 0
    assert_all_match(program.run(checked, inputs), answers)


def test_null_and_misaligned_weights_are_refused(digits):
    compilation, program, inputs, _ = digits
    assert program.attempt(None, inputs)[0] == WRONG_WEIGHTS
    for shift in range(1, compilation.report["runtime_weights"]["alignment"]):
        weights = aligned(compilation.weights, shift)
        assert program.attempt(weights, inputs)[0] == WRONG_WEIGHTS
        assert program.check(weights)[0] == WRONG_WEIGHTS


def test_a_change_to_any_byte_is_refused(digits):
    compilation, program, inputs, _ = digits
    weights = aligned(compilation.weights)
    for position in range(len(weights)):
        weights[position] ^= 1 << position % 8
        assert program.check(weights)[0] == WRONG_WEIGHTS, position
        assert position % 64 or program.attempt(weights, inputs)[0] == WRONG_WEIGHTS, position
        weights[position] ^= 1 << position % 8


def test_a_short_file_is_refused_and_a_partition_may_be_longer(digits):
    compilation, program, _, _ = digits
    status, checked = program.check(aligned(compilation.weights[:-1]))
    assert (status, checked.value) == (WRONG_WEIGHTS, None)
    assert program.check(aligned(compilation.weights + b"\xff" * 999))[0] == 0


def test_the_weights_of_other_code_are_refused(digits, tmp_path):
    _, program, inputs, _ = digits
    other = Compilation(MODEL, tmp_path, "--target", "c")
    weights = aligned(other.weights)
    assert program.attempt(weights, inputs)[0] == WRONG_WEIGHTS
    status, checked = Program(other).check(weights)
    assert status == 0
    assert program.attempt(checked, inputs)[0] == WRONG_WEIGHTS


def test_the_file_is_known_as_ingots_without_its_report(tmp_path):
    Compilation(MODEL, tmp_path)
    (tmp_path / "net.json").unlink()
    Compilation(DIGITS / "int8" / "model.tflite", tmp_path)
    (tmp_path / "net.json").unlink()
    with (tmp_path / "net.weights").open("r+b") as file:
        file.seek(500)
        file.write(b"my own")
    done = ingot(
        "compile", MODEL, "-o", tmp_path, "--name", "net", "--weights", "runtime", status=None
    )
    assert done.returncode != 0
    assert "net.weights" in done.stderr


@pytest.mark.parametrize("target", ["native", "cortex-m4"])
def test_ingot_runs_such_code_itself(target):
    case = shared_path("cases/tflite/streaming_wakeword")
    check_case(case, "--weights", "runtime", "--target", target)


@pytest.mark.parametrize(
    "options",
    [("--target", name) for name in ("cuda-sm80", "calyx", "rtl", "script")]
    + [("--offload", "adder"), ("--train", "all")],
)
def test_what_cannot_take_weights_says_so(options):
    assert "--weights runtime is for" in refusal(MODEL, "--weights", "runtime", *options, status=2)
