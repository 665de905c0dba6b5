"""TensorFlow Lite's random operators, which must follow their distributions."""

import math

import numpy as np

from tflite_builder import FLOAT, INT32, INT64, Model
from tflite_sizes import open_input
from varying import Build

COUNT = 4000
# Kolmogorov's bound, which a right distribution passes in 999 of 1000 samples.
GAP = 1.95 / math.sqrt(COUNT)


def largest_gap(values, distribution):
    expected = np.array([distribution(x) for x in np.sort(values, None)])
    return np.abs(expected - np.linspace(0, 1, values.size)).max()


def test_distributions_and_state(tmp_path):
    model = Model()
    g = model.main
    x = open_input(g, FLOAT, ("batch", 2), {"batch": 1})
    shape = g.apply("SHAPE", [x], INT32, outType=2)
    for name in ("RANDOM_UNIFORM", "RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"):
        g.apply(name, [shape], FLOAT, seed=3, seed2=4)
    shares = np.float32([[0.1, 0.6, 0.3], [0.5, 0, 0.5]])
    logits = np.where(shares > 0, np.log(shares + 1e-9), -np.inf)
    g.apply("MULTINOMIAL", [g.constant(logits, FLOAT), COUNT], INT64)
    data = np.zeros((COUNT // 2, 2), "float32")
    with Build(model.save(tmp_path), "--dim", f"batch=1..{len(data)}") as build:
        uniform, other, normal, classes = build(data)
        assert not np.array_equal(build(data)[0], uniform)
        assert build(data[:3])[2].shape == (3, 2)
        build.reset()
        np.testing.assert_array_equal(build(data)[0], uniform)
    assert not np.array_equal(uniform, other)
    assert largest_gap(uniform, lambda x: x) < GAP
    assert largest_gap(normal, lambda x: (1 + math.erf(x / math.sqrt(2))) / 2) < GAP
    found = [np.bincount(row, minlength=3) / COUNT for row in classes]
    np.testing.assert_allclose(found, shares, atol=GAP)
    assert found[1][1] == 0
