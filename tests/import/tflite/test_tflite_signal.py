"""TFLite Micro's Signal operators, with seeded parameters, against its own interpreter. Each model
holds several operators side by side, and makes its runs in sequence."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from harness import refusal, report_of, shared_path
from public_cases import check_public_case
from tflite_builder import BOOL, FLOAT, INT32, Graph, Kind, Model
from tflite_micro_oracle import MicroOracle, check_runs

INT16, UINT32, UINT64 = Kind("int16"), Kind("uint32"), Kind("uint64")
RISCV = ("riscv32", "riscv32-vector")
QUICK_TARGETS = ("native",)
OTHER_TARGETS = ("c", "cortex-m0", "cortex-m4", "cortex-m55", "script", *RISCV)
RUNS = 12


class Stream:
    """A model, and for each of its inputs a function that makes one run's data."""

    def __init__(self, seed):
        self.model = Model(seed)
        self.g, self.random, self.makers = self.model.main, self.model.random, []

    def input(self, kind, shape, maker=None):
        self.makers.append(maker or (lambda: self.levels(kind, shape)))
        return self.g.input(kind, shape, np.zeros(shape))

    def levels(self, kind, shape):
        """Samples of one loudness, from silent to clipped; or unsigned numbers of every length."""
        if kind == FLOAT:
            return self.g.values(shape, "float32")
        limits = np.iinfo(kind.dtype)
        data = self.random.integers(limits.min, limits.max, shape, kind.dtype, endpoint=True)
        if limits.min == 0:
            return data >> self.random.integers(0, limits.bits, shape, kind.dtype)
        form = self.g.between(0, 5)
        if form == 0:
            return np.where(data < 0, limits.min, limits.max).astype(kind.dtype)
        return data >> (0 if form == 1 else self.g.between(0, limits.bits - 1))

    def apply(self, name, inputs, results, **options):
        """`results` has a kind and a shape for each, since the interpreter infers none."""
        values = self.g.custom(f"Signal{name}", inputs, options, [kind for kind, _ in results])
        for value, (_, shape) in zip(values, results, strict=True):
            value.shape = self.g.table.tensors[value.index].shape = list(shape)
        return values

    def zeros_unless(self, valid, frames):
        """The interpreter leaves frames that are not valid unwritten."""
        zeros = self.g.constant(np.zeros(frames.shape), INT16)
        self.g.apply("SELECT_V2", [valid, frames, zeros], INT16, frames.shape)
        self.g.table.outputs.append(valid.index)

    def check(self, folder, targets):
        path = self.model.save(folder)
        oracle = MicroOracle(path)
        runs = [[make() for make in self.makers] for _ in range(RUNS)]
        check_runs(folder, runs, [oracle(run) for run in runs], targets)


def type_code(kind):
    return getattr(schema.TensorType, kind.dtype.upper())


def outer_axes(s):
    return s.g.shape(s.g.between(0, 2), 3)


def window(s):
    shape = (*outer_axes(s), s.g.between(1, 50))
    weights = s.g.constant(s.levels(INT16, shape[-1:]), INT16)
    s.apply("Window", [s.input(INT16, shape), weights], [(INT16, shape)], shift=s.g.between(0, 17))


def auto_scale(s):
    shape = (s.g.between(1, 40),)

    def samples():
        data = s.levels(INT16, shape) * np.int16(s.g.between(0, 7) > 0)
        if s.g.pick(False, False, True):
            data[s.g.between(0, shape[0] - 1)] = -32768
        return data

    s.apply("FftAutoScale", [s.input(INT16, shape, samples)], [(INT16, shape), (INT32, ())])


def transform_pair(s, kind, length):
    outer, options = outer_axes(s), {"T": type_code(kind), "fft_length": length}
    x = s.input(kind, (*outer, s.g.pick(length, s.g.between(1, length))))
    s.apply("Rfft", [x], [(kind, (*outer, length + 2))], **options)
    s.apply("Irfft", [s.input(kind, (*outer, length + 2))], [(kind, (*outer, length))], **options)


def transforms_of_two(s):
    transform_pair(s, INT16, 2 ** s.g.between(2, 11))


def transforms_of_mixed_factors(s):
    transform_pair(s, INT16, s.g.pick(6, 10, 12, 20, 24, 30, 36, 50, 80, 120, 160, 400, 480))


def transforms_of_other_types(s):
    transform_pair(s, s.g.pick(INT32, INT32, FLOAT), s.g.pick(4, 16, 30, 64, 120))


