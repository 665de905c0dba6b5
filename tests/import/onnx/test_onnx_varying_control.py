"""Branches and loops whose shapes or trips differ from run to run, against ONNX Runtime."""

import numpy as np
import pytest

from harness import ingot
from onnx_models import floats, oracle, parse, saved
from varying import BAD_SHAPE, Build, RunError, check_sizes

YES, NO = np.array(True), np.array(False)
NUMBERS = {"zero": 0, "one": 1, "two": 2, "first": [0], "second": [1], "last": [-1]}


def forget_scalar_results(graph):
    for result in graph.output:
        if not result.type.tensor_type.shape.dim:
            result.type.tensor_type.ClearField("shape")
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                forget_scalar_results(attribute.g)


def model_in(folder, text, **weights):
    """The text gives no shapes for results, which the parser would take for scalars."""
    used = {name: value for name, value in NUMBERS.items() if name in text}
    model = parse(text, **used, **weights)
    forget_scalar_results(model.graph)
    return saved(model, folder)


def check(build, path, *inputs):
    build.check(inputs, oracle(path, inputs))


def failure(build, *inputs):
    with pytest.raises(RunError) as caught:
        build(*inputs)
    assert caught.value.status == BAD_SHAPE
    return str(caught.value)


def refusal(path, *options):
    return ingot("dump", path, *options, status=3).stderr


BRANCHES = """
g (bool c, bool d, float[n,16] x, float[m,16] past) => (float y, float z, float same, float w) {
    y, z, same = If(c) <
        then_branch = a () => (float y1, float z1, float s1) {
            p = MatMul(x, weights)
            y1 = Concat<axis=0>(past, p)
            z1 = If(d) <
                then_branch = aa () => (float z11) { z11 = Add(past, x) },
                else_branch = ab () => (float z12) { z12 = Transpose(y1) }>
            s1 = Identity(x)
        },
        else_branch = b () => (float y2, float z2, float s2) {
            y2 = MatMul(x, weights)
            z2 = Constant<value = float[0,3] {}>()
            s2 = Relu(y2)
        }>
    w = Softmax<axis=0>(y)
}"""


@pytest.mark.parametrize("target", ["c", "native"])
def test_branches_differ_in_shape_and_share_weights(target, tmp_path):
    path = model_in(tmp_path, BRANCHES, weights=floats(16, 16))
    with Build(path, "--dim", "n=1..9", "--dim", "m=0..5", "--target", target) as build:
        for c, d, n, m in [(1, 0, 9, 5), (0, 1, 3, 2), (1, 1, 4, 4), (1, 0, 1, 0), (1, 1, 1, 3)]:
            check(build, path, np.array(bool(c)), np.array(bool(d)), floats(n, 16), floats(m, 16))
        assert "do not broadcast" in failure(build, YES, YES, floats(3, 16), floats(2, 16))
        assert build.report["weight_bytes"] < 2 * 16 * 16 * 4


MISFIT = """
g (bool c, float[2,3] x) => (float y) {
    y = If(c) <
        then_branch = a () => (float y1) { y1 = %s },
        else_branch = b () => (float y2) { y2 = %s }>
}"""


def test_shapes_that_never_fit_fail_only_their_branch(tmp_path):
    path = model_in(tmp_path, MISFIT % ("MatMul(x, x)", "Relu(x)"))
    with Build(path) as build:
        x = floats(2, 3)
        build.check([NO, x], [np.maximum(x, 0)])
        assert "(MatMul)" in failure(build, YES, x)


@pytest.mark.parametrize(
    ("sides", "options", "message"),
    [
        (("MatMul(x, x)", "MatMul(x, x)"), [], "cannot multiply"),
        (("Relu<odd=1>(x)", "Relu(x)"), [], "odd"),
        (("Relu(x)", "Unsqueeze(x, first)"), [], "float32[2,3] and float32[1,2,3]"),
        (("Relu(x)", "Transpose(x)"), ["--target", "calyx"], "needs one fixed shape"),
    ],
)
def test_refused_branches(sides, options, message, tmp_path):
    assert message in refusal(model_in(tmp_path, MISFIT % sides), *options)


