"""The standard's node cases with their inputs' sizes left open. Each then runs below its bounds, so
an operator that takes a bound for a size misses the stored answer."""

import re

import onnx
import pytest
from onnx import numpy_helper

from harness import ingot, numbered
from onnx_models import saved
from test_onnx_suite import NODE_CASES, assert_stored_answers, node_case, stored_tensor
from varying import Build

# Those that others repeat, that NumPy has no type for, or whose only input is a shape.
LEFT_OUT = "expanded|bf16|bfloat|constantofshape"
CASES = [name for name in NODE_CASES if not re.search(LEFT_OUT, name.lower())]


def opened(case):
    """The model, its inputs, and their sizes by name. Later lists and scalars become constants."""
    model = onnx.load(case / "model.onnx")
    stored = map(stored_tensor, numbered(case / "test_data_set_0", "input", "pb"))
    inputs, sizes = [], {}
    for position, (port, x) in enumerate(zip([*model.graph.input], stored, strict=True)):
        if x.ndim <= (position > 0):
            model.graph.input.remove(port)
            model.graph.initializer.append(numpy_helper.from_array(x, port.name))
            continue
        inputs.append(x)
        for axis, dim in enumerate(port.type.tensor_type.shape.dim):
            dim.dim_param = f"size{position}_{axis}"
            sizes[dim.dim_param] = x.shape[axis]
    return model, inputs, sizes


def widest_options(path, sizes):
    """Lets all sizes vary but those that a refusal names."""
    varying = [*sizes]
    while True:
        spans = {name: f"0..{n + 3}" if name in varying else n for name, n in sizes.items()}
        options = [word for name in spans for word in ("--dim", f"{name}={spans[name]}")]
        done = ingot("inspect", path, *options, status=None)
        if not done.returncode:
            return options
        named = [name for name in varying if name in done.stderr]
        assert named, done.stderr
        varying.remove(named[-1])


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_node_below_its_bounds(name, tmp_path):
    model, inputs, sizes = opened(node_case(name))
    path = saved(model, tmp_path)
    with Build(path, "--target", "c", *widest_options(path, sizes), compiler="cc") as build:
        assert_stored_answers(node_case(name), build(*inputs))
