"""--target rtl in Verilator: every integer is the oracle's, within the stated cycles."""

import zlib

import numpy as np
import pytest

import onnx_models
from devices import DIGIT_COUNT, check_on_device, on_device, on_host, some_digits
from harness import (
    DIGITS,
    assert_all_match,
    check_case,
    ingot,
    refusal,
    report_of,
    run_model,
    sample,
    shared_path,
)
from random_chains import UNIT
from relay_models import recorded
from tflite_builder import Kind, Model
from tflite_samples import SAMPLES, convolve, some_input
from tiny_models import FLOAT_MODEL, INT8_MODEL

RTL = ("--target", "rtl")
# The most cycles at 8x8: a little over what docs/accelerator.md states.
CYCLES = {"anomaly": 4_600, "kws": 43_500, "resnet8": 202_000, "vww": 124_500}
LAYERS = ["convolution", "depthwise", "fully_connected", "pools", "residual_block", "arithmetic"]
OTHER_OPERATORS = ["reductions", "activations", "conversions", "transposed_convolution"]
slow = pytest.mark.slow


def check_public(name, lanes):
    report = check_case(shared_path(f"cases/tflite/{name}"), *RTL, "--lanes", lanes).report
    assert sum(layer["macs"] for layer in on_device(report)) >= 0.99 * report["macs"]
    return report


@pytest.mark.parametrize("name", sample(CYCLES, 2))
def test_reference_models_meet_their_cycles(name):
    report = check_public(name, "8x8")
    assert report["macs"] / 64 < report["cycles"] <= CYCLES[name]
    layers = on_device(report)
    assert report["cycles"] == report["transfer_cycles"] + sum(one["cycles"] for one in layers)
    moved = np.prod(report["inputs"][0]["shape"]) + np.prod(layers[-1]["shape"])
    assert moved / 8 <= report["transfer_cycles"] < moved / 8 + 30
    hardware = report["accelerator"]
    assert report["load_cycles"] >= (hardware["weight_bytes"] + hardware["scale_bytes"]) / 8
    for layer in layers:
        assert layer["utilization"] == pytest.approx(layer["macs"] / 64 / layer["cycles"])


@slow
@pytest.mark.parametrize("lanes", ["4x4", "16x16"])
@pytest.mark.parametrize("name", CYCLES)
def test_reference_models_at_other_sizes(name, lanes):
    check_public(name, lanes)


@pytest.mark.parametrize(
    "name",
    [
        *sample(["okay_nabu", "hello_world", "micro_speech", "streaming_wakeword"], 4),
        *(
            pytest.param(name, marks=slow)
            for name in (
                "person_detect",
                "mcunet_vww1",
                "mcunet_detection",
                "mobilenet_v2_035",
                "mcunetv2_large",
                "mobilenet_v2",
            )
        ),
    ],
)
def test_other_public_models(name):
    check_public(name, "8x8")


def test_a_recurrent_model_keeps_its_16_bit_layers_on_the_host():
    report = check_case(shared_path("cases/tflite/mnist_lstm"), *RTL).report
    assert [layer["kernel"] for layer in on_device(report)] == ["rtl:matmul"]
    assert "it works in more than 8 bits" in {layer["reason"] for layer in on_host(report)}


def check_random(names, dtype, lanes, seed, folder):
    model = Model([seed, zlib.crc32(f"{dtype}{lanes}".encode())])
    for name in names:
        function, _, times = SAMPLES[f"{name}-{dtype}"]
        for _ in range(times):
            function(model.main, dtype)
    report = check_on_device(model, folder, *RTL, "--lanes", lanes)
    return {layer["kernel"] for layer in on_device(report)}


@pytest.mark.parametrize(
    ("lanes", "seed"),
    [("8x8", 0)]
    + [
        pytest.param(lanes, seed, marks=slow)
        for lanes in ("8x8", "4x4", "16x16", "2x16", "16x2")
        for seed in (1, 2)
    ],
)
@pytest.mark.parametrize("dtype", sample(["int8", "uint8"], 2))
def test_random_layers(dtype, lanes, seed, tmp_path):
    kernels = check_random(LAYERS, dtype, lanes, seed, tmp_path)
    kinds = ("convolution", "depthwise", "matmul", "average_pool", "max_pool", "add")
    assert kernels >= {f"rtl:{kind}" for kind in kinds}


@pytest.mark.parametrize("dtype", ["int8", pytest.param("uint8", marks=slow)])
def test_means_and_changes_of_scale(dtype, tmp_path):
    assert "rtl:sum" in check_random(OTHER_OPERATORS, dtype, "8x8", 0, tmp_path)


def test_ties_and_extreme_scales_round_as_tensorflow_lite_does(tmp_path):
    """Scales that are powers of two put many sums on a tie, in one rounding or in both."""
    model = Model()
    g = model.main
    x = g.input(Kind("int8", 1.0, 3), (256, 1), np.arange(-128, 128)[:, None])
    scales = np.array([f * 2.0**e for e in range(-30, 8, 2) for f in (1, 1.5, 1.9999999)])
    scales = np.concatenate([scales, 2.0 ** np.arange(-9, 1)])
    weights = g.constant(g.random.choice([-127, -1, 1, 3], (len(scales), 1)), Kind("int8", scales))
    bias = g.constant(np.clip(20.5 / scales, 0, 2**30), Kind("int32", scales))
    for given in (bias, None):
        g.apply("FULLY_CONNECTED", [x, weights, given], Kind("int8", 1.0, -5))
    assert len(on_device(check_on_device(model, tmp_path, *RTL))) == 2


