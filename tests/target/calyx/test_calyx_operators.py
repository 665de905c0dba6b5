"""Operators as Calyx hardware in Verilator, against ONNX Runtime and NumPy."""

import math

import numpy as np
import pytest

from calyx_tools import CALYX, STEP, check_hardware, model_of, simulator  # noqa: F401
from harness import assert_all_match, ingot, input_options, run_model
from onnx_models import floats
from tflite_builder import FLOAT, INT32, Model, Oracle

pytestmark = pytest.mark.usefixtures("simulator")
slow = pytest.mark.slow


def exact(values, step=STEP):
    """Floats that the format holds as they are, so that any error is the hardware's own."""
    return (np.round(np.asarray(values) / step) * step).astype(np.float32)


def integers(dtype, *shape, seed=0):
    limits = np.iinfo(dtype)
    generator = np.random.default_rng([seed, *shape])
    return generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def window(generator, sizes):
    strides, dilations = generator.integers(1, 3, (2, 2)).tolist()
    pads = [int(generator.integers(size)) for size in sizes * 2]
    return f"kernel_shape={sizes}, strides={strides}, pads={pads}", f"dilations={dilations}"


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=slow) for seed in range(1, 7))])
def test_seeded_networks_with_groups_dilation_and_uneven_padding(tmp_path, seed):
    generator = np.random.default_rng(seed)
    groups, depth, filters = (int(n) for n in generator.integers([2, 1, 1], [4, 4, 5]))
    channels = groups * filters
    first, second = (", ".join(window(generator, sizes)) for sizes in ([3, 2], [2, 3]))
    nodes = f"""a = Conv<group={groups}, {first}>(x, w, bias)
        b = LeakyRelu<alpha=0.1>(a)
        c = Conv<group={channels}, {second}>(b, depthwise)
        d = Conv(c, pointwise)
        y_max = MaxPool<{window(generator, [2, 2])[0]}>(d)
        y_mean = AveragePool<{window(generator, [3, 2])[0]}>(d)"""
    inputs = {"x": exact(floats(2, groups * depth, 15, 14, seed=seed))}
    weights = {
        "w": floats(channels, depth, 3, 2, seed=seed) / 3,
        "bias": floats(channels, seed=seed),
        "depthwise": floats(channels, 1, 2, 3, seed=seed) / 2,
        "pointwise": floats(7, channels, 1, 1, seed=seed) / 3,
    }
    path = model_of(tmp_path, nodes, inputs, **{k: exact(v) for k, v in weights.items()})
    check_hardware(path, inputs, "--lanes", [4, 1, 2, 3, 5, 8, 16][seed])


FUNCTIONS = {
    "Exp": (np.exp, -20, 10.39),
    "Log": (np.log, STEP, 32767),
    "Sqrt": (np.sqrt, 0, 32767),
    "Tanh": (np.tanh, -12, 12),
    "Sigmoid": (lambda x: 1 / (1 + np.exp(-x)), -40, 40),
    "Reciprocal": (lambda x: 1 / x, 3 * STEP, 32767),
    "Erf": (np.vectorize(math.erf), -6, 6),
    "Sin": (np.sin, -100, 100),
    "Cos": (np.cos, -100, 100),
    "Tan": (np.tan, -1.5, 1.5),
    "Sinh": (np.sinh, -10, 10),
    "Cosh": (np.cosh, -10, 10),
    "Softplus": (lambda x: np.logaddexp(0, x), -100, 100),
}


@pytest.mark.parametrize(
    "names", [list(FUNCTIONS)[:6], pytest.param(list(FUNCTIONS)[6:], marks=slow)], ids=" ".join
)
def test_functions_are_right_to_a_step(tmp_path, names):
    inputs = {}
    for name in names:
        _, low, high = FUNCTIONS[name]
        near_low = low + np.geomspace(STEP, high - low, 250)
        inputs[f"x{name}"] = exact([*np.linspace(low, high, 251), *near_low])
    nodes = " ".join(f"y{name} = {name}(x{name})" for name in names)
    result = run_model(model_of(tmp_path, nodes, inputs), inputs.values(), *CALYX)
    for name, x, got in zip(names, inputs.values(), result.outputs, strict=True):
        want = FUNCTIONS[name][0](x.astype(np.float64))
        np.testing.assert_allclose(got, want, rtol=2.0**-24, atol=STEP, err_msg=name)


