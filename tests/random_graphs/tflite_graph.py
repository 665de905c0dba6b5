"""Builds a quantised TensorFlow Lite case step by step, with the reference's answer to each."""

import warnings

import numpy as np
import tensorflow as tf

from random_graphs import tflite_moves, unspecified
from random_graphs.case import Case, NoAnswerError, Step, Value, grow
from tflite_builder import INT32, QUANTIZED, Graph, Kind, Model, make_sums_unsigned, packed


def model_of(case):
    model = Model()
    g = model.main
    tensors = {
        x: g.constant(x.data, x.kind) if x.constant else g.input(x.kind, x.data.shape, x.data)
        for x in case.leaves()
    }
    for step in case.steps:
        operands, kinds = [tensors.get(x) for x in step.operands], [y.kind for y in step.results]
        results = g.apply(step.operator, operands, kinds, **step.options)
        tensors.update(zip(step.results, results, strict=True))
    g.returns(*(tensors[y] for y in case.outputs))
    return model


def answers(case):
    """As tflite_builder's Oracle gives them, in a third of its time."""
    table = model_of(case).table
    (graph,) = table.subgraphs
    for quantization in filter(None, (tensor.quantization for tensor in graph.tensors)):
        quantization.scale = np.float32(quantization.scale)
        quantization.zeroPoint = np.int64(quantization.zeroPoint)
    make_sums_unsigned(table)
    with warnings.catch_warnings(action="ignore"):
        interpreter = tf.lite.Interpreter(
            model_content=packed(table),
            experimental_op_resolver_type=tf.lite.experimental.OpResolverType.BUILTIN_REF,
        )
    interpreter.allocate_tensors()
    for index, x in zip(graph.inputs, case.inputs(), strict=True):
        interpreter.set_tensor(index, x.data)
    interpreter.invoke()
    return [np.asarray(interpreter.get_tensor(index)) for index in graph.outputs]


class TfliteGraph(Graph):
    """Has the methods that tflite_samples and random_chains call, but only records their steps."""

    def __init__(self, seed, tame=False):
        super().__init__(Model(seed))
        self.steps = []
        self.wild = not tame and self.between(0, 3) == 0
        self.unit = 10.0 ** self.pick(0, 0, self.between(-6, 3)) if self.wild else 1

    @staticmethod
    def write(case, folder):
        return model_of(case).save(folder)

    def move_for(self, x):
        return tflite_moves.choose(self, x)

    def kind(self, dtype, span=4.0):
        """In a wild graph, scales lie far apart or are powers of two, which makes ties common."""
        kind = super().kind(dtype, span * self.unit)
        if not self.wild or dtype not in QUANTIZED:
            return kind
        scale = kind.scale * 2.0 ** self.pick(0, 0, self.between(-6, 6))
        scale = self.pick(scale, 2.0 ** np.round(np.log2(scale)))
        zero = 0 if dtype == "int16" else self.pick(kind.zero, kind.zero, np.iinfo(dtype).max)
        return Kind(dtype, float(np.float32(scale)), zero)

    def values(self, shape, dtype):
        data = super().values(shape, dtype)
        if self.wild and dtype in QUANTIZED and self.between(0, 2) == 0:
            return np.where(data % 4 > 0, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
        return np.asarray(data * self.unit, dtype) if dtype == "float32" else data

    def input(self, kind, shape, data=None):
        data = self.values(shape, kind.dtype) if data is None else data
        return Value(np.asarray(data, kind.dtype), kind)

    def constant(self, data, kind=INT32):
        return Value(np.asarray(data).astype(kind.dtype), kind, constant=True)

    def apply(self, name, inputs, kinds=None, _shape=(), **options):
        operands = [x if x is None or isinstance(x, Value) else self.constant(x) for x in inputs]
        several = isinstance(kinds, list)
        kinds = kinds if several else [kinds or operands[0].kind]
        step = Step(name, operands, options, [Value(np.zeros(()), kind) for kind in kinds])
        unspecified.check_tflite(step)
        try:
            arrays = answers(Case(None, [step], step.results))
        except (RuntimeError, ValueError) as error:
            raise NoAnswerError(error) from error
        step.results = [Value(y, kind) for y, kind in zip(arrays, kinds, strict=True)]
        self.steps.append(step)
        return step.results if several else step.results[0]

    def repeat(self, step):
        return self.apply(step.operator, step.operands, **step.options)


def tflite_case(seed, tame=False):
    g = TfliteGraph(seed, tame)
    kind = g.kind("int8" if tame else g.pick(*["int8"] * 6, "uint8", "int16"))
    return grow(g, g.input(kind, tflite_moves.first_shape(g)), g.between(2, 6))
