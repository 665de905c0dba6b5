"""--quantize, on models whose sizes vary and on branches."""

import re

import numpy as np
import pytest

from harness import refusal, report_of
from onnx_models import floats, oracle, parse, saved
from varying import Build, RunError


def calibration(folder, *rounds, target="c"):
    """Each round has an array of samples for each input."""
    words = ["--target", target]
    for samples in (samples for each in rounds for samples in each):
        words += ["--quantize", folder / f"samples_{len(words)}.npy"]
        np.save(words[-1], samples)
    return words


def assert_close(build, model, *inputs, decibels=25):
    for got, want in zip(build(*inputs), oracle(model, inputs), strict=True):
        assert got.shape == want.shape
        assert np.sum((got - want) ** 2.0) <= np.sum(want**2.0) * 10 ** (-decibels / 10)


def kept_in_float(report):
    return {entry["op"]: entry["reason"] for entry in report["quantization"]["float"]}


def image_model(folder):
    text = """net (float[1,3,height,width] x) => (float y, float mean) {
        first = Conv<pads=[1,1,1,1]>(x, w, b)
        rectified = Relu(first)
        pooled = MaxPool<kernel_shape=[2,2], strides=[2,2]>(rectified)
        second = Conv<pads=[1,1,1,1], group=2>(pooled, v)
        sum = Add(second, pooled)
        y = Sigmoid(sum)
        mean = GlobalAveragePool(y)
    }"""
    weights = {"w": floats(8, 3, 3, 3) / 5, "b": floats(8), "v": floats(8, 4, 3, 3) / 6}
    return saved(parse(text, **weights), folder)


@pytest.mark.parametrize(("ranges", "target"), [("min-max", "native"), ("robust", "c")])
def test_every_shape_of_sample_counts(tmp_path, ranges, target):
    """Only the second file has the range of the data that follows."""
    model = image_model(tmp_path)
    files = calibration(tmp_path, [floats(4, 3, 6, 9) / 10], [floats(12, 3, 16, 12)], target=target)
    with Build(model, "--dim", "*=2..20", *files, "--ranges", ranges) as build:
        for height, width in [(20, 20), (5, 12), (2, 2)]:
            assert_close(build, model, floats(1, 3, height, width, seed=1))
        assert build.report["quantization"]["samples"] == 16
        assert "Conv" not in kept_in_float(build.report)


def test_samples_must_fit_the_bounds(tmp_path):
    files = calibration(tmp_path, [floats(2, 3, 6, 30)])
    message = refusal(image_model(tmp_path), "--dim", "*=2..20", *files)
    assert "makes 'width' 30, which is outside 2..20\n  help: --dim 'width=LOW..HIGH'" in message


def test_requirements_hold_for_samples_and_for_runs(tmp_path):
    text = """net (float[n,4] a, float[n,4] b) => (float y) {
        sum = Add(a, b)
        product = MatMul(sum, w)
        turned = Transpose(product)
        y = Softmax(turned)
    }"""
    model = saved(parse(text, w=floats(4, 6) / 2), tmp_path)
    rounds = [[floats(30, n, 4), floats(30, n, 4, seed=1)] for n in (3, 8)]
    with Build(model, "--dim", "n=1..8", *calibration(tmp_path, *rounds)) as build:
        assert_close(build, model, floats(5, 4, seed=2), floats(5, 4, seed=3))
        with pytest.raises(RunError):
            build(floats(5, 4), floats(6, 4))
    files = calibration(tmp_path, [rounds[0][0], rounds[1][1]])
    assert re.search("one of the samples, .* is not n", refusal(model, "--dim", "n=1..8", *files))
    files = calibration(tmp_path, rounds[0], rounds[1][:1])
    assert "no calibration data" in refusal(model, "--dim", "n=1..8", *files, status=2)


