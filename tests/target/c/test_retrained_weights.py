"""--weights runtime: two trainings of one model have the same code, and swap weights."""

import functools

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization

from harness import assert_all_match, assert_matches, case_model, numbered, run_model, shared_path
from onnx_models import session
from passed_weights import WRONG_WEIGHTS, Compilation, Program, aligned, assert_one_code
from quantize_peers import Reader, decibels, feeds, onnx_answers, saved_array, tflite_answers
from retraining import retrained
from tflite_builder import XNNPackOracle

TARGETS = ("native", "c", "x86-avx2", "x86-64", "arm-neon", "arm64", "wasm")
BOARDS = ("cortex-m0", "cortex-m4", "cortex-m55", "riscv32", "riscv32-vector")
SIDE = 12
slow = pytest.mark.slow


def images(seed, count=8):
    """Each training has data of its own range, and so other scales and zero points."""
    random = np.random.default_rng(seed)
    return np.float32(random.normal(seed % 3 - 1, 1 + seed, (count, SIDE, SIDE, 3)))


def assert_same_code(models, folder, *options, targets=TARGETS + BOARDS):
    for target in targets:
        each = [
            Compilation(model, folder / "each", "--target", target, *options) for model in models
        ]
        assert_one_code(each)


def onnx_network(seed):
    """Seed 0 is as a framework starts it, with biases of 0 and scales of 1."""
    random, nodes, arrays = np.random.default_rng(seed), [], []

    def array(shape, start=None):
        values = random.normal(start or 0, 0.2, shape)
        values = np.full(shape, start) if start is not None and seed == 0 else values
        arrays.append(numpy_helper.from_array(np.float32(values), f"array_{len(arrays)}"))
        return arrays[-1].name

    def node(operator, *inputs, **attributes):
        name = f"{operator}_{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def convolution(x, shape, **attributes):
        pads = [shape[-1] // 2] * 4
        return node("Conv", x, array(shape), array(shape[:1], 0), pads=pads, **attributes)

    x = node("Relu", convolution(node("Transpose", "image", perm=[0, 3, 1, 2]), (16, 3, 3, 3)))
    y = convolution(node("Relu", convolution(x, (16, 1, 3, 3), group=16)), (16, 16, 1, 1))
    x = node("MaxPool", node("Add", x, y), kernel_shape=[2, 2], strides=[2, 2])
    y = convolution(x, (16, 16, 3, 3))
    y = node("Mul", y, node("Sigmoid", y))
    x = node("Concat", convolution(x, (16, 16, 1, 1)), y, axis=1)
    x = node("Flatten", node("GlobalAveragePool", x))
    x = node("Gemm", x, array((32, 48)), array((48,), 0))
    x = node("Add", node("Mul", node("Tanh", x), array((48,), 1)), array((48,), 0))
    x = node("Gemm", x, array((48, 32)), array((32,), 0))
    ports = [("image", [1, SIDE, SIDE, 3]), (x, [1, 32])]
    image, result = (helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in ports)
    graph = helper.make_graph(nodes, "network", [image], [result], arrays)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def onnx_file(seed, folder, form):
    path, result = folder / f"float_{seed}.onnx", folder / f"{form}_{seed}.onnx"
    path.write_bytes(onnx_network(seed).SerializeToString())
    reader = Reader(feeds(session(path), [images(seed)]))
    unsigned, static = quantization.QuantType.QUInt8, quantization.quantize_static
    if form == "qdq":
        static(path, result, reader, per_channel=True)
    elif form == "qdq-unsigned":
        static(path, result, reader, activation_type=unsigned, weight_type=unsigned)
    elif form == "operators":
        static(path, result, reader, quantization.QuantFormat.QOperator, activation_type=unsigned)
    elif form == "dynamic":
        quantization.quantize_dynamic(path, result, weight_type=unsigned)
    return result


def near(got, want, form):
    """ONNX Runtime computes a QDQ model in floats, so a step may differ near a tie."""
    if form == "float":
        assert_matches(got, want)
    else:
        assert decibels(got, want) > 30


@pytest.mark.parametrize(
    "form",
    [
        "float",
        "qdq",
        *(pytest.param(f, marks=slow) for f in ("qdq-unsigned", "operators", "dynamic")),
    ],
)
def test_onnx_trainings_share_their_code(form, tmp_path):
    models = [onnx_file(seed, tmp_path, form) for seed in range(4)]
    assert_same_code(models, tmp_path)
    program = Program(Compilation(models[0], tmp_path / "first"))
    for seed, model in enumerate(models):
        weights = aligned(Compilation(model, tmp_path / "other").weights)
        image = images(seed, 1)
        near(program.run(weights, [image])[0], onnx_answers(model, [image])[0], form)


@pytest.mark.parametrize(
    "options",
    [("--compress", form) for form in ("f16", "int8", "int4")]
    + [pytest.param(("--compress", "bf16"), marks=slow), ("--ram", "24K"), ("--threads", "2")],
    ids=" ".join,
)
def test_options_keep_the_code_general(options, tmp_path):
    models = [onnx_file(seed, tmp_path, "float") for seed in range(3)]
    targets = ("native", "c") if "--threads" in options else ("c", "cortex-m4")
    assert_same_code(
        models, tmp_path, *options, targets=targets + ("native",) * ("--compress" in options)
    )


@pytest.mark.parametrize("edges", [(), ("--io", "int8")], ids=["float", "int8"])
def test_ingots_own_quantiser_keeps_the_code_general(edges, tmp_path):
    models = [onnx_file(seed, tmp_path, "float") for seed in range(4)]
    for target in ("c", *BOARDS, "native"):
        compilations = [
            Compilation(
                model,
                tmp_path / str(seed),
                "--target",
                target,
                *edges,
                "--quantize",
                saved_array(tmp_path, "samples", images(seed)),
            )
            for seed, model in enumerate(models)
        ]
        assert_one_code(compilations)
    program = Program(compilations[0])
    for seed, model in enumerate(models):
        weights, image = aligned(compilations[seed].weights), images(seed, 1)
        assert decibels(program.run_in_reals(weights, image), onnx_answers(model, [image])[0]) > 20


@functools.cache
def keras_file(seed, form):
    """A few steps of real training. Keras numbers the layers' names on from model to model."""
    import tensorflow as tf

    tf.keras.utils.set_random_seed(seed)
    layers = tf.keras.layers
    image = layers.Input((SIDE, SIDE, 3), batch_size=1)
    x = layers.ReLU(6)(layers.BatchNormalization()(layers.Conv2D(16, 3, padding="same")(image)))
    y = layers.Conv2D(16, 1)(layers.DepthwiseConv2D(3, padding="same", activation="relu")(x))
    x = layers.MaxPooling2D()(layers.Add()([x, y]))
    y = layers.Conv2D(16, 3, activation="silu" if form == "16x8" else "hard_silu")(
        layers.ZeroPadding2D()(x)
    )
    gate = layers.Conv2D(16, 1, activation="sigmoid")(
        layers.GlobalAveragePooling2D(keepdims=True)(y)
    )
    x = layers.Concatenate()([layers.Multiply()([y, gate]), layers.LeakyReLU()(x)])
    x = layers.Dense(24, activation="tanh")(layers.Flatten()(layers.AveragePooling2D(2)(x)))
    model = tf.keras.Model(image, layers.Dense(6, activation="softmax")(x))
    data, descent = images(seed), tf.keras.optimizers.Adam(0.003)
    for label, sample in enumerate(data[:3]):
        with tf.GradientTape() as tape:
            loss = -tf.math.log(model(sample[None], training=True)[0, label])
        descent.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)

    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [] if form == "float" else [tf.lite.Optimize.DEFAULT]
    if form in ("int8", "16x8"):
        converter.representative_dataset = lambda: ([sample[None]] for sample in data)
    if form == "int8":
        converter.inference_input_type = converter.inference_output_type = tf.int8
    if form == "16x8":
        sixteen = tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        converter.target_spec.supported_ops = [sixteen]
    if form == "float16":
        converter.target_spec.supported_types = [tf.float16]
    return converter.convert()


