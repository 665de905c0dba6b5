"""Estimates how busy each NEON inner loop keeps the multipliers, with llvm-mca's models of cores.

Nothing is run. A layer is compiled to assembly, and the innermost loop that is richest in
multiplications is simulated. docs/performance.md has the table, and what the models leave out.
"""

import argparse
import json
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from models import ROOT, Network

# Each core's model, and its targets for floats and for bytes. LLVM 19 treats an A76 as an A57,
# which has half its multipliers. The Neoverse N1 is the A76 for servers, and has its own model.
CORES = {
    "Cortex-A53": ("cortex-a53", "arm-neon"),
    "Cortex-A76": ("neoverse-n1", "arm-neon-dot"),
    "Neoverse V1": ("neoverse-v1", "arm-neon-i8mm"),
}
FLOAT_MACS = {"fmla": 4}
BYTE_MACS = {"smull": 8, "smull2": 8, "smlal": 8, "smlal2": 8, "sdot": 16, "usdot": 16, "smmla": 32}
TRIPS = 200


@dataclass
class Layer:
    network: Network
    inputs: dict[str, tuple[int, ...]]
    dtype: int = TensorProto.FLOAT
    macs: dict[str, int] | None = None


def convolution(shape: tuple[int, int, int], group: int = 1) -> Layer:
    net = Network()
    net.convolve(net.add("Transpose", "x", perm=(0, 3, 1, 2)), shape, group=group)
    return Layer(net, {"x": (1, 48, 48, shape[1] * group)})


def byte_convolution(shape: tuple[int, int, int], group: int = 1) -> Layer:
    net, (filters, depth, size) = Network(), shape
    weights = net.rng.integers(-127, 128, (filters, depth, size, size), np.int8)
    step, zero = np.array(0.01, np.float32), np.array(0, np.int8)
    x = net.add("Transpose", "x", perm=(0, 3, 1, 2))
    operands = (step, zero, weights, step, zero, step, zero)
    net.add("QLinearConv", x, *operands, pads=[size // 2] * 4, group=group)
    return Layer(net, {"x": (1, 48, 48, depth * group)}, TensorProto.INT8, BYTE_MACS)


def matmul() -> Layer:
    net = Network()
    net.add("MatMul", "x", "y")
    return Layer(net, {"x": (120, 256), "y": (256, 128)})


def attention() -> Layer:
    net = Network()
    net.add("MatMul", net.add("Softmax", net.add("MatMul", "x", "keys")), "values")
    return Layer(net, {"x": (1, 4, 256, 64), "keys": (1, 4, 64, 256), "values": (1, 4, 256, 64)})


def block_product(rows: int, rounds: bool) -> Layer:
    net = Network()
    codes = net.rng.integers(0, 256, (512, 16, 16), np.uint8)
    sizes = {"K": 512, "N": 512, "bits": 4, "block_size": 32, "accuracy_level": 4 * rounds}
    net.add("MatMulNBits", "x", codes, net.random(512 * 16), domain="com.microsoft", **sizes)
    return Layer(net, {"x": (rows, 512)}, macs=BYTE_MACS if rounds else None)


LAYERS = {
    "convolution_f32": convolution((128, 256, 1)),
    "winograd_f32": convolution((64, 64, 3)),
    "depthwise_f32": convolution((128, 1, 3), 128),
    "matmul_f32": matmul(),
    "attention_f32": attention(),
    "block_product_f32, 1 row": block_product(1, False),
    "block_product_f32, 60 rows": block_product(60, False),
    "convolution_i8": byte_convolution((128, 256, 1)),
    "depthwise_i8": byte_convolution((128, 1, 3), 128),
    "block_product_i8, 1 row": block_product(1, True),
    "block_product_i8, 60 rows": block_product(60, True),
}


def output_of(*words: str | Path, given: str | None = None) -> str:
    return subprocess.run(words, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def assembly(layer: Layer, target: str, compiler: str, folder: Path) -> str:
    net = layer.network
    inputs = [helper.make_tensor_value_info(x, layer.dtype, s) for x, s in layer.inputs.items()]
    result = helper.make_empty_tensor_value_info(net.nodes[-1].output[0])
    graph = helper.make_graph(net.nodes, "layer", inputs, [result], net.weights)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets), folder / "layer.onnx")
    options = ("--target", target, "--weights", "file", "--json", "-o", folder)
    report = json.loads(output_of(ROOT / "build/ingot", "compile", folder / "layer.onnx", *options))
    flags = ("-O2", *report["cflags"], "-I", folder, "-S", "-o", "-")
    return output_of(*shlex.split(compiler), *flags, folder / "layer.c")


def inner_loops(text: str, macs: dict[str, int]) -> list[list[str]]:
    """Each runs from a label to the branch back to it, and holds no other loop that multiplies."""
    loops: list[list[str]] = []
    instructions: list[str] = []
    labels: dict[str, int] = {}
    for line in text.splitlines():
        if label := re.match(r"(\.L\w+):", line):
            labels[label[1]] = len(instructions)
        elif re.match(r"\t[a-z]", line):
            instructions.append(" ".join(line.split("//")[0].split()))
            branch = re.match(r"(b\.?\w\w|[ct]bn?z) .*?(\.L\w+)$", instructions[-1])
            loop = instructions[labels[branch[2]] :] if branch and branch[2] in labels else []
            if multiplications(loop, macs):
                loops.append(loop)
                labels.clear()
    return loops


def multiplications(loop: list[str], macs: dict[str, int]) -> list[str]:
    """Those of whole vectors of 16-bit or 32-bit sums."""
    return [line for line in loop if line.split()[0] in macs and line.split()[1].startswith("v")]


@cache
def simulate(code: str, model: str, tool: str) -> dict[str, float]:
    options = ("-mtriple=aarch64", f"-mcpu={model}", f"-iterations={TRIPS}", "-json")
    summary = json.loads(output_of(tool, *options, given=code))["CodeRegions"][0]["SummaryView"]
    return {"cycles": summary["TotalCycles"] / TRIPS, "least": summary["BlockRThroughput"]}


def estimate(loop: list[str], macs: dict[str, int], model: str, tool: str) -> str:
    """The cycles that the multiplications alone would take over the loop's, and MACs a cycle."""
    products = multiplications(loop, macs)
    cycles = simulate("\n".join(loop), model, tool)["cycles"]
    least = simulate("\n".join(products), model, tool)["least"]
    return f"{least / cycles:.0%} ({sum(macs[x.split()[0]] for x in products) / cycles:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="parts of their names; the default is all")
    parser.add_argument("--cc", default="aarch64-linux-gnu-gcc", help="a gcc: clang scatters loops")
    parser.add_argument("--mca", default="llvm-mca-19", help="from Debian's llvm-19")
    arguments = parser.parse_args()
    print("| Loop |", " | ".join(CORES), "|\n|---|" + "--:|" * len(CORES))
    for name, layer in LAYERS.items():
        if arguments.kernels and not any(part in name for part in arguments.kernels):
            continue
        cells, macs = [], layer.macs or FLOAT_MACS
        for model, target in CORES.values():
            with tempfile.TemporaryDirectory() as folder:
                loops = inner_loops(assembly(layer, target, arguments.cc, Path(folder)), macs)
            loop = max(loops, key=lambda each: len(multiplications(each, macs)) / len(each))
            cells.append(estimate(loop, macs, model, arguments.mca))
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
