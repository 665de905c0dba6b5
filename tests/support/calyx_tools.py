"""What the tests of the Calyx target share."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

from harness import assert_matches, ingot, run_model
from onnx_models import oracle, saved, single

CALYX = ("--target", "calyx")
STEP = 2.0**-16


def calyx_program():
    cargo = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    return shutil.which("calyx") or shutil.which(cargo / "bin" / "calyx")


@pytest.fixture
def simulator():
    """Requires Calyx."""
    if not calyx_program():
        reason = "Calyx is missing; with cargo, `scripts/setup test` installs it"
        assert os.environ.get("CI") != "true", reason
        pytest.skip(reason)


def model_of(folder, nodes, inputs, opset=17, **weights):
    """Each result whose name starts with `y` is an output, so that one build checks many."""
    model = single(nodes, inputs, opset, **weights)
    names = [name for node in model.graph.node for name in node.output if name.startswith("y")]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return saved(model, folder)


def check_hardware(path, inputs, *options, atol=1e-4):
    """Require ONNX Runtime's integers exactly, and its floats as closely as fixed point allows."""
    result = run_model(path, inputs.values(), *CALYX, *options)
    answers = oracle(path, inputs.values())
    for got, want, output in zip(result.outputs, answers, result.report["outputs"], strict=True):
        assert_matches(
            got, want, atol=atol if want.dtype.kind == "f" else None, label=output["name"]
        )
    return result


def compiled(model, folder, *options):
    """The folder with design.futil and design.data."""
    ingot("compile", model, *CALYX, "--name", "design", "-o", folder / "out", *options)
    return folder / "out"


def tool(*words, cwd=None):
    done = subprocess.run(words, capture_output=True, text=True, cwd=cwd, check=False)
    assert done.returncode == 0, done.stderr + done.stdout[-2000:]
    return done.stdout


def verilog(folder, *flags):
    """Calyx 0.7.1 loses the primitives from a file that it writes itself."""
    text = tool(calyx_program(), folder / "design.futil", "-b", "verilog", *flags)
    (folder / "design.sv").write_text(text)
    return text


BENCH = """module bench;
  logic clk = 0, reset = 1, done;
  main main(.clk(clk), .reset(reset), .go(!reset), .done(done));
  always #1 clk = !clk;
  initial #6 reset = 0;
  always @(posedge clk) if (done || $time > 100000) $finish;
endmodule
"""


def in_icarus(out, memories):
    """Runs a compiled design on a data file's memories. Returns a function that gives the words
    which one was left with, and raises at an undefined bit."""
    for name, memory in memories.items():
        width, fraction = memory["format"]["width"], memory["format"].get("frac_width", 0)
        words = (
            round(value * 2**fraction) % 2**width for value in np.ravel(memory["data"]).tolist()
        )
        (out / f"{name}.dat").write_text("".join(f"{word:x}\n" for word in words))
    (out / "bench.sv").write_text(BENCH)
    verilog(out, "--disable-verify")
    tool("iverilog", "-g2012", "-o", "bench", "design.sv", "bench.sv", cwd=out)
    tool("vvp", "bench", "+DATA=.", cwd=out)

    def words_of(name):
        lines = (out / f"{name}.out").read_text().splitlines()
        return [int(line, 16) for line in lines if not line.startswith("//")]

    return words_of
