"""SiLU and GELU, which the kernels for products finish their sums with."""

import math

import numpy as np
import pytest

from harness import assert_all_match, report_of, run_model
from onnx_models import floats, oracle, parse, saved
from stand_ins import AMX, use_stand_in
from toolchains import LEAST_X86, VECTOR_TARGETS, use_toolchain
from varying import Build

NUMBERS = {"half": 0.5, "one": 1, "three": 3, "root_two": 2**0.5, "quick": 1.702, "bend": 0.044715}
CONSTANTS = {n: np.float32(x) for n, x in {**NUMBERS, "slope": (2 / math.pi) ** 0.5}.items()}
# Each makes `@y` from `@x`.
GATES = {
    "silu": "@s = Sigmoid(@x) @y = Mul(@x, @s)",
    "clip's": "@a = Mul(quick, @x) @s = Sigmoid(@a) @y = Mul(@s, @x)",
    "gelu": "@y = Gelu(@x)",
    "tanh gelu": '@y = Gelu<approximate="tanh">(@x)',
    "pytorch's": """@a = Div(@x, root_two) @e = Erf(@a) @g = Add(@e, one) @m = Mul(@x, @g)
        @y = Mul(@m, half)""",
    "gpt-2's": """@h = Mul(half, @x) @c = Pow(@x, three) @b = Mul(bend, @c) @u = Add(@x, @b)
        @v = Mul(slope, @u) @t = Tanh(@v) @g = Add(one, @t) @y = Mul(@h, @g)""",
}
NEAR_MISSES = [
    "@s = Sigmoid(@x) @m = Mul(@x, @s) @y = Add(@m, @s)",
    "@s = Sigmoid(@x) @m = Mul(@x, @s) @y = Add(@m, @x)",
    "@a = Add(@x, one) @s = Sigmoid(@a) @y = Mul(@x, @s)",
    "@a = Mul(@x, @x) @s = Sigmoid(@a) @y = Mul(@x, @s)",
    "@s = Sigmoid(@x) @a = Mul(@x, @x) @y = Mul(@a, @s)",
    "@e = Erf(@x) @g = Add(@e, one) @y = Mul(@x, @g)",
    "@e = Tanh(@x) @g = Add(@e, three) @m = Mul(@x, @g) @y = Mul(@m, half)",
]


def gated_model(inputs, layers, folder, before="", **weights):
    """A layer is a product and the nodes after it."""
    nodes = [f"@x = {a} {b}".replace("@", f"n{i}_") for i, (a, b) in enumerate(layers)]
    outputs = ", ".join(f"float n{i}_y" for i in range(len(layers)))
    text = f"gated ({inputs}) => ({outputs}) {{ {before} {' '.join(nodes)} }}"
    return saved(parse(text, 20, **CONSTANTS, **weights), folder)


def gates_in_kernels(path, folder, *options):
    """Equal layers share their code, and count once."""
    report_of("compile", path, "-o", folder / "code", "--name", "net", *options)
    return (folder / "code/net.c").read_text().count(".kind = GATE_")


def test_every_spelling_and_no_other(tmp_path):
    spellings = [*GATES.values(), *NEAR_MISSES]
    biases = {f"b{i}": floats(2 + i) for i in range(len(spellings))}
    weights = {f"w{i}": floats(3, 2 + i) for i in range(len(spellings))}
    layers = [(f"Gemm(x, w{i}, b{i})", nodes) for i, nodes in enumerate(spellings)]
    path = gated_model("float[2,3] x", layers, tmp_path, **weights, **biases)
    assert gates_in_kernels(path, tmp_path, "--target", "x86-avx2") == len(GATES)
    x = [floats(2, 3)]
    assert_all_match(run_model(path, x, "--target", "x86-avx2").outputs, oracle(path, x))


@pytest.mark.parametrize(
    "target",
    [pytest.param(t, marks=[] if t == "x86-avx2" else [pytest.mark.slow]) for t in VECTOR_TARGETS],
)
def test_gates_keep_their_stated_error(target, tmp_path, monkeypatch):
    use_toolchain(monkeypatch, target)
    sizes = np.concatenate([np.linspace(0, 8, 40_001), np.geomspace(1e-30, 1e38, 40_000)])
    x = np.float32([*sizes, *-sizes, np.inf, -np.inf, np.nan])[:, None]
    names = ("silu", "gelu", "tanh gelu")
    layers = [(f"MatMul(x, w{i})", GATES[name]) for i, name in enumerate(names)]
    ones = {f"w{i}": np.ones((1, i + 2), np.float32) for i in range(len(names))}
    path = gated_model(f"float[{len(x)},1] x", layers, tmp_path, **ones)
    assert gates_in_kernels(path, tmp_path, "--target", target) == len(names)
    silu, *gelus = (y[:, :1] for y in run_model(path, [x], "--target", target).outputs)

    x = np.float64(x)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(silu, x / (1 + np.exp(-x)), rtol=5e-7, atol=1e-36)
        bent = np.tanh((2 / math.pi) ** 0.5 * (x + 0.044715 * x**3))
        for got, curve in zip(gelus, [np.vectorize(math.erf)(x / 2**0.5), bent], strict=True):
            want = x * (1 + curve) / 2
            np.testing.assert_array_equal(got[-3:], want[-3:])
            assert (abs(got - want) <= 3e-7 * abs(x))[:-3].all()
            assert not got[:-3][x[:-3] < -20].any()


