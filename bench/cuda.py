"""Times Ingot's CUDA beside PyTorch on this machine's GPU, after checking that they agree.

usage: python bench/cuda.py [gemm] [minilm]
It needs a built Ingot, nvcc ($NVCC), CUTLASS's headers ($CUTLASS_PATH) and PyTorch. The exit status
is 1 if a goal is missed.
"""

import argparse
import ctypes
import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Python looks here first, where this file would hide NVIDIA's package `cuda` from PyTorch.
sys.path = [
    folder for folder in sys.path if Path(folder).resolve() != Path(__file__).resolve().parent
]

import torch  # noqa: E402
from torch import Tensor  # noqa: E402
from torch.nn import functional  # noqa: E402

ROOT = Path(__file__).resolve().parent.parent
Run = Callable[[], Any]
ROUNDS, CALLS_IN_A_ROUND, WARM_UP_CALLS = 15, 50, 10


def varint(number: int) -> bytes:
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields: tuple[int, int | str | bytes]) -> bytes:
    """Protocol buffers by hand, since PyTorch's exporter needs more packages."""
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [varint(number << 3), varint(value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [varint(number << 3 | 2), varint(len(data)), data]
    return b"".join(parts)


class Onnx:
    """A float32 model, built node by node. The numbers are those of onnx.proto."""

    def __init__(self) -> None:
        self.fields: list[tuple[int, bytes]] = []

    @staticmethod
    def element_type(tensor: Tensor) -> int:
        return 1 if tensor.is_floating_point() else 7

    def input(self, example: Tensor) -> str:
        name = f"input_{len(self.fields)}"
        shape = message(*((1, message((1, size))) for size in example.shape))
        tensor_type = message((1, self.element_type(example)), (2, shape))
        self.fields.append((11, message((1, name), (2, message((1, tensor_type))))))
        return name

    def constant(self, value: Tensor) -> str:
        name = f"constant_{len(self.fields)}"
        value = (value.float() if value.is_floating_point() else value).cpu().contiguous()
        data = ctypes.string_at(value.data_ptr(), value.numel() * value.element_size())
        sizes = [(1, size) for size in value.shape]
        self.fields.append(
            (5, message(*sizes, (2, self.element_type(value)), (8, name), (9, data)))
        )
        return name

    def add(self, operator: str, *inputs: str | Tensor, **attributes: int | list[int]) -> str:
        fields: list[tuple[int, str | bytes]] = []
        fields += [(1, x if isinstance(x, str) else self.constant(x)) for x in inputs]
        for key, value in attributes.items():
            body = (
                [(3, value), (20, 2)]
                if isinstance(value, int)
                else [*((8, v) for v in value), (20, 7)]
            )
            fields.append((5, message((1, key), *body)))
        name = f"{operator}_{len(self.fields)}"
        self.fields.append((1, message(*fields, (2, name), (3, name), (4, operator))))
        return name

    def linear(self, x: str, weight: Tensor, bias: Tensor) -> str:
        return self.add("Add", self.add("MatMul", x, weight.T), bias)

    def finish(self, output: str) -> bytes:
        graph = message(*self.fields, (2, "benchmark"), (12, message((1, output))))
        return message((1, 9), (7, graph), (8, message((1, ""), (2, 20))))


@dataclass
class Case:
    model: bytes
    inputs: list[Tensor]
    answer: Tensor  # from PyTorch in float32
    # By name: a peer, and the most that our time may be as a share of its time.
    peers: dict[str, tuple[Run, float | None]]


def random(device: str, *shape: int, scale: float = 1) -> Tensor:
    return (torch.randn(shape) * scale).to(device, torch.float16)


def gemm(device: str, size: int = 4096, depth: int = 1024) -> Case:
    x, residual = random(device, size, depth), random(device, size, size)
    weight, bias = random(device, size, depth, scale=depth**-0.5), random(device, size)
    onnx = Onnx()
    names = onnx.input(x), onnx.input(residual)
    model = onnx.finish(
        onnx.add("Add", onnx.add("Gelu", onnx.linear(names[0], weight, bias)), names[1])
    )

    def eager(dtype: torch.dtype = torch.float16) -> Tensor:
        product = functional.linear(x.to(dtype), weight.to(dtype), bias.to(dtype))
        return functional.gelu(product) + residual

    bare = torch.empty_like(residual)
    peers: dict[str, tuple[Run, float | None]] = {
        "PyTorch eager": (eager, 0.8),
        "cuBLAS, bare product": (lambda: torch.mm(x, weight.T, out=bare), 1.05),
    }
    return Case(model, [x, residual], eager(torch.float32), peers)


class MiniLm(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """The encoder of all-MiniLM-L6-v2, with random weights."""

    WIDTH, HEADS, HIDDEN, LAYERS, WORDS = 384, 12, 1536, 6, 30522

    def __init__(self, length: int) -> None:
        super().__init__()
        nn, width = torch.nn, self.WIDTH
        self.words = nn.Embedding(self.WORDS, width)
        self.positions = nn.Parameter(torch.randn(length, width))
        self.norms: Any = nn.ModuleList(nn.LayerNorm(width) for _ in range(2 * self.LAYERS + 1))
        sizes = [(width, width)] * 4 + [(width, self.HIDDEN), (self.HIDDEN, width)]
        self.layers: Any = nn.ModuleList(
            nn.ModuleList(nn.Linear(*size) for size in sizes) for _ in range(self.LAYERS)
        )

    def forward(self, tokens: Tensor, mask: Tensor) -> Any:
        x = self.norms[0](self.words(tokens) + self.positions)
        penalty = (1 - mask[:, None, None, :].to(x.dtype)) * torch.finfo(x.dtype).min
        for i, (query, key, value, out, up, down) in enumerate(self.layers):
            q, k, v = [
                f(x).unflatten(-1, (self.HEADS, -1)).transpose(1, 2) for f in (query, key, value)
            ]
            context = functional.scaled_dot_product_attention(q, k, v, attn_mask=penalty)
            x = self.norms[2 * i + 1](out(context.transpose(1, 2).flatten(2)) + x)
            x = self.norms[2 * i + 2](down(functional.gelu(up(x))) + x)
        return x

    def export(self, tokens: Tensor, mask: Tensor) -> bytes:
        """Spelled out as in the published ONNX file."""
        onnx, tensor = Onnx(), torch.tensor
        add = onnx.add

        def linear(layer: Any, x: str) -> str:
            return onnx.linear(x, layer.weight, layer.bias)

        def norm(i: int, x: str, other: str | Tensor) -> str:
            return add(
                "LayerNormalization", add("Add", x, other), self.norms[i].weight, self.norms[i].bias
            )

        def heads(x: str, order: list[int]) -> str:
            return add("Transpose", add("Reshape", x, tensor([0, 0, self.HEADS, -1])), perm=order)

        x = norm(0, add("Gather", self.words.weight, onnx.input(tokens)), self.positions)
        seen = add("Cast", add("Unsqueeze", onnx.input(mask), tensor([1, 2])), to=1)
        penalty = add("Mul", add("Sub", tensor(1.0), seen), tensor(torch.finfo(torch.float32).min))
        for i, (query, key, value, out, up, down) in enumerate(self.layers):
            q, k = heads(linear(query, x), [0, 2, 1, 3]), heads(linear(key, x), [0, 2, 3, 1])
            scores = add("Div", add("MatMul", q, k), tensor((self.WIDTH // self.HEADS) ** 0.5))
            shares = add("Softmax", add("Add", scores, penalty))
            context = add("MatMul", shares, heads(linear(value, x), [0, 2, 1, 3]))
            context = add(
                "Reshape", add("Transpose", context, perm=[0, 2, 1, 3]), tensor([0, 0, -1])
            )
            x = norm(2 * i + 1, linear(out, context), x)
            x = norm(2 * i + 2, linear(down, add("Gelu", linear(up, x))), x)
        return onnx.finish(x)


def minilm(device: str, batch: int = 32, length: int = 128) -> Case:
    tokens = torch.randint(MiniLm.WORDS, (batch, length)).to(device)
    mask = (
        (torch.arange(length) < torch.randint(length // 2, length + 1, (batch, 1)))
        .long()
        .to(device)
    )
    network = MiniLm(length).half().float().to(device).eval()
    model, answer = network.export(tokens, mask), network(tokens, mask)
    network.half()
    compiled, graphed = torch.compile(network), torch.compile(network, mode="reduce-overhead")
    peers: dict[str, tuple[Run, float | None]] = {
        "PyTorch eager": (lambda: network(tokens, mask), None),
        "torch.compile": (lambda: compiled(tokens, mask), 1.0),
        "torch.compile, CUDA graphs": (lambda: graphed(tokens, mask), None),
    }
    return Case(model, [tokens, mask], answer, peers)


def find_tools() -> list[str]:
    """nvcc, with the flags that find CUTLASS and the runtime. It looks where `ingot run` does."""
    nvcc = shutil.which(os.environ.get("NVCC") or "nvcc") or shutil.which(
        "/usr/local/cuda/bin/nvcc"
    )
    if not nvcc:
        sys.exit("nvcc is missing: export NVCC=$(scripts/setup-cuda)")
    toolkit = Path(nvcc).absolute().parent.parent
    roots = [toolkit, toolkit.parent.parent / "cutlass_library" / "source"]
    for root in [Path(os.environ["CUTLASS_PATH"])] if os.environ.get("CUTLASS_PATH") else roots:
        if (root / "include" / "cutlass" / "cutlass.h").exists():
            return [
                str(Path(nvcc).absolute()),
                f"-I{root.absolute() / 'include'}",
                f"-L{toolkit / 'lib'}",
            ]
    sys.exit("CUTLASS is missing: set CUTLASS_PATH to the folder with its include/")


def build(model: bytes, ingot: Path, target: str, folder: Path) -> tuple[Any, dict[str, int]]:
    """The model as a library, and the sizes in its header."""
    (folder / "model.onnx").write_bytes(model)
    words = [
        str(ingot),
        "compile",
        str(folder / "model.onnx"),
        "--target",
        target,
        "--precision=f16",
        "-o",
        str(folder),
    ]
    report = json.loads(subprocess.check_output([*words, "--json"]))
    shared = ["-shared", "-Xcompiler=-fPIC", "model.cu", "-o", "model.so"]
    extra = shlex.split(os.environ.get("NVCCFLAGS", ""))
    subprocess.run([*find_tools(), *report["cflags"], *extra, *shared], cwd=folder, check=True)
    sizes = re.findall(r"#define MODEL_(\w+)_BYTES (\d+)", (folder / "model.h").read_text())
    return ctypes.CDLL(str(folder / "model.so")), {name: int(size) for name, size in sizes}


def call(function: Any, *tensors: Tensor) -> None:
    addresses = [*(x.data_ptr() for x in tensors), torch.cuda.current_stream().cuda_stream]
    if error := function(*map(ctypes.c_void_p, addresses)):
        sys.exit(f"{function.__name__} returned CUDA error {error}")


def prepare(case: Case, library: Any, sizes: dict[str, int]) -> Run:
    """Captures a run in a CUDA graph, and checks what replaying that computes."""
    weights, arena = (
        torch.full((sizes[name],), 255, dtype=torch.uint8, device="cuda")
        for name in ("WEIGHT", "ARENA")
    )
    output = torch.empty(case.answer.shape, dtype=torch.float16, device="cuda")
    tensors = (arena, weights, *case.inputs, output)
    call(library.model_load, weights)
    call(library.model_run, *tensors)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call(library.model_run, *tensors)
    output.fill_(torch.nan)
    graph.replay()
    torch.testing.assert_close(output.float(), case.answer, rtol=3e-2, atol=3e-2)

    # The graph has only addresses, so this keeps their tensors alive.
    def replay(_: object = tensors) -> None:
        graph.replay()

    return replay


def measure(runs: dict[str, Run]) -> dict[str, float]:
    """Median microseconds. All take turns, so that the GPU's falling clock slows them alike."""
    for run in runs.values():
        for _ in range(WARM_UP_CALLS):
            run()
    times: dict[str, list[float]] = {name: [] for name in runs}
    event: Any = torch.cuda.Event
    for _ in range(ROUNDS):
        for name, run in runs.items():
            start, end = event(enable_timing=True), event(enable_timing=True)
            torch.cuda.synchronize()
            start.record()
            for _ in range(CALLS_IN_A_ROUND):
                run()
            end.record()
            end.synchronize()
            times[name].append(start.elapsed_time(end) * 1e3 / CALLS_IN_A_ROUND)
    return {name: statistics.median(values) for name, values in times.items()}


def compare(name: str, case: Case, ingot: Path, target: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        ours = prepare(case, *build(case.model, ingot, target, Path(folder)))
    times = measure({"Ingot": ours} | {peer: run for peer, (run, _) in case.peers.items()})
    print(f"{name}\n  {'Ingot':28} {times['Ingot']:9.1f} us")
    all_met = True
    for peer, (_, goal) in case.peers.items():
        share = times["Ingot"] / times[peer]
        verdict = f", goal {goal}: {'met' if share <= goal else 'MISSED'}" if goal else ""
        print(f"  {peer:28} {times[peer]:9.1f} us   Ingot takes {share:.2f} of that{verdict}")
        all_met &= not goal or share <= goal
    return all_met


def main() -> int:
    cases: dict[str, Callable[[str], Case]] = {"gemm": gemm, "minilm": minilm}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases), help="gemm, minilm; default: both")
    parser.add_argument("--ingot", type=Path, default=ROOT / "build" / "ingot")
    parser.add_argument("--target", choices=["cuda-sm80", "cuda-sm90"], help="default: the GPU's")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(cases):
        parser.error(f"there is no case {min(unknown)}")
    find_tools()
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU")
    target = arguments.target or (
        "cuda-sm90" if torch.cuda.get_device_capability()[0] == 9 else "cuda-sm80"
    )
    print(f"{torch.cuda.get_device_name()}, {target}, PyTorch {torch.__version__}, float16")
    torch.manual_seed(0)
    with torch.no_grad():
        met = [
            compare(name, cases[name]("cuda"), arguments.ingot, target) for name in arguments.cases
        ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
