"""ingot_add_model and --depfile, in projects that know only an installed Ingot."""

import os
import re
import shutil
import sys

import numpy as np
import pytest
from onnx import helper

from cmake_projects import (
    FOR_THE_BOARD,
    TESTING_MAIN,
    TOOLCHAIN,
    build,
    configure,
    emulate,
    printed,
    write_project,
)
from harness import DIGITS, INGOT, ROOT, assert_matches, ingot, refusal
from relay_models import params_bytes
from tflite_builder import Oracle
from tiny_models import (
    FLOAT_MODEL,
    INT8_MODEL,
    call,
    contents,
    dense_model,
    random_floats,
    save_model,
    saved,
    subtract_model,
)

ONES = np.ones((1, 4), np.float32)
COMPILING = "Compiling the model net"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "a prefix"
    call("cmake", "--install", INGOT.parent, "--prefix", folder)
    return folder


def add_model(folder, prefix, arguments, *options, more="", status=0, **keywords):
    lines = f"find_package(Ingot REQUIRED)\ningot_add_model(net {arguments})\n{more}\n"
    write_project(folder, lines + "target_link_libraries(program PRIVATE net)", **keywords)
    return configure(folder, f"-DCMAKE_PREFIX_PATH={prefix}", *options, status=status)


def external_model(folder, weights):
    """Leaves the model's own file alone if it is there, so that only its data changes."""
    (folder / "new").mkdir()
    options = {"save_as_external_data": True, "location": "the weights.bin", "size_threshold": 0}
    dense_model(folder / "new/my model.onnx", weights, **options)
    for path in (folder / "new").iterdir():
        if path.suffix == ".bin" or not (folder / path.name).exists():
            path.rename(folder / path.name)
    shutil.rmtree(folder / "new")


def test_the_keras_example_runs_in_qemu(prefix, tmp_path):
    project = tmp_path / "examples/keras_firmware"
    for name in ("keras_firmware", "firmware", "digits"):
        shutil.copytree(ROOT / "examples" / name, project.with_name(name))
    environment = {**os.environ, "CMAKE_PREFIX_PATH": str(prefix)}
    environment |= {"VIRTUAL_ENV": sys.prefix, "CFLAGS": ""}  # a board has no sanitizer
    for command in re.findall(r"^cmake .*", (project / "README.md").read_text(), re.MULTILINE):
        text = call(*command.split(), cwd=project, env=environment)

    results = re.findall(r"label (\d), guess (\d), scores (.*)", text)
    oracle = Oracle(project / "build/digits.tflite")
    scale, zero = oracle.inputs[0]["quantization"]
    pictures, labels = np.load(DIGITS / "test_x.npy")[:40], np.load(DIGITS / "test_y.npy")[:40]
    stored = (np.floor(pictures / np.float32(scale) + np.float32(0.5)) + zero).astype(np.int8)
    for (label, guess, scores), picture, truth in zip(results, stored, labels, strict=True):
        (want,) = oracle([picture[None]])[0]
        assert [byte - 128 for byte in bytes.fromhex(scores)] == want.tolist()
        assert (int(label), int(guess)) == (truth, want.argmax())
    assert sum(label == guess for label, guess, _ in results) >= 35


@pytest.mark.parametrize(
    "generator", ["Unix Makefiles", pytest.param("Ninja", marks=pytest.mark.slow)]
)
def test_a_model_is_compiled_again_exactly_when_it_must_be(generator, prefix, tmp_path):
    folder = tmp_path / "my project, 2"
    folder.mkdir()

    def assert_rebuilds(weights):
        assert COMPILING in build(folder)
        assert_matches(printed(folder), ONES @ weights)
        assert not re.search("Compiling|Building|Linking", build(folder))

    weights = random_floats(4, 3)
    external_model(folder, weights)
    arguments = 'MODEL "my model.onnx" TARGET c OPTIONS --weights'
    add_model(folder, prefix, f"{arguments} file", "-G", generator)
    assert_rebuilds(weights)
    external_model(folder, 2 * weights)
    assert_rebuilds(2 * weights)
    add_model(folder, prefix, f"{arguments} arrays")
    assert_rebuilds(2 * weights)
    (prefix / "bin/ingot").touch()
    assert_rebuilds(2 * weights)
    # Another shape changes the header, and the data file is no longer needed.
    (folder / "the weights.bin").unlink()
    dense_model(folder / "my model.onnx", random_floats(4, 5))
    assert_rebuilds(random_floats(4, 5))

    (folder / "my model.onnx").write_text("damaged")
    for _ in range(2):
        assert "my model.onnx: error" in build(folder, status=1 if generator == "Ninja" else 2)


def test_files_in_options_count_and_flags_come_from_the_report(prefix, tmp_path):
    """Threads need OpenMP, the native target its own flags, and Sin libm."""
    nodes = [helper.make_node("Sub", ["a", "b"], ["c"]), helper.make_node("Sin", ["c"], ["y"])]
    save_model(tmp_path / "m.onnx", nodes, {"a": (1, 4), "b": (1, 4)}, ["y"])
    options = ("-GNinja", "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON", "-DCMAKE_C_FLAGS=-Ofast")
    arguments = "MODEL m.onnx OPTIONS --const b=b.npy --threads 2 --weights file"
    add_model(tmp_path, prefix, arguments, *options)
    for seed in (1, 2):
        b = np.load(saved(tmp_path / "b.npy", random_floats(1, 4, seed=seed)))
        build(tmp_path)
        assert_matches(printed(tmp_path), np.sin(ONES - b))


