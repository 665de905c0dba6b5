"""Runs a printed script for `ingot run`: serve.py SCRIPT RUNS [shapes] [in-sequence].

Standard input holds the inputs of one run after another, and standard output gets the outputs. With
`shapes`, those of each run follow their sizes, as int32s. Then come the microseconds of the last
run and of each of its layers, as doubles, and the sizes that it learned, as int64s.
Last come three int32s: the length of a complaint about the inputs, or 0, its run, and its layer or
-1. Such a complaint takes the place of all else.
"""

import inspect
import math
import os
import re
import runpy
import sys
import time
import traceback
from bisect import bisect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ingot_script
import numpy as np
from ingot_script import RangeError, ScriptError, ShapeError, Tensor

LAYER, LEARNING = rb" *with layer\(", rb" *\w+ = learn_size\("


def read_array(dtype: Any, shape: Sequence[int]) -> Any:
    data = sys.stdin.buffer.read(math.prod(shape) * np.dtype(dtype).itemsize)
    return np.frombuffer(data, dtype).reshape(shape)


def read_inputs(function: Any, with_shapes: bool) -> list[Any]:
    types = [parameter.annotation for parameter in inspect.signature(function).parameters.values()]
    tensors = [kind if isinstance(kind, Tensor) else Tensor((), kind) for kind in types]
    shapes = [read_array(np.int32, [x.ndim]).tolist() if with_shapes else x.shape for x in tensors]
    return [
        read_array(ingot_script._stored(tensor.dtype), shape)
        for tensor, shape in zip(tensors, shapes, strict=True)
    ]


def serve(path: Path, runs: int, options: Sequence[str]) -> bytes:
    members = runpy.run_path(str(path)).values()
    function = next(member for member in members if hasattr(member, "__wrapped__"))
    arrays, spent = [], 0.0
    for run in range(runs):
        inputs = read_inputs(function, "shapes" in options)
        for member in members:
            if isinstance(member, Tensor) and "in-sequence" not in options:
                member.clear()
        ingot_script.layer_seconds.clear()
        ingot_script.learned_sizes.clear()
        start = time.perf_counter()
        try:
            results = function(*inputs)
        except (RangeError, ShapeError, AssertionError) as error:
            return complaint(error, path, run)
        spent = time.perf_counter() - start
        outputs = results if isinstance(results, tuple) else (results,)
        if "shapes" in options:
            arrays += [np.array(output.shape, np.int32) for output in outputs]
        arrays += outputs
    seconds = [ingot_script.layer_seconds.get(line, 0.0) for line in lines_with(LAYER, path)]
    sizes = [ingot_script.learned_sizes.get(line, 0) for line in lines_with(LEARNING, path)]
    arrays += [np.array([spent, *seconds]) * 1e6, np.array(sizes, np.int64), np.zeros(3, np.int32)]
    return b"".join(array.tobytes() for array in arrays)


def lines_with(pattern: bytes, path: Path) -> list[int]:
    lines = enumerate(path.read_bytes().splitlines(), 1)
    return [number for number, line in lines if re.match(pattern, line)]


def frames_of(error: Exception, path: Path) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if frame.filename == str(path)]


def complaint(error: Exception, path: Path, run: int) -> bytes:
    text = str(error).encode(errors="backslashreplace") + b"\0"
    layer = -1
    if not isinstance(error, ShapeError):
        layer += bisect(lines_with(LAYER, path), frames_of(error, path)[-1].lineno or 0)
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
            results.write(serve(script, int(sys.argv[2]), sys.argv[3:]))
        except ScriptError as error:
            sys.exit(explanation(error, script))
