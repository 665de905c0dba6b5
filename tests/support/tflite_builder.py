"""Writes TensorFlow Lite models directly, and asks TensorFlow's reference kernels for answers."""

import copy
import warnings
from dataclasses import dataclass

import flatbuffers
import numpy as np
import tensorflow as tf
from ai_edge_litert import interpreter as litert
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from harness import HOST_TARGETS, assert_matches, run_model

OPTIONS = {
    "ADD": "Add",
    "ARG_MAX": "ArgMax",
    "ARG_MIN": "ArgMin",
    "AVERAGE_POOL_2D": "Pool2D",
    "BATCH_MATMUL": "BatchMatMul",
    "BIDIRECTIONAL_SEQUENCE_LSTM": "BidirectionalSequenceLSTM",
    "BIDIRECTIONAL_SEQUENCE_RNN": "BidirectionalSequenceRNN",
    "BUCKETIZE": "Bucketize",
    "CALL_ONCE": "CallOnce",
    "CONCATENATION": "Concatenation",
    "CONV_2D": "Conv2D",
    "CONV_3D": "Conv3D",
    "CONV_3D_TRANSPOSE": "Conv3D",
    "CUMSUM": "Cumsum",
    "DEPTH_TO_SPACE": "DepthToSpace",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2D",
    "DIV": "Div",
    "FAKE_QUANT": "FakeQuant",
    "FULLY_CONNECTED": "FullyConnected",
    "GATHER": "Gather",
    "GELU": "Gelu",
    "IF": "If",
    "L2_NORMALIZATION": "L2Norm",
    "L2_POOL_2D": "Pool2D",
    "LEAKY_RELU": "LeakyRelu",
    "LOCAL_RESPONSE_NORMALIZATION": "LocalResponseNormalization",
    "LSTM": "LSTM",
    "MAX_POOL_2D": "Pool2D",
    "MIRROR_PAD": "MirrorPad",
    "MUL": "Mul",
    "ONE_HOT": "OneHot",
    "PACK": "Pack",
    "RESHAPE": "Reshape",
    "RESIZE_BILINEAR": "ResizeBilinear",
    "RESIZE_NEAREST_NEIGHBOR": "ResizeNearestNeighbor",
    "REVERSE_SEQUENCE": "ReverseSequence",
    "RNN": "RNN",
    "SHAPE": "Shape",
    "SOFTMAX": "Softmax",
    "SPACE_TO_DEPTH": "SpaceToDepth",
    "SPARSE_TO_DENSE": "SparseToDense",
    "SPLIT": "Split",
    "SPLIT_V": "SplitV",
    "SQUEEZE": "Squeeze",
    "STRIDED_SLICE": "StridedSlice",
    "SUB": "Sub",
    "SVDF": "SVDF",
    "TRANSPOSE_CONV": "TransposeConv",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "UnidirectionalSequenceLSTM",
    "UNIDIRECTIONAL_SEQUENCE_RNN": "SequenceRNN",
    "UNIQUE": "Unique",
    "UNPACK": "Unpack",
    "VAR_HANDLE": "VarHandle",
    "WHILE": "While",
    **dict.fromkeys(("MEAN", "SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"), "Reducer"),
    **dict.fromkeys(("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL"), "Random"),
    **dict.fromkeys(("REDUCE_ANY", "REDUCE_ALL"), "Reducer"),
}
SECOND_OPTIONS = {
    "REDUCE_WINDOW": "ReduceWindow",
    "STABLEHLO_CASE": "StablehloCase",
    "STABLEHLO_COMPOSITE": "StableHLOComposite",
    "STABLEHLO_GATHER": "StablehloGather",
    "STABLEHLO_PAD": "StablehloPad",
    "STABLEHLO_REDUCE_WINDOW": "StablehloReduceWindow",
    "STABLEHLO_RNG_BIT_GENERATOR": "StablehloRngBitGenerator",
    "STABLEHLO_SCATTER": "StablehloScatter",
}
# BUILTIN_REF does not register these. Each has one kernel, which the plain resolver has.
UNREGISTERED = {
    getattr(schema.BuiltinOperator, n)
    for n in (
        *("CEIL", "CUMSUM", "CUSTOM", "ELU", "ROUND", "SEGMENT_SUM"),
        *("STABLEHLO_AND", "STABLEHLO_CASE", "STABLEHLO_SHIFT_LEFT"),
    )
}
QUANTIZED = ("int8", "uint8", "int16")
SAME, VALID = 0, 1


