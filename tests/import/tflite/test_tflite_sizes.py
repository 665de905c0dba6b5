"""One build of TensorFlow Lite's operators at many sizes, exactly as the reference kernels."""

import numpy as np
import pytest

from harness import refusal, report_of, sample
from test_tflite_state import add_lstm
from tflite_builder import (
    FLOAT,
    INT32,
    INT64,
    SAME,
    VALID,
    Kind,
    Model,
    Oracle,
    packed,
    schema,
    with_signatures,
)
from tflite_samples import EVERY_TYPE, convolve, convolve_depthwise, probability, weights_and_bias
from tflite_sizes import check_sizes, open_input
from varying import BAD_SHAPE, Build, RunError

IMAGE = ("batch", "height", "width", 4)
SIZES = [(3, 13, 12), (1, 1, 1), (2, 2, 3), (1, 7, 4), (2, 8, 1), (1, 1, 11), (3, 5, 6)]
RUNS = [dict(zip(IMAGE, sizes, strict=False)) for sizes in SIZES]
UNIT = {"strideH": 1, "strideW": 1}


def sizes_of(g, x):
    """Each size as a scalar, as `tf.shape(x)[i]` is written."""
    shape = g.apply("SHAPE", [x], INT32, outType=2)
    return [
        g.apply("STRIDED_SLICE", [shape, [axis], [axis + 1], [1]], shrinkAxisMask=1)
        for axis in range(4)
    ]


def listed(g, *sizes):
    return g.apply("PACK", list(sizes), INT32, valuesCount=len(sizes))


def windows(g, x):
    dtype = x.kind.dtype
    for taps, strides in (((3, 3), (2, 2)), ((2, 5), (3, 1)), ((1, 1), (2, 3))):
        options = {"padding": SAME, "strideH": strides[0], "strideW": strides[1]}
        convolve(g, x, taps, 6, g.pick(1, 2), **options, dilationHFactor=g.pick(1, 2))
        convolve_depthwise(g, x, taps, g.pick(1, 2), **options)
        for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
            g.apply(name, [x], filterHeight=taps[0], filterWidth=taps[1], **options)
    padded = g.apply("PAD", [x, [[0, 0], [1, 1], [2, 0], [0, 0]]])
    padded.shape = x.shape
    convolve(g, padded, (3, 3), 5, padding=VALID, strideH=2, strideW=1)
    batch, height, width, _ = sizes_of(g, x)
    doubled = [g.apply("MUL", [side, 2]) for side in (height, width)]
    for padding, taps, extra in ((SAME, (3, 4), 0), (SAME, (3, 3), -1), (VALID, (3, 3), 1)):
        shape = listed(g, batch, *(g.apply("ADD", [side, extra]) for side in doubled), 3)
        weights, bias = weights_and_bias(g, x, (3, *taps, 4), 0)
        options = {"padding": padding, "strideH": 2, "strideW": 2}
        g.apply("TRANSPOSE_CONV", [shape, weights, x, bias], g.kind(dtype), **options)


def resizes(g, x):
    _, height, width, _ = sizes_of(g, x)
    thrice = listed(g, *(g.apply("MUL", [side, 3]) for side in (height, width)))
    for size in (thrice, [5, 1], listed(g, width, height)):
        for options in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
            g.apply("RESIZE_BILINEAR", [x, size], **options)
            g.apply("RESIZE_NEAREST_NEIGHBOR", [x, size], **options)


def reductions(g, x):
    dtype = x.kind.dtype
    for axes in ([1, 2], [0], [-1, 1], [0, 1, 2, 3]):
        g.apply("MEAN", [x, axes], g.kind(dtype, 1), keepDims=g.pick(False, True))
        g.apply("MEAN", [x, axes])
    g.apply("MEAN", [x, [1, 2]], g.kind(dtype, 0.01), keepDims=True)
    g.apply("REDUCE_MAX", [x, [2]])
    rows = g.apply("TRANSPOSE", [x, [0, 3, 2, 1]])
    g.apply("SOFTMAX", [rows], probability(dtype), beta=1.0)
    if dtype != "int16":
        g.apply("SUM", [x, [1, 2]], g.kind(dtype, 40))
        g.apply("ARG_MAX", [x, [1]], INT64, outputType=4)
        g.apply("TOPK_V2", [rows, sizes_of(g, x)[1]], [x.kind, INT32])
        g.apply("L2_NORMALIZATION", [rows], probability(dtype, signed=True))
        logarithms = FLOAT if dtype == "float32" else Kind(dtype, 1 / 16, np.iinfo(dtype).max)
        g.apply("LOG_SOFTMAX", [rows], logarithms)


