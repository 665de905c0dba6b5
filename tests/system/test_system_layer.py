"""Quick checks that keep the compiler portable. The builds for other systems are slow tests."""

import re

from harness import ROOT
from tiny_models import STRICT, call

# ISO C's, those that MinGW and macOS have too, and our libraries'.
EVERYWHERE = """assert ctype errno float inttypes limits math setjmp stdalign stdarg stdbool stddef
    stdint stdio stdlib string time   cpuid getopt strings sanitizer/asan_interface
    jansson xxhash protobuf-c/protobuf-c onnx.pb-c tensorflow.pb-c"""
PITFALLS = {
    r"\b(_WIN32|__APPLE__|__linux__)\b": "ask src/system",
    r"\bgetenv\(": "use environment_value, which gives UTF-8 on Windows",
    r"\bfopen\(": "use host/file.h or host/save.h, which take UTF-8 on Windows",
    r"(?<!long )\blong (?!long)\w+ =|\b(strtol|atol|labs)\(": "long has 32 bits on Windows",
    r"\b(stpcpy|strndup|memmem|getline|strsep)\(": "MinGW lacks it",
    r"\bJSON_INTEGER_FORMAT\b": "write %lld, as on Windows this is for another printf",
}
# It reads only NO_COLOR and TERM, and the other takes at most eight hexadecimal digits.
EXCUSED = {"cli/style.c": "getenv(", "import/script/lexer.c": "long code ="}


def portable_sources():
    for path in sorted((ROOT / "src").rglob("*.[ch]")):
        name = path.relative_to(ROOT / "src").as_posix()
        if not name.startswith("system/"):
            yield name, path.read_text()


def test_only_the_layer_includes_a_systems_own_headers():
    for name, text in portable_sources():
        for header in re.findall(r"^#\s*include <(.+)\.h>", text, re.MULTILINE):
            assert header in EVERYWHERE.split(), f"{name}: {header}.h belongs in src/system"


def test_nothing_outside_the_layer_differs_between_systems():
    for name, text in portable_sources():
        code = re.sub(r"""/\*.*?\*/|"(\\.|[^"\\])*"|'(\\.|[^'\\])*'""", "", text, flags=re.DOTALL)
        for pattern, remedy in PITFALLS.items():
            for found in re.finditer(pattern, code):
                assert found[0] == EXCUSED.get(name), f"{name}: {found[0]}: {remedy}"


def test_the_layer_for_windows_compiles_and_lacks_no_function(tmp_path):
    def functions(compiler, folder, *flags):
        sources = sorted((ROOT / "src/system" / folder).glob("*.c"))
        flags = (*STRICT, "-std=c11", *flags)
        call(compiler, *flags, "-I", ROOT / "src", "-r", *sources, "-o", tmp_path / folder)
        listing = call("nm", "-g", "--defined-only", *tmp_path.glob(f"{folder}*"))
        return set(re.findall(r" (system_\w+)", listing))

    windows = functions("x86_64-w64-mingw32-gcc", "windows", "-DWIN32_LEAN_AND_MEAN")
    assert "system_start" in windows
    assert windows == functions("cc", "posix", "-D_GNU_SOURCE")