def test_large_logits_signed_division_and_a_small_alpha(tmp_path):
    logits = np.concatenate([floats(2, 300) * 9000, 30000 - np.abs(floats(1, 300)) * 12])
    logits = np.concatenate([logits, [[0] + [-12] * 299], -logits[2:]])
    inputs = {
        "logits": exact(logits.clip(-32000, 32000)),
        "a": exact(floats(40) * 50),
        "b": exact(floats(40, seed=1)),
        "image": exact(floats(1, 7, 3, 3) * 150),
    }
    nodes = """y_softmax = Softmax(logits) y_quotient = Div(a, b)
        y_lrn = LRN<size=5, alpha=0.00002, beta=0.75, bias=1.0>(image)"""
    check_hardware(model_of(tmp_path, nodes, inputs), inputs, atol=2 * STEP)


@slow
def test_rounding_powers_and_normalization(tmp_path):
    inputs = {"x": exact([*np.arange(-10, 10) / 4, *floats(20) * 4]).reshape(4, 10)}
    nodes = """y_floor = Floor(x) y_ceil = Ceil(x) y_round = Round(x) y_int = Cast<to=6>(x)
        y_cube = Pow(x, three) size = Abs(x) y_power = Pow(size, x_weights)
        y_rest = Mod<fmod=1>(x, three) third = Div(x, three) y_thirds = Mul(third, three)
        small = Mul(x, hundredth) y_norm = LayerNormalization(small, x_weights)
        y_gelu = Gelu(x) y_log = LogSoftmax(x) y_less = Less(x, x_weights)"""
    weights = {
        "three": np.float32(3),
        "hundredth": np.float32(1 / 64),
        "x_weights": exact(np.abs(floats(10))),
    }
    check_hardware(model_of(tmp_path, nodes, inputs, 20, **weights), inputs, atol=3e-4)


def test_integers_are_exact(tmp_path):
    inputs = {
        "a": integers(np.int32, 64),
        "b": integers(np.int32, 64, seed=1) >> np.arange(64, dtype=np.int32) % 30 | 1,
        "wide": integers(np.int64, 8),
        "bits": integers(np.uint64, 8),
        "x": integers(np.uint8, 1, 4, 6, 5),
    }
    nodes = """y_quotient = Div(a, b) y_rest = Mod(a, b) y_sevenths = Div(a, seven)
        y_product = Mul(a, b) y_square = Mul(wide, wide) y_narrow = Cast<to=3>(a)
        y_shifted = BitShift<direction="RIGHT">(bits, amounts) y_most = Max(bits, amounts)
        y_conv = QLinearConv<group=2, pads=[1, 0, 0, 2], dilations=[1, 2]>(
            x, x_scale, zero, w, w_scale, w_zero, out_scale, zero, bias)"""
    weights = {
        "seven": np.int32(-7),
        "amounts": np.uint64([0, 1, 7, 31, 32, 33, 62, 63]),
        "x_scale": np.float32(0.03),
        "zero": np.uint8(121),
        "w": integers(np.int8, 6, 2, 3, 2) // 2,  # or ONNX Runtime's sums of pairs saturate
        "w_scale": np.abs(floats(6)) / 300,
        "w_zero": np.zeros(6, np.int8),
        "out_scale": np.float32(0.05),
        "bias": integers(np.int16, 6).astype(np.int32),
    }
    check_hardware(model_of(tmp_path, nodes, inputs, **weights), inputs)


@slow
def test_requantizing_rounds_as_float32_does(tmp_path):
    """Sums past 2^24 that land beside a tie, where an exact product rounds the other way."""
    scale = np.float32(3e-7)
    ties = np.arange(-100, 100) + 0.5
    bias = (ties / np.float64(scale)).astype(np.int32) + np.int32([3, -3] * 100)
    inputs = {"x": np.uint8([0, 1, 2, 5]).reshape(1, 1, 2, 2)}
    nodes = "y = QLinearConv(x, one, zero, w, scale, w_zero, one, middle, bias)"
    weights = {"one": np.float32(1), "zero": np.uint8(0), "middle": np.uint8(128)}
    weights |= {"w": np.int8([1, -1] * 100).reshape(200, 1, 1, 1), "w_zero": np.int8(0)}
    path = model_of(tmp_path, nodes, inputs, scale=scale, bias=bias, **weights)
    got = check_hardware(path, inputs).outputs[0][0, :, 0, 0]
    assert (got != np.rint(bias * np.float64(scale)) + 128).any()


