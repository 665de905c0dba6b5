"""`verify` with answers for layers, and the cases that the Python package makes."""

import json
import os
import shutil
import sys
import warnings

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import harness
import ingot
from harness import ROOT, SHARED, assert_matches, shared_cases, shared_path
from tiny_models import FLOAT_CASE, FLOAT_INPUT, FLOAT_MODEL, INT8_MODEL, call, subtract_model

pytestmark = pytest.mark.usefixtures("plain_compiler")
TF_INTERPRETER = "tensorflow.lite.python.interpreter"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    ingot.make_case(FLOAT_MODEL, folder / "float", np.load(FLOAT_INPUT))
    ingot.make_case(INT8_MODEL, folder / "int8")
    return folder


def verdict(case, *options, status=1):
    done = harness.ingot("verify", case, "--json", "--target", "c", *options, status=status)
    (only,) = json.loads(done.stdout)["cases"]
    return only["report"], only.get("error")


def layer_names(model):
    return [layer["name"] for layer in harness.report_of("inspect", model)["layers"]]


def test_a_made_case_has_the_references_answers(made):
    assert_matches(np.load(made / "float/output_0.npy"), np.load(FLOAT_CASE / "output_0.npy"))
    for name in ("float", "int8"):
        assert verdict(made / name, status=0)[0]["layers_compared"] >= 6


def test_a_changed_weight_is_traced_to_its_layer(made, tmp_path):
    case = shutil.copytree(made / "float", tmp_path / "case")
    model = onnx.load(case / "model.onnx")
    third = [node for node in model.graph.node if node.op_type == "Conv"][2]
    (weights,) = (tensor for tensor in model.graph.initializer if tensor.name == third.input[1])
    weights.CopyFrom(numpy_helper.from_array(-numpy_helper.to_array(weights), weights.name))
    onnx.save(model, case / "model.onnx")
    report, error = verdict(case, "--ram", "5K")
    assert report["first_wrong_layer"] == layer_names(FLOAT_MODEL)[2]
    assert "output_0 differs" in error
    assert f"the first to go wrong is layer '{report['first_wrong_layer']}' (Conv, Relu)" in error


def spoil_layer(case, position):
    """Changes one value in the answer for a layer of the int8 model, and returns its name."""
    name = layer_names(INT8_MODEL)[position]
    path = case / "tensors" / json.loads((case / "tensors/index.json").read_text())[name]
    answer = np.load(path)
    answer.flat[5] ^= 1
    np.save(path, answer)
    return name


@pytest.mark.parametrize("target", ["c", "cortex-m4"])
def test_right_outputs_do_not_hide_a_wrong_layer(made, tmp_path, target):
    case = shutil.copytree(made / "int8", tmp_path / "case")
    spoil_layer(case, 3)
    name = spoil_layer(case, 1)
    report, error = verdict(case, "--target", target)
    assert report["first_wrong_layer"] == name
    assert "the outputs are right" in error
    assert "differs in 1 of 512 values; the worst, element 5," in error


def test_with_a_stated_tolerance_only_the_outputs_count(made, tmp_path):
    case = shutil.copytree(made / "int8", tmp_path / "case")
    spoil_layer(case, 1)
    (case / "tolerance.json").write_text('{"atol": 1}')
    assert "layers_compared" not in verdict(case, status=0)[0]


def test_a_wrong_output_after_right_layers_says_so(made, tmp_path):
    case = shutil.copytree(made / "int8", tmp_path / "case")
    np.save(case / "output_0.npy", ~np.load(case / "output_0.npy"))
    assert "layers that have answers are right" in verdict(case)[1]


