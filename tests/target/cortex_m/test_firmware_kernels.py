"""The Cortex-M kernels on seeded random layers, against TensorFlow Lite and ONNX Runtime."""

import re
import zlib

import numpy as np
import pytest

from harness import assert_all_match, ingot, run_model, sample
from onnx_models import oracle, saved, single
from tflite_builder import SAME, VALID, Kind, Model, check_model
from tflite_samples import SAMPLES, activation, convolve, convolve_depthwise, window

CORES = ("cortex-m4", "cortex-m55", "cortex-m0")
UNIT = {"strideH": 1, "strideW": 1}


@pytest.fixture(autouse=True)
def strict_builds(monkeypatch):
    monkeypatch.setenv("FIRMWARE_CFLAGS", "-Wall -Wextra -Werror")


def whole_groups(g):
    """Channels that fill a kernel's groups, so that it narrows its sums in registers."""
    return g.pick(4, 8, 8, 12, 16, 16, 24, 32, 48)


def image(g, size, channels):
    return g.input(g.kind("int8"), (g.pick(1, 1, 2), *size, channels))


def requantize_last(g, scale, zero):
    result = g.table.tensors[g.table.outputs[-1]].quantization
    result.scale, result.zeroPoint = [scale], [zero]


def convolutions(g):
    for zero in (-128, 5):
        convolve(g, image(g, (4, 9), whole_groups(g)), (3, 3), whole_groups(g), **UNIT)
        requantize_last(g, 0.05, zero)
    for _ in range(20):
        taps, options, size = window(g)
        x = image(g, size, g.pick(1, 2, 3, 5, 17, whole_groups(g), whole_groups(g)))
        convolve(g, x, taps, whole_groups(g), **options)


def pointwise(g):
    for _ in range(12):
        x = image(g, g.shape(2, 7), g.pick(1, 3, 4, 8, 15, 16, 36, 40, 132, 144, 260))
        convolve(
            g, x, (1, 1), g.pick(2, 7, whole_groups(g), whole_groups(g)), **UNIT, **activation(g)
        )


def vectors(g):
    for depth in (1, 7, 16, 64, 256, 260, 1000, 1027):
        x = g.input(g.kind("int8"), (1, 1, 1, depth))
        convolve(
            g, x, (1, 1), g.pick(1, 5, whole_groups(g), whole_groups(g)), **UNIT, **activation(g)
        )


def depthwise(g):
    for _ in range(20):
        taps, options, size = window(g)
        if g.between(0, 3) == 0:
            taps, options = g.pick((7, 7), (1, 9), (8, 1)), options | {"padding": SAME}
        convolve_depthwise(g, image(g, size, whole_groups(g)), taps, **options)


def product(g, x, weights, scales, bias, is_depthwise=False):
    kind = Kind("int8", scales, axis=3 if is_depthwise else 0)
    operands = [
        x,
        g.constant(weights, kind),
        g.constant(bias, Kind("int32", x.kind.scale * scales)),
    ]
    options = {"padding": VALID, **UNIT, **activation(g)}
    if is_depthwise:
        g.apply("DEPTHWISE_CONV_2D", operands, g.kind("int8"), depthMultiplier=1, **options)
    else:
        g.apply("CONV_2D", operands, g.kind("int8"), **options)


def extremes(g):
    """Sums at the ends of what the kernels' short cuts can hold, and past them."""
    for depth, least in ((512, -127), (516, -127), (520, -127), (2048, -127), (64, -128)):
        data = np.repeat(np.array([-128, 127, -128, 0], np.int8), depth).reshape(1, 1, 4, depth)
        weights = np.repeat([least, least, 127, 127, least, 127, 127, least], depth)
        x = g.input(Kind("int8", 0.02, g.pick(-128, 127, 0)), data.shape, data)
        product(g, x, weights.reshape(8, 1, 1, depth), np.full(8, 0.005 / depth), np.zeros(8))
    for least in (-127, -128):
        data = g.random.choice([-128, -128, 127], (1, 5, 6, 16))
        weights = g.random.choice([least, least, 127], (1, 3, 3, 16))
        x = g.input(Kind("int8", 0.02, 127), data.shape, data)
        product(g, x, weights, np.full(16, 5e-4), np.zeros(16), is_depthwise=True)


def scales(g):
    """Pruned channels with huge biases, scales near and above 1, and powers of two, which tie."""
    for is_depthwise in (False, True):
        shape = (1, 2, 2, 16) if is_depthwise else (16, 1, 1, 16)
        for least, most in ((-34, -20), (-34, -6), (-9, -3), (-2, 0), (-1, 3)):
            factors = 2.0 ** g.random.integers(least, most + 1, 16)
            x = g.input(
                Kind("int8", 1.0, g.between(-5, 5)),
                (1, 4, 5, 16),
                g.random.integers(-9, 9, (1, 4, 5, 16)),
            )
            bias = np.clip(g.random.uniform(-60, 60, 16) / factors, -(2**30), 2**30)
            weights = g.random.integers(-3, 4, shape) * (42 if most < -3 else 1)
            product(g, x, weights, factors, bias, is_depthwise)
            requantize_last(g, 1.0, g.pick(-128, 0, 9))


def sums(g):
    for _ in range(8):
        shape, kind = (g.pick(1, 2), *g.shape(2, 9), g.between(1, 40)), g.kind("int8")
        other = g.pick(kind, g.kind("int8"), g.kind("int8", span=g.pick(0.01, 300)))
        operands = [g.input(kind, shape), g.input(other, shape)]
        g.apply(
            g.pick("ADD", "ADD", "ADD", "SUB"),
            operands,
            g.pick(kind, g.kind("int8")),
            **activation(g),
        )
        x = image(g, g.shape(2, 9), g.between(2, 40))
        g.apply("MEAN", [x, g.pick([1, 2], [1], [2])], g.kind("int8"), keepDims=g.pick(True, False))


