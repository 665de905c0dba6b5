"""Fourier transforms and complex numbers. TensorFlow itself gives the answers, since its Lite
interpreter for Python has no full operators."""

import re

import numpy as np
import pytest
import tensorflow as tf

from harness import assert_matches, refusal, run_model
from tflite_builder import FLOAT, Kind, Model
from tflite_spectra import FAMILIES, SIGNAL, converted
from varying import Build

COMPLEX = Kind("complex64")


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def as_floats(z):
    z = np.asarray(z)
    return np.stack([z.real, z.imag], -1) if np.iscomplexobj(z) else z


def saved(data, folder):
    (folder / "model.tflite").write_bytes(data)
    return folder / "model.tflite"


def assert_answers(outputs, report, answers):
    assert len(outputs) == len(answers)
    for port, got in zip(report["outputs"], outputs, strict=True):
        position = int(re.search(r"\d*$", port["name"])[0] or 0)
        assert_matches(got, as_floats(answers[position]), label=port["name"])


def test_what_the_converter_writes(tmp_path):
    def everything(x):
        return [y for family in FAMILIES for y in family(x)]

    x = noise(*SIGNAL)
    result = run_model(saved(converted(everything), tmp_path), [x], "--target", "c")
    assert_answers(result.outputs, result.report, everything(x))


@pytest.mark.slow
def test_any_number_of_frames(tmp_path):
    def spectrogram(x):
        return [tf.abs(tf.signal.stft(x, 12, 5, pad_end=True))]

    path = saved(converted(spectrogram, tf.TensorSpec([None, None])), tmp_path)
    with Build(path, "--dim", "*=1..100", "--dim", "batch=1..3") as build:
        for shape in (1, 100), (3, 13), (2, 1):
            x = noise(*shape)
            assert_answers(build(x), build.report, spectrogram(x))


@pytest.mark.slow
def test_a_loop_carries_complex_numbers(tmp_path):
    def powers(z, count):
        return tf.while_loop(lambda i, _: i < count, lambda i, y: (i + 1, y * z), (0, z))[1:]

    z = (noise(3, 2) @ [1, 1j]).astype(np.complex64)
    data = converted(powers, tf.TensorSpec([3], tf.complex64), tf.TensorSpec([], tf.int32))
    result = run_model(saved(data, tmp_path), {"z": as_floats(z), "count": np.int32(3)})
    assert_matches(result.outputs[0], as_floats(z**4))


def test_magnitudes_whose_squares_do_not_fit(tmp_path):
    z = np.complex64([3e30 + 4e30j, 3e-30 - 4e-30j, 1e-44, 0, 1 + 1e-30j, -np.inf + 1j])
    model = Model()
    model.main.apply("COMPLEX_ABS", [model.main.input(COMPLEX, z.shape, z)], FLOAT)
    (got,) = run_model(model.save(tmp_path), [as_floats(z)], "--target", "c").outputs
    assert_matches(got, abs(z), atol=0)


@pytest.mark.parametrize(
    ("name", "kinds", "words"),
    [
        ("SQRT", [COMPLEX], "tf.math.real"),
        ("ADD", [COMPLEX, FLOAT], "mixes real and complex"),
        ("REAL", [FLOAT], "should be complex"),
        ("FlexPack", [COMPLEX], "attributes are missing"),
        ("FlexFFT2D", [COMPLEX], "at least 2 axes"),
    ],
)
def test_refusals(name, kinds, words, tmp_path):
    model = Model()
    model.main.apply(name, [model.main.input(kind, (2,)) for kind in kinds])
    assert words in refusal(model.save(tmp_path))
