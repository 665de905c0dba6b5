"""What the tests of devices share."""

import numpy as np

from harness import DIGITS, assert_matches, run_model
from tflite_builder import Oracle

DIGIT_COUNT = 20


def some_digits(folder):
    """The options of `eval` for the first few of the test set."""
    for name in ("test_x.npy", "test_y.npy"):
        np.save(folder / name, np.load(DIGITS / name)[:DIGIT_COUNT])
    return "--data", folder / "test_x.npy", "--labels", folder / "test_y.npy"


def on_device(report):
    return [layer for layer in report["layers"] if layer["device"] == "accelerator"]


def on_host(report):
    return [layer for layer in report["layers"] if layer["device"] == "cpu"]


def check_on_device(model, folder, *options):
    """Requires the answers of TensorFlow Lite's reference kernels, and returns the report."""
    path = model.save(folder)
    oracle = Oracle(path)
    result = run_model(path, model.main.data, *options)
    for port, got, want in zip(
        oracle.outputs, result.outputs, oracle(model.main.data), strict=True
    ):
        assert_matches(got, want, label=port["name"])
    return result.report
