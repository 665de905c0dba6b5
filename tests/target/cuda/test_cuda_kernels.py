"""Generated CUDA, built by nvcc and run: on a GPU if there is one, else in the PTX interpreter."""

import shlex

import numpy as np
import pytest

import cuda_models as branches
from cuda_models import Model
from cuda_tools import (
    CUTLASS,
    NVCC,
    TARGETS,
    assert_tensor_cores_and_no_spills,
    gpu_environment,
    interpreter_environment,
)
from harness import (
    DIGITS,
    SAMPLED,
    check_case,
    ingot,
    input_options,
    report_of,
    run_model,
    shared_path,
)
from onnx_models import parse, saved
from tally import check_tally

slow = pytest.mark.slow
# A little over the rounding of one result. tf32 keeps float32 results.
TOLERANCES = {"f16": 6e-4, "bf16": 4.5e-3, "tf32": 2e-5}


@pytest.fixture
def gpu(monkeypatch, tmp_path, tmp_path_factory):
    """Call it with a target. Returns a function that gives the program which was then built."""

    def use(target, environment=gpu_environment):
        for name, value in environment(target, tmp_path_factory.getbasetemp()).items():
            monkeypatch.setenv(name, str(value))
        monkeypatch.setenv("INGOT_CACHE", str(tmp_path / "cache"))
        return lambda: next((tmp_path / "cache").glob("builds/program-*"))

    return use


def check(model, folder, target, precision="f16"):
    options = ["--target", target, "--precision", precision]
    result = run_model(model.save(folder), model.inputs, *options)
    for got, (name, want) in zip(result.outputs, model.answers.items(), strict=True):
        assert got.shape == want.shape, name
        assert got.dtype == (np.float32 if want.dtype == np.float64 else want.dtype), name
        np.testing.assert_allclose(got, want, rtol=TOLERANCES[precision], atol=2e-5, err_msg=name)
    return [layer["kernel"] for layer in result.report["layers"]]


def only_compiles(model, target):
    """The sanitized run is about Ingot's own code, and would only have nvcc repeat itself."""
    return SAMPLED and any(
        layer["tuned"] for layer in report_of("inspect", model, "--target", target)["layers"]
    )


@pytest.mark.parametrize("target", TARGETS)
def test_every_kind_of_node(gpu, tmp_path, target):
    """Convolutions, rows and plain kernels have the same code for both targets."""
    products = [branches.richest, branches.sums, branches.operations, branches.layouts]
    others = [branches.convolutions, branches.rows, branches.plain, branches.masked]
    has_others = target == "cuda-sm80"
    model = Model(*products, *(others if has_others else []))
    if only_compiles(model.save(tmp_path), target):
        return
    program = gpu(target)
    kernels = check(model, tmp_path, target)
    assert assert_tensor_cores_and_no_spills(program(), target) == (7 if has_others else 4)
    if has_others:
        assert (kernels.count("warp_softmax"), kernels.count("warp_normalize")) == (4, 3)
    options = ("--target", target, "--precision", "f16")
    report = report_of("inspect", Model(*products).save(tmp_path), *options)
    gemm = f"cutlass_gemm_{target[-4:]}:64x64"
    chosen = sorted(layer["kernel"] for layer in report["layers"])
    assert chosen == [*[gemm] * 3, f"{gemm}:padded", *["loops:map"] * 2, "loops:pad"]


@slow
def test_a_broadcast_constant(gpu, tmp_path):
    gpu("cuda-sm80")
    assert any(
        "gemm" in kernel for kernel in check(Model(branches.repeated), tmp_path, "cuda-sm80")
    )


def test_an_int8_model_is_exact(gpu):
    gpu("cuda-sm80")
    check_case(DIGITS / "int8", "--target", "cuda-sm80")


def test_a_script_that_fails_stays_inside_its_tensors(gpu, tmp_path):
    gpu("cuda-sm80")
    check_tally(tmp_path, "--target", "cuda-sm80", device="gpu")


def test_a_float32_model_keeps_its_range(gpu, tmp_path):
    """Its product is far beyond float16, and its result is not."""

    def model(m):
        x, w = m.input("x", 5, 16), m.weight("w", 16, 8)
        m.inputs["x"] *= 2**20
        m.weights["small"] = np.float32(2**-20)
        m.add("p = MatMul(x, w) q = Mul(p, small) y = Tanh(q)", p=x @ w * 2**20, y=np.tanh(x @ w))

    model = Model(model)
    if only_compiles(model.save(tmp_path), "cuda-sm80"):
        return
    gpu("cuda-sm80")
    result = run_model(model.save(tmp_path), model.inputs, "--target", "cuda-sm80")
    for got, want in zip(result.outputs, model.answers.values(), strict=True):
        np.testing.assert_allclose(got, want, rtol=TOLERANCES["tf32"], atol=2e-5)


