"""Writes onnx's node tests to a folder. onnx computes them anew on each import, which is slow."""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests


def write_tensors(folder, stem, ports, values):
    """A port that is no tensor gets no file: its model is refused before any is read."""
    for index, (port, value) in enumerate(zip(ports, values, strict=False)):
        if not port.type.HasField("tensor_type"):
            continue
        if not isinstance(value, TensorProto):
            value = numpy_helper.from_array(np.asarray(value), port.name)
        (folder / f"{stem}_{index}.pb").write_bytes(value.SerializeToString())


def main(destination):
    warnings.simplefilter("ignore")
    for case in load_model_tests(kind="node"):
        data = destination / case.name / "test_data_set_0"
        data.mkdir(parents=True)
        (data.parent / "model.onnx").write_bytes(case.model.SerializeToString())
        (data.parent / "data.json").write_text(json.dumps({"rtol": case.rtol, "atol": case.atol}))
        inputs, outputs = case.data_sets[0]
        write_tensors(data, "input", case.model.graph.input, inputs)
        write_tensors(data, "output", case.model.graph.output, outputs)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
