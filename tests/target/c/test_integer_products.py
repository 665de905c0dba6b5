"""8-bit products at the limits of their sums, and the dynamic quantisation around them."""

import re

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from harness import assert_matches, report_of, run_model
from tiny_models import call
from toolchains import INTEGER_TARGETS, LEAST_X86, STRICT, VECTOR_TARGETS, use_toolchain


def save(nodes, inputs, constants, folder):
    ports = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in inputs.items()
    ]
    names = [name for node in nodes for name in node.output if name.startswith("result")]
    results = [helper.make_empty_tensor_value_info(name) for name in names]
    stored = [numpy_helper.from_array(x, name) for name, x in constants.items()]
    graph = helper.make_graph(nodes, "products", ports, results, stored)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])
    onnx.save(model, folder / "model.onnx")
    return model


def check(nodes, inputs, constants, folder, *options):
    """The oracle is onnx's NumPy evaluator, since ONNX Runtime's sums saturate on AVX2."""
    model = save(nodes, inputs, constants, folder)
    result = run_model(folder / "model.onnx", list(inputs.values()), *options)
    answers = ReferenceEvaluator(model).run(None, inputs)
    for port, got, want in zip(model.graph.output, result.outputs, answers, strict=True):
        assert_matches(got, want, label=port.name)
    return result.report


def mostly_small(random, shape, spread, axis):
    """With a few runs of the largest weights, which no 16-bit sum could hold."""
    weights = np.moveaxis(random.normal(0, spread, shape).round().clip(-128, 127), axis, -1)
    for extreme in (127, -128):
        place = tuple(random.integers(size) for size in weights.shape[:-1])
        weights[place][-8:] = extreme
    return np.moveaxis(weights, -1, axis).astype(np.int8)


def mostly_largest(random, shape, dtype):
    limits = np.iinfo(dtype)
    values = random.integers(limits.min, limits.max + 1, shape)
    return np.where(random.random(shape) < 0.8, limits.max, values).astype(dtype)


PRODUCTS = [
    ((13, 256), (256, 70), 12, {}),
    ((1, 252), (252, 200), 24, {}),
    ((2, 37, 6, 7), (43, 37, 3, 3), 14, {"pads": [1, 1, 1, 1]}),
    ((1, 64, 7, 8), (40, 32, 2, 3), 24, {"group": 2, "dilations": [2, 2], "pads": [1, 2, 0, 1]}),
]


@pytest.mark.parametrize(("dtype", "threads"), [(np.uint8, 1), (np.int8, 3)])
def test_byte_steps_stay_exact_at_the_largest_inputs(dtype, threads, tmp_path, monkeypatch):
    use_toolchain(monkeypatch, "x86-avx2")
    random = np.random.default_rng(threads)
    nodes, inputs, constants = [], {}, {"zero": np.array(9, dtype)}
    for i, (shape, filters, spread, attributes) in enumerate(PRODUCTS):
        inputs[f"x{i}"] = mostly_largest(random, shape, dtype)
        constants[f"w{i}"] = mostly_small(random, filters, spread, 1 if attributes else 0)
        operator = "ConvInteger" if attributes else "MatMulInteger"
        operands = [f"x{i}", f"w{i}", "zero"]
        nodes.append(helper.make_node(operator, operands, [f"result{i}"], **attributes))
    options = ("--target", "x86-avx2", "--threads", threads)
    check(nodes, inputs, constants, tmp_path, *options)
    report_of("compile", tmp_path / "model.onnx", *options, "-o", tmp_path, "--name", "m")
    quads = re.findall(r"\.quads = (\d),\s+\.has_excess = 1", (tmp_path / "m.c").read_text())
    assert sorted(quads) == ["1", "1", "2", "2"]


