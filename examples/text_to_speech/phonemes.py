"""Prints the input of speak.c: a Piper voice's settings, then a line of ids for each sentence."""

import argparse
import json
import re
import subprocess
import sys
import unicodedata
from pathlib import Path

START, END, BLANK = "^", "$", "_"


def pronounce(clause: str, language: str) -> str:
    """espeak-ng drops the punctuation, from which the voice takes its pauses and its tune."""
    command = ["espeak-ng", "-q", "--ipa", "-b", "1", "-v", language, "--stdin"]
    spoken = subprocess.check_output(command, input=clause, encoding="utf-8")
    words = re.sub(r"\(.*?\)", "", spoken).split()  # it marks a change of language as (en)
    return " ".join(words) + (clause[-1] if clause[-1] in ".!?,;:" else "")


def to_ids(phonemes: str, table: dict[str, list[int]]) -> list[int]:
    symbols = START + unicodedata.normalize("NFD", phonemes)
    for unknown in sorted(set(symbols) - set(table)):
        print(f"The voice has no phoneme {unknown!r}, so it is left out.", file=sys.stderr)
    ids = [id_ for symbol in symbols if symbol in table for id_ in table[symbol] + table[BLANK]]
    return ids + table[END]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voice", type=Path, help="the voice's JSON file")
    parser.add_argument("text")
    options = parser.parse_args()
    if not options.text.strip():
        parser.error("the text is empty")

    voice = json.loads(options.voice.read_bytes())
    scales = (voice["inference"][name] for name in ("noise_scale", "length_scale", "noise_w"))
    print(voice["audio"]["sample_rate"], *scales)
    for sentence in re.split(r"(?<=[.!?]) ", " ".join(options.text.split())):
        clauses = re.split(r"(?<=[,;:]) ", sentence)
        phonemes = " ".join(pronounce(clause, voice["espeak"]["voice"]) for clause in clauses)
        ids = to_ids(phonemes, voice["phoneme_id_map"])
        print(len(ids), *ids)


if __name__ == "__main__":
    main()
