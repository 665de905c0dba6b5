"""The commands and programs in the examples' and the manual's own pages, as they are written."""

import os
import re
import shutil
import sys

import numpy as np
import pytest

from harness import INGOT, ROOT, assert_matches
from tflite_builder import Oracle
from tiny_models import call

pytestmark = pytest.mark.usefixtures("plain_compiler")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment of a user who has installed Ingot."""
    prefix = tmp_path_factory.mktemp("installed")
    call("cmake", "--install", INGOT.parent, "--prefix", prefix)
    path = f"{prefix / 'bin'}:{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    return os.environ | {"PATH": path, "PYTHONPATH": str(ROOT / "python")}


def follow(name, folder, environment):
    """Runs an example's commands in a copy of it."""
    shutil.copytree(ROOT / "examples" / name, folder, dirs_exist_ok=True)
    (commands,) = blocks(folder / "README.md", "sh")
    return call("sh", "-ec", commands, cwd=folder, env=environment)


def test_a_pytorch_image_model_in_c(installed, tmp_path):
    logits = np.load(ROOT / "examples/pytorch_image/output_0.npy")[0]
    probability = 1 / np.exp(logits - logits.max()).sum()
    text = follow("pytorch_image", tmp_path, installed)
    found = re.search(r"digit (\d), with probability (\S+)", text)
    assert int(found[1]) == logits.argmax() == np.load(ROOT / "examples/digits/test_y.npy")[0]
    assert float(found[2]) == pytest.approx(probability, abs=1e-4)


def test_a_streaming_model_in_c_and_in_python(installed, tmp_path, monkeypatch):
    assert "\n5550199#\n" in follow("streaming", tmp_path, installed)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(*blocks(tmp_path / "README.md", "python"), names)
    oracle = Oracle(tmp_path / "out/keypad.tflite")
    want = [oracle([hop])[0] for hop in names["sound"].astype(np.float32)]
    assert_matches(names["scores"], np.concatenate(want))


def test_the_manuals_python(tmp_path, monkeypatch, capsys):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    exec(blocks(ROOT / "docs/python.md", "python")[0], {})  # the others need models of their own
    digit, accuracy = capsys.readouterr().out.split()
    assert int(digit) == np.load(ROOT / "examples/digits/test_y.npy")[0]
    assert float(accuracy) > 0.98
    assert (tmp_path / "firmware/model.c").exists()
