"""The Python package: compiling, calling, state, evaluation and training."""

import copy
import gc
import json
import os
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import harness
import ingot
from harness import DIGITS, assert_matches, shared_path
from onnx_models import floats, saved, single
from tflite_builder import Oracle
from tiny_models import (
    FLOAT_CASE,
    FLOAT_INPUT,
    FLOAT_MODEL,
    INT8_CASE,
    INT8_INPUT,
    INT8_MODEL,
    contents,
    dense_model,
    identity_model,
    random_floats,
    save_model,
    subtract_model,
)

pytestmark = pytest.mark.usefixtures("plain_compiler")
IMAGES, LABELS = np.load(DIGITS / "test_x.npy"), np.load(DIGITS / "test_y.npy")
INT8_SCORES = np.load(DIGITS / "int8_test_out.npy")


@pytest.fixture(scope="module")
def digits():
    return ingot.compile(INT8_MODEL)


@pytest.fixture(scope="module")
def subtract(tmp_path_factory):
    return ingot.compile(subtract_model(tmp_path_factory.mktemp("model") / "m.onnx"), target="c")


def test_a_call_gives_the_references_answer(digits):
    assert_matches(digits(np.load(INT8_INPUT)), np.load(INT8_CASE / "output_0.npy"))
    assert digits.inputs[0].shape == (1, 8, 8, 1)
    assert digits.outputs[0].dequantize(INT8_SCORES[0]).sum() == pytest.approx(1, abs=0.02)
    assert repr(digits).startswith("<ingot.Model model for ")


@pytest.mark.parametrize("form", [str, Path, Path.read_bytes, onnx.load])
def test_a_model_is_a_path_or_bytes_or_a_proto(form):
    model = ingot.compile(form(FLOAT_MODEL), target="c")
    assert_matches(model(np.load(FLOAT_INPUT)), np.load(FLOAT_CASE / "output_0.npy"))


def test_inputs_go_by_position_or_by_name(subtract):
    a, b = random_floats(2, 2, 3)
    for got in (subtract(a, b), subtract(b=b, a=a), subtract(b, a=a), subtract(a, b=b)):
        assert_matches(got, a - b)


def test_a_signatures_names_count_too(digits):
    got = digits(**{digits.inputs[0].alias: np.load(INT8_INPUT)})
    assert_matches(got, np.load(INT8_CASE / "output_0.npy"))


def test_several_outputs_are_a_tuple(tmp_path):
    nodes = [helper.make_node("Neg", ["x"], ["y"]), helper.make_node("ReduceSum", ["x"], ["z"])]
    model = ingot.compile(save_model(tmp_path / "m.onnx", nodes, {"x": ()}, ["y", "z"]), target="c")
    assert model(np.float32(2)) == model(2.0) == (-2, 2)


def unaligned(array):
    return np.frombuffer(bytearray(b"." + array.tobytes()), array.dtype, offset=1).reshape(2, 3)


FORMS = {
    "float64": lambda x: x.astype(np.float64),
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "big-endian": lambda x: x.astype(">f4"),
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "unaligned": unaligned,
}


@pytest.mark.parametrize("form", FORMS)
def test_any_layout_gives_the_same_result(subtract, form):
    a, b = random_floats(2, 2, 3)
    assert_matches(subtract(FORMS[form](a), FORMS[form](b)), a - b)


def test_wide_integers_are_taken_only_where_they_fit(tmp_path):
    model = ingot.compile(identity_model(tmp_path / "m.onnx", (2,), TensorProto.INT32), target="c")
    assert_matches(model([-5, 2**31 - 1]), np.array([-5, 2**31 - 1], np.int32))
    for wrong in ([0, 2**31], [0.5, 1]):
        with pytest.raises(ingot.UsageError, match=r"takes int32\[2\]"):
            model(wrong)


def test_bfloat16_comes_back_as_its_bits(tmp_path):
    model = ingot.compile(identity_model(tmp_path / "m.onnx", (2,), TensorProto.BFLOAT16))
    assert model(np.array([1, -2], ml_dtypes.bfloat16)).tolist() == [0x3F80, 0xC000]


def test_a_call_allocates_only_its_outputs(tmp_path):
    model = ingot.compile(subtract_model(tmp_path / "m.onnx", (1000, 100)), target="c")
    a, b = random_floats(2, 1000, 100)
    b.flags.writeable = False
    first = model(a, b)
    tracemalloc.start()
    second = model(b, a)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert second.nbytes <= peak < second.nbytes + 5000
    assert_matches(first, a - b)
    assert_matches(second, b - a)


def test_threads_share_one_model_from_its_first_call():
    model = ingot.compile(INT8_MODEL, target="c")
    stored = np.tile(model.inputs[0].quantize(IMAGES), (10, 1, 1, 1))
    with ThreadPoolExecutor(8) as pool:
        scores = np.concatenate(list(pool.map(model, stored[:, None])))
    assert_matches(scores, np.tile(INT8_SCORES, (10, 1)))


