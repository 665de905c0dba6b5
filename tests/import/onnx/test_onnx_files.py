"""ONNX files as tools really save them, those we must refuse, and damaged ones."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from harness import (
    DIGITS,
    assert_all_match,
    assert_matches,
    refusal,
    run_model,
)
from onnx_models import check, floats, oracle, parse, saved, single

X = floats(2, 3)


def dense():
    text = "dense (float[2,3] x) => (float[2,4] y) { m = MatMul(x, w) y = Add(m, b) }"
    return parse(text, w=floats(3, 4), b=floats(4))


def with_external_data(folder):
    path = folder / "model.onnx"
    onnx.save(dense(), path, save_as_external_data=True, location="weights", size_threshold=0)
    return path


def test_external_data(tmp_path):
    path = with_external_data(tmp_path)
    assert_all_match(run_model(path, [X]).outputs, oracle(path, [X]))


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("offset", "4096", "lie outside 'weights'"),
        ("offset", "-4", "is not a size"),
        ("length", "8", "needs 48 bytes, but has 8"),
        ("location", "absent", "absent"),
        ("location", "../weights", "folder"),
    ],
)
def test_bad_external_data(tmp_path, key, value, message):
    (tmp_path / "inner").mkdir()
    path = with_external_data(tmp_path / "inner")
    (tmp_path / "weights").write_bytes((path.parent / "weights").read_bytes())
    model = onnx.load(path, load_external_data=False)
    next(
        entry for entry in model.graph.initializer[0].external_data if entry.key == key
    ).value = value
    path.write_bytes(model.SerializeToString())
    assert message in refusal(path)


def test_nodes_out_of_order(tmp_path):
    model = dense()
    model.graph.node.reverse()
    check(model, tmp_path, X)


def test_const_overrides_a_weight_that_is_an_input(tmp_path):
    model = dense()
    model.graph.input.append(helper.make_tensor_value_info("b", onnx.TensorProto.FLOAT, [4]))
    np.save(tmp_path / "b.npy", np.ones(4, np.float32))
    result = run_model(saved(model, tmp_path), [X], "--const", f"b={tmp_path / 'b.npy'}")
    assert_matches(result.outputs[0], X @ floats(3, 4) + 1)


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_weights(tmp_path, indices):
    model = parse("sparse (float[2,3] x) => (float[2,3] y) { y = Add(x, s) }")
    values = numpy_helper.from_array(np.float32([7, 9]), "s")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [2, 3])
    model.graph.sparse_initializer.append(sparse)
    result = run_model(saved(model, tmp_path), [X])
    assert_matches(result.outputs[0], X + np.float32([[0, 7, 0], [0, 0, 9]]))


def test_weights_of_every_type_in_lists(tmp_path):
    names = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64"
    arrays = {name: np.array([-3, 0, 100]).astype(name) for name in names.split()}
    model = parse("lists (int64[2] i) => () {}")
    for name, array in arrays.items():
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.initializer.append(helper.make_tensor(name, element, [3], array))
        model.graph.node.append(helper.make_node("Gather", [name, "i"], [f"{name}_out"]))
        model.graph.output.append(helper.make_tensor_value_info(f"{name}_out", element, [2]))
    result = run_model(saved(model, tmp_path), [np.int64([2, 0])])
    assert_all_match(result.outputs, [array[[2, 0]] for array in arrays.values()])


def test_all_that_is_unsupported_is_listed_at_once(tmp_path):
    text = """bad (float[2,3] x, string[1] words, seq(float[2]) many) => (float[2,3] y) {
        c = StringConcat(words, words)
        d = acme.Warp(x)
        e = acme.Warp(d)
        y = Loop<body = b (int64 i, bool c, float[2,3] v) => (bool c, float[2,3] w) {
            w = ImageDecoder(v)
        }>(, , e)
    }"""
    message = refusal(saved(parse(text, 20, ["acme"]), tmp_path))
    for part in ["'words'", "'many'", "StringConcat", "ImageDecoder", "(acme.Warp) and 1 more"]:
        assert part in message
    assert message.count("help:") == 5


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (
            "y = Relu<slope=0.5>(x)",
            "node 'y' (Relu): error: the attribute 'slope' is not supported",
        ),
        ("y = LeakyRelu<alpha=1>(x)", "the attribute 'alpha' should be a float"),
        ('y = Gelu<approximate="erf">(x)', "cannot be 'erf'"),
        ("y = Relu(x, x)", "takes at most 1"),
        ("y = Add(x)", "input 1 is missing"),
        ("y = Add(x, nothing)", "nothing defines the tensor 'nothing'"),
        ("a = Relu(y) y = Relu(a)", "nothing defines"),
        ("y = Relu(x) y = Neg(x)", "'y' is defined twice"),
        ("y = Cast<to=8>(x)", "the element type string is not supported"),
        ("y = Reshape(x, n)", "nothing in the model bounds it"),
        ("y = Transpose<perm=[0,0]>(x)", "named twice"),
        ("y = MatMul(x, x)", "sizes do not match"),
        ("i = Constant<value_int=2>() y = Gather(x, i)", "outside -2 to 1: it is 2"),
        (
            """t = Constant<value=bool{1}>()
            y = Loop<body = b (int64 i, bool c, float[2,3] v) => (bool d, float[?,3] w) {
                d = Not(c) w = Concat<axis=0>(v, v) }>(, t, x)""",
            "--dim data.carried_0=",
        ),
        (
            """t = Constant<value=bool{1}>()
            y = Loop<body = b (int64 i, bool c) => (bool d, int64 s) {
                d = Cast<to=9>(i) s = Identity(i) }>(, t)""",
            "--dim data.trips=",
        ),
    ],
)
def test_refusal(tmp_path, nodes, message):
    model = single(nodes, {"x": X, "n": np.int64([6])}, 20)
    assert message in refusal(saved(model, tmp_path))


def test_function_that_calls_itself(tmp_path):
    text = """main (float[2] x) => (float[2] y) { y = local.Again(x) }
        <domain: "local", opset_import: ["local": 1]> Again (x) => (y) { y = local.Again(x) }"""
    assert "nested too deeply" in refusal(saved(parse(text, 17, ["local"]), tmp_path))


def test_deeply_nested_subgraphs(tmp_path):
    nodes = "y = Relu(x)"
    for _ in range(20):
        nodes = f"""y = If<then_branch = a () => (float[2,3] y) {{ {nodes} }},
                           else_branch = b () => (float[2,3] z) {{ z = Neg(x) }}>(c)"""
    model = single(nodes, {"x": X, "c": np.array(True)})
    assert "nested too deeply" in refusal(saved(model, tmp_path))


def test_truncated_file(tmp_path):
    whole, path = (DIGITS / "float" / "model.onnx").read_bytes(), tmp_path / "cut.onnx"
    for size in [*range(1, len(whole), len(whole) // 20), len(whole) - 6, len(whole) - 1]:
        path.write_bytes(whole[:size])
        assert "cut.onnx" in refusal(path)
