"""A script for the targets that cannot stop at an assertion. Its indices and the lengths of its
loops come from data, and some of that is out of range."""

import numpy as np

from harness import assert_matches, run_model
from onnx_models import floats

SCRIPT = """
def tally(x: Tensor((6, 5), "float32"), bins: Tensor((6,), "int32")):
    totals = output_tensor((3, 5), "float32")
    heads = output_tensor((6,), "float32")
    for i in range(3):
        for j in parallel(5):
            totals[i, j] = 0.0
    for i in range(6):
        running = allocate((5,), "float32")
        for j in range(5):
            running[j] = x[i, j]
            for k in range(j):
                running[j] += x[i, k] * 0.5
        assert bins[i] < 3, "no such bin"
        if bins[i] >= 0:
            for j in parallel(5):
                totals[bins[i], j] += running[j]
    for i in range(6):
        heads[i] = x[i, bins[i]]
        for j in range(2 if bins[i] > 0 else 5):
            heads[i] += x[i, j]
    return totals, heads
"""


def check_tally(folder, *options, device, atol=None):
    (folder / "tally.py").write_text(SCRIPT)
    x, bins = floats(6, 5), np.int32([2, 3, -(2**31), 0, 2**31 - 1, 0])
    running = x + (np.cumsum(x, axis=1) - x) / 2
    totals = np.stack([running[np.minimum(bins, 2) == i].sum(axis=0) for i in range(3)])
    heads = [
        row[n.clip(0, 4)] + row[: 2 if n > 0 else 5].sum() for row, n in zip(x, bins, strict=True)
    ]
    result = run_model(folder / "tally.py", [x, bins], *options)
    for got, want in zip(result.outputs, (totals, heads), strict=True):
        assert_matches(got, want, atol=atol)
    assert {layer["device"] for layer in result.report["layers"]} == {device}
