"""Floats of 8 bits or fewer and integers of 4 or 2, against ml_dtypes and ONNX's evaluator."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import ingot as package
from harness import ingot, input_options, refusal, run_model
from onnx_models import floats, saved

FLOAT8 = {17: "float8_e4m3fn", 18: "float8_e4m3fnuz", 19: "float8_e5m2", 20: "float8_e5m2fnuz"}
FINITE = {23: "float4_e2m1fn", 27: "float6_e2m3fn", 28: "float6_e3m2fn"}
INTEGERS = {21: "uint4", 22: "int4", 25: "uint2", 26: "int2"}
POWER = 24
TINY = {**FLOAT8, **FINITE, **INTEGERS, POWER: "float8_e8m0fnu"}
TYPES = {number: np.dtype(getattr(ml_dtypes, name)) for number, name in TINY.items()}
ELEMENTS = {dtype: number for number, dtype in TYPES.items()}
SLOW_TARGETS = ("cortex-m0", "cortex-m55", "arm-neon")

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def element_of(dtype):
    return ELEMENTS.get(np.dtype(dtype)) or helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def every_value(element):
    dtype = TYPES[element]
    bits = (ml_dtypes.iinfo if element in INTEGERS else ml_dtypes.finfo)(dtype).bits
    return np.arange(2**bits).astype(np.uint8).view(dtype)


class Sheet:
    """A model of many separate nodes, each with the answer that it should give."""

    def __init__(self):
        self.inputs, self.weights, self.nodes, self.answers = {}, [], [], {}

    def input(self, array):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = array
        return name

    def weight(self, array):
        self.weights.append(numpy_helper.from_array(np.asarray(array), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def add(self, operator, *inputs, answer=None, **attributes):
        name = f"{operator}_{len(self.nodes)}_{'_'.join(inputs)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        if answer is not None:
            self.answers[name] = answer
        return name

    def model(self, outputs=None, opset=28):
        ports = [
            helper.make_tensor_value_info(name, element_of(x.dtype), x.shape)
            for name, x in self.inputs.items()
        ]
        results = [onnx.ValueInfoProto(name=name) for name in outputs or self.answers]
        graph = helper.make_graph(self.nodes, "tiny", ports, results, self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])

    def evaluate(self, outputs):
        answers = ReferenceEvaluator(self.model(outputs, 25)).run(None, self.inputs)
        self.answers.update(zip(outputs, answers, strict=True))

    def check(self, folder, *options, model=None):
        model = model or saved(self.model(), folder)
        outputs = run_model(model, self.inputs.values(), *options).outputs
        for (name, want), got in zip(self.answers.items(), outputs, strict=True):
            assert_same(got, want, name)


def assert_same(got, want, label):
    """Bit for bit, except that a Cast's NaN may be any."""
    assert (got.shape, got.itemsize) == (want.shape, want.itemsize), label
    bits = f"u{want.itemsize}"
    either = np.isnan(got.view(want.dtype).astype(float)) & np.isnan(want.astype(float))
    compared = ~either | label.startswith("BitCast")
    np.testing.assert_array_equal(got.view(bits)[compared], want.view(bits)[compared], label)


def telling_numbers(elements, dtype):
    """Each number of these types, each tie, what lies just beside them, and the special values."""
    sizes = [np.unique(every_value(element).astype(float)) for element in elements]
    sizes = [size[np.isfinite(size) & (size >= 0)] for size in sizes]
    beyond = [np.append(size, 2 * size[-1] - size[-2]) for size in sizes]
    ties = [(size[1:] + size[:-1]) / 2 for size in beyond]
    x = np.unique(np.concatenate([*beyond, *ties, [1e-42, 1e30, np.inf, np.nan]])).astype(dtype)
    x = np.concatenate([x, np.nextafter(x, dtype(np.inf)), np.nextafter(x, dtype(0))])
    return np.concatenate([x, -x])


def saturated(x, dtype):
    largest = float(ml_dtypes.finfo(dtype).max)
    return np.clip(x, -largest, largest).astype(dtype)


def power_of_two(x, rounding, saturates):
    fraction, power = np.frexp(np.abs(x))
    power += {"up": fraction > 0.5, "down": False, "nearest": fraction >= 0.75}[rounding]
    power = np.clip(np.where(x == 0, -127, power - 1), -127, 127 if saturates else 128)
    return np.where(np.isfinite(x), power + 127, 255).astype(np.uint8).view(TYPES[POWER])


def conversions(source, constant=False):
    sheet = Sheet()
    given = sheet.weight if constant else sheet.input
    for element, dtype in TYPES.items():
        codes = every_value(element)
        sheet.add("Cast", sheet.input(codes), to=element_of(source), answer=codes.astype(source))
        x = telling_numbers([element], source)
        name = given(x)
        if element == POWER:
            for rounding in ("up", "down", "nearest"):
                for flag in (0, 1):
                    answer = power_of_two(x, rounding, flag)
                    sheet.add(
                        "Cast", name, to=POWER, round_mode=rounding, saturate=flag, answer=answer
                    )
            continue
        sheet.add("Cast", name, to=element, saturate=0, answer=x.astype(dtype))
        if element in FLOAT8:
            sheet.add("Cast", name, to=element, answer=saturated(x, dtype))
    return sheet


