"""TensorFlow's branches and loops whose shapes or trips differ from run to run."""

import numpy as np
import pytest
import tensorflow as tf

from tflite_builder import Oracle
from tflite_sizes import check_runs
from varying import BAD_SHAPE, Build, RunError

ROWS = tf.TensorSpec([None, 3], tf.float32)


def converted(folder, function):
    path = folder / "model.tflite"
    concrete = tf.function(function, autograph=False).get_concrete_function(ROWS)
    path.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([concrete]).convert())
    return path


def rows(count, value):
    return [np.float32(value) * np.linspace(1, 2, 3 * count, dtype="float32").reshape(-1, 3)]


def test_branches_differ_in_shape(tmp_path):
    def choose(x):
        y = tf.cond(tf.reduce_sum(x) > 0, lambda: tf.concat([x, -x], 0), lambda: tf.exp(x[:1]))
        return y - tf.reduce_mean(y, 0)

    path = converted(tmp_path, choose)
    with Build(path, "--dim", "*=1..4") as build:
        check_runs(build, Oracle(path), [rows(4, 1), rows(4, -1), rows(1, 1), rows(2, -1)])


def test_a_loop_grows_a_value_until_the_data_ends_it(tmp_path):
    def double(x):
        return tf.while_loop(
            lambda y: y[-1, 2] < 100,
            lambda y: [tf.concat([y, y[-1:] * 2], 0)],
            [x],
            [tf.TensorShape([None, 3])],
        )

    path = converted(tmp_path, double)
    with Build(path, "--dim", "*=1..8") as build:
        check_runs(build, Oracle(path), [rows(2, 1), rows(8, 60), rows(1, 30)])
        with pytest.raises(RunError, match=r"data\.carried_\d") as raised:
            build(*rows(5, 1))
    assert raised.value.status == BAD_SHAPE
