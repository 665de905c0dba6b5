"""Branches, loops, recurrent layers and local functions."""

import numpy as np
import pytest

from harness import assert_all_match, ingot, run_model
from onnx_models import check, check_nodes, floats, oracle, parse, saved, single

STEPS, BATCH, FEATURES, HIDDEN = 6, 3, 4, 5
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


@pytest.mark.parametrize("sign", [1, -1])
def test_if_on_data(tmp_path, sign):
    nodes = """s = ReduceSum<keepdims=0>(x) c = Greater(s, zero)
        y = If<then_branch = a () => (float[3] p) { p = Exp(x) },
               else_branch = b () => (float[3] q) { q = Mul(x, s) }>(c)"""
    check_nodes(tmp_path, nodes, {"x": sign * np.float32([1, 2, -1])}, zero=np.float32(0))


def test_branch_that_is_never_taken_may_hold_anything(tmp_path):
    nodes = """n = Size(x) c = Equal(n, three)
        y = If<then_branch = a () => (float[3] p) { p = Neg(x) },
               else_branch = b () => (float[?] q) {
                   s = Cast<to=8>(x) t = StringNormalizer(s) q = Cast<to=1>(t) }>(c)"""
    check_nodes(tmp_path, nodes, {"x": floats(3)}, three=np.int64(3))


@pytest.mark.parametrize(("trips", "start"), [(100, 1), (3, 1), (0, 1), (100, 60)])
def test_loop_ends_by_count_or_condition(tmp_path, trips, start):
    nodes = """go = Less(x, limit)
        y = Loop<body = b (int64 i, bool c, float v) => (bool more, float w) {
            f = Cast<to=1>(i) d = Add(v, v) w = Add(d, f) more = Less(w, limit)
        }>(trips, go, x)"""
    inputs = {"x": np.array(start, np.float32), "trips": np.array(trips)}
    check_nodes(tmp_path, nodes, inputs, limit=np.float32(50))


def test_nested_loops_stack_and_see_outer_names(tmp_path):
    nodes = """y, z = Loop<body = outer (int64 i, bool c, float[4] v)
                                 => (bool c2, float[4] w, float[2,4] all) {
            c2 = Identity(c)
            row = Gather(x, i)
            w, all = Loop<body = inner (int64 j, bool d, float[4] u)
                                 => (bool d2, float[4] t, float[4] seen) {
                d2 = Identity(d) m = MatMul(u, weights) s = Add(m, row) t = Tanh(s) seen = Neg(t)
            }>(two, , v)
        }>(three, yes, start)"""
    constants = {"two": np.int64(2), "three": np.int64(3), "yes": True}
    check_nodes(
        tmp_path, nodes, {"x": floats(3, 4)}, weights=floats(4, 4), start=floats(4), **constants
    )


@pytest.mark.parametrize("trips", [0, 4])
def test_loop_slices_at_its_counter(tmp_path, trips):
    nodes = """y = Loop<body = b (int64 i, bool c) => (bool d, float[2,2] w) {
            d = Identity(c) at = Unsqueeze(i, zero) end = Add(at, two)
            starts = Concat<axis=0>(one, at) ends = Concat<axis=0>(many, end)
            w = Slice(x, starts, ends)
        }>(trips, yes)"""
    lists = {"zero": [0], "one": [1], "two": [2], "many": [2**63 - 1]}
    check_nodes(tmp_path, nodes, {"x": floats(3, 5)}, trips=np.int64(trips), yes=True, **lists)


def test_scan_along_other_axes_and_backwards(tmp_path):
    nodes = """y, z = Scan<num_scan_inputs=2, scan_input_axes=[1,0], scan_input_directions=[1,0],
                           scan_output_axes=[-1], scan_output_directions=[1],
        body = b (float[2] s, float[2] p, float[2] q) => (float[2] t, float[2] o) {
            m = Mul(s, p) t = Add(m, q) o = Sin(t)
        }>(state, a, b)"""
    check_nodes(tmp_path, nodes, {"state": floats(2), "a": floats(2, 5), "b": floats(5, 2)})


