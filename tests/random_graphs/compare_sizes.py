"""Runs cases whose sizes vary through one build, in fenced memory, and shrinks failures."""

import shlex
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from harness import assert_matches
from random_graphs.case import shrink
from random_graphs.varying_graph import RUNS, axis_names, bounds_of, in_run, model_of
from varying import Build, RunError

# Each run starts by filling the arena with junk, and bounds that multiply can make it gigabytes.
QUICKLY_FILLED = 16 << 20


def arrays(values, run):
    """A graph that has no answer in this run repeats its first."""
    return [in_run(x, run if run in x.graph.answered else 0).data for x in values]


def compare_run(build, case, run, found):
    answers = arrays(case.outputs, run)
    got = build(*arrays(case.inputs(), run), shapes=[y.shape for y in answers])
    for index, y in enumerate(case.outputs):
        try:
            assert_matches(got[index], answers[index], label=f"run {run}, output {index}")
        except AssertionError as error:
            found[y] = str(error)


def try_unanswered(build, case):
    """Sizes that the oracle refuses may give a status or a result, but must stay in bounds."""
    inputs = case.inputs()
    for graph in dict.fromkeys(x.graph for x in inputs):
        for run in sorted(set(range(RUNS)) - graph.answered):
            chosen = [(in_run(x, run) or x) if x.graph is graph else x for x in inputs]
            with suppress(RunError):
                build(*(x.data for x in chosen))


def options_for(case, setting, model):
    return [*bounds_of(model_of(case, axis_names)), *setting.options(model)]


def differences(case, setting):
    """What is wrong, by output. If the case does not run at all, the key is None."""
    found = {}
    if not case.outputs:
        return found
    with tempfile.TemporaryDirectory() as name:
        model = case.write(case, Path(name))
        try:
            with Build(
                model, *options_for(case, setting, model), compiler=setting.compiler
            ) as build:
                for run in range(RUNS):
                    compare_run(build, case, run, found)
                if build.report["arena_bytes"] < QUICKLY_FILLED:
                    try_unanswered(build, case)
        except (AssertionError, RunError, TypeError) as error:
            return {None: str(error)}
    return found


def is_refusal(found):
    """A part of a case may be refused rightly: a shape that it no longer computes has no bound."""
    return "nothing in the model bounds" in found.get(None, "")


def save_shrunk(case, setting, folder):
    """Writes the smallest failing part of a case, and says what is wrong and how to see it."""
    was_refused = is_refusal(differences(case, setting))

    def fails_alike(part):
        found = differences(part, setting)
        return found and is_refusal(found) == was_refused

    small = shrink(case, fails_alike)
    for run in range(RUNS):
        (folder / f"run_{run}").mkdir(parents=True, exist_ok=True)
        for stem, values in (("input", small.inputs()), ("output", small.outputs)):
            for index, data in enumerate(arrays(values, run)):
                np.save(folder / f"run_{run}" / f"{stem}_{index}.npy", data)
    small.write(small, folder)
    (folder / "options.txt").write_text(shlex.join(bounds_of(model_of(small, axis_names))))
    options = " ".join(setting.options(folder / "model.onnx"))
    steps = ", ".join(step.operator for step in small.steps)
    fault = next(iter(differences(small, setting).values()), "it does not fail every time")
    return f"ingot verify {folder} {options}  # {setting.compiler}: {steps}\n{fault.strip()[:900]}"
