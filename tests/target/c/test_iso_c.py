"""The target `c` needs none of GNU's extensions, and none of the flags in its report."""

import os
import re
import subprocess
from functools import reduce
from operator import add

import numpy as np
import pytest

from harness import (
    ROOT,
    assert_all_match,
    assert_matches,
    check_case,
    run_model,
    shared_path,
)
from onnx_models import floats, oracle, parse, saved
from portable_models import convolution_inputs, convolutions, transformer
from random_graphs.onnx_graph import onnx_case, rare_case
from random_graphs.tflite_graph import tflite_case
from test_firmware_builds import every_kernel
from tiny_models import FLOAT_MODEL, INT8_CASE, STRICT, call, compiled, dense_model

slow = pytest.mark.slow
SUPPORT = ROOT / "tests/support"
# The last two undo the report's flags.
ISO = (
    f"-include {SUPPORT / 'without_gnu.h'} -std=c99 -pedantic-errors -Wvla -Wall -Wextra -Werror "
    "-Wno-unknown-pragmas -Wno-unused-function -fstrict-aliasing -ffp-contract=on"
)
MSVC_MODE = [
    *("clang", "--driver-mode=cl", "--target=x86_64-pc-windows-msvc", "/O2", "/GS-", "/W3", "/WX"),
    *(f"/I{SUPPORT / 'windows_headers'}", "/clang:-pedantic-errors", "-Wmicrosoft", "/c"),
]
COMPILERS = {"gcc": ISO, "clang": ISO, "tcc": ""}
ARRAYS = ("--target", "c", "--weights", "arrays")


def use(monkeypatch, compiler):
    monkeypatch.setenv("CC", compiler)
    monkeypatch.setenv("CFLAGS", COMPILERS[compiler])


def suits_tcc(case, folder):
    """tcc 0.9.27 takes neither -INFINITY nor NAN for a constant."""
    compiled(case.write(case, folder), folder, "net", *ARRAYS)
    arrays = re.findall(r"INGOT_WEIGHTS_PLACE = \{[^}]*", (folder / "net.c").read_text())
    return not re.search("-INFINITY|NAN", "".join(arrays))


@pytest.mark.parametrize("compiler", COMPILERS)
def test_every_kernel_is_right(compiler, tmp_path, monkeypatch):
    use(monkeypatch, compiler)
    check_case(INT8_CASE, *ARRAYS)
    for make, inputs in ((convolutions, convolution_inputs()), (transformer, [floats(2, 19, 24)])):
        model = make(tmp_path)
        assert_all_match(run_model(model, inputs, *ARRAYS).outputs, oracle(model, inputs))


@pytest.mark.parametrize("generate", [onnx_case, rare_case, tflite_case])
@pytest.mark.parametrize(
    ("compiler", "seeds"),
    [
        ("tcc", range(12)),
        *(pytest.param("tcc", range(first, first + 12), marks=slow) for first in range(12, 60, 12)),
        pytest.param("gcc", range(100, 125), marks=slow),
        pytest.param("clang", range(125, 150), marks=slow),
    ],
)
def test_random_graphs_are_right(generate, compiler, seeds, tmp_path, monkeypatch):
    use(monkeypatch, compiler)
    cases = [generate(seed) for seed in seeds]
    cases = [case for case in cases if compiler != "tcc" or suits_tcc(case, tmp_path)]
    assert len(cases) > len(seeds) / 2
    case = reduce(add, cases)
    result = run_model(case.write(case, tmp_path), [x.data for x in case.inputs()], *ARRAYS)
    assert_all_match(result.outputs, [y.data for y in case.outputs])


@slow
@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    "name", ["tflite/kws", "tflite/resnet8", "onnx/torch_vit", "onnx/torch_gru"]
)
def test_public_models_are_right(compiler, name, monkeypatch):
    use(monkeypatch, compiler)
    check_case(shared_path(f"cases/{name}"), *ARRAYS)


