"""Each command, used as its --help says."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from onnx import TensorProto, helper

from harness import (
    DIGITS,
    HOST_TARGETS,
    INGOT,
    ROOT,
    assert_matches,
    check_case,
    ingot,
    report_of,
    run_model,
)
from tiny_models import (
    FLOAT_CASE,
    FLOAT_INPUT,
    FLOAT_MODEL,
    INT8_CASE,
    INT8_MODEL,
    contents,
    identity_model,
    random_floats,
    save_model,
    saved,
    subtract_model,
)

COMMANDS = (
    "compile",
    "run",
    "inspect",
    "profile",
    "verify",
    "eval",
    "train",
    "sweep",
    "dump",
    "targets",
    "operators",
)
# From the layers that examples/digits/SOURCES.md lists.
DIGITS_MACS = 8 * 8 * 8 * 9 + 8 * 8 * 8 * 9 + 8 * 8 * 16 * 8 + 256 * 10
TEST_SET = ("--data", DIGITS / "test_x.npy", "--labels", DIGITS / "test_y.npy")


def test_version_and_overview():
    assert re.fullmatch(r"ingot \d+\.\d+\.\d+\n", ingot("--version").stdout)
    assert re.findall(r"^  (\w+)  ", ingot("--help").stdout, re.MULTILINE) == list(COMMANDS)
    assert ingot(status=2).stderr == ingot("--help").stdout


# A sweep waits for Yosys.
@pytest.mark.parametrize(
    "command",
    [pytest.param(name, marks=[pytest.mark.slow] * (name == "sweep")) for name in COMMANDS],
)
def test_the_example_in_help_works(command, tmp_path):
    text = ingot(command, "--help").stdout
    assert text == ingot("help", command).stdout
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    words = text.split("Example:")[1].split("|")[0].replace("\\\n", "").split()
    assert words[:2] == ["ingot", command]
    assert ingot(*words[1:], cwd=tmp_path).stdout


@pytest.mark.parametrize("target", HOST_TARGETS)
@pytest.mark.parametrize("case", [FLOAT_CASE, INT8_CASE], ids=["float", "int8"])
def test_run_gives_the_stored_answer(case, target):
    assert check_case(case, "--target", target).report["time_us"] > 0


@pytest.mark.parametrize(
    "options", ["--no-memory-reuse", "--no-winograd", "--weights file", "--threads 2"]
)
def test_options_keep_the_answer(options):
    check_case(FLOAT_CASE, *options.split())


def test_report_fields(tmp_path):
    report = report_of("compile", INT8_MODEL, "-o", tmp_path, "--name", "digits", "--target", "c")
    assert report == json.loads((tmp_path / "digits.json").read_text())
    assert (report["format"], report["name"], report["target"]) == (1, "digits", "c")
    assert sorted(contents(tmp_path)) == sorted([*report["files"], "digits.json"])
    assert isinstance(report["cflags"], list)
    assert report["ldflags"] == []
    (image,), (scores,) = report["inputs"], report["outputs"]
    assert (image["dtype"], image["shape"], image["zero_point"]) == ("int8", [1, 8, 8, 1], -128)
    assert image["scale"] == float(np.float32(1 / 255))
    assert (scores["shape"], scores["scale"], scores["zero_point"]) == ([1, 10], 1 / 256, -128)
    assert report["macs"] == sum(layer["macs"] for layer in report["layers"]) == DIGITS_MACS
    assert report["state_bytes"] == 0
    assert report["weight_bytes"] >= 72 + 72 + 128 + 2560
    assert "time_us" not in report
    sizes = {f"{use}_bytes" for use in ("weight", "bias", "scale", "activation", "scratch", "live")}
    for layer in report["layers"]:
        assert {"name", "ops", "kernel", "tuned", "dtype", "shape", "calls"} | sizes <= set(layer)
        assert layer["device"] == "cpu"
        assert 0 < layer["live_bytes"] <= report["arena_bytes"]
    assert "DEPTHWISE_CONV_2D" in {op for layer in report["layers"] for op in layer["ops"]}


def test_macs_count_every_step_of_a_recurrent_cell(tmp_path):
    steps, width, hidden = 7, 5, 3
    node = helper.make_node("RNN", ["x", "w", "r"], ["y"], hidden_size=hidden)
    weights = {"w": random_floats(1, hidden, width), "r": random_floats(1, hidden, hidden)}
    model = save_model(tmp_path / "m.onnx", [node], {"x": (steps, 1, width)}, ["y"], weights)
    assert report_of("inspect", model)["macs"] == steps * hidden * (width + hidden)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("Kws_v2.onnx", "Kws_v2"),
        ("my model-1.5.ONNX", "my_model_1_5"),
        ("3d.onnx", "model_3d"),
        ("模型.onnx", "model"),
        ('it\'s "*x*" $(y) %s\\.onnx', "it_s_x_y_s"),
        ("no-extension", "no_extension"),
        ("board.onnx", "board"),
        ("stdio.onnx", "stdio"),
        ("n" * 200 + ".onnx", "n" * 128),
    ],
    ids=range(9),
)
def test_the_name_comes_from_the_file(file, name, tmp_path):
    x = random_floats(3)
    result = run_model(identity_model(tmp_path / file, (3,)), [x], "--target", "c")
    assert result.report["name"] == name
    assert_matches(result.outputs[0], x)


def test_inputs_go_by_order_or_by_name(tmp_path):
    model = subtract_model(tmp_path / "m.onnx", names=("a=1", "b"))
    a, b = random_floats(2, 3, seed=1), random_floats(2, 3, seed=2)
    first, second = saved(tmp_path / "rate=0.1.npy", a), saved(tmp_path / "b.npy", b)
    for words in (
        ("-i", first, "-i", second),
        ("-i", f"b={second}", "--input", f"a=1={first}"),
        ("-i", second, "-i", f"a=1={first}"),
        ("--const", f"a=1={first}", "-i", second),
    ):
        ingot("run", *words, "-o", tmp_path / "out", "--", model)
        assert_matches(np.load(tmp_path / "out/output_0.npy"), a - b)
        shutil.rmtree(tmp_path / "out")


@pytest.mark.parametrize(
    "options", ["--dim batch=4", "--shape a=4x3", "--shape b=4,3", "--shape=a=4x3:float32"]
)
def test_open_sizes_can_be_fixed(options, tmp_path):
    model = subtract_model(tmp_path / "m.onnx", ("batch", 3))
    assert report_of("inspect", model, *options.split())["outputs"][0]["shape"] == [4, 3]


def test_budgets_are_met_to_the_byte(tmp_path):
    report = report_of("inspect", FLOAT_MODEL)
    flash = int(ingot("inspect", FLOAT_MODEL, "--flash", 1, status=4).stderr.split()[-1])
    assert flash > report["weight_bytes"]
    for option, need in (("--ram", report["arena_bytes"]), ("--flash", flash)):
        ingot("inspect", FLOAT_MODEL, option, need)
        done = ingot("compile", FLOAT_MODEL, "-o", tmp_path / "out", option, need - 1, status=4)
        assert f"{option} {need}\n" in done.stderr
        assert "layer '" in done.stderr
        assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("size", ["1536", "1.5K", "1.5k", "1.5KB", "1.5KiB", "1536 B"])
def test_sizes_take_units(size):
    assert "allows 1536;" in ingot("inspect", FLOAT_MODEL, "--flash", size, status=4).stderr


def test_inspect_prints_a_row_for_each_layer():
    layers = report_of("inspect", INT8_MODEL)["layers"]
    summary, table, _ = ingot("inspect", INT8_MODEL).stdout.split("\n\n")
    assert f"{DIGITS_MACS:,} MACs" in summary
    assert "int8[1,8,8,1]" in summary
    titles, *rows = table.splitlines()
    for title in ("kernel", "MACs", "weights", "biases", "scales", "scratch", "live RAM"):
        assert title in titles
    for row, layer in zip(rows, layers, strict=True):
        assert len(row) == len(titles)
        assert layer["kernel"] in row
        assert row.endswith(f" {layer['live_bytes']:,}")


def test_profile_times_every_layer():
    report = report_of("profile", FLOAT_MODEL, "-i", FLOAT_INPUT)
    assert report["time_us"] > 0
    assert all(layer["time_us"] > 0 for layer in report["layers"])
    shares = re.findall(r" (\d+\.\d)% ", ingot("profile", FLOAT_MODEL).stdout)
    assert len(shares) == len(report["layers"])
    assert sum(map(float, shares)) == pytest.approx(100, abs=1)


def test_dump_shows_the_graph_after_a_pass():
    assert "transpose" in ingot("dump", FLOAT_MODEL, "--after", "import").stdout
    assert ingot("dump", FLOAT_MODEL, "--ir", "dot").stdout.startswith("digraph")
    assert ingot("dump", FLOAT_MODEL).stdout != ingot("dump", FLOAT_MODEL, "--after=import").stdout


def test_targets_say_what_is_missing():
    listing = report_of("targets")
    targets = {target["name"]: target for target in listing["targets"]}
    assert targets["native"]["runs"]
    assert targets["c"]["runs"]
    assert listing["native"] == report_of("inspect", FLOAT_MODEL)["target"]
    assert "'no-such-cc' is missing" in ingot("targets", env={"CC": "no-such-cc"}).stdout


def test_dumped_tensors_keep_their_names_apart(tmp_path):
    names = ["a/b", "a%2Fb", "A/B", "../up", ".", "é ü", "n" * 300 + "1", "n" * 300 + "2", "index"]
    chain = ["x", *names, "y"]
    nodes = [helper.make_node("MatMul", [chain[i], "w"], [chain[i + 1]]) for i in range(10)]
    weights, x = random_floats(4, 4) / 2, random_floats(1, 4, seed=1)
    model = save_model(tmp_path / "m.onnx", nodes, {"x": (1, 4)}, ["y"], {"w": weights})
    out = tmp_path / "out"
    words = ("-i", saved(tmp_path / "x.npy", x), "-o", out, "--dump-tensors", out / "tensors")
    assert len(report_of("run", model, *words)["outputs"]) == 1
    index = json.loads((out / "tensors/index.json").read_text())
    assert (index["a%2Fb"], index["../up"]) == ("a%252Fb.npy", "%2E.%2Fup.npy")
    assert index["é ü"] == "é ü.npy"
    assert len({file.lower() for file in index.values()}) == len(index)
    assert sorted(path.name for path in out.iterdir()) == ["output_0.npy", "tensors"]
    for name in chain[1:]:
        x = x @ weights
        assert_matches(np.load(out / "tensors" / index[name]), x)


def test_a_dumped_tensor_never_replaces_an_output(tmp_path):
    nodes = [helper.make_node("Neg", ["x"], ["y"]), helper.make_node("Abs", ["x"], ["output_0"])]
    model = save_model(tmp_path / "m.onnx", nodes, {"x": (5,)}, ["y", "output_0"])
    x, out = random_floats(5), tmp_path / "out"
    ingot("run", model, "-i", saved(tmp_path / "x.npy", x), "-o", out, "--dump-tensors", out)
    assert_matches(np.load(out / "output_0.npy"), -x)
    assert_matches(np.load(out / json.loads((out / "index.json").read_text())["output_0"]), abs(x))


@pytest.mark.parametrize("model", [FLOAT_MODEL, INT8_MODEL], ids=["float", "int8"])
def test_eval_gives_the_oracles_accuracy(model):
    report = report_of("eval", model, *TEST_SET)
    assert (report["correct"], report["samples"], report["accuracy"]) == (356, 360, 356 / 360)


def test_eval_quantises_as_the_oracle_does(tmp_path):
    assert "98.89%" in ingot("eval", INT8_MODEL, *TEST_SET, "-o", tmp_path).stdout
    assert_matches(np.load(tmp_path / "output_0.npy"), np.load(DIGITS / "int8_test_out.npy"))


def eval_arrays(model, folder, data, labels, **keywords):
    files = ("--data", saved(folder / "x.npy", data), "--labels", saved(folder / "y.npy", labels))
    return ingot("eval", model, *files, "--json", **keywords)


@pytest.mark.parametrize("shape", [(3,), (1, 3), ("batch", 3), (4, 3)], ids=str)
def test_eval_takes_any_batch_size_and_form_of_label(shape, tmp_path):
    model = identity_model(tmp_path / "m.onnx", shape)
    data, labels = random_floats(21, 3), np.arange(21) % 3
    for form in (labels, labels[:, None].astype(np.float32), np.eye(3)[labels]):
        report = json.loads(eval_arrays(model, tmp_path, data, form).stdout)
        assert report["correct"] == np.sum(data.argmax(1) == labels)


def test_eval_pairs_the_samples_of_several_inputs(tmp_path):
    model = subtract_model(tmp_path / "m.onnx", (1, 3))
    a, b = random_floats(9, 3, seed=1), random_floats(9, 3, seed=2)
    words = ["--data", f"b={saved(tmp_path / 'b.npy', b)}", "--data", saved(tmp_path / "a.npy", a)]
    words += ["--labels", saved(tmp_path / "y.npy", (a - b).argmax(1))]
    assert report_of("eval", model, *words)["accuracy"] == 1
    saved(tmp_path / "b.npy", b[:8])
    assert "do not pair" in ingot("eval", model, *words, status=3).stderr


@pytest.mark.parametrize(
    ("dtype", "data", "labels"),
    [
        (TensorProto.FLOAT, [0.1, 0.9, 0.6, 0.2], [0, 1, 0, 0]),
        (TensorProto.INT64, [7, 2, 5, 0], [7, 2, 4, 0]),
    ],
    ids=["probability", "class"],
)
def test_eval_reads_a_single_score(dtype, data, labels, tmp_path):
    model = identity_model(tmp_path / "m.onnx", (1, 1), dtype)
    done = eval_arrays(model, tmp_path, np.array(data)[:, None], np.array(labels))
    assert json.loads(done.stdout)["accuracy"] == 0.75


@pytest.mark.parametrize(
    ("samples", "labels", "cause"),
    [
        ((4, 3), [0, 1, 2], "there are 4 samples"),
        ((4, 3), [1, 2, 3, 1], "label 2 is 3"),
        ((4, 3), [0, 0.5, 1, 2], "label 1 is 0.5"),
        ((4, 2), [0, 1, 1, 0], "float32[1,3]"),
        ((0, 3), [], "no samples"),
    ],
)
def test_eval_refuses_what_does_not_pair(samples, labels, cause, tmp_path):
    model = identity_model(tmp_path / "m.onnx", (1, 3))
    assert cause in eval_arrays(model, tmp_path, random_floats(*samples), labels, status=3).stderr


def test_verify_finds_cases_and_goes_on_after_a_failure(tmp_path):
    shutil.copytree(DIGITS, tmp_path / "cases")
    assert ingot("verify", tmp_path / "cases").stdout.endswith("2 passed, 0 failed\n")
    answer = tmp_path / "cases/float/output_0.npy"
    np.save(answer, np.load(answer) + np.eye(10, dtype=np.float32)[4] / 100)
    done = ingot("verify", tmp_path / "cases", "--json", status=1)
    assert done.stderr.count("differs in 1 of 10 values; the worst, element 4") == 1
    assert [case["passed"] for case in json.loads(done.stdout)["cases"]] == [False, True]


@pytest.mark.parametrize(
    ("tolerance", "status"),
    [
        (None, 1),
        ('{"atol": 0.5}', 1),
        ('{"atol": 1}', 0),
        ('\ufeff{"atol": [1]}\r\n', 0),
        ('{"atol": [1, 1]}', 3),
        ('{"tol": 1}', 3),
        ("{", 3),
    ],
)
def test_verify_holds_integers_to_the_stated_tolerance(tolerance, status, tmp_path):
    identity_model(tmp_path / "model.onnx", (2,), TensorProto.INT64)
    np.save(tmp_path / "input_0.npy", np.array([2**62, -5]))
    np.save(tmp_path / "output_0.npy", np.array([2**62 + 1, -5]))
    if tolerance:
        (tmp_path / "tolerance.json").write_text(tolerance, encoding="utf-8")
    assert ("1 passed" in ingot("verify", tmp_path, status=status).stdout) == (status == 0)


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ([np.nan, np.inf, 1000.05], 0),
        ([np.nan, np.inf, 1000.2], 1),
        ([0, np.inf, 1000], 1),
        ([np.nan, -np.inf, 1000], 1),
        ([np.nan, np.inf, np.inf], 1),
        ([[np.nan, np.inf, 1000]], 1),
    ],
)
def test_verify_compares_floats_as_numpy_does(answer, status, tmp_path):
    identity_model(tmp_path / "model.onnx", (3,))
    np.save(tmp_path / "input_0.npy", np.float32([np.nan, np.inf, 1000]))
    np.save(tmp_path / "output_0.npy", np.float32(answer))
    assert ("output 'y'" in ingot("verify", tmp_path, status=status).stderr) == (status == 1)


def test_verify_finds_scripts_and_upper_case_extensions(tmp_path):
    (tmp_path / "model.py").write_text("print('a program that makes cases, and is none')")
    for case in ("script", "upper"):
        shutil.copytree(FLOAT_CASE, tmp_path / case)
    ingot("compile", FLOAT_MODEL, "--target", "script", "-o", tmp_path / "script")
    (tmp_path / "script/model.onnx").unlink()
    for path in list((tmp_path / "upper").iterdir()):
        path.rename(path.with_suffix(path.suffix.upper()))
    assert ingot("verify", tmp_path, "--target", "c").stdout.endswith("2 passed, 0 failed\n")


@pytest.mark.parametrize("target", ["c", "cortex-m4"])
def test_the_next_step_that_compile_prints_works(target, tmp_path):
    text = ingot("compile", INT8_MODEL, "--target", target, "--name", "net", "-o", tmp_path).stdout
    subprocess.run(re.search(r"in that folder: (.*)", text)[1].split(), cwd=tmp_path, check=True)
    assert (tmp_path / "net.o").exists()


def test_verify_never_passes_nothing(tmp_path):
    assert "no case here" in ingot("verify", tmp_path, status=3).stderr
    shutil.copy(FLOAT_MODEL, tmp_path)
    assert "no answers" in ingot("verify", tmp_path, status=3).stderr


def test_a_full_standard_output_is_a_failure():
    with open("/dev/full", "w") as full:
        done = subprocess.run([INGOT, "targets"], stdout=full, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, b"No space" in done.stderr) == (1, True)
