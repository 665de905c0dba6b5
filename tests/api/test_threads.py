"""The library as a guest on other programs' threads, and generated code on two threads at once."""

import os
import subprocess

import numpy as np
import pytest

from harness import INGOT, ROOT, assert_matches, case_model, ingot
from onnx_models import saved, single
from tiny_models import CFLAGS, FLOAT_CASE, INT8_CASE, INT8_MODEL, STRICT, call, compiled, contents

PROGRAMS = ROOT / "tests/programs"
TSAN = ("-O1", "-g", "-fsanitize=thread")
# gcc's ThreadSanitizer cannot cope with the address randomisation of newer kernels.
FIXED_ADDRESSES = ("setarch", "--addr-no-randomize")


def build_host(folder, library, *flags):
    libraries = call("pkg-config", "--libs", "libprotobuf-c", "jansson", "libxxhash").split()
    words = ("-I", ROOT / "include", PROGRAMS / "host_program.c", library, *libraries, "-lm")
    call("cc", *STRICT, *flags, *words, "-pthread", "-o", folder / "host")
    return folder / "host"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return build_host(tmp_path_factory.mktemp("host"), INGOT.with_name("libingot.a"), *CFLAGS)


def check_threads(host, stack_kib, folder):
    """Two threads race for each entry of an empty cache, while two more compile."""
    paths = (INT8_MODEL, INT8_MODEL, FLOAT_CASE, FLOAT_CASE, INT8_CASE, INT8_CASE)
    env = os.environ | {"INGOT_CACHE": str(folder / "cache")}
    assert call(*host, stack_kib, *paths, cwd=folder, env=env).split() == ["0"] * len(paths)
    ingot("compile", INT8_MODEL, "--target", "c", "-o", folder / "command")
    assert contents(folder / "0") == contents(folder / "1") == contents(folder / "command")
    assert len(contents(folder / "cache/builds")) == 2


def test_the_program_is_left_as_it_was(host, tmp_path):
    check_threads([host], 1024 if CFLAGS else 128, tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(bool(CFLAGS), reason="it has a sanitizer of its own")
def test_the_library_has_no_races(tmp_path):
    build = tmp_path / "build"
    call("cmake", "-S", ROOT, "-B", build, "-DCMAKE_C_FLAGS=-fsanitize=thread")
    call("cmake", "--build", build, "--target", "ingot_static", "--parallel", 2)
    host = build_host(tmp_path, build / "libingot.a", *TSAN)
    check_threads([*FIXED_ADDRESSES, host], 4096, tmp_path)


@pytest.mark.skipif(bool(CFLAGS), reason="a sanitizer's frames are larger")
def test_a_stack_that_is_too_small_is_no_crash(host, tmp_path):
    links = " ".join(f"v{i + 1} = Concat<axis = 0>(v{i}, v0)" for i in range(600))
    chain = saved(single(f"{links} y = Relu(v600)", {"v0": np.zeros(1, np.float32)}), tmp_path)
    nested = "tanh(" * 190 + "x[0]" + ")" * 190
    script = tmp_path / "nested.py"
    script.write_text(
        '@script\ndef nested(x: Tensor((1,), "float32")):\n'
        f'    y = output_tensor((1,), "float32")\n    y[0] = {nested}\n    return y\n'
    )
    assert call(host, 64, chain, script, cwd=tmp_path).count("1 error: this thread's stack") == 2
    assert call(host, 2048, chain, script, cwd=tmp_path).split() == ["0", "0"]


@pytest.mark.parametrize(("case", "target"), [(FLOAT_CASE, "c"), (INT8_CASE, "native")])
def test_two_threads_run_one_model(case, target, tmp_path):
    report = compiled(case_model(case), tmp_path, "net", "--target", target)
    call("gcc", *TSAN, *report["cflags"], "-c", "net.c", cwd=tmp_path)
    words = ("-I.", PROGRAMS / "two_threads.cpp", "net.o", *report["ldflags"], "-pthread")
    call("g++", *STRICT, *TSAN, *words, "-o", "both", cwd=tmp_path)
    data, want = (np.load(case / f"{side}_0.npy") for side in ("input", "output"))
    done = subprocess.run(
        [*FIXED_ADDRESSES, tmp_path / "both"],
        input=data.tobytes(),
        capture_output=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert_matches(np.frombuffer(done.stdout, want.dtype).reshape(want.shape), want)
