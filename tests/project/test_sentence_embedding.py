"""The sentence embedding example: a trained model that was exported elsewhere."""

import runpy
import subprocess
import sys

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from harness import INGOT, ROOT, assert_matches
from onnx_models import session

SCRIPT = ROOT / "examples" / "sentence_embedding" / "embed.py"
SENTENCES = ["A cat sleeps on the sofa.", "The kitten is napping on a couch.", "Rates rose again."]


def embeddings_and_answer(model, folder):
    words = [*SENTENCES, "--model", model, "--ingot", INGOT, "--save", folder / "out.npy"]
    subprocess.run([sys.executable, SCRIPT, *words], check=True, timeout=600)
    example = runpy.run_path(str(SCRIPT))
    tokens = example["tokenize"](SENTENCES)
    vectors = session(hf_hub_download(example["REPOSITORY"], model)).run(None, tokens)[0]
    return np.load(folder / "out.npy"), example["pool"](vectors, tokens)


def test_matches_onnx_runtime(tmp_path):
    got, want = embeddings_and_answer("onnx/model.onnx", tmp_path)
    assert_matches(got, want)
    assert got[0] @ got[1] > got[0] @ got[2] + 0.3


@pytest.mark.slow
def test_dynamically_quantised_model(tmp_path):
    """A last-bit difference can move a value to the next step, so only directions are compared."""
    got, want = embeddings_and_answer("onnx/model_quantized.onnx", tmp_path)
    assert (got * want).sum(axis=1).min() > 0.99
