"""Bad input gets one message with the file, the place and a remedy, and changes no output."""

import gzip
import os
import pickle
import resource
import shutil
import subprocess
import zipfile
import zlib

import numpy as np
import onnx
import pytest
from onnx import helper

from harness import INGOT, ROOT, assert_matches, ingot, refusal, run_model
from tiny_models import (
    FLOAT_INPUT,
    FLOAT_MODEL,
    INT8_MODEL,
    contents,
    dense_model,
    random_floats,
    save_model,
    saved,
    subtract_model,
)

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


def assert_names(message, *parts):
    assert message.count("error:") == 1, message
    for part in (*parts, "help:"):
        assert str(part) in message


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("m.onnx", b"", "empty"),
        ("m.tflite", b"", "empty"),
        ("m.onnx", LFS_POINTER, "git lfs pull"),
        ("m.tflite", LFS_POINTER, "git lfs pull"),
        ("m.h5", b"\x89HDF\r\n\x1a\n" + bytes(99), "Keras"),
        ("m.pkl", pickle.dumps({"weight": [1.0]}, 2), "torch.onnx.export"),
        ("m.onnx", b"<!DOCTYPE html><html>", "web page"),
        ("m.onnx", b"\n\n\n<!DOCTYPE html><html>", "web page"),
        ("m.safetensors", b"\x08\0\0\0\0\0\0\0{}      ", "without a graph"),
        ("model.bin", b'\x08\1\0\0\0\0\0\0{"__metadata__"', "safetensors"),
        ("m.pth", pickle.dumps(0x1950A86A20F9469CFC6C, 2), "torch.onnx.export"),
        ("m.relay", LFS_POINTER, "git lfs pull"),
        ("m.py", LFS_POINTER, "git lfs pull"),
        ("m.checkpoint", b"INGOTCKP", "--checkpoint"),
        ("m.npy", FLOAT_INPUT.read_bytes(), "NumPy array"),
        ("m.tflite", b"just some words", "not an ONNX or TFLite model"),
        ("m.onnx", b"just some words", "ONNX"),
        ("m.onnx", FLOAT_MODEL.read_bytes()[:5000], "ONNX"),
        ("m.tflite", INT8_MODEL.read_bytes()[:3000], "damaged"),
    ],
    ids=range(19),
)
def test_a_file_that_is_no_model(name, data, cause, tmp_path):
    (tmp_path / name).write_bytes(data)
    assert_names(refusal(tmp_path / name), tmp_path / name, cause)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x14\0\0\0ORTM", "(.ort)"),
        (b"\x1c\0\0\0ET12", "ExecuTorch"),
        (b"GGUF\3\0\0\0", "GGUF"),
        (b"\x89HDF\r\n\x1a\n model_config", "load_model"),
        (gzip.compress(b"model"), "gunzip"),
        (zlib.compress(b"model", 3), "joblib.load"),
        (b"\x80\4\x8c\x18sklearn.ensemble._forest", "pickled scikit-learn model"),
        (b"\x80\4\x8c\x0fxgboost.sklearn.", "convert_xgboost"),
        (b'{"learner":{', "XGBoost"),
        (b"tree\nversion=v4\n", "LightGBM"),
        (b"\x08\1\x12\x93\x7f\n\x20", "SavedModel"),
        (b"\n\x30\n\1x\x12\x0bPlaceholder", "frozen"),
    ],
    ids=range(12),
)
def test_other_formats_are_told_by_their_contents(data, cause, tmp_path):
    (tmp_path / "m.onnx").write_bytes(data)
    assert_names(refusal(tmp_path / "m.onnx"), cause)


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ("m/data.pkl", "PyTorch checkpoint"),
        ("m/data.pkl m/constants.pkl", "TorchScript"),
        ("m/archive_format", "torch.export.load"),
        ("config.json model.weights.h5", "Keras"),
        ("model.onnx", "unpack it"),
    ],
)
def test_an_archive(members, cause, tmp_path):
    with zipfile.ZipFile(tmp_path / "m.onnx", "w") as archive:
        for name in members.split():
            archive.writestr(name, "")
    assert_names(refusal(tmp_path / "m.onnx"), cause)


@pytest.mark.parametrize(
    ("model", "option", "prefix"),
    [
        (ROOT / "tests/import/relay/recorded/parameters.relay", "--params", ""),
        (INT8_MODEL, "--checkpoint", ""),
        (INT8_MODEL, "--op", "CONV_2D="),
        (FLOAT_MODEL, "--const", "image="),
        (FLOAT_MODEL, "--quantize", ""),
    ],
    ids=range(5),
)
def test_an_options_file_that_was_never_downloaded(model, option, prefix, tmp_path):
    (tmp_path / "pointer.py").write_bytes(LFS_POINTER)
    message = refusal(model, option, f"{prefix}{tmp_path / 'pointer.py'}")
    assert_names(message, "pointer.py", "git lfs pull")


