"""Compiles graphs of 4,000 and 40,000 nodes, and prints the table of docs/limits.md."""

import argparse
import resource
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests/support"))
GRAPHS = runpy.run_path(str(ROOT / "tests/support/large_graphs.py"))


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(model: Path, options: list[str], repeats: int) -> tuple[float, float, float]:
    """The least wall seconds, CPU seconds and peak MiB of several compilations."""
    words = [str(ROOT / "build/ingot"), "compile", str(model), "-o", str(model.parent)]
    words += ["--weights", "file", *options]  # or only the smaller model would print its weights
    runs = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), children_seconds()
        timed = ["/usr/bin/time", "-f", "%M", *words]
        done = subprocess.run(timed, capture_output=True, text=True, check=True)
        mib = int(done.stderr.split()[-1]) / 1024
        runs.append((time.perf_counter() - wall, children_seconds() - cpu, mib))
    return min(run[0] for run in runs), min(run[1] for run in runs), min(run[2] for run in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to ingot.")
    parser.add_argument("--format", choices=GRAPHS["WRITERS"], default="onnx")
    parser.add_argument("--repeats", type=int, default=3)
    arguments, options = parser.parse_known_args()
    print("| Graph | CPU s, 4,000 | CPU s, 40,000 | CPU ratio | Wall ratio | Peak MiB |")
    print("|---|--:|--:|--:|--:|--:|")
    for shape in GRAPHS["SHAPES"]:
        with tempfile.TemporaryDirectory() as folder:
            models = [
                GRAPHS["large_model"](Path(folder), shape, count, arguments.format)
                for count in (4_000, 40_000)
            ]
            small, large = (measure(model, options, arguments.repeats) for model in models)
        print(
            f"| {shape} | {small[1]:.2f} | {large[1]:.2f} | {large[1] / small[1]:.1f} "
            f"| {large[0] / small[0]:.1f} | {large[2]:,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
