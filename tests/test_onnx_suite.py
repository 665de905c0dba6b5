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


def stored_tensor(path):
    return numpy_helper.to_array(onnx.load_tensor(path))


def from_bfloat16(bits):
    return (bits.view(np.uint16).astype(np.uint32) << 16).view(np.float32)


def saturated_product(a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero):
    sums = (a.astype(np.int32) - a_zero) @ (b.astype(np.int32) - b_zero)
    steps = np.rint(sums * (a_scale * b_scale / y_scale)) + y_zero
    return [steps.clip(-128, 127).astype(np.int8)]


def exact_inverse_transform(x, axis=1):
    signal = np.fft.ifft(x.astype(np.float64) @ [1, 1j], axis=int(axis))
    return [np.stack([signal.real, signal.imag], axis=-1).astype(np.float32)]


# The stored answers of these cases are wrong, and ONNX Runtime fails them too, so NumPy answers.
# The products wrap where the standard says to saturate, which later releases of onnx correct.
# The transforms hold rounding noise of 1.9e-7 where the answer is 0, which is past the tolerance.
CORRECTED = {
    "test_qlinearmatmul_2D_int8_float16": saturated_product,
    "test_qlinearmatmul_2D_int8_float32": saturated_product,
    "test_qlinearmatmul_3D_int8_float16": saturated_product,
    "test_qlinearmatmul_3D_int8_float32": saturated_product,
    "test_dft_inverse": exact_inverse_transform,
    "test_dft_inverse_opset19": exact_inverse_transform,
}


def check_suite_case(case, *options):
    data = case / "test_data_set_0"
    inputs = numbered(data, "input", "pb")
    result = run_model(case / "model.onnx", inputs, *options)
    answers = map(stored_tensor, numbered(data, "output", "pb"))
    if case.name in CORRECTED:
        answers = CORRECTED[case.name](*map(stored_tensor, inputs))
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
