"""Threads take parts of a layer, rows or columns, and their number changes no result."""

import numpy as np
import pytest

from harness import assert_all_match, ingot, run_model
from onnx_models import floats, oracle, parse, saved
from varying import Build

SHARES_COLUMNS, AS_THEY_COME_FREE = ".part = part", "schedule(dynamic)"
slow = pytest.mark.slow


def source(path, *options):
    ingot("compile", path, "-o", path.parent, "--name", "net", "--threads", 3, *options)
    return (path.parent / "net.c").read_text()


def check_shared(path, inputs, *signs):
    text = source(path)
    assert [sign for sign in signs if sign not in text] == []
    alone, shared = (run_model(path, inputs, "--threads", count).outputs for count in (1, 3))
    assert_all_match(shared, oracle(path, inputs))
    assert shared[0].tobytes() == alone[0].tobytes()


def tied(folder, rows):
    """The table is the matrix too, and the sum takes the place of what was looked up."""
    model = parse(
        f"""tied (int64[{rows}] ids, float[{rows},701] skip) => (float[{rows},701] y) {{
            x = Gather(table, ids)  matrix = Transpose(table)
            p = MatMul(x, matrix)  q = Add(p, bias)  s = Neg(skip)  r = Add(q, s)  y = Tanh(r)
        }}""",
        table=floats(701, 400) / 20,
        bias=floats(701),
    )
    return saved(model, folder)


@pytest.mark.parametrize("rows", ["N", pytest.param(1, marks=slow)])
def test_threads_share_a_single_row(tmp_path, rows):
    path = tied(tmp_path, rows)
    options = ["--dim", "N=0..300"] * (rows == "N")
    assert SHARES_COLUMNS in source(path, *options)
    with Build(path, *options, "--threads", 3) as shared, Build(path, *options) as alone:
        assert shared.report["weight_bytes"] < 1.2 * 701 * 400 * 4
        for count in [1, 0, 2, 7, 300] if rows == "N" else [1]:
            inputs = [np.arange(count) * 2, floats(count, 701)]
            shared.check(inputs, oracle(path, inputs))
            assert shared(*inputs)[0].tobytes() == alone(*inputs)[0].tobytes()


@pytest.mark.parametrize("dtype", ["float", pytest.param("float16", marks=slow)])
def test_threads_share_winograds_filters(tmp_path, dtype):
    """Patches that hold the infinity go the direct way, which needs the tiny taps from a list."""
    weights = floats(208, 32, 3, 3) / 17
    weights[::7, ::5, 1, 1] = 1e-4
    model = parse(
        """wide (float[1,32,13,14] x) => (float[1,208,13,14] y) {
            w = Cast<to=1>(stored)  y = Conv<pads=[1,1,1,1]>(x, w)
        }""",
        stored=weights.astype("f4" if dtype == "float" else "f2"),
    )
    x = floats(1, 32, 13, 14)
    x[0, 3, 5, 6] = np.inf
    check_shared(saved(model, tmp_path), [x], SHARES_COLUMNS, "winograd_f32(&shape")


def test_threads_share_integer_columns(tmp_path):
    rng = np.random.default_rng(0)
    model = parse(
        """bytes (uint8[1,20,5,4] x) => (int32[1,1531,5,4] y) {
            y = ConvInteger<pads=[1,1,1,1]>(x, w)
        }""",
        w=rng.integers(0, 256, (1531, 20, 3, 3), np.uint8),
    )
    x = rng.integers(0, 256, (1, 20, 5, 4), np.uint8)
    check_shared(saved(model, tmp_path), [x], SHARES_COLUMNS, AS_THEY_COME_FREE)


@slow
def test_a_quick_thread_takes_more_rows(tmp_path):
    model = parse(
        """tall (float[1,6,401,150] x) => (float[1,10,401,150] y) {
            c = Conv<pads=[1,1,1,1]>(x, w)  y = Softmax<axis=1>(c)
        }""",
        w=floats(10, 6, 3, 3) / 7,
    )
    check_shared(saved(model, tmp_path), [floats(1, 6, 401, 150)], AS_THEY_COME_FREE)
