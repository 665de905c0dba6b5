"""Random uses of the operators and weights whose oracle is LiteRT, in groups that share a model."""

import numpy as np
from ai_edge_litert import format_converter_wrapper_pybind11 as sparse_formats

from block_weights import packed
from tflite_builder import FLOAT, INT32, INT64, Graph, Kind, schema

GROUPS = {}
UNIT = {"strideH": 1, "strideW": 1}


def in_group(name, times=1):
    """Registers a function, to be called `times` over for the model of this group."""

    def register(function):
        GROUPS.setdefault(name, []).extend([function] * times)
        return function

    return register


def some_axes(g, rank, count):
    return sorted(g.random.permutation(rank)[:count].tolist())


def integers(g, kind, low, high, shape):
    return g.input(kind, shape, g.random.integers(low, high + 1, shape))


# Sparse weights


def sparse_level(g, compressed, size, segments, indices):
    level = schema.DimensionMetadataT()
    level.format, level.denseSize = int(compressed), 0 if compressed else size
    for part, values in {"Segments": segments, "Indices": indices}.items() if compressed else ():
        width = g.pick(*["Int32", "Uint16", "Uint8"][: 3 if max(values, default=0) < 256 else 2])
        setattr(level, f"array{part}Type", getattr(schema.SparseIndexVector, f"{width}Vector"))
        setattr(level, f"array{part}", getattr(schema, f"{width}VectorT")(values))
    return level


