"""What docs/generated-code.md promises about the code that `compile` writes."""

import re
import shutil
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np
import pytest

from harness import HOST_TARGETS, ROOT, assert_matches, ingot, report_of, run_model
from onnx_models import check, floats, parse, saved, single
from random_graphs.onnx_graph import onnx_case
from random_graphs.tflite_graph import tflite_case
from tflite_builder import Model, Oracle
from tflite_samples import some_input, weights_and_bias
from tiny_models import (
    CFLAGS,
    FLOAT_CASE,
    FLOAT_MODEL,
    INT8_CASE,
    INT8_INPUT,
    INT8_MODEL,
    STRICT,
    call,
    compiled,
    contents,
    dense_model,
    random_floats,
)

MODELS = pytest.mark.parametrize("model", [FLOAT_MODEL, INT8_MODEL], ids=["float", "int8"])
# A compiler may call these by itself, even in a freestanding program.
COMPILER_SUPPORT = {"memcpy", "memset", "memmove", "__stack_chk_fail", "_GLOBAL_OFFSET_TABLE_"}
# Its own library, which it links into every program, remembers what the processor has.
COMPILER_SUPPORT |= {"__cpu_indicator_init", "__cpu_model", "__cpu_features2"}


def build_object(folder, report, compiler="gcc", *flags):
    name = report["name"]
    call(compiler, "-O2", *STRICT, *report["cflags"], *flags, "-c", f"{name}.c", cwd=folder)
    return folder / f"{name}.o"


def symbols(path):
    """Each symbol's kind, as nm's letter."""
    return {line.split()[0]: line.split()[1] for line in call("nm", "-P", path).splitlines()}


def x86_or_portable_targets():
    return [t["name"] for t in report_of("targets")["targets"] if re.match("x86|c$", t["name"])]


@MODELS
@pytest.mark.parametrize("compiler", ["gcc", "clang", "g++"])
def test_code_is_clean_and_self_contained(model, compiler, tmp_path):
    for target in x86_or_portable_targets():
        report = compiled(model, tmp_path, "net", "--target", target)
        standard = ("-std=c99", "-pedantic") if target == "c" and compiler != "g++" else ()
        found = symbols(build_object(tmp_path, report, compiler, *standard))
        assert {name for name in found if found[name] == "T"} == {
            "net_run",
            "net_failure",
            "net_input_0",
            "net_output_0",
        }
        assert set(found.values()) <= set("TtRrU"), "writable data"
        needed = {name for name in found if found[name] == "U"} - COMPILER_SUPPORT
        assert needed <= ({"expf"} if model == FLOAT_MODEL else set())


@MODELS
def test_portable_code_builds_for_another_processor(model, tmp_path):
    report = compiled(model, tmp_path, "net", "--target", "c")
    assert build_object(tmp_path, report, "aarch64-linux-gnu-gcc").stat().st_size


@pytest.mark.parametrize(("weights", "compiler"), [("arrays", "g++"), ("file", "gcc")])
@pytest.mark.parametrize("target", HOST_TARGETS)
def test_two_models_share_a_cpp_program_and_an_arena(target, weights, compiler, tmp_path):
    objects, ldflags = [], []
    for name, case, model in (("real", FLOAT_CASE, FLOAT_MODEL), ("fixed", INT8_CASE, INT8_MODEL)):
        report = compiled(model, tmp_path, name, "--target", target, "--weights", weights)
        objects.append(build_object(tmp_path, report, compiler, *CFLAGS))
        ldflags += report["ldflags"]
        np.load(case / "input_0.npy").tofile(tmp_path / f"{name}.in")
    source = ROOT / "tests/programs/two_models.cpp"
    call("g++", *STRICT, *CFLAGS, "-I.", source, *objects, *ldflags, "-o", "both", cwd=tmp_path)
    call("./both", cwd=tmp_path)
    for name, case in (("real", FLOAT_CASE), ("fixed", INT8_CASE)):
        want = np.load(case / "output_0.npy")
        copied, in_slots = np.fromfile(tmp_path / f"{name}.out", want.dtype).reshape(2, 1, 10)
        assert_matches(copied, want)
        assert_matches(in_slots, want)


