"""The benchmark's models, each with an input and the goal that it is held to."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

ROOT = Path(__file__).resolve().parent.parent
CASES = ROOT.parent / "shared" / "cases"
Array = np.ndarray[Any, Any]
# One value that rounds the other way moves all that follow it.
QUANTISED_TOLERANCE = 0.05


@dataclass
class Model:
    path: Path
    inputs: list[Array]
    tolerance: float | None = None  # as a share of the largest result, where float32's is too tight
    is_quantised: bool = False
    is_checked_in_steps: bool = False


def shared_case(relative: str) -> Callable[[Path], Model]:
    def load(_: Path) -> Model:
        case = CASES / relative
        path = next(p for p in case.glob("model.*") if p.suffix in (".onnx", ".tflite"))
        return Model(path, [np.load(p) for p in sorted(case.glob("input_*.npy"))])

    return load


def random_weight(rng: np.random.Generator, shape: list[int], role: tuple[str, int]) -> Array:
    """Values that keep activations near unit size, given the operator and input they feed."""
    if role in (("BatchNormalization", 1), ("BatchNormalization", 4)):
        return rng.uniform(0.5, 0.9, shape).astype(np.float32)
    fan_in = int(np.prod(shape[1:])) if role[0] != "Reshape" else shape[-1]
    scale = fan_in**-0.5 if len(shape) > 1 else 0.1
    return rng.standard_normal(shape, np.float32) * np.float32(scale)


def image_model(path: Path, model: onnx.ModelProto) -> Model:
    onnx.save(model, path)
    return Model(path, [np.random.default_rng(1).standard_normal((1, 3, 224, 224), np.float32)])


def light_model(name: str) -> Callable[[Path], Model]:
    """The onnx package ships these with constant weights, which would test nothing."""

    def build(folder: Path) -> Model:
        model = onnx.load(Path(onnx.__file__).parent / f"backend/test/data/light/light_{name}.onnx")
        graph, rng = model.graph, np.random.default_rng(0)
        stored = {tensor.name: tensor for tensor in graph.initializer}
        roles = {name: (n.op_type, i) for n in graph.node for i, name in enumerate(n.input)}
        inputs = [value for value in graph.input if value.name not in stored]
        for node in graph.node:
            if node.op_type == "ConstantOfShape":
                shape = numpy_helper.to_array(stored.pop(node.input[0])).tolist()
                weight = random_weight(rng, shape, roles[node.output[0]])
                stored[node.output[0]] = numpy_helper.from_array(weight, node.output[0])
        nodes = [node for node in graph.node if node.op_type != "ConstantOfShape"]
        weights = [tensor for name, tensor in stored.items() if name in roles]
        filled = helper.make_graph(nodes, name, inputs, graph.output, weights)
        model = helper.make_model(filled, opset_imports=model.opset_import, ir_version=7)
        return image_model(folder / f"{name}.onnx", model)

    return build


class Network:
    """Builds an ONNX graph layer by layer."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        output = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, array: Array) -> str:
        self.weights.append(numpy_helper.from_array(array, f"weight_{len(self.weights)}"))
        return str(self.weights[-1].name)

    def random(self, *shape: int) -> Array:
        return random_weight(self.rng, list(shape), ("Conv", 1))

    def convolve(self, x: str, shape: tuple[int, int, int], stride: int = 1, group: int = 1) -> str:
        filters, depth, size = shape
        weights, bias = self.random(filters, depth, size, size), self.random(filters)
        pads, strides = [size // 2] * 4, [stride] * 2
        return self.add("Conv", x, weights, bias, pads=pads, strides=strides, group=group)

    def relu6(self, x: str) -> str:
        return self.add("Clip", x, np.array(0, np.float32), np.array(6, np.float32))


def mobilenet_v2(folder: Path) -> Model:
    """Table 2 of Sandler et al., 2018, as (expansion, channels, repeats, stride)."""
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1)]
    stages += [(6, 160, 3, 2), (6, 320, 1, 1)]
    net = Network()
    x, depth = net.relu6(net.convolve("image", (32, 3, 3), 2)), 32
    for expansion, channels, repeats, stride in stages:
        for repeat in range(repeats):
            wide = depth * expansion
            y = net.relu6(net.convolve(x, (wide, depth, 1))) if expansion > 1 else x
            y = net.relu6(net.convolve(y, (wide, 1, 3), 1 if repeat else stride, wide))
            y = net.convolve(y, (channels, wide, 1))
            x, depth = net.add("Add", x, y) if repeat else y, channels
    x = net.add("GlobalAveragePool", net.relu6(net.convolve(x, (1280, depth, 1))))
    x = net.add("Gemm", net.add("Flatten", x), net.random(1000, 1280), net.random(1000), transB=1)
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, (1, 3, 224, 224))
    logits = helper.make_tensor_value_info(x, TensorProto.FLOAT, (1, 1000))
    graph = helper.make_graph(net.nodes, "mobilenet_v2", [image], [logits], net.weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    return image_model(folder / "mobilenet_v2.onnx", model)


def sentence(length: int) -> list[Array]:
    tokens = np.random.default_rng(1).integers(1000, 30000, (1, length))
    return [tokens, np.ones_like(tokens), np.zeros_like(tokens)]


def minilm(_: Path) -> Model:
    from huggingface_hub import hf_hub_download

    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    return Model(Path(path), sentence(128))


def long_minilm(folder: Path) -> Model:
    """It has 512 positions, so their table is repeated."""
    model, path = onnx.load(minilm(folder).path), folder / "long.onnx"
    constants = [a.t for n in model.graph.node for a in n.attribute if a.name == "value"]
    for tensor in [*model.graph.initializer, *constants]:
        if 512 in tensor.dims:
            longer = np.concatenate(
                [numpy_helper.to_array(tensor)] * 2, list(tensor.dims).index(512)
            )
            tensor.CopyFrom(numpy_helper.from_array(longer, tensor.name))
    del model.graph.value_info[:]
    onnx.save(model, path)
    return Model(path, sentence(1024))


def whisper_encoder(_: Path) -> Model:
    spectrum = np.random.default_rng(1).uniform(-1, 1, (1, 80, 3000)).astype(np.float32)
    return Model(ROOT / ".venv/exporter/whisper/encoder_model.onnx", [spectrum], 1e-4)


def exported(name: str, tolerance: float | None = None) -> Callable[[Path], Model]:
    def export(folder: Path) -> Model:
        script, path = ROOT / "bench/export_image_model.py", folder / f"{name}.onnx"
        python = ROOT / ".venv/exporter/bin/python"
        subprocess.run([python, "-W", "ignore", script, name, path], check=True)
        image = np.random.default_rng(1).standard_normal((1, 3, 224, 224), np.float32)
        return Model(path, [image], tolerance)

    return export


def in_float16(make: Callable[[Path], Model]) -> Callable[[Path], Model]:
    """As ONNX Runtime's converter leaves a model, with its inputs and outputs."""

    def convert(folder: Path) -> Model:
        from onnxruntime.transformers.float16 import convert_float_to_float16

        model, path = make(folder), folder / "float16.onnx"
        onnx.save(convert_float_to_float16(onnx.load(model.path)), path)
        return Model(path, [np.asarray(x, "f2") if x.dtype == "f4" else x for x in model.inputs])

    return convert


def in_dynamic_int8(make: Callable[[Path], Model]) -> Callable[[Path], Model]:
    def convert(folder: Path) -> Model:
        from onnxruntime import quantization

        model, path = make(folder), folder / "dynamic.onnx"
        quantization.quantize_dynamic(model.path, path)
        return Model(path, model.inputs, is_quantised=True, is_checked_in_steps=True)

    return convert


class Samples:
    """A calibration reader, for the model's one input."""

    def __init__(self, model: Model) -> None:
        name = onnx.load(model.path).graph.input[0].name
        self.feeds = iter([{name: model.inputs[0]}])

    def get_next(self) -> dict[str, Array] | None:
        return next(self.feeds, None)


def in_qdq(make: Callable[[Path], Model]) -> Callable[[Path], Model]:
    """uint8 activations and int8 weights, with batch normalisation folded first."""

    def convert(folder: Path) -> Model:
        from onnxruntime import quantization

        model, folded, path = make(folder), folder / "folded.onnx", folder / "qdq.onnx"
        onnx.save(onnx.version_converter.convert_version(onnx.load(model.path), 13), folded)
        quantization.quant_pre_process(folded, folded, skip_symbolic_shape=True)
        unsigned = quantization.QuantType.QUInt8
        quantization.quantize_static(folded, path, Samples(model), activation_type=unsigned)
        return Model(path, model.inputs, QUANTISED_TOLERANCE, is_quantised=True)

    return convert


# How to get each model, given a folder to write to, and the most that our time may be as a share
# of XNNPACK's, or for ONNX of the faster peer's. The last few have no goal.
MODELS: dict[str, tuple[Callable[[Path], Model], float | None]] = {
    "kws": (shared_case("tflite/kws"), 0.50),
    "vww": (shared_case("tflite/vww"), 0.50),
    "resnet8": (shared_case("tflite/resnet8"), 0.85),
    "anomaly": (shared_case("tflite/anomaly"), 0.85),
    "mobilenet_v2": (shared_case("tflite/mobilenet_v2"), 0.75),
    "mcunet_vww1": (shared_case("tflite/mcunet_vww1"), 0.75),
    "resnet50": (light_model("resnet50"), 0.80),
    "squeezenet": (light_model("squeezenet"), 0.80),
    "mobilenet_v2_f32": (mobilenet_v2, 0.85),
    "shufflenet": (light_model("shufflenet"), 0.60),
    "minilm": (minilm, 0.85),
    "minilm_1024": (long_minilm, 0.85),
    "whisper_encoder": (whisper_encoder, 0.85),
    "minilm_int8": (in_dynamic_int8(minilm), 0.80),
    "resnet50_qdq": (in_qdq(light_model("resnet50")), 0.90),
    "minilm_f16": (in_float16(minilm), 0.85),
    "resnet50_f16": (in_float16(light_model("resnet50")), 0.80),
    "dinov2_small": (exported("dinov2_small", 1e-4), None),
    "convnext_tiny": (exported("convnext_tiny"), None),
    "efficientnet_b0": (exported("efficientnet_b0"), None),
    "digits": (shared_case("digits/float"), None),
    "torch_mobilenetv3": (shared_case("onnx/torch_mobilenetv3"), None),
    "torch_unet": (shared_case("onnx/torch_unet"), None),
    "torch_vit": (shared_case("onnx/torch_vit"), None),
    "torch_gru": (shared_case("onnx/torch_gru"), None),
}
