"""Mixtures of experts, against ONNX Runtime; and against NumPy where only its GPU kernels run."""

import numpy as np
import pytest

from harness import assert_matches, refusal, report_of, run_model
from onnx_models import check, floats, parse, saved
from varying import BAD_INDEX, Build, RunError, check_sizes

EXPERTS, HIDDEN, INNER = 4, 64, 32
GATED = 'activation_type="swiglu", swiglu_fusion=1'


def mixture(nodes, tokens="T", **weights):
    """Each of the nodes makes one output."""
    outputs = ", ".join(f"float[1,{tokens},{HIDDEN}] y{i}" for i in range(len(nodes)))
    body = "\n".join(f"y{i} = com.microsoft.{node}" for i, node in enumerate(nodes))
    ports = f"float[1,{tokens},{HIDDEN}] x, float[{tokens},{EXPERTS}] r"
    return parse(f"g ({ports}) => ({outputs}) {{ {body} }}", domains=["com.microsoft"], **weights)


def tokens_of(count):
    """The router's scores often tie."""
    return [floats(1, count, HIDDEN), floats(count, EXPERTS).round()]


FLOATS = {
    "up": floats(EXPERTS, INNER, HIDDEN) / 8,
    "both": floats(EXPERTS, 2 * INNER, HIDDEN) / 8,
    "down": floats(EXPERTS, HIDDEN, INNER) / 8,
    "up_bias": floats(EXPERTS, INNER),
    "both_bias": floats(EXPERTS, 2 * INNER, seed=1),
    "down_bias": floats(EXPERTS, HIDDEN),
}
FLOAT_NODES = [
    'MoE<k=2, activation_type="gelu">(x, r, up, up_bias, down, down_bias)',
    f"""MoE<k=3, {GATED}, normalize_routing_weights=1, swiglu_limit=1.5, activation_alpha=1.702,
            activation_beta=1.0>(x, r, both, both_bias, down)""",
]


def test_float_experts_for_any_number_of_tokens(tmp_path):
    path = saved(mixture(FLOAT_NODES, **FLOATS), tmp_path)
    report = check_sizes(path, [*map(tokens_of, [9, 1, 2])], "--dim", "T=1..9")
    assert "loops:matmul" not in {layer["kernel"] for layer in report["layers"]}


@pytest.mark.parametrize("tokens", [1, pytest.param(6, marks=pytest.mark.slow)])
def test_only_the_chosen_experts_run(tmp_path, tokens):
    """The experts that no token chooses hold NaN."""
    down = FLOATS["down"] * np.float32([1, np.nan, np.nan, 1])[:, None, None]
    model = mixture(['MoE<k=2>(x, r, up, "", down)'], tokens, up=FLOATS["up"], down=down)
    x, scores = tokens_of(tokens)
    result = check(model, tmp_path, x, scores + np.float32([9, 0, 0, 9]))
    assert np.isfinite(result.outputs[0]).all()
    assert not result.report.get("variable_shapes")


def packed(name, filters, depth, bits, block):
    random = np.random.default_rng([filters, depth, bits])
    shape = (EXPERTS, filters, depth // block) if block else (EXPERTS, filters)
    zeros = (*shape[:-1], -(-shape[-1] * bits // 8))
    return {
        name: random.integers(0, 256, (EXPERTS, filters, depth * bits // 8), np.uint8),
        f"{name}_scales": np.float32(random.uniform(0.1, 0.3, shape) / 2**bits),
        f"{name}_zeros": random.integers(0, 256, zeros, np.uint8),
    }


@pytest.mark.parametrize(
    ("bits", "block", "more"),
    [
        (4, 16, ', "", "", "", both_zeros, down_zeros'),
        pytest.param(4, 0, ', "", "", "", both_zeros, down_zeros', marks=pytest.mark.slow),
        pytest.param(2, 32, "", marks=pytest.mark.slow),
        pytest.param(8, 0, ', "", "", "", "", "", "", r', marks=pytest.mark.slow),
    ],
)
def test_quantised_experts_stay_compressed(tmp_path, bits, block, more):
    node = f"""QMoE<k=2, {GATED}, expert_weight_bits={bits}, block_size={block}>
        (x, r, both, both_scales, both_bias, down, down_scales, down_bias {more})"""
    weights = packed("both", 2 * INNER, HIDDEN, bits, block)
    weights |= packed("down", HIDDEN, INNER, bits, block)
    path = saved(mixture([node], **(FLOATS | weights)), tmp_path)
    report = check_sizes(path, [*map(tokens_of, [9, 1])], "--dim", "T=1..9")
    assert sum("block_product" in layer["kernel"] for layer in report["layers"]) == 2 * EXPERTS


def test_gates_in_halves_and_in_a_layer_of_their_own(tmp_path):
    gate, linear = np.split(FLOATS["both"], 2, axis=1)
    nodes = [
        'MoE<activation_type="swiglu", swiglu_fusion=2>(x, r, both, "", down)',
        'MoE<activation_type="swiglu">(x, r, gate, "", down, "", linear)',
        'MoE<activation_type="silu">(x, r, gate, "", down, "", linear)',
    ]
    path = saved(mixture(nodes, 3, gate=gate, linear=linear, **FLOATS), tmp_path)
    x, scores = floats(3, HIDDEN), floats(3, EXPERTS)
    best, shares = scores.argmax(1), np.exp(scores.max(1)) / np.exp(scores).sum(1)
    a, b = (np.einsum("tih,th->ti", w[best], x) for w in (gate, linear))
    want = np.einsum("t,thi,ti->th", shares, FLOATS["down"][best], a / (1 + np.exp(-a)) * b)
    for got in run_model(path, [x[None], scores], "--target", "c").outputs:
        assert_matches(got, want[None])


def test_a_target_without_branches_computes_every_expert(tmp_path):
    path = saved(mixture(FLOAT_NODES[:1], 5, **FLOATS), tmp_path)
    assert (
        report_of("inspect", path, "--target", "cuda-sm80")["macs"]
        == 5 * EXPERTS * 2 * HIDDEN * INNER
    )


def test_a_sparse_mixer_is_refused(tmp_path):
    model = mixture(['MoE<k=2, use_sparse_mixer=1>(x, r, up, "", down)'], 2, **FLOATS)
    assert "a sparse mixer" in refusal(saved(model, tmp_path))


def test_grouped_product_with_repeated_and_wrong_groups(tmp_path):
    text = f"""g (float[T,{HIDDEN}] x, int64[T,3] groups) => (float[T,3,{INNER}] y) {{
        y = GroupedMatMul<transB=1>(x, up, groups, up_bias) }}"""
    x, groups = floats(2, HIDDEN), np.int64([[2, 2, 2], [2, 0, 2]])
    want = np.einsum("tsih,th->tsi", FLOATS["up"][groups], x) + FLOATS["up_bias"][groups]
    with Build(
        saved(parse(text, 29, **FLOATS), tmp_path), "--dim", "T=1..2", "--target", "c"
    ) as build:
        build.check([x, groups], [want])
        with pytest.raises(RunError) as failure:
            build(x, groups - 1)
        assert failure.value.status == BAD_INDEX
