"""--quantize on whole models: accuracy, kernels, options, reports and refusals."""

import json
import os
import pty
import subprocess

import numpy as np
import onnx
import pytest

from harness import DIGITS, INGOT, ingot, refusal, report_of, run_model, shared_path
from onnx_models import floats, parse, saved
from quantize_peers import (
    decibels,
    ingot_answers,
    onnx_answers,
    quantized_by_onnx_runtime,
    quantized_by_tensorflow,
    saved_array,
    tflite_answers,
    variations,
)

MODEL = DIGITS / "float" / "model.onnx"
CALIBRATION = DIGITS / "calibration.npy"
QUANTIZE = ("--quantize", CALIBRATION)
TEST_SET = ("--data", DIGITS / "test_x.npy", "--labels", DIGITS / "test_y.npy")


def test_digits_keep_their_accuracy_and_their_integers_on_every_target(tmp_path):
    for target in ("native", "c", "cortex-m4"):
        options = ("--io", "int8", "--target", target, "-o", tmp_path / target)
        report = report_of("eval", MODEL, *QUANTIZE, *TEST_SET, *options)
        assert report["correct"] >= 354
        assert (report["float_correct"], report["float_accuracy"]) == (356, 356 / 360)
        np.testing.assert_array_equal(
            np.load(tmp_path / target / "output_0.npy"), np.load(tmp_path / "native/output_0.npy")
        )


@pytest.mark.parametrize("target", ["x86-avx2", "arm-neon", "cortex-m0", "cortex-m4", "cortex-m55"])
def test_digits_get_the_plan_of_the_converted_model(target):
    ours = report_of("inspect", MODEL, *QUANTIZE, "--io", "int8", "--target", target)
    theirs = report_of("inspect", DIGITS / "int8" / "model.tflite", "--target", target)
    for part, fields in (
        ("layers", ("kernel", "tuned", "dtype", "shape")),
        ("inputs", ("dtype", "scale", "zero_point")),
        ("outputs", ("dtype", "scale", "zero_point")),
    ):
        for mine, other in zip(ours[part], theirs[part], strict=True):
            assert [mine[field] for field in fields] == [other[field] for field in fields]
    assert ours["quantization"]["float"] == []


def test_run_takes_floats_or_int8_with_int8_edges():
    image = np.load(DIGITS / "float" / "input_0.npy")
    (real,) = run_model(MODEL, [image], *QUANTIZE).outputs
    assert real.argmax() == np.load(DIGITS / "float" / "output_0.npy").argmax()
    for given in (image, np.load(DIGITS / "int8" / "input_0.npy")):
        (stored,) = run_model(MODEL, [given], *QUANTIZE, "--io", "int8").outputs
        assert stored.dtype == np.int8
        np.testing.assert_array_equal((stored + 128.0) / 256, real)


def test_compiling_needs_no_tools_and_repeats_exactly(tmp_path):
    np.save(tmp_path / "wide.npy", np.asfortranarray(np.load(CALIBRATION).astype(">f8")))
    np.save(tmp_path / "stacked.npy", np.load(CALIBRATION)[:, None])
    written = []
    for i, data in enumerate((CALIBRATION, tmp_path / "wide.npy", tmp_path / "stacked.npy")):
        out = tmp_path / str(i)
        ingot("compile", MODEL, "--quantize", data, "-o", out, env={"PATH": "", "CC": "absent"})
        written.append({path.name: path.read_bytes() for path in out.iterdir()})
    assert written[0] == written[1] == written[2]


def test_the_scales_do_not_depend_on_the_target():
    targets = ("c", "x86-avx512", "arm-neon")
    options = (*QUANTIZE, "--after", "quantize", "--target")
    assert len({ingot("dump", MODEL, *options, target).stdout for target in targets}) == 1


def test_eval_lists_each_layers_noise_worst_first(tmp_path):
    samples = [np.load(DIGITS / "test_x.npy")[:60]]
    report, got = ingot_answers(MODEL, tmp_path, [np.load(CALIBRATION)], samples)
    layers = report["quantization"]["layers"]
    ratios = {layer["name"]: layer["snr_db"] for layer in layers}
    assert set(ratios) == {"image", "c1", "c2", "c3", "logits", "probabilities"}
    assert list(ratios.values()) == sorted(ratios.values())
    measured = decibels(got[0], onnx_answers(MODEL, samples)[0])
    assert ratios["probabilities"] == pytest.approx(measured, abs=0.01)
    assert layers[0]["own_snr_db"] > layers[0]["snr_db"]
    done = ingot("eval", MODEL, *QUANTIZE, *TEST_SET)
    assert "in float 98.89%" in done.stdout
    assert "dB  'c3' (Conv)" in done.stdout
    assert done.stderr == ""


