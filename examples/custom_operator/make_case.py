"""Writes a nearest-centre classifier that uses CDist, with an input and NumPy's answers."""

import sys
from pathlib import Path

import numpy as np
import onnx

GRAPH = """
<ir_version: 10, opset_import: ["": 17, "com.example": 1]>
nearest (float[4, 16] points) => (float[4, 10] distances, int64[4] nearest) {
    distances = com.example.CDist <metric = "euclidean"> (points, centres)
    nearest = ArgMin <axis = 1, keepdims = 0> (distances)
}
"""


def write_case(folder: Path) -> None:
    random = np.random.default_rng(0)
    points = random.standard_normal((4, 16), np.float32)
    centres = random.standard_normal((10, 16), np.float32)
    model = onnx.parser.parse_model(GRAPH)
    model.graph.initializer.append(onnx.numpy_helper.from_array(centres, "centres"))

    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    np.save(folder / "input_0.npy", points)
    distances = np.linalg.norm(points[:, None] - centres, axis=-1)
    np.save(folder / "output_0.npy", distances)
    np.save(folder / "output_1.npy", distances.argmin(axis=1))


if __name__ == "__main__":
    write_case(Path(sys.argv[1]))
