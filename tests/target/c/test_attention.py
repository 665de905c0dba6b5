"""The attention kernel, on the forms that exporters spell out, and the small layers around it."""

import numpy as np
import pytest

from harness import assert_all_match, report_of, run_model
from onnx_models import check, floats, oracle, parse, saved
from toolchains import OTHER_FLOAT_TARGETS, VECTOR_TARGETS, use_toolchain
from varying import Build

LEAST = np.finfo(np.float32).min
NUMBERS = {"scale": np.float32(0.4), "zero": np.float32(0), "never": np.float32(-np.inf)}


def dims(**ranges):
    return [word for name, bounds in ranges.items() for word in ("--dim", f"{name}={bounds}")]


def kernels_of(report):
    return [layer["kernel"] for layer in report["layers"]]


def decoder(folder, depth=20, channels=12):
    """As PyTorch writes it: a scale on each operand, repeated heads, and zeros for NaN."""
    model = parse(
        f"""decoder (float[B,S,6,{depth}] q, float[B,2,T,{depth}] k, float[B,2,T,{channels}] v,
                     float[B,1,S,T] mask) => (float[B,S,6,{channels}] y) {{
            heads = Transpose<perm=[0,2,1,3]>(q)  a = Mul(heads, scale)
            k1 = Unsqueeze(k, two)  k2 = Expand(k1, thrice)  k3 = Reshape(k2, keys)
            k4 = Transpose<perm=[0,1,3,2]>(k3)  b = Mul(k4, scale)
            v1 = Unsqueeze(v, two)  v2 = Expand(v1, thrice)  c = Reshape(v2, values)
            s = MatMul(a, b)  t = Add(s, mask)  p = Softmax(t)
            bad = IsNaN(p)  w = Where(bad, zero, p)  o = MatMul(w, c)
            y = Transpose<perm=[0,2,1,3]>(o)
        }}""",
        two=np.int64([2]),
        thrice=np.int64([1, 1, 3, 1, 1]),
        keys=np.int64([0, 6, -1, depth]),
        values=np.int64([0, 6, -1, channels]),
        **NUMBERS,
    )
    return saved(model, folder)


def decoder_inputs(batch, queries, keys, window=1000, hidden=-np.inf, depth=20, channels=12):
    behind = np.arange(queries)[:, None] + keys - queries - np.arange(keys)
    mask = np.where((behind >= 0) & (behind < window), 0, hidden).astype(np.float32)
    return [
        floats(batch, queries, 6, depth),
        floats(batch, 2, keys, depth),
        floats(batch, 2, keys, channels, seed=1),
        np.tile(mask, (batch, 1, 1, 1)),
    ]


def spoiled(queries):
    """Hidden keys and values that are not finite, hidden rows, and extreme numbers."""
    for position, place, value in [
        (1, (0, 0, 3, 1), np.nan),
        (1, (0, 1, 199, 1), np.inf),
        (2, (0, 0, 3, 1), np.inf),
        (2, (0, 1, 198, 2), np.nan),
        (2, (0, 1), 3e38),
        (0, (0, 0, 1), np.nan),
        (3, (0, 0, 0), -np.inf),
        (3, (0, 0, 0), LEAST),
        (3, (0, 0, 0, 5), np.inf),
        (3, (0, 0, 0, 5), np.nan),
    ]:
        inputs = decoder_inputs(1, queries, 200, window=30)
        inputs[position][place] = value
        yield inputs


def test_a_decoder_takes_any_queries_keys_and_masks(tmp_path):
    path = decoder(tmp_path)
    runs = [decoder_inputs(2, s, t) for s, t in [(1, 1), (1, 600), (2, 9), (5, 64), (9, 3)]]
    runs += [decoder_inputs(1, 150, 330, 40, hidden) for hidden in (-np.inf, LEAST, -1e4, -3)]
    with Build(path, *dims(B="1..2", S="1..150", T="1..600"), "--threads", 3) as build:
        assert [kernel for kernel in build.kernels() if "_f32" in kernel] == ["attention_f32"]
        assert build.report["arena_bytes"] < 1_500_000  # the scores would be 4.3 MB
        for inputs in [*runs, *spoiled(1), *spoiled(150)]:
            build.check(inputs, oracle(path, inputs))


@pytest.mark.slow
def test_threads_change_no_bit(tmp_path):
    path, inputs = decoder(tmp_path), decoder_inputs(1, 101, 300, window=70)
    alone, shared = (run_model(path, inputs, "--threads", n).outputs[0] for n in (1, 5))
    assert alone.tobytes() == shared.tobytes()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "compiler"),
    [(VECTOR_TARGETS[0], "clang"), *((t, "gcc") for t in (*OTHER_FLOAT_TARGETS, "x86-64"))],
)
def test_other_instruction_sets(tmp_path, monkeypatch, target, compiler):
    use_toolchain(monkeypatch, target, compiler)
    heads = {"depth": 22, "channels": 37}
    path = saved(two_sharers(**heads), tmp_path)
    for queries, keys in [(1, 277), (59, 150)]:
        q, k, v, mask = decoder_inputs(1, queries, keys, 40, **heads)
        inputs = [q[:, :, :4].transpose(0, 2, 1, 3), k, v, mask]
        inputs[1][0, 0, keys - 2, 0] = np.nan
        result = run_model(path, inputs, "--target", target, *dims(S="1..60", T="1..300"))
        assert "attention_f32" in kernels_of(result.report)
        assert_all_match(result.outputs, oracle(path, inputs))


