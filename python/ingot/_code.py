"""Calls compiled code inside this process. Every line of `call` counts towards a call's cost."""

from collections.abc import Sequence
from ctypes import CFUNCTYPE, POINTER, c_int, c_size_t, c_void_p, cast, sizeof
from typing import Any

import numpy as np
from numpy import empty, ndarray

from ._errors import RunError
from ._library import Handle
from ._ports import Array, Port, conform

# An array's data pointer follows its object header, which NumPy's C ABI fixes. Reading it there
# takes a small part of the time of `array.ctypes.data`.
_WORD = sizeof(c_size_t)
_data_by_word = cast(object.__basicsize__, POINTER(c_size_t))
_ROW_MAJOR_AND_ALIGNED = 0x101


class Block:
    """Aligned memory."""

    def __init__(self, size: int, alignment: int) -> None:
        room = np.zeros(size + alignment, np.uint8)
        start = -room.ctypes.data % alignment
        self.bytes = room[start : start + size]
        self.address = c_void_p(room.ctypes.data + start)


class Code:
    def __init__(
        self, handle: Handle, inputs: Sequence[Port], outputs: Sequence[Port], quantizes: bool
    ) -> None:
        self._handle = handle  # freeing it unloads the code
        self._loaded = handle.load()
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
                if not (
                    type(array) is ndarray
                    and array.dtype == dtype
                    and array.shape == shape
                    and array.flags.num & _ROW_MAJOR_AND_ALIGNED == _ROW_MAJOR_AND_ALIGNED
                ):
                    converted.append(array := conform(self._ports[at], array, self._quantizes))
                pointers[at] = _data_by_word[id(array) // _WORD]
            for at, dtype, shape in self._outputs:
                outputs.append(array := empty(shape, dtype))
                pointers[at] = _data_by_word[id(array) // _WORD]
            if self._run(arena.address, state, pointers):
                raise RunError("error: an assertion in the model's script failed")
            return outputs
        finally:
            self._idle.append(workspace)
