"""Embeds sentences with all-MiniLM-L6-v2, compiled to C by Ingot."""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
BUILT_HERE = Path(__file__).resolve().parents[2] / "build" / "ingot"

Tokens = dict[str, NDArray[np.int64]]


def tokenize(sentences: list[str]) -> Tokens:
    """The model's inputs, padded to the longest sentence."""
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    encodings = tokenizer.compile().encode_batch(sentences, padding=Padding())
    return {
        "input_ids": np.array([each.ids for each in encodings], np.int64),
        "attention_mask": np.array([each.attention_mask for each in encodings], np.int64),
        "token_type_ids": np.array([each.type_ids for each in encodings], np.int64),
    }


def run_model(ingot: str, model: str, tokens: Tokens) -> NDArray[np.float32]:
    """A vector for each token. `ingot run` takes the model's open sizes from the inputs."""
    with tempfile.TemporaryDirectory() as folder:
        command = [ingot, "run", model, "-o", folder]
        for name, values in tokens.items():
            path = Path(folder, f"{name}.npy")
            np.save(path, values)
            command += ["-i", f"{name}={path}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        vectors: NDArray[np.float32] = np.load(Path(folder, "output_0.npy"))
        return vectors


def pool(vectors: NDArray[np.float32], tokens: Tokens) -> NDArray[np.float32]:
    """The direction of the mean over each sentence's tokens, leaving out the padding."""
    sums = np.sum(vectors, axis=1, where=tokens["attention_mask"][..., None] == 1)
    units: NDArray[np.float32] = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    return units


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="+", help="the others are compared with the first")
    parser.add_argument("--model", default="onnx/model.onnx", help=f"a file of {REPOSITORY}")
    parser.add_argument("--ingot", default=shutil.which("ingot") or str(BUILT_HERE))
    parser.add_argument("--save", type=Path, help="write the embeddings to this .npy file")
    options = parser.parse_args()

    tokens = tokenize(options.sentences)
    model = hf_hub_download(REPOSITORY, options.model)
    embeddings = pool(run_model(options.ingot, model, tokens), tokens)
    if options.save:
        np.save(options.save, embeddings)
    for sentence, embedding in zip(options.sentences, embeddings, strict=True):
        print(f"{embedding @ embeddings[0]:6.3f}  {sentence}")


if __name__ == "__main__":
    main()
