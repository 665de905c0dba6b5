"""Float products in bfloat16 terms: on AMX at every precision, and with AVX512-BF16."""

import ml_dtypes
import numpy as np
import pytest

from harness import assert_all_match, ingot, refusal, report_of, run_model
from layer_graph import LayerGraph
from onnx_models import floats, oracle, parse, saved, single
from stand_ins import AMX, AVX512_BF16, use_stand_in
from tiny_models import FLOAT_MODEL

# The options, the kernel, and the root mean square of the error over that of the results.
WAYS = {
    "amx": (AMX, "amx_f32", 3e-7),
    "amx tf32": ((*AMX, "--precision", "tf32"), "amx_f32", 1e-5),
    "amx bf16": ((*AMX, "--precision", "bf16"), "amx_bf16", 3e-3),
    "avx512 bf16": (AVX512_BF16, "convolution_bf16", 3e-3),
}
SLOW = pytest.mark.slow


def ways(*quick):
    return pytest.mark.parametrize(
        "way", [pytest.param(name, marks=() if name in quick else SLOW) for name in WAYS]
    )


def rounded(x):
    return x.astype(ml_dtypes.bfloat16).astype(np.float32)


def held(x, way):
    """Values whose products lose nothing that way, so that float32's tolerance applies."""
    return x if way == "amx" else rounded(x)


def product_kernels(report):
    return [layer["kernel"] for layer in report["layers"] if layer["macs"]]


class HeldGraph(LayerGraph):
    def __init__(self, seed, way):
        super().__init__(seed)
        self.way = way

    def normal(self, *shape, scale=1.0):
        return held(super().normal(*shape, scale=scale), self.way)


def check_graph(g, folder, *options):
    """Gives the result, and how many products took the way's kernel."""
    path, inputs, answers = g.save(folder)
    result = run_model(path, inputs, *WAYS[g.way][0], *options)
    assert_all_match(result.outputs, answers)
    return result, product_kernels(result.report).count(WAYS[g.way][1])


@ways("amx", "avx512 bf16")
def test_ragged_layers_and_their_epilogues(way, tmp_path, monkeypatch):
    use_stand_in(monkeypatch, WAYS[way][0])
    g = HeldGraph(0, way)
    x = g.add("Add", g.dense(g.input(205, 95), 123), g.normal(123))
    g.output(g.add("Tanh", g.add("Relu", g.add("Add", x, g.input(205, 123)))))
    x = g.input(2, 20, 27, 29)
    x = g.convolve(x, 90, (3, 3), strides=[2, 2], pads=[1, 2, 1, 0])
    g.output(g.add("Mul", x, g.add("Sigmoid", x)))
    assert check_graph(g, tmp_path)[1] == 2


def random_convolution(g):
    rank = g.pick(1, 2, 2)
    taps = [g.pick(1, 2, 3, 5) for _ in range(rank)]
    x = g.input(
        g.pick(1, 2), g.pick(3, 17, 32, 64, 70), *[g.between(19, 36) ** (3 - rank) for _ in taps]
    )
    x = g.convolve(
        x,
        g.pick(48, 64, 90, 97, 128),
        taps,
        strides=[g.pick(1, 1, 2, 3) for _ in taps],
        dilations=[g.pick(1, 1, 2) for _ in taps],
        pads=[g.between(0, size - 1) * g.between(0, 1) for size in taps * 2],
    )
    if g.between(0, 1):
        x = g.add("Add", g.add("Mul", x, 2.0), g.input(*x.shape))
    return g.add(g.pick("Relu", "Tanh", "Identity"), x)


def random_layers(seed, way):
    g = HeldGraph(seed, way)
    g.output(*[random_convolution(g) for _ in range(4)])
    g.output(
        g.dense(g.input(g.pick(1, 3, 96, 130, 700), g.between(250, 2100)), g.between(100, 300))
    )
    x = g.input(1, 64, 12, 16)
    joined = g.add(
        "Concat", g.convolve(x, 93, (1, 1)), g.convolve(x, 64, (2, 2), pads=[1, 1, 0, 0]), axis=1
    )
    g.output(g.add("MaxPool", joined, kernel_shape=[2, 2]))
    g.output(g.add("ConvTranspose", x, g.normal(64, 64, 3, 3, scale=0.05), strides=[2, 2]))
    return g


@SLOW
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("seed", "compiler"), [(1, "gcc"), (2, "clang"), (3, "gcc")])
def test_random_layers_on_any_threads(way, seed, compiler, tmp_path, monkeypatch):
    use_stand_in(monkeypatch, WAYS[way][0], compiler)
    alone, count = check_graph(random_layers(seed, way), tmp_path)
    assert count >= 3
    if compiler == "gcc":
        shared, _ = check_graph(random_layers(seed, way), tmp_path, "--threads", 3)
        assert [y.tobytes() for y in shared.outputs] == [y.tobytes() for y in alone.outputs]


def multiply(x, w, way, folder):
    path = saved(single("y = MatMul(x, w)", {"x": x}, w=w), folder)
    result = run_model(path, [x], *WAYS[way][0])
    assert product_kernels(result.report) == [WAYS[way][1]]
    return result.outputs[0]


