"""Every public case on every host target, with both compilers."""

import sys

import pytest

from harness import INGOT, SHARED, check_case, shared_cases, shared_path
from tiny_models import call
from toolchains import INTEGER_TARGETS, VECTOR_TARGETS, use_toolchain

CASES = [case for group in ("tflite", "onnx", "reports") for case in shared_cases(group)]


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("target", [*VECTOR_TARGETS, "c"])
@pytest.mark.parametrize("name", CASES)
def test_case(name, target, compiler, monkeypatch):
    use_toolchain(monkeypatch, target, compiler)
    check_case(shared_path(name), "--target", target)


GROUPS = sorted({model.parent.parent.name for model in SHARED.glob("cases/*/*/model.*")})
QUICK = ("digits/int8", "language/matmulnbits_4bit_zero_points")


@pytest.mark.parametrize("target", INTEGER_TARGETS)
@pytest.mark.parametrize(
    "name", [*QUICK, *(pytest.param(group, marks=pytest.mark.slow) for group in GROUPS)]
)
def test_cases_with_more_instructions(name, target, monkeypatch):
    use_toolchain(monkeypatch, target)
    folder, tool = shared_path(f"cases/{name}"), shared_path("tools/check-cases")
    call(sys.executable, tool, "--ingot", INGOT, folder, "--", "--target", target)
    # That tool only compiles a case of several runs, and check-runs cannot use an emulator.
    for run in folder.rglob("run_0"):
        assert "1 passed" in call(INGOT, "verify", run.parent, "--target", target)
