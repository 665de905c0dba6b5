"""Runs one build of a TensorFlow Lite model at several sizes, beside the reference kernels.

A shape is written with names for its open sizes: ("batch", "height", 3).
"""

import tensorflow as tf

from harness import assert_matches
from tflite_builder import Oracle
from varying import Build


def sized(shape, sizes):
    return tuple(sizes.get(size, size) for size in shape)


def open_input(g, kind, shape, sizes):
    """An input that the file stores at these sizes."""
    value = g.input(kind, sized(shape, sizes))
    g.table.tensors[value.index].shapeSignature = [-1 if size in sizes else size for size in shape]
    return value


def converted(function, folder, *shapes):
    """The model of a function of floats. None is an open size."""
    concrete = tf.function(function).get_concrete_function(*map(tf.TensorSpec, shapes))
    path = folder / "model.tflite"
    path.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([concrete]).convert())
    return path


def range_options(oracle, shapes, runs):
    """The options that allow exactly the sizes of these runs."""
    ranges = {n: f"{min(r[n] for r in runs)}..{max(r[n] for r in runs)}" for n in runs[0]}
    return [
        word
        for port, shape in zip(oracle.inputs, shapes, strict=True)
        if set(shape) & set(ranges)
        for word in ("--shape", f"{port['name']}={'x'.join(map(str, sized(shape, ranges)))}")
    ]


def check_runs(build, oracle, runs):
    """`runs` are lists of inputs."""
    for inputs in runs:
        answers = oracle(inputs)
        results = build(*inputs, shapes=[answer.shape for answer in answers])
        for port, got, want in zip(oracle.outputs, results, answers, strict=True):
            assert_matches(got, want, label=f"{port['name']} at {[x.shape for x in inputs]}")


def check_sizes(path, g, shapes, runs, *options):
    """`runs` give a number for each name. The data is random, from `g`. Returns the report."""
    oracle = Oracle(path)
    dtypes = [port["dtype"].__name__ for port in oracle.inputs]
    data = [
        [g.values(sized(shape, run), dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]
        for run in runs
    ]
    with Build(path, *range_options(oracle, shapes, runs), *options) as build:
        check_runs(build, oracle, data)
        return build.report
