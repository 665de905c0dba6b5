"""Writes loop scripts, and checks them in C, under Python and through the printer."""

import difflib
import os
import sys
import tempfile
import textwrap
from pathlib import Path

import numpy as np

from harness import assert_all_match, ingot, refusal, run_model

os.environ.setdefault("PYTHON", sys.executable)


def written(folder, text, name="model.py"):
    path = Path(folder, name)
    path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return path


def printed(model, folder, *options):
    """The model's script, having required that printing it again changes no byte."""
    first, second = (Path(tempfile.mkdtemp(dir=folder)) for _ in range(2))
    ingot("compile", model, "--target", "script", "--name", "net", "-o", first, *options)
    ingot("compile", first / "net.py", "--target", "script", "-o", second)
    texts = [(out / "net.py").read_bytes().decode().splitlines(True) for out in (first, second)]
    assert texts[0] == texts[1], "".join(difflib.unified_diff(*texts, n=1))
    weights = [[path.read_bytes() for path in out.glob("*.weights")] for out in (first, second)]
    assert weights[0] == weights[1]
    return first / "net.py"


def shapes(**arrays):
    """--shape options for these parameters."""
    words = []
    for name, array in arrays.items():
        words += ["--shape", f"{name}={'x'.join(map(str, array.shape))}:{array.dtype}"]
    return words


def check_script(folder, text, inputs, want, *options, targets=("native", "script")):
    """Require these results from the text itself and, under Python, from its printed form.

    `inputs` is a dict by parameter. Returns the printed text."""
    source = written(folder, text)
    inputs = {name: np.asarray(value) for name, value in inputs.items()}
    again = printed(source, folder, *shapes(**inputs), *options)
    for target in targets:
        model, given = (again, ()) if target == "script" else (source, options)
        result = run_model(model, list(inputs.values()), "--target", target, *given)
        assert_all_match(result.outputs, want)
    return again.read_text()


def function(body, parameters='a: Tensor((4,), "float32")'):
    """A script of a few lines, which start at line 4 and may use the result `b`."""
    lines = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    return f"@script\ndef f({parameters}):\n    b = output_tensor((4,))\n{lines}\n    return b\n"


def refused(folder, text, *options, status=3):
    return refusal(written(folder, text), *options, status=status)
