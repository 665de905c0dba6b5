"""Code does not build, or else does not run, with files from another compilation."""

import shutil

import pytest

from harness import ingot
from tiny_models import STRICT, call, dense_model, random_floats

COMPILERS = ["gcc", "clang", "clang -fno-integrated-as", "g++ -x c++", "arm-none-eabi-gcc"]


def compile_dense(folder, seed, *options, columns=30):
    folder.mkdir(exist_ok=True)
    model = dense_model(folder / "m.onnx", random_floats(40, columns, seed=seed))
    ingot("compile", model, "--target", "c", "--weights", "file", "-o", folder, *options)
    return folder


def build(compiler, folder, status, env=None):
    words = (*compiler.split(), *STRICT, "-c", "out/m.c", "-Wa,-Iout")
    return call(*words, cwd=folder, status=status, env=env)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_stale_weights_in_the_working_folder_stop_the_build(tmp_path, compiler):
    compile_dense(tmp_path / "out", 0)
    build(compiler, tmp_path, 0)
    ours = (tmp_path / "out/m.weights").read_bytes()
    others = (compile_dense(tmp_path / "other", 1) / "m.weights").read_bytes()
    for stale in (others, ours + b"\0", ours[:-1], ours[: 40 * 30 * 4], b""):
        (tmp_path / "m.weights").write_bytes(stale)
        message = build(compiler, tmp_path, 1)
        assert "from another compilation" in message or ".org" in message


def test_new_weights_make_a_new_source_for_make_and_ccache(tmp_path):
    sources = [(compile_dense(tmp_path, seed) / "m.c").read_bytes() for seed in range(2)]
    assert sources[0] != sources[1]


def test_a_header_from_another_compilation_stops_the_build(tmp_path):
    compile_dense(tmp_path / "out", 0)
    shutil.copy(compile_dense(tmp_path / "other", 0, columns=20) / "m.h", tmp_path / "out")
    assert "m.h is from another compilation" in build("gcc", tmp_path, 1)