@pytest.mark.slow
@pytest.mark.parametrize("target", [*VECTOR_TARGETS, LEAST_X86])
def test_gates_after_each_kernel(target, tmp_path, monkeypatch):
    use_toolchain(monkeypatch, target)
    layers = [
        ("Conv<pads=[1,1,1,1]>(x, square)", GATES["silu"]),
        ("Conv<strides=[2,1]>(x, pointwise, bias)", GATES["pytorch's"]),
        ("Conv<group=19, pads=[1,2,1,2]>(n1_y, depthwise, bias)", GATES["gpt-2's"]),
        ("Conv(x, computed)", GATES["clip's"]),
        ("Gemm(rows, matrix, residual)", GATES["gelu"]),
    ]
    weights = {
        "square": floats(32, 32, 3, 3) / 8,
        "pointwise": floats(19, 32, 1, 1) / 4,
        "depthwise": floats(19, 1, 3, 5),
        "bias": floats(19),
        "matrix": floats(40, 101),
    }
    shapes = {"x": (1, 32, 23, 22), "computed": (5, 32, 1, 2), "rows": (13, 40)}
    shapes["residual"] = (13, 101)
    ports = ", ".join(f"float{list(shape)} {name}" for name, shape in shapes.items())
    path = gated_model(ports, layers, tmp_path, **weights)
    options = ("--target", target, "--threads", 1 if target == "wasm" else 2)
    copies = 3 if target == "x86-64" else 1  # for AVX-512, AVX2 and SSE2
    assert gates_in_kernels(path, tmp_path, *options) == copies * len(layers)
    inputs = [floats(*shape) / 2 for shape in shapes.values()]
    result = run_model(path, inputs, *options)
    assert_all_match(result.outputs, oracle(path, inputs))
    assert {"winograd_f32", "depthwise_f32"} <= {row["kernel"] for row in result.report["layers"]}


@pytest.mark.slow
def test_gates_after_amx_and_compressed_weights(tmp_path, monkeypatch):
    use_stand_in(monkeypatch)
    layers = [
        ("MatMul(x, plain)", GATES["gelu"]),
        ("MatMul(x, from_halves)", GATES["silu"]),
        ("MatMul(row, from_codes)", GATES["silu"]),
    ]
    widening = "from_halves = Cast<to=1>(halves) from_codes = DequantizeLinear(codes, step)"
    weights = {
        "plain": floats(128, 256) / 8,
        "halves": np.float16(floats(128, 70) / 8),
        "codes": np.int8(floats(128, 90) * 20),
        "step": np.float32(0.01),
    }
    path = gated_model("float[130,128] x, float[1,128] row", layers, tmp_path, widening, **weights)
    assert gates_in_kernels(path, tmp_path, *AMX) == len(layers)
    inputs = [floats(130, 128), floats(1, 128)]
    result = run_model(path, inputs, *AMX)
    assert_all_match(result.outputs, oracle(path, inputs))
    assert {"amx_f32", "block_product_f32"} <= {row["kernel"] for row in result.report["layers"]}


@pytest.mark.slow
def test_gates_where_sizes_vary(tmp_path):
    layers = [
        ("Conv(x, pointwise)", GATES["gelu"]),
        ("Conv<group=11, pads=[1,1,1,1]>(n0_y, depthwise)", GATES["silu"]),
    ]
    weights = {"pointwise": floats(11, 4, 1, 1), "depthwise": floats(11, 1, 3, 3)}
    path = gated_model("float[1,4,h,w] x", layers, tmp_path, **weights)
    options = ("--dim", "*=1..30", "--target", "x86-avx2")
    assert gates_in_kernels(path, tmp_path, *options) == len(layers)
    with Build(path, *options) as build:
        for height, width in [(1, 1), (3, 1), (5, 7), (2, 14), (30, 30)]:
            x = [floats(1, 4, height, width)]
            build.check(x, oracle(path, x))