def test_a_squeeze_that_sizes_decide_follows_the_usual_side(tmp_path):
    text = """
    g (float[2,n] x) => (float y) {
        shape = Shape(x)
        length = Gather(shape, one)
        c = Equal(length, one)
        y = If(c) <
            then_branch = a () => (float y1) { y1 = Squeeze(x, second) },
            else_branch = b () => (float y2) { y2 = Identity(x) }>
    }"""
    path = model_in(tmp_path, text)
    with Build(path, "--dim", "n=1..6") as build:
        check(build, path, floats(2, 6))
        check(build, path, floats(2, 2))
        assert "(n==1) is false" in failure(build, floats(2, 1))


def test_a_branch_in_a_loop_learns_sizes_of_its_own(tmp_path):
    text = """
    g (int64 trips, int64 end, float[6] x) => (float y) {
        start = ReduceSum<keepdims=0>(x)
        y = Loop(trips, , start) <body = b (int64 i, bool go, float sum) => (bool on, float next) {
            odd = Mod(i, two)
            c = Equal(odd, one)
            part = If(c) <
                then_branch = a () => (float p1) {
                    whole = Range(zero, end, one)
                    p1 = Cast<to=1>(whole)
                },
                else_branch = e () => (float p2) { p2 = Mul(x, sum) }>
            total = ReduceSum<keepdims=0>(part)
            next = Add(sum, total)
            on = Identity(go)
        }>
    }"""
    path = model_in(tmp_path, text)
    with Build(path, "--dim", "*=0..8") as build:
        for trips, end in [(4, 8), (0, 99), (1, 99), (3, 0)]:
            check(build, path, np.int64(trips), np.int64(end), floats(6))
        assert "outside 0..8" in failure(build, np.int64(2), np.int64(9), floats(6))


# Loops

DECODER = """
g (int64[1,n] prompt, int64 stop) => (int64 tokens, float scores) {
    yes = Constant<value = bool {1}>()
    tokens, scores = Loop(%s, yes, prompt) <
        body = b (int64 i, bool go, int64[1,s] seen) => (bool on, int64 longer, float logits) {
            rows = Gather(table, seen)
            mean = ReduceMean<axes=[1], keepdims=0>(rows)
            newest = Gather<axis=1>(rows, minus)
            logits = Sub(mean, newest)
            token = ArgMax<axis=1>(logits)
            longer = Concat<axis=1>(seen, token)
            scalar = Squeeze(token)
            ended = Equal(scalar, stop)
            on = Not(ended)
        }>
}"""


def decoder(folder, limit):
    weights = {"table": floats(7, 7), "minus": -1} | ({"limit": 6} if limit else {})
    return model_in(folder, DECODER % ("limit" if limit else '""'), **weights)


def test_a_decoder_with_a_trip_count_needs_no_bound(tmp_path):
    runs = [[np.int64([[1, 5, 2, 3][:n]]), np.int64(stop)] for n in (1, 4) for stop in range(8)]
    report = check_sizes(decoder(tmp_path, True), runs, "--dim", "n=1..4")
    assert [port["shape"] for port in report["outputs"]] == [[1, 10], [6, 1, 7]]


def test_a_decoder_without_one_asks_for_a_bound_and_keeps_to_it(tmp_path):
    path = decoder(tmp_path, False)
    assert "--dim data.trips=" in refusal(path, "--dim", "*=1", "--dim", "n=1..4")
    prompt = np.int64([[1, 5]])
    (tmp_path / "limited").mkdir()
    tokens = oracle(decoder(tmp_path / "limited", True), [prompt, np.int64(7)])[0]
    bounds = ("--dim", "data.trips=0..20", "--dim", "data.carried_0=0..12")
    with Build(path, "--dim", "n=1..4", *bounds) as build:
        for stop in tokens[0, 2:]:
            check(build, path, prompt, stop)
        assert "outside 0..12; --dim 'data.carried_0=" in failure(build, prompt, np.int64(7))


COUNTED = """
g (int64 trips, bool starts, float[3] x) => (float y, float all) {
    y, all = Loop(trips, starts, x) <
        body = b (int64 i, bool go, float[3] v) => (bool on, float next, float[3] kept) {
            next = Add(v, x)
            kept = Neg(next)
            on = Identity(go)
        }>
}"""


