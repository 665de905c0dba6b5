"""The compiler is built and linked for macOS. Nothing here can run it."""

import re
import struct

import pytest

from cross import cross_build
from harness import ROOT
from tiny_models import call

pytestmark = pytest.mark.slow

PROCESSORS = {"macos-arm64": 0x0100000C, "macos-x86_64": 0x01000007}
EXECUTABLE, LIBRARY = 2, 6
SYMBOL_TABLE, LOAD_LIBRARY, OWN_NAME = 0x2, 0xC, 0xD
DEFINED_AND_PUBLIC = 0xF


def text_at(data, offset):
    return data[offset : data.index(b"\0", offset)].decode()


def commands(data, wanted):
    """Where each load command of this kind starts, in a Mach-O file."""
    at = 32
    for _ in range(struct.unpack_from("<I", data, 16)[0]):
        kind, size = struct.unpack_from("<II", data, at)
        if kind == wanted:
            yield at
        at += size


def library_names(data, kind):
    return [
        text_at(data, at + struct.unpack_from("<I", data, at + 8)[0]) for at in commands(data, kind)
    ]


def exports(data):
    [at] = commands(data, SYMBOL_TABLE)
    start, count, texts = struct.unpack_from("<3I", data, at + 8)
    symbols = struct.iter_unpack("<IB11x", data[start : start + 16 * count])
    return {text_at(data, texts + name) for name, kind in symbols if kind == DEFINED_AND_PUBLIC}


@pytest.mark.parametrize("system", PROCESSORS)
def test_the_command_and_the_library_link_and_install(system, tmp_path):
    call("cmake", "--install", cross_build(system), "--prefix", tmp_path)
    command = (tmp_path / "bin/ingot").read_bytes()
    library = (tmp_path / "lib/libingot.0.dylib").read_bytes()
    for data, kind in ((command, EXECUTABLE), (library, LIBRARY)):
        magic, processor, _, file_kind = struct.unpack_from("<4I", data)
        assert (magic, processor, file_kind) == (0xFEEDFACF, PROCESSORS[system], kind)
        assert library_names(data, LOAD_LIBRARY) == ["/usr/lib/libSystem.B.dylib"]
    assert library_names(library, OWN_NAME) == ["@rpath/libingot.0.dylib"]
    declared = re.findall(r"\b(ingot_\w+)\(", (ROOT / "include/ingot.h").read_text())
    linkers_own = {"__mh_dylib_header", "___dso_handle"}
    assert exports(library) - linkers_own == {f"_{name}" for name in declared}
    assert (tmp_path / "share/man/man1/ingot.1").read_text().count("ingot compile")
