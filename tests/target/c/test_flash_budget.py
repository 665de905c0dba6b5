"""A model that passes --flash fits, by real builds; and one that fits with clear room passes."""

import re
import shlex
import zlib

import pytest
from onnx import helper

from block_weights import Product, products_model
from harness import case_model, ingot, refusal, sample, shared_path
from portable_models import convolutions, transformer
from test_firmware_builds import every_kernel
from tflite_builder import Model
from tflite_samples import SAMPLES
from tiny_models import FLOAT_MODEL, INT8_MODEL, call, compiled, random_floats, save_model

CORES = ("cortex-m4", "cortex-m0", "cortex-m55")
TOOLS = {"cortex": "arm-none-eabi-", "arm": "aarch64-linux-gnu-", "x86": "x86_64-linux-gnu-"}


def built_bytes(model, folder, target, *options, level="-O2"):
    """Of an image with all the model's functions, and what a Cortex-M takes from libraries."""
    report = compiled(model, folder, "net", "--target", target, *options)
    tools = TOOLS.get(target.split("-")[0], "")
    call(f"{tools}gcc", level, *report["cflags"], "-c", "net.c", "-o", "net.o", cwd=folder)
    image = "net.o"
    if target.startswith("cortex"):
        link = ("-nostartfiles", "-Wl,--gc-sections,-e,net_run", "net.o", "-lm", "-o", "net.elf")
        call(f"{tools}gcc", *report["cflags"], *link, cwd=folder)
        image = "net.elf"
    text, data, *_ = call(f"{tools}size", image, cwd=folder).splitlines()[1].split()
    return int(text) + int(data) + report.get("runtime_weights", {}).get("bytes", 0)


def least_budget(model, target, *options):
    message = refusal(model, "--target", target, *options, "--flash", 1, status=4)
    return int(re.search(r"can be met is --flash (\d+)", message)[1])


def check_bound(model, folder, target, *options, level="-O2"):
    """Returns the bound as a multiple of the truth."""
    built = built_bytes(model, folder, target, *options, level=level)
    bound = least_budget(model, target, *options)
    assert built <= bound
    return bound / built


def public(name):
    return case_model(shared_path(f"cases/tflite/{name}"))


def sample_model(name, folder):
    function, dtype, times = SAMPLES[name]
    model = Model([zlib.crc32(name.encode())])
    for _ in range(min(times, 2)):
        function(model.main, dtype)
    return model.save(folder)


def test_code_counts_and_needs_no_compiler(tmp_path):
    options = (public("kws"), "--target", "cortex-m4")
    assert "and the code up to" in refusal(*options, "--flash", "32K", status=4)
    least = least_budget(public("kws"), "cortex-m4")
    ingot("compile", *options, "--flash", least, "-o", tmp_path, env={"PATH": tmp_path})
    refusal(*options, "--flash", least - 1, status=4)
    ingot("profile", *options, "--flash", least)


def test_a_run_holds_other_flags_to_the_budget():
    budget = ("--flash", least_budget(INT8_MODEL, "cortex-m4"))
    words = ("profile", INT8_MODEL, "--target", "cortex-m4", *budget)
    assert "the firmware takes" in ingot(*words, env={"FIRMWARE_CFLAGS": "-O0"}, status=4).stderr


@pytest.mark.parametrize("target", [*CORES, "cortex-m7", "cortex-m33"])
def test_every_kernel_is_counted(target, tmp_path):
    assert check_bound(every_kernel().save(tmp_path), tmp_path, target) < 1.2


@pytest.mark.slow
@pytest.mark.parametrize("target", CORES)
@pytest.mark.parametrize(
    "name", ["cnn_16x8", "grouped", "unet", "qdq_onnx", "transformer", "lstm_fused", "cnn_f32"]
)
def test_the_kernels_of_other_layers_are_counted(name, target, tmp_path):
    check_bound(case_model(shared_path(f"cases/firmware/{name}")), tmp_path, target)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (lambda folder: every_kernel().save(folder), ""),
        (transformer, ""),
        pytest.param(transformer, "--compress int4", marks=pytest.mark.slow),
        pytest.param(convolutions, "", marks=pytest.mark.slow),
    ],
    ids=["int8", "float", "compressed", "convolutions"],
)
def test_portable_kernels_are_counted(make, options, tmp_path):
    model = make(tmp_path)
    check_bound(model, tmp_path, "c", *options.split())
    link = ("-nostartfiles", "-Wl,--gc-sections,-e,net_run", "net.c", "-lm", "-o", "net.elf")
    call("arm-none-eabi-gcc", "-O2", "-mthumb", "-mcpu=cortex-m0", *link, cwd=tmp_path)
    text, data, *_ = call("arm-none-eabi-size", "net.elf", cwd=tmp_path).splitlines()[1].split()
    assert 1 <= least_budget(model, "c", *options.split()) / (int(text) + int(data)) < 1.6


