"""Times a call from Python of a model that does next to nothing, beside ONNX Runtime's."""

import functools
import statistics
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper

import ingot
from engines import Engine
from run import time_interleaved

SHAPE = (1, 4)


def summing_model(names: list[str]) -> bytes:
    ports = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, SHAPE) for name in [*names, "y"]
    ]
    graph = helper.make_graph(
        [helper.make_node("Sum", names, ["y"])], "sum", ports[:-1], ports[-1:]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return bytes(model.SerializeToString())


def row(label: str, count: int, by_name: bool = False, writable: bool = True) -> str:
    inputs: dict[str, Any] = {f"x{i}": np.full(SHAPE, i + 1, np.float32) for i in range(count)}
    for array in inputs.values():
        array.flags.writeable = writable
    source = summing_model(list(inputs))
    model, session = ingot.compile(source), onnxruntime.InferenceSession(source)
    ours = functools.partial(
        model, *(() if by_name else inputs.values()), **(inputs if by_name else {})
    )
    theirs = functools.partial(session.run, None, inputs)
    np.testing.assert_array_equal(ours(), theirs()[0])
    times = time_interleaved({"Ingot": Engine(ours, list), "peer": Engine(theirs, list)}, 1)
    cells = (f"{statistics.median(each) * 1e6:.1f} µs" for each in times.values())
    return f"| {label} | {' | '.join(cells)} |"


def main() -> None:
    print("| Call | Ingot | ONNX Runtime |\n|---|--:|--:|")
    print(row("One input", 1))
    print(row("One input, by name", 1, by_name=True))
    print(row("One input, read-only", 1, writable=False))
    print(row("Three inputs", 3))
    print(row("Three inputs, by name", 3, by_name=True))


if __name__ == "__main__":
    main()
