"""Builds code from `--weights runtime`, and calls it with weights as a program would."""

import ctypes
import difflib
import json
import subprocess
from pathlib import Path

import numpy as np

from harness import ingot

WRONG_WEIGHTS = 18


def aligned(contents, shift=0):
    """A copy of some bytes, `shift` bytes after a multiple of 64."""
    room = np.zeros(len(contents) + 128, np.uint8)
    start = -room.ctypes.data % 64 + shift
    copy = room[start : start + len(contents)]
    copy[:] = np.frombuffer(contents, np.uint8)
    return copy


def pointer(value):
    return ctypes.c_void_p(value.ctypes.data) if isinstance(value, np.ndarray) else value


class Compilation:
    """The files of one model, under the name `net` unless the options give another."""

    def __init__(self, model, folder, *options):
        self.folder = Path(folder)
        ingot("compile", model, "-o", folder, "--weights", "runtime", "--name", "net", *options)
        self.report = json.loads(next(self.folder.glob("*.json")).read_text())
        self.name = self.report["name"]
        self.source = (self.folder / f"{self.name}.c").read_text()
        self.header = (self.folder / f"{self.name}.h").read_text()
        self.weights = (self.folder / self.report["runtime_weights"]["file"]).read_bytes()
        self.fingerprint = self.report["runtime_weights"]["fingerprint"]


def assert_one_code(compilations):
    """They have the same source and header, byte for byte, and each has weights of its own."""
    first, *others = compilations
    for other in others:
        before, after = (
            each.source.splitlines() + each.header.splitlines() for each in (first, other)
        )
        changes = "\n".join(list(difflib.unified_diff(before, after, n=0, lineterm=""))[:40])
        assert not changes, f"{first.report['target']}:\n{changes}"
        assert other.weights != first.weights


class Program:
    """A compilation's code in this process."""

    def __init__(self, compilation, optimization="-O1"):
        self.report, self.name = compilation.report, compilation.name
        path = compilation.folder / "code.so"
        source = compilation.folder / f"{self.name}.c"
        flags = [optimization, "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror"]
        flags += self.report["cflags"]
        subprocess.run(["cc", *flags, source, "-o", path, *self.report["ldflags"]], check=True)
        self.library = ctypes.CDLL(str(path))
        self.arena = aligned(b"\xa5" * self.report["arena_bytes"])
        self.state = aligned(b"\xa5" * self.report["state_bytes"])
        self.memory = [self.arena, self.state] if self.state.size else [self.arena]
        if self.state.size:
            self.call("reset", self.state)

    def call(self, function, *arguments):
        return self.library[f"{self.name}_{function}"](*map(pointer, arguments))

    def check(self, weights, size=None):
        """The status of NAME_check_weights, and its pointer."""
        checked = ctypes.c_void_p(1)
        size = ctypes.c_size_t(len(weights) if size is None else size)
        return self.call("check_weights", weights, size, ctypes.byref(checked)), checked

    def attempt(self, weights, inputs, entry=None):
        """A run's status and outputs. `entry` is one of the report's."""
        ports = entry or self.report
        outputs = [np.zeros(port["shape"], port["dtype"]) for port in ports["outputs"]]
        function = entry["function"].removeprefix(f"{self.name}_") if entry else "run"
        inputs = [np.ascontiguousarray(value) for value in inputs]
        return self.call(function, *self.memory, weights, *inputs, *outputs), outputs

    def run(self, weights, inputs, entry=None):
        status, outputs = self.attempt(weights, inputs, entry)
        assert status == 0
        return outputs

    def failure(self):
        function = self.library[f"{self.name}_failure"]
        function.restype = ctypes.c_char_p
        return function(pointer(self.arena)).decode()

    def meaning(self, weights, port):
        """The scale and the zero point of a port, such as "input_0"."""
        scale = self.library[f"{self.name}_{port}_scale"]
        scale.restype = ctypes.c_float
        return scale(pointer(weights)), self.call(f"{port}_zero_point", weights)

    def run_in_reals(self, weights, reals):
        """For one input and one output, which may both be int8."""
        if self.report["inputs"][0]["dtype"] != "int8":
            return self.run(weights, [reals])[0]
        scale, zero = self.meaning(weights, "input_0")
        (result,) = self.run(weights, [np.int8(np.clip(np.round(reals / scale) + zero, -128, 127))])
        scale, zero = self.meaning(weights, "output_0")
        return (np.float32(result) - zero) * scale