@pytest.fixture(scope="module")
def varied_models(tmp_path_factory):
    """Paths and options for a wide range of kernels, and for the optional parts of the API."""
    folder = tmp_path_factory.mktemp("varied")
    cases = [reduce(add, map(generate, range(25, 50))) for generate in (onnx_case, tflite_case)]
    nodes = """
        large = Conv<pads = [1, 1, 1, 1]>(x, w)
        greatest = ReduceMax<axes = [1]>(large)
        normal = LayerNormalization(greatest, scale)
        y = Softmax(normal)
    """
    wide = single(nodes, {"x": floats(1, 32, 24, 24)}, w=floats(32, 32, 3, 3), scale=floats(24))
    return [
        *([case.write(case, folder)] for case in cases),
        [saved(wide, folder, "wide.onnx"), "--self-test"],
        [INT8_MODEL, "--train", "all"],
    ]


@pytest.mark.parametrize(
    ("target", "compiler"),
    [
        ("c", "clang++"),
        ("x86-avx2", "g++"),
        pytest.param("x86-64", "g++", marks=pytest.mark.slow),
        *((f"cortex-{core}", "arm-none-eabi-g++") for core in ("m0", "m4", "m55")),
        pytest.param("c", "g++", marks=pytest.mark.slow),
        pytest.param("x86-avx2", "clang++", marks=pytest.mark.slow),
        pytest.param("x86-avx512", "g++", marks=pytest.mark.slow),
        pytest.param("x86-avx2-vnni", "g++", marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("stage", ["-fsyntax-only", pytest.param("-c", marks=pytest.mark.slow)])
def test_code_is_also_cpp(target, compiler, stage, varied_models, tmp_path):
    """Some warnings come only from the optimiser, which takes far longer than the parser."""
    for model, *options in varied_models:
        if target in ("x86-avx512", "x86-avx2-vnni") and "--self-test" in options:
            options.remove("--self-test")  # which runs the model
        report = compiled(model, tmp_path, "net", "--target", target, "--weights", "file", *options)
        flags = ("-O2", *STRICT, *report["cflags"], "-DINGOT_PROFILE", stage)
        call(compiler, *flags, "-x", "c++", "net.c", cwd=tmp_path)


def test_both_halves_of_a_kernel_agree_on_its_limits():
    def limits(*folders):
        files = [path for folder in folders for path in (ROOT / folder).glob("*.[ch]")]
        return dict(re.findall(r"\b([A-Z_]{4,}) = (\d+)", "".join(map(Path.read_text, files))))

    compiler = limits("src/target/c/kernels", "src/target/c/cortex_m")
    runtime = limits("runtime/kernels", "runtime/cortex_m")
    shared = compiler.keys() & runtime.keys()
    assert {"WIDE_BLOCK", "LONG_STRETCH"} <= shared
    assert {name: compiler[name] for name in shared} == {name: runtime[name] for name in shared}


def test_gcc_keeps_a_layer_that_reads_two_tables_of_one_file(tmp_path, monkeypatch):
    """gcc 12 finds the bias from the weights' address and a base of 0, and takes that for null."""
    monkeypatch.setenv("CC", "gcc")
    model = Model(1)
    g = model.main
    for rows in (4, 28):
        x = some_input(g, "int16", (rows, 16))
        g.apply("FULLY_CONNECTED", [x, *weights_and_bias(g, x, (5, 16), 0, False)], g.kind("int16"))
    path = model.save(tmp_path)
    result = run_model(path, g.data, "--weights", "file")
    for got, want in zip(result.outputs, Oracle(path)(g.data), strict=True):
        assert_matches(got, want)


@pytest.mark.parametrize("flags", ["-O2", "-O3"])
def test_gcc_reads_every_channel_that_a_condition_picks(flags, tmp_path, monkeypatch):
    """gcc 12 gives all of a pixel's conditional loads the mask of its first channel."""
    monkeypatch.setenv("CC", "gcc")
    monkeypatch.setenv("CFLAGS", flags)
    text = """m (float[200,3] x, float[3] y, bool[200,3] c, double[200,3] d)
        => (double[200,3] picked, bool[200,3] both, bool[200,3] either) {
        over = Greater(x, y)
        picked = Where(over, d, zero)
        under = Less(x, y)
        both = And(under, c)
        at_least = GreaterOrEqual(x, y)
        either = Or(at_least, c)
    }"""
    others = floats(200, 3, seed=1)
    inputs = floats(200, 3), floats(3), others > 0, others.astype(np.float64)
    check(parse(text, zero=0.0), tmp_path, *inputs)


def test_gcc_reads_every_channel_that_a_script_picks(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "gcc")
    monkeypatch.setenv("CFLAGS", "-O3")
    (tmp_path / "pick.py").write_text("""
def pick(mask: Tensor((256, 3), "int8"), x: Tensor((256, 3), "float32")):
    y = output_tensor((256, 3), "float32")
    for i in range(256):
        for c in range(3):
            y[i, c] = x[i, c] if mask[i, c] > 0 else float32(0.0)
    return y
""")
    mask, x = (floats(256, 3, seed=1) * 9).astype(np.int8), floats(256, 3)
    assert_matches(run_model(tmp_path / "pick.py", [mask, x]).outputs[0], np.where(mask > 0, x, 0))


def test_large_weights_go_in_a_file(tmp_path):
    model = dense_model(tmp_path / "m.onnx", random_floats(512, 1024))
    assert "big.weights" in compiled(model, tmp_path, "big")["files"]
    assert (tmp_path / "big.c").stat().st_size < 200_000
    assert "small.weights" not in compiled(FLOAT_MODEL, tmp_path, "small")["files"]


@MODELS
def test_output_is_the_same_from_any_folder(model, tmp_path):
    elsewhere = tmp_path / "ünï code/d'eep"
    elsewhere.mkdir(parents=True)
    shutil.copy(model, elsewhere)
    ingot("compile", model, "-o", tmp_path / "first")
    env = {"LC_ALL": "de_DE.UTF-8", "TZ": "Asia/Tokyo", "MALLOC_PERTURB_": 77}
    ingot("compile", model.name, "-o", "second/", cwd=elsewhere, env=env)
    assert contents(tmp_path / "first") == contents(elsewhere / "second")


def test_the_demo_names_the_digit(tmp_path):
    report = compiled(INT8_MODEL, tmp_path, "digits", "--target", "c")
    sources = (ROOT / "examples/digits/classify.c", "digits.c")
    call("cc", "-O2", *STRICT, *CFLAGS, *report["cflags"], "-I.", *sources, cwd=tmp_path)
    text = call(tmp_path / "a.out", INT8_INPUT)
    assert f"digit: {np.load(INT8_CASE / 'output_0.npy').argmax()} " in text
    assert f" {report['arena_bytes']} bytes" in text


def test_code_is_named_after_the_model(tmp_path):
    model = single("y = MatMul(x, w)", {"x": floats(2, 8)}, w=floats(8, 8))
    model.graph.node[0].name = "/encoder/layer.0/query/MatMul"
    compiled(saved(model, tmp_path), tmp_path, "net", "--target", "x86-avx2")
    source = (tmp_path / "net.c").read_text()
    stem = "encoder_layer_0_query_matmul"
    assert f"{stem}_layer_0(input_0, {stem}_weights_0," in source
    assert re.search(r"net_run\n.*input_0 +float32\[2,8\] +x\n.*query_matmul", source[:1000])