def test_models_of_one_name_are_compiled_at_once_and_kept_apart(tmp_path):
    weights, x = random_floats(4, 400, 400), random_floats(1, 400, seed=1)
    sources = [dense_model(tmp_path / "m.onnx", each).read_bytes() for each in weights]

    def compile_and_call(source):
        model = ingot.compile(source, target="c")
        return model, model(x)

    with ThreadPoolExecutor(4) as pool:
        for (model, got), each in zip(pool.map(compile_and_call, sources), weights, strict=True):
            assert "model.weights" in model.files
            assert_matches(got, x @ each, atol=1e-4)


def test_code_with_threads_of_its_own_can_be_dropped(tmp_path):
    weights, x = random_floats(1024, 1024), random_floats(1, 1024, seed=1)
    for _ in range(2):
        model = ingot.compile(dense_model(tmp_path / "m.onnx", weights), threads=2, target="c")
        assert_matches(model(x), x @ weights, atol=1e-3)
        del model
        gc.collect()


def test_a_dropped_model_is_unloaded(tmp_path):
    def mapped():
        return Path("/proc/self/maps").read_text().count(os.environ["INGOT_CACHE"])

    gc.collect()
    before = mapped()
    model = ingot.compile(identity_model(tmp_path / "m.onnx", (7,)), target="c")
    model(random_floats(7))
    assert mapped() > before
    del model
    assert mapped() == before


def test_the_file_may_change_after_compiling(tmp_path):
    table = random_floats(300, 500)
    node = helper.make_node("Gather", ["table", "x"], ["y"])
    path = tmp_path / "m.onnx"
    save_model(path, [node], {"x": (1,)}, ["y"], {"table": table}, TensorProto.INT64)
    model = ingot.compile(path, target="c")
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
    assert_matches(model([299]), table[299:])


def test_keywords_are_the_commands_options(tmp_path):
    path = subtract_model(tmp_path / "m.onnx", ("batch", 3))
    options = {"target": "cortex-m4", "name": "sub", "ram": "1K", "no_memory_reuse": True}
    model = ingot.compile(path, dim={"batch": 2}, flash=None, no_winograd=False, **options)
    model.save(tmp_path / "python")
    words = ["--target", "cortex-m4", "--name", "sub", "--ram", "1K", "--no-memory-reuse"]
    report = harness.report_of("compile", path, "--dim", "batch=2", *words, "-o", tmp_path / "cli")
    assert model.files == contents(tmp_path / "python") == contents(tmp_path / "cli")
    assert model.report == report == json.loads(json.dumps(copy.deepcopy(model.report)))
    for shape in ({"a": (5, 3)}, {"a": "5x3"}, "a=5x3", ["a=5x3", "b=5x3"]):
        assert ingot.compile(path, shape=shape).outputs[0].shape == (5, 3)


def test_arrays_stand_in_for_files(tmp_path):
    a, b = random_floats(2, 2, 3)
    model = ingot.compile(subtract_model(tmp_path / "m.onnx"), const={"b": b}, target="c")
    assert_matches(model(a), a - b)
    calibration = DIGITS / "calibration.npy"
    from_memory = ingot.compile(FLOAT_MODEL, quantize=np.load(calibration), io="int8", target="c")
    from_file = ingot.compile(FLOAT_MODEL, quantize=calibration, io="int8", target="c")
    assert from_memory.files == from_file.files
    right = sum(
        from_memory(image[None]).argmax() == y for image, y in zip(IMAGES, LABELS, strict=True)
    )
    assert right >= 354


def test_a_model_for_a_microcontroller_runs_in_the_emulator():
    model = ingot.compile(INT8_MODEL, target="cortex-m4")
    assert_matches(model(np.load(INT8_INPUT)), np.load(INT8_CASE / "output_0.npy"))
    assert model.profile()["instructions"] > model.report["macs"] / 2


def test_run_takes_sizes_and_shapes_from_its_inputs(tmp_path):
    a, b = random_floats(2, 4, 3)
    path = subtract_model(tmp_path / "m.onnx", ("batch", 3))
    assert_matches(ingot.run(path, (a, b), target="c"), a - b)
    assert_matches(ingot.run(path, {"b": a, "a": b}, target="c"), b - a)


def test_state_lasts_and_streams_are_apart():
    path = shared_path("cases/tflite/okay_nabu/model.tflite")
    model, oracle = ingot.compile(path, target="c"), Oracle(path)
    port = model.inputs[0]
    frames = np.random.default_rng(0).integers(-128, 128, (40, *port.shape), port.dtype)
    want = np.array([oracle([frame])[0] for frame in frames])
    assert_matches(np.array([model(frame) for frame in frames[:20]]), want[:20])
    halfway, other = model.state, model.stream()
    assert other.state != halfway
    for i in range(20):
        assert_matches(other(frames[i]), want[i])
        assert_matches(model(frames[20 + i]), want[20 + i])
    assert other.state == halfway != model.state
    model.state = halfway
    assert model.state == halfway
    model.reset()
    assert model.state == model.stream().state
    with pytest.raises(ingot.UsageError, match="bytes, not 1"):
        model.state = b"."
    with pytest.raises(ingot.UsageError, match="cannot last between calls"):
        ingot.compile(path, target="cortex-m4")(frames[0])


