"""Valid models with unusual shapes, types or names, on which a shortcut could go wrong."""

import os

import numpy as np
import pytest

from harness import HOST_TARGETS, assert_all_match, report_of, run_model
from onnx_models import floats, oracle, saved, single
from random_graphs.compare import Setting


@pytest.fixture(autouse=True)
def strict(monkeypatch):
    monkeypatch.setenv("CFLAGS", f"{os.environ.get('CFLAGS', '')} -Wall -Wextra -Werror")


def check(folder, nodes, inputs, *options, name="model", **weights):
    path = saved(single(nodes, inputs, **weights), folder, f"{name}.onnx")
    answers = oracle(path, inputs.values())
    for target in HOST_TARGETS:
        result = run_model(path, inputs.values(), "--target", target, *options)
        assert_all_match(result.outputs, answers)


def signed_bytes(*shape):
    return np.random.default_rng(shape).integers(-128, 128, shape, dtype=np.int8)


@pytest.mark.parametrize("name", ["stage", "dot", "taps_in"])
def test_a_model_may_share_its_name_with_part_of_a_kernel(name, tmp_path):
    inputs, weights = {"x": signed_bytes(3, 8)}, signed_bytes(8, 5)
    check(tmp_path, "y = MatMulInteger(x, w)", inputs, "--weights", "file", name=name, w=weights)


def test_a_pool_sums_bytes_with_the_sign_that_a_cast_gave_them(tmp_path):
    nodes = """
        image = Transpose<perm = [0, 3, 1, 2]>(x)
        unsigned = Cast<to = 2>(image)
        real = DequantizeLinear(unsigned, one, zero)
        mean = AveragePool<kernel_shape = [2, 2]>(real)
        y = QuantizeLinear(mean, two, zero)
    """
    scales = {"one": np.float32(1), "two": np.float32(2)}
    check(tmp_path, nodes, {"x": signed_bytes(1, 4, 4, 3)}, zero=np.uint8(0), **scales)


def test_a_normalisation_whose_divisor_broadcasts(tmp_path):
    nodes = """
        total = ReduceSum(x, last)
        mean = Div(total, counts)
        centred = Sub(x, mean)
        square = Mul(centred, centred)
        variance = ReduceMean<axes = [-1]>(square)
        padded = Add(variance, epsilon)
        deviation = Sqrt(padded)
        y = Div(centred, deviation)
    """
    constants = {"counts": np.full((3, 1), 4, np.float32), "epsilon": np.float32(1e-5)}
    check(tmp_path, nodes, {"x": floats(1, 4)}, last=[-1], **constants)


def test_a_huge_scale_stays_out_of_the_weights(tmp_path):
    nodes = """
        first = MatMul(x, w)    infinite = Mul(first, infinity)
        second = MatMul(x, v)   huge = Mul(second, most)
        third = MatMul(x, u)    a = Mul(third, large)  b = Mul(a, large)  piled = Mul(b, large)
        y = Concat<axis = 0>(infinite, huge, piled)
    """
    scales = {"infinity": np.float32([1, np.inf, -np.inf]), "most": np.full(3, 3e38, np.float32)}
    weights = {name: floats(8, 3, seed=seed) for seed, name in enumerate("uvw")}
    inputs = {"x": floats(2, 8) * np.float32(1e-20)}
    check(tmp_path, nodes, inputs, large=np.full(3, 1e17, np.float32), **scales, **weights)


def test_a_mean_of_integers_whose_sum_would_wrap(tmp_path):
    check(tmp_path, "y = ReduceMean(x)", {"x": np.int32([2**31 - 1, 2**31 - 5, 2**30])})


def test_a_scatter_adds_and_multiplies_bools(tmp_path):
    nodes = """
        either = ScatterElements<reduction = "add">(x, places, updates)
        both = ScatterElements<reduction = "mul">(x, places, updates)
        y = Concat<axis = 0>(either, both)
    """
    inputs = {"x": np.array([0, 0, 1, 1], bool), "updates": np.array([0, 1, 0, 1], bool)}
    check(tmp_path, nodes, inputs, places=[0, 1, 2, 3])


def test_a_ring_of_one_row_leaves_no_unused_variable(tmp_path):
    nodes = "wide = Conv(x, w)  y = Conv<strides = [2, 2]>(wide, v)"
    inputs, weights = {"x": floats(1, 1, 12, 8)}, {"w": floats(9, 1, 3, 3), "v": floats(1, 9, 1, 1)}
    path = saved(single(nodes, inputs, **weights), tmp_path)
    options = Setting("c", "tight").options(path)
    result = run_model(path, inputs, *options)
    assert "chain" in result.report["layers"][0]
    assert_all_match(result.outputs, oracle(path, inputs.values()))


def test_adding_zero_takes_the_sign_off_a_zero(tmp_path):
    nodes = "sum = Add(x, zero)  y = Reciprocal(sum)"
    check(tmp_path, nodes, {"x": np.float32([-0.0, 0, 2])}, zero=np.float32(0))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_comparisons_that_cannot_fail_draw_no_warning(compiler, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    nodes = """
        masked = BitwiseAnd(x, four)
        never = Equal(masked, three)
        filled = BitwiseOr(x, four)
        always = Cast<to = 9>(filled)
        y = Xor(never, always)
    """
    inputs = {"x": np.arange(9, dtype=np.int32)}
    check(tmp_path, nodes, inputs, opset=18, four=np.int32(4), three=np.int32(3))


@pytest.mark.parametrize(
    ("link", "end"),
    [("Concat<axis = 1>({}, v0)", "Relu({})"), ("Pad({}, pads)", "Unsqueeze({}, axes)")],
)
def test_a_rule_does_not_follow_a_long_chain_off_the_stack(link, end, tmp_path):
    length = 20_000
    nodes = [f"v{i + 1} = {link.format(f'v{i}')}" for i in range(length)]
    nodes.append(f"y = {end.format(f'v{length}')}")
    model = single(" ".join(nodes), {"v0": floats(1, 1)}, pads=[0, 0, 0, 1], axes=[0])
    (output,) = report_of("inspect", saved(model, tmp_path))["outputs"]
    assert output["shape"][-1] == length + 1
