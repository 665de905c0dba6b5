"""A function of a compiled model, and the state that it shares with the others."""

import copy
import threading
from collections.abc import Callable, Collection
from operator import itemgetter
from typing import Any, TypeVar

from numpy.typing import ArrayLike

from ._code import Block, Code
from ._errors import UsageError
from ._library import Handle, Report
from ._ports import Array, arrangement, conform, ports_of
from ._request import Origin

AnyEntry = TypeVar("AnyEntry", bound="Entry")


def run_once(handle: Handle) -> tuple[Array, ...]:
    handle.call("run")
    return handle.outputs()


def one_or_several(outputs: list[Array] | tuple[Array, ...]) -> Any:
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


class Stream:
    """One state, on which threads take turns. It is made when it is first needed."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.state: Block | None = None


class Entry:
    """One signature of a model. Call it to run it, from any number of threads."""

    def __init__(
        self,
        origin: Origin,
        handle: Handle,
        report: Report,
        signature: str | None,
        quantizes: bool,
        stream: Stream,
    ) -> None:
        """A `signature` of None is the model's own function."""
        by_name = {entry["name"]: entry for entry in report.get("entries", ())}
        described = report if signature is None else by_name[signature]
        self.inputs = ports_of(described["inputs"])
        self.outputs = ports_of(described["outputs"])
        self._origin, self._handle, self._signature = origin, handle, signature
        self._quantizes, self._stream = quantizes, stream
        self._target = report["target"]
        self._has_state = report["state_bytes"] > 0
        self._code: Code | None = None
        self._is_foreign = False
        self._arrangers: dict[tuple[object, ...], Callable[[Any], Any]] = {}

    def __repr__(self) -> str:
        return f"<ingot.Entry {self._signature!r} for {self._target}>"

    def __call__(self, /, *inputs: ArrayLike, **named: ArrayLike) -> Any:
        """Returns a new array, or a tuple for several outputs. The first call builds the code."""
        if named or len(inputs) != len(self.inputs):
            form = (len(inputs), *named)
            if form not in self._arrangers:
                self._arrangers[form] = self._arranger(len(inputs), named)
            inputs = self._arrangers[form]((*inputs, *named.values()))
        if self._has_state:
            with self._stream.lock:
                code, state = self._code_and_state()
                return one_or_several(code.call(inputs, state.address))
        loaded = self._code or self._load()
        return one_or_several(loaded.call(inputs, None) if loaded else self._run_elsewhere(inputs))

    def _arranger(self, unnamed: int, named: Collection[str]) -> Callable[[Any], Any]:
        order = arrangement(self.inputs, unnamed, named)
        return tuple if order == sorted(order) else itemgetter(*order)

    def _load(self) -> Code | None:
        """None if the code is for another processor, or for hardware."""
        with self._stream.lock:
            try:
                if not self._code and not self._is_foreign:
                    self._code = Code(
                        self._handle, self._signature, self.inputs, self.outputs, self._quantizes
                    )
            except UsageError:
                self._is_foreign = True
            return self._code

    def _run_elsewhere(self, inputs: tuple[ArrayLike, ...]) -> tuple[Array, ...]:
        pairs = zip(self.inputs, inputs, strict=True)
        arrays = tuple(conform(port, array, self._quantizes) for port, array in pairs)
        return run_once(self._origin.open(arrays, entry=self._signature))

    def _code_and_state(self) -> tuple[Code, Block]:
        code = self._code or self._load()
        if not code:
            raise UsageError(
                f"error: state cannot last between calls on the target {self._target}\n"
                "  help: use the target native, or ingot.run for one step from a reset state"
            )
        self._stream.state = self._stream.state or code.new_state()
        return code, self._stream.state

    def _on_stream(self: AnyEntry, stream: Stream) -> AnyEntry:
        self._load()
        other = copy.copy(self)
        other._stream = stream
        return other
