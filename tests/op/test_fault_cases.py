"""The public cases on which a compiler easily gives a plausible, wrong answer."""

import pytest

from harness import HOST_TARGETS, case_model, check_case, ingot, numbered, shared_cases, shared_path


def run(case, folder, *options, **keywords):
    inputs = [word for path in numbered(case, "input") for word in ("-i", path)]
    return ingot("run", case_model(case), *inputs, "-o", folder, *options, **keywords)


@pytest.mark.parametrize("target", HOST_TARGETS)
@pytest.mark.parametrize("case", shared_cases("faults"))
def test_it_is_right_or_refused(case, target, tmp_path):
    case = shared_path(case)
    if (case / "refused.txt").exists():
        assert "error: " in run(case, tmp_path, "--target", target, status=3).stderr
    else:
        check_case(case, "--target", target)


@pytest.mark.parametrize("case", shared_cases("fast_math"))
def test_it_is_right_and_does_not_build_with_fast_math(case, tmp_path):
    case = shared_path(case)
    check_case(case)
    assert (
        '#error "-ffast-math' in run(case, tmp_path, status=1, env={"CFLAGS": "-ffast-math"}).stderr
    )
