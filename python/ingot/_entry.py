"""A function of a compiled model."""

from collections.abc import Callable, Collection, Sequence
from operator import itemgetter
from typing import Any

from numpy.typing import ArrayLike

from ._builds import Build
from ._errors import ModelError, UsageError
from ._ports import Array, Port, arrangement
from ._stream import Stream


def one_or_several(outputs: Sequence[Array]) -> Any:
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


class Entry:
    """One signature of a model. Call it to run it, from any number of threads."""

    def __init__(self, stream: Stream, signature: str | None) -> None:
        """A `signature` of None is the model's own function."""
        self._stream, self._signature, self._ready = stream, signature, stream.ready
        given = stream.builder.as_given
        if given and signature in given.parts:
            self._ports: Sequence[Port] = given.inputs[signature]
        else:
            self._ports = [each.port() for each in stream.builder.sizes.inputs(signature)]
        self._count = len(self._ports)
        self._arrangers: dict[tuple[object, ...], Callable[[Any], Any]] = {}

    def __repr__(self) -> str:
        return f"<ingot.Entry {self._signature!r} for {self._described().report['target']}>"

    @property
    def inputs(self) -> tuple[Port, ...]:
        return self._described().inputs[self._signature]

    @property
    def outputs(self) -> tuple[Port, ...]:
        return self._described().outputs[self._signature]

    def _described(self) -> Build:
        build = self._stream.described()
        if self._signature in build.parts:
            return build
        return self._stream.builder.roomy(self._signature, {}, {}, {})

    def __call__(self, /, *inputs: ArrayLike, **named: ArrayLike) -> Any:
        """Returns a new array, or a tuple for several outputs. The first call builds the code."""
        if named or len(inputs) != self._count:
            form = (len(inputs), *named)
            if form not in self._arrangers:
                self._arrangers[form] = self._arranger(len(inputs), named)
            inputs = self._arrangers[form]((*inputs, *named.values()))
        code = self._ready.get(self._signature)
        if code:
            try:
                return one_or_several(code.call(inputs, None))
            except (UsageError, ModelError):
                pass  # other bounds may cure it; if not, it is raised again
        return one_or_several(self._stream.call(self._signature, inputs))

    def _arranger(self, unnamed: int, named: Collection[str]) -> Callable[[Any], Any]:
        order = arrangement(self._ports, unnamed, named)
        return tuple if order == sorted(order) else itemgetter(*order)