def joined(g):
    """Kernels that write straight into a concatenation, and one with a generated epilogue."""
    x, kind = image(g, (5, 7), 16), Kind("int8", 1 / 128)
    parts = [
        convolve(g, x, (1, 1), 8, **UNIT),
        convolve(g, x, (3, 3), 12, **UNIT),
        convolve(g, x, (1, 1), 3, **UNIT),
        convolve_depthwise(g, x, (3, 3), **UNIT),
    ]
    for part in parts:
        quantization = g.table.tensors[part.index].quantization
        quantization.scale, quantization.zeroPoint = [kind.scale], [0]
    g.apply("CONCATENATION", parts, kind, axis=3)
    g.apply("TANH", [convolve(g, x, (3, 3), 8, **UNIT)], kind)


FAMILIES = (convolutions, pointwise, vectors, depthwise, extremes, scales, sums, joined)
ODD_SHAPES = [
    f"{name}-{dtype}"
    for name in ("convolution", "depthwise", "fully_connected", "pools", "residual_block")
    for dtype in ("int8", "uint8", "float32")
]


def family_model(family, *seed):
    model = Model([zlib.crc32(repr((family.__name__, *seed)).encode())])
    family(model.main)
    return model


def check_family(family, target, seed, folder):
    report = check_model(family_model(family, target, seed), folder, [target])
    assert all(layer["tuned"] for layer in report["layers"] if layer["macs"])
    assert report["stack_bytes"] < 1024


def check_sample(name, target, seed, folder):
    function, dtype, times = SAMPLES[name]
    model = Model([seed, zlib.crc32(f"{name} {target}".encode())])
    for _ in range(min(times, 6)):
        function(model.main, dtype)
    check_model(model, folder, [target])


@pytest.mark.parametrize("target", CORES)
@pytest.mark.parametrize("family", sample(FAMILIES, 4))
def test_layers_that_fill_the_kernels(family, target, tmp_path):
    check_family(family, target, 0, tmp_path)


@pytest.mark.parametrize("target", CORES[:2])
@pytest.mark.parametrize("name", sample(ODD_SHAPES, 7))
def test_layers_of_odd_shapes(name, target, tmp_path):
    check_sample(name, target, 0, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 3))
@pytest.mark.parametrize("target", [*CORES, "cortex-m7", "cortex-m33"])
@pytest.mark.parametrize("family", FAMILIES)
def test_more_layers_that_fill_the_kernels(family, target, seed, tmp_path):
    check_family(family, target, seed, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("target", CORES)
@pytest.mark.parametrize("name", ODD_SHAPES)
def test_more_layers_of_odd_shapes(name, target, tmp_path):
    check_sample(name, target, 1, tmp_path)


@pytest.mark.parametrize("target", CORES[:2])
def test_the_families_reach_every_quick_method(target, tmp_path):
    named = set()
    for family in (convolutions, pointwise, depthwise):
        path = family_model(family, target, 0).save(tmp_path)
        ingot("compile", path, "--target", target, "-o", tmp_path)
        code = (tmp_path / "model.c").read_text()
        named |= set(re.findall(r"\.method = \{\.\w+ = &(\w+)", code))
    if target == "cortex-m4":
        stagings = ("pointwise", "words", "bytes", "blocks", "pairs")
        assert named >= {f"{kind}_{staging}" for kind in ("relu", "signed") for staging in stagings}
    else:
        assert named >= {"quick_pointwise", "quick_bytes", "wide_blocks", "narrow_blocks"}


@pytest.mark.parametrize("target", CORES)
@pytest.mark.parametrize(("dtype", "group"), [(np.int8, 1), (np.uint8, 12)])
def test_onnx_rounding_in_integers(dtype, group, target, tmp_path):
    """Powers of two make exact ties, and their neighbours make ties that only a float sees."""
    random = np.random.default_rng(group)
    limits = np.iinfo(dtype)
    x = random.integers(limits.min, limits.max + 1, (1, 12, 30, 30)).astype(dtype)
    ties = np.float32(2.0) ** np.array([-8, -9, -10], np.float32)
    near = [ties, np.nextafter(ties, 1, dtype=np.float32), np.nextafter(ties, 0, dtype=np.float32)]
    model = single(
        f"y = QLinearConv<pads=[1,0,1,2], group={group}>(x, one, zero, w, scales, w0, one, zero)",
        {"x": x},
        one=np.float32(1),
        zero=dtype(limits.min + 120),
        w=random.integers(-127, 128, (12, 12 // group, 3, 3)).astype(np.int8),
        scales=np.concatenate([*near, [1 / 600, 1e-20, 3]]).astype(np.float32),
        w0=np.zeros(12, np.int8),
    )
    path = saved(model, tmp_path)
    result = run_model(path, [x], "--target", target)
    assert_all_match(result.outputs, oracle(path, [x]))
    assert all(layer["tuned"] for layer in result.report["layers"] if layer["macs"])


@pytest.mark.parametrize("target", CORES[:2])
@pytest.mark.parametrize("flags", sample(["-O0", "-Os -fno-omit-frame-pointer", "-O3 -flto"], 3))
def test_other_optimisation_levels(flags, target, tmp_path, monkeypatch):
    monkeypatch.setenv("FIRMWARE_CFLAGS", f"-Wall -Wextra -Werror {flags}")
    model = family_model(joined)
    for name in ("residual_block-int8", "pools-int8", "convolution-int8"):
        SAMPLES[name][0](model.main, "int8")
    convolve(model.main, image(model.main, (6, 9), 3), (3, 3), 8, **UNIT)
    check_model(model, tmp_path, [target])
