"""`profile` says when other work has spoilt its times."""

import os
import subprocess

import pytest

from harness import ingot, report_of
from tiny_models import FLOAT_MODEL
from toolchains import with_processor_share

PROFILE = ("profile", FLOAT_MODEL, "--target", "c")


def test_only_a_busy_machine_is_mentioned():
    quiet, busy = with_processor_share(0.95), with_processor_share(0.4)
    assert "busy_share" not in report_of(*PROFILE, env=quiet)
    assert "busy" not in ingot(*PROFILE, env=quiet).stdout
    assert report_of(*PROFILE, env=busy)["busy_share"] == pytest.approx(0.6, abs=0.01)
    assert "These times are unreliable" in ingot(*PROFILE, env=busy).stdout


def test_rivals_for_the_processor_are_noticed():
    """Any further load only takes more of it."""
    report_of(*PROFILE)  # builds it
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    rivals = [subprocess.Popen(["yes"], stdout=subprocess.DEVNULL) for _ in range(3)]
    try:
        assert report_of(*PROFILE)["busy_share"] > 0.3
    finally:
        os.sched_setaffinity(0, allowed)
        for rival in rivals:
            rival.kill()
            rival.wait()
