"""--op: scripts as the definitions of ONNX and TFLite operators."""

import sys

import numpy as np
import pytest
from flatbuffers import flexbuffers

from harness import ROOT, assert_all_match, check_case, numbered, refusal, run_model
from onnx_models import floats, oracle, parse, saved, single
from scripts import printed, written
from tiny_models import call

EXAMPLE = ROOT / "examples" / "custom_operator"
CDIST = f"CDist={EXAMPLE / 'cdist.py'}"


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("case")
    call(sys.executable, EXAMPLE / "make_case.py", folder)
    return folder


@pytest.mark.parametrize("options", [(), ("--threads", 2), ("--target", "script")])
def test_the_worked_example(case, options):
    layers = check_case(case, "--op", CDIST, *options).report["layers"]
    assert (layers[0]["name"], layers[0]["ops"]) == ("distances", ["com.example.CDist"])


def test_a_printed_model_contains_its_definitions(case, tmp_path):
    script = printed(case / "model.onnx", tmp_path, "--op", f"com.example.{CDIST}")
    points = np.load(case / "input_0.npy")
    assert_all_match(
        run_model(script, [points]).outputs, [np.load(path) for path in numbered(case, "output")]
    )


def test_the_refusal_offers_a_script(case):
    assert "--op com.example.CDist=FILE.py" in refusal(case / "model.onnx")


@pytest.mark.parametrize("value", ["CDist", "=cdist.py", "CDist="])
def test_the_option_needs_a_type_and_a_file(case, value):
    assert "as in --op" in refusal(case / "model.onnx", "--op", value, status=2)


CLIP = """
    def clip(x, low=None, high=None):
        y = output_tensor(x.shape, x.dtype)
        for i in vectorize(x.size):
            value = x.flat[i]
            if x is not None and low is not None:
                value = max(value, low)
            if high != None:
                value = min(value, high)
            y.flat[i] = value
        return y
"""


def test_a_definition_serves_in_a_loop_and_with_inputs_left_out(tmp_path):
    model = parse(
        """g (float[2, 3] x) => (float[2, 3] y, float[3, 2] z) {
            y = Loop(trips, "", x) <body = body (int64 i, bool go, float[2, 3] h)
                                              => (bool still, float[2, 3] next) {
                still = Identity(go)
                twice = Add(h, h)
                next = Clip(twice, "", top)
            }>
            t = Transpose(x)
            z = Clip(t, top)
        }""",
        trips=np.int64(3),
        top=np.float32(0.5),
    )
    path, x = saved(model, tmp_path), floats(2, 3)
    result = run_model(path, [x], "--op", f"Clip={written(tmp_path, CLIP)}")
    assert_all_match(result.outputs, oracle(path, [x]))
    assert [layer["kernel"] for layer in result.report["layers"]].count("loops:script") == 2


SPLIT = """
    def split(x, sizes, gain, bias, mode):
        assert mode == "plain", "only plain"
        head = output_tensor((sizes[0],))
        tail = output_tensor((sizes[1],))
        for i in range(len(x)):
            if i < sizes[0]:
                head[i] = x[i] * gain
            else:
                tail[i - sizes[0]] = x[i] + bias[1]
        return head, tail
"""
ATTRIBUTES = "sizes = [2, 3], gain = 1.5, bias = float[2] {0, 7}"


def split_model(folder, attributes, outputs="a, b", inputs="x"):
    node = f"{outputs} = my.Split <{attributes}> ({inputs})"
    return saved(single(node, {"x": floats(5)}, domains=["my"]), folder)


def test_attributes_become_arguments(tmp_path):
    path, x = split_model(tmp_path, f'{ATTRIBUTES}, mode = "plain"'), floats(5)
    result = run_model(path, [x], "--op", f"my.Split={written(tmp_path, SPLIT)}")
    assert_all_match(result.outputs, [x[:2] * np.float32(1.5), x[2:] + 7])


