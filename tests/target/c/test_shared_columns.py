"""Threads share the columns of a large matrix where a run may have only one row."""

import numpy as np
import pytest

from harness import ingot
from onnx_models import floats, oracle, parse, saved
from varying import Build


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


@pytest.mark.parametrize("rows", ["N", pytest.param(1, marks=pytest.mark.slow)])
def test_threads_share_a_single_row(tmp_path, rows):
    path = tied(tmp_path, rows)
    options = ["--dim", "N=0..300"] * (rows == "N")
    ingot("compile", path, "-o", tmp_path, "--name", "net", "--threads", 3, *options)
    assert "shared_columns_f32(&shape" in (tmp_path / "net.c").read_text()
    with Build(path, *options, "--threads", 3) as shared, Build(path, *options) as alone:
        assert shared.report["weight_bytes"] < 1.2 * 701 * 400 * 4
        for count in [1, 0, 2, 7, 300] if rows == "N" else [1]:
            inputs = [np.arange(count) * 2, floats(count, 701)]
            shared.check(inputs, oracle(path, inputs))
            assert shared(*inputs)[0].tobytes() == alone(*inputs)[0].tobytes()
