"""Layers off the path of plain int8 CNNs: their answers on seeded random shapes, and their cost."""

import re

import numpy as np
import pytest

from harness import (
    assert_all_match,
    case_model,
    check_case,
    report_of,
    run_model,
    sample,
    shared_path,
)
from onnx_models import oracle, saved, single
from relay_models import recorded
from test_firmware_builds import COMPILERS, check_build
from test_firmware_kernels import CORES, UNIT, check_family, family_model, whole_groups
from test_tflite_state import LSTM_FEATURES, add_lstm
from tflite_builder import SAME, VALID, Kind, Model, Oracle, check_model
from tflite_samples import activation, convolve, convolve_depthwise, weights_and_bias, window
from tiny_models import STRICT, call, compiled

TUNED_CORES = CORES[:2]
# Thousands of instructions on the M4 and the M55.
COUNTS = {
    "cnn_16x8": (2150, 850),
    "grouped": (1700, 480),
    "unet": (5550, 1380),
    "transformer": (1350, 450),
    "lstm_fused": (330, 125),
    "cnn_f32": (3400, 840),
    "qdq_onnx": (1750, 480),
}


@pytest.fixture(autouse=True)
def strict_builds(monkeypatch):
    monkeypatch.setenv("FIRMWARE_CFLAGS", "-Wall -Wextra -Werror")


def image(g, dtype, size, channels):
    return g.input(g.kind(dtype), (g.pick(1, 1, 2), *size, channels))


def groups(g, dtype="int8", times=10):
    for _ in range(times):
        taps, options, size = window(g)
        count = g.pick(2, 3, 4, 8)
        x = image(g, dtype, size, count * g.pick(2, 3, 4, 8, 16))
        convolve(g, x, taps, count * g.pick(1, 3, 4, 4, 8), count, **options)


def multipliers(g, dtype="int8", times=8):
    for _ in range(times):
        taps, options, size = window(g)
        x = image(g, dtype, size, g.pick(2, 3, 5, 8, 12))
        convolve_depthwise(g, x, taps, g.pick(2, 2, 3, 4, 8), **options)


def transpose(g, x, taps, strides, outputs, padding=SAME):
    weights, bias = weights_and_bias(g, x, (outputs, *taps, x.shape[3]), 0)
    size = [
        (count - 1) * stride + (tap if padding == VALID else 1) + g.between(0, stride - 1)
        for count, stride, tap in zip(x.shape[1:3], strides, taps, strict=True)
    ]
    shape = [x.shape[0], *size, outputs]
    options = {"padding": padding, "strideH": strides[0], "strideW": strides[1], **activation(g)}
    result = g.apply("TRANSPOSE_CONV", [shape, weights, x, bias], g.kind(x.kind.dtype), **options)
    result.shape = tuple(shape)
    return result


def transposed(g, dtype="int8", times=10):
    for _ in range(times):
        x = image(g, dtype, g.shape(2, 7), g.pick(1, 3, 4, 8, 20))
        strides = g.pick((2, 2), g.shape(2, 4))
        transpose(g, x, g.shape(2, 5), strides, g.pick(3, 4, 8), g.pick(SAME, VALID))


def unsigned_parts(g):
    multipliers(g, "uint8", 3)
    transposed(g, "uint8", 3)


def shorts(g):
    for _ in range(10):
        taps, options, size = window(g)
        x = image(g, "int16", size, g.pick(1, 3, 4, 7, 16, 24))
        convolve(g, x, taps, g.pick(5, whole_groups(g), whole_groups(g)), **options)
    for _ in range(3):
        taps, options, size = window(g)
        convolve_depthwise(g, image(g, "int16", size, g.pick(3, 8, 16)), taps, **options)
    groups(g, "int16", 2)
    transposed(g, "int16", 2)


def long_shorts(g):
    """Sums that just fit 32 bits, and ones that do not; and a model that asks for 32."""
    for depth, pixels in ((512, 1), (516, 4), (520, 4), (1500, 5)):
        data = np.repeat(np.array([-32768, 32767, 9, -32768, 0], np.int16)[:pixels], depth)
        x = g.input(Kind("int16", 1e-4), (1, 1, pixels, depth), data.reshape(1, 1, pixels, depth))
        weights = np.repeat([-127, 127, 127, -127], depth).reshape(4, 1, 1, depth)
        scales = np.full(4, 0.005 / depth)
        bias = g.constant(np.array([5, -7, 0, 999]), Kind("int64", x.kind.scale * scales))
        operands = [x, g.constant(weights, Kind("int8", scales, axis=0)), bias]
        g.apply("CONV_2D", operands, g.kind("int16"), padding=VALID, **UNIT)
    x = image(g, "int16", (4, 4), 9)
    weights, _ = weights_and_bias(g, x, (6, 1, 1, 9), 0)
    bias = g.constant(g.values(6, "int16"), Kind("int32", x.kind.scale * weights.kind.scale))
    g.apply("CONV_2D", [x, weights, bias], g.kind("int16"), quantizedBiasType=2, **UNIT)


