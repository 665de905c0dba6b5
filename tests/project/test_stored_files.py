"""Checkpoints and scripts that a release wrote keep opening, and give what they gave then.

A folder of tests/stored/fc50dcd holds a small model with random weights, six samples with arbitrary
labels, a checkpoint that learned those labels, and the model printed as a script. The two answers
are the release's own for the first sample. Never write these files again."""

import shutil

import numpy as np
import pytest

from harness import ROOT, assert_matches, report_of, run_model

FOLDERS = sorted((ROOT / "tests/stored/fc50dcd").iterdir())
each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def first_sample(folder):
    return [np.load(folder / "x.npy")[:1]]


def test_there_are_stored_files():
    assert len(FOLDERS) >= 10


@each_folder
def test_a_checkpoint_gives_the_same_answers(folder):
    (model,) = (path for path in folder.glob("model.*") if path.suffix != ".checkpoint")
    options = ["--checkpoint", folder / "model.checkpoint", "--target", "c"]
    if folder.name == "onnx_quantized_by_us":
        options += ["--quantize", folder / "x.npy"]
    (got,) = run_model(model, first_sample(folder), *options).outputs
    assert_matches(got, np.load(folder / "trained_answer.npy"))
    data = ("--data", folder / "x.npy", "--labels", folder / "y.npy")
    assert report_of("eval", model, *data, *options)["accuracy"] == 1


@each_folder
def test_a_script_gives_the_same_answer(folder, tmp_path):
    shutil.copy(folder / "loops.txt", tmp_path / "loops.py")
    shutil.copy(folder / "loops.weights", tmp_path)
    (got,) = run_model(tmp_path / "loops.py", first_sample(folder), "--target", "c").outputs
    assert_matches(got, np.load(folder / "script_answer.npy"))
