"""The guides for contributors quote the tree as it is."""

import re

import pytest

from harness import ROOT

GUIDE = ROOT / "CONTRIBUTING.md"


@pytest.mark.parametrize("page", [GUIDE, ROOT / "docs/architecture.md"], ids=lambda page: page.name)
def test_every_path_exists(page):
    paths = re.findall(r"`((?:src|runtime|tests|python|scripts)/[\w/.]+)`", page.read_text())
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_worked_example_is_the_real_code():
    quotes = re.findall(r"`(src/\S+\.c)`[^/]*?```c\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    assert len(quotes) == 5
    for path, quote in quotes:
        for part in quote.split("...\n"):
            assert part in (ROOT / path).read_text(), path
