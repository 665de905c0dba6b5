"""Builds code from `--weights runtime`, and calls it with weights as a program would."""

import ctypes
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
