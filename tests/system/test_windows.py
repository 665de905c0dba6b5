"""The compiler built for Windows, under Wine."""

import contextlib
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import time

import numpy as np
import onnx
import pytest

from cross import cross_build
from harness import DIGITS, INGOT, ROOT, case_model, ingot, shared_path
from onnx_models import cache_model, parse, saved
from tiny_models import (
    FLOAT_INPUT,
    FLOAT_MODEL,
    INT8_CASE,
    INT8_MODEL,
    STRICT,
    call,
    contents,
    dense_model,
    random_floats,
    subtract_model,
)

pytestmark = pytest.mark.slow

WINE, MINGW = ROOT / "scripts/wine", "x86_64-w64-mingw32-gcc"
AWKWARD = "模型 é & (1)"


def on_drive(path):
    """As a user of Windows spells it. Wine's Z: is the root."""
    return "Z:" + str(path).replace("/", "\\")


class Windows:
    def __init__(self, build, folder):
        self.build, self.program = build, build / "ingot.exe"
        self.tools = folder / f"tools {AWKWARD}"
        self.tools.mkdir()
        call(MINGW, *STRICT, ROOT / "tests/system/relayed_gcc.c", "-o", self.tools / "gcc.exe")
        ours = ("CC", "CFLAGS", "INGOT_CACHE", "XDG_CACHE_HOME", "NO_COLOR")
        self.env = {name: value for name, value in os.environ.items() if name not in ours}
        self.prefix = folder / "wine"
        self.env |= {"WINEPREFIX": str(self.prefix), "WINEPATH": on_drive(self.tools)}

    def start(self, *words, env=None, program=None, **keywords):
        words = [WINE, program or self.program, *map(str, words)]
        keywords = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | keywords
        return subprocess.Popen(words, env=self.env | (env or {}), **keywords)

    def __call__(self, *words, status=0, **keywords):
        """What it prints, with its line ends as they are: the output, or else the complaint."""
        process = self.start(*words, **keywords)
        output, complaint = process.communicate(timeout=600)
        assert process.returncode == status, output.decode() + complaint.decode()
        return (complaint if status else output).decode()


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    system = Windows(cross_build("windows", "checks"), tmp_path_factory.mktemp("windows"))
    # Wine's own programs then start once, and hold no test's pipes open.
    system.prefix.mkdir()
    quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(["wineserver", "-p"], env=system.env, check=True, **quietly)
    system.start("--version", **quietly).wait()
    yield system
    call("wineserver", "-k", env=system.env)


def test_the_unit_tests_pass(windows):
    assert "100% tests passed" in call(
        "ctest", "--test-dir", windows.build, "--output-on-failure", env=windows.env
    )


def tree(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def check_same_as_linux(windows, folder, *words):
    for name in ("linux", "windows"):
        (folder / name).mkdir()
    want = ingot(*words, cwd=folder / "linux").stdout
    assert windows(*words, cwd=folder / "windows") == want
    got, want = tree(folder / "windows"), tree(folder / "linux")
    assert got.keys() == want.keys()
    assert [name for name in want if got[name] != want[name]] == []


CALIBRATION = DIGITS / "calibration.npy"


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (FLOAT_MODEL, "--target c"),
        (FLOAT_MODEL, "--target x86-avx512 --threads 2"),
        (FLOAT_MODEL, "--target x86-avx2 --train all"),
        (FLOAT_MODEL, f"--target cortex-m4 --quantize {CALIBRATION}"),
        (FLOAT_MODEL, "--target calyx"),
        (FLOAT_MODEL, "--target script"),
        (INT8_MODEL, "--target cortex-m55 --package arduino"),
        (INT8_MODEL, "--target rtl"),
        ("tflite/mobilenet_v2", "--target x86-avx2"),
        ("tflite/person_detect", "--target arm-neon"),
        ("tflite/vww_f32", "--target cuda-sm80"),
        ("firmware/mobilenet_v3", "--target cortex-m0"),
        ("onnx/torch_vit", "--target wasm"),
        ("signal/stft_mel", "--target x86-avx2"),
        ("signal/stft_onnx", "--target c"),
        ("formats/sklearn_random_forest_classifier", "--target c --shape X=1x5"),
        ("relay/v004-conv2d", "--target calyx"),
    ],
    ids=lambda value: getattr(value, "name", " ".join(str(value).split()[:3])),
)
def test_code_has_the_same_bytes_as_on_linux(windows, model, options, tmp_path):
    path = case_model(shared_path(f"cases/{model}")) if isinstance(model, str) else model
    check_same_as_linux(windows, tmp_path, "compile", path, "-o", "code", *options.split())


