"""Prints the C header that tells transcribe.c what a multilingual Whisper's tokens mean."""

import argparse
import json
from pathlib import Path

# The vocabulary spells a byte that is not printable as a character from 256 on.
PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
OTHERS = [byte for byte in range(256) if byte not in PRINTABLE]
BYTE_OF = {chr(byte): byte for byte in PRINTABLE} | {chr(256 + i): b for i, b in enumerate(OTHERS)}


def literal(token: str) -> str:
    return '"' + "".join(f"\\{BYTE_OF[character]:03o}" for character in token) + '"'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the folder that Optimum exported")
    model = parser.parse_args().model
    settings = json.loads((model / "generation_config.json").read_bytes())
    tokens = {id_: text for text, id_ in json.loads((model / "vocab.json").read_bytes()).items()}

    special = {
        "END": settings["eos_token_id"],
        "START": settings["decoder_start_token_id"],
        "FIRST_LANGUAGE": min(settings["lang_to_id"].values()),
        "LAST_LANGUAGE": max(settings["lang_to_id"].values()),
        "TRANSCRIBE": settings["task_to_id"]["transcribe"],
        "NO_TIMESTAMPS": settings["no_timestamps_token_id"],
    }
    for name, id_ in special.items():
        print(f"#define TOKEN_{name} {id_}")
    for name in ("suppress_tokens", "begin_suppress_tokens"):
        print(f"static const int {name}[] = {{{', '.join(map(str, settings[name]))}}};")
    print("static const char *const token_text[] = {")
    for id_ in range(special["END"]):
        print(f"    {literal(tokens[id_])},")
    print("};")


if __name__ == "__main__":
    main()
