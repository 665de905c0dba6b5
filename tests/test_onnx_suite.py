"""The ONNX standard's own test cases, through generated C, against their stored answers."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from harness import assert_matches, numbered, run_model, sample

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
# Every node test of onnx 1.20.0 whose shapes are static and whose types are ordinary numbers.
NODE_CASES = Path(__file__).with_name("onnx_node_cases.txt").read_text().split()
PYTORCH_CASES = sorted(f"{case.parent.name}/{case.name}" for case in DATA.glob("pytorch-*/test_*"))


def stored_answer(path):
    return numpy_helper.to_array(onnx.load_tensor(path))


def from_bfloat16(bits):
    return (bits.view(np.uint16).astype(np.uint32) << 16).view(np.float32)


def check_suite_case(case, *options):
    data = case / "test_data_set_0"
    result = run_model(case / "model.onnx", numbered(data, "input", "pb"), *options)
    answers = map(stored_answer, numbered(data, "output", "pb"))
    for index, (got, want) in enumerate(zip(result.outputs, answers, strict=True)):
        if want.dtype.name == "bfloat16":
            got, want = from_bfloat16(got), from_bfloat16(want)
        assert_matches(got, want, "onnx-suite", label=f"output {index}")


def test_no_case_is_left_out():
    assert len(set(NODE_CASES)) == 1370
    assert len(PYTORCH_CASES) == 117


@pytest.mark.parametrize("name", sample(NODE_CASES, 7))
def test_node(name):
    check_suite_case(DATA / "node" / name, "--target", "c")


@pytest.mark.parametrize("name", sample(PYTORCH_CASES, 7))
def test_pytorch(name):
    check_suite_case(DATA / name, "--target", "c")


@pytest.mark.slow
@pytest.mark.parametrize("name", [f"node/{name}" for name in NODE_CASES] + PYTORCH_CASES)
def test_native(name):
    check_suite_case(DATA / name)
