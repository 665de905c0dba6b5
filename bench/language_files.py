"""SmolLM2-135M-Instruct, in the forms that Ingot, ONNX Runtime and llama.cpp read."""

import ctypes
import os
import subprocess
from pathlib import Path

from models import ROOT

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FOLDER = Path(os.environ.get("INGOT_LANGUAGE_FILES", ROOT / ".venv" / "smollm2"))
TOOL = ROOT.parent / "shared" / "tools" / "make-language-model"
EXPORTER = ROOT / ".venv" / "exporter" / "bin" / "python"


def onnx_file(form: str = "") -> Path:
    """`form` is empty for float32, or else "q8", "q4" or "q4_acc0"."""
    path = FOLDER / "onnx" / (f"model_{form}.onnx" if form else "model.onnx")
    if not path.exists():
        steps = "nbits,onnx" if form else "onnx"
        subprocess.run([EXPORTER, TOOL, FOLDER, "--model", MODEL, "--only", steps], check=True)
    return path


def write_float_gguf(path: Path) -> None:
    """The tool's own last step needs a program that llama-cpp-python does not install."""
    from huggingface_hub import snapshot_download

    source = snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors", "*.txt"])
    script = (
        "import pathlib, runpy, sys; "
        "runpy.run_path(sys.argv[1])['write_gguf'](*map(pathlib.Path, sys.argv[2:]))"
    )
    subprocess.run([EXPORTER, "-c", script, TOOL, source, path], check=True)


def quantize_gguf(path: Path, form: str) -> None:
    import llama_cpp

    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{form.upper()}")
    if llama_cpp.llama_model_quantize(bytes(gguf_file("f32")), bytes(path), ctypes.byref(settings)):
        raise RuntimeError(f"llama.cpp could not write {path}")


def gguf_file(form: str) -> Path:
    """`form` is "f32", "q8_0" or "q4_0"."""
    path = FOLDER / f"model-{form}.gguf"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        if form == "f32":
            write_float_gguf(unfinished)
        else:
            quantize_gguf(unfinished, form)
        unfinished.rename(path)
    return path
