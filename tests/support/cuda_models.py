"""Branches of a model, each beside its answer from NumPy in float64. Many go into one model,
because nvcc takes long to start. No size fills a tile."""

import math

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view

from onnx_models import parse, saved

erf = np.vectorize(math.erf)


class Model:
    """Its data are multiples of 1/8, so every precision holds them and their products' sums
    exactly. What is left is the rounding of each result."""

    def __init__(self, *branches):
        self.rng = np.random.default_rng(0)
        self.inputs, self.weights, self.answers, self.nodes = {}, {}, {}, []
        for branch in branches:
            branch(self)

    def input(self, name, *shape):
        self.inputs[name] = self.rng.integers(-8, 9, shape).astype(np.float32) / np.float32(8)
        return self.inputs[name].astype(np.float64)

    def weight(self, name, *shape):
        values = self.input(name, *shape)
        self.weights[name] = self.inputs.pop(name)
        return values

    def add(self, nodes, **answers):
        self.nodes.append(nodes)
        self.answers.update(answers)

    def save(self, folder):
        constants = {"half": np.float32(0.5), "two": np.float32(2), **self.weights}
        constants |= {f"axis{i}": np.array([i]) for i in range(4)}
        model = parse(f"m () => (float y) {{ {' '.join(self.nodes)} }}", 20, **constants)
        for name, value in self.inputs.items():
            element = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
            model.graph.input.append(onnx.helper.make_tensor_value_info(name, element, value.shape))
        del model.graph.output[:]
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in self.answers)
        return saved(model, folder)


def gelu(x):
    return x / 2 * (1 + erf(x / math.sqrt(2)))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def convolve(x, w, pads, stride=1, dilation=1, groups=1):
    x = np.pad(x, [(0, 0), (0, 0), pads[::2], pads[1::2]])
    reach = [(taps - 1) * dilation + 1 for taps in w.shape[2:]]
    windows = sliding_window_view(x, reach, (2, 3))[
        :, :, ::stride, ::stride, ::dilation, ::dilation
    ]
    parts = zip(np.split(windows, groups, 1), np.split(w, groups), strict=True)
    return np.concatenate([np.einsum("nchwyx,fcyx->nfhw", *part) for part in parts], 1)


def richest(m):
    """Two stored tensors and two reductions, over tensor, row, column and literal operands."""
    x, w = m.input("r_x", 3, 70, 24), m.weight("r_w", 24, 72)
    f = 0.5 * (x @ w) + m.input("r_c", 3, 70, 72) + m.weight("r_aux", 70, 72)
    e = np.maximum(f + m.input("r_row", 72) + m.input("r_column", 70, 1), 0)
    m.add(
        """r_p = MatMul(r_x, r_w) r_s = Mul(r_p, half) r_t = Add(r_s, r_c) r_f = Add(r_t, r_aux)
        r_u = Add(r_f, r_row) r_v = Add(r_u, r_column) r_e = Relu(r_v) r_d = Add(r_e, r_f)
        r_f_max = ReduceMax(r_f, axis1) r_e_max = ReduceMax(r_e, axis2)""",
        r_d=e + f,
        r_f=f,
        r_f_max=f.max(1, keepdims=True),
        r_e_max=e.max(2, keepdims=True),
    )


def sums(m):
    """Unaligned sizes, scalars in memory, and a total that stays float32."""
    x, w = m.input("s_x", 2, 67, 21), m.weight("s_w", 2, 21, 70)
    y = (x @ w) * m.input("s_each", 2, 1, 1) - m.input("s_one", 1) + m.input("s_row", 70)
    m.add(
        """s_p = MatMul(s_x, s_w) s_q = Mul(s_p, s_each) s_r = Sub(s_q, s_one) s_y = Add(s_r, s_row)
        s_down = ReduceSum(s_y, axis1) s_mean = ReduceMean(s_y, axis2) s_all = ReduceSum(s_y)
        s_low = Sub(s_y, s_far) s_top = ReduceMax(s_low)""",
        s_y=y,
        s_down=y.sum(1, keepdims=True),
        s_mean=y.mean(2, keepdims=True),
        s_all=y.sum(keepdims=True),
        s_top=(y - 64).max(keepdims=True),
    )
    m.weights["s_far"] = np.float32(64)


