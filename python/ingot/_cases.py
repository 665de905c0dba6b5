"""Checks a user's own model, on any target, against its framework's runtime."""

import json
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _oracles
from ._builds import with_data_bounds
from ._carrying import answers_in_sequence, at_last
from ._errors import Error, ModelError, RunError, UsageError
from ._library import FilePath, Handle, Report, c_text
from ._ports import Array, Port, arrangement, conform, ports_of
from ._request import (
    Data,
    Request,
    Source,
    named_data,
    option_text,
    option_values,
    set_options,
    settled,
    with_inputs,
)
from ._sizes import OpenSizes, Spans


def verify(case: FilePath, /, **options: Any) -> Report:
    """Runs a case, and raises a RunError that names the first wrong layer if it differs."""
    handle = Handle()
    set_options(handle, options)
    handle.call("verify", c_text(case))
    return handle.report()


def check(
    model: Source, inputs: Data = (), /, *, atol: float | None = None, **options: Any
) -> Report:
    """Makes a case from an ONNX or TFLite model, and verifies it with these options."""
    with tempfile.TemporaryDirectory() as folder:
        case = Path(folder, "case")
        make_case(model, case, inputs, atol=atol, **case_options(options))
        try:
            return verify(case, **options)
        except Error as error:
            raise _about(model, case, error) from None


def case_options(options: dict[str, Any]) -> dict[str, Any]:
    """Those for making a case. It removes the ones that the case then holds."""
    held = {name: options.pop(name, None) for name in ("dim", "shape", "state", "last", "then")}
    return {**held, "entry": options.get("entry")}


def _about(model: Source, case: Path, error: Error) -> Error:
    """The same error, without the name of a folder that is about to go."""
    source = settled(model)
    message = str(error)
    for copy in case.glob("model.*"):
        message = message.replace(str(copy), source if isinstance(source, str) else "model")
    return type(error)(message)


def make_case(
    model: Source,
    folder: FilePath,
    inputs: Data = (),
    *,
    atol: float | None = None,
    dim: Any = None,
    shape: Any = None,
    state: Any = None,
    last: Any = None,
    entry: str | None = None,
    then: Sequence[Data] | None = None,
) -> None:
    """Writes a new folder for `verify`, with answers from ONNX Runtime or TensorFlow Lite.

    Without inputs it makes some up, and `dim` or `shape` must fix any open size. `atol` replaces
    the absolute tolerance of the outputs. A case for one `entry` needs that option in `verify` too.
    `then` has the inputs of further runs, each of which starts from the state that the last left.
    """
    folder = Path(folder)
    if folder.exists() and any(folder.iterdir()):
        raise UsageError(f"{folder}: error: it is not empty\n  help: name a new folder")
    held = {"dim": dim, "shape": shape, "state": state, "last": last}
    request = Request(settled(model), {"target": "c", "entry": entry, **held})
    report, runs, bounds = _runs(request, [inputs, *(then or ())])
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".ingot-") as beside:
        draft = Path(beside, "case")
        draft.mkdir()
        for at, answers in enumerate(_answers(request, draft, report, runs)):
            _write_run(draft / f"run_{at}" if len(runs) > 1 else draft, runs[at], answers)
        _write_options(draft, [*held.items(), ("dim", bounds)])
        if atol is not None:
            (draft / "tolerance.json").write_text(json.dumps({"atol": atol}) + "\n")
        draft.rename(folder)


def _texts(option: str, value: Any) -> list[str]:
    uses = () if value is None else option_values(option, value)
    return [option_text(option, name, item) for name, item in uses]


def _write_options(folder: Path, options: list[tuple[str, Any]]) -> None:
    """Only if the data of the case does not say it all."""
    words = [(f"--{option}", text) for option, value in options for text in _texts(option, value)]
    if any(flag in ("--state", "--last") or ".." in text for flag, text in words):
        lines = "".join(f"{shlex.join(pair)}\n" for pair in words)
        (folder / "options.txt").write_text(lines, encoding="utf-8")


def _made_up(port: Port, random: np.random.Generator) -> Array:
    """Wide integers are mostly indices, lengths or masks, and 1 suits all of those."""
    if port.dtype.kind == "f":
        return np.asarray(random.random(port.shape), port.dtype)
    if port.dtype.kind == "b":
        return np.asarray(random.random(port.shape) < 0.5)
    if port.dtype.itemsize == 1 or port.scale is not None:
        limits = np.iinfo(port.dtype)
        return random.integers(limits.min, limits.max, port.shape, port.dtype, endpoint=True)
    return np.ones(port.shape, port.dtype)


