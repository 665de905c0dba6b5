"""Long float sums, against NumPy in float64. The terms share a sign and are mostly equal, which is
when a single running total drifts most."""

import numpy as np
import pytest

from cuda_tools import gpu_environment
from harness import report_of, run_model
from onnx_models import parse, saved
from toolchains import OTHER_FLOAT_TARGETS, VECTOR_TARGETS, use_toolchain

slow = pytest.mark.slow
# One running total is off by ten times these or more, in every case here.
SUM_ERROR, PRODUCT_ERROR = 3e-6, 8e-6


def terms(*shape):
    """Seven eighths of them are 0.9."""
    random = np.random.default_rng(shape)
    return np.where(random.random(shape) < 0.125, random.random(shape), 0.9).astype(np.float32)


class Sums:
    """Many sums in one model, because the C compiler takes most of the time."""

    def __init__(self):
        self.inputs, self.weights, self.nodes, self.answers = {}, {}, [], []

    def add(self, node, answer, *inputs, error=SUM_ERROR, **weights):
        """In `node`, # is a number that makes names unique. Its inputs are x# and z#."""
        tag = str(len(self.nodes))
        self.nodes.append(node.replace("#", tag))
        self.inputs |= {name + tag: x for name, x in zip("xz", inputs, strict=False)}
        self.weights |= {name + tag: np.asarray(x) for name, x in weights.items()}
        self.answers.append((answer(*(x.astype(np.float64) for x in inputs)), error))

    def check(self, folder, *options):
        inputs = ", ".join(f"float{list(x.shape)} {name}" for name, x in self.inputs.items())
        outputs = ", ".join(f"float[] y{i}" for i in range(len(self.nodes)))
        text = f"sums ({inputs}) => ({outputs}) {{ {' '.join(self.nodes)} }}"
        result = run_model(saved(parse(text, 18, **self.weights), folder), self.inputs, *options)
        for got, (want, error), node in zip(result.outputs, self.answers, self.nodes, strict=True):
            np.testing.assert_allclose(got, want, rtol=error, atol=0, err_msg=node)
        return {layer["kernel"] for layer in result.report["layers"]}


