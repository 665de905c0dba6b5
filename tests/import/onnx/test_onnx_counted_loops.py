"""Loops whose condition only counts, and values that grow, against ONNX Runtime."""

import numpy as np
import pytest

from harness import check_case, report_of, shared_path
from onnx_models import floats, oracle, saved
from sequence_models import MODELS, model_of
from varying import BAD_SHAPE, Build, RunError, check_sizes


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tf2onnx_keras_gru", "tf2onnx_masked_lstm"])
def test_exported_files(name):
    check_case(shared_path(f"cases/formats/{name}"), "--target", "cortex-m4")


@pytest.mark.parametrize("target", ["x86-avx2", "cortex-m4"])
def test_a_keras_layer_has_fixed_shapes_and_tuned_kernels(target, tmp_path):
    last_only = "end = Slice(all, last, beyond) y = Squeeze(end, first)"
    model = model_of(MODELS["keras"].replace("y = Identity(all)", last_only))
    path = saved(model, tmp_path)
    report = report_of("inspect", path, "--dim", "n=500", "--target", target)
    assert not report.get("variable_shapes")
    assert [layer["kernel"] for layer in report["layers"]].count("convolution_f32") == 2
    assert report["arena_bytes"] < 500 * 2 * 16 * 4
    if target == "x86-avx2":
        check_sizes(path, [[floats(n, 2, 3), floats(2, 16)] for n in (9, 1)], "--dim", "n=1..9")


def test_a_keras_layer_of_open_length(tmp_path):
    path = saved(model_of(MODELS["keras"]), tmp_path)
    runs = [[floats(n, 2, 3), floats(2, 16)] for n in (9, 1, 4)]
    report = check_sizes(path, runs, "--dim", "n=0..9")
    assert [size["name"] for size in report["sizes"]] == ["n"]


COUNTING = """
    start{0} = Constant<value_int={1}>() step{0} = Constant<value_int={2}>()
    end{0}, seen{0} = Loop<body = b{0} (int64 i, bool c, int64 v)
                                 => (bool more, int64 w, int64 s) {{
        s = Identity(v) w = Add(v, step{0}) {3}
    }}>({4}, yes, start{0})"""
COUNTS = [
    (0, 1, "more = Less(w, length)", ""),
    (-3, 2, "more = LessOrEqual(w, length)", ""),
    (7, -3, "more = Greater(w, length)", ""),
    (0, 1, "over = GreaterOrEqual(v, length) more = Not(over)", "three"),
    (1, 1, "twice = Mul(w, two) rest = Sub(length, twice) more = Less(zero, rest)", ""),
    (0, 1, "more = Less(one, zero)", ""),
    (0, 2, "a = Less(w, length) b = Less(v, stop) more = And(a, b)", ""),
]


def test_conditions_that_count(tmp_path):
    loops = "".join(COUNTING.format(number, *row) for number, row in enumerate(COUNTS))
    results = ", ".join(f"int64 end{i}, int64 seen{i}" for i in range(len(COUNTS)))
    text = f"""g (float[n] x, int64 stop) => ({results}) {{
        shape = Shape(x) length = Gather(shape, zero) {loops} }}"""
    runs = [[floats(n), np.int64(stop)] for n, stop in [(9, 99), (0, 1), (1, -1), (4, 0), (8, 3)]]
    check_sizes(saved(model_of(text), tmp_path), runs, "--dim", "n=0..9")


def test_a_count_that_floats_round_is_not_trusted(tmp_path):
    text = """g (float x) => (int64 end) {
        start = Constant<value_int=16777215>() limit = Constant<value_float=16777220.0>()
        end = Loop<body = b (int64 i, bool c, int64 v) => (bool more, int64 w) {
            w = Add(v, one) f = Cast<to=1>(w) more = Less(f, limit) }>(, yes, start) }"""
    check_sizes(saved(model_of(text), tmp_path), [[floats()]])


GROWING = """
g (float[n,3] x, float[2,1,3] seed) => (float rows, float columns, float doubled, float before) {
    shape = Shape(x) length = Gather(shape, zero) head = Slice(x, first, second)
    rows, columns, doubled, before = Loop<body = b (int64 i, bool c, float[] r, float[] k,
            float[] d, float[] p) => (bool c2, float r2, float k2, float d2, float p2) {
        c2 = Identity(c) row = Gather(x, i)
        end = Slice(r, last, beyond) sum = Add(end, row) r2 = Concat<axis=0>(r, sum)
        edge = Slice(k, last, beyond, second) part = Mul(edge, row)
        k2 = Concat<axis=1>(k, part, seed)
        top = Slice(d, first, second) d2 = Concat<axis=0>(d, top)
        p2 = Identity(r)
    }>(length, yes, head, seed, head, head)
}"""


def test_values_grow_where_they_lie(tmp_path):
    path = saved(model_of(GROWING), tmp_path)
    with Build(path, "--dim", "n=1..20", "--dim", "data.carried_0=0..11") as build:
        for n in (10, 1, 3):
            inputs = [floats(n, 3), floats(2, 1, 3)]
            build.check(inputs, oracle(path, inputs))
        with pytest.raises(RunError) as caught:
            build(floats(11, 3), floats(2, 1, 3))
        assert caught.value.status == BAD_SHAPE
        shapes = [layer["shape"] for layer in build.report["layers"] if "concat" in layer["kernel"]]
        assert [1, 3] in shapes
        assert [1, 2, 3] in shapes
