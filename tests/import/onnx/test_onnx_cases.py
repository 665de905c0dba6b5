"""The public ONNX cases: PyTorch exports, and models of the kinds that break other compilers."""

import pytest

from harness import HOST_TARGETS, SHARED, check_case, shared_cases, shared_path

REPORTS = [case for case in shared_cases("reports") if (SHARED / case / "model.onnx").exists()]


@pytest.mark.parametrize("target", HOST_TARGETS)
@pytest.mark.parametrize("name", shared_cases("onnx") + REPORTS)
def test_case(name, target):
    check_case(shared_path(name), "--target", target)
