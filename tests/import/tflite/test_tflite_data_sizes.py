"""TensorFlow Lite operators whose result's size the data decides."""

import numpy as np
import pytest
import tensorflow as tf

from harness import refusal
from tflite_builder import FLOAT, INT32, INT64, Model, Oracle
from tflite_sizes import check_runs, converted, open_input
from varying import BAD_SHAPE, Build, RunError


def check_data(path, runs, *options):
    with Build(path, *options) as build:
        check_runs(build, Oracle(path), runs)


def test_where_and_unique(tmp_path):
    model = Model()
    g = model.main
    x = open_input(g, INT32, ("batch", 2, 3), {"batch": 1})
    g.apply("GATHER_ND", [x, g.apply("WHERE", [x], INT64)])
    g.apply("WHERE", [g.apply("CAST", [x], FLOAT)], INT64)
    flat = g.apply("RESHAPE", [x, [-1]])
    g.apply("UNIQUE", [flat], [INT32, INT32], idxOutType=2)
    g.apply("UNIQUE", [g.apply("CAST", [flat], FLOAT)], [FLOAT, INT64], idxOutType=4)
    data = [g.values((rows, 2, 3), "int32") % 4 - 1 for rows in (5, 1, 2)]
    data += [np.zeros((3, 2, 3), "int32"), np.arange(1, 31, dtype="int32").reshape(5, 2, 3)]
    check_data(model.save(tmp_path), [[x] for x in data], "--dim", "batch=1..5")


def test_segments(tmp_path):
    model = Model()
    g = model.main
    x = open_input(g, FLOAT, ("batch", 2, 3), {"batch": 1})
    unsorted = open_input(g, INT32, ("batch", 2), {"batch": 1})
    g.apply("SEGMENT_SUM", [x, open_input(g, INT32, ("batch",), {"batch": 1})])
    for name in ("SUM", "PROD", "MAX", "MIN"):
        for data in (x, unsorted):
            g.apply(f"UNSORTED_SEGMENT_{name}", [data, unsorted, 5])
    runs = [
        [
            g.values((len(ids), 2, 3), "float32"),
            g.values((len(ids), 2), "int32") % 7 - 2,
            np.int32(ids),
        ]
        for ids in ([0, 0, 1, 2, 2, 2], [0], [0, 1, 2, 3])
    ]
    check_data(model.save(tmp_path), runs, "--dim", "batch=1..6")


def test_operands_from_data_that_their_operators_bound(tmp_path):
    model = Model()
    g = model.main
    x, k, at = g.input(FLOAT, (3, 8)), g.input(INT32, ()), g.input(INT32, ())

    def pair(*items):
        return g.apply("PACK", list(items), INT32, valuesCount=2)

    g.apply("TOPK_V2", [x, k], [FLOAT, INT32])
    g.apply("NEG", [g.apply("SLICE", [x, [0, 0], pair(-1, k)])])
    g.apply("SLICE", [x, pair(1, k), [2, -1]])
    g.apply("SPLIT_V", [x, pair(-1, k), 1], [FLOAT] * 2, numSplits=2)
    for stride in (1, -2):
        g.apply("STRIDED_SLICE", [x, pair(0, at), pair(3, k), [1, stride]])
    g.apply("STRIDED_SLICE", [x, pair(0, at), [3, 0], [1, 1]], shrinkAxisMask=2)
    path = model.save(tmp_path)
    runs = [[g.data[0], *map(np.int32, pair)] for pair in ((3, 1), (8, -8), (1, 7), (2, -1))]
    with Build(path) as build:
        check_runs(build, Oracle(path), runs)
        with pytest.raises(RunError, match=r"outside 0\.\.8") as raised:
            build(g.data[0], np.int32(9), np.int32(0))
    assert raised.value.status == BAD_SHAPE


def test_a_range_from_data_needs_a_bound(tmp_path):
    model = Model()
    g = model.main
    g.apply("RANGE", [g.input(INT32, ()) for _ in range(3)])
    path = model.save(tmp_path)
    assert "--dim" in refusal(path)
    runs = [list(np.int32(one)) for one in ((0, 9, 1), (7, -4, -3), (5, 5, 2), (-2, 30, 4))]
    check_data(path, runs, "--dim", "*=0..9")


def detect(boxes, scores, least):
    """Masks and suppression, as a detector's last steps use them."""
    confident = scores > least
    kept = tf.image.non_max_suppression(boxes, scores, 6, 0.3, least)
    softly, decayed = tf.image.non_max_suppression_with_scores(boxes, scores, 9, 0.8, least, 0.5)
    padded, count = tf.raw_ops.NonMaxSuppressionV4(
        boxes=tf.boolean_mask(boxes, confident),
        scores=scores[confident],
        max_output_size=4,
        iou_threshold=0.1,
        score_threshold=0.0,
        pad_to_max_output_size=True,
    )
    total = tf.reduce_sum(tf.gather(boxes, kept), 0)
    return tf.gather(boxes, kept), softly, decayed, padded, count, total


def test_a_converted_detector(tmp_path):
    path = converted(detect, tmp_path, (None, 4), (None,), ())
    random = np.random.default_rng(0)
    runs = [
        [random.random((count, 4), "float32"), random.random(count, "float32"), np.float32(least)]
        for count, least in ((40, 0.2), (1, 0), (7, 0.5), (12, 1), (40, 0.9))
    ]
    check_data(path, runs, "--dim", "batch=1..40")
