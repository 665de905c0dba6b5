"""Every public case on every host target, with both compilers."""

import pytest

from harness import check_case, shared_cases, shared_path
from toolchains import INTEGER_TARGETS, VECTOR_TARGETS, use_toolchain

CASES = [case for group in ("tflite", "onnx", "reports") for case in shared_cases(group)]


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("target", [*VECTOR_TARGETS, *INTEGER_TARGETS, "c"])
@pytest.mark.parametrize("name", CASES)
def test_case(name, target, compiler, monkeypatch):
    use_toolchain(monkeypatch, target, compiler)
    check_case(shared_path(name), "--target", target)
