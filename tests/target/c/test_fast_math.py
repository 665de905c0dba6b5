"""Under -ffast-math or any of its parts, generated code is right or refuses to build."""

import subprocess

import numpy as np
import pytest

from cuda_tools import CUTLASS, NVCC
from harness import HOST_TARGETS, assert_all_match, check_case, run_model
from onnx_models import oracle, parse, saved
from tflite_builder import Model, check_model
from tflite_samples import pools, residual_block
from tiny_models import INT8_CASE, compiled

slow = pytest.mark.slow
ASSOCIATIVE = "-fassociative-math -fno-signed-zeros -fno-trapping-math"
X = np.tile(np.float32([-120, 120, 0.3, -2.6, np.inf, np.nan, 6, 21]), 4)
DELICATE = """m (float[32] x) => (float[] silu, bool[] nan, float[] rounded, float[] third) {
    gate = Sigmoid(x)  silu = Mul(x, gate)
    nan = IsNaN(x)
    shifted = Add(x, rounder)  rounded = Sub(shifted, rounder)
    part = Div(x, divisor)  third = Floor(part)
}"""


@pytest.fixture
def model(tmp_path):
    constants = {"rounder": np.float32(12582912), "divisor": np.float32(3)}
    return saved(parse(DELICATE, **constants), tmp_path)


def preprocessed(folder, report, compiler, flags):
    command = [compiler, *report["cflags"], *flags.split(), "-E", "net.c", "-o", "net.i"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("target", [*HOST_TARGETS, "cortex-m4"])
def test_float_code_refuses(model, target, tmp_path):
    report = compiled(model, tmp_path, "net", "--target", target)
    gcc = "arm-none-eabi-gcc" if target == "cortex-m4" else "gcc"
    everywhere = ["-ffast-math", "-Ofast", "-ffinite-math-only"]
    parts = [ASSOCIATIVE, "-freciprocal-math", "-funsafe-math-optimizations"]
    builds = [(gcc, flags) for flags in everywhere + parts]
    builds += [("clang", flags) for flags in everywhere if gcc == "gcc"]
    for compiler, flags in builds:
        refused = preprocessed(tmp_path, report, compiler, flags)
        assert refused.returncode, (compiler, flags)
        assert "wrong results: add -fno-fast-math" in refused.stderr
        advised = preprocessed(tmp_path, report, compiler, f"{flags} -fno-fast-math")
        assert advised.returncode == 0, advised.stderr


@pytest.mark.parametrize("target", HOST_TARGETS)
@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("clang", "-funsafe-math-optimizations -fno-honor-nans"),
        pytest.param("clang", f"{ASSOCIATIVE} -fno-honor-infinities", marks=slow),
        pytest.param("clang", "-Ofast -fno-finite-math-only", marks=slow),
        pytest.param("gcc", "-Ofast -fno-fast-math", marks=slow),
    ],
)
def test_what_builds_is_right(model, compiler, flags, target, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    monkeypatch.setenv("CFLAGS", flags)
    assert_all_match(run_model(model, [X], "--target", target).outputs, oracle(model, [X]))


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=slow)])
@pytest.mark.parametrize("target", HOST_TARGETS)
def test_integer_code_builds_and_is_exact(compiler, target, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    monkeypatch.setenv("CFLAGS", "-Ofast")
    check_case(INT8_CASE, "--target", target)


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=slow)])
def test_byte_kernels_that_use_floats_are_exact(compiler, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    monkeypatch.setenv("CFLAGS", "-O2 -ffast-math")
    graphs = Model(0)
    for function in (pools, pools, pools, residual_block):
        function(graphs.main, "int8")
    check_model(graphs, tmp_path, ["native"])


@slow
def test_cuda_refuses(model, tmp_path):
    report = compiled(model, tmp_path, "net", "--target", "cuda-sm80")
    command = [NVCC, *report["cflags"], f"-I{CUTLASS / 'include'}", "-c", "net.cu"]
    subprocess.run([*command, "-G"], cwd=tmp_path, check=True)
    refused = subprocess.run(
        [*command, "--use_fast_math"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert refused.returncode
    assert "use_fast_math_and_ftz_make_this_model_wrong" in refused.stderr
