"""A slice of the random graphs. random_graphs/README.md describes them, and the long run."""

import pytest

from harness import ingot, sample
from random_graphs import compare_sizes
from random_graphs.bad_indices import missed, spoiled
from random_graphs.compare import SANITIZE, Setting, failures, save_shrunk
from random_graphs.onnx_graph import OnnxGraph, onnx_case, rare_case
from random_graphs.tflite_graph import TfliteGraph, tflite_case
from random_graphs.varying_graph import varying_case

FORMATS = pytest.mark.parametrize("generate", [onnx_case, tflite_case], ids=["onnx", "tflite"])

# Each with the number of graphs that it runs, as one model.
QUICK = [
    (Setting("c", "default", "clang -O0"), 60),
    (Setting("c", "no-reuse", f"clang -O0 {SANITIZE}"), 15),
    (Setting("c", "tight", "gcc -O1"), 3),
    (Setting("native", "threads", "gcc -O2"), 6),
    (Setting("cortex-m0", "default", "gcc -Og"), 8),
    (Setting("cortex-m4", "tight", "gcc -O2"), 4),
    (Setting("cortex-m55", "default", "gcc -Og"), 8),
    (Setting("script"), 3),
]
SLOW = [
    *(
        (Setting(target, "default", f"{compiler} -O{level}"), count)
        for target, count in (("c", 6), ("native", 2))
        for compiler in ("gcc", "clang")
        for level in range(4)
    ),
    (Setting("c", "threads", "gcc -O0"), 100),
    (Setting("native", "no-reuse", f"gcc -O1 {SANITIZE}"), 4),
    (Setting("native", "tight", "gcc -Og"), 4),
    (Setting("arm-neon", "default", "gcc -Og"), 6),
    (Setting("cortex-m7", "no-reuse", "gcc -Os"), 10),
    (Setting("cortex-m55", "tight", "gcc -O3"), 4),
    (Setting("riscv32", "default", "gcc -Og"), 10),
    (Setting("riscv32", "tight", "gcc -O2"), 4),
    (Setting("riscv32-vector", "default", "gcc -Os"), 10),
    (Setting("riscv32-vector", "tight", "gcc -O3"), 4),
    (Setting("c", "runtime", "clang -O0"), 60),
    (Setting("native", "runtime", "gcc -Og"), 6),
    (Setting("cortex-m4", "runtime", "gcc -Og"), 8),
    (Setting("cortex-m55", "runtime", "gcc -Og"), 8),
    (Setting("wasm", "default", "clang -O2"), 10),
    (Setting("wasm", "tight", "clang -O2"), 3),
    (Setting("x86-64", "default", "gcc -O1 -DINGOT_NO_AVX2"), 10),
    (Setting("x86-64", "threads", "gcc -O1 -DINGOT_NO_AVX512 -DINGOT_NO_AVX_VNNI"), 6),
    (Setting("x86-64", "tight", "clang -O1"), 3),
    (Setting("arm64", "default", "gcc -Og"), 4),
]


def slices(table, first_seed, marks=()):
    for index, (setting, count) in sample(enumerate(table), 4):
        first = first_seed + 100 * index
        name = f"{setting.target}-{setting.plan}-{setting.compiler.split(' -f')[0]}"
        yield pytest.param(setting, range(first, first + count), id=name, marks=marks)


@FORMATS
@pytest.mark.parametrize(
    ("setting", "seeds"), [*slices(QUICK, 0), *slices(SLOW, 1000, pytest.mark.slow)]
)
def test_graphs(generate, setting, seeds, tmp_path):
    failed = failures({str(seed): generate(seed) for seed in seeds}, setting)
    assert not [save_shrunk(case, setting, tmp_path / name) for name, case in failed.items()]


@pytest.mark.parametrize(
    ("setting", "seeds"),
    [
        (Setting("c", "default", "clang -O0"), range(100)),
        pytest.param(
            Setting("native", "default", "gcc -Og"), range(100, 150), marks=pytest.mark.slow
        ),
    ],
)
def test_rare_operators(setting, seeds, tmp_path):
    test_graphs(rare_case, setting, seeds, tmp_path)


@pytest.mark.parametrize(
    ("generate", "graph"),
    [(onnx_case, OnnxGraph), (tflite_case, TfliteGraph)],
    ids=["onnx", "tflite"],
)
def test_a_bad_index_stops_a_graph(generate, graph):
    cases = filter(None, (spoiled(generate(seed), seed, graph) for seed in range(1000)))
    settings = [Setting("c", plan, "clang -O0") for plan in ("default", "threads", "tight")]
    settings += [Setting("native", "no-reuse", "gcc -Og"), Setting("cortex-m4", "tight", "gcc -Og")]
    for setting in settings:
        assert missed(next(cases), setting) is None


def test_a_planted_fault_is_found_and_shrunk(tmp_path):
    faulty = Setting("c", compiler="clang -O0 -Dtanhf=sinf")
    failed = failures({str(seed): onnx_case(seed) for seed in range(25, 35)}, faulty)
    largest = max(failed.values(), key=lambda case: len(case.steps))
    assert len(largest.steps) > 5
    assert ": Tanh\n" in save_shrunk(largest, faulty, tmp_path)
    ingot("verify", tmp_path, "--target", "c", env=faulty.environment(), status=1)
    ingot("verify", tmp_path, "--target", "c")


@pytest.mark.parametrize(
    ("setting", "seeds"),
    [
        (Setting("c", "default", f"clang -O0 {SANITIZE}"), range(40)),
        (Setting("native", "threads", "gcc -Og"), range(100, 115)),
        pytest.param(
            Setting("native", "default", f"gcc -O1 {SANITIZE}"),
            range(200, 225),
            marks=pytest.mark.slow,
        ),
        pytest.param(
            Setting("native", "no-reuse", "clang -O2"), range(300, 325), marks=pytest.mark.slow
        ),
        pytest.param(Setting("wasm"), range(400, 415), marks=pytest.mark.slow),
    ],
    ids=["c", "threads", "sanitized", "clang", "wasm"],
)
def test_graphs_whose_sizes_vary(setting, seeds, tmp_path):
    cases = {str(seed): varying_case(seed) for seed in seeds}
    failed = failures(cases, setting, compare_sizes.differences)
    assert not [
        compare_sizes.save_shrunk(case, setting, tmp_path / name) for name, case in failed.items()
    ]
