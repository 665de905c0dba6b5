"""The sizes that the user's options leave open, and the options that bound them."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from ._errors import ModelError
from ._library import Handle
from ._ports import Array, Port, foreign_name, require_shape, stored_dtype

_LARGEST = 2**31 - 1


class Span(NamedTuple):
    """Both ends are included."""

    low: int
    high: int

    @property
    def is_fixed(self) -> bool:
        return self.low == self.high


Spans = dict[str, Span]
"""By a size's name, or by `input:axis` if it has none."""


def joined(first: Spans, second: Spans) -> Spans:
    both = {
        key: Span(min(span.low, first[key].low), max(span.high, first[key].high))
        for key, span in second.items()
        if key in first
    }
    return first | second | both


@dataclass(frozen=True)
class Axis:
    key: str
    kind: str
    """As ingot_survey has it."""
    label: str
    """What the library's messages call it."""
    is_named: bool
    span: Span

    @property
    def is_open(self) -> bool:
        return self.kind in ("open", "default")


class Declared:
    """An input as the model declares it."""

    def __init__(self, surveyed: Mapping[str, Any], shares_batch: bool) -> None:
        self.name, self.alias = surveyed["name"], surveyed.get("alias")
        self.dtype, self.is_state = stored_dtype(surveyed["dtype"]), surveyed["is_state"]
        self.bits_of = foreign_name(surveyed["dtype"])
        self.has_rank = surveyed["axes"] is not None
        self.rank_key = f"{self.name}:rank"
        axes = [dict(axis) for axis in surveyed["axes"] or ()]
        # TFLite's importer only guesses that the inputs' first sizes are one.
        if axes and not shares_batch and axes[0]["kind"] == "default":
            axes[0]["name"] = None if axes[0].get("name") == "batch" else axes[0].get("name")
        self.needs_shape = not self.has_rank or any(
            axis["kind"] in ("open", "default") and not axis.get("name") for axis in axes
        )
        """Only --shape can bound a size that has no name, and it needs a range for every axis."""
        self.axes = [self._axis(at, axis) for at, axis in enumerate(axes)]

    def _axis(self, at: int, axis: Mapping[str, Any]) -> Axis:
        name, kind = axis.get("name"), axis["kind"]
        return Axis(
            name or f"{self.name}:{at}",
            "open" if kind == "formula" and self.needs_shape else kind,
            name or f"{self.alias or self.name}:{at}",
            bool(name),
            Span(axis.get("min", 0), axis.get("max", _LARGEST)),
        )

    def axes_for(self, rank: int) -> list[Axis]:
        """The rank only counts if the model gives none."""
        if self.has_rank:
            return self.axes
        return [self._axis(at, {"kind": "open"}) for at in range(rank)]

    def port(self, rank: int = 0) -> Port:
        """It takes every shape that some bounds would allow."""
        axes = self.axes_for(rank)
        spans = [Span(0, _LARGEST) if axis.is_open else axis.span for axis in axes]
        return Port(
            self.name,
            self.dtype,
            tuple(span.high for span in spans),
            alias=self.alias,
            min_shape=tuple(span.low for span in spans),
            axes=tuple(None if axis.kind == "fixed" else axis.label for axis in axes),
            bits_of=self.bits_of,
        )


