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
QUICK = ("cases/digits/int8", "cases/language/matmulnbits_4bit_zero_points")
# Every target refuses these, for their custom operators.
REFUSED = ("cases/signal/audio_preprocessor", "cases/signal/ssd_postprocess")
EVERY_CASE = [
    pytest.param(case, marks=[] if case in QUICK else [pytest.mark.slow])
    for group in GROUPS
    for case in shared_cases(group)
    if case not in REFUSED
]


@pytest.mark.parametrize("target", INTEGER_TARGETS)
@pytest.mark.parametrize("name", EVERY_CASE)
def test_case_with_more_instructions(name, target, monkeypatch):
    use_toolchain(monkeypatch, target)
    case, tool = shared_path(name), shared_path("tools/check-cases")
    if (case / "run_0").exists():  # check-runs cannot use an emulator
        assert "1 passed" in call(INGOT, "verify", case, "--target", target)
    else:
        call(sys.executable, tool, "--ingot", INGOT, case, "--", "--target", target)