def products(g, x):
    dtype = x.kind.dtype
    for depth, keep in ((4, True), (4, False), (2, False)):
        operands = weights_and_bias(g, x, (5, depth), 0, per_channel=False)
        g.apply("FULLY_CONNECTED", [x, *operands], g.kind(dtype), keepNumDims=keep)
    if dtype != "uint8":
        scores = g.apply("BATCH_MATMUL", [x, x], g.kind(dtype, 30), adjY=True)
        g.apply("BATCH_MATMUL", [scores, x], g.kind(dtype, 300))
    if dtype == "float32":
        rows = g.apply("RESHAPE", [x, [-1, 4]])
        g.apply("FULLY_CONNECTED", [rows, rows, None])
    gate = g.apply("LOGISTIC", [g.apply("REDUCE_MAX", [x, [1]], keepDims=True)], probability(dtype))
    g.apply("ADD", [x, g.apply("MUL", [x, gate], g.kind(dtype))], g.kind(dtype, 8))


def shapes(g, x):
    batch, height, width, _ = sizes_of(g, x)
    g.apply("RESHAPE", [x, listed(g, batch, -1, 2)])
    g.apply("RESHAPE", [x, listed(g, g.apply("MUL", [height, width]), 4, batch)])
    g.apply("TILE", [x, listed(g, 1, 2, batch, 1)])
    column = g.apply("STRIDED_SLICE", [x, [0, -1], [0, 0], [1, 1]], beginMask=1, endMask=3)
    g.apply("BROADCAST_TO", [column, listed(g, batch, width, width, 4)])
    shapes = [g.apply("SHAPE", [one], INT32, outType=2) for one in (x, column)]
    g.apply("BROADCAST_ARGS", shapes)
    g.apply("FILL", [listed(g, width, 2), g.constant(1.5, FLOAT)], FLOAT)
    g.apply("ZEROS_LIKE", [g.apply("CAST", [x], FLOAT)])
    g.apply("RANGE", [height, 0, -2])
    real_width = g.apply("CAST", [width], FLOAT)
    g.apply("RANGE", [g.constant(0, FLOAT), real_width, g.constant(1, FLOAT)])
    positions = g.apply("RANGE", [0, height, 1], INT32)
    g.apply("ONE_HOT", [positions, width, 1, 0], axis=-1)
    g.apply("GATHER", [x, g.apply("REVERSE_V2", [positions, [0]])], axis=1)
    g.apply("CONCATENATION", [x, column, x], axis=1)
    g.apply("PACK", [x, x], axis=2, valuesCount=2)
    g.apply("MIRROR_PAD", [x, [[0, 0], [1, 1], [0, 1], [0, 0]]], mode=1)
    g.apply("PAD", [x, g.apply("RESHAPE", [listed(g, 0, 0, width, 1, 0, batch, 0, 0), [4, 2]])])


def slices(g, x):
    _, height, width, _ = sizes_of(g, x)
    half = g.apply("FLOOR_DIV", [height, 2])
    for begin, end, stride in ((1, -1, 1), (-3, 9, 2), (-2, -9, -3), (half, width, 1)):
        bounds = [listed(g, 0, begin), listed(g, 0, end), [1, stride]]
        g.apply("STRIDED_SLICE", [x, *bounds], beginMask=1, endMask=1)
    g.apply("STRIDED_SLICE", [x, [0, 0], [0, 0], [1, -2]], beginMask=3, endMask=3)
    g.apply("STRIDED_SLICE", [x, [0, -1], [0, 0], [1, 1]], ellipsisMask=1, shrinkAxisMask=2)
    last = {"beginMask": 1, "endMask": 1, "shrinkAxisMask": 2}
    g.apply("STRIDED_SLICE", [x, [0, -1], [0, 0], [1, 1]], **last)
    g.apply("SLICE", [x, listed(g, 0, half, 0, 1), [-1, -1, 1, 2]])
    g.apply("SLICE", [x, [0, 0, 0, 0], listed(g, 1, half, width, -1)])
    g.apply("REVERSE_V2", [x, [1]])
    g.apply("SPLIT_V", [x, listed(g, half, -1), 1], [x.kind] * 2, numSplits=2)
    g.apply("UNPACK", [x], [x.kind] * 4, num=4, axis=-1)
    twice = g.apply("TILE", [x, [1, 2, 2, 1]])
    g.apply("SPLIT", [2, twice], [x.kind] * 2, numSplits=2)
    g.apply("SPACE_TO_DEPTH", [twice], blockSize=2)
    g.apply("DEPTH_TO_SPACE", [x], blockSize=2)
    blocks = g.apply("SPACE_TO_BATCH_ND", [twice, [2, 2], [[1, 1], [0, 2]]])
    g.apply("BATCH_TO_SPACE_ND", [blocks, [2, 1], [[1, 0], [0, 1]]])


