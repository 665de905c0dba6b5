"""Every public case on every host target, with both compilers."""

import pytest

from harness import check_case, shared_cases, shared_path
from public_cases import check_public_case, public_cases
from toolchains import INTEGER_TARGETS, VECTOR_TARGETS, use_toolchain

CASES = [case for group in ("tflite", "onnx", "reports") for case in shared_cases(group)]


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("target", [*(t for t in VECTOR_TARGETS if t != "wasm"), "c"])
@pytest.mark.parametrize("name", CASES)
def test_case(name, target, compiler, monkeypatch):
    use_toolchain(monkeypatch, target, compiler)
    check_case(shared_path(name), "--target", target)


QUICK = ("cases/digits/int8", "cases/language/matmulnbits_4bit_zero_points")
EVERY_CASE = [
    pytest.param(case, marks=[] if case in QUICK else [pytest.mark.slow]) for case in public_cases()
]


@pytest.mark.parametrize("target", INTEGER_TARGETS)
@pytest.mark.parametrize("name", EVERY_CASE)
def test_case_with_more_instructions(name, target, monkeypatch):
    use_toolchain(monkeypatch, target)
    check_public_case(name, "--target", target)
