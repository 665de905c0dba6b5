"""The answers of ONNX Runtime and TensorFlow Lite, for outputs and for every layer."""

import contextlib
import importlib
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import RunError
from ._ports import Array, Port

# Each package's interpreter, and its last version that rounds as microcontrollers' runtimes do.
_TFLITE_RUNTIMES = {
    "ai-edge-litert": ("ai_edge_litert.interpreter", (1, 2)),
    "tensorflow": ("tensorflow.lite.python.interpreter", (2, 19)),
    "tensorflow-cpu": ("tensorflow.lite.python.interpreter", (2, 19)),
}
_AGREEING_RUNTIME = "ai-edge-litert==1.2.0"


@dataclass
class Start:
    """A state after a reset, which holds zero in its own scale."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]


def _given(value: Array | Start, zero: int = 0) -> Array:
    return np.full(value.shape, zero, value.dtype) if isinstance(value, Start) else value


@dataclass
class Answers:
    outputs: list[Array]
    layers: dict[str, Array]
    by_name: dict[str, Array]
    """The outputs, by their names and by those in a signature."""


Oracle = Callable[[Sequence[Array | Start]], Answers]
"""It takes all of the model's inputs, in order. Its variables last from one call to the next."""


def _require(module: str, packages: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise RunError(
            f"error: the answers need {module}\n  help: pip install {packages}"
        ) from None


def copy_onnx(source: str | bytes, path: Path) -> Any:
    """With any external data. Returns the onnx.ModelProto, which holds all of its weights."""
    onnx = _require("onnx", "onnx onnxruntime")
    if isinstance(source, bytes):
        model = onnx.load_from_string(source)
    else:
        model = onnx.load(source, format="protobuf")
    onnx.save(model, path)
    return model


def _as_compiled(value: Any, classes: Sequence[str | int] | None) -> Any:
    """A ZipMap's dicts as rows of scores, and the names of classes as their positions."""
    if classes is None:
        return value
    if isinstance(value, list):
        rows = [[scores[name] for name in classes] for scores in value]
        return np.array(rows, np.float32).reshape(len(value), len(classes))
    if value.dtype.kind != "O":
        return value
    positions = {name: at for at, name in enumerate(classes)}
    return np.array([positions[name] for name in value.flat], np.int64).reshape(value.shape)


def onnx_oracle(model: Any, names: Sequence[str], ports: Sequence[Port]) -> Oracle:
    """With optimisations off, which would change the rounding and merge layers."""
    runtime = _require("onnxruntime", "onnxruntime")
    outputs = [output.name for output in model.graph.output]
    nodes = [node for node in model.graph.node if node.op_type != "Constant"]
    written = [name for node in nodes for name in node.output if name]
    for name in sorted(set(written) - set(outputs)):
        model.graph.output.add().name = name
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = runtime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

    def answer(inputs: Sequence[Array | Start]) -> Answers:
        results = session.run(None, dict(zip(names, map(_given, inputs), strict=True)))
        values = dict(zip((output.name for output in model.graph.output), results, strict=True))
        values |= {port.name: _as_compiled(values[port.name], port.classes) for port in ports}
        arrays = (name for name in written if hasattr(values[name], "dtype"))
        layers = {name: values[name] for name in arrays if values[name].dtype.kind != "O"}
        by_name = {name: values[name] for name in outputs}
        return Answers([values[name] for name in outputs], layers, by_name)

    return answer


def _choose_runtime() -> tuple[Any, bool]:
    """An installed interpreter's module, and whether it rounds as Ingot does."""
    found = []
    for package, (module, last) in _TFLITE_RUNTIMES.items():
        with contextlib.suppress(metadata.PackageNotFoundError):
            version = tuple(map(int, metadata.version(package).split(".")[:2]))
            found.append((module, version <= last))
    module, agrees = max(found, key=lambda each: each[1], default=("ai_edge_litert", False))
    return _require(module, _AGREEING_RUNTIME), agrees


def _warn_of_known_differences(interpreter: Any, rounds_alike: bool) -> None:
    dtypes = {tensor["index"]: tensor["dtype"] for tensor in interpreter.get_tensor_details()}
    operands = {
        (layer["op_name"], *(np.dtype(dtypes.get(index)).name for index in layer["inputs"][:2]))
        for layer in interpreter._get_ops_details()
    }
    if not rounds_alike and any(each[::2] == ("FULLY_CONNECTED", "int8") for each in operands):
        warnings.warn(
            "this TensorFlow Lite rounds FULLY_CONNECTED differently from 2.19 and from Ingot, so "
            f"results may be a step apart\n  help: pip install {_AGREEING_RUNTIME}",
            stacklevel=5,
        )
    if any(each[1:] == ("float32", "int8") for each in operands):
        warnings.warn(
            "TensorFlow Lite quantises the float inputs of int8 weights on each run, and Ingot "
            "does not, so results will differ\n  help: convert with a representative data set",
            stacklevel=5,
        )


def _interpreter(module: Any, path: Path) -> Any:
    """With the reference kernels; the optimised ones round differently."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*deprecated")
        return module.Interpreter(
            str(path),
            experimental_op_resolver_type=module.OpResolverType.BUILTIN_REF,
            experimental_preserve_all_tensors=True,
        )


def tflite_oracle(
    path: Path, signature: str | None, names: Sequence[str], outputs: Sequence[Port]
) -> Oracle:
    """`names` are the inputs' in the signature."""
    module, rounds_alike = _choose_runtime()
    interpreter = _interpreter(module, path)
    _warn_of_known_differences(interpreter, rounds_alike)
    if signature is None:
        return partial(_first_subgraph_answers, interpreter, _output_aliases(module, path))
    runner = interpreter.get_signature_runner(signature)
    return partial(_signature_answers, interpreter, runner, names, outputs)


def _output_aliases(module: Any, path: Path) -> dict[str, str]:
    """By the tensors' names. An interpreter that has a runner cannot resize its inputs."""
    interpreter = _interpreter(module, path)
    runners = map(interpreter.get_signature_runner, interpreter.get_signature_list())
    return {
        port["name"]: alias
        for runner in runners
        for alias, port in runner.get_output_details().items()
    }


def _first_subgraph_answers(
    interpreter: Any, aliases: dict[str, str], inputs: Sequence[Array | Start]
) -> Answers:
    ports = list(zip(interpreter.get_input_details(), inputs, strict=True))
    for port, array in ports:
        if tuple(port["shape"]) != array.shape:
            interpreter.resize_tensor_input(port["index"], array.shape)
    interpreter.allocate_tensors()
    for port, array in ports:
        interpreter.set_tensor(port["index"], _given(array, port["quantization"][1]))
    interpreter.invoke()
    written = {index for layer in interpreter._get_ops_details() for index in layer["outputs"]}
    tensors = [tensor for tensor in interpreter.get_tensor_details() if tensor["index"] in written]
    uses = Counter(tensor["name"] for tensor in tensors)
    layers = {
        tensor["name"] or f"tensor_{tensor['index']}": interpreter.get_tensor(tensor["index"])
        for tensor in tensors
        if _is_numeric(tensor) and (uses[tensor["name"]] == 1 or not tensor["name"])
    }
    results = interpreter.get_output_details()
    outputs = [interpreter.get_tensor(port["index"]) for port in results]
    by_name = {port["name"]: array for port, array in zip(results, outputs, strict=True)}
    by_alias = {aliases[name]: array for name, array in by_name.items() if name in aliases}
    return Answers(outputs, layers, by_alias | by_name)


def _signature_answers(
    interpreter: Any,
    runner: Any,
    names: Sequence[str],
    outputs: Sequence[Port],
    inputs: Sequence[Array | Start],
) -> Answers:
    """Only of the first subgraph does the interpreter tell which tensors its operators write. So
    the layers here are all the tensors that it has values for."""
    zeros = {name: port["quantization"][1] for name, port in runner.get_input_details().items()}
    results = runner(
        **{name: _given(value, zeros[name]) for name, value in zip(names, inputs, strict=True)}
    )
    by_name = {port["name"]: results[alias] for alias, port in runner.get_output_details().items()}
    tensors = interpreter.get_tensor_details(runner._subgraph_index)
    uses = Counter(tensor["name"] for tensor in tensors)
    values = {}
    for tensor in tensors:
        with contextlib.suppress(ValueError):  # it has none
            if _is_numeric(tensor) and uses[tensor["name"]] == 1:
                values[tensor["name"]] = interpreter.get_tensor(
                    tensor["index"], runner._subgraph_index
                )
    return Answers([results[port.alias] for port in outputs], values, results | by_name)


def _is_numeric(tensor: dict[str, Any]) -> bool:
    """Handles of variables have no values to read, nor have empty tensors."""
    return bool(np.dtype(tensor["dtype"]).kind in "biuf" and tensor["shape"].all())
