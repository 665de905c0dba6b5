"""include/ingot.h, from programs of our own."""

import os
import re

import pytest

from harness import INGOT, ROOT, ingot
from onnx_models import cache_model
from tiny_models import CFLAGS, INT8_CASE, INT8_MODEL, STRICT, call, contents, subtract_model

CLIENT = ROOT / "tests/programs/library_client.c"


def build(compiler, source, program):
    libraries = call("pkg-config", "--libs", "libprotobuf-c", "jansson", "libxxhash").split()
    libraries = [INGOT.with_name("libingot.a"), *libraries, "-lm", "-pthread"]
    flags = (*STRICT, "-pedantic", *CFLAGS, "-I", ROOT / "include")
    call(*compiler.split(), *flags, source, "-x", "none", *libraries, "-o", program)
    return program


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    """An environment whose locale writes decimal commas."""
    folder = tmp_path_factory.mktemp("locales")
    call("localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / "de_DE")
    return os.environ | {"LOCPATH": str(folder), "LC_ALL": "de_DE"}


@pytest.mark.parametrize("compiler", ["gcc -std=c99", "g++ -std=c++11 -x c++"])
def test_a_client_gets_what_the_command_does_in_any_locale(compiler, german, tmp_path):
    client = build(compiler, CLIENT, tmp_path / "client")
    model = subtract_model(tmp_path / "m.onnx", ("batch", 3))
    cache = cache_model(tmp_path)
    text = call(client, model, INT8_CASE, tmp_path / "library", cache, env=german)
    assert text == f"{ingot('--version').stdout.strip()}, where a half is 0,5\n"
    ingot("compile", INT8_MODEL, "--target", "c", "-o", tmp_path / "command")
    assert contents(tmp_path / "library") == contents(tmp_path / "command")


def test_the_client_calls_every_function():
    functions = re.findall(r"\bingot_\w+\(", (ROOT / "include/ingot.h").read_text())
    assert [function for function in functions if function not in CLIENT.read_text()] == []


def test_the_manuals_example_works(tmp_path):
    source = tmp_path / "example.c"
    source.write_text(re.search(r"```c\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)[1])
    assert '"name": "model"' in call(build("cc", source, tmp_path / "a"), INT8_MODEL, cwd=tmp_path)
    assert (tmp_path / "out/model.c").exists()
