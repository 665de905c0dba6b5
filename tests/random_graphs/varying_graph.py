"""ONNX graphs whose sizes vary. Each step is answered for several runs, at different sizes."""

import numpy as np

from onnx_models import session
from random_graphs import onnx_moves, unspecified, varying_moves
from random_graphs.case import Case, NoAnswerError, Step, Value, grow, require
from random_graphs.onnx_graph import QUIETLY, REFUSALS, OnnxGraph, declared_model

RUNS = 5
MOST_ELEMENTS = 40_000


def in_run(x, run):
    """The value as it is in that run; None if the oracle has no answer there."""
    return x if x is None or x.constant or run == 0 else x.twins[run]


def sizes_along(x, axis):
    """By run. A run without an answer repeats the first."""
    return tuple((in_run(x, run) or x).shape[axis] for run in range(RUNS))


def axis_names(x, name):
    """Axes that are always equal share a name, unless the value keeps its own."""
    owner = name if x.has_own_names else x.graph.name
    return [
        "_".join(map(str, (owner, *sizes))) if len(set(sizes)) > 1 else sizes[0]
        for sizes in (sizes_along(x, axis) for axis in range(len(x.shape)))
    ]


def model_of(case, shape_of):
    return declared_model(case, OnnxGraph.opset, shape_of)


def bounds_of(model):
    """The --dim options. Each bound is met in some run."""
    axes = (axis for port in model.graph.input for axis in port.type.tensor_type.shape.dim)
    names = dict.fromkeys(axis.dim_param for axis in axes if axis.dim_param)
    sizes = {name: [int(size) for size in name.split("_")[1:]] for name in names}
    return [f"--dim={name}={min(each)}..{max(each)}" for name, each in sizes.items()]


class VaryingGraph(OnnxGraph):
    """The moves see the first run. A new input varies along each axis whose size, there, is that of
    one that has varied before."""

    def __init__(self, seed):
        super().__init__(seed, tame=True)
        self.name = f"g{seed}"
        self.variations = {}
        self.answered = set(range(RUNS))

    @classmethod
    def write(cls, case, folder):
        (folder / "model.onnx").write_bytes(model_of(case, axis_names).SerializeToString())
        return folder / "model.onnx"

    def move_for(self, x):
        if x.shape and not x.constant and x.data.size <= 6000 and self.between(0, 2) == 0:
            return varying_moves.choose(self, x)
        return onnx_moves.choose(self, x)

    def adopt(self, x, twins):
        x.twins, x.graph, x.has_own_names = twins, self, self.between(0, 3) == 0
        for axis, size in enumerate(x.shape):
            if size > 1 and len(set(sizes_along(x, axis))) > 1:
                self.variations[size] = sizes_along(x, axis)
        return x

    def input_of(self, data, axes):
        """`axes` has the sizes of each axis, by run."""
        shapes = [[sizes[run] for sizes in axes] for run in range(RUNS)]
        pool = self.random.permutation(data.ravel()) if data.size else np.zeros(1, data.dtype)
        if data.dtype.kind == "f":
            pool = self.numbers([max(int(np.prod(shape)) for shape in shapes)], data.dtype)
        return self.adopt(Value(data), [Value(np.resize(pool, shape)) for shape in shapes])

    def input(self, *shape, data=None):
        data = self.numbers(shape) if data is None else np.asarray(data)
        return self.input_of(data, [self.variations.get(n, (n,) * RUNS) for n in data.shape])

    def first_input(self):
        shape = onnx_moves.first_shape(self) or [5]
        axes = [(size,) * RUNS for size in shape]
        for _ in range(self.between(1, 3)):
            axis = self.between(0, len(shape) - 1)
            if axis != 1 or len(shape) < 4:
                shape[axis] = size = max(shape[axis], 2)
                others = [1, self.pick(0, 0, 2), size + self.between(1, 6), self.between(2, size)]
                axes[axis] = (size, *self.random.permutation(others).tolist())
        return self.input_of(self.numbers(shape), axes)

    def answer_run(self, step, run, oracle):
        twin = Step(step.operator, [in_run(x, run) for x in step.operands], step.options)
        inputs = [in_run(x, run) for x in Case(None, [step], []).inputs()]
        names = [port.name for port in oracle.get_inputs()]

        def answer(arrays):
            return oracle.run(None, dict(zip(names, map(np.asarray, arrays), strict=True)), QUIETLY)

        try:
            unspecified.check_onnx_sizes(twin)
            unspecified.check_onnx(twin)
            twin.results = [Value(y) for y in answer(x.data for x in inputs)]
            require(all(y.data.size <= MOST_ELEMENTS for y in twin.results))
            unspecified.check_onnx_result(twin)
            self.shake(twin, inputs, answer)
        except (NoAnswerError, ValueError, *REFUSALS):  # NumPy too refuses shapes that do not fit
            return None
        return twin.results

    def add(self, operator, *operands, count=1, **options):
        step = Step(operator, [self.value_of(x) for x in operands], options)
        if operator == "Conv":  # Ingot refuses weights whose shape varies
            weights = step.operands[1]
            require(all(len(set(sizes_along(weights, i))) == 1 for i in range(len(weights.shape))))
        unspecified.check_onnx(step)
        step.results = [Value(np.zeros(())) for _ in range(count)]
        alone = model_of(Case(None, [step], step.results), lambda x, _: [None] * len(x.shape))
        try:
            oracle = session(alone.SerializeToString())
        except REFUSALS as error:
            raise NoAnswerError(error) from error
        runs = {run: self.answer_run(step, run, oracle) for run in sorted(self.answered)}
        require(runs[0])
        ranks = [len(y.shape) for y in runs[0]]
        kept = {run for run, ys in runs.items() if ys and [len(y.shape) for y in ys] == ranks}
        require(kept == self.answered or (len(kept) > 2 and self.between(0, 2) == 0))
        self.answered = kept
        step.results = [
            self.adopt(y, [runs[run][i] if run in kept else None for run in range(RUNS)])
            for i, y in enumerate(runs[0])
        ]
        self.steps.append(step)
        return step.results[0] if count == 1 else step.results


@np.errstate(all="ignore")
def varying_case(seed):
    g = VaryingGraph(seed)
    case = grow(g, g.first_input(), g.between(2, 6))
    case.outputs = [y for y in case.outputs if not y.constant]
    return case