def test_checksums_name_the_first_wrong_layer(tmp_path):
    case = shutil.copytree(shared_path("cases/tflite/kws"), tmp_path / "case")
    lines = (case / "tensors.crc32").read_text().splitlines()
    lines[2] = lines[2][:-8] + "00000000"
    (case / "tensors.crc32").write_bytes("\r\n".join([*lines, " "]).encode())
    assert verdict(case)[0]["first_wrong_layer"] == layer_names(case / "model.tflite")[2]


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("tensors/index.json", "[1]", "no index of tensors"),
        ("tensors/index.json", "{", "index.json"),
        ("tensors/0.npy", "", "0.npy"),
    ],
)
def test_damaged_answers_are_named(made, tmp_path, file, text, words):
    case = shutil.copytree(made / "int8", tmp_path / "case")
    (case / file).write_text(text)
    assert words in harness.ingot("verify", case, "--target", "c", status=3).stderr


def check_command(*words, status=0):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    return call(sys.executable, "-m", "ingot", "check", *words, env=environment, status=status)


def test_one_command_checks_a_model(tmp_path):
    assert "ok: on cortex-m0, the outputs and" in check_command(FLOAT_MODEL, "--target=cortex-m0")
    path = subtract_model(tmp_path / "m.onnx", ("batch", 3))
    assert "--dim batch=1" in check_command(path, status=3)
    check_command(
        path, "--dim", "batch=2", "--no-memory-reuse", "--target", "c", "-o", tmp_path / "c"
    )
    assert np.load(tmp_path / "c/input_1.npy").shape == (2, 3)
    assert "not empty" in check_command(path, "-o", tmp_path / "c", status=2)
    assert "did you mean 'target'" in check_command(FLOAT_MODEL, "--taget", "c", status=2)
    assert "python -m ingot check" in harness.ingot("verify", path, status=3).stderr


def test_a_failed_check_names_the_users_file():
    with pytest.raises(ingot.RunError, match=f"(?s)^{FLOAT_MODEL}.*output_0 differs") as caught:
        ingot.check(FLOAT_MODEL, quantize=harness.DIGITS / "calibration.npy", target="c")
    assert caught.value.status == 1


def test_a_difference_that_is_to_be_expected_is_announced(tmp_path, monkeypatch):
    with pytest.warns(UserWarning, match="quantises the float inputs"):
        ingot.make_case(shared_path("cases/tflite/kws_hybrid/model.tflite"), tmp_path / "hybrid")
    with warnings.catch_warnings(action="error"):
        ingot.make_case(INT8_MODEL, tmp_path / "quiet")
    later = {"tensorflow": "2.22.0", "tensorflow-cpu": "2.22.0", "ai-edge-litert": "2.4.1"}
    monkeypatch.setattr("importlib.metadata.version", later.get)
    monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", sys.modules[TF_INTERPRETER])
    with pytest.warns(UserWarning, match="rounds FULLY_CONNECTED differently"):
        ingot.make_case(INT8_MODEL, tmp_path / "later")


def test_a_model_that_the_reference_refuses_leaves_no_case(tmp_path):
    with pytest.raises(ingot.RunError, match="TensorFlow Lite cannot run the model"):
        ingot.make_case(shared_path("cases/tflite/person_detect/model.tflite"), tmp_path / "case")
    assert list(tmp_path.iterdir()) == []


PUBLIC = shared_cases("tflite") + shared_cases("onnx") + shared_cases("reports")
# The two tests above have these.
UNANSWERED = ("cases/tflite/kws_hybrid", "cases/tflite/person_detect")


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PUBLIC if name not in UNANSWERED])
def test_public_models_agree_in_every_layer(name):
    case = shared_path(name)
    inputs = tuple(map(np.load, harness.numbered(case, "input")))
    stated = case / "tolerance.json"
    atol = np.max(json.loads(stated.read_text())["atol"]).item() if stated.exists() else None
    report = ingot.check(harness.case_model(case), inputs, atol=atol, target="c")
    assert stated.exists() or report["layers_compared"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("name", [n for n in PUBLIC if (SHARED / n / "tensors.crc32").exists()])
def test_public_checksums_agree(name):
    assert verdict(shared_path(name), status=0)[0]["layers_compared"] > 0
