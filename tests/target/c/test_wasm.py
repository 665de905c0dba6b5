"""The target wasm. The tests of each kernel take it too, among their slow cases."""

import numpy as np
import pytest

from harness import ROOT, check_case, ingot, refusal, report_of, shared_cases
from onnx_models import floats, parse, saved
from public_cases import check_public_case
from tiny_models import (
    FLOAT_CASE,
    FLOAT_MODEL,
    INT8_CASE,
    INT8_MODEL,
    call,
    compiled,
    identity_model,
)
from toolchains import use_toolchain

DIGITS = ROOT / "examples/digits"


@pytest.fixture(autouse=True)
def strict(monkeypatch):
    use_toolchain(monkeypatch, "wasm")


@pytest.mark.parametrize("case", [FLOAT_CASE, INT8_CASE], ids=["float", "int8"])
def test_digits(case):
    layers = check_case(case, "--target", "wasm").report["layers"]
    assert all(layer["tuned"] for layer in layers if layer["macs"])


def test_eval_and_profile():
    data = ("--data", DIGITS / "test_x.npy", "--labels", DIGITS / "test_y.npy")
    answers = np.load(DIGITS / "int8_test_out.npy").argmax(axis=1)
    right = (answers == np.load(DIGITS / "test_y.npy")).sum()
    assert report_of("eval", INT8_MODEL, *data, "--target", "wasm")["correct"] == right
    profile = report_of("profile", INT8_MODEL, "--target", "wasm")
    assert all(layer["time_us"] > 0 for layer in profile["layers"] if layer["macs"])


QUICK = ("cases/tflite/kws", "cases/sizes/bert")
CASES = [name for group in ("tflite", "onnx", "sizes", "language") for name in shared_cases(group)]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name in QUICK else pytest.mark.slow) for name in CASES]
)
def test_case(name):
    check_public_case(name, "--target", "wasm")


@pytest.mark.parametrize(
    ("variable", "value", "package"),
    [
        ("WASM_CC", "no-such-clang", "clang lld wasi-libc libclang-rt-dev-wasm32"),
        ("WASM_CFLAGS", "--sysroot={empty}", "wasi-libc"),
        ("WASM_CFLAGS", "-resource-dir={empty}", "libclang-rt-dev-wasm32"),
        ("INGOT_NODE", "no-such-node", "nodejs"),
    ],
)
def test_a_missing_tool_is_named_with_its_package(variable, value, package, tmp_path):
    env, advice = {variable: value.format(empty=tmp_path)}, f"`apt install {package}`"
    assert advice in ingot("targets", env=env).stdout
    assert advice in ingot("verify", FLOAT_CASE, "--target", "wasm", env=env, status=1).stderr
    ingot("compile", FLOAT_MODEL, "--target", "wasm", "-o", tmp_path / "c", env=env)
    if package != "nodejs":
        words = ("compile", FLOAT_MODEL, "--package", "npm", "-o", tmp_path / "npm")
        assert advice in ingot(*words, env=env, status=1).stderr


DYNAMIC = """dynamic (float[rows, 96] x) => (float[] y) {
  bytes, scale, zero = DynamicQuantizeLinear(x)
  sums = MatMulInteger(bytes, weights, zero)
  reals = Cast<to=1>(sums)
  scaled = Mul(reals, scale)
  y = Add(scaled, bias)
}"""


@pytest.mark.slow
def test_clang_folds_the_shape_of_a_layer_whose_rows_vary(tmp_path):
    """Where a shape stays in memory, no tile is unrolled, and the layer takes ten times as long."""
    model = parse(DYNAMIC, weights=(floats(96, 96) * 20).astype(np.int8), bias=floats(96))
    options = ("--target", "wasm", "--dim", "rows=1..128")
    flags = compiled(saved(model, tmp_path), tmp_path, "net", *options)["cflags"]
    assert "scaled_i8(&shape" in (tmp_path / "net.c").read_text()
    words = ("clang", "--target=wasm32-wasi", "-O2", *flags, "-S", "-emit-llvm", "-o-", "net.c")
    assert "alloca %struct" not in call(*words, cwd=tmp_path)


def test_a_model_too_large_for_its_addresses_is_refused(tmp_path):
    model = identity_model(tmp_path / "large.onnx", (600, 1000, 1000))
    assert "target wasm has room for 2000" in refusal(model, "--target", "wasm")