def test_sums_near_a_tie_round_as_onnx_runtime_does(tmp_path):
    """Each bias puts a tie among a channel's sums. Some only reach it by float32's rounding."""
    random = np.random.default_rng(0)
    count = 2048
    scales = (2 ** random.uniform(-22, -14, count)).astype(np.float32)
    ties = random.choice([-2, -1, 0, 1, 2, 3], count) + 0.5
    scales[count // 2 :] *= 64
    ties[count // 2 :] = random.integers(-128, 127, count // 2) + 0.5
    scales[:8], ties[:8] = 2.0**-16, np.arange(-4, 4) + 0.5
    bias = np.rint(ties / scales).astype(np.int32)
    x = np.arange(-4, 5, dtype=np.int8).reshape(1, 1, 1, 9)
    model = onnx_models.single(
        "y = QLinearConv(x, one, zero, w, scales, zero, one, zero, bias)",
        {"x": x},
        one=np.float32(1),
        zero=np.int8(0),
        w=np.ones((count, 1, 1, 1), np.int8),
        scales=scales,
        bias=bias,
    )
    path = onnx_models.saved(model, tmp_path)
    result, answers = run_model(path, [x], *RTL), onnx_models.oracle(path, [x])
    assert_all_match(result.outputs, answers)
    assert result.report["accelerator"]["macs"] == result.report["macs"]
    exact = np.rint((x.ravel() + bias[:, None]) * scales[:, None].astype(float))
    assert np.count_nonzero(exact != answers[0][0, :, 0]) > 20


def test_a_relay_network_rounds_as_tvm_does():
    model, inputs, answers = recorded("quantized_network")
    result = run_model(model, inputs, *RTL)
    assert_all_match(result.outputs, answers)
    assert result.report["accelerator"]["macs"] == result.report["macs"]


def test_a_quantised_onnx_network():
    report = check_case(shared_path("cases/reports/qdq_cnn"), *RTL).report
    assert report["accelerator"]["macs"] == report["macs"]


def test_eval_gives_the_hosts_accuracy_and_the_cycles_of_one_run(tmp_path):
    data = some_digits(tmp_path)
    report = report_of("eval", INT8_MODEL, *data, *RTL, "-o", tmp_path / "out")
    answers = np.load(DIGITS / "int8_test_out.npy")[:DIGIT_COUNT]
    assert np.array_equal(np.load(tmp_path / "out/output_0.npy").reshape(answers.shape), answers)
    assert report["cycles"] == report_of("profile", INT8_MODEL, *RTL)["cycles"]
    assert "utilisation" in ingot("profile", INT8_MODEL, *RTL).stdout


@slow
def test_a_waveform_is_written_on_request(tmp_path):
    waveform = tmp_path / 'a "run".vcd'
    report = report_of("profile", INT8_MODEL, *RTL, "--lanes", "2x2", "--waveform", waveform)
    text = waveform.read_text()
    assert "m_axis_tvalid" in text
    assert text.count("\n#") > 2 * (report["cycles"] + report["load_cycles"])


def test_the_arena_fits_the_model_unless_ram_limits_it():
    model = shared_path("cases/tflite/kws/model.tflite")
    assert report_of("inspect", model, *RTL, "--ram", 16000)["accelerator"]["arena_bytes"] == 16000
    assert "can be met is --ram 16000" in refusal(model, *RTL, "--ram", "8K", status=4)
    assert "--flash allows 8192" in refusal(model, *RTL, "--flash", "8K", status=4)


def test_a_tensor_past_the_accelerators_reach_stays_on_the_host(tmp_path):
    model = Model()
    convolve(model.main, some_input(model.main, "int8", (1, 2100, 2100, 1)), (1, 1), 1, **UNIT)
    (layer,) = report_of("inspect", model.save(tmp_path), *RTL)["layers"]
    assert "4 MiB" in layer["reason"]


@pytest.mark.parametrize("lanes", ["8", "1x1", "3x4", "8x64", "0x8", "8x", "wide"])
def test_a_bad_lane_count_is_refused(lanes):
    assert "--lanes" in refusal(INT8_MODEL, *RTL, "--lanes", lanes, status=2)


def test_a_float_model_is_told_to_quantise():
    assert "--quantize" in refusal(FLOAT_MODEL, *RTL)


def test_a_missing_tool_is_named(tmp_path):
    environment = {"PATH": tmp_path, "CC": "/usr/bin/cc"}
    assert (
        "apt install verilator"
        in ingot("profile", INT8_MODEL, *RTL, env=environment, status=1).stderr
    )
    assert "apt install yosys" in ingot("sweep", INT8_MODEL, env=environment, status=1).stderr
