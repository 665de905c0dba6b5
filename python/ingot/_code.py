"""Calls compiled code inside this process. Every line of `call` counts towards a call's cost."""

from collections.abc import Sequence
from ctypes import CFUNCTYPE, addressof, byref, c_char, c_int, c_int32, c_int64, c_void_p, cast
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy import empty, ndarray

from ._errors import ModelError
from ._library import Handle
from ._ports import Array, Port, conform

# The buffer protocol gives a writable array's address several times sooner than `array.ctypes`.
_start_of: Any = (c_char * 0).from_buffer
# How many shapes of each input are remembered to be within its bounds.
_MOST_CHECKED = 4096


class Block:
    """Aligned memory."""

    def __init__(self, size: int, alignment: int) -> None:
        room = np.zeros(size + alignment, np.uint8)
        start = -room.ctypes.data % alignment
        self.bytes = room[start : start + size]
        self.address = c_void_p(room.ctypes.data + start)


class Code:
    def __init__(
        self,
        handle: Handle,
        entry: str | None,
        inputs: Sequence[Port],
        outputs: Sequence[Port],
        quantizes: bool,
    ) -> None:
        self._handle = handle  # freeing it unloads the code
        self._loaded = handle.load(entry)
        self._run: Any = cast(self._loaded.run, CFUNCTYPE(c_int))  # so ctypes checks no arguments
        self._ports = inputs
        places = [(at, port.dtype, port.shape) for at, port in enumerate((*inputs, *outputs))]
        self._inputs, self._outputs = places[: len(inputs)], places[len(inputs) :]
        self._quantizes = quantizes
        self._idle: list[Any] = []

    def new_state(self) -> Block:
        state = Block(self._loaded.state_bytes, self._loaded.alignment)
        self._loaded.reset(state.address)
        return state

    @property
    def state_varies(self) -> bool:
        return bool(self._loaded.state_save)

    def save(self, state: Block) -> bytes:
        """If the state varies, only its filled part, which suits other bounds too."""
        if not self.state_varies:
            return state.bytes.tobytes()
        saved = empty(self._loaded.state_save(state.address, None), np.uint8)
        self._loaded.state_save(state.address, saved.ctypes.data)
        return saved.tobytes()

    def restored(self, saved: bytes) -> Block | None:
        """None if it is no state that this code has room for."""
        state = self.new_state()
        if self.state_varies:
            return None if self._loaded.state_restore(state.address, saved, len(saved)) else state
        if len(saved) != len(state.bytes):
            return None
        state.bytes.data[:] = saved
        return state

    def length(self, state: Block) -> int:
        return int(self._loaded.state_length(state.address))

    def truncate(self, state: Block, length: int) -> None:
        self._loaded.truncate(state.address, length)

    def _rejection(self, status: int, arena: Block) -> ModelError:
        error = ModelError(f"error: {self._loaded.failure(arena.address).decode()}")
        needed = c_int64()
        self._loaded.outgrown(arena.address, byref(needed))
        error._run_status, error._needed = status, needed.value
        return error

    def _new_workspace(self) -> tuple[Any, ...]:
        pointers = (c_void_p * (len(self._inputs) + len(self._outputs)))()
        return Block(self._loaded.arena_bytes, self._loaded.alignment), pointers

    def call(self, inputs: Sequence[Any], state: c_void_p | None) -> list[Array]:
        """The code reads and writes the arrays in place, without the interpreter's lock. There are
        as many arenas as there were calls at one time."""
        try:
            arena, pointers = workspace = self._idle.pop()
        except IndexError:
            arena, pointers = workspace = self._new_workspace()
        try:
            converted, outputs = [], []
            for at, dtype, shape in self._inputs:
                array = inputs[at]
                is_exact = type(array) is ndarray and array.dtype == dtype and array.shape == shape
                if is_exact and array.flags.carray:
                    pointers[at] = addressof(_start_of(array))
                    continue
                if not (is_exact and array.flags.c_contiguous and array.flags.aligned):
                    converted.append(array := conform(self._ports[at], array, self._quantizes))
                pointers[at] = array.ctypes.data
            for at, dtype, shape in self._outputs:
                outputs.append(array := empty(shape, dtype))
                pointers[at] = addressof(_start_of(array))
            if status := self._run(arena.address, state, pointers):
                raise self._rejection(status, arena)
            return outputs
        finally:
            self._idle.append(workspace)


class VaryingCode(Code):
    """Code that takes its inputs' shapes in a list of sizes, and adds its outputs' to that."""

    def __init__(
        self,
        handle: Handle,
        entry: str | None,
        inputs: Sequence[Port],
        outputs: Sequence[Port],
        quantizes: bool,
    ) -> None:
        super().__init__(handle, entry, inputs, outputs, quantizes)
        ports = (*inputs, *outputs)
        ends = list(accumulate((len(port.shape) for port in ports), initial=0))
        self._size_count = ends[-1]
        self._spans = [slice(*pair) for pair in pairwise(ends)]
        self._given: list[tuple[int, Any, slice, set[tuple[int, ...]]]] = [
            (at, dtype, self._spans[at], set()) for at, dtype, _ in self._inputs
        ]

    def _new_workspace(self) -> tuple[Any, ...]:
        """Each output has room for its largest shape, of which a run touches what it needs."""
        sizes = (c_int32 * self._size_count)()
        pointers = (c_void_p * (len(self._spans) + 1))()
        pointers[-1] = addressof(sizes)
        rooms = []
        for at, dtype, shape in self._outputs:
            room = empty(shape, dtype)
            pointers[at] = room.ctypes.data
            rooms.append((self._spans[at], dtype, room))
        return Block(self._loaded.arena_bytes, self._loaded.alignment), pointers, sizes, rooms

    def call(self, inputs: Sequence[Any], state: c_void_p | None) -> list[Array]:
        try:
            arena, pointers, sizes, rooms = workspace = self._idle.pop()
        except IndexError:
            arena, pointers, sizes, rooms = workspace = self._new_workspace()
        try:
            converted = []
            for at, dtype, span, checked in self._given:
                array = inputs[at]
                is_known = (
                    type(array) is ndarray and array.dtype == dtype and array.shape in checked
                )
                if is_known and array.flags.carray:
                    pointers[at] = addressof(_start_of(array))
                else:
                    if not (is_known and array.flags.c_contiguous and array.flags.aligned):
                        converted.append(array := conform(self._ports[at], array, self._quantizes))
                    pointers[at] = array.ctypes.data
                    if len(checked) < _MOST_CHECKED:
                        checked.add(array.shape)
                sizes[span] = array.shape
            if status := self._run(arena.address, state, pointers):
                raise self._rejection(status, arena)
            return [ndarray(sizes[span], dtype, room).copy() for span, dtype, room in rooms]
        finally:
            self._idle.append(workspace)
