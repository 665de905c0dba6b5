"""Runs cases through `ingot run`, many in one model, and shrinks those that differ."""

import os
import re
import tempfile
from dataclasses import dataclass
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np

from harness import assert_matches, ingot, input_options
from random_graphs.case import shrink
from toolchains import LEAN_INTRINSICS

PLANS = ("default", "no-reuse", "threads", "tight")
STRICT = "-Wall -Wextra -Werror"
SANITIZE = "-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"


@dataclass
class Setting:
    target: str
    plan: str = "default"
    compiler: str = "gcc -O1"  # a microcontroller or AArch64 target takes only its flags

    def environment(self):
        compiler, _, flags = self.compiler.partition(" ")
        names = ("CFLAGS", "CROSS_CFLAGS", "FIRMWARE_CFLAGS", "WASM_CFLAGS")
        flags = dict.fromkeys(names, f"{flags} {STRICT}")
        # The setting's -O comes last, so that it holds in the sanitized run too.
        flags["CFLAGS"] = f"{os.environ.get('CFLAGS', '')} {flags['CFLAGS']} {LEAN_INTRINSICS}"
        return {"CC": compiler, "INGOT_CACHE": "off", **flags}

    def options(self, model):
        target = ["--target", self.target]
        if self.plan == "tight":
            message = ingot("inspect", model, *target, "--ram", 1, status=None).stderr
            least = re.search(r"can be met is --ram (\d+)", message)
            return [*target, "--ram", least[1] if least else "1"]
        plans = {"default": [], "no-reuse": ["--no-memory-reuse"], "threads": ["--threads", "2"]}
        plans["runtime"] = ["--weights", "runtime"]
        return target + plans[self.plan]

    def run(self, case, folder):
        model = case.write(case, folder)
        words = [*input_options([x.data for x in case.inputs()], folder), *self.options(model)]
        return ingot("run", model, *words, "-o", folder, status=None, env=self.environment())


def differences(case, setting):
    """What is wrong, by output. If the case does not run at all, the key is None."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        done = setting.run(case, folder)
        if done.returncode:
            return {None: f"exit {done.returncode}: {done.stderr}"}
        found = {}
        for index, y in enumerate(case.outputs):
            got = np.load(folder / f"output_{index}.npy")
            try:
                assert_matches(got, y.data, label=f"output {index} is {got.dtype}{got.shape}")
            except AssertionError as error:
                found[y] = str(error)
        return found


def failures(cases, setting, differences=differences):
    """The cases that fail, by name. Those that fail only in each other's company stay together."""
    whole = reduce(add, cases.values())
    wrong = differences(whole, setting)
    if not wrong or len(cases) == 1:
        return dict(cases) if wrong else {}
    names = list(cases)
    groups = [[name] for name in names if wrong.keys() & cases[name].outputs]
    found = {}
    for group in groups or (names[: len(names) // 2], names[len(names) // 2 :]):
        found |= failures({name: cases[name] for name in group}, setting, differences)
    return found or {f"{names[0]}-and-others": whole}


def save_shrunk(case, setting, folder):
    """Writes the smallest failing part of a case, and says what is wrong and how to see it."""
    small = shrink(case, lambda part: differences(part, setting))
    options = " ".join(setting.options(small.save(folder)))
    steps = ", ".join(step.operator for step in small.steps)
    fault = next(iter(differences(small, setting).values()), "it does not fail every time")
    return f"ingot verify {folder} {options}  # {setting.compiler}: {steps}\n{fault.strip()[:900]}"