GROUPS = [
    (group, dtype) for group in (windows, resizes, reductions, products) for dtype in EVERY_TYPE
]
GROUPS += [(group, dtype) for group in (shapes, slices) for dtype in ("float32", "int8")]


@pytest.mark.parametrize(("group", "dtype"), sample(GROUPS, 3))
def test_operators(group, dtype, tmp_path):
    model = Model()
    g = model.main
    group(g, open_input(g, g.kind(dtype), IMAGE, RUNS[0]))
    check_sizes(model.save(tmp_path), g, [IMAGE], RUNS)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_the_fused_lstm_continues_over_pieces_of_any_length(dtype, tmp_path):
    model = Model(3)
    g = model.main
    add_lstm(g, dtype, "plain")
    x = g.table.tensors[g.table.inputs[0]]
    batch, _, size = x.shape
    x.shapeSignature = [batch, -1, size]
    path = model.save(tmp_path)
    pieces = [g.values((batch, length, size), dtype) for length in (9, 1, 4, 3)]
    # Resizing resets the reference's state, so it gets all the pieces at once.
    (whole,) = Oracle(path)([np.concatenate(pieces, 1)])
    with Build(path, "--dim", "*=1..9") as build:
        for piece, answer in zip(pieces, np.split(whole, [9, 10, 14], 1), strict=True):
            build.check([piece], [answer])


def test_a_shape_that_only_fits_the_stored_size_fails_other_runs(tmp_path):
    model = Model()
    g = model.main
    g.apply("RESHAPE", [open_input(g, FLOAT, ("batch", 6), {"batch": 1}), [2, 3]])
    with Build(model.save(tmp_path), "--dim", "batch=1..4") as build:
        build.check(g.data, [g.data[0].reshape(2, 3)])
        with pytest.raises(RunError, match="cannot reshape") as raised:
            build(np.zeros((2, 6), "float32"))
    assert raised.value.status == BAD_SHAPE


def test_first_axes_are_one_batch_unless_each_input_has_its_own_shape(tmp_path):
    model = Model()
    g = model.main
    shapes = [("rows", 3), ("columns", 3)]
    pair = [open_input(g, FLOAT, shape, {shape[0]: 1}) for shape in shapes]
    g.apply("BATCH_MATMUL", pair, adjY=True)
    path = model.save(tmp_path)
    check_sizes(path, g, shapes, [{"rows": 8, "columns": 1}, {"rows": 1, "columns": 8}])
    with Build(path, "--dim", "batch=1..8") as build, pytest.raises(RunError, match="is not batch"):
        build(np.zeros((2, 3), "float32"), np.zeros((3, 3), "float32"))


def test_a_cache_grows_as_a_state(tmp_path):
    model = Model()
    g = model.main
    new, past = (open_input(g, FLOAT, (1, "length", 4), {"length": 1}) for _ in range(2))
    keys = g.apply("CONCATENATION", [past, new], axis=1)
    g.returns(g.apply("BATCH_MATMUL", [new, keys], adjY=True), keys)
    path = model.save(tmp_path)
    oracle, kept = Oracle(path), np.zeros((1, 0, 4), "float32")
    pair = f"{oracle.inputs[1]['name']}={oracle.outputs[1]['name']}"
    with Build(path, "--dim", "*=1..8", "--state", pair) as build:
        for length in (3, 1, 1, 2):
            x = g.values((1, length, 4), "float32")
            scores, kept = oracle([x, kept])
            build.check([x], [scores])


def test_a_pattern_goes_to_the_signatures_that_have_its_size(tmp_path):
    path = with_signatures(tmp_path, fixed="NEG", open="ABS")
    table = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    table.subgraphs[1].tensors[0].shapeSignature = [-1]
    path.write_bytes(packed(table))
    for pattern in ("batch", "b*", "*"):
        entries = report_of("inspect", path, "--dim", f"{pattern}=1..7")["entries"]
        assert [entry["inputs"][0]["shape"] for entry in entries] == [[4], [7]]
    assert "names no open size" in refusal(path, "--dim", "c*=1..7", status=2)


def test_filters_whose_size_varies_are_refused(tmp_path):
    model = Model()
    g = model.main
    x = open_input(g, FLOAT, IMAGE, RUNS[0])
    g.apply("CONV_2D", [x, x, None], **UNIT)
    assert "needs an input of fixed shape" in refusal(model.save(tmp_path), "--dim", "*=1..4")
