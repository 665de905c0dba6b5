"""What the Calyx target writes and what it refuses. Only running needs Calyx itself."""

import json
import re

import numpy as np
import pytest
from onnx import helper

from calyx_tools import CALYX, STEP, compiled, model_of, simulator  # noqa: F401
from harness import ingot, refusal, report_of
from onnx_models import floats
from tiny_models import FLOAT_MODEL, save_model


def program(*arguments):
    return (compiled(*arguments) / "design.futil").read_text()


def data(*arguments):
    return json.loads((compiled(*arguments) / "design.data").read_text())


def memories(text, prefix):
    return re.findall(rf"^    {prefix}(\w+) = seq_mem_d1", text, re.MULTILINE)


def chain(folder, sizes):
    """Dense layers with results t1, t2, ... and y."""
    names = [*(f"t{i}" for i in range(len(sizes) - 1)), "y"]
    nodes = " ".join(f"{names[i + 1]} = MatMul({names[i]}, w{i})" for i in range(len(sizes) - 1))
    weights = {f"w{i}": floats(*sizes[i : i + 2], seed=i) for i in range(len(sizes) - 1)}
    return model_of(folder, nodes, {"t0": floats(1, sizes[0])}, **weights)


def test_equal_layers_share_a_component_and_intermediates_memories(tmp_path):
    text = program(chain(tmp_path, [8, 8, 8, 8, 8, 20, 8, 8]), tmp_path)
    assert len(re.findall(r"invoke matmul_1x8_\[", text)) == 5
    assert len(re.findall(r"^component", text, re.MULTILINE)) == 4
    assert set(memories(text, "@external ")) == {"t0", "y", *(f"w{i}" for i in range(7))}
    assert len(memories(text, "")) == 3

    text = program(chain(tmp_path, [40, 30, 20, 10, 25, 5]), tmp_path)
    assert len(memories(text, "")) == 2


def test_intermediates_can_all_be_external(tmp_path):
    out = compiled(chain(tmp_path, [3, 4, 5, 6]), tmp_path, "--no-memory-reuse")
    text = (out / "design.futil").read_text()
    entries = json.loads((out / "design.data").read_text())
    assert not memories(text, "")
    assert set(memories(text, "@external ")) == entries.keys() >= {"t1", "t2"}
    assert entries["t2"]["data"] == [[0] * 5]


def test_data_file_holds_the_weights_rounded_and_banked(tmp_path):
    path, weights = chain(tmp_path, [30, 13, 2]), floats(30, 13)
    entry = data(path, tmp_path, "--fixed-point", "Q5.7")["w0"]
    assert entry["format"] == {
        "numeric_type": "fixed_point",
        "is_signed": True,
        "width": 12,
        "frac_width": 7,
    }
    np.testing.assert_array_equal(entry["data"], np.rint(weights * 128) / 128)

    banked = data(path, tmp_path, "--lanes", 8)
    padded = np.pad(np.rint(weights.astype(np.float64) / STEP) * STEP, [(0, 0), (0, 1)])
    for bank in range(7):
        np.testing.assert_array_equal(banked[f"w0_bank{bank}"]["data"], padded[:, bank::7].ravel())
    assert {"t0", "y"} <= banked.keys()


def test_report_counts_the_memories_of_the_design(tmp_path):
    path = chain(tmp_path, [40, 30, 20, 10])
    report = report_of("inspect", path, *CALYX, "--fixed-point", "Q8.8")
    assert report["files"] == ["model.futil", "model.data"]
    assert (report["arena_bytes"], report["weight_bytes"]) == (200, 2 * (1200 + 600 + 200))
    assert "--ram 400" in refusal(path, *CALYX, "--ram", 399, status=4)


def test_names_are_the_frontend_s_and_safe(tmp_path):
    names = {
        "input": "_input",
        "a.b/c": "a_b_c",
        "a_b.c": "a_b_c1",
        "42": "var_42",
        "reference": "_reference",
        "interface": "_interface",
        "done": "_done",
        "a_b_c_done": "a_b_c_done1",
        'x\n";é': "x_____",
    }
    node = helper.make_node("Sum", list(names), ["output"], name="sum\n}")
    save_model(tmp_path / "model.onnx", [node], dict.fromkeys(names, (2,)), ["output"])
    text = program(tmp_path / "model.onnx", tmp_path)
    assert memories(text, "@external ") == [*names.values(), "_output"]
    assert "// layer 'sum\\x0a}'" in text