def reductions(sums, n):
    for shape, axes in (
        ((2, n), (1,)),
        ((n, 3), (0,)),
        ((n // 7, 2, 7), (0, 2)),
        ((3, 2, n // 3), (0, 2)),
        ((n // 130, 2, 130), (0, 2)),
    ):
        node = "y# = ReduceSum <keepdims = 0> (x#, axes#)"
        sums.add(node, lambda x, axes=axes: x.sum(axes), terms(*shape), axes=axes)


def pools(sums, n):
    def mean(x):
        return x.mean((2, 3), keepdims=True)

    sums.add("y# = GlobalAveragePool(x#)", mean, terms(1, 2, n // 100, 100))
    for height, width in ((n // 100, 100), (n // 3, 3)):
        node = f"y# = AveragePool <kernel_shape = [{height}, {width}]> (x#)"
        sums.add(node, mean, terms(1, 2, height, width))


def running_sums(sums, n):
    sums.add("y# = CumSum(x#, axis#)", lambda x: x.cumsum(1), terms(1, n), axis=1)
    sums.add(
        "y# = CumSum <exclusive = 1, reverse = 1> (x#, axis#)",
        lambda x: x[::-1].cumsum(0)[::-1] - x,
        terms(n, 1),
        axis=0,
    )


def rows(sums, n):
    sums.add("y# = Softmax(x#)", lambda x: np.exp(x) / np.exp(x).sum(), terms(1, n))
    # A shift keeps the results away from zero, where no relative error holds.
    sums.add(
        "y# = LayerNormalization(x#, scale#, shift#)",
        lambda x: (x - x.mean()) / np.sqrt(x.var() + 1e-5) + 8,
        terms(1, n),
        scale=np.ones(n, np.float32),
        shift=np.full(n, 8, np.float32),
    )


def products(sums, n):
    w, filters = terms(n, 3), terms(3, n // 9, 3, 3)
    sums.add("y# = MatMul(x#, w#)", lambda x: x @ w, terms(2, n), error=PRODUCT_ERROR, w=w)
    sums.add("y# = MatMul(x#, z#)", np.matmul, terms(2, n), terms(n, 2), error=PRODUCT_ERROR)
    sums.add(
        "y# = Conv(x#, w#)",
        lambda x: (x * filters).sum((1, 2, 3)).reshape(1, 3, 1, 1),
        terms(1, n // 9, 3, 3),
        error=PRODUCT_ERROR,
        w=filters,
    )


def depthwise(sums, n):
    filters = terms(8, 1, n // 16, 4)
    sums.add(
        "y# = Conv <group = 8> (x#, w#)",
        lambda x: (x[0] * filters[:, 0]).sum((1, 2)).reshape(1, 8, 1, 1),
        terms(1, 8, n // 16, 4),
        error=PRODUCT_ERROR,
        w=filters,
    )


KINDS = (reductions, pools, running_sums, rows, products, depthwise)


def sums_of(kinds, n):
    sums = Sums()
    for kind in kinds:
        kind(sums, n)
    return sums


def test_generated_loops(tmp_path):
    sums_of(KINDS, 200_003).check(tmp_path, "--target", "c")


@pytest.mark.parametrize(
    "target", [VECTOR_TARGETS[0], *(pytest.param(t, marks=slow) for t in OTHER_FLOAT_TARGETS)]
)
def test_tuned_kernels(target, tmp_path, monkeypatch):
    use_toolchain(monkeypatch, target)
    kernels = sums_of(KINDS, 400_003).check(tmp_path, "--target", target)
    assert kernels >= {"pool_f32", "softmax_f32", "normalize_f32", "matmul_f32", "convolution_f32"}


@pytest.mark.parametrize("target", ["cortex-m4", pytest.param("cortex-m55", marks=slow)])
@pytest.mark.parametrize("kinds", [KINDS[:3], KINDS[3:]], ids=["sums", "rows-and-products"])
def test_firmware(kinds, target, tmp_path):
    sums_of(kinds, 15_003).check(tmp_path, "--target", target)


@slow
def test_script(tmp_path):
    sums_of(KINDS, 15_003).check(tmp_path, "--target", "script")


@slow
def test_cuda(tmp_path, tmp_path_factory, monkeypatch):
    for name, value in gpu_environment("cuda-sm80", tmp_path_factory.getbasetemp()).items():
        monkeypatch.setenv(name, str(value))
    sums = sums_of((reductions, pools, running_sums, rows, products), 70_003)
    # The sum ends in the product's own kernel. Tensor cores hold a factor of 0.5 exactly.
    sums.add(
        "p# = MatMul(x#, w#)  q# = Add(p#, c#)  y# = ReduceSum <keepdims = 0> (q#, axes#)",
        lambda x: (x.sum(1, keepdims=True) / 2 + np.float32(0.9)).sum(0),
        np.zeros((70_003, 4), np.float32),
        w=np.full((4, 1), 0.5, np.float32),
        c=np.float32(0.9),
        axes=[0],
    )
    sums.check(tmp_path, "--target", "cuda-sm80", "--precision", "tf32")


@slow
def test_calyx_takes_a_cycle_or_so_for_each_term(tmp_path):
    """Its fixed point does not drift, and it has no use for blocks."""

    def cycles(n):
        model = parse(f"m (float[{n}] x) => (float[] y) {{ y = ReduceSum(x) }}")
        return run_model(saved(model, tmp_path), [terms(n)], "--target", "calyx").report["cycles"]

    assert cycles(5000) <= 10 * cycles(500)


def test_a_folded_sum(tmp_path):
    sums, w = Sums(), terms(200_003)
    node = "total# = ReduceSum(w#)  y# = Mul(x#, total#)"
    sums.add(node, lambda x: x * w.sum(dtype=np.float64), terms(1), w=w)
    assert sums.check(tmp_path, "--target", "c") == {"loops:map"}


@slow
@pytest.mark.parametrize("target", ["native", "c"])
def test_a_hundred_million_values(target, tmp_path):
    sums = Sums()
    for shape, times, axes in (((1, 10**4), (1, 10**4), [1]), ((5000, 2), (10**4, 1), [0])):
        node = "all# = Tile(x#, times#)  y# = ReduceMean <keepdims = 0> (all#, axes#)"
        sums.add(node, lambda x, a=axes[0]: x.mean(a), terms(*shape), times=times, axes=axes)
    sums.check(tmp_path, "--target", target)


def test_a_running_sum_keeps_an_infinity_and_never_falls(tmp_path):
    x = terms(50_000) * (np.arange(50_000) % 3 == 0)
    x[40_000] = np.inf
    model = parse("m (float[50000] x) => (float[] y) { y = CumSum(x, axis) }", axis=0)
    (y,) = run_model(saved(model, tmp_path), [x]).outputs
    assert (y[1:] >= y[:-1]).all()
    np.testing.assert_allclose(y, x.cumsum(dtype=np.float64), rtol=SUM_ERROR)


def test_calibration_sees_the_right_mean(tmp_path):
    x = np.full((1, 1 << 21), 0.9, np.float32)
    text = f"m (float{list(x.shape)} x) => (float[] y) {{ y = ReduceMean <axes = [1]> (x) }}"
    np.save(tmp_path / "samples.npy", x)
    options = ["--quantize", tmp_path / "samples.npy", "--io", "int8"]
    (output,) = report_of("inspect", saved(parse(text), tmp_path), *options)["outputs"]
    assert output["scale"] == pytest.approx(0.9 / 255, rel=1e-4)