def energy(s):
    bins = s.g.between(2, 60)
    start = s.g.between(0, bins - 1)
    end = s.g.between(start + 1, bins)
    x = s.input(INT16, (2 * bins,))
    (y,) = s.apply("Energy", [x], [(UINT32, (bins,))], start_index=start, end_index=end)
    y = s.g.apply("CAST", [y], INT32, (bins,))
    s.g.apply("STRIDED_SLICE", [y, [start], [end], [1]], INT32, (end - start,))


def filter_bank(s):
    channels, bins = s.g.between(1, 12), s.g.between(12, 70)
    widths = s.random.integers(0, 12, channels + 1)
    firsts = s.random.integers(0, bins - widths + 1)
    least = s.g.pick(0, 0, -32768)
    weights = s.random.integers(least, 32768, (2, widths.sum() + 1))
    weights *= s.random.random(weights.shape) < 0.8
    tables = [*weights, firsts, widths.cumsum() - widths, widths]
    inputs = [s.input(UINT32, (bins,)), *(s.g.constant(table, INT16) for table in tables)]
    s.apply("FilterBank", inputs, [(UINT64, (channels,))], num_channels=channels)


def square_root(s):
    def near_roots():
        """Beside squares and the points halfway between them, and at the ends of both widths."""
        roots = [int(root) for root in s.levels(UINT32, (60,))] + [0, 1, 2**16 - 1, 2**32 - 1]
        near = [r * r + step for r in roots for step in (-1, 0, r, r + 1, 2 * r)]
        return np.array([max(number, 0) for number in near], np.uint64)

    x = s.input(UINT64, (320,), s.g.pick(near_roots, near_roots, None))
    bits = s.input(INT32, (), lambda: np.int32(s.g.pick(0, 0, s.g.between(0, 15))))
    s.apply("FilterBankSquareRoot", [x, bits], [(UINT32, (320,))])


def spectral_subtraction(s):
    shape, bits = (s.g.between(1, 30),), s.g.between(8, 20)
    even, odd, least = (s.g.between(0, 1 << bits) for _ in range(3))
    return s.apply(
        "FilterBankSpectralSubtraction",
        [s.input(UINT32, shape)],
        [(UINT32, shape)] * 2,
        num_channels=shape[0],
        smoothing=even,
        one_minus_smoothing=(1 << bits) - even,
        alternate_smoothing=odd,
        alternate_one_minus_smoothing=(1 << bits) - odd,
        min_signal_remaining=least,
        smoothing_bits=s.g.between(0, 12),
        spectral_subtraction_bits=bits,
        clamping=s.g.pick(False, True),
    )


def gain_control(s):
    table = s.g.constant(s.g.values((125,), "int16") >> s.g.between(0, 6), INT16)
    inputs = [s.input(UINT32, (200,)), s.input(UINT32, (200,)), table]
    s.apply("PCAN", inputs, [(UINT32, (200,))], snr_shift=s.g.between(0, 20))


def logarithm(s):
    options = {"input_correction_bits": s.g.between(0, 6), "output_scale": s.g.between(1, 4000)}
    options["output_scale"] = s.g.pick(options["output_scale"], 64, 65536)
    s.apply("FilterBankLog", [s.input(UINT32, (500,))], [(INT16, (500,))], **options)


def delay(s):
    shape = (*outer_axes(s), s.g.between(1, 12))
    s.apply("Delay", [s.input(INT16, shape)], [(INT16, shape)], delay_length=s.g.between(0, 30))


def framer(s):
    outer, count, size = outer_axes(s), s.g.between(1, 4), s.g.between(1, 20)
    prefill = s.g.pick(False, True)
    step = s.g.between(1, size if prefill else size + 2)
    x, results = (
        s.input(INT16, (*outer, count * step)),
        [(INT16, (*outer, count, size)), (BOOL, ())],
    )
    options = {"frame_size": size, "frame_step": step, "prefill": prefill}
    frames, valid = s.apply("Framer", [x], results, **options)
    s.zeros_unless(valid, frames)


def stacker(s):
    channels, left, right = s.g.between(1, 9), s.g.between(0, 4), s.g.between(0, 3)
    frames, valid = s.apply(
        "Stacker",
        [s.input(INT16, (channels,))],
        [(INT16, (channels * (left + right + 1),)), (BOOL, ())],
        num_channels=channels,
        stacker_left_context=left,
        stacker_right_context=right,
        stacker_step=s.g.between(1, left + right + 1),
    )
    s.zeros_unless(valid, frames)


def overlap_add(s):
    kind, outer = s.g.pick(INT16, INT16, FLOAT), outer_axes(s)
    count, size = s.g.between(1, 6), s.g.between(1, 20)
    step = s.g.between(1, size)
    x, result = s.input(kind, (*outer, count, size)), (kind, (*outer, count * step))
    s.apply("OverlapAdd", [x], [result], T=type_code(kind), frame_step=step)


