"""A compiled model stays the same model, whatever happens to its files."""

import ctypes
import shutil

import numpy as np
import pytest

import ingot
from harness import DIGITS, assert_matches
from ingot._library import Handle
from tiny_models import FLOAT_MODEL, dense_model, random_floats, saved

WEIGHTS, X = random_floats(40, 30), random_floats(16, 40, seed=1)
LABELS = (X @ WEIGHTS).argmax(1)
EXTERNAL = {"save_as_external_data": True, "location": "m.data"}


def overwrite(folder):
    other = folder.parent / "other"
    other.mkdir()
    dense_model(other / "m.onnx", -WEIGHTS, **(EXTERNAL if (folder / "m.data").exists() else {}))
    shutil.copytree(other, folder, dirs_exist_ok=True)


@pytest.mark.parametrize("change", [overwrite, shutil.rmtree])
@pytest.mark.parametrize("options", [{}, EXTERNAL])
def test_every_method_uses_the_model_that_was_compiled(tmp_path, change, options):
    (folder := tmp_path / "model").mkdir()
    model = ingot.compile(dense_model(folder / "m.onnx", WEIGHTS, **options), target="c")
    change(folder)
    assert_matches(model(X[:1]), X[:1] @ WEIGHTS)
    assert_matches(model.evaluate(X, LABELS).outputs[0], X @ WEIGHTS)
    assert model.profile()["macs"] == WEIGHTS.size
    trained = model.train(X, LABELS, scheme="all", epochs=1, rate=1e-9).model
    assert_matches(trained.evaluate(X, LABELS).outputs[0], X @ WEIGHTS)


def test_the_files_and_arrays_of_its_options_are_kept_too(tmp_path, monkeypatch):
    images, labels = np.load(DIGITS / "test_x.npy")[:64], np.load(DIGITS / "test_y.npy")[:64]
    training = ingot.compile(FLOAT_MODEL, target="c").train(images, labels[::-1], scheme="last")
    (tmp_path / "trained").write_bytes(training.checkpoint)
    saved(tmp_path / "samples.npy", images)
    monkeypatch.chdir(tmp_path)
    samples = images.copy()
    models = [
        ingot.compile(FLOAT_MODEL, target="c", checkpoint="trained", quantize=given)
        for given in ("samples.npy", samples)
    ]
    monkeypatch.chdir(DIGITS)
    samples *= 100
    for model in models:
        called = np.concatenate([model(image[None]) for image in images])
        np.testing.assert_array_equal(model.evaluate(images, labels).outputs[0], called)


def opened(path):
    """The library as a C program uses it, which leaves the model in its mapped file."""
    handle = Handle()
    handle.call("set_model_file", bytes(path))
    for option in ((b"target", b"c"), (b"weights", b"file")):
        handle.call("set_option", *option)
    return handle


def test_the_library_refuses_results_whose_file_was_overwritten(tmp_path):
    (folder := tmp_path / "model").mkdir()
    # No kernel packs so narrow a matrix, so its weights are written straight from the file.
    path = dense_model(folder / "m.onnx", WEIGHTS.reshape(-1, 2), **EXTERNAL)
    mapped, copied = opened(path), opened(path)
    for handle in (mapped, copied):
        handle.call("compile")
    weights = bytes(copied.files()["m.weights"])
    overwrite(folder)
    place = ctypes.byref(ctypes.c_void_p()), ctypes.byref(ctypes.c_size_t())
    for use in (
        lambda: mapped.call("write_files", bytes(tmp_path / "out")),
        lambda: mapped.call("file_contents", 2, *place),
        mapped.load,
    ):
        with pytest.raises(ingot.ModelError, match="overwritten"):
            use()
    copied.call("write_files", bytes(tmp_path / "out"))
    assert (tmp_path / "out/m.weights").read_bytes() == weights


def test_and_an_action_during_which_it_was(tmp_path):
    (folder := tmp_path / "model").mkdir()
    path = dense_model(folder / "m.onnx", WEIGHTS)

    def watch(progress):
        if progress.done == progress.total and not (tmp_path / "other").exists():
            overwrite(folder)

    with pytest.raises(ingot.ModelError, match="overwritten"):
        ingot.run(path, X[:1], target="c", quantize=X, progress=watch)
