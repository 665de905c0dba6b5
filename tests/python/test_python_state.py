"""States from Python: caches that fill up, random numbers, and cases of several runs."""

import os
import subprocess
import sys

import numpy as np
import pytest

import ingot
from harness import ROOT, assert_matches
from onnx_models import floats, parse, saved
from test_tflite_state import add_lstm
from tflite_builder import FLOAT, Model, Oracle
from tflite_sizes import open_input

pytestmark = pytest.mark.usefixtures("plain_compiler")
CACHE = parse(
    """g (float[batch, n] x, float[batch, seen] past) => (float[batch, m] y, float[batch, m] all) {
    all = Concat<axis = 1>(past, x) y = Neg(all) }"""
)
SUM = parse(
    """g (float[n] x, float[1] total) => (float[n] y, float[1] next) {
    y = Add(x, total) s = ReduceSum(x) next = Add(s, total) }"""
)
X = floats(1, 3000)


def cache(**options):
    return ingot.compile(CACHE, target="c", state={"past": "all"}, **options)


def test_a_cache_grows_and_goes_back():
    model = cache()
    assert model.state_length == 0
    model(X[:, :100])
    early, other, capacity = model.state, model.stream(), model.report["state_capacity"]
    assert len(early) < 4 * capacity
    for end in range(200, 3001, 100):
        assert_matches(model(X[:, end - 100 : end]), -X[:, :end])
    assert capacity < model.state_length == 3000
    assert_matches(other(X[:, :2]), -X[:, :2])
    other.state = model.state
    other.truncate(2500)
    assert_matches(other(X[:, 2500:2501]), -X[:, :2501])
    for each in (model, cache()):
        each.state = early
        assert_matches(each(X[:, 100:101]), -X[:, :101])
    with pytest.raises(ingot.UsageError, match=r"102 is outside the state's 0\.\.101"):
        model.truncate(102)
    with pytest.raises(ingot.UsageError, match="no saved state"):
        model.state = early[:-1]
    assert model.state_length == 101
    with pytest.raises(ingot.UsageError, match="no saved state"):
        ingot.compile(SUM, target="c", state="total=next").state = early


def test_a_batch_changes_only_after_a_reset():
    model, wide = cache(), floats(3, 4)
    model(X[:, :4])
    narrow = model.state
    with pytest.raises(ingot.UsageError, match=r"(?s)'batch' 3, but the state has 1.*reset"):
        model(wide)
    model.reset()
    assert_matches(model(wide), -wide)
    with pytest.raises(ingot.ModelError, match="batch"):
        model(X[:, :4])
    model.state = narrow
    assert_matches(model(X[:, 4:6]), -X[:, :6])


def test_a_capacity_that_is_given_is_kept():
    model = cache(dim={"seen": (0, 8)})
    model(X[:, :6])
    with pytest.raises(ingot.ModelError, match=r"full.*--dim 'seen="):
        model(X[:, 6:9])
    assert_matches(model(X[:, 6:8]), -X[:, :8])


def test_a_state_of_fixed_size_outlasts_a_build():
    model = ingot.compile(SUM, target="c", state="total=next")
    model(np.float32([7]))
    assert_matches(model(np.zeros(600, np.float32)), np.full(600, 7, np.float32))
    with pytest.raises(ingot.UsageError, match="no state with a length"):
        model.truncate(0)


def test_tflites_variables_outlast_a_build(tmp_path):
    source = Model(3)
    add_lstm(source.main, "float32", "plain")
    x = source.main.table.tensors[source.main.table.inputs[0]]
    batch, _, size = x.shape
    x.shapeSignature = [batch, -1, size]
    path, whole = source.save(tmp_path), floats(batch, 9, size)
    model = ingot.compile(path, target="c")
    got = [model(piece) for piece in np.split(whole, [1, 5], 1)]
    assert_matches(np.concatenate(got, 1), Oracle(path)([whole])[0])


def test_random_numbers_go_on_in_a_new_build():
    source = parse("g (float[n] x) => (float[n] y) { y = RandomUniformLike(x) }")
    grown = ingot.compile(source, target="c")
    bounded = ingot.compile(source, target="c", dim={"n": (1, 600)}, seed=5)
    grown.seed(5)
    draws = [(grown(X[0, :size]), bounded(X[0, :size])) for size in (1, 9, 600)]
    for got, want in draws:
        assert_matches(got, want)
    assert len({got[0] for got, _ in draws}) == 3
    grown.seed(5)
    assert_matches(grown(X[0, :1]), draws[0][0])
    grown.reset()
    assert grown(X[0, :1]) != draws[0][0]


def test_the_command_checks_several_runs_and_keeps_their_case(tmp_path):
    np.save(tmp_path / "a.npy", X[:, :3])
    np.save(tmp_path / "b.npy", X[:, 3:4])
    words = ["-i", "a.npy", "--then", "-i", "b.npy", "--state", "past=all", "--dim", "seen=0..9"]
    words += ["--target", "c", "-o", "case"]
    command = [sys.executable, "-m", "ingot", "check", saved(CACHE, tmp_path), *words]
    paths = {"PYTHONPATH": str(ROOT / "python")}
    assert subprocess.check_output(command, cwd=tmp_path, env=os.environ | paths).startswith(b"ok")
    assert (tmp_path / "case/options.txt").read_text() == "--dim seen=0..9\n--state past=all\n"
    assert_matches(np.load(tmp_path / "case/run_1/output_0.npy"), -X[:, :4])
    assert not (tmp_path / "case/run_1/output_1.npy").exists()


def test_checking_makes_up_runs_for_a_state_and_bounds_what_data_decides():
    assert ingot.check(SUM, state="total=next", dim={"n": (1, 5)}, target="c")["layers_compared"]
    counting = "g (int64[n] x) => (int64[m] y) <int64 one = {1}> {"
    counting += " s = ReduceSum<keepdims = 0>(x) y = Range(one, s, one) }"
    report = ingot.check(parse(counting), np.int64([4]), then=[np.int64([2000, 1])], target="c")
    assert report["outputs"][0]["actual_shape"] == [2000]


def test_checking_compares_only_the_last_position():
    model = parse("g (float[n,2] x) => (float y, float z) { y = Neg(x) z = Abs(x) }")
    report = ingot.check(model, floats(3, 2), last="y", target="c")
    assert [port["shape"] for port in report["outputs"]] == [[1, 2], [3, 2]]


def test_checking_a_tflite_cache(tmp_path):
    source = Model()
    g = source.main
    new, past = (open_input(g, FLOAT, (1, "length", 4), {"length": 1}) for _ in range(2))
    keys = g.apply("CONCATENATION", [past, new], axis=1)
    g.returns(g.apply("BATCH_MATMUL", [new, keys], adjY=True), keys)
    path = source.save(tmp_path)
    ports = Oracle(path)
    options = {"state": {ports.inputs[1]["name"]: ports.outputs[1]["name"]}, "target": "c"}
    first, second = floats(1, 3, 4), floats(1, 1, 4)
    ingot.make_case(
        path, tmp_path / "case", first, then=[second], state=options["state"], dim="*=1..8"
    )
    ingot.verify(tmp_path / "case", target="c")
    model = ingot.compile(path, **options)
    model(first)
    assert_matches(model(second), np.load(tmp_path / "case/run_1/output_0.npy"))
