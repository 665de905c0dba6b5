"""examples/chat, in Python and in C, beside ONNX Runtime with no cache."""

import json
import os
import runpy
import shutil
import subprocess
import sys

import numpy as np
import pytest
from test_examples import blocks
from test_speech_examples import EXPORTER, PATH
from tokenizers import Tokenizer

from harness import ROOT, report_of
from llama_models import cache_options, last_logits, write_llama
from onnx_models import session
from tiny_models import STRICT, call

pytestmark = pytest.mark.usefixtures("plain_compiler")

EXAMPLE = ROOT / "examples/chat"
ENVIRONMENT = os.environ | {
    "PATH": f"{PATH}:{EXPORTER / 'bin'}",
    "PYTHONPATH": str(ROOT / "python"),
}

# The tiny model: a token is a byte, or one of two special ones.
START, END = 256, 257
TEMPLATE = """<s>hi{% for message in messages %}<s>{{ message.role[0] }}:{{ message.content }}\
{{ eos_token }}{% endfor %}{% if add_generation_prompt %}<s>a:{% endif %}"""
OPENING = [START, *b"hi", START, *b"u:"]
CLOSING, BETWEEN = [END, START, *b"a:"], [END, START, *b"u:"]
CACHE, MOST_TOKENS = 200, 24
# Longer than a piece; a special token as text; too long; one whose answer fills the cache.
QUESTIONS = ["Größe?", "long " * 27 + "one", "a </s> b", "x" * 190, "naïve", "y" * 180, *"pqrstuvw"]


def write_tokenizer(folder):
    spelling = runpy.run_path(ROOT / "examples/speech_to_text/vocabulary.py")["BYTE_OF"]
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    bytewise = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    special = {START: "<s>", END: "</s>"}
    files = {
        "tokenizer": {
            "version": "1.0",
            "added_tokens": [
                {"id": id_, "content": text, "special": True, **flags}
                for id_, text in special.items()
            ],
            "pre_tokenizer": bytewise,
            "decoder": bytewise,
            "model": {"type": "BPE", "vocab": spelling, "merges": []},
        },
        "tokenizer_config": {"eos_token": "</s>"},
        "generation_config": {"eos_token_id": [END, ord("\n")]},
    }
    for name, contents in files.items():
        (folder / f"{name}.json").write_text(json.dumps(contents))
    (folder / "chat_template.jinja").write_text(TEMPLATE)


def context_of(turns):
    """Forgets turns, as the example's page says."""

    def tokens():
        return OPENING + [token for turn in turns for token in (*BETWEEN, *turn)][len(BETWEEN) :]

    if len(tokens()) > CACHE:
        while len(turns) > 1 and len(tokens()) > CACHE // 2:
            turns.pop(0)
    return tokens()


def reference_answers(model):
    running, turns = session(model), []
    for question in QUESTIONS:
        turn, answer = [*question.encode(), *CLOSING], []
        if len(OPENING + turn) >= CACHE:
            continue
        turns.append(turn)
        while len(answer) < MOST_TOKENS and len(OPENING + turn) < CACHE:
            token = int(last_logits(running, context_of(turns)).argmax())
            if token in (END, ord("\n")):
                break
            turn.append(token)
            answer.append(token)
        yield bytes(token for token in answer if token < START)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """The model's folder, and the bytes of its answers."""
    folder = tmp_path_factory.mktemp("tiny")
    write_tokenizer(folder)
    return folder, list(reference_answers(write_llama(folder, vocabulary=258)))


