"""Compiles a model for the sizes that its calls need, with room to grow."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from ._code import Code, VaryingCode
from ._errors import BudgetError, Error, ModelError, UsageError
from ._library import Handle
from ._memory import physical_memory
from ._ports import Array, ports_of, takes_shape
from ._request import Origin
from ._sizes import (
    OpenSizes,
    Span,
    Spans,
    is_decided_by_data,
    joined,
    outgrown_size,
    unbounded_size,
)

# A build takes seconds or minutes, and memory that no run touches costs next to nothing.
_LEAST_BATCH, _LEAST_SIZE, _LEAST_LENGTH = 8, 256, 1024
_MEMORY = physical_memory()
_AMPLE_BYTES, _MOST_BYTES = min(2**30, _MEMORY // 8), _MEMORY // 4
# What is assumed of a size that no call has shown yet.
_UNSEEN = Span(1, 16)
_KEPT_EXACT_BUILDS = 4


class Build:
    """The model compiled once, with the user's options and the `bounds` that were chosen for it."""

    def __init__(self, handle: Handle, bounds: Spans, quantizes: bool) -> None:
        handle.call("compile")
        self.handle, self.bounds, self._quantizes = handle, bounds, quantizes
        self.files, self.report = handle.files(), handle.report()
        self.has_state = self.report["state_bytes"] > 0
        self.parts = {None: self.report} | {
            row["name"]: row for row in self.report.get("entries", ())
        }
        self.inputs = {name: ports_of(part["inputs"]) for name, part in self.parts.items()}
        self.outputs = {name: ports_of(part["outputs"]) for name, part in self.parts.items()}
        self._codes: dict[str | None, Code | None] = {}
        self._lock = threading.Lock()

    @property
    def bytes(self) -> int:
        """What a call sets aside."""
        ports = [port for outputs in self.outputs.values() for port in outputs]
        room = sum(int(np.prod(port.shape)) * port.dtype.itemsize for port in ports)
        return int(self.report["arena_bytes"] + self.report["state_bytes"] + room)

    def takes(self, signature: str | None, arrays: list[Array]) -> bool:
        shapes = (array.shape for array in arrays)
        return signature in self.parts and all(map(takes_shape, self.inputs[signature], shapes))

    def require_entry(self, signature: str | None) -> None:
        for left_out in self.report.get("entries_left_out", ()):
            if left_out["name"] == signature:
                raise ModelError(left_out["reason"])

    def code(self, signature: str | None = None) -> Code | None:
        """None if it is for another processor, or for hardware."""
        with self._lock:
            if signature not in self._codes:
                kind = VaryingCode if self.parts[signature].get("variable_shapes") else Code
                ports = self.inputs[signature], self.outputs[signature]
                try:
                    self._codes[signature] = kind(self.handle, signature, *ports, self._quantizes)
                except UsageError:
                    self._codes[signature] = None
            return self._codes[signature]


def _power_of_two(least: int) -> int:
    return 1 << max(least - 1, 1).bit_length()


def with_data_bounds(attempt: Callable[[Spans], Handle]) -> tuple[Handle, Spans]:
    """Repeats a whole action of the library until the sizes that data decides have room."""
    bounds: Spans = {}
    while True:
        try:
            return attempt(bounds), bounds
        except ModelError as error:
            if (name := unbounded_size(error)) and name not in bounds:
                bounds[name] = Span(0, _LEAST_LENGTH)
            elif (name := outgrown_size(error)) and name in bounds:
                bounds[name] = Span(0, 4 * bounds[name].high)
            else:
                raise


