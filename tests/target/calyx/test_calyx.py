"""Whole models as Calyx hardware: their results, their cycles, and Calyx's own flow."""

import json
import re

import numpy as np
import pytest

from calyx_tools import CALYX, STEP, compiled, in_icarus, model_of, simulator, tool, verilog  # noqa: F401
from harness import (
    DIGITS,
    assert_matches,
    case_model,
    check_case,
    ingot,
    numbered,
    report_of,
    run_model,
    shared_cases,
    shared_path,
)
from onnx_models import floats, oracle
from tally import check_tally
from tiny_models import FLOAT_MODEL

pytestmark = pytest.mark.usefixtures("simulator")
slow = pytest.mark.slow


@slow
@pytest.mark.parametrize("case", shared_cases("relay"))
def test_relay_case(case, tmp_path):
    case = shared_path(case)
    answers = numbered(case, "output")
    if not answers:
        assert "module main(" in verilog(compiled(case_model(case), tmp_path))
        return
    result = run_model(case_model(case), numbered(case, "input"), *CALYX)
    want = np.load(answers[0])
    assert_matches(result.outputs[0], want, atol=1e-4 if want.dtype.kind == "f" else None)


def test_data_file_gives_the_result_that_calyx_gave(tmp_path):
    case = shared_path("cases/relay/conv2d_padding")
    report = report_of(
        "run", case / "model.relay", "-i", case / "data.json", "-o", tmp_path, *CALYX
    )
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["cycles"] == report["cycles"] > report["macs"]
    expected = json.loads((case / "expect.json").read_text())
    assert result["memories"].keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_array_equal(np.ravel(result["memories"][name]), np.ravel(values))


def test_digits_in_fixed_point_classifies_its_test_images():
    data = ("--data", DIGITS / "test_x.npy", "--labels", DIGITS / "test_y.npy")
    report = report_of("eval", FLOAT_MODEL, *data, *CALYX)
    assert (report["samples"], report["fixed_point"]) == (360, "Q16.16")
    assert report["correct"] >= 355
    for layer in report["layers"]:
        assert 0 < layer["error"] < 2e-3
        assert (layer["overflow"], layer["device"]) == (False, "accelerator")


@pytest.mark.parametrize(
    ("name", "lanes", "most_cycles"),
    [
        ("anomaly", 1, 1.5 * 264_192),
        pytest.param("anomaly", 8, 66_000, marks=slow),
        pytest.param("kws", 1, 1.5 * 2_656_768, marks=slow),
        ("kws", 8, 664_000),
    ],
)
def test_int8_model_is_exact_within_its_cycles(name, lanes, most_cycles):
    report = check_case(shared_path(f"cases/tflite/{name}"), *CALYX, "--lanes", lanes).report
    assert report["macs"] / lanes < report["cycles"] <= most_cycles
    handshakes = report["cycles"] - sum(layer["cycles"] for layer in report["layers"])
    assert 0 <= handshakes <= 3 * len(report["layers"])


@slow
def test_every_layer_of_an_int8_model_is_exact():
    """Against the C target, each of whose layers other tests compare with TensorFlow Lite."""
    hardware = check_case(DIGITS / "int8", *CALYX, "--lanes", 3, dump_tensors=True).tensors
    software = check_case(DIGITS / "int8", "--target", "c", dump_tensors=True).tensors
    assert hardware.keys() == software.keys()
    for name, want in software.items():
        assert_matches(hardware[name], want, label=name)


def test_a_script_that_fails_stays_inside_its_tensors(tmp_path):
    check_tally(tmp_path, *CALYX, "--lanes", 2, device="accelerator", atol=1e-4)


def test_simulation_ends_at_its_cycle_limit(tmp_path):
    refused = ingot("profile", FLOAT_MODEL, *CALYX, "--max-cycles", 5000, status=1).stderr
    assert re.search(r"would take over 2\d{4} cycles, past its limit of 5000", refused)

    nodes = """y = Loop<body = b (int64 i, bool c, int32 v) => (bool more, int32 w) {
        w = Sub(v, one) more = Less(one, w) }>(trips, true, x)"""
    weights = {"one": np.int32(1), "trips": np.int64(10**6), "true": np.bool_(True)}
    path = model_of(tmp_path, nodes, {"x": np.array(0, np.int32)}, **weights)
    np.save(tmp_path / "x.npy", np.int32(10**6))
    words = ("run", path, "-i", tmp_path / "x.npy", "-o", tmp_path / "out", "--max-cycles", 900)
    assert "reached its limit of 900 cycles" in ingot(*words, *CALYX, status=1).stderr
    assert not (tmp_path / "out").exists()


def test_files_work_in_the_usual_flow_with_awkward_names(tmp_path):
    """Calyx with all its checks, then Icarus, which shows an undefined bit as x."""
    nodes = """logic = MatMul(input, ref_w) fsm_out = Tanh(logic) bit = MatMul(fsm_out, input_done)
        shares = Softmax(bit)
        y = LpNormalization(shares)"""
    x = floats(2, 5)
    path = model_of(tmp_path, nodes, {"input": x}, ref_w=floats(5, 12), input_done=floats(12, 3))
    out = compiled(path, tmp_path, "--lanes", 2, "--no-memory-reuse")
    memories = json.loads((out / "design.data").read_text())
    assert {"_input", "y", "_ref_w_bank1", "_bit_bank0"} <= memories.keys()
    memories["_input"]["data"] = x.tolist()
    got = np.multiply(in_icarus(out, memories)("y"), STEP)
    np.testing.assert_allclose(got, oracle(path, [x])[0].ravel(), atol=1e-4)


@slow
def test_yosys_synthesises_digits(tmp_path):
    out = compiled(FLOAT_MODEL, tmp_path)
    verilog(out, "--synthesis", "--disable-verify", "-p", "external")
    script = "read_verilog -sv design.sv; synth_xilinx -flatten -top main; check -assert; "
    tool("yosys", "-q", "-p", script + "tee -o cells.txt stat", cwd=out)
    cells = dict(re.findall(r"^ +(\w+) +(\d+)$", (out / "cells.txt").read_text(), re.MULTILINE))
    assert 4 <= int(cells["DSP48E1"]) <= 60
    assert 1000 < sum(int(count) for cell, count in cells.items() if "LUT" in cell) < 12_000
    assert not any(cell.startswith("LD") for cell in cells), "a latch"
