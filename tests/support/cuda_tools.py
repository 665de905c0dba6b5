"""nvcc, CUTLASS and a GPU for the tests. Without a real one, tests/support/ptx stands in for it."""

import functools
import re
import shlex
import subprocess
import sysconfig
from pathlib import Path

from harness import ROOT, report_of

PACKAGES = Path(sysconfig.get_path("purelib"))
TOOLKIT = PACKAGES / "nvidia" / "cu13"
NVCC = TOOLKIT / "bin" / "nvcc"
CUTLASS = PACKAGES / "cutlass_library" / "source"
TARGETS = ("cuda-sm80", "cuda-sm90")
STRICT = ["-Werror=all-warnings", "-Xptxas=--warn-on-spills,--warning-as-error"]


@functools.cache
def stand_in(parent):
    """A folder with the interpreter under the driver's name. It is the runtime too."""
    folder = parent / "stand-in"
    folder.mkdir()
    # Each worker needs it, and ccache spares all but the first.
    command = ["ccache", "g++", "-std=c++17", "-O2", "-Wall", "-Wextra", "-Werror", "-fPIC", "-c"]
    command += ["-isystem", TOOLKIT / "include", ROOT / "tests/support/ptx" / "stand_in.cpp"]
    subprocess.run(command, cwd=folder, check=True)
    subprocess.run(["g++", "-shared", "stand_in.o", "-o", "libcuda.so.1"], cwd=folder, check=True)
    return folder


def interpreter_environment(target, parent):
    folder = stand_in(parent)
    flags = [*STRICT, "--no-compress", "-cudart=none", f"-L{folder}", "-l:libcuda.so.1"]
    return {
        "NVCC": NVCC,
        "NVCCFLAGS": shlex.join(flags),
        "LD_LIBRARY_PATH": folder,
        "PTX_GPU": target[-2:],
    }


def gpu_environment(target, parent):
    """The variables with which `ingot run` works for a target."""
    real = {"NVCC": NVCC, "NVCCFLAGS": shlex.join(STRICT)}
    runs = {entry["name"]: entry["runs"] for entry in report_of("targets", env=real)["targets"]}
    return real if runs[target] else interpreter_environment(target, parent)


def build_object(folder, report):
    """Build what `ingot compile` wrote, as the manual says to."""
    command = [NVCC, *report["cflags"], *STRICT, f"-I{CUTLASS / 'include'}"]
    subprocess.run([*command, "-c", f"{report['name']}.cu"], cwd=folder, check=True)
    return folder / f"{report['name']}.o"


def machine_code(program):
    """The opcodes in the SASS of each kernel, by its mangled name."""
    listing = subprocess.check_output(
        [TOOLKIT / "bin" / "cuobjdump", "-sass", program], env={"PATH": TOOLKIT / "bin"}, text=True
    )
    return {
        function.split()[0]: set(re.findall(r"\*/\s+(?:@\S+ )?([A-Z]+)", function))
        for function in listing.split("Function :")[1:]
    }


def assert_tensor_cores_and_no_spills(program, target):
    """Returns the number of CUTLASS kernels."""
    gemm = "device_kernel" if target == "cuda-sm90" else "gemm_sm80"
    count = 0
    for name, opcodes in machine_code(program).items():
        if gemm in name or "ImplicitGemm" in name:
            assert ("HGMMA" if "device_kernel" in name else "HMMA") in opcodes, name
            assert not opcodes & {"LDL", "STL"}, name
            count += 1
    return count
