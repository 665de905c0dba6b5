"""Relay's operators and whole networks, against what TVM computed (relay/record.py) or NumPy."""

import subprocess
import sys

import numpy as np
import pytest

from harness import (
    HOST_TARGETS,
    INGOT,
    assert_all_match,
    assert_matches,
    ingot,
    refusal,
    report_of,
    run_model,
    shared_path,
)
from onnx_models import oracle, saved, single
from relay_models import RECORDED, declare, recorded, run_text, seeded, write_dump

TARGETS = ("c", pytest.param("native", marks=pytest.mark.slow))
FAMILIES = ("elementwise", "movement", "reductions", "pools", "resizes", "products", "quantized")


@pytest.mark.parametrize("target", TARGETS)
def test_the_public_cases_pass(target):
    command = [shared_path("tools/check-cases"), "--ingot", INGOT, shared_path("cases/relay")]
    command += ["--", "--target", target]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=False)
    assert done.stdout.endswith(" passed, 0 failed\n"), done.stdout + done.stderr


def test_verify_finds_a_relay_case():
    assert "1 passed" in ingot("verify", shared_path("cases/relay/dense")).stdout


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("family", FAMILIES)
def test_operators_match_tvm(family, target):
    model, inputs, answers = recorded(family)
    assert_all_match(run_model(model, inputs, "--target", target).outputs, answers)


@pytest.mark.parametrize("target", HOST_TARGETS)
@pytest.mark.parametrize("name", ["network", "quantized_network"])
def test_whole_networks_with_embedded_weights_match_tvm(name, target):
    model, inputs, answers = recorded(name)
    assert_all_match(run_model(model, inputs, "--target", target).outputs, answers)


def test_a_kernel_takes_in_batch_norm_and_activation():
    layers = report_of("inspect", RECORDED / "network.relay", "--target", "x86-avx2")["layers"]
    tuned = [layer["ops"] for layer in layers if layer["tuned"]]
    assert ["nn.conv2d", "nn.batch_norm", "add", "nn.relu"] in tuned
    assert all(layer["tuned"] for layer in layers if "nn.batch_norm" in layer["ops"])


def test_a_quantised_network_has_tuned_kernels_and_reports_its_scales():
    report = report_of("inspect", RECORDED / "quantized_network.relay", "--target", "x86-avx2")
    requantizing = [layer for layer in report["layers"] if "qnn.requantize" in layer["ops"]]
    assert [layer["tuned"] for layer in requantizing] == [True] * 4
    for port, zero_point in ((report["inputs"][0], -1), (report["outputs"][0], 7)):
        assert (port["scale"], port["zero_point"]) == (pytest.approx(0.05), zero_point)


def rounded_once(sums, scales, zero):
    """TVM's requantisation, in Python's unbounded integers."""
    fractions, exponents = np.frexp(scales.astype(np.float64))
    multipliers = np.floor(fractions * 2**31 + 0.5).astype(np.int64).astype(object)
    shifts = (31 - exponents).astype(object)
    return ((sums.astype(object) * multipliers + (1 << shifts - 1)) >> shifts) + zero


@pytest.mark.parametrize("target", HOST_TARGETS)
def test_kernels_round_once_with_ties_upward(tmp_path, target):
    """Powers of two give exact ties, for which no float form can be proved; the rest have one."""
    x = np.arange(-128, 128, dtype=np.int8).reshape(256, 1)
    scales = np.float32([*2.0 ** -(np.arange(64) % 8 + 2), *seeded(64) * 0.002 + 0.003])
    weights, bias = seeded((128, 1), np.int8), seeded(128, np.int8).astype(np.int32)
    body = """%0 = qnn.dense(%x, meta[relay.Constant][0], 0, 0, 1f, 1f, out_dtype="int32");
              %1 = nn.bias_add(%0, meta[relay.Constant][1]);
              %2 = qnn.requantize(%1, meta[relay.Constant][2], 0, 1f, 130, out_dtype="int32");
              cast(clip(%2, a_min=3f, a_max=250f), dtype="uint8")"""
    model = write_dump(tmp_path, f"def @main({declare(x=x)}) {{ {body} }}", weights, bias, scales)
    result = run_model(model, [x], "--target", target)
    answer = rounded_once(x.astype(np.int64) @ weights.T + bias, scales, 130)
    assert_matches(result.outputs[0], np.clip(answer, 3, 250).astype(np.uint8))
    assert len(result.report["layers"]) == 1


def test_a_clip_outside_a_requantised_range_still_holds(tmp_path):
    x = np.int32([-900, 0, 900])
    body = """%0 = clip(qnn.requantize(%x, 0.5f, 0, 1f, 0, out_dtype="int32"), a_min=-9, a_max=9);
              (clip(%0, a_min=200, a_max=300), cast(clip(%0, a_min=-2, a_max=5), dtype="uint8"))"""
    answers = [np.int32([200] * 3), np.uint8([254, 0, 5])]
    assert_all_match(run_text(tmp_path, body, x=x), answers)


