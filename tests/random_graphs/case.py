"""A graph as a list of steps whose every value is known, so that any part of it is a case too."""

from dataclasses import dataclass, field

import numpy as np


class NoAnswerError(Exception):
    """The oracle refuses a step, or has no answer to it that another runtime must share."""


def require(condition):
    if not condition:
        raise NoAnswerError


@dataclass(eq=False)
class Value:
    data: np.ndarray
    kind: object = None  # TFLite's type and quantisation
    constant: bool = False
    shaken: list = None  # what `data` might be after other roundings; None if it is exact
    # Where sizes vary: the value in each run, its graph, and whether its axes share no names.
    twins: list = None
    graph: object = None
    has_own_names: bool = False

    def __post_init__(self):
        self.shape = self.data.shape


@dataclass(eq=False)
class Step:
    operator: str
    operands: list  # None stands for one that is left out
    options: dict
    results: list = field(default_factory=list)


@dataclass
class Case:
    """Its inputs are the values that no step makes, so leaving a step out keeps it valid."""

    write: object  # makes the model's file: write(case, folder) -> path
    steps: list
    outputs: list

    def __add__(self, other):
        return Case(self.write, self.steps + other.steps, self.outputs + other.outputs)

    def operands(self):
        return [x for step in self.steps for x in step.operands if x]

    def results(self):
        return [y for step in self.steps for y in step.results]

    def leaves(self):
        made = set(self.results())
        return [x for x in dict.fromkeys(self.operands() + self.outputs) if x not in made]

    def inputs(self):
        return [x for x in self.leaves() if not x.constant]

    def unread(self):
        read = set(self.operands())
        return [y for y in self.results() if y not in read]

    def part(self, steps):
        part = Case(self.write, steps, [])
        known = {*part.operands(), *part.results()}
        part.outputs = [y for y in self.outputs if y in known]
        part.outputs += [y for y in part.unread() if y not in part.outputs]
        return part

    def save(self, folder):
        """Writes a folder for `ingot verify`, and returns the model's path."""
        folder.mkdir(parents=True, exist_ok=True)
        for stem, values in (("input", self.inputs()), ("output", self.outputs)):
            for index, value in enumerate(values):
                np.save(folder / f"{stem}_{index}.npy", value.data)
        return self.write(self, folder)


def grow(g, first, count):
    """A case of `count` moves, each from a recent value. Those without an answer are taken back."""
    values, made = [first], 0
    while made < count:
        x, before = g.pick(values[-1], values[-1], values[-1], g.pick(*values)), len(g.steps)
        try:
            y = g.move_for(x)(g, x, values)
        except NoAnswerError:
            del g.steps[before:]
            continue
        values += [y] * (y.data.size > 0)
        made += len(g.steps) > before
    case = Case(g.write, g.steps, [])
    case.outputs = case.unread() + [x for x in values if g.between(0, 11) == 0]
    return case


def smaller_cases(case):
    size = len(case.steps)
    while size := size // 2:
        for start in range(0, len(case.steps), size):
            yield case.part(case.steps[:start] + case.steps[start + size :])
    for index in range(len(case.outputs) if len(case.outputs) > 1 else 0):
        yield Case(case.write, case.steps, case.outputs[:index] + case.outputs[index + 1 :])


def shrink(case, fails):
    """A part of the case that still fails, and does not without any one step or output."""
    while smaller := next(filter(fails, smaller_cases(case)), None):
        case = smaller
    return case
