"""A TFLite model's signatures are functions that share weights, state and one arena."""

import ctypes
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

import ingot as package
from harness import (
    HOST_TARGETS,
    ROOT,
    assert_all_match,
    check_case,
    ingot,
    refusal,
    report_of,
    run_model,
    shared_path,
)
from npm_packages import in_node, tensor
from npm_packages import package as npm_package
from onnx_models import floats
from test_tflite_state import aligned_junk
from tflite_builder import Oracle, with_signatures
from tiny_models import FLOAT_MODEL, STRICT

SIZE = 48


class Assistant(tf.Module):
    """`note` and `recall` share a variable, and all three share a matrix."""

    def __init__(self):
        self.matrix = tf.constant(floats(SIZE, SIZE))
        self.total = tf.Variable(floats(1, SIZE, seed=1))

    @tf.function(input_signature=[tf.TensorSpec([1, SIZE], name="x")])
    def note(self, x):
        self.total.assign_add(tf.tanh(x @ self.matrix))
        return {"size": tf.reduce_max(self.total)}

    @tf.function(input_signature=[tf.TensorSpec([2], tf.int32, name="at")])
    def recall(self, at):
        return {"values": tf.gather(self.total @ self.matrix, at, axis=1)}

    @tf.function(input_signature=[tf.TensorSpec([None, SIZE], name="rows")])
    def project(self, rows):
        return {"result": tf.nn.relu(tf.sin(rows) @ self.matrix)}


@pytest.fixture(scope="module")
def assistant(tmp_path_factory):
    folder, module = tmp_path_factory.mktemp("assistant"), Assistant()
    signatures = {name: getattr(module, name) for name in ("note", "recall", "project")}
    tf.saved_model.save(module, str(folder), signatures)
    path = folder / "net.tflite"
    path.write_bytes(tf.lite.TFLiteConverter.from_saved_model(str(folder)).convert())
    return path


class Program:
    def __init__(self, path, folder, *options):
        self.report = report_of("compile", path, "-o", folder, *options)
        flags = ["-O2", "-shared", "-fPIC", *STRICT, *self.report["cflags"]]
        subprocess.run(["cc", *flags, "net.c", *self.report["ldflags"]], cwd=folder, check=True)
        self.library = ctypes.CDLL(str(folder / "a.out"))
        self.memory = [aligned_junk(self.report[part]) for part in ("arena_bytes", "state_bytes")]
        if self.report["state_bytes"]:
            self.library.net_reset(self.memory[1].ctypes)
        else:
            self.memory.pop()

    def __call__(self, name, data, status=0):
        (entry,) = (entry for entry in self.report["entries"] if entry["name"] == name)
        outputs = [np.empty(port["shape"], port["dtype"]) for port in entry["outputs"]]
        blocks = (block.ctypes for block in (*self.memory, data, *outputs))
        assert getattr(self.library, entry["function"])(*blocks) == status
        return outputs


@pytest.mark.parametrize("weights", ["arrays", "file"])
@pytest.mark.parametrize("target", HOST_TARGETS)
def test_entries_take_turns_on_one_state(assistant, target, weights, tmp_path):
    options = ("--target", target, "--weights", weights, "--dim", "batch=3")
    program, oracle = Program(assistant, tmp_path, *options), Oracle(assistant).interpreter
    for turn in range(3):
        calls = {
            "recall": ("at", np.int32([turn, 40])),
            "note": ("x", floats(1, SIZE, seed=turn)),
            "project": ("rows", floats(3, SIZE, seed=turn)),
        }
        for name, (port, data) in calls.items():
            want = oracle.get_signature_runner(name)(**{port: data})
            assert_all_match(program(name, data), list(want.values()))
    program("recall", np.int32([0, SIZE]), status=16)
    program.library.net_recall_failure.restype = ctypes.c_char_p
    assert b"outside 0 to 47" in program.library.net_recall_failure(program.memory[0].ctypes)


