"""Times Ingot's generated C beside its peers, and prints the tables of docs/performance.md."""

import argparse
import ctypes
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import engines
from engines import Engine
from models import MODELS, Array, Model

BURST_SECONDS = 0.02
SMALL_MODEL_MACS = 20_000_000


def time_burst(engine: Engine, calls: int) -> float:
    engine.run()  # brings this engine's weights back into cache
    start = time.perf_counter()
    for _ in range(calls):
        engine.run()
    return (time.perf_counter() - start) / calls


def time_interleaved(contenders: dict[str, Engine], seconds: float) -> dict[str, float]:
    """The median time of a run. Engines take turns, so that a drifting machine slows all alike."""
    calls = {name: int(BURST_SECONDS / time_burst(e, 2)) + 1 for name, e in contenders.items()}
    times: dict[str, list[float]] = {name: [] for name in contenders}
    end = time.perf_counter() + seconds * len(contenders)
    while time.perf_counter() < end or len(times["Ingot"]) < 7:
        for name, engine in contenders.items():
            times[name].append(time_burst(engine, calls[name]))
    return {name: statistics.median(samples) for name, samples in times.items()}


def check(got: list[Array], want: list[Array], exact: bool) -> None:
    for result, answer in zip(got, want, strict=True):
        if exact:
            np.testing.assert_array_equal(result, answer)
        else:
            np.testing.assert_allclose(result, answer, rtol=1e-4, atol=1e-5)


def start_peers(
    model: Model, folder: Path, like: list[Array], small: bool, every: bool
) -> dict[str, Engine]:
    """The first is the one that the goals are set against."""
    makers: dict[str, Callable[[Model], Engine]] = {"ONNX Runtime": engines.onnx_runtime}
    if model.path.suffix == ".tflite":
        makers = {"XNNPACK": engines.tensorflow_lite, "LiteRT": engines.litert}
    makers["OpenVINO"] = engines.open_vino
    if small and model.path.suffix == ".onnx":
        makers["emx-onnx-cgen"] = lambda model: engines.emx_onnx_cgen(model, folder, like)
    (first, make_first), *others = makers.items()
    peers = {first: make_first(model)}
    for name, make in others if every else []:
        try:
            peers[name] = make(model)
        except (RuntimeError, ValueError, subprocess.CalledProcessError) as error:
            print(f"{name} cannot run {model.path}: {str(error)[:200]}", file=sys.stderr)
    return peers


def peak_rates(folder: Path) -> dict[str, float]:
    """Multiply-accumulates a second that this core reaches with everything in registers."""
    library = folder / "peak.so"
    source = Path(__file__).with_name("peak.c")
    flags = ["-O2", "-march=native", "-shared", "-fPIC", "-I", source.parent.parent / "runtime"]
    subprocess.run(["cc", *map(str, flags), source, "-o", library], check=True)
    rates = {}
    for kind in ("float", "integer"):
        function = ctypes.CDLL(str(library))[f"peak_{kind}"]
        function.restype = ctypes.c_double
        seconds = min(time_burst(Engine(function, list), 1) for _ in range(20))
        rates[kind] = function() / seconds
    return rates


def duration(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} us" if seconds < 1e-3 else f"{seconds * 1e3:.2f} ms"


def measure(name: str, folder: Path, args: argparse.Namespace, peaks: dict[str, float]) -> str:
    make, goal = MODELS[name]
    model, options = make(folder), ["--target", args.target]
    ours, report = engines.ingot(model, folder, options)
    contenders = {"Ingot": ours}
    if args.threads > 1:
        threaded = [*options, "--threads", str(args.threads)]
        contenders[f"{args.threads} threads"], _ = engines.ingot(
            model, folder / "threads", threaded
        )
    else:
        small = report["macs"] < SMALL_MODEL_MACS
        contenders |= start_peers(model, folder, ours.outputs(), small, not args.main_peer)
    times = time_interleaved(contenders, args.seconds)

    exact = model.path.suffix == ".tflite"
    oracle = engines.tensorflow_lite(model, "BUILTIN_REF") if exact else engines.onnx_runtime(model)
    oracle.run()
    check(ours.outputs(), oracle.outputs(), exact)
    if args.threads > 1:
        check(contenders[f"{args.threads} threads"].outputs(), ours.outputs(), exact=True)

    own = times.pop("Ingot")
    share = report["macs"] / own / peaks["integer" if exact else "float"]
    others = ", ".join(
        f"{own / time:.2f} ({peer}, {duration(time)})" for peer, time in times.items()
    )
    return (
        f"| {name} | {duration(own)} | {share:.0%} | {f'{goal:.2f}' if goal else ''} | {others} |"
    )


def measure_compiler(name: str, folder: Path) -> str:
    model = MODELS[name][0](folder)
    command = engines.compile_command(model, folder, [])
    timed = subprocess.run(
        ["/usr/bin/time", "-f", "%e %M", *command], capture_output=True, text=True, check=True
    )
    seconds, kilobytes = map(float, timed.stderr.split()[-2:])
    start = time.perf_counter()
    np.save(folder / "input.npy", model.inputs[0])
    run: list[str | Path] = [engines.INGOT, "run", model.path, "-i", folder / "input.npy", "-o", folder]
    environment = {**os.environ, "INGOT_CACHE": str(folder / "cache")}
    subprocess.run(run, env=environment, check=True, capture_output=True)
    size, whole = model.path.stat().st_size / 1e6, time.perf_counter() - start
    memory = kilobytes * 1024 / 1e6
    return f"| {name} | {size:.2f} MB | {seconds:.2f} s | {memory:.0f} MB | {whole:.1f} s |"


def processor_name() -> str:
    fields = re.findall(
        r"^(?:model name|cpu family|model)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M
    )
    return "{2} (family {0}, model {1})".format(*fields) if len(fields) > 2 else platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"any of: {', '.join(MODELS)}")
    parser.add_argument("--target", default="native")
    parser.add_argument("--threads", type=int, default=1, help="compare this many with one")
    parser.add_argument("--seconds", type=float, default=2, help="for each engine and model")
    parser.add_argument("--main-peer", action="store_true", help="leave out the other peers")
    parser.add_argument("--compiler", action="store_true", help="time the compiler instead")
    args = parser.parse_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with tempfile.TemporaryDirectory() as scratch:
        peaks = peak_rates(Path(scratch))
        print(
            f"{processor_name()}: peak {peaks['float'] / 1e9:.1f} G float and",
            f"{peaks['integer'] / 1e9:.1f} G int8 MACs a second\n",
        )
        if args.compiler:
            print("| Model | File | `compile` | Its memory | First `run` |")
        else:
            print("| Model | Ingot | Of peak | Goal | Our time over the other's |")
        print("|---" * 5 + "|")
        for name in args.models or MODELS:
            folder = Path(scratch, name)
            folder.mkdir()
            row = (
                measure_compiler(name, folder)
                if args.compiler
                else measure(name, folder, args, peaks)
            )
            print(row, flush=True)


if __name__ == "__main__":
    main()
