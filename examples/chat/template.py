"""Finds the tokens that a model's chat template puts around each turn. Prints them for chat.c."""

import argparse
import json
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import CompiledTokenizer, Tokenizer

# Stands for a message while the template is filled in. It is in Unicode's private use area.
MARK = "\ue000"


@dataclass
class Template:
    opening: list[int]  # before the first question; it has the system prompt
    closing: list[int]  # between a question and its answer
    between: list[int]  # between an answer and the next question
    ends: list[int]  # any one of these ends an answer


def read_tokenizer(folder: Path) -> CompiledTokenizer:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile()


def text_around(folder: Path, system: str | None, *roles: str) -> list[str]:
    """What comes before, between and after messages of these roles."""
    source = folder / "chat_template.jinja"
    if not source.exists():
        sys.exit(f"{source} is missing: this is no model for chat")
    # A template comes with the model, so it may not reach into this program.
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    settings = json.loads((folder / "tokenizer_config.json").read_bytes())
    messages = [{"role": "system", "content": system}] if system else []
    text = environment.from_string(source.read_text(encoding="utf-8")).render(
        {name: token for name, token in settings.items() if name.endswith("_token") and token},
        messages=messages + [{"role": role, "content": MARK} for role in roles],
        add_generation_prompt=True,
        strftime_now=time.strftime,
        raise_exception=sys.exit,
    )
    return text.rsplit(MARK, len(roles))


def read_template(folder: Path, tokenizer: CompiledTokenizer, system: str | None) -> Template:
    opening, closing = text_around(folder, system, "user")
    between = text_around(folder, system, "user", "assistant", "user")[2]
    ends = json.loads((folder / "generation_config.json").read_bytes())["eos_token_id"]

    def tokens(text: str) -> list[int]:
        return list(tokenizer.encode(text, add_special_tokens=False).ids)

    ends = ends if isinstance(ends, list) else [ends]
    return Template(tokens(opening), tokens(closing), tokens(between), ends)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the folder that Optimum exported")
    parser.add_argument("--system", help="a system prompt, in place of the template's own")
    options = parser.parse_args()
    template = read_template(options.model, read_tokenizer(options.model), options.system)
    for name, tokens in asdict(template).items():
        print(f"static const int64_t template_{name}[] = {{{', '.join(map(str, tokens))}}};")


if __name__ == "__main__":
    main()
