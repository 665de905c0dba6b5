"""ONNX Runtime's own operators for attention and rotary embedding."""

import numpy as np
import pytest

from harness import check_case, refusal, shared_path
from onnx_models import check_nodes, floats, oracle, parse, saved, single
from varying import BAD_INDEX, Build, RunError, check_sizes

MICROSOFT = ["com.microsoft"]
TARGETS = ["native", "c"]
CASES = [
    "group_query_attention_prompt",
    "group_query_attention_decode_rotary",
    "ms_rotary_embedding",
    "multi_head_attention",
]
ANGLES = np.outer(np.arange(200), 0.7 ** np.arange(8)).astype(np.float32)
TABLES = {"cos": np.cos(ANGLES), "sin": np.sin(ANGLES)}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", CASES)
def test_shared_case(name, target):
    check_case(shared_path(f"cases/language/{name}"), "--target", target)


def grouped(attributes, operands="q, k, v", more="", inputs="", past="P", size=16, **weights):
    """Six heads in two groups."""
    widths = {"q": 6 * size, "k": 2 * size, "v": 2 * size, "all": 10 * size}
    ports = [f"float[B,S,{widths[name]}] {name}" for name in operands.split(", ") if name in widths]
    return parse(
        f"""grouped ({", ".join(ports)}, float[B,2,{past},{size}] past_k,
                     float[B,2,{past},{size}] past_v, int32[B] last, int32 total {inputs})
                 => (float[B,S,{6 * size}] y,
                     float[B,2,?,{size}] next_k, float[B,2,?,{size}] next_v) {{
            y, next_k, next_v = com.microsoft.GroupQueryAttention
                <num_heads=6, kv_num_heads=2, {attributes}>
                ({operands}, past_k, past_v, last, total {more})
        }}""",
        domains=MICROSOFT,
        **weights,
    )


def step(lengths, tokens, room, widths=(96, 32, 32), size=16):
    """The inputs of a run after which the sequences have these lengths."""
    batch = len(lengths)
    new = [floats(batch, tokens, width, seed=room + i) for i, width in enumerate(widths)]
    past = [floats(batch, 2, room, size, seed=i) for i in range(2)]
    return [*new, *past, np.int32(lengths) - 1, np.array(max(lengths), np.int32)]


BOUNDS = ["--dim", "B=1..2", "--dim", "S=1..70", "--dim", "P=0..130"]
# Prompts, further pieces and tokens, in caches that are full or have room, and a ragged batch.
STEPS = [([70, 70], 70, 0), ([9], 9, 20), ([110], 30, 80), ([131], 1, 130), ([5, 77], 1, 90)]


@pytest.mark.parametrize(
    ("attributes", "more"),
    [
        ("do_rotary=1, local_window_size=11, softcap=1.5, scale=0.4", ", cos, sin"),
        pytest.param("smooth_softmax=1", "", marks=pytest.mark.slow),
        pytest.param("causal=0", "", marks=pytest.mark.slow),
    ],
)
def test_group_query_attention_at_any_length(tmp_path, attributes, more):
    path = saved(grouped(attributes, more=more, **TABLES), tmp_path)
    check_sizes(path, [step(*sizes) for sizes in STEPS], *BOUNDS)


def test_packed_heads_with_positions_a_bias_and_sinks(tmp_path):
    model = grouped(
        "do_rotary=1, rotary_interleaved=1",
        'all, "", ""',
        ", cos, sin, places, bias, sinks",
        ", int64[B,S] places, float[1,6,S,T] bias",
        size=32,
        sinks=floats(6),
        **TABLES,
    )
    runs = [
        [
            *step(lengths, tokens, room, [320], 32),
            np.random.default_rng(room).integers(0, 99, (len(lengths), tokens)),
            floats(1, 6, tokens, max(lengths)),
        ]
        for lengths, tokens, room in STEPS
    ]
    check_sizes(saved(model, tmp_path), runs, *BOUNDS, "--dim", "T=1..200", "--target", "c")


@pytest.mark.parametrize("past", ["P", 130])
def test_group_query_attention_keeps_its_cache_in_place(tmp_path, past):
    model = grouped("do_rotary=1, local_window_size=20", more=", cos, sin", past=past, **TABLES)
    path = saved(model, tmp_path)
    caches = [np.zeros((1, 2, 0 if past == "P" else past, 16), np.float32)] * 2
    options = ["--dim", "B=1", "--dim", "S=1..70", "--state", "past_*=next_*"]
    with Build(path, *options, *(BOUNDS[4:] if past == "P" else [])) as build:
        assert "attention_f32" in build.kernels()
        assert not {"loops:concat", "loops:pad"} & set(build.kernels())
        length = 0
        for tokens in [5, 1, 70, 1, 1, 30, 2]:
            length += tokens
            inputs = step([length], tokens, length)
            y, *caches = oracle(path, [*inputs[:3], *caches, *inputs[5:]])
            build.check(inputs[:3] + inputs[5:], [y])
        with pytest.raises(RunError) as failure:
            build(*inputs[:3], np.int32([length + 2]), np.array(length + 2, np.int32))
        assert failure.value.status == BAD_INDEX


