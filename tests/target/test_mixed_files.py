"""Code does not build, or else does not run, with files from another compilation."""

import json
import shutil

import pytest

from cuda_tools import NVCC, build_object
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


PROGRAM = """
#include <stdio.h>
#include "m.h"
int main(void)
{
    static _Alignas(M_ARENA_ALIGN) unsigned char arena[M_ARENA_BYTES];
    int status = m_run(arena, m_input_0(arena), m_output_0(arena));
    printf("%s", m_failure(arena));
    return status == M_STATUS_WRONG_WEIGHTS ? 5 : status;
}
"""


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_stale_weights_of_the_same_length_stop_the_run(tmp_path, compiler):
    def run(status):
        words = ("-O2", *STRICT, "-Iout", "-Wa,-Iout", "main.c", "out/m.c", "-lm")
        call(compiler, *words, cwd=tmp_path)
        return call(tmp_path / "a.out", status=status)

    (tmp_path / "main.c").write_text(PROGRAM)
    length = (compile_dense(tmp_path / "out", 0) / "m.weights").stat().st_size
    assert run(0) == ""
    # What lies between the weights and the checksum is padding.
    other = (compile_dense(tmp_path / "other", 1) / "m.weights").read_bytes()
    (tmp_path / "m.weights").write_bytes(other[: 40 * 30 * 4].ljust(length - 20) + other[-20:])
    assert run(5) == "m.weights is from another compilation"


def test_cuda_code_does_not_load_them(tmp_path):
    options = ("--target", "cuda-sm80")
    length = (compile_dense(tmp_path, 0, *options) / "m.weights").stat().st_size
    other = (compile_dense(tmp_path / "other", 1, *options) / "m.weights").read_bytes()
    (tmp_path / "m.weights").write_bytes(other[:-20].ljust(length)[: length - 20] + other[-20:])
    code = build_object(tmp_path, json.loads((tmp_path / "m.json").read_text()))
    (tmp_path / "main.cu").write_text(
        '#include "m.h"\nint main() { return m_load(0, 0) != cudaErrorInvalidSource; }'
    )
    call(NVCC, f"-L{NVCC.parent.parent / 'lib'}", "-arch=sm_80", "main.cu", code, cwd=tmp_path)
    call(tmp_path / "a.out")
