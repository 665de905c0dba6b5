"""--package: each system's folder is built, and its program gives the oracle's answers."""

import json
import re
import shutil

import kconfiglib
import numpy as np
import pytest
import yaml

import riscv_programs
from cmake_projects import (
    BOARD,
    FOR_THE_BOARD,
    TESTING_MAIN,
    TOOLCHAIN,
    build,
    configure,
    emulate,
    printed,
    write_project,
)
from harness import ROOT, assert_matches, case_model, ingot, refusal, shared_path
from onnx_models import oracle
from tflite_builder import Oracle
from tiny_models import (
    FLOAT_MODEL,
    INT8_MODEL,
    call,
    compiled,
    dense_model,
    random_floats,
    subtract_model,
)

BOARDS = ROOT / "tests/support/boards"
SOFT, HARD = "-mcpu=cortex-m4 -mfloat-abi=soft", "-mcpu=cortex-m4 -mfloat-abi=hard"
# Arduino's cores for Arm ship gcc 7. This hides from a newer one the builtin that it lacks.
AS_GCC_7 = "-U__GNUC__ -D__GNUC__=7 -D__builtin_expect_with_probability=undeclared"
slow = pytest.mark.slow


def model_named(name, folder):
    if name == "streaming":
        return case_model(shared_path("cases/tflite/okay_nabu"))
    if name == "varying":
        return subtract_model(folder / "m.onnx", ("n", 3))
    if name == "two inputs":
        return subtract_model(folder / "m.onnx")
    return {"int8": INT8_MODEL, "passed": INT8_MODEL, "float": FLOAT_MODEL}[name]


def bounds(name):
    return ("--dim", "n=1..4") if name == "varying" else ()


def assert_sample_is_right(text, model, report, runs):
    """The samples print their time and their first outputs, for inputs of zeros."""
    zeros = [np.zeros(port["shape"], port["dtype"]) for port in report["inputs"]]
    run = Oracle(model) if model.suffix == ".tflite" else lambda inputs: oracle(model, inputs)
    lines = re.findall(r"\d+ us:(.*)", text)
    assert len(lines) == runs, text
    for line in lines:
        want = run(zeros)[0].ravel()[:16]
        assert_matches(np.array(line.split(), float).astype(want.dtype), want)


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.parametrize("system", ["cmake", "arduino", "zephyr"])
def test_the_report_lists_the_files_and_the_folder_does_not_matter(system, tmp_path):
    options = ("--target", "cortex-m4", "--package", system)
    report = compiled(INT8_MODEL, tmp_path / "a", "net", *options)
    assert report["package"] == system
    assert set(tree(tmp_path / "a")) == {*report["files"], "net.json"}
    copy = shutil.copy(INT8_MODEL, tmp_path)
    for _ in range(2):
        compiled(copy, tmp_path / "b c", "net", *options)
    assert tree(tmp_path / "a") == tree(tmp_path / "b c")


def test_a_cmake_package_is_a_subfolder_or_is_installed(tmp_path):
    weights, package = random_floats(4, 3), tmp_path / "the package"
    options = ("--package", "cmake", "--weights", "file", "--threads", 2)
    compiled(dense_model(tmp_path / "m.onnx", weights), package, "net", *options)
    configure(package, "-GNinja")
    build(package)
    call("cmake", "--install", package / "build", "--prefix", tmp_path / "prefix")
    for name, line in {
        "inside": f'add_subdirectory("{package}" net)',
        "apart": f'find_package(net REQUIRED PATHS "{tmp_path}/prefix")',
    }.items():
        write_project(tmp_path / name, f"{line}\ntarget_link_libraries(program PRIVATE net::net)")
        configure(tmp_path / name, "-GNinja")
        build(tmp_path / name)
        assert_matches(printed(tmp_path / name), np.ones((1, 4), np.float32) @ weights)


@slow
@pytest.mark.parametrize("flags", [SOFT, ""])
def test_a_cmake_package_builds_for_a_board(flags, tmp_path):
    options = ("--package", "cmake", "--target", "cortex-m4", "--self-test")
    compiled(INT8_MODEL, tmp_path / "net", "net", *options)
    lines = f"add_subdirectory(net)\ntarget_link_libraries(program PRIVATE net::net){FOR_THE_BOARD}"
    for step in () if flags else ("compile", "link"):
        lines += f"\ntarget_{step}_options(program PRIVATE {HARD})"
    write_project(tmp_path, lines, TESTING_MAIN)
    configure(tmp_path, "-GNinja", TOOLCHAIN, f"-DCMAKE_C_FLAGS={flags}")
    build(tmp_path)
    emulate(tmp_path / "build/program")


