"""Trains a digit classifier with Keras, and converts it to int8.

usage: train.py DIR

Writes DIR/digits.tflite, and DIR/pictures.inc: labelled pictures that it has not seen, as C.
"""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers

DIGITS = Path(__file__).resolve().parent.parent / "digits"
HELD_OUT = 40


def main(folder: Path) -> None:
    pictures, labels = np.load(DIGITS / "test_x.npy"), np.load(DIGITS / "test_y.npy")
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input((8, 8, 1)),
            layers.Conv2D(16, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dense(10, activation="softmax"),
        ]
    )
    model.compile(keras.optimizers.Adam(0.02), "sparse_categorical_crossentropy")
    model.fit(pictures[HELD_OUT:], labels[HELD_OUT:], epochs=12, verbose=0)

    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([each[None]] for each in pictures[HELD_OUT:])
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    (folder / "digits.tflite").write_bytes(converter.convert())

    with (folder / "pictures.inc").open("w") as file:
        for label, picture in zip(labels[:HELD_OUT], pictures[:HELD_OUT], strict=True):
            sixteenths = ", ".join(str(round(pixel * 16)) for pixel in picture.flat)
            print(f"{{{label}, {{{sixteenths}}}}},", file=file)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
