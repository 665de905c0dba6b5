"""Sizes that vary, from Python: the bounds that it chooses, and those that it is given."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import ingot
from harness import assert_all_match, assert_matches, shared_path
from onnx_models import floats, oracle, parse, saved
from tflite_builder import FLOAT, Model, Oracle, packed, schema, with_signatures
from tflite_sizes import open_input

pytestmark = pytest.mark.usefixtures("plain_compiler")
DIFFERENCE = "g (float[n, 3] a, float[n, 3] b) => (float[n, 3] y) { y = Sub(a, b) }"
COUNTING = """g (int64 n) => (int64[m] y) <int64 zero = {0}, int64 one = {1}> {
    y = Range(zero, n, one) }"""


def compiled(text, **options):
    return ingot.compile(parse(text), **{"target": "c"} | options)


def builds_of(model, calls):
    """Checks each pair of inputs and answer. Returns how many builds served them."""
    reports = []
    for inputs, want in calls:
        assert_matches(model(*inputs), want)
        reports.append(model.report)
    return len(set(map(id, reports)))


def differences(*rows):
    return [((a, b), a - b) for a, b in (floats(2, count, 3) for count in rows)]


def test_growing_inputs_cause_few_builds_and_earlier_results_stay():
    model = compiled(DIFFERENCE)
    a, b = floats(2, 5, 3)
    first = model(b=b, a=a.tolist())
    assert builds_of(model, differences(*range(2, 65), 1, 7)) == 2
    assert builds_of(model, differences(0, 64)) == 1
    assert_matches(first, a - b)
    assert model.outputs[0].axes == ("n", None)


def test_a_call_that_fails_leaves_the_build():
    model = compiled(DIFFERENCE)
    builds_of(model, differences(5))
    report = model.report
    with pytest.raises(ingot.UsageError, match=r"float32\[900,4\], but the model takes .*\[n,3\]"):
        model(floats(900, 4), floats(900, 4))
    with pytest.raises(ingot.ModelError, match="axis 0 is not n"):
        model(floats(5, 3), floats(4, 3))
    assert model.report is report


def test_threads_grow_one_model():
    model = compiled(DIFFERENCE)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda rows: builds_of(model, differences(rows)), [5, 6, 7, 20] * 30))


@pytest.mark.parametrize(
    "options",
    [
        {"dim": {"n": (2, 6)}},
        {"dim": {"n": range(2, 7)}},
        {"dim": "n=2..6"},
        {"shape": {"a": ([2, 6], 3)}},
        {"shape": {"a": (range(2, 7), 3), "b": ("2..6", 3)}},
    ],
)
def test_bounds_that_are_given_are_kept(options):
    model = compiled(DIFFERENCE, **options)
    assert (model.inputs[0].min_shape, model.inputs[0].shape) == ((2, 3), (6, 3))
    assert builds_of(model, differences(2, 6)) == 1
    with pytest.raises(ingot.UsageError, match=r"(?s)'n' 7, outside 2..6.*dim=\{'n': \(2, 7\)\}"):
        builds_of(model, differences(7))


def test_only_the_sizes_that_are_left_open_grow(tmp_path):
    model = compiled("g (float[n, ?] x) => (float[n, ?] y) { y = Neg(x) }", dim={"n": (1, 2)})
    assert "open sizes" in repr(model)
    with pytest.raises(ingot.ModelError, match="no fixed size along axis 1"):
        model.save(tmp_path)
    assert builds_of(model, [((x,), -x) for x in (floats(1, 9), floats(2, 300))]) == 2
    with pytest.raises(ingot.UsageError, match=r"'n' 3, outside 1\.\.2"):
        model(floats(3, 5000))
    with pytest.raises(ingot.UsageError, match="gives no bounds"):
        compiled(DIFFERENCE, dim={"n": range(1, 9, 2)})


def test_a_model_that_gives_no_shape_takes_any_rank():
    source = parse("g (float[1] x) => (float[1] y) { y = Neg(x) }")
    for port in (*source.graph.input, *source.graph.output):
        port.type.tensor_type.ClearField("shape")
    model = ingot.compile(source, target="c")
    builds_of(model, [((x,), -x) for x in (floats(2, 3), floats(4), np.asarray(np.float32(2)))])


def test_bounds_stay_within_the_memory_and_the_element_limit():
    text = "g (float[a, b, c, d] x) => (float[a, b, c, d] y) { t = Neg(x) y = Softmax(t) }"
    x = np.zeros((3, 5, 6, 4), np.float32)
    for options in ({}, {"ram": "6K"}):
        model = compiled(text, **options)
        assert_matches(model(x), x + 0.25)
        assert model.inputs[0].min_shape == (1, 1, 1, 1)
    assert model.report["arena_bytes"] <= 6 * 1024


def test_a_position_table_serves_up_to_its_end():
    table = floats(300)
    text = """g (float[n] x) => (float[n] y) <int64[1] zero = {0}> {
        end = Shape(x) positions = Slice(table, zero, end) y = Add(x, positions) }"""
    model = ingot.compile(parse(text, table=table), target="c")
    assert builds_of(model, [((floats(n),), floats(n) + table[:n]) for n in (290, 300)]) == 1
    with pytest.raises(ingot.ModelError, match="300"):
        model(floats(301))


def test_data_outgrows_a_chosen_bound_but_not_a_given_one():
    calls = [((count,), np.arange(count)) for count in (3, 0, 1000, 5000, 9000)]
    assert builds_of(compiled(COUNTING), calls) == 2
    with pytest.raises(ingot.ModelError, match=r"outside 0\.\.9; --dim 'data\.range="):
        compiled(COUNTING, dim={"data.range": (0, 9)})(10)


def test_a_loop_outgrows_its_chosen_trips():
    text = """g (int64 n) => (int64[m] y) <bool yes = {1}> {
        y = Loop(n, yes) <body = b (int64 i, bool c) => (bool d, int64 o) {
            d = Identity(c) o = Neg(i) }> }"""
    builds_of(compiled(text), [((count,), -np.arange(count)) for count in (3, 1500)])


def test_a_model_that_needs_fixed_sizes_is_built_for_each(tmp_path):
    text = "g (float[1, 1, 9] x, float[1, 1, k] w) => (float[1, 1, m] y) { y = Conv(x, w) }"
    path = saved(parse(text), tmp_path)
    runs = [(floats(1, 1, 9), floats(1, 1, size)) for size in (3, 4, 3)]
    calls = [(inputs, oracle(path, inputs)[0]) for inputs in runs]
    assert builds_of(ingot.compile(path, target="c"), calls) == 2


def test_a_size_of_1_may_change_a_rank():
    model = compiled("g (float[n, 3] x) => (float[?] y) { y = Squeeze(x) }")
    builds_of(model, [((x,), x.squeeze()) for x in (floats(4, 3), floats(1, 3), floats(2, 3))])


def test_an_emulated_target_takes_any_size():
    builds_of(compiled(DIFFERENCE, target="cortex-m4"), differences(3, 40))


def test_external_data_is_kept_before_any_build(tmp_path):
    weights, x = floats(300, 4), floats(2, 300)
    source = parse("g (float[n, 300] x) => (float[n, 4] y) { y = MatMul(x, w) }", w=weights)
    onnx.save(source, tmp_path / "m.onnx", save_as_external_data=True, location="data")
    model = ingot.compile(tmp_path / "m.onnx", target="c")
    for file in tmp_path.iterdir():
        file.unlink()
    assert_matches(model(x), x @ weights, atol=1e-4)


def test_evaluating_profiling_and_quantising_take_their_sizes_from_the_data():
    weights, x = floats(3, 4), floats(20, 5, 3)
    text = """g (float[b, n, 3] x) => (float[b, 4] y) {
        t = MatMul(x, w) y = ReduceMax<axes = [1], keepdims = 0>(t) }"""
    source, want = parse(text, w=weights), (x @ weights).max(1)
    model = ingot.compile(source, target="c")
    assert model.evaluate(x, want.argmax(1)).accuracy == 1
    assert model.profile(x[:2])["macs"] == 2 * 5 * 3 * 4
    for samples in (x, [x, floats(4, 300, 3)]):
        small = ingot.compile(source, target="c", quantize=samples)
        assert_matches(small(x[:3, :2]), (x[:3, :2] @ weights).max(1), atol=0.2)


def test_tflites_batch_starts_at_its_stored_size_and_inputs_may_differ_in_it(tmp_path):
    source = Model()
    pair = [open_input(source.main, FLOAT, ("rows", 3), {"rows": 1}) for _ in range(2)]
    source.main.apply("BATCH_MATMUL", pair, adjY=True)
    path = source.save(tmp_path)
    model = ingot.compile(path, target="c")
    assert model.inputs[0].shape == (1, 3)
    runs = [(floats(a, 3), floats(b, 3, seed=1)) for a, b in ((1, 1), (4, 2), (1, 7))]
    assert builds_of(model, [(inputs, Oracle(path)(inputs)[0]) for inputs in runs]) == 2


def test_an_entry_grows(tmp_path):
    path = with_signatures(tmp_path, fixed="NEG", open="ABS")
    table = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    for tensor in table.subgraphs[1].tensors:
        tensor.shape, tensor.shapeSignature = [1, 1], [1, -1]
    model = ingot.compile(packed(table), target="c")
    assert_matches(model.entries["open"](floats(1, 9)), abs(floats(1, 9)))
    assert_matches(model.entries["fixed"](floats(4)), -floats(4))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["bert", "detector_nms", "llama", "speech_durations", "text_line", "unet", "whisper_merged"],
)
def test_exported_models_need_no_bounds(name):
    case = shared_path(f"cases/sizes/{name}")
    state = {"past_key_values.*": "present.*"} if name == "llama" else None
    model = ingot.compile(case / "model.onnx", state=state)
    for run in sorted(case.glob("run_*")):
        inputs, want = (
            [np.load(run / f"{stem}_{at}.npy") for at in range(len(list(run.glob(f"{stem}_*"))))]
            for stem in ("input", "output")
        )
        got = model(*inputs)
        assert_all_match(list(got) if isinstance(got, tuple) else [got], want)
