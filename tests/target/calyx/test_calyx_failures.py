"""A Calyx simulation fails at a bad index and at an overflow, and its hardware raises a flag."""

import json
import re

import numpy as np
import pytest

from calyx_tools import (  # noqa: F401
    CALYX,
    check_hardware,
    compiled,
    in_icarus,
    model_of,
    simulator,
)
from harness import assert_matches, ingot, input_options, report_of, run_model
from onnx_models import oracle
from training import data_options

pytestmark = pytest.mark.usefixtures("simulator")
slow = pytest.mark.slow
EYE = np.eye(3, dtype=np.float32)


def failure(path, inputs, *options, target=CALYX):
    out = path.parent / "failed"
    words = ("run", path, *input_options(inputs, path.parent), "-o", out, *target, *options)
    message = ingot(*words, status=3).stderr
    assert not out.exists()
    return message


def advice(message):
    return re.search(r"help: (--fixed-point) (Q\S+) holds it", message).groups()


def test_hardware_clears_and_sets_its_flag_and_stays_inside_its_memories(tmp_path):
    """In Icarus, where a read outside a memory gives undefined bits."""
    table = np.int32([10, 20, 30, 40, 50])
    inputs = {"first": np.int64([0, 0, 0]), "failure": np.int64([0, 0])}
    nodes = "y_early = Gather(table, first) y_late = Gather(table, failure)"
    out = compiled(model_of(tmp_path, nodes, inputs, table=table), tmp_path)
    program, memories = (
        (out / "design.futil").read_text(),
        json.loads((out / "design.data").read_text()),
    )
    assert "the memory `failure1` holds 0, or else" in program
    numbers = {name: int(n) for n, name in re.findall(r"//   (\d): layer '(\w+)'", program)}
    memories["failure1"]["data"] = [7]
    for first, second, flag in [
        ([4, -5, 1], [2, 3], 0),
        ([4, -5, 1], [2, 5], numbers["y_late"]),
        ([2**63 - 1, -(2**63), 2**32], [7, -6], min(numbers.values())),
    ]:
        memories["first"]["data"], memories["failure"]["data"] = first, second
        words = in_icarus(out, memories)
        assert words("failure1") == [flag]
        assert np.isin(words("y_early") + words("y_late"), table).all()
        assert flag or words("y_early") == table[first].tolist()


def test_a_model_that_cannot_fail_has_no_flag(tmp_path):
    path = model_of(tmp_path, "at = ArgMax(x) y = Gather(x, at)", {"x": np.int32([1, 2])})
    assert "failure" not in (compiled(path, tmp_path) / "design.futil").read_text()


def test_a_failed_check_ends_a_loop_and_names_its_sample(tmp_path):
    """Held inside the table, the index 9 would go round for ever."""
    nodes = """last = Loop<body = b (int64 i, bool c, int64[1] v) => (bool more, int64[1] w) {
        w = Gather(links, v) more = Less(zero, w) }>("", true, x) y = Concat<axis=0>(last, x)"""
    weights = {"links": np.int64([0, 0, 1, 3]), "zero": np.int64(0), "true": np.bool_(True)}
    path, limit = model_of(tmp_path, nodes, {"x": np.int64([0])}, **weights), "--max-cycles=5000"
    check_hardware(path, {"x": np.int64([2])}, limit)
    message = failure(path, [np.int64([9])], limit)
    assert "layer 'w' (Gather): error: an index is outside -4 to 3" in message
    assert message == failure(path, [np.int64([9])], target=())
    data = data_options(np.int64([2, 1, 9, 0]), np.int64([1, 1, 1, 1]), tmp_path)
    assert "in run 3 of 4" in ingot("eval", path, *data, *CALYX, limit, status=3).stderr


def test_a_check_takes_a_cycle_for_each_index(tmp_path):
    path = model_of(tmp_path, "y = Gather(table, at)", {"at": np.arange(500)}, table=np.arange(500))
    program = (compiled(path, tmp_path) / "design.futil").read_text()
    assert all(500 <= int(n) < 520 for n in re.findall(r"\(Gather\): (\d+) cycles", program))
    assert program.count("invoke ") == 2


def test_every_command_fails_at_an_overflow(tmp_path):
    x = np.float32([[300, -200, 1]])
    nodes = "small = MatMul(x, w) large = MatMul(small, huge) y = MatMul(large, twice)"
    path = model_of(tmp_path, nodes, {"x": x}, w=EYE, huge=500 * EYE, twice=2 * EYE)
    cause = "layer 'large' (MatMul): error: it overflows Q16.16: in floats it reaches 150000"
    message = failure(path, [x])
    assert cause in message
    assert advice(message)[1] == "Q20.16"  # which the last layer needs
    check_hardware(path, {"x": x}, *advice(message))

    np.save(tmp_path / "input_0.npy", x)
    np.save(tmp_path / "output_0.npy", oracle(path, [x])[0])
    assert cause in ingot("verify", tmp_path, *CALYX, status=3).stderr
    assert cause in ingot("profile", path, "-i", tmp_path / "input_0.npy", *CALYX, status=3).stderr
    data = data_options(np.concatenate([x / 100, x, x / 100]), np.int64([0, 0, 0]), tmp_path)
    assert f"{cause}, in run 2 of 3" in ingot("eval", path, *data, *CALYX, status=3).stderr