def layer_weights(kind, directions):
    rows = GATES[kind] * HIDDEN
    return {
        "w": floats(directions, rows, FEATURES) / 2,
        "r": floats(directions, rows, HIDDEN) / 2,
        "b": floats(directions, 2 * rows),
    }


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("kind", "attributes"),
    [
        ("RNN", ""),
        ("GRU", ""),
        ("GRU", ", linear_before_reset=1, clip=0.8"),
        ("LSTM", ""),
        ("LSTM", ", input_forget=1, clip=0.8"),
    ],
)
def test_recurrent_layer(tmp_path, kind, attributes, direction):
    directions = 2 if direction == "bidirectional" else 1
    weights = layer_weights(kind, directions)
    inputs = {
        "x": floats(STEPS, BATCH, FEATURES),
        "lengths": np.int32([STEPS, 2, 4]),
        "h": floats(directions, BATCH, HIDDEN),
    }
    outputs, operands = "y, last", "x, w, r, b, lengths, h"
    if kind == "LSTM":
        inputs["c"] = floats(directions, BATCH, HIDDEN, seed=1)
        weights["p"] = floats(directions, 3 * HIDDEN)
        outputs, operands = f"{outputs}, memory", f"{operands}, c, p"
    settings = f'hidden_size={HIDDEN}, direction="{direction}"{attributes}'
    check_nodes(tmp_path, f"{outputs} = {kind}<{settings}>({operands})", inputs, **weights)


def test_recurrent_activations_take_their_parameters(tmp_path):
    node = f"""y = LSTM<hidden_size={HIDDEN}, activations=["HardSigmoid", "LeakyRelu", "Softsign"],
                        activation_alpha=[0.3, 0.1], activation_beta=[0.4]>(x, w, r, b)"""
    check_nodes(tmp_path, node, {"x": floats(STEPS, BATCH, FEATURES)}, **layer_weights("LSTM", 1))


def test_batch_first_layout(tmp_path):
    """ONNX Runtime has only the other layout, so it answers for the transposed operands."""
    inputs = {"x": floats(BATCH, STEPS, FEATURES), "h": floats(BATCH, 2, HIDDEN)}
    swapped = {name: value.swapaxes(0, 1) for name, value in inputs.items()}

    def layer(layout, operands):
        settings = f'hidden_size={HIDDEN}, direction="bidirectional", layout={layout}'
        node = f"y, last = GRU<{settings}>(x, w, r, b, , h)"
        return saved(single(node, operands, **layer_weights("GRU", 2)), tmp_path)

    every, last = oracle(layer(0, swapped), swapped.values())
    got = run_model(layer(1, inputs), inputs).outputs
    assert_all_match(got, [every.transpose(2, 0, 1, 3), last.swapaxes(0, 1)])


def test_recurrent_layer_is_not_unrolled(tmp_path):
    def node_count(steps):
        node = f"y = LSTM<hidden_size={HIDDEN}>(x, w, r, b)"
        model = single(node, {"x": floats(steps, BATCH, FEATURES)}, **layer_weights("LSTM", 1))
        return len(ingot("dump", saved(model, tmp_path)).stdout.splitlines())

    assert node_count(500) == node_count(7)


def test_functions_with_attributes_defaults_and_omitted_inputs(tmp_path):
    text = """main (float[2,3] x) => (float[2,3] y) {
            a = local.Block<slope=0.3>(x, low)
            y = local.Block(a)
        }
        <domain: "local", opset_import: ["": 17, "local": 1]>
        Block <slope: float = 0.7> (x, floor) => (y) {
            a = local.Leak<amount: float = @slope>(x)
            y = Clip(a, floor)
        }
        <domain: "local", opset_import: ["": 17]>
        Leak <amount> (x) => (y) { y = LeakyRelu<alpha: float = @amount>(x) }"""
    check(parse(text, 17, ["local"], low=np.float32(-0.2)), tmp_path, floats(2, 3))
