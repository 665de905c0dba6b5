"""How far SmolLM2's predictions move from float32: with --compress, and with llama.cpp's forms."""

import argparse
import hashlib
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

import ingot
from language_files import gguf_file, onnx_file
from models import ROOT, Array

LENGTH = 256
LICENCES = Path("/usr/share/common-licenses")

# From one row of tokens to its logits.
Predictor = Callable[[Array], Array]


def rows_of(text: str, count: int) -> Array:
    """Rows of tokens from evenly spaced places. Lines that were wrapped are joined again."""
    paragraphs = (" ".join(paragraph.split()) for paragraph in text.split("\n\n"))
    tokenizer = Tokenizer.from_file(str(onnx_file().parent / "tokenizer.json")).compile()
    tokens = np.array(tokenizer.encode("\n\n".join(paragraphs)).ids, np.int64)
    starts = np.linspace(0, len(tokens) - LENGTH, count, dtype=int)
    return np.stack([tokens[start : start + LENGTH] for start in starts])


def measured_rows(count: int) -> Array:
    """Half from a licence, and half from the reference manual that comes with Python."""
    manual = "\n\n".join(topics[name] for name in sorted(topics))
    texts = [(LICENCES / "GPL-3").read_text(), manual]
    return np.concatenate([rows_of(text, count // 2) for text in texts])


def calibration_rows(count: int) -> Array:
    pages = sorted((ROOT / "docs").glob("*.md"))
    return rows_of("\n\n".join(page.read_text() for page in pages), count)


def feed_for(rows: Array) -> dict[str, Array]:
    positions = np.broadcast_to(np.arange(LENGTH), rows.shape).copy()
    return {"input_ids": rows, "attention_mask": np.ones_like(rows), "position_ids": positions}


def reference_logits(rows: Array) -> Array:
    """ONNX Runtime's, in float32. They are kept for the next time."""
    key = hashlib.sha256(rows.tobytes() + bytes(onnx_file().resolve())).hexdigest()[:16]
    path = Path(tempfile.gettempdir()) / f"ingot-logits-{key}.npy"
    if not path.exists():
        session = onnxruntime.InferenceSession(onnx_file())
        empty = {
            port.name: np.zeros((1, port.shape[1], 0, port.shape[3]), np.float32)
            for port in session.get_inputs()
            if port.name.startswith("past_key_values")
        }
        logits = [session.run(["logits"], feed_for(row[None]) | empty)[0][0] for row in rows]
        np.save(path.with_suffix(".part.npy"), logits)
        path.with_suffix(".part.npy").rename(path)
    kept: Array = np.load(path, mmap_mode="r")
    return kept


def compressed(**options: Any) -> tuple[Predictor, int]:
    model = ingot.compile(
        onnx_file(),
        dim={"batch_size": 1, "sequence_length": (1, LENGTH), "past_sequence_length": (0, LENGTH)},
        state={"past_key_values.*": "present.*"},
        **options,
    )

    def predict(row: Array) -> Array:
        model.reset()
        logits: Array = model(**feed_for(row[None]))[0]
        return logits

    return predict, model.report["weight_bytes"]


def llama(form: str) -> tuple[Predictor, int]:
    from llama_cpp import Llama

    model = Llama(str(gguf_file(form)), n_ctx=LENGTH, n_threads=1, n_threads_batch=1,
                  logits_all=True, verbose=False)  # fmt: skip

    def predict(row: Array) -> Array:
        model.reset()
        model.eval(row.tolist())
        return np.array(model.scores[:LENGTH])

    return predict, gguf_file(form).stat().st_size


def log_probabilities(logits: Array) -> Array:
    shifted = logits.astype(np.float64) - logits.max(axis=-1, keepdims=True)
    result: Array = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return result


def compare(predict: Predictor, rows: Array, reference: Array) -> tuple[float, float]:
    """The mean Kullback-Leibler divergence, and how often the likeliest token is the same."""
    divergence, agreement = [], []
    for row, logits in zip(rows, reference, strict=True):
        wanted, found = log_probabilities(logits), log_probabilities(predict(row))
        divergence.append((np.exp(wanted) * (wanted - found)).sum(axis=-1))
        agreement.append(wanted.argmax(axis=-1) == found.argmax(axis=-1))
    return float(np.mean(divergence)), float(np.mean(agreement))


def contenders(samples: int) -> Iterator[tuple[str, Callable[[], tuple[Predictor, int]]]]:
    for form in ("q8_0", "q4_0"):
        yield f"llama.cpp {form.upper()}", partial(llama, form)
    yield "f16", partial(compressed, compress="f16")
    calibration = feed_for(calibration_rows(samples))
    forms: dict[str, dict[str, Any]] = {
        "int8": {"compress": "int8"},
        "int4": {"compress": "int4"},
        "int4, calibrated": {"compress": "int4", "calibrate": calibration},
    }
    for name, options in forms.items():
        for activations in ("float32", "int8"):
            build = partial(compressed, activations=activations, **options)
            yield f"{name}, {activations} activations", build


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="only the rows that start with these words")
    parser.add_argument("--rows", type=int, default=8, help=f"of {LENGTH} tokens, to measure on")
    parser.add_argument("--samples", type=int, default=32, help="such rows to calibrate with")
    arguments = parser.parse_args()
    rows = measured_rows(arguments.rows)
    reference = reference_logits(rows)
    print(
        "| Weights | MB | KL | Same first choice | CPU seconds to compile |\n|---|--:|--:|--:|--:|"
    )
    for name, build in contenders(arguments.samples):
        if name.startswith(tuple(arguments.only or [""])):
            start = time.process_time()
            predict, size = build()
            seconds = time.process_time() - start
            divergence, agreement = compare(predict, rows, reference)
            cells = [name, f"{size / 1e6:.1f}", f"{divergence:.3g}", f"{agreement:.1%}"]
            print("|", " | ".join([*cells, f"{seconds:.0f}"]), "|", flush=True)
            del predict  # before the next model takes its memory


if __name__ == "__main__":
    main()
