"""The Cortex-M kernels in other people's builds: their flags, their r9 and their memory."""

import re

import pytest

from harness import ROOT, sample
from test_firmware_kernels import UNIT, check_sample, image, requantize_last
from tflite_builder import SAME, Model, Oracle
from tflite_samples import convolve, convolve_depthwise
from tiny_models import STRICT, call, compiled

PROGRAM = ROOT / "tests/programs/cortex_m"
MACHINES = {"cortex-m4": "mps2-an386", "cortex-m55": "mps3-an547"}
COMPILERS = {
    "gcc": ["arm-none-eabi-gcc"],
    "clang": [
        "clang",
        "--target=arm-none-eabi",
        "-isystem",
        "/usr/include/newlib",
        "-fshort-enums",
    ],
}
ASSEMBLY = {
    "cortex-m4": {
        *(
            name.format(kind)
            for kind in ("relu", "signed", "general")
            for name in (
                "tile_{}_0",
                "tile_{}_1",
                "tile_{}_2",
                "tile_{}_3",
                "tile_{}_unaligned",
                "blocks_{}",
                "blocks_{}_unaligned",
            )
        ),
        *("pairs_relu", "pairs_signed", "widen_three", "widen_three_by_bytes"),
    },
    "cortex-m55": {
        *("tile_quick_1", "tile_quick_2", "tile_general_1", "tile_general_2"),
        *("blocks_general", "blocks_narrow", "blocks_wide", "add_vectors"),
    },
}


def every_kernel():
    model = Model(1)
    g = model.main
    for zero, filters in ((-128, 8), (5, 8), (5, 7)):
        for size, channels, taps in (
            ((3, 7), 8, (3, 3)),
            ((3, 7), 3, (3, 3)),
            ((3, 9), 1, (2, 4)),
            ((2, 4), 36, (1, 1)),
        ):
            convolve(g, image(g, size, channels), taps, filters, **UNIT)
            requantize_last(g, 0.05, zero)
        convolve(g, g.input(g.kind("int8"), (1, 1, 1, 300)), (1, 1), filters, **UNIT)
        requantize_last(g, 0.2, zero)
        for channels in (filters + 2 * (filters % 2), 16):
            convolve_depthwise(g, image(g, (3, 7), channels), (3, 3), **UNIT)
            requantize_last(g, 0.05, zero)
    for channels in (8, 7):
        x = image(g, (3, 5), channels)
        g.apply("ADD", [x, g.input(g.kind("int8"), x.shape)], g.kind("int8"))
        window = {"filterHeight": 2, "filterWidth": 2, "padding": SAME, **UNIT}
        for pool in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
            g.apply(pool, [x], None, x.shape, fusedActivationFunction=1, **window)
    return model


def listed(tensor):
    return ", ".join(map(str, tensor.tobytes()))


def case_header(inputs, answers):
    tensors = [*inputs, *answers]
    rows = [
        f"{{(const uint8_t[]){{{listed(x)}}}, {x.nbytes}, {int(i >= len(inputs))}}},"
        for i, x in enumerate(tensors)
    ]
    places = ", ".join(f"places[{i}]" for i in range(len(tensors)))
    return "\n".join(
        [
            '#include "net.h"',
            f"#define LARGEST_TENSOR {max(x.nbytes for x in tensors)}",
            f"#define LARGEST_ELEMENT {max(x.itemsize for x in tensors)}",
            f"#define RUN(arena, places) net_run(arena, {places})",
            "static const Tensor tensors[] = {",
            *rows,
            "};\n",
        ]
    )


