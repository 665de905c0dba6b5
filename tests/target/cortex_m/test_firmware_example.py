"""What docs/microcontrollers.md promises for real boards, on the example that it walks through."""

import os
import re
import shlex

import numpy as np
import pytest

from harness import INGOT, ROOT, case_model, ingot, refusal, report_of, sample, shared_path
from onnx_models import oracle
from tiny_models import CFLAGS, FLOAT_MODEL, INT8_MODEL, STRICT, call, compiled

MANUAL = (ROOT / "docs/microcontrollers.md").read_text()
WALKTHROUGH = re.search(r"```sh\n(ingot compile examples.*?)```", MANUAL, re.DOTALL)[1]
*COMPILES, BUILD, EMULATE = map(shlex.split, WALKTHROUGH.replace("\\\n", "").splitlines())


def build(folder, *flags, options=()):
    """Follows the manual, in a folder that has the examples."""
    (folder / "examples").symlink_to(ROOT / "examples")
    for command in COMPILES:
        call(INGOT, *command[1:], *options, cwd=folder)
    call(*BUILD, *STRICT, *flags, cwd=folder)
    return folder / BUILD[BUILD.index("-o") + 1]


def emulate(folder, status=0):
    return call("timeout", 60, *EMULATE, cwd=folder, status=status)


def addresses(image):
    lines = (line.split() for line in call("arm-none-eabi-nm", image).splitlines())
    return {words[2]: int(words[0], 16) for words in lines if len(words) == 3}


def test_two_models_pass_their_tests_and_share_an_arena(tmp_path):
    image = build(tmp_path)
    text = emulate(tmp_path)
    source = (ROOT / "examples/firmware/main.c").read_text()
    picture = np.array([list(row) for row in re.findall(r'"([.#]{8})"', source)]) == "#"
    (scores,) = oracle(FLOAT_MODEL, [picture.reshape(1, 8, 8, 1).astype(np.float32)])
    assert "self-test passed" in text
    assert re.findall(r"digit: (\d)", text) == [str(scores.argmax())] * 2
    size = re.search(r"(\w+) b arena", call("arm-none-eabi-nm", "-S", image))[1]
    largest = report_of("inspect", FLOAT_MODEL, "--target", "cortex-m4")["arena_bytes"]
    assert int(size, 16) == largest


def test_the_profile_agrees_with_the_emulator(tmp_path):
    build(tmp_path)
    lines = [line.split() for line in emulate(tmp_path).splitlines()]
    report = report_of("profile", INT8_MODEL, "--target", "cortex-m4")
    rows = [words for words in lines if words[0].isdigit()]
    for row, layer in zip(rows, report["layers"], strict=True):
        shape = ",".join(map(str, layer["shape"]))
        assert row[2:5] == [layer["kernel"], f"int8[{shape}]", str(layer["macs"])]
        # The board's clock ticks once in 40 instructions.
        assert int(row[5]) * 40 == pytest.approx(layer["instructions"], abs=80)
    total = next(words for words in lines if words[0] == "total")
    assert int(total[1]) == report["macs"]
    assert int(total[2]) == pytest.approx(sum(int(row[5]) for row in rows), abs=len(rows))


@pytest.mark.parametrize("weights", ["arrays", "file"])
def test_weights_and_kernels_go_in_their_sections(weights, tmp_path):
    flags = ('-DINGOT_WEIGHTS_SECTION=".external"', '-DINGOT_KERNEL_SECTION=".fast_code"')
    found = addresses(build(tmp_path, *flags, "-Wa,-Iout", options=("--weights", weights)))
    ending = "_weights_0" if weights == "arrays" else "digits_weights_file"
    assert {found[name] >> 24 for name in found if name.endswith(ending)} == {0x21}
    assert found["convolution_dsp"] >> 24 == found["tile_relu_3"] >> 24 == 0x20
    assert "self-test passed" in emulate(tmp_path)


def test_hooks_run_beside_the_profile(tmp_path):
    flags = ["-include", "examples/firmware/board.h"]
    build(tmp_path, *flags, '-DINGOT_LAYER_END(index)=board_log(index == 5 ? "fed 5" : "fed")')
    # Once in the self-test, ten times in the profile, and once for the picture; and twice in float.
    assert emulate(tmp_path).count("fed 5") == 14


@pytest.mark.parametrize(
    ("pattern", "status"), [(r"weights_0\[.*\{\s*(-?\d+)", 1), (r"\.zero = (-128)", 2)]
)
def test_the_self_test_finds_damage(pattern, status, tmp_path):
    build(tmp_path)
    source = (tmp_path / "out/digits.c").read_text()
    found = re.search(pattern, source)
    damaged = source[: found.start(1)] + str(int(found[1]) ^ 0x70) + source[found.end(1) :]
    (tmp_path / "out/digits.c").write_text(damaged)
    call(*BUILD, cwd=tmp_path)
    assert "self-test failed" in emulate(tmp_path, status)


