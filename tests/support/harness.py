"""Drives the `ingot` command as a user would, and compares its results with an oracle's."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
INGOT = Path(os.environ.get("INGOT", ROOT / "build" / "ingot")).resolve()
SHARED = ROOT.parent / "shared"
DIGITS = ROOT / "examples" / "digits"
HOST_TARGETS = ("native", "c")
# The sanitized run repeats the suite several times slower, so sweeps take a sample there.
SAMPLED = os.environ.get("INGOT_TEST_SAMPLE") == "1"

# The one table of tolerances, as (absolute, relative). Integers must always be equal.
TOLERANCES = {
    "float": (1e-5, 1e-4),
    "onnx-suite": (1e-7, 1e-3),  # what ONNX's own test runner allows
}


def ingot(*words, status=0, env=None, cwd=None):
    """Run the command and require this exit status; None accepts any. `env` adds variables."""
    done = subprocess.run(
        [INGOT, *map(str, words)],
        capture_output=True,
        text=True,
        errors="replace",
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        cwd=cwd,
        timeout=600,
        check=False,
    )
    assert status in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
    return done


def report_of(*words, **keywords):
    """The JSON report of a command, as in report_of("inspect", model)."""
    return json.loads(ingot(*words, "--json", **keywords).stdout)


def refusal(model, *options, status=3):
    """The message with which `compile` refuses a model, having written nothing."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        done = ingot("compile", model, "-o", out, *options, status=status)
        assert not out.exists()
        assert done.stdout == ""
        return done.stderr


@dataclass
class Result:
    outputs: list
    report: dict
    tensors: dict  # by the model's own names; empty without dump_tensors


def input_options(inputs, folder):
    """`-i` options for a list, or a dict by name, of arrays or of .npy and .pb paths."""
    named = inputs.items() if isinstance(inputs, dict) else ((None, value) for value in inputs)
    words = []
    for index, (name, value) in enumerate(named):
        path = value
        if not isinstance(value, (str, Path)):
            path = Path(folder, f"input_{index}.npy")
            np.save(path, value)
        words += ["-i", path if name is None else f"{name}={path}"]
    return words


def run_model(model, inputs, *options, dump_tensors=False):
    """Compile, build and run a model file. bfloat16 results come back as uint16."""
    with tempfile.TemporaryDirectory() as folder:
        out, dumped = Path(folder, "out"), Path(folder, "tensors")
        if dump_tensors:
            options = (*options, "--dump-tensors", dumped)
        report = report_of("run", model, *input_options(inputs, folder), "-o", out, *options)
        outputs = [np.load(out / f"output_{i}.npy") for i in range(len(report["outputs"]))]
        index = json.loads((dumped / "index.json").read_text()) if dump_tensors else {}
        return Result(outputs, report, {name: np.load(dumped / index[name]) for name in index})


def assert_matches(got, want, tolerance="float", atol=None, label=""):
    """Same type, shape and values. `atol` is for a case that states its own tolerance."""
    want = np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape), label
    if want.dtype.kind == "f":
        absolute, relative = TOLERANCES[tolerance]
        absolute = absolute if atol is None else atol
        np.testing.assert_allclose(got, want, rtol=relative, atol=absolute, err_msg=label)
    elif atol:
        assert np.abs(got.astype(np.int64) - want.astype(np.int64)).max() <= atol, label
    else:
        np.testing.assert_array_equal(got, want, err_msg=label)


def assert_all_match(got, want, tolerance="float"):
    for index, (result, answer) in enumerate(zip(got, want, strict=True)):
        assert_matches(result, answer, tolerance, label=f"output {index}")


def numbered(folder, stem, suffix="npy"):
    """STEM_0.npy, STEM_1.npy, ... in order."""
    return sorted(Path(folder).glob(f"{stem}_*.{suffix}"), key=lambda p: int(p.stem.split("_")[-1]))


def case_model(case):
    suffixes = (".onnx", ".tflite", ".relay")
    return next(path for path in Path(case).glob("model.*") if path.suffix in suffixes)


def check_case(case, *options, dump_tensors=False):
    """Run a case folder and compare with its stored answers."""
    inputs = numbered(case, "input")
    result = run_model(case_model(case), inputs, *options, dump_tensors=dump_tensors)
    tolerance = Path(case, "tolerance.json")
    stated = json.loads(tolerance.read_text())["atol"] if tolerance.exists() else None
    for i, (got, answer) in enumerate(zip(result.outputs, numbered(case, "output"), strict=True)):
        atol = stated[i] if isinstance(stated, list) else stated
        assert_matches(got, np.load(answer), atol=atol, label=answer.name)
    return result


def shared_path(relative):
    """A path under ../shared. Without that folder the test is skipped, except in CI."""
    if not SHARED.is_dir():
        assert os.environ.get("CI") != "true", f"CI needs the public cases in {SHARED}"
        pytest.skip("the public cases in ../shared are absent")
    return SHARED / relative


def shared_cases(group):
    """Parameters for each case of a group, as "cases/tflite/kws". Pass one to shared_path."""
    models = sorted((SHARED / "cases" / group).glob("*/model.*"))
    folders = dict.fromkeys(str(model.parent.relative_to(SHARED)) for model in models)
    return list(folders) or [f"cases/{group}"]


def sample(items, step):
    """All of a sweep, or every `step`th item in the sanitized run of `make test`."""
    return list(items)[:: step if SAMPLED else 1]
