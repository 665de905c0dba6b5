"""The results of a dynamically quantised model, one step at a time.

Its final outputs cannot be compared. One value that rounds the other way grows from layer to layer:
two of ONNX Runtime's own optimisation levels give MiniLM results that are 15% apart. So the oracle
quantises Ingot's value at each DynamicQuantizeLinear, and must agree on all that lies between them.
"""

from pathlib import Path

import onnx
from onnx import TensorProto, helper

import engines
from models import Array, Model


def quantisers(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    return [node for node in model.graph.node if node.op_type == "DynamicQuantizeLinear"]


def float_port(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, None)


def both_sides(model: Model, folder: Path, options: list[str]) -> tuple[list[Array], list[Array]]:
    """Ingot's outputs and the oracle's: the model's own, then each quantiser's input."""
    network, shown, fed = onnx.load(model.path), folder / "shown.onnx", folder / "fed.onnx"
    count = len(network.graph.output)
    network.graph.output.extend(float_port(node.input[0]) for node in quantisers(network))
    onnx.save(network, shown)
    ours, _ = engines.ingot(Model(shown, model.inputs), folder / "shown", options)
    ours.run()

    for node in quantisers(network):
        node.input[0] += ":fed"
        network.graph.input.append(float_port(node.input[0]))
    onnx.save(network, fed)
    given = [*model.inputs, *ours.outputs()[count:]]
    oracle = engines.onnx_runtime(Model(fed, given), exact=True)
    oracle.run()
    return ours.outputs(), oracle.outputs()
