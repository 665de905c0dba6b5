"""Builds users' own programs for RISC-V with picolibc, and runs them in QEMU."""

from tiny_models import call

TARGETS = ("riscv32", "riscv32-vector")
GCC = ("riscv64-unknown-elf-gcc", "--specs=picolibc.specs")
# gcc 12 finds no libraries for an -march with vectors.
CORE = ("-march=rv32imc", "-mabi=ilp32")
PROGRAM = (
    "--oslib=semihost",
    "--crt0=semihost",
    "-Wl,--defsym=__flash=0x80000000,--defsym=__flash_size=0x800000",
    "-Wl,--defsym=__ram=0x80800000,--defsym=__ram_size=0x800000,--defsym=__stack_size=0x4000",
)


def emulate(image):
    machine = ("-M", "virt", "-cpu", "rv32,v=true,vext_spec=v1.0", "-bios", "none")
    options = ("-display", "none", "-nic", "none", "-semihosting", "-kernel", image)
    return call("timeout", 60, "qemu-system-riscv32", *machine, *options)
