"""Operators at sizes that vary: each model is built once, and run beside ONNX Runtime."""

import itertools

import numpy as np
import onnx
import pytest

from harness import assert_matches, refusal, shared_path
from onnx_models import floats, parse, saved, session
from varying import BAD_SHAPE, Build, RunError, check_sizes

IMAGE = "float[n,4,h,w] x"


def model_of(folder, inputs, lines, opset=19, **weights):
    """Each line is a node. One that names no result makes an output, as does any name with a y."""
    nodes = [
        line if " = " in line else f"y{position} = {line}" for position, line in enumerate(lines)
    ]
    text = f"sizes ({inputs}) => (float y) {{ {' '.join(nodes)} }}"
    model = parse(text, opset, ["com.microsoft"], **weights)
    del model.graph.output[:]
    for node, line in zip(model.graph.node, lines, strict=True):
        names = [name for name in node.output if name.startswith("y")]
        model.graph.output.extend(onnx.ValueInfoProto(name=n, doc_string=line) for n in names)
    return saved(model, folder)


def bounds(**ranges):
    return [word for name, span in ranges.items() for word in ("--dim", f"{name}={span}")]


def check(model, runs, **ranges):
    """Returns the build's report."""
    oracle, outputs = session(model), onnx.load(model).graph.output
    names = [port.name for port in oracle.get_inputs()]
    with Build(model, "--target", "c", *bounds(**ranges)) as build:
        for inputs in runs:
            answers = oracle.run(None, dict(zip(names, inputs, strict=True)))
            results = build(*inputs, shapes=[answer.shape for answer in answers])
            for port, got, want in zip(outputs, results, answers, strict=True):
                assert_matches(got, want, label=f"{port.doc_string} of {[x.shape for x in inputs]}")
        return build.report


def images(*sizes):
    return [[floats(n, 4, h, w)] for n, h, w in sizes]


def integers(dtype, *shape):
    limits = np.iinfo(dtype)
    return np.random.default_rng(shape).integers(limits.min, limits.max, shape, dtype, True)


def test_pools(tmp_path):
    windows = [
        "kernel_shape=[3,2], strides=[2,2]",
        "kernel_shape=[3,2], strides=[2,3], ceil_mode=1",
        "kernel_shape=[3,2], strides=[3,2], pads=[1,1,2,1], ceil_mode=1",
        'kernel_shape=[3,4], strides=[2,3], auto_pad="SAME_UPPER"',
        'kernel_shape=[2,3], strides=[2,2], auto_pad="SAME_LOWER"',
    ]
    lines = [f"Global{kind}Pool(x)" for kind in ("Average", "Max", "Lp")]
    for i, window in enumerate(windows):
        lines += [f"AveragePool<{window}, count_include_pad={flag}>(x)" for flag in (0, 1)]
        lines += [f"ymost{i}, yat{i} = MaxPool<{window}, storage_order={i % 2}>(x)"]
    lines += [f"LpPool<{windows[1]}>(x)", f"MaxUnpool<{windows[0]}>(ymost0, yat0, shape)"]
    model = model_of(tmp_path, IMAGE, ["shape = Shape(x)", *lines])
    sizes = [(1, 3, 2), (2, 4, 3), (1, 5, 4), (2, 6, 5), (1, 7, 6), (2, 9, 9)]
    check(model, images(*sizes), n="1..2", h="3..9", w="2..9")


def test_transposed_convolutions(tmp_path):
    lines = [
        "ConvTranspose<strides=[2,2], pads=[1,0,1,1], output_padding=[1,0]>(x, k, b)",
        "ConvTranspose<strides=[3,1], dilations=[1,2], group=2>(x, k)",
        'ConvTranspose<strides=[2,3], auto_pad="SAME_UPPER">(x, k)',
        'ConvTranspose<strides=[2,2], auto_pad="SAME_LOWER">(x, k)',
        "ConvTranspose<strides=[4,4]>(x, k)",
        "size = Shape<start=2>(x)",
        "flat = Reshape(x, columns)",
        "Col2Im<pads=[1,0,0,1]>(flat, size, block)",
    ]
    weights = {"k": floats(4, 3, 3, 4), "b": floats(3), "columns": [0, 4, -1], "block": [2, 2]}
    model = model_of(tmp_path, IMAGE, lines, **weights)
    check(model, images((1, 1, 1), (2, 2, 3), (1, 5, 4), (2, 6, 6)), n="1..2", h="1..6", w="1..6")


