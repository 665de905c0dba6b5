"""Several models in one firmware have each kernel once."""

import pytest

from harness import case_model, shared_path
from tiny_models import STRICT, call, compiled


def linked_functions(folder, flags, names):
    """The name and size of each function in an image that keeps these models' run functions."""
    kept = [f"-Wl,-u,{name}_run" for name in names]
    words = ("-nostartfiles", f"-Wl,--gc-sections,-e,{names[0]}_run", *kept, "-o", "image")
    call("arm-none-eabi-gcc", *flags, *(f"{name}.o" for name in names), *words, cwd=folder)
    lines = map(str.split, call("arm-none-eabi-nm", "-S", "image", cwd=folder).splitlines())
    code = [(line[3], int(line[1], 16)) for line in lines if len(line) == 4 and line[2] in "tT"]
    return [(name, size) for name, size in code if not name.startswith("ingot_")]


@pytest.mark.parametrize(
    "target",
    ["cortex-m4", *(pytest.param(t, marks=pytest.mark.slow) for t in ("cortex-m0", "cortex-m55"))],
)
def test_a_second_model_adds_little_code(target, tmp_path):
    for name in ("kws", "vww"):
        model = case_model(shared_path(f"cases/tflite/{name}"))
        options = ("--target", target, "--io", "int8", "--weights", "file")
        flags = compiled(model, tmp_path, name, *options)["cflags"]
        call("arm-none-eabi-gcc", "-O2", *STRICT, *flags, "-c", f"{name}.c", cwd=tmp_path)
    first, second, both = (
        linked_functions(tmp_path, flags, names) for names in (["kws"], ["vww"], ["kws", "vww"])
    )
    entries = [name for name, _ in both if name.startswith(("convolution_", "depthwise_"))]
    assert len(entries) == len(set(entries)) >= 2
    kernels = set(first) & set(second)
    saved = sum(size for _, size in first + second) - sum(size for _, size in both)
    assert saved >= 0.75 * sum(size for _, size in kernels) > 2000