@pytest.mark.parametrize(
    "target",
    [
        *("native", "script", "cortex-m4"),
        *(pytest.param(target, marks=pytest.mark.slow) for target in ("c", *SLOW_TARGETS)),
    ],
)
def test_every_code_and_every_tie(tmp_path, target):
    conversions(np.float32).check(tmp_path, "--target", target)


@pytest.mark.parametrize("constant", [False, True])
def test_doubles_round_once(tmp_path, constant):
    conversions(np.float64, constant).check(tmp_path, "--target", "c")


def mixture():
    """Casts between integers and among the tiny types, bit casts, and movement."""
    sheet = Sheet()
    whole = np.arange(-40, 40, dtype=np.int32) * 13
    name = sheet.input(whole)
    for element in (*INTEGERS, 17, 23):
        sheet.add("Cast", name, to=element, saturate=0, answer=whole.astype(TYPES[element]))
    for element, to in ((22, 17), (17, 23), (23, 22), (22, 21), (21, 26), (19, 9), (22, 7)):
        x = every_value(element)
        x = x[~np.isnan(x.astype(float))]
        wide = x.astype(np.int8 if element in INTEGERS else np.float32)
        answer = wide.astype(TYPES.get(to) or helper.tensor_dtype_to_np_dtype(to))
        sheet.add("Cast", sheet.input(x), to=to, answer=answer)
    bits = np.array([0x7FC12345, 0xFFC00001, 0x80000000, 1, 0x3F800000, 0x7F800000], np.uint32)
    for x, dtype in (
        *((bits, np.float32), (bits.view(np.float32), np.int32), (bits.view(np.int64), np.float64)),
        *((bits.view(np.int16), np.float16), (bits.view(np.float16), ml_dtypes.bfloat16)),
        *((every_value(19), np.int8), (every_value(18), TYPES[19]), (every_value(22), TYPES[23])),
        *((every_value(23), TYPES[22]), (every_value(25), TYPES[26])),
    ):
        sheet.add("BitCast", sheet.input(x), to=element_of(dtype), answer=x.view(dtype))
    for element in (17, 22, 23):
        x = every_value(element)[:15].reshape(3, 5)
        both = sheet.add("Concat", sheet.input(x), sheet.weight(x[::-1]), axis=0)
        turned = sheet.add("Transpose", both)
        padded = sheet.add("Pad", turned, sheet.weight([1, 0, 0, 1]), sheet.weight(x[2, 4]))
        want = np.pad(
            np.concatenate([x, x[::-1]]).T.view("u1"), [(1, 0), (0, 1)], constant_values=14
        )
        sheet.add("Gather", padded, sheet.weight([5, 0, 2]), answer=want[[5, 0, 2]].view(x.dtype))
    x = every_value(19)
    sheet.add("IsNaN", sheet.input(x), answer=np.isnan(x))
    sheet.add("IsInf", sheet.input(x), answer=np.isinf(x))
    return sheet


@pytest.mark.parametrize("target", ["native", "script"])
def test_casts_bit_casts_and_movement(tmp_path, target):
    mixture().check(tmp_path, "--target", target)


def test_a_script_reads_back(tmp_path):
    sheet = mixture()
    ingot("compile", saved(sheet.model(), tmp_path), "--target", "script", "-o", tmp_path / "out")
    script = tmp_path / "out" / "model.py"
    assert "script_format(2)" in script.read_text()
    sheet.check(tmp_path, "--target", "c", model=script)


def test_quantisation_by_tensor_axis_and_block(tmp_path):
    sheet, outputs = Sheet(), []
    x = sheet.input(floats(4, 10) * 9)
    forms = [((), {}), ((4,), {"axis": 0}), ((4, 3), {"axis": 1, "block_size": 4})]
    for number, element in enumerate((*FLOAT8, 23, *INTEGERS)):
        shape, attributes = forms[number % 3]
        scale = sheet.weight(np.abs(floats(*shape, seed=number)) * 0.1 ** (element in FLOAT8))
        zero = sheet.weight(np.full(shape, element in INTEGERS).astype(TYPES[element]))
        outputs.append(sheet.add("QuantizeLinear", x, scale, zero, **attributes))
        given = sheet.input(np.resize(every_value(element)[::-1], (4, 10)))
        for stored in (outputs[-1], given):
            outputs.append(sheet.add("DequantizeLinear", stored, scale, zero, **attributes))
    sheet.evaluate(outputs)
    sheet.check(tmp_path)


