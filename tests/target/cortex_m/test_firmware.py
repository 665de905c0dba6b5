"""Public models as Cortex-M firmware: their answers, what they cost, and how a run can fail."""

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
from test_tflite_cases import check_layers
from tiny_models import FLOAT_CASE, INT8_CASE, INT8_MODEL, identity_model

TARGETS = ("cortex-m0", "cortex-m4", "cortex-m7", "cortex-m33", "cortex-m55")
# Hundreds of millions of instructions each, which QEMU takes its time over.
LARGE = ("mobilenet_v2", "mcunetv2_large", "mobilenet_v2_035", "mcunet_detection")

# CMSIS-NN's best build: thousands of instructions and bytes of code, each for the M4 and the M55;
# and bytes of constants. The last figure is a budget below any peer's RAM.
PEERS = {
    "kws": ((7419, 1745), (25016, 19888), 30228, 11264),
    "vww": ((23420, 6235), (26468, 21344), 244256, 40960),
    "resnet8": ((28615, 4555), (20732, 14648), 82668, 28672),
    "mcunet_vww1": ((44948, 10840), (26896, 19248), 499128, 45056),
    "anomaly": ((570, 61), (6196, 5136), 271928, None),
}


@pytest.fixture(autouse=True)
def strict_builds(monkeypatch):
    monkeypatch.setenv("FIRMWARE_CFLAGS", "-Wall -Wextra -Werror")


def in_softmax(statement):
    """Flags that put a statement of our own in the last layer, which alone counts leading zeros."""
    return f"'-D__builtin_clz(x)=({{{statement}; (__builtin_clz)(x);}})'"


def marked(names):
    slow = [name for name in names if name.split("/")[-1] in LARGE]
    return [pytest.param(name, marks=[pytest.mark.slow] * (name in slow)) for name in names]


@pytest.mark.parametrize("target", ["cortex-m4", "cortex-m55"])
@pytest.mark.parametrize("name", marked(sample(shared_cases("tflite"), 7)))
def test_case(name, target):
    assert check_case(shared_path(name), "--target", target).report["stack_bytes"] < 1024


@pytest.mark.parametrize("target", ["cortex-m0", "cortex-m7", "cortex-m33"])
@pytest.mark.parametrize(
    "name", sample(["kws", "resnet8", "okay_nabu", "mnist_lstm", "kws_hybrid"], 5)
)
def test_case_on_the_other_cores(name, target):
    check_case(shared_path(f"cases/tflite/{name}"), "--target", target)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["cortex-m4", "cortex-m55"])
@pytest.mark.parametrize("name", ["kws", "vww", "resnet8", "mcunet_vww1", "micro_speech"])
def test_every_layer_of_a_case(name, target):
    case = shared_path(f"cases/tflite/{name}")
    check_layers(case, check_case(case, "--target", target, dump_tensors=True).tensors)


@pytest.mark.parametrize(("core", "target"), [(0, "cortex-m4"), (1, "cortex-m55")])
@pytest.mark.parametrize("name", sample(PEERS, 5))
def test_costs_against_cmsis_nn(name, core, target):
    instructions, code, constants, ram = PEERS[name]
    model = case_model(shared_path(f"cases/tflite/{name}"))
    # A network that is all weights and no reuse cannot be halved.
    share = 0.85 if name == "anomaly" else 0.5
    for budget in ((), ("--ram", ram))[: 2 if ram else 1]:
        report = report_of("profile", model, "--target", target, "--io", "int8", *budget)
        assert report["instructions"] <= share * instructions[core] * 1000
        assert report["flash_bytes"] - report["weight_bytes"] <= code[core]
        assert report["weight_bytes"] <= 1.15 * constants
        assert report["stack_bytes"] < 1024
        assert all(layer["tuned"] for layer in report["layers"])
        assert not budget or report["arena_bytes"] <= ram


@pytest.mark.parametrize("target", TARGETS)
def test_a_long_vector_is_not_staged(target):
    model = case_model(shared_path("cases/tflite/micro_speech"))
    layers = report_of("inspect", model, "--target", target)["layers"]
    assert max(layer["scratch_bytes"] for layer in layers) < 2048


