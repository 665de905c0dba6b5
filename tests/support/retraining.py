"""Gives a model's file other values wherever training or calibration could."""

from pathlib import Path

import numpy as np

# TensorFlow Lite's operators whose result has a scale of its own, and those where it is fixed.
RESCALING = """ADD ADD_N BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D DIV FULLY_CONNECTED GELU HARD_SWISH
    LEAKY_RELU MEAN MUL PRELU RELU RELU6 SQUARED_DIFFERENCE SUB SUM TRANSPOSE_CONV"""
FIXED = "L2_NORMALIZATION LOG_SOFTMAX LOGISTIC SOFTMAX TANH"
# The positions of the input and the bias. The weights come second.
PRODUCTS = {
    "CONV_2D": (0, 2),
    "DEPTHWISE_CONV_2D": (0, 2),
    "FULLY_CONNECTED": (0, 2),
    "TRANSPOSE_CONV": (2, 3),
}
# ONNX's operators that take trained arrays.
TRAINED = """Add Attention BatchNormalization Conv ConvInteger ConvTranspose DequantizeLinear
    DynamicQuantizeMatMul Gather GatherBlockQuantized Gemm GRU InstanceNormalization
    LayerNormalization LSTM MatMul MatMulInteger MatMulNBits Mul PRelu QuantizeLinear RNN"""


def other_values(random, values):
    """Of the same type, and much the same sizes. A variance stays positive."""
    if values.dtype.kind == "f":
        changed = values * random.uniform(0.7, 1.3, values.shape)
        noise = 0 if values.any() else random.normal(0, 0.1, values.shape)
        return (changed + noise).astype(values.dtype)
    shuffled = random.permutation(values.ravel()).reshape(values.shape)
    return (
        shuffled + random.integers(-9, 9, values.shape, np.int32)
        if values.dtype.itemsize > 2
        else shuffled
    )


def other_zero_point(random):
    """Counted from the least value. Those that compilers treat apart are the likeliest."""
    return int(random.choice([0, 128, *random.integers(0, 255, 2)]))


class TfliteRetraining:
    def __init__(self, path, random):
        from ai_edge_litert import schema_py_generated as schema

        self.table = schema.ModelT.InitFromPackedBuf(Path(path).read_bytes())
        self.random, self.leaders, self.done = random, {}, set()
        self.operators = {number: name for name, number in vars(schema.BuiltinOperator).items()}
        self.dtypes = {
            getattr(schema.TensorType, name.upper()): np.dtype(name)
            for name in ("float16", "float32", "int8", "uint8", "int16", "int32", "int64")
        }

    def steps(self):
        for graph in self.table.subgraphs:
            for step in graph.operators or []:
                code = self.table.operatorCodes[step.opcodeIndex]
                inputs = [graph.tensors[i] if i >= 0 else None for i in step.inputs]
                outputs = [graph.tensors[i] for i in step.outputs]
                yield (
                    self.operators[max(code.builtinCode, code.deprecatedBuiltinCode)],
                    inputs,
                    outputs,
                )

    @staticmethod
    def meaning(tensor):
        given = tensor and tensor.quantization
        if not given or given.scale is None or not len(given.scale):
            return None
        return tuple(given.scale), () if given.zeroPoint is None else tuple(given.zeroPoint)

    def leader(self, item):
        while item in self.leaders:
            item = self.leaders[item]
        return item

    def tie(self, a, b):
        if self.leader(a) != self.leader(b):
            self.leaders[self.leader(a)] = self.leader(b)

    def tie_scales(self):
        """Tensors that an operator or a variable needs to share a scale get one leader."""
        for name, inputs, outputs in self.steps():
            for tensor in filter(self.meaning, inputs + outputs):
                if name in FIXED.split() and tensor in outputs:
                    self.tie(tensor, "fixed")
                elif name not in RESCALING.split() + FIXED.split():
                    is_variable = name.endswith("_VARIABLE") or name in ("WHILE", "IF")
                    self.tie(
                        tensor, (self.meaning(tensor)[0], None if is_variable else id(outputs[0]))
                    )

    def data(self, tensor):
        data = tensor and self.table.buffers[tensor.buffer].data
        is_known = (
            data is not None and len(data) and tensor.type in self.dtypes and not tensor.sparsity
        )
        return np.frombuffer(bytes(data), self.dtypes[tensor.type]) if is_known else None

    def change_scales(self):
        changes = {self.leader("fixed"): None}
        for tensor in filter(self.meaning, (t for g in self.table.subgraphs for t in g.tensors)):
            dtype, given = self.dtypes.get(tensor.type), tensor.quantization
            is_weight = self.data(tensor) is not None and not np.any(given.zeroPoint)
            has_zero = dtype is not None and dtype.itemsize == 1 and len(given.scale) == 1
            factor = (
                self.random.choice([1, 2])
                if tensor.isVariable and not has_zero
                else self.random.uniform(0.8, 1.25)
            )
            zero = other_zero_point(self.random) if has_zero and not is_weight else None
            if self.data(tensor) is not None and zero is not None and dtype == np.uint8:
                zero = int(self.random.integers(100, 156))
            change = changes.setdefault(self.leader(tensor), (factor, zero))
            if change:
                given.scale = np.float32(given.scale * change[0])
                given.zeroPoint = (
                    given.zeroPoint
                    if change[1] is None
                    else np.int64([change[1] + np.iinfo(dtype).min])
                )

    def change_values(self, tensor):
        values = self.data(tensor)
        if values is None or tensor.buffer in self.done:
            return
        if self.meaning(tensor) or (values.dtype.kind == "f" and values.size > 1):
            self.done.add(tensor.buffer)
            changed = other_values(self.random, values).astype(values.dtype)
            self.table.buffers[tensor.buffer].data = changed.view(np.uint8)

    def retrained(self):
        from tflite_builder import packed

        self.tie_scales()
        self.change_scales()
        for name, inputs, _ in self.steps():
            for tensor in inputs:
                self.change_values(tensor)
            source, bias = ((inputs + [None] * 3)[i] for i in PRODUCTS.get(name, (-1, -1)))
            if self.meaning(bias) and self.meaning(source):
                bias.quantization.scale = source.quantization.scale * inputs[1].quantization.scale
        return packed(self.table)


def retrained_onnx(path, random):
    """Scales stay as they are, since a bias's must be the product of two others."""
    import onnx
    from onnx import numpy_helper

    model = onnx.load(path)
    trained = {
        name
        for node in model.graph.node
        if node.op_type in TRAINED.split()
        for name in node.input[: 1 if node.op_type.endswith(("Linear", "Gather")) else None]
    }
    for tensor in model.graph.initializer:
        values = numpy_helper.to_array(tensor)
        is_weight = values.dtype.kind == "f" or values.dtype.name in ("int8", "uint8")
        if tensor.name in trained and values.size > 1 and is_weight and np.isfinite(values).all():
            tensor.CopyFrom(numpy_helper.from_array(other_values(random, values), tensor.name))
    return model.SerializeToString()


def retrained(path, seed, folder):
    """Writes the other model under another name, and returns its path."""
    path, random = Path(path), np.random.default_rng(seed)
    other = Path(folder, f"retrained_{seed}{path.suffix}")
    is_onnx = path.suffix == ".onnx"
    other.write_bytes(
        retrained_onnx(path, random) if is_onnx else TfliteRetraining(path, random).retrained()
    )
    return other
