"""Builds a seeded ONNX model and, beside it, the same computation under TensorFlow's tape."""

import numpy as np
import tensorflow as tf

from layer_graph import LayerGraph


def last(x):
    return tf.transpose(x, (0, 2, 3, 1))


def first(x):
    return tf.transpose(x, (0, 3, 1, 2))


def padded(x, pads, value=0.0):
    sides = [(0, 0), (0, 0), (pads[0], pads[2]), (pads[1], pads[3])]
    return tf.pad(x, sides, constant_values=value)


def windows(x, taps, strides, dilations=(1, 1)):
    """[taps, batch, channels, rows, columns], in slices, whose gradient TensorFlow has for all."""
    ends = [x.shape[2 + i] - (taps[i] - 1) * dilations[i] for i in range(2)]
    starts = [(y * dilations[0], z * dilations[1]) for y in range(taps[0]) for z in range(taps[1])]
    return tf.stack(
        [x[:, :, y : y + ends[0] : strides[0], z : z + ends[1] : strides[1]] for y, z in starts]
    )


class TwinGraph(LayerGraph):
    """`twins` has each value as a float64 tensor, and `learned` the variables by layer and role,
    in the layout of a checkpoint."""

    def __init__(self, seed):
        super().__init__(seed)
        self.twins, self.learned, self.next_name = {}, {}, None

    def source(self, *shape):
        value = self.input(*shape)
        self.twins[value] = tf.constant(self.inputs[value.name], tf.float64)
        return value

    def both(self, operator, function, *operands, **attributes):
        value = self.add(operator, *operands, **attributes)
        twins = [self.twins[x] for x in operands if hasattr(x, "name")]
        self.twins[value] = function(*twins)
        assert tuple(self.twins[value].shape) == value.shape
        return value

    def learn(self, role, array, layer=None):
        key = (layer or self.next_name, role)
        self.learned[key] = tf.Variable(array, dtype=tf.float64)
        return self.learned[key]

    def convolution(self, x, filters, group=1, plain=False):
        taps = (3, 3) if plain else [self.pick(1, 1, 2, 3) for _ in range(2)]
        strides, dilations = ([1 if plain else self.pick(1, 1, 2) for _ in taps] for _ in range(2))
        reach = [(tap - 1) * dilation + 1 for tap, dilation in zip(taps, dilations, strict=True)]
        pads = [1] * 4 if plain else [self.between(0, size - 1) for size in reach * 2]
        pads[2:] = [max(pads[2 + i], reach[i] - x.shape[2 + i] - pads[i]) for i in range(2)]
        depth = x.shape[1] // group
        weights = self.normal(filters, depth, *taps, scale=(depth * np.prod(taps)) ** -0.5)
        bias = self.normal(filters, scale=0.3)
        self.next_name = f"Conv_{len(self.nodes)}"
        w, b = self.learn("weights", weights.transpose(0, 2, 3, 1)), self.learn("bias", bias)

        def convolve(image):
            cut = windows(padded(image, pads), taps, strides, dilations)
            cut = tf.reshape(cut, (len(cut), 1, group, depth, *cut.shape[3:]))
            sums = tf.einsum("tngiyx,goti->ngoyx", cut, tf.reshape(w, (group, -1, len(cut), depth)))
            return tf.reshape(sums, (1, filters, *sums.shape[3:])) + b[:, None, None]

        options = {"strides": strides, "dilations": dilations, "pads": pads, "group": group}
        return self.both("Conv", convolve, x, weights, bias, **options)

    def transposed_convolution(self, x, filters):
        weights = self.normal(x.shape[1], filters, 3, 3, scale=(x.shape[1] * 4) ** -0.5)
        self.next_name = f"ConvTranspose_{len(self.nodes)}"
        w = self.learn("weights", weights.transpose(1, 2, 3, 0)[:, ::-1, ::-1])

        def convolve(image):
            shape = (1, 2 * image.shape[2] + 1, 2 * image.shape[3] + 1, filters)
            kernel = tf.transpose(w[:, ::-1, ::-1], (1, 2, 0, 3))
            return first(tf.nn.conv2d_transpose(last(image), kernel, shape, 2, "VALID"))

        return self.both("ConvTranspose", convolve, x, weights, strides=(2, 2))

    def linear(self, x, width):
        weights = self.normal(x.shape[-1], width, scale=x.shape[-1] ** -0.5)
        bias = self.normal(width, scale=0.3)
        self.next_name = f"MatMul_{len(self.nodes)}"
        w, b = self.learn("weights", weights), self.learn("bias", bias)
        return self.both(
            "Add", lambda y: y + b, self.both("MatMul", lambda y: y @ w, x, weights), bias
        )

    def layer_norm(self, x):
        scale, bias = 1 + self.normal(x.shape[-1], scale=0.2), self.normal(x.shape[-1], scale=0.2)
        self.next_name = f"LayerNormalization_{len(self.nodes)}"
        gain, shift = self.learn("scale", scale), self.learn("bias", bias)

        def normalize(y):
            mean, variance = tf.nn.moments(y, [-1], keepdims=True)
            return (y - mean) * tf.math.rsqrt(variance + 1e-5) * gain + shift

        return self.both("LayerNormalization", normalize, x, scale, bias)

    def pool(self, x):
        taps = [min(self.between(2, 3), size) for size in x.shape[2:]]
        strides, pads = (
            [self.between(1, 2) for _ in taps],
            [self.between(0, t - 1) for t in taps * 2],
        )

        def largest(image):
            return tf.reduce_max(windows(padded(image, pads, -np.inf), taps, strides), 0)

        def average(image):
            sums, counts = (
                windows(padded(y, pads), taps, strides) for y in (image, tf.ones_like(image))
            )
            return tf.reduce_sum(sums, 0) / tf.reduce_sum(counts, 0)

        name, function = self.pick(("MaxPool", largest), ("AveragePool", average))
        return self.both(name, function, x, kernel_shape=taps, strides=strides, pads=pads)

    def activation(self, x):
        name, function, *operands = self.pick(
            ("Relu", tf.nn.relu),
            ("Relu", tf.nn.relu),
            ("Clip", lambda y: tf.clip_by_value(y, -0.5, 1), -0.5, 1.0),
            ("Sigmoid", tf.sigmoid),
            ("Tanh", tf.tanh),
            ("LeakyRelu", lambda y: tf.nn.leaky_relu(y, 0.01)),
            ("Elu", tf.nn.elu),
            ("HardSwish", lambda y: y * tf.nn.relu6(y + 3) / 6),
            ("Softplus", tf.nn.softplus),
            ("Erf", tf.math.erf),
        )
        return self.both(name, function, x, *operands)

    def reshape(self, x, *shape):
        return self.both("Reshape", lambda y: tf.reshape(y, shape), x, np.array(shape))

    def transpose(self, x, *order):
        return self.both("Transpose", lambda y: tf.transpose(y, order), x, perm=order)