@pytest.mark.parametrize("target", [*VECTOR_TARGETS, LEAST_X86])
def test_dynamic_quantisation(target, tmp_path, monkeypatch):
    use_toolchain(monkeypatch, target)
    random = np.random.default_rng(0)
    inputs = {"x": random.normal(1, 2, (2, 5, 83)).astype(np.float32)}
    inputs["ties"] = np.arange(-100, 155.5, 0.5, np.float32)
    constants = {
        "weights": random.integers(-128, 128, (83, 21), np.int8),
        "bias": random.normal(0, 1, 21).astype(np.float32),
        "step": np.array(0.01, np.float32),
    }
    nodes = [
        helper.make_node("DynamicQuantizeLinear", ["ties"], ["result_bytes", "one", "hundred"]),
        helper.make_node("DynamicQuantizeLinear", ["x"], ["bytes", "scale", "zero"]),
        helper.make_node("MatMulInteger", ["bytes", "weights", "zero"], ["sums"]),
        helper.make_node("Cast", ["sums"], ["reals"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Mul", ["scale", "step"], ["factor"]),
        helper.make_node("Mul", ["reals", "factor"], ["scaled"]),
        helper.make_node("Add", ["scaled", "bias"], ["result"]),
    ]
    report = check(nodes, inputs, constants, tmp_path, "--target", target)
    assert [layer["kernel"] for layer in report["layers"]].count("quantize_f32") == 2


@pytest.mark.parametrize("factor", [0.99, 2.0**20])
def test_a_product_past_int32_saturates(factor, tmp_path):
    inputs = {"x": np.full((3, 64), 255, np.uint8)}
    weights = np.tile(np.array([127, -128, 0, 1], np.int8), (64, 5))
    constants = {"w": weights, "factor": np.float32(factor), "one": np.float32(1)}
    constants |= {"zero": np.uint8(0), "none": np.int8(0), "middle": np.uint8(100)}
    operands = ["x", "factor", "zero", "w", "one", "none", "one", "middle"]
    save([helper.make_node("QLinearMatMul", operands, ["result"])], inputs, constants, tmp_path)
    (got,) = run_model(tmp_path / "model.onnx", [inputs["x"]]).outputs
    assert_matches(got, np.tile(np.array([255, 0, 100, 255], np.uint8), (3, 5)))


def every_kind_of_tile(dtype):
    """Odd and even rows, depths that end inside a step, and depthwise windows of 1 to 5 rows. The
    inputs and weights are often at the ends of their ranges, but only some weights reach -128."""
    random = np.random.default_rng(0)

    def extreme(shape, dtype):
        largest = mostly_largest(random, shape, dtype)
        return np.where(random.random(shape) < 0.5, largest, ~largest)

    products = [((rows, 37), (37, 21), {}) for rows in (1, 11)]
    products += [((1, 3, 5, 5), (18, 3, 3, 3), {})]
    products += [((1, 11, 6, 3), (11, 1, rows, 2), {"group": 11}) for rows in (2, 3, 5)]
    nodes, inputs, constants = [], {}, {"zero": np.array(9, dtype)}
    for i, (shape, filters, attributes) in enumerate(products):
        inputs[f"x{i}"], constants[f"w{i}"] = extreme(shape, dtype), extreme(filters, np.int8)
        constants[f"w{i}"] = constants[f"w{i}"].clip(-127 - i % 2, 127)
        operator = "ConvInteger" if len(shape) == 4 else "MatMulInteger"
        operands = [f"x{i}", f"w{i}", "zero"]
        nodes.append(helper.make_node(operator, operands, [f"result{i}"], **attributes))
    return nodes, inputs, constants


@pytest.mark.parametrize(
    ("compiler", "dtype"),
    [
        ("gcc", np.int8),
        pytest.param("gcc", np.uint8, marks=pytest.mark.slow),
        pytest.param("clang", np.int8, marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize(
    "target", [*INTEGER_TARGETS, "arm-neon", pytest.param("arm-neon-dot", marks=pytest.mark.slow)]
)
def test_each_dot_product_is_exact(target, compiler, dtype, tmp_path, monkeypatch):
    use_toolchain(monkeypatch, target, compiler)
    report = check(*every_kind_of_tile(dtype), tmp_path, "--target", target)
    assert {"convolution_i8", "depthwise_i8"} <= {layer["kernel"] for layer in report["layers"]}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_avx_vnni_code_needs_no_avx512(compiler, tmp_path):
    """The stand-in cannot show this, since the two instructions differ only in their encoding."""
    node = helper.make_node("MatMulInteger", ["x", "w"], ["result"])
    save([node], {"x": np.ones((2, 8), np.uint8)}, {"w": np.eye(8, dtype=np.int8)}, tmp_path)
    options = ("--target", "x86-avx2-vnni", "-o", tmp_path, "--name", "m")
    flags = report_of("compile", tmp_path / "model.onnx", *options)["cflags"]
    call(compiler, "-O2", *STRICT.split(), *flags, "-c", "m.c", cwd=tmp_path)
    code = call("objdump", "-d", "--insn-width=15", "m.o", cwd=tmp_path)
    first_bytes = set(re.findall(r":\t(\w\w) .*\t(?:\{vex\} )?vpdpbusd", code))
    assert first_bytes == {"c4"}  # AVX-512's is 62