def test_a_path_that_is_no_file(tmp_path):
    assert_names(refusal(tmp_path / "absent\x1b.onnx"), "absent\\x1b.onnx", "No such file")
    assert_names(refusal(tmp_path), "folder")
    os.mkfifo(tmp_path / "pipe.onnx")
    assert_names(refusal(tmp_path / "pipe.onnx"), "pipe")
    (tmp_path / "saved_model.pb").write_bytes(b"\x08\x01")
    assert_names(refusal(tmp_path), "from_saved_model")


@pytest.mark.parametrize("model", [FLOAT_MODEL, INT8_MODEL], ids=["onnx", "tflite"])
def test_every_truncation_is_refused(model, tmp_path):
    data, cut = model.read_bytes(), tmp_path / model.name
    for size in range(1, len(data) - 16, len(data) // 40):
        cut.write_bytes(data[:size])
        assert_names(refusal(cut), cut)


def test_the_contents_outrank_the_extension(tmp_path):
    for model, name in ((INT8_MODEL, "m.onnx"), (FLOAT_MODEL, "m.tflite")):
        assert "[1,8,8,1]" in ingot("inspect", shutil.copy(model, tmp_path / name)).stdout


def test_unsupported_operators_are_listed_at_once(tmp_path):
    nodes = [
        helper.make_node("ImageDecoder", ["x"], ["y"], name="first"),
        helper.make_node("Frobnicate", ["x"], ["z"], name="second"),
    ]
    message = refusal(save_model(tmp_path / "m.onnx", nodes, {"x": (3,)}, ["y", "z"]))
    assert_names(message, "'first' (ImageDecoder)", "'second' (Frobnicate)")


def test_an_open_size(tmp_path):
    model = subtract_model(tmp_path / "m.onnx", ("batch", 3))
    assert_names(refusal(model), model, "input 'a'", "--dim batch=1")
    assert_names(refusal(model, "--dim", "bach=1", status=2), "'bach'", "batch")


@pytest.mark.parametrize(
    ("model", "data", "causes"),
    [
        (FLOAT_MODEL, np.zeros((8, 8), np.float32), ["float32[8,8]", "float32[1,8,8,1]"]),
        (FLOAT_MODEL, np.zeros((1, 8, 8, 1), np.uint8), ["input 'image'", "uint8", "float32"]),
        (INT8_MODEL, np.zeros((1, 8, 8, 1), np.float32), ["float32", "int8"]),
        (INT8_MODEL, np.full((1, 8, 8, 1), 200), ["int64", "int8"]),
        (FLOAT_MODEL, np.zeros((1, 8, 8, 1), np.complex64), ["c8", "astype"]),
        (FLOAT_MODEL, np.array(["text"]), ["U4"]),
        (FLOAT_MODEL, np.array([{}], object), ["'O'"]),
        (FLOAT_MODEL, np.zeros(2, "f4,i4"), ["records"]),
    ],
    ids=range(8),
)
def test_an_input_of_the_wrong_shape_or_type(model, data, causes, tmp_path):
    path = saved(tmp_path / "x.npy", data)
    done = ingot("run", model, "-i", path, "-o", tmp_path / "out", status=3)
    assert_names(done.stderr, path, *causes)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (LFS_POINTER, "Git LFS"),
        (b"1.0, 2.0\n", "numpy.save"),
        (b"PK\3\4rest", ".npz"),
        (FLOAT_INPUT.read_bytes()[:9], "cut short"),
        (FLOAT_INPUT.read_bytes()[:50], "cut short"),
        (FLOAT_INPUT.read_bytes()[:-1], "cut short"),
    ],
    ids=range(8),
)
def test_a_damaged_input(data, cause, tmp_path):
    if data is not None:
        (tmp_path / "x.npy").write_bytes(data)
    done = ingot("run", FLOAT_MODEL, "-i", "x.npy", "-o", "out", cwd=tmp_path, status=3)
    assert_names(done.stderr, "x.npy: error", cause)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("complie M", "did you mean 'compile'?"),
        ("--verison", "did you mean '--version'?"),
        ("compile", "MODEL"),
        ("verify", "CASE_DIR"),
        ("compile M", "-o DIR"),
        ("compile M -o", "a value must follow '--output'"),
        ("compile M extra -o out", "'extra'"),
        ("compile M -o out -i X", "does not take '--input'"),
        ("compile M -o out -x", "unknown option '-x'"),
        ("inspect M --traget c", "did you mean '--target'?"),
        ("inspect M --tar=c", "did you mean '--target'?"),
        ("inspect M --json=yes", "no value"),
        ("inspect M --target natve", "did you mean 'native'?"),
        ("inspect M --target avx2", "did you mean 'x86-avx2'?"),
        ("inspect M --name 9lives", "identifier"),
        ("inspect M --name ../up", "identifier"),
        ("inspect M --dim batch", "batch=1"),
        ("inspect M --dim batch=-1", "batch=1"),
        ("inspect M --dim batch=99999999999999999999", "batch=1"),
        ("inspect M --shape 1x8", "image=1x3"),
        ("inspect M --shape image=1x", "image=1x3"),
        ("inspect M --shape image=1:flaot32", "did you mean 'float32'?"),
        ("inspect M --shape picture=1x8x8x1", "'image'"),
        ("inspect M --const X", "sizes=sizes.npy"),
        ("inspect M --io int4", "int8"),
        ("inspect M --threads 0", "1 to"),
        ("inspect M --ram lots", "64K"),
        ("inspect M --ram -1", "64K"),
        ("inspect M --ram 64Q", "64K"),
        ("inspect M --weights files", "did you mean 'file'?"),
        ("dump M --ir svg", "graph, dot"),
        ("dump M --after imprt", "did you mean 'import'?"),
        ("run M -o out", "input 'image'"),
        ("run M -o out -i X -i X", "one input too many"),
        ("eval M --data X", "--labels"),
    ],
)
def test_bad_usage(words, cause, tmp_path):
    words = [{"M": FLOAT_MODEL, "X": FLOAT_INPUT}.get(word, word) for word in words.split()]
    done = ingot(*words, cwd=tmp_path, status=2)
    assert_names(done.stderr, cause)
    assert (done.stdout, contents(tmp_path)) == ("", {})