@pytest.mark.parametrize(
    ("name", "kept"), [("c3", ["c3", "r3", "p"]), ("softmax", ["probabilities"])]
)
def test_a_layer_can_be_kept_in_float(name, kept):
    report = report_of("eval", MODEL, *QUANTIZE, *TEST_SET, "--keep-float", name)
    assert [entry["name"] for entry in report["quantization"]["float"]] == kept
    kernels = {layer["name"]: layer["kernel"] for layer in report["layers"] if layer["tuned"]}
    assert kernels[kept[0]].endswith("_f32")
    assert kernels["c2"].endswith("_i8")
    assert kernels["logits"].endswith("_i8")
    assert report["correct"] >= 354
    printed = ingot("inspect", MODEL, *QUANTIZE, "--keep-float", name).stdout
    assert "it is kept in float" in printed


def wild_sample(data):
    data[7] *= 1000


def rare_spikes(data):
    """More than a quarter of the samples have one, so that none of them stands out."""
    data.reshape(len(data), -1)[::3, 5] = 1000


@pytest.mark.parametrize("damage", [wild_sample, rare_spikes])
def test_robust_ranges_ignore_outliers(damage, tmp_path):
    text = "wide (float[1,1,160,160] x) => (float[1,2,160,160] y) { y = Conv(x, w) }"
    path = saved(parse(text, w=floats(2, 1, 1, 1)), tmp_path)
    calibration, samples = floats(24, 1, 160, 160), [floats(2, 1, 160, 160)]
    damage(calibration)
    want = onnx_answers(path, samples)[0]
    ratios = {}
    for method in ("min-max", "robust"):
        _, got = ingot_answers(path, tmp_path, [calibration], samples, "--ranges", method)
        ratios[method] = decibels(got[0], want)
    assert ratios["min-max"] < 10
    assert ratios["robust"] > 28


def test_bias_correction_removes_the_shift_of_rounded_weights(tmp_path):
    # One large weight in each filter makes all the small ones round to 0.
    weights = np.full((4, 32, 3, 3), 0.003, np.float32)
    weights[:, 0, 0, 0] = 1
    text = "c (float[1,32,5,5] x) => (float[1,4,5,5] y) { y = Conv<pads=[1,1,1,1]>(x, w) }"
    path, samples = saved(parse(text, w=weights), tmp_path), [np.abs(floats(20, 32, 5, 5))]
    want = onnx_answers(path, samples)[0]
    shifts = [
        abs(np.mean(ingot_answers(path, tmp_path, samples, samples, *options)[1][0] - want))
        for options in ((), ("--no-bias-correction",))
    ]
    assert shifts[0] < 0.01
    assert shifts[1] > 0.4


def pair_model(folder, batch="n"):
    text = f"""pair (float[{batch},6] a, float[{batch},6] b) => (float[{batch},3] y) {{
        sum = Add(a, b)
        y = MatMul(sum, w)
    }}"""
    return saved(parse(text, w=floats(6, 3)), folder)


@pytest.mark.parametrize("batch", ["n", 4])
def test_several_inputs_by_name_or_in_order(batch, tmp_path):
    path, data = pair_model(tmp_path, batch), [floats(30, 6), 5 * floats(30, 6, seed=1)]
    a, b = saved_array(tmp_path, "a", data[0]), saved_array(tmp_path, "b", data[1])
    ordered = report_of("inspect", path, "--quantize", a, "--quantize", b, "--io", "int8")
    named = report_of("inspect", path, "--quantize", f"b={b}", "--quantize", a, "--io", "int8")
    assert ordered == named
    for port, values in zip(ordered["inputs"], data, strict=True):
        assert port["scale"] == pytest.approx(np.ptp(values) / 255)
    _, got = ingot_answers(path, tmp_path, data, data)
    assert decibels(got[0], (data[0] + data[1]) @ floats(6, 3)) > 35