def activation_products(g):
    for _ in range(10):
        rows, depth, columns = g.pick(4, 5, 17, 33), g.pick(1, 7, 8, 16, 36), g.pick(4, 6, 16, 21)
        flip, (left, right) = g.pick(False, True), g.pick(((), ()), ((2,), (2,)), ((3, 1), (2,)))
        x = g.input(g.kind("int8"), (*left, rows, depth))
        y = g.input(g.kind("int8"), (*right, *((columns, depth) if flip else (depth, columns))))
        span = g.pick(8 * depth**0.5, 8 * depth**0.5, 0.05)
        g.apply("BATCH_MATMUL", [x, y], g.kind("int8", span), adjY=flip)


def multiplies(g):
    for _ in range(14):
        shape = (*g.shape(g.between(0, 3), 4), g.pick(4, 5, 16, 23))
        other = g.pick(shape, [g.pick(1, size) for size in shape], shape[-1:], (*shape[:-1], 1))
        kind = g.kind("int8")
        y = g.pick(g.input, g.input, None)
        y = y(kind, tuple(other)) if y else g.constant(g.values(tuple(other), "int8"), kind)
        operands = [g.input(g.kind("int8"), shape), y][:: g.pick(1, -1)]
        g.apply("MUL", operands, g.kind("int8", g.pick(16, 16, 0.05)), **activation(g))


def squared_differences(g):
    for _ in range(8):
        shape = (*g.shape(g.between(1, 3), 4), g.pick(8, 13, 32))
        kinds = g.kind("int8"), g.kind("int8", g.pick(0.5, 4, 20))
        operands = [g.input(kinds[0], shape), g.input(kinds[1], (*shape[:-1], 1))]
        g.apply("SQUARED_DIFFERENCE", operands, g.kind("int8", g.pick(40, 400)))


def resizes(g):
    for _ in range(8):
        x = image(g, "int8", [2 + side for side in g.shape(2, 6)], g.pick(4, 7, 16))
        corners, centres = g.pick((False, False), (True, False), (False, True))
        options = {"alignCorners": corners, "halfPixelCenters": centres}
        g.apply("RESIZE_BILINEAR", [x, [2 + side for side in g.shape(2, 15)]], x.kind, **options)


def means(g):
    for size, channels in (((20, 30), 8), ((1, 256), 4), ((1, 257), 12), ((3, 5), 6)):
        data = g.random.choice([-128, -128, -128, 127], (1, *size, channels))
        data[..., 0], data[..., 3] = -128, 127
        x = g.input(g.kind("int8"), data.shape, data)
        g.apply("MEAN", [x, [1, 2]], x.kind, keepDims=True)


def softmaxes(g):
    for width in (16, 19, 64, 500):
        x = g.input(g.kind("int8", g.pick(0.1, 4, 30)), (g.between(1, 5), width))
        g.apply("SOFTMAX", [x], Kind("int8", 1 / 256, -128), beta=1.0)


def floats(g):
    for _ in range(6):
        taps, options, size = window(g)
        convolve(g, image(g, "float32", size, g.pick(1, 3, 8)), taps, g.pick(8, 24), **options)
        x = image(g, "float32", size, g.pick(8, 16))
        convolve_depthwise(g, x, taps, **options)
        del options["dilationHFactor"], options["dilationWFactor"]
        g.apply("MAX_POOL_2D", [x], x.kind, filterHeight=taps[0], filterWidth=taps[1], **options)
    x = image(g, "float32", (3, 7), 8)
    g.apply("ADD", [convolve(g, x, (3, 3), 8, **UNIT), x], x.kind, fusedActivationFunction=3)


PARTS = (groups, multipliers, transposed, unsigned_parts)
# Each with the kernel that most of its layers must get.
ELEMENTWISE = {
    multiplies: "multiply_i8",
    squared_differences: "squared_difference_i8",
    resizes: "resize_i8",
    softmaxes: "softmax_i8",
    means: "pool_i8",
}
FAMILIES = (*PARTS, shorts, long_shorts, activation_products, floats, *ELEMENTWISE)