def test_results_that_are_the_same_everywhere(tmp_path):
    lines = ["ysame, ymask = Dropout(x)", "IsInf<detect_negative=0, detect_positive=0>(x)"]
    model = model_of(tmp_path, IMAGE, lines)
    check(model, images((1, 1, 1), (1, 2, 3), (1, 3, 3)), n=1, h="1..3", w="1..3")


def test_a_border_is_repeated_after_a_cut(tmp_path):
    lines = [f'Pad<mode="{mode}">(x, pads)' for mode in ("edge", "reflect")]
    model = model_of(tmp_path, IMAGE, lines, pads=[0, 0, -2, 1, 0, 0, 1, -1])
    check(model, images((1, 4, 3), (1, 5, 6), (1, 6, 4)), n=1, h="0..6", w="0..6")


def test_normalizations(tmp_path):
    lines = [
        "BatchNormalization(x, a, b, b, a)",
        "InstanceNormalization(x, a, b)",
        "GroupNormalization<num_groups=2>(x, a, b)",
        "LRN<size=3>(x)",
        "LpNormalization<axis=2>(x)",
        "MeanVarianceNormalization<axes=[0,1,3]>(x)",
        "Hardmax<axis=2>(x)",
        "RMSNormalization<axis=2>(x, one)",
    ]
    weights = {"a": abs(floats(4)) + 1, "b": floats(4, seed=1), "one": np.float32([1])}
    model = model_of(tmp_path, IMAGE, lines, 23, **weights)
    check(model, images((1, 1, 1), (2, 2, 3), (1, 5, 4), (3, 6, 6)), n="1..3", h="1..6", w="1..6")


MAPPINGS = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


def resizings():
    for mapping in MAPPINGS:
        for rounding in ROUNDINGS:
            yield f'coordinate_transformation_mode="{mapping}", nearest_mode="{rounding}"'
        yield f'coordinate_transformation_mode="{mapping}", mode="linear"'
    yield 'mode="cubic"'
    yield 'mode="cubic", exclude_outside=1, cubic_coeff_a=-0.5'
    yield 'mode="linear", antialias=1'


def test_resizing_to_sizes_that_vary(tmp_path):
    lines = ["size = Shape(like)", *(f"Resize<{how}>(x, , , size)" for how in resizings())]
    crop = 'coordinate_transformation_mode="tf_crop_and_resize", mode="linear"'
    lines += [f"Resize<{crop}, extrapolation_value=7.0>(x, region, , size)"]
    region = np.float32([0, 0, 0.13, -0.21, 1, 1, 0.87, 1.17])
    model = model_of(tmp_path, "float[1,2,h,w] x, float[1,2,p,q] like", lines, region=region)
    runs = [
        [floats(1, 2, before, 15 - after), floats(1, 2, after, before + 1)]
        for before, after in itertools.product(range(1, 15), repeat=2)
        if before != after and before + after != 14
    ]
    check(model, runs, h="1..14", w="1..14", p="1..14", q="1..15")


def test_resizing_by_scales(tmp_path):
    scales = {"twice": [2, 3], "odd": [0.7, 1.5], "less": [1 / 3, 2.6]}
    hows = ['mode="nearest"', *list(resizings())[4::5], 'mode="cubic", antialias=1']
    lines = [f"Resize<{how}>(x, , {name})" for how in hows for name in scales]
    weights = {name: np.float32([1, 1, *pair]) for name, pair in scales.items()}
    model = model_of(tmp_path, IMAGE, lines, **weights)
    runs = images(*((1 + h % 2, h, 31 - h) for h in range(3, 31)))
    check(model, runs, n="1..2", h="3..30", w="1..28")