def operations(m):
    x = m.input("o_x", 9, 136) @ m.weight("o_w", 136, 40)
    other = m.input("o_other", 9, 40)
    m.add(
        """o = MatMul(o_x, o_w) o_gelu = Gelu(o) o_tanh = Tanh(o) o_swish = HardSwish(o)
        o_sigmoid = Sigmoid(o) o_silu = Mul(o, o_sigmoid) o_more = Greater(o, o_other)
        o_neg = Neg(o) o_abs = Abs(o) o_root = Sqrt(o_abs) o_where = Where(o_more, o_neg, o_root)
        o_min = Min(o, two) o_exp = Exp(o_min) o_max = Max(o_other, half) o_div = Div(o_exp, o_max)
        o_whole = Cast<to = 6>(o) o_square = Mul(o_whole, o_whole)""",
        o=x,
        o_gelu=gelu(x),
        o_tanh=np.tanh(x),
        o_swish=x * np.clip(x / 6 + 0.5, 0, 1),
        o_silu=x * sigmoid(x),
        o_more=x > other,
        o_where=np.where(x > other, -x, np.sqrt(abs(x))),
        o_div=np.exp(np.minimum(x, 2)) / np.maximum(other, 0.5),
        o_square=x.astype(np.int32) ** 2,
    )


def repeated(m):
    """A constant that is only broadcast, as a product's left operand and as an output."""
    left = np.broadcast_to(m.weight("e_row", 24), (9, 24))
    m.weights["e_shape"] = np.array(left.shape)
    m.add(
        "e_left = Expand(e_row, e_shape) e_y = MatMul(e_left, e_x)",
        e_y=left @ m.input("e_x", 24, 40),
        e_left=left,
    )


def layouts(m):
    """Transposed and broadcast operands in two levels of batch, and permuted loads and stores."""
    a, b = m.input("l_a", 2, 40, 3, 72), m.input("l_b", 2, 1, 40, 24)
    y = a.transpose(0, 2, 3, 1) @ b + m.input("l_c", 24, 72).T
    heads = y.transpose(0, 2, 1, 3).reshape(2, 72, 72) + m.weight("l_bias", 72)
    m.weights["l_shape"] = np.array([2, 72, 72])
    m.add(
        """l_at = Transpose<perm = [0, 2, 3, 1]>(l_a) l_p = MatMul(l_at, l_b) l_ct = Transpose(l_c)
        l_y = Add(l_p, l_ct) l_t = Transpose<perm = [0, 2, 1, 3]>(l_y) l_r = Reshape(l_t, l_shape)
        l_heads = Add(l_r, l_bias) l_flipped = Transpose<perm = [0, 1, 3, 2]>(l_y)""",
        l_heads=heads,
        l_flipped=y.swapaxes(2, 3),
    )


def convolutions(m):
    x, w = m.input("c_x", 2, 3, 11, 13), m.weight("c_w", 20, 3, 3, 5)
    y = convolve(x, w, (1, 2, 0, 1), stride=2) + m.weight("c_bias", 20)[:, None, None]
    grouped = m.input("c_wide", 1, 64, 9, 10), m.weight("c_groups", 48, 32, 3, 3)
    z = convolve(*grouped, (2, 2, 2, 2), dilation=2, groups=2)
    m.weights["c_pixels"] = np.array([2, 3])
    m.add(
        """c_y = Conv<pads = [1, 2, 0, 1], strides = [2, 2]>(c_x, c_w, c_bias) c_relu = Relu(c_y)
        c_z = Conv<pads = [2, 2, 2, 2], dilations = [2, 2], group = 2>(c_wide, c_groups)
        c_least = ReduceMin(c_z, c_pixels)""",
        c_relu=np.maximum(y, 0),
        c_z=z,
        c_least=z.min((2, 3), keepdims=True),
    )


def rows(m):
    """Rows for part of a warp, for a whole one, and too long for its registers."""
    for width in (17, 400, 1100):
        x, n = m.input(f"w_x{width}", 5, width), f"w_n{width}"
        centred = x - x.mean(-1, keepdims=True)
        normal = centred / np.sqrt((centred**2).mean(-1, keepdims=True) + 1e-5)
        m.weights[f"w_width{width}"] = np.float32(width)
        m.add(
            f"""w_s{width} = Softmax(w_x{width}) w_p{width} = Mul(w_s{width}, w_width{width})
            {n} = LayerNormalization(w_x{width}, {n}_scale, {n}_bias)""",
            **{
                f"w_p{width}": softmax(x) * width,
                n: normal * m.weight(f"{n}_scale", width) + m.weight(f"{n}_bias", width),
            },
        )


def masked(m):
    """A mask far beyond the range of f16, as BERT's is, over a whole row."""
    x, w = m.input("k_x", 3, 8), m.weight("k_w", 8, 16)
    mask = np.zeros((3, 16), np.float32)
    mask[1, 5:] = mask[2] = np.finfo(np.float32).min
    m.weights["k_mask"] = mask
    m.add(
        "k_p = MatMul(k_x, k_w) k_masked = Add(k_p, k_mask) k_y = Softmax(k_masked)",
        k_y=softmax(x @ w + mask),
    )


