"""--weights runtime: how code takes a file of weights, and which files it refuses."""

import re
import subprocess
from itertools import combinations

import numpy as np
import pytest

from harness import (
    DIGITS,
    ROOT,
    assert_all_match,
    case_model,
    check_case,
    ingot,
    numbered,
    refusal,
    shared_path,
)
from passed_weights import WRONG_WEIGHTS, Compilation, Program, aligned, assert_one_code
from retraining import retrained
from tiny_models import call, dense_model, random_floats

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


@pytest.mark.parametrize("target", ["c", "cortex-m4"])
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


def test_a_refused_run_says_why(digits):
    compilation, program, inputs, _ = digits
    program.attempt(None, inputs)
    assert "the weights are" in program.failure()
    program.run(aligned(compilation.weights), inputs)
    assert program.failure() == ""


def test_pairs_of_flipped_bits_and_moved_blocks_are_refused(digits):
    """Plain sums would miss two equal bits in one lane, and any change of order."""
    compilation, program, _, _ = digits
    words = aligned(compilation.weights).view(np.uint32)
    lane = range(1024, 2048, 16)
    for first, second in [*combinations(lane, 2), *combinations(range(2032, 2048), 2)]:
        for bit in (31, 30, 0):
            words[[first, second]] ^= 1 << bit
            assert program.check(words, words.nbytes)[0] == WRONG_WEIGHTS, (first, second, bit)
            words[[first, second]] ^= 1 << bit
    words[1024:3072] = np.roll(words[1024:3072], 1024)
    assert program.check(words, words.nbytes)[0] == WRONG_WEIGHTS


def test_an_update_that_stopped_halfway_is_refused(digits, tmp_path):
    compilation, program, inputs, _ = digits
    old, new = (
        compilation.weights,
        Compilation(retrained(MODEL, 1, tmp_path), tmp_path / "new").weights,
    )
    assert program.check(aligned(new))[0] == 0
    for done in range(4096, len(new) - 64, 4096):
        for rest in (old[done:], b"\xff" * (len(new) - done)):
            assert program.attempt(aligned(new[:done] + rest), inputs)[0] == WRONG_WEIGHTS


def test_the_file_is_as_the_manual_describes_it(tmp_path):
    """Its checksums need more than one block, and the manual's own reader follows them."""
    model = dense_model(tmp_path / "m.onnx", random_floats(1000, 600))
    compilation = Compilation(model, tmp_path / "code", "--target", "c")
    (reader,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/runtime-weights.md").read_text(), re.S
    )
    manual = {}
    exec(reader, manual)
    assert f"{manual['fingerprint_of'](compilation.weights):016x}" == compilation.fingerprint
    with pytest.raises(ValueError, match="damaged"):
        manual["fingerprint_of"](compilation.weights[:-1] + b"?")


@pytest.mark.parametrize(
    ("case", "target"),
    [
        pytest.param("digits/int8", "native", marks=pytest.mark.slow),
        ("digits/int8", "c"),
        pytest.param("firmware/mobilenet_v3", "x86-avx2", marks=pytest.mark.slow),
        pytest.param("firmware/unet", "c", marks=pytest.mark.slow),
        pytest.param("firmware/transformer", "native", marks=pytest.mark.slow),
        pytest.param("firmware/qdq_onnx", "c", marks=pytest.mark.slow),
    ],
)
def test_no_contents_lead_outside_memory(case, target, tmp_path):
    compilation = Compilation(
        case_model(shared_path(f"cases/{case}")), tmp_path, "--target", target
    )
    flags = ["-O0", "-fsanitize=address", *compilation.report["cflags"], f"-I{tmp_path}"]
    sources = [tmp_path / "net.c", ROOT / "tests/programs/passed_weights.c"]
    (tmp_path / "passed_weights-model.h").write_text('#include "net.h"\n')
    call("clang", *flags, *sources, "-lm", "-o", tmp_path / "program")
    subprocess.run(tmp_path / "program", input=compilation.weights, check=True)


@pytest.mark.parametrize("name", ["mnist_lstm", pytest.param("okay_nabu", marks=pytest.mark.slow)])
def test_a_state_starts_from_the_weights_of_its_first_run(name, tmp_path):
    from tflite_builder import Oracle

    case = shared_path(f"cases/tflite/{name}")
    inputs = [np.load(path) for path in numbered(case, "input")]
    program = Program(Compilation(case_model(case), tmp_path / "code", "--target", "c"))
    for seed in range(3):
        model = retrained(case_model(case), seed, tmp_path)
        weights, oracle = (
            aligned(Compilation(model, tmp_path / "new", "--target", "c").weights),
            Oracle(model),
        )
        program.call("reset", program.state)
        assert program.attempt(None, inputs)[0] == WRONG_WEIGHTS
        for _ in range(3):
            assert_all_match(program.run(weights, inputs), oracle(inputs))


def test_every_entry_takes_the_one_file(tmp_path):
    from ai_edge_litert.interpreter import Interpreter

    model = case_model(shared_path("cases/entries/tflite_two_signatures"))
    program = Program(Compilation(model, tmp_path / "code"))
    other = retrained(model, 1, tmp_path)
    weights = aligned(Compilation(other, tmp_path / "new").weights)
    assert len(program.report["entries"]) == 2
    for entry in program.report["entries"]:
        inputs = {port["alias"]: random_floats(*port["shape"]) for port in entry["inputs"]}
        answers = Interpreter(str(other)).get_signature_runner(entry["name"])(**inputs)
        want = [answers[port["alias"]] for port in entry["outputs"]]
        assert_all_match(program.run(weights, inputs.values(), entry), want)
        assert program.attempt(None, inputs.values(), entry)[0] == WRONG_WEIGHTS


@pytest.mark.parametrize("name", ["streaming_gru", pytest.param("llama", marks=pytest.mark.slow)])
def test_sizes_that_vary_and_a_carried_state(name):
    case = shared_path(f"cases/sizes/{name}")
    assert "1 passed" in ingot("verify", case, "--weights", "runtime").stdout


@pytest.mark.parametrize("model", [MODEL, DIGITS / "int8" / "model.tflite"], ids=["float", "int8"])
def test_the_self_test_comes_with_the_weights(model, tmp_path):
    options = ("--self-test", "--target", "c")
    first = Compilation(model, tmp_path / "first", *options)
    second = Compilation(retrained(model, 1, tmp_path), tmp_path / "second", *options)
    assert_one_code([first, second])
    program, weights = Program(first), aligned(second.weights)
    checked = program.check(weights)[1]
    assert [program.call("self_test", program.arena, each) for each in (weights, checked)] == [0, 0]
    weights[len(weights) // 2] ^= 1
    assert [
        program.call("self_test", program.arena, each) for each in (weights, checked, None)
    ] == [1, 1, 1]


def test_python_loads_such_code():
    import ingot as package

    model = package.compile(MODEL, weights="runtime")
    assert_all_match(
        [model(np.load(MODEL.parent / "input_0.npy"))], [np.load(MODEL.parent / "output_0.npy")]
    )


def test_the_models_name_is_no_part_of_the_fingerprint(tmp_path):
    names = ("net", "model", "Digits", "KWS", "kws_v_2")
    assert (
        len({Compilation(MODEL, tmp_path / name, "--name", name).fingerprint for name in names})
        == 1
    )
