"""Times one MiniLM build for any length beside a build for each, and beside ONNX Runtime."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import engines
from engines import Engine
from models import Array, Model, minilm
from run import check, duration, median_ratio, processor_name, time_interleaved

LONGEST = 512
WIDTH = 384


def with_tokens(path: Path, length: int) -> Model:
    tokens = np.random.default_rng(1).integers(1000, 30000, (1, length))
    return Model(path, [tokens, np.ones_like(tokens), np.zeros_like(tokens)])


def varying(path: Path, folder: Path, batch: str, target: str) -> Callable[[Model], Engine]:
    """Builds once, and gives a function that binds that build to some inputs."""
    command = [str(engines.INGOT), "compile", str(path), "-o", str(folder), "--name", "model"]
    command += ["--dim", f"batch_size={batch}", "--dim", f"sequence_length=1..{LONGEST}"]
    report = json.loads(subprocess.check_output([*command, "--target", target, "--json"]))
    library = engines.build_library(folder / "model.c", report["cflags"] + report["ldflags"])

    def bind(model: Model) -> Engine:
        output = np.zeros((*model.inputs[0].shape, WIDTH), np.float32)
        shapes = np.array([size for x in [*model.inputs, output] for size in x.shape], np.int32)
        arena = np.zeros(report["arena_bytes"], np.uint8)
        arrays: list[Array] = [arena, shapes, *model.inputs, output]
        return engines.function_engine(library.model_run, arrays, 1)

    return bind


def measure(contenders: dict[str, Engine], seconds: float) -> list[str]:
    """The cells of one row. Every contender's results are checked against the peer's."""
    times = time_interleaved(contenders, seconds)
    for engine in contenders.values():
        check(engine.outputs(), contenders["peer"].outputs(), exact=False)
    pairs = [("Ingot", "fixed"), ("Ingot", "peer"), ("batched", "fixed")]
    ratios = [f"{median_ratio(times[ours], times[other]):.2f}" for ours, other in pairs]
    return [duration(min(times["Ingot"])), *ratios]


def print_table(scratch: Path, args: argparse.Namespace) -> None:
    path = args.model or minilm(scratch).path
    single = varying(path, scratch / "single", "1", args.target)
    batched = varying(path, scratch / "batched", "1..4", args.target)
    print(processor_name(), end="\n\n")
    print("| Tokens | Time | Over a fixed build's | Over ONNX Runtime's | With batch 1..4 |")
    print("|--:" * 5 + "|")
    for length in args.lengths:
        model = with_tokens(path, length)
        contenders = {
            "Ingot": single(model),
            "batched": batched(model),
            "fixed": engines.ingot(model, scratch / str(length), ["--target", args.target])[0],
            "peer": engines.onnx_runtime(model),
        }
        print(f"| {length} | {' | '.join(measure(contenders, args.seconds))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lengths", nargs="*", type=int, default=[8, 37, 128, 400])
    parser.add_argument("--model", type=Path, help="MiniLM's file, if it is here already")
    parser.add_argument("--target", default="native")
    parser.add_argument("--seconds", type=float, default=2, help="for each engine and length")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print_table(Path(scratch), args)


if __name__ == "__main__":
    main()