def two_sharers(depth, channels):
    return parse(
        f"""shared (float[1,4,S,{depth}] q, float[1,2,T,{depth}] k, float[1,2,T,{channels}] v,
                    float[1,1,S,T] mask) => (float[1,4,S,{channels}] y) {{
            y = Attention(q, k, v, mask)
        }}""",
        opset=23,
    )


FORMS = {
    "flags that keep, then a bias": "a = Where(flags, s, never)  t = Add(bias, a)",
    "flags that hide": "a = Div(s, scale)  t = Where(flags, least, a)",
    "a cap": "a = Mul(s, scale)  b = Tanh(a)  c = Div(b, scale)  t = Add(c, bias)",
    "heads beside the batch": "a = Reshape(s, apart)  b = Add(a, pair)  t = Reshape(b, whole)",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_mask_is_found(tmp_path, form):
    model = parse(
        f"""form (float[4,19,8] q, float[4,8,70] k, float[4,70,5] v, bool[19,70] flags,
                  float[4,1,70] bias, float[2,1,19,70] pair) => (float[4,19,5] y) {{
            s = MatMul(q, k)  {FORMS[form]}  p = Softmax(t)  y = MatMul(p, v)
        }}""",
        least=LEAST,
        apart=np.int64([2, 2, 19, 70]),
        whole=np.int64([4, 19, 70]),
        **NUMBERS,
    )
    flags = floats(19, 70) > 0
    flags[3], flags[4], flags[8:, 64:], flags[8:, :5] = False, True, "hide" in form, True
    operands = [floats(4, 19, 8), floats(4, 8, 70), floats(4, 70, 5)]
    result = check(model, tmp_path, *operands, flags, floats(4, 1, 70), floats(2, 1, 19, 70))
    assert kernels_of(result.report) == ["attention_f32"]


def test_scores_that_are_wanted_too_stay_apart(tmp_path):
    model = parse("""both (float[9,8] q, float[8,7] k, float[7,5] v)
            => (float[9,5] y, float[9,7] p) {
        s = MatMul(q, k)  p = Softmax(s)  y = MatMul(p, v)
    }""")
    report = report_of("inspect", saved(model, tmp_path))
    assert kernels_of(report) == ["matmul_f32", "softmax_f32", "matmul_f32"]


def test_one_tensor_is_every_operand_in_a_loop_and_may_be_empty(tmp_path):
    model = parse(
        """again (float[S,6] x, float[T,6] memory) => (float[S,6] y) {
            y = Loop(trips, "", x) <body = step (int64 i, bool go, float[S,6] q)
                                          => (bool on, float[S,6] next) {
                on = Identity(go)  k = Transpose(memory)
                s = MatMul(q, k)  p = Softmax(s)  mixed = MatMul(p, memory)
                own = Transpose(mixed)  t = MatMul(mixed, own)  w = Softmax(t)
                next = MatMul(w, mixed)
            }>
        }""",
        trips=np.int64(2),
    )
    path = saved(model, tmp_path)
    with Build(path, *dims(S="0..30", T="0..70")) as build:
        assert build.kernels().count("attention_f32") == 2
        for queries, keys in [(30, 70), (2, 1), (9, 0), (1, 0), (0, 4)]:
            inputs = [floats(queries, 6), floats(keys, 6, seed=1)]
            build.check(inputs, oracle(path, inputs))


def test_a_causal_window_needs_no_mask_in_memory(tmp_path):
    model = parse(
        """causal (float[1,2,S,8] q, float[1,2,S,8] k, float[1,2,S,8] v) => (float[1,2,S,8] y) {
            y = Attention<is_causal=1>(q, k, v)
        }""",
        opset=23,
    )
    path = saved(model, tmp_path)
    with Build(path, *dims(S="0..8000")) as build:
        assert build.report["arena_bytes"] < 2_200_000  # of which the four tensors are 2 MB
        for length in [1, 4, 300]:
            inputs = [floats(1, 2, length, 8, seed=seed) for seed in range(3)]
            build.check(inputs, oracle(path, inputs))


def test_normalising_and_rotating_take_a_layer_each(tmp_path):
    model = parse(
        """block (float[S,3,16] x, float[S,1,16] cos, float[S,1,16] sin) => (float[S,3,16] y) {
            square = Pow(x, two)  mean = ReduceMean<axes=[-1]>(square)  padded = Add(mean, scale)
            root = Sqrt(padded)  inverse = Reciprocal(root)  unit = Mul(x, inverse)
            normal = Mul(gain, unit)
            low, high = Split<axis=-1>(normal)  minus = Neg(high)
            turned = Concat<axis=-1>(minus, low)
            straight = Mul(normal, cos)  crossed = Mul(turned, sin)  y = Add(straight, crossed)
        }""",
        two=np.float32(2),
        gain=floats(16),
        **NUMBERS,
    )
    path = saved(model, tmp_path)
    with Build(path, *dims(S="1..9")) as build:
        assert build.kernels() == ["rms_normalize_f32", "loops:map"]
        for length in [1, 9]:
            inputs = [floats(length, 3, 16), floats(length, 1, 16), floats(length, 1, 16, seed=1)]
            build.check(inputs, oracle(path, inputs))
