"""The ONNX standard's own test cases, through generated C, against their stored answers."""

import json
import re
from itertools import chain
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from harness import ROOT, TOLERANCES, numbered, refusal, run_model, sample
from onnx_models import oracle

# scripts/setup puts onnx 1.24.0 here, with its node tests as files.
SUITE = ROOT / ".venv" / "onnx-suite"
# The tests of the onnx in requirements.txt, for older opsets and for PyTorch's exports.
DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"

ALL_CASES = sorted(case.name for case in (SUITE / "node").iterdir())


def named(pattern):
    return [name for name in ALL_CASES if re.match(f"test_({pattern})", name)]


# These store what another random generator drew.
RANDOM_CASES = named("bernoulli|training_dropout")
# What stays out, by the words that its refusal must have.
LEFT_OUT = {
    "string": named("ai_onnx_ml_label_encoder|equal_string|regex|string_|strnormalizer"),
    "decoding images": named("image_decoder"),
    "training": named("adagrad|adam|momentum|nesterov"),
    "sequence": named(
        "identity_(opt|sequence)|if_(opt|seq)|loop1[36]_seq|sequence_|split_to_sequence"
        "|optional_get_element_(optional|sequence)"
        "|optional_has_element_(empty_optional|optional|tensor)_input"
    ),
}
# Each of these must run, and give its stored answer unless CORRECTED has another.
NODE_CASES = sorted({*ALL_CASES}.difference(RANDOM_CASES, *LEFT_OUT.values()))
PYTORCH_CASES = sorted(f"{case.parent.name}/{case.name}" for case in DATA.glob("pytorch-*/test_*"))
# 1.24.0 has these only in a newer opset, or not at all.
EARLIER_CASES = [
    f"node/{name}"
    for name in Path(__file__).with_name("onnx_earlier_cases.txt").read_text().split()
]


def node_case(name):
    return SUITE / "node" / name


def stored_tensor(path):
    return numpy_helper.to_array(onnx.load_tensor(path))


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
    **dict.fromkeys(named("logsoftmax_small_log.*float(32|64).*_expanded(_ver18)?$"), as_written),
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
    if case.name in CORRECTED and SUITE in case.parents:
        answers = CORRECTED[case.name](case / "model.onnx", [*map(stored_tensor, inputs)])
    for got, want in zip(results, answers, strict=True):
        # A .npy file holds only the bits of a type that NumPy lacks.
        if want.dtype.type.__module__ == "ml_dtypes":
            assert got.dtype.itemsize == want.dtype.itemsize
            got, want = got.view(want.dtype).astype(np.float32), want.astype(np.float32)
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind == "f":
            np.testing.assert_allclose(got, want, **tolerance_of(case))
        else:
            np.testing.assert_array_equal(got, want)


def is_out_of_scope(name):
    graph = onnx.load(node_case(name) / "model.onnx").graph
    # A port that is no tensor has no element type.
    elements = {port.type.tensor_type.elem_type for port in (*graph.input, *graph.output)}
    return bool(elements & {TensorProto.UNDEFINED, TensorProto.STRING}) or any(
        node.op_type == "ImageDecoder" or node.domain.endswith("training") for node in graph.node
    )


def test_the_scope_and_how_many_give_their_stored_answer():
    assert (len(ALL_CASES), len(NODE_CASES), len(RANDOM_CASES)) == (2228, 2145, 12)
    assert [*filter(is_out_of_scope, ALL_CASES)] == sorted(chain(*LEFT_OUT.values()))
    assert {*CORRECTED} <= {*NODE_CASES}
    assert len({*NODE_CASES} - {*CORRECTED}) >= 2120
    assert (len(PYTORCH_CASES), len(EARLIER_CASES)) == (117, 131)


@pytest.mark.parametrize("name", sample(NODE_CASES, 7))
def test_node(name):
    check_suite_case(node_case(name), "--target", "c")


@pytest.mark.parametrize("name", sample(RANDOM_CASES, 5))
def test_random_node_has_the_stored_types(name):
    data = SUITE / "node" / name / "test_data_set_0"
    result = run_model(data.parent / "model.onnx", numbered(data, "input", "pb"), "--target", "c")
    answers = map(stored_tensor, numbered(data, "output", "pb"))
    assert [(y.dtype, y.shape) for y in result.outputs] == [(y.dtype, y.shape) for y in answers]


@pytest.mark.parametrize("words", LEFT_OUT)
def test_what_stays_out_is_refused_by_name(words):
    for name in sample(LEFT_OUT[words], 7):
        message = refusal(node_case(name) / "model.onnx")
        assert words in message, name
        assert "help: " in message, name


@pytest.mark.parametrize("name", sample(PYTORCH_CASES + EARLIER_CASES, 7))
def test_older(name):
    check_suite_case(DATA / name, "--target", "c")


@pytest.mark.slow
@pytest.mark.parametrize("name", NODE_CASES + PYTORCH_CASES)
def test_native(name):
    check_suite_case(DATA / name if name in PYTORCH_CASES else node_case(name))