def test_searches_scatters_and_loops(tmp_path):
    inputs = {
        "x": exact(floats(3, 9)),
        "at": np.int64([[2, 2, 0], [8, -9, 8], [4, -1, 4]]),
        "start": np.array(1, np.float32),
    }
    nodes = """y_top, y_places = TopK(x, three) y_best = ArgMax<axis=1>(x) y_sums = CumSum(x, one)
        y_sorted, y_order = TopK<largest=0>(x, nine)
        picked = GatherElements<axis=1>(x, at)
        y_added = ScatterElements<axis=1, reduction="add">(x, at, picked)
        y_joined = Concat<axis=1>(x, picked)
        go = Less(start, limit)
        y_loop = Loop<body = b (int64 i, bool c, float v) => (bool more, float w) {
            f = Cast<to=1>(i) d = Add(v, v) w = Add(d, f) more = Less(w, limit)
        }>("", go, start)
        y_cut_short = Loop<body = b (int64 j, bool e, float p) => (bool on, float q) {
            q = Add(p, p) on = Less(q, limit)
        }>(two, go, start)"""
    weights = {"three": np.int64([3]), "one": np.int64(1), "two": np.int64(2)}
    path = model_of(tmp_path, nodes, inputs, limit=np.float32(50), nine=[9], **weights)
    options = ("--lanes", 2, "--max-cycles", 10_000)
    check_hardware(path, inputs, *options)
    inputs["at"][1] = 9, -(2**40), 2**63 - 1
    words = (path, *input_options(inputs, tmp_path), "-o", tmp_path / "out", *CALYX, *options)
    message = ingot("run", *words, status=3).stderr
    assert "layer 'picked' (GatherElements): error: an index is outside -9 to 8" in message


@slow
@pytest.mark.parametrize("lanes", [1, 4])
def test_recurrent_layer_and_transposed_convolution(tmp_path, lanes):
    inputs = {"x": exact(floats(5, 2, 3)), "image": exact(floats(1, 2, 4, 3))}
    nodes = """y, y_hidden = LSTM<hidden_size=6>(x, w, r)
        y_spread = ConvTranspose<strides=[3, 2], pads=[1, 0, 0, 1]>(image, taps)"""
    weights = {"w": floats(1, 24, 3), "r": floats(1, 24, 6) / 2, "taps": floats(2, 5, 3, 3)}
    path = model_of(tmp_path, nodes, inputs, **{k: exact(v) for k, v in weights.items()})
    check_hardware(path, inputs, "--lanes", lanes)


@pytest.mark.parametrize(
    ("integer_bits", "fraction_bits"),
    [(6, 7), *(pytest.param(*bits, marks=slow) for bits in [(4, 28), (32, 32), (8, 0)])],
)
def test_other_formats(tmp_path, integer_bits, fraction_bits):
    step = 2.0**-fraction_bits
    x, w = exact(floats(2, 5), max(step, 2**-10)), exact(floats(5, 4) / 2, max(step, 2**-10))
    nodes = "y_sums = MatMul(x, w) y_shares = Softmax(x) y_tanh = Tanh(x)"
    path = model_of(tmp_path, nodes, {"x": x}, w=w)
    name = f"Q{integer_bits}.{fraction_bits}"
    result = run_model(path, [x], *CALYX, "--fixed-point", name)
    assert result.report["fixed_point"] == name
    powers = np.exp(x.astype(np.float64))
    answers = [
        x.astype(np.float64) @ w,
        powers / powers.sum(1, keepdims=True),
        np.tanh(np.log(powers)),
    ]
    for got, want in zip(result.outputs, answers, strict=True):
        np.testing.assert_allclose(got, want, rtol=2.0**-24, atol=step)
        np.testing.assert_array_equal(got, exact(got.astype(np.float64), step))


@slow
def test_suppression_ranks_scores_that_have_no_bits(tmp_path):
    random = np.random.default_rng(0)
    corners = random.integers(0, 6, (12, 2))
    boxes = np.concatenate([corners, corners + random.integers(1, 6, (12, 2))], 1)
    model = Model()
    g = model.main
    operands = [g.input(FLOAT, x.shape, exact(x)) for x in (boxes, random.permutation(12) / 16)]
    limits = [10, g.constant(0.22, FLOAT), g.constant(0.1, FLOAT)]
    g.apply("NON_MAX_SUPPRESSION_V4", [*operands, *limits], [INT32, INT32])
    path = model.save(tmp_path)
    assert_all_match(run_model(path, g.data, *CALYX).outputs, Oracle(path)(g.data))