def test_a_size_may_come_from_an_int8_layer(tmp_path):
    """Nothing but the size reads the first product."""
    text = """net (float[1,4] x) => (float y) {
        scores = MatMul(x, ones)
        total = ReduceSum<keepdims=0>(scores)
        limit = Round(total)
        steps = Range(zero, limit, one)
        column = Unsqueeze(steps, axes)
        y = MatMul(column, w)
    }"""
    constants = {"zero": np.float32(0), "one": np.float32(1), "axes": np.int64([1])}
    model = saved(parse(text, ones=np.ones((4, 2), "f"), w=floats(1, 5), **constants), tmp_path)
    samples = np.float32([[0, 0, 0, 0], [1, 1, 1, 1], [2, 2, 2, 2]])
    with Build(model, "--dim", "*=0..20", *calibration(tmp_path, [samples])) as build:
        for x in ([1, 2, 0, 2], [0, 1, 1, 0], [0, 0, 0, 0]):
            assert_close(build, model, np.float32([x]))


def test_a_loop_may_make_as_many_trips_as_the_input_is_long(tmp_path):
    text = """net (float[n,1,3] x) => (float y) {
        states = GRU<hidden_size=4>(x, w, r)
        y = MatMul(states, v)
    }"""
    model = saved(parse(text, w=floats(1, 12, 3), r=floats(1, 12, 4), v=floats(4, 5)), tmp_path)
    files = calibration(tmp_path, [floats(9, 2, 1, 3)], [floats(9, 7, 1, 3)])
    with Build(model, "--dim", "n=1..12", *files) as build:
        assert_close(build, model, floats(12, 1, 3, seed=1))


def test_a_side_is_calibrated_by_the_samples_that_take_it(tmp_path):
    text = """net (bool wide, float[1,4] x) => (float y) {
        y = If(wide) <
            then_branch = a () => (float first) { first = MatMul(x, w) },
            else_branch = b () => (float second) { second = MatMul(x, v) }>
    }"""
    model, x = saved(parse(text, w=floats(4, 6), v=floats(4, 3)), tmp_path), floats(40, 4)
    for taken, left in ([True] * 40, 1), ([True, False] * 20, 0):
        with Build(model, *calibration(tmp_path, [np.array(taken), x])) as build:
            for wide in (True, False):
                assert_close(build, model, np.bool_(wide), x[:1])
            reasons = [entry["reason"] for entry in build.report["quantization"]["float"]]
            assert reasons.count("no calibration sample reaches it") == left


def test_calibration_starts_again_when_a_cache_is_full(tmp_path):
    text = """net (float[n,4] x, float[seen,6] past) => (float y, float[all,6] present) {
        keys = MatMul(x, w)
        present = Concat<axis=0>(past, keys)
        y = MatMul(present, v)
    }"""
    model = saved(parse(text, w=floats(4, 6), v=floats(6, 2)), tmp_path)
    options = ("--dim", "n=1..4", "--dim", "seen=0..8", "--state", "past=present")
    with Build(model, *options, *calibration(tmp_path, [floats(40, 3, 4)])) as build:
        past = np.zeros((0, 6), np.float32)
        for x in (floats(4, 4), floats(1, 4)):
            want, past = oracle(model, [x, past])
            assert np.sum((build(x)[0] - want) ** 2) < np.sum(want**2) / 300


def test_eval_measures_the_noise(tmp_path):
    text = """net (float[1,n,4] x) => (float y) {
        product = MatMul(x, w)
        y = ReduceMax<axes=[1], keepdims=0>(product)
    }"""
    model, x = saved(parse(text, w=floats(4, 3)), tmp_path), floats(30, 5, 4)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", [oracle(model, [one[None]])[0].argmax() for one in x])
    data = ("--data", tmp_path / "x.npy", "--labels", tmp_path / "y.npy", "--target", "c")
    files = calibration(tmp_path, [x], [floats(9, 8, 4)])
    report = report_of("eval", model, *data, "--dim", "n=1..8", *files)
    assert report["float_correct"] == 30
    assert report["correct"] >= 28
    assert all(30 < layer["snr_db"] < 60 for layer in report["quantization"]["layers"])