@pytest.mark.slow
@pytest.mark.parametrize("target", ["cortex-m4", "cortex-m55"])
def test_mobilenet_v2_is_right_in_320_kilobytes(target):
    case = shared_path("cases/tflite/mobilenet_v2")
    assert check_case(case, "--target", target, "--ram", "320K").report["arena_bytes"] <= 327680


@pytest.mark.parametrize("target", TARGETS)
def test_counts_are_exact(target, monkeypatch):
    """Known work in one layer must show as just that many instructions more."""

    def counts(trips):
        work = f"ldr r0, ={trips}; 1: subs r0, #1; bne 1b; b 2f; .ltorg; 2:"
        code = f'__asm__ volatile(".syntax unified; {work}" ::: "r0", "cc")'
        monkeypatch.setenv("FIRMWARE_CFLAGS", in_softmax(code))
        # With memory to spare the run function has no loop of its own.
        report = report_of("profile", INT8_MODEL, "--target", target, "--ram", "1M")
        return np.array([report["instructions"], *(x["instructions"] for x in report["layers"])])

    fewer = counts(1_234_567)
    assert (counts(1_234_567 + 1001) - fewer).tolist() == [2002, 0, 0, 0, 0, 0, 2002]
    assert 0 <= fewer[0] - fewer[1:].sum() < 100


def test_the_commands_report_what_they_measure():
    data = ("--data", DIGITS / "test_x.npy", "--labels", DIGITS / "test_y.npy")
    report = report_of("eval", INT8_MODEL, *data, "--target", "cortex-m55")
    answers = np.load(DIGITS / "int8_test_out.npy").argmax(-1)
    assert report["correct"] == (answers == np.load(DIGITS / "test_y.npy")).sum()
    assert report["flash_bytes"] > report["weight_bytes"]
    assert "time_us" not in report
    assert all(layer["instructions"] > 0 for layer in report["layers"])
    text = ingot("profile", INT8_MODEL, "--target", "cortex-m55").stdout
    assert re.search(
        r"instructions a run \(not cycles\), [\d,]+ bytes of flash, \d+ of stack", text
    )
    ingot("verify", INT8_CASE, FLOAT_CASE, "--target", "cortex-m0")


def failure(model=INT8_MODEL, **env):
    return ingot("profile", model, "--target", "cortex-m4", status=1, env=env).stderr


def test_missing_tools_are_named_with_their_packages(tmp_path):
    assert "apt install gcc-arm-none-eabi" in failure(FIRMWARE_CC="no-such-compiler")
    assert "apt install qemu-system-arm" in failure(FIRMWARE_EMULATOR="no-such-emulator")
    assert re.search("gcc-arm-none-eabi.*qemu-system-arm", failure(PATH=tmp_path))
    targets = report_of("targets", env={"PATH": tmp_path})["targets"]
    assert not any(entry["runs"] for entry in targets if entry["name"] in TARGETS)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("__builtin_trap()", "faulted in layer 'StatefulPartitionedCall_1:0': it met an undefined"),
        ("*(volatile int *)0x70000000 = 1", "reached memory that is not there"),
        ("for (int k = 0; k < 8192; k += 64) ((char *)output)[k] = 1", "wrote outside its arena"),
    ],
)
def test_a_fault_ends_the_run(statement, message):
    assert message in failure(FIRMWARE_CFLAGS=in_softmax(statement))


@pytest.mark.parametrize("statement", ["for (;;)", '__asm__ volatile("wfi")'])
def test_a_hang_ends_the_run(statement):
    message = failure(FIRMWARE_CFLAGS=in_softmax(statement), FIRMWARE_TIMEOUT=1)
    assert "the firmware hangs" in message
    assert "FIRMWARE_TIMEOUT" in message


def test_a_model_too_large_for_the_board_is_refused(tmp_path):
    assert "the emulated board" in failure(identity_model(tmp_path / "big.onnx", (5_000_000,)))
