"""--package npm, as a JavaScript program uses it."""

import json
import shlex
import shutil

import numpy as np
import pytest
from onnx import TensorProto, helper

from browser import Browser
from harness import (
    ROOT,
    assert_all_match,
    assert_matches,
    case_model,
    ingot,
    numbered,
    refusal,
    shared_cases,
    shared_path,
)
from npm_packages import in_browser, in_node, named, package, tensor, typed
from onnx_models import floats, oracle, parse, saved
from retraining import retrained
from tiny_models import (
    FLOAT_MODEL,
    INT8_CASE,
    INT8_INPUT,
    INT8_MODEL,
    call,
    dense_model,
    save_model,
)
from web_server import Quiet, serving

TSC = ROOT / ".venv/typescript/node_modules/.bin/tsc"
RUN_DIGITS = f"model.run({{ keras_tensor: {typed(np.load(INT8_INPUT))} }}).output_0"
DIGITS_ANSWER = np.load(INT8_CASE / "output_0.npy")

LOOKUP = """lookup (int64[batch, length] ids, bool[1] flip) => (float[] rows) {
  found = Gather(table, ids)
  negated = Neg(found)
  rows = Where(flip, negated, found)
}"""
CACHE = """cache (float[1, new] x, float[1, old] past) => (float[] total, float[1, all] present) {
  present = Concat<axis=1>(past, x)
  total = ReduceSum(present)
}"""


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("digits")
    package(INT8_MODEL, folder, name="Digits")
    return folder


@pytest.fixture(scope="module")
def lookup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lookup")
    model = saved(parse(LOOKUP, table=floats(9, 5)), folder)
    package(model, folder, "--dim", "batch=1..3", "--dim", "length=0..6")
    return folder


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    options = ("--state", "past=present", "--dim", "new=1..4", "--dim", "old=0..6")
    package(saved(parse(CACHE), folder), folder, *options)
    return folder


def install(project, *folders):
    (project / "package.json").write_text('{ "type": "module" }')
    cache = ("--offline", "--cache", project / "npm-cache")
    call("npm", "pack", *folders, *cache, cwd=project)
    call("npm", "install", *project.glob("*.tgz"), *cache, "--no-audit", cwd=project)


PROGRAM = """
import { load, type Model, type RunError } from "digits";
import { load as loadCache } from "net";

const model: Model = await load({ weights: fetch("other"), onProgress: (done, all) => done / all });
const scale: number | undefined = model.inputs.keras_tensor.scale;
const scores: Int8Array = model.run({ keras_tensor: new Int8Array(64) }).output_0.data;
// @ts-expect-error
model.run({ keras_tensor: new Float32Array(64) });
// @ts-expect-error
model.run({});
// @ts-expect-error
model.run({ keras_tensor: scores }).output_1;
// @ts-expect-error
model.reset();

const cache = await loadCache();
const shape: number[] = cache.run({ x: { data: new Float32Array(2), shape: [1, 2] } }).total.shape;
cache.truncate(cache.stateLength() - 1);
cache.restoreState(cache.saveState());
const isFull = (error: RunError) => error.code === "STATE_FULL";
"""


def test_a_tarball_installs_and_runs_with_no_compiler(digits, cache, tmp_path):
    install(tmp_path, digits, cache)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/node").symlink_to(shutil.which("node"))
    only_node = {"PATH": str(tmp_path / "bin")}
    assert_matches(in_node(tmp_path, f"return {RUN_DIGITS}", "digits", only_node), DIGITS_ANSWER)
    (tmp_path / "main.ts").write_text(PROGRAM)
    options = ("--strict", "--noEmit", "--module", "nodenext", "--target", "es2022")
    call(TSC, *options, "main.ts", cwd=tmp_path)


def test_wrong_inputs_throw(digits):
    wrong = {
        "{ keras_tensor: new Uint8Array(64) }": "TypeError: input 'keras_tensor' needs Int8Array",
        "{ keras_tensor: Array(64).fill(0) }": "needs Int8Array, not Array",
        "{ keras_tensor: null }": "needs Int8Array, not Null",
        "{ keras_tensor: new Int8Array(63) }": "RangeError: input 'keras_tensor' is [1, 8, 8, 1]",
        "{ keras_tensor: new Int8Array(65) }": "but has 65 elements",
        "{ keras_tensor: { data: new Int8Array(64), shape: [8, 8] } }": "not [8,8]",
        "{ image: new Int8Array(64) }": "no input 'image'; the inputs are 'keras_tensor'",
        "{}": "TypeError: input 'keras_tensor' is missing",
        "new Int8Array(64)": "TypeError: run takes an object",
    }
    attempts = ", ".join(f"await thrown(() => model.run({given}))" for given in wrong)
    *messages, after = in_node(digits, f"return [{attempts}, {RUN_DIGITS}]")
    for message, words in zip(messages, wrong.values(), strict=True):
        assert words in message
    assert_matches(after, DIGITS_ANSWER)