def test_output_is_the_same_every_time(tmp_path):
    first, second = (compiled(FLOAT_MODEL, tmp_path / name, "--lanes", 4) for name in "ab")
    for name in ("design.futil", "design.data"):
        assert (first / name).read_bytes() == (second / name).read_bytes()


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (-70000, ["-70000", "Q16.16", "--fixed-point Q18.16"]),
        (np.nan, ["a NaN"]),
        (1e30, ["no --fixed"]),
    ],
)
def test_weight_out_of_range_is_named(tmp_path, value, words):
    weights = floats(2, 3, 2, 2)
    weights[1, 1, 0, 0] = value
    path = model_of(tmp_path, "y = Conv(x, taps)", {"x": floats(1, 3, 4, 4)}, taps=weights)
    message = refusal(path, *CALYX)
    assert all(word in message for word in ["tensor 'taps'", *words]), message


@pytest.mark.usefixtures("simulator")
def test_input_out_of_range_is_named(tmp_path):
    np.save(tmp_path / "x.npy", np.float32([[1, 128, -128]]))
    words = ("-i", tmp_path / "x.npy", "-o", tmp_path / "out", "--fixed-point", "q8.8")
    message = ingot("run", chain(tmp_path, [3, 2]), *words, *CALYX, status=3).stderr
    assert "input 't0': error: it holds 128" in message
    assert "--fixed-point Q9.8" in message


def test_operator_without_a_hardware_form_is_named(tmp_path):
    path = model_of(tmp_path, "y = Acos(x)", {"x": floats(3)})
    assert "(Acos): error: 'acos' of float32 has no hardware form" in refusal(path, *CALYX)


@pytest.mark.parametrize(
    "option",
    [
        *(
            ("--fixed-point", bad)
            for bad in ["Q16", "Q0.8", "Q1.0", "Q33.32", "Q8.8.8", "Q-4.4", ""]
        ),
        ("--lanes", "4x4"),
        ("--lanes", "65"),
        ("--max-cycles", "0"),
    ],
    ids=" ".join,
)
def test_bad_option(option):
    assert option[0] in refusal(FLOAT_MODEL, *CALYX, *option, status=2)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"t0": {"data": [1, 2, 3]}', "line 1, column"),
        ('{"x": {"data": [1, 2, 3]}}', "memory 't0': error: it is missing"),
        ('{"t0": [1, 2, 3]}', 'no "data"'),
        ('{"t0": {"data": [[1, 2]]}}', "2 values, but should have 3"),
        ('{"t0": {"data": [1, "2,5", 3]}}', "other than a decimal number"),
        (
            '{"t0": {"data": [1, 2, 3]}, "w0": {"data": [1, 2, 3, 4, 5, 6]}}',
            "'w0': error: its values",
        ),
    ],
)
def test_bad_data_file(tmp_path, text, words):
    (tmp_path / "given.data").write_text(text)
    given = ("-i", tmp_path / "given.data", "-o", tmp_path / "out")
    message = ingot("run", chain(tmp_path, [3, 2]), *given, *CALYX, status=3).stderr
    assert "given.data" in message
    assert words in message


@pytest.mark.usefixtures("simulator")
def test_own_data_file_runs_as_an_editor_saves_it(tmp_path):
    path = chain(tmp_path, [3, 2])
    entries = data(path, tmp_path)
    entries["t0"]["data"] = [["0.5", -2, 1e1]]
    text = "\ufeff" + json.dumps(entries, indent="\t").replace("\n", "\r\n")
    (tmp_path / "given.JSON").write_bytes(text.encode())
    words = ("run", path, "-i", tmp_path / "given.JSON", "-o", tmp_path)
    ingot(*words, *CALYX)
    result = json.loads((tmp_path / "result.json").read_text())["memories"]
    np.testing.assert_allclose(result["y"], np.float32([[0.5, -2, 10]]) @ floats(3, 2), atol=1e-4)
    assert (result["t0"], result["w0"]) == ([[0.5, -2, 10]], entries["w0"]["data"])
    assert "only --target calyx" in ingot(*words, status=2).stderr


def test_missing_compiler_is_named(tmp_path):
    nowhere = {"PATH": tmp_path, "CARGO_HOME": tmp_path}
    assert (
        "cargo install calyx" in ingot("profile", FLOAT_MODEL, *CALYX, env=nowhere, status=1).stderr
    )
