"""Sizes that a run learns from an operand: their bounds, their names and their relations."""

import numpy as np
import pytest

from harness import refusal, report_of
from onnx_models import floats, oracle, parse, saved
from varying import BAD_SHAPE, Build, RunError, check_sizes

WEIGHTS = {"zero": np.int64(0), "one": np.int64(1), "five": np.int64(5), "first": [0]}
WEIGHTS |= {"half": np.float32(0.5), "most": np.float32(7), "least": np.float32(-3)}


def model_of(text, folder):
    return saved(parse(text, **WEIGHTS), folder)


def learned(report):
    sizes = [size for size in report["sizes"] if size["source"] == "data"]
    return {size["name"]: (size["min"], size["max"]) for size in sizes}


def assert_fails(build, inputs, *words):
    with pytest.raises(RunError) as failure:
        build(*inputs)
    assert failure.value.status == BAD_SHAPE
    assert all(word in str(failure.value) for word in words), failure.value


@pytest.mark.parametrize(
    ("nodes", "bounds"),
    [
        ("a = Sigmoid(x) b = Mul(a, most) c = Ceil(b) total = ReduceSum(c)", (0, 70)),
        ("a = Clip(x, half, most) b = CumSum(a, zero) total = ReduceMax(b)", (0, 70)),
        ("a = Greater(x, half) b = Cast<to = 6>(a) total = ReduceSum(b)", (0, 10)),
        ("a = Tanh(x) b = Abs(a) c = Div(b, half) d = Exp(c) total = ReduceMin(d)", (1, 7)),
        ("a = Softmax(x) b = Mul(a, least) c = Round(b) d = Neg(c) total = ReduceMax(d)", (0, 3)),
        ("a = Less(x, half) b = Where(a, least, most) total = ReduceMax(b)", (-3, 7)),
        ("total = ArgMax(x)", (0, 9)),
    ],
)
def test_the_bound_follows_from_the_model(nodes, bounds, tmp_path):
    text = f"""g (float[n] x) => (int64 y) {{
        {nodes} whole = Cast<to = 7>(total) count = Squeeze(whole) y = Range(zero, count, one) }}"""
    report = report_of("inspect", model_of(text, tmp_path), "--dim", "n=1..10")
    assert learned(report) == {"data.range": bounds}


def test_sizes_from_the_same_data_have_one_symbol(tmp_path):
    text = """g (float[n] x) => (int64 a, int64 b, float c, float d, int64 window) {
        mask = Greater(x, half)
        ones = Cast<to = 7>(mask)
        list = ReduceSum(ones)
        count = Squeeze(list)
        more = Add(count, one)
        a = Range(zero, more, one)
        b = Range(zero, count, one)
        times = Mul(list, five)
        shape = Concat<axis = 0>(list, times)
        c = ConstantOfShape(shape)
        real = Cast<to = 1>(count)
        halved = Mul(real, half)
        origin = Sub(half, half)
        d = Range(origin, halved, most)
        end = Add(count, five)
        window = Range(count, end, one) }"""
    runs = [[floats(9)], [np.ones(12, np.float32)], [np.zeros(1, np.float32)]]
    report = check_sizes(model_of(text, tmp_path), runs, "--dim", "n=1..12")
    assert learned(report) == {"data.range": (0, 12)}
    assert report["outputs"][4]["shape"] == [5]


RANGES = """g (int64 a, int64 b, float[20] x) => (int64 y, int64 z, int64 w) {
    y = Range(zero, a, one) z = Range(five, b, one) mask = Greater(x, half) w = NonZero(mask) }"""


def test_a_bound_is_asked_for_by_name(tmp_path):
    path = model_of(RANGES, tmp_path)
    assert "--dim data.range=0..1000" in refusal(path)
    assert "--dim data.range_2=0..1000" in refusal(path, "--dim", "data.range=0..4")
    assert "--dim data.range=0..1000" in refusal(path, "--dim", "*=1")
    typed = refusal(path, "--dim", "data.*=0..9", "--dim", "data.non_zero=0..4", status=2)
    assert "'data.non_zero'" in typed
    assert "data.nonzero" in typed
    report = report_of("inspect", path, "--dim", "*=1..50", "--dim", "data.range=0..4")
    assert learned(report) == {
        "data.range": (0, 4),
        "data.range_2": (0, 50),
        "data.nonzero": (0, 20),
    }


