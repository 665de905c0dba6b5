"""One build for a family of processors, and what code for a single one does on the others."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

from harness import ROOT, assert_matches, report_of
from onnx_models import floats, oracle, parse, saved
from tiny_models import STRICT, call, compiled
from toolchains import CROSS_COMPILERS, LEAN_INTRINSICS

SLOW = pytest.mark.slow
X = floats(1, 32, 24, 24)
ZIG = f"{sys.executable} -m ziglang cc -target x86_64-linux-musl"
ON_X86 = {"zig": ZIG, "gcc": f"gcc {LEAN_INTRINSICS}", "clang": f"clang {LEAN_INTRINSICS}"}
REPORTS_ITS_SET = """#include "net.c"
#include <stdio.h>
__attribute__((constructor)) static void name_set(void) { printf("%d\\n", best_instruction_set()); }
"""
RUNS_WITH_STATE = """#include "net.c"
#include <stdio.h>
static _Alignas(NET_ARENA_ALIGN) unsigned char arena[NET_ARENA_BYTES], state[NET_STATE_BYTES];
int main(void)
{
    net_reset(state);
    int status = net_run(arena, state, net_input_0(arena), net_output_0(arena));
    printf("%d %s\\n", status == NET_STATUS_WRONG_PROCESSOR ? -1 : status, net_failure(arena));
}
"""


def qemu(family, processor):
    return [f"qemu-{family}", "-cpu", processor]


def int8(*shape):
    return np.clip(floats(*shape) * 50, -128, 127).astype(np.int8)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its branches are apart, so that no float's last bit decides how an integer rounds."""
    text = """mixed (float[1,32,24,24] x) => (float y) {
        wide = Conv<pads=[1,1,1,1]>(x, filters) small = Conv<strides=[4,4], group=32>(wide, own)
        rows = Reshape(small, as_rows) product = MatMul(rows, matrix) gated = Gelu(product)
        bytes = QuantizeLinear(x, step, zero) sums = ConvInteger<strides=[6,6]>(bytes, codes, zero)
        deep = ConvInteger<strides=[5,5], group=32>(bytes, own_codes, zero)
        both = Concat<axis=1>(sums, deep)
        exact = Cast<to=1>(both) first = Flatten(gated) second = Flatten(exact)
        y = Concat<axis=1>(first, second)
    }"""
    weights = {
        "filters": floats(32, 32, 3, 3) / 17,
        "own": floats(32, 1, 3, 3) / 3,
        "as_rows": np.array([1, 32, 36]),
        "matrix": floats(36, 83) / 6,
        "step": np.float32(1 / 32),
        "zero": np.int8(-7),
        "codes": int8(21, 32, 3, 3),
        "own_codes": int8(32, 1, 7, 5),
    }
    return saved(parse(text, opset=20, **weights), tmp_path_factory.mktemp("mixed"))


def build(folder, report, compiler, header, program=ROOT / "tests/programs/text_floats.c"):
    (folder / "text_floats-model.h").write_text(header)
    flags = ("-O2", "-static", *STRICT, *report["cflags"], "-I.", "-x", "c", program)
    call(*compiler.split(), *flags, "-o", "net", *report["ldflags"], cwd=folder)


def chosen_set(model, folder, *emulator):
    """The instruction set that the program takes, once its answer has been checked."""
    text = "".join(f"{value:.9g}\n" for value in X.flat)
    done = subprocess.run(
        [*emulator, "./net"], cwd=folder, input=text, text=True, capture_output=True, check=True
    )
    number, *values = done.stdout.split()
    (want,) = oracle(model, [X])
    assert_matches(np.array(values, np.float32).reshape(want.shape), want)
    return re.findall(r"SET_(\w+)", (folder / "net.c").read_text())[int(number)]


