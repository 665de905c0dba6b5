"""The long run: python -m random_graphs --seeds 0:1000 --targets c,x86-avx2"""

import argparse
import os
import sys
from collections import Counter
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("PYTHON", sys.executable)

from random_graphs import compare_sizes
from random_graphs.bad_indices import missed, spoiled
from random_graphs.compare import PLANS, Setting, failures, save_shrunk
from random_graphs.varying_graph import varying_case


def generator(name):
    """What makes a case, and its kind of graph. Only TFLite needs TensorFlow, slow to import."""
    if name != "tflite":
        from random_graphs.onnx_graph import OnnxGraph, RareGraph, onnx_case, rare_case

        return {"onnx": (onnx_case, OnnxGraph), "onnx-rare": (rare_case, RareGraph)}[name]
    from random_graphs.tflite_graph import TfliteGraph, tflite_case

    return tflite_case, TfliteGraph


def arguments():
    def words(text):
        return text.split(",")

    parser = argparse.ArgumentParser(prog="python -m random_graphs")
    parser.add_argument("--seeds", default="0:100", help="FIRST:END; each gives a graph per format")
    parser.add_argument(
        "--formats", type=words, default="onnx,tflite", help="or onnx-rare, or varying"
    )
    parser.add_argument("--targets", type=words, default="c,native", help="each runs every graph")
    parser.add_argument("--plans", type=words, default=",".join(PLANS[:3]), help="taken in turn")
    parser.add_argument("--compilers", type=words, default="gcc -O1", help="taken in turn")
    parser.add_argument("--batch", type=int, default=25, help="graphs in one model")
    parser.add_argument("--tame", action="store_true", help="no extreme values; int8 only")
    parser.add_argument("--out", type=Path, default="failures", help="the folder for shrunk cases")
    return parser.parse_args()


def fixed_faults(name, seeds, settings, given):
    generate, graph = generator(name)
    cases = {f"{name}-{seed}": generate(seed, given.tame) for seed in seeds}
    bad = {seed: spoiled(cases[f"{name}-{seed}"], seed, graph) for seed in seeds}
    for setting in settings:
        for label, case in failures(cases, setting).items():
            yield save_shrunk(case, setting, given.out / f"{label}-{setting.target}")
        for seed, case in bad.items():
            if case and (fault := missed(case, setting)):
                yield f"{name}-{seed} on {setting.target} misses a bad index: {fault}"


def varying_faults(name, seeds, settings, given):
    cases = {f"{name}-{seed}": varying_case(seed) for seed in seeds}
    for setting in settings:
        for label, case in failures(cases, setting, compare_sizes.differences).items():
            yield compare_sizes.save_shrunk(case, setting, given.out / f"{label}-{setting.target}")


def main():
    given, ran, failed = arguments(), Counter(), 0
    first, end = map(int, given.seeds.split(":"))
    for turn, start in enumerate(range(first, end, given.batch)):
        seeds = range(start, min(start + given.batch, end))
        plan, compiler = (each[turn % len(each)] for each in (given.plans, given.compilers))
        settings = [Setting(target, plan, compiler) for target in given.targets]
        for name in given.formats:
            find = varying_faults if name == "varying" else fixed_faults
            for fault in find(name, seeds, settings, given):
                print(fault, flush=True)
                failed += 1
            ran.update({(target, plan, name): len(seeds) for target in given.targets})
        print(f"done to seed {seeds.stop}, in {sum(os.times()[:4]):.0f} CPU seconds", flush=True)
    for (target, plan, name), count in sorted(ran.items()):
        print(f"{count:6} {name} graphs on {target}, plan {plan}")
    print(f"{failed} failed")
    return int(failed > 0)


sys.exit(main())
