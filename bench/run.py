"""Times Ingot's generated C beside its peers, and prints the tables of docs/performance.md."""

import argparse
import ctypes
import functools
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np

import engines
import steps
from engines import Engine
from models import MODELS, ROOT, Array, Model

BURST_SECONDS = 0.02
LEAST_ROUNDS = 15
SMALL_MODEL_MACS = 20_000_000


def time_burst(engine: Engine, calls: int) -> float:
    engine.run()  # brings this engine's weights back into cache
    start = time.perf_counter()
    for _ in range(calls):
        engine.run()
    return (time.perf_counter() - start) / calls


def time_interleaved(contenders: dict[str, Engine], seconds: float) -> dict[str, list[float]]:
    """The time of a run in each round. Engines take turns, so that drift slows all alike."""
    calls = {name: int(BURST_SECONDS / time_burst(e, 2)) + 1 for name, e in contenders.items()}
    times: dict[str, list[float]] = {name: [] for name in contenders}
    end = time.perf_counter() + seconds * len(contenders)
    while time.perf_counter() < end or len(times["Ingot"]) < LEAST_ROUNDS:
        for name, engine in contenders.items():
            times[name].append(time_burst(engine, calls[name]))
    return times


def check(got: list[Array], want: list[Array], exact: bool, tolerance: float | None = None) -> None:
    for result, answer in zip(got, want, strict=True):
        if exact:
            np.testing.assert_array_equal(result, answer)
        elif tolerance:
            np.testing.assert_allclose(result, answer, atol=tolerance * np.abs(answer).max())
        elif answer.dtype == np.float16:
            np.testing.assert_allclose(result, answer, rtol=2e-3, atol=1e-3 * np.abs(answer).max())
        else:
            np.testing.assert_allclose(result, answer, rtol=1e-4, atol=1e-5)


def check_in_steps(timed: list[Array], model: Model, folder: Path, options: list[str]) -> None:
    """`timed` are the outputs of the build that was timed, which shows no steps."""
    shown, want = steps.both_sides(model, folder, options)
    check(shown, want, exact=False)
    check(timed, shown[: len(timed)], exact=True)


def answers(model: Model) -> list[Array]:
    if model.path.suffix == ".tflite":
        oracle = engines.tensorflow_lite(model, "BUILTIN_REF")
    else:
        oracle = engines.onnx_runtime(model, exact=True)
    oracle.run()
    return oracle.outputs()


def start_peers(
    model: Model, folder: Path, like: list[Array], small: bool, every: bool
) -> dict[str, Engine]:
    """The first is the main peer, which must be able to run the model."""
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


def peak_loops(folder: Path) -> dict[str, Callable[[], float]]:
    """Loops that multiply with everything in registers, and return their count of MACs."""
    library = folder / "peak.so"
    source = Path(__file__).with_name("peak.c")
    flags = ["-O2", "-march=native", "-shared", "-fPIC", "-I", str(ROOT / "runtime")]
    subprocess.run(["cc", *flags, source, "-o", library], check=True)
    loops = {kind: ctypes.CDLL(str(library))[f"peak_{kind}"] for kind in ("float", "integer")}
    for loop in loops.values():
        loop.restype = ctypes.c_double
    return dict(loops)


def peak_rate(loop: Callable[[], float]) -> float:
    return loop() / min(time_burst(Engine(loop, list), 1) for _ in range(200))


def median_ratio(first: list[float], second: list[float]) -> float:
    return statistics.median(a / b for a, b in zip(first, second, strict=True))


def measure_threads(
    name: str, folder: Path, args: argparse.Namespace, peak: Callable[[], float]
) -> str:
    """Beside each speed-up stands that of the peak loop, which is all that the cores can give."""
    model, options, count = MODELS[name][0](folder), ["--target", args.target], args.threads
    alone, _ = engines.ingot(model, folder, options)
    shared, _ = engines.ingot(model, folder / "threads", [*options, "--threads", str(count)])

    def peaks() -> None:
        for _ in range(8):
            peak()

    with ThreadPoolExecutor(count) as pool:
        together = Engine(lambda: wait([pool.submit(peaks) for _ in range(count)]), list)
        contenders = {"Ingot": alone, "shared": shared, "one": Engine(peaks, list), "all": together}
        times = time_interleaved(contenders, args.seconds)
    check(shared.outputs(), alone.outputs(), exact=True)
    ours = median_ratio(times["Ingot"], times["shared"])
    ceiling = count * median_ratio(times["one"], times["all"])
    best = [duration(min(times[side])) for side in ("Ingot", "shared")]
    return f"| {name} | {best[0]} | {best[1]} | {ours:.2f} | {ceiling:.2f} |"


def duration(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} us" if seconds < 1e-3 else f"{seconds * 1e3:.2f} ms"


