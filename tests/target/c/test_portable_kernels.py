"""The kernels of the target `c`: their results, their vectors and their memory."""

import re

import numpy as np
import pytest

from block_weights import Product, products_model
from harness import assert_all_match, refusal, report_of, run_model
from onnx_models import floats, oracle, parse, saved
from portable_models import convolution_inputs, convolutions, transformer
from random_graphs.compare import SANITIZE
from test_firmware_builds import every_kernel
from tflite_builder import check_model
from tiny_models import INT8_MODEL, call, compiled, dense_model
from varying import Build

PORTABLE = ("--target", "c")


def kernels_of(report):
    return {layer["kernel"] for layer in report["layers"] if layer["macs"]}


def test_convolutions_at_every_size(tmp_path):
    model = convolutions(tmp_path, "h", "w")
    sizes = ("--dim", "h=3..12", "--dim", "w=3..20")
    with Build(model, *PORTABLE, *sizes, compiler=f"clang -O0 {SANITIZE}") as build:
        assert kernels_of(build.report) == {
            "convolution_f32",
            "depthwise_f32",
            "computed_weights_f32",
        }
        for size in ((3, 3), (12, 20), (4, 7)):
            inputs = convolution_inputs(*size)
            build.check(inputs, oracle(model, inputs))


def test_a_transformer_at_every_length(tmp_path):
    model = transformer(tmp_path, "rows")
    with Build(model, *PORTABLE, "--dim", "rows=1..120", compiler=f"clang -O0 {SANITIZE}") as build:
        assert not [layer for layer in build.report["layers"] if "loops:mat" in layer["kernel"]]
        assert {"softmax_f32", "normalize_f32", "matmul_f32"} <= set(build.kernels())
        for rows in (1, 2, 8, 17, 120):
            inputs = [floats(2, rows, 24)]
            build.check(inputs, oracle(model, inputs))


def test_special_values_pass_through_softmax_and_gates(tmp_path):
    text = """m (float[6,19] x, float[20,1] v) => (float[] shares, float[] silu, float[] gelu) {
        shares = Softmax(x)
        a = MatMul(v, ones)  gate = Sigmoid(a)  silu = Mul(a, gate)
        b = MatMul(v, twos)  gelu = Gelu(b)
    }"""
    ones = np.ones((1, 9), np.float32)
    model = saved(parse(text, 20, ones=ones, twos=2 * ones), tmp_path)
    x = floats(6, 19) * 30
    x[0, 3], x[1, 18], x[2, :-1], x[3, 0], x[4] = np.nan, np.nan, -np.inf, np.nan, -3e38
    v = np.float32([0, 1e-30, 0.5, 2, 3.9, 6, 21, 87, 100, 1e30])
    v = np.concatenate([v, -v[1:], [np.nan]], dtype=np.float32)[:, None]
    assert_all_match(run_model(model, [x, v], *PORTABLE).outputs, oracle(model, [x, v]))


@pytest.mark.parametrize("has_vectors", [0, 1])
def test_both_forms_of_the_integer_kernels_are_exact(has_vectors, tmp_path, monkeypatch):
    monkeypatch.setenv("CFLAGS", f"-O1 {SANITIZE} -DINGOT_HAS_VECTORS={has_vectors}")
    check_model(every_kernel(), tmp_path, ["c"])


@pytest.mark.parametrize("rows", [1, 7])
def test_compressed_weights(rows, tmp_path):
    products = [
        Product(70, 13, bits=2, block=16, zeros="packed", scales="float16"),
        Product(2300, 9, bits=4, block=256, zeros="float", scales="bfloat16"),
        Product(33, 1, bits=8),
    ]
    inputs = [floats(rows, product.depth) for product in products]
    result = run_model(products_model(products, tmp_path, rows), inputs, *PORTABLE)
    assert kernels_of(result.report) == {"block_product_f32"}
    assert_all_match(result.outputs, [p.answer(x) for p, x in zip(products, inputs, strict=True)])


def test_every_float16_weight_is_widened_exactly(tmp_path):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)[None]
    text = "m (float[1,1] x) => (float[] y) { wide = Cast<to=1>(halves)  y = MatMul(x, wide) }"
    result = run_model(
        saved(parse(text, halves=halves), tmp_path), [np.ones((1, 1), "f4")], *PORTABLE
    )
    assert kernels_of(result.report) == {"block_product_f32"}
    np.testing.assert_array_equal(result.outputs[0], np.float32(halves))


@pytest.mark.parametrize("rows", [1, 50])
def test_threads_and_budgets_change_no_bit(rows, tmp_path):
    text = f"m (float[{rows},2500] x) => (float[] y) {{ y = MatMul(x, w) }}"
    model = saved(parse(text, w=floats(2500, 123) / 50), tmp_path)
    inputs = [floats(rows, 2500)]
    alone = run_model(model, inputs, *PORTABLE).outputs
    assert_all_match(alone, oracle(model, inputs))
    for options in (("--threads", 3), ("--ram", "1M")):
        np.testing.assert_array_equal(run_model(model, inputs, *PORTABLE, *options).outputs, alone)


def test_loops_take_over_where_scratch_would_break_a_budget(tmp_path):
    model = dense_model(tmp_path / "m.onnx", floats(64, 64))
    roomy = report_of("inspect", model, *PORTABLE, "--ram", "1K")
    assert kernels_of(roomy) == {"convolution_f32"}
    tensors = sum(4 * np.prod(port["shape"]) for port in roomy["inputs"] + roomy["outputs"])
    assert f"can be met is --ram {tensors}\n" in refusal(model, *PORTABLE, "--ram", 1, status=4)
    tight = report_of("inspect", model, *PORTABLE, "--ram", tensors)
    assert kernels_of(tight) == {"loops:matmul"}


def function_code(code, name):
    return re.search(rf"^{name}:.*?\.cfi_endproc", code, re.M | re.S)[0]


@pytest.mark.parametrize("compiler", ["gcc -O2", "gcc -O3", "clang -O2"])
def test_compilers_make_vectors_of_the_inner_loops(compiler, tmp_path):
    def assembly(model):
        compiled(model, tmp_path, "net", *PORTABLE)
        return call(*compiler.split(), "-S", "net.c", "-o", "-", cwd=tmp_path)

    code = assembly(transformer(tmp_path))
    tile = function_code(code, "multiply_tile")
    assert tile.count("mulps") % 6 == 0 < tile.count("mulps")
    assert not re.search(r"mulss|addss|%xmm\d+, -?\d*\(%rsp\)", tile)
    for name in ("multiply_pixel", "apply_erf_gate", "apply_logistic_gate"):
        assert "mulps" in function_code(code, name)
        assert "mulss" not in function_code(code, name)
    assert "pmaddwd" in function_code(assembly(INT8_MODEL), "convolve_pixels")
