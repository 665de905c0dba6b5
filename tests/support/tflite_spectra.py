"""What tf.signal and complex numbers become in TensorFlow's own converter."""

import numpy as np
import tensorflow as tf

SIGNAL = (2, 48)
GAINS = (np.arange(9) + 1j * np.arange(9)[::-1]).astype(np.complex64) / 8


def spectrum(x):
    return tf.signal.stft(x, 12, 8, 16)


def builtins(x):
    z = spectrum(x)
    square = tf.cast(x, tf.complex64) * tf.cast(x, tf.complex64)
    plane = tf.signal.rfft2d(x, [4, 8])
    return [z, tf.abs(z), tf.math.real(z * GAINS), tf.math.imag(plane), tf.cast(square, tf.float32)]


def cepstrum(x):
    return [tf.signal.mfccs_from_log_mel_spectrograms(x[:, :10])]


def inverses(x):
    z = spectrum(x)
    return [
        tf.signal.inverse_stft(z, 12, 8, 16),
        tf.signal.ifft(z),
        tf.signal.irfft2d(z, [4, 7]),
        tf.signal.fft3d(z[:, :2, :2]),
    ]


def moves(x):
    z = spectrum(x)
    return [
        tf.transpose(z, [0, 2, 1]),
        z[1, None, ..., :-1:2],
        tf.concat([z, tf.reverse(z, [1])], 1),
        tf.stack(tf.split(z, 3, 2)[::-1], 1),
        tf.gather(z, [[3, 1], [0, 0]], axis=2, batch_dims=1),
        tf.pad(tf.unstack(z, axis=1)[2], [[1, 1], [0, 2]]),
        tf.where(tf.math.real(z) > 0.5, z, 1j),
    ]


def arithmetic(x):
    z = spectrum(x)
    return [
        (tf.math.conj(z) + GAINS) / GAINS - tf.exp(-z / 8),
        tf.reduce_sum(z, 1, keepdims=True),
        tf.math.angle(tf.complex(x, x * x)),
    ]


FAMILIES = builtins, cepstrum, inverses, moves, arithmetic


def converted(function, *inputs):
    """The file's bytes. Each output's name ends in its position, unless that is 0."""
    traced = tf.function(function, autograph=False)
    concrete = traced.get_concrete_function(*(inputs or [tf.TensorSpec(SIGNAL)]))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete], traced)
    sets = tf.lite.OpsSet
    converter.target_spec.supported_ops = [sets.TFLITE_BUILTINS, sets.SELECT_TF_OPS]
    return converter.convert()
