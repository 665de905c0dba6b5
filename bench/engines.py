"""Ingot and its peers behind one interface: a call that runs the model, and its latest outputs."""

import ctypes
import functools
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from models import ROOT, Array, Model

INGOT = Path(os.environ.get("INGOT", ROOT / "build" / "ingot")).resolve()
ALIGNMENT = 64


@dataclass
class Engine:
    """Inputs are in place before `run`, so that no engine is charged for copying them."""

    run: Callable[[], object]
    outputs: Callable[[], list[Array]]


def aligned(like: Array) -> Array:
    raw = np.zeros(like.nbytes + ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % ALIGNMENT
    copy: Array = raw[start : start + like.nbytes].view(like.dtype).reshape(like.shape)
    copy[...] = like
    return copy


def build_library(source: Path, flags: list[str]) -> ctypes.CDLL:
    library = source.with_suffix(".so")
    compiler = shlex.split(os.environ.get("CC", "cc"))
    command = [*compiler, "-O2", "-shared", "-fPIC", source.name, "-o", library.name, *flags]
    subprocess.run(command, cwd=source.parent, check=True)
    return ctypes.CDLL(str(library))


def function_engine(function: Callable[..., object], arrays: list[Array], count: int) -> Engine:
    """For a C function that takes the arrays, the last `count` of them outputs."""
    arrays = [aligned(array) for array in arrays]
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in arrays]
    return Engine(functools.partial(function, *pointers), lambda: arrays[-count:])


def compile_command(model: Model, folder: Path, options: list[str]) -> list[str]:
    command = [str(INGOT), "compile", str(model.path), "-o", str(folder), "--name", "model"]
    return [*command, *shape_options(model), "--json", *options]


def shape_options(model: Model) -> list[str]:
    inputs = zip(input_names(model), model.inputs, strict=False)
    return [f"--shape={name}={'x'.join(map(str, array.shape))}" for name, array in inputs]


def input_names(model: Model) -> list[str]:
    """Of an ONNX model, whose sizes may be open."""
    if model.path.suffix != ".onnx":
        return []
    graph = onnx.load(model.path, load_external_data=False).graph
    return [value.name for value in graph.input][: len(model.inputs)]


def ingot(
    model: Model, folder: Path, options: list[str], cflags: list[str] | None = None
) -> tuple[Engine, dict[str, Any]]:
    """`cflags` replace those of the report."""
    report = json.loads(subprocess.check_output(compile_command(model, folder, options)))
    outputs = [np.zeros(port["shape"], port["dtype"]) for port in report["outputs"]]
    arrays = [np.zeros(report["arena_bytes"], np.uint8), *model.inputs, *outputs]
    flags = report["cflags"] if cflags is None else cflags
    library = build_library(folder / "model.c", flags + report["ldflags"])
    return function_engine(library.model_run, arrays, len(outputs)), report


def interpreter_engine(interpreter: Any, model: Model) -> Engine:
    interpreter.allocate_tensors()
    ports = interpreter.get_output_details()
    # The public method adds checks in Python that would count against the peer.
    run = interpreter._interpreter.Invoke

    def outputs() -> list[Array]:
        # A run may reuse its inputs' memory, which only the results would show.
        for port, array in zip(interpreter.get_input_details(), model.inputs, strict=True):
            interpreter.set_tensor(port["index"], array)
        run()
        return [interpreter.get_tensor(port["index"]) for port in ports]

    outputs()
    return Engine(run, outputs)


def tensorflow_lite(model: Model, resolver: str = "AUTO") -> Engine:
    import tensorflow as tf

    kind = tf.lite.experimental.OpResolverType[resolver]
    interpreter = tf.lite.Interpreter(
        str(model.path), num_threads=1, experimental_op_resolver_type=kind
    )
    return interpreter_engine(interpreter, model)


def litert(model: Model) -> Engine:
    from ai_edge_litert.interpreter import Interpreter

    return interpreter_engine(Interpreter(str(model.path), num_threads=1), model)


def onnx_runtime(model: Model, exact: bool = False) -> Engine:
    """Without VNNI, its fastest int8 products saturate. An oracle must be `exact`."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    options.add_session_config_entry("session.x64quantprecision", str(int(exact)))
    session = onnxruntime.InferenceSession(model.path, options, ["CPUExecutionProvider"])
    binding = session.io_binding()
    for port, array in zip(session.get_inputs(), model.inputs, strict=True):
        binding.bind_cpu_input(port.name, array)
    for port in session.get_outputs():
        binding.bind_output(port.name)
    return Engine(
        functools.partial(session.run_with_iobinding, binding), binding.copy_outputs_to_cpu
    )


def open_vino(model: Model, precision: str = "f32") -> Engine:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # no usage reports
    import openvino

    core = openvino.Core()
    network = core.read_model(model.path)
    network.reshape({index: array.shape for index, array in enumerate(model.inputs)})
    settings = {
        "INFERENCE_NUM_THREADS": 1,
        "INFERENCE_PRECISION_HINT": precision,
        "ENABLE_CPU_PINNING": False,
    }
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    request.infer(model.inputs)
    run = functools.partial(request.infer, share_outputs=True)
    return Engine(run, lambda: [tensor.data for tensor in request.output_tensors])


def emx_command(folder: Path) -> Path:
    """It needs a newer protobuf than TensorFlow allows, and so an environment of its own."""
    command = folder / "bin" / "emx-onnx-cgen"
    if not command.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run(
            [folder / "bin" / "pip", "install", "-q", "emx-onnx-cgen==1.4.0"], check=True
        )
    return command


def with_fixed_sizes(model: Model, path: Path) -> Path:
    """A copy in one file, with the sizes of the inputs filled in."""
    proto = onnx.load(model.path)
    for value, array in zip(proto.graph.input, model.inputs, strict=False):
        for dimension, size in zip(value.type.tensor_type.shape.dim, array.shape, strict=True):
            dimension.dim_value = size
    del proto.graph.value_info[:]
    for value in proto.graph.output:
        value.type.tensor_type.ClearField("shape")
    onnx.save(onnx.shape_inference.infer_shapes(proto, data_prop=True), path)
    return path


def emx_onnx_cgen(model: Model, folder: Path, like: list[Array]) -> Engine:
    source = folder / "emx.c"
    command = emx_command(ROOT / "build" / "bench" / "emx")
    fixed = with_fixed_sizes(model, folder / "emx.onnx")
    options = ["--model-name", "emx", "--large-weight-threshold", "0"]
    subprocess.run([command, "compile", fixed, source, *options], check=True, capture_output=True)
    arrays = [*model.inputs, *(np.zeros_like(array) for array in like)]
    if re.search(r"void emx\(\s*int", source.read_text()):
        raise ValueError("the generated function takes open sizes")
    library = build_library(source, ["-O3", "-march=native", "-lm"])
    return function_engine(library.emx, arrays, len(like))
