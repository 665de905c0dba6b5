"""Times an npm package beside onnxruntime-web, in Node and in Chromium, on one thread.

It prints the table of docs/webassembly.md. It needs tests/support on PYTHONPATH.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from browser import Browser
from engines import INGOT
from models import QUANTISED_TOLERANCE, ROOT, Model, in_dynamic_int8, in_qdq, minilm, mobilenet_v2
from run import answers, check, median_ratio, processor_name
from web_server import serving

PEER = ROOT / ".venv/onnxruntime-web/node_modules/onnxruntime-web/dist"
MODELS: dict[str, Callable[[Path], Model]] = {
    "minilm": minilm,
    "mobilenet_v2_int8": in_qdq(mobilenet_v2),
    "minilm_int8": in_dynamic_int8(minilm),
    "mobilenet_v2_f32": mobilenet_v2,
}
Results = list[dict[str, Any]]


def fill_folder(folder: Path, model: Model) -> None:
    """Sizes are left to vary, up to the timed ones, as they do for the peer."""
    ports = onnx.load(model.path).graph.input
    inputs = []
    bounds: dict[str, int] = {}
    for i, (port, array) in enumerate(zip(ports, model.inputs, strict=True)):
        array.tofile(folder / f"input_{i}")
        inputs.append({"name": port.name, "dtype": array.dtype.name, "shape": array.shape})
        axes = zip(port.type.tensor_type.shape.dim, array.shape, strict=True)
        bounds |= {axis.dim_param: size for axis, size in axes if axis.dim_param}
    (folder / "inputs.json").write_text(json.dumps(inputs))
    options = [f"--dim={name}=1..{size}" for name, size in bounds.items()]
    options += ["--package", "npm", "--name", "net", "-o", str(folder / "package")]
    subprocess.run([INGOT, "compile", model.path, *options], check=True, stdout=subprocess.DEVNULL)
    (folder / "model.onnx").symlink_to(model.path)
    (folder / "ort").symlink_to(PEER)
    (folder / "index.html").write_text('<!doctype html><link rel="icon" href="data:,">')
    shutil.copy(Path(__file__).with_suffix(".mjs"), folder)


def in_node(folder: Path, _: str, call: str) -> Results:
    script = f"{call}.then((results) => console.log(JSON.stringify(results)))"
    results: Results = json.loads(subprocess.check_output(["node", "-e", script], cwd=folder))
    return results


def in_chromium(folder: Path, url: str, call: str) -> Results:
    browser = Browser(folder / "profile")
    try:
        browser.visit(url)
        results: Results = browser.evaluate(call)
        return results
    finally:
        browser.close()


HOSTS = {"node": in_node, "chromium": in_chromium}


def print_rows(name: str, scratch: Path, args: argparse.Namespace) -> None:
    model, folder = MODELS[name](scratch), scratch / name
    folder.mkdir()
    fill_folder(folder, model)
    want = answers(model)[0].ravel()
    tolerance = 2 * QUANTISED_TOLERANCE if model.is_checked_in_steps else model.tolerance
    code = (folder / "package/net.wasm").stat().st_size
    for host in args.hosts.split(","):
        with serving(folder) as url:
            call = f'import("./webassembly.mjs").then((m) => m.measure("{url}", {args.seconds}))'
            ours, peer = HOSTS[host](folder, url, call)
        for each in (ours, peer):
            check([np.array(each["output"], want.dtype)], [want], False, tolerance)
        times = " | ".join(f"{statistics.median(each['times']):.1f} ms" for each in (ours, peer))
        ratio = median_ratio(ours["times"], peer["times"])
        first = f"{ours['first']:.0f} and {peer['first']:.0f} ms"
        print(f"| {name} | {host} | {times} | {ratio:.2f} | {first} | {code / 1e3:.0f} KB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"any of: {', '.join(MODELS)}")
    parser.add_argument("--hosts", default=",".join(HOSTS))
    parser.add_argument("--seconds", type=float, default=5, help="for each model and host")
    args = parser.parse_args()
    code = (PEER / "ort-wasm-simd-threaded.wasm").stat().st_size
    print(f"{processor_name()}; the peer's code is {code / 1e6:.1f} MB\n")
    print("| Model | In | Ingot | onnxruntime-web | Ratio | First results | Our code |")
    print("|---|---" + "|--:" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.models or MODELS:
            print_rows(name, Path(scratch), args)


if __name__ == "__main__":
    main()
