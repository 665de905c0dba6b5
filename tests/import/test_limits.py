"""Past a limit the refusal is cheap and clear. Below the limits, cost is near linear."""

import json
import os
import re
import shutil

import numpy as np
import onnx
import pytest
from onnx import helper

import tflite_builder as lite
from expanding_models import EXPANDS, QUICK, SLOW
from harness import INGOT, assert_matches, ingot, input_options
from large_graphs import SHAPES, large_model
from llama_models import cache_options, last_logits, write_llama
from onnx_models import saved, session
from tiny_models import CFLAGS, call, save_model

pytestmark = pytest.mark.skipif(bool(CFLAGS), reason="a sanitizer changes every cost")
GIB = 2**30


def compile_within(model, cause=None, memory=2 * GIB, options=()):
    """Address space bounds the resident memory, and does not depend on the machine's load.

    Returns the peak of the resident memory.
    """
    limits = ("prlimit", f"--as={memory}", "--cpu=60", "--stack=131072")
    words = ("compile", model, "--target", "x86-avx2", "-o", model.parent / "out", *options)
    text = call("time", "--format=peak %M KiB", *limits, INGOT, *words, status=3 if cause else 0)
    assert not cause or cause in text
    return 1024 * int(re.search(r"peak (\d+) KiB", text)[1])


@pytest.mark.parametrize(
    "name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)]
)
def test_a_small_file_that_expands(name, tmp_path):
    model, cause = (QUICK | SLOW)[name]
    compile_within(saved(model, tmp_path), cause)


def relay_file(folder, body):
    path = folder / "model.relay"
    path.write_text(f'#[version = "0.0.5"]\ndef @main(%0: Tensor[(1), float32]) {{\n{body}\n}}')
    return path


def test_other_formats_expand_no_further(tmp_path):
    model = lite.Model()
    model.main.apply("TILE", [model.main.constant([1, 2], lite.FLOAT), [10**9]])
    compile_within(model.save(tmp_path), EXPANDS)
    body = 'tile(arange(0f, 2f, 1f, dtype="float32"), reps=[1000000000])'
    compile_within(relay_file(tmp_path, body), EXPANDS)


@pytest.mark.parametrize(
    ("suffix", "start", "limit"),
    [("onnx", b"\x08", 2), ("relay", b"#", 2), ("py", b"#", 2), ("tflite", b"\0\0\0\0TFL3", 64)],
)
def test_a_file_that_is_too_large(suffix, start, limit, tmp_path):
    path = tmp_path / f"model.{suffix}"
    path.write_bytes(start)
    os.truncate(path, limit * GIB + 1)
    compile_within(path, f"the limit is {limit} GiB", memory=(limit + 1) * GIB)


@pytest.mark.slow
def test_too_many_nodes(tmp_path):
    count = 2_000_001
    node = onnx.GraphProto(node=[helper.make_node("Sin", ["x"], ["y"])]).SerializeToString()
    model = onnx.load(save_model(tmp_path / "m.onnx", [], {"x": [1]}, ["y"]))
    model.graph.MergeFromString(node * count)
    compile_within(saved(model, tmp_path), "the limit is 2000000 nodes")
    lines = "".join(f"%{i + 1} = tanh(%{i});\n" for i in range(count))
    compile_within(relay_file(tmp_path, f"{lines}%{count}"), "the limit is 2000000 nodes")


def instructions(model, *options):
    counter = ("valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null")
    # Otherwise only the smaller model would print its weights as text.
    options = (*options, "--weights", "file")
    text = call(*counter, INGOT, "compile", model, "-o", model.parent / "out", *options)
    return int(re.search(r"I\s+refs:\s+([\d,]+)", text)[1].replace(",", ""))


SLOW_SCALING = [
    *((shape, "onnx", "x86-avx2", 800 if shape == "fan_out" else 200) for shape in SHAPES),
    ("residuals", "tflite", "cortex-m4", 200),
    ("ports", "relay", "c", 200),
    ("convolutions", "onnx", "c --ram 2K", 200),
    ("chain", "relay", "c", 4000),
]


@pytest.mark.parametrize(
    ("shape", "suffix", "target", "count"),
    [
        ("residuals", "tflite", "c --ram 4K", 100),
        ("live_tensors", "onnx", "c", 100),
        *(pytest.param(*case, marks=pytest.mark.slow) for case in SLOW_SCALING),
    ],
)
def test_ten_times_the_nodes_take_ten_times_the_work(shape, suffix, target, count, tmp_path):
    small, large = (
        instructions(large_model(tmp_path, shape, size, suffix), "--target", *target.split())
        for size in (count, 10 * count)
    )
    # The first 256 branches fuse into one layer, which flatters the smaller fan.
    assert large < (15 if shape == "fan_out" else 11) * small


@pytest.mark.slow
def test_a_deep_graph_needs_no_deep_stack(tmp_path):
    compile_within(large_model(tmp_path, "residuals", 40_000))


