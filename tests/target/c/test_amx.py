"""The target x86-amx: its exact int8 products, its real instructions, and its stand-in."""

import re
import shlex
import subprocess

import numpy as np
import pytest

from harness import ROOT, check_case, report_of, run_model, shared_path
from onnx_models import floats, parse, saved, single
from public_cases import check_public_case, public_cases
from stand_ins import AMX, AVX512_BF16, STAND_IN, has_avx512_bf16, use_stand_in
from tflite_builder import SAME, VALID, Model, Oracle
from tflite_samples import activation, convolve, some_input, weights_and_bias
from toolchains import STRICT

SLOW = pytest.mark.slow


def kernels(report):
    return [layer["kernel"] for layer in report["layers"] if layer["macs"]]


def check_exactly(path, inputs, answers, *options):
    result = run_model(path, inputs, *AMX, *options)
    for got, want in zip(result.outputs, answers, strict=True):
        np.testing.assert_array_equal(got, want, strict=True)
    return result.report


def fully_connected(g, dtype, rows, depth, filters):
    x = some_input(g, dtype, (rows, depth))
    g.apply("FULLY_CONNECTED", [x, *weights_and_bias(g, x, (filters, depth), 0)], g.kind(dtype))


@pytest.mark.parametrize("dtype", ["int8", pytest.param("uint8", marks=SLOW)])
def test_ragged_byte_layers(dtype, tmp_path, monkeypatch):
    use_stand_in(monkeypatch)
    model = Model([0, 1])
    g = model.main
    fully_connected(g, dtype, 77, 250, 110)
    x = some_input(g, dtype, (2, 19, 15, 27))
    convolve(g, x, (3, 3), 61, padding=SAME, strideH=2, strideW=1, **activation(g))
    path = model.save(tmp_path)
    assert kernels(check_exactly(path, g.data, Oracle(path)(g.data))) == ["amx_i8"] * 2


@SLOW
@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize(("compiler", "threads"), [("gcc", 1), ("gcc", 3), ("clang", 1)])
def test_random_byte_layers(dtype, compiler, threads, tmp_path, monkeypatch):
    use_stand_in(monkeypatch, compiler=compiler)
    model = Model([threads, len(compiler + dtype)])
    g = model.main
    for _ in range(6):
        x = some_input(
            g,
            dtype,
            (g.pick(1, 2), g.between(12, 50), g.between(12, 50), g.pick(3, 16, 64, 70, 200)),
        )
        options = {
            "strideH": g.pick(1, 2),
            "strideW": g.pick(1, 1, 3),
            "padding": g.pick(SAME, VALID),
        }
        options |= {"dilationHFactor": g.pick(1, 2), "dilationWFactor": g.pick(1, 1, 2)}
        taps = g.pick((1, 1), (3, 3), (2, 5))
        convolve(g, x, taps, g.pick(16, 33, 64, 90, 200), **options, **activation(g))
    for rows in (5, 33, 700):
        fully_connected(g, dtype, rows, g.between(300, 1500), g.between(100, 500))
    path = model.save(tmp_path)
    report = check_exactly(path, g.data, Oracle(path)(g.data), "--threads", threads)
    assert kernels(report).count("amx_i8") >= 6


@SLOW
def test_the_largest_sums_at_rows_that_vary_with_a_tied_table(tmp_path, monkeypatch):
    use_stand_in(monkeypatch)
    table = np.random.default_rng(0).choice(np.int8([-128, -128, -128, 127]), (301, 1000))
    model = parse(
        """tied (int64[N] ids) => (int32[N,301] y) {
            x = Gather(table, ids)  matrix = Transpose(table)  y = MatMulInteger(x, matrix, zero)
        }""",
        table=table,
        zero=np.int8(127),
    )
    path = saved(model, tmp_path)
    for count in (1, 0, 17, 300):
        want = (table[:count].astype(np.int32) - 127) @ table.T.astype(np.int32)
        report = check_exactly(
            path, [np.arange(count)], [want], "--dim", "N=0..300", "--threads", 2
        )
        assert kernels(report) == ["amx_i8"]
        assert report["weight_bytes"] < 1.2 * table.size


def test_tiles_share_weights_with_vectors(tmp_path):
    """The products of one row stay on vectors."""
    model = parse(
        """shared (float[128,256] a, float[1,256] b, uint8[128,256] c, uint8[1,256] d)
            => (float[128,384] p, float[1,384] q, int32[128,384] r, int32[1,384] s) {
            p = MatMul(a, w)  q = MatMul(b, w)  r = MatMulInteger(c, v)  s = MatMulInteger(d, v)
        }""",
        w=floats(256, 384),
        v=(floats(256, 384) * 20).astype(np.int8),
    )
    report = report_of("inspect", saved(model, tmp_path), *AMX)
    assert sorted(kernels(report)) == ["amx_f32", "amx_i8", "convolution_f32", "convolution_i8"]
    assert report["weight_bytes"] < 1.05 * 256 * 384 * (4 + 1)


