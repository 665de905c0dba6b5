"""What the standard's own cases leave out: old opsets, unusual attributes and weights."""

import itertools

import numpy as np
import onnxruntime
import pytest

from harness import assert_all_match, run_model
from onnx_models import check_nodes, floats, oracle, saved, session, single

IMAGE = floats(2, 4, 7, 6)
MICROSOFT = ["com.microsoft"]


def integers(*values):
    return np.array(values, np.int64)


@pytest.mark.parametrize(
    ("opset", "node"),
    [
        (11, "y = Softmax(x)"),
        (11, "y = LogSoftmax<axis=2>(x)"),
        (11, "y = Hardmax<axis=1>(x)"),
        (13, "y = Softmax<axis=1>(x)"),
        (7, "y = Clip<min=-0.5>(x)"),
        (7, "y = Pad<pads=[0,0,1,-1,0,0,2,1], value=1.5>(x)"),
        (7, 'y = Pad<pads=[0,0,1,2,0,0,2,1], mode="reflect">(x)'),
        (7, "y = Slice<starts=[1,-4], ends=[100,-1], axes=[2,3]>(x)"),
        (7, "y, z = Split<axis=1, split=[1,3]>(x)"),
        (7, "y, z = TopK<k=3, axis=2>(x)"),
        (7, "y = ReduceL2<axes=[1,3], keepdims=0>(x)"),
        (7, "u = Unsqueeze<axes=[0,5]>(x) y = Squeeze(u)"),
        (7, "y = Upsample<scales=[1.0,1.0,2.0,1.5]>(x)"),
        (7, 'y = Upsample<mode="linear", scales=[1.0,1.0,2.0,3.0]>(x)'),
        (10, "s = Constant<value=float[4]{1,1,0.6,1.7}>() y = Resize(x, s)"),
        (10, 's = Constant<value=float[4]{1,1,0.6,1.7}>() y = Resize<mode="linear">(x, s)'),
        (7, "y = GlobalLpPool<p=3>(x)"),
        (7, "y = LRN<size=3, alpha=0.5>(x)"),
    ],
)
def test_opset_keeps_its_meaning(tmp_path, opset, node):
    check_nodes(tmp_path, node, {"x": IMAGE}, opset)


@pytest.mark.parametrize(
    "attributes",
    [
        "kernel_shape=[3,2], strides=[2,3], ceil_mode=1",
        "kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], ceil_mode=1",
        "kernel_shape=[2,2], strides=[3,3], pads=[1,0,1,1], ceil_mode=1",
        "kernel_shape=[2,3], dilations=[2,1], pads=[1,2,0,1]",
        'kernel_shape=[2,3], strides=[2,2], auto_pad="SAME_LOWER"',
    ],
)
@pytest.mark.parametrize(
    "node",
    [
        "y, z = MaxPool<{}>(x)",
        "y = AveragePool<{}>(x)",
        "y = AveragePool<count_include_pad=1, {}>(x)",
    ],
)
def test_pool(tmp_path, node, attributes):
    check_nodes(tmp_path, node.format(attributes), {"x": IMAGE}, 19)


@pytest.mark.parametrize(
    ("attributes", "groups"),
    [
        ("strides=[2,3], pads=[1,0,2,1], output_padding=[1,2]", 2),
        ("strides=[2,1], dilations=[1,2]", 4),
        ('strides=[2,2], auto_pad="SAME_UPPER"', 1),
        ('strides=[2,2], auto_pad="SAME_LOWER"', 2),
        ("strides=[2,2], output_shape=[14,11]", 1),
    ],
)
def test_transposed_convolution(tmp_path, attributes, groups):
    node = f"y = ConvTranspose<group={groups}, {attributes}>(x, w, b)"
    check_nodes(tmp_path, node, {"x": IMAGE}, w=floats(4, 3, 3, 2), b=floats(3 * groups))


@pytest.mark.parametrize(
    ("mode", "mapping"),
    list(
        itertools.product(
            ["nearest", "linear", "cubic"], ["half_pixel", "align_corners", "asymmetric"]
        )
    ),
)
def test_resize_by_fractions(tmp_path, mode, mapping):
    node = f'y = Resize<mode="{mode}", coordinate_transformation_mode="{mapping}">(x, , s)'
    check_nodes(tmp_path, node, {"x": IMAGE}, 18, s=np.float32([1, 1, 0.6, 2.3]))


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("ij,jk,kl", [(2, 3), (3, 4), (4, 5)]),
        ("...ij,...jk->...ki", [(2, 1, 3, 4), (1, 5, 4, 2)]),
        ("i,j->ji", [(3,), (4,)]),
        ("iij,jk->k", [(3, 3, 2), (2, 4)]),
    ],
)
def test_einsum(tmp_path, equation, shapes):
    inputs = {f"x{i}": floats(*shape) for i, shape in enumerate(shapes)}
    check_nodes(tmp_path, f'y = Einsum<equation="{equation}">({", ".join(inputs)})', inputs)


