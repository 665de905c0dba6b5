"""Opsets 26 to 29 where the standard's own tests stop, against the evaluator of onnx 1.24.0."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from harness import assert_all_match, ingot, refusal, run_model
from onnx_models import check, floats, parse, saved, single
from test_onnx_suite import SUITE
from varying import Build

EVALUATOR = """
import pickle, sys
from onnx.reference import ReferenceEvaluator
evaluator = ReferenceEvaluator(sys.argv[1])
runs = pickle.load(sys.stdin.buffer)
answers = [evaluator.run(None, dict(zip(evaluator.input_names, x))) for x in runs]
pickle.dump(answers, sys.stdout.buffer)
"""
RANDOM = np.random.default_rng(0)


def evaluated(path, runs):
    """The answers to each list of inputs. That onnx cannot share a process with TensorFlow."""
    command = [sys.executable, "-W", "ignore", "-c", EVALUATOR, path]
    paths = {"PYTHONPATH": str(SUITE / "packages")}
    return pickle.loads(
        subprocess.check_output(command, input=pickle.dumps(runs), env=os.environ | paths)
    )


def with_outputs(ports, nodes, opset=29, **weights):
    """A model whose outputs are those of all its nodes."""
    model = parse(f"g ({ports}) => (float y) {{ {' '.join(nodes)} }}", opset, **weights)
    del model.graph.output[:]
    for node in model.graph.node:
        for name in node.output:
            model.graph.output.add(name=name)
    return model


def check_runs(path, runs, *options):
    with Build(path, *options) as build:
        for inputs, answers in zip(runs, evaluated(path, runs), strict=True):
            build.check(inputs, answers)
        return build.kernels()


@pytest.mark.slow
def test_windows_of_attention_at_any_length(tmp_path):
    ports = "float[1,4,S,8] q, float[1,2,S,8] k, float[1,2,P,8] past, float[1,2,3,8] few"
    nodes = [
        'a = Attention<is_causal=1, left_window_size=5>(q, k, k, "", past, past)',
        "b = Attention<left_window_size=0, right_window_size=2>(q, few, few)",
    ]
    runs = [
        [floats(1, 4, s, 8), floats(1, 2, s, 8), floats(1, 2, p, 8), floats(1, 2, 3, 8)]
        for s, p in [(70, 0), (1, 90), (9, 66)]
    ]
    path = saved(with_outputs(ports, nodes), tmp_path)
    kernels = check_runs(path, runs, "--dim", "S=1..70", "--dim", "P=0..90")
    assert kernels.count("attention_f32") == 2


def test_a_window_of_fixed_size_needs_no_matrix(tmp_path):
    node = "y = Attention<left_window_size=30, right_window_size=2>(x, x, x)"
    x = floats(1, 1, 200, 8)
    path = saved(single(node, {"x": x}, 25), tmp_path)
    assert " ends starts}" in ingot("dump", path).stdout
    assert_all_match(run_model(path, [x]).outputs, evaluated(path, [[x]])[0])


@pytest.mark.slow
def test_packing_at_any_length(tmp_path):
    forms = ["bits=1", "bits=3", "bits=8", "radix=3, group_size=5", "radix=5, group_size=27"]
    nodes = ["sizes = Shape(x)", "count = Gather(sizes, first)"]
    for i, form in enumerate(forms):
        for element in (2, 12):
            name = f"{i}_{element}"
            nodes.append(f"p{name} = Pack<axis=0, {form}, output_type={element}>(x)")
            nodes.append(f"u{name} = Unpack<axis=0, {form}>(p{name}, count)")
    path = saved(with_outputs("uint8[N,2] x", nodes, first=np.int64(0)), tmp_path)
    runs = [[RANDOM.integers(0, 2, (n, 2), np.uint8)] for n in (70, 0, 1, 33)]
    check_runs(path, runs, "--dim", "N=0..70", "--target", "c")


@pytest.mark.slow
def test_extreme_values(tmp_path):
    """The means overflow as sums, and the first running totals underflow beside the last."""
    ports = "float[4] x, int64[4] n, int8[4] small, float[2,S] logs"
    nodes = [
        f'{v}_mean = ScatterElements<reduction="mean">({v}, at, {v})' for v in ("x", "n", "small")
    ]
    nodes += ["totals = LogCumSumExp<axis=1>(logs)"]
    path = saved(with_outputs(ports, nodes, at=np.int64([1, 1, -3, 0])), tmp_path)
    inputs = [np.float32([3e38, 3e38, 2e38, np.inf]), np.int64([2**63 - 1, 2**63 - 2, 5, -(2**63)])]
    inputs.append(np.int8([-128, -127, -128, 3]))
    logs = np.float32([[-np.inf, -300, -299, 200, 1], [1, np.inf, 2, np.nan, 0]])
    check_runs(path, [[*inputs, logs[:, :n]] for n in (5, 0)], "--dim", "S=0..5", "--target", "c")


@pytest.mark.slow
def test_recurrences_of_any_length(tmp_path):
    ports = "float[1,S,4] q, float[1,S,12] v, float[1,S,8] decay, float[1,S,1] beta, float[1,3,S] x"
    nodes = [
        """a, b, c = LinearAttention<q_num_heads=2, kv_num_heads=2, v_num_heads=4>
            (q, q, v, "", decay, beta)""",
        "d, e = CausalConvWithState<dilation=3>(x, taps)",
    ]
    runs = [[*(floats(1, s, n) / 3 for n in (4, 12, 8, 1)), floats(1, 3, s)] for s in (8, 0, 2)]
    path = saved(with_outputs(ports, nodes, taps=floats(3, 1, 3)), tmp_path)
    check_runs(path, runs, "--dim", "S=0..8", "--target", "c")


def test_a_remainder_of_zero_has_the_sign_of_its_divisor(tmp_path):
    a, b = np.float32([4, -4, 0, -0.0, 3]), np.float32([-2, 2, -1, 1, -np.inf])
    (got,) = run_model(
        saved(single("y = Mod(a, b)", {"a": a, "b": b}, 28), tmp_path), [a, b]
    ).outputs
    assert got.tobytes() == np.mod(a, b).tobytes()


@pytest.mark.parametrize(("opset", "first"), [(28, 4 / 46), (29, 0.08)])
def test_a_hamming_window_follows_its_opset(tmp_path, opset, first):
    model = single("w = HammingWindow(n) y = Mul(x, w)", {"x": floats(8)}, opset, n=np.int64(8))
    (y,) = run_model(saved(model, tmp_path), [np.ones(8, np.float32)], "--target", "c").outputs
    assert y[0] == pytest.approx(first)


def test_weighted_ngrams(tmp_path):
    node = """y = TfIdfVectorizer<mode="TFIDF", min_gram_length=1, max_gram_length=3,
        max_skip_count=2, pool_int64s=[0, 2, 0, 1, 2, 2, 1, 0, 2], ngram_counts=[0, 2, 6],
        ngram_indexes=[4, 0, 3, 1, 2], weights=[1.0, 0.5, 3.0, 7.0, 0.25]>(x)"""
    x = RANDOM.integers(0, 3, (3, 20), np.int32)
    check(single(node, {"x": x}), tmp_path, x)


# The weights of a block, and its bytes.
GGUF_BLOCKS = {
    **{"q1_0": (128, 18), "q2_0": (64, 18), "q4_0": (32, 18), "q4_1": (32, 20), "q5_0": (32, 22)},
    **{"q5_1": (32, 24), "q8_0": (32, 34), "q8_1": (32, 36), "q2_k": (256, 84), "q3_k": (256, 110)},
    **{"q4_k": (256, 144), "q5_k": (256, 176), "q6_k": (256, 210), "q8_k": (256, 292)},
    **{"tq1_0": (256, 54), "tq2_0": (256, 66), "iq4_nl": (32, 18), "iq4_xs": (256, 136)},
    **{"mxfp4": (32, 17), "nvfp4": (64, 36)},
}


@pytest.mark.slow
def test_every_format_of_packed_weights(tmp_path):
    """Any bytes are a block, though a few make infinities or NaN."""
    data = {
        name: RANDOM.integers(0, 256, 6 * size, np.uint8) for name, (_, size) in GGUF_BLOCKS.items()
    }
    nodes = [
        f'y_{name} = DequantizePacked<format="gguf:{name}", shape=[3, {2 * weights}]>({name})'
        for name, (weights, _) in GGUF_BLOCKS.items()
    ]
    ports = ", ".join(f"uint8[{x.size}] {name}" for name, x in data.items())
    check_runs(saved(with_outputs(ports, nodes), tmp_path), [[*data.values()]], "--target", "c")


def test_packed_weights_with_no_offsets_stay_compressed(tmp_path):
    blocks = RANDOM.integers(0, 256, (48 * 4, 18), np.uint8)
    blocks[:, :2] = np.float16(floats(48 * 4, 1) / 50).view(np.uint8)
    nodes = """w = DequantizePacked<format="gguf:q4_0", shape=[48, 128]>(blocks)
               y = Gemm<transB=1>(x, w)"""
    x = floats(2, 3, 128)
    path = saved(single(nodes, {"x": x}, 29, blocks=blocks.ravel()), tmp_path)
    result = run_model(path, [x])
    assert_all_match(result.outputs, evaluated(path, [[x]])[0])
    assert "block_product" in result.report["layers"][0]["kernel"]


def test_a_format_with_a_codebook_is_refused(tmp_path):
    node = 'y = DequantizePacked<format="gguf:iq2_xs", shape=[256]>(x)'
    path = saved(single(node, {"x": np.zeros(74, np.uint8)}, 29), tmp_path)
    assert "'gguf:iq2_xs' is not supported" in refusal(path)
