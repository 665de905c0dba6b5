"""Builds a user's CMake project, and runs its program here or in QEMU."""

import numpy as np

from harness import ROOT
from tiny_models import call

BOARD = ROOT / "examples/firmware"
TOOLCHAIN = f"-DCMAKE_TOOLCHAIN_FILE={ROOT}/examples/keras_firmware/cortex-m4.cmake"

# Prints what the model `net` makes of an input of ones.
PRINTING_MAIN = """
#include <stdio.h>
#include "net.h"
static _Alignas(NET_ARENA_ALIGN) char arena[NET_ARENA_BYTES];
int main(void) {
    for (int i = 0; i < NET_INPUT_0_COUNT; i++)
        net_input_0(arena)[i] = 1;
    net_run(arena, net_input_0(arena), net_output_0(arena));
    for (int i = 0; i < NET_OUTPUT_0_COUNT; i++)
        printf("%.9g ", (double)net_output_0(arena)[i]);
}"""

# The same for the board, where the exit status is the self-test's.
TESTING_MAIN = """
#include "net.h"
static _Alignas(NET_ARENA_ALIGN) char arena[NET_ARENA_BYTES];
int main(void) { return net_self_test(arena); }"""

FOR_THE_BOARD = f"""
target_sources(program PRIVATE "{BOARD}/board.c")
target_link_options(program PRIVATE -nostartfiles "-T{BOARD}/board.ld")"""


def write_project(folder, lines, main=PRINTING_MAIN):
    """`lines` must link the executable `program` to a model."""
    folder.mkdir(exist_ok=True)
    (folder / "main.c").write_text(main)
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(user C)\n"
        f"add_executable(program main.c)\n{lines}\n"
    )


def configure(folder, *options, status=0):
    """The messages, without CMake's line breaks."""
    words = ("cmake", "-S", folder, "-B", folder / "build", "-Werror=dev", *options)
    return " ".join(call(*words, status=status).split())


def build(folder, status=0):
    return call("cmake", "--build", folder / "build", status=status)


def printed(folder):
    return np.array([call(folder / "build/program").split()], np.float32)


def emulate(image, machine="mps2-an386"):
    options = ("-display", "none", "-nic", "none", "-semihosting", "-kernel", image)
    return call("timeout", 60, "qemu-system-arm", "-M", machine, *options)
