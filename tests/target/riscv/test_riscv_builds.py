"""RISC-V code in other people's builds: their compilers, their flags and their flash."""

import re
import zlib

import numpy as np
import pytest

from harness import ROOT, case_model, refusal, sample, shared_cases, shared_path
from riscv_programs import CORE, GCC, PROGRAM, TARGETS, emulate
from test_firmware_builds import case_header, every_kernel
from tflite_builder import Model, Oracle
from tflite_samples import SAMPLES
from tiny_models import FLOAT_MODEL, INT8_CASE, INT8_MODEL, STRICT, call, compiled

slow = pytest.mark.slow
COMPILERS = {
    "gcc": GCC,
    "clang": (
        *("clang", "--target=riscv32-unknown-elf", "-Qunused-arguments"),
        *("-isystem", "/usr/lib/picolibc/riscv64-unknown-elf/include"),
    ),
}


def run_caller(model, inputs, target, folder, compiler="gcc", flags="", options=()):
    """Builds the model with the flags, and returns what caller.c prints."""
    report = compiled(model, folder, "net", "--target", target, *options)
    (folder / "case.h").write_text(case_header(inputs, Oracle(model)(inputs)))
    usual = ("-O2", *STRICT, *report["cflags"], *flags.split())
    if compiler == "clang":  # version 14 does not know Zicsr by name
        usual = [flag.replace("_zicsr", "") for flag in usual]
    call(*COMPILERS[compiler], *usual, "-c", "net.c", cwd=folder)
    caller = (ROOT / "tests/programs/riscv/caller.c", "-I.", "-misa-spec=2.2")
    defines = [flag for flag in usual if flag.startswith("-D")]
    call(*GCC, "-O1", *report["cflags"], *defines, "-c", *caller, cwd=folder)
    call(*GCC, *CORE, *PROGRAM, "caller.o", "net.o", "-lm", "-o", "net.elf", cwd=folder)
    return emulate(folder / "net.elf")


BUILDS = [
    ("gcc", "-Os -fno-omit-frame-pointer"),
    pytest.param("gcc", "-O0 -fstack-protector-all", marks=slow),
    pytest.param("gcc", "-O3 -msave-restore -mcmodel=medany", marks=slow),
    pytest.param("clang", "-fno-omit-frame-pointer", marks=slow),
    pytest.param("clang", "-O0", marks=slow),
]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("compiler", "flags"), BUILDS)
def test_other_flags_and_unaligned_tensors(compiler, flags, target, tmp_path):
    model = every_kernel()
    run_caller(model.save(tmp_path), model.main.data, target, tmp_path, compiler, flags)
    listing = call("riscv64-unknown-elf-objdump", "-d", tmp_path / "net.o")
    assert "<multiply_tile>" in listing
    assert not re.search(r"[\t,(](gp|tp)\b", listing)


@pytest.mark.parametrize("target", TARGETS)
def test_the_profile_and_the_self_test_run_on_a_board(target, tmp_path):
    inputs = [np.load(INT8_CASE / "input_0.npy")]
    text = run_caller(
        INT8_MODEL, inputs, target, tmp_path, flags="-DINGOT_PROFILE", options=["--self-test"]
    )
    assert re.search(r"convolution_i8 .* 4608 +[1-9]\d*", text)


@pytest.mark.parametrize(
    ("target", "compiler", "message"),
    [
        ("riscv32", (*GCC, "-march=rv32ic", "-mabi=ilp32"), "RV32IM"),
        ("riscv32", (*GCC, "-march=rv32emc", "-mabi=ilp32e"), "RV32IM"),
        ("riscv32", GCC, "RV32IM"),
        ("riscv32", ("gcc",), "RV32IM"),
        ("riscv32-vector", (*GCC, *CORE), "--target riscv32"),
        ("riscv32-vector", (*GCC, "-march=rv32imc_zve32x", "-mabi=ilp32"), "Zvl128b"),
    ],
)
def test_the_wrong_extensions_stop_the_build(target, compiler, message, tmp_path):
    compiled(INT8_MODEL, tmp_path, "net", "--target", target)
    text = call(*compiler, "-E", "net.c", "-o", "net.i", cwd=tmp_path, status=1)
    assert re.search(f"#error .*{message}", text)


def check_bound(model, target, folder, *options, level="-O2"):
    """Returns the least --flash that passes, as a multiple of a real image."""
    report = compiled(model, folder, "net", "--target", target, *options)
    call(*GCC, level, *report["cflags"], "-c", "net.c", cwd=folder)
    link = ("-nostartfiles", "-Wl,-e,net_run,--defsym=__flash_size=0x800000", "net.o", "-lm")
    call(*GCC, *CORE, *link, "-o", "net.elf", cwd=folder)
    sizes = call("riscv64-unknown-elf-size", "net.elf", cwd=folder).splitlines()[1].split()
    message = refusal(model, "--target", target, *options, "--flash", 1, status=4)
    ratio = int(re.search(r"can be met is --flash (\d+)", message)[1]) / sum(map(int, sizes[:2]))
    assert ratio >= 1
    return ratio


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "name", ["kws", *(pytest.param(name, marks=slow) for name in ("vww", "resnet8", "anomaly"))]
)
def test_the_flash_bound_is_close(name, target, tmp_path):
    model = case_model(shared_path(f"cases/tflite/{name}"))
    assert check_bound(model, target, tmp_path, "--weights", "file") < 1.15


@slow
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", sample(shared_cases("firmware"), 5))
def test_the_flash_bound_holds_for_other_layers(name, target, tmp_path):
    check_bound(case_model(shared_path(name)), target, tmp_path, "--weights", "file")


@slow
@pytest.mark.parametrize(
    ("model", "options"),
    [(FLOAT_MODEL, "--self-test"), (FLOAT_MODEL, "--compress int4"), (INT8_MODEL, "--train all")],
)
def test_the_flash_bound_holds_for_the_rest_of_the_api(model, options, tmp_path):
    check_bound(model, "riscv32", tmp_path, *options.split())


@slow
@pytest.mark.parametrize("name", sample(SAMPLES, 20))
def test_the_flash_bound_holds_for_every_operator(name, tmp_path):
    function, dtype, times = SAMPLES[name]
    seed = zlib.crc32(name.encode())
    model = Model([seed])
    for _ in range(min(times, 2)):
        function(model.main, dtype)
    level = "-Os" if seed % 3 == 0 else "-O2"
    check_bound(model.save(tmp_path), TARGETS[seed % 2], tmp_path, level=level)