def test_an_index_out_of_range_raises_and_the_next_call_works(tmp_path):
    table = floats(5, 2)
    model = ingot.compile(
        saved(single("y = Gather(table, at)", {"at": np.int64([0])}, table=table), tmp_path)
    )
    with pytest.raises(
        ingot.ModelError, match=r"layer 'y' \(Gather\): an index is outside -5 to 4"
    ):
        model(np.int64([5]))
    assert_matches(model(np.int64([-1])), table[-1:])


def test_evaluation(digits):
    seen = []
    result = digits.evaluate(IMAGES, LABELS, progress=seen.append)
    assert_matches(result.outputs[0], INT8_SCORES)
    assert result.accuracy == np.mean(INT8_SCORES.argmax(axis=1) == LABELS)
    assert seen[-1] == ingot.Progress("evaluating", 360, 360, "")


def test_an_exception_in_the_watcher_stops_the_work(digits):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        digits.evaluate(IMAGES, LABELS, progress=interrupt)


def test_training_gives_a_new_model_and_the_commands_checkpoint(tmp_path):
    model, inverted = ingot.compile(FLOAT_MODEL, target="c"), 1 - IMAGES
    training = model.train(inverted, LABELS, scheme="last", epochs=3)
    assert len(training.report["epochs"]) == 3
    before, after = (each.evaluate(inverted, LABELS).accuracy for each in (model, training.model))
    assert after > before + 0.4
    np.save(tmp_path / "x.npy", inverted)
    data = ["--data", tmp_path / "x.npy", "--labels", DIGITS / "test_y.npy", "--target", "c"]
    harness.ingot("train", FLOAT_MODEL, *data, "--train", "last", "--epochs", 3, "-o", tmp_path)
    assert training.checkpoint == (tmp_path / "model.checkpoint").read_bytes()


def test_the_report_as_a_page(digits, tmp_path):
    digits.report.save_html(tmp_path / "page.html")
    harness.ingot("inspect", INT8_MODEL, "--html", tmp_path / "command.html")
    assert contents(tmp_path) == dict.fromkeys(contents(tmp_path), digits.report.html().encode())


@pytest.mark.parametrize(
    ("model", "options", "kind", "words"),
    [
        (INT8_MODEL, {"taget": "c"}, ingot.UsageError, "did you mean 'target'"),
        (INT8_MODEL, {"target": "cortex_m4"}, ingot.UsageError, "did you mean 'cortex-m4'"),
        (INT8_MODEL, {"name": "a\0b"}, ingot.UsageError, "null character"),
        (INT8_MODEL, {"ram": 10}, ingot.BudgetError, "allows 10;"),
        (INT8_MODEL, {"checkpoint": b"INGOTCKP"}, ingot.ModelError, "checkpoint"),
        ("absent.onnx", {}, ingot.ModelError, "absent.onnx"),
        (b"", {}, ingot.ModelError, "empty"),
        (np.zeros(3), {}, TypeError, "not ndarray"),
    ],
)
def test_a_failure_is_an_exception_that_names_its_cause(model, options, kind, words):
    with pytest.raises(kind, match=words):
        ingot.compile(model, **options)


def test_wrong_inputs_are_named(subtract, digits):
    a = random_floats(2, 3)
    with pytest.raises(ingot.UsageError, match="takes 2 inputs, each once, but got 1"):
        subtract(a)
    with pytest.raises(ingot.UsageError, match=r"(?s)no input 'c'.*'a' float32\[2,3\]"):
        subtract(a, c=a)
    with pytest.raises(ingot.UsageError, match=r"input 'b'.*float32\[3,2\]"):
        subtract(a, a.reshape(3, 2))
    with pytest.raises(ingot.UsageError, match=r"quantize\(\)"):
        digits(IMAGES[:1])


def test_only_a_call_needs_a_c_compiler(monkeypatch, tmp_path):
    monkeypatch.setenv("CC", "absent-cc")
    model = ingot.compile(shutil.copy(INT8_MODEL, tmp_path), target="c")
    with pytest.raises(ingot.RunError, match="'absent-cc' is missing"):
        model(np.load(INT8_INPUT))
    monkeypatch.delenv("CC")
    assert_matches(model(np.load(INT8_INPUT)), np.load(INT8_CASE / "output_0.npy"))


def test_version_and_targets():
    assert harness.ingot("--version").stdout == f"ingot {ingot.__version__}\n"
    assert ingot.targets() == harness.report_of("targets")["targets"]
