"""The fused layers that ONNX Runtime's optimiser and quantiser write for BERT and GPT-2."""

import numpy as np
import pytest

from harness import refusal
from onnx_models import check_nodes, floats, oracle, parse, saved, single
from varying import Build, check_sizes

MICROSOFT = ["com.microsoft"]
RANDOM = np.random.default_rng(0)
WEIGHTS = {"w": floats(24, 72) / 4, "bias": floats(72)}
BOUNDS = ["--dim", "B=1..2", "--dim", "S=1..20", "--dim", "P=0..40"]


def codes(dtype, *shape):
    return RANDOM.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def test_attention_and_its_quantised_form_after_a_past(tmp_path):
    model = parse(
        """g (float[B,S,24] x, uint8[B,S,24] q, int32[B,T] mask, float[2,B,3,P,8] past)
          => (float[B,S,24] y, float[2,B,3,?,8] next, float[B,S,24] z, float[2,B,3,?,8] after) {
            y, next = com.microsoft.Attention<num_heads=3, unidirectional=1, do_rotary=0>
                (x, w, bias, mask, past)
            z, after = com.microsoft.QAttention<num_heads=3, unidirectional=1, scale=0.2>
                (q, codes, bias, scale, scales, mask, zero, zeros, past)
        }""",
        domains=MICROSOFT,
        codes=codes(np.uint8, 24, 72),
        scale=np.float32(0.01),
        scales=abs(floats(72)) / 400 + np.float32(1e-3),
        zero=np.uint8(120),
        zeros=codes(np.uint8, 72),
        **WEIGHTS,
    )
    runs = []
    for b, s, p in [(2, 20, 0), (1, 1, 40), (2, 7, 9)]:
        mask = np.int32(floats(b, s + p) > 0) | (np.arange(s + p) == 0)
        runs.append([floats(b, s, 24), codes(np.uint8, b, s, 24), mask, floats(2, b, 3, p, 8)])
    check_sizes(saved(model, tmp_path), runs, *BOUNDS, "--dim", "T=1..60")


@pytest.mark.slow
def test_a_past_can_be_state(tmp_path):
    text = """g (float[B,S,24] x, float[2,B,3,P,8] past)
          => (float[B,S,24] y, float[2,B,3,?,8] next) {
        y, next = com.microsoft.Attention<num_heads=3, unidirectional=1>(x, w, bias, "", past) }"""
    path = saved(parse(text, domains=MICROSOFT, **WEIGHTS), tmp_path)
    past = np.zeros((2, 1, 3, 0, 8), np.float32)
    with Build(path, "--dim", "B=1", *BOUNDS[2:], "--state", "past=next") as build:
        assert "attention_f32" in build.kernels()
        for tokens in [5, 1, 20, 1]:
            y, past = oracle(path, [floats(1, tokens, 24), past])
            build.check([floats(1, tokens, 24)], [y])


def test_masks_that_are_lists(tmp_path):
    nodes = """a = com.microsoft.Attention<num_heads=3>(x, w, bias, ends_and_starts)
               b = com.microsoft.Attention<num_heads=3>(x, w, bias, ends_and_offsets)
               y = Concat<axis=0>(a, b)"""
    inputs = {"x": floats(2, 6, 24), "ends_and_starts": np.int32([6, 5, 2, 1])}
    inputs["ends_and_offsets"] = np.int32([4, 6, 0, 6, 12, 0, 6, 12])
    check_nodes(tmp_path, nodes, inputs, 17, MICROSOFT, **WEIGHTS)


@pytest.mark.parametrize("attribute", ["do_rotary", "past_present_share_buffer"])
def test_what_only_a_gpu_runs_is_refused(tmp_path, attribute):
    node = f"y = com.microsoft.Attention<num_heads=3, {attribute}=1>(x, w, bias)"
    model = single(node, {"x": floats(1, 2, 24)}, 17, MICROSOFT, **WEIGHTS)
    assert attribute in refusal(saved(model, tmp_path))


def test_quantised_embeddings_without_segments(tmp_path):
    shapes = {"words": (30, 16), "places": (20, 16), "gamma": (16,), "beta": (16,)}
    weights = {name: codes(np.int8, *shape) for name, shape in shapes.items()}
    weights |= {f"s{i}": np.float32(0.01 * (i + 1)) for i in range(4)}
    weights |= {f"z{i}": np.int8(7 * i - 9) for i in range(4)}
    text = """g (int32[B,S] ids, int32[B,S] mask) => (float[B,S,16] y, int32[B] lengths) {
        y, lengths = com.microsoft.QEmbedLayerNormalization<epsilon=0.01>
            (ids, "", words, places, "", gamma, beta, mask, s0, s1, "", s2, s3, z0, z1, "", z2, z3)
    }"""
    path = saved(parse(text, domains=MICROSOFT, **weights), tmp_path)
    runs = [
        [RANDOM.integers(0, n, shape, np.int32) for n in (30, 3)] for shape in [(2, 20), (1, 3)]
    ]
    check_sizes(path, runs, *BOUNDS[:4], "--target", "c")


@pytest.mark.slow
def test_layers_with_a_state_of_fixed_size(tmp_path):
    text = """g (float[B,12,S] x, float[B,12,6] recent, float[B,S,8] q, float[B,S,8] k,
                 float[B,S,12] v, float[B,4,4,3] state, float[B,S,4] decay, float[B,S,4] beta)
             => (float[B,12,S] a, float[B,12,6] b, float[B,S,12] c, float[B,4,4,3] d) {
        a, b = com.microsoft.CausalConvWithState<activation="silu", ndim=1, dilation=2>
            (x, taps, bias, recent)
        c, d = com.microsoft.LinearAttention<q_num_heads=2, kv_num_heads=4>
            (q, k, v, state, decay, beta)
    }"""
    model = parse(text, domains=MICROSOFT, taps=floats(12, 1, 4), bias=floats(12))
    runs = []
    for b, s in [(2, 9), (1, 1)]:
        shapes = [(12, s), (12, 6), (s, 8), (s, 8), (s, 12), (4, 4, 3), (s, 4), (s, 4)]
        runs.append([floats(b, *shape, seed=i) / 3 for i, shape in enumerate(shapes)])
    check_sizes(saved(model, tmp_path), runs, *BOUNDS[:4])
