"""Chats with a language model that Ingot has compiled. Each line of input is a question."""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from template import Template, read_template, read_tokenizer

import ingot

PIECE = 128  # the most tokens in one run; the arena grows with it
LEAST_SHARE = 0.05  # a token that is less likely than this, beside the likeliest, is never drawn

Logits = NDArray[np.float32]


def exported(model: str) -> Path:
    """A folder as it is. A model on the hub is exported into models/, once."""
    if Path(model, "model.onnx").exists():
        return Path(model)
    folder = Path("models", model.replace("/", "--"))
    if not folder.exists():
        if not shutil.which("optimum-cli"):
            sys.exit(f"chat: {model} has no model.onnx, and optimum-cli is not there to export it")
        unfinished = folder.with_name(f"{folder.name}.part")
        command = ["optimum-cli", "export", "onnx", f"--model={model}", str(unfinished)]
        command += ["--task", "text-generation-with-past"]
        if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
            sys.exit(f"chat: Optimum could not export {model}")
        unfinished.rename(folder)
    return folder


class Conversation:
    """The tokens so far. The model's cache holds the first `model.state_length` of them."""

    def __init__(self, model: ingot.Model, template: Template, capacity: int) -> None:
        self.model, self.template, self.capacity = model, template, capacity
        self.tokens = list(template.opening)
        self.turns: list[int] = []  # where each question starts

    def has_room(self, turn_length: int) -> bool:
        """Whether a turn this long can go on, if all others are forgotten."""
        return len(self.template.opening) + turn_length < self.capacity

    def ask(self, question: list[int]) -> None:
        self.tokens += self.template.between if self.turns else []
        self.turns.append(len(self.tokens))
        self.tokens += question + self.template.closing

    def answer(self, choose: Callable[[Logits], int], most: int) -> Iterator[int]:
        for _ in range(most):
            if not self.has_room(len(self.tokens) - self.turns[-1]):
                print("\nchat: the answer fills the cache", end="", file=sys.stderr)
                return
            token = choose(self.next_logits())
            if token in self.template.ends:
                return
            self.tokens.append(token)
            yield token

    def next_logits(self) -> Logits:
        if len(self.tokens) > self.capacity:
            self.forget()
        for start in range(self.model.state_length, len(self.tokens), PIECE):
            end = min(start + PIECE, len(self.tokens))
            inputs = {
                "input_ids": np.array([self.tokens[start:end]]),
                "attention_mask": np.ones((1, end), np.int64),
                "position_ids": np.arange(start, end)[None],
            }
            logits: Logits = self.model(*(inputs[port.name] for port in self.model.inputs))
        return logits.ravel()

    def forget(self) -> None:
        """Drops the oldest turns. The rest is read again, so half the cache is freed at once."""
        while len(self.turns) > 1 and len(self.tokens) > self.capacity // 2:
            first, second = self.turns[:2]
            del self.tokens[first:second]
            self.turns = [start - (second - first) for start in self.turns[1:]]
        self.model.truncate(len(self.template.opening))


def chooser(temperature: float, seed: int | None) -> Callable[[Logits], int]:
    random = np.random.default_rng(seed)

    def draw(logits: Logits) -> int:
        shares = np.exp((logits - logits.max()).astype(np.float64) / temperature)
        shares[shares < LEAST_SHARE] = 0
        return int(random.choice(len(shares), p=shares / shares.sum()))

    return draw if temperature > 0 else lambda logits: int(logits.argmax())


def questions() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            print("> ", end="", flush=True)
        if not (line := sys.stdin.buffer.readline()):
            return
        try:
            yield line.decode("utf-8-sig").strip()
        except UnicodeDecodeError:
            print("chat: the line is not UTF-8", file=sys.stderr)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="or a folder")
    add(
        "--compress", choices=["f16", "bf16", "int8", "int4"], help="store the weights in this form"
    )
    add("--activations", choices=["float32", "int8"], help="int8 is faster with int8 or int4")
    add("--threads", type=int, default=1)
    add("--cache", type=int, default=2048, help="the tokens that the model can look back on")
    add("--system", help="a system prompt, in place of the template's own")
    add("--temperature", type=float, default=0, help="0, the default, takes the likeliest token")
    add("--seed", type=int)
    add("--most-tokens", type=int, default=512, help="in one answer")
    return parser.parse_args()


def compiled(folder: Path, options: argparse.Namespace) -> ingot.Model:
    return ingot.compile(
        folder / "model.onnx",
        state={"past_key_values.*": "present.*"},
        last="logits",
        dim={
            "batch_size": 1,
            "sequence_length": (1, PIECE),
            "past_sequence_length": (0, options.cache),
        },
        compress=options.compress,
        activations=options.activations,
        threads=options.threads,
    )


def main() -> None:
    options = parse_options()
    folder = exported(options.model)
    tokenizer = read_tokenizer(folder)
    template = read_template(folder, tokenizer, options.system)
    conversation = Conversation(compiled(folder, options), template, options.cache)
    choose = chooser(options.temperature, options.seed)
    for text in filter(None, questions()):
        # Text that spells a special token stays text.
        question = tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids
        if not conversation.has_room(len(question) + len(template.closing)):
            print("chat: the question is too long for the cache", file=sys.stderr)
            continue
        conversation.ask(list(question))
        # It holds back a character whose bytes have not all come yet.
        stream = tokenizer.decode_stream(skip_special_tokens=True)
        for token in conversation.answer(choose, options.most_tokens):
            print(stream.step(token) or "", end="", flush=True)
        print(flush=True)


if __name__ == "__main__":
    try:
        main()
    except ingot.Error as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
