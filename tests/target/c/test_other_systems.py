"""A model's default output, weights file included, on Windows, macOS and WebAssembly."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

from harness import ROOT, assert_matches, report_of
from onnx_models import floats, oracle, parse, saved
from tiny_models import STRICT, call, compiled

pytestmark = pytest.mark.slow

MINGW = ["x86_64-w64-mingw32-gcc"]
IN_NODE = """
const fs = require("fs");
const net = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync("net"))).exports;
const numbers = fs.readFileSync(0, "utf8").trim().split("\\n").map(Number);
const [arenaBytes, outputs] = process.argv.slice(1).map(Number);
const arena = net.memory.grow(Math.ceil(arenaBytes / 65536)) * 65536;
const floats = (address, count) => new Float32Array(net.memory.buffer, address, count);
floats(net.net_input_0(arena), numbers.length).set(numbers);
process.exitCode = net.net_run(arena, net.net_input_0(arena), net.net_output_0(arena));
console.log(floats(net.net_output_0(arena), outputs).join(" "));
"""


def zig(system):
    return [sys.executable, "-m", "ziglang", "cc", "-target", system]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Of 40 MB. Attention and GELU keep vectors on the stack, which each system aligns its way."""
    text = """large (float[1,2,50,64] x) => (float y) {
        turned = Transpose<perm=[0,1,3,2]>(x) scores = MatMul(x, turned)
        shares = Softmax(scores) mixed = MatMul(shares, x)
        first = MatMul(mixed, widen) gated = Gelu(first)
        second = MatMul(gated, square) y = MatMul(second, narrow)
    }"""
    shapes = {"widen": (64, 3200), "square": (3200, 3200), "narrow": (3200, 7)}
    weights = {name: floats(*shape) / np.float32(shape[0] ** 0.5) for name, shape in shapes.items()}
    return saved(parse(text, opset=20, **weights), tmp_path_factory.mktemp("large"))


def build(model, folder, compiler, target):
    report = compiled(model, folder, "net", "--target", target)
    assert "net.weights" in report["files"]
    call(*compiler, "-O2", *STRICT, *report["cflags"], "-c", "net.c", "-o", "net.o", cwd=folder)
    (folder / "text_floats-model.h").write_text('#include "net.h"\n')
    program = ("-I.", ROOT / "tests/programs/text_floats.c", "net.o", *report["ldflags"])
    call(*compiler, "-O2", *STRICT, *program, "-o", "net.exe", cwd=folder)


def check_run(model, folder, *command):
    x = floats(1, 2, 50, 64) / 3
    text = "".join(f"{value:.9g}\n" for value in x.flat)
    environment = {**os.environ, "WINEDEBUG": "-all", "WINEPREFIX": str(model.parent / "wine")}
    environment["WINEDLLOVERRIDES"] = "winemenubuilder.exe=d"  # or it writes to the home folder
    done = subprocess.run(
        command,
        cwd=folder,
        input=text,
        env=environment,
        text=True,
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    (want,) = oracle(model, [x])
    assert_matches(np.array(done.stdout.split(), np.float32).reshape(want.shape), want)


@pytest.mark.parametrize("target", ["c", "x86-avx2", "x86-avx512", "x86-64"])
@pytest.mark.parametrize("compiler", [MINGW, zig("x86_64-windows-gnu")], ids=["gcc", "clang"])
def test_it_runs_on_windows(model, compiler, target, tmp_path):
    if not any(each["name"] == target and each["runs"] for each in report_of("targets")["targets"]):
        pytest.skip("Wine has only this processor's instructions")
    build(model, tmp_path, compiler, target)
    check_run(model, tmp_path, "wine", "net.exe")


def test_an_unpatched_gcc_makes_no_aligned_moves(model, tmp_path):
    """Debian's makes none anyway, so its assembly is changed to what another would write."""
    flags = compiled(model, tmp_path, "net", "--target", "x86-avx512")["cflags"]
    code = call(*MINGW, "-O2", *flags, "-S", "net.c", "-o", "-", cwd=tmp_path)
    aligned, count = re.subn(
        r"\tvmov(?:u(p[sd])|dqu(32|64|))\t",
        lambda move: f"\tvmova{move[1]}\t" if move[1] else f"\tvmovdqa{move[2]}\t",
        code,
    )
    (tmp_path / "net.s").write_text(aligned)
    call(*MINGW, "-c", "net.s", cwd=tmp_path)
    assert count > 100
    assert not re.search("vmova|vmovdqa", call("objdump", "-d", "net.o", cwd=tmp_path))


def test_it_runs_as_web_assembly(model, tmp_path):
    report = compiled(model, tmp_path, "net", "--target", "c")
    exports = [f"-Wl,--export=net_{name}" for name in ("run", "input_0", "output_0")]
    words = (*zig("wasm32-wasi"), "-O2", *STRICT, *report["cflags"], "-mexec-model=reactor")
    call(*words, *exports, "net.c", "-o", "net", cwd=tmp_path)
    counts = report["arena_bytes"], np.prod(report["outputs"][0]["shape"])
    check_run(model, tmp_path, "node", "-e", IN_NODE, *map(str, counts))


@pytest.mark.parametrize(
    ("system", "target"),
    [
        ("aarch64-macos", "arm-neon"),
        ("aarch64-macos", "arm64"),
        ("x86_64-macos", "x86-64"),
        ("aarch64-windows-gnu", "arm64"),
        ("x86_64-macos", "c"),
        ("x86-windows-gnu", "c"),
    ],
)
def test_it_links_with_its_weights(model, system, target, tmp_path):
    build(model, tmp_path, zig(system), target)
    weights = (tmp_path / "net.weights").read_bytes()
    assert (tmp_path / "net.exe").read_bytes().index(weights[:40_000_000]) % 64 == 0


@pytest.mark.parametrize(
    "compiler",
    [MINGW, *map(zig, ["x86_64-windows-gnu", "aarch64-macos", "wasm32-wasi"])],
    ids=["mingw", "windows", "macos", "wasm"],
)
def test_other_weights_stop_the_build(model, compiler, tmp_path):
    compiled(model, tmp_path, "net", "--target", "c")
    (tmp_path / "net.weights").write_bytes((tmp_path / "net.weights").read_bytes() + b"\0")
    message = call(*compiler, "-c", "net.c", cwd=tmp_path, status=1)
    assert "from another compilation" in message or ".org" in message