def test_sizes_rounded_from_floats_stay_formulas(tmp_path):
    """No bound is given for sizes that a run learns, so there can be none."""
    lines = [
        "whole = Shape(x)",
        "real = Cast<to=1>(whole)",
        "scaled = Mul(real, scales)",
        "down = Floor(scaled)",
        "size = Cast<to=7>(down)",
        'Resize<mode="linear">(x, , , size)',
        "blocks = Div(real, block)",
        "up = Ceil(blocks)",
        "filled = Mul(up, block)",
        "padded = Cast<to=7>(filled)",
        "CenterCropPad(x, padded)",
        "cut = Cast<to=7>(scaled)",
        "CenterCropPad(x, cut)",
    ]
    model = model_of(
        tmp_path, IMAGE, lines, scales=np.float32([1, 1, 0.7, 0.5]), block=np.float32(7)
    )
    runs = images(*((1, h, 42 - h) for h in range(2, 41)))
    check(model, runs, n=1, h="2..40", w="2..40")


def test_upsampling_by_scales_that_follow_from_sizes(tmp_path):
    lines = [
        "own = Shape(x)",
        "other = Shape(like)",
        "before = Cast<to=1>(own)",
        "after = Cast<to=1>(other)",
        "scales = Div(after, before)",
        "Resize(x, scales)",
        'Resize<mode="linear">(x, scales)',
    ]
    model = model_of(tmp_path, "float[1,2,h,w] x, float[1,2,p,q] like", lines, 10)
    runs = [[floats(1, 2, h, 12 - h), floats(1, 2, 13 - h, 23)] for h in range(1, 12)]
    check(model, runs, h="1..11", w="1..11", p="2..12", q="1..23")


def test_scales_from_the_data_take_a_bound(tmp_path):
    model = model_of(
        tmp_path, "float[h,3] x, float[2] scales", ['Resize<mode="linear">(x, , scales)']
    )
    runs = [[floats(h, 3), np.float32([scale, 2])] for h, scale in [(1, 9), (4, 0.6), (3, 2.5)]]
    check(model, runs, **{"*": "0..9", "h": "1..4"})


def test_resizing_that_keeps_the_aspect_ratio(tmp_path):
    lines = [
        f'Resize<mode="linear", axes=[2,3], keep_aspect_ratio_policy="{policy}">(x, , , size)'
        for policy in ("not_larger", "not_smaller")
    ]
    model = model_of(tmp_path, IMAGE, lines, size=[7, 5])
    check(model, images((1, 2, 2), (1, 3, 8), (1, 9, 2), (1, 9, 9)), n=1, h="2..9", w="2..9")


def recurrent_weights(gates, directions):
    return {
        f"w{gates}": floats(directions, gates * 5, 3),
        f"r{gates}": floats(directions, gates * 5, 5) / 2,
        f"b{gates}": floats(directions, gates * 10),
    }


@pytest.mark.parametrize(("direction", "count"), [("reverse", 1), ("bidirectional", 2)])
def test_recurrent_layers(tmp_path, direction, count):
    how = f'<hidden_size=5, direction="{direction}">'
    lines = [
        f"ya, yb, yc = LSTM{how}(x, w4, r4, b4, lengths, h, h)",
        # Without lengths, ONNX Runtime leaves the cell of an empty sequence unset.
        f"yd, ye = LSTM{how}(x, w4, r4, b4)",
        f"yg, yh = GRU{how}(x, w3, r3, b3, lengths, h)",
        f"yi, yj = RNN{how}(x, w1, r1, b1, lengths)",
    ]
    weights = {k: v for gates in (1, 3, 4) for k, v in recurrent_weights(gates, count).items()}
    inputs = f"float[t,n,3] x, int32[n] lengths, float[{count},n,5] h"
    runs = [
        [floats(t, len(lengths), 3), np.int32(lengths), floats(count, len(lengths), 5)]
        for t, lengths in [(1, [1]), (4, [4, 0, 2]), (7, [3, 7]), (0, [0, 0]), (7, [7, 7, 1])]
    ]
    check(model_of(tmp_path, inputs, lines, **weights), runs, t="0..7", n="1..3")


