"""Does to an oracle's outputs what --state and --last do to the model's."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from ._errors import UsageError
from ._oracles import Answers, Oracle, Start
from ._ports import Array
from ._sizes import Declared


def answers_in_sequence(
    oracle: Oracle, declared: Sequence[Declared], pairs: Sequence[str], runs: Sequence[list[Array]]
) -> Iterator[Answers]:
    """`pairs` are the values of --state. Neither the runs nor the answers have the states."""
    given = [each for each in declared if not each.is_state]
    sizes = {
        axis.key: size
        for each, array in zip(given, runs[0], strict=True)
        for axis, size in zip(each.axes, array.shape, strict=False)
    }
    states: dict[Declared, Array | Start] = {
        each: _start(each, sizes) for each in declared if each.is_state
    }
    for inputs in runs:
        rest = iter(inputs)
        answers = oracle([states[each] if each.is_state else next(rest) for each in declared])
        states = {each: _next_value(each, pairs, answers) for each in states}
        kept = set(map(id, states.values()))
        answers.outputs = [array for array in answers.outputs if id(array) not in kept]
        yield answers


def at_last(answers: Answers, lasts: Sequence[str]) -> Answers:
    """`lasts` are the values of --last."""
    outputs = list(answers.outputs)
    for last in lasts:
        output, axis = last.rsplit("=", 1) if "=" in last else (last, "-2")
        named = [array for name, array in answers.by_name.items() if _match(output, name)]
        for at, whole in enumerate(answers.outputs):
            if any(whole is array for array in named):
                outputs[at] = np.take(outputs[at], [-1], int(axis))
    answers.outputs = outputs
    return answers


def _match(pattern: str, name: str) -> re.Match[str] | None:
    return re.fullmatch("(.*)".join(map(re.escape, pattern.split("*"))), name)


def _start(state: Declared, sizes: dict[str, int]) -> Start:
    """A size that no other input has is 0, unless it is fixed."""
    own = [axis.span.high if axis.span.is_fixed else 0 for axis in state.axes]
    shape = (sizes.get(axis.key, size) for axis, size in zip(state.axes, own, strict=True))
    return Start(tuple(shape), state.dtype)


def _next_value(state: Declared, pairs: Sequence[str], answers: Answers) -> Array:
    for pair in pairs:
        source, _, target = pair.partition("=")
        for name in filter(None, (state.name, state.alias)):
            if found := _match(source, name):
                parts = zip(target.split("*"), (*found.groups(), ""), strict=True)
                output = "".join(text + star for text, star in parts)
                if output in answers.by_name:
                    return answers.by_name[output]
    raise UsageError(f"error: --state names no output for the input '{state.name}'")