@pytest.mark.parametrize(
    ("model", "target", "options"),
    [
        (INT8_MODEL, "cortex-m0", "--self-test"),
        (FLOAT_MODEL, "cortex-m0", "--self-test"),
        (FLOAT_MODEL, "cortex-m4", "--train all"),
        (INT8_MODEL, "cortex-m55", "--train all --weights file"),
        (INT8_MODEL, "cortex-m0", "--weights runtime --self-test"),
        (INT8_MODEL, "cortex-m4", "--weights runtime"),
        (INT8_MODEL, "rtl", ""),
        (FLOAT_MODEL, "c", ""),
        (FLOAT_MODEL, "x86-avx2", "--threads 2"),
    ],
)
def test_the_rest_of_the_api_is_counted(model, target, options, tmp_path):
    check_bound(model, tmp_path, target, *options.split())


@pytest.mark.slow
@pytest.mark.parametrize("target", CORES)
@pytest.mark.parametrize(
    "words",
    sample(
        [
            "kws",
            "vww --ram 40K --io int8",
            "resnet8",
            "anomaly",
            "mcunet_vww1 --ram 48K --io int8",
            "okay_nabu",
        ],
        6,
    ),
)
def test_the_bound_is_close_for_public_models(words, target, tmp_path):
    name, *options = words.split()
    assert check_bound(public(name), tmp_path, target, *options, "--weights", "file") < 1.1


@pytest.mark.slow
@pytest.mark.parametrize("name", sample(SAMPLES, 20))
def test_the_bound_holds_for_every_operator(name, tmp_path):
    builds = [(core, "-O2") for core in CORES] + [(core, "-Os") for core in CORES[:2]]
    builds += [("c", "-O2"), ("x86-avx512", "-O2"), ("arm-neon", "-O2")]
    target, level = builds[list(SAMPLES).index(name) % len(builds)]
    check_bound(sample_model(name, tmp_path), tmp_path, target, level=level)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["x86-avx2", "x86-avx512", "arm-neon", "cortex-m4"])
@pytest.mark.parametrize(
    ("taps", "channels", "stride"),
    sample([(3, 64, 1), (3, 300, 2), (5, 72, 1), (5, 100, 1), (7, 3, 2), (11, 8, 1)], 6),
)
def test_the_bound_holds_for_wide_windows_and_long_sums(taps, channels, stride, target, tmp_path):
    node = helper.make_node("Conv", ["x", "w"], ["y"], pads=[taps // 2] * 4, strides=[stride] * 2)
    weights = {"w": random_floats(96 if channels == 64 else 37, channels, taps, taps)}
    model = save_model(tmp_path / "m.onnx", [node], {"x": (1, channels, 30, 29)}, ["y"], weights)
    check_bound(model, tmp_path, target, "--weights", "file")


@pytest.mark.parametrize("target", ["x86-avx512", "arm-neon"])
@pytest.mark.parametrize(("taps", "groups", "side"), [(3, 37, 29), (1, 1, 1)])
def test_an_activation_in_a_kernel_is_counted(taps, groups, side, target, tmp_path):
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["sum"], pads=[taps // 2] * 4, group=groups),
        helper.make_node("Sigmoid", ["sum"], ["share"]),
        helper.make_node("Mul", ["sum", "share"], ["y"]),
    ]
    weights = {"w": random_floats(37, 37 // groups, taps, taps)}
    model = save_model(tmp_path / "m.onnx", nodes, {"x": (1, 37, side, side)}, ["y"], weights)
    check_bound(model, tmp_path, target, "--weights", "file")


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("text_line", "cortex-m4"),
        *(
            pytest.param(name, target, marks=pytest.mark.slow)
            for name in ("bert", "unet", "detector_nms", "llama", "speech_durations")
            for target in ("cortex-m0", "cortex-m55", "x86-avx2")
        ),
    ],
)
def test_the_bound_holds_where_sizes_vary(name, target, tmp_path):
    case = shared_path(f"cases/sizes/{name}")
    options = shlex.split((case / "options.txt").read_text())
    check_bound(case_model(case), tmp_path, target, *options, "--weights", "file")


@pytest.mark.slow
@pytest.mark.parametrize("target", [*CORES, "x86-avx2"])
def test_the_bound_holds_for_compressed_weights(target, tmp_path):
    check_bound(public("kws_hybrid"), tmp_path / "image", target)
    products = [Product(300, 37, zeros="packed", scales="float16"), Product(96, 21, rounds=True)]
    products.append(Product(64, 9, bits=8))
    check_bound(products_model(products, tmp_path), tmp_path / "rows", target, "--dim", "rows=1..9")