def test_the_self_test_and_the_profile_work_on_a_host_and_with_state(tmp_path):
    model = case_model(shared_path("cases/tflite/okay_nabu"))
    report = compiled(model, tmp_path, "net", "--target", "c", "--self-test")
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "net.h"
        static _Alignas(NET_ARENA_ALIGN) char arena[NET_ARENA_BYTES];
        static _Alignas(NET_ARENA_ALIGN) char state[NET_STATE_BYTES];
        static uint32_t now = 0xffffff00; /* about to wrap */
        static uint32_t read_clock(void) { return now += 7; }
        static void log_line(const char *line) { puts(line); }
        int main(void) {
            net_reset(state);
            net_profile(arena, state, 3, read_clock, log_line);
            return net_self_test(arena, state);
        }""")
    flags = [*STRICT, *CFLAGS, *report["cflags"], "-DINGOT_PROFILE"]
    call("cc", "-std=c99", "-pedantic", *flags, "-c", "net.c", cwd=tmp_path)
    call("cc", *flags, "main.c", "net.o", *report["ldflags"], cwd=tmp_path)
    lines = call(tmp_path / "a.out").splitlines()
    assert [line.split()[-1] for line in lines[1:-1]] == ["7"] * len(report["layers"])


def test_portable_kernels_can_be_tested_on_a_host(tmp_path):
    model = case_model(shared_path("cases/tflite/kws"))
    compiled(model, tmp_path, "net", "--target", "cortex-m0", "--self-test")
    (tmp_path / "main.c").write_text("""
        #include "net.c"
        static _Alignas(NET_ARENA_ALIGN) char arena[NET_ARENA_BYTES];
        int main(void) { return net_self_test(arena); }""")
    call("cc", "-O2", "-fno-strict-aliasing", *STRICT, *CFLAGS, "main.c", cwd=tmp_path)
    call(tmp_path / "a.out")


@pytest.mark.parametrize("target", sample(["cortex-m0", "cortex-m4", "cortex-m55"], 3))
def test_int8_code_has_no_floats_no_globals_and_no_library(target, tmp_path):
    model = case_model(shared_path("cases/tflite/mcunet_vww1"))
    options = ("--target", target, "--io", "int8", "--weights", "file")
    report = compiled(model, tmp_path, "net", *options)
    call("arm-none-eabi-gcc", "-O2", *STRICT, *report["cflags"], "-c", "net.c", cwd=tmp_path)
    symbols = [
        line.split() for line in call("arm-none-eabi-nm", "-P", tmp_path / "net.o").splitlines()
    ]
    kinds = {words[0]: words[1] for words in symbols}
    # A weak name, by which models share a kernel, counts as what it is another name for.
    assert {kinds[re.sub(r"^ingot_(.*)_\d+$", r"\1", name)] for name in kinds} <= set("TtRrU")
    helpers = r"mem(set|cpy)|__aeabi_(u?idiv(mod)?|lmul|llsl|llsr|lasr)|__clz[sd]i2"
    assert all(re.fullmatch(helpers, words[0]) for words in symbols if words[1] == "U")
    code = call("arm-none-eabi-objdump", "-d", tmp_path / "net.o")
    assert not re.search(r"\tv\w+\.f(16|32|64)", re.sub(r"\tvmov\S*", "", code))
    assert report["ldflags"] == []


@pytest.mark.parametrize("target", ["cortex-m4", "cortex-m55"])
def test_clang_builds_the_kernels(target, tmp_path, monkeypatch):
    """Debian's clang has no libraries for these cores, so gcc links what it compiles."""
    wrapper = tmp_path / "clang-then-gcc"
    wrapper.write_text(
        "#!/bin/sh\nset -e\n"
        'clang --target=arm-none-eabi -isystem /usr/include/newlib -Qunused-arguments -c "$@"\n'
        "mv ingot-program board-main.o\n"
        'for word; do shift; [ "$word" = board-main.c ] && word=board-main.o; set -- "$@" "$word"; '
        "done\n"
        'arm-none-eabi-gcc "$@"\n'
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("FIRMWARE_CC", os.fspath(wrapper))
    monkeypatch.setenv("FIRMWARE_CFLAGS", "-fshort-enums " + " ".join(STRICT))
    cases = (shared_path("cases/tflite/mcunet_vww1"), FLOAT_MODEL.parent, INT8_MODEL.parent)
    ingot("verify", *cases, "--target", target)


def test_options_that_make_no_sense_are_refused():
    assert "one core" in refusal(INT8_MODEL, "--target", "cortex-m4", "--threads", 2, status=2)
    assert "--self-test" in refusal(INT8_MODEL, "--target", "rtl", "--self-test", status=2)