def test_attention(tmp_path):
    heads = "q_num_heads=4, kv_num_heads=2"
    lines = [
        f"ya, yk, yv = Attention<{heads}, is_causal=1>(q, k, k, , past, past)",
        f"yb, yl, yw = Attention<{heads}>(q, k, k, mask, past, past)",
        f"Attention<{heads}, softcap=2.0>(q, k, k)",
        "RotaryEmbedding<num_heads=4>(q, cosines, sines, places)",
        "RotaryEmbedding<num_heads=2, interleaved=1>(k, cosines, sines, places)",
        "com.microsoft.Attention<num_heads=2, unidirectional=1>(k, w, b)",
    ]
    inputs = """float[n,t,16] q, float[n,t,8] k, float[n,2,p,4] past, float[t,all] mask,
        int64[n,t] places"""
    weights = {"cosines": floats(9, 2), "sines": floats(9, 2, seed=1), "w": floats(8, 24) / 3}
    runs = [
        [
            *(floats(n, t, 16), floats(n, t, 8), floats(n, 2, p, 4), floats(t, p + t)),
            np.tile(np.arange(p, p + t), (n, 1)),
        ]
        for n, t, p in [(1, 1, 0), (2, 3, 0), (1, 1, 4), (2, 2, 1), (2, 5, 4)]
    ]
    model = model_of(tmp_path, inputs, lines, 23, b=floats(24), **weights)
    check(model, runs, n="1..2", t="1..5", p="0..4", all="1..9")


