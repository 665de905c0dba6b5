"""Runs code for AMX and AVX512-BF16 on any processor, through the plain C of `stand_in`."""

import os

from harness import ROOT
from toolchains import use_toolchain

STAND_IN = f"-DINGOT_STAND_IN -I {ROOT / 'tests/support/stand_in'}"
AMX = ("--target", "x86-amx")
AVX512_BF16 = ("--target", "x86-avx512", "--precision", "bf16")


def has_avx512_bf16():
    with open("/proc/cpuinfo") as flags:
        return "avx512_bf16" in flags.read()


def use_stand_in(monkeypatch, options=AMX, compiler="gcc"):
    """The tiles always have a stand-in, and AVX512-BF16 where this processor lacks it."""
    use_toolchain(monkeypatch, "x86-avx512", compiler)
    if "x86-amx" in options or not has_avx512_bf16():
        monkeypatch.setenv("CFLAGS", f"{os.environ['CFLAGS']} {STAND_IN}")
        monkeypatch.setenv("INGOT_EMULATOR", "env")