class OpenSizes:
    def __init__(self, handle: Handle) -> None:
        survey = json.loads(handle.text("survey"))
        lists = {None: survey["inputs"]} | {row["name"]: row["inputs"] for row in survey["entries"]}
        self.has_states = any(row["is_state"] for rows in lists.values() for row in rows)
        self.declared: dict[str | None, list[Declared]] = {
            signature: [Declared(row, self.has_states) for row in rows]
            for signature, rows in lists.items()
        }
        self._all = [each for inputs in self.declared.values() for each in inputs]
        axes = [(each, axis) for each in self._all for axis in each.axes if axis.is_open]
        given = {axis.key for each, axis in axes if not each.is_state}
        of_states = {
            axis.key: f"--dim '{axis.key}=" if axis.is_named else f"--shape '{each.name}="
            for each, axis in axes
            if each.is_state
        }
        self.keys = {axis.key for _, axis in axes}
        self.defaults = {axis.key: axis.span for _, axis in axes if axis.kind == "default"}
        self.batches = {axis.key for each, axis in axes if axis is each.axes[0] and each.axes[1:]}
        self.kept = given & of_states.keys()
        """A state has these, so they last from its first run until a reset."""
        self.lengths = {key: option for key, option in of_states.items() if key not in given}
        """Only a state has these. With each is how a message names its option."""
        self.sampled = self._sizes_of_samples(survey["samples"])

    def _sizes_of_samples(self, samples: Sequence[Mapping[str, Any]]) -> Spans:
        """Every build is calibrated with them, so its bounds must hold them."""
        sizes: Spans = {}
        inputs = self.inputs(None)
        for sample, next_input in zip(samples, cycle(inputs)):
            named = (each for each in inputs if sample.get("name", "") in (each.name, each.alias))
            axes = next(named, next_input).axes
            shape = (1, *sample["shape"][1:])[-len(axes) :]
            pairs = zip(axes, shape, strict=False)
            sizes = joined(sizes, {a.key: Span(size, size) for a, size in pairs if a.is_open})
        return sizes

    def inputs(self, signature: str | None) -> list[Declared]:
        return [each for each in self.declared.get(signature, ()) if not each.is_state]

    def needs_bounds(self, signature: str | None) -> bool:
        return any(
            not each.has_rank or any(axis.kind == "open" for axis in each.axes)
            for each in self.declared[signature]
        )

    def are_bounded_by(self, bounds: Spans) -> bool:
        """Whether these are bounds for just the sizes that are open."""
        unranked = tuple(f"{each.name}:" for each in self._all if not each.has_rank)
        others = bounds.keys() - self.keys
        return self.keys <= bounds.keys() and all(
            is_decided_by_data(key) or key.startswith(unranked) for key in others
        )

    def measure(self, signature: str | None, arrays: Sequence[Array]) -> Spans:
        """The open sizes of one call. It refuses shapes that the model or an option rules out."""
        sizes: Spans = {}
        for each, array in zip(self.inputs(signature), arrays, strict=False):
            require_shape(each.port(array.ndim), array)
            pairs = zip(each.axes_for(array.ndim), array.shape, strict=True)
            for axis, size in pairs:
                sizes = joined(sizes, {axis.key: Span(size, size)} if axis.is_open else {})
            if not each.has_rank:
                sizes[each.rank_key] = Span(array.ndim, array.ndim)
        return sizes

    def ranks(self, sizes: Spans) -> Spans:
        """Those that the model leaves open. Unlike sizes, they cannot vary within one build."""
        keys = [each.rank_key for each in self._all if not each.has_rank]
        return {key: sizes[key] for key in keys if key in sizes}

    def options(self, bounds: Spans) -> dict[str, Any]:
        dim = {key: span for key, span in bounds.items() if is_decided_by_data(key)}
        shape = {}
        for each in self._all:
            axes = each.axes_for(bounds.get(each.rank_key, Span(0, 0)).high)
            chosen = [axis for axis in axes if axis.is_open and axis.key in bounds]
            dim |= {axis.key: bounds[axis.key] for axis in chosen if axis.is_named}
            if each.needs_shape and (chosen or each.rank_key in bounds):
                shape[each.name] = [bounds[a.key] if a.is_open else a.span for a in axes]
        return {"dim": dim, "shape": shape}

    def full_lengths(self, error: ModelError) -> list[str]:
        return [key for key, option in self.lengths.items() if option in str(error)]


def arrays_of(inputs: Sequence[Any]) -> list[Array]:
    return [np.asarray(each) for each in inputs]


def is_decided_by_data(key: str) -> bool:
    return bool(re.fullmatch(r"data\.\w+", key))


def unbounded_size(error: ModelError) -> str | None:
    """The size that data decides, if the model was refused because nothing bounds that."""
    found = re.search(r"\n  help: give a bound, as in --dim (data\.\w+)=", str(error))
    return found[1] if found else None


def outgrown_size(error: ModelError) -> str | None:
    """The size that data decides, if a run failed at the bound that an option gave it."""
    found = re.search(r"--dim '(data\.\w+)=LOW\.\.HIGH' sets that", str(error))
    return found[1] if found else None
