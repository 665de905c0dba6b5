"""Whole models as scripts: run under Python, read back, and printed again."""

import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from harness import (
    DIGITS,
    ROOT,
    assert_all_match,
    assert_matches,
    case_model,
    check_case,
    ingot,
    numbered,
    refusal,
    report_of,
    run_model,
    sample,
    shared_cases,
    shared_path,
)
from scripts import printed, written
from test_onnx_suite import NODE_CASES, check_suite_case, node_case
from tiny_models import FLOAT_MODEL, INT8_MODEL, call

SMALL_CASES = shared_cases("digits") + shared_cases("reports")
STORED = ROOT / "tests/stored/script_format_1"


def fixed_shapes(case):
    """Options that give a case's open sizes those of its inputs."""
    model, inputs = case_model(case), numbered(case, "input")
    if ingot("inspect", model, "--target", "script", status=None).returncode == 0:
        return []
    ports = run_model(model, inputs, "--target", "c").report["inputs"]
    return [f"--shape={port['name']}={'x'.join(map(str, port['shape']))}" for port in ports]


def check_read_back(case, script, *options):
    result = run_model(script, numbered(case, "input"), *options)
    assert_all_match(result.outputs, map(np.load, numbered(case, "output")))


@pytest.mark.parametrize("case", sample(SMALL_CASES, 3))
def test_a_case_passes_under_python(case):
    check_case(shared_path(case), "--target", "script")


@pytest.mark.parametrize("case", sample(SMALL_CASES + shared_cases("tflite"), 3))
def test_printing_again_gives_the_same_bytes(case, tmp_path):
    printed(case_model(shared_path(case)), tmp_path, *fixed_shapes(shared_path(case)))


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("tflite/kws", ()),
        ("digits/float", ()),
        ("digits/float", ("--threads", 2)),
        ("digits/int8", ()),
        ("digits/int8", ("--target", "c")),
        ("digits/int8", ("--target", "cortex-m4")),
        ("reports/keras_rnn_while_loop", ()),
        ("reports/aliased_outputs", ()),
        ("reports/broadcast_scalar_empty", ()),
        ("tflite/mnist_lstm", ()),
    ],
)
def test_a_model_read_back_gives_the_original_answers(case, options, tmp_path):
    case = shared_path(f"cases/{case}")
    check_read_back(case, printed(case_model(case), tmp_path), *options)


def test_a_script_keeps_the_models_interface_and_layers(tmp_path):
    original = report_of("inspect", INT8_MODEL, "--target", "script")
    again = report_of("inspect", printed(INT8_MODEL, tmp_path), "--target", "script")
    assert (again["inputs"], again["outputs"]) == (original["inputs"], original["outputs"])
    layers = [[(x["name"], x["ops"]) for x in report["layers"]] for report in (original, again)]
    assert layers[0] == layers[1]
    assert again["weight_bytes"] == original["weight_bytes"]
    assert again["arena_bytes"] <= original["arena_bytes"]


def test_a_script_runs_by_itself(tmp_path):
    script = printed(FLOAT_MODEL, tmp_path)
    call(sys.executable, script, DIGITS / "float/input_0.npy", "-o", tmp_path / "out")
    assert_matches(np.load(tmp_path / "out/output_0.npy"), np.load(DIGITS / "float/output_0.npy"))


def test_eval_and_profile_run_under_python(tmp_path):
    labels = np.load(DIGITS / "int8_test_out.npy")[:4].reshape(4, -1).argmax(axis=1)
    np.save(tmp_path / "x.npy", np.load(DIGITS / "test_x.npy")[:4].reshape(4, 8, 8, 1))
    np.save(tmp_path / "y.npy", labels)
    data = ("--data", tmp_path / "x.npy", "--labels", tmp_path / "y.npy")
    assert report_of("eval", INT8_MODEL, *data, "--target", "script")["accuracy"] == 1
    report = report_of("profile", INT8_MODEL, "--target", "script")
    assert 0 < sum(layer["time_us"] for layer in report["layers"]) <= report["time_us"]


def test_a_model_with_state_streams_alike_when_read_back(tmp_path):
    from test_tflite_state import Stream
    from tflite_builder import Oracle

    model = shared_path("cases/tflite/okay_nabu/model.tflite")
    oracle, stream = Oracle(model), Stream(printed(model, tmp_path), "c", tmp_path)
    stream.reset()
    random = np.random.default_rng(0)
    for _ in range(40):
        inputs = [random.integers(-128, 128, port["shape"], np.int8) for port in oracle.inputs]
        assert_all_match(stream(inputs), oracle(inputs))


def test_state_lasts_from_call_to_call_under_python(tmp_path):
    source = """
        total = state((2,), "int32")

        @script
        def f(x: Tensor((2,), "int32")):
            for i in range(2):
                total[i] += x[i]
            return total
    """
    script = printed(written(tmp_path, source), tmp_path)
    program = "from net import net; print(net([1, 2]), net([10, 20]))"
    assert call(sys.executable, "-c", program, cwd=script.parent) == "[1 2] [11 22]\n"


@pytest.mark.parametrize("target", ["native", "script"])
@pytest.mark.parametrize("case", ["digits/int8", "reports/keras_rnn_while_loop"])
def test_format_1_stays_readable(case, target, tmp_path):
    """These files are as format 1 wrote them. Never print them anew."""
    name = Path(case).name
    shutil.copy(STORED / f"{name}.weights", tmp_path)
    script = shutil.copy(STORED / f"{name}.txt", tmp_path / f"{name}.py")
    check_read_back(shared_path(f"cases/{case}"), script, "--target", target)


def test_a_newer_format_is_refused(tmp_path):
    script = printed(FLOAT_MODEL, tmp_path)
    script.write_text(script.read_text().replace("script_format(1)", "script_format(3)"))
    assert "net.py:5:15: error: the script has format 3" in refusal(script)


def test_weights_that_are_short_missing_or_elsewhere_are_refused(tmp_path):
    script = printed(FLOAT_MODEL, tmp_path)
    weights = script.with_suffix(".weights")
    weights.write_bytes(weights.read_bytes()[:-1])
    assert "use the file that was written with this script" in refusal(script)
    weights.rename(tmp_path / weights.name)
    assert "cannot read its data file 'net.weights'" in refusal(script)
    script.write_text(script.read_text().replace('"net.weights"', '"../net.weights"'))
    assert "lies outside the model's folder" in refusal(script)


def test_a_missing_python_is_named(tmp_path):
    words = ("run", FLOAT_MODEL, "-i", DIGITS / "float/input_0.npy", "-o", tmp_path)
    done = ingot(*words, "--target", "script", env={"PYTHON": "no-such-python"}, status=1)
    assert "'no-such-python'" in done.stderr
    assert "apt install python3-numpy" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", NODE_CASES[::8])
def test_a_standard_case_passes_under_python(name):
    check_suite_case(node_case(name), "--target", "script")


@pytest.mark.slow
@pytest.mark.parametrize("name", NODE_CASES)
def test_a_standard_case_prints_the_same_again(name, tmp_path):
    """Every input but the first is a constant where a shape depends on one."""
    case = node_case(name)
    model, options = case / "model.onnx", []
    if ingot("inspect", model, status=None).returncode:
        ports = onnx.load(model).graph.input
        inputs = zip(ports, numbered(case / "test_data_set_0", "input", "pb"), strict=True)
        options = [f"--const={port.name}={path}" for port, path in inputs]
        options = options[ingot("inspect", model, *options[1:], status=None).returncode == 0 :]
    printed(model, tmp_path, *options)