def relative_error(got, want):
    return np.linalg.norm(got - want) / np.linalg.norm(want)


@ways("amx", "amx bf16", "avx512 bf16")
def test_accuracy_and_both_ends_of_the_range(way, tmp_path, monkeypatch):
    """Each run has the same weights, and so the same build."""
    use_stand_in(monkeypatch, WAYS[way][0])
    x, w = floats(128, 127), floats(127, 96)
    w[:, :32] = np.eye(127, 32)
    w[40] = 2.0**39
    x[:, 40] = 0
    assert relative_error(multiply(x, w, way, tmp_path), x.astype(float) @ w) < WAYS[way][2]

    largest = np.finfo(np.float32).max
    x[:64] = 0
    odd_nans = np.uint32([0x7F800001, 0x7FFFFFFF, 0xFFFFFFFF]).view(np.float32)
    for row, value in enumerate([np.inf, -np.inf, largest, -largest, 1e-45, 3e-39, 1.234e-36]):
        x[3 * row, row] = value
    x[[30, 31, 32], [0, 50, 126]] = odd_nans
    x[40, 40], x[41, 40] = 1e-40, 1e30
    x[42, :2] = np.inf, -np.inf
    x[100, 5] = 1e-42  # which no sum but one can see
    got = multiply(x, w, way, tmp_path)
    with np.errstate(all="ignore"):
        want = (x[:, :, None] * (rounded(w) if "bf16" in way else w)).sum(axis=1)
    np.testing.assert_allclose(got[:64], want[:64], rtol=1e-6, atol=0)
    assert got[100, 5] == x[100, 5]
    assert relative_error(got[64:], x[64:].astype(float) @ w) < WAYS[way][2]


@SLOW
def test_three_terms_hold_every_bit_and_do_not_drift(tmp_path, monkeypatch):
    use_stand_in(monkeypatch)
    x = floats(128, 128) * np.float32(2) ** np.arange(-16, 16, 0.25).astype(np.float32)
    np.testing.assert_array_equal(multiply(x, np.eye(128, dtype="f4"), "amx", tmp_path), x)
    np.testing.assert_array_equal(multiply(np.eye(128, dtype="f4"), x / 2, "amx", tmp_path), x / 2)
    x, w = np.abs(floats(128, 8192)), np.abs(floats(8192, 96))
    np.testing.assert_allclose(multiply(x, w, "amx", tmp_path), x.astype(float) @ w, rtol=8e-6)


@SLOW
@pytest.mark.parametrize("way", WAYS)
def test_a_bad_pixel_reaches_only_its_own_windows(way, tmp_path, monkeypatch):
    use_stand_in(monkeypatch, WAYS[way][0])
    x, w = rounded(floats(1, 20, 30, 30)), rounded(floats(96, 20, 3, 3) / 16)
    x[0, 0, 4, 9], x[0, 19, 0, 0], x[0, 3, 29, 17] = np.nan, np.inf, -np.inf
    path = saved(single("y = Conv<strides=[2,2], pads=[1,1,1,1]>(x, w)", {"x": x}, w=w), tmp_path)
    result = run_model(path, [x], *WAYS[way][0])
    assert product_kernels(result.report) == [WAYS[way][1]]
    assert_all_match(result.outputs, oracle(path, [x]))


@SLOW
@pytest.mark.parametrize("way", WAYS)
def test_a_budget_takes_fewer_windows_at_a_time(way, tmp_path, monkeypatch):
    use_stand_in(monkeypatch, WAYS[way][0])
    g = HeldGraph(0, way)
    g.output(g.add("Tanh", g.dense(g.input(300, 1024), 160)))
    free, _ = check_graph(g, tmp_path)
    ram = 300 * (1024 + 160) * 4 + (420_000 if way == "amx" else 300_000)
    assert free.report["arena_bytes"] > ram
    tight, count = check_graph(g, tmp_path, "--ram", ram)
    assert count == 1
    assert tight.outputs[0].tobytes() == free.outputs[0].tobytes()


def kernel_for(folder, x, w, *options, nodes="y = MatMul(x, w)", **more):
    path = saved(single(nodes, {"x": x}, w=w, **more), folder)
    (kernel,) = product_kernels(report_of("inspect", path, *options))
    return kernel


@pytest.mark.parametrize("way", WAYS)
def test_extreme_weights_keep_float32(way, tmp_path):
    options, kernel, _ = WAYS[way]
    x, w = floats(128, 128), floats(128, 96)
    for value in (np.inf, np.nan, 3e38, 1e-39):
        w[5, 7] = value
        is_negligible = value < 1 and "--precision" in options
        assert kernel_for(tmp_path, x, w, *options) == (
            kernel if is_negligible else "convolution_f32"
        )
    assert (
        kernel_for(tmp_path, x, floats(128, 96) * np.float32(1e-38), *options) == "convolution_f32"
    )
    scaled = {"nodes": "p = MatMul(x, w)  y = Mul(p, s)", "s": np.float32(2**30)}
    assert kernel_for(tmp_path, x, floats(128, 96) * 2**30, *options, **scaled) == "convolution_f32"