def sparse_constant(g, dense, kind, compressed, blocks=None, order=None):
    """`compressed` has a flag for each axis, and `blocks` maps some axes to their block's size."""
    blocks = blocks or {}
    order = [*(order or range(dense.ndim)), *range(dense.ndim, dense.ndim + len(blocks))]
    sizes = [size // blocks.get(axis, 1) for axis, size in enumerate(dense.shape)]
    sizes += blocks.values()
    kinds = sparse_formats.TfLiteDimensionType
    converter = sparse_formats.FormatConverterFp32(
        dense.shape,
        order,
        [kinds.TF_LITE_DIM_SPARSE_CSR if flag else kinds.TF_LITE_DIM_DENSE for flag in compressed],
        list(blocks.values()),
        list(blocks),
    )
    converter.DenseToSparse(np.float32(dense).tobytes())
    stored = np.asarray(converter.GetData(), kind.dtype)
    value = g.constant(stored.view(np.uint8), kind, dense.shape)
    lists, flags = converter.GetDimMetadata(), [*compressed, *[False] * len(blocks)]
    levels = [
        sparse_level(g, flags[axis], sizes[axis], *lists[2 * depth : 2 * depth + 2])
        for depth, axis in enumerate(order)
    ]
    g.table.tensors[value.index].sparsity = schema.SparsityParametersT(order, list(blocks), levels)
    return value


def pruned(g, shape, dtype, block=1):
    kept = g.random.random((*shape[:-1], shape[-1] // block)) < 0.4
    kept.flat[0] = True
    return g.values(shape, dtype) * kept.repeat(block, -1)


@in_group("sparse", 10)
def densified(g):
    rank, dtype = g.between(1, 4), g.pick("float32", "float16", "int8")
    blocks = {axis: g.between(2, 4) for axis in some_axes(g, rank, g.between(0, min(rank, 2)))}
    shape = tuple(size * blocks.get(axis, 1) for axis, size in enumerate(g.shape(rank, 4)))
    kind = Kind(dtype, 0.05, 3) if dtype == "int8" else Kind(dtype)
    compressed = [*(g.pick(False, True) for _ in range(rank - 1)), True]
    order = [*g.random.permutation(rank - 1).tolist(), rank - 1]
    weights = sparse_constant(g, pruned(g, shape, dtype), kind, compressed, blocks, order)
    weights = g.apply("DENSIFY", [weights], shape=shape)
    if dtype != "float32":
        weights = g.apply("DEQUANTIZE", [weights], FLOAT, shape)
    g.apply("ADD", [g.input(FLOAT, shape), weights])


@in_group("sparse")
def sparse_products(g):
    for dtype, block in (("float32", 1), ("float32", 4), ("int8", 16)):
        x = g.input(g.kind(dtype), (3, 64))
        kind = FLOAT if dtype == "float32" else Kind(dtype, 0.002)
        dense = pruned(g, (10, 64), dtype, block)
        weights = sparse_constant(g, dense, kind, [False, True], {1: block} if block > 1 else {})
        bias_kind = FLOAT if dtype == "float32" else Kind("int32", x.kind.scale * kind.scale)
        bias = g.constant(g.values(10, bias_kind.dtype), bias_kind)
        g.apply("FULLY_CONNECTED", [x, weights, bias], g.kind(dtype))


# Few bits


def narrow_constant(g, shape, dtype, scale, zero=0):
    bits = int(dtype[-1])
    codes = g.random.integers(0, 2**bits, np.prod(shape))
    return g.constant(packed(codes, bits), Kind(dtype, scale, zero), shape)


@in_group("narrow")
def products_of_two_bits(g):
    """Scales that are powers of two put many sums halfway between two results."""
    for dtype, scales in (
        ("int8", 0.125),
        ("int8", g.random.uniform(0.1, 0.2, 24)),
        ("int16", 0.1),
    ):
        kind = Kind(dtype, 0.25, 3 if dtype == "int8" else 0)
        weights = narrow_constant(g, (24, 40), "int2", scales)
        bias_kind = Kind("int32" if dtype == "int8" else "int64", kind.scale * scales)
        bias = g.constant(g.values(24, bias_kind.dtype), bias_kind)
        g.apply("FULLY_CONNECTED", [g.input(kind, (9, 40)), weights, bias], kind)


@in_group("narrow")
def narrow_weights(g):
    for dtype, zero in (("int2", 0), ("int2", 1), ("uint4", 0), ("uint4", 9)):
        weights = narrow_constant(g, (4, 8), dtype, g.pick(0.5, g.random.uniform(1, 2, 4)), zero)
        g.apply("ADD", [g.input(FLOAT, (4, 8)), g.apply("DEQUANTIZE", [weights], FLOAT, (4, 8))])
    for dtype in ("float32", "float16"):
        table = narrow_constant(g, (6, 8), "int2", g.random.uniform(1, 2, 6))
        g.apply("EMBEDDING_LOOKUP", [integers(g, INT32, 0, 5, (7,)), table], Kind(dtype))
    narrowed = g.apply("QUANTIZE", [g.input(FLOAT, (64,))], Kind("uint4", 0.2, 6), (64,))
    g.apply("DEQUANTIZE", [narrowed], FLOAT)


# Arithmetic


@in_group("arithmetic")
def square_roots(g):
    for dtype in ("int8", "int8", "int16"):
        kind = g.kind(dtype)
        every = np.arange(kind.zero, np.iinfo(dtype).max + 1)
        g.apply("SQRT", [g.input(kind, every.shape, every)], g.kind(dtype, 2))


@in_group("arithmetic")
def quotients(g):
    """The reference is undefined for results under a step or so."""
    for dtype, least, result in (("int16", 100, 2e-4), ("int16", 9, 3e-5), ("int8", 9, 0.02)):
        a, b = (g.input(Kind(dtype, g.kind(dtype).scale), (999,)) for _ in range(2))
        g.data[-2][abs(g.data[-2].astype(int)) < least] = least
        g.data[-1][g.data[-1] == 0] = 1
        g.apply("DIV", [a, b], Kind(dtype, result))


@in_group("arithmetic", 3)
def quantised_products(g):
    dtype, rank = g.pick("int8", "int16"), g.between(2, 4)
    x = g.input(g.kind(dtype, 1.5), g.shape(rank, 3))
    axes = some_axes(g, rank, g.between(1, 2))
    g.apply("REDUCE_PROD", [x, axes], g.kind(dtype), keepDims=g.pick(False, True))


@in_group("arithmetic", 2)
def buckets_and_levels(g):
    boundaries = np.sort(g.random.integers(-9, 9, g.pick(1, 4, 7, 20)) / 2)
    g.apply("BUCKETIZE", [integers(g, INT32, -6, 6, (40,))], INT32, boundaries=boundaries.tolist())
    data = np.append(g.random.integers(-20, 20, 40) / 4, [np.nan, np.inf, -np.inf])
    g.apply("BUCKETIZE", [g.input(FLOAT, (43,), data)], INT32, boundaries=boundaries.tolist())
    limits = {"min": -g.random.random(), "max": g.random.uniform(0.1, 2)}
    g.apply("FAKE_QUANT", [g.input(FLOAT, (50,))], numBits=g.pick(2, 4, 8), **limits)


@in_group("arithmetic", 3)
def diagonals(g):
    kind, batch = g.kind(g.pick("float32", "int32", "int8")), g.shape(g.between(0, 2))
    rows, columns = g.shape(2)
    g.apply("MATRIX_DIAG", [g.input(kind, (*batch, rows))])
    matrices = g.input(kind, (*batch, rows, columns))
    g.apply("MATRIX_SET_DIAG", [matrices, g.input(kind, (*batch, min(rows, columns)))])


@in_group("arithmetic", 2)
def listed_elements(g):
    kind, rank = g.kind(g.pick("float32", "int32", "int8")), g.between(1, 3)
    indices = integers(g, g.pick(INT32, INT64), 0, 3, (5, rank) if rank > 1 else g.pick((), (5,)))
    values = g.input(kind, g.pick((), indices.shape[:1]))
    g.apply("SPARSE_TO_DENSE", [indices, [4, 6, 5][:rank], values, g.input(kind, ())], kind)


@in_group("elementwise")
def bit_casts(g):
    """Each chain ends in integers, so that every bit is compared."""
    for chain in ("float32 int32 int8", "float32 uint8 uint32", "int16 float32 int64 uint16"):
        first, *others = chain.split()
        x = g.input(Kind(first), (3, 2, 2))
        for dtype in others:
            x = g.apply("BITCAST", [x], Kind(dtype))


@in_group("rotations")
def hadamard_rotations(g):
    for size, shape in ((4, (3, 12)), (64, (2, 3, 128)), (2048, (1, 2048))):
        options = {"hadamard_size": size, "random_binary_vector": [1] * size}
        g.custom("aeq.hadamard_rotation", [g.input(FLOAT, shape)], options, shape=shape)


# StableHLO


def combiner(g, name, kind):
    """A subgraph of two scalars. Without a name, it returns the second."""
    body = Graph(g.model)
    operands = [body.input(kind, ()), body.input(kind, ())]
    body.returns(body.apply(name, operands) if name else operands[1])
    return body.index


@in_group("elementwise")
def stablehlo_arithmetic(g):
    for name in ("ADD", "MULTIPLY", "MAXIMUM", "MINIMUM", "AND"):
        for dtype in ("int8", "bool", "int32" if name == "AND" else "float32"):
            g.apply(f"STABLEHLO_{name}", [g.input(Kind(dtype), (2, 9)) for _ in range(2)])
    g.apply("STABLEHLO_SHIFT_LEFT", [g.input(INT32, (20,)), integers(g, INT32, 0, 31, (20,))])


@in_group("windows", 4)
def paddings(g):
    kind, rank = Kind(g.pick("float32", "int8", "int32")), g.between(1, 4)
    x, value = g.input(kind, [2 + size for size in g.shape(rank, 3)]), g.input(kind, ())
    low, high, between = (g.random.integers(least, 3, rank).tolist() for least in (-1, -1, 0))
    options = {"edgePaddingLow": low, "edgePaddingHigh": high, "interiorPadding": between}
    g.apply("STABLEHLO_PAD", [x, value], **options)
    g.apply("DILATE", [x, g.shape(rank, 3), value])


IDENTITIES = {"ADD": 0, "MUL": 1, "MAXIMUM": -np.inf, "MINIMUM": np.inf}


@in_group("windows", 16)
def reduced_windows(g):
    name, rank = g.pick("MAXIMUM", "ADD", *IDENTITIES, "LOGICAL_OR", "LOGICAL_AND"), g.between(1, 5)
    dtype = g.pick("float32", "float32", "int32", "int8") if name in IDENTITIES else "bool"
    kind = FLOAT if name == "MUL" else Kind(dtype)
    sliding = np.isin(range(rank), some_axes(g, rank, g.between(1, 3)))

    def amounts(least, most, usual):
        return np.where(sliding, g.random.integers(least, most + 1, rank), usual).tolist()

    is_usual = g.pick(True, True, False)
    ends = [amounts(0 if is_usual else -1, 1 if is_usual else 3, 0) for _ in range(2)]
    initial = g.input(kind, ())
    if kind == FLOAT and is_usual:
        initial = g.constant(IDENTITIES[name], kind)
    g.apply(
        "STABLEHLO_REDUCE_WINDOW",
        [g.input(kind, np.add(amounts(6, 7, 0), g.shape(rank, 3))), initial],
        windowDimensions=amounts(2, 3, 1),
        windowStrides=amounts(1, 3, 1),
        baseDilations=amounts(1, 1 if is_usual else 2, 1),
        windowDilations=amounts(1, 1 if is_usual else 2, 1),
        padding=np.transpose(ends).ravel().tolist(),
        bodySubgraphIndex=combiner(g, name, kind),
    )


@in_group("windows")
def unpadded_windows(g):
    for function in range(1, 7):
        kind = FLOAT if function < 5 else Kind("bool")
        window = [g.constant(g.shape(2, 2), INT64) for _ in range(3)]
        operands = [g.input(kind, (5, 7)), g.input(kind, ()), *window]
        g.apply("REDUCE_WINDOW", operands, reduceFunction=function)


def indexed_windows(g):
    """An operand, indices that often lie outside it, the windows' shape and sizes, and options."""
    rank = g.between(1, 3)
    operand = g.input(Kind(g.pick("float32", "int32")), [1 + size for size in g.shape(rank)])
    started = g.random.permutation(rank)[: g.between(1, rank)].tolist()
    dropped = some_axes(g, rank, g.between(1, rank))
    sizes = [1 if a in dropped else g.between(1, size) for a, size in enumerate(operand.shape)]
    shape = list(g.shape(g.between(1, 2), 4))
    vector_axis = g.between(0, len(shape))
    listed = [*shape[:vector_axis], len(started), *shape[vector_axis:]]
    is_implied = len(started) == 1 and vector_axis == len(shape)
    indices = integers(g, g.pick(INT32, INT64), -2, 6, shape if is_implied else listed)
    kept = [size for axis, size in enumerate(sizes) if axis not in dropped]
    within = some_axes(g, len(shape) + len(kept), len(kept))
    for axis, size in zip(within, kept, strict=True):
        shape.insert(axis, size)
    return operand, indices, shape, sizes, (within, dropped, started, vector_axis)


@in_group("indexing", 10)
def gathers(g):
    operand, indices, shape, sizes, lists = indexed_windows(g)
    names = ("offsetDims", "collapsedSliceDims", "startIndexMap", "indexVectorDim")
    options = dict(zip(names, lists, strict=True))
    g.apply("STABLEHLO_GATHER", [operand, indices], shape=shape, sliceSizes=sizes, **options)


@in_group("indexing", 10)
def scatters(g):
    operand, indices, shape, _, lists = indexed_windows(g)
    names = ("updateWindowDims", "insertedWindowDims", "scatterDimsToOperandDims", "indexVectorDim")
    options = dict(zip(names, lists, strict=True))
    name = g.pick(None, *(f"STABLEHLO_{n}" for n in ("ADD", "MULTIPLY", "MAXIMUM", "MINIMUM")))
    options["updateComputationSubgraphIndex"] = combiner(g, name, operand.kind)
    g.apply("STABLEHLO_SCATTER", [operand, indices, g.input(operand.kind, shape)], **options)


@in_group("random")
def random_bits(g):
    """The counter is about to carry into its upper half."""
    for algorithm, words, dtype in ((0, 2, "uint32"), (1, 3, "int64"), (2, 2, "int32")):
        state = g.random.integers(0, 2**64, words, "uint64")
        state[1] |= np.uint64(2**32 - 2)
        x = g.input(Kind("uint64"), (words,), state)
        kinds = [x.kind, Kind(dtype)]
        after, _ = g.apply("STABLEHLO_RNG_BIT_GENERATOR", [x], kinds, (3, 7), algorithm=algorithm)
        g.table.tensors[after.index].shape = [words]


@in_group("case")
def cases(g):
    branches = [Graph(g.model) for _ in range(3)]
    for branch, name in zip(branches, ("NEG", "TANH", "SQUARE"), strict=True):
        branch.apply(name, [branch.input(FLOAT, (5,))], shape=(5,))
    order = [branch.index for branch in branches]
    for position in (-1, 0, 1, 2, 3):
        operands = [g.input(INT32, (), position), g.input(FLOAT, (5,))]
        g.apply("STABLEHLO_CASE", operands, FLOAT, (5,), branchSubgraphIndices=order)


# MediaPipe's custom operators. Its enumeration of paddings starts at 1.

MEDIAPIPE_SAME, MEDIAPIPE_VALID = 1, 2


def transposed_with_bias(g):
    """Of the sizes that a strided convolution takes back to the input's, the file picks one."""
    strides, size, padding = np.array(g.shape(2, 3)), np.array(g.shape(2)), g.between(1, 2)
    taps, spare = strides + g.shape(2, 3) - 1, g.random.integers(0, strides)
    full = (size - 1) * strides + taps
    result = size * strides - spare if padding == MEDIAPIPE_SAME else full + spare
    weights, bias = (g.constant(g.values(shape, "float32"), FLOAT) for shape in [(3, *taps, 5), 3])
    operands, options = [g.input(FLOAT, (2, *size, 5)), weights, bias], [padding, *strides[::-1]]
    g.custom("Convolution2DTransposeBias", operands, options, shape=(2, *result, 3))


def pooled_and_unpooled(g):
    window, size = np.add(g.shape(2, 2), 1), np.array(g.shape(2, 3))
    options = [g.between(1, 2), *window[::-1], *window[::-1], 0, 0, 0, 0, 0]
    x = g.input(FLOAT, (2, *size * window, 3))
    best, taps = g.custom("MaxPoolingWithArgmax2D", [x], options, [FLOAT, FLOAT], (2, *size, 3))
    g.custom(
        "MaxUnpooling2D", [g.apply("TANH", [best], shape=best.shape), taps], options, shape=x.shape
    )


CROP = {"left_rotation_idx": 1, "right_rotation_idx": 4, "subset_idxs": [0, 2, 3, 5, 6]}
CROP |= {"output_height": 5, "output_width": 7, "scale_x": 1.5, "scale_y": 1.25}
CROP |= {"target_rotation_radians": 0.5}


def attention(g):
    landmarks = g.input(FLOAT, (1, 8, 3), g.random.uniform(0, 9, (1, 8, 3)))
    matrix = g.custom("Landmarks2TransformMatrix", [landmarks], CROP, shape=(1, 4, 4), version=2)
    image, size = g.input(FLOAT, (1, 9, 10, 3)), {"output_height": 5, "output_width": 7}
    crop = g.custom("TransformTensorBilinear", [image, matrix], size, shape=(1, 5, 7, 3), version=2)
    moved = g.custom("TransformLandmarks", [landmarks, matrix], [], shape=(1, 8, 3), version=2)
    g.returns(matrix, crop, moved)


MEDIAPIPE_SAMPLES = (transposed_with_bias, pooled_and_unpooled, attention)
