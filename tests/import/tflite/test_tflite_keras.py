"""What TensorFlow's converter writes for the standard Keras layers, in each of its precisions."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from harness import assert_matches, run_model, sample
from test_tflite_state import check_stream
from tflite_builder import Oracle, check_against_oracle


def each(x, *chosen):
    return [layer(x) for layer in chosen]


def convolutions(image, sequence):
    volume = layers.Reshape((3, 3, 10, 4))(image)
    return [
        *each(
            image,
            layers.Conv2D(6, 3, strides=2, padding="same", activation="relu6"),
            layers.Conv2D(6, 3, dilation_rate=2, padding="same", groups=2),
            layers.DepthwiseConv2D(3, depth_multiplier=2, dilation_rate=2),
            layers.SeparableConv2D(5, (3, 2), activation="relu"),
            layers.Conv2DTranspose(3, 3, strides=2, padding="same", activation="relu"),
        ),
        *each(
            sequence,
            layers.Conv1D(5, 3, dilation_rate=2, padding="causal"),
            layers.DepthwiseConv1D(3, padding="same"),
            layers.SeparableConv1D(4, 2),
            layers.Conv1DTranspose(3, 3, strides=2),
            layers.Dense(7),
        ),
        *each(volume, layers.Conv3D(2, 2), layers.Conv3DTranspose(2, 2, strides=2)),
    ]


def pools_and_shapes(image, sequence):
    return [
        *each(
            image,
            layers.MaxPooling2D(3, 2, padding="same"),
            layers.AveragePooling2D(2),
            layers.GlobalAveragePooling2D(),
            layers.GlobalMaxPooling2D(keepdims=True),
            layers.Flatten(),
            layers.Permute((3, 1, 2)),
            layers.ZeroPadding2D(((1, 0), (2, 3))),
            layers.Cropping2D(((1, 2), (0, 3))),
            layers.UpSampling2D(),
            layers.UpSampling2D((2, 3), interpolation="bilinear"),
            layers.Resizing(5, 13),
            layers.CenterCrop(4, 4),
        ),
        *each(
            sequence,
            layers.MaxPooling1D(),
            layers.AveragePooling1D(3, 1, padding="same"),
            layers.UpSampling1D(),
            layers.Cropping1D(),
            layers.ZeroPadding1D(),
        ),
        layers.RepeatVector(3)(layers.GlobalAveragePooling1D()(sequence)),
    ]


def activations(_, sequence):
    names = "relu sigmoid tanh softmax log_softmax gelu silu hard_silu hard_sigmoid softplus"
    return each(
        sequence,
        *(layers.Activation(name) for name in [*names.split(), "exponential", "mish"]),
        layers.ReLU(max_value=1.5, negative_slope=0.1, threshold=0.2),
        layers.LeakyReLU(),
        layers.PReLU("random_normal"),
        layers.Softmax(axis=1),
    )


def exponential_units(_, sequence):
    return each(sequence, layers.ELU(0.7), layers.Activation("selu"))


def merges(_, sequence):
    pair = [sequence, layers.Dense(6)(sequence)]
    merging = (layers.Add, layers.Subtract, layers.Multiply, layers.Average, layers.Maximum)
    return each(
        pair,
        *(merge() for merge in (*merging, layers.Minimum, layers.Concatenate)),
        layers.Dot(2),
        layers.Attention(),
        layers.AdditiveAttention(),
    )


def normalizations(image, sequence):
    return [
        *each(
            image,
            layers.BatchNormalization(gamma_initializer="random_normal"),
            layers.GroupNormalization(2),
            layers.Rescaling(0.5, -1),
            layers.Normalization(mean=0.3, variance=2.0),
        ),
        *each(sequence, layers.LayerNormalization(), layers.UnitNormalization()),
    ]


def attention(_, sequence):
    tokens = keras.ops.cast(keras.ops.abs(sequence[:, 0]), "int32")
    return [
        layers.MultiHeadAttention(2, 4)(sequence, sequence),
        layers.GroupQueryAttention(4, 4, 2)(sequence, sequence),
        layers.EinsumDense("abc,cde->abde", (None, 2, 3), bias_axes="de")(sequence),
        layers.TimeDistributed(layers.Dense(3))(sequence),
        layers.Embedding(6, 5)(tokens),
        layers.CategoryEncoding(6, "one_hot")(tokens),
    ]


def recurrences(image, sequence):
    return [
        *each(
            sequence,
            layers.SimpleRNN(4),
            layers.GRU(5, return_sequences=True, go_backwards=True),
            layers.Bidirectional(layers.LSTM(3, return_sequences=True)),
        ),
        layers.ConvLSTM1D(2, 3)(image),
    ]


def unrolled_recurrences(_, sequence):
    return each(sequence[:, :2], layers.LSTM(3, unroll=True), layers.GRU(3, unroll=True))


def masks(_, sequence):
    tokens = keras.ops.cast(keras.ops.abs(sequence[:, 0]), "int32")
    embedded = layers.Embedding(6, 4, mask_zero=True)(tokens)
    return [
        layers.Bidirectional(layers.GRU(3, return_sequences=True))(embedded),
        layers.MultiHeadAttention(2, 3)(sequence, sequence, use_causal_mask=True),
    ]


def classifier(image, sequence):
    x = layers.Conv2D(16, 3, padding="same", activation="relu")(image)
    x = layers.Add()([x, layers.SeparableConv2D(16, 3, padding="same", activation="tanh")(x)])
    x = layers.Dense(48, activation="sigmoid")(layers.Flatten()(layers.MaxPooling2D()(x)))
    x = layers.Multiply()([x, layers.Flatten()(sequence)])
    return [layers.Dense(10, activation="softmax")(x)]


def noise(seed, batch=1):
    random = np.random.default_rng(seed)
    shapes = {"image": (batch, 9, 10, 4), "sequence": (batch, 8, 6)}
    return {name: random.standard_normal(shape, "float32") for name, shape in shapes.items()}


def convert(build, precision, folder, batch=1, shapes=None):
    keras.utils.set_random_seed(0)
    shapes = shapes or {name: data.shape[1:] for name, data in noise(0).items()}
    inputs = {name: keras.Input(shape, batch, name=name) for name, shape in shapes.items()}
    converter = tf.lite.TFLiteConverter.from_keras_model(
        keras.Model(inputs, build(*inputs.values()))
    )
    if precision != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if precision == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if "int" in precision:
        converter.representative_dataset = lambda: (noise(seed) for seed in range(8))
    if precision == "int16":
        scheme = tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        converter.target_spec.supported_ops = [scheme]
    if precision == "uint8":
        converter.inference_input_type = converter.inference_output_type = tf.uint8
    path = folder / "model.tflite"
    path.write_bytes(converter.convert())
    return path


def in_graph_order(path, named):
    runner = Oracle(path).interpreter.get_signature_runner()
    names = {port["index"]: name for name, port in runner.get_input_details().items()}
    return [named[names[port["index"]]] for port in Oracle(path).inputs]


GROUPS = [convolutions, pools_and_shapes, activations, exponential_units, merges]
GROUPS += [normalizations, attention, unrolled_recurrences]
CONVERSIONS = [(group, precision) for group in GROUPS for precision in ("float32", "int8")]
CONVERSIONS += [(classifier, precision) for precision in ("float16", "int16")]
# TensorFlow's calibration crashes on these loops, so there is no int8 form of them.
CONVERSIONS += [(recurrences, "float32"), pytest.param(masks, "float32", marks=pytest.mark.slow)]


@pytest.mark.parametrize(("build", "precision"), sample(CONVERSIONS, 3))
def test_layers(build, precision, tmp_path):
    path = convert(build, precision, tmp_path)
    check_against_oracle(path, in_graph_order(path, noise(1)))


def test_a_stateful_layer_streams(tmp_path):
    def build(_, sequence):
        return [layers.LSTM(4, stateful=True, return_sequences=True)(sequence)]

    check_stream(convert(build, "float32", tmp_path), tmp_path)


def test_an_open_batch_with_signature_names_and_uint8_edges(tmp_path):
    path = convert(classifier, "uint8", tmp_path, batch=None)
    named = {name: (abs(data) * 60).astype("uint8") for name, data in noise(1, batch=3).items()}
    (want,) = Oracle(path)(in_graph_order(path, named))
    assert want.shape == (3, 10)
    assert_matches(run_model(path, named).outputs[0], want)
