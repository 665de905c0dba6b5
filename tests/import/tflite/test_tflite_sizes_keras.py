"""What TensorFlow's converter writes for models whose batch, length and image size are open."""

import pytest
import tensorflow as tf
from keras import layers

from test_tflite_keras import convert, each, in_graph_order, merges
from tflite_builder import Model
from tflite_sizes import check_sizes, converted


def convolutions(image, sequence):
    return [
        *each(
            image,
            layers.Conv2D(6, 3, strides=2, padding="same", activation="relu6"),
            layers.Conv2D(6, 3, dilation_rate=2, padding="same"),
            layers.DepthwiseConv2D(3, padding="same", depth_multiplier=2, dilation_rate=3),
            layers.SeparableConv2D(5, (3, 2), activation="relu"),
            layers.Conv2DTranspose(3, 3, strides=2, padding="same", activation="relu"),
            layers.Conv2DTranspose(3, 4, strides=3),
        ),
        *each(
            sequence,
            layers.Conv1D(5, 3, dilation_rate=2, padding="causal"),
            layers.DepthwiseConv1D(3, padding="same"),
            layers.Conv1DTranspose(3, 3, strides=2),
            layers.Dense(7),
        ),
    ]


def pools_and_shapes(image, sequence):
    return [
        *each(
            image,
            layers.MaxPooling2D(3, 2, padding="same"),
            layers.AveragePooling2D(3, 2, padding="same"),
            layers.GlobalAveragePooling2D(),
            layers.GlobalMaxPooling2D(keepdims=True),
            layers.Reshape((-1, 4)),
            layers.Permute((3, 1, 2)),
            layers.ZeroPadding2D(((1, 0), (2, 3))),
            layers.Cropping2D(((1, 0), (0, 1))),
            layers.UpSampling2D(),
            layers.UpSampling2D((2, 3), interpolation="bilinear"),
            layers.Resizing(5, 13),
        ),
        *each(sequence, layers.AveragePooling1D(3, 1, padding="same"), layers.UpSampling1D()),
        layers.RepeatVector(3)(layers.GlobalAveragePooling1D()(sequence)),
    ]


def transformer(image, sequence):
    x = layers.LayerNormalization()(sequence)
    return [
        layers.MultiHeadAttention(2, 4)(x, x),
        layers.GroupQueryAttention(4, 4, 2)(x, x),
        layers.EinsumDense("abc,cde->abde", (None, 2, 3), bias_axes="de")(x),
        layers.GroupNormalization(2)(image),
    ]


def recurrences(_, sequence):
    return each(
        sequence,
        layers.SimpleRNN(4),
        layers.GRU(5, return_sequences=True, go_backwards=True),
        layers.Bidirectional(layers.LSTM(3, return_sequences=True)),
    )


SHAPES = {"image": ("batch", "height", "width", 4), "sequence": ("batch", "length", 6)}
SIZES = [(3, 12, 13, 16), (1, 4, 4, 1), (2, 7, 4, 2), (1, 6, 9, 7), (3, 5, 8, 12)]
NAMES = ("batch", "height", "width", "length")


def check_converted(path, batch=None):
    runs = [dict(zip(NAMES, (batch or first, *rest), strict=True)) for first, *rest in SIZES]
    shapes = {name: (batch or "batch", *shape[1:]) for name, shape in SHAPES.items()}
    return check_sizes(path, Model().main, in_graph_order(path, shapes), runs)


QUICK = [(transformer, "float32")]
CONVERSIONS = [
    pytest.param(group, precision, marks=() if (group, precision) in QUICK else pytest.mark.slow)
    for group in (convolutions, pools_and_shapes, transformer, merges)
    for precision in ("float32", "int8")
]
OPEN = {"image": (None, None, 4), "sequence": (None, 6)}


@pytest.mark.parametrize(("build", "precision"), CONVERSIONS)
def test_layers(build, precision, tmp_path):
    check_converted(convert(build, precision, tmp_path, None, OPEN))


def test_recurrent_layers(tmp_path):
    report = check_converted(convert(recurrences, "float32", tmp_path, 1, OPEN), batch=1)
    assert not any("check" in layer["kernel"] for layer in report["layers"])


def computed_shapes(image):
    sides = tf.cast(tf.shape(image)[1:3], tf.float32)
    height, rows = tf.shape(image)[1], tf.reshape(image, [tf.shape(image)[0], -1])
    positions = tf.range(height)
    return (
        tf.image.resize(image, tf.cast(sides * 0.6, tf.int32)),
        tf.image.pad_to_bounding_box(image, 0, 0, 20, 20),
        tf.pad(image, [[0, 0], [0, -height % 8], [0, 0], [0, 0]]),
        tf.linspace(0.0, 1.0, height),
        tf.range(0.5, sides[0], 0.75),
        positions[:, None] >= positions,
        tf.cumsum(image, 2),
        tf.signal.frame(rows, 6, 4, pad_end=True),
    )


def test_shapes_that_a_function_computes(tmp_path):
    path = converted(computed_shapes, tmp_path, (None, None, None, 4))
    runs = [dict(zip(NAMES[:3], sizes, strict=False)) for sizes in SIZES]
    check_sizes(path, Model().main, [SHAPES["image"]], runs)