@dataclass(frozen=True)
class Kind:
    """An element type with its quantisation. `scale` may be an array, one for each channel."""

    dtype: str
    scale: object = None
    zero: int = 0
    axis: int = 0


FLOAT, INT32, INT64, BOOL = Kind("float32"), Kind("int32"), Kind("int64"), Kind("bool")


@dataclass
class Value:
    index: int
    kind: Kind
    shape: tuple


class Graph:
    """A subgraph. Unless `returns` says otherwise, its outputs are the results nothing reads."""

    def __init__(self, model):
        self.model, self.random = model, model.random
        self.table = schema.SubGraphT()
        self.table.tensors, self.table.operators = [], []
        self.table.inputs, self.table.outputs = [], []
        self.index = len(model.table.subgraphs)
        self.data = []
        model.table.subgraphs.append(self.table)

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def pick(self, *choices):
        return choices[self.between(0, len(choices) - 1)]

    def shape(self, rank, most=5):
        return tuple(self.between(1, most) for _ in range(rank))

    def kind(self, dtype, span=4.0):
        """A random quantisation whose values reach about `span` either side of the middle."""
        if dtype not in QUANTIZED:
            return Kind(dtype)
        limits = np.iinfo(dtype)
        scale = float(np.float32(span * self.random.uniform(1, 3) / (limits.max - limits.min)))
        middle = 128 if dtype == "uint8" else 0
        zero = self.pick(limits.min, middle + self.between(-60, 60), middle + self.between(-9, 9))
        return Kind(dtype, scale, 0 if dtype == "int16" else zero)

    def values(self, shape, dtype):
        if dtype == "bool":
            return np.asarray(self.random.random(shape) < 0.5)
        if dtype.startswith("float"):
            return np.asarray(self.random.standard_normal(shape), dtype)
        low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype in QUANTIZED else (-99, 99)
        return np.asarray(self.random.integers(low, high + 1, shape), dtype)

    def tensor(self, kind, shape=(), name="tensor", variable=False):
        table = schema.TensorT()
        table.name = f"{name}_{self.index}_{len(self.table.tensors)}"
        table.type = getattr(schema.TensorType, kind.dtype.upper())
        table.shape, table.isVariable = list(shape), variable
        if kind.scale is not None:
            table.quantization = schema.QuantizationParametersT()
            table.quantization.scale = np.atleast_1d(kind.scale).tolist()
            table.quantization.zeroPoint = [kind.zero] * np.size(kind.scale)
            table.quantization.quantizedDimension = kind.axis
        self.table.tensors.append(table)
        return Value(len(self.table.tensors) - 1, kind, tuple(shape))

    def input(self, kind, shape, data=None):
        value = self.tensor(kind, shape, "input")
        self.table.inputs.append(value.index)
        if kind.dtype != "resource":
            data = self.values(shape, kind.dtype) if data is None else data
            self.data.append(np.asarray(data, kind.dtype))
        return value

    def constant(self, data, kind=INT32, shape=None):
        """With `shape`, the data is taken as the raw bytes."""
        data = np.asarray(data, "uint8" if shape else kind.dtype)
        value = self.tensor(kind, shape or data.shape, "constant")
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(data.tobytes(), np.uint8)
        self.table.tensors[value.index].buffer = len(self.model.table.buffers)
        self.model.table.buffers.append(buffer)
        return value

    def operand(self, item):
        if item is None:
            return -1
        return (item if isinstance(item, Value) else self.constant(item)).index

    def apply(self, name, inputs, kinds=None, shape=(), intermediates=(), **options):
        """Adds an operator. Plain numbers and lists among the inputs become int32 constants.

        The result has the first input's kind, or `kinds`; a list of kinds gives a list. Its shape
        is left for the interpreter and the compiler to infer."""
        several = isinstance(kinds, list)
        kinds = kinds if several else [kinds or inputs[0].kind]
        results = [self.tensor(kind, shape, name) for kind in kinds]
        operator = schema.OperatorT()
        operator.opcodeIndex = self.model.code(name)
        operator.inputs = [self.operand(item) for item in inputs]
        operator.outputs = [result.index for result in results]
        operator.intermediates = [self.tensor(kind).index for kind in intermediates]
        if name in OPTIONS:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{OPTIONS[name]}Options")
            operator.builtinOptions = getattr(schema, f"{OPTIONS[name]}OptionsT")()
        if name in SECOND_OPTIONS:
            table = f"{SECOND_OPTIONS[name]}Options"
            operator.builtinOptions2Type = getattr(schema.BuiltinOptions2, table)
            operator.builtinOptions2 = getattr(schema, f"{table}T")()
        settings = operator.builtinOptions or operator.builtinOptions2
        for field, setting in options.items():
            assert hasattr(settings, field), field
            setattr(settings, field, setting)
        self.table.operators.append(operator)
        unread = [index for index in self.table.outputs if index not in operator.inputs]
        self.table.outputs = unread + operator.outputs
        return results if several else results[0]

    def custom(self, name, inputs, options, kinds=FLOAT, shape=(), version=1):
        """Its options are a dict, or a list of the ints in a C struct."""
        results = self.apply(name, inputs, kinds, shape)
        data = flexbuffers.Dumps(options) if isinstance(options, dict) else np.int32(options).data
        self.table.operators[-1].customOptions = np.frombuffer(data, np.uint8)
        self.model.table.operatorCodes[self.model.code(name)].version = version
        return results

    def returns(self, *values):
        self.table.outputs = [value.index for value in values]


