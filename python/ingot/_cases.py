"""Checks a user's own model, on any target, against its framework's runtime."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from . import _oracles
from ._errors import Error, ModelError, RunError, UsageError
from ._library import FilePath, Handle, Report, c_text
from ._ports import Array, Port, arrangement, conform, ports_of
from ._request import Data, Request, Source, named_data, set_options, settled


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
    """Those for making a case. It removes the sizes, since the data of the case then fixes them."""
    sizes = {name: options.pop(name, None) for name in ("dim", "shape")}
    return {**sizes, "entry": options.get("entry")}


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
    entry: str | None = None,
) -> None:
    """Writes a new folder for `verify`, with answers from ONNX Runtime or TensorFlow Lite.

    Without inputs it makes some up, and `dim` or `shape` must fix any open size. `atol` replaces
    the absolute tolerance of the outputs. A case for one `entry` needs that option in `verify` too.
    """
    folder = Path(folder)
    if folder.exists() and any(folder.iterdir()):
        raise UsageError(f"{folder}: error: it is not empty\n  help: name a new folder")
    request = Request(settled(model), {"target": "c", "dim": dim, "shape": shape, "entry": entry})
    report, arrays = _inputs(request, inputs)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".ingot-") as beside:
        draft = Path(beside, "case")
        (draft / "tensors").mkdir(parents=True)
        _write(draft, arrays, _answers(request.source, entry, draft, report, arrays), atol)
        draft.rename(folder)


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


def _inputs(request: Request, inputs: Data) -> tuple[Report, list[Array]]:
    given = named_data(inputs)
    # Only a run lets the data fix open sizes. Either way, Ingot refuses a bad model first.
    handle = request.open(inputs)
    handle.call("run" if given else "compile")
    report = handle.report()
    ports = ports_of(report["inputs"])
    if not given:
        random = np.random.default_rng(0)
        return report, [_made_up(port, random) for port in ports]
    names = [name for name, _ in given if name is not None]  # all have one, or none
    pairs = zip(ports, arrangement(ports, len(given) - len(names), names), strict=True)
    return report, [conform(port, given[at][1], quantizes=False) for port, at in pairs]


def _head(source: str | bytes) -> bytes:
    if isinstance(source, bytes):
        return source[:8]
    with Path(source).open("rb") as file:
        return file.read(8)


def _answers(
    source: str | bytes, entry: str | None, folder: Path, report: Report, inputs: list[Array]
) -> _oracles.Answers:
    """Puts the model in the folder too."""
    if isinstance(source, str) and source.lower().endswith((".relay", ".py")):
        raise ModelError(f"{source}: error: only ONNX and TFLite models have a runtime to ask")
    ports = ports_of(report["inputs"])
    is_tflite = _head(source)[4:] == b"TFL3"
    try:
        if is_tflite:
            path = folder / "model.tflite"
            path.write_bytes(source if isinstance(source, bytes) else Path(source).read_bytes())
            if entry is None:
                return _oracles.tflite_answers(path, inputs)
            return _oracles.signature_answers(
                path, entry, ports, inputs, ports_of(report["outputs"])
            )
        model = _oracles.copy_onnx(source, folder / "model.onnx")
        return _oracles.onnx_answers(model, [port.name for port in ports], inputs)
    except Error:
        raise
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base
        runtime = "TensorFlow Lite" if is_tflite else "ONNX Runtime"
        raise RunError(f"error: {runtime} cannot run the model: {error}") from error


def _write(
    folder: Path, inputs: list[Array], answers: _oracles.Answers, atol: float | None
) -> None:
    for stem, arrays in (("input", inputs), ("output", answers.outputs)):
        for position, array in enumerate(arrays):
            np.save(folder / f"{stem}_{position}.npy", array)
    index = {name: f"{position}.npy" for position, name in enumerate(answers.layers)}
    for name, array in answers.layers.items():
        np.save(folder / "tensors" / index[name], array)
    (folder / "tensors/index.json").write_text(json.dumps(index, indent=2) + "\n")
    if atol is not None:
        (folder / "tolerance.json").write_text(json.dumps({"atol": atol}) + "\n")
