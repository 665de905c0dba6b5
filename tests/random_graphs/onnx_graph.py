"""Builds an ONNX case step by step, with ONNX Runtime's answer to each."""

import numpy as np
import onnxruntime
from onnx import ValueInfoProto, helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from harness import TOLERANCES
from layer_graph import LayerGraph
from onnx_models import session
from random_graphs import onnx_moves, onnx_rare_moves, unspecified
from random_graphs.case import Case, NoAnswerError, Step, Value, grow

REFUSALS = (errors.Fail, errors.InvalidArgument, errors.InvalidGraph, errors.NotImplemented)
REFUSALS += (errors.RuntimeException,)
SPECIAL = np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 1, -1, 0.5, 2.5, 1e-40, 3e38, -3e38])
ROUNDING = 3e-7
SHAKES = 4
QUIETLY = onnxruntime.RunOptions()
QUIETLY.log_severity_level = 4


def model_of(case, opset):
    return declared_model(case, opset, lambda x, _: x.data.shape).SerializeToString()


def declared_model(case, opset, shape_of):
    """`shape_of(value, name)` gives the shape that an input declares."""
    names = {x: f"v{index}" for index, x in enumerate(case.leaves() + case.results())}
    nodes = [
        helper.make_node(
            step.operator,
            [names.get(x, "") for x in step.operands],
            [names[y] for y in step.results],
            **step.options,
        )
        for step in case.steps
    ]
    inputs = [
        helper.make_tensor_value_info(
            names[x], helper.np_dtype_to_tensor_dtype(x.data.dtype), shape_of(x, names[x])
        )
        for x in case.inputs()
    ]
    outputs = [ValueInfoProto(name=names[y]) for y in case.outputs]
    weights = [numpy_helper.from_array(x.data, names[x]) for x in case.leaves() if x.constant]
    graph = helper.make_graph(nodes, "random", inputs, outputs, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def widened(case):
    """A case of one step, with float64 operands for its float32 ones."""
    (step,) = case.steps
    wide = {
        x: Value(x.data.astype(np.float64), constant=x.constant)
        for x in case.operands()
        if x.data.dtype == "float32"
    }
    operands = [wide.get(x, x) for x in step.operands]
    return Case(None, [Step(step.operator, operands, step.options, step.results)], step.results)


def is_stable(y):
    """Whether other roundings would use no more than a third of the tolerance."""
    absolute, relative = TOLERANCES["float"] if y.data.dtype.kind == "f" else (0, 0)
    return np.allclose(y.shaken, y.data, relative / 3, absolute / 3, equal_nan=True)


class OnnxGraph(LayerGraph):
    opset = 21

    def __init__(self, seed, tame=False):
        super().__init__(seed)
        self.steps = []
        self.wild = not tame and self.between(0, 3) == 0
        self.extreme = not tame and seed % 4 == 3

    @classmethod
    def write(cls, case, folder):
        (folder / "model.onnx").write_bytes(model_of(case, cls.opset))
        return folder / "model.onnx"

    def move_for(self, x):
        return onnx_moves.choose(self, x)

    def numbers(self, shape, dtype=np.float32):
        """In a wild graph they may be of any size, and hold what arithmetic treats specially."""
        dtype = np.dtype(dtype)
        if dtype.kind == "b":
            return np.asarray(self.random.random(shape) < 0.5)
        if dtype.kind != "f":
            limits = np.iinfo(dtype)
            reach = limits.max if self.wild or dtype.itemsize == 1 else 20
            return np.asarray(self.random.integers(max(limits.min, -reach), reach, shape), dtype)
        data = self.normal(*shape)
        if self.wild:
            data = data * np.float32(self.pick(1, 1, 1, 30, 10.0 ** self.between(-30, 30)))
            chosen = self.random.random(shape) < self.pick(0, 0.02, 0.3)
            data = np.where(chosen, self.random.choice(SPECIAL, shape), data)
        return np.asarray(data, dtype)

    def input(self, *shape, data=None):
        return Value(self.numbers(shape) if data is None else np.asarray(data))

    def value_of(self, operand):
        if operand is None or isinstance(operand, Value):
            return operand
        data = np.asarray(operand, np.float32 if isinstance(operand, float) else None)
        return Value(data, constant=True)

    def add(self, operator, *operands, count=1, in_double=False, **options):
        step = Step(operator, [self.value_of(x) for x in operands], options)
        unspecified.check_onnx(step)
        step.results = [Value(np.zeros(())) for _ in range(count)]
        alone = Case(None, [step], step.results)
        inputs = alone.inputs()
        alone = widened(alone) if in_double else alone
        try:
            oracle = session(model_of(alone, self.opset))
            names = [port.name for port in oracle.get_inputs()]

            def answer(arrays):
                arrays = (np.asarray(x, np.float64 if in_double else None) for x in arrays)
                results = oracle.run(None, dict(zip(names, arrays, strict=True)), QUIETLY)
                return [y.astype(np.float32) if in_double else y for y in results]

            step.results = [Value(y) for y in answer(x.data for x in inputs)]
            unspecified.check_onnx_result(step)
            self.shake(step, inputs, answer)
        except REFUSALS as error:
            raise NoAnswerError(error) from error
        self.steps.append(step)
        return step.results[0] if count == 1 else step.results

    def repeat(self, step):
        return self.add(step.operator, *step.operands, **step.options)

    def shake(self, step, inputs, answer):
        """Repeats a step as other runtimes might round it. It is kept only if that changes little,
        so one tolerance suits all graphs, and none floors or compares a value near a tie."""
        rounds = unspecified.rounds(step)
        if not (rounds or unspecified.picks_a_zero(step) or any(x.shaken for x in inputs)):
            return
        operands = [self.disturbed(x.shaken or [x.data] * SHAKES, rounds, 0) for x in inputs]
        runs = [answer(arrays[shake] for arrays in operands) for shake in range(SHAKES)]
        for y, arrays in zip(step.results, zip(*runs, strict=True), strict=True):
            y.shaken = self.disturbed(arrays, rounds, 0.5)
            if unspecified.picks_a_zero(step):
                zeros = np.array([0.0, -0.0] * (SHAKES // 2), y.data.dtype)
                y.shaken = [np.where(a == 0, z, a) for a, z in zip(y.shaken, zeros, strict=True)]
            if not is_stable(y):
                raise NoAnswerError(f"{step.operator} is ill-conditioned here")

    def disturbed(self, arrays, rounds, floor):
        """Each array with an error of its own, in pairs of opposite sign."""
        if not rounds or arrays[0].dtype.kind != "f":
            return list(arrays)
        stack = np.stack(arrays)
        noise = self.random.choice([-1, -0.6, 0.6, 1], stack.shape) * ROUNDING
        noise[1::2] = -noise[::2]
        moved = (stack + noise * (abs(stack) + floor)).astype(stack.dtype)
        return list(np.where(np.isfinite(stack), moved, stack))


class RareGraph(OnnxGraph):
    opset = 24

    def move_for(self, x):
        suits = x.data.dtype == "float32" and x.shape and 0 < x.data.size <= 6000
        return self.pick(*onnx_rare_moves.MOVES) if suits else super().move_for(x)


@np.errstate(all="ignore")
def onnx_case(seed, tame=False):
    g = OnnxGraph(seed, tame)
    return grow(g, g.input(*onnx_moves.first_shape(g)), g.between(2, 8))


@np.errstate(all="ignore")
def rare_case(seed, _tame=True):
    """Always tame: the standard says little of what these operators do with special values."""
    g = RareGraph(seed, tame=True)
    return grow(g, g.input(*onnx_moves.first_shape(g)), g.between(1, 3))
