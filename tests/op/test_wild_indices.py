"""An index that comes from data cannot leave its tensor, whatever it is.

Inputs and outputs are heap blocks of their exact size, so ASan sees any stray access. The ONNX
operators lie in a branch that is not taken: they are computed all the same, and no check ends the
run."""

import numpy as np
import pytest
from onnx import TensorProto, ValueInfoProto, helper

from harness import ingot, input_options, run_model
from onnx_models import floats, saved, single
from random_graphs.compare import SANITIZE
from tflite_builder import FLOAT, INT32, Model, check_against_oracle

INTEGERS = np.int64([-(2**63), -(2**32), -(2**31), -9, -1, 0, 8, 2**31 - 1, 2**32, 2**63 - 1])
REALS = np.float32([np.nan, np.inf, -np.inf, 3e38, -3e38, 2**31, -(2**31), 1e10, -9, 0.5, 40])

NODES = """
    rows = Gather<axis = 2>(x, list)
    narrow = Gather<axis = 1>(x, narrow)
    elements = GatherElements<axis = 3>(x, each)
    points = GatherND(x, pairs)
    written = ScatterElements<axis = 3>(x, each, x)
    summed = ScatterElements<axis = 2, reduction = "add">(x, each, x)
    placed = ScatterND(x, pairs, points)
    reversed = ReverseSequence<batch_axis = 0, time_axis = 1>(x, two)
    cached = TensorScatter<axis = 2>(x, block, two)
    circular = TensorScatter<axis = 2, mode = "circular">(x, block, two)
    hot = OneHot(list, depth, off_on)
    hot_real = OneHot(boxes, depth, off_on)
    unpooled = MaxUnpool<kernel_shape = [2, 2], strides = [2, 2]>(x, each)
    triangle = Trilu(x, scalar)
    loss = NegativeLogLikelihoodLoss(x, labels)
    entropy = SoftmaxCrossEntropyLoss(x, labels)
    turned = RotaryEmbedding(x, angles, angles, positions)
    aligned = RoiAlign<sampling_ratio = 2, output_height = 2>(x, boxes, list)
    deformed = DeformConv(x, filters, offsets)
    cropped = Resize<mode = "linear", coordinate_transformation_mode = "tf_crop_and_resize">(
        x, region, , sizes)
    states = RNN<hidden_size = 2>(sequence, cell, cell, , lengths)
"""
BLOCK = "end = Add(start, length)  block = Slice(x, start, end, axis)"
SAMPLES = [
    f'{mode}_{edge} = GridSample<mode = "{mode}", padding_mode = "{edge}">(x, grid)'
    for mode, edge in (("nearest", "zeros"), ("linear", "reflection"), ("cubic", "border"))
]


@pytest.fixture(autouse=True)
def sanitized(monkeypatch):
    monkeypatch.setenv("CFLAGS", f"-O0 {SANITIZE}")


def wild(values, *shape, turn=0):
    return np.resize(np.roll(values, turn), shape)


def onnx_inputs(turn):
    shapes = {"list": [10], "each": [2, 3, 4, 6], "pairs": [11, 2], "two": [2], "start": [1]}
    shapes |= {"scalar": [], "labels": [2, 4, 6], "positions": [2, 4]}
    inputs = {name: wild(INTEGERS, *shape, turn=turn) for name, shape in shapes.items()}
    shapes = {"boxes": [10, 4], "offsets": [2, 2, 4, 6], "region": [8], "grid": [2, 11, 3, 2]}
    inputs |= {name: wild(REALS, *shape, turn=turn) for name, shape in shapes.items()}
    narrow = INTEGERS.clip(-(2**31), 2**31 - 1).astype(np.int32)
    inputs |= {"narrow": narrow, "lengths": wild(narrow, 10), "sequence": floats(3, 10, 2)}
    return {"x": floats(2, 3, 4, 6), "angles": floats(5, 3), **inputs}


def in_a_branch(graph):
    """Makes the graph give the sum of each result if `taken`, and otherwise zeros."""
    names = [node.output[0] for node in graph.node]
    sums = [helper.make_node("ReduceSum", [n], [f"{n}_sum"], keepdims=0) for n in names[1:]]
    zeros = [helper.make_node("Constant", [], [f"{n}_0"], value_float=0.0) for n in names[1:]]

    def branch(nodes, results):
        outputs = [ValueInfoProto(name=node.output[0]) for node in results]
        return helper.make_graph(nodes, "branch", [], outputs)

    results = [f"{name}_out" for name in names[1:]]
    branches = {
        "then_branch": branch([*graph.node, *sums], sums),
        "else_branch": branch(zeros, zeros),
    }
    del graph.node[:], graph.output[:]
    graph.node.append(helper.make_node("If", ["taken"], results, **branches))
    graph.output.extend(ValueInfoProto(name=name) for name in results)
    graph.input.append(helper.make_tensor_value_info("taken", TensorProto.BOOL, []))


@pytest.mark.parametrize("target", ["c", pytest.param("native", marks=pytest.mark.slow)])
def test_onnx(target, tmp_path):
    weights = {"depth": 5, "off_on": floats(2), "length": [2], "axis": [2], "sizes": [2, 3, 5, 5]}
    weights |= {"filters": floats(2, 3, 1, 1), "cell": floats(1, 2, 2)}
    model = single(" ".join([BLOCK, *SAMPLES, NODES]), onnx_inputs(0), 24, **weights)
    in_a_branch(model.graph)
    path = saved(model, tmp_path)
    for turn in range(len(REALS)):
        inputs = {**onnx_inputs(turn), "start": np.int64([1]), "taken": np.array(False)}
        assert not np.any(run_model(path, inputs, "--target", target).outputs)


def test_tflite(tmp_path):
    model = Model()
    g = model.main
    x = g.input(FLOAT, (4, 5, 6))

    def indices(*shape):
        return g.input(INT32, shape, np.zeros(shape))

    g.apply("GATHER", [x, indices(4, 3)], axis=2, batchDims=1)
    g.apply("GATHER_ND", [x, indices(7, 2)])
    g.apply("EMBEDDING_LOOKUP", [indices(10), x], FLOAT)
    g.apply("SLICE", [x, indices(3), [2, 1, 4]])
    g.apply("REVERSE_SEQUENCE", [x, indices(5)], seqDim=0, batchDim=1)
    g.apply("SCATTER_ND", [indices(4, 1), x, [3, 5, 6]], FLOAT)
    g.apply("ONE_HOT", [indices(10), 5, g.constant(1, FLOAT), g.constant(0, FLOAT)], FLOAT)
    path, values = model.save(tmp_path), INTEGERS.clip(-(2**31), 2**31 - 1).astype(np.int32)
    for turn in range(len(values)):
        inputs = [g.data[0], *(wild(values, *data.shape, turn=turn) for data in g.data[1:])]
        words = (path, *input_options(inputs, tmp_path), "--target", "c", "-o", tmp_path / "out")
        assert "is outside" in ingot("run", *words, status=3).stderr


def test_a_tflite_update_moves_inside_its_tensor(tmp_path):
    model = Model()
    g = model.main
    x, start = g.input(FLOAT, (4, 5)), g.input(INT32, (2,), np.zeros(2))
    g.apply("DYNAMIC_UPDATE_SLICE", [x, g.apply("SLICE", [x, [0, 0], [2, 2]]), start])
    for starts in ([-(2**31), 2**31 - 1], [3, -1]):
        check_against_oracle(model.save(tmp_path), [g.data[0], np.int32(starts)], ["c"])