@pytest.mark.parametrize("mode", ["avg", "max"])
def test_roi_align_chooses_its_samples_from_the_boxes(tmp_path, mode):
    boxes = np.float32([[0, 0, 5, 6], [1.5, 2, 2, 2.5], [-4, -3, 15, 9]])
    node = f'y = RoiAlign<mode="{mode}", output_height=2, output_width=3>(x, boxes, batch)'
    check_nodes(tmp_path, node, {"x": IMAGE, "boxes": boxes, "batch": integers(1, 0, 1)})


def test_determinant_pivots(tmp_path):
    matrices = floats(3, 5, 5)
    matrices[0, 0, 0] = matrices[1, :, 2] = 0
    check_nodes(tmp_path, "y = Det(x)", {"x": matrices})


def test_nonzero_of_a_constant(tmp_path):
    nodes = "n = NonZero(mask) t = Transpose(n) y = GatherND(x, t)"
    check_nodes(tmp_path, nodes, {"x": floats(3, 4)}, mask=floats(3, 4, seed=1) > 0)


@pytest.mark.parametrize(
    ("node", "weights"),
    [
        ("y = com.microsoft.Gelu(x)", {}),
        ("y = com.microsoft.QuickGelu(x)", {}),
        ("y = com.microsoft.BiasGelu(x, b)", {"b": floats(8)}),
        ("y = com.microsoft.FastGelu(x, b)", {"b": floats(8)}),
        ("y = com.microsoft.FusedMatMul<alpha=0.5, transB=1>(x, w)", {"w": floats(5, 8)}),
        ("y = SimplifiedLayerNormalization(x, s)", {"s": floats(8)}),
        (
            "y, , , z = com.microsoft.SkipLayerNormalization<epsilon=0.01>(x, x, s, t, b)",
            {"s": floats(8), "t": floats(8, seed=1), "b": floats(8, seed=2)},
        ),
        (
            "y = com.microsoft.SkipSimplifiedLayerNormalization<epsilon=0.01>(x, x, s)",
            {"s": floats(8)},
        ),
    ],
)
def test_onnx_runtime_operator(tmp_path, node, weights):
    check_nodes(tmp_path, node, {"x": floats(2, 3, 8)}, 17, MICROSOFT, **weights)


@pytest.mark.parametrize(
    ("mask", "attributes"),
    [("lengths", ""), ("mask", ", qkv_hidden_sizes=[6,6,12]"), ("mask", ", unidirectional=1")],
)
def test_fused_transformer_layers(tmp_path, mask, attributes):
    nodes = f"""e, lengths = com.microsoft.EmbedLayerNormalization<epsilon=0.001>(
                    ids, segments, words, places, kinds, s, t, mask)
                y = com.microsoft.Attention<num_heads=2{attributes}>(e, w, b, {mask})"""
    inputs = {
        "ids": np.int32([[3, 1, 4, 1], [5, 9, 2, 0]]),
        "segments": np.int32([[0, 0, 1, 1], [0, 1, 1, 0]]),
        "mask": np.int32([[1, 1, 1, 1], [1, 1, 1, 0]]),
    }
    tables = {"words": floats(10, 8), "places": floats(6, 8), "kinds": floats(2, 8)}
    weights = {"s": floats(8), "t": floats(8, seed=1), "w": floats(8, 24) / 4, "b": floats(24)}
    check_nodes(tmp_path, nodes, inputs, 17, MICROSOFT, **tables, **weights)


def test_model_that_onnx_runtime_optimised(tmp_path):
    nodes = """c = Conv(x, w) h = HardSigmoid(c) f = Flatten(h)
               m = Gemm(f, v, b) y = LeakyRelu<alpha=0.3>(m)"""
    weights = {"w": floats(2, 4, 3, 3), "v": floats(40, 5), "b": floats(5)}
    path, optimised = saved(single(nodes, {"x": IMAGE}, **weights), tmp_path), tmp_path / "o.onnx"
    session(path, onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED, optimised)
    result = run_model(optimised, [IMAGE])
    assert_all_match(result.outputs, oracle(path, [IMAGE]))
    operators = {name for layer in result.report["layers"] for name in layer["ops"]}
    assert {"com.microsoft.FusedConv", "com.microsoft.FusedGemm"} <= operators