def test_entries_in_javascript(assistant, tmp_path):
    npm_package(assistant, tmp_path, "--dim", "batch=1..3")
    oracle = Oracle(assistant).interpreter
    turns = [
        ("note", "x", floats(1, SIZE)),
        ("project", "rows", floats(2, SIZE)),
        ("recall", "at", np.int32([3, 40])),
    ]
    calls = [f"model.entries.{name}.run({{ {port}: {tensor(x)} }})" for name, port, x in turns]
    results = in_node(tmp_path, f"return [{', '.join(calls)}]")
    for got, (name, port, x) in zip(results, turns, strict=True):
        want = oracle.get_signature_runner(name)(**{port: x})
        assert_all_match([got[key] for key in want], list(want.values()))


def test_python_calls_entries_on_one_state(assistant):
    model, oracle = package.compile(assistant, target="c"), Oracle(assistant).interpreter
    assert set(model.entries) == {"note", "recall", "project"}
    note, recall, at = model.entries["note"], model.entries["recall"], np.int32([3, 40])
    expected = [oracle.get_signature_runner("recall")(at=at)["values"]]
    for turn in range(2):
        x = floats(1, SIZE, seed=turn)
        assert_all_match([note(x=x)], [oracle.get_signature_runner("note")(x=x)["size"]])
        expected.append(oracle.get_signature_runner("recall")(at=at)["values"])
        assert_all_match([recall(at)], expected[-1:])
    saved = model.state
    assert_all_match([model.stream().entries["recall"](at)], expected[:1])
    model.reset()
    assert_all_match([recall(at)], expected[:1])
    model.state = saved
    assert_all_match([recall(at)], expected[-1:])
    with pytest.raises(package.ModelError, match="outside 0 to 47"):
        recall([0, SIZE])


def test_python_calls_an_entry_in_the_emulator(tmp_path):
    path = with_signatures(tmp_path, infer="NEG", other="ABS")
    other = package.compile(path, target="cortex-m4").entries["other"]
    x = floats(*other.inputs[0].shape)
    assert_all_match([other(x)], [np.abs(x)])


def test_python_checks_any_entry(assistant):
    for name in ("note", "recall"):
        assert package.check(assistant, entry=name, target="c")["layers_compared"]
    words = ["check", assistant, "--entry", "project", "--dim", "batch=3", "--target", "c"]
    command = [sys.executable, "-m", "ingot", *words]
    done = subprocess.run(command, cwd=ROOT / "python", capture_output=True, check=False)
    assert done.stdout.startswith(b"ok"), done.stderr


@pytest.mark.parametrize("target", ["c", "cortex-m4"])
def test_entries_store_a_weight_once(assistant, target):
    report = report_of("inspect", assistant, "--target", target)
    assert {entry["function"] for entry in report["entries"]} == {
        "net_note_run",
        "net_recall_run",
        "net_project_run",
    }
    assert report["weight_bytes"] < 1.1 * 4 * SIZE * SIZE
    assert report["state_bytes"] == 4 * SIZE


def test_one_entry_can_be_chosen(assistant):
    rows = floats(5, SIZE)
    result = run_model(assistant, {"rows": rows}, "--entry", "project")
    assert_all_match(result.outputs, [np.maximum(np.sin(rows) @ floats(SIZE, SIZE), 0)])
    assert "entries" not in report_of("inspect", assistant, "--entry", "project")
    assert "its signatures are 'note', " in refusal(assistant, "--entry", "not", status=2)
    assert "--entry is for a TFLite" in refusal(FLOAT_MODEL, "--entry", "main", status=2)


def test_the_shared_case():
    check_case(shared_path("cases/entries/tflite_two_signatures"), "--entry", "embed")


