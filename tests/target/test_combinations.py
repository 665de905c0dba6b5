"""Importers, options and targets together."""

import numpy as np
import pytest

from harness import DIGITS, ingot, refusal, report_of, run_model
from layer_graph import LayerGraph

INT8, FLOAT = DIGITS / "int8" / "model.tflite", DIGITS / "float" / "model.onnx"
VALUES = np.array([1.5, -2, 0, 4], np.float32)

SCRIPT = """
def bump(t):
    t[0] += 10.0
    return t[0]


def main(a):
    t = allocate((1,), "float32")
    y = output_tensor((4,), "float32")
    for i in range(4):
        t[0] = a[i]
        {statement}
    return y
"""


def script(folder, statement, head=""):
    (folder / "main.py").write_text(head + SCRIPT.format(statement=statement))
    return folder / "main.py"


@pytest.mark.parametrize(
    "statement",
    [
        "y[i] = (a[i] or 7.0) + (a[i] > 0 and a[i] or 0.5) + (None or 3) + (2 and 5)",
        "y[i] = t[0] + bump(t) * 2.0 - bump(t) + min(t[0], bump(t))",
    ],
)
def test_a_script_means_what_it_does_in_python(statement, tmp_path):
    def empty(shape, dtype):
        return np.zeros(shape, dtype)

    names = {"allocate": empty, "output_tensor": empty}
    exec(SCRIPT.format(statement=statement), names)
    result = run_model(script(tmp_path, statement), [VALUES], "--target", "c")
    np.testing.assert_array_equal(result.outputs[0], names["main"](VALUES))


@pytest.mark.parametrize(
    "change", ["def setup():\n    global K\n    K = 3", "from config import K"]
)
def test_a_constant_that_other_code_may_change_is_refused(change, tmp_path):
    model = script(tmp_path, "y[i] = K", f"K: int = 2\n{change}\n")
    assert "only running this code would show" in refusal(model, "--shape", "a=4:float32")


def test_a_script_asserts_in_firmware(tmp_path):
    model = script(tmp_path, "assert a[i] < 5.0; y[i] = a[i]")
    np.testing.assert_array_equal(
        run_model(model, [VALUES], "--target", "cortex-m4").outputs[0], VALUES
    )
    np.save(tmp_path / "a.npy", 2 * VALUES)
    words = ("run", model, "-i", tmp_path / "a.npy", "-o", tmp_path, "--target", "cortex-m4")
    assert "assertion" in ingot(*words, status=3).stderr


def test_a_relay_graph_binding_takes_any_name(tmp_path):
    text = """fn (%x: Tensor[(4), float32]) {
      %conv1/out:0 = nn.relu(%x);
      %a.1 = negative(%conv1/out:0);
      %a.1
    }"""
    (tmp_path / "m.relay").write_text(text)
    result = run_model(tmp_path / "m.relay", [VALUES], "--target", "c")
    np.testing.assert_array_equal(result.outputs[0], -np.maximum(VALUES, 0))


def test_a_mask_stays_in_float(tmp_path):
    g = LayerGraph(0)
    mask = np.array([0, 0, -1e9, 0], np.float32)
    g.output(
        g.add("Softmax", g.add("Add", g.dense(g.add("Relu", g.dense(g.input(1, 8), 8)), 4), mask))
    )
    model, inputs, (answer,) = g.save(tmp_path)
    np.save(tmp_path / "calibration.npy", g.normal(64, 8))
    result = run_model(model, inputs, "--quantize", tmp_path / "calibration.npy", "--target", "c")
    np.testing.assert_allclose(result.outputs[0], answer, atol=0.02)


def test_float_indices_are_not_rounded(tmp_path):
    g = LayerGraph(0)
    g.output(g.add("Cast", g.add("Cast", g.input(1, 4), to=6), to=1))
    np.save(tmp_path / "calibration.npy", np.arange(40, dtype=np.float32).reshape(10, 4) * 50)
    options = ("--quantize", tmp_path / "calibration.npy", "--io", "int8")
    assert "whole numbers" in refusal(g.save(tmp_path)[0], *options)


@pytest.mark.parametrize(
    ("target", "option"),
    [
        ("calyx", "--threads 2"),
        ("cuda-sm80", "--lanes 2"),
        ("rtl", "--max-cycles 9"),
        ("c", "--fixed-point Q8.8"),
    ],
)
def test_an_option_of_another_target_is_refused(target, option):
    assert f"{option.split()[0]} is for" in refusal(
        INT8, "--target", target, *option.split(), status=2
    )


@pytest.mark.parametrize("options", [("calyx", "--fixed-point", "Q8.8"), ("cuda-sm80",)])
def test_budgets_count_what_the_target_lays_out(options):
    size = report_of("inspect", FLOAT, "--target", *options)["weight_bytes"]
    ingot("inspect", FLOAT, "--target", *options, "--flash", size)
    refusal(FLOAT, "--target", *options, "--flash", size - 1, status=4)


@pytest.mark.slow
def test_a_model_that_we_quantise_runs_on_the_accelerator():
    data = ("--data", DIGITS / "test_x.npy", "--labels", DIGITS / "test_y.npy")
    options = ("--quantize", DIGITS / "calibration.npy", "--name", "board")
    reports = [report_of("eval", FLOAT, *data, *options, "--target", t) for t in ("rtl", "c")]
    assert reports[0]["correct"] == reports[1]["correct"] >= 354