def test_native_is_never_amx():
    names = [target["name"] for target in report_of("targets")["targets"]]
    assert names.index("x86-amx") > names.index("c")


def call(*words, cwd, status=0):
    done = subprocess.run(
        list(map(str, words)), cwd=cwd, capture_output=True, text=True, check=False
    )
    assert done.returncode == status, (done.stderr + done.stdout)[:3000]
    return done.stdout + done.stderr


def compile_products(folder, *options):
    model = parse(
        """products (float[128,128] a, uint8[128,128] b) => (float[128,96] p, int32[128,96] q) {
            p = MatMul(a, w)  q = MatMulInteger(b, v)
        }""",
        w=floats(128, 96),
        v=(floats(128, 96) * 20).astype(np.int8),
    )
    return report_of("compile", saved(model, folder), "-o", folder, "--name", "net", *options)


@pytest.mark.parametrize(
    "compiler",
    ["gcc -O2", "clang -O2"]
    + [pytest.param(c, marks=SLOW) for c in ("gcc -O0 -std=c99", "g++ -O3", "clang++ -O1 -x c++")],
)
def test_the_real_instructions_build_and_a_refusal_is_a_status(compiler, tmp_path):
    """The program has Linux refuse the tiles, so no processor reaches them."""
    report = compile_products(tmp_path, *AMX)
    call(*compiler.split(), *STRICT.split(), *report["cflags"], "-c", "net.c", cwd=tmp_path)
    code = call("objdump", "-d", "net.o", cwd=tmp_path)
    dots = re.findall(r"(tdpbf16ps|tdpbusd) +%tmm(\d),%tmm(\d),%tmm(\d)", code)
    wiring = {("6", "4", "0"), ("7", "4", "1"), ("6", "5", "2"), ("7", "5", "3")}
    assert set(dots) == {(name, *tiles) for name in ("tdpbf16ps", "tdpbusd") for tiles in wiring}
    assert all(name in code for name in ("ldtilecfg", "tileloadd", "tilestored", "tilerelease"))
    assert not re.search(r"^\S+ [bBdD] ", call("nm", "-P", "net.o", cwd=tmp_path), re.M)
    program = ROOT / "tests/support/stand_in/refused.c"
    call(
        "g++" if "++" in compiler else "cc",
        "-I.",
        "-x",
        "c",
        program,
        "-x",
        "none",
        "net.o",
        "-o",
        "refused",
        cwd=tmp_path,
    )
    assert "lacks AMX, or Linux does not permit" in call("./refused", cwd=tmp_path, status=21)


@SLOW
def test_a_processor_without_avx512_bf16_gets_a_status(tmp_path):
    report = compile_products(tmp_path, *AVX512_BF16)
    program = ROOT / "tests/support/stand_in/refused.c"
    call("cc", "-O2", *STRICT.split(), *report["cflags"], "-c", "net.c", cwd=tmp_path)
    call("cc", "-I.", program, "net.o", "-o", "refused", cwd=tmp_path)
    emulator = ("qemu-x86_64", "-cpu", "Haswell")
    assert "lacks AVX512-BF16" in call(*emulator, "./refused", cwd=tmp_path, status=21)


def test_native_takes_avx512_bf16_only_where_it_runs(tmp_path):
    path = saved(single("y = MatMul(x, w)", {"x": floats(64, 64)}, w=floats(64, 64)), tmp_path)
    report = report_of("inspect", path, "--precision", "bf16")
    assert kernels(report) == ["convolution_bf16" if has_avx512_bf16() else "convolution_f32"]


def test_the_stand_in_faults_as_a_processor_does(tmp_path):
    program = ROOT / "tests/support/stand_in/misuse.c"
    flags = (*STRICT.split(), *shlex.split(STAND_IN), "-I", ROOT / "runtime", "-fsanitize=address")
    call("cc", *flags, program, "-lm", "-pthread", "-o", "misuse", cwd=tmp_path)
    call("./misuse", "none", cwd=tmp_path)
    faults = {
        "unasked": "Linux was not asked",
        "released": "not configured",
        "thread": "not configured",
        "palette": "no such palette",
        "wide": "too wide",
        "unused": "no such tile",
        "rows": "the rows differ",
        "depth": "the depths differ",
        "columns": "the columns differ",
        "twice": "used twice",
        "overrun": "buffer-overflow",
    }
    for misuse, text in faults.items():
        done = subprocess.run(
            [tmp_path / "misuse", misuse], capture_output=True, text=True, check=False
        )
        assert done.returncode != 0
        assert text in done.stderr, misuse


def test_a_public_case(monkeypatch):
    use_stand_in(monkeypatch)
    assert "amx_i8" in kernels(check_case(shared_path("cases/tflite/kws"), *AMX).report)


@SLOW
@pytest.mark.parametrize("name", public_cases())
def test_every_public_case(name, monkeypatch):
    use_stand_in(monkeypatch)
    check_public_case(name, *AMX)