class Builder:
    """All of a model's streams share one."""

    def __init__(self, origin: Origin, quantizes: bool) -> None:
        self.origin, self.quantizes = origin, quantizes
        # The first handle is the one that keeps copies of the model's files.
        handle = origin.open() if origin.checkpoint else origin.handle
        self.sizes = OpenSizes(handle)
        self._lock = threading.RLock()
        self._built: WeakValueDictionary[object, Build] = WeakValueDictionary()
        self._exact: deque[Build] = deque(maxlen=_KEPT_EXACT_BUILDS)
        self._refused: dict[object, tuple[type[Error], str]] = {}
        self._data_sizes: list[str] = []
        self.is_foreign = False
        """Whether a call has found that the code cannot run in this process."""
        self.example: Build | None = None
        """It describes a model that has no build of its own yet."""
        self.as_given: Build | None = None
        """What `ingot compile` makes of the same options, unless that is refused."""
        if self.sizes.needs_bounds(None):
            return
        try:
            self.as_given = Build(handle, {}, quantizes)
        except ModelError as error:
            if not unbounded_size(error):
                raise
            self.describe()

    def describe(self) -> Build:
        with self._lock:
            self.example = self.example or self.roomy(None, {}, {}, {})
            return self.example

    def act(self, function: str, data: Any, *arguments: object, **options: Any) -> Handle:
        """The data fixes the inputs' open sizes."""

        def attempt(bounds: Spans) -> Handle:
            handle = self.origin.open(data, **options, dim=bounds)
            handle.call(function, *arguments)
            return handle

        return with_data_bounds(attempt)[0]

    def with_bounds(self, bounds: Spans) -> Build:
        key = frozenset(bounds.items())
        with self._lock:
            if key in self._refused:
                kind, message = self._refused[key]
                raise kind(message)
            try:
                build = self._built.get(key) or self._compile(bounds)
            except (ModelError, BudgetError) as error:
                self._refused[key] = type(error), str(error)
                raise
            self._built[key] = build
            return build

    def _compile(self, bounds: Spans) -> Build:
        if self.as_given and not bounds:
            return self.as_given
        return Build(self.origin.open(**self.sizes.options(bounds)), bounds, self.quantizes)

    def roomy(self, signature: str | None, seen: Spans, needs: Spans, least: Spans) -> Build:
        """The most generous build that the model and the memory allow. `needs` has this call's
        sizes, `seen` those of earlier ones too, and `least` bounds that a state still fills."""
        with self._lock:
            for sizes, grow, most_bytes in self._choices(seen, needs):
                try:
                    known = self._data_sizes
                    build = self._fitted(self._widened(sizes, grow, least), seen, known, grow)
                    build.require_entry(signature)
                except (ModelError, BudgetError):
                    continue
                if build.bytes <= most_bytes:
                    return build
            return self.exact(signature, seen, needs, least)

    def exact(self, signature: str | None, seen: Spans, needs: Spans, least: Spans) -> Build:
        """For a model or a target that needs fixed sizes."""

        def grow(_: str, size: int) -> int:
            return _power_of_two(size)

        assumed = dict.fromkeys(self.sizes.keys, Span(_UNSEEN.high, _UNSEEN.high))
        bounds = assumed | {key: Span(span.high, span.high) for key, span in seen.items()}
        bounds |= self.sizes.defaults | needs
        bounds = {key: span for key, span in bounds.items() if not is_decided_by_data(key)}
        bounds |= {key: Span(0, bounds[key].high) for key in self.sizes.lengths}
        with self._lock:
            build = self._fitted(joined(bounds, least), seen, [], grow)
            build.require_entry(signature)
            if build not in self._exact:
                self._exact.append(build)
            return build

    def _choices(
        self, seen: Spans, needs: Spans
    ) -> Iterator[tuple[Spans, Callable[[str, int], int], float]]:
        sampled = self.sizes.sampled
        seen = joined(self.sizes.defaults | sampled, seen) | self.sizes.ranks(needs)
        yield seen, lambda key, size: max(_power_of_two(2 * size), self._least(key)), _AMPLE_BYTES
        yield seen, lambda _, size: _power_of_two(size), _MOST_BYTES
        yield joined(seen | needs, sampled), lambda _, size: size + size // 8 + 1, _MOST_BYTES

    def _least(self, key: str) -> int:
        if key in self.sizes.lengths or is_decided_by_data(key):
            return _LEAST_LENGTH
        return _LEAST_BATCH if key in self.sizes.batches else _LEAST_SIZE

    def _widened(self, sizes: Spans, grow: Callable[[str, int], int], least: Spans) -> Spans:
        bounds = {}
        for key, span in (dict.fromkeys(self.sizes.keys, _UNSEEN) | sizes).items():
            if not is_decided_by_data(key):
                wide = Span(min(span.low, 1), grow(key, span.high))
                bounds[key] = span if self._stays_fixed(key, span) else wide
        fixed = {key: span for key, span in least.items() if span.is_fixed}
        return joined(bounds, least) | fixed | self.sizes.ranks(sizes)

    def _stays_fixed(self, key: str, span: Span) -> bool:
        """A batch of 1 mostly stays so, and gives better code. The steps of a stream do not."""
        may_be_fixed = key in self.sizes.kept or not self.sizes.has_states
        return may_be_fixed and span in (Span(1, 1), self.sizes.defaults.get(key))

    def _fitted(
        self, bounds: Spans, seen: Spans, names: list[str], grow: Callable[[str, int], int]
    ) -> Build:
        """Adds to `names` each size that the data decides and that the compiler asks about."""
        while True:
            decided = {name: Span(0, grow(name, seen.get(name, _UNSEEN).high)) for name in names}
            try:
                return self.with_bounds(bounds | decided)
            except ModelError as error:
                name = unbounded_size(error)
                if not name or name in names:
                    raise
                names.append(name)