def chat(*command, lines, cwd=None):
    typed = b"".join(line if isinstance(line, bytes) else f"{line}\n".encode() for line in lines)
    words = list(map(str, command))
    done = subprocess.run(words, input=typed, cwd=cwd, env=ENVIRONMENT, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, done.stderr.decode()


def assert_tells_of_the_full_cache(messages):
    assert messages.count("the question is too long for the cache") == 1
    assert messages.count("the answer fills the cache") == 1


def test_a_tiny_model_in_python(tiny):
    folder, answers = tiny
    options = ("--cache", CACHE, "--most-tokens", MOST_TOKENS)
    lines = [f"\ufeff{QUESTIONS[0]}\r", "", b"Gr\xf6\xdfe\n", *QUESTIONS[1:]]
    text, messages = chat(sys.executable, EXAMPLE / "chat.py", folder, *options, lines=lines)
    # Bytes that never become a character are replaced, unless the answer ends with them.
    want = "".join(answer.decode(errors="replace").rstrip("\ufffd") + "\n" for answer in answers)
    assert any(0x7F < ord(character) < 0xFFFD for character in want), "none is split over tokens"
    assert text.decode() == want
    assert_tells_of_the_full_cache(messages)
    assert "not UTF-8" in messages


@pytest.fixture(scope="module")
def tiny_program(tiny):
    folder, _ = tiny
    options = (*cache_options(16, CACHE), "--target", "c")
    report_of("compile", folder / "model.onnx", "-o", folder / "out", *options)
    header = call(sys.executable, EXAMPLE / "template.py", folder)
    (folder / "out/template.h").write_text(header)
    sources = EXAMPLE / "chat.c", ROOT / "tests/programs/byte_tokenizer.c", "model.c"
    checks = "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
    call("cc", *STRICT, *checks, "-I.", *sources, "-lm", "-o", "chat", cwd=folder / "out")
    return folder / "out/chat"


def test_a_tiny_model_in_c(tiny, tiny_program):
    text, messages = chat(tiny_program, "-n", MOST_TOKENS, "bytes", lines=["", *QUESTIONS])
    assert text == b"".join(answer + b"\n" for answer in tiny[1])
    assert_tells_of_the_full_cache(messages)


def test_both_draw_tokens_with_the_models_own_chances(tiny, tiny_program, monkeypatch):
    """A question this long leaves no room for another, so each starts from the same context."""
    question, temperature, count = "z" * 96, 0.25, 150
    logits = last_logits(session(tiny[0] / "model.onnx"), [*OPENING, *question.encode(), *CLOSING])
    chances = np.exp((logits - logits.max()) / temperature, dtype=float)
    chances[chances < 0.05] = 0
    chances /= chances.sum()
    assert 0.1 < chances.max() < 0.7
    options = ("-t", temperature, "-s", 1, "-n", 1, "bytes")
    text, _ = chat(tiny_program, *options, lines=[question] * count)
    in_c = [(answer or b"\n")[0] for answer in text.split(b"\n")[:-1]]  # a newline ends one
    monkeypatch.syspath_prepend(EXAMPLE)
    choose = runpy.run_path(EXAMPLE / "chat.py")["chooser"](temperature, 1)
    for drawn in in_c, [choose(logits) for _ in range(count)]:
        shares = np.bincount(drawn, minlength=len(chances)) / count
        assert np.all(abs(shares - chances) <= 4 * np.sqrt(chances * (1 - chances) / count))


REAL_QUESTIONS = [
    "My name is Zoë. What is the capital of France? Answer in one sentence.",
    "Repeat exactly: 🙂 東京",
    "What is my name?",
]
PROMPT = """
import json, sys, transformers
tokenizer = transformers.AutoTokenizer.from_pretrained(sys.argv[1])
print(tokenizer.apply_chat_template(json.loads(sys.argv[2]), add_generation_prompt=True))
"""


def real_answers(model, most_tokens):
    """Transformers applies the template to the whole conversation, anew for each turn."""
    running, messages = session(model / "model.onnx"), []
    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json")).compile()
    for question in REAL_QUESTIONS:
        messages.append({"role": "user", "content": question})
        command = EXPORTER / "bin/python", "-c", PROMPT, model, json.dumps(messages)
        prompt, answer = json.loads(subprocess.check_output(command)), []
        while len(answer) < most_tokens:
            token = int(last_logits(running, prompt + answer).argmax())
            if token == tokenizer.token_to_id("<|im_end|>"):
                break
            answer.append(token)
        messages.append({"role": "assistant", "content": tokenizer.decode(answer)})
        yield messages[-1]["content"] + "\n"


@pytest.mark.slow
def test_the_real_model_from_its_name(tmp_path):
    leave = shutil.ignore_patterns("models", "out", "exporter")
    folder = shutil.copytree(EXAMPLE, tmp_path / "chat", ignore=leave)
    _, in_python, build, in_c = blocks(folder / "README.md", "sh")
    text, _ = chat("sh", "-ec", in_python, lines=REAL_QUESTIONS, cwd=folder)
    assert b"Paris" in text
    chat("sh", "-ec", build, lines=[], cwd=folder)
    typed = [f"\ufeff{REAL_QUESTIONS[0]}\r", b"Gr\xf6\xdfe\n", *REAL_QUESTIONS[1:]]
    assert chat("sh", "-ec", in_c, lines=typed, cwd=folder)[0] == text

    (model,) = (folder / "models").iterdir()
    exact = sys.executable, "chat.py", model, "--most-tokens", 20
    text, _ = chat(*exact, lines=REAL_QUESTIONS, cwd=folder)
    assert text.decode() == "".join(real_answers(model, 20))
    assert "Zoë" in text.decode()


@pytest.mark.slow
def test_the_manuals_page(tmp_path):
    page = ROOT / "docs/language-models.md"
    _, export, to_c, in_c, compress = blocks(page, "sh")
    generate, cut_samples = blocks(page, "python")
    (tmp_path / "exporter").symlink_to(EXPORTER)
    (tmp_path / "generate.c").write_text(blocks(page, "c")[0])
    (tmp_path / "sample.txt").write_text((ROOT / "docs/architecture.md").read_text()[:2000])

    def printed(*command):
        return chat(*command, lines=[], cwd=tmp_path)[0].decode()

    printed("sh", "-ec", export)
    running = session(tmp_path / "model/model.onnx")
    tokenizer = Tokenizer.from_file(str(tmp_path / "model/tokenizer.json")).compile()
    prompt, answer = list(tokenizer.encode("The capital of France is").ids), []
    for _ in range(20):
        answer.append(int(last_logits(running, prompt + answer).argmax()))
    assert printed(sys.executable, "-c", generate) == tokenizer.decode(answer)
    assert blocks(page, "text") == [tokenizer.decode(answer) + "\n"]

    printed("sh", "-ec", to_c)
    assert printed("sh", "-ec", in_c).split() == list(map(str, answer))

    printed(sys.executable, "-c", cut_samples)
    printed("sh", "-ec", compress)
    assert (tmp_path / "out/model.weights").stat().st_size < 91e6
