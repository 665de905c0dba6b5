"""One sequence of calls: its state, and the build that it has grown into."""

import json
import struct
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ._builds import Build, Builder
from ._code import Block, Code
from ._errors import Error, ModelError, UsageError
from ._native import RunStatus
from ._ports import Array, conform
from ._sizes import Span, Spans, arrays_of, joined, outgrown_size

# A saved state starts with this and a line of JSON, if its build has bounds that were chosen here.
_BOUNDS_MARK = b"ingot bounds "
_GENERATOR = struct.Struct("<QQ")  # the seed, and the runs so far


def _fixed(bounds: Spans, keys: set[str]) -> Spans:
    return {key: span for key, span in bounds.items() if key in keys and span.is_fixed}


class Stream:
    """Threads take turns on its state. A call that fails changes nothing."""

    def __init__(self, builder: Builder) -> None:
        self.builder, self.build = builder, builder.as_given
        self.ready: dict[str | None, Code] = {}
        """By signature, the code that needs no state, and so no lock."""
        self._lock = threading.RLock()
        self._stateful: dict[str | None, Code] = {}
        self._state: Block | None = None  # until the first run after a reset
        self._seed: int | None = None  # for that run
        self._seen: Spans = {}

    def another(self) -> "Stream":
        other = Stream(self.builder)
        with self._lock:
            other.build, other._seen = self.build, self._seen
        return other

    def described(self) -> Build:
        return self.build or self.builder.describe()

    # Calls

    def call(self, signature: str | None, inputs: Sequence[Any]) -> Sequence[Array]:
        with self._lock:
            code = self._stateful.get(signature)
            if code and self._state:
                try:
                    return code.call(inputs, self._state.address)
                except (UsageError, ModelError):
                    pass  # other bounds may cure it; if not, it is raised again
            arrays = arrays_of(inputs)
            needs = self.builder.sizes.measure(signature, arrays)
            build = self._first_choice(signature, arrays, needs)
            if build.has_state or build.code(signature):
                return self._run_growing(build, signature, arrays, needs)
        return self._run_elsewhere(build, signature, arrays)

    def _first_choice(self, signature: str | None, arrays: list[Array], needs: Spans) -> Build:
        if self.build and self.build.takes(signature, arrays):
            return self.build
        if self.build and signature in self.build.parts and not needs:
            return self.build  # it refuses them
        foreign = self.builder.example
        if self.builder.is_foreign and foreign and signature in foreign.parts:
            return foreign
        # The first step may put all of its longest input into a cache.
        longest = max((span.high for span in needs.values()), default=1)
        needs |= {key: Span(0, longest) for key in self.builder.sizes.lengths}
        return self._larger(signature, needs)

    def _larger(self, signature: str | None, needs: Spans) -> Build:
        sizes, least = self.builder.sizes, {}
        if self._state and self.build:
            held = sizes.defaults | self.build.bounds
            least = {key: held[key] for key in (*sizes.kept, *sizes.lengths) if key in held}
        for key, span in least.items():
            if span.is_fixed and key in sizes.kept and needs.get(key, span) != span:
                raise UsageError(
                    f"error: the data makes '{key}' {needs[key].high}, but the state has "
                    f"{span.high}\n  help: keep that size, or call reset() first"
                )
        return self.builder.roomy(signature, joined(self._seen, needs), needs, least)

    def _run_growing(
        self, build: Build, signature: str | None, arrays: list[Array], needs: Spans
    ) -> Sequence[Array]:
        while True:
            code = self._code_of(build, signature)
            state = self._state_for(build) if build.has_state else None
            try:
                outputs = code.call(arrays, state.address if state else None)
            except ModelError as error:
                more = self._outgrown(build, error, needs)
                if not more:
                    return self._run_exactly(build, signature, arrays, needs, error)
                needs = joined(needs, more)
                build = self._larger(signature, needs)
            else:
                self._adopt(build, state, needs)
                (self._stateful if state else self.ready)[signature] = code
                return outputs

    def _outgrown(self, build: Build, error: ModelError, needs: Spans) -> Spans:
        """What the failed run needed of the bounds that were chosen here."""
        if error._run_status == RunStatus.STATE_FULL:
            step = max((span.high for span in needs.values() if span.is_fixed), default=1)
            full = [key for key in self.builder.sizes.full_lengths(error) if key in build.bounds]
            return {key: Span(0, max(build.bounds[key].high + 1, step)) for key in full}
        name = outgrown_size(error)
        if name not in build.bounds or name is None or error._needed < 0:
            return {}
        return {name: Span(0, max(error._needed, build.bounds[name].high + 1))}

    def _run_exactly(
        self,
        build: Build,
        signature: str | None,
        arrays: list[Array],
        needs: Spans,
        error: ModelError,
    ) -> Sequence[Array]:
        """Some models have other ranks at some sizes, as after squeezing a batch of 1."""
        given = {key: span for key, span in needs.items() if key in self.builder.sizes.keys}
        varies = any(not build.bounds.get(key, span).is_fixed for key, span in given.items())
        agree = all(span.is_fixed for span in given.values())
        if not (varies and agree and error._run_status == RunStatus.BAD_SHAPE) or build.has_state:
            raise error
        try:
            exact = self.builder.exact(signature, joined(self._seen, needs), needs, {})
        except Error:
            raise error from None
        return self._code_of(exact, signature).call(arrays, None)

    def _run_elsewhere(
        self, build: Build, signature: str | None, arrays: list[Array]
    ) -> Sequence[Array]:
        self.builder.is_foreign, self.builder.example = True, build
        quantizes = self.builder.quantizes
        converted = tuple(
            conform(replace(port, shape=array.shape, min_shape=None, axes=None), array, quantizes)
            for port, array in zip(build.inputs[signature], arrays, strict=True)
        )
        return self.builder.act("run", converted, entry=signature).outputs()

    def _adopt(self, build: Build, state: Block | None, needs: Spans) -> None:
        if build is not self.build:
            self.ready.clear()
            self._stateful.clear()
            self.builder.example = None
        self.build, self._state, self._seen = build, state, joined(self._seen, needs)

    # The state

    @staticmethod
    def _code_of(build: Build, signature: str | None = None) -> Code:
        code = build.code(signature)
        if not code:
            raise UsageError(
                f"error: state cannot last between calls on the target {build.report['target']}\n"
                "  help: use the target native, or ingot.run for one step from a reset state"
            )
        return code

    def _state_for(self, build: Build) -> Block:
        """This stream's state, or a copy of it for another build."""
        code = self._code_of(build)
        if not self._state or not self.build:
            return self._seeded(build, code.new_state())
        if build is self.build:
            return self._state
        state = self._restored(
            build, self.build.bounds, self._code_of(self.build).save(self._state)
        )
        if not state:
            raise UsageError(
                "error: these sizes need another build, which cannot take over the state\n"
                "  help: call reset() first, or give bounds for all sizes with dim= or shape="
            )
        return state

    def _restored(self, build: Build, bounds: Spans, saved: bytes) -> Block | None:
        """None unless a build with `bounds` keeps its state in the same form as `build`."""
        sizes, code = self.builder.sizes, self._code_of(build)
        theirs, ours = sizes.defaults | bounds, sizes.defaults | build.bounds
        is_alike = _fixed(theirs, sizes.kept) == _fixed(ours, sizes.kept)
        return code.restored(saved) if is_alike else None

    def _seeded(self, build: Build, state: Block) -> Block:
        if self._seed is not None and "generator_offset" in build.report:
            _GENERATOR.pack_into(state.bytes.data, build.report["generator_offset"], self._seed, 0)
        return state

    def reset(self) -> None:
        with self._lock:
            self._state = self._seed = None

    def seed(self, seed: int) -> None:
        if not 0 <= seed < 2**64:
            raise UsageError(f"error: the seed {seed} is outside 0 to 2**64 - 1")
        with self._lock:
            self._seed = seed
            if self.build and self._state:
                self._seeded(self.build, self._state)

    def save(self) -> bytes:
        with self._lock:
            build = self.described()
            if not build.has_state:
                return b""
            saved = self._code_of(build).save(self._state_for(build))
        line = json.dumps(build.bounds, sort_keys=True).encode()
        return b"".join((_BOUNDS_MARK, line, b"\n", saved)) if build.bounds else saved

    def restore(self, saved: bytes) -> None:
        bounds, saved = _split_bounds(bytes(saved))
        if bounds and not self.builder.sizes.are_bounded_by(bounds):
            raise UsageError("error: this is no saved state of this model with these options")
        with self._lock:
            build = self.build or (self.builder.with_bounds(bounds) if bounds else self.described())
            if not build.has_state and not saved:
                return
            state = self._restored(build, bounds, saved) if build.has_state else None
            if not state and build.bounds != bounds and (bounds or self.builder.as_given):
                build = self.builder.with_bounds(bounds)
                state = self._restored(build, bounds, saved)
            if not state:
                raise _unfit_state(build, saved)
            self._adopt(build, state, {})

    def length(self) -> int:
        with self._lock:
            if not self.build and self.builder.sizes.lengths:
                return 0
            build = self._with_length()
            return self._code_of(build).length(self._state) if self._state else 0

    def truncate(self, length: int) -> None:
        with self._lock:
            build, filled = self._with_length(), self.length()
            if not build.report["can_truncate"]:
                raise UsageError(
                    "error: this state does not keep its earlier values, so it cannot be cut back\n"
                    "  help: keep model.state at that point, and assign it later"
                )
            if not 0 <= length <= filled:
                raise UsageError(f"error: the length {length} is outside the state's 0..{filled}")
            if self._state:
                self._code_of(build).truncate(self._state, length)

    def _with_length(self) -> Build:
        build = self.described()
        if "state_capacity" not in build.report:
            raise UsageError(
                "error: the model has no state with a length\n"
                "  help: bind its cache, as in state={'past_key_values.*': 'present.*'}"
            )
        return build


def _split_bounds(saved: bytes) -> tuple[Spans, bytes]:
    if not saved.startswith(_BOUNDS_MARK):
        return {}, saved
    line, _, rest = saved[len(_BOUNDS_MARK) :].partition(b"\n")
    try:
        return {key: Span(*map(int, ends)) for key, ends in json.loads(line).items()}, rest
    except (ValueError, TypeError, AttributeError):
        raise UsageError("error: the saved state is damaged") from None


def _unfit_state(build: Build, saved: bytes) -> UsageError:
    code = build.code() if build.has_state else None
    if code and (code.state_varies or build.bounds):
        return UsageError("error: this is no saved state of this model, or it is past its bounds")
    size = build.report["state_bytes"]
    return UsageError(f"error: this model's state is {size} bytes, not {len(saved)}")
