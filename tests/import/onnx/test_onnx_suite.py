"""The ONNX standard's own test cases, through generated C, against their stored answers."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from harness import ROOT, TOLERANCES, ingot, input_options, numbered, run_model, sample
from onnx_models import oracle


def listed(file):
    return Path(__file__).with_name(file).read_text().split()


# scripts/setup puts onnx 1.24.0 here, with its node tests as files.
SUITE = ROOT / ".venv" / "onnx-suite"
# The tests of the onnx in requirements.txt, for what 1.24.0 lacks.
DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"

# Every node test that compiles. All others must be refused.
CURRENT_CASES = listed("onnx_node_cases.txt")
OTHER_CASES = sorted({case.name for case in (SUITE / "node").iterdir()} - {*CURRENT_CASES})
# These compile too, but store what another random generator drew.
RANDOM_CASES = [name for name in OTHER_CASES if "bernoulli" in name or "training_dropout" in name]
REFUSED_CASES = [name for name in OTHER_CASES if name not in RANDOM_CASES]
# 1.24.0 has these only in an opset that is too new for us.
EARLIER_CASES = listed("onnx_earlier_cases.txt")
NODE_CASES = sorted(CURRENT_CASES + EARLIER_CASES)
PYTORCH_CASES = sorted(f"{case.parent.name}/{case.name}" for case in DATA.glob("pytorch-*/test_*"))


def node_case(name):
    return (DATA if name in EARLIER_CASES else SUITE) / "node" / name


def stored_tensor(path):
    return numpy_helper.to_array(onnx.load_tensor(path))


def from_bfloat16(bits):
    return (bits.view(np.uint16).astype(np.uint32) << 16).view(np.float32)


def exact_inverse_transform(_, inputs):
    x, axis = (*inputs, 1)[:2]
    signal = np.fft.ifft(x.astype(np.float64) @ [1, 1j], axis=int(axis))
    return [np.stack([signal.real, signal.imag], axis=-1).astype(np.float32)]


class Softmax(OpRun):
    """Rounds once. The evaluator's own rounds each step to its input's type."""

    def _run(self, x, axis):
        terms = np.exp(x.astype(np.float64) - x.max(axis, keepdims=True))
        return ((terms / terms.sum(axis, keepdims=True)).astype(x.dtype),)


def as_written(path, inputs):
    evaluator = ReferenceEvaluator(str(path), new_ops=[Softmax])
    return evaluator.run(None, dict(zip(evaluator.input_names, inputs, strict=True)))


# The stored answers of these cases are not those of their models, so another oracle answers.
CORRECTED = {
    # These hold rounding noise of 1.9e-7 where the answer is 0, which is past the tolerance.
    "test_dft_inverse": exact_inverse_transform,
    "test_dft_inverse_opset19": exact_inverse_transform,
    # This counts a window's overhang as padding, unlike ONNX Runtime and the test of onnx 1.20.
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": oracle,
    # These spell an operator out in steps that each round, but store the operator's own answer.
    "test_attention_4d_causal_fp16_expanded": as_written,
    **{name: as_written for name in NODE_CASES if "probability" in name and "expanded" in name},
}


def tolerance_of(case):
    """As in ONNX's own test runner, which also allows a bfloat16 result two steps."""
    absolute, relative = TOLERANCES["onnx-suite"]
    stated = json.loads((case / "data.json").read_text()) if SUITE in case.parents else {}
    relative = 2**-6 if "_bf16" in case.name else stated.get("rtol", relative)
    return {"atol": stated.get("atol", absolute), "rtol": relative}


def check_suite_case(case, *options):
    inputs = numbered(case / "test_data_set_0", "input", "pb")
    assert_stored_answers(case, run_model(case / "model.onnx", inputs, *options).outputs)


def assert_stored_answers(case, results):
    data = case / "test_data_set_0"
    inputs = numbered(data, "input", "pb")
    answers = map(stored_tensor, numbered(data, "output", "pb"))
    if case.name in CORRECTED:
        answers = CORRECTED[case.name](case / "model.onnx", [*map(stored_tensor, inputs)])
    for got, want in zip(results, answers, strict=True):
        if want.dtype.name == "bfloat16":
            got, want = from_bfloat16(got), from_bfloat16(want)
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind == "f":
            np.testing.assert_allclose(got, want, **tolerance_of(case))
        else:
            np.testing.assert_array_equal(got, want)


def test_no_case_is_left_out():
    assert (len({*CURRENT_CASES}), len(REFUSED_CASES)) == (1419, 799)
    assert len(RANDOM_CASES) == 10
    assert len({*EARLIER_CASES} - {*CURRENT_CASES}) == 131
    assert len(PYTORCH_CASES) == 117


@pytest.mark.parametrize("name", sample(NODE_CASES, 7))
def test_node(name):
    check_suite_case(node_case(name), "--target", "c")


@pytest.mark.parametrize("name", sample(RANDOM_CASES, 5))
def test_random_node_has_the_stored_types(name):
    data = SUITE / "node" / name / "test_data_set_0"
    result = run_model(data.parent / "model.onnx", numbered(data, "input", "pb"), "--target", "c")
    answers = map(stored_tensor, numbered(data, "output", "pb"))
    assert [(y.dtype, y.shape) for y in result.outputs] == [(y.dtype, y.shape) for y in answers]


def test_every_other_node_case_is_refused(tmp_path):
    for name in sample(REFUSED_CASES, 7):
        case = SUITE / "node" / name
        inputs = input_options(numbered(case / "test_data_set_0", "input", "pb"), tmp_path)
        done = ingot("run", case / "model.onnx", *inputs, "-o", tmp_path / "out", status=3)
        assert "help: " in done.stderr, name


@pytest.mark.parametrize("name", sample(PYTORCH_CASES, 7))
def test_pytorch(name):
    check_suite_case(DATA / name, "--target", "c")


@pytest.mark.slow
@pytest.mark.parametrize("name", NODE_CASES + PYTORCH_CASES)
def test_native(name):
    check_suite_case(DATA / name if name in PYTORCH_CASES else node_case(name))