@pytest.mark.parametrize("target", TUNED_CORES)
@pytest.mark.parametrize("family", sample(FAMILIES, 2))
def test_random_layers(family, target, tmp_path):
    check_family(family, target, 0, tmp_path)


@pytest.mark.parametrize("family", ELEMENTWISE)
def test_layers_with_no_products_get_kernels(family, tmp_path):
    model = family_model(family, "cortex-m4", 0)
    layers = report_of("inspect", model.save(tmp_path), "--target", "cortex-m4")["layers"]
    tuned = [layer for layer in layers if layer["kernel"] == ELEMENTWISE[family]]
    assert len(tuned) > len(model.main.table.operators) / 2


@pytest.mark.parametrize("family", sample(PARTS, 4))
def test_parts_on_this_machine(family, tmp_path):
    report = check_model(family_model(family), tmp_path, ["c"])
    assert all(layer["tuned"] for layer in report["layers"] if layer["macs"])


@pytest.mark.parametrize("family", sample([*PARTS, activation_products, resizes], 6))
def test_random_layers_in_portable_code(family, tmp_path):
    check_family(family, "cortex-m0", 0, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 3))
@pytest.mark.parametrize("target", TUNED_CORES)
@pytest.mark.parametrize("family", FAMILIES)
def test_more_random_layers(family, target, seed, tmp_path):
    check_family(family, target, seed, tmp_path)


@pytest.mark.parametrize("target", TUNED_CORES)
@pytest.mark.parametrize("features", sample(LSTM_FEATURES, 3))
def test_integer_lstms(features, target, tmp_path):
    model = Model([len(features), len(target)])
    for _ in range(3):
        add_lstm(model.main, "int8", features)
    report = check_model(model, tmp_path, [target])
    assert "gate_i16" in {layer["kernel"] for layer in report["layers"]}


def test_floats_on_a_helium_without_them(tmp_path, monkeypatch):
    monkeypatch.setenv("FIRMWARE_CFLAGS", "-Wall -Wextra -Werror -mcpu=cortex-m55+nomve.fp")
    check_family(floats, "cortex-m55", 0, tmp_path)


def test_a_float_pool_passes_a_nan_on(tmp_path):
    x = np.random.default_rng(0).standard_normal((1, 8, 4, 8)).astype(np.float32)
    x.flat[::13], x.flat[::17] = np.nan, -np.inf
    model = single("y = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x)", {"x": x})
    result = run_model(saved(model, tmp_path), [x], "--target", "cortex-m55")
    np.testing.assert_equal(result.outputs[0], x.reshape(1, 8, 2, 2, 4, 2).max((3, 5)))
    assert "pool_f32" in {layer["kernel"] for layer in result.report["layers"]}


def decoder(g):
    x = g.input(g.kind("int8"), (1, 12, 10, 4))
    x = transpose(g, convolve(g, x, (3, 3), 16, **UNIT), (3, 3), (2, 2), 16)
    x = convolve(g, x, (3, 3), 16, 4, **UNIT)
    x = g.apply("RESIZE_BILINEAR", [x, [27, 22]], x.kind, (1, 27, 22, 16), halfPixelCenters=True)
    x = g.apply("MUL", [x, g.input(g.kind("int8"), (1, 1, 1, 16))], g.kind("int8", 16), x.shape)
    convolve(g, x, (1, 1), 2, **UNIT)


@pytest.mark.parametrize("target", sample(TUNED_CORES, 2))
@pytest.mark.parametrize("options", ["--ram 8K", "--weights runtime"])
def test_parts_take_turns_and_other_weights(options, target, tmp_path):
    model = family_model(decoder)
    path, inputs = model.save(tmp_path), model.main.data
    result = run_model(path, inputs, "--target", target, *options.split())
    assert_all_match(result.outputs, Oracle(path)(inputs))
    assert all(layer["tuned"] for layer in result.report["layers"])


def test_a_budget_that_the_scratch_would_break_gets_loops():
    case = shared_path("cases/firmware/grouped")
    report = check_case(case, "--target", "cortex-m4", "--ram", 7440).report
    assert report["arena_bytes"] <= 7440


def test_a_transposed_convolution_counts_no_zeros(tmp_path):
    model = family_model(decoder)
    layers = run_model(model.save(tmp_path), model.main.data, "--target", CORES[0]).report["layers"]
    height, width = layers[1]["shape"][1:3]
    assert layers[1]["macs"] == height * width * 16 * 16 * 9 // 4