@pytest.mark.parametrize(
    ("more", "keywords", "said"),
    [
        (', mode = "plain", axis = 1', {}, "1:5: error: the operator has an attribute 'axis'"),
        ("", {}, "1:33: error: the operator has no input or attribute for 'mode'"),
        (', mode = "fancy"', {}, "2:5: error: this assertion fails: only plain"),
        (', mode = "plain"', {"outputs": "a, b, c"}, "has 3 outputs, but this returns 2"),
        (', mode = "plain"', {"inputs": "x, x"}, "has 2 inputs, which is more than this takes"),
    ],
)
def test_a_definition_that_does_not_fit_is_refused(more, keywords, said, tmp_path):
    path = split_model(tmp_path, ATTRIBUTES + more, **keywords)
    message = refusal(path, "--op", f"Split={written(tmp_path, SPLIT)}")
    assert said in message
    assert f"note: this is for node 'a' (my.Split) of {path}, on float32[5]" in message


def test_a_tflite_custom_operator_gets_its_options_and_scales(tmp_path):
    from tflite_builder import FLOAT, Kind, Model

    source = """
        def f(x, gain, shift, offsets, weights, label, on, input_0_scale, input_0_zero_point):
            assert label == "hello" and on
            y = output_tensor(x.shape)
            for i in range(len(x)):
                real = (x[i] - input_0_zero_point) * input_0_scale
                y[i] = real * gain * weights[i] + offsets[i] + shift
            return y
    """
    model = Model()
    g = model.main
    g.apply("NEG", [g.apply("Affine", [g.input(Kind("int8", 0.25, -3), (3,))], FLOAT)])
    options = {"gain": 0.1, "shift": -70000, "label": "hello", "on": True, "T": 0}
    builder = flexbuffers.Builder()
    with builder.Map():
        for name, value in options.items():
            builder.Key(name)
            builder.Add(value)
        builder.VectorFromElements("weights", [1.5, 2, -1])
        builder.TypedVectorFromElements("offsets", [1, -2, 300])
    g.table.operators[0].customOptions = list(builder.Finish())
    path, x = model.save(tmp_path), np.array([-128, 5, 127], np.int8)
    assert "--op Affine=FILE.py" in refusal(path)
    want = -((x + 3.0) * 0.25 * 0.1 * [1.5, 2, -1] + [1, -2, 300] - 70000)
    result = run_model(path, [x], "--op", f"Affine={written(tmp_path, source)}")
    np.testing.assert_allclose(result.outputs[0], want, rtol=2e-7)


def test_the_refusal_of_a_tflite_builtin_offers_a_script(tmp_path):
    from tflite_builder import FLOAT, Model

    model = Model()
    model.main.apply("CONCAT_EMBEDDINGS", [model.main.input(FLOAT, (4, 3)), [5, 6, 7]])
    assert "--op CONCAT_EMBEDDINGS=FILE.py" in refusal(model.save(tmp_path))


def test_a_script_takes_the_place_of_a_tflite_builtin(tmp_path):
    from tflite_builder import FLOAT, Model

    source = """
        def set_diagonal(x, diagonal):
            y = output_tensor(x.shape)
            for i in range(x.size):
                y.flat[i] = x.flat[i]
            for i in range(len(diagonal)):
                y[i, i] = diagonal[i]
            return y
    """
    model = Model()
    model.main.apply("MATRIX_SET_DIAG", [model.main.input(FLOAT, (4, 3)), np.float32([5, 6, 7])])
    path, x = model.save(tmp_path), floats(4, 3)
    result = run_model(path, [x], "--op", f"MATRIX_SET_DIAG={written(tmp_path, source)}")
    np.fill_diagonal(x, [5, 6, 7])
    assert_all_match(result.outputs, [x])


def test_a_tflite_custom_operator_may_feed_batch_to_space(tmp_path):
    from tflite_builder import FLOAT, Model

    source = """
        def twice(x):
            y = output_tensor(x.shape)
            for i in range(x.size):
                y.flat[i] = 2 * x.flat[i]
            return y
    """
    model = Model()
    doubled = model.main.apply("Twice", [model.main.input(FLOAT, (2, 3, 1))], FLOAT)
    model.main.apply("BATCH_TO_SPACE_ND", [doubled, [2], [[0, 0]]])
    path, x = model.save(tmp_path), floats(2, 3, 1)
    result = run_model(path, [x], "--op", f"Twice={written(tmp_path, source)}")
    assert_all_match(result.outputs, [2 * x.transpose(1, 0, 2).reshape(1, 6, 1)])
