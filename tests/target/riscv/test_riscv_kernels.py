"""The RISC-V kernels on seeded random layers, against TensorFlow Lite and ONNX Runtime."""

import numpy as np
import pytest

import test_firmware_kernels as kernels
from harness import ingot, sample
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
@pytest.mark.parametrize("family", sample(kernels.FAMILIES, 4))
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