def keras_files(folder, form):
    paths = [folder / f"training_{seed}.tflite" for seed in range(3)]
    for seed, path in enumerate(paths):
        path.write_bytes(keras_file(seed, form))
    return paths


@slow
@pytest.mark.parametrize("form", ["float", "int8", "16x8", "dynamic", "float16"])
def test_keras_trainings_share_their_code(form, tmp_path):
    models = keras_files(tmp_path, form)
    for target in TARGETS + BOARDS:
        found = {Compilation(m, tmp_path / "each", "--target", target).fingerprint for m in models}
        assert len(found) == 1, target
    program = Program(Compilation(models[0], tmp_path / "first"))
    for seed, model in enumerate(models):
        weights = aligned(Compilation(model, tmp_path / str(seed), "--name", "other").weights)
        image = images(seed, 1)
        image = np.int8(np.clip(image * 30, -128, 127)) if form == "int8" else image
        (got,) = program.run(weights, [image])
        if form == "dynamic":  # which only the default kernels run, rounding the activations too
            assert decibels(got, XNNPackOracle(model)([image])[0]) > 30
        else:
            assert_matches(got, tflite_answers(model.read_bytes(), image))


@slow
@pytest.mark.parametrize("target", ["c", "x86-avx2", "x86-64", "arm-neon", "wasm", *BOARDS])
def test_each_keras_training_is_exact(target, tmp_path):
    for seed, model in enumerate(keras_files(tmp_path, "int8")):
        image = np.int8(np.clip(images(seed, 1) * 30, -128, 127))
        result = run_model(model, [image], "--weights", "runtime", "--target", target)
        assert_all_match(result.outputs, [tflite_answers(model.read_bytes(), image)])