@slow
def test_eval_looks_at_its_last_sample_too(tmp_path):
    """The layers of these samples leave more than 2^25 values."""
    ramp = np.linspace(0, 2, 2**16, dtype=np.float32).reshape(-1, 1)
    nodes = "wide = MatMul(ramp, x) y = MatMul(mean, wide)"
    mean = np.full((1, 2**16), 2.0**-16, np.float32) * np.float32(np.arange(2**16) % 2)
    samples = np.tile(np.float32([1, 2]), (260, 1))
    path = model_of(tmp_path, nodes, {"x": samples[:1]}, ramp=ramp, mean=mean)
    samples[-1, 1] = 20000
    data = data_options(samples, np.ones(260, np.int64), tmp_path)
    message = ingot("eval", path, *data, *CALYX, status=3).stderr
    assert "layer 'wide' (MatMul): error: it overflows Q16.16" in message
    assert "reaches 40000, in run 260 of 260" in message


INSIDE = {
    "product": "square = Mul(x, x) cube = Mul(square, x) y = Div(cube, square)",
    "sum that wraps": "p = MatMul(x, large) y = Tanh(p)",
    "comparison": "square = Mul(x, x) cube = Mul(square, x) y = Less(cube, huge)",
    "constant": "p = Mul(x, tiny) y = Mul(p, huge)",
}


@pytest.mark.parametrize(
    "kind", [kind if i == 1 else pytest.param(kind, marks=slow) for i, kind in enumerate(INSIDE)]
)
def test_an_overflow_inside_a_layer_fails_although_its_result_fits(kind, tmp_path):
    x = np.float32([[30000, 30000, 29000]])
    weights = {"large": np.float32(np.arange(9).reshape(3, 3) + 30000)}
    weights |= {"huge": np.float32(2**44.6), "tiny": np.float32(2**-45)}
    path = model_of(
        tmp_path, INSIDE[kind].replace("y = Mul(p", "q = Abs(p) y = Mul(q"), {"x": x}, **weights
    )
    message = failure(path, [x])
    assert "error: it overflows Q16.16: in floats a value inside it reaches" in message
    if kind != "constant":
        check_hardware(path, {"x": x}, *advice(message), atol=1e-2)


def test_what_is_not_finite_fails_unless_it_changes_nothing(tmp_path):
    inputs = {name: np.float32([4, 1]) for name in "abcd"} | {"e": np.float32([-40, 0, 3000])}
    nodes = """y_root = Sqrt(a) y_log = Log(b) y_quotient = Div(c, d)
        y_sigmoid = Sigmoid(e) y_most = ReduceMax(e) y_clipped = Clip(e, low, high)
        positive = Less(zero, e) logs = Log(e) y_guarded = Where(positive, logs, zero)"""
    limits = np.finfo(np.float32)
    path = model_of(tmp_path, nodes, inputs, zero=np.float32(0), low=limits.min, high=limits.max)
    check_hardware(path, inputs)
    for name, value, layer, words in [
        ("a", -1, "y_root", "in floats it reaches a NaN"),
        ("b", 0, "y_log", "in floats it reaches an infinity"),
        ("d", 0, "y_quotient", "in floats it reaches an infinity"),
    ]:
        message = failure(path, inputs | {name: np.float32([4, value])})
        assert re.search(f"layer '{layer}' .*: error: it overflows Q16.16: {words}", message)
        assert "no --fixed-point format holds" in message
    # In floats this is 1, but the divisor rounds to 0 and the dividend does not.
    tiny = {"c": np.float32([4, 8e-6]), "d": np.float32([4, 7e-6])}
    message = failure(path, inputs | tiny)
    assert "'y_quotient' (Div): error: it overflows Q16.16: through rounding" in message
    assert "more fraction bits" in message
    for value, words in [(np.nan, "a NaN"), (-np.inf, "an infinity"), (4e4, "40000")]:
        message = failure(path, inputs | {"a": np.float32([4, value])})
        assert f"input 'a': error: it holds {words}" in message


SCRIPT = """
def pair(x: Tensor((3,), "float32")):
    scaled = output_tensor((3,), "float32")
    back = output_tensor((3,), "float32")
    for i in range(3):
        room = allocate((2,), "float32")
        room[0] = max(x[i], 0.0) * 1e6
        room[1] = room[0] / 1e6
        room[0] = 0.0
        scaled[i] = x[i] * -4.0 if x[i] < 0.0 else 0.0
        back[i] = room[1] if x[i] > 0.0 else 0.0
    return scaled, back
"""


def test_every_tensor_that_a_script_writes_is_checked(tmp_path):
    path = tmp_path / "pair.py"
    path.write_text(SCRIPT)
    result = run_model(path, [np.float32([-100, 2000, 1])], *CALYX)
    assert_matches(result.outputs[1], np.float32([0, 2000, 1]), atol=1e-4)
    assert "it reaches 36000" in failure(path, [np.float32([-9000, 1, 1])])
    assert "inside it reaches 4e+09" in failure(path, [np.float32([4000, 1, 1])])
    assert report_of("profile", path, *CALYX)["fixed_point"] == "Q16.16"
