"""Linear models, support vector machines, their preprocessing, and the names of classes."""

import json
import subprocess

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper

import ingot as package
from classical_models import (
    FEATURES,
    answers,
    edge_rows,
    feature_inputs,
    feature_nodes,
    linear,
    machine,
    margin_nodes,
    model_of,
    named_classes,
    node,
)
from harness import (
    assert_all_match,
    check_case,
    ingot,
    input_options,
    refusal,
    run_model,
    shared_path,
)
from onnx_models import floats, saved

SLOW = pytest.mark.slow
WAYS = [
    ("--target", "c", "--dim", "rows=1..30"),
    *(pytest.param(("--target", t), marks=SLOW) for t in ("native", "cortex-m4", "script")),
    pytest.param(("--dim", "rows=0..30"), marks=SLOW),
]
EXPORTED = [
    "gradient_boosting_regressor",
    "random_forest_classifier",
    "scaler_logistic_regression",
    "svc",
    "svc_probability",
]
NAMES = ['say "hi"\n', "*/ \\ ??/", "naïve 猫", "</script>"]


@pytest.mark.parametrize("options", WAYS)
def test_linear_models_and_machines(options, tmp_path):
    inputs = {"x": floats(20, FEATURES)}
    path = saved(model_of(margin_nodes(), inputs), tmp_path)
    assert_all_match(run_model(path, inputs, *options).outputs, answers(path, inputs))


@pytest.mark.parametrize("options", WAYS)
def test_preprocessing(options, tmp_path):
    inputs = feature_inputs(20)
    nodes = [*feature_nodes(), node("ArrayFeatureExtractor", "x picks")]
    path = saved(model_of(nodes, inputs, picks=np.int64([[4, 0], [1, 4]])), tmp_path)
    assert_all_match(run_model(path, inputs, *options).outputs, answers(path, inputs))


@SLOW
@pytest.mark.parametrize("target", ["native", "c", "cortex-m4"])
@pytest.mark.parametrize("name", EXPORTED)
def test_models_from_scikit_learn(name, target):
    check_case(shared_path(f"cases/formats/sklearn_{name}"), "--target", target)


def test_keys_in_tensors_may_be_nan(tmp_path):
    inputs = {"x": edge_rows(9, np.float64)}
    tensors = {"keys": [1, np.nan, -2], "values": np.int64([3, 4, 5]), "default": np.int64([6])}
    attributes = {f"{k}_tensor": numpy_helper.from_array(np.array(v)) for k, v in tensors.items()}
    path = saved(model_of([node("LabelEncoder", **attributes)], inputs, 4), tmp_path)
    assert_all_match(run_model(path, inputs, "--target", "c").outputs, answers(path, inputs))


def test_an_unknown_category_fails_the_run_if_the_model_says_so(tmp_path):
    known = np.int64([[3], [900]])
    encoder = node("OneHotEncoder", cats_int64s=[900, 3], zeros=0)
    path = saved(model_of([encoder], {"x": known}), tmp_path)
    assert_all_match(run_model(path, [known], "--target", "c").outputs, answers(path, {"x": known}))
    unknown = input_options([known + 1], tmp_path)
    done = ingot("run", path, *unknown, "-o", tmp_path / "out", "--target", "c", status=None)
    assert done.returncode != 0
    assert "none of the categories" in done.stderr


def test_classes_that_are_strings_reach_python(tmp_path):
    nodes, weights = named_classes(NAMES)
    path = saved(model_of(nodes, {"x": floats(1, FEATURES)}, **weights), tmp_path)
    model, x = package.compile(path, target="c"), floats(25, FEATURES)
    for port, got, want in zip(model.outputs, model(x), answers(path, {"x": x}), strict=True):
        if isinstance(want, list):
            assert port.classes == tuple(NAMES)
            assert_all_match([got], [np.float32([[row[n] for n in NAMES] for row in want])])
        elif want.dtype == object:
            assert got.dtype == np.int64
            assert np.array(port.classes)[got].tolist() == want.tolist()
        else:
            assert_all_match([got], [want])
    package.check(path, x, target="c")


def test_classes_reach_the_header_and_the_report_as_they_are(tmp_path):
    numbers = [-(2**63), 7, 2**40]
    nodes = [linear(NAMES, 4), linear(numbers, 3), machine([1, 1, 1], "RBF")]
    nodes += [node("ZipMap", nodes[1].output[1], classlabels_int64s=numbers)]
    path = saved(model_of(nodes, {"x": floats(1, FEATURES)}), tmp_path)
    ingot("compile", path, "--dim", "rows=1", "--target", "c", "--name", "m", "-o", tmp_path)
    outputs = json.loads((tmp_path / "m.json").read_text())["outputs"]
    assert [port.get("classes") for port in outputs] == [NAMES, NAMES, None, None, None, numbers]
    (tmp_path / "main.c").write_text("""#include <stdio.h>
        #include "m.h"
        static const char *const names[] = M_OUTPUT_0_CLASSES;
        static const long long numbers[] = M_OUTPUT_5_CLASSES;
        int main(void) {
            for (int i = 0; i < M_OUTPUT_0_CLASS_COUNT; i++) printf("%s|", names[i]);
            for (int i = 0; i < M_OUTPUT_5_CLASS_COUNT; i++) printf("%lld|", numbers[i]);
        }""")
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["cc", *flags, "main.c", "-o", "main"], cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "main"], capture_output=True, check=True).stdout
    assert printed.decode() == "".join(f"{each}|" for each in [*NAMES, *numbers])


def compared_strings():
    labelled = linear(["a", "b"], 2)
    return [labelled, node("Equal", f"{labelled.output[0]} {labelled.output[0]}", "")]


@pytest.mark.parametrize(
    ("nodes", "version", "cause"),
    [
        (compared_strings(), 3, "holds strings"),
        ([linear([0, 1], 2)], 6, "version 6 of ai.onnx.ml"),
        ([linear([0, 1, 2], 2)], 3, "'coefficients' has 10 entries"),
        ([node("Scaler", offset=[1.0, 2.0], scale=[1.0, 2.0])], 3, "the input has 5 features"),
        ([node("ZipMap", classlabels_int64s=[1, 2])], 3, "it names 2 classes"),
        ([node("DictVectorizer", int64_vocabulary=[1])], 3, "maps are not supported"),
    ],
    ids=range(6),
)
def test_refusals(nodes, version, cause, tmp_path):
    path = saved(model_of(nodes, {"x": floats(1, FEATURES)}, version), tmp_path)
    message = refusal(path, "--dim", "rows=1")
    assert cause in message
    assert "help:" in message


def test_an_input_of_strings_is_refused_by_name(tmp_path):
    encoder = node("OneHotEncoder", "colour", cats_strings=["red"])
    model = model_of([encoder], {"colour": floats(1, 1)})
    model.graph.input[0].type.tensor_type.elem_type = TensorProto.STRING
    message = refusal(saved(model, tmp_path))
    assert "input 'colour'" in message
    assert "OrdinalEncoder" in message
