"""--quantize on the models that other tests run in float: whatever compiles, quantises."""

import numpy as np
import pytest

from harness import ingot, numbered, run_model, sample
from quantize_peers import decibels, saved_array
from test_onnx_suite import DATA, NODE_CASES, PYTORCH_CASES, node_case, stored_tensor
from test_tflite_keras import GROUPS, classifier, convert, in_graph_order, noise, recurrences
from tflite_builder import Oracle

pytestmark = pytest.mark.slow


def calibration_options(folder, stacks):
    paths = [saved_array(folder, f"calibration_{i}", stack) for i, stack in enumerate(stacks)]
    return [word for path in paths for word in ("--quantize", path)]


def stored(case, stem):
    return [stored_tensor(path) for path in numbered(case / "test_data_set_0", stem, "pb")]


def test_every_onnx_case_is_quantised_or_refused_with_a_message(tmp_path):
    quantised = 0
    cases = sample([*map(node_case, NODE_CASES), *(DATA / name for name in PYTORCH_CASES)], 5)
    for case in cases:
        inputs = stored(case, "input")
        if not any(x.dtype == np.float32 for x in inputs):
            continue
        options = calibration_options(tmp_path, [x[None] for x in inputs])
        done = ingot("inspect", case / "model.onnx", *options, "--io", "int8", status=None)
        assert done.returncode in (0, 3), f"{case}: {done.stderr}"
        assert done.returncode == 0 or "help: " in done.stderr, f"{case}: {done.stderr}"
        quantised += done.returncode == 0
    assert quantised > len(cases) / 2


@pytest.mark.parametrize("case", sample([c for c in PYTORCH_CASES if "converted" in c], 4))
def test_pytorch_layers_stay_close_to_float(case, tmp_path):
    inputs, (want,) = stored(DATA / case, "input"), stored(DATA / case, "output")
    options = calibration_options(tmp_path, [x[None] for x in inputs])
    result = run_model(
        DATA / case / "model.onnx", inputs, *options, "--io", "int8", "--target", "c"
    )
    port = result.report["outputs"][0]
    got = port["scale"] * (result.outputs[0].astype(np.float64) - port["zero_point"])
    # A softmax has steps of 1/256, so over a long row even the exact answer rounds to less.
    best = decibels(port["scale"] * np.round(want / port["scale"]), want)
    assert decibels(got, want) > min(20, best - 1)


@pytest.mark.parametrize("build", sample([*GROUPS, classifier, recurrences], 3))
def test_keras_layers_stay_close_to_float(build, tmp_path):
    path = convert(build, "float32", tmp_path)
    samples = [in_graph_order(path, noise(seed)) for seed in range(4)]
    options = calibration_options(tmp_path, map(np.stack, zip(*samples, strict=True)))
    result = run_model(path, samples[0], *options, "--target", "c")
    for i, (got, want) in enumerate(zip(result.outputs, Oracle(path)(samples[0]), strict=True)):
        assert decibels(got, want) > 20, f"output {i}"