def test_data_past_a_bound_fails_the_run(tmp_path):
    path, x = model_of(RANGES, tmp_path), np.float32(np.arange(20) < 8)
    with Build(path, "--dim", "data.*=0..8") as build:
        for a, b in (8, 13), (-4, -(2**40)), (1, 5):
            inputs = [np.int64(a), np.int64(b), x]
            build.check(inputs, oracle(path, inputs))
        assert_fails(build, [np.int64(9), np.int64(0), x], "0..8", "--dim 'data.range=")
        assert_fails(build, [np.int64(0), np.int64(2**32 + 6), x], "--dim 'data.range_2=")
        assert_fails(build, [np.int64(0), np.int64(0), x + 1], "--dim 'data.nonzero=")


def test_range_with_all_operands_from_the_data(tmp_path):
    text = """g (int64 a, int64 b, int64 c, float d, float e, float f) => (int64 y, float z) {
        y = Range(a, b, c) z = Range(d, e, f) }"""
    cases = [(3, 10, 2), (10, 3, -3), (3, 10, -1), (-1000, -995, 1), (4, 4, 1), (0, 20, 1)]
    runs = [[*np.int64(case), *np.float32(case) / 4] for case in cases]
    check_sizes(model_of(text, tmp_path), runs, "--dim", "*=0..20")


def test_a_slice_or_split_needs_no_bound(tmp_path):
    text = """g (float[n, 2] x, int64[1] start, int64[1] end, int64[2] parts)
        => (float y, float back, float a, float b) {
        y = Slice(x, start, end)
        step = Constant<value_ints = [-2]>()
        back = Slice(x, start, end, first, step)
        a, b = Split(x, parts) }"""
    path, places = model_of(text, tmp_path), [-(2**63), -8, -7, -1, 0, 2, 6, 7, 2**31 - 2]
    with Build(path, "--dim", "n=1..7") as build:
        for n, start, end in ((n, a, b) for n in (7, 3) for a in places for b in places):
            inputs = [floats(n, 2), np.int64([start]), np.int64([end]), np.int64([n - 3, 3])]
            build.check(inputs, oracle(path, inputs))
        for parts in [1, 1], [-1, 4], [2**32 + 1, 2]:
            assert_fails(build, [*inputs[:3], np.int64(parts)])


@pytest.mark.parametrize(
    ("node", "operands"),
    [
        ("Reshape(x, k)", [[3, 4], [12, 1], [-1, 3], [0, 6], [6, 0], [5, 2], [-2, -6], [-1, -1]]),
        ("Pad(x, k, , first)", [[0, 0], [2, 1], [-1, 2], [1, -2], [-2, -1]]),
        ("Expand(x, k)", [[2, 6], [1, 1], [3, 6], [0, 6], [-1, 6]]),
        ("Tile(x, k)", [[2, 1], [0, 3], [-1, 1], [-1, -1]]),
    ],
)
@pytest.mark.parametrize("source", ["k = Identity(given)", "k = Clip(given, low, high)"])
def test_an_odd_operand_is_right_or_fails(node, operands, source, tmp_path):
    text = f"g (float[2, 6] x, int64[2] given) => (float y) {{ {source} y = {node} }}"
    path = saved(parse(text, 18, first=[0], low=np.int64(-6), high=np.int64(12)), tmp_path)
    with Build(path, "--dim", "*=0..12") as build:
        for position, operand in enumerate(operands):
            inputs = [floats(2, 6), np.int64(operand)]
            try:
                got = build(*inputs)
            except RunError:
                assert position > 1
            else:
                np.testing.assert_array_equal(got[0], oracle(path, inputs)[0], strict=True)
