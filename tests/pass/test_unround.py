"""Where the values of a 16-bit model are rounded, and where they stay float32."""

import ml_dtypes
import numpy as np
import pytest

from harness import HOST_TARGETS, assert_all_match, assert_matches, run_model
from onnx_models import floats, oracle, parse, saved
from varying import Build

BLOCK = """block (float16[1,40,64] x, float16[1,1,1,40] mask) => (float16[1,40,64] y) {
    mean = ReduceMean <axes=[-1]> (x)
    centred = Sub(x, mean)
    squares = Pow(centred, two)
    variance = ReduceMean <axes=[-1]> (squares)
    padded = Add(variance, epsilon)
    deviation = Sqrt(padded)
    normal = Div(centred, deviation)
    projected = MatMul(normal, first)
    split = Reshape(projected, heads)
    query = Transpose <perm=[0,2,1,3]> (split)
    key = Transpose <perm=[0,2,3,1]> (split)
    scores = MatMul(query, key)
    scaled = Div(scores, four)
    masked = Add(scaled, mask)
    shares = Softmax(masked)
    mixed = MatMul(shares, query)
    moved = Transpose <perm=[0,2,1,3]> (mixed)
    joined = Reshape(moved, whole)
    out = MatMul(joined, second)
    y = Add(out, x) }"""


def test_a_transformer_block_gets_the_kernels_of_a_float32_one(tmp_path):
    halves = {"two": 2, "four": 4, "epsilon": 1e-5}
    halves |= {"first": floats(64, 64) / 8, "second": floats(64, 64, seed=1) / 8}
    weights = {name: np.float16(value) for name, value in halves.items()}
    shapes = {"heads": np.int64([1, 40, 4, 16]), "whole": np.int64([1, 40, 64])}
    model = saved(parse(BLOCK, **weights, **shapes), tmp_path)
    mask = np.float16(np.where(np.arange(40) < 33, 0, -65504)).reshape(1, 1, 1, 40)
    inputs = [np.float16(floats(1, 40, 64, seed=2)), mask]
    result = run_model(model, inputs)
    assert_matches(result.outputs[0], oracle(model, inputs)[0], atol=2**-8)
    tuned = [layer["kernel"] for layer in result.report["layers"] if ":" not in layer["kernel"]]
    assert tuned == ["normalize_f32", "block_tiles_f32", "attention_f32", "block_tiles_f32"]


@pytest.mark.parametrize("target", [*HOST_TARGETS, "script"])
def test_casts_outputs_and_tests_of_a_value_still_round(target, tmp_path):
    text = """kept (float[500] x, float16[500] h, bfloat16[500] b) =>
        (float[500] cast, float[500] other, float16[500] third, bool[500] equal,
         float16[500] floor, int32[500] whole, bool[500] endless) {
        square = Mul(x, x)
        narrow = Cast <to=10> (square)
        cast = Cast <to=1> (narrow)
        crossed = Cast <to=10> (b)
        other = Cast <to=1> (crossed)
        third = Div(h, three)
        equal = Equal(third, thirds)
        tenth = Mul(h, point_one)
        floor = Floor(tenth)
        whole = Cast <to=6> (tenth)
        large = Mul(h, h)
        wide = Cast <to=1> (large)
        endless = IsInf(wide) }"""
    x, h = floats(500) * 200, np.arange(500, dtype=np.float16)
    b = (x**3).astype(ml_dtypes.bfloat16)
    weights = {"three": np.float16(3), "point_one": np.float16(0.1), "thirds": h / np.float16(3)}
    model = saved(parse(text, **weights), tmp_path)
    tenth = h * np.float16(0.1)
    with np.errstate(over="ignore"):
        casts = [np.float32(np.float16(v)) for v in (x * x, np.float32(b))]
        tests = [np.ones(500, bool), np.floor(tenth), np.int32(tenth), np.isinf(h * h)]
    outputs = run_model(model, [x, h, b.view(np.uint16)], "--target", target).outputs
    for got, want in zip(outputs, [*casts, weights["thirds"], *tests], strict=True):
        np.testing.assert_array_equal(got, want)


def test_a_sum_does_not_overflow_on_its_way_as_in_onnx_runtime(tmp_path):
    text = """norm (float16[4,8] x) => (float16[4,1] y) {
        squares = Mul(x, x)
        mean = ReduceMean <axes=[-1]> (squares)
        y = Sqrt(mean) }"""
    model, inputs = saved(parse(text), tmp_path), [np.float16(floats(4, 8) * 1000)]
    outputs = run_model(model, inputs).outputs
    assert np.isfinite(outputs[0]).all()
    assert_all_match(outputs, oracle(model, inputs), "onnx-suite")


def test_loops_branches_and_sizes_that_vary(tmp_path):
    text = """control (float16[n,6] x, bool flag) => (float16[n,6] y, float16[3,n,6] steps) {
        start = Tanh(x)
        last, steps = Loop(three, "", start) <body = step (int64 i, bool on, float16[n,6] h) =>
            (bool still, float16[n,6] next, float16[n,6] seen) {
            still = Identity(on)
            product = Mul(h, start)
            next = Add(product, x)
            seen = Sigmoid(next) }>
        y = If(flag) <then_branch = a () => (float16[n,6] u) {
            turned = Transpose(start)
            shares = Softmax(turned)
            u = Transpose(shares) },
            else_branch = b () => (float16[n,6] v) { v = Mul(last, start) }> }"""
    model = saved(parse(text, three=np.int64(3)), tmp_path)
    with Build(model, "--dim", "n=1..9") as build:
        for rows, flag in [(1, True), (9, True), (4, False)]:
            inputs = [np.float16(floats(rows, 6)), np.array(flag)]
            for got, want in zip(build(*inputs), oracle(model, inputs), strict=True):
                np.testing.assert_allclose(got, want, rtol=2**-9, atol=2**-10)
