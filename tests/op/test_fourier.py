"""Fourier transforms of every kind of length, against NumPy in float64."""

import numpy as np
import pytest

from harness import refusal, report_of, run_model, sample
from onnx_models import floats, parse, saved, single
from varying import BAD_SHAPE, Build, RunError

# The parts of the input, the attributes, and what NumPy calls it.
FORMS = {
    "complex": (2, "", np.fft.fft),
    "inverse": (2, "<inverse=1>", np.fft.ifft),
    "real": (1, "", np.fft.fft),
    "real_inverse": (1, "<inverse=1>", np.fft.ifft),
    "one_sided": (1, "<onesided=1>", np.fft.rfft),
    "to_real": (2, "<onesided=1, inverse=1>", np.fft.irfft),
}


def numpy_answer(function, x, length=None, axis=-1):
    x = x.astype(np.float64)
    y = function(x[..., 0] + 1j * x[..., 1] if x.shape[-1] == 2 else x[..., 0], length, axis)
    return np.stack([y.real, y.imag], -1) if np.iscomplexobj(y) else y[..., None]


def assert_accurate(got, want, label=""):
    """A fast transform's error is a few roundings of its typical result, whatever its length."""
    assert got.shape == want.shape, label
    allowed = 4 * np.finfo(got.dtype).eps * np.linalg.norm(want)
    assert np.linalg.norm(got - want) <= allowed, label


def with_outputs(model, names):
    del model.graph.output[:]
    for name in names:
        model.graph.output.add().name = name
    return model


def check_transforms(folder, cases, *options, dtype=np.float32):
    """One model with each (form, samples, length) of `cases`."""
    inputs, lengths, nodes, answers = {}, {}, [], []
    for i, (form, samples, length) in enumerate(cases):
        parts, attributes, function = FORMS[form]
        inputs[f"x{i}"] = floats(3, samples, parts, seed=i).astype(dtype)
        lengths[f"n{i}"] = np.int64(length)
        nodes.append(f"y{i} = DFT{attributes}(x{i}, n{i})")
        answers.append(numpy_answer(function, inputs[f"x{i}"], length))
    model = single("\n".join(nodes), inputs, 20, **lengths)
    with_outputs(model, [f"y{i}" for i in range(len(cases))])
    result = run_model(saved(model, folder), inputs, *options)
    for case, got, want in zip(cases, result.outputs, answers, strict=True):
        assert got.dtype == dtype
        assert_accurate(got, want, str(case))
    return result.report


# Every radix, each way, with and without twiddles; packing; a prime; and cutting and filling.
TYPICAL = [
    ("complex", 96, 96),
    ("inverse", 70, 70),
    ("real", 9, 12),
    ("real_inverse", 5, 2),
    ("one_sided", 40, 34),
    ("to_real", 5, 18),
    ("to_real", 12, 19),
]


@pytest.mark.parametrize("target", ["native", "script"])
def test_on_each_kind_of_target(target, tmp_path):
    check_transforms(tmp_path, TYPICAL, "--target", target)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["c", "arm-neon", "cortex-m0", "cortex-m4", "cortex-m55"])
def test_on_other_processors(target, tmp_path):
    check_transforms(tmp_path, TYPICAL, "--target", target)


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_lengths(form, tmp_path):
    lengths = sample([*range(1, 19), 22, 26, 64, 143, 400, 441, 1009, 2018, 48000], 3)
    check_transforms(tmp_path, [(form, n, n) for n in lengths], "--target", "c")


@pytest.mark.slow
def test_float64_and_threads(tmp_path):
    cases = [*TYPICAL, ("one_sided", 16384, 16384)]
    check_transforms(tmp_path, cases, "--threads", 2, dtype=np.float64)


def test_another_axis_and_the_default_length_of_a_real_inverse(tmp_path):
    x = floats(2, 6, 3, 2)
    model = single("y = DFT<axis=1, onesided=1, inverse=1>(x)", {"x": x})
    (got,) = run_model(saved(model, tmp_path), [x], "--target", "c").outputs
    assert_accurate(got, numpy_answer(np.fft.irfft, x, axis=1))


def test_a_length_that_varies(tmp_path):
    text = """g (float[b, n, 2] x, float[b, n, 1] r) => (float a, float c, float d) {
        a = DFT<inverse=1>(x)
        c = DFT<onesided=1>(r)
        d = DFT<onesided=1, inverse=1>(x) }"""
    options = "--dim", "n=1..3000", "--dim", "b=0..2"
    with Build(saved(parse(text), tmp_path), *options) as build:
        assert build.report["arena_bytes"] < 256 * 3000
        for b, n in (1, 3000), (2, 2), (2, 1009), (0, 5), (1, 16):
            x, r = floats(b, n, 2), floats(b, n, 1)
            forms = (np.fft.ifft, x), (np.fft.rfft, r), (np.fft.irfft, x)
            for got, form in zip(build(x, r), forms, strict=True):
                assert_accurate(got, numpy_answer(*form), str((b, n)))
        with pytest.raises(RunError, match="length 0") as failure:
            build(floats(1, 1, 2), floats(1, 1, 1))
        assert failure.value.status == BAD_SHAPE


def spectrogram(folder, samples, length, step, last="y = Identity(bins)", **weights):
    text = f"""g (float[1, {samples}, 1] x) => (float y) {{
        bins = STFT(x, step, window)
        {last} }}"""
    window = np.hanning(length).astype(np.float32)
    return saved(parse(text, step=np.int64(step), window=window, **weights), folder)


def numpy_spectrogram(x, length, step):
    frames = np.lib.stride_tricks.sliding_window_view(x[..., 0], length, -1)[:, ::step]
    return numpy_answer(np.fft.rfft, (frames * np.hanning(length).astype(np.float32))[..., None])


def test_a_long_signal_needs_only_small_tables(tmp_path):
    report = report_of("inspect", spectrogram(tmp_path, 480000, 400, 160))
    assert report["weight_bytes"] < 5000


def test_a_microcontroller_transforms_a_few_frames_at_a_time(tmp_path):
    x, mel = floats(1, 16000, 1), abs(floats(257, 8))
    last = "power = ReduceSumSquare<axes=[3], keepdims=0>(bins) y = MatMul(power, mel)"
    model = spectrogram(tmp_path, 16000, 512, 320, last, mel=mel)
    result = run_model(model, [x], "--target", "cortex-m4", "--ram", x.nbytes + 12000)
    assert_accurate(result.outputs[0], (numpy_spectrogram(x, 512, 320) ** 2).sum(-1) @ mel)


@pytest.mark.parametrize(
    ("x", "length", "words"),
    [
        (floats(1, 4, 3), 4, "should have 1, or 2"),
        (floats(1, 4, 1), 0, "length 0"),
        (floats(1, 4, 1), 2**40, "should have from 1 to 16777216"),
        (np.ones((1, 4, 1), np.int32), 4, "Fourier transform of int32"),
    ],
)
def test_refusals(x, length, words, tmp_path):
    model = single("y = DFT(x, n)", {"x": x}, n=np.int64(length))
    assert words in refusal(saved(model, tmp_path))
