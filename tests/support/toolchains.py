"""Sets up the environment so that any host target builds and runs here, emulated if need be."""

import os
import shlex

import pytest

from harness import ROOT, report_of

VECTOR_TARGETS = ("x86-avx2", "x86-avx512", "arm-neon", "arm-neon-dot", "wasm")
# With x86-avx2, these are the kinds of float vector.
OTHER_FLOAT_TARGETS = ("x86-avx512", "arm-neon", "wasm")
# These differ from one of those only in their integer products. Most of their tests are slow.
INTEGER_TARGETS = ("x86-avx2-vnni", "arm-neon-i8mm")
# use_toolchain keeps it to SSE2, the one instruction set that no other target has.
LEAST_X86 = pytest.param("x86-64", marks=pytest.mark.slow)
CROSS_COMPILERS = {"gcc": "aarch64-linux-gnu-gcc", "clang": "clang --target=aarch64-linux-gnu"}
STRICT = "-Wall -Wextra -Werror"
LEAN_INTRINSICS = shlex.join(["-isystem", str(ROOT / "tests/support/lean_intrinsics")])


def use_toolchain(monkeypatch, target, compiler="gcc"):
    flags = f"{os.environ.get('CFLAGS', '')} {STRICT}"
    usable = {entry["name"] for entry in report_of("targets")["targets"] if entry["runs"]}
    if target == "x86-avx512" and target not in usable:
        monkeypatch.setenv("INGOT_EMULATOR", "env")
        flags += f" -isystem {ROOT / 'tests/support/emulated_avx512'} -DINGOT_EMULATED_ISA"
        flags += " -mfma -Wno-psabi"
    elif target == "x86-avx2-vnni" and target not in usable:
        monkeypatch.setenv("INGOT_EMULATOR", "env")
        flags += f" -isystem {ROOT / 'tests/support/emulated_avx_vnni'} -DINGOT_EMULATED_ISA"
        flags += " -mavx2 -mfma"
    else:
        flags += f" {LEAN_INTRINSICS}"
    if target == "x86-64" and "INGOT_NO_" not in flags:
        flags += " -DINGOT_NO_AVX2"
    monkeypatch.setenv("CC", compiler)
    monkeypatch.setenv("CROSS_CC", CROSS_COMPILERS[compiler])
    monkeypatch.setenv("CFLAGS", flags)
    monkeypatch.setenv("CROSS_CFLAGS", STRICT)
    monkeypatch.setenv("WASM_CFLAGS", STRICT)


def with_processor_share(share):
    """The environment for a profile that seems to get this share of a processor."""
    clock = shlex.quote(str(ROOT / "tests/programs/counted_clock.c"))
    flags = f"-D_POSIX_C_SOURCE=200809L -Dclock_gettime=counted_clock {clock}"
    return {"CFLAGS": flags, "PROCESSOR_SHARE": str(share)}
