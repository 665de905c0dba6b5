"""Public models as RISC-V firmware: their answers, what they cost, and how a run can fail."""

import re

import numpy as np
import pytest

from harness import (
    DIGITS,
    case_model,
    check_case,
    ingot,
    report_of,
    sample,
    shared_cases,
    shared_path,
)
from public_cases import check_public_case
from riscv_programs import TARGETS
from test_firmware import in_softmax
from tiny_models import INT8_MODEL

slow = pytest.mark.slow
# Thousands of instructions, without vectors and with them; and a budget for --ram.
LIMITS = {
    "kws": ((10_000, 1_800), 11264),
    "vww": ((31_000, 6_000), 40960),
    "resnet8": ((38_000, 6_000), 28672),
    "anomaly": ((1_100, 160), 1024),
}
QUICK_CASES = ("cases/firmware/cnn_int8", "cases/firmware/cnn_f32")
CASES = [
    pytest.param(name, marks=[slow] * (name not in QUICK_CASES))
    for group in ("firmware", "signal", "tflite")
    for name in shared_cases(group)
]


@pytest.fixture(autouse=True)
def strict_builds(monkeypatch):
    monkeypatch.setenv("FIRMWARE_CFLAGS", "-Wall -Wextra -Werror")


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", sample(CASES, 7))
def test_case(name, target):
    if (shared_path(name) / "run_0").exists():
        check_public_case(name, "--target", target)
    else:
        check_case(shared_path(name), "--target", target)


@pytest.mark.parametrize(("core", "target"), list(enumerate(TARGETS)))
@pytest.mark.parametrize("name", sample(LIMITS, 4))
def test_costs(name, core, target):
    limits, ram = LIMITS[name]
    model = case_model(shared_path(f"cases/tflite/{name}"))
    report = report_of("profile", model, "--target", target, "--io", "int8")
    assert report["instructions"] <= limits[core] * 1000
    assert report["stack_bytes"] < 1024
    assert all(layer["tuned"] for layer in report["layers"])
    assert report["flash_bytes"] - report["weight_bytes"] < 12 * 1024
    assert report_of("inspect", model, "--target", target, "--ram", ram)["arena_bytes"] <= ram


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("name", "ram"), [("kws", 9216), pytest.param("vww", 28672, marks=slow)])
def test_layers_take_turns_in_little_memory(name, ram, target):
    result = check_case(shared_path(f"cases/tflite/{name}"), "--target", target, "--ram", ram)
    assert result.report["arena_bytes"] <= ram


def test_counts_are_exact(monkeypatch):
    """Known work in one layer must show as just that many instructions more."""

    def counts(trips):
        work = f"li t0, {trips}; 1: addi t0, t0, -1; bnez t0, 1b"
        monkeypatch.setenv("FIRMWARE_CFLAGS", in_softmax(f'__asm__ volatile("{work}" ::: "t0")'))
        report = report_of("profile", INT8_MODEL, "--target", "riscv32", "--ram", "1M")
        return np.array([report["instructions"], *(x["instructions"] for x in report["layers"])])

    fewer = counts(1_234_567)
    assert (counts(1_234_567 + 1001) - fewer).tolist() == [2002, 0, 0, 0, 0, 0, 2002]
    assert 0 <= fewer[0] - fewer[1:].sum() < 100


def test_eval_counts_the_right_answers():
    data = ("--data", DIGITS / "test_x.npy", "--labels", DIGITS / "test_y.npy")
    report = report_of("eval", INT8_MODEL, *data, "--target", "riscv32-vector")
    answers = np.load(DIGITS / "int8_test_out.npy").argmax(-1)
    assert report["correct"] == (answers == np.load(DIGITS / "test_y.npy")).sum()


def failure(target="riscv32", **env):
    return ingot("profile", INT8_MODEL, "--target", target, status=1, env=env).stderr


def test_missing_tools_are_named_with_their_packages(tmp_path):
    packages = "apt install gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf"
    assert packages in failure(FIRMWARE_CC="no-such-compiler")
    assert "apt install qemu-system-misc" in failure(FIRMWARE_EMULATOR="no-such-emulator")
    assert re.search(f"{packages} qemu-system-misc", failure("riscv32-vector", PATH=tmp_path))


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (
            '__asm__ volatile("unimp")',
            "in layer 'StatefulPartitionedCall_1:0': it met an undefined",
        ),
        ("*(volatile int *)0xf0000000 = 1", "reached memory that is not there (mcause 0x00000007)"),
        ("for (int k = 0; k < 8192; k += 64) ((char *)output)[k] = 1", "wrote outside its arena"),
    ],
)
def test_a_fault_ends_the_run(statement, message):
    assert message in failure(FIRMWARE_CFLAGS=in_softmax(statement))


def test_a_hang_ends_the_run():
    message = failure(FIRMWARE_CFLAGS=in_softmax("for (;;)"), FIRMWARE_TIMEOUT=1)
    assert "the firmware hangs" in message
