"""Builds of the compiler for other systems, which stay in build-cross between runs."""

import fcntl
import functools
import os

from harness import ROOT
from tiny_models import call


@functools.cache
def cross_build(system, *targets):
    """The build's folder. The workers of one run take turns."""
    folder = ROOT / "build-cross"
    folder.mkdir(exist_ok=True)
    env = {name: value for name, value in os.environ.items() if name not in ("CC", "CFLAGS")}
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        call(ROOT / "scripts/cross", system, "-DINGOT_WERROR=ON", env=env)
        if targets:
            call("cmake", "--build", folder / system, "--target", *targets, env=env)
    return folder / system
