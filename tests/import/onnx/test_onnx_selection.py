"""Operators whose data decides how long their results are, beside ONNX Runtime."""

import numpy as np
import pytest

from harness import assert_all_match, ingot, refusal, run_model
from onnx_models import check_nodes, floats, oracle, parse, saved
from varying import BAD_SHAPE, Build, RunError, check_sizes


def few_values(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).integers(-1, 2, shape).astype(np.float32)


def test_nonzero_and_compress(tmp_path):
    text = """g (float[a, 3, b] x, bool[c] keep) => (int64 n, int64 one, float rows, float flat) {
        n = NonZero(x)
        one = NonZero(keep)
        rows = Compress<axis = -1>(x, keep)
        flat = Compress(x, keep) }"""
    runs = [
        [few_values(a, 3, b), few_values(c) >= 0]
        for a, b, c in [(2, 5, 5), (1, 1, 1), (4, 6, 3), (3, 2, 6), (0, 4, 0), (2, 0, 2)]
    ]
    runs += [[np.full((4, 3, 6), v, np.float32), np.full(6, v != 0)] for v in (0, -0.0, 1, np.nan)]
    check_sizes(saved(parse(text), tmp_path), runs, "--shape", "x=0..4x3x0..6", "--dim", "c=0..6")


def test_masks_as_pytorch_writes_them(tmp_path):
    """x[mask], y[mask] = f(x[mask]) and masked_scatter all have the one size."""
    text = """g (float[b, n] x, float[b, n] y) => (float picked, float assigned, float filled) {
        mask = Greater(x, zero)
        found = NonZero(mask)
        places = Transpose(found)
        picked = GatherND(x, places)
        shape = Shape(y)
        spread = Expand(mask, shape)
        again = NonZero(spread)
        targets = Transpose(again)
        others = GatherND(y, targets)
        sums = Add(picked, others)
        count = Shape<end = 1>(targets)
        source = Slice(sums, start, count)
        assigned = ScatterND(y, targets, source)
        flat = Reshape(y, all)
        head = Slice(flat, start, count)
        filled = ScatterND(x, targets, head) }"""
    model = parse(text, zero=np.float32(0), start=[0], all=[-1])
    runs = [[floats(b, n), floats(b, n, seed=1)] for b, n in [(2, 9), (1, 1), (3, 4)]]
    runs += [[sign * np.ones((3, 9), np.float32), floats(3, 9)] for sign in (1, -1)]
    path = saved(model, tmp_path)
    check_sizes(path, runs, "--dim", "b=1..3", "--dim", "n=1..9")
    assert ingot("dump", path, "--dim", "*=1..9").stdout.count("learn_size") == 1


@pytest.mark.parametrize("order", [0, 1])
def test_unique(order, tmp_path):
    results = [f"{kind}_{part}" for kind in ("flat", "axis") for part in "yijc"]
    ports = ", ".join(f"{'float' if name[-1] == 'y' else 'int64'} {name}" for name in results)
    text = f"""g (float[2, n, 1] x, int64[m] k) => ({ports}, int64 keys) {{
        {", ".join(results[:4])} = Unique<sorted = {order}>(x)
        {", ".join(results[4:])} = Unique<sorted = {order}, axis = 1>(x)
        keys = Unique<sorted = {order}>(k) }}"""
    keys = np.random.default_rng(0).integers(-(2**62), 2**62, 200)
    runs = [
        [few_values(2, n, 1), np.resize(keys[:m], 2 * m)] for n, m in [(30, 150), (1, 1), (7, 2)]
    ]
    runs += [[floats(2, 30, 1), keys], [np.zeros((2, 2, 1), np.float32), keys[:1]]]
    check_sizes(saved(parse(text), tmp_path), runs, "--dim", "n=1..30", "--dim", "m=0..300")


def test_unique_takes_all_nans_as_one_value_and_may_be_empty(tmp_path):
    text = "g (float[n] x) => (float y, int64 i, int64 j, int64 c) { y, i, j, c = Unique(x) }"
    with Build(saved(parse(text), tmp_path), "--dim", "n=0..8") as build:
        for x in np.float32([np.nan, 2, -np.inf, np.nan, 2, np.inf, 0]), np.float32([]):
            build.check([x], np.unique(x, True, True, True))