def _runs(request: Request, given: list[Data]) -> tuple[Report, list[list[Array]], Spans]:
    """Each run's inputs, and bounds for the sizes that they decide. Ingot runs them first, so that
    it is the one to refuse a bad model."""
    if len(given) == 1 and not named_data(given[0]):
        given = _made_up_runs(request)

    def attempt(bounds: Spans) -> Handle:
        handle = request.open(given[0])
        for inputs in given[1:]:
            handle.set_switch("then")
            with_inputs(handle, inputs)
        set_options(handle, {"dim": bounds})
        handle.call("run")
        return handle

    handle, bounds = with_data_bounds(attempt)
    report = handle.report()
    ports = ports_of(report["inputs"])
    return report, [_arranged(ports, inputs) for inputs in given], bounds


def _made_up_runs(request: Request) -> list[Data]:
    """As large as the bounds allow. A state only shows in the runs after the first."""

    def attempt(bounds: Spans) -> Handle:
        handle = request.open()
        set_options(handle, {"dim": bounds})
        handle.call("compile")
        return handle

    report, random = with_data_bounds(attempt)[0].report(), np.random.default_rng(0)
    if "state_capacity" in report:
        raise UsageError(
            "error: inputs that fit a cache cannot be made up\n"
            "  help: give them with -i, and those of each further run after --then"
        )
    count = 3 if request.options["state"] else 1
    ports = ports_of(report["inputs"])
    return [tuple(_made_up(port, random) for port in ports) for _ in range(count)]


def _arranged(ports: Sequence[Port], inputs: Data) -> list[Array]:
    given = named_data(inputs)
    names = [name for name, _ in given if name is not None]  # all have one, or none
    pairs = zip(ports, arrangement(ports, len(given) - len(names), names), strict=True)
    return [conform(port, given[at][1], quantizes=False) for port, at in pairs]


def _head(source: str | bytes) -> bytes:
    if isinstance(source, bytes):
        return source[:8]
    with Path(source).open("rb") as file:
        return file.read(8)


def _answers(
    request: Request, folder: Path, report: Report, runs: list[list[Array]]
) -> list[_oracles.Answers]:
    """Puts the model in the folder too."""
    source = request.source
    if isinstance(source, str) and source.lower().endswith((".relay", ".py")):
        raise ModelError(f"{source}: error: only ONNX and TFLite models have a runtime to ask")
    declared = OpenSizes(request.open()).declared[None]
    is_tflite = _head(source)[4:] == b"TFL3"
    try:
        if is_tflite:
            path = folder / "model.tflite"
            path.write_bytes(source if isinstance(source, bytes) else Path(source).read_bytes())
            names, outputs = [each.alias or each.name for each in declared], report["outputs"]
            oracle = _oracles.tflite_oracle(
                path, request.options["entry"], names, ports_of(outputs)
            )
        else:
            model = _oracles.copy_onnx(source, folder / "model.onnx")
            names = [each.name for each in declared]
            oracle = _oracles.onnx_oracle(model, names, ports_of(report["outputs"]))
        pairs = _texts("state", request.options["state"])
        lasts = _texts("last", request.options["last"])
        return [at_last(each, lasts) for each in answers_in_sequence(oracle, declared, pairs, runs)]
    except Error:
        raise
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base
        runtime = "TensorFlow Lite" if is_tflite else "ONNX Runtime"
        raise RunError(f"error: {runtime} cannot run the model: {error}") from error


def _write_run(folder: Path, inputs: list[Array], answers: _oracles.Answers) -> None:
    (folder / "tensors").mkdir(parents=True)
    for stem, arrays in (("input", inputs), ("output", answers.outputs)):
        for position, array in enumerate(arrays):
            np.save(folder / f"{stem}_{position}.npy", array)
    index = {name: f"{position}.npy" for position, name in enumerate(answers.layers)}
    for name, array in answers.layers.items():
        np.save(folder / "tensors" / index[name], array)
    (folder / "tensors/index.json").write_text(json.dumps(index, indent=2) + "\n")
