"""Generates text with GPT-2 and Flan-T5-small, as Optimum exports them, beside ONNX Runtime.

Both must write the same text. Times are CPU time on one thread. Ingot is given --last, for which
ONNX Runtime has no option.
"""

import argparse
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

import ingot
from models import ROOT, Array
from run import duration, median_ratio, processor_name

EXPORTER = ROOT / ".venv" / "exporter" / "bin" / "optimum-cli"
TEXT = Path("/usr/share/common-licenses/Apache-2.0")
PROMPT_TOKENS, NEW_TOKENS = 128, 32
CACHES = {"past_key_values.*": "present.*"}


class Network(Protocol):
    """One ONNX file with its caches. A call returns its first output."""

    def __call__(self, **inputs: Array) -> Any: ...

    def reset(self) -> None: ...


class OnnxRuntime:
    """The caches stay in ONNX Runtime's own values, so Python copies none of them."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self.value = onnxruntime.OrtValue.ortvalue_from_numpy
        self.reset()

    def reset(self) -> None:
        self.caches = {
            port.name: self.value(np.zeros((1, port.shape[1], 0, port.shape[3]), np.float32))
            for port in self.session.get_inputs()
            if port.name.startswith("past")
        }

    def __call__(self, **inputs: Array) -> Any:
        values = {name: self.value(array) for name, array in inputs.items()}
        first, *caches = self.session.run_with_ort_values(None, values | self.caches)
        # A merged decoder gives an empty tensor for a cache that stays as it is.
        self.caches |= {
            name: cache for name, cache in zip(self.caches, caches, strict=True) if cache.shape()[0]
        }
        return first.numpy()


def continued(networks: list[Network], prompt: Array) -> Iterator[int]:
    """The greedy tokens of a model that is only a decoder."""
    (decoder,) = networks
    tokens, end = prompt, prompt.shape[1]
    while True:
        positions = np.arange(end - tokens.shape[1], end)[None]
        mask = np.ones((1, end), np.int64)
        token = decoder(input_ids=tokens, attention_mask=mask, position_ids=positions)[
            0, -1
        ].argmax()
        yield int(token)
        tokens, end = np.array([[token]]), end + 1


def answered(networks: list[Network], prompt: Array) -> Iterator[int]:
    """The same for T5, whose decoder starts from the padding token."""
    encoder, decoder = networks
    mask = np.ones_like(prompt)
    encoded = encoder(input_ids=prompt, attention_mask=mask)
    token, has_cache = 0, False
    while True:
        logits = decoder(
            input_ids=np.array([[token]]),
            encoder_attention_mask=mask,
            encoder_hidden_states=encoded,
            use_cache_branch=np.array([has_cache]),
        )
        token, has_cache = int(logits[0, -1].argmax()), True
        yield token


@dataclass
class Model:
    name: str
    task: str
    files: dict[str, dict[str, Any]]  # each with Ingot's options
    generate: Callable[[list[Network], Array], Iterator[int]]
    instruction: str = ""


def decoder_options(**sizes: object) -> dict[str, Any]:
    return {"state": CACHES, "last": "logits", "dim": {"batch_size": 1, **sizes}}


MODELS = {
    "gpt2": Model(
        "openai-community/gpt2",
        "text-generation-with-past",
        {"model": decoder_options(sequence_length=(1, 128), past_sequence_length=(0, 1024))},
        continued,
    ),
    "flan-t5-small": Model(
        "google/flan-t5-small",
        "text2text-generation-with-past",
        {
            "encoder_model": {"dim": {"batch_size": 1, "encoder_sequence_length": (1, 512)}},
            "decoder_model_merged": decoder_options(
                decoder_sequence_length=1,
                encoder_sequence_length=(1, 512),
                past_decoder_sequence_length=(0, 512),
            ),
        },
        answered,
        "Translate to German: ",
    ),
}


def export(model: Model, folder: Path) -> list[Path]:
    paths = [folder / f"{name}.onnx" for name in model.files]
    if not all(path.exists() for path in paths):
        command = ["export", "onnx", "--model", model.name, "--task", model.task]
        subprocess.run([EXPORTER, *command, folder], check=True)
    return paths


@dataclass
class Turn:
    tokens: list[int]
    prompt_seconds: float  # until the first token
    token_seconds: float


def take_turn(model: Model, networks: list[Network], prompt: Array) -> Turn:
    for network in networks:
        network.reset()
    stream = model.generate(networks, prompt)
    start = time.process_time()
    tokens = [next(stream)]
    first = time.process_time()
    tokens += [next(stream) for _ in range(NEW_TOKENS)]
    return Turn(tokens, first - start, (time.process_time() - first) / NEW_TOKENS)


def cells(ours: list[float], theirs: list[float]) -> str:
    medians = [duration(statistics.median(times)) for times in (ours, theirs)]
    return " | ".join([*medians, f"{median_ratio(ours, theirs):.2f}"])


def measure(name: str, args: argparse.Namespace) -> tuple[str, str]:
    """A row of the table, and the text."""
    model, folder = MODELS[name], args.folder / name
    paths = export(model, folder)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    ids = tokenizer.encode(model.instruction + " ".join(TEXT.read_text().split())).ids
    prompt = np.array([ids[: PROMPT_TOKENS - 1] + ids[-1:]], np.int64)  # T5's ends with a mark
    compiled: list[Network] = [
        ingot.compile(path, target=args.target, **model.files[path.stem]) for path in paths
    ]
    peer: list[Network] = [OnnxRuntime(path) for path in paths]
    rounds = [
        (take_turn(model, compiled, prompt), take_turn(model, peer, prompt))
        for _ in range(1 + args.rounds)
    ]
    for mine, other in rounds:
        np.testing.assert_equal(mine.tokens, other.tokens)
    ours, theirs = zip(*rounds[1:], strict=True)  # the first builds the code and loads the weights
    first = cells([turn.prompt_seconds for turn in ours], [turn.prompt_seconds for turn in theirs])
    each = cells([turn.token_seconds for turn in ours], [turn.token_seconds for turn in theirs])
    return f"| {name} | {first} | {each} |", f"{name}: {tokenizer.decode(ours[0].tokens)!r}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", choices=MODELS, help="the default is both")
    parser.add_argument("--folder", type=Path, default=ROOT / ".venv", help="for the exports")
    parser.add_argument("--target", default="native")
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args()
    onnxruntime.disable_telemetry_events()
    rows, texts = zip(*(measure(name, args) for name in args.model or MODELS), strict=True)
    print(processor_name(), end="\n\n")
    peer = "ONNX Runtime | Ratio"
    print(f"| Model | {PROMPT_TOKENS}-token prompt | {peer} | A token | {peer} |")
    print("|---" + "|--:" * 6 + "|", *rows, "", *texts, sep="\n")


if __name__ == "__main__":
    main()
