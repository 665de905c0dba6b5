"""Weights that are sparse, in other files, 8-bit floats, or in blocks of any shape."""

import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf

from block_weights import packed
from harness import assert_all_match, refusal, run_model
from litert_samples import sparse_constant
from tflite_builder import FLOAT, INT32, Kind, Model, Oracle, check_against_oracle, schema

DENSE = np.float32([[1, 2, 0, 0, 3, 4], [0, 0, 0, 0, 0, 0], [0, 0, 5, 6, 0, 0]])

# Its segments are 0 2 2 3, and its indices 0 2 1.
SPARSE_FAULTS = [
    ("traversalOrder", [0, 0, 2], "axes"),
    ("traversalOrder", [0, 2, 1], "axes"),
    ("traversalOrder", [0, 1], "axes"),
    ("blockMap", [2], "axes"),
    ("blockMap", [], "axes"),
    ("rows.denseSize", 4, "sizes"),
    ("rows.format", 2, "formats"),
    ("block.denseSize", 0, "blocks"),
    ("block.denseSize", 4, "blocks"),
    ("block.denseSize", 1, "stored values"),
    ("columns.arraySegmentsType", 0, "lists of positions"),
    ("segments.values", [0, 2, 3], "segments"),
    ("segments.values", [1, 2, 2, 3], "segments"),
    ("segments.values", [0, 9, 2, 3], "segments"),
    ("segments.values", [0, 2, 2, 4], "segments"),
    ("indices.values", [0, 3, 1], "indices"),
    ("indices.values", [2, 2, 1], "indices"),
]


@pytest.mark.parametrize(("field", "value", "words"), SPARSE_FAULTS)
def test_damaged_sparse_weights_are_refused(field, value, words, tmp_path):
    model = Model()
    g = model.main
    weights = sparse_constant(g, DENSE, FLOAT, [False, True], {1: 2})
    g.apply("FULLY_CONNECTED", [g.input(FLOAT, (1, 6)), weights, None])
    sparsity = g.table.tensors[weights.index].sparsity
    rows, columns, block = sparsity.dimMetadata
    parts = {"": sparsity, "rows": rows, "columns": columns, "block": block}
    parts |= {"segments": columns.arraySegments, "indices": columns.arrayIndices}
    part, _, name = field.rpartition(".")
    setattr(parts[part], name, value)
    assert f"'constant_0_0': error: it is sparse, and its {words}" in refusal(model.save(tmp_path))


def converted(network, form, images, path, is_sparse):
    converter = tf.lite.TFLiteConverter.from_keras_model(network)
    converter.optimizations = [tf.lite.Optimize.EXPERIMENTAL_SPARSITY] if is_sparse else []
    converter.optimizations += [] if form == "float32" else [tf.lite.Optimize.DEFAULT]
    converter.target_spec.supported_types = [tf.float16] if form == "float16" else []
    if form == "int8":
        converter.representative_dataset = lambda: ([image] for image in images)
    path.write_bytes(converter.convert())
    return path