def test_tiles_take_only_what_they_are_quicker_at(tmp_path):
    w = floats(384, 384)
    assert kernel_for(tmp_path, floats(128, 384), w, *AMX) == "amx_f32"
    assert kernel_for(tmp_path, floats(32, 384), w, *AMX) == "convolution_f32"
    assert kernel_for(tmp_path, floats(32, 384), w, *WAYS["amx bf16"][0]) == "amx_bf16"
    assert kernel_for(tmp_path, floats(128, 384), floats(384, 10), *AMX) == "convolution_f32"
    layer = floats(1, 128, 28, 28), floats(128, 128, 3, 3)
    assert kernel_for(tmp_path, *layer, *AMX, nodes="y = Conv(x, w)") == "winograd_f32"
    assert kernel_for(tmp_path, *layer, *AMX, "--no-winograd", nodes="y = Conv(x, w)") == "amx_f32"


@pytest.mark.parametrize(
    ("way", "dtype"),
    [("avx512 bf16", np.float16), pytest.param("amx bf16", ml_dtypes.bfloat16, marks=SLOW)],
)
def test_16_bit_weights_take_the_kernel_unless_they_are_a_table(way, dtype, tmp_path, monkeypatch):
    use_stand_in(monkeypatch, WAYS[way][0])
    x, w, table = (rounded(v) for v in (floats(20, 128), floats(128, 96) / 8, floats(200, 128) / 8))
    model = parse(
        """halves (float[20,128] x, int64[2] ids) => (float[20,96] y, float[2,200] z) {
            wide = Cast<to=1>(w)  y = MatMul(x, wide)
            rows = Cast<to=1>(table)  found = Gather(rows, ids)
            matrix = Transpose(rows)  z = MatMul(found, matrix)
        }""",
        w=w.astype(dtype),
        table=table.astype(dtype),
    )
    result = run_model(saved(model, tmp_path), [x, np.array([3, 5])], *WAYS[way][0])
    assert_all_match(result.outputs, [x @ w, table[[3, 5]] @ table.T])
    assert sorted(product_kernels(result.report)) == sorted([WAYS[way][1], "block_product_f32"])
    assert result.report["weight_bytes"] < 0.55 * (w.nbytes + table.nbytes)


def check_sizes(model, runs, way, folder, *options):
    path = saved(model, folder)
    results = [run_model(path, inputs, *WAYS[way][0], *options) for inputs in runs]
    for inputs, result in zip(runs, results, strict=True):
        assert_all_match(result.outputs, oracle(path, inputs))
        assert product_kernels(result.report) == [WAYS[way][1]]
    return results


@ways("amx")
def test_rows_that_vary_on_threads_with_a_tied_table(way, tmp_path, monkeypatch):
    use_stand_in(monkeypatch, WAYS[way][0])
    model = parse(
        """tied (int64[N] ids) => (float[N,701] y) {
            x = Gather(table, ids)  matrix = Transpose(table)  y = MatMul(x, matrix)
        }""",
        table=held(floats(701, 200) / 16, way),
    )
    runs = [[np.arange(count) * 2] for count in (1, 0, 2, 7, 33, 150)]
    results = check_sizes(model, runs, way, tmp_path, "--dim", "N=0..300", "--threads", 3)
    assert results[0].report["weight_bytes"] < (1.7 if "bf16" in way else 1.1) * 701 * 200 * 4


@SLOW
@pytest.mark.parametrize("way", WAYS)
def test_images_that_vary(way, tmp_path, monkeypatch):
    use_stand_in(monkeypatch, WAYS[way][0])
    model = parse(
        """image (float[B,24,H,W] x) => (float[B,96,h,w] y) {
            c = Conv<strides=[2,1], pads=[1,1,1,1]>(x, filters)  y = Relu(c)
        }""",
        filters=held(floats(96, 24, 3, 3) / 16, way),
    )
    sizes = [(1, 1, 1), (2, 5, 3), (1, 40, 31), (1, 3, 1500), (2, 64, 2)]
    runs = [[held(floats(b, 24, h, w), way)] for b, h, w in sizes]
    dims = ("--dim", "B=1..2", "--dim", "H=1..64", "--dim", "W=1..1500")
    alone = check_sizes(model, runs, way, tmp_path, *dims)
    shared = check_sizes(model, runs, way, tmp_path, *dims, "--threads", 3)
    assert [r.outputs[0].tobytes() for r in shared] == [r.outputs[0].tobytes() for r in alone]


@pytest.mark.parametrize("target", ["c", "x86-avx2", "arm-neon", "cortex-m4", "script"])
def test_precision_changes_nothing_where_it_gains_nothing(target, tmp_path):
    def files(*options):
        folder = tmp_path / str(len(options) and options[1])
        ingot("compile", FLOAT_MODEL, "--target", target, "-o", folder, *options)
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    assert files("--precision", "bf16") == files("--precision", "tf32") == files()
    assert "for GPUs" in refusal(FLOAT_MODEL, "--target", target, "--precision", "f16", status=2)
