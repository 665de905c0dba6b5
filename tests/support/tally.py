"""A script for the targets that run on after a check has failed. Its indices and the lengths of its
loops come from data."""

import numpy as np

from harness import assert_matches, ingot, input_options, run_model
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
        assert bins[i] != 3, "no such bin"
        if bins[i] >= 0:
            for j in parallel(5):
                totals[bins[i], j] += running[j]
    for i in range(6):
        heads[i] = x[i, bins[i]]
        for j in range(2 if bins[i] > 0 else 5):
            heads[i] += x[i, j]
    return totals, heads
"""


# The first bin that is wrong decides the message. The wild ones must not leave a tensor either.
FAILURES = [
    ([2, 3, -(2**31), 0, 2**31 - 1, 0], "no such bin"),
    ([2, 2**31 - 1, 3, -(2**31), 0, 0], "an index of 'totals' is outside 0 to 2"),
    ([2, 1, 0, 0, 0, -(2**31)], "an index of 'x' is outside 0 to 4"),
]


def check_tally(folder, *options, device, atol=None):
    path = folder / "tally.py"
    path.write_text(SCRIPT)
    x, bins = floats(6, 5), np.int32([2, 1, 0, 0, 2, 0])
    running = x + (np.cumsum(x, axis=1) - x) / 2
    totals = np.stack([running[bins == i].sum(axis=0) for i in range(3)])
    heads = [row[n] + row[: 2 if n > 0 else 5].sum() for row, n in zip(x, bins, strict=True)]
    result = run_model(path, [x, bins], *options)
    for got, want in zip(result.outputs, (totals, heads), strict=True):
        assert_matches(got, want, atol=atol)
    assert {layer["device"] for layer in result.report["layers"]} == {device}
    for wild, cause in FAILURES:
        words = ("run", path, *input_options([x, np.int32(wild)], folder), "-o", folder / "failed")
        message = ingot(*words, *options, status=3).stderr
        assert cause in message
        assert message == ingot(*words, "--target", "c", status=3).stderr