def sources(folder):
    """Writes net.c again and again, so that between them they have every kind of code."""
    yield compiled(every_kernel().save(folder), folder, "net", *ARRAYS, "--self-test")
    yield compiled(FLOAT_MODEL, folder, "net", *ARRAYS, "--train", "all")
    model = transformer(folder, "rows")
    sizes = ("--target", "c", "--dim", "rows=1..9")
    yield compiled(model, folder, "net", *sizes, "--compress", "int4", "--weights", "runtime")
    text = "m (float[3] x) => (float[3] y) { y = Add(x, odd) }"
    model = saved(parse(text, odd=np.float32([np.nan, np.inf, -np.inf])), folder)
    yield compiled(model, folder, "net", *ARRAYS)


def test_nothing_is_left_for_another_compiler(tmp_path):
    for _ in sources(tmp_path):
        code = (tmp_path / "net.c").read_text()
        code = code.replace('#include "net.h"', (tmp_path / "net.h").read_text())
        (tmp_path / "bare.c").write_text(re.sub(r"#include <.*>", "", code))
        left = call("gcc", "-E", "-P", "-undef", "-DINT_MAX=2147483647", "bare.c", cwd=tmp_path)
        assert set(re.findall(r"\b__\w+|\b_Pragma|\basm\b|#pragma.*", left)) == {
            "#pragma STDC FP_CONTRACT OFF"
        }


def test_it_builds_as_for_msvc(tmp_path):
    for _ in sources(tmp_path):
        call(*MSVC_MODE, "/Od", "-Wno-overriding-t-option", "net.c", cwd=tmp_path)


@slow
@pytest.mark.parametrize("generate", [onnx_case, rare_case, tflite_case])
def test_random_graphs_build_as_for_msvc(generate, tmp_path):
    case = reduce(add, map(generate, range(40)))
    compiled(case.write(case, tmp_path), tmp_path, "net", *ARRAYS)
    call(*MSVC_MODE, "/Od", "net.c", cwd=tmp_path)


@slow
@pytest.mark.parametrize("weights", ["arrays", "file"])
def test_what_is_built_as_for_msvc_runs(weights, tmp_path):
    model, x = transformer(tmp_path), floats(2, 19, 24)
    compiled(model, tmp_path, "net", "--target", "c", "--weights", weights)
    call(*MSVC_MODE, "/Zl", "net.c", cwd=tmp_path)
    (tmp_path / "text_floats-model.h").write_text('#include "net.h"\nint _fltused;\n')
    program = ("-I.", ROOT / "tests/programs/text_floats.c", "net.obj")
    call("x86_64-w64-mingw32-gcc", *program, "-o", "net.exe", cwd=tmp_path)
    quiet = {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": "winemenubuilder.exe=d"}
    printed = subprocess.check_output(
        ["wine", tmp_path / "net.exe"],
        input="".join(f"{value:.9g}\n" for value in x.flat),
        env={**os.environ, **quiet, "WINEPREFIX": str(tmp_path.parent / "wine")},
        text=True,
    )
    assert_matches(np.array(printed.split(), np.float32).reshape(x.shape), *oracle(model, [x]))


def test_threads_need_only_openmp_2(tmp_path):
    compiled(transformer(tmp_path, 400), tmp_path, "net", *ARRAYS, "--threads", 2)
    loops = re.findall(r"#pragma omp (.*)\n *(.*)", (tmp_path / "net.c").read_text())
    assert loops
    for directive, loop in loops:
        assert re.fullmatch(
            r"parallel for num_threads\(\S+\) schedule\((static|dynamic)\)", directive
        )
        assert re.match(r"for \(\w+ = ", loop)


def test_a_large_model_names_the_ways_to_build_it(tmp_path):
    model = dense_model(tmp_path / "m.onnx", floats(400, 400))
    compiled(model, tmp_path, "net", "--target", "c")
    message = call("tcc", "-c", "net.c", cwd=tmp_path, status=1)
    for form in ("arrays", "runtime"):
        assert f"--weights {form}" in message
        compiled(model, tmp_path, "net", "--target", "c", "--weights", form)
        call("tcc", "-c", "net.c", cwd=tmp_path)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_products_are_rounded_without_a_flag(compiler, tmp_path):
    compiled(transformer(tmp_path), tmp_path, "net", *ARRAYS)
    code = call(compiler, "-O2", "-mfma", *STRICT, "-S", "net.c", "-o", "-", cwd=tmp_path)
    assert "vmulps" in code
    assert not re.search(r"vfn?m(add|sub)", code)