def check_build(model, target, folder, compiler="gcc", flags=""):
    """Builds the model with the flags, and runs it from caller.c. Returns its object file."""
    path, inputs = model.save(folder), model.main.data
    report = compiled(path, folder, "net", "--target", target)
    (folder / "case.h").write_text(case_header(inputs, Oracle(path)(inputs)))
    usual = ("-O2", *STRICT, *report["cflags"])
    call(*COMPILERS[compiler], *usual, *flags.split(), "-c", "net.c", cwd=folder)
    caller = (
        PROGRAM / "caller.c",
        "-I.",
        "-ffixed-r9",
        "-nostartfiles",
        "-T",
        PROGRAM / "caller.ld",
    )
    call("arm-none-eabi-gcc", *usual, *caller, "net.o", "-lm", "-o", "net.elf", cwd=folder)
    emulator = ("qemu-system-arm", "-M", MACHINES[target], "-display", "none", "-nic", "none")
    call("timeout", 60, *emulator, "-semihosting", "-kernel", "net.elf", cwd=folder)
    return folder / "net.o"


@pytest.mark.parametrize("target", MACHINES)
def test_no_kernel_touches_r9_or_an_unaligned_word(target, tmp_path):
    """Projects that name their own core may leave out the report's -mno-unaligned-access."""
    code = check_build(every_kernel(), target, tmp_path, flags="-ffixed-r9 -munaligned-access")
    listing = call("arm-none-eabi-objdump", "-d", "-M", "reg-names-raw", code)
    assert set(re.findall(r"<(\w+)>:", listing)) >= ASSEMBLY[target]
    assert re.search(r"\br8\b", listing)
    assert not re.search(r"\br9\b", listing)


@pytest.mark.parametrize("target", MACHINES)
def test_the_compiler_may_add_to_every_function(target, tmp_path):
    check_build(
        every_kernel(), target, tmp_path, flags="-fstack-protector-all -finstrument-functions"
    )


@pytest.mark.parametrize("target", MACHINES)
@pytest.mark.parametrize(
    "name", sample(["resizes-int8", "slices-int8", "joins-int16", "gathers-int8"], 4)
)
def test_copies_make_no_unaligned_access(name, target, tmp_path, monkeypatch):
    trap = "loader,addr=0xe000ed14,data=0x208,data-len=4,cpu-num=0"  # sets CCR.UNALIGN_TRP
    monkeypatch.setenv("FIRMWARE_EMULATOR", f"qemu-system-arm -device {trap}")
    check_sample(name, target, 0, tmp_path)


EITHER = [
    "-O0",
    "-O0 -fstack-protector-all",
    "-Os -fno-omit-frame-pointer",
    "-O3 -fstack-protector-strong -funwind-tables",
    "-finstrument-functions",
    "-pg",
    "-mpure-code",
    "-ffixed-r9 -fno-omit-frame-pointer",
]
BUILDS = [
    *((compiler, flags) for compiler in COMPILERS for flags in EITHER),
    ("gcc", "-fprofile-arcs"),
    ("gcc", "-flto -fstack-protector-all"),
    ("gcc", "-fPIC -msingle-pic-base -mno-pic-data-is-text-relative"),
    ("gcc", "-O0 -fPIC -msingle-pic-base -mpic-register=r9 -mno-pic-data-is-text-relative"),
    ("clang", "-fstack-protector-all"),
]


@pytest.mark.slow
@pytest.mark.parametrize("target", MACHINES)
@pytest.mark.parametrize(("compiler", "flags"), sample(BUILDS, 5))
def test_other_flags(compiler, flags, target, tmp_path):
    check_build(every_kernel(), target, tmp_path, compiler, flags)


@pytest.mark.slow
def test_computed_jumps_land_where_branch_protection_allows(tmp_path):
    """QEMU does not enforce it, so the `bti` of a loop's eight steps and its end are counted."""
    flags = "-march=armv8.1-m.main+mve.fp+pacbti -mbranch-protection=bti"
    code = check_build(every_kernel(), "cortex-m55", tmp_path, "clang", flags)
    tile = call("arm-none-eabi-objdump", "--disassemble=tile_quick_2", code)
    assert len(re.findall(r"f3af 800f", tile)) >= 8 + 1
