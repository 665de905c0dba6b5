"""The RISC-V kernels on seeded random layers, against TensorFlow Lite and ONNX Runtime."""

import numpy as np
import pytest

import test_firmware_kernels as kernels
import test_firmware_layers as layers
from harness import assert_all_match, ingot, run_model, sample
from onnx_models import oracle, saved, single
from riscv_programs import TARGETS
from test_firmware import in_softmax
from test_firmware_builds import every_kernel
from tflite_builder import check_model
from tiny_models import INT8_MODEL

slow = pytest.mark.slow
# With the bits in a vector.
CORES = [("riscv32", 128), ("riscv32-vector", 128), ("riscv32-vector", 256)]


@pytest.fixture(autouse=True)
def strict_builds(monkeypatch):
    monkeypatch.setenv("FIRMWARE_CFLAGS", "-Wall -Wextra -Werror")


def set_vector_bits(monkeypatch, bits):
    monkeypatch.setenv(
        "FIRMWARE_EMULATOR", f"qemu-system-riscv32 -global rv32-riscv-cpu.vlen={bits}"
    )


def test_the_emulator_takes_the_length_of_vectors(monkeypatch):
    set_vector_bits(monkeypatch, 256)
    check = 'int n; __asm__ volatile("csrr %0, vlenb" : "=r"(n)); if (n == 32) __builtin_trap()'
    flags = {"FIRMWARE_CFLAGS": in_softmax(check)}
    done = ingot("profile", INT8_MODEL, "--target", "riscv32-vector", env=flags, status=1)
    assert "it met a breakpoint" in done.stderr


@pytest.mark.parametrize(("target", "bits"), [*CORES[:2], pytest.param(*CORES[2], marks=slow)])
@pytest.mark.parametrize("family", sample(kernels.FAMILIES + layers.PARTS, 4))
def test_layers_that_fill_the_kernels(family, target, bits, tmp_path, monkeypatch):
    set_vector_bits(monkeypatch, bits)
    kernels.check_family(family, target, bits, tmp_path)


@slow
@pytest.mark.parametrize(("target", "bits"), CORES)
@pytest.mark.parametrize("name", sample(kernels.ODD_SHAPES, 7))
def test_layers_of_odd_shapes(name, target, bits, tmp_path, monkeypatch):
    set_vector_bits(monkeypatch, bits)
    kernels.check_sample(name, target, bits, tmp_path)


@pytest.mark.parametrize("bits", [256, 1024])
def test_every_kernel_on_longer_vectors(bits, tmp_path, monkeypatch):
    set_vector_bits(monkeypatch, bits)
    check_model(every_kernel(), tmp_path, ["riscv32-vector"])


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("dtype", "group"), [(np.uint8, 1), (np.int8, 12)])
def test_onnx_rounding(dtype, group, target, tmp_path):
    kernels.test_onnx_rounding_in_integers(dtype, group, target, tmp_path)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_onnx_rounding_in_vectors(dtype, tmp_path):
    """Usual scales, so that most pixels stay in vectors, with ties and near ties among them."""
    random, limits = np.random.default_rng(0), np.iinfo(dtype)
    x = random.integers(limits.min, limits.max + 1, (1, 8, 60, 60)).astype(dtype)
    scales = random.uniform(1e-3, 8e-3, 21).astype(np.float32)
    scales[:3] = 2**-8, np.nextafter(np.float32(2**-8), np.float32(1)), 0.015
    model = single(
        "y = QLinearConv(x, one, zero, w, scales, w0, one, zero)",
        {"x": x},
        one=np.float32(1),
        zero=dtype(limits.min + 120),
        w=random.integers(-63, 64, (21, 8, 1, 1)).astype(np.int8),
        scales=scales,
        w0=np.zeros(21, np.int8),
    )
    path = saved(model, tmp_path)
    result = run_model(path, [x], "--target", "riscv32-vector")
    assert_all_match(result.outputs, oracle(path, [x]))
    (product,) = (layer for layer in result.report["layers"] if layer["macs"])
    assert product["instructions"] < 20 * result.outputs[0].size


@slow
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("options", ["--ram 8K", "--weights runtime"])
def test_parts_take_turns_and_other_weights(options, target, tmp_path):
    model = layers.family_model(layers.decoder)
    path, inputs = model.save(tmp_path), model.main.data
    result = run_model(path, inputs, "--target", target, *options.split())
    assert_all_match(result.outputs, layers.Oracle(path)(inputs))
    assert [layer["tuned"] for layer in result.report["layers"] if layer["macs"]] == [True] * 4
