"""Sequences and optional values inside a graph, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from harness import check_case, ingot, shared_path
from onnx_models import check, floats, oracle, parse, saved
from sequence_models import MODELS, model_of
from varying import BAD_INDEX, BAD_SHAPE, Build, RunError


def built(name, folder, *options):
    path = saved(model_of(MODELS[name]), folder)
    return path, Build(path, *options)


def agrees(build, path, *inputs):
    build.check(inputs, oracle(path, inputs))


def failure(build, *inputs, status=BAD_INDEX):
    with pytest.raises(RunError) as caught:
        build(*inputs)
    assert caught.value.status == status
    return str(caught.value)


def refusal(path, *options):
    return ingot("dump", path, *options, status=3).stderr


@pytest.mark.parametrize(
    "name",
    ["embedding_bag_dynamo", "embedding_bag_torchscript", "list_append_loop", "split_to_sequence"],
)
@pytest.mark.slow
def test_exported_files(name):
    check_case(shared_path(f"cases/formats/{name}"), "--target", "cortex-m4")


def test_known_positions_give_fixed_shapes(tmp_path):
    path, build = built("known", tmp_path)
    with build:
        agrees(build, path, floats(2, 7))
        assert not build.takes_shapes


def test_positions_from_the_data_are_checked(tmp_path):
    path, build = built("positions", tmp_path, "--dim", "n=1..6")
    with build:
        for n, *places in [
            (6, 0, 0, 0),
            (5, 2, 3, -1),
            (4, -2, -2, 2),
            (1, -1, 1, 0),
            (3, 1, 0, -3),
        ]:
            agrees(build, path, floats(2, n), *np.int64(places))
        for places in [(3, 0, 0), (-4, 0, 0), (0, 4, 0), (0, -4, 0), (0, 0, 4), (0, 0, -5)]:
            assert "position" in failure(build, floats(2, 5), *np.int64(places))


def test_splits_whose_sizes_are_data(tmp_path):
    path, build = built("splits", tmp_path, "--dim", "n=1..4")
    with build:
        for sizes, place in [([6], 0), ([1, 0, 3, 2], 2), ([4, 2], -1)]:
            agrees(build, path, floats(2, 6), np.int64(sizes), np.int64(place))
        assert "add up" in failure(
            build, floats(2, 6), np.int64([2, 3]), np.int64(0), status=BAD_SHAPE
        )


@pytest.mark.parametrize("name", ["appends", "reads"])
def test_lists_in_loops(name, tmp_path):
    path, build = built(name, tmp_path, "--dim", "n=1..6")
    with build:
        for n in [6, 1, 2, 5]:
            agrees(build, path, floats(n, 3))
        agrees(build, path, -np.abs(floats(3, 3)))


def test_many_trips_are_neither_unrolled_nor_copied(tmp_path):
    path, build = built("plain", tmp_path, "--dim", "n=5000")
    with build:
        agrees(build, path, floats(5000, 3))
        assert not build.takes_shapes
        assert len(build.kernels()) < 10
        assert build.report["arena_bytes"] < 3 * 5000 * 3 * 4


def test_a_condition_ends_the_list(tmp_path):
    assert "--dim data.trips=" in refusal(saved(model_of(MODELS["until"]), tmp_path))
    path, build = built("until", tmp_path, "--dim", "data.trips=0..8")
    with build:
        for start in [1, 30]:
            agrees(build, path, np.float32([start, 1]))
        assert "data.trips" in failure(build, np.float32([0, 0]), status=BAD_SHAPE)
        assert "empty" in failure(build, np.float32([99, 1]), status=BAD_SHAPE)


def test_optional_values(tmp_path):
    path, build = built("optional", tmp_path, "--dim", "n=0..4")
    with build:
        for n, flag in [(4, True), (1, False), (2, False)]:
            agrees(build, path, floats(n, 3), np.array(flag))
        assert "absent" in failure(build, floats(0, 3), np.array(True))


EDGES = {
    "seq(float[3])": "a sequence",
    "optional(float[3])": "an optional value",
    "map(int64, float[3])": "a map",
    "sparse_tensor(float[3])": "a sparse tensor",
}


@pytest.mark.parametrize("declared", EDGES)
def test_only_tensors_pass_the_edges(declared, tmp_path):
    text = f"g ({declared} x) => ({declared} y) {{ y = Identity(x) }}"
    message = refusal(saved(parse(text, 18), tmp_path))
    for port in ["input 'x'", "output 'y'"]:
        assert f"{port}: it is {EDGES[declared]}" in message
    assert message.count("help:") == 2


def test_the_remedies_at_the_edges_work(tmp_path):
    middle = "t = SequenceErase(s) u = SequenceInsert(t, x)"
    model = parse(f"g (seq(float[3]) s, float[3] x) => (seq(float[3]) u) {{ {middle} }}")
    message = refusal(saved(model, tmp_path))
    assert "SplitToSequence" in message
    assert "ConcatFromSequence" in message
    model.graph.output[0].ClearField("type")
    model.graph.input.pop(0)
    model.graph.node.insert(0, onnx.helper.make_node("SequenceConstruct", ["x"], ["s"]))
    assert "output 'u': error: it is a sequence" in refusal(saved(model, tmp_path))
    mended = f"""g (float[4,3] all, float[3] x) => (float[4,3] y) {{
        s = SplitToSequence<keepdims=0>(all) {middle}
        y = ConcatFromSequence<axis=0, new_axis=1>(u) }}"""
    check(parse(mended), tmp_path, floats(4, 3), floats(3))


def test_a_saved_sequence_is_no_tensor(tmp_path):
    path = saved(parse("g (float[3] x) => (float[3] y) { y = Relu(x) }"), tmp_path)
    data = tmp_path / "input.pb"
    data.write_bytes(numpy_helper.from_list([floats(3)], "sequence").SerializeToString())
    assert "a sequence" in ingot("run", path, "--input", data, status=3).stderr


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("s = SequenceConstruct(x) y = Relu(s)", "'s' is a sequence, where a tensor is needed"),
        ("y = SequenceLength()", "input 0"),
        ("y = SequenceAt(x, zero)", "'x' is a tensor, where a sequence is needed"),
        ("s = SequenceConstruct(x) y = SequenceAt(s, one)", "outside -1 to 0: it is 1"),
        ("s = SequenceEmpty() y = ConcatFromSequence<axis=0>(s)", "the sequence is empty"),
        ("s = SplitToSequence(x, zero) y = SequenceAt(s, zero)", "must be positive"),
        ("o = Optional() y = OptionalGetElement(o)", "an optional value is absent"),
        (
            "r = Gather(x, zero) s = SequenceConstruct(x, r) y = SequenceAt(s, i)",
            "holds float32[2,3] and float32[3]",
        ),
    ],
)
def test_refusal(nodes, message, tmp_path):
    model = model_of(f"g (float[2,3] x, int64 i) => (float y) {{ {nodes} }}")
    assert message in refusal(saved(model, tmp_path))
