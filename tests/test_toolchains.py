"""Every public case again, with the other compiler and on the other processor."""

import pytest

from harness import check_case, shared_cases, shared_path

CASES = [case for group in ("tflite", "onnx", "reports") for case in shared_cases(group)]


@pytest.mark.slow
@pytest.mark.parametrize("target", ["native", "c"])
@pytest.mark.parametrize("name", CASES)
def test_clang(name, target, monkeypatch):
    monkeypatch.setenv("CC", "clang")
    check_case(shared_path(name), "--target", target)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "compiler"),
    [("arm-neon", "aarch64-linux-gnu-gcc"), ("arm-neon-dot", "clang --target=aarch64-linux-gnu")],
    ids=["gcc", "clang"],
)
@pytest.mark.parametrize("name", CASES)
def test_aarch64(name, target, compiler, monkeypatch):
    monkeypatch.setenv("CROSS_CC", compiler)
    check_case(shared_path(name), "--target", target)
