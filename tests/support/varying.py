"""Builds a model once, and runs it at many sizes through the generated API.

The code runs in a process of its own, in junk-filled memory with fences, so $CFLAGS may name a
sanitizer. The target must be one that this processor runs, or wasm.
"""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from harness import ROOT, assert_all_match, report_of
from toolchains import LEAN_INTRINSICS, STRICT

BAD_INDEX, BAD_SHAPE, STATE_FULL = 16, 19, 20
RUN, RESET = 0, 1
WASM_COMPILER = "clang --target=wasm32-wasi -O2 -Wl,--stack-first,-z,stack-size=1048576"
IN_NODE = ["node", "--input-type=module", "-e", (ROOT / "runtime/wasm/run.js").read_text()]


class RunError(Exception):
    """NAME_run returned a status. The message is NAME_failure's."""

    def __init__(self, status, text):
        super().__init__(text)
        self.status = status


def junk(count):
    return b"\xff" * count


def port_bytes(port, shape):
    return int(np.prod(shape)) * np.dtype(port["dtype"].replace("bfloat", "uint")).itemsize


class Build:
    """Use it in a `with`. `state` holds the state's bytes between runs."""

    def __init__(self, model, *options, compiler=None):
        self.folder = tempfile.TemporaryDirectory()
        out = Path(self.folder.name)
        self.report = report_of("compile", model, "-o", out, "--name", "net", *options)
        self.state = [junk(self.report["state_bytes"])] * bool(self.report["state_bytes"])
        self.takes_shapes = self.report.get("variable_shapes", False)
        self.is_wasm = self.report["target"] == "wasm"
        usual = f"cc -O1 {os.environ.get('CFLAGS', '')}"
        self.build(out, WASM_COMPILER if self.is_wasm else compiler or usual)
        program = [*IN_NODE * self.is_wasm, out / "net"]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(program, stdin=pipe, stdout=pipe, stderr=pipe)
        self.reset()

    def build(self, out, compiler):
        ports = len(self.report["inputs"]) + len(self.report["outputs"])
        self.count = 1 + len(self.state) + self.takes_shapes + ports
        macros = {
            "ARGUMENTS": self.count,
            "RUN": f"net_run({','.join(f'at[{i}]' for i in range(self.count))})",
            "RESET": "net_reset(at[1])" if self.state else "(void)0",
        }
        lines = [f"#define {name} {value}\n" for name, value in macros.items()]
        (out / "varying-model.h").write_text("".join(['#include "net.h"\n', *lines]))
        words = [
            *shlex.split(f"{compiler} {STRICT} {LEAN_INTRINSICS}"),
            *self.report["cflags"],
            *("-I.", "net.c", ROOT / "tests/programs/varying.c", "-o", "net"),
            *self.report["ldflags"],
        ]
        done = subprocess.run(words, cwd=out, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr[:3000]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()
        self.folder.cleanup()

    def receive(self, count):
        data = self.process.stdout.read(count)
        assert len(data) == count, self.process.stderr.read().decode(errors="replace")[:3000]
        return data

    def request(self, command, blocks):
        self.process.stdin.write(np.int64(command).tobytes())
        size = np.uint32 if self.is_wasm else np.uintp
        for block in blocks:
            self.process.stdin.write(size(len(block)).tobytes() + block)
        self.process.stdin.flush()
        status, length = np.frombuffer(self.receive(16), np.int64).tolist()
        text = self.receive(length).decode()
        return status, text, [self.receive(len(block)) for block in blocks]

    def reset(self):
        blocks = self.state + [b""] * (self.count - 1 - len(self.state))
        self.state = self.request(RESET, blocks)[2][: len(self.state)]

    def __call__(self, *inputs, shapes=None):
        """With `shapes`, each output gets only the memory that its shape there needs."""
        ports = self.report["outputs"]
        inputs = [np.asarray(x) for x in inputs]
        given = [size for x in inputs for size in x.shape]
        sizes = np.int32(given + [size for port in ports for size in port["shape"]])
        rooms = zip(ports, shapes or [port["shape"] for port in ports], strict=True)
        blocks = [*self.state, *[sizes.tobytes()] * self.takes_shapes]
        blocks += [x.tobytes() for x in inputs] + [junk(port_bytes(*room)) for room in rooms]
        status, text, blocks = self.request(RUN, blocks)
        self.state = blocks[: len(self.state)]
        if status:
            raise RunError(status, text)
        if self.takes_shapes:
            sizes = np.frombuffer(blocks[len(self.state)], np.int32)
        found = iter(sizes[len(given) :].tolist())
        return [
            np.ndarray([next(found) for _ in port["shape"]], port["dtype"], block)
            for port, block in zip(ports, blocks[-len(ports) :], strict=True)
        ]

    def check(self, inputs, answers):
        """Require these answers, from outputs that have no room to spare."""
        assert_all_match(self(*inputs, shapes=[np.shape(y) for y in answers]), answers)

    def kernels(self):
        return [layer["kernel"] for layer in self.report["layers"]]


def check_sizes(model, runs, *options):
    """Require ONNX Runtime's answer to each list of inputs from one build, and give its report."""
    from onnx_models import oracle  # TFLite's tests have no use for ONNX Runtime

    with Build(model, *options) as build:
        for inputs in runs:
            build.check(inputs, oracle(model, inputs))
        return build.report
