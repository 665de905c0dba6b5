"""Calls compiled code inside this process. Every line of `call` counts towards a call's cost."""

from collections.abc import Sequence
from ctypes import CFUNCTYPE, addressof, c_char, c_int, c_void_p, cast
from typing import Any

import numpy as np
from numpy import empty, ndarray

from ._errors import ModelError
from ._library import Handle
from ._ports import Array, Port, conform

# The buffer protocol gives a writable array's address several times sooner than `array.ctypes`.
_start_of: Any = (c_char * 0).from_buffer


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
        self._idle: list[tuple[Block, Any]] = []

    def new_state(self) -> Block:
        state = Block(self._loaded.state_bytes, self._loaded.alignment)
        self.reset(state)
        return state

    def reset(self, state: Block) -> None:
        self._loaded.reset(state.address)

    def _new_workspace(self) -> tuple[Block, Any]:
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
            if self._run(arena.address, state, pointers):
                raise ModelError(f"error: {self._loaded.failure(arena.address).decode()}")
            return outputs
        finally:
            self._idle.append(workspace)
