"""Puts one index of a graph out of range. The oracle stops there, and so must the compiled code."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from random_graphs.case import Case, NoAnswerError, Value

BY_AXIS = ("Gather", "GatherElements", "ScatterElements", "GATHER")
BY_ROW = ("GatherND", "ScatterND")


def bad_index(step, random):
    """Just past either end, or far past it, where a narrower integer would wrap into range."""
    size = step.operands[0].shape[step.options.get("axis", 0)]
    limits = np.iinfo(step.operands[1].data.dtype)
    below = -1 if step.operator == "GATHER" else -size - 1
    return random.choice([size, below, limits.min, limits.max, 2 ** (limits.bits // 2 + 4)])


def spoiled(case, seed, graph):
    """The case with a bad index among its inputs, or None if it has no index.

    `graph` is the class that made it, and asks its oracle."""
    random = np.random.default_rng(seed)
    steps = [step for step in case.steps if step.operator in BY_AXIS + BY_ROW]
    steps = [s for s in steps if s.operands[1] in case.leaves() and s.results[0].data.size]
    if not steps:
        return None
    step = steps[random.integers(len(steps))]
    x, good, *rest = step.operands
    bad = Value(good.data.copy(), good.kind)
    bad.data.flat[random.integers(bad.data.size)] = bad_index(step, random)
    changed = replace(step, operands=[x, bad, *rest])
    try:
        graph(seed).repeat(changed)
    except NoAnswerError:
        steps = [changed if each is step else each for each in case.steps]
        return Case(case.write, steps, list(dict.fromkeys(case.outputs + step.results)))
    raise AssertionError(f"the oracle takes {bad.data} in {step.operator}")


def missed(case, setting):
    """What happened instead, if the run does not stop at an index."""
    with tempfile.TemporaryDirectory() as name:
        done = setting.run(case, Path(name))
    stopped = done.returncode == 3 and "error: an index is outside" in done.stderr
    return None if stopped else f"exit {done.returncode}: {done.stderr}"
