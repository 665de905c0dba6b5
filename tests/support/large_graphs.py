"""Graphs of any size, in the shapes that strain a compiler, written as ONNX, TFLite or Relay."""

import numpy as np
from onnx import helper

from tiny_models import save_model

CHANNELS, SIDE = 4, 8


class Graph:
    """Operators on images of one size. A value is its position in `nodes`."""

    def __init__(self):
        self.nodes, self.outputs = [], []
        self.random = np.random.default_rng(0)

    def add(self, operator, *operands):
        self.nodes.append((operator, operands))
        return len(self.nodes) - 1

    def inputs(self):
        return [value for value, (operator, _) in enumerate(self.nodes) if operator == "input"]

    def constant(self, operator):
        """The operand that only this node has, or None. Convolutions are 3 by 3."""
        shape = {"scale": (), "conv": (CHANNELS, CHANNELS, 3, 3)}.get(operator)
        return None if shape is None else np.float32(self.random.uniform(-0.3, 0.3, shape))


def chain(g, x, count):
    for _ in range(count // 3):
        x = g.add("tanh", g.add("add", g.add("scale", x), x))
    return [x]


def transposes(g, x, count):
    """The layout pass carries each transpose forward, through all that follows."""
    x = g.add("conv", x)
    for _ in range(count // 2):
        x = g.add("tanh", g.add("turn", x))
    return [x]


def convolutions(g, x, count):
    for _ in range(count // 2):
        x = g.add("relu", g.add("conv", x))
    return [x]


def residuals(g, x, count):
    for _ in range(count // 4):
        x = g.add("add", x, g.add("conv", g.add("relu", g.add("conv", x))))
    return [x]


def fan_out(g, x, count):
    return [g.add("concat", *(g.add("tanh", g.add("scale", x)) for _ in range(count // 2)))]


def wide_concat(g, x, count):
    """Its parts are used twice, so it has to copy them."""
    parts = [g.add("scale", x) for _ in range(count)]
    return [g.add("concat", *parts), g.add("concat", *reversed(parts))]


def live_tensors(g, x, count):
    """A U-net: every value on the way down waits for the way up."""
    waiting = []
    for _ in range(count // 3):
        x = g.add("conv", x)
        waiting.append(x)
    for skipped in reversed(waiting):
        x = g.add("conv", g.add("add", x, skipped))
    return [x]


def ports(g, x, count):
    return [g.add("tanh", g.add("add", x, g.add("input"))) for _ in range(count // 2)]


SHAPES = {
    shape.__name__: shape
    for shape in (
        chain,
        transposes,
        convolutions,
        residuals,
        fan_out,
        wide_concat,
        live_tensors,
        ports,
    )
}


def write_onnx(g, path):
    names = {"scale": "Mul", "conv": "Conv", "concat": "Concat", "turn": "Transpose"}
    attributes = {"conv": {"pads": [1] * 4}, "concat": {"axis": 1}, "turn": {"perm": [0, 1, 3, 2]}}
    nodes, constants = [], {}
    for value, (operator, operands) in enumerate(g.nodes):
        if operator == "input":
            continue
        reads = [f"v{operand}" for operand in operands]
        if (constant := g.constant(operator)) is not None:
            constants[f"c{value}"] = np.asarray(constant)
            reads.append(f"c{value}")
        name = names.get(operator, operator.capitalize())
        nodes.append(helper.make_node(name, reads, [f"v{value}"], **attributes.get(operator, {})))
    inputs = {f"v{value}": (1, CHANNELS, SIDE, SIDE) for value in g.inputs()}
    save_model(path, nodes, inputs, [f"v{value}" for value in g.outputs], constants)


def write_tflite(g, path):
    import tflite_builder as lite  # TensorFlow takes seconds to load

    names = {"scale": "MUL", "conv": "CONV_2D", "concat": "CONCATENATION", "turn": "TRANSPOSE"}
    options = {"conv": {"strideW": 1, "strideH": 1}, "concat": {"axis": 3}}
    model, values = lite.Model(), []
    bias = model.main.constant(np.zeros(CHANNELS), lite.FLOAT)
    for operator, operands in g.nodes:
        reads = [values[operand] for operand in operands]
        if (constant := g.constant(operator)) is not None:
            constant = constant.transpose(0, 2, 3, 1) if constant.ndim else constant
            reads += [model.main.constant(constant, lite.FLOAT), bias][: 1 + (operator == "conv")]
        if operator == "turn":
            reads.append([0, 2, 1, 3])
        if operator == "input":
            values.append(model.main.input(lite.FLOAT, (1, SIDE, SIDE, CHANNELS)))
        else:
            name = names.get(operator, operator.upper())
            values.append(model.main.apply(name, reads, **options.get(operator, {})))
            model.main.returns()
    model.main.returns(*(values[value] for value in g.outputs))
    path.write_bytes(lite.packed(model.table))


def write_relay(g, path):
    """All convolutions take their weights from one more input."""
    forms = {
        "relu": "nn.relu({})",
        "scale": "multiply({}, {:.9f}f)",
        "conv": "nn.conv2d({}, %weights, padding=[1, 1, 1, 1])",
        "turn": "transpose({}, axes=[0, 1, 3, 2])",
        "concat": "concatenate(({},), axis=1)",
    }
    image = f"Tensor[(1, {CHANNELS}, {SIDE}, {SIDE}), float32]"
    parameters = [f"%v{value}: {image}" for value in g.inputs()]
    parameters.append(f"%weights: Tensor[({CHANNELS}, {CHANNELS}, 3, 3), float32]")
    lines = ['#[version = "0.0.5"]', f"def @main({', '.join(parameters)}) {{"]
    for value, (operator, operands) in enumerate(g.nodes):
        if operator != "input":
            form = forms.get(operator, operator + "({})")
            reads = ", ".join(f"%v{operand}" for operand in operands)
            lines.append(f"  let %v{value} = {form.format(reads, g.constant('scale'))};")
    lines.append(f"  ({', '.join(f'%v{value}' for value in g.outputs)},)\n}}\n")
    path.write_text("\n".join(lines))


WRITERS = {"onnx": write_onnx, "tflite": write_tflite, "relay": write_relay}


def large_model(folder, shape, count, suffix="onnx"):
    """The path of a model with about `count` operators."""
    g = Graph()
    g.outputs = SHAPES[shape](g, g.add("input"), count)
    path = folder / f"{shape}_{count}.{suffix}"
    WRITERS[suffix](g, path)
    return path