@pytest.mark.parametrize(
    "words", ["inspect --target cortex-m4 --html page.html", "inspect --json", "dump"]
)
def test_it_prints_what_linux_prints(windows, words, tmp_path):
    check_same_as_linux(windows, tmp_path, *words.split(), FLOAT_MODEL)


def test_paths_may_have_drives_backslashes_spaces_and_any_letters(windows, tmp_path):
    folder = tmp_path / AWKWARD
    folder.mkdir()
    model = dense_model(
        folder / "größe.onnx", random_floats(40, 40), save_as_external_data=True, location="重み"
    )
    words = ("-o", on_drive(folder / "a/b") + "\\", "--depfile", on_drive(folder / "net.d"))
    for target in ("c", "cortex-m4"):
        windows("compile", on_drive(model), "--target", target, *words)
    ingot("compile", model, "--target", "cortex-m4", "-o", tmp_path / "linux")
    assert contents(folder / "a/b") == contents(tmp_path / "linux")
    assert f"  Z:{folder}/重み".replace(" ", "\\ ")[4:] in (folder / "net.d").read_text()
    assert f"{AWKWARD}\\ö.onnx: error" in windows("inspect", f"{AWKWARD}\\ö.onnx", status=3)


@pytest.mark.parametrize("location", ["..\\data", "Z:data", "\\data"])
def test_data_outside_the_models_folder_is_refused(windows, location, tmp_path):
    path = dense_model(tmp_path / "m.onnx", random_floats(40, 40), save_as_external_data=True)
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location
    path.write_bytes(model.SerializeToString())
    assert "lies outside the model's folder" in windows("inspect", path, status=3)


def test_weights_beyond_4_gib_of_a_file_are_read(windows, tmp_path):
    weights = random_floats(40, 40)
    path = dense_model(tmp_path / "m.onnx", weights, save_as_external_data=True, location="data")
    ingot("compile", path, "--target", "c", "-o", tmp_path / "near")
    model, offset = onnx.load(path, load_external_data=False), 5 << 30
    [field] = (each for each in model.graph.initializer[0].external_data if each.key == "offset")
    field.value = str(offset)
    path.write_bytes(model.SerializeToString())
    with (tmp_path / "data").open("wb") as sparse:
        sparse.write(b"\1")
        sparse.seek(offset)
        sparse.write(weights.tobytes())
    windows("compile", path, "--target", "c", "-o", tmp_path / "far")
    assert contents(tmp_path / "far") == contents(tmp_path / "near")


def test_a_users_file_is_kept_however_its_name_is_spelled(windows, tmp_path):
    model = shutil.copy(FLOAT_MODEL, tmp_path / "net.onnx")
    (tmp_path / "NET.C").write_text("mine")
    before = contents(tmp_path)
    assert "will not replace it" in windows("compile", model, "-o", tmp_path, status=2)
    words = ("inspect", "net.onnx", "--html", "NET.ONNX", "--force")
    assert "this command reads that file" in windows(*words, cwd=tmp_path, status=2)
    words = ("compile", "net.onnx", "-o", "code", "--depfile", "code\\NET.H")
    assert "two of the command's files" in windows(*words, cwd=tmp_path, status=2)
    assert contents(tmp_path) == before


def test_writers_of_one_folder_take_turns(windows, tmp_path):
    jobs = [(FLOAT_MODEL, "code"), (INT8_MODEL, "CODE")] * 3
    (tmp_path / "code").mkdir()
    started = [windows.start("compile", model, "-o", to, cwd=tmp_path) for model, to in jobs]
    for process in started:
        complaint = process.communicate()[1]
        assert process.returncode == 0, complaint
    for name, model in (("float", FLOAT_MODEL), ("int8", INT8_MODEL)):
        ingot("compile", model, "-o", tmp_path / name)
    assert contents(tmp_path / "code") in [contents(tmp_path / name) for name in ("float", "int8")]


@pytest.mark.parametrize("target", ["native", "c"])
def test_verify_builds_with_the_compiler_on_the_path(windows, target, tmp_path):
    cases = shutil.copytree(DIGITS, tmp_path / AWKWARD)
    assert "2 passed, 0 failed" in windows("verify", on_drive(cases), "--target", target)
    assert list(windows.prefix.glob("drive_c/users/*/AppData/Local/ingot/builds/program-*.exe"))