@pytest.mark.parametrize(
    ("name", "target", "flags"),
    [
        ("int8", "cortex-m4", f"-mcpu=cortex-m4 -mfloat-abi=softfp {AS_GCC_7}"),
        pytest.param("int8", "cortex-m0", "-mcpu=cortex-m3 -flto", marks=slow),
        pytest.param("float", "cortex-m4", f"{HARD} -flto -ffast-math", marks=slow),
        pytest.param("float", "cortex-m4", SOFT, marks=slow),
        pytest.param("streaming", "cortex-m4", SOFT, marks=slow),
        pytest.param("two inputs", "c", SOFT, marks=slow),
        pytest.param("varying", "cortex-m4", SOFT, marks=slow),
        pytest.param("passed", "cortex-m4", f"{SOFT} {AS_GCC_7}", marks=slow),
    ],
)
def test_arduino_builds_the_sketch(name, target, flags, tmp_path):
    model, library = model_named(name, tmp_path), tmp_path / "libraries/net"
    options = ("--package", "arduino", "--target", target, "--self-test", *bounds(name))
    options += ("--weights", "runtime") if name == "passed" else ()
    report = compiled(model, library, "net", *options)
    (tmp_path / "build").mkdir()
    call(
        *("arduino-builder", "-fqbn", "qemu:cortex:board", "-tools", "/usr/bin"),
        *("-hardware", "/usr/share/arduino-builder", "-hardware", BOARDS / "arduino"),
        *("-prefs", f"board_folder={BOARD}", "-prefs", f"build.flags={flags}"),
        *("-libraries", library.parent, "-build-path", tmp_path / "build"),
        library / "examples/RunModel/RunModel.ino",
    )
    text = emulate(tmp_path / "build/firmware")
    assert "self-test passed" in text
    assert_sample_is_right(text, model, report, runs=2)


def test_an_arduino_library_has_its_manifests_and_only_sources(tmp_path):
    model = dense_model(tmp_path / "m.onnx", random_floats(400, 400))
    report = compiled(model, tmp_path, "net", "--package", "arduino", "--target", "c")
    assert report["weight_bytes"] > 512 * 1024
    assert set(tree(tmp_path / "src")) == {"net.c", "net.h"}
    lines = (tmp_path / "library.properties").read_text().splitlines()
    properties = dict(line.split("=", 1) for line in lines)
    required = "name version author maintainer sentence paragraph category url architectures"
    assert set(required.split()) <= set(properties)
    manifest = json.loads((tmp_path / "library.json").read_text())
    assert (manifest["name"], manifest["version"]) == (properties["name"], properties["version"])


def test_an_arduino_library_sets_its_own_flags_and_refuses_a_narrow_int(tmp_path):
    model = dense_model(tmp_path / "m.onnx", random_floats(4, 3))
    compiled(model, tmp_path, "net", "--package", "arduino", "--target", "c")
    source = tmp_path / "src/net.c"
    code = call("arm-none-eabi-gcc", *HARD.split(), "-Os", "-S", "-o", "-", source)
    assert "vfma" not in code
    assert re.search("vmla|vmul", code)
    for_avr = ("clang", "--target=avr", "-ffreestanding", "-fsyntax-only")
    assert "needs a 32-bit board" in call(*for_avr, source, status=1)


