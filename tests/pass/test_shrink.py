"""--compress, --calibrate and --activations. A product with the identity matrix shows the weights
that the generated code has, and NumPy judges those."""

import ml_dtypes
import numpy as np
import pytest

import ingot as package
from harness import DIGITS, assert_matches, ingot, refusal, report_of, run_model
from onnx_models import floats, oracle, parse, saved
from relay_models import params_bytes
from tflite_builder import FLOAT, Graph, Model, schema
from varying import Build

FLOAT_DIGITS = DIGITS / "float" / "model.onnx"
HALVES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16}


def relative(got, want):
    return np.linalg.norm(np.float64(got) - want) / np.linalg.norm(np.float64(want))


def usual_rounding(weights, bits):
    """Of [depth, filters]: each block's largest weight sets its scale, as in Q4_0 and Q8_0."""
    result = np.empty_like(weights)
    for at in range(0, len(weights), 32):
        block = weights[at : at + 32]
        extreme = np.take_along_axis(block, np.abs(block).argmax(0)[None], 0)
        scale = extreme / (-8 if bits == 4 else 127)
        codes = np.clip(np.round(block / scale), -(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
        result[at : at + 32] = codes * scale
    return result


def products(folder, rows="n", **weights):
    """A product of `x` with each of the matrices, which have one depth."""
    depth = len(next(iter(weights.values())))
    outputs = ", ".join(f"float[{rows},{w.shape[1]}] y_{name}" for name, w in weights.items())
    nodes = " ".join(f"[{name}] y_{name} = MatMul(x, {name})" for name in weights)
    text = f"products (float[{rows},{depth}] x) => ({outputs}) {{ {nodes} }}"
    return saved(parse(text, **weights), folder)


def stored(folder, name, array):
    np.save(folder / f"{name}.npy", array)
    return folder / f"{name}.npy"


def correlated(*shape, seed):
    """Along the last axis, as a layer's inputs are."""
    depth = shape[-1]
    return floats(*shape, seed=seed) @ (
        floats(depth, depth) / np.arange(1, depth + 1, dtype="f")[:, None]
    )


def by_name(report, key="tensors"):
    return {tensor["name"]: tensor for tensor in report["compression"][key]}


@pytest.mark.parametrize("form", ["f16", "bf16", "int8", "int4"])
def test_each_form_and_its_report(form, tmp_path):
    weights = {"plain": floats(96, 37), "heavy": floats(96, 64) ** 3}
    if form != "f16":
        weights |= {"tiny": floats(96, 16) * 1e-30, "huge": floats(96, 17) * 1e30}
    identity = np.eye(96, dtype=np.float32)
    result = run_model(
        products(tmp_path, **weights), [identity], "--compress", form, "--target", "c"
    )
    for (name, want), got in zip(weights.items(), result.outputs, strict=True):
        tensor = by_name(result.report)[name]
        if form in HALVES:
            np.testing.assert_array_equal(got, want.astype(HALVES[form]).astype(np.float32))
        else:
            assert relative(got, want) < 0.99 * relative(usual_rounding(want, int(form[3])), want)
        bits = {"int8": 8.5, "int4": 4.5}.get(form, 16)
        assert (tensor["bytes_before"], tensor["bytes_after"]) == (
            want.nbytes,
            want.size * bits / 8,
        )
        assert tensor["error"] == pytest.approx(relative(got, want), rel=1e-4)
    in_panels_of_eight = sum(96 * -(-w.shape[1] // 8) * bits for w in weights.values())
    assert result.report["weight_bytes"] <= in_panels_of_eight + 256


@pytest.mark.parametrize("form", ["f16", "bf16", "int4"])
def test_what_a_form_cannot_hold_stays_float(form, tmp_path):
    odd = {"infinite": np.inf, "nan": np.nan, "largest": np.finfo(np.float32).max, "large": 7e4}
    weights = {name: floats(32, 32, seed=i) for i, name in enumerate([*odd, "faint", "zero"])}
    for name, value in odd.items():
        weights[name][3, 5] = value
    weights["faint"][:, 7] *= 1e-9
    weights["zero"][:, 7] = 0
    x = floats(2, 32) / 8
    model = products(tmp_path, **weights)
    result = run_model(model, [x], "--compress", form, "--target", "c")
    kept = {"infinite", "nan", "largest"} | ({"large", "faint"} if form == "f16" else set())
    assert set(by_name(result.report, "kept")) == kept
    for name, got, want in zip(weights, result.outputs, oracle(model, [x]), strict=True):
        if name in kept:
            assert_matches(got, want)
        elif name in ("faint", "zero"):
            np.testing.assert_allclose(got[:, 7], want[:, 7], atol=0.3 * np.abs(want[:, 7]).max())
    printed = ingot("inspect", model, "--dim", "n=1", "--compress", form).stdout
    assert "not compressed: 'infinite' and 1 more, since it holds an infinity or a NaN" in printed


def test_activations_are_rounded_only_when_asked(tmp_path):
    model, x = products(tmp_path, w=floats(64, 48)), floats(5, 64)
    with Build(model, "--dim", "n=1..64", "--compress", "int4") as build:
        assert build.kernels() == ["block_product_f32"]
        weights = build(np.eye(64, dtype=np.float32))[0]
        build.check([x], [x @ weights])
    blocks = x.reshape(5, 2, 32)
    steps = np.abs(blocks).max(axis=-1, keepdims=True) / 127
    rounded = (np.round(blocks / steps) * steps).reshape(x.shape)
    result = run_model(model, [x], "--compress", "int4", "--activations", "int8")
    assert [layer["kernel"] for layer in result.report["layers"]] == ["block_product_i8"]
    assert_matches(result.outputs[0], rounded @ weights)


def test_samples_lower_the_error_and_measure_it(tmp_path):
    weights = {"a": floats(70, 40), "b": floats(70, 24)}
    model, samples = products(tmp_path, rows=32, **weights), correlated(512, 70, seed=1)
    options = ("--compress", "int4", "--calibrate", stored(tmp_path, "x", samples))
    with Build(model, *options) as build:
        fresh = correlated(32, 70, seed=2)
        for got, w in zip(build(fresh), weights.values(), strict=True):
            usual = relative(fresh @ usual_rounding(w, 4), fresh @ w)
            assert relative(got, fresh @ w) < 0.6 * usual
        got = np.concatenate([build(batch)[0] for batch in samples[-64:].reshape(2, 32, 70)])
    want, compression = samples[-64:] @ weights["a"], build.report["compression"]
    assert compression["calibration"] | {"outputs": None} == {
        "samples": 512, "measured_runs": 2, "set_aside": True, "outputs": None
    }  # fmt: skip
    output = compression["calibration"]["outputs"][0]
    assert output["error"] == pytest.approx(relative(got, want), rel=1e-3)
    assert output["same_largest"] == np.mean(got.argmax(-1) == want.argmax(-1))
    assert by_name(build.report)["a"]["result_error"] == pytest.approx(output["error"])
    again = package.compile(model, compress="int4", calibrate=samples, name="net")
    assert again.report["checksums"] == build.report["checksums"]


def test_an_eighth_of_single_samples_measures_the_loss(tmp_path):
    weights, samples = floats(64, 32), correlated(200, 64, seed=1)
    model = package.compile(products(tmp_path, rows=1, w=weights), compress="int4",
                            calibrate=samples, target="c")  # fmt: skip
    got = np.concatenate([model(sample[None]) for sample in samples[-25:]])
    calibration = model.report["compression"]["calibration"]
    assert calibration["measured_runs"] == 25
    error = relative(got, samples[-25:] @ weights)
    assert calibration["outputs"][0]["error"] == pytest.approx(error, rel=1e-3)


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.full((3, 64), np.nan, np.float32), "sample 0 holds a NaN"),
        (np.zeros((3, 64), np.float32), "only zeros"),
        (np.zeros((0, 64), np.float32), "holds no samples"),
        (np.ones((3, 63), np.float32), "but the model takes float32[1,64]"),
    ],
)
def test_bad_samples_are_refused_by_name(samples, message, tmp_path):
    model, path = products(tmp_path, rows=1, w=floats(64, 32)), stored(tmp_path, "bad", samples)
    printed = refusal(model, "--compress", "int4", "--calibrate", path)
    assert message in printed
    assert "bad.npy" in printed


def test_the_reported_loss_counts_rounded_activations(tmp_path):
    weights, x = floats(64, 48), floats(8, 64) ** 3
    model = products(tmp_path, rows=8, w=weights)
    options = ("--compress", "int8", "--calibrate", stored(tmp_path, "x", x))
    result = run_model(model, [x], *options, "--activations", "int8")
    reported = result.report["compression"]["calibration"]["outputs"][0]["error"]
    assert reported == pytest.approx(relative(result.outputs[0], x @ weights), rel=1e-2)


def test_convolutions(tmp_path):
    text = """convolutions (float[1,16,12,12] x) => (float[1,32,6,6] y) {
        [wide] a = Conv <pads=[1,0,1,2], strides=[2,2]> (x, w, bias)
        [groups] b = Conv <pads=[1,1,1,1], group=2> (a, g)
        c = Relu(b)
        [point] y = Conv(c, p) }"""
    shapes = {"w": (40, 16, 3, 3), "g": (40, 20, 3, 3), "p": (32, 40, 1, 1), "bias": (40,)}
    model = saved(parse(text, **{name: floats(*s) for name, s in shapes.items()}), tmp_path)
    samples = np.ascontiguousarray(correlated(15, 12, 12, 16, seed=1).transpose(0, 3, 1, 2))
    want = oracle(model, [samples[-1:]])[0]
    errors = []
    for more in ((), ("--calibrate", stored(tmp_path, "x", samples))):
        result = run_model(model, [samples[-1:]], "--compress", "int4", "--target", "c", *more)
        errors.append(relative(result.outputs[0], want))
    assert errors[1] < 0.7 * errors[0] < 0.1
    assert list(by_name(result.report)) == ["wide", "point"]
    assert "groups" in by_name(result.report, "kept")["groups"]["reason"]
    reported = result.report["compression"]["calibration"]["outputs"][0]["error"]
    assert reported == pytest.approx(errors[1], rel=1e-3)


def language_model(folder):
    """It holds its tied table twice, and has a rotary table, a cache and a branch."""
    text = """language (int64[1,n] ids, int64[1,n] positions, float[1,seen,64] past)
        => (float[1,n,200] logits, float[1,all,64] present) {
        [embed] e = Gather(table, ids)
        [turn] c = Gather(cosines, positions)
        [key] k = MatMul(e, w)
        turned = Mul(k, c)
        present = Concat <axis=1> (past, turned)
        mean = ReduceMean <axes=[1]> (present)
        h = Add(e, mean)
        first = ReduceMin <keepdims=0> (positions)
        is_later = Cast <to=9> (first)
        m = If(is_later) <
            then_branch = later () => (float[1,n,64] a) { [later] a = MatMul(h, u) },
            else_branch = start () => (float[1,n,64] b) { [start] b = MatMul(h, v) }>
        [head] logits = MatMul(m, transposed) }"""
    table = floats(200, 64)
    weights = {name: floats(64, 64, seed=i) / 8 for i, name in enumerate("wuv")}
    cosines = np.cos(floats(32, 64))
    return saved(parse(text, table=table, transposed=table.T, cosines=cosines, **weights), folder)


def test_a_language_model(tmp_path):
    model = language_model(tmp_path)
    ids = np.random.default_rng(0).integers(0, 200, (15, 16))
    positions = np.broadcast_to(np.arange(16), ids.shape)
    options = ["--dim", "n=1..16", "--dim", "seen=0..32", "--state", "past=present"]
    options += ["--calibrate", stored(tmp_path, "ids", ids), "--compress", "int4"]
    with Build(model, *options, "--calibrate", stored(tmp_path, "at", positions)) as build:
        past, errors = np.zeros((1, 0, 64), np.float32), []
        for inputs in ([ids[-1:], positions[:1]], [ids[:1, :1], np.int64([[16]])]):
            want, past = oracle(model, [*inputs, past])
            errors.append(relative(build(*inputs)[0], want))
    assert max(errors) < 0.12
    compression = build.report["compression"]
    assert compression["calibration"]["outputs"][0]["error"] == pytest.approx(errors[0], rel=1e-3)
    forms = {name: tensor["form"] for name, tensor in by_name(build.report).items()}
    assert forms == {"embed": "int8", "key": "int4", "later": "int4", "start": "int4"}
    assert "rotary" in by_name(build.report, "kept")["turn"]["reason"]
    assert build.report["weight_bytes"] < 1.1 * (compression["bytes_after"] + 32 * 64 * 4)


def test_float16_files_are_compressed_further(tmp_path):
    text = """halves (int64[5] ids) => (float16[5,32] y) {
        rows = Gather(table, ids)
        y = MatMul(rows, w) }"""
    table, w, ids = np.float16(floats(50, 64)), np.float16(floats(64, 32)), np.arange(-2, 3)
    model = saved(parse(text, table=table, w=w), tmp_path)
    options = ("--target", "c", "--calibrate", stored(tmp_path, "ids", ids[None]))
    result = run_model(model, [ids], "--compress", "int8", *options)
    assert relative(result.outputs[0], np.float64(table[ids]) @ w) < 0.01
    assert result.report["weight_bytes"] < 0.6 * (table.nbytes + w.nbytes)
    same = report_of("inspect", model, "--compress", "bf16")["compression"]
    assert [tensor["reason"] for tensor in same["kept"]] == ["it has 16 bits already"] * 2


def test_entries_share_their_weights(tmp_path):
    model, weights = Model(), floats(48, 64)
    model.table.signatureDefs = []
    for rows in (1, 3):
        g = model.main if rows == 1 else Graph(model)
        operands = [g.input(FLOAT, (rows, 64)), g.constant(weights, FLOAT), None]
        g.apply("FULLY_CONNECTED", operands, FLOAT, (rows, 48))
        signature = schema.SignatureDefT()
        signature.signatureKey, signature.subgraphIndex = f"rows{rows}", g.index
        model.table.signatureDefs.append(signature)
    samples = correlated(64, 64, seed=1)
    both = package.compile(model.save(tmp_path), compress="int4", calibrate=samples)
    assert len(both.report["compression"]["tensors"]) == 1
    assert both.report["weight_bytes"] < weights.nbytes / 6
    three = both.entries["rows3"](samples[:3])
    assert_matches(three[:1], both.entries["rows1"](samples[:1]))
    assert relative(three, samples[:3] @ weights.T) < 0.08


def test_relay_on_a_microcontroller(tmp_path):
    """Its kernel is slow with short blocks."""
    weights, x = floats(32, 256), floats(1, 256)
    types = "%x: Tensor[(1, 256), float32], %w: Tensor[(32, 256), float32]"
    text = f'#[version = "0.0.5"]\ndef @main({types}) {{ nn.dense(%x, %w, units=None) }}\n'
    (tmp_path / "model.relay").write_text(text)
    (tmp_path / "model.params").write_bytes(params_bytes({"w": weights}))
    options = ("--params", tmp_path / "model.params", "--target", "cortex-m4")
    result = run_model(tmp_path / "model.relay", [x], *options, "--compress", "int4")
    assert [tensor["block"] for tensor in result.report["compression"]["tensors"]] == [128]
    assert all(layer["tuned"] for layer in result.report["layers"])
    assert relative(result.outputs[0], x @ weights.T) < 0.15


def test_keep_float(tmp_path):
    options = (products(tmp_path, rows=1, a=floats(64, 32), b=floats(64, 48)), "--compress", "int8")
    report = report_of("inspect", *options, "--keep-float", "b")
    assert (list(by_name(report)), list(by_name(report, "kept"))) == (["a"], ["b"])
    assert "'c'" in refusal(*options, "--keep-float", "c", status=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--compress", "int3"), "int4"),
        (("--compress", "int8", "--quantize", DIGITS / "calibration.npy"), "--quantize"),
        (("--compress", "f16", "--train", "last"), "--checkpoint"),
        (("--compress", "f16", "--ranges", "robust"), "--ranges"),
        (("--compress", "int4", "--target", "calyx"), "for a processor alone"),
        (("--compress", "f16", "--target", "cuda-sm80"), "for a processor alone"),
        (("--activations", "int8", "--target", "rtl"), "for a processor alone"),
        (("--calibrate", DIGITS / "calibration.npy"), "add --compress"),
        (("--compress", "int4", "--calibrate", f"z={DIGITS / 'test_x.npy'}"), "names no input"),
    ],
)
def test_refusals(options, message):
    assert message in refusal(FLOAT_DIGITS, *options, status=2)