def detections(images, classes, count, centered):
    """Boxes with corners in any order, some without area, and scores with many ties."""
    random = np.random.default_rng([images, classes, count])
    boxes = random.integers(0, 12, (images, count, 4)).astype(np.float32)
    boxes[..., 2:] -= 1 if centered else 0
    return [boxes, random.integers(-2, 9, (images, classes, count)).astype(np.float32) / 8]


@pytest.mark.parametrize("centered", [0, 1])
def test_suppression(centered, tmp_path):
    suppress = f"NonMaxSuppression<center_point_box = {centered}>"
    text = f"""g (float[b, n, 4] x, float[b, c, n] s, int64[1] most, float[1] overlap, float[1] low)
        => (int64 y, int64 unfiltered, int64 apart, int64 none) {{
        y = {suppress}(x, s, most, overlap, low)
        unfiltered = {suppress}(x, s, three, overlap)
        apart = {suppress}(x, s, most)
        none = {suppress}(x, s) }}"""
    cases = [
        ((2, 3, 300), 2**63 - 1, 0.5, 0.25),
        ((2, 3, 300), 300, 1, -1),
        ((1, 1, 1), 1, 0.5, -1),
        ((1, 2, 40), 5, 0.3, 0.5),
        ((2, 1, 2), 0, 0.3, 0),
        ((1, 2, 17), -1, 0, 0),
        ((1, 2, 17), 9, 0, 7),
        ((1, 2, 0), 9, 0.5, 0),
    ]
    runs = [
        [*detections(*shape, centered), np.int64([most]), np.float32([overlap]), np.float32([low])]
        for shape, most, overlap, low in cases
    ]
    options = "--dim", "b=1..2", "--dim", "c=1..3", "--dim", "n=0..300"
    check_sizes(saved(parse(text, three=[3]), tmp_path), runs, *options)


def test_top_k_with_k_from_the_data(tmp_path):
    text = """g (float[2, n, 3] x, int64[1] k) => (float top, int64 i, float least, int64 j) {
        top, i = TopK<axis = 1>(x, k)
        least, j = TopK<axis = 1, largest = 0>(x, k) }"""
    path = saved(parse(text), tmp_path)
    with Build(path, "--dim", "n=1..50") as build:
        for n, k in [(50, 50), (50, 7), (1, 1), (9, 0), (2, 2)]:
            inputs = [few_values(2, n, 3), np.int64([k])]
            build.check(inputs, oracle(path, inputs))
        for k in 10, -1, 2**40:
            with pytest.raises(RunError) as failure:
                build(few_values(2, 9, 3), np.int64([k]))
            assert failure.value.status == BAD_SHAPE


@pytest.mark.parametrize("count", [0, 1, 9])
@pytest.mark.parametrize("target", ["c", "script"])
def test_inputs_of_fixed_shape(count, target, tmp_path):
    text = f"""g (float[1, {count}, 4] x, float[1, 2, {count}] s) => (int64 a, int64 b, float c) {{
        a = NonMaxSuppression(x, s, most) b = NonZero(s) c = Unique<sorted = 0>(s) }}"""
    path, inputs = saved(parse(text, most=[3]), tmp_path), detections(1, 2, count, centered=False)
    assert_all_match(run_model(path, inputs, "--target", target).outputs, oracle(path, inputs))


def test_constants_are_selected_at_compile_time(tmp_path):
    nodes = """u, first = Unique<sorted = 0>(c) kept = NonMaxSuppression(boxes, scores, most)
        y_unique = Gather(x, first) y_kept = Gather(x, kept)"""
    boxes, scores = detections(1, 2, 8, centered=False)
    weights = {"c": few_values(8), "boxes": boxes, "scores": scores, "most": [4]}
    result = check_nodes(tmp_path, nodes, {"x": floats(8)}, **weights)
    assert not result.report.get("variable_shapes")


@pytest.mark.parametrize(
    ("boxes", "overlap", "words"),
    [("1, 5, 4", 0.5, "do not fit"), ("1, 6, 3", 0.5, "[1,6,4]"), ("1, 6, 4", 1.5, "0 to 1")],
)
def test_bad_suppression_is_refused(boxes, overlap, words, tmp_path):
    text = f"""g (float[{boxes}] x, float[1, 2, 6] s) => (int64 y) {{
        y = NonMaxSuppression(x, s, most, overlap) }}"""
    model = parse(text, most=[3], overlap=np.float32([overlap]))
    assert words in refusal(saved(model, tmp_path))