HEADS = {name: floats(2, 2, 4, 8, seed=seed) for seed, name in enumerate("qkv")}
EARLIER = np.tril(np.ones((4, 4), bool), -1)  # the first query sees no key


@pytest.mark.parametrize(
    ("opset", "node", "more"),
    [
        (23, "y = Attention<is_causal=1, softcap=2.0>(q, k, v)", {}),
        (23, "y = Attention<softcap=2.0>(q, k, v, m)", {"m": floats(4, 4)}),
        (23, "y = Attention<softcap=2.0>(q, k, v, m)", {"m": EARLIER}),
        (24, "y = Attention(q, k, v, m)", {"m": np.where(EARLIER, floats(4, 4), -np.inf)}),
        (24, 'y = Attention<is_causal=1>(q, k, v, "", "", "", n)', {"n": integers(3, 4)}),
        (
            23,
            "y, a, b, c = Attention<softcap=2.0, qk_matmul_output_mode=3>(q, k, v, m, k, v)",
            {"m": floats(4, 8)},
        ),
    ],
)
def test_attention_keeps_masked_keys_out(tmp_path, opset, node, more):
    check_nodes(tmp_path, node, HEADS | more, opset)


def test_unpooling_restores_an_odd_size(tmp_path):
    window = "<kernel_shape=[2,2], strides=[2,2]>"
    nodes = f"p, i = MaxPool{window}(x) s = Shape(x) y = MaxUnpool{window}(p, i, s)"
    check_nodes(tmp_path, nodes, {"x": floats(2, 3, 7, 5)})


@pytest.mark.parametrize(
    ("node", "gates"), [("y, h = RNN", 1), ("y, h = GRU", 3), ("y, h, c = LSTM", 4)]
)
def test_an_empty_sequence_leaves_zeros(tmp_path, node, gates):
    inputs = {"x": floats(4, 2, 5), "n": np.int32([0, 2]), "first": floats(1, 2, 3)}
    weights = {"w": floats(1, 3 * gates, 5), "r": floats(1, 3 * gates, 3)}
    check_nodes(tmp_path, f'{node}<hidden_size=3>(x, w, r, "", n, first)', inputs, **weights)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_grid_sample_beyond_the_image(tmp_path, mode, padding):
    node = f'y = GridSample<mode="{mode}", padding_mode="{padding}">(x, grid)'
    check_nodes(tmp_path, node, {"x": IMAGE, "grid": floats(2, 5, 5, 2)}, 20)


@pytest.mark.parametrize("target", ["c", "native", "cortex-m4", "script"])
def test_16_bit_weights_are_widened_wherever_they_are_read(tmp_path, target):
    nodes = """
        w = Cast<to=1>(filters)  m = Cast<to=1>(matrix)  t = Transpose(m)
        row = Gather(t, last)  square = MatMul(m, t)
        c = Conv<pads=[1,1,1,1]>(x, w)  p = MatMul(c, m)  s = Add(p, square)  y = Mul(s, row)
    """
    weights = {"filters": floats(8, 4, 3, 3), "matrix": floats(6, 6)}
    weights = {name: value.astype(np.float16) for name, value in weights.items()}
    inputs = {"x": floats(1, 4, 6, 6)}
    path = saved(single(nodes, inputs, last=integers(5, 0, 1, 2, 3, 4), **weights), tmp_path)
    result = run_model(path, inputs.values(), "--target", target)
    assert_all_match(result.outputs, oracle(path, inputs.values()))


@pytest.mark.parametrize("target", ["c", "native"])
def test_an_average_of_nothing_but_padding_is_zero(tmp_path, target):
    node = "y = AveragePool<kernel_shape=[2,2], dilations=[1,2], pads=[0,1,0,1]>(x)"
    inputs = {"x": floats(1, 9, 3, 1)}
    path = saved(single(node, inputs, 19), tmp_path)
    result = run_model(path, inputs.values(), "--target", target)
    assert_all_match(result.outputs, oracle(path, inputs.values()))


@pytest.mark.parametrize("amounts", [(-8, 3), (4, -7)])
def test_padding_cuts_more_than_the_axis_holds(tmp_path, amounts):
    weights = {"p": integers(*amounts), "v": np.float32(1.5), "a": integers(3)}
    check_nodes(tmp_path, "y = Pad(x, p, v, a)", {"x": IMAGE}, 18, **weights)
