"""The public cases of ordinary files that use the less common parts of their formats."""

import pytest

from harness import HOST_TARGETS, check_case, shared_cases, shared_path


@pytest.mark.parametrize("target", HOST_TARGETS)
@pytest.mark.parametrize("name", shared_cases("formats"))
def test_case(name, target):
    check_case(shared_path(name), "--target", target)