@pytest.mark.parametrize(
    "case",
    [
        "tflite/resnet8",
        "tflite/mnist_lstm",
        *(
            pytest.param(name, marks=slow)
            for name in (
                "tflite/kws_hybrid",
                "tflite/mobilenet_v2",
                "tflite/okay_nabu",
                "tflite/person_detect",
                "tflite/resnet8_f32",
                "tflite/streaming_wakeword",
                "firmware/cnn_16x8",
                "firmware/grouped",
                "firmware/lstm_fused",
                "firmware/lstm_unrolled",
                "firmware/mobilenet_v3",
                "firmware/transformer",
                "firmware/unet",
                "onnx/torch_mobilenetv3",
                "onnx/torch_vit",
                "entries/tflite_two_signatures",
                "language/matmulnbits_4bit_zero_points",
            )
        ),
    ],
)
def test_public_models_keep_their_code_with_other_values(case, tmp_path):
    model = case_model(shared_path(f"cases/{case}"))
    assert_same_code(
        [model, retrained(model, 1, tmp_path), retrained(model, 2, tmp_path)], tmp_path
    )


@pytest.mark.parametrize(
    "target",
    [
        "native",
        "cortex-m4",
        *(pytest.param(t, marks=slow) for t in ("c", *BOARDS) if t != "cortex-m4"),
    ],
)
def test_other_zero_points_and_scales_are_exact(target, tmp_path):
    case = shared_path("cases/tflite/resnet8")
    image = np.load(numbered(case, "input")[0])
    for seed in range(2):
        model = retrained(case_model(case), seed, tmp_path)
        result = run_model(model, [image], "--weights", "runtime", "--target", target)
        assert_all_match(result.outputs, [tflite_answers(model.read_bytes(), image)])


def test_a_difference_that_remains_is_refused(tmp_path):
    """A bias so large is added after the sum, where a small one starts it."""
    usual = onnx_file(1, tmp_path, "float")
    model = onnx_network(1)
    model.graph.initializer[1].CopyFrom(
        numpy_helper.from_array(np.full(16, 1e6, np.float32), "array_1")
    )
    (tmp_path / "odd.onnx").write_bytes(model.SerializeToString())
    weights = aligned(Compilation(tmp_path / "odd.onnx", tmp_path / "odd").weights)
    program = Program(Compilation(usual, tmp_path / "usual"))
    assert program.attempt(weights, [images(1, 1)])[0] == WRONG_WEIGHTS
