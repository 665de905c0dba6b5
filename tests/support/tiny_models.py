"""Small models and tools for the tests of the commands, the library and the generated code."""

import os
import shlex
import subprocess

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from harness import DIGITS, report_of

FLOAT_CASE, INT8_CASE = DIGITS / "float", DIGITS / "int8"
FLOAT_MODEL, INT8_MODEL = FLOAT_CASE / "model.onnx", INT8_CASE / "model.tflite"
FLOAT_INPUT, INT8_INPUT = FLOAT_CASE / "input_0.npy", INT8_CASE / "input_0.npy"
STRICT = ("-Wall", "-Wextra", "-Werror")
# Sanitizers, in the sanitized run of the suite.
CFLAGS = shlex.split(os.environ.get("CFLAGS", ""))


def save_model(path, nodes, inputs, outputs, constants=None, dtype=TensorProto.FLOAT, **options):
    """`inputs` maps names to shapes, and `constants` to arrays. `options` go to onnx.save."""
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info(name, dtype, shape) for name, shape in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in (constants or {}).items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, str(path), format="protobuf", **options)
    return path


def identity_model(path, shape, dtype=TensorProto.FLOAT):
    node = helper.make_node("Identity", ["x"], ["y"])
    return save_model(path, [node], {"x": shape}, ["y"], dtype=dtype)


def subtract_model(path, shape=(2, 3), names=("a", "b")):
    node = helper.make_node("Sub", names, ["difference"])
    return save_model(path, [node], dict.fromkeys(names, shape), ["difference"])


def dense_model(path, weights, **options):
    node = helper.make_node("MatMul", ["x", "weights"], ["y"])
    return save_model(
        path, [node], {"x": (1, len(weights))}, ["y"], {"weights": weights}, **options
    )


def random_floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def saved(path, array):
    np.save(path, array)
    return path


def contents(folder):
    """Every file in a folder, hidden ones too."""
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def compiled(model, folder, name, *options):
    return report_of("compile", model, "-o", folder, "--name", name, *options)


def call(*words, cwd=None, env=None, status=0):
    """All that a tool prints. It must end with this status."""
    done = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, cwd=cwd, env=env, check=False
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr
