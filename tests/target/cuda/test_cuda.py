"""What the CUDA targets decide and write, and how they refuse. test_cuda_kernels.py runs it."""

import re
import runpy
import subprocess

import numpy as np
import pytest

import cuda_models as branches
from cuda_models import Model
from cuda_tools import (
    NVCC,
    TARGETS,
    assert_tensor_cores_and_no_spills,
    build_object,
    interpreter_environment,
)
from harness import (
    DIGITS,
    ROOT,
    case_model,
    ingot,
    refusal,
    report_of,
    shared_cases,
    shared_path,
)
from onnx_models import floats, parse, saved

CASE = DIGITS / "float"
MODEL = CASE / "model.onnx"
SM90 = ("--target", "cuda-sm90")
F16 = ("--precision", "f16")


def layers_of(model, folder, target="cuda-sm90"):
    return report_of("inspect", model.save(folder), "--target", target)["layers"]


@pytest.mark.parametrize("target", TARGETS)
def test_silu_with_a_residual_is_one_layer(tmp_path, target):
    (layer,) = layers_of(Model(branches.silu_residual), tmp_path, target)
    assert layer["ops"] == ["MatMul", "Add", "Sigmoid", "Mul", "Add"]
    assert (layer["tuned"], layer["device"], layer["macs"]) == (True, "gpu", 40**3)


@pytest.mark.parametrize("target", TARGETS)
def test_the_richest_epilogue_is_one_kernel(tmp_path, target):
    path = Model(branches.richest).save(tmp_path)
    report = report_of("compile", path, "--target", target, "-o", tmp_path)
    assert (len(report["layers"]), len(report["outputs"])) == (1, 4)
    run = (tmp_path / "model.cu").read_text().split("int model_run(")[1]
    assert len(re.findall(r"::run\(|launch\(", run)) == 1


def test_dot_shows_each_epilogue(tmp_path):
    path = Model(branches.richest, branches.sums).save(tmp_path)
    drawing = ingot("dump", path, *SM90, *F16, "--ir", "dot").stdout
    assert drawing.count("subgraph cluster") == 2
    for label in (
        *(f"{shape} load\\nfloat16" for shape in ("scalar", "row", "column", "tensor")),
        "tensor load\\nfloat32",
        "tensor store\\nfloat16",
        "row reduction by maximum\\nfloat16",
        "column reduction by add\\nfloat32",
        "scalar reduction by add",
    ):
        assert label in drawing


def test_an_epilogue_stops_before_what_needs_its_own_result(tmp_path):
    def model(m):
        m.input("x", 16, 16), m.weight("w", 16, 16)
        m.add(
            """a = MatMul(x, w) t = Transpose(a) symmetric = Add(a, t)
            top = ReduceMax(a, axis1) shifted = Sub(a, top)
            b = MatMul(a, w) late = Relu(a) both = Add(b, late)""",
            symmetric=None,
            shifted=None,
            both=None,
        )

    found = sorted(layer["ops"] for layer in layers_of(Model(model), tmp_path))
    assert found == [
        ["Add"],
        ["MatMul", "Add"],
        ["MatMul", "Transpose", "ReduceMax", "Relu"],
        ["Sub"],
    ]


@pytest.mark.parametrize(
    ("precision", "dtype", "pointer"),
    [
        ("f16", "float16", "uint16_t"),
        ("bf16", "bfloat16", "uint16_t"),
        ("tf32", "float32", "float"),
    ],
)
def test_the_header_is_c_in_the_type_of_the_precision(tmp_path, precision, dtype, pointer):
    report = report_of("compile", MODEL, *SM90, "--precision", precision, "-o", tmp_path)
    assert [slot["dtype"] for slot in report["inputs"] + report["outputs"]] == [dtype, dtype]
    (tmp_path / "use.c").write_text(
        f"""#include "model.h"
        int use(void *arena, void *weights, {pointer} *x, struct CUstream_st *stream) {{
            return model_load(weights, stream) + MODEL_WEIGHT_BYTES + MODEL_ARENA_BYTES +
                   model_run(arena, weights, x, model_output_0(arena), stream);
        }}"""
    )
    flags = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only"]
    subprocess.run(["cc", *flags, tmp_path / "use.c"], check=True)


def test_equal_kernels_are_shared(tmp_path):
    blocks = [f"p{i} = MatMul(x{i}, w{i})  x{i + 1} = Tanh(p{i})" for i in range(5)]
    model = parse(
        f"stack (float[24,64] x0) => (float[24,64] x5) {{ {'  '.join(blocks)} }}",
        **{f"w{i}": floats(64, 64, seed=i) for i in range(5)},
    )
    report = report_of("compile", saved(model, tmp_path), *SM90, "-o", tmp_path)
    assert [layer["tuned"] for layer in report["layers"]] == [True] * 5
    assert (tmp_path / "model.cu").read_text().count("struct Epilogue_") == 1


@pytest.mark.parametrize("case", shared_cases("onnx") + shared_cases("tflite"))
def test_any_model_compiles(case):
    sizes = {"torch_gru": ["batch=2", "time=5"], "torch_unet": ["batch=1", "height=24", "width=16"]}
    options = [f"--dim={size}" for size in sizes.get(case.split("/")[-1], [])]
    layers = report_of("inspect", case_model(shared_path(case)), *SM90, *options)["layers"]
    assert {layer["device"] for layer in layers} == {"gpu"}


def test_a_weight_that_overflows_is_named(tmp_path):
    weights = floats(8, 8)
    weights[3, 5] = 1e5
    text = "m (float[2, 4, 8] x) => (float[2, 4, 8] y) { t = Transpose(huge) y = MatMul(x, t) }"
    path = saved(parse(text, huge=weights), tmp_path)
    message = refusal(path, *SM90, *F16)
    assert "'huge'" in message
    assert "100000 overflows f16" in message
    assert "--precision tf32" in message
    ingot("inspect", path, *SM90)
    ingot("inspect", path, *SM90, "--precision", "bf16")


TO_FLOAT, TO_HALF, TO_BFLOAT = "Cast<to = 1>", "Cast<to = 10>", "Cast<to = 16>"


@pytest.mark.parametrize(
    ("kind", "nodes", "dtype"),
    [
        ("float", "y = MatMul(x, x)", "float32"),
        ("float16", "p = MatMul(x, x) s = Softmax(p) y = Add(s, x)", "float16"),
        ("float16", "p = MatMul(x, w) n = LayerNormalization(p, row) y = Gelu(n)", "float16"),
        ("bfloat16", "p = MatMul(x, x) y = Add(p, x)", "bfloat16"),
        ("float", f"h = {TO_HALF}(x) p = MatMul(h, w) y = {TO_FLOAT}(p)", "float32"),
        ("float16", f"f = {TO_FLOAT}(x) p = MatMul(f, f) y = {TO_HALF}(p)", "float32"),
        ("float16", f"b = {TO_BFLOAT}(x) p = MatMul(b, b) y = {TO_HALF}(p)", "float32"),
    ],
)
def test_the_default_precision_holds_all_that_the_model_does(tmp_path, kind, nodes, dtype):
    weights = {"w": np.float16(floats(8, 8)), "row": np.float16(floats(8))}
    model = parse(f"m ({kind}[8, 8] x) => ({kind}[8, 8] y) {{ {nodes} }}", 20, **weights)
    report = report_of("inspect", saved(model, tmp_path), *SM90)
    assert [slot["dtype"] for slot in report["inputs"] + report["outputs"]] == [dtype, dtype]


def test_precision_is_for_gpus():
    assert "cuda-sm80" in refusal(MODEL, "--precision", "f16", status=2)
    assert "bf16" in refusal(MODEL, *SM90, "--precision", "fp8", status=2)


@pytest.mark.parametrize(
    ("change", "target", "complaint"),
    [
        ({"NVCC": "no-such-nvcc"}, "cuda-sm90", "nvcc is missing"),
        ({"CUTLASS_PATH": ROOT}, "cuda-sm90", "CUTLASS is missing"),
        ({"PTX_GPU": 0}, "cuda-sm80", "there is no GPU"),
        ({"PTX_GPU": 86}, "cuda-sm90", "architecture is sm_86; use --target cuda-sm80"),
        ({"PTX_GPU": 75}, "cuda-sm80", "architecture is sm_75"),
    ],
)
def test_what_is_missing_is_named(tmp_path_factory, change, target, complaint):
    environment = interpreter_environment(target, tmp_path_factory.getbasetemp()) | change
    assert (
        complaint in ingot("profile", MODEL, "--target", target, env=environment, status=1).stderr
    )
    assert complaint in ingot("targets", env=environment).stdout


def test_an_input_that_overflows_is_named(tmp_path, tmp_path_factory):
    np.save(tmp_path / "x.npy", np.load(CASE / "input_0.npy") + 1e6)
    environment = interpreter_environment("cuda-sm90", tmp_path_factory.getbasetemp())
    words = ["run", MODEL, *SM90, *F16, "-i", tmp_path / "x.npy", "-o", tmp_path / "out"]
    message = ingot(*words, env=environment, status=3).stderr
    assert "input 'image'" in message
    assert "--precision tf32" in message


def undefined_symbols(path):
    return subprocess.check_output(["nm", "-u", path], text=True)


def test_two_models_link_into_one_program(tmp_path):
    path = saved(parse("m (float[9] x) => (float[9] y) { y = Add(x, w) }", w=floats(9)), tmp_path)
    objects = []
    for name, weights in (("one", "arrays"), ("two", "file")):
        options = ["--name", name, "--weights", weights, "-o", tmp_path]
        objects.append(build_object(tmp_path, report_of("compile", path, *SM90, *options)))
    (tmp_path / "main.c").write_text("int main(void) { return 0; }")
    words = [NVCC, f"-L{NVCC.parent.parent / 'lib'}", "-arch=sm_90a", "main.c", *objects]
    subprocess.run(words, cwd=tmp_path, check=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target", "options", "most_plain", "checks"),
    [
        ("minilm", "cuda-sm90", [*F16, "--dim=batch_size=32", "--dim=sequence_length=128"], 2, 2),
        ("resnet50", "cuda-sm80", [], 3, 0),
    ],
)
def test_large_models_compile_with_nvcc(tmp_path, name, target, options, most_plain, checks):
    model = runpy.run_path(str(ROOT / "bench" / "models.py"))["MODELS"][name][0](tmp_path)
    report = report_of("compile", model.path, "--target", target, *options, "-o", tmp_path)
    plain = [layer["kernel"] for layer in report["layers"] if not layer["tuned"]]
    assert plain.count("loops:check_range") == checks
    assert len(plain) - checks <= most_plain
    built = build_object(tmp_path, report)
    assert assert_tensor_cores_and_no_spills(built, target) < len(report["layers"]) / 2
    # Whatever allocates or waits would end the capture of a CUDA graph.
    assert not re.search(r"cuda\w*(lloc|Synchronize|Memcpy\b|Memset\b)", undefined_symbols(built))
