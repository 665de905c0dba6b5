"""What stays out is refused by name, and following the message's remedy gives a model that runs."""

import numpy as np
import onnx
import onnxruntime
import pytest

from harness import assert_all_match, refusal, report_of, run_model
from onnx_models import floats, oracle, parse, saved, session, single


def test_an_opset_from_the_future_names_what_might_have_changed(tmp_path):
    nodes = """a = Relu(x) b = Relu(a) d = com.microsoft.Gelu(b)
        y = If<then_branch = p () => (float[2] u) { u = Neg(d) },
               else_branch = q () => (float[2] v) { v = Abs(d) }>(c)"""
    model = single(nodes, {"x": floats(2), "c": np.array(True)}, 30, ["com.microsoft"])
    message = refusal(saved(model, tmp_path))
    assert "opset 30" in message
    assert "might have changed since: Relu, If, Neg, Abs\n" in message
    assert "in opset_import to 29" in message
    model.opset_import[0].version = 29
    assert report_of("inspect", saved(model, tmp_path))["layers"]


def test_a_function_may_be_from_the_future_too(tmp_path):
    text = """main (float[2] x) => (float[2] y) { y = local.Newer(x) }
        <domain: "local", opset_import: ["": 31]> Newer (x) => (y) { y = Tanh(x) }"""
    assert "changed since: Tanh\n" in refusal(saved(parse(text, 17, ["local"]), tmp_path))


def test_a_model_laid_out_for_one_processor_is_refused_with_a_remedy(tmp_path):
    x, levels = floats(1, 16, 6, 6), onnxruntime.GraphOptimizationLevel
    path = saved(
        single("a = Conv(x, w) y = Relu(a)", {"x": x}, w=floats(16, 16, 3, 3) / 9), tmp_path
    )
    session(path, levels.ORT_ENABLE_ALL, tmp_path / "all.onnx")
    message = refusal(tmp_path / "all.onnx")
    assert "com.microsoft.nchwc.Conv" in message
    assert "ORT_ENABLE_EXTENDED" in message
    session(path, levels.ORT_ENABLE_EXTENDED, tmp_path / "extended.onnx")
    result = run_model(tmp_path / "extended.onnx", [x], "--target", "c")
    assert_all_match(result.outputs, oracle(path, [x]))


def test_a_preview_from_the_future(tmp_path):
    nodes = "a = Relu(x) y = ai.onnx.preview.FlexAttention(a, a, a)"
    model = single(nodes, {"x": floats(1, 1, 2, 4)}, 26, ["ai.onnx.preview"])
    model.opset_import[1].version = 2
    message = refusal(saved(model, tmp_path))
    assert "opset 2 of ai.onnx.preview" in message
    assert "changed since: FlexAttention\n" in message


@pytest.mark.parametrize(
    ("port", "first", "words"),
    [
        ("string[2,3] raw", 'RegexFullMatch<pattern="a.*">(raw)', "strings are"),
        ("uint8[99] raw", "ImageDecoder(raw)", "decoding images"),
        ("uint8[99] raw", "com.microsoft.extensions.DecodeImage(raw)", "decoding images"),
    ],
)
def test_the_numeric_part_can_be_cut_out(tmp_path, port, first, words):
    element, dtype = ("bool", np.bool_) if "string" in port else ("uint8", np.uint8)
    text = f"""g ({port}) => (float[2,3] y) <{element}[2,3] numbers> {{
        numbers = {first} real = Cast<to=1>(numbers) y = Exp(real) }}"""
    path = saved(parse(text, 20, ["com.microsoft.extensions"]), tmp_path)
    message = refusal(path)
    assert first.split("(")[0].split("<")[0] in message
    assert words in message
    assert "onnx.utils.extract_model" in message
    onnx.utils.extract_model(path, tmp_path / "part.onnx", ["numbers"], ["y"], infer_shapes=False)
    x = (floats(2, 3) > 0).astype(dtype)
    result = run_model(tmp_path / "part.onnx", [x], "--target", "c")
    assert_all_match(result.outputs, [np.exp(np.float32(x))])


def test_the_forward_part_of_a_training_graph_can_be_trained(tmp_path):
    text = """g (float[1,4] x) => (float[1,3] y, float[4,3] a, float[1,3] b, bool c, bool d) {
        y = MatMul(x, w)
        a = ai.onnx.preview.training.Gradient<xs=["w"], zs=["x"], y="y">(w, x)
        b = com.microsoft.ReluGrad(y, y)
        c = com.microsoft.InPlaceAccumulatorV2(w, a)
        d = com.microsoft.AdamWOptimizer(w, a) }"""
    model = parse(text, 17, ["ai.onnx.preview.training", "com.microsoft"], w=floats(4, 3))
    message = refusal(saved(model, tmp_path))
    assert message.count("training operators are not supported") == 4
    assert "onnx.utils.extract_model" in message
    assert "--train" in message
    part = tmp_path / "part.onnx"
    onnx.utils.extract_model(tmp_path / "model.onnx", part, ["x"], ["y"], infer_shapes=False)
    assert report_of("inspect", part, "--train", "all")["training"]