def test_bad_calibration_is_refused_by_name(tmp_path):
    good = np.load(CALIBRATION)
    with_nan, too_large = good.copy(), good.astype(np.float64)
    with_nan[17, 2, 3] = np.nan
    too_large[3, 0, 0] = 1e300
    for data, cause in (
        (with_nan, "sample 17 holds a NaN"),
        (too_large, "sample 3 holds an infinity"),
        (good.transpose(0, 3, 1, 2), "float32[200,1,8,8], but the model takes float32[1,8,8,1]"),
        (good[:0], "holds no samples"),
        (0 * good, "only zeros"),
        (good.astype(np.uint8), "holds uint8, but the model takes float32"),
    ):
        message = refusal(MODEL, "--quantize", saved_array(tmp_path, "bad", data))
        assert "bad.npy" in message
        assert cause in message
    assert "absent.npy" in refusal(MODEL, "--quantize", tmp_path / "absent.npy")
    assert "already quantised" in refusal(DIGITS / "int8" / "model.tflite", *QUANTIZE)
    nan_set = ("--data", saved_array(tmp_path, "x", with_nan), *TEST_SET[2:])
    assert "sample 17 holds a NaN" in ingot("eval", MODEL, *QUANTIZE, *nan_set, status=3).stderr


def test_bad_usage_is_refused_by_name(tmp_path):
    assert "'c9'" in refusal(MODEL, *QUANTIZE, "--keep-float", "c9", status=2)
    assert "robust" in refusal(MODEL, *QUANTIZE, "--ranges", "robost", status=2)
    assert "add --quantize" in refusal(MODEL, "--keep-float", "c1", status=2)
    assert "calibration.npy" in refusal(MODEL, *QUANTIZE, *QUANTIZE, status=2)
    path, a = pair_model(tmp_path), saved_array(tmp_path, "a", floats(30, 6))
    assert "--quantize b=FILE.npy" in refusal(path, "--quantize", a, status=2)
    fewer = saved_array(tmp_path, "b", floats(20, 6))
    assert "20 samples do not pair with the 30" in refusal(
        path, "--quantize", a, "--quantize", fewer
    )


def test_a_terminal_shows_progress_and_is_left_clean():
    screen, terminal = pty.openpty()
    words = [INGOT, "eval", MODEL, *QUANTIZE, *TEST_SET, "--json"]
    environment = {**os.environ, "TERM": "xterm"}
    done = subprocess.run(
        words, stdout=subprocess.PIPE, stderr=terminal, env=environment, check=True
    )
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    for task in (b"calibrating [", b"evaluating [", b"measuring noise ["):
        assert task in shown
    assert shown.endswith(b"\r\033[Kend")
    assert json.loads(done.stdout)["correct"] == report_of(*words[1:-1])["correct"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["torch_mobilenetv3", "torch_unet", "torch_vit"])
def test_pytorch_exports_are_as_close_to_float_as_onnx_runtime_gets_them(name, tmp_path):
    case = shared_path(f"cases/onnx/{name}")
    path = saved(onnx.load(case / "model.onnx"), tmp_path)
    shape = np.load(case / "input_0.npy").shape[1:]
    calibration, samples = [floats(100, *shape)], [floats(128, *shape)]
    report, got = ingot_answers(path, tmp_path, calibration, samples, "--target", "c")
    want = onnx_answers(path, samples)[0]
    peer = onnx_answers(quantized_by_onnx_runtime(path, tmp_path, calibration), samples)[0]
    assert decibels(got[0], want) >= decibels(peer, want)
    if name != "torch_vit":
        assert report["quantization"]["float"] == []
        layers = report_of(
            "inspect", path, "--quantize", tmp_path / "calibration_0.npy", "--target", "x86-avx2"
        )["layers"]
        assert all(layer["kernel"].endswith("_i8") for layer in layers if layer["macs"])


@pytest.mark.slow
def test_a_recurrent_model_keeps_its_loop_in_float(tmp_path):
    path = shared_path("cases/onnx/torch_gru/model.onnx")
    samples = [np.random.default_rng(0).integers(0, 97, (40, 12))]
    report, got = ingot_answers(path, tmp_path, samples, samples)
    assert {"GRU"} == {e["op"] for e in report["quantization"]["float"] if "loop" in e["reason"]}
    assert decibels(got[0], onnx_answers(path, samples)[0]) > 35


@pytest.mark.slow
@pytest.mark.parametrize("name", ["resnet8_f32", "vww_f32"])
def test_tflite_models_are_as_close_to_float_as_tensorflow_gets_them(name, tmp_path):
    case = shared_path(f"cases/tflite/{name}")
    content, image = (case / "model.tflite").read_bytes(), np.load(case / "input_0.npy")[0]
    calibration, samples = variations(image, 50, seed=0), variations(image, 100, seed=1)
    report, got = ingot_answers(case / "model.tflite", tmp_path, [calibration], [samples])
    want = tflite_answers(content, samples)
    peer = tflite_answers(quantized_by_tensorflow(content, calibration), samples)
    assert decibels(got[0], want) >= decibels(peer, want)
    assert report["quantization"]["float"] == []
    assert all(layer["kernel"].endswith("_i8") for layer in report["layers"] if layer["macs"])