def test_every_byte_reaches_the_model_and_comes_back(windows, tmp_path):
    model = saved(parse("same (uint8[258] x) => (uint8[258] y) { y = Identity(x) }"), tmp_path)
    values = np.uint8([*range(256), 13, 10])
    np.save(tmp_path / "x.npy", values)
    env = {
        "CC": f'"{on_drive(windows.tools)}\\gcc" -g0',
        "INGOT_CACHE": on_drive(tmp_path / AWKWARD),
    }
    for _ in range(2):
        windows("run", model, "--target", "c", "-i", "x.npy", "-o", ".\\out", cwd=tmp_path, env=env)
    np.testing.assert_array_equal(np.load(tmp_path / "out/output_0.npy"), values)
    assert len(list((tmp_path / AWKWARD / "builds").iterdir())) == 1


def test_profile_has_a_clock(windows):
    report = json.loads(windows("profile", FLOAT_MODEL, "--target", "c", "--json"))
    assert 0 < report["time_us"] < 1e6


def test_a_missing_compiler_is_named_with_its_package(windows, tmp_path):
    (tmp_path / "gcc.bat").write_text("echo a batch file needs a shell")
    words = ("run", FLOAT_MODEL, "-i", FLOAT_INPUT, "-o", tmp_path / "out")
    complaint = windows(*words, env={"WINEPATH": on_drive(tmp_path)}, status=1)
    assert "the C compiler 'gcc' is missing; `pacman -S mingw-w64-ucrt-x86_64-gcc`" in complaint


def test_ctrl_c_stops_the_compiler_and_leaves_nothing(windows, tmp_path):
    (tmp_path / "slow.c").write_text(
        "#include <stdio.h>\n#include <windows.h>\n"
        'int main(void) { fclose(fopen("started", "w")); Sleep(100000); }'
    )
    call(MINGW, "slow.c", "-o", "slow.exe", cwd=tmp_path)
    env = {"CC": on_drive(tmp_path / "slow.exe"), "INGOT_CACHE": on_drive(tmp_path / "cache")}
    process = windows.start("verify", INT8_CASE, env=env)
    while process.poll() is None and not list(tmp_path.glob("cache/builds/*/started")):
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    output, complaint = process.communicate(timeout=50)
    assert (output, complaint) == (b"", b"")
    assert list((tmp_path / "cache/builds").iterdir()) == []


def test_a_console_shows_any_letter(windows):
    screen, terminal = pty.openpty()
    process = windows.start(
        "inspect", "größe.onnx", stdin=terminal, stdout=terminal, stderr=terminal
    )
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # how Linux says that the other end has closed
        while more := os.read(screen, 65536):
            shown += more
    os.close(screen)
    assert process.wait() == 3
    assert "größe.onnx" in shown.decode()


def test_the_stack_is_as_large_as_on_linux(windows):
    headers = call("x86_64-w64-mingw32-objdump", "-p", windows.program)
    assert int(re.search(r"SizeOfStackReserve\s+(\w+)", headers)[1], 16) == 8 << 20


@pytest.fixture(scope="module")
def prefix(windows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    call("cmake", "--install", windows.build, "--prefix", folder)
    return folder


def test_the_dll_exports_the_header_and_needs_only_windows(prefix):
    listing = call("x86_64-w64-mingw32-objdump", "-p", prefix / "bin/libingot.dll")
    declared = re.findall(r"\b(ingot_\w+)\(", (ROOT / "include/ingot.h").read_text())
    assert set(re.findall(r"^\t\[ *\d+\] (\w+)$", listing, re.MULTILINE)) == set(declared)
    needed = {name.lower() for name in re.findall(r"DLL Name: (\w+)", listing)}
    assert needed <= {"kernel32", "advapi32", "shell32", "msvcrt"}


def test_the_man_page_is_made_in_a_cross_build(prefix):
    want = (INGOT.parent / "generated/ingot.1").read_bytes()
    assert (prefix / "share/man/man1/ingot.1").read_bytes() == want


def test_a_program_uses_all_of_the_dll_and_loads_a_model(windows, prefix, tmp_path):
    client = prefix / "bin/client.exe"
    source = ROOT / "tests/programs/library_client.c"
    libraries = (prefix / "lib/libingot.dll.a", "-l:libwinpthread.a")
    call(MINGW, *STRICT, "-I", prefix / "include", source, *libraries, "-o", client)
    subtract = subtract_model(tmp_path / "subtract.onnx", ("batch", 3))
    cache = cache_model(tmp_path)
    windows(subtract, INT8_CASE, tmp_path / "code", cache, program=client)
    ingot("compile", INT8_MODEL, "--target", "c", "-o", tmp_path / "linux")
    assert contents(tmp_path / "code") == contents(tmp_path / "linux")