def measure(name: str, folder: Path, args: argparse.Namespace, peaks: dict[str, float]) -> str:
    make, goal = MODELS[name]
    model = make(folder)
    ours, report = engines.ingot(model, folder, ["--target", args.target])
    small = report["macs"] < SMALL_MODEL_MACS
    peers = start_peers(model, folder, ours.outputs(), small, not args.main_peer)
    times = time_interleaved({"Ingot": ours, **peers}, args.seconds)

    exact = model.path.suffix == ".tflite"
    if model.is_checked_in_steps:
        check_in_steps(ours.outputs(), model, folder, ["--target", args.target])
    else:
        check(ours.outputs(), answers(model), exact, model.tolerance)

    own = times.pop("Ingot")
    share = report["macs"] / min(own) / peaks["integer" if exact or model.is_quantised else "float"]
    cells = [name, duration(min(own)), f"{share:.0%}", f"{goal:.2f}" if goal else ""]
    cells.append(", ".join(f"{median_ratio(own, times[peer]):.2f} {peer}" for peer in peers))
    return f"| {' | '.join(cells)} |"


def measure_bf16(name: str, folder: Path, args: argparse.Namespace) -> str:
    """Errors are relative, against ONNX Runtime's first output in float32."""
    model, options = MODELS[name][0](folder), ["--target", args.target]
    contenders = {
        "Ingot": engines.ingot(model, folder, [*options, "--precision", "bf16"])[0],
        "float32": engines.ingot(model, folder / "float32", options)[0],
        "OpenVINO": engines.open_vino(model, "bf16"),
    }
    times = time_interleaved(contenders, args.seconds)
    want = answers(model)[0]
    ours, theirs = (
        np.linalg.norm(contenders[side].outputs()[0] - want) / np.linalg.norm(want)
        for side in ("Ingot", "OpenVINO")
    )
    assert ours < 8e-2, f"the error is {ours}"
    own = times.pop("Ingot")
    ratios = " | ".join(f"{median_ratio(own, other):.2f}" for other in times.values())
    return f"| {name} | {duration(min(own))} | {ratios} | {ours:.1e}, {theirs:.1e} |"


def measure_portable(name: str, folder: Path, args: argparse.Namespace) -> str:
    """Portable C gets no flag but -O2."""
    model, options = MODELS[name][0](folder), ["--target", "c"]
    contenders = {
        "Ingot": engines.ingot(model, folder, options, cflags=[])[0],
        "AVX2": engines.ingot(model, folder / "avx2", ["--target", "x86-avx2"])[0],
    }
    times = time_interleaved(contenders, args.seconds)
    got = contenders["Ingot"].outputs()
    if model.is_checked_in_steps:
        check_in_steps(got, model, folder, options)
    else:
        check(got, answers(model), model.path.suffix == ".tflite", model.tolerance)
    best = " | ".join(duration(min(side)) for side in times.values())
    return f"| {name} | {best} | {median_ratio(times['Ingot'], times['AVX2']):.1f} |"


def measure_compiler(name: str, folder: Path) -> str:
    model = MODELS[name][0](folder)
    command = engines.compile_command(model, folder, [])
    timed = subprocess.run(
        ["/usr/bin/time", "-f", "%e %M", *command], capture_output=True, text=True, check=True
    )
    seconds, kilobytes = map(float, timed.stderr.split()[-2:])
    start = time.perf_counter()
    np.save(folder / "input.npy", model.inputs[0])
    run: list[str | Path] = [
        engines.INGOT,
        "run",
        model.path,
        "-i",
        folder / "input.npy",
        "-o",
        folder,
    ]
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


def print_table(scratch: Path, args: argparse.Namespace) -> None:
    loops = peak_loops(scratch)
    peaks = {kind: peak_rate(loop) for kind, loop in loops.items()}
    rates = " and ".join(f"{rate / 1e9:.1f} G {kind}" for kind, rate in peaks.items())
    print(f"{processor_name()}: peak {rates} MACs a second\n")
    row: Callable[[str, Path], str] = functools.partial(measure, args=args, peaks=peaks)
    heading = "| Model | Ingot | Of peak | Goal | Our time over the peer's |"
    if args.compiler:
        row, heading = measure_compiler, "| Model | File | `compile` | Its memory | First `run` |"
    elif args.portable:
        row = functools.partial(measure_portable, args=args)
        heading = "| Model | `c` | `x86-avx2` | Ratio |"
    elif args.bf16:
        row = functools.partial(measure_bf16, args=args)
        heading = "| Model | Ingot | Over float32 | Over OpenVINO in bf16 | Our error, and its |"
    elif args.threads > 1:
        row = functools.partial(measure_threads, args=args, peak=loops["float"])
        heading = f"| Model | One thread | {args.threads} threads | Speed-up | The peak loop's |"
    print(heading, "|---" * (heading.count("|") - 1) + "|", sep="\n")
    for name in args.models or MODELS:
        (scratch / name).mkdir()
        print(row(name, scratch / name), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"any of: {', '.join(MODELS)}")
    parser.add_argument("--target", default="native")
    parser.add_argument("--threads", type=int, default=1, help="compare this many with one")
    parser.add_argument("--seconds", type=float, default=2, help="for each engine and model")
    parser.add_argument("--main-peer", action="store_true", help="leave out the other peers")
    parser.add_argument("--bf16", action="store_true", help="time --precision bf16 instead")
    parser.add_argument("--portable", action="store_true", help="time c beside x86-avx2 instead")
    parser.add_argument("--compiler", action="store_true", help="time the compiler instead")
    args = parser.parse_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with tempfile.TemporaryDirectory() as scratch:
        print_table(Path(scratch), args)


if __name__ == "__main__":
    main()