def model_with_external_data(folder, operator, shape, count, dtype):
    block = np.random.default_rng(0).random(shape, np.float32).astype(dtype).tobytes()
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    padding, x = (
        ({"pads": [1] * 4}, (1, 512, 28, 28)) if operator == "Conv" else ({}, (1, shape[0]))
    )
    nodes = [helper.make_node("Cast", ["x"], ["t0"], to=element)]
    for i in range(count):
        nodes.append(helper.make_node(operator, [f"t{i}", f"w{i}"], [f"t{i + 1}"], **padding))
    nodes.append(helper.make_node("Cast", [f"t{count}"], ["y"], to=onnx.TensorProto.FLOAT))
    model = onnx.load(save_model(folder / "model.onnx", nodes, {"x": x}, ["y"]))
    with (folder / "data").open("wb") as data:
        for i in range(count):
            weights = model.graph.initializer.add(name=f"w{i}", dims=shape)
            weights.data_type, weights.data_location = element, weights.EXTERNAL
            for key, value in ("location", "data"), ("offset", data.tell()), ("length", len(block)):
                weights.external_data.add(key=key, value=str(value))
            # Equal weights would be stored only once.
            first = dtype(i + 2).tobytes()
            data.write(first + block[len(first) :])
    return saved(model, folder)


@pytest.mark.parametrize(
    ("operator", "shape", "count", "dtype"),
    [
        ("MatMul", (2048, 2048), 4, np.float32),
        ("MatMul", (2048, 2048), 12, np.float16),
        pytest.param("Conv", (512, 512, 3, 3), 114, np.float32, marks=pytest.mark.slow),
        pytest.param("Conv", (512, 512, 3, 3), 228, np.float16, marks=pytest.mark.slow),
    ],
)
def test_external_data_takes_under_three_times_its_size(operator, shape, count, dtype, tmp_path):
    model = model_with_external_data(tmp_path, operator, shape, count, dtype)
    size = (tmp_path / "data").stat().st_size
    # Float32 weights, once packed, are twice the size of a 16-bit file, which is mapped as well.
    resident = compile_within(model, memory=(3 if dtype == np.float32 else 4) * size)
    assert resident < 3 * size
    assert (tmp_path / "out/model.weights").stat().st_size >= size


def large_llama(folder, form):
    """About 160 MB, in tensors that are small beside that, as a real model's are."""
    layers, width = {"float32": (3, 1024), "float16": (6, 1024), "int4": (5, 2048)}[form]
    model = write_llama(folder, form, layers, width, vocabulary=500)
    return model, (folder / "model.data").stat().st_size


@pytest.mark.parametrize(
    ("form", "compress"),
    [
        ("float16", None),
        ("int4", None),
        ("float32", "int8"),
        pytest.param("float32", None, marks=pytest.mark.slow),
        pytest.param("float32", "f16", marks=pytest.mark.slow),
        pytest.param("float16", "int8", marks=pytest.mark.slow),
    ],
)
def test_a_language_model_takes_at_most_half_as_much_again(form, compress, tmp_path):
    model, size = large_llama(tmp_path, form)
    options = (*cache_options(4, 16), *(("--compress", compress) if compress else ()))
    # The second compilation also reads the first one's files, to know that it may replace them.
    for _ in range(2 if (form, compress) == ("float16", None) else 1):
        assert compile_within(model, options=options) <= 1.5 * size
    assert json.loads((tmp_path / "out/model.json").read_text())["weight_bytes"] <= 1.1 * size
    shutil.rmtree(tmp_path)


def test_large_weights_may_lie_further_than_an_instruction_reaches(tmp_path):
    """The linker is told to put them 8 GiB from the code, as other large models would."""
    model, _ = large_llama(tmp_path, "float32")
    tokens = [5, 499, 70]
    inputs = input_options(np.int64([[tokens], [[1, 1, 1]], [[0, 1, 2]]]), tmp_path)
    flags = f"-Wl,--section-start=.lrodata={8 * GIB:#x} -Wl,-Map={tmp_path / 'map'}"
    words = ("run", model, *inputs, *cache_options(4, 16), "-o", tmp_path / "out")
    ingot(*words, env={"CFLAGS": flags, "INGOT_CACHE": "off"})
    assert re.search(rf"0x0*{8 * GIB:x} +model_weights_file\n", (tmp_path / "map").read_text())
    logits = np.load(tmp_path / "out/output_0.npy")
    assert_matches(logits[0, 0], last_logits(session(model), tokens), atol=1e-4)
    shutil.rmtree(tmp_path)


def test_weights_are_dequantized_without_further_copies(tmp_path):
    nodes, weights = [], {"scale": np.full(2048, 0.01, np.float32), "zero": np.ones(2048, np.int8)}
    for i in range(4):
        weights[f"q{i}"] = np.random.default_rng(i).integers(-128, 128, (2048, 2048), np.int8)
        nodes.append(helper.make_node("DequantizeLinear", [f"q{i}", "scale", "zero"], [f"w{i}"]))
        nodes.append(helper.make_node("MatMul", [f"t{i}", f"w{i}"], [f"t{i + 1}"]))
    model = save_model(tmp_path / "model.onnx", nodes, {"t0": (1, 2048)}, ["t4"], weights)
    # Once as read, once as float32, and twice more as bytes: in rows, and in panels.
    assert compile_within(model) < 10 * model.stat().st_size