def plain(m):
    """Operators with no kernel of their own, some of which fill their result in order."""
    x, y = m.input("p_x", 7, 45), m.input("p_y", 7, 3)
    places = m.inputs["p_places"] = m.rng.integers(0, 45, (7, 3))
    places[0] = -45, 44, -1
    scattered = x.copy()
    np.add.at(scattered, (np.arange(7)[:, None], places), y)
    m.weights["p_many"] = np.array([20])
    m.weights |= {"p_axis": np.array(1), "p_trips": np.array(50), "p_go": np.array(True)}
    m.add(
        """p_joined = Concat<axis = 1>(p_x, p_y) p_running = CumSum(p_x, p_axis)
        p_top, p_where = TopK(p_x, axis3) p_taken = GatherElements<axis = 1>(p_x, p_places)
        p_least, p_order = TopK<largest = 0>(p_x, p_many)
        p_added = ScatterElements<axis = 1, reduction = "add">(p_x, p_places, p_y)
        p_total = ReduceSum(p_x) p_across = ReduceSum(p_x, axis1) p_odd = Mod(p_places, axis2)
        p_peak = ReduceMax(p_x, axis1) p_shifted = Sub(p_x, p_peak)
        p_doubled = Loop<body = body (int64 i, bool go, float[7, 3] a) => (bool on, float[7, 3] b) {
            b = Add(a, a) third = Squeeze(axis2) on = Less(i, third)
        }>(p_trips, p_go, p_y)""",
        p_joined=np.concatenate([x, y], 1),
        p_running=x.cumsum(1),
        p_top=-np.sort(-x)[:, :3],
        p_least=np.sort(x)[:, :20],
        p_taken=np.take_along_axis(x, places, 1),
        p_added=scattered,
        p_total=x.sum(keepdims=True),
        p_across=x.sum(1, keepdims=True),
        p_shifted=x - x.max(1, keepdims=True),
        p_odd=places % 2,
        p_doubled=y * 8,
    )


def silu_residual(m):
    x = m.input("x", 40, 40)
    y = x @ m.weight("w", 40, 40) + m.weight("b", 40)
    m.add(
        "p = MatMul(x, w) q = Add(p, b) s = Sigmoid(q) t = Mul(q, s) y = Add(t, x)",
        y=y * sigmoid(y) + x,
    )


def biased_softmax(m):
    m.add("s = Softmax(x) y = Add(s, b)", y=softmax(m.input("x", 40, 40)) + m.weight("b", 40))


def large_tiles(m):
    """The benchmark's epilogue on the largest tile, and a narrow product on the middle one."""
    x, w = m.input("g_x", 1000, 520), m.weight("g_w", 520, 1400)
    y = gelu(x @ w + m.weight("g_bias", 1400)) + m.input("g_residual", 1000, 1400)
    z = m.input("g_a", 100, 120, 40) @ m.input("g_b", 100, 40, 56)
    m.add(
        """g_p = MatMul(g_x, g_w) g_q = Add(g_p, g_bias) g_r = Gelu(g_q) g_y = Add(g_r, g_residual)
        g_z = MatMul(g_a, g_b) g_top = ReduceMax(g_z, axis2)""",
        g_y=y,
        g_z=z,
        g_top=z.max(2, keepdims=True),
    )


def rare_functions(m):
    x = m.input("f_x", 5, 8) @ m.weight("f_w", 8, 8)
    unit = np.tanh(x / 2) / 2
    answers = {"Sin": np.sin(x), "Cos": np.cos(x), "Atan": np.arctan(x), "Asinh": np.arcsinh(x)}
    answers |= {"Floor": np.floor(x), "Ceil": np.ceil(x), "Round": np.round(x), "Sign": np.sign(x)}
    answers |= {"Softplus": np.logaddexp(x, 0), "Elu": np.where(x < 0, np.expm1(x), x)}
    small = {"Tan": np.tan, "Asin": np.arcsin, "Acos": np.arccos, "Atanh": np.arctanh}
    small |= {"Sinh": np.sinh, "Cosh": np.cosh}
    m.add("f = MatMul(f_x, f_w) f_h = Mul(f, half) f_t = Tanh(f_h) f_u = Mul(f_t, half)")
    m.add("f_pow = Pow(two, f) f_mod = Mod<fmod = 1>(f, two)", f_pow=2**x, f_mod=np.fmod(x, 2))
    for name, answer in answers.items():
        m.add(f"f_{name} = {name}(f)", **{f"f_{name}": answer})
    for name, function in small.items():
        m.add(f"f_{name} = {name}(f_u)", **{f"f_{name}": function(unit)})