@slow
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("precision", ["bf16", "tf32"])
def test_other_precisions(gpu, tmp_path, target, precision):
    more = [branches.layouts, branches.convolutions] if target == "cuda-sm80" else []
    program = gpu(target)
    check(Model(branches.richest, *more), tmp_path, target, precision)
    assert assert_tensor_cores_and_no_spills(program(), target)


@slow
def test_verify_allows_a_bfloat16_model_its_own_rounding(gpu, tmp_path):
    text = "m (int32[2] x) => (bfloat16[2] y) { y = Cast<to = 16>(x) }"
    saved(parse(text), tmp_path)
    np.save(tmp_path / "input_0.npy", np.int32([100, 200]))
    gpu("cuda-sm80")
    for answer, status in ([104, 200], 0), ([112, 200], 1):
        bits = np.float32(answer).view(np.uint32) >> 16
        np.save(tmp_path / "output_0.npy", bits.astype(np.uint16))
        ingot("verify", tmp_path, "--target", "cuda-sm80", status=status)


@slow
@pytest.mark.parametrize("target", TARGETS)
def test_large_tiles(gpu, tmp_path, target):
    program = gpu(target)
    kernels = check(Model(branches.large_tiles), tmp_path, target)
    assert [kernel.split(":")[1] for kernel in kernels] == ["128x128", "128x64"]
    assert assert_tensor_cores_and_no_spills(program(), target) == 2


@slow
def test_rare_functions_in_an_epilogue(gpu, tmp_path):
    gpu("cuda-sm80")
    assert len(check(Model(branches.rare_functions), tmp_path, "cuda-sm80")) == 1


@pytest.mark.parametrize("target", ["cuda-sm80", pytest.param("cuda-sm90", marks=slow)])
@pytest.mark.parametrize("name", ["digits", "torch_vit"])
def test_whole_models(gpu, name, target):
    case = DIGITS / "float" if name == "digits" else shared_path(f"cases/onnx/{name}")
    if only_compiles(case / "model.onnx", target):
        return
    gpu(target)
    options = ("--target", target, *(["--precision", "f16"] if name == "torch_vit" else []))
    result = run_model(case / "model.onnx", [case / "input_0.npy"], *options)
    np.testing.assert_allclose(result.outputs[0], np.load(case / "output_0.npy"), atol=4e-3)
    # These use the program that is now in the cache.
    ingot("verify", case, *options)
    layers = report_of("profile", case / "model.onnx", *options)["layers"]
    assert all(layer["time_us"] > 0 and layer["device"] == "gpu" for layer in layers)


def plant(monkeypatch, folder, edit):
    """Has sed make a mistake in the generated code on its way to nvcc."""
    wrapper = folder / "nvcc"
    wrapper.write_text(
        f'#!/bin/sh\nsed -i {shlex.quote(edit)} model.cu\nexec {shlex.quote(str(NVCC))} "$@" '
        f"-L{shlex.quote(str(NVCC.parent.parent / 'lib'))}\n"
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("NVCC", str(wrapper))
    monkeypatch.setenv("CUTLASS_PATH", str(CUTLASS))


def test_a_bias_along_the_wrong_axis_is_caught(gpu, monkeypatch, tmp_path):
    """After a softmax, since that has the same kind of epilogue and needs nothing of CUTLASS."""
    model = Model(branches.biased_softmax)
    if only_compiles(model.save(tmp_path), "cuda-sm80"):
        return
    gpu("cuda-sm80")
    by_row = "gather<columns>(input_0, column, [=](int) { return row; })"
    plant(monkeypatch, tmp_path, rf"s/load_vector(&input_0\[column\])/{by_row}/")
    with pytest.raises(AssertionError, match="Mismatched elements"):
        check(model, tmp_path, "cuda-sm80")


def test_an_access_out_of_bounds_is_caught(gpu, monkeypatch, tmp_path):
    model = Model(lambda m: m.add("y = Neg(x)", y=-m.input("x", 9)))
    gpu("cuda-sm80", interpreter_environment)
    plant(monkeypatch, tmp_path, "s/thread_index >= 9/thread_index >= 10/")
    words = [model.save(tmp_path), *input_options(model.inputs, tmp_path), "-o", tmp_path / "out"]
    assert "out of bounds" in ingot("run", *words, "--target", "cuda-sm80", status=1).stderr