def test_sizes_that_vary(lookup):
    runs = [
        [np.int64([[1, 2, 3], [8, 0, -1]]), np.array([True])],
        [np.zeros((3, 0), np.int64), np.array([False])],
        [np.int64([[4] * 6] * 3), np.array([False])],
    ]
    calls = ", ".join(f"model.run({{ ids: {tensor(x)}, flip: {typed(f)} }}).rows" for x, f in runs)
    want = [oracle(lookup / "model.onnx", inputs)[0] for inputs in runs]
    assert_all_match(in_node(lookup, f"return [{calls}]"), want)


def test_wrong_sizes_and_data_throw(lookup):
    def run(ids, shape, flip=0):
        given = f"{{ data: {typed(np.int64(ids))}, shape: {shape} }}"
        return f"await thrown(() => model.run({{ ids: {given}, flip: Uint8Array.of({flip}) }}))"

    wrong = {
        run([0] * 7, [1, 7]): "RangeError: input 'ids' is [1..3, 0..6], not [1,7]",
        run([0] * 3, [2, 1.5]): "not [2,1.5]",
        run([0] * 3, [2, 2]): "RangeError: input 'ids' is given as [2,2], but has 3 elements",
        run([0], "undefined"): "TypeError: input 'ids' is [1..3, 0..6], so give it as { data",
        run([0], [1, 1], flip=2): "RangeError: input 'flip' is bool",
        run([9], [1, 1]): "BAD_INDEX: layer 'found' (Gather): an index is outside -9 to 8",
    }
    messages = in_node(lookup, f"return [{', '.join(wrong)}]")
    for message, words in zip(messages, wrong.values(), strict=True):
        assert words in message


def test_a_cache(cache):
    script = """
      const add = (to, ...values) => to.run({ x: Float32Array.from(values) }).total.data[0];
      const seen = [add(model, 1, 2), add(model, 4, 8, 16), model.stateLength()];
      const other = await load();
      other.restoreState(model.saveState());
      seen.push(await thrown(() => [add(model, 0, 0, 0, 0), add(model, 0, 0, 0, 0)]));
      model.truncate(1);
      seen.push(add(model, 32), add(other, 64), await thrown(() => model.truncate(3)));
      seen.push(await thrown(() => other.restoreState(new Uint8Array(3))), other.stateLength());
      other.reset();
      return [...seen, add(other, 5)];
    """
    seen = in_node(cache, script)
    assert [each for each in seen if not isinstance(each, str)] == [3, 31, 5, 33, 95, 6, 5]
    messages = [each.split(":")[0] for each in seen if isinstance(each, str)]
    assert messages == ["STATE_FULL", "RangeError", "RangeError"]