@pytest.mark.parametrize("activation", [np.int16, np.uint16])
def test_four_bit_weights_between_sixteen_bit_activations(tmp_path, activation):
    sheet = Sheet()
    steps = sheet.weight(np.float32(1e-3)), sheet.weight(activation(np.iinfo(activation).max // 3))

    def rounded(x):
        return sheet.add("DequantizeLinear", sheet.add("QuantizeLinear", x, *steps), *steps)

    codes = np.clip(floats(64, 48) * 3, -8, 7).astype(np.int8).astype(ml_dtypes.int4)
    scales = sheet.weight(np.abs(floats(48)) / 8)
    weights = sheet.add("DequantizeLinear", sheet.weight(codes), scales, axis=1)
    x = floats(5, 64) * 9  # some values saturate
    y = rounded(sheet.add("MatMul", rounded(sheet.input(x)), weights))
    model = saved(sheet.model([y]), tmp_path)
    result = run_model(model, [x])
    (want,) = ReferenceEvaluator(str(model)).run(None, {sheet.model([y]).graph.input[0].name: x})
    np.testing.assert_allclose(result.outputs[0], want, atol=1.1e-3)
    assert result.report["weight_bytes"] < codes.size


@pytest.mark.parametrize("element", [17, 23])
def test_float_weights_with_powers_for_scales(tmp_path, element):
    """As the microscaling formats have them: a power of two for each block of 32."""
    sheet = Sheet()
    weights = (floats(64, 48) * 3).astype(TYPES[element])
    scales = (2.0 ** np.arange(-6, 2).repeat(12)).reshape(2, 48).astype(TYPES[POWER])
    parts = sheet.weight(weights), sheet.weight(scales)
    real = sheet.add("DequantizeLinear", *parts, axis=0, block_size=32, output_dtype=1)
    x = floats(3, 64)
    product = sheet.add("MatMul", sheet.input(x), real)
    result = run_model(saved(sheet.model([product]), tmp_path), [x])
    want = x @ (weights.astype(np.float32) * scales.astype(np.float32).repeat(32, 0))
    np.testing.assert_allclose(result.outputs[0], want, 1e-4, 1e-4)
    assert element == 17 or result.report["weight_bytes"] < 2 * weights.size


def test_six_bit_weights_in_both_of_their_forms(tmp_path):
    sheet, x = Sheet(), every_value(27)[3:]
    codes = x.view(np.uint8)
    packed = np.packbits(np.unpackbits(codes[:, None], 1, 6, "little"), bitorder="little")
    for name, form in (("raw", {"raw_data": packed.tobytes()}), ("list", {"int32_data": codes})):
        sheet.weights.append(TensorProto(name=name, dims=x.shape, data_type=27, **form))
        sheet.add("Cast", name, to=1, answer=x.astype(np.float32))
    sheet.check(tmp_path, "--target", "c")


def one_cast(element, to=1):
    sheet = Sheet()
    x = every_value(element)
    sheet.add("Cast", sheet.input(x), to=to, answer=x.astype(TYPES.get(to, np.float32)))
    return sheet, x


def test_data_as_users_save_it(tmp_path):
    sheet, x = one_cast(22, 19)
    model = saved(sheet.model(), tmp_path)
    (want,) = sheet.answers.values()
    for given in (x.view(np.uint8), x.astype(np.int8), x.astype(np.int64)):
        assert_same(run_model(model, [given], "--target", "c").outputs[0], want, str(given.dtype))
    for given in (np.arange(16), np.arange(16, dtype=np.uint8) + 1, x.astype(np.float32)):
        done = ingot("run", model, *input_options([given], tmp_path), "-o", tmp_path, status=3)
        assert "save the data as ml_dtypes.int4" in done.stderr
    np.save(tmp_path / "input_0.npy", x)
    for answer, status in ((want, 0), (want.view(np.uint8), 0), (want[::-1], 1)):
        np.save(tmp_path / "output_0.npy", answer)
        ingot("verify", tmp_path, "--target", "c", status=status)


def test_python_takes_the_type_itself_or_its_bits(tmp_path):
    sheet, x = one_cast(17)
    model = package.compile(saved(sheet.model(), tmp_path), target="c")
    assert (model.inputs[0].dtype, model.inputs[0].bits_of) == (np.uint8, "float8_e4m3fn")
    for given in (x, x.view(np.uint8)):
        np.testing.assert_array_equal(model(given), x.astype(np.float32))
    for given in (every_value(19), np.arange(256)):
        with pytest.raises(package.UsageError, match=r"as ml_dtypes\.float8_e4m3fn"):
            model(given)


@pytest.mark.parametrize("target", ["calyx", "rtl", "cuda-sm80"])
def test_other_targets_refuse_by_name(tmp_path, target):
    message = refusal(saved(one_cast(17)[0].model(), tmp_path), "--target", target)
    assert f"the target {target} cannot hold float8_e4m3fn" in message


@pytest.mark.parametrize(
    ("operator", "attributes", "cause"),
    [
        ("Relu", {}, "'x0' is int4, which can only be moved, cast or dequantised"),
        ("BitCast", {"to": 3}, "cannot read the 4 bits of int4 as int8"),
        ("Cast", {"to": POWER, "round_mode": "even"}, "'up', 'down', 'nearest'"),
    ],
)
def test_refusals(tmp_path, operator, attributes, cause):
    sheet = Sheet()
    name = sheet.add(operator, sheet.input(every_value(22)), **attributes)
    assert cause in refusal(saved(sheet.model([name]), tmp_path))