def test_a_growing_cache_refuses_a_sequence_that_lags(tmp_path):
    path = saved(grouped("scale=0.3"), tmp_path)
    with Build(path, *BOUNDS, "--state", "past_*=next_*", "--target", "c") as build:
        prompt, token = step([6, 4], 6, 0), step([7, 5], 1, 6)
        (y,), want = build(*prompt[:3], *prompt[5:]), oracle(path, prompt)[0]
        np.testing.assert_allclose(y[:, :4], want[:, :4], atol=1e-5)
        with pytest.raises(RunError, match="a sequence's length is outside"):
            build(*token[:3], *token[5:])


def test_a_windowed_cache_is_refused(tmp_path):
    path = saved(grouped("local_window_size=4, sliding_window_cache=1"), tmp_path)
    assert "a cache of only the window" in refusal(path, *BOUNDS)


def test_multi_head_attention_at_any_length(tmp_path):
    model = parse(
        """heads (float[B,S,24] q, float[B,S,24] k, float[B,S,24] v, int32[B,T] mask,
                  float[1,3,S,T] extra, float[B,3,P,8] past_k, float[B,3,P,8] past_v)
              => (float[B,S,24] y, float[B,3,?,8] next_k, float[B,3,?,8] next_v) {
            y, next_k, next_v = com.microsoft.MultiHeadAttention
                <num_heads=3, unidirectional=1, mask_filter_value=-3.0>
                (q, k, v, bias, mask, extra, past_k, past_v)
        }""",
        domains=MICROSOFT,
        bias=floats(72),
    )
    runs = [
        [
            *(floats(b, s, 24, seed=i) for i in range(3)),
            np.int32(floats(b, s + p) > 0),
            *(floats(1, 3, s, s + p), floats(b, 3, p, 8), floats(b, 3, p, 8, seed=1)),
        ]
        for b, s, p in [(2, 40, 0), (1, 1, 90), (2, 30, 70)]
    ]
    check_sizes(saved(model, tmp_path), runs, *BOUNDS, "--dim", "T=1..200")


@pytest.mark.parametrize("queries", [1, 4])
def test_multi_head_attention_over_an_encoders_cache(tmp_path, queries):
    inputs = {"q": floats(2, queries, 16), "k": floats(2, 2, 7, 8), "v": floats(2, 2, 7, 8, seed=1)}
    node = (
        "y = com.microsoft.MultiHeadAttention<num_heads=2, unidirectional=1>(q, k, v, bias, ends)"
    )
    check_nodes(tmp_path, node, inputs | {"ends": np.int32([7, 2])}, 17, MICROSOFT, bias=floats(48))


def test_rotary_embedding_in_each_form(tmp_path):
    model = parse(
        """rotary (float[B,S,48] x, float[B,2,S,24] heads, int64[B,S] places, int64[1] first)
               => (float[B,S,48] a, float[B,S,48] b, float[B,2,S,24] c) {
            a = com.microsoft.RotaryEmbedding(x, first, cos, sin)
            b = com.microsoft.RotaryEmbedding<interleaved=1, num_heads=2, rotary_embedding_dim=16>
                (x, places, cos, sin)
            c = com.microsoft.RotaryEmbedding<num_heads=2, rotary_embedding_dim=16>
                (heads, places, cos, sin)
        }""",
        domains=MICROSOFT,
        **TABLES,
    )
    runs = [
        [floats(b, s, 48), floats(b, 2, s, 24), np.int64(abs(floats(b, s)) * 30), np.int64([s])]
        for b, s in [(2, 9), (1, 1)]
    ]
    check_sizes(saved(model, tmp_path), runs, *BOUNDS[:4])


def test_rotary_embedding_refuses_a_scale(tmp_path):
    node = "y = com.microsoft.RotaryEmbedding<scale=2.0>(x, first, cos, sin)"
    model = single(node, {"x": floats(1, 2, 16)}, 17, MICROSOFT, first=np.int64([0]), **TABLES)
    assert "a scale are not supported" in refusal(saved(model, tmp_path))