class Unreliable(Quiet):
    """Under /cut/, the connection ends half way through a file."""

    def translate_path(self, path):
        return super().translate_path(path.removeprefix("/cut"))

    def copyfile(self, source, outputfile):
        whole = source.read()
        outputfile.write(whole[: len(whole) // 2] if self.path.startswith("/cut/") else whole)


def spoiled_copies(digits, folder):
    """The options of `load` that must fail, each with its message."""
    shutil.copytree(digits, folder, dirs_exist_ok=True)
    (folder / "index.html").write_text('<!doctype html><link rel="icon" href="data:,">')
    for kind in ("weights", "wasm"):
        whole = (folder / f"Digits.{kind}").read_bytes()
        middle = len(whole) // 2
        flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
        for name, contents in {"short": whole[:-1], "long": whole + b"0", "bit": flipped}.items():
            (folder / f"{name}.{kind}").write_bytes(contents)
        yield kind, f"short.{kind}", f"Digits.{kind} is cut short"
        yield kind, f"long.{kind}", f"Digits.{kind} is another file"
        yield kind, f"bit.{kind}", f"Digits.{kind} is damaged"
        yield kind, f"absent.{kind}", "answered with status 404"
        yield kind, f"cut/Digits.{kind}", f"cannot load Digits.{kind}"


class PatientBrowser(Browser):
    complaints = ("Runtime.exceptionThrown",)  # a failed request is logged


@pytest.mark.parametrize("host", ["node", "chromium"])
def test_downloads(digits, host, tmp_path):
    wrong = list(spoiled_copies(digits, tmp_path))
    with serving(tmp_path, Unreliable) as url:
        attempts = [f'await thrown(() => load({{ {k}: "{url}{n}" }}))' for k, n, _ in wrong]
        script = f"""
          const url = "{url}Digits.weights", results = [], progress = [];
          const file = await (await fetch(url)).arrayBuffer();
          const sources = [url, new URL(url), fetch(url), file, new Uint8Array(file)];
          for (const weights of [...sources, new Blob([file]), new Blob([file]).stream()]) {{
            const model = await load({{ weights, onProgress: (...both) => progress.push(both) }});
            results.push({RUN_DIGITS});
          }}
          const aborted = await thrown(() => load({{ signal: AbortSignal.abort() }}));
          return [results, progress.at(-1), aborted, [{", ".join(attempts)}]];
        """
        if host == "node":
            results, progress, aborted, messages = in_node(tmp_path, script)
        else:
            browser = PatientBrowser(tmp_path / "profile")
            browser.visit(url)
            results, progress, aborted, messages = in_browser(browser, script)
            browser.close()
    assert_all_match(results, [DIGITS_ANSWER] * 7)
    assert progress == [(digits / "Digits.weights").stat().st_size] * 2
    assert "abort" in aborted
    for message, (*_, words) in zip(messages, wrong, strict=True):
        assert words in message


def test_weights_from_a_path(tmp_path):
    x = floats(1, 40)
    first, second = (dense_model(tmp_path / f"{i}.onnx", floats(40, 30, seed=i)) for i in (1, 2))
    package(first, tmp_path / "first", "--weights", "runtime")
    package(second, tmp_path / "retrained #2", "--weights", "runtime")
    script = f"""
      const other = await load({{ weights: "../retrained #2/net.weights" }});
      return [other.run({{ x: {typed(x)} }}).y, await thrown(() => load({{ weights: "absent" }}))];
    """
    got, message = in_node(tmp_path / "first", script)
    assert_matches(got, oracle(second, [x])[0])
    assert "cannot load net.weights: ENOENT" in message

    package(first, tmp_path / "first")
    package(second, tmp_path / "second")
    script = 'return thrown(() => load({ weights: "../second/net.weights" }))'
    assert "is of another training" in in_node(tmp_path / "first", script)


@pytest.mark.slow
def test_scales_are_those_of_the_weights_that_were_loaded(tmp_path):
    package(INT8_MODEL, tmp_path / "old", "--weights", "runtime")
    report = package(retrained(INT8_MODEL, 1, tmp_path), tmp_path / "new", "--weights", "runtime")
    script = f"""
      const other = await load({{ weights: {json.dumps(str(tmp_path / "new/net.weights"))} }});
      return Object.values(other.inputs).map((port) => [port.scale, port.zero_point]);
    """
    assert in_node(tmp_path / "old", script) == [
        [port["scale"], port["zero_point"]] for port in report["inputs"]
    ]


@pytest.mark.slow
def test_names_stay_text(tmp_path):
    names = ["__proto__", "\"'`${x}*/ \u2028 @name@ </script>", "data"]
    node = helper.make_node("Sub", names[:2], names[2:])
    model = save_model(tmp_path / "m.onnx", [node], dict.fromkeys(names[:2], (2,)), names[2:])
    inputs = [floats(2), floats(2, seed=1)]
    given = named(package(model, tmp_path)["inputs"], inputs)
    assert_matches(in_node(tmp_path, f"return model.run({given}).data"), oracle(model, inputs)[0])
    call(TSC, "--strict", "--noEmit", "--module", "nodenext", "index.d.ts", cwd=tmp_path)


@pytest.mark.slow
def test_random_numbers(tmp_path):
    node = helper.make_node("RandomUniformLike", ["x"], ["y"], dtype=TensorProto.FLOAT)
    package(save_model(tmp_path / "m.onnx", [node], {"x": (4,)}, ["y"]), tmp_path)
    script = """
      const draw = () => [...model.run({ x: new Float32Array(4) }).y.data];
      const first = draw(), saved = model.saveState(), second = draw();
      model.restoreState(saved);
      const again = draw();
      model.reset();
      const afresh = draw();
      model.reset();
      model.seed(7);
      return [first, second, again, afresh, draw()];
    """
    first, second, again, afresh, seeded = in_node(tmp_path, script)
    assert first == afresh != second == again != seeded != first


@pytest.mark.slow
@pytest.mark.parametrize("name", shared_cases("sizes"))
def test_case_with_runs(name, tmp_path):
    case = shared_path(name)
    report = package(case_model(case), tmp_path, *shlex.split((case / "options.txt").read_text()))
    runs = sorted(case.glob("run_*"), key=lambda path: int(path.name[4:]))
    given = [named(report["inputs"], list(map(np.load, numbered(run, "input")))) for run in runs]
    script = f"return [{', '.join(given)}].map((inputs) => Object.values(model.run(inputs)))"
    stated = case / "tolerance.json"
    atol = json.loads(stated.read_text())["atol"] if stated.exists() else None
    for run, results in zip(runs, in_node(tmp_path, script), strict=True):
        for got, answer in zip(results, numbered(run, "output"), strict=True):
            assert_matches(got, np.load(answer), atol=atol, label=f"{run.name}/{answer.name}")


def test_compiling_again_replaces_only_its_own_files(digits, tmp_path):
    shutil.copytree(digits, tmp_path, dirs_exist_ok=True)
    package(INT8_MODEL, tmp_path, name="Digits")
    (tmp_path / "package.json").write_text('{ "name": "my-application" }')
    words = ("compile", INT8_MODEL, "--package", "npm", "--name", "Digits", "-o", tmp_path)
    assert "package.json" in ingot(*words, status=2).stderr
    assert "my-application" in (tmp_path / "package.json").read_text()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--target c", "use --target wasm"),
        ("--weights arrays", "--weights"),
        ("--self-test", "--self-test"),
        ("--train all", "--train"),
        ("--threads 2", "--threads must be 1"),
        ("--name Package", "choose another with --name"),
    ],
)
def test_refusals(options, words):
    assert words in refusal(FLOAT_MODEL, "--package", "npm", *options.split(), status=2)