@pytest.mark.parametrize(
    ("target", "flags"),
    [("cortex-m4", ""), ("cortex-m55", ""), ("cortex-m55", "-mcpu=cortex-m55+nomve.fp")],
)
@pytest.mark.parametrize("group", sample([1, 16], 2))
def test_onnx_rounding_in_registers(group, target, flags, tmp_path, monkeypatch):
    """Scales of 1 / (2 * odd) come near a tie so often that a float's own rounding decides."""
    monkeypatch.setenv("FIRMWARE_CFLAGS", f"-Wall -Wextra -Werror {flags}")
    random = np.random.default_rng(group)
    x = random.integers(-20, 20, (1, 16, 30, 30)).astype(np.int8)
    ties = np.float32(2.0) ** np.array([-2, -5, -9], np.float32)
    near = [ties, np.nextafter(ties, 1, dtype=np.float32), np.nextafter(ties, 0, dtype=np.float32)]
    model = single(
        f"y = QLinearConv<pads=[1,0,1,2], group={group}>(x, one, zero, w, scales, w0, one, zero)",
        {"x": x},
        one=np.float32(1),
        zero=np.int8(-3),
        w=random.integers(-9, 10, (16, 16 // group, 3, 3)).astype(np.int8),
        scales=np.concatenate([*near, 1 / np.array([6, 10, 14, 22, 26, 98, 1e20])]).astype("f"),
        w0=np.zeros(16, np.int8),
    )
    path = saved(model, tmp_path)
    result = run_model(path, [x], "--target", target)
    assert_all_match(result.outputs, oracle(path, [x]))
    products = [layer for layer in result.report["layers"] if layer["macs"]]
    assert flags or products[0]["instructions"] < products[0]["macs"] + 45 * x.size


@pytest.mark.parametrize("target", CORES)
def test_relay_rounding(target):
    model, inputs, answers = recorded("quantized_network")
    result = run_model(model, inputs, "--target", target)
    assert_all_match(result.outputs, answers)
    assert all(each["tuned"] for each in result.report["layers"] if "qnn.requantize" in each["ops"])


def a_few_of_each(g):
    for family in (groups, transposed):
        family(g, "int8", 2)
        family(g, "int16", 2)
    convolve(g, image(g, "int16", (3, 7), 3), (3, 3), 8, **UNIT)


def without_weights(g):
    for family in (multiplies, squared_differences, resizes):
        family(g)


@pytest.mark.slow
@pytest.mark.parametrize("target", TUNED_CORES)
@pytest.mark.parametrize(
    ("compiler", "flags"), [("clang", "-ffixed-r9"), ("gcc", "-O0 -ffixed-r9"), ("gcc", "-Os")]
)
@pytest.mark.parametrize("family", [a_few_of_each, without_weights, activation_products, softmaxes])
def test_other_builds(family, compiler, flags, target, tmp_path):
    check_build(family_model(family), target, tmp_path, compiler, flags)


@pytest.mark.slow
@pytest.mark.parametrize("target", TUNED_CORES)
@pytest.mark.parametrize("name", COUNTS)
def test_cases_with_passed_weights(name, target):
    check_case(shared_path(f"cases/firmware/{name}"), "--target", target, "--weights", "runtime")


@pytest.mark.slow
@pytest.mark.parametrize("target", TUNED_CORES)
@pytest.mark.parametrize("name", ["lstm_fused", "qdq_onnx", "cnn_f32"])
def test_clang_assembles_the_other_kernels(name, target, tmp_path):
    model = case_model(shared_path(f"cases/firmware/{name}"))
    flags = compiled(model, tmp_path, "net", "--target", target)["cflags"]
    call(*COMPILERS["clang"], "-O2", *STRICT, *flags, "-ffixed-r9", "-c", "net.c", cwd=tmp_path)
    naming = ("-m", "armv8.1-m.main", "-M", "reg-names-raw")
    listing = call("arm-none-eabi-objdump", "-d", *naming, tmp_path / "net.o")
    assert re.search(r"\br8\b", listing)
    assert not re.search(r"\br9\b", listing)


@pytest.mark.parametrize(("core", "target"), list(enumerate(TUNED_CORES)))
@pytest.mark.parametrize("name", COUNTS)
def test_counts(name, core, target):
    report = check_case(shared_path(f"cases/firmware/{name}"), "--target", target).report
    assert report["instructions"] <= COUNTS[name][core] * 1000
    assert report["stack_bytes"] < 1024