class Model:
    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.table = schema.ModelT()
        self.table.version = 3
        self.table.subgraphs, self.table.operatorCodes = [], []
        self.table.buffers = [schema.BufferT()]
        self.names = []
        self.main = Graph(self)

    def code(self, name):
        """The position of an operator's code. A name that the schema lacks is a custom one."""
        if name not in self.names:
            code = schema.OperatorCodeT()
            code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
            code.deprecatedBuiltinCode = min(code.builtinCode, 127)
            code.customCode = None if hasattr(schema.BuiltinOperator, name) else name
            code.version = 2 if name == "BROADCAST_TO" else 1
            self.names.append(name)
            self.table.operatorCodes.append(code)
        return self.names.index(name)

    def save(self, folder):
        path = folder / "model.tflite"
        path.write_bytes(packed(self.table))
        return path


def with_signatures(folder, **operators):
    """A model with a signature of each name, which applies that one operator."""
    model = Model()
    model.table.signatureDefs = []
    for position, (name, operator) in enumerate(operators.items()):
        g = Graph(model) if position else model.main
        g.apply(operator, [g.input(FLOAT, (4,))], FLOAT, (4,))
        signature = schema.SignatureDefT()
        signature.signatureKey, signature.subgraphIndex = name, g.index
        model.table.signatureDefs.append(signature)
    return model.save(folder)


