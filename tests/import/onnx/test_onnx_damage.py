"""Malformed ONNX graphs are compiled or refused, and never crash the compiler."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from harness import ingot, numbered, sample
from onnx_models import saved
from test_onnx_suite import NODE_CASES, node_case

EXTREMES = [-(2**63), -(2**31), -2, -1, 0, 1, 2, 3, 9, 2**31, 2**63 - 1]
ELEMENTS = [1, 2, 3, 6, 7, 9, 10, 11]
CASES = [name for name in NODE_CASES if "expanded" not in name]


def pick(random, items):
    return items[random.integers(len(items))]


def with_constant_integers(case):
    """The case's model, with its int64 inputs as weights so that its shapes are known."""
    model = onnx.load(case / "model.onnx")
    for port, path in zip(
        model.graph.input, numbered(case / "test_data_set_0", "input", "pb"), strict=True
    ):
        tensor = onnx.load_tensor(path)
        if tensor.data_type == onnx.TensorProto.INT64 or port.name == "scales":
            tensor.name = port.name
            model.graph.initializer.append(tensor)
    for port in model.graph.output:
        port.ClearField("type")
    return model


def damage_attribute(graph, random):
    numeric = [a for node in graph.node for a in node.attribute if a.ints or a.type == a.INT]
    attribute = pick(random, numeric) if numeric else onnx.AttributeProto()
    if attribute.ints:
        attribute.ints[random.integers(len(attribute.ints))] = pick(random, EXTREMES)
    else:
        attribute.i = pick(random, EXTREMES)


def damage_operand(graph, random):
    node = pick(random, graph.node)
    if node.input:
        node.input[random.integers(len(node.input))] = pick(random, [*node.input, ""])


def damage_weight(graph, random):
    for tensor in graph.initializer:
        values = numpy_helper.to_array(tensor).copy()
        if values.size and random.random() < 0.6:
            values.flat[random.integers(values.size)] = pick(random, EXTREMES)
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))


def damage_input(graph, random):
    tensor = (pick(random, graph.input) if graph.input else onnx.ValueInfoProto()).type.tensor_type
    dims, choice = tensor.shape.dim, random.random()
    if dims and choice < 0.5:
        pick(random, dims).dim_value = pick(random, [0, 1, 2, 5])
    elif dims and choice < 0.75:
        del dims[random.integers(len(dims))]
    else:
        tensor.elem_type = pick(random, ELEMENTS)


def check_damaged(name, seed, folder):
    random = np.random.default_rng([seed, *name.encode()])
    model = with_constant_integers(node_case(name))
    original = model.SerializeToString()
    for _ in range(20):  # a kind of damage may not apply to this model
        damage = pick(random, [damage_attribute, damage_operand, damage_weight, damage_input])
        damage(model.graph, random)
        if model.SerializeToString() != original:
            break
    done = ingot("compile", saved(model, folder), "-o", folder / "out", status=None)
    assert done.returncode in (0, 3), f"{name}, seed {seed}: {done.stderr}"
    assert done.returncode == 0 or "error: " in done.stderr


def test_damaged_graphs(tmp_path):
    for name in sample(CASES, 3):
        check_damaged(name, 0, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 5))
def test_more_damaged_graphs(tmp_path, seed):
    for name in CASES:
        check_damaged(name, seed, tmp_path)


def test_flipped_bytes(tmp_path):
    whole = (node_case("test_loop11") / "model.onnx").read_bytes()
    random, path = np.random.default_rng(0), tmp_path / "model.onnx"
    for position in sample(range(len(whole)), 4):
        path.write_bytes(whole[:position] + random.bytes(1) + whole[position + 1 :])
        done = ingot("dump", path, status=None)
        assert done.returncode in (0, 3), f"byte {position}: {done.stderr}"