def test_a_failure_leaves_earlier_output_untouched(tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (16384, 16384))  # which only the source passes

    ingot("compile", INT8_MODEL, "-o", tmp_path)
    before = contents(tmp_path)
    ingot("compile", FLOAT_MODEL, "-o", tmp_path, "--ram", "1", status=4)
    for out in (tmp_path, tmp_path / "new/folder"):
        done = subprocess.run(
            [INGOT, "compile", FLOAT_MODEL, "-o", out],
            capture_output=True,
            text=True,
            preexec_fn=limit_file_size,
            check=False,
        )
        assert done.returncode == 1
        assert_names(done.stderr, "model.c", "File too large")
    assert contents(tmp_path) == before


def test_an_output_path_that_is_taken(tmp_path):
    (tmp_path / "file").write_text("mine")
    done = ingot("compile", FLOAT_MODEL, "-o", tmp_path / "file/out", status=1)
    assert_names(done.stderr, "Not a directory")
    (tmp_path / "model.json").mkdir()
    assert_names(ingot("compile", FLOAT_MODEL, "-o", tmp_path, status=1).stderr, "model.json")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "model.json"]


WEIGHTS = random_floats(16, 32)


@pytest.fixture
def split_model(tmp_path):
    """tmp_path/models/m.onnx, with its weights in m.data beside it."""
    (tmp_path / "models").mkdir()
    path = tmp_path / "models/m.onnx"
    return dense_model(path, WEIGHTS, save_as_external_data=True, location="m.data")


def relocate(path, location):
    model = onnx.load(path, load_external_data=False)
    entries = model.graph.initializer[0].external_data
    next(entry for entry in entries if entry.key == "location").value = location
    path.write_bytes(model.SerializeToString())


def assert_reads_weights(model):
    x = random_floats(1, 16, seed=1)
    assert_matches(run_model(model, [x]).outputs[0], x @ WEIGHTS)


def test_external_data_stays_inside_the_models_folder(split_model, tmp_path):
    outside = split_model.with_name("m.data").rename(tmp_path / "models.data")
    assert_names(refusal(split_model), "'m.data'", "No such file")
    split_model.with_name("link").symlink_to(outside)
    split_model.with_name("up").symlink_to(tmp_path)
    for location in (str(outside), "../models.data", "a/../../absent", "link", "up/models.data"):
        relocate(split_model, location)
        assert_names(refusal(split_model), "outside the model's folder")


def test_external_data_may_be_in_a_subfolder(split_model):
    split_model.with_name("a..b").mkdir()
    split_model.with_name("m.data").rename(split_model.with_name("a..b") / "..data")
    relocate(split_model, "./a..b/..data")
    assert_reads_weights(split_model)


def test_external_data_that_was_never_downloaded(split_model):
    split_model.with_name("m.data").write_bytes(LFS_POINTER)
    assert_names(refusal(split_model), "m.data", "git lfs pull")


def test_a_model_and_its_data_may_both_link_into_one_store(split_model, tmp_path):
    (tmp_path / "blobs").mkdir()
    for index, path in enumerate((split_model, split_model.with_name("m.data"))):
        path.rename(tmp_path / f"blobs/{index}")
        path.symlink_to(f"../blobs/{index}")
    assert_reads_weights(split_model)


def test_a_link_to_a_model_finds_the_data_beside_the_model(split_model, tmp_path):
    (tmp_path / "latest.onnx").symlink_to(split_model)
    assert_reads_weights(tmp_path / "latest.onnx")
