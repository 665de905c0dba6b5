"""Runs the shared cases of every group, for a target that must pass them all."""

import sys

from harness import INGOT, SHARED, shared_cases, shared_path
from tiny_models import call


def public_cases():
    groups = sorted({model.parent.parent.name for model in SHARED.glob("cases/*/*/model.*")})
    names = [name for group in groups for name in shared_cases(group)]
    return names or ["cases"]


def check_public_case(name, *options):
    case, tool = shared_path(name), shared_path("tools/check-cases")
    if (case / "run_0").exists():  # check-runs cannot use an emulator
        assert "1 passed" in call(INGOT, "verify", case, *options)
    else:
        call(sys.executable, tool, "--ingot", INGOT, case, "--", *options)
