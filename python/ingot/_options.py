"""The library's table of options, which decides what each keyword takes."""

from itertools import count, takewhile

from ._native import Option, ValueKind, library

OPTIONS: dict[str, Option] = {
    row.contents.name.decode(): row.contents
    for row in takewhile(bool, map(library.ingot_option, count()))
}


def has_kind(name: str, kind: ValueKind) -> bool:
    """False for an unknown option, which the library then refuses with a suggestion."""
    return name in OPTIONS and OPTIONS[name].kind == kind


def choices(name: str) -> list[str]:
    words = OPTIONS[name].choices
    return [word.decode() for word in takewhile(bool, words)] if words else []