@pytest.mark.parametrize(
    "compiler", ["gcc", *(pytest.param(c, marks=SLOW) for c in ("clang", "zig"))]
)
def test_one_program_runs_on_every_x86(model, compiler, tmp_path):
    report = compiled(model, tmp_path, "net", "--target", "x86-64", "--weights", "file")
    kernels = {layer["kernel"] for layer in report["layers"]}
    assert {"winograd_f32", "depthwise_f32", "convolution_f32"} <= kernels
    assert {"depthwise_i8", "convolution_i8"} <= kernels
    build(tmp_path, report, ON_X86[compiler], REPORTS_ITS_SET)
    native = report_of("targets")["native"].removeprefix("x86-").replace("-", "_").upper()
    assert chosen_set(model, tmp_path) == native.replace("64", "SSE2")
    for processor, best in ("Haswell", "AVX2"), ("Nehalem", "SSE2"), ("Opteron_G1", "SSE2"):
        assert chosen_set(model, tmp_path, *qemu("x86_64", processor)) == best
    # A system that does not save the wide registers cannot use them.
    assert chosen_set(model, tmp_path, *qemu("x86_64", "Haswell,-xsave")) == "SSE2"


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=SLOW)])
def test_one_program_runs_on_every_arm(model, compiler, tmp_path):
    report = compiled(model, tmp_path, "net", "--target", "arm64", "--weights", "file")
    build(tmp_path, report, CROSS_COMPILERS[compiler], REPORTS_ITS_SET)
    assert chosen_set(model, tmp_path, *qemu("aarch64", "cortex-a53")) == "NEON"
    assert chosen_set(model, tmp_path, *qemu("aarch64", "cortex-a76")) == "DOT"


@SLOW
@pytest.mark.parametrize(
    ("macros", "best"),
    [
        ("-DINGOT_NO_AVX2", {"SSE2"}),
        ("-DINGOT_NO_AVX512 -DINGOT_NO_AVX_VNNI", {"AVX2"}),
        ("-DINGOT_NO_AVX512", {"AVX2_VNNI", "AVX2"}),
    ],
)
def test_macros_leave_instruction_sets_out(model, macros, best, tmp_path):
    report = compiled(model, tmp_path, "net", "--target", "x86-64", "--weights", "file")
    build(tmp_path, report, f"{ON_X86['gcc']} {macros}", REPORTS_ITS_SET)
    assert chosen_set(model, tmp_path) in best
    kept = set(re.findall(r"_layer_\d+_(\w+)", call("nm", "net", cwd=tmp_path)))
    assert "sse2" in kept
    assert "avx512" not in kept


@SLOW
@pytest.mark.parametrize("flags", ["-mcpu=cortex-a72+crypto", "-mcpu=neoverse-n1"])
def test_arm_code_builds_with_a_projects_own_processor(model, flags, tmp_path):
    for target in ("arm64", "arm-neon-i8mm"):
        report = compiled(model, tmp_path, "net", "--target", target, "--weights", "file")
        words = ("-O1", "-D_FORTIFY_SOURCE=2", flags, *STRICT, *report["cflags"], "-c", "net.c")
        call(CROSS_COMPILERS["gcc"], *words, cwd=tmp_path)
        code = call("aarch64-linux-gnu-objdump", "-d", "net.o", cwd=tmp_path)
        assert ("sdot" if target == "arm64" else "smmla") in code


@pytest.mark.parametrize(
    ("family", "single"), [("x86-64", "x86-avx512"), ("arm64", "arm-neon-dot")]
)
@pytest.mark.parametrize("options", [(), ("--compress", "int4"), ("--compress", "f16")])
def test_the_weights_are_stored_once(family, single, options, tmp_path):
    text = """large (float[1,64,16,16] x, uint8[20,600] q, int64[3] ids)
    => (float a, int32 b, float c) {
        image = Conv<pads=[1,1,1,1]>(x, filters) rows = Reshape(image, as_rows)
        a = MatMul(rows, matrix) b = MatMulInteger(q, codes)
        table = Transpose(matrix) c = Gather(table, ids)
    }"""
    weights = {"filters": floats(80, 64, 3, 3), "matrix": floats(256, 500), "codes": int8(600, 700)}
    model = saved(parse(text, as_rows=np.array([80, 256]), **weights), tmp_path)
    sizes = [
        report_of("inspect", model, "--target", target, *options)["weight_bytes"]
        for target in (family, single)
    ]
    assert sizes[0] <= 1.03 * sizes[1]