def test_operators_that_tvm_cannot_print_or_run_match_numpy(tmp_path):
    x, i = seeded((2, 3)), np.int32([0, 3, 4, 2**31 - 1, 46340**2 - 1])
    body = """(cumsum(%x, axis=1), cumsum(%i, exclusive=True, dtype="int64"), cumprod(%x), sqrt(%i),
               nn.pad(%x, pad_value=2f, pad_width=[[0, 1], [1, 0]]), nn.dropout(%x).1)"""
    answers = [
        x.cumsum(1),
        i.cumsum() - i,
        x.cumprod(),
        np.int32([0, 1, 2, 46340, 46339]),
        np.pad(x, ((0, 1), (1, 0)), constant_values=2),
        np.ones_like(x),
    ]
    assert_all_match(run_text(tmp_path, body, x=x, i=i), answers)


def test_attributes_have_the_text_forms_defaults(tmp_path):
    """TVM's Python functions have other defaults for the last two."""
    x, square = seeded((1, 3, 3, 3)) * 30, seeded((2, 3, 3))
    body = """(nn.bias_add(%x, arange(0f, 3f, 1f)), nn.softmax(%square), nn.lrn(%x),
               nn.leaky_relu(%square))"""
    answers = [
        x + np.float32([0, 1, 2]).reshape(3, 1, 1),
        np.exp(square) / np.exp(square).sum(-1, keepdims=True),
        x / (2 + 1e-4 / 5 * (x * x).sum(1, keepdims=True)) ** 0.75,
        np.where(square < 0, square / 4, square),
    ]
    assert_all_match(run_text(tmp_path, body, x=x, square=square), answers)


NEW_HEADER = '#[version = "0.0.5"]'


def printed_by(version):
    return f'#[metadata]\n{{"attrs": {{"tvm_version": "{version}"}}}}'


@pytest.mark.parametrize(
    ("header", "ending", "rows", "transposes"),
    [
        ("v0.0.4", "", 3, True),
        (NEW_HEADER, "", 4, True),
        (NEW_HEADER, printed_by("0.7.0"), 3, True),
        (NEW_HEADER, printed_by("0.8.0"), 3, False),
        (NEW_HEADER, "/* span=matmul:0:0 */", 3, False),
        (NEW_HEADER, printed_by("0.8.dev0"), 3, None),
        (NEW_HEADER, "", 3, None),
    ],
    ids=range(7),
)
def test_batch_matmul_means_what_its_tvm_meant(tmp_path, header, ending, rows, transposes):
    a, b = seeded((2, 2, 3)), seeded((2, rows, 3))
    text = f"{header}\nfn ({declare(a=a, b=b)}) {{ nn.batch_matmul(%a, %b) }}\n{ending}"
    model = write_dump(tmp_path, text)
    if transposes is None:
        assert "add transpose_b=True" in refusal(model)
    else:
        want = a @ (b.swapaxes(1, 2) if transposes else b)
        assert_all_match(run_model(model, [a, b], "--target", "c").outputs, [want])


@pytest.mark.parametrize(
    ("header", "calls"),
    [
        (
            "v0.0.4",
            {
                "": ("linear", "align_corners"),
                ", align_corners=False": ("linear", "asymmetric"),
                ', method="nearest_neighbor"': ("nearest", "align_corners"),
            },
        ),
        (
            NEW_HEADER,
            {
                "": ("linear", "half_pixel"),
                ', method="nearest_neighbor"': ("nearest", "asymmetric"),
                ', coordinate_transformation_mode="align_corners"': ("linear", "align_corners"),
            },
        ),
    ],
    ids=["0.6", "0.7"],
)
def test_resize_by_its_old_name(tmp_path, header, calls):
    """Each call is paired with the ONNX Resize that has the formula in that TVM's topi.image."""
    x, answers = seeded((1, 2, 4, 5)), []
    for mode, grid in calls.values():
        rounding = "round_prefer_ceil" if grid == "align_corners" else "floor"
        attributes = f'coordinate_transformation_mode="{grid}", nearest_mode="{rounding}"'
        node = f'y = Resize<mode="{mode}", {attributes}>(x, , , size)'
        model = single(node, {"x": x}, size=np.int64([1, 2, 6, 8]))
        answers += oracle(saved(model, tmp_path), [x])
    body = ", ".join(f"image.resize(%x, size=[6, 8]{more})" for more in calls)
    model = write_dump(tmp_path, f"{header}\nfn ({declare(x=x)}) {{ ({body}) }}")
    assert_all_match(run_model(model, [x], "--target", "c").outputs, answers)


def test_params_gives_the_weights():
    model, inputs, answers = recorded("parameters")
    result = run_model(model, {"input:0": inputs[0]}, "--params", model.with_suffix(".params"))
    assert_all_match(result.outputs, answers)
    assert [port["name"] for port in result.report["inputs"]] == ["input:0"]


def test_const_overrides_params(tmp_path):
    model, inputs, answers = recorded("parameters")
    np.save(tmp_path / "zero.npy", np.float32(0))
    options = (
        "--params",
        model.with_suffix(".params"),
        "--const",
        f"v_param_1={tmp_path}/zero.npy",
    )
    assert_all_match(run_model(model, inputs, *options).outputs, [answers[0] * 0])
