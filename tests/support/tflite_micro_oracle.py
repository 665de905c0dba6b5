"""TFLite Micro's interpreter, and cases whose answers come from it."""

import sys

import numpy as np

from harness import ROOT, ingot

sys.path.append(str(ROOT / ".venv/tflite-micro"))  # where scripts/setup puts it
from tflite_micro import runtime
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema


class MicroOracle:
    """State lasts from one call to the next."""

    def __init__(self, path):
        self.content = path.read_bytes()  # the interpreter reads it in place
        self.count = schema.Model.GetRootAs(self.content).Subgraphs(0).OutputsLength()
        self.interpreter = runtime.Interpreter.from_bytes(self.content, arena_size=1 << 24)

    def __call__(self, inputs):
        for position, data in enumerate(inputs):
            self.interpreter.set_input(np.array(data), position)
        self.interpreter.invoke()
        return [np.array(self.interpreter.get_output(i)) for i in range(self.count)]


def check_runs(folder, runs, answers, targets):
    """Makes the model's folder a case of consecutive runs, and verifies it on each target."""
    for number, (inputs, outputs) in enumerate(zip(runs, answers, strict=True)):
        run = folder / f"run_{number}"
        run.mkdir()
        for stem, arrays in (("input", inputs), ("output", outputs)):
            for position, data in enumerate(arrays):
                np.save(run / f"{stem}_{position}.npy", data)
    for target in targets:
        done = ingot("verify", folder, "--target", target, status=None)
        assert "1 passed, 0 failed" in done.stdout, f"{target}: {done.stdout}{done.stderr}"