# How many of each one model holds.
MAKERS = {
    window: 4,
    auto_scale: 4,
    transforms_of_two: 2,
    transforms_of_mixed_factors: 2,
    transforms_of_other_types: 2,
    energy: 4,
    filter_bank: 6,
    square_root: 3,
    spectral_subtraction: 4,
    gain_control: 3,
    logarithm: 4,
    delay: 6,
    framer: 8,
    stacker: 8,
    overlap_add: 8,
}


def check_several(maker, seed, folder, targets):
    s = Stream([seed, list(MAKERS).index(maker)])
    for _ in range(MAKERS[maker]):
        maker(s)
    s.check(folder, targets)


@pytest.mark.parametrize("maker", MAKERS)
def test_operator(maker, tmp_path):
    check_several(maker, 0, tmp_path, QUICK_TARGETS)


@pytest.mark.slow
@pytest.mark.parametrize("target", OTHER_TARGETS)
@pytest.mark.parametrize("maker", MAKERS)
def test_operator_elsewhere(maker, target, tmp_path):
    check_several(maker, 1 + OTHER_TARGETS.index(target), tmp_path, [target])


@pytest.mark.parametrize("target", ["cortex-m4", "cortex-m55"])
def test_transforms_of_every_form_in_firmware(target, tmp_path):
    s = Stream(0)
    for length in (8, 16, 24, 64, 80, 256, 512):
        transform_pair(s, INT16, length)
    s.check(tmp_path, [target])


def test_state_changes_only_on_the_side_that_is_taken(tmp_path):
    s = Stream(0)
    main, sides = s.g, [Graph(s.model), Graph(s.model)]
    for s.g, length in zip(sides, (3, 7), strict=True):
        s.apply("Delay", [s.g.input(INT16, (5,))], [(INT16, (5,))], delay_length=length)
    s.g = main
    inputs = [s.input(BOOL, (1,), lambda: main.values((1,), "bool")), s.input(INT16, (5,))]
    main.apply("IF", inputs, INT16, (5,), thenSubgraphIndex=1, elseSubgraphIndex=2)
    s.check(tmp_path, QUICK_TARGETS)


@pytest.mark.parametrize(
    ("name", "kind", "shape", "options", "message"),
    [
        ("Rfft", INT16, (14,), {"fft_length": 14}, "no prime factor above 5"),
        ("Rfft", INT16, (20,), {"fft_length": 16}, "longer than its transform of 16"),
        ("Rfft", FLOAT, (9,), {"fft_length": 9}, "should be even"),
        ("Irfft", INT16, (16,), {"fft_length": 16}, "should have size 18"),
        ("Energy", INT16, (8,), {"start_index": 0, "end_index": 5}, "should be from 0 to 4"),
        ("Delay", FLOAT, (8,), {"delay_length": 1}, "rows of int16"),
        ("Delay", INT16, (8,), {}, "'delay_length' is missing"),
        ("Framer", INT16, (8,), {"frame_size": 4, "frame_step": 3, "prefill": True}, "no multiple"),
        ("OverlapAdd", INT16, (2, 4), {"frame_step": 5}, "should be from 1 to 4"),
    ],
)
def test_refusal(name, kind, shape, options, message, tmp_path):
    s = Stream(0)
    s.apply(name, [s.input(kind, shape)], [(kind, shape)], **options)
    assert message in refusal(s.model.save(tmp_path))


@pytest.mark.parametrize("target", ["native", "c", "cortex-m4", "cortex-m55", *RISCV])
@pytest.mark.parametrize("name", ["audio_preprocessor", "ssd_postprocess", "stft_mel", "stft_onnx"])
def test_public_case(name, target):
    check_public_case(f"cases/signal/{name}", "--target", target)


@pytest.mark.parametrize(
    ("model", "target", "instructions", "flash"),
    [
        ("audio_preprocessor/model.tflite", "cortex-m4", 45_000, 18 * 1024),
        ("audio_preprocessor/model.tflite", "cortex-m55", 30_000, 18 * 1024),
        ("stft_onnx/model.onnx", "cortex-m4", 1_500_000, 24 * 1024),
    ],
)
def test_cost_in_firmware(model, target, instructions, flash):
    path = shared_path(f"cases/signal/{model}")
    data = sorted(path.parent.rglob("input_0.npy"))[-1]
    report = report_of("profile", path, "-i", data, "--target", target, "--flash", flash)
    assert report["instructions"] <= instructions
    assert report["flash_bytes"] <= flash