def test_data_gives_the_trips_that_are_stacked(tmp_path):
    path = model_in(tmp_path, COUNTED)
    with Build(path, "--dim", "*=0..5") as build:
        for trips, starts in [(5, YES), (0, YES), (1, YES), (-3, YES), (9, NO)]:
            check(build, path, np.int64(trips), starts, floats(3))
        assert "outside 0..5; --dim 'data.trips=" in failure(build, np.int64(6), YES, floats(3))


def test_trips_follow_a_length_and_none_requires_nothing(tmp_path):
    text = """
    g (float[n,3] x, float[k] bias) => (float rows, float rest, float all) {
        shape = Shape(x)
        trips = Gather(shape, zero)
        none = Constant<value = float[0,3] {}>()
        rows, rest, all = Loop(trips, , none, x) <
            body = b (int64 i, bool go, float[a,3] done, float[b,3] left)
                => (bool on, float more, float less, float[3] kept) {
                shifted = Add(bias, three)
                head = Slice(left, first, second)
                row = Mul(head, shifted)
                more = Concat<axis=0>(row, done)
                less = Slice(left, second, end)
                kept = Gather(x, i)
                on = Identity(go)
            }>
    }"""
    path = model_in(tmp_path, text, three=floats(3), end=[99])
    with Build(path, "--dim", "n=0..5", "--dim", "k=2..4") as build:
        for n, k in [(5, 3), (1, 3), (0, 2), (2, 3)]:
            check(build, path, floats(n, 3), floats(k))
        assert "differ" in failure(build, floats(1, 3), floats(2))


def test_stacked_sizes_that_each_trip_learns_must_agree(tmp_path):
    text = """
    g (int64[2] ends) => (int64 all) {
        all = Loop(two, "") <body = b (int64 i, bool go) => (bool on, int64 kept) {
            end = Gather(ends, i)
            kept = Range(i, end, one)
            on = Identity(go)
        }>
    }"""
    path = model_in(tmp_path, text)
    with Build(path, "--dim", "*=0..8") as build:
        check(build, path, np.int64([3, 4]))
        check(build, path, np.int64([0, 1]))
        assert "different shapes" in failure(build, np.int64([3, 3]))


def test_scan_over_any_length(tmp_path):
    text = """
    g (float[b] start, float[n,b] x, float[b,m] z) => (float y, float all) {
        y, all = Scan<num_scan_inputs=2, scan_input_axes=[0,1], scan_input_directions=[0,1],
                      scan_output_axes=[1], scan_output_directions=[1],
            body = s (float[b] sum, float[b] p, float[b] q) => (float[b] next, float[b] kept) {
                kept = Mul(sum, p)
                next = Add(kept, q)
            }>(start, x, z)
    }"""
    path = model_in(tmp_path, text)
    with Build(path, "--dim", "*=0..5") as build:
        for n, b in [(5, 5), (1, 2), (3, 1)]:
            check(build, path, floats(b), floats(n, b), floats(b, n))
        build.check([floats(2), floats(0, 2), floats(2, 0)], [floats(2), floats(2, 0)])
        assert "differ" in failure(build, floats(2), floats(3, 2), floats(2, 4))


def test_rows_take_turns_inside_a_branch(tmp_path):
    text = """
    g (bool c, float[1,2,32,8] x) => (float y) {
        chosen = If(c) <
            then_branch = a () => (float y1) { y1 = Neg(x) },
            else_branch = b () => (float y2) {
                wide = Conv<pads=[1,1,1,1]>(x, widen)
                y2 = Conv<pads=[1,1,1,1]>(wide, narrow)
            }>
        y = Relu(chosen)
    }"""
    path = model_in(tmp_path, text, widen=floats(16, 2, 3, 3) / 4, narrow=floats(2, 16, 3, 3) / 12)
    runs = [[c, floats(1, 2, 32, 8)] for c in (YES, NO)]
    check_sizes(path, runs, "--target", "c", "--ram", 16 * 32 * 8 * 4 // 2)
