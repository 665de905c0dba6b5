"""Builds seeded ONNX models of many layers, and answers them with ONNX Runtime."""

from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper


@dataclass(frozen=True)
class Value:
    name: str
    shape: tuple


class LayerGraph:
    """Every value is float32 of about unit size, so that one tolerance suits them all."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants, self.inputs, self.outputs = [], [], {}, []

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def normal(self, *shape, scale=1.0):
        return np.asarray(self.random.standard_normal(shape) * scale, np.float32)

    def input(self, *shape, data=None):
        name = f"input_{len(self.inputs)}"
        self.inputs[name] = self.normal(*shape) if data is None else data
        return Value(name, self.inputs[name].shape)

    def name_of(self, operand):
        if isinstance(operand, Value):
            return operand.name
        array = np.asarray(operand, np.float32 if isinstance(operand, float) else None)
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def add(self, operator, *operands, **attributes):
        names, name = [self.name_of(x) for x in operands], f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return Value(name, self.infer_shape(operands, names))

    def infer_shape(self, operands, names):
        node = self.nodes[-1]
        data = {tensor.name: tensor for tensor in self.constants[-len(names) :]}
        types = {
            name: helper.make_tensor_type_proto(t.data_type, t.dims) for name, t in data.items()
        }
        for x in operands:
            if isinstance(x, Value):
                types[x.name] = helper.make_tensor_type_proto(TensorProto.FLOAT, x.shape)
        schema = onnx.defs.get_schema(node.op_type, 17)
        inferred = onnx.shape_inference.infer_node_outputs(schema, node, types, data)
        return tuple(d.dim_value for d in inferred[node.output[0]].tensor_type.shape.dim)

    def convolve(self, x, filters, taps, group=1, **attributes):
        depth = x.shape[1] // group
        weights = self.normal(filters, depth, *taps, scale=(depth * np.prod(taps)) ** -0.5)
        return self.add("Conv", x, weights, self.normal(filters), group=group, **attributes)

    def dense(self, x, width):
        return self.add("MatMul", x, self.normal(x.shape[-1], width, scale=x.shape[-1] ** -0.5))

    def batch_norm(self, x):
        scale, variance = (1 + self.normal(x.shape[1], scale=0.1) for _ in range(2))
        bias, mean = (self.normal(x.shape[1], scale=0.3) for _ in range(2))
        return self.add("BatchNormalization", x, scale, bias, mean, variance)

    def output(self, *values):
        self.outputs += [x for x in values if x not in self.outputs]

    def save(self, folder):
        """The model's path, its inputs and the right outputs."""
        described = helper.make_tensor_value_info
        inputs = [described(name, TensorProto.FLOAT, x.shape) for name, x in self.inputs.items()]
        outputs = [described(x.name, TensorProto.FLOAT, None) for x in self.outputs]
        graph = helper.make_graph(self.nodes, "layers", inputs, outputs, self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        path = folder / "model.onnx"
        onnx.save(model, path)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        answers = onnxruntime.InferenceSession(path, options).run(None, self.inputs)
        return path, list(self.inputs.values()), answers
