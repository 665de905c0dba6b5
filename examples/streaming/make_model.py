"""Writes a streaming model that hears a telephone's keys, and a recording to try it on.

Each call takes 8 ms of sound. Two variables last from call to call: the last 32 ms, and the
smoothed loudness of the eight tones. The converter keeps them, and they become Ingot's state.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

RATE, HOP, WINDOW = 8000, 64, 256
KEYS = "123A456B789C*0#D"
ROW_TONES, COLUMN_TONES = (697, 770, 852, 941), (1209, 1336, 1477, 1633)


class Listener(tf.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        angles = 2 * np.pi / RATE * np.outer(np.arange(WINDOW), ROW_TONES + COLUMN_TONES)
        waves = np.hstack([np.cos(angles), np.sin(angles)]) * np.hanning(WINDOW)[:, None]
        self.filters = tf.constant(waves * 4 / WINDOW, tf.float32)
        self.heard = tf.Variable(tf.zeros([1, WINDOW]))
        self.loudness = tf.Variable(tf.zeros([1, 8]))

    def listen(self, sound: tf.Tensor) -> tf.Tensor:
        """A score for each key: the amplitude of the weaker of its two tones."""
        heard = tf.concat([self.heard[:, HOP:], sound], axis=1)
        energy = tf.square(heard @ self.filters)
        loudness = 0.5 * self.loudness + 0.5 * tf.sqrt(energy[:, :8] + energy[:, 8:])
        self.heard.assign(heard)
        self.loudness.assign(loudness)
        return tf.reshape(tf.minimum(tf.transpose(loudness[:, :4]), loudness[:, 4:]), [1, 16])


def convert() -> bytes:
    listener = Listener()
    function = tf.function(listener.listen).get_concrete_function(tf.TensorSpec([1, HOP]))
    return bytes(tf.lite.TFLiteConverter.from_concrete_functions([function], listener).convert())


def dial(number: str) -> bytes:
    """Each key sounds for 96 ms, with as long a pause, in noise; as 16-bit samples."""
    times = np.arange(12 * HOP) / RATE
    parts = []
    for key in number:
        row, column = divmod(KEYS.index(key), 4)
        tones = np.sin(2 * np.pi * np.outer([ROW_TONES[row], COLUMN_TONES[column]], times))
        parts += [0.3 * tones.sum(axis=0), np.zeros_like(times)]
    sound = np.concatenate(parts)
    sound += np.random.default_rng(0).normal(0, 0.05, sound.shape)
    return bytes((sound * 32767).astype(np.int16).tobytes())


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "keypad.tflite").write_bytes(convert())
    (folder / "call.raw").write_bytes(dial("5550199#"))


if __name__ == "__main__":
    main()