@pytest.mark.parametrize(
    ("project_flags", "more"),
    [("-mcpu=cortex-m4 -mfloat-abi=soft", ""), ("", "-mcpu=cortex-m4 -mfloat-abi=hard")],
)
@pytest.mark.slow
def test_firmware_keeps_its_own_calling_convention(project_flags, more, prefix, tmp_path):
    """A project that names a core only for its executable leaves the model the target's flags."""
    flags = "".join(
        f"\ntarget_{step}_options(program PRIVATE {more})" for step in ("compile", "link")
    )
    arguments = f'MODEL "{FLOAT_MODEL}" TARGET cortex-m4 RAM 8K FLASH 64K OPTIONS --self-test'
    options = (TOOLCHAIN, f"-DCMAKE_C_FLAGS={project_flags}")
    add_model(tmp_path, prefix, arguments, *options, more=FOR_THE_BOARD + flags, main=TESTING_MAIN)
    build(tmp_path)
    emulate(tmp_path / "build/program")
    attributes = call("arm-none-eabi-readelf", "-A", tmp_path / "build/libnet.a")
    assert ("Tag_ABI_VFP_args" in attributes) == ("hard" in more)


def test_mistakes_are_named(prefix, tmp_path):
    model = f'MODEL "{INT8_MODEL}"'
    for arguments, message in {
        "TARGET c": "name the model's file after MODEL",
        f"{model} ARENA 2K": "'ARENA' is none of",
        f"{model} TARGET c RAM": "RAM needs a value",
        f"{model} TARGET c OPTIONS --name=other": "OPTIONS cannot hold --name",
        model: "built for another machine, so give its TARGET",
    }.items():
        assert message in add_model(tmp_path, prefix, arguments, TOOLCHAIN, "-GNinja", status=1)
    for arguments, message in {
        "TARGET cortex-m4 RAM 100": "--ram",
        "TARGET cortex-m4 FLASH 100": "--flash",
        "TARGET script": "which the target script does not write",
    }.items():
        add_model(tmp_path, prefix, f"{model} {arguments}")
        assert re.search(f"(error|Error|help).*{message}", build(tmp_path, status=1), re.DOTALL)


def sources(model, folder, *options):
    ingot("compile", model, "-o", folder / "out", "--depfile", folder / "m.d", *options)
    return set((folder / "m.d").read_text().split("\n\n")[0].replace("\\\n", "").split()[1:])


def test_the_dependency_file_names_every_file_that_was_read(tmp_path):
    scheme = tmp_path / "scheme.txt"
    scheme.write_text("logits bias\n")
    checkpoint = next((ROOT / "tests/stored/checkpoints").glob("*float*.checkpoint"))
    calibration = DIGITS / "calibration.npy"
    for option, path in {
        "train": scheme,
        "checkpoint": checkpoint,
        "quantize": calibration,
    }.items():
        assert sources(FLOAT_MODEL, tmp_path, f"--{option}", path) == {str(FLOAT_MODEL), str(path)}


def test_the_dependency_file_names_scripts_and_relay_weights(tmp_path):
    model, weights = tmp_path / "m.relay", tmp_path / "m.params"
    model.write_text("fn (%x: Tensor[(1, 4), float32], %w) { nn.dense(%x, %w) }")
    weights.write_bytes(params_bytes({"w": random_floats(3, 4)}))
    assert sources(model, tmp_path, "--params", weights) == {str(model), str(weights)}
    node = helper.make_node("CDist", ["a", "b"], ["y"], metric="euclidean")
    model = save_model(tmp_path / "m.onnx", [node], {"a": (1, 4), "b": (2, 4)}, ["y"])
    script = ROOT / "examples/custom_operator/cdist.py"
    assert sources(model, tmp_path, "--op", f"CDist={script}") == {str(model), str(script)}


def test_make_reads_the_dependency_file_and_the_code_does_not_change(tmp_path):
    subtract_model(tmp_path / "m.onnx")
    constant = saved(tmp_path / "a $1 #2.npy", random_floats(2, 3))
    words = ("compile", "m.onnx", "--const", f"b={constant.name}", "--target", "c")
    ingot(*words, "-o", "out", "--depfile", "deps/m.d", cwd=tmp_path)
    ingot(*words, "-o", "plain", cwd=tmp_path)
    assert contents(tmp_path / "out") == contents(tmp_path / "plain")
    (tmp_path / "Makefile").write_text("out/m.json:\n\tfalse\n-include deps/m.d\n")
    call("make", "--question", cwd=tmp_path)
    constant.touch()
    call("make", "--question", cwd=tmp_path, status=1)


def test_a_dependency_file_that_cannot_be_written_leaves_nothing(tmp_path):
    assert "Is a directory" in refusal(INT8_MODEL, "--depfile", tmp_path, status=1)
    odd = shutil.copy(INT8_MODEL, tmp_path / "two\nlines.tflite")
    assert "line breaks" in refusal(odd, "--depfile", tmp_path / "m.d", status=2)