@pytest.mark.parametrize(
    ("target", "compiler", "lacking", "message"),
    [
        ("x86-avx2", "gcc", "Nehalem", "AVX2"),
        ("x86-avx512", "gcc", "Nehalem", "AVX-512"),
        ("x86-avx512", "clang", "Haswell", "AVX-512"),
        ("x86-avx2-vnni", "clang", "Haswell", "AVX-VNNI"),
        pytest.param("x86-avx2-vnni", "gcc", "Nehalem", "AVX-VNNI", marks=SLOW),
        pytest.param("x86-avx2", "zig", "Nehalem", "AVX2", marks=SLOW),
        ("arm-neon-dot", "gcc", "cortex-a53", "dot products"),
        ("arm-neon-i8mm", "clang", "cortex-a76", "matrix"),
    ],
)
def test_a_lacking_processor_gets_a_status(target, compiler, lacking, message, tmp_path):
    text = """running (float[4,16] x, float[4,16] total) => (float y, float sum) {
        sum = Add(x, total) y = MatMul(sum, w)
    }"""
    model = saved(parse(text, w=floats(16, 16)), tmp_path)
    report = compiled(model, tmp_path, "net", "--target", target, "--state", "total=sum")
    family, compilers = ("x86_64", ON_X86) if "x86" in target else ("aarch64", CROSS_COMPILERS)
    build(tmp_path, report, compilers[compiler], RUNS_WITH_STATE, "text_floats-model.h")
    assert re.search(f"^-1 .*{message}", call(*qemu(family, lacking), "./net", cwd=tmp_path), re.M)
    if family == "aarch64" or target == "x86-avx2":
        assert re.search("^0 $", call(*qemu(family, "max"), "./net", cwd=tmp_path), re.M)


COUNTS_THREADS = """#include "net.c"
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
__attribute__((constructor)) static void choose(void)
{
    _Static_assert(NET_MAX_THREADS == 3, "");
    if (getenv("WANTED"))
        net_set_threads(atoi(getenv("WANTED")));
}
__attribute__((destructor)) static void count_threads(void)
{
    glob_t found;
    glob("/proc/self/task/*", 0, NULL, &found);
    printf("%zu\\n", found.gl_pathc);
}
"""


def test_threads_are_chosen_at_run_time(tmp_path):
    x = floats(1, 8, 160, 40)
    text = "padded (float[1,8,160,40] x) => (float y) { y = Conv<pads=[1,1,1,1]>(x, w) }"
    model = saved(parse(text, w=floats(16, 8, 3, 3) / 8), tmp_path)
    report = compiled(model, tmp_path, "net", "--target", "x86-avx2", "--threads", "3")
    build(tmp_path, report, ON_X86["gcc"], COUNTS_THREADS)
    (want,) = oracle(model, [x])
    for setting, expected in (
        ({"WANTED": "1"}, 1),
        ({"WANTED": "2"}, 2),
        ({"WANTED": "9"}, 3),
        ({"WANTED": "-1"}, 1),
        ({"OMP_NUM_THREADS": "2"}, 2),
    ):
        *values, count = subprocess.check_output(
            "./net",
            cwd=tmp_path,
            input="".join(f"{value:.9g}\n" for value in x.flat),
            text=True,
            env={**os.environ, **setting},
        ).split()
        assert int(count) == expected
        assert_matches(np.array(values, np.float32).reshape(want.shape), want)


@SLOW
def test_clang_for_microsofts_libraries_needs_no_other(model, tmp_path):
    report = compiled(model, tmp_path, "net", "--target", "x86-64", "--weights", "file")
    system = ("--target=x86_64-pc-windows-msvc", "-ffreestanding", "-fbuiltin")
    headers = ("-isystem", ROOT / "tests/support/windows_headers")
    call("clang", *system, *headers, "-O1", *report["cflags"], "-S", "net.c", cwd=tmp_path)
    code = (tmp_path / "net.s").read_text()
    assert "cpuid" in code
    assert "vpdpbusd" in code
    assert "__cpu_" not in code
