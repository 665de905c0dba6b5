"""Generated loops are in a form that the C compiler vectorises."""

import subprocess

import numpy as np

from harness import assert_matches, report_of, run_model
from onnx_models import floats, saved, single
from toolchains import use_toolchain


def test_padding_around_pixels_is_copied_in_vectors(tmp_path, monkeypatch):
    x, widths = floats(3, 4, 40), [(1, 2), (2, 0), (0, 0)]
    model = single("y = Pad(x, pads)", {"x": x}, pads=np.int64(widths).T.ravel())
    path, target = saved(model, tmp_path), ("--target", "x86-avx2")
    flags = report_of("compile", path, "-o", tmp_path, "--name", "net", *target)["cflags"]
    words = ["gcc", "-O2", *flags, "-S", "-o-", "net.c"]
    code = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "movss" not in code

    use_toolchain(monkeypatch, "x86-avx2")
    assert_matches(run_model(path, [x], *target).outputs[0], np.pad(x, widths))
