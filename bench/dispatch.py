"""Times x86-64 beside code for one instruction set, and prints the table of docs/shipping.md."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import engines
from models import MODELS
from run import answers, check, duration, median_ratio, processor_name, time_interleaved

# For each target, the macros that keep x86-64 to its instruction set on a better processor.
LIMITS = {
    "native": [],
    "x86-avx2-vnni": ["-DINGOT_NO_AVX512"],
    "x86-avx2": ["-DINGOT_NO_AVX512", "-DINGOT_NO_AVX_VNNI"],
}


def code_bytes(folder: Path) -> int:
    sections = subprocess.check_output(["size", "-A", folder / "model.so"], text=True)
    return next(int(line.split()[1]) for line in sections.splitlines() if line.startswith(".text"))


def measure(name: str, folder: Path, args: argparse.Namespace) -> str:
    model = MODELS[name][0](folder)
    own, single = engines.ingot(model, folder / "single", ["--target", args.beside])
    ours, report = engines.ingot(model, folder, ["--target", "x86-64"])
    times = time_interleaved({"Ingot": ours, "single": own}, args.seconds)
    if not model.is_checked_in_steps:
        check(ours.outputs(), answers(model), model.path.suffix == ".tflite", model.tolerance)
    ratios = (
        median_ratio(times["Ingot"], times["single"]),
        *(report[field] / single[field] for field in ("weight_bytes", "arena_bytes")),
    )
    code = f"{code_bytes(folder) // 1000} KB, {code_bytes(folder / 'single') // 1000} KB"
    cells = [name, duration(min(times["Ingot"])), *(f"{ratio:.2f}" for ratio in ratios), code]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = ["minilm", "minilm_int8", "resnet50", "mobilenet_v2"]
    parser.add_argument("models", nargs="*", default=usual, help=f"any of: {', '.join(MODELS)}")
    parser.add_argument("--beside", choices=LIMITS, default="native")
    parser.add_argument("--seconds", type=float, default=2, help="for each build and model")
    args = parser.parse_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["CC"] = " ".join([os.environ.get("CC", "cc"), *LIMITS[args.beside]])
    print(f"{processor_name()}: x86-64 over {args.beside}\n")
    print("| Model | x86-64 | Time | Weights | Arena | Code of each |", "|---" * 6 + "|", sep="\n")
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.models:
            (Path(scratch) / name).mkdir()
            print(measure(name, Path(scratch) / name, args), flush=True)


if __name__ == "__main__":
    main()