@pytest.mark.parametrize(
    ("name", "options", "uses_floats"),
    [
        ("float", ("--weights", "file"), True),
        pytest.param("int8", ("--self-test",), False, marks=slow),
        pytest.param("streaming", ("--self-test",), False, marks=slow),
        pytest.param("streaming", ("--self-test", "--weights", "runtime"), False, marks=slow),
        pytest.param("varying", bounds("varying"), True, marks=slow),
    ],
)
def test_the_zephyr_sample_builds_on_a_stand_in(name, options, uses_floats, tmp_path, monkeypatch):
    model, module = model_named(name, tmp_path), tmp_path / "module"
    report = compiled(
        model, module, "net", "--package", "zephyr", "--target", "cortex-m4", *options
    )
    manifest = yaml.safe_load((module / "zephyr/module.yml").read_text())
    assert (module / manifest["build"]["cmake"] / "CMakeLists.txt").exists()
    sample = module / manifest["samples"][0] / "run_model"

    monkeypatch.setenv("MODULE_KCONFIG", str(module / manifest["build"]["kconfig"]))
    kconfig = kconfiglib.Kconfig(str(BOARDS / "zephyr/Kconfig"))
    kconfig.warn_assign_undef = True
    kconfig.load_config(str(sample / "prj.conf"))
    enabled = {name for name, symbol in kconfig.syms.items() if symbol.str_value == "y"}
    assert not kconfig.warnings
    assert ({"FPU", "FPU_SHARING", "REQUIRES_FULL_LIBC"} <= enabled) == uses_floats

    settings = (f"-DZephyr_DIR={BOARDS}/zephyr", f"-DBOARD_FOLDER={BOARD}", "-Wno-dev")
    monkeypatch.delenv("CFLAGS", raising=False)  # a board has no sanitizer
    configure(sample, "-GNinja", TOOLCHAIN, *settings, *(f"-DCONFIG_{name}=y" for name in enabled))
    build(sample)
    text = emulate(sample / "build/firmware")
    assert_sample_is_right(text, model, report, runs=1)
    (test,) = yaml.safe_load((sample / "sample.yaml").read_text())["tests"].values()
    assert re.search(*test["harness_config"]["regex"], text)


@pytest.mark.parametrize(
    ("name", "target", "options"),
    [
        ("int8", "riscv32", ("--weights", "file", "--self-test")),
        pytest.param("float", "c", (), marks=slow),
        pytest.param("streaming", "riscv32", ("--self-test",), marks=slow),
        pytest.param("varying", "riscv32", bounds("varying"), marks=slow),
        pytest.param("int8", "riscv32", ("--self-test", "--weights", "runtime"), marks=slow),
    ],
)
def test_the_esp_idf_example_builds_on_a_stand_in(name, target, options, tmp_path, monkeypatch):
    model, component = model_named(name, tmp_path), tmp_path / "net"
    report = compiled(model, component, "net", "--package", "esp-idf", "--target", target, *options)
    assert set(tree(component)) == {*report["files"], "net.json"}
    assert "idf" in yaml.safe_load((component / "idf_component.yml").read_text())["dependencies"]

    monkeypatch.setenv("IDF_PATH", str(BOARDS / "esp-idf"))
    monkeypatch.setenv("CFLAGS", " ".join((riscv_programs.GCC[1], *riscv_programs.CORE)))
    monkeypatch.setenv("LDFLAGS", " ".join(riscv_programs.PROGRAM))
    example = component / "examples/run_model"
    configure(example, "-GNinja", "-Wno-dev")
    build(example)
    text = riscv_programs.emulate(example / "build/firmware")
    assert ("self-test passed" in text) == ("--self-test" in options)
    assert_sample_is_right(text, model, report, runs=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("arduino --target x86-avx2", "--target cortex-m4"),
        ("zephyr --target arm-neon", "--target cortex-m4"),
        ("zephyr --target c --threads 2", "no OpenMP"),
        ("arduino --target c --weights file", "only sources"),
        ("arduino --target c --name library", "choose another with --name"),
        ("arduino --target c --name " + "n" * 64, "63 characters"),
        ("cmake --target calyx", "cannot take the target calyx"),
        ("cmake --target rtl", "cannot take the target rtl"),
        ("esp-idf --target cortex-m4", "--target riscv32"),
        ("esp-idf --target riscv32-vector", "--target riscv32"),
        ("zepyhr", "zephyr"),
    ],
)
def test_what_a_system_cannot_take_is_refused(options, message):
    assert message in refusal(INT8_MODEL, "--package", *options.split(), status=2)


def test_a_package_never_replaces_the_users_own_build(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("project(mine)\n")
    done = ingot("compile", INT8_MODEL, "--package", "cmake", "-o", tmp_path, status=2)
    assert "a folder of its own" in done.stderr
    assert tree(tmp_path) == {"CMakeLists.txt": b"project(mine)\n"}