def packed(table):
    builder = flatbuffers.Builder()
    builder.Finish(table.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def unsigned_twin(graph, index):
    twin = copy.deepcopy(graph.tensors[index])
    twin.type = schema.TensorType.UINT8
    twin.quantization.zeroPoint = twin.quantization.zeroPoint + 128
    graph.tensors.append(twin)
    return len(graph.tensors) - 1


def make_sums_unsigned(table):
    """The reference SUM reads int8 as if it were uint8, so it is given real uint8."""
    code = schema.OperatorCodeT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.QUANTIZE
    table.operatorCodes.append(code)

    def conversion(source, result):
        operator = schema.OperatorT()
        operator.opcodeIndex = len(table.operatorCodes) - 1
        operator.inputs, operator.outputs = [source], [result]
        return operator

    def is_signed_sum(graph, operator):
        is_sum = table.operatorCodes[operator.opcodeIndex].builtinCode == schema.BuiltinOperator.SUM
        return is_sum and graph.tensors[operator.inputs[0]].type == schema.TensorType.INT8

    for graph in table.subgraphs:
        for operator in [one for one in graph.operators if is_signed_sum(graph, one)]:
            (x, axes), (y,) = operator.inputs, operator.outputs
            source, result = unsigned_twin(graph, x), unsigned_twin(graph, y)
            operator.inputs, operator.outputs = [source, axes], [result]
            at = graph.operators.index(operator)
            graph.operators[at : at + 1] = conversion(x, source), operator, conversion(result, y)


class Oracle:
    """The reference kernels. State lasts from one call to the next."""

    interpreter_class, resolvers = tf.lite.Interpreter, tf.lite.experimental.OpResolverType

    def __init__(self, path):
        table = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
        make_sums_unsigned(table)
        for code in table.operatorCodes:
            # BUILTIN_REF has the kernel for an int8 TILE, but does not register its version.
            code.version = 1 if code.builtinCode == schema.BuiltinOperator.TILE else code.version
        resolver = self.resolver(table)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*deprecated")
            self.interpreter = self.interpreter_class(
                model_content=packed(table), experimental_op_resolver_type=resolver
            )
        self.interpreter.allocate_tensors()
        self.inputs = self.interpreter.get_input_details()
        self.outputs = self.interpreter.get_output_details()

    def resolver(self, table):
        if any(code.builtinCode in UNREGISTERED for code in table.operatorCodes):
            return self.resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        return self.resolvers.BUILTIN_REF

    def __call__(self, inputs):
        shapes = [data.shape for data in inputs]
        if shapes != [tuple(port["shape"]) for port in self.interpreter.get_input_details()]:
            for port, shape in zip(self.inputs, shapes, strict=True):
                self.interpreter.resize_tensor_input(port["index"], shape)
            self.interpreter.allocate_tensors()
        for port, data in zip(self.inputs, inputs, strict=True):
            self.interpreter.set_tensor(port["index"], data)
        self.interpreter.invoke()
        return [self.result(port) for port in self.interpreter.get_output_details()]

    def result(self, port):
        """The interpreter refuses to hand over an empty tensor."""
        if 0 in port["shape"]:
            return np.empty(port["shape"], port["dtype"])
        return self.interpreter.get_tensor(port["index"])


class LiteRTOracle(Oracle):
    """For what came after TensorFlow 2.19."""

    interpreter_class, resolvers = litert.Interpreter, litert.OpResolverType


class XNNPackOracle(Oracle):
    """The default kernels, which alone have MediaPipe's layers."""

    def resolver(self, table):
        return self.resolvers.AUTO


def check_against_oracle(path, inputs, targets=HOST_TARGETS, runtime=Oracle):
    """Returns the report of the last target."""
    oracle = runtime(path)
    answers = oracle(inputs)
    for target in targets:
        result = run_model(path, inputs, "--target", target)
        for port, got, want in zip(oracle.outputs, result.outputs, answers, strict=True):
            assert_matches(got, want, label=f"{port['name']} on {target}")
    return result.report


def check_model(model, folder, targets=HOST_TARGETS, runtime=Oracle):
    return check_against_oracle(model.save(folder), model.main.data, targets, runtime)
