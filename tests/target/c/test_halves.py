"""Conversions between float32 and the 16-bit floats, at every value and every tie."""

import ml_dtypes
import numpy as np
import pytest

from harness import HOST_TARGETS, run_model
from onnx_models import parse, saved


@pytest.mark.parametrize("target", HOST_TARGETS)
def test_rounding_there_and_back(target, tmp_path):
    ties = np.arange(1 << 20, dtype=np.uint32) << 12
    x = np.concatenate([ties, ties + 1, ties - 1]).view(np.float32)
    text = f"""halves (float[{x.size}] x) => (float[{x.size}] a, float[{x.size}] b) {{
        half = Cast <to=10> (x)
        a = Cast <to=1> (half)
        brain = Cast <to=16> (x)
        b = Cast <to=1> (brain) }}"""
    outputs = run_model(saved(parse(text), tmp_path), [x], "--target", target).outputs
    for got, dtype in zip(outputs, (np.float16, ml_dtypes.bfloat16), strict=True):
        with np.errstate(all="ignore"):
            want = x.astype(dtype).astype(np.float32)
        np.testing.assert_array_equal(got, want)
        np.testing.assert_array_equal(np.signbit(got), np.signbit(x))