def test_a_shape_goes_to_the_entry_that_has_the_input(assistant):
    report = report_of("inspect", assistant, "--shape", f"rows=7x{SIZE}")
    shapes = {entry["name"]: entry["inputs"][0]["shape"] for entry in report["entries"]}
    assert shapes == {"note": [1, SIZE], "recall": [2], "project": [7, SIZE]}
    assert "names no input" in refusal(assistant, "--shape", "row=7x2", status=2)


def test_one_entry_alone_passes_over_the_others_options(assistant):
    options = ("--shape", f"rows=7x{SIZE}", "--dim", "batch=7", "--target", "c")
    for words in (("profile",), ("inspect", "--entry", "recall")):
        assert "entries" not in report_of(*words, assistant, *options)
    wrong = ("--entry", "recall", "--shape", "row=7x2")
    assert "names no input" in refusal(assistant, *wrong, status=2)


def test_an_entry_that_cannot_be_compiled_is_named_and_left_out(tmp_path):
    path = with_signatures(tmp_path, infer="NEG", save="FlexSave", other="ABS")
    report = report_of("inspect", path)
    assert [entry["name"] for entry in report["entries"]] == ["infer", "other"]
    (left_out,) = report["entries_left_out"]
    assert "FlexSave" in left_out["reason"]
    assert "signature 'save' is left out" in ingot("compile", path, "-o", tmp_path / "out").stdout
    assert "FlexSave" in refusal(path, "--entry", "save")
    alone = report_of("inspect", path, "--target", "script")["entries_left_out"]
    assert [entry["name"] for entry in alone] == ["save", "other"]


def test_any_names_give_functions_and_macros_of_their_own(tmp_path):
    path = with_signatures(tmp_path, **{"a b": "NEG", "A_B": "ABS", "*/ é": "SIN", "a-b": "COS"})
    report = report_of("compile", path, "-o", tmp_path, "--target", "c")
    assert len({entry["function"].upper() for entry in report["entries"]}) == 4
    subprocess.run(["cc", *STRICT, "-c", "model.c"], cwd=tmp_path, check=True)


def test_the_budgets_cover_every_entry(assistant):
    options = ("--target", "cortex-m4", "--ram", "1K")
    assert report_of("inspect", assistant, *options, "--entry", "note")
    assert "bytes of RAM" in refusal(assistant, *options, "--shape", f"rows=64x{SIZE}", status=4)


class Vocabulary(tf.Module):
    """No entry both gathers from the table and multiplies by it."""

    def __init__(self):
        self.table = tf.constant(floats(200, 128) / 8)

    @tf.function(input_signature=[tf.TensorSpec([5], tf.int32, name="x")])
    def embed(self, x):
        return {"y": tf.gather(self.table, x)}

    @tf.function(input_signature=[tf.TensorSpec([1, 128], name="x")])
    def score(self, x):
        return {"y": tf.matmul(x, self.table, transpose_b=True)}

    @tf.function(input_signature=[tf.TensorSpec([9, 128], name="x")])
    def score_all(self, x):
        return {"y": tf.matmul(x, self.table, transpose_b=True)}


def test_entries_share_a_tied_table(tmp_path):
    module, path = Vocabulary(), tmp_path / "net.tflite"
    calls = {
        "embed": np.int32([0, 199, 8, 25, 101]),
        "score": floats(1, 128),
        "score_all": floats(9, 128),
    }
    saved = str(tmp_path / "saved")
    tf.saved_model.save(module, saved, {name: getattr(module, name) for name in calls})
    path.write_bytes(tf.lite.TFLiteConverter.from_saved_model(saved).convert())
    for target in ("c", "x86-avx2", "x86-avx512", "arm-neon", "cortex-m4"):
        report = report_of("inspect", path, "--target", target)
        assert report["weight_bytes"] < 1.1 * 4 * 200 * 128, target
    oracle = Oracle(path).interpreter
    for target in HOST_TARGETS:
        program = Program(path, tmp_path / target, "--target", target)
        for name, data in calls.items():
            want = oracle.get_signature_runner(name)(x=data)
            assert_all_match(program(name, data), list(want.values()))
