"""ONNX operators on the values and defaults where a plausible wrong answer is close at hand."""

import numpy as np
import pytest

from harness import HOST_TARGETS, assert_all_match, assert_matches, run_model
from onnx_models import check_nodes, floats, oracle, saved, single

TARGETS = (*HOST_TARGETS, "script")


def results(folder, node, inputs, target="c", opset=17, **weights):
    path = saved(single(node, inputs, opset, **weights), folder)
    return run_model(path, inputs, "--target", target).outputs


@pytest.mark.parametrize("opset", [13, 19])
@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_aligned_corners_meet_at_a_fractional_size(tmp_path, opset, mode):
    node = f'y = Resize<mode="{mode}", coordinate_transformation_mode="align_corners">(x, "", s)'
    check_nodes(tmp_path, node, {"x": floats(1, 2, 5, 7)}, opset, s=np.float32([1, 1, 1.5, 0.6]))


@pytest.mark.parametrize("stage", [1, 2])
@pytest.mark.parametrize("cap", [0.0, 2.0])
def test_attention_caps_before_it_masks_whichever_stage_it_shows(tmp_path, stage, cap):
    inputs = {name: floats(1, 2, 4, 8, seed=seed) for seed, name in enumerate("qkv")}
    inputs["m"] = np.where(np.tri(4, dtype=bool), floats(4, 4), np.float32(-1000))
    node = f"y, a, b, c = Attention<softcap={cap}, qk_matmul_output_mode={stage}>(q, k, v, m)"
    check_nodes(tmp_path, node, inputs, 23)


@pytest.mark.parametrize("p", [1, 2])
def test_zeros_normalise_to_zeros(tmp_path, p):
    check_nodes(tmp_path, f"y = LpNormalization<p={p}>(x)", {"x": np.float32([[0, 0], [3, 4]])}, 22)


def test_given_unpooling_indices_count_through_the_output(tmp_path):
    inputs = {"x": floats(1, 1, 2, 2), "i": np.int64([[[[6, 8], [16, 24]]]])}
    node = "y = MaxUnpool<kernel_shape=[2,2], strides=[2,2]>(x, i, s)"
    check_nodes(tmp_path, node, inputs, s=np.int64([1, 1, 5, 5]))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_huge_exponent_keeps_its_parity(tmp_path, dtype, is_constant, target):
    exponents = [2, 3, -3, 2**24, 2**24 + 1, -(2**24) - 1, 2**53 + 1, 2**63 - 1, -(2**63)]
    x = np.array([[-1], [1], [-0.0], [-0.5], [-2], [-np.inf]], dtype)
    with np.errstate(all="ignore"):
        sizes = np.abs(x.astype(np.float64)) ** np.float64(exponents)
        want = np.where(np.int64(exponents) % 2, np.copysign(sizes, x), sizes).astype(dtype)
    given = {"e": np.int64(exponents)}
    inputs, weights = ({"x": x}, given) if is_constant else ({"x": x} | given, {})
    (got,) = results(tmp_path, "y = Pow(x, e)", inputs, target, **weights)
    assert_matches(got, want)
    assert_matches(np.signbit(got), np.signbit(want))


@pytest.mark.parametrize(
    ("x", "exponent"),
    [
        (np.float32([-1, -1, 2]), np.float64([2**24 + 1, 2**30 + 0.5, 0.1])),
        (np.float32([-1, -1]), np.int32([2**31 - 1, 2**31 - 2])),
        (np.int32([0, -1, 3]), np.int64([2**32, 2**32 + 1, 4])),
    ],
    ids=["float64", "int32", "int64"],
)
def test_an_exponent_is_not_cut_down_to_its_bases_type(tmp_path, x, exponent):
    check_nodes(tmp_path, "y = Pow(x, e)", {"x": x, "e": exponent})
    check_nodes(tmp_path, "y = Pow(x, e)", {"x": x}, e=exponent)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int32", "int64"])
def test_the_mean_of_nothing_is_zero(tmp_path, dtype):
    check_nodes(tmp_path, "y = ReduceMean<axes=[1]>(x)", {"x": np.zeros((2, 0), dtype)})


@pytest.mark.parametrize("target", TARGETS)
def test_a_mean_of_int64_outlasts_its_sum(tmp_path, target):
    most = 2**63 - 1
    rows = [
        [most] * 3,
        [-most - 1] * 3,
        [most, most, -1],
        [-most, -most, 4],
        [9, -1, 0],
        [-9, 1, 0],
    ]
    (got,) = results(tmp_path, "y = ReduceMean<axes=[1]>(x)", {"x": np.int64(rows)}, target)
    truncated = [[abs(total) // 3 * (1 if total > 0 else -1)] for total in map(sum, rows)]
    assert_matches(got, np.int64(truncated))


@pytest.mark.parametrize("target", TARGETS)
def test_a_log_probability_near_zero_keeps_its_digits(tmp_path, target):
    x = np.float32([[0, -18, -20], [5, 5, -30], [1, -np.inf, 0]])
    (got,) = results(tmp_path, "y = LogSoftmax(x)", {"x": x}, target)
    want = x - np.logaddexp.reduce(x.astype(np.float64), axis=1, keepdims=True)
    assert_matches(got, want.astype(np.float32), atol=0)


STEPS = np.float32([-2, -0.5, 0, 0.5, 1, 2]).reshape(1, 6, 1)
# With these, a cell gives its activation of the input.
PASSING = {"w": np.ones((1, 1, 1), np.float32), "r": np.zeros((1, 1, 1), np.float32)}


@pytest.mark.parametrize("name", ["Affine", "Elu", "HardSigmoid", "LeakyRelu", "ScaledTanh"])
@pytest.mark.parametrize("given", ["", ", activation_alpha=[0.7]"])
def test_a_cells_activation_has_the_runtimes_defaults(tmp_path, name, given):
    weights = {"w": np.float32([[[0], [0], [1]]]), "r": np.zeros((1, 3, 1), np.float32)}
    node = f'y = GRU<hidden_size=1, activations=["Relu", "{name}"]{given}>(x, w, r)'
    path = saved(single(node, {"x": STEPS}, **weights), tmp_path)
    assert_all_match(run_model(path, [STEPS]).outputs, oracle(path, [STEPS]))


def test_a_cells_threshold_is_the_standards(tmp_path):
    """It says `x if x >= alpha else 0`, with the operator's default of 1."""
    node = 'y = RNN<hidden_size=1, activations=["ThresholdedRelu"]>(x, w, r)'
    (got,) = results(tmp_path, node, {"x": STEPS}, **PASSING)
    assert_matches(got[0], np.where(STEPS >= 1, STEPS, 0))
    check_nodes(tmp_path, "y = ThresholdedRelu(x)", {"x": STEPS})