def test_quantized_operators(tmp_path):
    lines = [
        "yq = QuantizeLinear(x, s, z)",
        "yd, yscale, yzero = DynamicQuantizeLinear(x)",
        "real = DequantizeLinear(yq, s, z)",
        "filters = DequantizeLinear(k, s)",
        "sums = Conv<pads=[1,1,1,1], strides=[2,1]>(real, filters)",
        "QuantizeLinear(sums, big, z)",
        "pooled = MaxPool<kernel_shape=[2,2], pads=[1,1,0,0]>(real)",
        "QuantizeLinear(pooled, s, z)",
        'QLinearConv<auto_pad="SAME_UPPER", strides=[2,2]>(yq, s, z, k, s, none, big, z)',
        "ConvInteger<pads=[1,1,1,1]>(yd, u, yzero, z)",
        "turned = Transpose<perm=[0,1,3,2]>(yq)",
        "MatMulInteger(yd, turned, yzero, z)",
        "QLinearMatMul(yq, s, z, turned, s, z, big, z)",
        "com.microsoft.QLinearAdd(yq, s, z, yd, s, z, s, z)",
        "com.microsoft.QLinearGlobalAveragePool<channels_last=0>(yq, s, z, fine, z)",
        "com.microsoft.QLinearConcat<axis=2>(s, z, yq, s, z, yd, s, z)",
    ]
    weights = {"s": np.float32(1 / 32), "big": np.float32(1 / 2), "fine": np.float32(0.0171)}
    weights |= {"z": np.uint8(121), "none": np.int8(0)}
    weights |= {"k": integers(np.int8, 5, 4, 3, 3) // 2, "u": integers(np.uint8, 5, 4, 3, 3)}
    model = model_of(tmp_path, IMAGE, lines, **weights)
    check(model, images((1, 1, 1), (2, 2, 3), (1, 5, 4), (2, 7, 7)), n="1..2", h="1..7", w="1..7")


def test_sampling(tmp_path):
    lines = ["size = Shape(x)", "ygrid = AffineGrid(theta, size)"]
    lines += ["AffineGrid<align_corners=1>(theta, size)"]
    for i, (mode, outside) in enumerate(
        itertools.product(["linear", "nearest"], ["zeros", "border", "reflection"])
    ):
        how = f'mode="{mode}", padding_mode="{outside}", align_corners={i % 2}'
        lines += [f"GridSample<{how}>(x, ygrid)"]
    lines += [
        "RoiAlign<output_height=2, output_width=3>(x, boxes, owners)",
        'RoiAlign<mode="max", sampling_ratio=2>(x, boxes, owners)',
        "offsets = Concat<axis=1>(x, x)",
        "DeformConv<pads=[1,0,0,1]>(x, k, offsets)",
    ]
    inputs = f"{IMAGE}, float[n,2,3] theta, float[b,4] boxes, int64[b] owners"
    runs = [
        [floats(n, 4, h, w), floats(n, 2, 3), np.sort(abs(floats(b, 4)) * 3), np.arange(b) % n]
        for n, h, w, b in [(1, 2, 2, 1), (2, 2, 3, 0), (1, 5, 4, 2), (2, 6, 6, 5)]
    ]
    model = model_of(tmp_path, inputs, lines, 20, k=floats(3, 4, 2, 2))
    check(model, runs, n="1..2", h="1..6", w="1..6", b="0..5")


def test_fourier_transforms(tmp_path):
    lines = [
        "STFT(x, step, window)",
        "STFT<onesided=0>(x, step, , length)",
        "DFT(x, length)",
        "DFT(x, longer)",
        "DFT<onesided=1>(x)",
        "yall = DFT(x)",
        "DFT<inverse=1>(yall)",
    ]
    weights = {"step": 3, "window": floats(8), "length": 8, "longer": 16}
    model = model_of(tmp_path, "float[n,t,1] x", lines, **weights)
    runs = [[floats(n, t, 1) / 4] for n, t in [(1, 8), (2, 10), (1, 11), (2, 20)]]
    check(model, runs, n="1..2", t="1..20")
    with Build(model, "--target", "c", *bounds(n=1, t="1..20")) as build:
        with pytest.raises(RunError, match="shorter than one frame") as caught:
            build(floats(1, 7, 1))
        assert caught.value.status == BAD_SHAPE


def test_products_losses_and_indexing(tmp_path):
    lines = [
        'ysquare = Einsum<equation="bct,bdt->bcd">(x, x)',
        'Einsum<equation="...ii->...i">(ysquare)',
        'Einsum<equation="bct,bcu,bdu->td">(x, x, x)',
        "Det(ysquare)",
        "SoftmaxCrossEntropyLoss(x, labels)",
        'NegativeLogLikelihoodLoss<reduction="none", ignore_index=0>(x, labels)',
        "classes = Shape<start=1, end=2>(x)",
        "OneHot(labels, classes, values)",
        "CenterCropPad<axes=[1,2]>(x, crop)",
        "sizes = Shape(labels)",
        "CenterCropPad<axes=[2,1]>(x, sizes)",
        "cache = Concat<axis=1>(x, x)",
        "TensorScatter(cache, x, starts)",
        "late = Add(starts, classes)",
        'TensorScatter<mode="circular">(cache, x, late)',
    ]
    inputs = "float[n,c,t] x, int64[n,t] labels, int64[n] starts"
    runs = [
        [floats(n, c, t) / 2, integers(np.int64, n, t) % c, np.arange(n) % 2]
        for n, c, t in [(1, 1, 1), (2, 2, 5), (1, 3, 4), (3, 4, 6)]
    ]
    model = model_of(tmp_path, inputs, lines, 24, values=np.float32([2, 5]), crop=[2, 3])
    check(model, runs, n="1..3", c="1..4", t="1..6")


@pytest.mark.parametrize(
    ("name", "ranges", "runs"),
    [
        (
            "onnx/torch_unet",
            {"batch": "1..2", "height": "4..24", "width": "4..24"},
            [floats(1, 3, 4, 4), floats(2, 3, 12, 20), floats(1, 3, 24, 24)],
        ),
        (
            "onnx/torch_gru",
            {"batch": "1..3", "time": "1..12"},
            [np.arange(n * t).reshape(n, t) % 7 for n, t in [(1, 1), (2, 5), (3, 12)]],
        ),
        (
            "reports/shape_chain_dynamic_batch",
            {"batch": "1..4"},
            [floats(n, 4, 5, 6) for n in (1, 3, 4)],
        ),
    ],
)
def test_exported_model(name, ranges, runs):
    model = shared_path(f"cases/{name}") / "model.onnx"
    check_sizes(model, [[x] for x in runs], *bounds(**ranges))


@pytest.mark.parametrize(
    ("inputs", "line", "cause"),
    [
        ("float[1,2,9] x, float[2,2,n] k", "Conv(x, k)", "the kernel's size must be fixed"),
        ("float[1,n,3,4] x", "Attention(x, x, x)", "the number of heads must be fixed"),
        ("float[1,2,3] x, float[1,4,n] w, float[1,4,4] r", "RNN(x, w, r)", "fixed shape"),
    ],
)
def test_a_size_that_must_be_fixed_is_named(tmp_path, inputs, line, cause):
    model = model_of(tmp_path, inputs, [line], 23)
    assert cause in refusal(model, *bounds(n="1..4"))
