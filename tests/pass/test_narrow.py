"""--last, and models that take one position themselves: the same answers for less work."""

import numpy as np
import pytest

from harness import refusal, report_of
from onnx_models import floats, oracle, parse, saved
from varying import BAD_SHAPE, Build, RunError

# A decoder's last layer. Its products see the batch and the positions as one axis, as GPT-2's do.
DECODER = """
decoder (float[batch,length,8] x, float[batch,1,length,length] mask) => (float logits)
<int64[4] heads = {0, 0, 2, 4}, int64[2] rows = {-1, 8}, int64[3] joined = {0, 0, 8}> {
    normal = LayerNormalization(x, gain)
    q = MatMul(normal, wq)
    k = MatMul(normal, wk)
    q4 = Reshape(q, heads)
    k4 = Reshape(k, heads)
    queries = Transpose <perm = [0, 2, 1, 3]> (q4)
    keys = Transpose <perm = [0, 2, 3, 1]> (k4)
    values = Transpose <perm = [0, 2, 1, 3]> (k4)
    scores = MatMul(queries, keys)
    masked = Add(scores, mask)
    shares = Softmax(masked)
    mixed = MatMul(shares, values)
    turned = Transpose <perm = [0, 2, 1, 3]> (mixed)
    flat = Reshape(turned, rows)
    projected = Gemm(flat, wo, gain)
    shape = Shape(x)
    unflat = Reshape(projected, shape)
    sum = Add(x, unflat)
    logits = MatMul(sum, head)
}"""
WEIGHTS = {name: floats(8, 8, seed=seed) for seed, name in enumerate(("wq", "wk", "wo"))}
WEIGHTS |= {"gain": floats(8), "head": floats(8, 20)}


def macs_by_product(report):
    return [layer["macs"] for layer in report["layers"] if layer["macs"]]


@pytest.mark.parametrize("target", ["c", "native"])
def test_only_the_keys_are_computed_for_every_position(tmp_path, target):
    model = saved(parse(DECODER, **WEIGHTS), tmp_path)
    sizes = ("--dim", "batch=1..3", "--dim", "length=0..10")
    with Build(model, *sizes, "--last", "log*", "--target", target) as build:
        for batch, length in (3, 10), (2, 3), (1, 1):
            inputs = floats(batch, length, 8), floats(batch, 1, length, length, seed=1)
            build.check(inputs, [oracle(model, inputs)[0][:, -1:]])
        with pytest.raises(RunError) as caught:
            build(floats(1, 0, 8), floats(1, 1, 0, 0))
        assert caught.value.status == BAD_SHAPE
        keys, attention, others = 10 * 8 * 8, 2 * 10 * 8, 2 * 8 * 8 + 8 * 20
        assert build.report["macs"] == 3 * (keys + attention + others)
        assert ("attention_f32" in build.kernels()) == (target == "native")


SLICES = """
slices (float[2,length,8] x) => (float first, float last, float one, float two, float part,
                                 float whole, float summed)
<int64 zero = {0}, int64 end = {-1},
 int64[1] from = {-1}, int64[1] to = {99}, int64[1] axis = {1}> {
    a = MatMul(x, wq)
    first = Gather <axis = 1> (a, zero)
    b = MatMul(x, wk)
    b2 = Concat <axis = 2> (b, x)
    last = Slice(b2, from, to, axis)
    c = MatMul(x, wo)
    one = Gather <axis = 1> (c, zero)
    two = Gather <axis = 1> (c, end)
    whole = MatMul(x, head)
    part = Gather <axis = 1> (whole, end)
    d = MatMul(x, tail)
    d2 = Softmax <axis = 1> (d)
    summed = Gather <axis = 1> (d2, end)
}"""


def test_a_model_that_slices_gains_unless_other_positions_are_read(tmp_path):
    weights = {name: value for name, value in WEIGHTS.items() if name != "gain"}
    model = saved(parse(SLICES, **weights, tail=floats(8, 3)), tmp_path)
    with Build(model, "--dim", "length=1..10", "--target", "c") as build:
        for length in 10, 4, 1:
            build.check([floats(2, length, 8)], oracle(model, [floats(2, length, 8)]))
        assert build.report["macs"] == 2 * 8 * (8 + 8 + 10 * (8 + 20 + 3))


MERGED = """
merged (float[1,length,8] x, bool all) => (float logits)
<int64[1] from = {0}, int64[1] to = {2}, int64[1] axis = {1}> {
    logits = If(all) <
        then_branch = every () => (float a) { a = MatMul(x, wq) },
        else_branch = some () => (float b) { s = Slice(x, from, to, axis) b = MatMul(s, wk) }>
}"""


def test_it_goes_into_the_sides_of_a_branch(tmp_path):
    model = saved(parse(MERGED, wq=WEIGHTS["wq"], wk=WEIGHTS["wk"]), tmp_path)
    with Build(model, "--dim", "length=1..10", "--last", "logits=1", "--target", "c") as build:
        for length, side in (10, True), (10, False), (1, False):
            inputs = floats(1, length, 8), np.array(side)
            build.check(inputs, [oracle(model, inputs)[0][:, -1:]])
        assert macs_by_product(build.report) == [64, 64]


def test_fixed_sizes_have_the_same_default_axis(tmp_path):
    model = saved(parse(DECODER, **WEIGHTS), tmp_path)
    report = report_of(
        "inspect", model, "--dim", "batch=2", "--dim", "length=5", "--last", "logits"
    )
    assert report["outputs"][0]["shape"] == [2, 1, 20]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("scores", "names no output\n  help: the model's outputs are 'logits'"),
        ("logits=3", "finds no positions along axis 3 of float32[2,2,20]"),
        ("logits=time", "perhaps an axis"),
    ],
)
def test_refusals(tmp_path, value, message):
    model = saved(parse(DECODER, **WEIGHTS), tmp_path)
    assert message in refusal(model, "--dim", "*=2", "--last", value, status=2)
