"""Runs a printed script for `ingot run`: serve.py SCRIPT RUNS.

Standard input holds all runs of the first input, then those of the next. Standard output gets the
outputs likewise, and then the microseconds of the last run and of each of its layers, as doubles.
Last come three int32s: the length of a complaint about the inputs, or 0, its run and its layer.
Such a complaint takes the place of the outputs.
"""

import inspect
import os
import runpy
import sys
import time
import traceback
from bisect import bisect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ingot_script
import numpy as np
from ingot_script import RangeError, ScriptError, Tensor


def read_inputs(function: Any, runs: int) -> Iterator[Any]:
    for parameter in inspect.signature(function).parameters.values():
        declared = parameter.annotation
        tensor = declared if isinstance(declared, Tensor) else Tensor((), declared)
        dtype = ingot_script._stored(tensor.dtype)
        data = sys.stdin.buffer.read(runs * tensor.size * dtype.itemsize)
        yield np.frombuffer(data, dtype).reshape((runs, *tensor.shape))


def serve(path: Path, runs: int) -> bytes:
    members = runpy.run_path(str(path)).values()
    function = next(member for member in members if hasattr(member, "__wrapped__"))
    inputs, outputs, spent = list(read_inputs(function, runs)), [], 0.0
    for run in range(runs):
        for member in members:
            if isinstance(member, Tensor):
                member.clear()
        ingot_script.layer_seconds.clear()
        start = time.perf_counter()
        try:
            results = function(*(samples[run] for samples in inputs))
        except (RangeError, AssertionError) as error:
            return complaint(error, path, run)
        spent = time.perf_counter() - start
        outputs.append(results if isinstance(results, tuple) else (results,))
    seconds = [spent, *(ingot_script.layer_seconds.get(line, 0.0) for line in layer_lines(path))]
    arrays = [array for output in zip(*outputs, strict=True) for array in output]
    arrays += [np.array(seconds) * 1e6, np.zeros(3, np.int32)]
    return b"".join(array.tobytes() for array in arrays)


def layer_lines(path: Path) -> list[int]:
    lines = enumerate(path.read_bytes().splitlines(), 1)
    return [number for number, line in lines if line.lstrip().startswith(b"with layer(")]


def frames_of(error: Exception, path: Path) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if frame.filename == str(path)]


def complaint(error: Exception, path: Path, run: int) -> bytes:
    text = str(error).encode(errors="backslashreplace") + b"\0"
    layer = bisect(layer_lines(path), frames_of(error, path)[-1].lineno or 0) - 1
    return text + np.array([len(text), run, layer], np.int32).tobytes()


def explanation(error: Exception, path: Path) -> str:
    """The line is quoted because the script that ran is not the user's own file."""
    return str(error) + "".join(f"\nin: {frame.line}" for frame in frames_of(error, path)[-1:])


if __name__ == "__main__":
    script = Path(sys.argv[1])
    # What an external function prints must stay out of the results.
    with os.fdopen(os.dup(1), "wb") as results:
        os.dup2(2, 1)
        try:
            results.write(serve(script, int(sys.argv[2])))
        except ScriptError as error:
            sys.exit(explanation(error, script))