@pytest.mark.slow
@pytest.mark.parametrize("form", ["float32", "float16", "int8"])
def test_a_pruned_keras_model(form, tmp_path):
    random, layers = np.random.default_rng(0), tf.keras.layers
    stack = [layers.Conv2D(32, 1), layers.Conv2D(16, 3), layers.Flatten(), layers.Dense(32)]
    network = tf.keras.Sequential([tf.keras.Input((4, 4, 16), 1), *stack, layers.Dense(8)])
    for weights, block in zip(network.weights[::2], (1, 1, 16, 4), strict=True):
        *outer, depth, filters = weights.shape
        kept = (random.random((*outer, depth // block, filters)) < 0.2).repeat(block, -2)
        weights.assign(random.standard_normal(weights.shape) * kept / 4)
    images = random.standard_normal((9, 1, 4, 4, 16), "float32")
    path = converted(network, form, images, tmp_path / "sparse.tflite", is_sparse=True)
    tensors = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0).subgraphs[0].tensors
    assert sum(tensor.sparsity is not None for tensor in tensors) >= 2
    # The converter gives a Dense layer's sparse float16 weights no DENSIFY, and the interpreter
    # then takes them for dense ones and answers NaN. So it runs the same network, stored densely.
    twin = converted(network, form, images, tmp_path / "dense.tflite", is_sparse=False)
    check_against_oracle(path, [images[0]], runtime=lambda _: Oracle(twin))


def with_external_weights(folder, name):
    """A model that has its weights inside is saved first, and gives the answers."""
    model = Model()
    g = model.main
    weights, bias = (g.constant(g.values(shape, "float32"), FLOAT) for shape in [(3, 8), 3])
    g.apply("FULLY_CONNECTED", [g.input(FLOAT, (2, 8)), weights, bias])
    answers, data = Oracle(model.save(folder))(g.data), b"odd"
    model.table.externalBufferGroups = [schema.ExternalBufferGroupT(n) for n in ("unused", name)]
    model.table.externalBuffers = []
    for number, value in enumerate((bias, weights), 2**31):
        tensor = g.table.tensors[value.index]
        stored = model.table.buffers[tensor.buffer].data.tobytes()
        tensor.buffer, tensor.externalBuffer = 0, number
        place = schema.ExternalBufferT(number, 1, len(data), len(stored), "unpacked")
        model.table.externalBuffers.append(place)
        data += stored
    return model, data, answers


def test_external_weights(tmp_path):
    model, data, answers = with_external_weights(tmp_path, "parts/weights.bin")
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/weights.bin").write_bytes(data)
    result = run_model(model.save(tmp_path), model.main.data, "--target", "c")
    assert_all_match(result.outputs, answers)


def test_external_weights_must_lie_in_the_models_folder(tmp_path):
    folder, outside = tmp_path / "model", tmp_path / "weights.bin"
    folder.mkdir()
    (folder / "link.bin").symlink_to(outside)
    for name in ("../weights.bin", str(outside), "link.bin"):
        model, data, _ = with_external_weights(folder, name)
        outside.write_bytes(data)
        assert "folder" in refusal(model.save(folder))


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("offset", 2**64 - 4, "lie outside 'weights.bin'"),
        ("length", 97, "lie outside 'weights.bin'"),
        ("length", 92, "needs 96 bytes"),
        ("group", 0, "unused"),
        ("group", 2, "damaged"),
        ("id", 5, "an external buffer that it does not have"),
        ("id", 2**31, "the same number"),
        ("packing", "tiled", "packed as 'tiled'"),
    ],
)
def test_damaged_external_weights_are_refused(field, value, words, tmp_path):
    model, data, _ = with_external_weights(tmp_path, "weights.bin")
    (tmp_path / "weights.bin").write_bytes(data)
    setattr(model.table.externalBuffers[1], field, value)
    assert words in refusal(model.save(tmp_path))


def test_eight_bit_floats(tmp_path):
    """LiteRT's packages are built without these kernels."""
    model = Model()
    g, answers = model.main, []
    x, rows = g.input(FLOAT, (2, 16)), g.input(INT32, (3,), [15, 0, 7])
    for dtype in ("float8_e4m3fn", "float8_e5m2"):
        element, codes = getattr(ml_dtypes, dtype), np.arange(256, dtype="uint8").reshape(16, 16)
        table = g.constant(codes, Kind(dtype), codes.shape)
        g.apply("DEQUANTIZE", [g.apply("GATHER", [table, rows])], FLOAT)
        g.apply("CAST", [g.apply("CAST", [x], Kind(dtype))], FLOAT)
        weights = g.values((5, 16), "float32").astype(element)
        stored = g.constant(weights.view("uint8"), Kind(dtype), weights.shape)
        g.apply("FULLY_CONNECTED", [x, g.apply("DEQUANTIZE", [stored], FLOAT), None])
        answers += [codes.view(element)[g.data[1]], g.data[0].astype(element)]
        answers.append(g.data[0] @ np.float32(weights).T)
    result = run_model(model.save(tmp_path), g.data)
    assert_all_match(result.outputs, [np.float32(answer) for answer in answers])


def test_blocks_along_both_axes(tmp_path):
    model = Model()
    g = model.main
    codes, scales = g.random.integers(-2, 2, (6, 64)), np.float16(g.random.uniform(1, 2, (3, 2)))
    weights = g.constant(packed(codes.ravel() & 3, 2), Kind("int2"), codes.shape)
    g.table.tensors[weights.index].quantization = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization,
        details=schema.BlockwiseQuantizationT(
            g.constant(scales, Kind("float16")).index, -1, 0, [2, 32]
        ),
    )
    g.apply("FULLY_CONNECTED", [g.input(FLOAT, (3, 64)), weights, None])
    g.apply("EMBEDDING_LOOKUP", [g.input(INT32, (2,), [5, 0]), weights], Kind("float16"))
    reals = np.float32(codes * np.kron(scales, np.ones((2, 32))))
    result = run_model(model.save(tmp_path), g.data, "--target", "c")
    assert_all_match(result.outputs, [g.data[0] @ reals.T, np.float16(reals[g.data[1]])])
